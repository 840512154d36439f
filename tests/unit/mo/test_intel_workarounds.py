"""Each workaround for Intel's compiler applies to the forms that need it, and to no others.

The interpreter cannot tell: to it, a form that the compiler gets wrong is as good as any.
"""

import warnings

import numpy as np
import pytest

from mo import ops
from mo.console import Notice
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from mo.rewrite import rewrite
from mo.target.intel import faint, miscompiles, refusals, weights, windows
from tests.support.expressions import (
    IMAGE,
    INTEGERS,
    TRUTHS,
    X,
    graph_from,
    is_rewritten,
    label,
    lrn,
    lstm,
    pool,
    rule_rows,
)
from tests.support.models import graph_of, noise, op_names

JOINED = ops.Concat(axis=0), "f32[2]", "f32[1]"
UNIT = ops.NormalizeL2(eps=0.5, eps_mode="add"), IMAGE, [1]
GUARDLESS = ops.NormalizeL2(eps=1e-9, eps_mode="add"), X, [1]
PADDED = ops.Pad(), IMAGE, [0, 0, 1, 1], [0, 0, 1, 1]
MAXIMUM = ops.MaxPool(kernel=[2, 2], strides=[1, 1])


def nms(classes, **attributes):
    return ops.NonMaxSuppression(**attributes), "f32[1,3,4]", f"f32[1,{classes},3]", 2


def average(kernel, begin, end, x=IMAGE, exclude_pad=False, **attributes):
    return pool(ops.AvgPool, x, kernel, begin, end, exclude_pad=exclude_pad, **attributes)


def deconvolution(*shape, begin=(0, 0), end=None, **attributes):
    is_grouped = len(shape) == 3
    kind = ops.GroupConvolutionBackpropData if is_grouped else ops.ConvolutionBackpropData
    op = kind(strides=[2, 2], pads_begin=begin, pads_end=end or begin, **attributes)
    return op, IMAGE, noise(*shape, 2, 2)


def dense(*column):
    """Each of three inputs has these weights."""
    return ops.MatMul(), X, np.float32([column] * 3)


def led_by(weight):
    """One channel, whose other weights FP16 lacks."""
    return ops.MatMul(), X, np.float32([[weight], [2**-15], [2**-15]])


def convolution(weight):
    return ops.Convolution(strides=[1, 1]), IMAGE, np.full((2, 2, 1, 1), weight, "f")


def long_rows(length, weight=0.25, **attributes):
    shape = (1, length) if attributes.get("transpose_b") else (length, 1)
    x = f"f32[{length},{length}]" if attributes.get("transpose_a") else f"f32[1,{length}]"
    return ops.MatMul(**attributes), x, np.full(shape, weight, "f")


def times(x, *factors):
    for factor in factors:
        x = ops.Multiply(), x, factor
    return x


#: For each rule, what it rewrites and what it leaves.
REFUSALS = {
    refusals.scalars_as_vectors: (
        [(ops.Swish(), "f32[]"), (ops.Add(), "f32[]", X), (ops.Broadcast(), "f32[]", [2])],
        [(ops.Relu(), "f32[1]"), (ops.Add(), X, 1.0), (ops.Reshape(), "f32[]", [1])],
    ),
    refusals.reduction_keeps_an_axis: (
        [(ops.ReduceSum(), "f32[3]", [0])],
        [(ops.ReduceSum(), X, [0]), (ops.ReduceSum(), "f32[]", [])],
    ),
    refusals.joined_element_by_a_slice: (
        [(ops.Gather(), JOINED, [index], 0) for index in (0, 2)],
        [(ops.Gather(), JOINED, indices, 0) for indices in ([3], [-1], [0, 1], "i32[1]")],
    ),
    refusals.bounds_kept_apart: (
        [(ops.Minimum(), (ops.Maximum(), X, 0), 1)],
        [(ops.Maximum(), (ops.Maximum(), X, 0), 1), (ops.Minimum(), (ops.Maximum(), X, X), 1)],
    ),
    refusals.refused_pad_as_concat: (
        [
            (ops.Pad(), X, [0, 1], [0, 0]),
            (ops.Pad(), "f32[1,1,1,2,2]", [0, 0, 0, 0, 1], [0] * 5),
            (ops.Pad(), "i32[1,2,2]", [0, 0, 1], [0] * 3),
            (ops.Pad(), IMAGE, [1, 0, 0, 0], [0] * 4),
            (ops.Pad(), IMAGE, [0] * 4, [1, 0, 0, 0]),
            (*PADDED, -np.inf),
            (*PADDED, "f32[]"),
        ],
        [(ops.Pad(), "f32[1,2,2]", [1, 0, 0], [1, 0, 0]), (ops.Pad(), IMAGE, *[[0, 1, 0, 0]] * 2)],
    ),
    refusals.lengths_as_floats: (
        [(ops.ReverseSequence(), "f32[1,2048]", [5])],
        [(ops.ReverseSequence(), "f32[1,2049]", [5])],
    ),
    refusals.gather_axis_from_the_front: (
        [(ops.GatherElements(axis=-1), X, INTEGERS)],
        [(ops.GatherElements(axis=0), X, INTEGERS)],
    ),
    refusals.matmul_with_one_batch_axis: (
        [(ops.MatMul(), "f32[2,1,2,2,3]", other) for other in ("f32[2,3,2]", "f32[3,2]", "f32[3]")],
        [(ops.MatMul(), IMAGE, IMAGE)],
    ),
    refusals.one_class_needs_no_sorting: ([nms(1)], [nms(2), nms(1, sort_result_descending=False)]),
    refusals.batched_sequence_unrolled: ([lstm(2, 1)], [lstm(1, 2)]),
}

