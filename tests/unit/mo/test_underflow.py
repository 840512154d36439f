"""Following a loss of weights through a network, and the limits on merging constants."""

import numpy as np
import pytest

from mo import ops
from mo.ir import DType
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from mo.rewrite import Declined, Rewriter, rewrite
from mo.rewrite.draft import Draft
from mo.rules import powers
from mo.rules.steps import Step, merged, peak
from mo.rules.underflow import Channels, GraphUses, channels_of, is_layer_damaged, is_missed
from mo.rules.weights import steps_behind, weights_of
from tests.support.models import graph_of, op_names

PLAIN = ops.Convolution(strides=(1, 1))
ROW = np.float32([1, 2**-12])


def mixed(b, x, *rows):
    return b(PLAIN, x, np.float32(rows)[..., None, None])


def diluted(b, x):
    """The second channel hardly counts in the result."""
    return mixed(b, x, [1, 2**-12] + [1] * (x.shape[1] - 2))


def chain(count):
    def body(b, x):
        for _ in range(count):
            x = b(ops.Relu(), x)
        return diluted(b, x)

    return body


def by_channel(b, x):
    grouped = ops.GroupConvolution(strides=(1, 1))
    return b(grouped, x, np.ones((2, 1, 1, 1, 1), "f"))


@pytest.mark.parametrize(
    ("body", "is_felt"),
    [
        (lambda b, x: x, True),
        (diluted, False),
        (lambda b, x: mixed(b, x, [1, 2**-9]), True),
        (chain(63), False),
        (chain(64), True),
        (lambda b, x: diluted(b, by_channel(b, x)), False),
        (lambda b, x: diluted(b, mixed(b, x, [1, 0], [0, 2**-11])), False),
        (lambda b, x: diluted(b, mixed(b, x, [1, 0], [0, 1])), True),
        (lambda b, x: diluted(b, b.add(x, 1.0)), False),
        (lambda b, x: diluted(b, b(ops.Tanh(), x)), True),
        (lambda b, x: diluted(b, b.mul(x, ROW[:, None, None])), False),
        (lambda b, x: diluted(b, b.mul(x, ROW[::-1, None, None])), True),
        (lambda b, x: diluted(b, b.mul(x, ROW)), True),
        (lambda b, x: diluted(b, b.concat([x, b.const(np.ones((1, 1, 2, 2), "f"))], -3)), False),
        (lambda b, x: diluted(b, b.concat([b.const(np.ones((1, 1, 2, 2), "f")), x], 1)), True),
        (lambda b, x: diluted(b, b(ops.Pad(), x, [0, 0, 0, 0], [0, 1, 0, 0])), True),
        (lambda b, x: b.matmul(x, ROW[:, None]), True),
        (lambda b, x: b.reshape(x, [8]), True),
    ],
)
def test_the_loss_of_a_channel_counts_unless_later_layers_dilute_it(body, is_felt):
    graph = graph_of(body, (1, 2, 2, 2))
    lost = Channels(graph.inputs["x"], 1, np.ones(2), np.array([0, 1.0]))
    assert is_missed(GraphUses(graph), lost) == is_felt


@pytest.mark.parametrize(
    ("gain", "lost", "is_damaged"),
    [(1, 2**-10, False), (1, 2**-9.9, True), (0, 2**-28, False), (0, 2**-27.9, True)],
)
def test_a_loss_is_noticeable_from_a_few_roundings_on(gain, lost, is_damaged):
    assert Channels(None, 1, np.array([gain]), np.array([lost])).is_damaged == is_damaged


@pytest.mark.parametrize(("large", "lost"), [(2**-7, 0), (2**-7.1, 2**-20)])
def test_only_a_faint_row_loses_its_subnormal_weights(large, lost):
    y = graph_of(lambda b, x: mixed(b, x, [large, 2**-20, 0, 0]), (1, 4, 1, 1)).outputs["y"]
    assert channels_of(y, weights_of(y.node)).lost.tolist() == [lost]


@pytest.mark.parametrize(
    ("before", "bias", "allowance", "is_damaged"),
    [
        (lambda b, x: x, 0, 1, False),
        (lambda b, x: x, 2**-15, 1, True),
        (lambda b, x: b.mul(x, np.float32([[[1]], [[64]]])), 0, 1, True),
        (lambda b, x: b.mul(x, np.float32([[[1]], [[64]]])), 0, 16, False),
        (lambda b, x: b(ops.Relu(), mixed(b, x, [1, 0], [0, 64])), 0, 1, True),
        (lambda b, x: b(ops.Tanh(), mixed(b, x, [1, 0], [0, 64])), 0, 1, False),
        (lambda b, x: by_channel(b, mixed(b, x, [1, 0], [0, 64])), 0, 1, True),
        (lambda b, x: mixed(b, mixed(b, x, [1, 0], [0, 64]), [1, 0], [0, 1]), 0, 1, False),
        (lambda b, x: mixed(b, x, [0, 0], [0, 0]), 0, 1, False),
        (lambda b, x: b.mul(np.float32([[[1 / 64]], [[1]]]), x), 0, 1, True),
        (lambda b, x: b.mul(b(ops.Tanh(), x), np.float32([[[1]], [[64]]])), 0, 1, True),
        (lambda b, x: b.mul(x, np.float32([1, 64])), 0, 1, False),
    ],
)
def test_a_faint_weight_matters_if_its_input_is_loud(before, bias, allowance, is_damaged):
    graph = graph_of(lambda b, x: mixed(b, before(b, x), [2**-6, 2**-20]), (1, 2, 2, 2))
    y = graph.outputs["y"]
    given = y.node, y, weights_of(y.node), np.array([bias])
    assert is_layer_damaged(GraphUses(graph), *given, np.ones(1), allowance) == is_damaged
    assert not is_layer_damaged(GraphUses(graph), *given, np.zeros(1))


