"""Ops that turn a detector's raw predictions into a short list of boxes."""

from typing import Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, DType, Op, TensorType, Value
from mo.ir.shapes import product, require_rank, same_dim, same_dtype
from mo.ops.boxes import cell_grid, clipped, filled, moved, overlaps, ranked, suppress
from mo.ops.unary import round_away

__all__ = ["DetectionOutput", "NonMaxSuppression", "Proposal", "Proposal4"]


class DetectionOutput(Op, opset=1):
    """Rows of image, label, score and corners. A row whose image is -1 ends the list.

    The operands are the deltas, the scores and the priors, and for RefineDet also the scores and
    deltas of its first stage.
    """

    num_classes: int
    background_label_id: int = 0
    top_k: int = -1
    variance_encoded_in_target: bool = False
    keep_top_k: tuple[int, ...]
    code_type: Literal["caffe.PriorBoxParameter.CORNER", "caffe.PriorBoxParameter.CENTER_SIZE"] = (
        "caffe.PriorBoxParameter.CORNER"
    )
    share_location: bool = True
    nms_threshold: float
    confidence_threshold: float = 0.0
    clip_after_nms: bool = False
    clip_before_nms: bool = False
    decrease_label_id: bool = False  # as in MXNet: a prior competes only in its best class
    normalized: bool = False
    input_height: int = 1
    input_width: int = 1
    objectness_score: float = 0.0

    def infer(self, deltas: Value, scores: Value, priors: Value, *first: Value) -> TensorType:
        require_rank("the deltas", deltas, 2)
        require_rank("the scores", scores, 2)
        require_rank("the priors", priors, 3)
        if len(first) not in (0, 2) or not self.keep_top_k or self.num_classes < 1:
            raise InvalidOp("it needs 3 or 5 operands, a class, and a value for keep_top_k")
        size = priors.shape[2]
        count = None if size is None else size // (4 if self.normalized else 5)
        located = 1 if self.share_location else self.num_classes
        scored = same_dim("scores and priors", scores.shape[1], product([count, self.num_classes]))
        same_dim("deltas and priors", deltas.shape[1], product([count, located, 4]))
        rows = product([deltas.shape[0], self._rows_per_image(scored)])
        return TensorType(same_dtype(deltas, scores), (1, 1, rows, 7))

    def evaluate(self, deltas: Array, scores: Array, priors: Array, *first: Array) -> Array:
        rows = []
        for image in range(len(deltas)):
            classes = scores[image].reshape(-1, self.num_classes)
            boxes, variances = self._priors(priors[image if len(priors) > 1 else 0], len(classes))
            if first:
                is_object = first[0][image].reshape(-1, 2)[:, 1:] >= self.objectness_score
                background = np.arange(self.num_classes) == self.background_label_id
                classes = np.where(is_object, classes, background)
                boxes = self._decode(boxes, variances, first[1][image])
            boxes = self._decode(boxes, variances, deltas[image])
            boxes = np.broadcast_to(boxes, (*classes.shape, 4))
            for prior, label in self._select(boxes, classes):
                box = boxes[prior, label].clip(0, 1) if self.clip_after_nms else boxes[prior, label]
                rows.append([image, label - self.decrease_label_id, classes[prior, label], *box])
        count = len(deltas) * (self._rows_per_image(scores.shape[1]) or 0)
        return filled(np.array([*rows, [-1] + [0] * 6]), count)[None, None]

    def _rows_per_image(self, scored: Dim) -> Dim:
        if self.keep_top_k[0] > 0:
            return self.keep_top_k[0]
        return self.top_k * self.num_classes if self.top_k > 0 else scored

    def _priors(self, priors: Array, count: int) -> tuple[Array, Array]:
        boxes = priors[0].reshape(count, 1, -1)[..., -4:]
        if self.variance_encoded_in_target:
            return boxes, np.ones(4, priors.dtype)
        return boxes, priors[1, : 4 * count].reshape(count, 1, 4)

    def _decode(self, boxes: Array, variances: Array, deltas: Array) -> Array:
        if not self.normalized:
            boxes = boxes / np.array([self.input_width, self.input_height] * 2, boxes.dtype)
        deltas = deltas.reshape(len(boxes), -1, 4) * variances
        boxes = boxes + deltas if self.code_type.endswith("CORNER") else moved(boxes, deltas)
        return boxes.clip(0, 1) if self.clip_before_nms else boxes

    def _select(self, boxes: Array, scores: Array) -> list[tuple[int, int]]:
        """The prior and label of each detection, by label and then by falling score."""
        found = [
            (prior, label)
            for label, order in self._candidates(scores).items()
            for prior in suppress(boxes[:, label], order, self.nms_threshold)
        ]
        best = ranked(np.array([scores[both] for both in found]), self.keep_top_k[0])
        return [found[index] for index in sorted(best)]

    def _candidates(self, scores: Array) -> dict[int, Array]:
        labels = range(int(self.decrease_label_id), self.num_classes)
        wanted = np.array([label for label in labels if label != self.background_label_id], int)
        if self.decrease_label_id and len(wanted):
            best, score = wanted[scores[:, wanted].argmax(1)], scores[:, wanted].max(1)
            order = ranked(score, self.top_k)
            order = order[score[order] >= self.confidence_threshold]
            return {label: order[best[order] == label] for label in wanted}
        passing = {c: np.flatnonzero(scores[:, c] > self.confidence_threshold) for c in wanted}
        return {c: priors[ranked(scores[priors, c], self.top_k)] for c, priors in passing.items()}


