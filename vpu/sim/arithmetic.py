"""Rounding and accumulation, as the `Silicon` options set them."""

import numpy as np

from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from vpu.sim import loops
from vpu.sim.loops import Array
from vpu.sim.silicon import Silicon


def flushed(values: Array) -> Array:
    kept: Array = values * (np.abs(values) >= FP16_MIN_NORMAL)  # keeps NaN and the sign of zero
    return kept


def to_fp16(values: Array, out: Array, silicon: Silicon) -> None:
    if silicon.saturate:
        values = values.clip(-FP16_MAX, FP16_MAX)
    if silicon.flush_subnormals:
        values = flushed(values)
    loops.narrow(values, out)


def rounded(values: Array, silicon: Silicon) -> Array:
    """FP32 values after a trip through FP16."""
    halves = np.empty(values.shape, np.float16)
    to_fp16(values, halves, silicon)
    result = np.empty(values.shape, np.float32)
    loops.widen(halves, result)
    return result


def truncate(values: Array) -> None:
    """In place, cut FP32 values towards zero to FP16's precision. Its range is not applied."""
    values *= 2.0**24  # the step of the subnormals
    np.trunc(values, out=values)
    values *= 2.0**-24
    values.view(np.int32)[...] &= ~0x1FFF


def matmul(a: Array, b: Array, silicon: Silicon) -> Array:
    """a @ b on the last two axes."""
    if not silicon.accumulate_fp16:
        product: Array = a @ b
        return product
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"matrices of shapes {a.shape} and {b.shape} cannot be multiplied")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (np.broadcast_to(np.asarray(x, np.float32), batch + x.shape[-2:]) for x in (a, b))
    product = np.empty((*batch, a.shape[-2], b.shape[-1]), np.float32)
    for index in np.ndindex(batch):
        loops.matmul_in_fp16(a[index], b[index], product[index], silicon.saturate)
    return product
