"""The parts of Detectron's Mask R-CNN. Short lists are filled up with zeros."""

import math

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, DType, Op, TensorType, Value
from mo.ir.shapes import product, require_rank, same_dim, same_dtype
from mo.ops.boxes import HIGH_CORNER, cell_grid, clipped, filled, moved, ranked, suppress
from mo.ops.regions import ROIAlign

__all__ = [
    "ExperimentalDetectronDetectionOutput",
    "ExperimentalDetectronGenerateProposalsSingleImage",
    "ExperimentalDetectronPriorGridGenerator",
    "ExperimentalDetectronROIFeatureExtractor",
    "ExperimentalDetectronTopKROIs",
]

_MOST_PROPOSAL_GROWTH = math.log(1000 / 16)
# A region of this side is read from this level of the pyramid.
_CANONICAL_SIDE, _CANONICAL_LEVEL = 224, 2


def _require_boxes(what: str, boxes: Value) -> None:
    require_rank(what, boxes, 2)
    same_dim(f"the columns of {what} and 4", boxes.shape[1], 4)


class ExperimentalDetectronDetectionOutput(Op, opset=6):
    """From regions, deltas, scores and the image's size to boxes, classes and scores."""

    score_threshold: float
    nms_threshold: float
    max_delta_log_wh: float
    num_classes: int
    post_nms_count: int
    max_detections_per_image: int
    class_agnostic_box_regression: bool = False  # OpenVINO ignores it
    deltas_weights: tuple[float, ...]

    def infer(
        self, regions: Value, deltas: Value, scores: Value, image: Value
    ) -> tuple[TensorType, ...]:
        _require_boxes("the regions", regions)
        require_rank("the deltas", deltas, 2)
        require_rank("the scores", scores, 2)
        same_dim("the scores' columns and the classes", scores.shape[1], self.num_classes)
        same_dim("the deltas' columns and 4 for each class", deltas.shape[1], 4 * self.num_classes)
        dtype, count = same_dtype(regions, deltas, scores), self.max_detections_per_image
        boxes = TensorType(dtype, (count, 4))
        return boxes, TensorType(DType.i32, (count,)), TensorType(dtype, (count,))

    def evaluate(
        self, regions: Array, deltas: Array, scores: Array, image: Array
    ) -> tuple[Array, ...]:
        deltas = deltas.reshape(*scores.shape, 4) / np.array(self.deltas_weights, deltas.dtype)
        boxes = np.maximum(
            moved(regions[:, None], deltas, 1, self.max_delta_log_wh) - HIGH_CORNER, 0
        )
        is_proper = np.min(regions[:, 2:] - regions[:, :2], axis=1) > 0
        rows = []
        for label in range(1, self.num_classes):
            order = ranked(scores[:, label])
            order = order[(scores[order, label] > self.score_threshold) & is_proper[order]]
            kept = suppress(boxes[:, label], order, self.nms_threshold, self.post_nms_count, 1)
            rows += [(*boxes[region, label], label, scores[region, label]) for region in kept]
        table = np.array(rows).reshape(-1, 6)
        if len(table) > self.max_detections_per_image:
            table = table[ranked(table[:, 5])]
        table = filled(table, self.max_detections_per_image)
        return table[:, :4], table[:, 4], table[:, 5]


class ExperimentalDetectronGenerateProposalsSingleImage(Op, opset=6):
    """From the image's size, anchors, deltas and scores to regions and their scores."""

    min_size: float
    nms_threshold: float
    post_nms_count: int
    pre_nms_count: int

    def infer(
        self, image: Value, anchors: Value, deltas: Value, scores: Value
    ) -> tuple[TensorType, TensorType]:
        _require_boxes("the anchors", anchors)
        require_rank("the deltas", deltas, 3)
        require_rank("the scores", scores, 3)
        same_dim("the counts of anchors and scores", anchors.shape[0], scores.type.size)
        dtype, count = same_dtype(anchors, deltas, scores), self.post_nms_count
        return TensorType(dtype, (count, 4)), TensorType(dtype, (count,))

    def evaluate(
        self, image: Array, anchors: Array, deltas: Array, scores: Array
    ) -> tuple[Array, Array]:
        boxes = moved(anchors, deltas.transpose(1, 2, 0).reshape(-1, 4), 1, _MOST_PROPOSAL_GROWTH)
        boxes = clipped(boxes - HIGH_CORNER, image.flat[1] - 1, image.flat[0] - 1)
        is_large = (boxes[:, 2:] - boxes[:, :2] + 1 >= self.min_size).all(1)
        scores = scores.transpose(1, 2, 0).ravel() * is_large
        order = ranked(scores, self.pre_nms_count)
        kept = suppress(boxes, order, self.nms_threshold, self.post_nms_count)
        return filled(boxes[kept], self.post_nms_count), filled(scores[kept], self.post_nms_count)


