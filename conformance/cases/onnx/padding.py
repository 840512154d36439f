"""Pad."""

import functools
from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases
from conformance.cases.onnx.sweeps import EVERY_KIND, IMAGE, singles
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT
from mo.ir import Array

_PADS = (
    [0, 0, 1, 1, 0, 0, 1, 1],
    [0, 0, 0, 3, 0, 0, 2, 0],
    [0, 1, 0, 0, 0, 2, 0, 0],
    [0, 0, 0, 0, 0, 0, 0, 0],
    [0, 0, -1, 2, 0, 0, 1, -2],
)


@onnx_cases("Pad", accuracy=EXACT)
def pad(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1, since=11):
        yield node(op, x, C(of=[1] * len(x.shape) + [2] * len(x.shape)), opset=opset)
    for mode in ("constant", "edge", "reflect", "wrap"):
        for pads in _PADS:
            yield node(op, X(IMAGE), C(of=pads), opset=19, mode=mode)
            yield node(op, X(IMAGE), X(of=pads), opset=19, mode=mode)
            if mode != "wrap":
                yield node(op, X(IMAGE), opset=7, pads=pads, mode=mode)
        yield node(op, X(IMAGE, dynamic=[2, 3]), C(of=_PADS[-1]), opset=19, mode=mode)
        for make in (X, C):
            yield node(
                op, X(IMAGE), make(of=[1, 0, 2, 3]), None, make(of=[-1, 1]), opset=19, mode=mode
            )
    for fill in (1.5, -np.inf):
        yield node(op, X(IMAGE), opset=7, pads=_PADS[0], value=fill)
        for make in (X, C):
            yield node(op, X(IMAGE), C(of=_PADS[0]), make(of=fill), opset=13)
    for mode in ("reflect", "wrap"):
        spec = functools.partial(_far, mode)
        yield node(op, X((2, 3)), C(of=[0, 7, 0, 4]), opset=19, mode=mode, by_spec=spec)


def _far(mode: str, x: Array, pads: Array) -> Array:
    """Wider than the data itself. ONNX defines the modes as numpy's."""
    return np.asarray(np.pad(x, pads.reshape(2, -1).T, mode))  # type: ignore[call-overload]
