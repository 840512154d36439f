"""Stages that turn scores and boxes into detections."""

import numpy as np

from vpu.sim.kernels import boxes as geometry
from vpu.sim.kernels.activation import sigmoid
from vpu.sim.kernels.boxes import best_first, store_rows, suppress
from vpu.sim.kernels.normalization import softmax
from vpu.sim.kernels.registry import kernel
from vpu.sim.loops import Array
from vpu.sim.operand import Operand, require
from vpu.stages import detection as stages
from vpu.stages.detection import BoxCode


@kernel(stages.DetectionOutput)
def detection_output(
    stage: stages.DetectionOutput,
    location: Operand,
    confidence: Operand,
    priors: Operand,
    *rest: Operand,
) -> None:
    batch, count = stage.batch, stage.priors
    require(min(batch, count, stage.classes) > 0, "batch, priors and classes must be positive")
    scores = confidence.load().reshape(batch, count, stage.classes)
    box_classes = 1 if stage.share_location else stage.classes
    deltas = location.load().reshape(batch, count, box_classes, 4)
    anchors, variances = _priors(stage, priors.load())
    if stage.has_arm_inputs:
        is_object = rest[0].load().reshape(batch, count, 2)[..., 1:] >= stage.objectness_score
        scores = np.where(is_object, scores, np.arange(stage.classes) == stage.background)
        anchors = _decoded(stage, anchors, rest[1].load().reshape(deltas.shape) * variances)
    boxes = _decoded(stage, anchors, deltas * variances)
    boxes = np.broadcast_to(boxes, (batch, count, stage.classes, 4))

    rows = []
    for image in range(batch):
        found, labels = _detect(stage, boxes[image], scores[image])
        corners = boxes[image, found, labels]
        if stage.clip_after_nms:
            corners = corners.clip(0, 1)
        columns = [np.full(len(found), image), labels - stage.decrease_label]
        rows.append(np.column_stack([*columns, scores[image, found, labels], corners]))
    store_rows(rest[-1], np.concatenate(rows), end_mark=True)


def _priors(stage: stages.DetectionOutput, values: Array) -> tuple[Array, Array]:
    """The priors in the range 0 to 1 and their variances, each as (images, priors, 1, 4)."""
    width = 4 if stage.normalized else 5
    planes = values.reshape(-1, 1 if stage.variance_in_target else 2, stage.priors * width)
    anchors = planes[:, 0].reshape(-1, stage.priors, 1, width)[..., -4:]
    if not stage.normalized:
        anchors = anchors / geometry.pair(stage.image_width, stage.image_height)
    if stage.variance_in_target:
        return anchors, np.ones_like(anchors)
    return anchors, planes[:, 1, : stage.priors * 4].reshape(anchors.shape)


def _decoded(stage: stages.DetectionOutput, anchors: Array, deltas: Array) -> Array:
    if stage.box_code == BoxCode.CENTER_SIZE:
        boxes = geometry.shifted(anchors, deltas)
    elif stage.box_code == BoxCode.CORNER_SIZE:
        boxes = anchors + deltas * np.tile(geometry.sizes(anchors), 2)
    else:
        boxes = anchors + deltas
    return boxes.clip(0, 1) if stage.clip_before_nms else boxes


def _detect(stage: stages.DetectionOutput, boxes: Array, scores: Array) -> tuple[Array, Array]:
    """The prior and the label of each detection, by label and then by falling score."""
    is_candidate = scores > stage.confidence_threshold
    if stage.decrease_label:
        # As in MXNet: a prior competes only in its best class, and top_k spans all classes.
        best = scores[:, 1:].argmax(axis=1) + 1
        chosen = best_first(scores[np.arange(len(scores)), best], stage.top_k)
        is_candidate = np.zeros_like(is_candidate)
        is_candidate[chosen, best[chosen]] = True
        is_candidate &= scores >= stage.confidence_threshold
    found = [np.empty((0, 2), np.intp)]
    for label in np.flatnonzero(is_candidate.any(axis=0)):
        if label != stage.background:
            candidates = np.flatnonzero(is_candidate[:, label])
            candidates = candidates[best_first(scores[candidates, label], stage.top_k)]
            kept = suppress(boxes[:, label], candidates, stage.nms_threshold, stage.keep_top_k)
            found.append(np.column_stack([kept, np.full_like(kept, label)]))
    priors, labels = np.concatenate(found).T
    survivors = np.sort(best_first(scores[priors, labels], stage.keep_top_k))
    return priors[survivors], labels[survivors]


