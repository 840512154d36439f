"""Sliding windows: the arithmetic of convolution and pooling, on the SHAVEs and on the engine."""

import math
from typing import NamedTuple

import numpy as np

from vpu.sim import loops
from vpu.sim.arithmetic import matmul
from vpu.sim.loops import Array
from vpu.sim.silicon import Silicon
from vpu.sim.tensor import StageFault, require, require_room

_COLUMNS_AT_ONCE = 1 << 20  # elements; bounds the memory that a convolution takes


class Slide(NamedTuple):
    """How a window moves along one axis. The padding after is whatever `steps` needs."""

    kernel: int
    stride: int
    pad: int
    steps: int
    dilation: int = 1

    @property
    def reach(self) -> int:
        """The padded length that the windows cover."""
        return (self.steps - 1) * self.stride + (self.kernel - 1) * self.dilation + 1


def padded(image: Array, slides: list[Slide], fill: float) -> Array:
    """Pad or crop the last axes of an image to what the windows cover."""
    if any(min(slide.kernel, slide.stride, slide.dilation) < 1 for slide in slides):
        raise StageFault("kernel, stride and dilation must be at least 1")
    leading = image.shape[: -len(slides)]
    shape = (*leading, *(slide.reach for slide in slides))
    if shape == image.shape and not any(slide.pad for slide in slides):
        return image
    require_room(shape, "with this kernel, stride and dilation, the padded input")
    source, target = [slice(None)] * len(leading), [slice(None)] * len(leading)
    for slide, size in zip(slides, image.shape[len(leading) :], strict=True):
        start = max(slide.pad, 0)
        stop = max(min(slide.pad + size, slide.reach), start)
        target.append(slice(start, stop))
        source.append(slice(start - slide.pad, stop - slide.pad))
    result = np.full(shape, fill, np.float32)
    result[*target] = image[*source]
    return result


def _windows(image: Array, slides: list[Slide]) -> Array:
    """A view (C, *kernel, *steps) of a padded image (C, *spatial)."""
    image = np.ascontiguousarray(image, np.float32)
    axes = list(zip(slides, image.strides[1:], strict=True))
    shape = [len(image)] + [slide.kernel for slide in slides] + [slide.steps for slide in slides]
    strides = [image.strides[0]]
    strides += [slide.dilation * stride for slide, stride in axes]
    strides += [slide.stride * stride for slide, stride in axes]
    return np.ndarray(shape, np.float32, image.data, 0, strides)


def correlate(image: Array, weights: Array, slides: list[Slide], silicon: Silicon) -> Array:
    """An image (C, *spatial) with weights (K, C * kernel size), padded with zeros."""
    windows = _windows(padded(image, slides, 0), slides)
    outputs, depth = weights.shape
    steps = [slide.steps for slide in slides]
    row_size = math.prod(steps[1:])
    require_room((depth, row_size), "one row of windows")
    rows = max(_COLUMNS_AT_ONCE // max(depth * row_size, 1), 1)
    if rows >= steps[0]:
        columns = windows.reshape(depth, math.prod(steps))
        return matmul(weights, columns, silicon).reshape(outputs, *steps)
    result = np.empty((outputs, *steps), np.float32)
    whole_kernel = (slice(None),) * (1 + len(slides))
    for top in range(0, steps[0], rows):
        columns = windows[*whole_kernel, top : top + rows].reshape(depth, -1)
        part = result[:, top : top + rows]
        part[...] = matmul(weights, columns, silicon).reshape(part.shape)
    return result


def correlate_planes(image: Array, filters: Array, slides: list[Slide], silicon: Silicon) -> Array:
    """Each plane of an image (C, H, W) with its own filter (C, ky, kx), padded with zeros."""
    require(len(image) == len(filters), "there must be one filter for each channel")
    down, across = slides
    image = padded(image, slides, 0).astype(np.float32, copy=False)
    result = np.empty((len(image), down.steps, across.steps), np.float32)
    if silicon.accumulate_fp16 or down.dilation > 1 or across.dilation > 1:
        require_room((filters[0].size, result[0].size), "the windows of one channel")
        for plane, windows, taps in zip(result, _windows(image, slides), filters, strict=True):
            product = matmul(taps.reshape(1, -1), windows.reshape(taps.size, -1), silicon)
            plane[...] = product.reshape(plane.shape)
    else:
        loops.depthwise(image, filters, down.stride, across.stride, result)
    return result


def _fold(combine: np.ufunc, image: Array, slides: list[Slide], fill: float) -> Array:
    """Combine the values of each window, one axis at a time."""
    image = padded(image, slides, fill)
    for axis, slide in enumerate(slides, start=image.ndim - len(slides)):
        windows = np.lib.stride_tricks.sliding_window_view(image, slide.kernel, axis)
        windows = windows[(slice(None),) * axis + (slice(None, None, slide.stride),)]
        if slide.kernel > min(slide.steps, 16):
            image = combine.reduce(windows, axis=-1)
            continue
        image = windows[..., 0]
        for tap in range(1, slide.kernel):
            image = combine(image, windows[..., tap])
    return image


def window_max(image: Array, slides: list[Slide]) -> Array:
    return _fold(np.maximum, image, slides, -np.inf)


def window_sum(image: Array, slides: list[Slide]) -> Array:
    return _fold(np.add, image, slides, 0)


def window_mean(image: Array, slides: list[Slide], exclude_pad: bool) -> Array:
    sums = window_sum(image, slides)
    if not exclude_pad:
        return sums / np.float32(math.prod(slide.kernel for slide in slides))
    counts = window_sum(np.ones(image.shape[-len(slides) :], np.float32), slides)
    means: Array = sums / np.maximum(counts, 1)
    return means
