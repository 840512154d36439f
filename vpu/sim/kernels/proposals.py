"""Stages that propose regions of interest."""

import math

import numpy as np

from vpu.sim.kernels import boxes as geometry
from vpu.sim.kernels.activation import round_half_away
from vpu.sim.kernels.boxes import best_first, clipped, store_rows, suppress
from vpu.sim.kernels.registry import kernel
from vpu.sim.loops import Array
from vpu.sim.operand import Operand, require
from vpu.stages import detection as stages

_MAX_LOG_SIZE = math.log(1000 / 16)  # Detectron's constant


def _grid(height: int, width: int) -> Array:
    """The (x, y, x, y) of each cell, as (H, W, 1, 4)."""
    ys, xs = np.indices((height, width), np.float32)
    return np.stack([xs, ys, xs, ys], axis=-1)[:, :, None]


def _by_cell(deltas: Array) -> Array:
    """From (A * 4, H, W) to one row for each cell and anchor."""
    return deltas.transpose(1, 2, 0).reshape(-1, 4)


def _anchors(stage: stages.Proposal) -> Array:
    ratios, scales = np.array(stage.ratios, np.float32), np.array(stage.scales, np.float32)
    rounding = round_half_away if stage.round_ratios else np.asarray
    widths = rounding(np.sqrt(stage.base_size**2 / ratios))
    shapes = np.stack([widths, rounding(widths * ratios)], axis=-1)
    extents = (shapes[:, None] * scales[:, None]).reshape(-1, 2) - stage.coordinate_offset
    center = (stage.base_size - stage.coordinate_offset) / 2
    if stage.shift_anchors:
        center -= stage.base_size / 2
    return geometry.around(np.full_like(extents, center), extents)


@kernel(stages.Proposal)
def proposal(
    stage: stages.Proposal,
    scores: Operand,
    y: Operand,
    y_scores: Operand | None,
    deltas: Operand,
    image_info: Operand,
) -> None:
    _, channels, rows, columns = scores.extents("NCHW")
    count = len(stage.ratios) * len(stage.scales)
    require(channels == 2 * count, f"scales and ratios give {count} anchors, for {channels} scores")
    info = np.atleast_2d(image_info.load().squeeze())
    height, width, *zoom = info[0, :4]
    least_size = stage.min_size * np.array([zoom[-1], zoom[0]])
    cells = _grid(rows, columns)
    if stage.swap_xy:
        cells, height, width = cells[..., ::-1], width, height
    anchors = (cells * stage.feature_stride + _anchors(stage)).reshape(-1, 4)
    if stage.initial_clip:
        anchors = clipped(anchors, width, height)
    divisors = np.array([stage.box_coordinate_scale, stage.box_size_scale], np.float32).repeat(2)
    offset = stage.coordinate_offset

    table = []
    images = zip(scores.load_as("NHWC"), deltas.load_as("NCHW"), strict=True)
    for image, (all_scores, shifts) in enumerate(images):
        boxes = geometry.shifted(anchors, _by_cell(shifts) / divisors, offset)
        if stage.clip_before_nms:
            boxes = clipped(boxes, width - offset, height - offset)
        is_large = (geometry.sizes(boxes, offset) >= least_size).all(axis=1)
        objectness = all_scores[..., count:].ravel() * is_large
        candidates = best_first(objectness, stage.pre_nms_count)
        kept = suppress(boxes, candidates, stage.nms_threshold, stage.post_nms_count, offset)
        boxes = clipped(boxes[kept], width, height) if stage.clip_after_nms else boxes[kept]
        if stage.normalize:
            boxes = boxes / geometry.pair(width, height)
        table.append(np.column_stack([np.full(len(kept), image), boxes, objectness[kept]]))

    fits = len(table) * stage.post_nms_count * 5 == math.prod(y.shape)
    require(fits, f"post_nms_count is {stage.post_nms_count}, but y is {list(y.shape)}")
    blocks = np.zeros((len(table), stage.post_nms_count, 6), np.float32)
    for block, found in zip(blocks, table, strict=True):
        block[: len(found)] = found
        block[len(found) : len(found) + 1, 0] = -1
    y.store_flat(blocks[..., :5])
    if y_scores is not None:
        y_scores.store_flat(blocks[..., 5])


@kernel(stages.ExpGenerateProposals)
def detectron_proposals(
    stage: stages.ExpGenerateProposals,
    image_info: Operand,
    anchors: Operand,
    deltas: Operand,
    scores: Operand,
    y_rois: Operand,
    y_scores: Operand,
) -> None:
    height, width = image_info.load().ravel()[:2]
    shifts = _by_cell(deltas.load_as("CHW"))
    boxes = geometry.shifted(anchors.load().reshape(shifts.shape), shifts, 1, _MAX_LOG_SIZE)
    boxes[:, 2:] -= 1
    boxes = clipped(boxes, width - 1, height - 1)
    is_large = (geometry.sizes(boxes, 1) >= stage.min_size).all(axis=1)
    objectness = scores.load_as("HWC").ravel() * is_large
    candidates = best_first(objectness, stage.pre_nms_count)
    kept = suppress(boxes, candidates, stage.nms_threshold, stage.post_nms_count)
    store_rows(y_rois, boxes[kept])
    store_rows(y_scores, objectness[kept])


@kernel(stages.ExpTopKROIs)
def top_rois(stage: stages.ExpTopKROIs, rois: Operand, scores: Operand, y: Operand) -> None:
    store_rows(y, rois.load_rows(4)[best_first(scores.load().ravel(), stage.count)])


@kernel(stages.ExpPriorGridGenerator)
def prior_grid(
    stage: stages.ExpPriorGridGenerator,
    priors: Operand,
    features: Operand,
    image: Operand,
    y: Operand,
) -> None:
    map_height, map_width = features.extents("HW")
    rows, columns = stage.grid_height or map_height, stage.grid_width or map_width
    shapes = priors.load_rows(4)
    fits = min(rows, columns) > 0 and rows * columns * shapes.size <= math.prod(y.shape)
    require(fits, f"a grid of {rows} by {columns} does not fit y")
    height, width = image.extents("HW")
    steps = geometry.pair(stage.stride_x or width / columns, stage.stride_y or height / rows)
    store_rows(y, ((_grid(rows, columns) + 0.5) * steps + shapes).reshape(-1, 4))
