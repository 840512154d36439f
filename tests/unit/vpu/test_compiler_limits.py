"""Which activations the NCE takes, and which faults of FP16 the graph alone shows."""

import math

import numpy as np
import pytest

from mo import ops
from mo.ir import DType
from tests.support.compiling import checked, model_of, stage_names
from tests.support.models import graph_of, noise
from vpu.compiler.casts import inexact_casts
from vpu.compiler.layers import Window, fuses_on_nce, leak_divisor
from vpu.compiler.overflow import overflows
from vpu.stages.activation import Clamp, LeakyRelu


@pytest.mark.parametrize(
    ("slope", "divisor"),
    [(1, 1), (1 / 2, 2), (float(np.float16(0.1)), 10), (0.1001, 1), (1 / 11, 1)],
)
def test_the_nce_takes_a_leak_of_a_half_to_a_tenth(slope, divisor):
    assert (leak_divisor(LeakyRelu(slope=slope)), fuses_on_nce(LeakyRelu(slope=slope))) == (
        divisor,
        divisor > 1,
    )


def test_the_nce_takes_a_clamp_from_zero_to_a_positive_number():
    ends = (0, 0.5), (0, 0), (0, math.inf), (1, 6)
    assert [fuses_on_nce(Clamp(min=low, max=high)) for low, high in ends] == [
        True,
        False,
        False,
        False,
    ]


def test_how_far_a_window_hangs_over():
    assert [Window(3, 2, 1, dilation=2).overhang(size, 3) for size in (6, 8, 9)] == [2, 0, 0]


def clamp(b, x, low, high):
    return b(ops.Clamp(min=low, max=high), x)


def summed(b, x):
    return b.reduce(ops.ReduceSum, b.mul(x, 200.0), [0])


def layer(b, x, weights, shape=(2, 2), op=None):
    wide = b.convert(b.reshape(x, shape), DType.f64)
    return b.convert(b(op or ops.MatMul(), wide, np.float64(weights)), DType.f32)


def through(b, x, dtype):
    return b.convert(b.convert(x, dtype), DType.f32)


def unknown(b, x):
    return b.matmul(x, x)


def positions(b, x, axis=0):
    return b.node(ops.TopK(axis=axis), x, 1).outputs[1]


def as_floats(b, x):
    return b.convert(x, DType.f32)


