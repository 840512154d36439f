"""The forms that `vpu verify` warns of, each beside the nearest one that Intel's compiler emits."""

import math

import pytest

from tests.unit.vpu.blob_parts import record, scratch, sized_later
from vpu.blob import ABSENT, DataType
from vpu.blob.forms import unknown_forms
from vpu.blob.tensors import NHWC
from vpu.stages import activation, base, convolution, detection, elementwise, movement, sequence
from vpu.stages.movement import Coordinates, NearestMode
from vpu.stages.normalization import LRN, SoftMax

X, INTS, BYTES = (scratch(1, 4, 6, 8, dtype=DataType[name]) for name in ("FP16", "S32", "U8"))
MINOR, PIXEL, LATER = scratch(1, 4, 6, 8, order=NHWC), scratch(1, 4, 1, 1), sized_later(X)


def unary(stage, x=X, y=X):
    return record(stage, x, y)


def binary(stage, a=X, y=X):
    return record(stage, a, y, a, ABSENT)


def upsampling(**changes):
    return unary(convolution.Upsampling(2, 2, 1, 1, 1, 2, 2).replace(**changes))


def max_pool(width, height, y=PIXEL):
    return unary(convolution.MaxPool(width, height, 1, 1, 2, 1), y=y)


def roi_align(x, mode=detection.ROIAlignMode.AVERAGE):
    return record(detection.ROIAlign(2, 2, 2, 1.0, mode), x, X, X, X)


def conv_nd(groups):
    return unary(convolution.ConvND((), (), (), (), groups))


def conv(x):
    return record(convolution.Conv(1, 1, 1, 1, 0, 0), x, X, X)


def gemm(**flags):
    return record(convolution.GEMM(**flags), X, X, X)


def concat(first):
    return record(movement.Concat(0, 2), first, X, X)


def masked(**masks):
    return record(movement.StridedSlice(1, 1, **masks), X, INTS, INTS, INTS, X)


SUM, EXP = elementwise.Sum(), activation.Exp()
WIDE, NARROW = scratch(1, 1, 2, 200), scratch(1, 1, 2, 199)
#: A form that Intel's compiler emits, one that it does not, and how the warning ends.
PAIRS = [
    (unary(EXP), record(base.NoOp()), "this stage"),
    (unary(movement.Copy(), BYTES), unary(EXP, BYTES), "on types other than FP16 and S32"),
    (unary(SoftMax(0), INTS), unary(EXP, INTS), "this stage on S32"),
    (binary(SUM, INTS, INTS), binary(elementwise.Pow(), INTS, INTS), "this stage on S32"),
    (binary(elementwise.Less(), y=INTS), binary(SUM, y=INTS), "this stage from FP16 to S32"),
    (binary(elementwise.Select(), INTS), binary(elementwise.Equal(), INTS), "from S32 to FP16"),
    (unary(EXP, MINOR, scratch(192)), unary(EXP, MINOR), "FP16[1,4,6,8] NHWC to another order"),
    (unary(movement.Permute((0,) * 8), MINOR), binary(SUM, MINOR), "NHWC to another order"),
    (concat(LATER), concat(X), "Concat with fixed shapes"),
    (conv(X), conv(scratch(2, 4, 6, 8)), "a convolution of more than one image"),
    (unary(EXP, LATER), unary(activation.Erf(), LATER), "this stage on a run-time shape"),
    (binary(SUM), binary(SUM.replace(min=-math.inf)), "it takes the largest float"),
    (binary(SUM), binary(SUM.replace(coefficient_b=-1)), "other than 1 (since 2021.4)"),
    (unary(activation.Convert()), unary(activation.Convert(bias=1)), "shifts (since 2021.4)"),
    (max_pool(9, 7), max_pool(10, 7), "it takes GlobalMaxPool"),
    (max_pool(10, 6), max_pool(11, 8), "it takes GlobalMaxPool"),
    (max_pool(10, 7, scratch(1, 4, 2, 2)), max_pool(10, 7), "it takes GlobalMaxPool"),
    (roi_align(NARROW), roi_align(WIDE), "without repacking it"),
    (roi_align(sized_later(WIDE)), roi_align(WIDE), "without repacking it"),
    (roi_align(WIDE, detection.ROIAlignMode.MAX), roi_align(WIDE), "without repacking it"),
    (upsampling(), upsampling(factor_z=2), "Upsampling of channels"),
    (upsampling(), upsampling(pad_front=1), "Upsampling of channels"),
    (upsampling(), upsampling(pad_back=1), "Upsampling of channels"),
    (upsampling(), upsampling(pad_top=1), "Upsampling with unequal pads"),
    (conv_nd(1), conv_nd(2), "a grouped ConvND"),
    (gemm(transpose_b=True), gemm(transpose_a=True), "its first operand, or has a third"),
    (gemm(), gemm(has_c=True), "its first operand, or has a third"),
    (masked(), masked(new_axis_mask=1), "new-axis, shrink or ellipsis masks"),
    (masked(), masked(shrink_mask=1), "new-axis, shrink or ellipsis masks"),
    (masked(), masked(ellipsis_mask=1), "new-axis, shrink or ellipsis masks"),
    (unary(LRN(3, 1, 1, 1)), unary(LRN(4, 1, 1, 1)), "an even size"),
]