class ExperimentalDetectronPriorGridGenerator(Op, opset=6):
    """The priors, moved to the centre of each cell. Only the shapes of map and image are read."""

    flatten: bool = True
    h: int = 0
    w: int = 0
    stride_x: float = 0.0
    stride_y: float = 0.0

    def infer(self, priors: Value, features: Value, image: Value) -> TensorType:
        _require_boxes("the priors", priors)
        require_rank("the map", features, 4)
        require_rank("the image", image, 4)
        shape = (*features.shape[2:], priors.shape[0])
        return TensorType(priors.dtype, (product(shape), 4) if self.flatten else (*shape, 4))

    def evaluate(self, priors: Array, features: Array, image: Array) -> Array:
        rows, columns = self.h or features.shape[2], self.w or features.shape[3]
        steps = [self.stride_x or image.shape[3] / columns, self.stride_y or image.shape[2] / rows]
        boxes = np.tile((cell_grid(rows, columns) + 0.5) * steps, 2) + priors
        boxes = filled(boxes.reshape(-1, 4), math.prod(features.shape[2:]) * len(priors))
        return boxes if self.flatten else boxes.reshape(*features.shape[2:], -1, 4)


class ExperimentalDetectronROIFeatureExtractor(Op, opset=6):
    """ROIAlign from the level of a pyramid that suits each region. It also gives the regions."""

    output_size: int
    sampling_ratio: int
    pyramid_scales: tuple[int, ...]
    aligned: bool = False

    def infer(self, regions: Value, *levels: Value) -> tuple[TensorType, TensorType]:
        _require_boxes("the regions", regions)
        if not 0 < len(levels) <= len(self.pyramid_scales):
            raise InvalidOp("it needs at least one level, and a scale for each")
        for level in levels:
            require_rank("a level", level, 4)
        channels = same_dim("the levels' channels", *(level.shape[1] for level in levels))
        shape = regions.shape[0], channels, self.output_size, self.output_size
        return TensorType(same_dtype(regions, *levels), shape), regions.type

    def evaluate(self, regions: Array, *levels: Array) -> tuple[Array, Array]:
        size = self.output_size
        pool = ROIAlign(pooled_h=size, pooled_w=size, sampling_ratio=self.sampling_ratio)
        result = np.zeros((len(regions), levels[0].shape[1], size, size), regions.dtype)
        for pooled, region in zip(result, regions, strict=True):
            if (area := (region[2:] - region[:2]).prod()) > 0:
                octave = math.floor(math.log2(math.sqrt(area) / _CANONICAL_SIDE + 1e-6))
                level = min(max(octave + _CANONICAL_LEVEL, 0), len(levels) - 1)
                box = region / self.pyramid_scales[level] - 0.5 * self.aligned
                pooled[...] = pool.align(
                    levels[level][0], box[:2], np.maximum(box[2:] - box[:2], 1)
                )
        return result, regions


class ExperimentalDetectronTopKROIs(Op, opset=6):
    """The regions with the best scores."""

    max_rois: int

    def infer(self, regions: Value, scores: Value) -> TensorType:
        _require_boxes("the regions", regions)
        require_rank("the scores", scores, 1)
        same_dim("the counts of regions and scores", regions.shape[0], scores.shape[0])
        return TensorType(regions.dtype, (self.max_rois, 4))

    def evaluate(self, regions: Array, scores: Array) -> Array:
        return filled(regions[ranked(scores)], self.max_rois)
