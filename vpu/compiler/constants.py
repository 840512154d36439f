"""Rounding constants, once, and noticing what does not survive it."""

from typing import NamedTuple

import numpy as np

from mo.errors import quoted
from mo.ir import Array
from mo.ir.types import saturated_to_fp16
from mo.target.fp16 import Cause, constant_loss
from vpu.blob import DataType


class Loss(NamedTuple):
    """A constant that its type in the blob cannot hold."""

    nodes: tuple[str, ...]
    cause: Cause
    detail: str

    def __str__(self) -> str:
        return f"a constant of {quoted(self.nodes)} {self.cause}s: {self.detail}"


def to_fp16(values: Array) -> Array:
    """Round as Intel's compiler does: ties away from zero, no subnormals, and saturating."""
    bits = np.ascontiguousarray(values, np.float32).view(np.int32)
    magnitude = bits & 0x7FFFFFFF
    # Move the exponent to FP16's bias and add half a unit, then drop 13 bits of the fraction.
    half = magnitude - ((112 << 23) - 0x1000)
    half >>= 13
    np.clip(half, 0x0400, 0x7BFF, out=half)
    half *= magnitude >= 112 << 23
    if magnitude.max(initial=0) >= 0x7F800000:
        half[magnitude == 0x7F800000] = 0x7C00
        half[magnitude > 0x7F800000] = 0x7E00
    half |= (bits >> 16) & 0x8000
    return half.astype(np.uint16).view(np.float16)


def rounded(values: Array, dtype: DataType) -> Array:
    if dtype is DataType.FP16:
        return to_fp16(saturated_to_fp16(values) if values.dtype == np.float64 else values)
    limits = np.iinfo(np.int32)
    return values.astype(np.float64).clip(limits.min, limits.max).astype(np.int32)


def loss_in(values: Array, dtype: DataType, nodes: tuple[str, ...], is_bias: bool) -> Loss | None:
    if dtype is DataType.S32:
        worst = max(int(values.max()), -1 - int(values.min()))
        if worst < 2**31:
            return None
        return Loss(nodes, "overflow", "an integer needs more than 32 bits, and is clipped")
    loss = constant_loss(values, is_bias)
    return None if loss is None else Loss(nodes, *loss)
