"""Where each decomposition starts and stops, and the small pieces that they share."""

import math

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.errors import TooLarge
from mo.ir import DType
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from mo.rewrite import rewrite
from mo.target import legalise
from mo.target.builders import as_index, extreme, is_non_negative, take
from mo.target.decompose import (
    control,
    indexing,
    integers,
    movement,
    normalization,
    quantization,
    recurrent,
    sampling,
    windows,
)
from mo.target.decompose.resize import resize_in_stage_forms
from mo.target.fp16 import constant_loss, weight_shifts
from tests.support.expressions import (
    IMAGE,
    INTEGERS,
    TRUTHS,
    X,
    cast,
    graph_from,
    is_rewritten,
    label,
    lrn,
    lstm,
    pool,
    resize,
    rule_rows,
    value_of,
)
from tests.support.models import op_names

BYTES = cast("u8[3]", "f64")
AT_LEAST_0 = ops.Maximum(), INTEGERS, 0


def quantised(low, high, stored="i8", result="f32", rounded=(ops.Round(), X)):  # noqa: B008
    return cast(cast((ops.Clamp(min=low, max=high), rounded), stored), result)


def sums(count, x=BYTES):
    return sums(count - 1, (ops.Add(), x, 1)) if count else cast(x, "i32")


def fake_quantize(low, high):
    return ops.FakeQuantize(levels=4), X, low, high, 0.0, 1.0


def by_scales(*scales):
    op = resize(IMAGE, [], "linear_onnx")[0].replace(shape_calculation_mode="scales")
    return op, IMAGE, [1, 1], list(scales), [2, 3]


#: For each rule, what it rewrites and what it leaves.
SIDES = {
    integers.integer_power_as_products: (
        [(ops.Pow(), INTEGERS, exponent) for exponent in (1, 30, [[2]])],
        [(ops.Pow(), INTEGERS, exponent) for exponent in (0, 31, [[[2]]], [2, 2, 2], "i32[]")],
    ),
    indexing.gather_from_the_front: (
        [(ops.Gather(), X, [-3], 1), (ops.GatherND(), X, [-2, -3])],
        [(ops.Gather(), X, [-4], 1), (ops.Gather(), X, [0], 1), (ops.GatherND(), X, [-3, -1])],
    ),
    movement.pad_as_concat: (
        [
            (ops.Pad(pad_mode="reflect"), X, [0, 3], [0, 0]),
            (ops.Pad(pad_mode="symmetric"), X, [0, 0], [0, 4]),
        ],
        [
            (ops.Pad(pad_mode="reflect"), X, [0, 2], [1, 0]),
            (ops.Pad(pad_mode="symmetric"), X, [0, 3], [2, 0]),
            (ops.Pad(pad_mode="edge"), X, [0, 9], [0, 0]),
        ],
    ),
    normalization.lrn_in_stage_forms: (
        [lrn(IMAGE, [1], alpha=FP16_MIN_NORMAL * 0.99), lrn(IMAGE, [1], size=4), lrn(IMAGE, [2])],
        [lrn(IMAGE, [1], alpha=alpha) for alpha in (FP16_MIN_NORMAL, 0, -1e-9)],
    ),
    quantization.fake_quantize_as_round: (
        [fake_quantize(-0.7, 0.6)],
        [fake_quantize(0.5, 0.5), fake_quantize([0.0, 0.0, 2.0], 1.0)],
    ),
    quantization.quantised_stays_float: (
        [
            quantised(-128, 127),
            quantised(5, 5),
            quantised(0, 255, "u8", rounded=(ops.Power(shift=3), (ops.Round(), X))),
            quantised(0, 255, "u8", rounded=(ops.Add(), (ops.Round(), X), [1, 2, 3])),
        ],
        [
            quantised(-129, 127),
            quantised(-128, 128),
            quantised(0, 1.5),
            quantised(0, 9, result="i32"),
            quantised(0, 9, rounded=X),
            quantised(0, 9, rounded=(ops.Round(), INTEGERS)),
            quantised(0, 9, rounded=(ops.Power(shift=0.5), (ops.Round(), X))),
            quantised(0, 9, rounded=(ops.Power(scale=0.5), (ops.Round(), X))),
            quantised(0, 9, rounded=(ops.Add(), (ops.Round(), X), [1, 2, 0.5])),
        ],
    ),
    quantization.exact_sums_in_integers: (
        [
            sums(6),
            cast((ops.Subtract(), BYTES, 2**31 - 1), "i32"),
            cast((ops.Power(scale=3, shift=-5), BYTES), "i32"),
        ],
        [
            sums(7),
            cast((ops.Subtract(), BYTES, 2**31), "i32"),
            cast((ops.Add(), BYTES, [1, 1, 0.5]), "i32"),
            cast((ops.Power(scale=0.5), BYTES), "i32"),
            cast((ops.Power(shift=0.5), BYTES), "i32"),
            cast((ops.Power(power=2), BYTES), "i32"),
            sums(1, cast("i16[3]", "f64")),
            sums(1, cast("u8[3]", "f32")),
        ],
    ),
    resize_in_stage_forms: (
        [
            resize(IMAGE, [8, 6], "nearest", nearest_mode="floor"),
            resize(IMAGE, [8, 8], "nearest", nearest_mode="ceil"),
            resize(IMAGE, [4, 8, 8], "nearest", nearest_mode="floor"),
            resize(IMAGE, [3, 3], "linear_onnx", antialias=True),
            resize(IMAGE, [8, 8], "linear_onnx", pads_end=[0, 0, 0, 1]),
            resize("f32[2,4,4]", [8, 8], "linear_onnx"),
            resize("f32[1,2]", [4], "nearest"),
            resize("f32[1]", [4], "nearest"),
            by_scales(1.5, 1.6),
        ],
        [
            resize(IMAGE, [8, 12], "nearest", nearest_mode="floor"),
            resize(IMAGE, [3, 7], "linear_onnx", "align_corners"),
            resize("i32[1,1,2,2]", [4, 4], "linear_onnx"),
            by_scales(1.5, 1.5),
        ],
    ),
    recurrent.sequence_in_stage_forms: (
        [lstm(1, 2, length=1), (*lstm(1, 2)[:-1], "f32[1,8]")],
        [lstm(1, 2), lstm(2, 1, direction="reverse")],
    ),
    windows.max_pool_as_maxima: (
        [
            pool(ops.MaxPool, "f32[1,1,2,2,2,2]", 2, 0, 0),
            pool(ops.MaxPool, "i32[1,1,2,2]", 2, 1, 0),
        ],
        [pool(ops.MaxPool, "f32[1,1,2,2,2]", 2, 0, 0)],
    ),
    windows.convolution_as_matmul: (
        [(ops.Convolution(strides=[1] * 4), "f32[1,1,2,2,2,2]", np.ones((1,) * 6, "f"))],
        [(ops.Convolution(strides=[1] * 3), "f32[1,1,2,2,2]", np.ones((1,) * 5, "f"))],
    ),
}


