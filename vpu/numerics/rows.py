"""Outputs whose rows come in an order that depends on the data. They are compared as sets."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from mo import ops
from mo.ir import Array, Graph, Node, Value
from mo.ir.types import shape_text
from vpu.numerics.decisions import SELECTIONS
from vpu.numerics.difference import gaps
from vpu.numerics.fp16 import varying
from vpu.numerics.kind import Gaps, Kind
from vpu.numerics.thresholds import HEALTHY, LOW_SCORE, NEAR_ZERO, TOLERANCE
from vpu.numerics.whole import origin_of

_MOST_ROWS = 2048  # of one item; longer lists are paired in order
_MOST_ITEMS = 64
_NARROW = 64  # outputs with more columns, such as masks, are compared but do not pair rows
_LEAST_CORNER = 1 / 8  # of the largest coordinate
_NEAR = 0.25  # rows that are further apart are different rows
#: So many rows, or this share of them, may be replaced at the end of a list.
_FEW_ROWS, _FEW_SHARE = 2, 0.1
#: The share for near ties, which are verified. In NMS one of them changes a chain of rows.
_TIED_SHARE = 0.2
_DETECTION_WIDTH, _DETECTION_SCORE = 7, 2  # image, label, score and four coordinates
_SORTED = 0, "value", 1  # a TopK's first result, its order, and one column
_RESHAPES = ops.Reshape | ops.Broadcast
_RESIZES = ops.Concat | ops.Pad | ops.Slice | ops.StridedSlice | ops.ScatterNDUpdate


class _Pairs(NamedTuple):
    """Rows of `expected` and of `got`. Column 0 of both is the item of the batch."""

    theirs: Array
    ours: Array
    missed: Array
    invented: Array
    #: For the missed and then the invented rows: 1, or the score's lead over the end of the list.
    leads: Array
    scale: Array
    is_label: Array
    score: int | None


class Rows(Kind):
    """Outputs with one row for each selected thing, such as boxes, scores and labels."""

    def __init__(self, graph: Graph, axes: Mapping[str, int], source: Node) -> None:
        self.outputs, self._axes, self._source = list(axes), axes, source
        self._shapes = {name: graph.outputs[name].shape for name in axes}
        widths = [_count(self._shapes[name][axis + 1 :]) or 0 for name, axis in axes.items()]
        #: For each column of a view: its output, and its place there.
        self._columns = [(self.outputs[0], -1)]
        self._columns += [(n, i) for n, w in zip(axes, widths, strict=True) for i in range(w)]
        self._is_narrow = np.repeat([True, *(w <= _NARROW for w in widths)], [1, *widths])
        # A wide output is one part. In a narrow one, each column is.
        firsts = [self._is_narrow[c] or i == 0 for c, (_, i) in enumerate(self._columns)]
        self._starts = np.flatnonzero(firsts)
        self._is_list = isinstance(source.op, ops.DetectionOutput) and widths == [_DETECTION_WIDTH]
        #: The columns by which rows are paired: the narrow ones, or else some of a wide output.
        self._is_key = self._is_narrow.copy()
        if self._is_narrow.sum() == 1:
            self._is_key[:: -(-len(self._columns) // _NARROW)] = True
        #: A view negates the scores of an ascending list, so that the best row is always first.
        self._signs, self._sorted_by = np.ones(len(self._columns)), None
        for name, width in zip(axes, widths, strict=True):
            value = origin_of(graph.outputs[name])
            if isinstance(op := value.op, ops.TopK) and (value.index, op.sort, width) == _SORTED:
                self._sorted_by = self._columns.index((name, 0))
                self._signs[self._sorted_by] = 1 if op.mode == "max" else -1

    @classmethod
    def find(cls, graph: Graph, names: Collection[str]) -> list[Self]:
        tables: dict[object, dict[str, int]] = {}
        sources: dict[object, Node] = {}
        found = row_axes(graph)
        for name in names:
            value = graph.outputs[name]
            if value in found:
                axis, source = found[value]
                items, length = _count(value.shape[:axis]), value.shape[axis]
                is_small = (items or 1) <= _MOST_ITEMS and (length or 0) <= _MOST_ROWS
                if is_small and _count(value.shape[axis + 1 :]):
                    key = (items, length, source if length is None else None)
                    tables.setdefault(key, {})[name], sources[key] = axis, source
        kinds = [cls(graph, axes, sources[key]) for key, axes in tables.items()]
        return [kind for kind in kinds if not kind._is_ranking]

    @property
    def _is_ranking(self) -> bool:
        """One column of a TopK, whose order is all that it says."""
        is_fixed = all(None not in shape for shape in self._shapes.values())
        return is_fixed and isinstance(self._source.op, ops.TopK) and self._is_narrow.sum() <= 2

    def fault(self, got: Mapping[str, Array], expected: Mapping[str, Array]) -> str | None:
        for side in (got, expected):
            for name, axis in self._axes.items():
                shape, wanted = np.shape(side[name]), self._shapes[name]
                is_free = self._is_list or wanted[axis] is None
                pairs = enumerate(zip(shape, wanted, strict=False))
                fits = all(want in (None, n) or (a == axis and is_free) for a, (n, want) in pairs)
                if len(shape) != len(wanted) or not fits:
                    return f"shape {shape_text(shape)}, not {shape_text(wanted)}"
            counts = {
                (math.prod(side[n].shape[:a]), side[n].shape[a]) for n, a in self._axes.items()
            }
            if len(counts) > 1:
                return "these outputs should have equally many rows"
        return None

    def view(self, outputs: Mapping[str, Array]) -> Array:
        """A row for each thing, with no padding."""
        blocks = []
        for name, axis in self._axes.items():
            shape = outputs[name].shape
            rows = math.prod(shape[: axis + 1])
            blocks.append(
                outputs[name].astype(np.float64).reshape(rows, math.prod(shape[axis + 1 :]))
            )
        table = np.hstack([np.arange(rows)[:, None] // max(shape[axis], 1), *blocks])
        table *= self._signs
        if self._is_list:  # an image of -1 ends it, and OpenCV pads with zeros instead
            table = table[(np.cumsum(table[:, 1] == -1) == 0) & table[:, 1:].any(1)]
        return table

    @np.errstate(all="ignore")
    def gaps(self, got: Array, expected: Array) -> Gaps:
        pairs = self._paired(got, expected)
        distances = gaps(got[pairs.ours], expected[pairs.theirs])
        columns = distances.max(0, initial=0), distances.sum(0) / max(len(distances), 1)
        largest, mean, scale = (
            np.maximum.reduceat(column, self._starts) for column in (*columns, pairs.scale)
        )
        # Group 0 is the item, which is equal in a pair. It stands for the rows with no pair.
        unpaired = np.concatenate([expected[pairs.missed], got[pairs.invented]])
        largest[0], scale[0] = pairs.leads.max(initial=0), 1
        if not np.isfinite(got[pairs.invented]).all():
            largest[0] = math.inf
        mean[0] = pairs.leads.sum() / max(len(expected), 1)
        errors = largest / scale
        if pairs.score is not None:
            errors[0] = largest[0] = max(largest[0], _disorder(got, expected, pairs))
            # Each row may be close to the end of the list, and yet most of the list be wrong.
            is_read = _is_read(unpaired[:, pairs.score], pairs.scale[pairs.score])
            changed = np.count_nonzero(is_read) / 2
            if changed > max(_FEW_ROWS, _FEW_SHARE * len(expected)):
                errors[0] = max(errors[0], changed / max(len(expected), len(got)))
        size = np.full(len(scale), len(expected))
        return Gaps(errors, largest, mean, scale, size, np.arange(len(scale)), size < 0)

    def _paired(self, got: Array, expected: Array) -> _Pairs:
        finite = np.where(np.isfinite(expected), expected, 0)
        peak = np.abs(finite).max(0, initial=0)
        peak = np.maximum.reduceat(peak, self._starts).repeat(
            np.diff(self._starts, append=len(peak))
        )
        is_whole = (got == np.rint(got)).all(0) & (finite == np.rint(finite)).all(0)
        is_whole &= self._is_narrow
        # Four columns of large whole numbers are a box in pixels.
        is_label = is_whole & ((is_whole[1:].sum() < 4) | (peak <= 100))
        score = self._score_column(finite, is_label)
        scale = np.maximum(peak, NEAR_ZERO)
        if self._is_list:
            scale[1 + _DETECTION_SCORE :] = max(peak[1 + _DETECTION_SCORE + 1 :].max(), 1)
            scale[score], is_label[1 + _DETECTION_SCORE :] = 1, False
        elif score is not None and _are_scores(finite[:, score]):
            scale[score] = max(peak[score], LOW_SCORE)
        if box := self._box_columns(is_label, score):  # a corner may lie at the image's edge
            scale[box] = np.maximum(scale[box], scale[box].max() * _LEAST_CORNER)
        weights = np.where(is_label, math.inf, 1 / scale)
        theirs, ours, apart = _nearest_pairs(
            got[:, self._is_key], expected[:, self._is_key], weights[self._is_key]
        )
        their_leads, our_leads = (
            self._leads(rows, others, score, scale)
            for rows, others in ((expected, got), (got, expected))
        )
        # Two rows at the end of the list may be different rows, however near they are.
        is_pair = (apart <= HEALTHY) | (apart <= np.maximum(their_leads[theirs], our_leads[ours]))
        theirs, ours = theirs[is_pair], ours[is_pair]
        missed = np.setdiff1d(np.arange(len(expected)), theirs)
        invented = np.setdiff1d(np.arange(len(got)), ours)
        if score is not None:
            # Only a rival with the same score may end the list in a good row's place. Whether
            # there is one shows in the graph, and not here.
            least_good = LOW_SCORE if _are_scores(expected[:, score]) else -math.inf
            for rows, own in ((expected, their_leads), (got, our_leads)):
                scores = rows[:, score]
                is_last = scores - _threshold(self._source) <= TOLERANCE * scale[score]
                np.maximum(own, 2 * TOLERANCE, out=own, where=~((scores < least_good) | is_last))
        leads = np.concatenate([their_leads[missed], our_leads[invented]])
        return _Pairs(theirs, ours, missed, invented, leads, scale, is_label, score)

    def _box_columns(self, is_label: Array, score: int | None) -> slice | None:
        """The first four quantities that stand side by side in one output."""
        is_quantity = self._is_narrow & ~is_label & (np.arange(len(is_label)) != score)
        for first in range(1, len(is_label) - 3):
            is_one_output = self._columns[first][0] == self._columns[first + 3][0]
            if is_one_output and is_quantity[first : first + 4].all():
                return slice(first, first + 4)
        return None

    def _score_column(self, expected: Array, is_label: Array) -> int | None:
        """The column that the rows are sorted by."""
        if self._is_list:
            return 1 + _DETECTION_SCORE
        if self._sorted_by is not None:
            return self._sorted_by
        steps = np.diff(expected, axis=0)[np.diff(expected[:, 0]) == 0]
        is_sorted = (steps <= 0).all(0) & self._is_narrow & ~is_label
        # In a short list other columns are sorted too, by chance.
        found = [
            int(c)
            for c in np.flatnonzero(is_sorted)
            if len(steps) > 8 or _are_scores(expected[:, c])
        ]

        def unlikeness(column: int) -> tuple[bool, ...]:
            """After one row, padding leaves every column sorted."""
            name, place = self._columns[column]
            is_usual = place >= 4 or (name, 1) not in self._columns  # after a box, or by itself
            return (
                not (steps[:, column] < 0).any(),
                not _are_scores(expected[:, column]),
                not is_usual,
            )

        found.sort(key=unlikeness)
        return found[0] if found and (len(found) == 1 or len(steps) > 8) else None

    def _leads(self, rows: Array, others: Array, score: int | None, scale: Array) -> Array:
        """How far each row's score is above the least that the other list could hold."""
        if score is None:
            return np.ones(len(rows))
        least = np.full(len(rows), _threshold(self._source))
        for item in np.unique(others[:, 0]):
            inside, theirs = rows[:, 0] == item, others[others[:, 0] == item, score]
            if self._is_cut(len(theirs)):
                least[inside] = np.fmax(least[inside], np.fmin.reduce(theirs))
        leads = np.abs(rows[:, score] - least) / scale[score]
        return np.asarray(np.fmin(leads, 1))

    def _is_cut(self, count: int) -> bool:
        """Whether a list of this length may have lost rows at its end."""
        op = self._source.op
        if isinstance(op, ops.DetectionOutput):
            return count >= min(
                limit for limit in (*op.keep_top_k, op.top_k, _MOST_ROWS) if limit > 0
            )
        name, axis = next(iter(self._axes.items()))
        return self._shapes[name][axis] is not None or count >= 50

    def name_of(self, group: int, expected: Array) -> tuple[str, str]:
        name, place = self._columns[self._starts[group]]
        if not group:
            return name, "the set of rows"
        is_whole = not self._is_narrow[self._starts[group]] or (name, 1) not in self._columns
        return name, "" if is_whole else f"column {place}"

    @np.errstate(all="ignore")
    def detail(self, group: int, got: Array, expected: Array) -> str:
        pairs = self._paired(got, expected)
        if not group:
            counts = f"{len(pairs.missed)} are missing and {len(pairs.invented)} are new"
            is_same = not pairs.leads.size and _disorder(got, expected, pairs) > 0
            return (
                "the rows are not sorted by score"
                if is_same
                else f"of {len(expected)} rows, {counts}"
            )
        span = slice(*np.append(self._starts, expected.shape[1])[group : group + 2])
        ours, theirs = (x[:, span] * self._signs[span] for x in (got, expected))
        ours, theirs = ours[pairs.ours], theirs[pairs.theirs]
        if not ours.size:
            return "equal"
        row, column = np.unravel_index(gaps(ours, theirs).argmax(), ours.shape)
        at = row, column
        return f"in row {pairs.theirs[row]} expected {theirs[at]:.7g}, got {ours[at]:.7g}"

    def differs_exactly(self, got: Array, expected: Array) -> bool:
        return False  # a row with another label has no pair, which is an error already

    @np.errstate(all="ignore")
    def settled(self, got: Array, expected: Array, variant: Array) -> tuple[Array, float]:
        pairs = self._paired(got, expected)
        weights = np.where(pairs.is_label, math.inf, 1 / pairs.scale)[self._is_key]

        def held(rows: Array, by: Array) -> Array:
            found, _, apart = _nearest_pairs(by[:, self._is_key], rows[:, self._is_key], weights)
            distances = np.full(len(rows), math.inf)
            distances[found] = apart
            return distances

        # A row may also have been paired with the rival that took its place.
        ours, theirs = held(got, expected), held(expected, got)
        new = (ours > HEALTHY) & (held(got, variant) <= np.minimum(ours / 2, TOLERANCE))
        lost = (theirs > HEALTHY) & (held(expected, variant) >= np.minimum(theirs / 2, TOLERANCE))
        lost &= held(expected, variant) > HEALTHY
        table = np.concatenate([got[~new], expected[lost]])
        changed = np.concatenate([got[new], expected[lost]])
        if pairs.score is not None:
            changed = changed[_is_read(changed[:, pairs.score], pairs.scale[pairs.score])]
            if len(table) != len(got) or lost.any():
                table = table[np.lexsort((-table[:, pairs.score], table[:, 0]))]
        return table, len(changed) / 2 / max(_FEW_ROWS, _TIED_SHARE * len(expected))


