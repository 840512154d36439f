"""Each change of form gives the same function in FP32, and a right one in FP16."""

import functools

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support.models import noise
from tests.support.repairing import calibrated, edit_keeps_results, on_chip, repaired
from vpu.repair import decompose, exponentials
from vpu.repair.edits import edited

SHAPE = (3, 4, 6)
WEIGHTS = np.float32([0, 1, 2, 0, 1, 0.5])


def graph_of(body, dtype=DType.f64):
    b = Builder()
    return b.graph({"y": body(b, b.parameter("x", TensorType(dtype, SHAPE)))})


def exp(b, x):
    return b(ops.Exp(), x)


def log(b, x):
    return b(ops.Log(), x)


def total(b, x, axes=(2,), keep=True, kind=ops.ReduceSum):
    return b.reduce(kind, x, axes, keep)


def of_exp(body):
    return lambda b, x: body(b, exp(b, x))


def typed(b, x, array):
    return b.const(array, x.dtype)


def weighted(b, e):
    masked = b.mul(typed(b, e, WEIGHTS), e)
    return b.div(masked, total(b, masked))


STABLE = {
    "log_softmax": lambda b, x: log(b, b(ops.Softmax(axis=1), x)),
    "log_sigmoid": lambda b, x: log(b, b(ops.Sigmoid(), x)),
    "softplus": of_exp(lambda b, e: log(b, b.add(3.0, e))),
    "log_add_exp": lambda b, x: log(b, b.add(exp(b, x), exp(b, b.mul(x, -0.5)))),
    "log_sum_exp": of_exp(lambda b, e: log(b, total(b, e, [0, -1], keep=False))),
    "log_mean_exp": of_exp(lambda b, e: log(b, total(b, e, kind=ops.ReduceMean))),
    "guarded_log_sum": of_exp(lambda b, e: log(b, b.add(0.25, total(b, e, keep=False)))),
    "sigmoid": of_exp(lambda b, e: b.div(e, b.add(e, 0.5))),
    "softmax": of_exp(lambda b, e: b.div(e, total(b, e, [1]))),
    "by_reciprocal": of_exp(lambda b, e: b.mul(b(ops.Power(power=-1), total(b, e)), e)),
    "reshaped_sum": of_exp(lambda b, e: b.div(e, b.unsqueeze(total(b, e, keep=False), [2]))),
    "broadcast_sum": of_exp(lambda b, e: b.div(e, b.broadcast(total(b, e), SHAPE))),
    "log_of_a_broadcast_sum": of_exp(lambda b, e: log(b, b.broadcast(total(b, e), SHAPE))),
    "weighted": of_exp(weighted),
    "attention": of_exp(lambda b, e: b.div(b.matmul(e, typed(b, e, np.tri(6))), total(b, e))),
}
NOT_STABLE = {
    "plain_log": lambda b, x: log(b, b(ops.Abs(), x)),
    "negative_guard": of_exp(lambda b, e: log(b, b.add(b(ops.Abs(), b.add(e, -1.0)), 1.0))),
    "zero_in_guard": of_exp(lambda b, e: log(b, b.add(e, typed(b, e, WEIGHTS)))),
    "other_exponential": lambda b, x: b.div(exp(b, b.mul(x, 0.5)), total(b, exp(b, x))),
    "product_below": of_exp(lambda b, e: b.div(e, b.mul(e, 2.0))),
    "no_exponential": lambda b, x: b.div(x, b.add(x, 9.0)),
    "other_axis": of_exp(lambda b, e: b.div(total(b, e, [1]), total(b, e))),
    "product_over_other_axis": of_exp(
        lambda b, e: b.div(b.matmul(e, typed(b, e, np.tri(6))), total(b, e, [1]))
    ),
    "square": of_exp(lambda b, e: b.mul(b(ops.Power(power=2), total(b, e)), e)),
}


def stable(_):
    return lambda *site: exponentials.stable_logarithm(*site) or exponentials.stable_quotient(*site)


def off_by(got, expected):
    return np.abs(got["y"] - expected["y"]).max() / np.abs(expected["y"]).max()


@pytest.mark.parametrize("name", STABLE)
def test_a_stable_form_is_the_same_function_and_fits_in_fp16(name):
    graph = graph_of(STABLE[name])
    changed = edit_keeps_results(graph, {"x": np.float64(noise(*SHAPE))}, stable)
    large = {"x": np.float64(np.float16(noise(*SHAPE) * 20))}
    assert off_by(on_chip(changed, large), mo.run(graph, large)) < 1e-2


@pytest.mark.parametrize("name", NOT_STABLE)
def test_what_only_looks_like_a_stable_form_is_left(name):
    inputs = {"x": np.float64(noise(*SHAPE))}
    assert edit_keeps_results(graph_of(NOT_STABLE[name]), inputs, stable) is None


@pytest.mark.parametrize("step", [lambda b, x: b.mul(x, 2.0), lambda b, x: b.reshape(x, SHAPE)])
@pytest.mark.parametrize(("count", "is_found"), [(6, True), (7, False)])
def test_the_search_for_the_exponential_is_bounded(step, count, is_found):
    def body(b, e):
        return b.div(functools.reduce(lambda x, _: step(b, x), range(count), e), total(b, e))

    changed = edit_keeps_results(graph_of(of_exp(body)), {"x": np.float64(noise(*SHAPE))}, stable)
    assert bool(changed) == is_found


def test_a_stable_form_takes_the_name_of_the_node_that_it_replaces():
    changed, _ = edited(graph_of(STABLE["log_softmax"]), [stable(None)])
    assert repr(changed.outputs["y"].node) == 'LogSoftmax "Log"'