POINTWISE = ops.Convolution(strides=[1, 1], dilations=[1, 1], pads_begin=[0, 0], pads_end=[0, 0])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (lambda b, x: b.add(x, 65264.0), None),
        (lambda b, x: b.add(x, 65265.0), "can reach 65520"),
        (lambda b, x: b.sub(-65265.0, x), "can reach -65520"),
        (lambda b, x: b.mul(b.add(x, 2.0), 32760.0), "is always beyond 65520"),
        (lambda b, x: b.mul(b.add(x, 2.0), -32760.0), "is always beyond -65520"),
        (lambda b, x: b.mul(x, 1e5), None),
        (lambda b, x: b.mul(clamp(b, x, 0, 100), 700.0), "can reach 70000"),
        (lambda b, x: b.mul(b(ops.Relu(), b.sub(x, 1.0)), 300.0), "can reach 76200"),
        (lambda b, x: b.mul(b(ops.Relu(), b.sub(0.0, x)), 65504.0), None),
        (lambda b, x: b.mul(b.concat([x, b.add(x, 45.0)], 0), 250.0), "can reach 75000"),
        (lambda b, x: b.mul(b.concat([x, b(ops.Tanh(), x)], 0), 300.0), None),
        (lambda b, x: b.mul(b.reduce(ops.ReduceMax, x, [0]), 300.0), "can reach 76500"),
        (lambda b, x: b.mul(b.concat([x, b.sub(x, 300.0)], 0), 250.0), "can reach -75000"),
        (
            lambda b, x: b.mul(b.reduce(ops.ReduceMin, b.add(x, 2.0), [0]), 32760.0),
            "is always beyond 65520",
        ),
        (lambda b, x: b.sub(-16.0, b.add(x, 65504.0)), "can reach 65759"),
        (lambda b, x: b.mul(x, np.full((1024, 2, 2), 300, "f")), "can reach 76500"),
        (lambda b, x: b.mul(b.reshape(x, [4, 1]), np.full(4097, 300, "f")), None),
        (lambda b, x: b(ops.Power(power=-1), x), None),  # infinite in FP32 too
        (lambda b, x: b.mul(b.add(b.div(1.0, b.sub(x, 255.0)), 3.0), 32760.0), None),
        (
            lambda b, x: b.mul(b.sub(as_floats(b, positions(b, x)), 2.0), 32760.0),
            "can reach -65520",
        ),
        (lambda b, x: b.mul(b.add(as_floats(b, positions(b, x)), 1.0), 32760.0), "can reach 65520"),
        (lambda b, x: b.mul(through(b, unknown(b, x), DType.i16), 2.0), "can reach -65536"),
        (lambda b, x: through(b, unknown(b, x), DType.i32), None),
        (lambda b, x: b.mul(through(b, clamp(b, x, 0, 254), DType.u8), 257.0), None),
        (lambda b, x: b.mul(through(b, b.sub(x, 1.0), DType.u8), 257.0), "can reach 65535"),
        (lambda b, x: layer(b, x, [[100], [200]], (1, 2, 2)), "can reach 76500"),
        (lambda b, x: layer(b, x, [75] * 4, (4,)), "can reach 76500"),
        (
            lambda b, x: layer(b, x, np.full((3, 1, 1, 1), 300), (1, 1, 2, 2), POINTWISE),
            "can reach 76500",
        ),
        (lambda b, x: layer(b, unknown(b, x), [[900], [900]]), None),
        (summed, "can reach 102000"),
        (lambda b, x: summed(b, b.sub(x, 1.0)), None),
        (lambda b, x: b(ops.Power(power=2, scale=2), x), "can reach 260100"),
        (lambda b, x: b(ops.Power(power=2, scale=2, shift=-1), x), None),
        (lambda b, x: b(ops.Power(power=2, scale=-2, shift=510), x), "can reach 260100"),
        (lambda b, x: b(ops.Power(scale=-300), x), "can reach -76500"),
        (lambda b, x: b.div(40000.0, b.add(x, 0.5)), "can reach 80000"),
        (lambda b, x: b.div(40000.0, b.sub(x, 0.5)), None),
        (lambda b, x: layer(b, x, [[100, -200], [200, 100]]), "can reach 76500"),
        (lambda b, x: layer(b, b.sub(0.0, x), [[100], [-200]]), "can reach 76500"),
        (lambda b, x: b.matmul(x, np.float32([[900], [900]])), None),
    ],
)
def test_the_bounds_of_bytes_are_followed_only_where_they_stay_tight(body, said):
    found = list(overflows(graph_of(body, (2, 2)), takes_bytes=True))
    assert [f" {said}," in message for message in found] == [True] * bool(said)


def undefined_at_a_corner(b, x):
    return clamp(b, b.mul(b(ops.Relu(), x), clamp(b, x, 0, 1)), 0, 1)


@pytest.mark.parametrize(
    ("body", "low", "high"),
    [
        (lambda b, x: b(ops.Sigmoid(), x), 0, 1),
        (lambda b, x: b(ops.HSigmoid(), x), 0, 1),
        (lambda b, x: b(ops.Softmax(), x), 0, 1),
        (lambda b, x: b(ops.Tanh(), x), -1, 1),
        (lambda b, x: b(ops.Relu(), x), 0, None),
        (undefined_at_a_corner, 0, 1),
    ],
)
def test_the_range_of_a_function_holds_whatever_its_input_is(body, low, high):
    def said(shift):
        graph = graph_of(lambda b, x: b.mul(b.add(body(b, x), float(shift)), 32760.0))
        return " ".join(overflows(graph))

    assert "is always beyond 65520," in said(2 - low)
    assert not said(1 - low)
    assert not high or "is always beyond -65520," in said(-2 - high)


