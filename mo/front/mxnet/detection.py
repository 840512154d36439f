"""The contrib ops of SSD and Faster R-CNN."""

import math

import numpy as np

from mo import ops
from mo.errors import Unsupported
from mo.front.dialect import Translator
from mo.front.mxnet.boxes import box_nms
from mo.front.mxnet.dialect import Floats, Ints, mxnet_op
from mo.ir import DType, Value
from mo.ir.limits import check_storable


@mxnet_op("_contrib_MultiBoxPrior")
def multibox_prior(
    b: Translator,
    x: Value,
    *,
    sizes: Floats = (1,),
    ratios: Floats = (1,),
    clip: bool = False,
    steps: Floats = (-1, -1),
    offsets: Floats = (0.5, 0.5),
) -> Value:
    """Each size at the first ratio, then the first size at the other ratios."""
    height, width = x.type.static_shape[2:]
    shapes = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    check_storable((height, width, len(shapes), 4))
    halves = (
        np.array([(s * height / width * math.sqrt(r), s / math.sqrt(r)) for s, r in shapes]) / 2
    )
    step_y, step_x = steps if min(steps) > 0 else (1 / height, 1 / width)
    rows, columns = np.indices((height, width)).reshape(2, -1, 1)
    centres = np.stack([(columns + offsets[1]) * step_x, (rows + offsets[0]) * step_y], -1)
    boxes = np.concatenate([centres - halves, centres + halves], -1).reshape(1, -1, 4)
    return b.const(boxes.clip(0, 1) if clip else boxes, x.dtype)


@mxnet_op("_contrib_MultiBoxDetection")
def multibox_detection(
    b: Translator,
    scores: Value,
    deltas: Value,
    anchors: Value,
    *,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
) -> Value:
    """[batch, anchors, 6]: class, score and corners by falling score, then rows of -1."""
    if background_id:
        raise Unsupported("a background other than class 0 is not supported")
    batch, classes, count = scores.type.static_shape
    most = count if nms_topk <= 0 else min(count, nms_topk)
    op = ops.DetectionOutput(
        num_classes=classes,
        top_k=most,
        keep_top_k=(most,),
        code_type="caffe.PriorBoxParameter.CENTER_SIZE",
        nms_threshold=1 if force_suppress else nms_threshold,
        confidence_threshold=threshold,
        clip_before_nms=clip,
        decrease_label_id=True,
        normalized=True,
    )
    spread = np.tile(np.array(variances, np.float32), count).reshape(1, 1, -1)
    priors = b.concat([b.reshape(anchors, [1, 1, -1]), b.const(spread)], 1)
    by_anchor = b.reshape(b.transpose(scores, [0, 2, 1]), [batch, -1])
    images = []
    for own_deltas, own_scores in zip(
        *(b.split(x, 0, batch) for x in (deltas, by_anchor)), strict=True
    ):
        rows = _by_falling_score(b, b.reshape(b(op, own_deltas, own_scores, priors), [most, 7]))
        images.append(
            b.concat([rows, b.const(-1, rows.dtype, (count - most, 6))], 0)
            if most < count
            else rows
        )
    detections = b.reshape(b.concat(images, 0), [batch, count, 6])
    if force_suppress:  # DetectionOutput suppresses only within a class
        return box_nms(b, detections, overlap_thresh=nms_threshold, topk=most)
    return detections


def _by_falling_score(b: Translator, rows: Value) -> Value:
    """DetectionOutput's rows without their image, sorted, and -1 from its end marker on."""
    count = rows.type.static_shape[0]
    # What follows the marker is undefined, so only its position is trusted.
    is_marker = b.convert(b(ops.Less(), b.slice(rows, 1, 0, 1), 0), rows.dtype)
    has_ended = b(ops.Greater(), b(ops.CumSum(), is_marker, 0), 0.5)
    rows = b.select(has_ended, -1, b.slice(rows, 1, 1))
    ranking = ops.TopK(axis=0, mode="max", sort="value", index_element_type=DType.i32)
    order = b.node(ranking, b.reshape(b.slice(rows, 1, 1, 2), [count]), count).outputs[1]
    return b.gather(rows, order)


@mxnet_op("ROIPooling")
def roi_pooling(
    b: Translator, x: Value, regions: Value, *, pooled_size: Ints, spatial_scale: float
) -> Value:
    height, width = pooled_size
    return b(
        ops.ROIPooling(pooled_h=height, pooled_w=width, spatial_scale=spatial_scale), x, regions
    )


@mxnet_op("_contrib_ROIAlign")
def roi_align(
    b: Translator,
    x: Value,
    regions: Value,
    *,
    pooled_size: Ints,
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
) -> Value:
    if position_sensitive or aligned:
        raise Unsupported("only the plain, unaligned form is supported")
    height, width = pooled_size
    op = ops.ROIAlign(
        pooled_h=height,
        pooled_w=width,
        sampling_ratio=max(sample_ratio, 0),
        spatial_scale=spatial_scale,
        mode="avg",
    )
    images = b.convert(b.gather(regions, 0, 1), DType.i32)
    return b(op, x, b.slice(regions, 1, 1), images)


@mxnet_op("_contrib_PSROIPooling")
def psroi_pooling(
    b: Translator,
    x: Value,
    regions: Value,
    *,
    spatial_scale: float,
    output_dim: int,
    pooled_size: int,
    group_size: int = 0,
) -> Value:
    if group_size not in (0, pooled_size):
        raise Unsupported("a group size other than the pooled size is not supported")
    op = ops.PSROIPooling(
        output_dim=output_dim, group_size=pooled_size, spatial_scale=spatial_scale
    )
    return b(op, x, regions)
