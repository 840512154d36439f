"""Which repairs are tried and which one wins, on a chip whose errors the test dictates."""

from typing import NamedTuple

import numpy as np
import pytest

import mo
from mo import ops
from mo.ir import DType
from tests.support.models import graph_of, op_names
from tests.support.repairing import calibrated
from vpu.repair import Change, repair, search
from vpu.repair.calibration import Calibration
from vpu.repair.edits import Replacement, edited

GRAPH = graph_of(lambda b, x: b(ops.Abs(), x), (4,))


class Blob(NamedTuple):
    """Its relative errors, as one number or by sample."""

    error: object
    harsh_error: object = None  # on a less forgiving chip, if that differs


@pytest.fixture
def runs(monkeypatch):
    """Puts the dictated errors in the simulator's place, and lists the blob of each run."""
    ran = []

    class Runner(NamedTuple):
        blob: Blob
        graph: object
        silicon: object

        def run(self, inputs):
            ran.append(self.blob)
            is_harsh = self.silicon.flush_subnormals and self.silicon.narrow_early
            errors = np.ravel((is_harsh and self.blob.harsh_error) or self.blob.error)
            error = errors[int(inputs["x"].flat[0] - 1) % errors.size]
            return {"y": np.float32(mo.run(self.graph, inputs)["y"] * (1 + error))}

    monkeypatch.setattr(search, "BlobRunner", Runner)
    return ran


def samples(count):
    return [{"x": np.full(4, number + 1, "f")} for number in range(count)]


def searched(monkeypatch, plain, blobs, count=1, **options):
    candidates = [(blob, [Change(str(at), "op", "what")]) for at, blob in enumerate(blobs)]
    monkeypatch.setattr(search, "_candidates", lambda calibration: iter(candidates))
    return repair(GRAPH, samples(count), lambda blob: blob, blob=Blob(plain), **options)


@pytest.mark.parametrize(
    ("plain", "tolerance", "errors", "winner", "tried"),
    [
        (0.009, 0.05, [(0,)], None, 0),
        (0.011, 0.05, [(0,)], 0, 1),
        (2**-8, 2**-8, [(0,)], None, 0),
        (0.009, 0.005, [(0,)], 0, 1),
        (1, 0.05, [(0.9,)], None, 1),
        (1, 0.05, [(0.009,), (0,)], 0, 1),
        (1, 0.05, [(0.001, 0.5), (0.009,), (0,)], 1, 2),
        (1, 0.05, [(0.001, 0.5), (0.015,)], 0, 2),
        (1, 0.05, [(0.015, 0.001), (0.002, 0.015), (0.003,)], 2, 3),
        (1, 0.05, [(0.3,), (0.03,), (0.1,)], 1, 3),
        (1, 0.05, [(0.039,), (0.021,)], 0, 2),
        (1, 0.05, [(0.039,), (0.019,)], 1, 2),
        (1, 0, [(0.009,), (0.001,), (0,), (0, 1)], 2, 3),
    ],
)
def test_the_first_sound_repair_wins_or_else_the_best_by_a_factor_of_two(
    monkeypatch, runs, plain, tolerance, errors, winner, tried
):
    blobs = [Blob(*each) for each in errors]
    result = searched(monkeypatch, plain, blobs, tolerance=tolerance)
    assert result.blob == (Blob(plain) if winner is None else blobs[winner])
    assert [blob for blob in blobs if blob in runs] == blobs[:tried]
    assert (result.before, result.after) == pytest.approx((plain, result.blob.error), 1e-3)


@pytest.mark.parametrize(
    ("on_the_worst", "on_the_rest", "after", "count"),
    [(0, 0.004, 0.004, 8 + 10 + 8), (0, 1, 0.1, 8 + 10), (0.1, 0, 0.1, 8)],
)
def test_a_repair_is_tried_on_the_eight_worst_samples_and_then_held_to_all(
    monkeypatch, runs, on_the_worst, on_the_rest, after, count
):
    blob = Blob([on_the_rest] * 2 + [on_the_worst] * 8)
    result = searched(monkeypatch, [0.01] * 2 + [0.1] * 8, [blob], 10)
    assert result.after == pytest.approx(after, 1e-3)
    assert runs.count(blob) == count


