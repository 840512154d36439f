"""Detection: the objects that were matched, missed and invented, and how far they moved."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from mo.ops.boxes import overlaps
from vpu.numerics.thresholds import HEALTHY
from vpu.tasks.boxes import Detections
from vpu.tasks.heads import Head, find_head
from vpu.tasks.task import Agreement, Example, Task, Tensors

if TYPE_CHECKING:
    from PIL.Image import Image

_SAME_OBJECT = 0.5  # the least intersection over union
_VISIBLE = 0.5
_FEW_PIXELS = 8  # of a mask, which may differ however small it is
_MOST_NAMED = 8
_NOTHING = Detections.from_list(np.zeros((0, 4)), np.zeros(0), np.zeros(0), is_full=False)


def _excess(shifts: dict[str, tuple[float, float, str]]) -> float:
    return max(shift / (most or 1e-9) for shift, most, _ in shifts.values())


class Detect(Task[list[Detections]]):
    name = "detect"
    nothing_found = "the original model detects nothing"
    is_sparse = True

    def __init__(self, head: Head, size: tuple[int, int] | None, names: Sequence[str]) -> None:
        super().__init__(head.layout, head.outputs, names)
        self.head, self.size = head, size or (1, 1)

    @classmethod
    def recognised(cls, example: Example) -> Self | None:
        head = find_head(example)
        return cls(head, example.size, example.names) if head else None

    def decode(self, outputs: Tensors) -> list[Detections]:
        with np.errstate(all="ignore"):
            return self.head.decode(outputs)

    def agreement(
        self, got: list[Detections], expected: list[Detections], tolerance: float
    ) -> Agreement:
        items = itertools.zip_longest(got, expected, fillvalue=_NOTHING)
        with np.errstate(all="ignore"):
            return Agreement.joined(self._agreement(*pair, tolerance) for pair in items)

    def _agreement(self, ours: Detections, theirs: Detections, tolerance: float) -> Agreement:
        pairs = self._matches(ours, theirs, tolerance)
        counts = Counter({"matched": len(pairs)})
        worst: dict[str, float] = {}
        faults = []
        sides = (
            (theirs, ours, pairs, "missed"),
            (ours, theirs, {our: their for their, our in pairs.items()}, "invented"),
        )
        for side, other, matched, word in sides:
            for index in side.kept:
                # Suppression may have kept a neighbour, so the nearest candidate is compared.
                twin = self._twin(side, index, other, tolerance)
                shifts = {} if twin is None else self._shifts(side, index, other, twin, tolerance)
                if index in matched and matched[index] != twin:
                    of_match = self._shifts(side, index, other, matched[index], tolerance)
                    if twin is None or _excess(of_match) < _excess(shifts):
                        twin, shifts = matched[index], of_match
                beyond = [text for _, _, text in shifts.values() if text]
                what = f"{self.label(side.labels[index])} {side.scores[index]:.2f}"
                is_near = twin is not None and not beyond
                # An anchor is in every result, so it may only be too low to be a candidate.
                end = other.unlisted if side.has_fixed_rows else other.threshold
                is_last = side.scores[index] - end <= tolerance
                if is_last and not is_near and (twin is None or not side.has_fixed_rows):
                    counts["borderline"] += index not in matched  # the other list may end here
                    continue
                if index not in matched:
                    if not is_near or twin in other.kept:
                        counts[word] += 1
                        faults.append(f"{what} is {word}")
                        continue
                    counts["borderline"] += 1
                worst |= {
                    key: max(shift, worst.get(key, 0)) for key, (shift, _, _) in shifts.items()
                }
                faults += [f"{text} for {what}" for text in beyond[:1]]
        return Agreement(counts, worst, faults[0] if faults else "", bool(len(theirs.kept)))

    def _matches(self, ours: Detections, theirs: Detections, tolerance: float) -> dict[int, int]:
        """From each of their objects to one of ours."""
        pairs, free = {}, ours.kept
        for index in theirs.kept:
            box, alike = theirs.boxes[index], free[ours.labels[free] == theirs.labels[index]]
            apart = np.abs(ours.boxes[alike] - box).max(1)
            is_same = (overlaps(box, ours.boxes[alike]) >= _SAME_OBJECT) | (
                apart <= self._slack(box, tolerance)
            )
            if is_same.any():
                pairs[index] = alike[is_same][apart[is_same].argmin()]
                free = free[free != pairs[index]]
        return pairs

    def _slack(self, box: np.ndarray, tolerance: float) -> float:
        """How many pixels a corner or a key point may move."""
        side = np.abs(box[2:] - box[:2]).max()
        return float(max(tolerance * side, min(tolerance, HEALTHY) * max(self.size), 1e-9))

    def _twin(
        self, side: Detections, index: int, other: Detections, tolerance: float
    ) -> int | None:
        alike = np.flatnonzero(other.labels == side.labels[index])
        box = side.boxes[index]
        if side.has_fixed_rows and other.has_fixed_rows:
            alike = alike[other.rows[alike] == side.rows[index]]
        costs = np.abs(other.boxes[alike] - box).max(1) / self._slack(box, tolerance)
        costs += np.abs(other.scores[alike] - side.scores[index]) / (tolerance or 1e-9)
        return int(alike[np.nan_to_num(costs, nan=math.inf).argmin()]) if len(alike) else None

    def _shifts(
        self, side: Detections, index: int, other: Detections, twin: int, tolerance: float
    ) -> dict[str, tuple[float, float, str]]:
        """For each thing that can move: how far it did, how far it may, and any complaint."""
        box, row, twin_row = side.boxes[index], side.rows[index], other.rows[twin]
        slack = self._slack(box, tolerance)
        found = {
            "score": (
                abs(side.scores[index] - other.scores[twin]),
                tolerance,
                "the score is {:.2f} off",
            ),
            "box": (np.abs(box - other.boxes[twin]).max(), slack, "the box is {:.3g} pixels off"),
        }
        if side.points is not None and other.points is not None:
            mine, others = side.points[row], other.points[twin_row]
            moves = np.abs(mine - others)[mine[:, 2] >= _VISIBLE, :2]
            found["point"] = moves.max(initial=0), slack, "a key point is {:.3g} pixels off"
        if side.angles is not None and other.angles is not None:
            turn = math.degrees(abs(side.angles[row] - other.angles[twin_row]))
            found["angle"] = turn, math.degrees(tolerance), "the angle is {:.1f} degrees off"
        mask, twin_mask = side.mask(index, box, self.size), other.mask(twin, box, self.size)
        if mask is not None and twin_mask is not None and (area := (mask | twin_mask).sum()):
            most = max(tolerance, _FEW_PIXELS / area)
            found["mask"] = (mask != twin_mask).sum() / area, most, "{:.0%} of the mask differs"
        return {
            key: (float(shift), most, "" if shift <= most else text.format(shift))
            for key, (shift, most, text) in found.items()
        }

    def describe(self, agreement: Agreement) -> str:
        counts, worst = Counter(agreement.counts), agreement.worst
        text = "objects: " + ", ".join(
            f"{counts[key]} {key}" for key in ("matched", "missed", "invented")
        )
        if counts["borderline"]:
            text += f", {counts['borderline']} on the edge of a threshold"
        words = {
            "score": "{:.3f} in score",
            "box": "{:.2g} pixels in a box"
            if worst.get("box", 0) < 10
            else "{:.0f} pixels in a box",
            "point": "{:.3g} pixels in a key point",
            "angle": "{:.2g} degrees",
            "mask": "{:.1%} of a mask",
        }
        shifts = [words[key].format(worst[key]) for key in words if key in worst]
        return f"{text}; worst shift {', '.join(shifts)}" if shifts else text

    def caption(self, found: list[Detections]) -> str:
        first = found[0]
        names = [f"{self.label(first.labels[i])} {first.scores[i]:.2f}" for i in first.kept]
        if more := names[_MOST_NAMED:]:
            names[_MOST_NAMED:] = [f"and {len(more)} more"]
        return ", ".join(names) or "nothing"

    def draw(self, image: "Image", found: list[Detections]) -> None:
        from vpu.tasks import drawing

        first, zoom = found[0], np.divide(image.size, self.size)
        for index in first.kept[::-1]:
            box, label, row = first.boxes[index], int(first.labels[index]), first.rows[index]
            if (mask := first.mask(index, box, self.size)) is not None:
                drawing.shade(image, mask, label)
            angle = 0 if first.angles is None else float(first.angles[row])
            text = f"{self.label(label)} {first.scores[index]:.2f}"
            drawing.box(image, box * np.tile(zoom, 2), angle, text, label)
            if first.points is not None:
                drawing.dots(
                    image,
                    first.points[row][first.points[row][:, 2] >= _VISIBLE, :2] * zoom,
                    label + 1,
                )
