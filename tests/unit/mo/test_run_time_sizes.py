"""Sizes that depend on the data: their arithmetic and their bounds, against Python's integers."""

import itertools
import operator

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.errors import Unsupported
from mo.ir import DType
from mo.target.padding import pad_to_upper_bounds, shape_blockers
from mo.target.padding.context import Padder, bound_of
from mo.target.padding.intervals import Intervals
from mo.target.padding.sizes import UNBOUNDED, Size, Sizes
from tests.support.expressions import X, cast, graph_from, label, value_of
from tests.support.models import op_names
from tests.support.selections import count, samples, selecting

RANGES = [(-2, 1), (0, 2), (2, 4), (2, 2)]


def size_in(b, sizes, low, high):
    value = value_of(b, "i32[1]")
    return Size.of(low) if low == high else sizes.variable(value, value, low, high)


def arithmetic(sizes, x, y):
    """Each result, and what it should be."""
    yield x + y * 2, lambda m, n: m + 2 * n
    yield x - y, operator.sub
    yield sizes.product([x, y]), operator.mul
    yield sizes.minimum(x, y), min
    yield sizes.maximum(x, y), max
    yield sizes.where_at_least(x, 2, y, Size.of(3)), lambda m, n: n if m >= 2 else 3
    yield sizes.where_at_least(x, 2, Size.of(-9), y), lambda m, n: -9 if m >= 2 else n
    if x.low >= 0:
        yield sizes.quotient(x, y), lambda m, n: m // max(n, 1)
        yield sizes.quotient(x * 4 + 3, y), lambda m, n: (4 * m + 3) // max(n, 1)


@pytest.mark.parametrize("first", RANGES, ids=str)
@pytest.mark.parametrize("second", RANGES, ids=str)
def test_each_result_has_the_right_value_and_the_tightest_bounds(first, second):
    b = Builder()
    sizes = Sizes(b)
    x, y = size_in(b, sizes, *first), size_in(b, sizes, *second)
    results, functions = zip(*arithmetic(sizes, x, y), strict=True)
    graph = b.graph({"y": sizes.vector(results)})
    pairs = list(itertools.product(*(range(low, high + 1) for low, high in (first, second))))
    expected = np.array([[function(m, n) for function in functions] for m, n in pairs])
    got = [mo.run(graph, {"x0": np.int32([m]), "x1": np.int32([n])})["y"] for m, n in pairs]
    np.testing.assert_array_equal(got, expected)
    assert [size.low for size in results] == expected.min(0).tolist()
    assert [size.high for size in results] == expected.max(0).tolist()


def test_sizes_that_must_be_equal_are_known_to_be():
    b = Builder()
    sizes = Sizes(b)
    n, m = size_in(b, sizes, 0, 5), size_in(b, sizes, 5, 9)
    assert (n + (Size.of(100) - n)).fixed == 100
    assert (n * 0).fixed == 0
    assert n + m == m + n != n + n
    assert n.within(1, 3) == n
    assert Size.of(-5).within(0, 3).high == -5
    assert (sizes.minimum(n, m), sizes.minimum(m, n), sizes.maximum(n, m)) == (n, n, m)
    assert sizes.product([n, m]) == sizes.product([m, n])
    assert sizes.quotient(n * 6 + 1, 3) == n * 2
    assert sizes.where(value_of(b, "boolean[1]"), n, n) == n
    assert [sizes.where(b.const([truth]), n, m) for truth in (True, False)] == [n, m]
    assert [sizes.where_at_least(m, limit, n, m) for limit in (5, 10)] == [n, m]
    assert sizes.variable("constant", b.const([4]), 0, 9).fixed == 4


def test_a_quotient_is_never_taken_to_be_negative():
    b = Builder()
    sizes = Sizes(b)
    assert sizes.quotient(size_in(b, sizes, -7, 7), 2).low == 0