WINDOWS = {
    windows.failing_pool_kept_off_the_nce: (
        [pool(ops.MaxPool, IMAGE, 2, 0, 1)],
        [
            pool(ops.MaxPool, "f32[1,1,4,3]", 2, 0, 1),
            pool(ops.MaxPool, IMAGE, 2, [0, 1], [1, 0]),
            pool(ops.MaxPool, "f32[1,1,5,5]", 2, 0, 0),
            pool(ops.MaxPool, IMAGE, 3, 0, 2),
        ],
    ),
    windows.unread_padding_dropped: (
        [average(2, 0, [0, 1], stride=2)],
        [average(2, 0, 0, stride=2), average(2, 0, [0, 1]), average(2, [0, 1], 1, stride=3)],
    ),
    windows.average_of_whole_kernels: (
        [
            average(3, 1, 1, exclude_pad=True),
            average(3, 1, 1, rounding_type="ceil"),
            average([3, 2], 1, 1),
            average(3, 1, 0),
            average(3, 0, 1),
            average(5, 1, 1),
        ],
        [average(3, 1, 1), average(5, 2, 2), average(2, 0, 0, exclude_pad=True)],
    ),
    windows.pad_kept_apart: (
        [(MAXIMUM, PADDED)],
        [(MAXIMUM, (ops.Relu(), PADDED)), (ops.Convolution(strides=[1, 1]), PADDED, IMAGE)],
    ),
    windows.unsafe_deconvolution_as_convolution: (
        [
            deconvolution(2, 1, 2),
            deconvolution(1, 2, 1),
            deconvolution(2, 3, dilations=[1, 2]),
            deconvolution(2, 3, output_padding=[0, 1]),
            deconvolution(2, 3, auto_pad="valid"),
            deconvolution(2, 3, begin=(0, 2)),
            deconvolution(2, 3, end=(0, 1)),
            (*deconvolution(2, 3), [8, 8]),
        ],
        [deconvolution(2, 3), deconvolution(2, 1, 1), deconvolution(2, 3, begin=(1, 1))],
    ),
    windows.rows_as_pixels: (
        [(ops.MatMul(), "f32[3,3,2]", noise(2, 4))],
        [
            (ops.MatMul(), "f32[2,4,2]", noise(2, 4)),
            (ops.MatMul(), "f32[9,2]", noise(2)),
            (ops.MatMul(), "f32[9,2]", X),
            (ops.MatMul(), noise(9, 2), noise(2, 4)),
            (ops.MatMul(transpose_a=True), "f32[9,9]", noise(9, 4)),
        ],
    ),
}

MISCOMPILES = {
    miscompiles.lrn_with_a_whole_bias: (
        [lrn(IMAGE, [1], bias=0.5), lrn(IMAGE, [1], bias=1.5)],
        [lrn(IMAGE, [1], bias=bias) for bias in (0, 3, -0.5)],
    ),
    miscompiles.rank_raised_by_unsqueeze: (
        [(ops.Add(), X, [[[1]]])],
        [
            (ops.Add(), X, [[1]]),
            (ops.LogicalAnd(), TRUTHS, [[[True]]]),
            (ops.Add(), X, "f32[1,1,1]"),
        ],
    ),
    miscompiles.slopes_on_an_image: (
        [(ops.PRelu(), x, [0.5, 2]) for x in ("f32[1,2,3]", "f32[1,2,1,3,3]")],
        [
            (ops.PRelu(), "f32[3,2]", [0.5, 2]),
            (ops.PRelu(), IMAGE, [0.5, 2]),
            (ops.PRelu(), "f32[1,2,3]", [0.5]),
        ],
    ),
    miscompiles.zeros_without_eps: (
        [
            (ops.GRN(bias=9e-9), X),
            (ops.MVN(eps=9e-9), X, [1]),
            (ops.Select(), TRUTHS, X, GUARDLESS),
            (ops.Relu(), GUARDLESS),
        ],
        [
            (ops.GRN(bias=1e-8), X),
            (ops.GRN(bias=0), X),
            (ops.MVN(eps=9e-9, normalize_variance=False), X, [1]),
        ],
    ),
    miscompiles.gain_kept_from_normalisation: (
        [
            times(UNIT, noise(4)),
            times((ops.Power(scale=2), UNIT), noise(2, 4, 1)),
            times((ops.Add(), 1, UNIT), noise(4)),
        ],
        [
            times(UNIT, noise(2, 1, 1)),
            times(UNIT, 2),
            times(UNIT, IMAGE),
            times((ops.Power(power=2), UNIT), noise(4)),
            times((ops.Add(), UNIT, IMAGE), noise(4)),
        ],
    ),
}

