"""Where each rule stops: graphs just inside and just outside what it may rewrite."""

import math

import numpy as np
import pytest

from mo import ops
from mo.builder import Builder
from mo.ir import DType, Origin, Provenance
from mo.pipeline import RULES
from mo.rewrite import rewrite
from mo.rules.polynomials import is_near
from tests.support.models import graph_of, noise, op_names
from tests.support.rewriting import computed, fires

RULE = {rule.name: rule for rule in RULES}
IMAGE = (1, 2, 4, 4)
BY_CHANNEL, BY_COLUMN = np.float32([[[2]], [[3]]]), np.float32([1, 2, 3, 4])
NONE, BLOCK = [0] * 4, [1, 1, 2, 2]
TO_NCHW, TO_NHWC = [0, 3, 1, 2], [0, 2, 3, 1]


def conv(b, x, weights=None, **attributes):
    weights = noise(2, x.shape[1], 1, 1) if weights is None else np.float32(weights)
    return b(ops.Convolution(strides=(1, 1), **attributes), x, weights)


def relu(b, x):
    return b(ops.Relu(), x)


def scaled(b, x):
    return b.mul(x, BY_CHANNEL)


def swapped(b, x):
    return b.gather(x, [1, 0], 1)


def spread(b, x, block=BLOCK, before=NONE):
    return b(ops.SpaceToBatch(), x, block, before, NONE)


def gathered(b, x, block=BLOCK):
    return b(ops.BatchToSpace(), x, block, NONE, NONE)


#: A rule, and the two halves of what it merges.
HALVES = [
    ("normalise_clamp", lambda b, x: b.maximum(x, -1), lambda b, x: b.minimum(x, 1)),
    ("normalise_clamp", lambda b, x: b.minimum(x, 1), lambda b, x: b.maximum(x, -1)),
    ("normalise_clamp", relu, lambda b, x: b.minimum(x, 1)),
    ("normalise_clamp", lambda b, x: b.minimum(x, 1), relu),
    ("merge_powers", lambda b, x: b(ops.Power(scale=2), x), lambda b, x: b(ops.Power(shift=1), x)),
    ("merge_linear_steps", scaled, scaled),
    ("merge_linear_steps", scaled, lambda b, x: scaled(b, b.add(x, 1))),
    ("fold_scale_into_weights", conv, scaled),
    ("fold_scale_into_weights", conv, lambda b, x: scaled(b, b.add(x, BY_CHANNEL))),
    ("fold_scale_into_weights", conv, lambda b, x: scaled(b, b(ops.Power(shift=1), x))),
    ("fold_scale_into_weights", lambda b, x: b.add(conv(b, x), 1), scaled),
    ("fold_input_step_into_convolution", scaled, conv),
    ("fold_channel_order_into_convolution", swapped, conv),
    ("fold_channel_order_into_convolution", swapped, lambda b, x: conv(b, scaled(b, x))),
    ("fold_channel_order_into_convolution", lambda b, x: scaled(b, swapped(b, x)), conv),
    (
        "keep_reduced_axes",
        lambda b, x: b.reduce(ops.ReduceSum, x, [2]),
        lambda b, x: b.unsqueeze(x, [2]),
    ),
    ("merge_slices", lambda b, x: b.slice(x, 2, 1), lambda b, x: b.slice(x, 2, 1)),
    ("merge_concats", lambda b, x: b.concat([x, x], 1), lambda b, x: b.concat([x, x], 1)),
    ("sink_transpose", lambda b, x: b.transpose(relu(b, x), TO_NHWC), relu),
    ("space_to_batch_to_dilation", lambda b, x: conv(b, spread(b, x)), gathered),
    (
        "space_to_batch_to_dilation",
        lambda b, x: b.transpose(
            conv(b, b.transpose(spread(b, x, [1, 2, 2, 1]), TO_NCHW)), TO_NHWC
        ),
        lambda b, x: gathered(b, x, [1, 2, 2, 1]),
    ),
]


@pytest.mark.parametrize(("name", "first", "second"), HALVES, ids=[row[0] for row in HALVES])
def test_a_value_that_is_needed_anyway_is_not_computed_twice(name, first, second):
    part = graph_of(first, IMAGE)
    middle = part.outputs["y"]
    last = second(Builder(), middle)
    assert fires(RULE[name], part.with_outputs({"y": last}))
    assert not fires(RULE[name], part.with_outputs({"y": last, "middle": middle}))


def leaky(leak, slope=0.25):
    return lambda b, x: b.add(relu(b, x), b.mul(leak(b, x), slope))


def gated(argument):
    return lambda b, x: b.mul(x, b(ops.Sigmoid(), argument(b, x)))


def root(b, x):
    return b(ops.Power(power=0.5), x)


def l2(divisor, axes=lambda b: [3]):
    """x over a function of the sum of its squares."""
    total = ops.ReduceSum(keep_dims=True)
    return lambda b, x: b.div(x, divisor(b, b(total, b.mul(x, x), axes(b))))