@pytest.mark.parametrize(("usual", "unusual", "words"), PAIRS)
def test_a_form_that_intel_does_not_emit_is_named(usual, unusual, words):
    (warning,) = unknown_forms(unusual)
    assert warning.startswith("Intel's compiler is not known to emit ")
    assert (warning[-len(words) :], list(unknown_forms(usual))) == (words, [])


@pytest.mark.parametrize(
    ("stage", "doubt"),
    [
        (base.Custom(()), "it carries code of its own"),
        (base.MTCNN(()), "it carries code of its own"),
        (movement.Resample(), None),
        (movement.Resample(nearest=NearestMode.CEIL), "the firmware may ignore this pair"),
        (movement.Resample(coordinates=Coordinates.HALF_PIXEL), "the firmware may ignore this"),
        (detection.StaticShapeNMS(center_boxes=False), None),
        (detection.StaticShapeNMS(center_boxes=True), "only boxes given by their corners"),
        (sequence.LSTMCell(True, 2, 1, False, 1), None),
        (sequence.LSTMCell(True, 1, 2, False, 1), None),
        (sequence.LSTMCell(True, 2, 2, False, 1), "whether steps or batch is the outer axis"),
    ],
)
def test_what_only_a_device_could_settle_is_named(stage, doubt):
    assert [doubt in warning for warning in unknown_forms(unary(stage))] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("kernel", "dilation", "inputs", "outputs", "usual"),
    [
        *(((side, 2), 1, 16, 16, "Conv") for side in (3, 5, 7, 9, 11)),
        ((5, 2), 1, 1, 257, "Im2ColConvolution"),
        ((5, 1), 1, 16, 16, "Im2ColConvolution"),
        ((4, 4), 1, 16, 16, "Im2ColConvolution"),
        ((1, 1), 1, 64, 64, "Conv"),
        ((1, 1), 2, 64, 64, "Im2ColConvolution"),
        ((3, 3), 1, 4, 128, "Conv"),
        ((3, 3), 1, 3, 128, "Im2ColConvolution"),
    ],
)
def test_each_channel_minor_convolution_has_one_usual_stage(
    kernel, dilation, inputs, outputs, usual
):
    x, y = (scratch(1, channels, 9, 9, order=NHWC) for channels in (inputs, outputs))
    for kind in (convolution.Conv, convolution.Im2ColConvolution):
        stage = kind(*kernel, 1, 1, 0, 0, dilation, dilation)
        said = [warning.split()[-1] for warning in unknown_forms(record(stage, x, y, X))]
        assert said == [usual] * (kind.name != usual)
