"""The neural compute engine. One matrix product serves all the descriptors of a stage."""

from collections.abc import Callable

import numpy as np

from vpu.blob import DataType
from vpu.blob.engine import WEIGHT_LANES, descriptor_faults, used_channels
from vpu.sim.arithmetic import rounded
from vpu.sim.kernels.registry import Action, planner
from vpu.sim.loops import Array
from vpu.sim.tensor import StageFault, Tensor, require
from vpu.sim.windows import Slide, correlate, correlate_planes, window_max, window_mean
from vpu.stages.hardware import (
    HwDescriptor,
    HwOperation,
    HwPoolType,
    HwRelu,
    MyriadXHwOp,
)


def _objection(stage: MyriadXHwOp) -> str | None:
    for descriptor in stage.descriptors:
        is_pool = descriptor.operation == HwOperation.POOL
        if descriptor.operation == HwOperation.FC:
            return "no known compiler emits the engine's FC operation, so its effect is not known"
        if descriptor.reuse_data or descriptor.reuse_weights:
            return "the effect of reuse_data and reuse_weights is not known"
        if descriptor.padding and not (is_pool and descriptor.pool_type == HwPoolType.MAX):
            return "the effect of repeated-edge padding is known only for max pooling"
        if descriptor.relu is not None and descriptor.relu.threshold:
            return "the effect of a rectifier threshold other than 0 is not known"
    return None


@planner(MyriadXHwOp, refuses=_objection)
def engine(stage: MyriadXHwOp, *tensors: Tensor) -> Action:
    operands = {tensor.role: tensor for tensor in tensors}
    for tensor in tensors:
        require(tensor.dtype is DataType.FP16, f"{tensor.role} must be FP16")
        require(not tensor.is_dynamic, f"{tensor.role} must have a fixed shape")
    for fault in descriptor_faults(stage, {t.role: t.buffer.descriptor for t in tensors}):
        raise StageFault(fault)
    first, y = stage.descriptors[0], operands["y"]
    is_pool = first.operation == HwOperation.POOL
    accumulate = _plan_pool(first, operands["x"], y) if is_pool else _plan_conv(first, operands)
    channels = y.extents("C")[0]
    bias, scale = (_per_channel(operands.get(role), channels) for role in ("bias", "scale"))
    pool = None
    if first.operation == HwOperation.CONV_POOL:
        sizes = zip((first.pool_y, first.pool_x), y.extents("HW"), strict=True)
        pool = [Slide(size, size, 0, steps) for size, steps in sizes]
    shape = y.shape

    def run() -> None:
        values = accumulate()
        if bias is not None:
            values += bias
        if first.relu is not None:
            _rectify(values, first.relu)
        if y.silicon.narrow_early:
            values = rounded(values, y.silicon)
        if scale is not None:
            values *= scale
        if first.clamp_max is not None:
            values.clip(0, first.clamp_max, out=values)
        if pool is not None:
            values = window_max(values, pool)
        y.store(values.reshape(shape))

    return run


def _per_channel(constants: Tensor | None, channels: int) -> Array | None:
    if constants is None:
        return None
    return constants.load().ravel()[:channels].reshape(channels, 1, 1)


def _rectify(values: Array, relu: HwRelu) -> None:
    below, above = (np.float32(factor & 0xFFFFFFFF) for factor in (relu.below, relu.above))
    if (relu.below, relu.above) == (0, 1):
        np.maximum(values, 0, out=values)
    elif below <= above:
        np.maximum(values * below, values * above, out=values)
    else:
        np.minimum(values * below, values * above, out=values)


def _plan_pool(descriptor: HwDescriptor, x: Tensor, y: Tensor) -> Callable[[], Array]:
    kernel = (descriptor.kernel_y, descriptor.kernel_x)
    axes = zip(kernel, descriptor.pads_before(), y.extents("HW"), strict=True)
    slides = [Slide(size, descriptor.stride, pad, steps) for size, pad, steps in axes]
    if descriptor.padding is None:
        fits = all(slide.reach <= n for slide, n in zip(slides, x.extents("HW"), strict=True))
        require(fits, "y is too large for a pool with no padding")
    if descriptor.pool_type == HwPoolType.MAX:
        return lambda: window_max(x.load_as("NCHW"), slides)
    return lambda: window_mean(x.load_as("NCHW"), slides, exclude_pad=False)


def _plan_conv(descriptor: HwDescriptor, operands: dict[str, Tensor]) -> Callable[[], Array]:
    x, y = operands["x"], operands["y"]
    channels, height, width = x.extents("CHW")
    kernel = (descriptor.kernel_y, descriptor.kernel_x)
    pool = (descriptor.pool_y, descriptor.pool_x)
    if descriptor.operation != HwOperation.CONV_POOL:
        pool = (1, 1)
    slides = []
    for size, extent, factor, wanted in zip(
        kernel, (height, width), pool, y.extents("HW"), strict=True
    ):
        before, after = (0, 0) if descriptor.padding is None else (size // 2, (size - 1) // 2)
        steps = (extent + before + after - size) // descriptor.stride + 1
        fits = wanted in (steps // factor, -(-steps // factor))
        require(fits, f"the kernel and stride give {steps // factor} steps, but y has {wanted}")
        slides.append(Slide(size, descriptor.stride, before, steps))
    weights = operands["w"].unpacked(_Weights, y.extents("C")[0], channels, *kernel)
    return lambda: weights.apply(x.load().reshape(channels, height, width), slides, y)


class _Weights:
    """The weights of a layer, without the zeros that the engine's layout adds.

    Input channels that meet only zeros hold stale memory, so they must not enter the product.
    A depthwise layer is stored as a dense block with only a diagonal.
    """

    def __init__(self, flat: Array, outputs: int, channels: int, *kernel: int) -> None:
        blocks = flat.reshape(-1, channels, kernel[0] * kernel[1], WEIGHT_LANES)
        dense = np.ascontiguousarray(blocks.transpose(0, 3, 1, 2))
        dense = dense.reshape(-1, channels, *kernel)[:outputs]
        used = used_channels(flat, channels, kernel[0] * kernel[1])
        is_prefix = len(used) == 0 or used[-1] == len(used) - 1
        self.used = slice(len(used)) if is_prefix else used
        self.filters = None
        if 1 < outputs <= channels:
            diagonal = dense[range(outputs), range(outputs)]
            if np.count_nonzero(diagonal) == np.count_nonzero(dense):
                self.filters = diagonal
                self.unused = np.setdiff1d(range(outputs), used)
                return
        self.matrix = np.ascontiguousarray(dense[:, self.used]).reshape(outputs, -1)

    def apply(self, image: Array, slides: list[Slide], y: Tensor) -> Array:
        if self.filters is not None:
            if self.unused.size:
                image[self.unused] = 0
            return correlate_planes(image[: len(self.filters)], self.filters, slides, y.silicon)
        if not self.matrix.size:
            return np.zeros((len(self.matrix), *(slide.steps for slide in slides)), np.float32)
        return correlate(image[self.used], self.matrix, slides, y.silicon)