@pytest.mark.parametrize(
    ("last", "error", "is_kept"),
    [(ops.FloorMod(), 0, True), (ops.FloorMod(), 0.5, False), (ops.Multiply(), 0, False)],
)
def test_a_precaution_is_taken_only_if_it_changes_something_and_does_no_harm(
    runs, last, error, is_kept
):
    def body(b, x):
        position = b.node(ops.TopK(axis=0), x, 1).outputs[1]
        return b(last, b.convert(position, DType.f32), 7)

    plain, inputs = Blob(0), {"x": np.float32(np.arange(3000) == 5)}
    result = repair(graph_of(body, (3000,)), [inputs], lambda graph: Blob(error), blob=plain)
    assert (result.blob is not plain, bool(result.changes)) == (is_kept, is_kept)


def calibration(graph, given):
    return Calibration(graph, given, lambda inputs: mo.run(graph, inputs))


@pytest.mark.parametrize(("count", "readings"), [(1, 1), (8, 1), (9, 2)])
def test_samples_are_read_again_only_if_some_were_let_go(count, readings):
    read = []

    class Counted(list):
        def __iter__(self):
            read.append(self)
            return super().__iter__()

    assert calibration(GRAPH, Counted(samples(count))).ranges_of(GRAPH)
    assert len(read) == readings


@pytest.mark.parametrize(("bound", "is_equal"), [(8.992, True), (8.99, False)])
def test_a_change_of_form_must_keep_every_sample_within_a_thousandth(bound, is_equal):
    changed = graph_of(lambda b, x: b.minimum(x, bound), (4,))
    assert bool(calibration(GRAPH, iter(samples(9))).ranges_of(changed)) == is_equal


def candidates(body, peak):
    inputs = {"x": np.full(4, peak, "f")}
    return inputs, list(search._candidates(calibration(graph_of(body, (4,)), [inputs])))


@pytest.mark.parametrize(
    ("peak", "stored"),
    [
        (2**15, [2**11, 2**7]),
        (2**14, [2**7]),
        (2**11, [2**7]),
        (2**10, []),
        (1, []),
        (2**-4, [2**3]),
        (2**-5, [2**-1, 2**3]),
    ],
)
def test_each_scaling_is_bolder_than_the_last_and_none_is_tried_twice(peak, stored):
    inputs, found = candidates(lambda b, x: b(ops.Tanh(), b(ops.Relu(), x)), peak)
    peaks = [
        calibrated(graph, inputs)[node.outputs[0]].peak
        for graph, _ in found
        for node in graph.nodes
        if node.op == ops.Relu()
    ]
    assert peaks == stored


def test_a_norm_is_opened_if_only_its_squares_overflow():
    _, found = candidates(lambda b, x: b.reduce(ops.ReduceL2, x, [0]), 300)
    assert found
    assert all("ReduceSum" in op_names(graph) for graph, _ in found)


def test_a_changed_constant_is_reported_at_its_reader():
    _, found = candidates(lambda b, x: b(ops.Sigmoid(), b.add(x, [0, 0, 0, -1e9])), 1)
    assert found[0][1] == (Change("Add", "Add", "the constant -1e+09 is replaced by -10000"),)


def test_an_edit_can_be_kept_to_some_nodes():
    def dropped(b, node):
        return Replacement([b[node.inputs[0]]], "dropped") if node.inputs else None

    graph = graph_of(lambda b, x: b(ops.Abs(), b(ops.Negative(), x)))
    last = graph.outputs["y"].node
    result, done = edited(graph, [dropped], only={last})
    assert (op_names(result), done) == (["Negative"], {last: "dropped"})
