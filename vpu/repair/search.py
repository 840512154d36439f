"""Try repairs from the smallest to the largest, and keep the first that the simulator accepts."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mo import ops
from mo.console import progress
from mo.errors import Unsupported
from mo.ir import Graph, Node
from vpu.blob import Blob
from vpu.compiler.casts import inexact_casts
from vpu.numerics.ranges import Ranges
from vpu.numerics.thresholds import HEALTHY, TOLERANCE
from vpu.repair import casts, decompose, exponentials, indices, offsets
from vpu.repair.calibration import Calibration, Errors, Tensors
from vpu.repair.edits import Change, Edit, edited
from vpu.repair.exponents import LARGE_PEAK, SMALL_PEAK, Limits
from vpu.repair.scaling import rescaled
from vpu.runner import BlobRunner
from vpu.sim import Silicon

Compiler: TypeAlias = Callable[[Graph], Blob]

#: A repair is worth its stages if it leaves at most this share of the error.
_WORTHWHILE = 0.5
_LEAST_GOAL = 2.0**-126  # for a tolerance of 0, so that every error still has a grade above 0
_MOST_TRIALS = 40  # of single edits, when a set of them changes the results
_LIMITS = (
    Limits(floor=0, ceiling=LARGE_PEAK),
    Limits(floor=SMALL_PEAK, ceiling=LARGE_PEAK),
    Limits(floor=1, ceiling=2.0**10),
)

#: The changes of form, in order. Each gives edits for a graph with these ranges.
STEPS: tuple[Callable[[Ranges], Sequence[Edit]], ...] = (
    lambda ranges: [functools.partial(offsets.nms_by_class, ranges)],
    lambda ranges: [decompose.plain_arithmetic],
    lambda ranges: [functools.partial(exponentials.saturate_mask, ranges)],
    lambda ranges: [exponentials.stable_logarithm, exponentials.stable_quotient],
    lambda ranges: [functools.partial(exponentials.cap_exponential, ranges)],
    lambda ranges: [functools.partial(decompose.decompose_activations, ranges)],
    lambda ranges: [functools.partial(casts.sums_in_floats, ranges)],
    lambda ranges: [indices.ExactArithmetic(ranges)],
    lambda ranges: [functools.partial(casts.cast_by_digits, ranges)],
)


@dataclasses.dataclass(frozen=True)
class Repair:
    """The graph to compile, its blob, and the errors on the samples before and after."""

    graph: Graph
    blob: Blob
    changes: tuple[Change, ...]
    before: float
    after: float
    tolerance: float = TOLERANCE

    @property
    def passed(self) -> bool:
        return self.after <= self.tolerance

    def summary(self) -> str:
        before, after = (
            f"{error:.2g}" if math.isfinite(error) else "NaN or inf"
            for error in (self.before, self.after)
        )
        if not self.changes:
            if self.passed:
                return f"repair: not needed (the error is {before}); the model is unchanged"
            return f"repair: no repair reduces the error of {before}; the model is unchanged"
        outcome = "" if self.passed else f", which is still above {self.tolerance:g}"
        lines = [f"repair: the error goes from {before} to {after}{outcome}"]
        return "\n".join(lines + [f"  {change}" for change in self.changes])


class _Candidate(NamedTuple):
    ranges: Ranges  # of the graph so far
    changes: tuple[Change, ...] = ()


def repair(
    graph: Graph,
    samples: Iterable[Tensors],
    compiler: Compiler,
    *,
    blob: Blob | None = None,
    tolerance: float = TOLERANCE,
    silicon: Silicon | None = None,
) -> Repair:
    """Repair a rewritten graph, whose `blob` may be at hand, for inputs like `samples`.

    They are read several times, so only an iterator has to be held in memory.
    Do not rewrite the result again: folding would multiply the factors back into the weights.
    """
    silicon, blob = silicon or Silicon(), blob or compiler(graph)
    calibration = Calibration(graph, samples, BlobRunner(blob, graph, silicon).run)
    before, goal = calibration.before, min(HEALTHY, tolerance)
    best = Repair(graph, blob, (), before.worst, before.worst, tolerance)
    if before.worst <= goal:
        return _precaution(calibration, best, compiler, silicon, goal)
    # The chip may be less forgiving than the simulator, so prefer a repair that would not mind.
    strict = dataclasses.replace(silicon, flush_subnormals=True, narrow_early=True)
    best_rank = (math.inf, math.inf)
    for candidate, changes in progress(_candidates(calibration), "repairing"):
        try:
            blob = compiler(candidate)
        except Unsupported:
            continue
        run = BlobRunner(blob, graph, silicon).run
        after = calibration.quick_errors(run)
        if not _is_worthwhile(after, calibration.quick_before, tolerance):
            continue
        after = after if calibration.keeps_all else calibration.errors(run)
        if not _is_worthwhile(after, before, tolerance):
            continue
        harsh = calibration.quick_errors(BlobRunner(blob, graph, strict).run)
        rank = (_grade(after.worst, goal), _grade(harsh.worst, goal))
        if rank < best_rank or not best.changes:
            listed = tuple(dict.fromkeys(changes))
            best = Repair(candidate, blob, listed, before.worst, after.worst, tolerance)
            best_rank = rank
        if rank == (0, 0):
            break
    return best


def _precaution(
    calibration: Calibration, plain: Repair, compiler: Compiler, silicon: Silicon, goal: float
) -> Repair:
    """Fix what the graph shows to be wrong, even if no sample had a high class or a far index."""
    if not (offsets.shift_notes(plain.graph) or any(inexact_casts(plain.graph))):
        return plain
    state = _stabilised(calibration)
    with contextlib.suppress(Unsupported):
        blob = compiler(graph := decompose.compact(state.ranges.graph))
        after = calibration.errors(BlobRunner(blob, plain.graph, silicon).run).worst
        if (changes := tuple(dict.fromkeys(state.changes))) and after <= goal:
            return dataclasses.replace(plain, graph=graph, blob=blob, changes=changes, after=after)
    return plain


def _is_worthwhile(after: Errors, before: Errors, tolerance: float) -> bool:
    if after.worst < before.worst * _WORTHWHILE or after.worst <= tolerance < before.worst:
        return True
    return before.worst > tolerance and after.total < before.total * _WORTHWHILE


def _grade(error: float, goal: float) -> float:
    """Errors within a factor of two, or below the goal, count as equal."""
    return 0 if error <= goal else float(np.ceil(np.log2(error / (goal or _LEAST_GOAL))))


def _candidates(calibration: Calibration) -> Iterator[tuple[Graph, Sequence[Change]]]:
    stable = _stabilised(calibration)
    if stable.changes:
        yield decompose.compact(stable.ranges.graph), stable.changes
    yield from _scalings(stable)
    opened = _after(calibration, stable, decompose.decompose_norms)
    if opened is not stable:
        yield from _scalings(opened)


def _stabilised(calibration: Calibration) -> _Candidate:
    """Every change of form that the samples allow."""
    state = _Candidate(calibration.ranges)
    for edits_for in STEPS:
        state = _after(calibration, state, *edits_for(state.ranges))
    return state


def _scalings(state: _Candidate) -> Iterator[tuple[Graph, Sequence[Change]]]:
    tried: list[list[Change]] = [[]]
    for limits in _LIMITS:
        graph, changes = rescaled(state.ranges, limits)
        if changes not in tried:
            tried.append(changes)
            yield decompose.compact(graph), (*state.changes, *changes)


def _after(calibration: Calibration, state: _Candidate, *edits: Edit) -> _Candidate:
    """Apply the edits wherever they keep the FP32 results."""
    graph = state.ranges.graph
    changed, done = edited(graph, edits)
    if not done:
        return state
    if not calibration.may_be_equal(changed):
        sites, changed, done = list(done)[:_MOST_TRIALS], graph, {}
        for site in sites:
            trial, tried = edited(graph, edits, only={*done, site})
            if calibration.may_be_equal(trial):
                changed, done = trial, tried
    if not done or (ranges := calibration.ranges_of(changed)) is None:
        return state
    changes = (Change.at(_reported_node(graph, node), what) for node, what in done.items() if what)
    return _Candidate(ranges, (*state.changes, *changes))


def _reported_node(graph: Graph, node: Node) -> Node:
    """Users know a constant by the node that reads it."""
    readers = graph.readers[node.outputs[0]]
    return readers[0] if isinstance(node.op, ops.Const) and readers else node