def test_floats_are_not_taken_for_bytes_unless_they_are():
    assert not list(overflows(graph_of(lambda b, x: b.mul(x, 300.0))))


def looked_up(b, indices, *lengths):
    tables = (b.const(np.zeros((1, length), "f")) for length in lengths)
    return b.concat([b.gather(table, indices, 1) for table in tables], 0)


def as_integers(b, x):
    return b.convert(x, DType.i32)


MADE, USED = "or keep them as integers in the model", "try giving them as integers"


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (lambda b, x: as_floats(b, positions(b, x, 1)), MADE),
        (lambda b, x: as_floats(b, positions(b, x, 0)), None),
        (lambda b, x: as_floats(b, b(ops.NonZero(), x)), MADE),
        (lambda b, x: as_floats(b, b.convert(positions(b, x, 1), DType.i64)), MADE),
        (lambda b, x: as_floats(b, b.maximum(0, positions(b, x, 1))), MADE),
        (lambda b, x: as_floats(b, b.split(positions(b, x, 1), 0, [1, 1])[1]), MADE),
        (lambda b, x: as_floats(b, b.div(positions(b, x, 1), 64)), None),
        (lambda b, x: as_floats(b, b.convert(positions(b, x, 1), DType.boolean)), None),
        (lambda b, x: looked_up(b, as_integers(b, x), 2050, 5), USED),
        (lambda b, x: looked_up(b, as_integers(b, x), 5, 2050), USED),
        (lambda b, x: looked_up(b, as_integers(b, x), 2049), None),
        (lambda b, x: looked_up(b, b.split(as_integers(b, x), 0, 2)[1], 2050), USED),
        (lambda b, x: looked_up(b, b.convert(as_integers(b, x), DType.i64), 2050), USED),
        (lambda b, x: looked_up(b, b.mul(as_integers(b, x), 64), 2050), None),
        (lambda b, x: looked_up(b, b.convert(positions(b, x, 1), DType.i64), 2050), None),
    ],
)
def test_positions_are_followed_to_and_from_a_cast_while_they_stay_positions(body, advice):
    found = list(inexact_casts(graph_of(body, (2, 2050))))
    assert ["up to 2049" in m and m.endswith(advice) for m in found] == [True] * bool(advice)


@pytest.mark.parametrize("guard", ["Add(a, e)", "Add(e, a)", "Clip(a, e, high)", "Add(twice, e)"])
@pytest.mark.parametrize(
    "tail",
    [
        "y = Log(g)",
        "y = Div(a, g)",
        "r = Sqrt(g) y = Div(a, r)",
        "r = Reciprocal(g) y = Mul(a, r)",
        "r = Div(high, g) y = Mul(r, a)",
    ],
)
@pytest.mark.parametrize("is_fused", [False, True])
def test_a_guard_too_small_for_fp16_still_keeps_zero_finite(guard, tail, is_fused):
    body = f"a = Abs(x) twice = Mul(a, high) g = {guard} {tail}"
    model = model_of(body, (3,), e=1e-12, high=2.0)
    checked(model, np.float32([0, 1, -3]), disable_fusing=not is_fused)


@pytest.mark.parametrize(
    ("shape", "constant", "stage"),
    [
        ((2, 3), (3,), "Bias"),
        ((1, 3, 2, 2, 2), (3, 1, 1, 1), "Bias"),
        ((3, 2, 2), (3, 1, 1), "Bias"),
        ((3,), (3,), "Sum"),
        ((1, 3, 2, 2), (2,), "Sum"),
        ((1, 1, 2, 2), (3, 1, 1), "Sum"),
        ((3,), (1,), "Power"),
    ],
)
def test_a_constant_that_runs_along_the_channels_is_a_bias(shape, constant, stage):
    model = model_of("y = Add(c, x)", shape, c=noise(*constant))
    assert stage_names(checked(model, noise(*shape), ip="FP16", op="FP16")) == [stage]