@pytest.mark.parametrize(("rule", "expression", "expected"), rule_rows(SIDES), ids=label)
def test_an_op_is_decomposed_just_where_that_is_needed_and_right(rule, expression, expected):
    assert is_rewritten(rule, expression) == expected


def counting_loop(count):
    b = Builder()
    _, state = value_of(b, "i64[]"), value_of(b, X)
    body = b.graph({"goes_on": b.const(True), "next": b(ops.Tanh(), state)})
    return ops.Loop(body=body), count, True, X


SCATTER_SUMS = ops.ScatterNDUpdate15(reduction="sum"), X, [[0, 1]] * 5, "f32[5]"
SCATTER_ROWS = ops.ScatterUpdate(), INTEGERS, [1], "i32[1,3]", 0


@pytest.mark.parametrize(
    ("module", "limit", "needed", "expression"),
    [
        (indexing, "MOST_SCRATCH", 5 * 6, SCATTER_SUMS),
        (indexing, "MOST_SCRATCH", 1 * 6, SCATTER_ROWS),
        (integers, "MOST_SCRATCH", 2 * 3 * 4, (ops.MatMul(), INTEGERS, "i32[3,4]")),
        (integers, "MOST_SCRATCH", 3 * 2 * 4, (ops.MatMul(transpose_a=True), INTEGERS, "i32[2,4]")),
        (integers, "MOST_SCRATCH", 2 * 4, (ops.MatMul(transpose_a=True), "i32[2]", "i32[2,4]")),
        (integers, "_MOST_ROUNDS", 2, (ops.TopK(axis=1), INTEGERS, 2)),
        (sampling, "MOST_SCRATCH", 6 * 10, (ops.DFT(), "f32[3,2,2]", [0, 1], [5, 2])),
        (control, "_MOST_UNROLLED", 3 * 4, counting_loop(3)),
    ],
    ids=label,
)
def test_a_decomposition_may_spend_its_whole_limit(module, limit, needed, expression, monkeypatch):
    for allowed in (needed - 1, needed):
        monkeypatch.setattr(module, limit, allowed)
        left = op_names(rewrite(graph_from(expression), module.RULES))
        assert (type(expression[0]).__name__ in left) == (allowed < needed)