@pytest.mark.parametrize(("low", "high"), [(0, 2**31), (-(2**31), 0)])
def test_sums_of_sizes_that_mean_to_the_end_do_not_wrap(low, high):
    b = Builder()
    sizes = Sizes(b)
    n, sign = size_in(b, sizes, low, high), np.sign(low + high).item()
    graph = b.graph({"y": sizes.tensor(n * 2 + sign * 2**62)})
    assert sign * mo.run(graph, {"x0": np.int32([sign * (2**31 - 1)])})["y"].item() > 2**30


def test_a_bound_has_room_for_one_element_and_for_16_million():
    assert [bound_of(Size.of(size)) for size in (0, 2**24)] == [1, 2**24]
    with pytest.raises(Unsupported, match="no upper bound"):
        bound_of(Size.of(2**24 + 1))


def between(low, high, x="i32[3]"):
    return ops.Minimum(), (ops.Maximum(), x, low), high


ANY, INT32 = (-UNBOUNDED, UNBOUNDED), (-(2**31), 2**31 - 1)
SMALL, OTHER = between(-2, 5), between(1, 7)


@pytest.mark.parametrize(
    ("expression", "bounds"),
    [
        (X, ANY),
        ("i8[3]", (-128, 127)),
        ("boolean[3]", (0, 1)),
        ((ops.Const(value=np.float32([3, -1])),), (-1, 3)),
        ((ops.Const(value=np.float32([3, 0.5])),), ANY),
        ((ops.Const(value=np.float32([3, np.inf])),), ANY),
        ((ops.Const(value=np.float32([])),), ANY),
        (SMALL, (-2, 5)),
        (between(-2, 5, X), ANY),  # it need not be whole
        ((ops.Add(), SMALL, OTHER), (-1, 12)),
        ((ops.Subtract(), SMALL, OTHER), (-9, 4)),
        ((ops.Multiply(), SMALL, between(-7, 3)), (-35, 15)),
        ((ops.Divide(), SMALL, OTHER), INT32),
        ((ops.Select(), "boolean[3]", between(2, 9), between(3, 4)), (2, 9)),
        ((ops.Select(), "boolean[3]", between(3, 4), between(2, 9)), (2, 9)),
        ((ops.Concat(axis=0), SMALL, OTHER), (-2, 7)),
        ((ops.Gather(), OTHER, "i32[2]", 0), (1, 7)),
        ((ops.ReduceMax(), OTHER, [0]), (1, 7)),
        ((ops.ReduceSum(), between(-2, 5, "i32[2,3]"), [1]), (-6, 15)),
        ((ops.ReduceSum(), SMALL, [0]), (-6, 15)),
        ((ops.TopK(axis=0), OTHER, 2), INT32),
        (cast(between(-2048, 2048), "f32"), (-2048, 2048)),
        (cast(between(-2049, 0), "f32"), ANY),  # FP16 may round it
        (cast(between(0, 2049), "f32"), ANY),
        (cast(SMALL, "u8"), (0, 255)),
        (cast(SMALL, "boolean"), (0, 1)),
    ],
    ids=label,
)
def test_the_bounds_of_a_tensor_follow_from_how_it_is_computed(expression, bounds):
    assert Intervals()[value_of(Builder(), expression)] == bounds


def test_the_indices_of_top_k_lie_within_its_axis():
    values = value_of(Builder(), (ops.TopK(axis=1), X, 2))
    assert Intervals()[values.node.outputs[1]] == (0, 2)


def test_a_chain_of_any_length_has_bounds():
    b = Builder()
    x = value_of(b, SMALL)
    for _ in range(1000):
        x = b(ops.Add(), x, x)
    assert Intervals()[x] == INT32


