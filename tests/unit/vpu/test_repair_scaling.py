"""Factors never change what a graph computes, and bring its tensors into range."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from conformance.compare import assert_close
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from mo.ir.types import FP16_MIN_NORMAL
from tests.support.models import op_names
from tests.support.repairing import calibrated, on_chip, repaired
from vpu.numerics.ranges import Extent, Ranges
from vpu.repair.exponents import Interval, Limits, Plan, Product
from vpu.repair.scaling import rescaled

MILD, BOLD = Limits(0, 2.0**14), Limits(1, 2.0**10)


def positive(b, x):
    return b(ops.Abs(), x)


STEPS = [
    lambda b, x, y: b.add(x, y),
    lambda b, x, y: b.mul(x, y),
    lambda b, x, y: b.maximum(x, y),
    lambda b, x, y: b.div(x, b.add(positive(b, y), 50.0)),
    lambda b, x, y: b.matmul(x, y),
    lambda b, x, y: b.select(b(ops.Less(), x, y), x, 7.0),
    lambda b, x, y: b.slice(b.concat([x, y], 0), 0, 1, 4),
    lambda b, x, y: b.sub(x, b.reduce(ops.ReduceSum, y, [1], keep_dims=True)),
    lambda b, x, _: b.mul(x, 300.0),
    lambda b, x, _: b.mul(x, 1e-3),
    lambda b, x, _: b.add(x, 5.0),
    lambda b, x, _: b.matmul(x, np.arange(9.0).reshape(3, 3) * 1e-5),
    lambda b, x, _: b(ops.Clamp(min=-2, max=900), x),
    lambda b, x, _: b(ops.Power(power=3), x),
    lambda b, x, _: b(ops.Power(power=2.9), positive(b, x)),
    lambda b, x, _: b(ops.Power(power=0.35), positive(b, x)),
    lambda b, x, _: b(ops.Power(power=0.5), positive(b, x)),
    lambda b, x, _: b(ops.Log(), b.add(positive(b, x), 20.0)),
    lambda b, x, _: b(ops.Exp(), b(ops.Clamp(min=-13, max=13), x)),
    lambda b, x, _: b(ops.Tanh(), x),
    lambda b, x, _: b(ops.MVN(eps=0.5, eps_mode="inside_sqrt"), x, [1]),
    lambda b, x, _: b(ops.MVN(eps=0.5, normalize_variance=False), x, [1]),
    lambda b, x, y: b(ops.ScatterNDUpdate15(reduction="prod"), x, [[2], [0], [1]], y),
    lambda b, x, _: b.div(b.add(positive(b, x), 1.0), b.add(positive(b, x), 1.0)),
    lambda b, x, _: b(ops.NormalizeL2(eps=0.5, eps_mode="add"), x, [1]),
    lambda b, x, _: b(ops.MVN(eps=0.5, eps_mode="outside_sqrt"), x, [1]),
    lambda b, x, _: b.slice(b(ops.Pad(), x, [1, 0], [0, 0], np.float64(3)), 0, 0, 3),
    lambda b, x, _: b.node(ops.TopK(axis=1), x, 3).outputs[0],
]


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=1, max_size=6),
    st.sampled_from([1e-3, 1, 255]),
    st.sampled_from([MILD, BOLD]),
)
def test_factors_never_change_what_a_graph_computes(steps, size, limits):
    b = Builder()
    values = [b.parameter("x", TensorType(DType.f64, (3, 3)))]
    for step, other in steps:
        values.append(step(b, values[-1], values[other % len(values)]))
    graph = b.graph({str(i): value for i, value in enumerate(values[-2:])})
    inputs = {"x": np.random.default_rng(0).standard_normal((3, 3)) * size}
    ranges = Ranges(graph)
    expected = ranges.run(inputs)
    scaled, changes = rescaled(ranges, limits)
    if not any("epsilon" in change.what for change in changes):
        assert_close(mo.run(scaled, inputs), expected, 1e-6)


def graph_of(body):
    b = Builder()
    return b.graph({"y": body(b, b.parameter("x", TensorType(DType.f32, (3, 3))))})


X = {"x": np.float32([[1, 0.5, 0.25], [0.75, 0.5, 1], [0.5, 1, 0.375]])}
MIX = np.float32([[1, 0.25, 0], [0, 0.5, 0.5], [0.25, 0, 1]])

#: Each is f(g * x) / h(g) for a gain g, so its result is ordinary however extreme the gain.
HOMOGENEOUS = [
    lambda b, x, g: b.div(b.matmul(b(ops.Relu(), x), MIX), g),
    lambda b, x, g: b.matmul(b.add(x, g), MIX / np.float32(g)),
    lambda b, x, g: b.div(b(ops.Power(power=0.5), b.mul(x, b.add(x, x))), g),
    lambda b, x, g: b.div(b.matmul(x, x), b.mul(x, x)),
    lambda b, x, g: b.div(x, b.reduce(ops.ReduceSum, x, [1], keep_dims=True)),
    lambda b, x, g: b.sub(b(ops.Log(), x), math.log(g) - 3),
    lambda b, x, g: b.mul(b(ops.Power(power=-1), x), g),
    lambda b, x, g: b(ops.MVN(eps=g * g / 64), x, [1]),
    lambda b, x, g: b(ops.NormalizeL2(eps=g * g, eps_mode="add"), x, [1]),
    lambda b, x, g: b.div(b(ops.Clamp(min=0.4 * g, max=0.8 * g), x), g),
    lambda b, x, g: b.select(b(ops.Less(), x, 0.6 * g), b.div(x, g), 2.0),
    lambda b, x, g: b.div(b(ops.Exp(), b.add(b.div(x, g), math.log(g))), g),
]


@pytest.mark.parametrize("index", range(len(HOMOGENEOUS)))
@pytest.mark.parametrize("gain", [2.0**-30, 3e-7, 3e5, 2.0**32])
def test_any_gain_is_brought_into_range(index, gain):
    graph = graph_of(lambda b, x: HOMOGENEOUS[index](b, b.matmul(x, MIX * np.float32(gain)), gain))
    scaled, _ = rescaled(calibrated(graph, X), BOLD)
    assert_close(mo.run(scaled, X), mo.run(graph, X), 1e-4)
    assert_close(on_chip(scaled, X), mo.run(graph, X), 2e-2, strict=False)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS[:10]), st.integers(0, 9)), min_size=1, max_size=5),
    st.sampled_from([1e-3, 1, 255]),
)
def test_a_repair_is_never_worse_on_the_chip(steps, size):
    b = Builder()
    values = [b.parameter("x", TensorType(DType.f32, (3, 3)))]
    for step, other in steps:
        values.append(step(b, values[-1], values[other % len(values)]))
    graph, inputs = b.graph({"y": values[-1]}), {"x": X["x"] * np.float32(size)}
    result, (expected,) = repaired(graph, inputs), mo.run(graph, inputs).values()
    before, after = (
        np.nan_to_num(np.abs(on_chip(g, inputs)["y"] - expected).max(), nan=np.inf, posinf=np.inf)
        for g in (graph, result.graph)
    )
    assert after <= before
    assert_close(mo.run(result.graph, inputs), {"y": expected}, 1e-3)


def layers(*gains):
    def body(b, x):
        for gain in gains:
            x = b(ops.Relu(), b.matmul(x, np.float32(np.eye(3) * gain)))
        return x

    return graph_of(body)


def peaks(graph):
    ranges = calibrated(graph, X)
    return [ranges[node.outputs[0]].peak for node in graph.nodes if node.op == ops.Relu()]


@pytest.mark.parametrize(
    ("gains", "limits", "stored", "said"),
    [
        ((128, 128, 2.0**-7), MILD, [128, 2**14, 128], []),
        ((256, 128, 2.0**-7), MILD, [256, 2**11, 256], ["3.28e+04; scaled by 2^-4"]),
        ((2.0**-6, 2.0**6), MILD, [2**-6, 1], []),
        ((2.0**-6, 2.0**6), BOLD, [8, 1], ["0.0156; scaled by 2^9"]),
    ],
)
def test_only_a_tensor_out_of_range_moves_and_its_weights_take_the_factor(
    gains, limits, stored, said
):
    graph = layers(*gains)
    scaled, changes = rescaled(calibrated(graph, X), limits)
    assert peaks(scaled) == stored
    assert [change.what for change in changes] == [f"max magnitude {s} (2 tensors)" for s in said]
    assert len(scaled.nodes) == len(graph.nodes)


def test_weights_too_small_to_store_borrow_from_the_layer_before():
    graph = layers(4096, 2.0**-20, 256)
    scaled, changes = rescaled(calibrated(graph, X), Limits(2.0**-10, 2.0**14))
    weights = [node.inputs[1].data.max() for node in scaled.nodes if node.op == ops.MatMul()]
    assert min(weights) >= 2.0**-7
    assert len(scaled.nodes) == len(graph.nodes)
    assert "the weights that read it" in changes[0].what


@pytest.mark.parametrize(
    "guard",
    [
        lambda b, x: b.add(x, 1e-20),
        lambda b, x: b.maximum(x, 1e-20),
        lambda b, x: b(ops.Clamp(min=1e-20, max=9), x),
    ],
)
@pytest.mark.parametrize("reader", [ops.Log(), ops.Power(power=-0.1)], ids=["log", "root"])
def test_an_epsilon_that_no_factor_can_keep_is_raised(guard, reader):
    graph = graph_of(lambda b, x: b(reader, guard(b, b(ops.Relu(), b.sub(x, 0.5)))))
    scaled, changes = rescaled(calibrated(graph, X), MILD)
    (guarded,) = (node.inputs[0] for node in scaled.nodes if node.op == reader)
    assert calibrated(scaled, X)[guarded].low == FP16_MIN_NORMAL
    assert any("epsilon raised from 1e-20" in change.what for change in changes)


def test_an_epsilon_that_nothing_divides_by_is_left():
    graph = graph_of(lambda b, x: b.add(b(ops.Relu(), b.sub(x, 0.5)), 1e-20))
    assert rescaled(calibrated(graph, X), MILD)[1] == []


@pytest.mark.parametrize(
    ("interval", "given", "settled"),
    [
        ((-9, 9), -9, -9),
        ((-9, 9), 9, 9),
        ((-9, 9), 10, 6),
        ((-9, 9), -10, -6),
        ((2, 6), 0, 3),
        ((2, 3), 9, 2),
        ((5, 1), 1, 1),
        ((5, 1), 3, 1),
        ((5, 1), 0, 1),
    ],
)
def test_an_exponent_moves_only_if_it_must_and_then_leaves_room(interval, given, settled):
    assert Interval(*interval).settle(given) == settled


def test_the_interval_of_a_tensor_holds_its_loudest_and_its_quietest_sample():
    assert Interval.of(Extent(-3000, 5, 1e-3, 0.3), BOLD) == (2, -2)
    assert Interval.of(Extent(0, 0), BOLD).settle(17) == 17


def scaled_alike(body, limits, inputs=X):
    """The scaled graph, which must give the same results, and what is said of it."""
    graph = graph_of(body)
    scaled, changes = rescaled(calibrated(graph, inputs), limits)
    assert_close(mo.run(scaled, inputs), mo.run(graph, inputs), 1e-5)
    return scaled, [change.what for change in changes]


def constants(graph):
    return [node.op.value for node in graph.nodes if isinstance(node.op, ops.Const)]


def log(b, x):
    return b(ops.Log(), x)


@pytest.mark.parametrize(
    "body",
    [
        lambda b, x: b.convert(b.mul(x, 1e5), DType.i32),
        lambda b, x: b.select(b(ops.Less(), x, 0.6), np.float32(1e5), 2e5),
        lambda b, x: b(
            ops.ConvolutionBackpropData(strides=(2,)),
            b.unsqueeze(b.mul(x, 1e5), [0]),
            MIX[..., None],
            [6],
        ),
    ],
    ids=["cast", "constants", "output shape"],
)
def test_integers_and_constants_beside_a_loud_tensor_keep_their_meaning(body):
    assert any("scaled by 2^-" in what for what in scaled_alike(body, MILD)[1])


@pytest.mark.parametrize(
    "body",
    [
        lambda b, x: b.select(b(ops.Less(), x, 0.6), np.float32(1), 2),
        lambda b, x: b(ops.Tanh(), b(ops.Exp(), b.mul(x, 11.0))),
        lambda b, x: b(ops.Clamp(min=1e-20, max=9), x),
        lambda b, x: log(b, b(ops.Clamp(min=0, max=9), x)),
        lambda b, x: log(b, b(ops.Clamp(min=2**-14, max=9), x)),
        lambda b, x: log(b, b.add(x, [0, 2**-14, 1])),
        lambda b, x: log(b, b.mul(x, 0)),
    ],
)
def test_what_fits_in_fp16_gets_no_factor(body):
    graph = graph_of(body)
    scaled, changes = rescaled(calibrated(graph, X), MILD)
    assert (op_names(scaled), changes) == (op_names(graph), [])
    assert scaled.outputs["y"].node.inputs[0].op == graph.outputs["y"].node.inputs[0].op
    assert [c.tolist() for c in constants(scaled)] == [c.tolist() for c in constants(graph)]


@pytest.mark.parametrize(
    "guard", [lambda b, x: b.maximum(x, 2**-20), lambda b, x: b(ops.Clamp(min=2**-20, max=9), x)]
)
def test_an_epsilon_that_no_sample_reaches_is_kept_by_a_factor(guard):
    _, said = scaled_alike(lambda b, x: log(b, guard(b, x)), MILD)
    assert said == ["min magnitude 0.25; scaled by 2^9 (2 tensors)"]


def test_a_bound_that_no_sample_reaches_does_not_overflow():
    scaled, _ = scaled_alike(lambda b, x: b.minimum(b.mul(x, 2.0**-10), 64), BOLD)
    assert max(c.max() for c in constants(scaled)) == BOLD.ceiling


def test_a_large_factor_is_undone_in_steps_that_fp16_holds():
    scaled, _ = scaled_alike(lambda b, x: b.mul(x, 2.0**-30), BOLD)
    assert min(c.min() for c in constants(scaled)) == FP16_MIN_NORMAL


def test_only_a_tensor_at_its_true_size_keeps_its_name():
    graph = layers(2**15, 2.0**-10)
    for number, node in enumerate(node for node in graph.nodes if node.op == ops.Relu()):
        node.outputs[0].names = [f"t{number}"]
    scaled, _ = rescaled(calibrated(graph, X), MILD)
    assert [n.outputs[0].names for n in scaled.nodes if n.op == ops.Relu()] == [[], ["t1"]]


def test_a_quiet_sample_is_given_up_before_a_product_overflows():
    graph = graph_of(lambda b, x: b(ops.Tanh(), b.mul(x, x)))
    ranges, loud = calibrated(graph, X), {"x": X["x"] * 1024}
    ranges.run(loud)
    scaled, _ = rescaled(ranges, BOLD)
    (square,) = (n.outputs[0] for n in scaled.nodes if n.name == "Multiply")
    assert calibrated(scaled, loud)[square].peak == BOLD.ceiling


@pytest.mark.parametrize(
    ("reader", "matter"),
    [
        (log, True),
        (lambda b, x: b.div(2, x), True),
        (lambda b, x: b.div(x, 2), False),
        (lambda b, x: b(ops.Power(power=-0.5), x), True),
        (lambda b, x: b(ops.Power(power=0.5), x), False),
        (lambda b, x: b.div(2, b(ops.Power(power=0.5), x)), True),
    ],
)
def test_small_values_matter_below_a_line_or_in_a_logarithm(reader, matter):
    graph = graph_of(reader)
    assert Plan(calibrated(graph, X), MILD).groups[graph.inputs["x"]].needs_small_values == matter


@pytest.mark.parametrize(("size", "lowest"), [(1, -14), (3, -7)])
def test_weights_need_more_room_below_them_than_one_factor(size, lowest):
    graph = graph_of(lambda b, x: b.mul(x, [1] * size))
    factor = graph.outputs["y"].node.inputs[1]
    assert Plan(calibrated(graph, X), MILD).interval(factor) == (lowest, 14)


@pytest.mark.parametrize(
    ("peak", "weight", "highest", "is_for_the_weights"),
    [
        (2**12, 2**-7, 2, False),
        (2**12, 2**-8, -1, True),
        (2**14, 2**-8, -1, True),
        (2**15, 2**-12, -5, False),
        (2**-3, 2**-8, -1, True),
        (2**-4, 2**-8, 18, False),
    ],
)
def test_a_tensor_comes_down_for_faint_weights_while_it_has_room(
    peak, weight, highest, is_for_the_weights
):
    graph = layers(weight)
    group = Plan(calibrated(graph, {"x": X["x"] * peak}), MILD).groups[graph.inputs["x"]]
    assert (group.interval.high, group.serves_weights) == (highest, is_for_the_weights)


def test_a_computed_factor_is_not_taken_for_weights():
    graph = graph_of(lambda b, x: b.mul(x, b(ops.Tanh(), b.mul(x, x))))
    plan = Plan(calibrated(graph, {"x": X["x"] * 8}), Limits(2, 2.0**14))
    assert not any(group.serves_weights for group in plan.groups.values())


@pytest.mark.parametrize(
    ("degrees", "limits", "target", "options", "exponents"),
    [
        ((1, 1), BOLD, 4, {}, [4, 0]),
        ((1, 1), BOLD, 20, {}, [8, 4]),
        ((1, 1), BOLD, -4, {}, [0, -4]),
        ((1, 1), BOLD, -20, {}, [-2, -6]),
        ((1, 1), BOLD, -20, {"may_underflow": True}, [-8, -12]),
        ((1, 1), MILD, -20, {}, [-8, -12]),
        ((1, -1), BOLD, -20, {}, [-2, 4]),
        ((0.5, 1), BOLD, 2, {}, [4, 0]),
    ],
)
def test_the_operand_with_the_most_room_takes_a_products_factor(
    degrees, limits, target, options, exponents
):
    """The operands peak at 2^2 and 2^6."""
    graph = graph_of(lambda b, x: b.mul(b.mul(x, 4), b.mul(x, 64)))
    operands = graph.outputs["y"].node.inputs
    by_operand = dict(zip(operands, map(Fraction, degrees), strict=True))
    product = Product(Plan(calibrated(graph, X), limits), by_operand, dict.fromkeys(operands, 0))
    product.approach(target, operands, **options)
    assert list(product.exponents.values()) == exponents


def test_the_scores_of_an_op_that_gives_integers_first_keep_their_size():
    def body(b, x):
        boxes, scores = np.float32([[[0, 0, 1, 1]] * 9]), b.reshape(x, [1, 1, 9])
        return b.node(ops.NonMaxSuppression(), boxes, scores, 9).outputs[1]

    assert scaled_alike(body, MILD)[1] == []