def test_a_scatter_with_a_stage_needs_no_mask(monkeypatch):
    monkeypatch.setattr(indexing, "MOST_SCRATCH", 0)
    assert is_rewritten(indexing.scatter_nd_as_rows, (ops.ScatterNDUpdate(), X, [[0, 1]], "f32[1]"))


def test_the_weights_of_a_resize_are_refused_before_they_fill_the_memory(monkeypatch):
    monkeypatch.setattr("mo.ir.limits.MAX_ELEMENTS", 100)
    with pytest.raises(TooLarge):
        legalise(graph_from(resize("f32[1,10]", [30], "nearest", "align_corners")))


@pytest.mark.parametrize(
    ("expression", "layers"),
    [
        ((ops.Clamp(min=-128, max=127), "i8[3]"), ""),
        ((ops.Clamp(min=-127, max=126), "i8[3]"), "Maximum Minimum"),
        ((ops.Relu(), "u8[3]"), ""),
        ((ops.NormalizeL2(eps=2**-38, eps_mode="max"), IMAGE, [1]), "NormalizeL2"),
        (
            (ops.NormalizeL2(eps=2**-37, eps_mode="max"), IMAGE, [1]),
            "NormalizeL2 Multiply ReduceSum Clamp Power Clamp Multiply",
        ),
        ((ops.ReduceProd(keep_dims=True), X, [0]), "Slice Slice Multiply"),
        (resize(IMAGE, [8, 8], "linear_onnx", "half_pixel"), "Pad Interpolate Slice AvgPool"),
        (resize(IMAGE, [6, 6], "linear_onnx", "half_pixel"), "Pad Interpolate Slice AvgPool"),
        (resize(IMAGE, [2, 2], "linear_onnx", "half_pixel"), "AvgPool"),
        (resize(IMAGE, [3], "linear_onnx", "half_pixel"), "MatMul"),
        (resize(IMAGE, [8, 8], "nearest", "half_pixel"), "Interpolate"),
        (resize("f32[2,2]", [4, 4], "nearest", "half_pixel"), "Interpolate"),
        (resize("f32[2]", [4], "nearest", "half_pixel"), "Gather"),
        (resize("f32[2,2,2]", [4, 2, 4], "nearest", "half_pixel"), "Gather Gather"),
        (resize("u8[1,1,2,2]", [4, 4], "nearest", "half_pixel"), "Convert Interpolate Convert"),
    ],
    ids=label,
)
def test_an_op_becomes_no_more_layers_than_it_needs(expression, layers):
    names = op_names(legalise(graph_from(expression)))
    assert [name for name in names if name != "Reshape"] == layers.split()


def test_a_faint_alpha_is_scaled_by_the_least_power_of_two_that_will_do():
    graph = legalise(graph_from(lrn(IMAGE, [1], alpha=FP16_MIN_NORMAL / 10)))
    assert graph.outputs["y0"].op == ops.Power(scale=4)


def test_a_line_becomes_an_image_whose_height_has_no_stride_or_dilation():
    line = ops.Convolution(strides=[3], dilations=[2]), "f32[1,1,9]", np.ones((1, 1, 2), "f")
    (op,) = (n.op for n in legalise(graph_from(line)).nodes if isinstance(n.op, ops.Convolution))
    assert (op.strides, op.dilations) == ((1, 3), (1, 2))


@pytest.mark.parametrize(
    ("dtype", "ends", "index"),
    [
        ("u8", [0, 255], "i32"),
        ("i16", [-32768, 32767], "i32"),
        ("u32", [0, 2**31 - 1], "u32"),
        ("i64", [-(2**31), 2**31 - 1], "i64"),
    ],
)
def test_the_ends_of_a_type_on_the_chip_and_the_type_of_its_indices(dtype, ends, index):
    b = Builder()
    assert [extreme(DType[dtype], highest) for highest in (False, True)] == ends
    assert as_index(b, value_of(b, f"{dtype}[2]")).dtype is DType[index]


