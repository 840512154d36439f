"""Stages that pool regions of interest out of feature maps."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from vpu.sim.kernels import boxes as geometry
from vpu.sim.kernels.activation import round_half_away
from vpu.sim.kernels.registry import kernel
from vpu.sim.loops import Array
from vpu.sim.operand import Operand, require, require_room
from vpu.stages import detection as stages
from vpu.stages.detection import ROIAlignMode, ROIAlignStep

_LAST_PIXEL = np.array([0, 0, 1, 1], np.float32)


def _result(y: Operand, count: int, channels: int, height: int, width: int) -> Array:
    shape = (count, channels, height, width)
    fits = min(shape) >= 0 and math.prod(shape) == math.prod(y.shape)
    require(fits, f"the regions pool to {list(shape)}, but y is {list(y.shape)}")
    return np.zeros(shape, np.float32)


def _regions(images: Array, rows: Array, result: Array) -> Iterator[tuple[Array, Array, Array]]:
    """The image, box and result of each row (image, x0, y0, x1, y1), up to one starting with -1."""
    for row, pooled in zip(rows, result, strict=True):
        if row[0] == -1:
            return
        if np.isfinite(row).all():
            require(0 <= row[0] < len(images), f"a region names image {row[0]:g} of {len(images)}")
            yield images[int(row[0])], row[1:], pooled
        else:
            pooled[...] = np.nan


def _bins(start: float, size: float, count: int, limit: int) -> list[slice]:
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(size) / count) + np.float32(start)
    lows, highs = np.floor(edges[:-1]).clip(0, limit), np.ceil(edges[1:]).clip(0, limit)
    return [slice(int(low), int(high)) for low, high in zip(lows, highs, strict=True)]


def _sampled(image: Array, ys: Array, xs: Array, margin: int) -> Array:
    """Bilinear samples on a grid, with 0 for those further than `margin` outside the image."""
    for axis, positions in ((1, ys), (2, xs)):
        last = image.shape[axis] - 1
        require_room((image.size // (last + 1), len(positions)), "the samples of one region")
        inside = (positions >= -margin) & (positions <= last + margin)
        positions = positions.clip(0, last)
        shape = (-1, 1) if axis == 1 else (-1,)
        share = (positions % 1).reshape(shape)
        before, after = (
            image.take(edge(positions).astype(np.intp), axis) for edge in (np.floor, np.ceil)
        )
        image = np.where(inside.reshape(shape), before * (1 - share) + after * share, 0)
    return image


@kernel(stages.ROIPooling)
def roi_pooling(stage: stages.ROIPooling, x: Operand, y: Operand, rois: Operand) -> None:
    images, rows = x.load_as("NCHW"), rois.load_rows(5)
    _, channels, height, width = images.shape
    result = _result(y, len(rows), channels, stage.height, stage.width)
    for image, box, pooled in _regions(images, rows, result):
        if stage.method == stages.ROIPoolingMethod.BILINEAR:
            ys = _spaced(box[1], box[3], stage.height) * (height - 1)
            xs = _spaced(box[0], box[2], stage.width) * (width - 1)
            pooled[...] = _sampled(image, ys, xs, margin=0)
            continue
        x0, y0, x1, y1 = round_half_away(box * stage.spatial_scale).tolist()
        down = _whole_bins(int(y0), int(y1), stage.height, height)
        across = _whole_bins(int(x0), int(x1), stage.width, width)
        for (i, band), (j, span) in itertools.product(enumerate(down), enumerate(across)):
            if (window := image[:, band, span]).size:
                pooled[:, i, j] = window.max(axis=(1, 2))
    y.store_flat(result)


def _spaced(first: float, last: float, count: int) -> Array:
    return np.linspace(first, last, count) if count > 1 else np.array([(first + last) / 2])


def _whole_bins(first: int, last: int, count: int, limit: int) -> list[slice]:
    """Bins are rounded from the start of the region, and only then moved into the image."""
    size = max(last - first + 1, 1)
    return [
        slice(*(min(max(edge + first, 0), limit) for edge in (part.start, part.stop)))
        for part in _bins(0, size, count, 2**31)
    ]


@kernel(stages.PSROIPooling)
def position_sensitive_pooling(
    stage: stages.PSROIPooling, x: Operand, y: Operand, rois: Operand
) -> None:
    images, rows, size = x.load_as("NCHW"), rois.load_rows(5), stage.group_size
    height, width = images.shape[2:]
    result = _result(y, len(rows), stage.output_channels, size, size)
    for image, box, pooled in _regions(images, rows, result):
        groups = image.reshape(stage.output_channels, size, size, height, width)
        x0, y0, x1, y1 = (round_half_away(box) + _LAST_PIXEL) * stage.spatial_scale
        down = _bins(y0, max(y1 - y0, 0.1), size, height)
        across = _bins(x0, max(x1 - x0, 0.1), size, width)
        for (i, band), (j, span) in itertools.product(enumerate(down), enumerate(across)):
            if (window := groups[:, i, j, band, span]).size:
                pooled[:, i, j] = window.mean(axis=(1, 2))
    y.store_flat(result)


def _aligned_samples(image: Array, box: Array, height: int, width: int, samples: int) -> Array:
    """Samples as (C, height, samples, width, samples). With 0 samples, about one for each pixel."""
    grids = []
    for start, stop, bins in ((box[1], box[3], height), (box[0], box[2], width)):
        size = max(stop - start, np.float32(1))
        count = bins * (samples or math.ceil(size / bins))
        require(0 < count <= 1 << 14, f"samples is {samples}, for a region of size {size:g}")
        grids.append(start + (np.arange(count, dtype=np.float32) + 0.5) * (size / count))
    ys, xs = grids
    return _sampled(image, ys, xs, margin=1).reshape(
        -1, height, len(ys) // height, width, len(xs) // width
    )


@kernel(stages.ROIAlign)
def roi_align(stage: stages.ROIAlign, x: Operand, *rest: Operand) -> None:
    if stage.step == ROIAlignStep.REPACK:
        # Only the next step reads the firmware's private layout, so any layout will do.
        rest[0].store_flat(x.load())
        return
    rois, image_indices, y = rest
    images = x.load_as("NCHW")
    boxes = rois.load_rows(4) * stage.spatial_scale
    rows = np.column_stack([image_indices.load().astype(np.float32).ravel(), boxes])
    result = _result(y, len(rows), images.shape[1], stage.height, stage.width)
    for image, box, pooled in _regions(images, rows, result):
        samples = _aligned_samples(image, box, stage.height, stage.width, stage.samples)
        if stage.mode == ROIAlignMode.MAX:
            pooled[...] = samples.max(axis=(2, 4), initial=0)  # from 0, as in OpenVINO
        else:
            pooled[...] = samples.mean(axis=(2, 4))
    y.store_flat(result)


@kernel(stages.ROIFeatureExtractor)
def roi_features(stage: stages.ROIFeatureExtractor, rois: Operand, *rest: Operand) -> None:
    require(0 < stage.levels <= len(stage.pyramid_scales), f"levels is {stage.levels}")
    require(min(stage.pyramid_scales[: stage.levels]) > 0, "pyramid_scales must be positive")
    maps = [level.load_as("CHW") for level in rest[: stage.levels]]
    y, boxes = rest[stage.levels], rois.load_rows(4)
    result = _result(y, len(boxes), len(maps[0]), stage.height, stage.width)
    for box, pooled in zip(boxes, result, strict=True):
        area = geometry.sizes(box).prod()
        if not np.isfinite(area):
            pooled[...] = np.nan
        elif area > 0:
            level = math.floor(2 + math.log2(math.sqrt(area) / 224 + 1e-6))
            level = min(max(level, 0), stage.levels - 1)
            scaled = box / stage.pyramid_scales[level]
            samples = _aligned_samples(
                maps[level], scaled, stage.height, stage.width, stage.samples
            )
            pooled[...] = samples.mean(axis=(2, 4))
    y.store_flat(result)
    if stage.has_rois_output:
        rest[-1].store_flat(boxes)
