"""The rules that a hardware stage must keep."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vpu.blob.tensors import AXIS_C, AXIS_N, Descriptor, aligned
from vpu.stages.hardware import HwOperation, MyriadXHwOp

WEIGHT_LANES = 8  # output channels whose weights are interleaved


def used_channels(weights: NDArray[Any], channels: int, taps: int) -> NDArray[np.intp]:
    """The input channels that meet a weight other than zero. The rest may be unwritten."""
    return np.flatnonzero(weights.reshape(-1, channels, taps * WEIGHT_LANES).any(axis=(0, 2)))


def descriptor_faults(stage: MyriadXHwOp, operands: Mapping[str, Descriptor]) -> Iterator[str]:
    """Why the descriptors and the buffers of a stage do not describe one computation."""
    if not stage.descriptors:
        yield "the count of descriptors is 0"
        return
    first = stage.descriptors[0]
    is_pool = first.operation == HwOperation.POOL
    indices = first.buffer_indices()
    needed = {"x", "y"} if is_pool else {"x", "w", "y"}
    has_roles = indices.keys() == needed if is_pool else indices.keys() >= needed
    if not has_roles or sorted(indices.values()) != list(range(len(operands))):
        yield f"the buffer indices are {indices}, for {len(operands)} buffers"
        return
    x, y = operands["x"], operands["y"]
    if min(first.kernel_x, first.kernel_y, first.stride, first.pool_x, first.pool_y) < 1:
        yield "kernel, stride and pool sizes must be at least 1"
        return
    if not x.element_count or not y.element_count:
        yield "x or y is empty"
        return

    covered = 0
    for number, descriptor in enumerate(stage.descriptors):
        if descriptor.first_channel != covered or descriptor.channel_count < 1:
            yield f"first_channel or channel_count of descriptor {number} breaks the sequence"
            return
        covered += descriptor.channel_count
        if descriptor.replace(first_channel=0, channel_count=first.channel_count) != first:
            yield f"descriptor {number} differs from the first in more than its channels"
    if covered != (channels := y.dim(AXIS_C) * y.dim(AXIS_N)):
        yield f"channel_count covers {covered} channels, but y has {channels}"
    if is_pool:
        if x.dim(AXIS_C) * x.dim(AXIS_N) != channels:
            yield "x and y differ in channels"
        return
    if x.dim(AXIS_N) != 1 or y.dim(AXIS_N) != 1:
        yield "a convolution takes one image, but x or y has a batch"
    count = aligned(channels, WEIGHT_LANES) * x.dim(AXIS_C) * first.kernel_x * first.kernel_y
    if operands["w"].element_count != count:
        yield f"w has {operands['w'].element_count} values; the kernel and channels need {count}"
    for role in sorted(operands.keys() & {"bias", "scale"}):
        if operands[role].element_count < channels:
            yield f"{role} has {operands[role].element_count} values for {channels} channels"