def row_axes(graph: Graph) -> dict[Value, tuple[int, Node]]:
    """The values that have an axis of selected rows, with that axis and the last selection."""
    found: dict[Value, tuple[int, Node]] = {}
    places = {node: place for place, node in enumerate(varying(graph))}
    for node in places:
        rows = sorted((x for x in node.inputs if x in found), key=lambda x: places[found[x][1]])
        for value in node.outputs:
            if isinstance(node.op, SELECTIONS):
                axis = _selected_axis(value)
                if axis >= 0 and value.shape[axis] != 1:
                    found[value] = axis, node
                continue
            for operand in rows:
                if (axis := _same_axis(operand, found[operand][0], value)) >= 0:
                    found[value] = axis, found[operand][1]
    return found


def _selected_axis(value: Value) -> int:
    if isinstance(value.op, ops.TopK):
        return value.op.axis % value.rank
    if isinstance(value.op, ops.DetectionOutput):
        return 2
    return int(isinstance(value.op, ops.NonZero)) if value.rank else -1


def _same_axis(operand: Value, axis: int, result: Value) -> int:
    """Where the operand's axis is in the result, judged by its length; -1 if it is gone."""
    length = operand.shape[axis]
    if length is None and result.type.is_static and isinstance(result.op, _RESHAPES):
        # A list that was padded to a fixed length, perhaps while it was flat.
        return next((place for place, size in enumerate(result.shape) if size != 1), -1)
    takes_first = length is None and isinstance(result.op, ops.Gather)  # of a padded list
    if result.rank == operand.rank and (
        result.shape[axis] == length or takes_first or isinstance(result.op, _RESIZES)
    ):
        return axis if result.shape[axis] != 1 else -1
    return result.shape.index(length) if length in result.shape else -1