def loses_weights(body, shape):
    graph = graph_of(body, shape)
    y = graph.outputs["y"]
    weights = weights_of(y.node)
    return is_layer_damaged(GraphUses(graph), y.node, y, weights, np.zeros(1), np.ones(1))


@pytest.mark.parametrize(("weight", "is_damaged"), [(2**-9.5, False), (2**-10.5, True)])
def test_a_large_gain_may_only_be_making_up_for_a_faint_input(weight, is_damaged):
    def body(b, x):
        return mixed(b, b.mul(x, np.float32([[[64]], [[1]], [[0]]])), [weight, 2**-20, 1])

    assert loses_weights(body, (1, 3, 1, 1)) == is_damaged


@pytest.mark.parametrize(
    ("between", "transposed", "is_damaged"),
    [
        (lambda b, x: x, False, True),
        (lambda b, x: x, True, False),
        (lambda b, x: b.matmul(x, np.eye(2, dtype="f")), False, False),
    ],
)
def test_a_matrix_product_sees_loud_columns_unless_they_are_turned_or_mixed(
    between, transposed, is_damaged
):
    def body(b, x):
        loud = between(b, b.mul(x, np.float32([1, 64])))
        return b.matmul(loud, np.float32([[2**-6], [2**-20]]), transpose_a=transposed)

    assert loses_weights(body, (2, 2)) == is_damaged


def test_the_gain_of_fp16_weights_does_not_overflow():
    kernel = np.float16([[30000], [40000]]) * np.float16([1.5])
    y = graph_of(lambda b, x: b.matmul(x, kernel), (1, 2), DType.f16).outputs["y"]
    assert channels_of(y, weights_of(y.node)).gain == pytest.approx([75000], 1e-3)


@pytest.mark.parametrize(
    "last",
    [
        lambda b, x: b(ops.Relu(), x),
        lambda b, x: b.mul(x, ROW),
        lambda b, x: b.add(x, ROW),
        lambda b, x: b.add(x, np.inf),
    ],
)
def test_the_steps_behind_a_layer_end_at_one_that_is_not_finite_or_not_by_channel(last):
    def body(b, x):
        y = b.mul(mixed(b, x, [1, 0], [0, 1]), np.float32([[[2]], [[3]]]))
        return last(b, b.mul(b.add(y, 1), 5))

    draft = Draft(graph_of(body, (1, 2, 2, 2)))
    layer = next(node for node in draft.graph.nodes if node.op == PLAIN)
    end, total = steps_behind(Rewriter(draft, layer), layer, 1)
    assert end is draft.graph.outputs["y"].node.inputs[0]
    assert (total.scale.ravel().tolist(), total.shift.max()) == ([10, 15], 5)


@pytest.mark.parametrize(("transposed", "outputs"), [(False, 5), (True, 3)])
def test_the_channels_of_a_matrix_product(transposed, outputs):
    def body(b, x):
        return b.matmul(x, np.ones((1, 3, 5), "f"), transpose_b=transposed)

    weights = weights_of(graph_of(body, (2, 4, 8 - outputs)).outputs["y"].node)
    assert (weights.rows.shape, weights.channel_axis) == ((outputs, 8 - outputs), 2)
    assert weights.data.shape[weights.inputs[0]] == 8 - outputs


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ((FP16_MAX, 0), (1, 0), None),
        ((FP16_MAX, 0), (1.01, 0), "outside"),
        ((FP16_MIN_NORMAL, 0), (1, 0), None),
        ((FP16_MIN_NORMAL, 0), (0.99, 0), "outside"),
        ((0, 0), (1, FP16_MAX), None),
        ((1, 1), (1, FP16_MAX), "outside"),
        (([1, 2**-7], 0), ([1, 2**-7], 0), None),
        (([1, 2**-7], 0), ([1, 2**-8], 0), "underflow"),
        (([1, 2**-15], 0), ([1, 0.5], 0), None),
        ((1, 2**-8), (2**-7, 0), None),
        ((1, 2**-7.5), (2**-7, 0), "underflow"),
        ((1, 256), (1, 1), None),
        ((1, 257), (1, 1), "epsilon"),
    ],
)
def test_two_steps_merge_only_if_fp16_loses_nothing_by_it(first, second, reason):
    both = merged(*(Step(None, *map(np.array, step)) for step in (first, second)))
    assert isinstance(both, Declined) == bool(reason)
    assert not reason or reason in both.reason


def test_the_peak_of_constants():
    assert [peak(np.array(x)) for x in ([], [-2], [-3, 2], [-0.5, -0.25], [0.5, 0.25])] == [
        0,
        2,
        3,
        0.5,
        0.5,
    ]


@pytest.mark.parametrize(
    ("divisor", "op"),
    [(2**12, "Power"), (2**13, "Divide"), (-(2**-14), "Power"), (2**-15, "Divide")],
)
def test_a_division_becomes_a_product_only_well_inside_fp16(divisor, op):
    graph = graph_of(lambda b, x: b.div(x, divisor), dtype=DType.f32)
    assert op_names(rewrite(graph, [powers.scalar_elementwise_to_power])) == [op]