@kernel(stages.RegionYolo)
def region_yolo(stage: stages.RegionYolo, x: Operand, y: Operand) -> None:
    batch, channels, height, width = x.extents("NCHW")
    count = stage.num if stage.softmax else stage.mask_size
    entries = stage.coords + 1 + stage.classes
    fits = min(count, stage.coords, stage.classes) >= 0 and count * entries == channels
    require(fits, f"{count} boxes of {entries} entries do not make {channels} channels")
    values = x.load().reshape(batch, count, entries, height * width)
    result = sigmoid(values)
    result[:, :, 2 : stage.coords] = values[:, :, 2 : stage.coords]
    if stage.softmax:
        result[:, :, stage.coords + 1 :] = softmax(values[:, :, stage.coords + 1 :], axis=2)
    y.store_flat(result)


@kernel(stages.StaticShapeNMS)
def non_max_suppression(
    stage: stages.StaticShapeNMS,
    boxes: Operand,
    scores: Operand,
    max_count: Operand,
    iou_threshold: Operand,
    score_threshold: Operand,
    indices: Operand,
    dims: Operand,
) -> None:
    given = boxes.load()
    first, second = given[..., :2], given[..., 2:]
    if stage.center_boxes:
        corners = geometry.around(first, second)
    else:
        corners = np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)
    limit = max(int(max_count.load_integers().flat[0]), 0)
    most_overlap, least_score = iou_threshold.load().flat[0], score_threshold.load().flat[0]
    rows = []
    all_scores = scores.load()
    for image, label in np.argwhere((all_scores > least_score).any(axis=2)):
        order = best_first(all_scores[image, label])
        candidates = order[all_scores[image, label, order] > least_score]
        kept = suppress(corners[image], candidates, most_overlap, limit)
        rows += [(image, label, box) for box in kept]
    indices.store_counted(np.array(rows, np.int32).reshape(-1, 3), fill=-1)
    dims.store_flat(np.array([len(rows), 3]))


@kernel(stages.ExpDetectionOutput)
def detectron_output(
    stage: stages.ExpDetectionOutput,
    rois: Operand,
    deltas: Operand,
    scores: Operand,
    image_info: Operand,
    y_boxes: Operand,
    y_classes: Operand,
    y_scores: Operand,
) -> None:
    regions = rois.load_rows(4)[:, None]
    weights = np.array(stage.delta_weights, np.float32)
    shifts = deltas.load().reshape(len(regions), stage.classes, 4) / weights
    boxes = geometry.shifted(regions, shifts, 1, stage.max_log_size)
    boxes[..., 2:] -= 1
    boxes = np.maximum(boxes, 0)
    confidence = scores.load().reshape(len(regions), stage.classes)
    is_candidate = (confidence > stage.score_threshold) & (geometry.sizes(regions) > 0).all(axis=2)
    found = [np.empty((0, 2), np.intp)]
    for label in range(1, stage.classes):
        order = best_first(confidence[:, label])
        candidates = order[is_candidate[order, label]]
        kept = suppress(boxes[:, label], candidates, stage.nms_threshold, stage.post_nms_count, 1)
        found.append(np.column_stack([kept, np.full_like(kept, label)]))
    pairs = np.concatenate(found)
    if len(pairs) > stage.max_detections:
        pairs = pairs[best_first(confidence[*pairs.T], stage.max_detections)]
    store_rows(y_boxes, boxes[*pairs.T])
    store_rows(y_classes, pairs[:, 1])
    store_rows(y_scores, confidence[*pairs.T])