RANGES = {
    weights.small_slope_off_the_engine: (
        [(ops.PRelu(), dense(0, 0), [1e-3])],
        [(ops.PRelu(), dense(0, 0), slopes) for slopes in ([0.0], [-1e-3], [1e-3, 1e-3])],
    ),
    weights.large_bias_kept_apart: (
        [
            (ops.Power(shift=-65), dense(0, 0)),
            (ops.Subtract(), [1, -65], dense(0, 0)),
        ],
        [
            (ops.Power(scale=1000), dense(0, 0)),
            (ops.Add(), dense(0, 0), dense(0, 0)),
            (ops.Add(), [1e3], np.float32([1e3])),
        ],
    ),
    weights.long_rows_unscaled: (
        [long_rows(25089), long_rows(25089, 0.5, transpose_b=True)],
        [long_rows(25088), long_rows(25089, 1), long_rows(25089, transpose_a=True)],
    ),
    faint.faint_weights_scaled_up: (
        [dense(1, 65520), led_by(2**-8), dense(1, 1e-5), times(dense(1, 1e-5), [1, 1e5])],
        [dense(1, 65519), times(led_by(2**-7), 1.5), dense(1, 1e-3), times(convolution(1e-5), 1e5)],
    ),
    faint.faint_factors_in_two_steps: (
        [times(X, [1, 1, 2**-15]), times(X, [[2**-10] * 3, [0, 0, 2**-15]])],
        [times(X, [1, 1, 2**-14]), times(X, 2**-15), times(X, [[1] * 3, [1, 1, 2**-15]])],
    ),
    faint.steps_kept_apart: (
        [times(X, [1, 1, 1e-3], 1e-3), times(X, 1e-3, [1, 1, 1e-3])],
        [times(X, 1e-3, 1e-3), times(X, [1, 1, 0.1], 0.1)],
    ),
}


@pytest.mark.parametrize(
    ("rule", "expression", "expected"),
    rule_rows(REFUSALS | WINDOWS | MISCOMPILES | RANGES),
    ids=label,
)
def test_a_workaround_applies_just_where_it_is_needed(rule, expression, expected):
    assert is_rewritten(rule, expression) == expected


#: What the weights analysis may multiply by: it brings the mean exponent to 0, by 512 at most.
GAINS = [
    (X, 1),
    ((ops.MatMul(), X, "f32[3,2]"), 1),
    (dense(1, 1), 1),
    (dense(0.5, 0.5), 2),
    (dense(2**-2, 2**-6), 16),
    (dense(2**-12, 2**-12), 512),
    (dense(2**-15, 0.5), 256),
    (dense(2**-15 * 0.99, 0.5), 2),  # the first is stored as 0
    (dense(2**13, *[2**-14] * 5), 4),  # the largest must still fit
    ((ops.Add(), dense(0.25, 0.25), 1), 4),
    ((ops.Transpose(), (ops.Reshape(), dense(0.25, 0.25), [1, 4]), [1, 0]), 4),
    ((ops.Concat(axis=0), dense(1, 1), dense(0.25, 0.25)), 4),
    ((ops.Reshape(), times(dense(1, 1), 3), [1, 4]), 512),  # the factor may join the weights
    ((ops.Tanh(), dense(0.25, 0.25)), 1),
]


@pytest.mark.parametrize(("x", "gain"), GAINS, ids=label)
def test_a_slope_or_a_bias_is_moved_once_the_analysis_could_push_it_out_of_fp16(x, gain):
    slope, bias = FP16_MIN_NORMAL * gain, 2**15 / gain
    assert not is_rewritten(weights.small_slope_off_the_engine, (ops.PRelu(), x, [slope]))
    assert is_rewritten(weights.small_slope_off_the_engine, (ops.PRelu(), x, [slope * 0.99]))
    assert not is_rewritten(weights.large_bias_kept_apart, (ops.Add(), x, bias))
    assert is_rewritten(weights.large_bias_kept_apart, (ops.Add(), x, bias * 1.001)) == (gain > 1)