def nested(depth):
    return (ops.Minimum(), nested(depth - 1), 5) if depth else AT_LEAST_0


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (INTEGERS, False),
        ("u8[2]", True),
        (TRUTHS, True),
        ((ops.Const(value=np.int32([0, 1])),), True),
        ((ops.Const(value=np.int32([-1, 1])),), False),
        ((ops.Transpose(), AT_LEAST_0, [1, 0]), True),
        ((ops.Maximum(), INTEGERS, -1), False),
        ((ops.Minimum(), INTEGERS, 5), False),
        ((ops.Concat(axis=0), AT_LEAST_0, INTEGERS), False),
        ((ops.Concat(axis=0), AT_LEAST_0, nested(1)), True),
        (nested(2), True),
        ((ops.Clamp(min=0, max=5), INTEGERS), True),
        ((ops.Clamp(min=-1, max=5), INTEGERS), False),
        (cast(AT_LEAST_0, "i64"), True),
        (cast("u8[2]", "i32"), True),
        (cast(AT_LEAST_0, "i16"), False),
        (cast(INTEGERS, "i64"), False),
        ((ops.TopK(axis=0), INTEGERS, 1), False),
        ((ops.NonZero(), X), True),
    ],
    ids=label,
)
def test_what_can_be_shown_not_to_be_negative(expression, expected):
    assert is_non_negative(value_of(Builder(), expression)) == expected


def test_the_search_for_a_sign_does_not_follow_a_long_chain():
    assert not is_non_negative(value_of(Builder(), nested(3)))


@pytest.mark.parametrize(
    ("positions", "layers"),
    [
        ([0, 1, 2], []),
        ([2], ["Slice"]),
        ([0, 2], ["Slice"]),
        ([1, 1], ["Gather"]),
        ([2, 1], ["Gather"]),
    ],
)
def test_positions_at_even_steps_are_a_slice(positions, layers):
    b = Builder()
    graph = b.graph({"y": take(b, value_of(b, "i32[3]"), 0, positions)})
    assert op_names(graph) == layers
    assert mo.run(graph, {"x0": np.int32([0, 1, 2])})["y"].tolist() == positions


@pytest.mark.parametrize(
    ("values", "as_factor", "as_bias"),
    [
        ([0, 0], None, None),
        ([-65519.9], None, None),  # it rounds to FP16's largest number
        ([1, -65520], "overflow", "overflow"),
        ([math.inf, 1], None, None),
        ([-math.inf, 1e6], "overflow", "overflow"),
        ([math.inf, math.nan], None, None),
        ([math.nan, 1e-6], "underflow", "underflow"),
        ([2**-8, 2**-15], None, None),  # just 1 / 128 of the largest is lost
        ([2**-8 * 0.999, 2**-15], "underflow", None),
        ([2**-12, 2**-15], "underflow", None),  # just 1 / 8
        ([2**-12 * 0.999, 2**-15], "underflow", "underflow"),
    ],
)
def test_whether_fp16_holds_a_constant(values, as_factor, as_bias):
    losses = (constant_loss(np.float64(values), is_bias) for is_bias in (False, True))
    assert [loss and loss[0] for loss in losses] == [as_factor, as_bias]


@pytest.mark.parametrize(
    ("weight", "count", "bias", "boost", "shift"),
    [
        (1, 4, 0, 1, 0),
        (0, 4, 1e6, 1, 0),
        (math.nan, 4, 0, 1, 0),
        (2**-8, 4, 0, 1, 0),
        (-(2**-12), 4, 0, 1, 4),
        (2**-12, 4, FP16_MAX / 16, 1, 2),  # the bias stays within a quarter of FP16
        (2**-12, 4, -FP16_MAX / 16, 2, 1),
        (2**-12, 2**16, 0, 1, 3),  # the sum stays within half of the input's size
        (2**-30, 4, 0, 1, 14),  # the factor that undoes it is a normal FP16 number
        (2**-30, 4, 0, 8, 11),
        (FP16_MAX, 4, 0, 1, 0),
        (-(2**16), 4, 0, 1, -1),
        (1, 4, 2**17, 1, -2),
        (2**40, 4, 0, 1, -15),
    ],
)
def test_the_power_of_two_that_a_channel_is_stored_with(weight, count, bias, boost, shift):
    rows = np.full((1, count), weight, float)
    assert weight_shifts(rows, np.float64([bias]), boost).tolist() == [shift]
    if (bias, boost) == (0, 1):
        assert weight_shifts(rows, None).tolist() == [shift]
