"""The objects that a detector finds in one image."""

from typing import NamedTuple, Self

import numpy as np

from mo.ir import Array
from mo.ops.boxes import ranked, suppress
from vpu.numerics.thresholds import LOW_SCORE

#: Scores down to this share of the threshold are kept, to tell a near miss from a lost object.
_BELOW = 0.5
_MOST_CANDIDATES, _MOST_KEPT = 3000, 300


class Detections(NamedTuple):
    """Candidates, of which those in `kept` pass the threshold and non-maximum suppression."""

    boxes: Array  # left, top, right and bottom, in pixels of the input
    scores: Array
    labels: Array
    kept: Array
    #: The least score that a kept object could have.
    threshold: float
    #: Each candidate's row in the model's output.
    rows: Array
    #: Whether a row stands for the same place in every result, as an anchor does.
    has_fixed_rows: bool = False
    points: Array | None = None  # for each row: [point, x y visibility]
    weights: Array | None = None  # for each row: of the prototypes, whose sum is its mask
    prototypes: Array | None = None
    angles: Array | None = None  # for each row: in radians
    #: The most that an anchor may score if it is not among the candidates.
    unlisted: float = 0

    @classmethod
    def from_scores(
        cls, boxes: Array, scores: Array, threshold: float = LOW_SCORE, overlap: float | None = 0.45
    ) -> Self:
        """From a box and a score of each class for every anchor. With no `overlap`, no NMS."""
        near = np.flatnonzero(scores.max(1, initial=0) >= _BELOW * threshold)
        places, labels = np.nonzero(scores[near] >= _BELOW * threshold)
        best = ranked(scores[near[places], labels], _MOST_CANDIDATES)
        rows, labels = near[places[best]], labels[best]
        found, chosen = boxes[rows].astype(np.float64), scores[rows, labels].astype(np.float64)
        unlisted = float(chosen[-1]) if len(rows) == _MOST_CANDIDATES else _BELOW * threshold
        kept = (
            np.flatnonzero((chosen >= threshold) & (labels == scores[rows].argmax(1)))
            if len(rows)
            else rows
        )
        if overlap is not None:
            by_class = [
                suppress(found, kept[labels[kept] == label], overlap, _MOST_KEPT)
                for label in np.unique(labels[kept])
            ]
            kept = np.sort(np.concatenate([kept[:0], *by_class]))
        if len(kept) >= _MOST_KEPT:
            kept, threshold = kept[:_MOST_KEPT], float(chosen[kept[_MOST_KEPT - 1]])
        return cls(
            found, chosen, labels, kept, threshold, rows, has_fixed_rows=True, unlisted=unlisted
        )

    @classmethod
    def from_list(cls, boxes: Array, scores: Array, labels: Array, is_full: bool) -> Self:
        """From a model that selects for itself. A full list may have lost its lowest scores."""
        rows = ranked(scores.astype(np.float64))
        rows = rows[scores[rows] > 0]
        lowest = float(scores.min()) if is_full and len(scores) else 0
        labels = np.nan_to_num(labels[rows], nan=-1, posinf=-1, neginf=-1).astype(np.int64)
        kept = np.flatnonzero(scores[rows] >= LOW_SCORE)
        found = boxes[rows].astype(np.float64), scores[rows].astype(np.float64)
        return cls(*found, labels, kept, max(LOW_SCORE, lowest), rows)

    def mask(self, index: int, box: Array, size: tuple[int, int]) -> Array | None:
        """The candidate's mask inside `box`, at the size of the prototypes."""
        if self.weights is None or self.prototypes is None:
            return None
        _, height, width = self.prototypes.shape
        left, top, right, bottom = box * ([width / size[0], height / size[1]] * 2)
        y, x = np.indices((height, width), sparse=True)
        inside = (x >= left) & (x < right) & (y >= top) & (y < bottom)
        return np.asarray(
            inside & (np.tensordot(self.weights[self.rows[index]], self.prototypes, 1) > 0)
        )


def corners(boxes: Array) -> Array:
    """From the centre and the size."""
    centres, halves = boxes[..., :2], boxes[..., 2:4] / 2
    return np.concatenate([centres - halves, centres + halves], -1)