def standardised(centre):
    def body(b, x):
        mean = b.reduce(ops.ReduceMean, x, [3], True)
        squares = b(ops.SquaredDifference(), x, centre(b, mean))
        return b.div(b.sub(x, mean), root(b, b.reduce(ops.ReduceMean, squares, [3], True)))

    return body


def first_size_then(*sizes, special_zero):
    def body(b, x):
        return b.reshape(x, b.vector(b.shape_of(x, [0]), sizes), special_zero)

    return body


def joined(count):
    return lambda b, x: b.concat([b.concat([x] * count, 1), x], 1)


#: For each rule: graphs that it rewrites, and their neighbours that it must leave.
NEIGHBOURS = {
    "recognise_prelu": (
        [leaky(lambda b, x: relu(b, b.mul(x, -1)))],
        [
            leaky(lambda b, x: relu(b, b.mul(x, 2))),
            leaky(lambda b, x: b(ops.Tanh(), b.mul(x, -1))),
        ],
    ),
    "recognise_swish": (
        [gated(lambda b, x: b.div(x, 3)), gated(lambda b, x: b(ops.Power(scale=3), x))],
        [
            gated(lambda b, x: b.div(x, b.add(x, 1))),
            gated(lambda b, x: b.div(x, 0)),
            gated(lambda b, x: b(ops.Power(power=-1), x)),
            gated(lambda b, x: b(ops.Power(power=1.5), x)),
        ],
    ),
    "recognise_l2_normalisation": (
        [
            l2(root),
            l2(lambda b, s: root(b, b.maximum(2, s))),
            l2(lambda b, s: root(b, b.maximum(s, np.full([1] * 4, 2, "f")))),
            l2(lambda b, s: b.maximum(root(b, s), 1e-17)),
            l2(lambda b, s: b(ops.Pow(), s, 0.5)),
        ],
        [
            l2(root, lambda b: computed(b, [3])),
            l2(root, lambda b: []),
            l2(lambda b, s: root(b, b.maximum(s, np.full([1] * 5, 2, "f")))),
            l2(lambda b, s: b.maximum(root(b, s), 1e-19)),
            l2(lambda b, s: b(ops.Pow(), 0.5, s)),
        ],
    ),
    "recognise_mvn": ([standardised(lambda b, mean: mean)], [standardised(relu)]),
    "drop_neutral_operand": ([lambda b, x: b.sub(x, 0)], [lambda b, x: b.sub(x, 1)]),
    "drop_idle_movement": (
        [lambda b, x: b(ops.Pad(), x, NONE, NONE, 5.0)],
        [lambda b, x: b(ops.Pad(), x, NONE, [0, 0, 0, 1], 0.0)],
    ),
    "merge_powers": (
        [lambda b, x: b(ops.Power(), b(ops.Power(power=2), x))],
        [lambda b, x: b(ops.Power(power=-1), b(ops.Power(power=-1), x))],
    ),
    "merge_linear_steps": (
        [lambda b, x: b.mul(b.mul(x, BY_COLUMN), BY_COLUMN)],
        [
            lambda b, x: b.mul(b.mul(x, BY_COLUMN), BY_CHANNEL),
            lambda b, x: b.add(b.add(x, BY_COLUMN), BY_CHANNEL),
        ],
    ),
    "fold_input_step_into_convolution": (
        [
            lambda b, x: conv(b, b.sub(x, 4)),
            lambda b, x: conv(b, b.add(x, 4), np.full((1, 2, 1, 1), 65504 / 8)),
            lambda b, x: conv(b, b.mul(x, 8), np.full((1, 2, 1, 1), 65504 / 8)),
        ],
        [
            lambda b, x: conv(b, b.sub(x, 4.01)),
            lambda b, x: conv(b, b.add(x, 4), np.full((1, 2, 1, 1), 65505 / 8)),
            lambda b, x: conv(b, b.mul(x, 8), np.full((1, 2, 1, 1), 65505 / 8)),
            lambda b, x: conv(b, b.mul(x, BY_COLUMN)),
            lambda b, x: conv(b, b.add(x, BY_COLUMN)),
        ],
    ),
    "fold_channel_order_into_convolution": (
        [lambda b, x: conv(b, b.add(swapped(b, x), BY_COLUMN))],
        [lambda b, x: conv(b, b.gather(x, computed(b, [1, 0]), 1))],
    ),
    "fold_pad_into_convolution": (
        [lambda b, x: conv(b, b(ops.Pad(), x, [0, 0, 1, 2], [0, 0, 3, 0]), pads_end=(1, 2))],
        [
            lambda b, x: b(
                ops.Convolution(strides=(1, 1)),
                b(ops.Pad(), x, computed(b, [0, 0, 1, 1]), NONE),
                noise(2, 2, 1, 1),
            )
        ],
    ),
    "space_to_batch_to_dilation": (
        [lambda b, x: gathered(b, conv(b, spread(b, x, before=[0, 0, 2, 0])))],
        [
            lambda b, x: gathered(b, conv(b, spread(b, x), pads_end=(0, 1))),
            lambda b, x: gathered(b, conv(b, spread(b, x, before=[0, 1, 0, 0]))),
        ],
    ),
    "merge_concats": ([joined(63)], [joined(64)]),
}


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_a_rule_takes_its_own_graphs_and_leaves_their_neighbours(name):
    taken, left = NEIGHBOURS[name]
    fired = [fires(RULE[name], graph_of(body, IMAGE)) for body in taken + left]
    assert fired == [True] * len(taken) + [False] * len(left)