def _count(shape: Sequence[int | None]) -> int | None:
    return None if None in shape else math.prod(size or 0 for size in shape)


def _threshold(source: Node) -> float:
    """The least score that the selection lets through, or NaN if that is not known."""
    if isinstance(source.op, ops.DetectionOutput):
        return source.op.confidence_threshold
    if isinstance(source.op, ops.NonMaxSuppression) and len(source.inputs) > 4:
        known = source.inputs[4].known
        return math.nan if known is None else float(known.item())
    return math.nan


def _are_scores(column: Array) -> bool:
    return bool(((column >= 0) & (column <= 1)).all())


def _is_read(scores: Array, scale: float) -> Array:
    """Nobody reads a row whose score is next to nothing."""
    return np.asarray(~((scores >= 0) & (scores < TOLERANCE) & (scale <= 1)))


def _disorder(got: Array, expected: Array, pairs: _Pairs) -> float:
    """How far a score rises from one row to the next, in a list that should be sorted."""
    if pairs.score is None:
        return 0
    ours, theirs = (
        np.fmax.reduce(np.diff(rows[:, pairs.score])[np.diff(rows[:, 0]) == 0], initial=0)
        for rows in (got, expected)
    )
    # DetectionOutput lists one class after another, in an order that no reader relies on.
    is_sorted = min(ours, theirs) == 0 and pairs.is_label[1:3].sum() < 2
    return float(max(ours, theirs) / pairs.scale[pairs.score]) if is_sorted else 0


