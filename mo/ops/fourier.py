"""Fourier transforms. A complex number is a last axis of size 2."""

from typing import ClassVar

import numpy as np

from mo.ir import Array, Op, TensorType, Value
from mo.ir.shapes import axes_of, same_dim

__all__ = ["DFT", "IDFT"]


class Fourier(Op):
    """The optional sizes cut or pad each transformed axis first; -1 leaves one as it is."""

    inverse: ClassVar[bool]

    def infer(self, x: Value, axes: Value, sizes: Value | None = None) -> TensorType:
        same_dim("the last axis and 2", x.shape[-1], 2)
        shape = list(x.shape)
        if sizes is not None and axes.known is None:
            shape[:-1] = [None] * (x.rank - 1)
        elif sizes is not None:
            for axis, size in zip(axes_of(axes.ints(), x.rank - 1), sizes.elements(), strict=True):
                shape[axis] = shape[axis] if size == -1 else size
        return TensorType(x.dtype, tuple(shape))

    def evaluate(self, x: Array, axes: Array, sizes: Array | None = None) -> Array:
        signal = x[..., 0] + 1j * x[..., 1].astype(np.float64)
        lengths = None if sizes is None else sizes.ravel().tolist()
        result = (np.fft.ifftn if self.inverse else np.fft.fftn)(
            signal, lengths, axes.ravel().tolist()
        )
        return np.stack([result.real, result.imag], -1)


class DFT(Fourier, opset=7):
    inverse = False


class IDFT(Fourier, opset=7):
    inverse = True