class Proposal(Op, opset=1):
    """Faster R-CNN's regions, as rows of image and corners. An image of -1 ends each list."""

    base_size: int
    pre_nms_topn: int
    post_nms_topn: int
    nms_thresh: float
    feat_stride: int
    min_size: int
    ratio: tuple[float, ...]
    scale: tuple[float, ...]
    clip_before_nms: bool = True
    clip_after_nms: bool = False
    normalize: bool = False
    box_size_scale: float = 1.0
    box_coordinate_scale: float = 1.0
    framework: Literal["", "caffe", "tensorflow"] = ""

    def infer(self, scores: Value, deltas: Value, image: Value) -> tuple[TensorType, ...]:
        require_rank("the scores", scores, 4)
        require_rank("the deltas", deltas, 4)
        if image.type.size not in (3, 4, None):
            raise InvalidOp(f"the image's size and scale must be 3 or 4 values, not {image.type}")
        anchors = len(self.ratio) * len(self.scale)
        same_dim("the scores' channels and twice the anchors", scores.shape[1], 2 * anchors)
        same_dim("the deltas' channels and four times the anchors", deltas.shape[1], 4 * anchors)
        rows = product([scores.shape[0], self.post_nms_topn])
        return (TensorType(same_dtype(scores, deltas), (rows, 5)),)

    def evaluate(self, scores: Array, deltas: Array, image: Array) -> tuple[Array, ...]:
        return (self._regions(scores, deltas, image.ravel())[:, :5],)

    def _regions(self, scores: Array, deltas: Array, image: Array) -> Array:
        """Rows of image, corners and score."""
        is_tf = self.framework == "tensorflow"  # which lists y before x
        pixel = 0 if is_tf else 1
        width, height = image[:2] if is_tf else image[1::-1]
        cells = cell_grid(*scores.shape[2:])[..., :: -1 if is_tf else 1] * self.feat_stride
        anchors = (np.tile(cells, 2) + self._anchors(pixel)).reshape(-1, 4)
        anchors = clipped(anchors, width, height) if is_tf else anchors
        scales = np.repeat([self.box_coordinate_scale, self.box_size_scale], 2).astype(np.float32)
        lists = []
        for item, (score, delta) in enumerate(zip(scores, deltas, strict=True)):
            boxes = moved(anchors, delta.transpose(1, 2, 0).reshape(-1, 4) / scales, pixel)
            if self.clip_before_nms:
                boxes = clipped(boxes, width - pixel, height - pixel)
            is_large = boxes[:, 2:] - boxes[:, :2] + pixel >= self.min_size * image[[-1, 2]]
            score = score[len(score) // 2 :].transpose(1, 2, 0).ravel() * is_large.all(1)
            order = ranked(score, self.pre_nms_topn)
            kept = suppress(boxes, order, self.nms_thresh, self.post_nms_topn, pixel)
            boxes = clipped(boxes[kept], width, height) if self.clip_after_nms else boxes[kept]
            boxes = boxes / ([width, height] * 2) if self.normalize else boxes
            rows = np.column_stack([np.full(len(kept), item), boxes, score[kept]])
            lists.append(filled(np.vstack([rows, [-1] + [0] * 5]), self.post_nms_topn))
        return np.concatenate(lists)

    def _anchors(self, pixel: int) -> Array:
        ratios = np.array(self.ratio)
        widths = self.base_size / np.sqrt(ratios)
        widths = round_away(widths) if pixel else widths
        heights = round_away(widths * ratios) if pixel else widths * ratios
        sizes = np.stack([np.outer(side, self.scale).ravel() for side in (widths, heights)], 1)
        centre, half = (self.base_size - 1) / 2 if pixel else 0, (sizes - pixel) / 2
        return np.hstack([centre - half, centre + half]).astype(np.float32)


class Proposal4(Proposal, opset=4, name="Proposal"):
    """It also gives each region's score."""

    def infer(self, scores: Value, deltas: Value, image: Value) -> tuple[TensorType, ...]:
        (regions,) = super().infer(scores, deltas, image)
        return regions, TensorType(regions.dtype, regions.shape[:1])

    def evaluate(self, scores: Array, deltas: Array, image: Array) -> tuple[Array, ...]:
        regions = self._regions(scores, deltas, image.ravel())
        return regions[:, :5], regions[:, 5]


class NonMaxSuppression(Op, opset=5):
    """Gives rows of batch, class and box; rows of batch, class and score; and their count.

    After boxes and scores come, each 0 if absent: the most boxes per class, the overlap threshold,
    the score threshold, and the sigma of soft suppression.
    """

    box_encoding: Literal["corner", "center"] = "corner"
    sort_result_descending: bool = True
    output_type: DType = DType.i64

    def infer(self, boxes: Value, scores: Value, *limits: Value) -> tuple[TensorType, ...]:
        require_rank("the boxes", boxes, 3)
        require_rank("the scores", scores, 3)
        same_dim("the batches of boxes and scores", boxes.shape[0], scores.shape[0])
        same_dim("the counts of boxes and scores", boxes.shape[1], scores.shape[2])
        same_dim("the size of a box and 4", boxes.shape[2], 4)
        if len(limits) > 4 or any(limit.type.size not in (1, None) for limit in limits):
            raise InvalidOp("after the scores it takes at most four single values")
        rows = TensorType(self.output_type, (None, 3))
        return rows, TensorType(DType.f32, (None, 3)), TensorType(self.output_type, (1,))

    def evaluate(self, boxes: Array, scores: Array, *limits: Array) -> tuple[Array, ...]:
        most, overlap, least, sigma = [limit.item() for limit in limits] + [0] * (4 - len(limits))
        first, second = boxes[..., :2], boxes[..., 2:]
        if self.box_encoding == "center":
            first, second = first - second / 2, first + second / 2
        boxes = np.concatenate([np.minimum(first, second), np.maximum(first, second)], -1)
        rows = []
        for item, label in np.ndindex(scores.shape[:2]):
            score = scores[item, label].copy()
            order = ranked(score)
            order = order[score[order] > least]
            if sigma > 0:
                kept = _soften(boxes[item], score, order, least, sigma)[: max(most, 0)]
            else:
                kept = suppress(boxes[item], order, overlap, max(most, 0))
            rows += [(item, label, box, score[box]) for box in kept]
        table = np.array(rows, np.float64).reshape(-1, 4)
        if self.sort_result_descending:
            table = table[ranked(table[:, 3])]
        return table[:, :3], table[:, [0, 1, 3]], np.array([len(table)])


def _soften(boxes: Array, scores: Array, order: Array, least: float, sigma: float) -> Array:
    """Soft suppression, which lowers `scores` in place and drops what falls to `least`."""
    kept = []
    while len(order):
        kept.append(best := order[scores[order].argmax()])
        order = order[order != best]
        scores[order] *= np.exp(-0.5 / sigma * overlaps(boxes[best], boxes[order]) ** 2)
        order = order[scores[order] > least]
    return np.array(kept, np.intp)