@pytest.mark.parametrize(("channels", "special_zero"), [(3, True), (0, False)])
def test_a_zero_in_a_pattern_keeps_its_meaning(channels, special_zero):
    graph = graph_of(first_size_then(0, 4, special_zero=special_zero), (None, channels, 4))
    assert fires(RULE["copy_sizes_in_reshape"], graph) == special_zero


@pytest.mark.parametrize(
    ("op", "weights", "sizes"),
    [
        (ops.Convolution, (6, 4, 2, 2), []),
        (ops.GroupConvolution, (2, 3, 2, 2, 2), []),
        (ops.ConvolutionBackpropData, (4, 6, 2, 2), [[5, 5]]),
        (ops.GroupConvolutionBackpropData, (2, 2, 3, 2, 2), [[5, 5]]),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(DType.f32, 1e-5), (DType.f64, 1e-13)], ids=str)
def test_a_scale_on_either_side_meets_its_own_channels(op, weights, sizes, dtype, tolerance):
    def body(b, x):
        before, after = (b.const(noise(n, 1, 1) / np.float64(3) + 2, dtype) for n in (4, 6))
        kernel = b.const(noise(*weights), dtype)
        return b.mul(b(op(strides=(2, 2)), b.mul(x, before), kernel, *sizes), after)

    for name in ("fold_input_step_into_convolution", "fold_scale_into_weights"):
        assert fires(RULE[name], graph_of(body, (1, 4, 3, 3), dtype), tolerance)


@pytest.mark.parametrize(
    ("shape", "slope", "stored"),
    [((), (), ()), ((3, 2), (), (1,)), ((3, 2), (1, 1), (1,)), ((2, 2, 2), (2,), (1, 1, 2))],
)
def test_a_slope_is_one_number_or_has_the_full_rank(shape, slope, stored):
    graph = graph_of(leaky(lambda b, x: b.minimum(x, 0), noise(*slope)), shape)
    assert rewrite(graph, [RULE["recognise_prelu"]]).outputs["y"].node.inputs[1].shape == stored


def test_a_relu_that_does_all_the_work_stays_a_relu():
    graph = graph_of(lambda b, x: relu(b, b(ops.Clamp(min=-1, max=math.inf), x)))
    assert op_names(rewrite(graph, [RULE["merge_clamps"]])) == ["Relu"]


@pytest.mark.parametrize(
    ("source", "wide", "narrow"),
    [
        ("bf16", "f32 f64", "f16 f8e5m2"),
        ("f16", "f32", "bf16 i32"),
        ("f8e4m3", "f32", "f4e2m1 i8"),
        ("f32", "f64", "bf16 f16 i64"),
        ("i8", "f16 i16", "u8 i4"),
        ("i16", "f32", "f16 bf16"),
        ("i32", "f64", "f32"),
        ("i64", "", "f64"),
    ],
)
def test_a_cast_is_skipped_only_if_it_holds_every_value(source, wide, narrow):
    def is_skipped(middle):
        graph = graph_of(
            lambda b, x: b.convert(b.convert(x, DType[middle]), x.dtype), dtype=DType[source]
        )
        return not op_names(rewrite(graph, [RULE["merge_converts"]]))

    assert list(filter(is_skipped, f"{wide} {narrow}".split())) == wide.split()


@pytest.mark.parametrize(("dtype", "roundings"), [(DType.f32, 4), (DType.f16, 2)], ids=str)
def test_a_constant_is_recognised_within_a_few_roundings(dtype, roundings):
    x, error = graph_of(relu, dtype=dtype).inputs["x"], float(np.finfo(dtype.numpy).epsneg)
    assert is_near([3 + 3 * roundings * error], [3], x)
    assert not is_near([3 + 3 * (roundings + 1) * error], [3], x)


@pytest.mark.parametrize(("rows", "left"), [(4096, []), (4097, ["Add"])])
def test_a_result_of_over_2_to_the_24_elements_is_not_stored(rows, left):
    graph = graph_of(lambda b, x: b.add(np.ones((rows, 1), "u1"), np.ones(4096, "u1")))
    assert op_names(rewrite(graph, [RULE["fold_constants"]])) == left


def test_a_shared_op_stands_for_both_sources_but_a_shared_constant_does_not():
    def body(b, x):
        twins = []
        for position, name in enumerate("ab"):
            b.provenance = Provenance(Origin(position, name, "Mul"))
            twins.append(b.mul(x, 2))
        return b.add(*twins)

    after = rewrite(graph_of(body), [RULE["share_common_subexpression"]])
    (product,) = set(after.outputs["y"].node.inputs)
    assert [origin.name for origin in product.node.origins] == ["a", "b"]
    assert [origin.name for origin in product.node.inputs[1].node.origins] == ["a"]
