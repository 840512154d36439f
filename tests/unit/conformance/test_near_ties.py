"""How far the search for near ties moves the operands of a decision."""

from types import SimpleNamespace

import numpy as np
import pytest

import mo
from conformance.checking.ties import NearTies
from mo import ops
from mo.builder import Builder
from mo.ir import TensorType
from tests.support.checking import as_written
from vpu.numerics.compare import Comparator


def variants(graph, inputs, **options):
    """What the graph gives in each run of the search."""
    seen = []
    comparison = SimpleNamespace(settled=lambda runs, *_: seen.extend(run["y"] for run in runs))
    NearTies(graph, inputs, "vpu", **options).of(comparison)
    return seen


def moves(*values, first="s = Identity(x)", in_fp16=True, **constants):
    """For each run and value, how far it moves at most. The best of one value is that value."""
    x = np.repeat(np.float32(values), 100)[:, None]
    made = as_written(f"{first} y, at = TopK(s, one)", x, one=[1], **constants)
    gaps = np.abs(np.stack(variants(*made, in_fp16=in_fp16)) - mo.run(*made)["y"])
    return gaps.reshape(len(gaps), len(values), -1).max(2)


def test_96_runs_move_operands_by_four_roundings_or_less():
    found = moves(1024)[:, 0]  # FP16 rounds the numbers below 1024 by up to 1/4
    np.testing.assert_allclose(found, [1, 1 / 2, 1 / 4, 1 / 8] * 24, rtol=0.1)
    assert moves(1024, in_fp16=False).max() == pytest.approx(1 / 256, 0.05)


@pytest.mark.parametrize(("c", "least", "most"), [(28.0, 1 / 32, 1 / 16), (3000.0, 0.15, 0.16)])
def test_rougher_operands_move_further_but_at_most_by_2_percent(c, least, most):
    found = moves(
        8, *np.random.default_rng(0).uniform(4, 8, 24), first="a = Add(x, c) s = Sub(a, c)", c=c
    )
    assert least < found.max() < most


def test_zeros_stay_and_small_values_move_little():
    assert moves(1024, 0, 1 / 16).max(0) == pytest.approx([1, 0, 1 / 16 + 1 / 4], 0.01)


@pytest.mark.parametrize(
    ("score", "others", "is_masked"),
    [
        (8, [-2048], False),
        (8, [-2049], True),
        (127, [-4096], True),
        (128, [-4096], False),
        (8, [-10000, -5000], True),
        (8, [-10000, -4999], False),
    ],
)
def test_a_mask_does_not_bring_the_scores_beside_it_close(score, others, is_masked):
    moved = moves(score, *others, first="s = Neg(x)")[:, 0].max()
    assert moved == pytest.approx(score / 1024, 0.01) if is_masked else moved > 1.9


def test_large_values_beside_zeros_are_no_mask():
    assert moves(10000, 0)[:, 0].max() > 9


def suppression(op, overlap):
    """Two boxes far from the origin, in a graph that drops the second above an overlap of 0.5."""
    corners = np.float32([[0, 0, 1, 1], [0, 0, overlap, 1]]) + 1000
    b = Builder()
    if op is ops.DetectionOutput:
        inputs = {"deltas": np.zeros((1, 8)), "scores": [[0, 0.9, 0, 0.6]]}
        op = op(num_classes=2, keep_top_k=[2], nms_threshold=0.5, normalized=True)
        rest = [np.stack([corners, np.ones_like(corners)]).reshape(1, 2, 8)]
    else:
        inputs = {"boxes": corners[None], "scores": [[[0.9, 0.6]]]}
        op, rest = op(), [b.const([2]), b.const([0.5])]
    inputs = {name: np.float32(x) for name, x in inputs.items()}
    ports = [b.parameter(name, TensorType.of(x)) for name, x in inputs.items()]
    return b.graph({"y": b.node(op, *ports, *rest).outputs[0]}), inputs


@pytest.mark.parametrize("op", [ops.NonMaxSuppression, ops.DetectionOutput])
@pytest.mark.parametrize(
    ("overlap", "counts"), [(0.479, {2}), (0.488, {1, 2}), (0.512, {1, 2}), (0.521, {1})]
)
def test_the_overlap_threshold_moves_by_up_to_two_hundredths(op, overlap, counts):
    tables = (y.reshape(-1, y.shape[-1]) for y in variants(*suppression(op, overlap)))
    assert {int((table[:, 0] == 0).sum()) for table in tables} == counts


PEAKS = (
    "u = Flatten(w) m = ReduceMax<keepdims=0>(u) e = Equal(w, m) f = Cast<to=1>(e) y = Mul(w, f)"
)


@pytest.mark.parametrize("first", ["w = Abs(x)", "g = Greater(x, c) w = Where(g, x, c)"])
def test_close_peaks_may_become_equal_and_none_is_ever_lost(first):
    runs = variants(*as_written(f"{first} {PEAKS}", [8, 8.002, 7.95], c=0.0))
    assert {tuple(y > 0) for y in runs} == {(0, 1, 0), (1, 0, 0), (1, 1, 0)}
    assert np.abs(np.max(runs, 1) - 8).max() < 0.02


def test_a_value_close_to_a_whole_number_may_be_floored_either_way():
    graph, inputs = as_written("y = Floor(x)", [7.9999])
    comparison = Comparator(graph).comparison({"y": np.float32([8])}, mo.run(graph, inputs), inputs)
    assert NearTies(graph, inputs, "vpu").of(comparison).culprit.op == "Floor"


def test_nothing_moves_after_the_last_decision():
    body = "f = Floor(x) y = Concat<axis=0>(f, f, f, f)"
    assert set(np.ravel(variants(*as_written(body, [7.5])))) == {7}


def test_equal_zeros_stay_zeros():
    assert np.abs(variants(*as_written(f"w = Abs(x) {PEAKS}", [0, 0]))).max() < 1e-20


@pytest.mark.parametrize(("count", "words"), [(2, "a few"), (3, "too many")])
def test_the_decision_that_turns_is_named(count, words):
    body = "g = Greater(x, c) w = Where(g, x, c) y = ArgMax<axis=1, keepdims=0>(w)"
    graph, inputs = as_written(body, [[8, 8.0001]] * count, c=0.0)
    got = {"y": np.zeros(count, np.int64)}
    comparison = Comparator(graph).comparison(got, mo.run(graph, inputs), inputs)
    culprit = NearTies(graph, inputs, "vpu").of(comparison).culprit
    assert str(culprit) == (
        f'ArgMax "y_node": near ties: {words} of its operands are so close that rounding changes '
        "the decision"
    )