@pytest.mark.parametrize(
    ("low", "high", "bounds", "clamps"),
    [
        (0, 3, [4], []),
        (0, 4, [4], ["Minimum"]),
        (-1, 3, [4], ["Maximum"]),
        (0, 1, [2], []),
        (0, 3, [4, 9], []),
        (0, 5, [4, 9], ["Minimum"]),
        (0, 5, [1, 9], ["Minimum"]),
    ],
)
def test_indices_are_clamped_only_on_a_side_where_they_can_leave_the_axis(
    low, high, bounds, clamps
):
    graph = graph_from(between(low, high, "i32[2]"))
    b, indices = Padder(graph), graph.outputs["y0"]
    safe = b.graph({"y": b.in_range(indices, bounds)})
    assert op_names(safe)[2:] == clamps
    for index in (low, high):
        got = mo.run(safe, {"x0": np.int32([index, index])})["y"]
        assert got.tolist() == np.clip([index, index], 0, np.array(bounds) - 1).tolist()


def wrapping_choice(b, n):
    chosen = b.select(b(ops.Less(), n, 3), b.const(250, DType.u8), 3)
    return b.convert(b.add(chosen, 10), DType.i64)


def through_floats(function):
    return lambda b, n: b.convert(function(b, b.convert(n, DType.f32)), DType.i64)


def chosen(comparison, limit):
    return lambda b, n: b.select(b(comparison, n, limit), b.const(3), 20)


def picked(length):
    """Out of a vector of sizes, in which the others are larger."""
    return lambda b, n: b.gather(b.vector(n, [50] * (length - 1)), 0)


@pytest.mark.parametrize(
    ("size", "bound"),
    [
        (lambda b, n: b.sub(b.add(n, n), n), 9),
        (lambda b, n: b.add(b(ops.Negative(), n), 12), 12),
        (lambda b, n: b.mul(n, b.minimum(n, 2)), 18),
        (lambda b, n: b.maximum(n, 11), 11),
        (lambda b, n: b.div(n, 2), 4),
        (lambda b, n: b.div(20, b.add(n, 1)), 20),
        (lambda b, n: b.div(b.sub(n, 1), 2), None),
        (lambda b, n: b.div(20, b.sub(b.mul(n, 2), 1)), None),
        (lambda b, n: b.div(20, b.mul(b.sub(n, 3), b.sub(n, 3))), None),
        (lambda b, n: b.convert(b.add(b.convert(n, DType.u8), 250), DType.i64), 255),
        (through_floats(lambda b, n: b(ops.Power(scale=3, shift=1), n)), 28),
        (through_floats(lambda b, n: b(ops.Power(scale=2, shift=3), b.mul(n, 300.0))), 5403),
        (through_floats(lambda b, n: b(ops.Power(scale=1.5), n)), None),
        (through_floats(lambda b, n: b(ops.Power(shift=1.5), n)), None),
        (through_floats(lambda b, n: b(ops.Power(power=2), n)), None),
        (through_floats(lambda b, n: b.mul(n, 1.5)), None),
        (through_floats(lambda b, n: b.minimum(n, np.inf)), None),
        (through_floats(lambda b, n: b.div(n, 2.0)), None),
        (chosen(ops.Less(), 10), 3),
        (chosen(ops.Less(), 9), 20),
        (chosen(ops.GreaterEqual(), 0), 3),
        (chosen(ops.NotEqual(), -1), 3),
        (chosen(ops.NotEqual(), 10), 3),
        (chosen(ops.NotEqual(), 5), 20),
        (lambda b, n: b.sub(b.select(b(ops.Less(), n, 3), b.add(n, 2), b.add(n, 2)), n), 2),
        (wrapping_choice, 255),
        (picked(32), 9),
        (picked(33), None),
        (lambda b, n: b.gather(b.vector(n, 4), b.minimum(n, 1)), None),
    ],
)
def test_a_range_is_bounded_by_the_models_own_arithmetic_on_sizes(size, bound):
    graph = selecting(lambda b, x: b.arange(size(b, count(b, x))))
    if bound is None:
        assert [blocker.op for blocker in shape_blockers(graph).values()] == ["Range"]
        return
    padded = pad_to_upper_bounds(graph)
    y = padded.outputs["y"]
    assert (y if y.type.is_static else y.node.inputs[0]).shape == (bound,)
    for sample in samples():
        assert mo.run(padded, sample)["y"].tolist() == mo.run(graph, sample)["y"].tolist()
