"""The hot loops. Each has a vectorised form in `_vector.c` and a numpy form.

The extension is optional, and is used only on a CPU that has its instructions. The casts and the
FP16 accumulation give the same bits either way.
"""

import functools
import importlib
import itertools
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vpu.sim.silicon import FP16_MAX

Array: TypeAlias = NDArray[Any]


def _load_extension() -> ModuleType | None:
    try:
        module = importlib.import_module("vpu.sim._vector")
    except ImportError:
        return None
    return module if module.is_supported() else None


extension = _load_extension()


@functools.cache
def _float_of_each_half() -> Array:
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        return _quieted(halves.astype(np.float32))


def _quieted(values: Array) -> Array:
    """The CPU's casts make a signalling NaN quiet. numpy's do not, but its products do."""
    return values * np.float32(1)


def widen(halves: Array, out: Array) -> None:
    """Cast float16 to float32."""
    if extension:
        extension.widen(halves, out)
    else:
        np.take(_float_of_each_half(), halves.view(np.uint16), out=out, mode="wrap")


def narrow(floats: Array, out: Array) -> None:
    """Cast float32 to float16, to the nearest even."""
    if extension:
        extension.narrow(floats, out)
    else:
        np.copyto(out, _quieted(floats), casting="same_kind")


def depthwise(image: Array, filters: Array, stride_y: int, stride_x: int, out: Array) -> None:
    """Correlate each plane of a padded image (C, H, W) with its own filter (C, ky, kx)."""
    if extension and stride_x <= 2:
        image, filters = np.ascontiguousarray(image), np.ascontiguousarray(filters)
        extension.depthwise(image, filters, out, stride_y, stride_x)
        return
    _, height, width = out.shape
    out[...] = 0
    for y, x in itertools.product(*map(range, filters.shape[1:])):
        tap = image[:, y::stride_y, x::stride_x][:, :height, :width]
        out += tap * filters[:, y, x, None, None]


def matmul_in_fp16(a: Array, b: Array, out: Array, saturate: bool) -> None:
    """The product of two matrices, with the running sum rounded to FP16 after each term."""
    limit = FP16_MAX if saturate else np.inf
    if extension:
        extension.matmul_in_fp16(np.ascontiguousarray(a), np.ascontiguousarray(b), out, limit)
        return
    out[...] = 0
    for column, row in zip(a.T, b, strict=True):
        out[...] = (out + column[:, None] * row).clip(-limit, limit).astype(np.float16)