def positive(b, x):
    return b.add(b(ops.Abs(), x), 1.0)


FUSED = [
    lambda b, x: b(ops.Power(scale=2, shift=3, power=1.5), positive(b, x)),
    lambda b, x: b(ops.Power(scale=-2), x),
    lambda b, x: b(ops.Power(shift=1, power=2), x),
    lambda b, x: b(ops.Sqrt(), positive(b, x)),
    lambda b, x: b(ops.SquaredDifference(), x, b(ops.Tanh(), x)),
    lambda b, x: b(ops.Pow(), positive(b, x), -1.5),
    lambda b, x: total(b, x, kind=ops.ReduceL2),
    lambda b, x: total(b, x, [0, 1], keep=False, kind=ops.ReduceL2),
    lambda b, x: b(ops.NormalizeL2(eps=5, eps_mode="add"), x, [2]),
    lambda b, x: b(ops.NormalizeL2(eps=5, eps_mode="max"), x, [2]),
    lambda b, x: b(ops.MVN(eps=0.5, eps_mode="inside_sqrt"), x, [1]),
    lambda b, x: b(ops.MVN(eps=0.5, eps_mode="outside_sqrt"), x, [1, 2]),
    lambda b, x: b(ops.MVN(eps=0.5, normalize_variance=False), x, [1]),
]


def decomposed(_):
    return lambda *site: decompose.plain_arithmetic(*site) or decompose.decompose_norms(*site)


@pytest.mark.parametrize("index", range(len(FUSED)))
def test_a_fused_op_decomposes_into_the_same_function(index):
    graph, inputs = graph_of(FUSED[index]), {"x": np.float64(noise(*SHAPE))}
    changed = edit_keeps_results(graph, inputs, decomposed)
    assert graph.outputs["y"].op not in [node.op for node in changed.nodes]
    np.testing.assert_allclose(
        mo.run(decompose.compact(changed), inputs)["y"], mo.run(graph, inputs)["y"], 1e-6
    )


@pytest.mark.parametrize(
    "body",
    [
        lambda b, x: b(ops.Power(power=3), x),
        lambda b, x: b(ops.Pow(), positive(b, x), typed(b, x, WEIGHTS)),
        lambda b, x: b(ops.Pow(), positive(b, x), x),
        lambda b, x: b(ops.Pow(), b.convert(x, DType.i32), 2),
        lambda b, x: total(b, x, [], kind=ops.ReduceL2),
    ],
)
def test_other_ops_are_not_decomposed(body):
    assert edit_keeps_results(graph_of(body), {"x": np.float64(noise(*SHAPE))}, decomposed) is None


GATES = [ops.Swish(), ops.HSwish(), ops.Mish(), ops.Gelu(), ops.Softmax(axis=2)]


@pytest.mark.parametrize("op", GATES, ids=lambda op: op.ir_name)
def test_an_activation_takes_an_operand_beyond_fp16(op):
    def gates(ranges):
        return functools.partial(decompose.decompose_activations, ranges)

    graph = graph_of(lambda b, x: b.mul(b(op, b.mul(x, 64.0)), 2.0**-6), DType.f32)
    small = np.float32(np.float16(noise(*SHAPE) / 16))
    large = {"x": np.where(np.arange(6) == 0, np.sign(small) * 4096, small)}
    assert edit_keeps_results(graph, {"x": small}, gates) is None
    assert edit_keeps_results(graph, {"x": np.full(SHAPE, 65504 / 64, "f")}, gates) is None
    assert edit_keeps_results(graph, large, gates)
    assert off_by(on_chip(repaired(graph, large).graph, large), mo.run(graph, large)) < 1e-2


@pytest.mark.parametrize(("largest", "capped"), [(11.0, 11.0), (11.2, 9.0)])
def test_only_an_exponential_that_overflows_is_capped(largest, capped):
    graph, inputs = graph_of(exp), {"x": np.full(SHAPE, largest)}
    edit = functools.partial(exponentials.cap_exponential, calibrated(graph, inputs))
    np.testing.assert_allclose(mo.run(edited(graph, [edit])[0], inputs)["y"], np.exp(capped))


@pytest.mark.parametrize(
    ("op", "x", "stored"),
    [
        (ops.Add(), [0, 1, 2], [-1e4, 1e4, 65504, -np.inf, -65504, 1]),
        (ops.Multiply(), [0, 1, 1], [-1e4, 1e4, 65504, -np.inf, -65504, 1]),
        (ops.Multiply(), [0, 1, 2], None),
        (ops.Divide(), [0, 1, 1], None),
    ],
)
def test_a_huge_mask_is_saturated_but_a_gain_is_not(op, x, stored):
    huge = [-1e9, 7e4, 65504, -np.inf, -65504, 1]
    graph = graph_of(lambda b, x: b(op, x, typed(b, x, huge)))
    ranges = calibrated(graph, {"x": np.resize(np.float64(x), SHAPE)})
    changed, _ = edited(graph, [functools.partial(exponentials.saturate_mask, ranges)])
    assert changed.outputs["y"].node.inputs[1].data.tolist() == (stored or huge)


def test_a_mask_that_is_also_a_gain_is_not_saturated():
    def body(b, x):
        huge = typed(b, x, 1e9)
        return b.div(b.add(x, huge), huge)

    graph = graph_of(body)
    edit = functools.partial(exponentials.saturate_mask, calibrated(graph, {"x": np.ones(SHAPE)}))
    assert not edited(graph, [edit])[1]