def test_the_layer_that_keeps_booleans_apart_is_one_that_takes_them():
    bounds = ops.Minimum(), (ops.Maximum(), TRUTHS, [True, False, False]), [True, True, False]
    graph = rewrite(graph_from(bounds), [refusals.bounds_kept_apart])
    assert op_names(graph) == ["Maximum", "LogicalAnd", "Minimum"]


def test_zeros_are_guarded_unless_every_reader_does_that():
    def body(b, x):
        unit = b(GUARDLESS[0], x, [1])
        return b.add(b.select(b(ops.Equal(), x, 0), 0, unit), unit)

    assert op_names(rewrite(graph_of(body), [miscompiles.zeros_without_eps])).count("Select") == 2


def last_operands(rule, expression):
    return rewrite(graph_from(expression), [rule]).outputs["y0"].node.inputs


def test_the_weight_that_bars_scaling_cannot_be_doubled_in_fp16():
    _, stored = last_operands(weights.long_rows_unscaled, long_rows(25089))
    assert FP16_MAX / 2 < stored.data.max() <= FP16_MAX


def test_only_faint_factors_are_split_and_fp16_holds_the_second_part():
    factors = [1, 2**-14, 2**-21, 2**-39, 2**-40, 0]
    _, second = last_operands(faint.faint_factors_in_two_steps, times("f32[1,6]", factors))
    assert second.data.tolist() == [1, 1, 2**-10, FP16_MIN_NORMAL, 1, 1]


@pytest.mark.parametrize(
    ("activation", "after"),
    [
        ((ops.Relu(), dense(1, 1e-5)), "Relu Multiply"),
        ((ops.PRelu(), dense(1, 1e-5), [0.5]), "PRelu Multiply"),
        ((ops.Clamp(min=0, max=6), dense(1, 1e-5)), "Relu Multiply Clamp"),
        ((ops.Clamp(min=-1, max=6), dense(1, 1e-5)), "Maximum Multiply Clamp"),
        ((ops.PRelu(), "f32[2,2]", dense(1, 1e-5)), "Maximum Multiply PRelu"),
        (times(dense(1, 1e-5), [1, 1e5]), ""),
    ],
    ids=label,
)
def test_some_layer_stands_between_scaled_weights_and_the_factor_that_undoes_it(activation, after):
    graph = rewrite(graph_from(activation), [faint.faint_weights_scaled_up])
    assert op_names(graph) == ["MatMul", *after.split()]


@pytest.mark.parametrize(
    ("rows", "sides"), [(9, (1, 9)), (256, (1, 256)), (257, (257, 1)), (600, (3, 200))]
)
def test_rows_become_the_widest_image_that_the_nce_takes(rows, sides):
    graph = rewrite(graph_from((ops.MatMul(), f"f32[{rows},2]", noise(2, 3))), windows.RULES)
    (layer,) = (node for node in graph.nodes if isinstance(node.op, ops.Convolution))
    assert layer.inputs[0].shape == (1, 2, *sides)


def notes(graph):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        faint.note_losses(graph)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("expression", "note"),
    [
        ((ops.Maximum(), X, [1, 1, 1e6]), None),
        ((ops.Add(), X, 1e6), None),
        ((ops.Add(), X, [1, 1, 1e6]), "overflows: it holds 1e+06, and FP16 stops at 65504"),
        (times(X, [1, 1, 1e6]), "overflows"),
        ((ops.Power(power=0.5, shift=1e-8), X), None),
        ((ops.Power(power=0.5, shift=9e-9), X), "underflows: Intel's compiler stores 9e-09 as 0"),
        ((ops.Add(), X, [2**-10, 0, 2**-15]), None),
        (times(X, [2**-10, 0, 2**-15]), "underflows: its largest element is 0.000977"),
        (dense(1, FP16_MIN_NORMAL / 1.015), None),
        (dense(1, FP16_MIN_NORMAL / 1.016), "underflows: some channels have weights below 6.1e-05"),
    ],
    ids=label,
)
def test_a_note_tells_of_a_constant_only_if_it_is_lost(expression, note):
    assert [note in text for text in notes(graph_from(expression))] == [True] * bool(note)


def test_one_note_names_all_the_nodes_with_one_cause():
    graph = graph_from(times((ops.Add(), X, [1, 1, 1e6]), [1, 1, 1e7]))
    assert notes(graph) == [
        'a constant of "Add", "Multiply" overflows: in the first, it holds 1e+06, '
        "and FP16 stops at 65504"
    ]