def _nearest_pairs(got: Array, expected: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Rows of `expected` and of `got` that are nearest to each other, and how far apart."""
    found: list[tuple[Array, Array, Array]] = [(np.zeros(0, np.intp),) * 2 + (np.zeros(0),)]
    for item in np.unique(expected[:, 0]):
        theirs, ours = (np.flatnonzero(rows[:, 0] == item) for rows in (expected, got))
        for start in range(0, min(len(theirs), len(ours)), _MOST_ROWS):
            rows, others = theirs[start : start + _MOST_ROWS], ours[start : start + _MOST_ROWS]
            apart = np.zeros((len(rows), len(others)))
            for column, weight in enumerate(weights):
                distances = gaps(got[others, column][None], expected[rows, column][:, None])
                np.maximum(apart, distances * min(weight, 1e30), out=apart)
            is_free, is_other_free = np.ones(len(rows), bool), np.ones(len(others), bool)
            near = np.argwhere(apart <= _NEAR)
            kept = []
            for row, other in near[np.argsort(apart[*near.T], kind="stable")].tolist():
                if is_free[row] and is_other_free[other]:
                    is_free[row] = is_other_free[other] = False
                    kept.append((row, other))
                    if len(kept) == min(apart.shape):
                        break
            i, j = np.array(kept, np.intp).reshape(-1, 2).T
            found.append((rows[i], others[j], apart[i, j]))
    theirs, ours, distances = map(np.concatenate, zip(*found, strict=True))
    return theirs, ours, distances
