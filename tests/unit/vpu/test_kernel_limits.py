"""Stages at the limits of their parameters and data: the last that runs, and the first fault."""

import numpy as np
import pytest

import vpu
from mo.errors import ModelError
from tests.unit.vpu.handmade import FP16, S32, Handmade
from vpu.blob import ABSENT
from vpu.sim import operand
from vpu.sim.kernels import boxes
from vpu.stages import (
    activation,
    convolution,
    detection,
    elementwise,
    movement,
    normalization,
    sequence,
)
from vpu.stages.movement import Coordinates, InterpolationMode, Margin, NearestMode

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


class Y(tuple):
    """An output of this shape. The first is the one that is compared."""

    dtype = FP16


class Indices(Y):
    dtype = S32


def ints(*values):
    return np.array(values, np.int32)


def result(stage, *operands, output=0):
    made, buffers = Handmade(), []
    for given in operands:
        if isinstance(given, Y):
            buffers.append(made.output(tuple(given), given.dtype, f"y{len(buffers)}"))
        elif given is ABSENT:
            buffers.append(given)
        else:
            is_integer = np.asarray(given).dtype == np.int32
            buffers.append(made.constant(given, S32 if is_integer else FP16))
    made.add(stage, *buffers)
    return list(vpu.Simulator(made.blob()).run({}).values())[output].ravel()


ROW, PAIRS, NAN = [[[[0, 10, 20, 30]]]], [[1, 2], [3, 4]], np.nan
IMAGE = np.arange(16).reshape(1, 1, 4, 4)


def resampled(size, coordinates, nearest=NearestMode.FLOOR):
    return movement.Resample(coordinates=coordinates, nearest=nearest), ROW, Y((1, 1, 1, size))


def interpolated(size, coordinates, mode=InterpolationMode.LINEAR):
    return movement.Interp(False, mode, coordinates), ROW, Y((1, 1, 1, size))


def pooled(*regions, method=detection.ROIPoolingMethod.MAX, side=1, y=None):
    return (
        detection.ROIPooling(side, side, 1, method),
        IMAGE,
        Y(y or (len(regions), side**2)),
        regions,
    )


def bilinear(*box):
    return pooled([0, *box], method=detection.ROIPoolingMethod.BILINEAR)


def aligned(*box, samples=1):
    stage = detection.ROIAlign(1, 1, samples, 1, detection.ROIAlignMode.AVERAGE)
    return stage, IMAGE + 1, [box], ints(0), Y((1,))


def features(box, scales=(1, 2, 4), levels=3):
    stage = detection.ROIFeatureExtractor(
        1, 1, 1, levels, False, (*scales, *[0] * (16 - len(scales)))
    )
    maps = [np.full((1, 1, 300, 300), level + 1) for level in range(levels)]
    return stage, [box], *maps, Y((1,)), [0]


def grid(width, height, rows, steps=(0, 0)):
    stage = detection.ExpPriorGridGenerator(True, width, height, *steps)
    return (
        stage,
        [[0, 0, 1, 1], [0, 0, 2, 2]],
        np.zeros((1, 1, 1, 1)),
        np.zeros((1, 1, 4, 8)),
        Y((rows, 4)),
    )


def suppressed(boxes, most=9, least=0, centred=False):
    limits = ints(most), [0.25], [least]
    return (
        detection.StaticShapeNMS(centred),
        [boxes],
        [[[0.5, 0.25]]],
        *limits,
        Indices((2, 3)),
        Indices((2,)),
    )


def reshaped(pattern, special_zero=True, shape=(2, 3, 4)):
    return (
        movement.OutShapeOfReshape(special_zero),
        ints(*shape),
        ints(*pattern),
        Indices((len(pattern),)),
    )


def top(k, values=(1, 3, 2), size=None):
    stage = normalization.TopK(
        0,
        normalization.TopKMode.MAX,
        normalization.TopKSort.VALUE,
        True,
        False,
    )
    return stage, list(values), ints(k), Y((k if size is None else size,))


def padded(begin, end, size):
    return movement.Pad((Margin(begin, end), *[Margin()] * 3), 9), [1, 2], Y((size,))


def reversed_to(length):
    return movement.ReverseSequence(0, 1), [[1, 2]], ints(length), Y((1, 2))


def image(*shape):
    return np.ones((1, *shape))


def convolved(w=(2,), kernel=(1, 1), strides=(1, 1), kind=convolution.Conv, x=(1, 1, 1), y=None):
    return kind(*kernel, *strides, 0, 0), image(*x), Y((1, *(y or x))), list(w)


def upsampled(left, size, factor=2):
    return convolution.Upsampling(factor, 1, 1, left, 0, 0, 0), [[[[1, 2]]]], Y((1, 1, 1, size))


def volume(groups=1, strides=(1, 1, 1)):
    stage = convolution.ConvND((0,) * 3, (0,) * 3, strides, (1,) * 3, groups)
    return stage, image(2, 1, 1, 1), Y((1, 2, 1, 1, 1)), np.ones((2, 2, 1, 1, 1)), ABSENT


def max_pooled(kernel=(1, 1), strides=(1, 1), pads=(0, 0), x=(1, 2), y=(1, 2)):
    values = np.arange(1, np.prod(x) + 1).reshape(1, 1, *x)
    return convolution.MaxPool(*kernel, *strides, *pads), values, Y((1, 1, *y))


def recurrent(steps=1, batch=1, length=1, weights=8):
    stage = sequence.LSTMCell(True, steps, batch, False, 1)
    return stage, np.zeros(length), [0], [0], np.zeros(weights), ABSENT, Y((length,))


def sliced(count):
    stage, zeros = movement.StridedSlice(0, 0, new_axis_mask=-1), ints(*[0] * count)
    return stage, [7], zeros, zeros, ABSENT, Y((1,))


def detected(classes=2, batch=1, normalized=True):
    settings = (True, 0, 0.5, -1, detection.BoxCode.CORNER, 1, 0.1, False, 1, False, False, False)
    stage = detection.DetectionOutput(classes, *settings, 2, 4, normalized, batch)
    priors = [[[0, 0, 1, 1], [1] * 4]] if normalized else [[[9, 0, 0, 1, 1], [1, 1, 1, 1, 9]]]
    return stage, [[0.25] * 4], [[0.25, 0.75]], priors, Y((1, 7))


def proposed(least=4, channels=2, rows=1, info=(64, 64, 1)):
    """One anchor, which gives a box of 5 by 5 pixels."""
    stage = detection.Proposal(1, 4, least, 9, 1, 0.5, 0, 1, 1, 1, *[False] * 7, (1,), (1,))
    scores, deltas = np.full((1, channels, 1, 1), 0.5), np.zeros((1, 4, 1, 1))
    return stage, scores, Y((rows, 5)), ABSENT, deltas, [info], [0]


def generated(least, grow=0):
    stage, deltas = (
        detection.ExpGenerateProposals(least, 0.5, 9, 1),
        [[[0]], [[0]], [[grow]], [[0]]],
    )
    return stage, [999, 999, 1], [[500, 0, 503, 3]], deltas, [[[0.5]]], Y((1, 4)), Y((1,))


APART, CLOSE = [[0, 0, 2, 2], [2, 2, 3, 3]], [[0, 0, 2, 2], [2, 2, 0, 0]]
BOTH, FIRST = [0, 0, 0, 0, 0, 1], [0, 0, 0, -1, -1, -1]

CASES = [
    (convolved(), [2]),
    (convolved((1, 2)), "w has 2 values"),
    (convolved(kernel=(-1, -1)), "w has 1 values"),
    (convolved(strides=(1, 0)), "must be at least 1"),
    (convolved(kind=convolution.DepthConv, x=(2, 1, 1), y=(1, 1, 1)), "differ in channels"),
    (convolved(kind=convolution.Deconvolution, strides=(0, 1)), "strides or factors are"),
    (upsampled(1, 4), [0, 1, 0, 2]),
    (upsampled(1, 3), "do not fit y"),
    (upsampled(-4, 4), "do not fit y"),
    (volume(), [2, 2]),
    (volume(groups=0), "groups is 0"),
    (volume(groups=3), "groups is 3"),
    (volume(strides=(1, 1)), "must have 3 values"),
    (max_pooled(kernel=(0, 1)), "must be at least 1"),
    (max_pooled(strides=(1, 0)), "must be at least 1"),
    (max_pooled(pads=(1, 0)), [-np.inf, 1]),
    ((convolution.GEMM(), PAIRS, [[1, 2]], Y((2, 2))), "does not give"),
    ((convolution.GEMM(), PAIRS, PAIRS, Y((1, 2))), "does not give"),
    (recurrent(), [0]),
    (recurrent(weights=9), "w has 9 values"),
    (recurrent(batch=0), "steps and batch are 1 and 0"),
    (recurrent(steps=2, length=3), "steps and batch are 2 and 1"),
    (sliced(32), [7]),
    (
        (
            movement.StridedSlice(1, 1, 0b010, 0, 0),
            PAIRS,
            ints(1, 0, 0),
            ints(2, 0, 0),
            ABSENT,
            Y((2,)),
        ),
        [3, 4],
    ),
    (sliced(33), "begin, end and step"),
    (
        (
            movement.StridedSlice(2, 2, ellipsis_mask=1),
            [PAIRS],
            ints(0, 1),
            ints(0, 2),
            ABSENT,
            Y((2,)),
        ),
        [2, 4],
    ),
    (detected(), [0, 1, 0.75, 0.25, 0.25, 1.25, 1.25]),
    (detected(normalized=False), [0, 1, 0.75, 0.25, 0.25, 0.75, 0.5]),
    (detected(batch=0), "must be positive"),
    (proposed(), [0, 0, 0, 4, 4]),
    (proposed(channels=4), "1 anchors, for 4 scores"),
    (proposed(rows=2), "post_nms_count is 1"),
    (generated(4), [500, 0, 503, 3]),
    (generated(4, grow=9), [377, 0, 626, 3]),  # by at most 1000 / 16
    (features([0, 0, 1, 1], levels=0), "levels is 0"),
    (top(0, size=0), []),
    (interpolated(2, Coordinates.ALIGN_CORNERS), [0, 30]),
    (
        (
            movement.Interp(True, InterpolationMode.LINEAR, Coordinates.ASYMMETRIC),
            ROW,
            Y((1, 1, 1, 2)),
        ),
        [0, 30],
    ),
    (
        (interpolated(2, Coordinates.ASYMMETRIC)[0], [[[[np.inf, 1]]]], Y((1, 1, 1, 2))),
        [np.inf, 1],
    ),
    (pooled([0, 0, 0, 1, 1], side=-1), "regions pool to"),
    ((activation.Relu(), [-np.inf, 1], Y((2,))), [0, 1]),
    ((activation.LeakyRelu(slope=1), [-2], Y((1,))), [-2]),
    ((activation.BiasLeakyRelu(slope=1), [-2], Y((1,)), [1]), [-1]),
    ((activation.BiasRelu(has_bias=False), [1], Y((1,)), [1]), "has_bias disagrees"),
    ((activation.Scale(), [1, 2, 3], Y((3,)), [2]), [2, 4, 6]),
    ((activation.Scale(), [1, 2, 3], Y((3,)), [2, 2]), "2 values for 3 channels"),
    ((activation.Convert(), ints(2**24 + 1), Indices((1,))), [2**24 + 1]),
    ((elementwise.Div(), [1, -3], Y((2,)), [2], ABSENT), [0.5, -1.5]),
    ((elementwise.Prod(), [2], Y((1,)), [3], [1, 2]), [6]),
    ((elementwise.LogicalNot(), [2], Y((1,)), [1, 2], ABSENT), [0]),
    (
        (
            elementwise.Sum(1, 1, elementwise.PostOperation.LEAKY_RELU, 1),
            [-2],
            Y((1,)),
            [1],
            ABSENT,
        ),
        [-1],
    ),
    ((normalization.ReduceSum(True), [2048, *[2**-14] * 32, -2048], Y((1,)), ints(0)), [2**-9]),
    ((normalization.GRN(0), [[0, 2], [4, 0]], Y((2, 2))), [0, 1, 1, 0]),
    ((normalization.Normalize(False, True, 0), [[0, 4]], Y((1, 2)), [2, 9]), [0, 2]),
    ((movement.Tile(0, 0), [1], Y((0,))), "count is 0"),
    ((movement.ScatterUpdate(), [1, 2], Y((2,)), ints(0), [1, 2], ints(0)), "do not agree .cannot"),
    ((detection.RegionYolo(-1, 3, 1, 1, False), np.zeros((1, 3, 1, 1)), Y((3,))), "do not make"),
    ((sequence.CTCDecoder(), [[[[0, 1, 0]]]], [[1]], Y((1,))), [1]),
    (resampled(3, Coordinates.TF_HALF_PIXEL_FOR_NN), [0, 20, 30]),
    (resampled(2, Coordinates.HALF_PIXEL, NearestMode.ROUND_PREFER_FLOOR), [0, 20]),
    (resampled(3, Coordinates.HALF_PIXEL, NearestMode.ROUND_PREFER_FLOOR), [0, 10, 30]),
    (resampled(3, Coordinates.ASYMMETRIC, NearestMode.CEIL), [0, 20, 30]),
    (resampled(5, Coordinates.ASYMMETRIC, NearestMode.SIMPLE), [0, 0, 10, 20, 30]),
    (resampled(4, Coordinates.TF_HALF_PIXEL_FOR_NN, NearestMode.SIMPLE), [0, 10, 20, 30]),
    (interpolated(1, Coordinates.PYTORCH_HALF_PIXEL), [0]),
    (interpolated(2, Coordinates.PYTORCH_HALF_PIXEL), [5, 25]),
    (interpolated(8, Coordinates.HALF_PIXEL), [0, 2.5, 7.5, 12.5, 17.5, 22.5, 27.5, 30]),
    (interpolated(1, Coordinates.ALIGN_CORNERS), [0]),
    (interpolated(2, Coordinates.TF_HALF_PIXEL_FOR_NN), [10, 30]),
    (interpolated(2, Coordinates.ASYMMETRIC, InterpolationMode.CUBIC), "mode CUBIC"),
    (pooled([0, 0, 0, 1, 1], [-1, 0, 0, 3, 3], [0, 0, 0, 3, 3]), [5, 0, 0]),
    (pooled([0, NAN, 0, 1, 1], [0, 2, 2, 0, 0], [0, 5, 5, 9, 9]), [NAN, 10, 0]),
    (pooled([1, 0, 0, 1, 1]), "names image 1"),
    (pooled([-2, 0, 0, 1, 1]), "names image -2"),
    (pooled([0, 0, 0, 1, 1], y=(2,)), "regions pool to"),
    (bilinear(1, 1, 1, 1), [15]),
    (bilinear(0, 0.5, 0, 0.5), [6]),
    (bilinear(1.25, 1, 1.25, 1), [0]),
    (aligned(-1.5, -1.5, -1.5, -1.5), [1]),
    (aligned(-1.75, 0, -1.75, 0), [0]),
    (aligned(3.5, 3.5, 3.5, 3.5), [16]),
    (aligned(3.75, 0, 3.75, 0), [0]),
    (aligned(0, 0, 2, 2, samples=0), [6]),
    (aligned(0, 0, 2, 2, samples=-1), "samples is -1"),
    (aligned(0, 0, 2, 2, samples=2**14 + 1), "samples is 16385"),
    (features([0, 0, 111, 111]), [1]),
    (features([0, 0, 112, 112]), [2]),
    (features([0, 0, 224, 224]), [3]),
    (features([0, 0, 999, 999]), [3]),
    (features([0, 0, 0.5, 0.5]), [1]),
    (features([0, 0, 0, 9]), [0]),
    (features([0, 0, NAN, 9]), [NAN]),
    (features([0, 0, 1, 1], [1] * 16, 16), [1]),
    (features([0, 0, 1, 1], (1, 0, 4)), "must be positive"),
    (grid(0, 0, 2), [4, 2, 5, 3, 4, 2, 6, 4]),
    (grid(1, 1, 2, (2, 6)), [1, 3, 2, 4, 1, 3, 3, 5]),
    (grid(2, 1, 3), "does not fit"),
    (grid(1, 2, 3), "does not fit"),
    (aligned(0, 0, 0, 0, samples=0), [3.5]),
    (pooled([0, 0, 0, 1, 1], side=0), []),
    (convolved((), kernel=(0, 1)), "w has 0 values"),
    (grid(-1, 1, 2), "does not fit"),
    (suppressed(APART), BOTH),
    (suppressed(CLOSE), FIRST),
    (suppressed([[1, 1, 2, 2], [1.5, 1, 2, 2]], centred=True), FIRST),
    (suppressed(APART, least=0.25), FIRST),
    (suppressed(APART, most=-1), [-1] * 6),
    (reshaped([0, -1]), [2, 12]),
    (reshaped([0, -1], special_zero=False), [0, 0]),
    (reshaped([4, 6]), [4, 6]),
    (reshaped([-1], shape=[1] * 8), [1]),
    (reshaped([-1], shape=[1] * 9), "over 8 dims"),
    (top(3), [3, 2, 1]),
    (top(1, (1, NAN, 2)), [NAN]),
    (top(4), "k is 4"),
    (top(-1, size=1), "k is -1"),
    (padded(0, 1, 3), [1, 2, 9]),
    (padded(1, 1, 3), "margins"),
    (padded(-1, 2, 3), "margins"),
    ((padded(-1, 1, 2)[0], PAIRS, Y((2, 2))), "margins"),
    (reversed_to(0), [1, 2]),
    (reversed_to(2), [2, 1]),
    (reversed_to(3), "a length is 3"),
    (reversed_to(-1), "a length is -1"),
    ((movement.Tile(0, 1), [1, 2], Y((2,))), [1, 2]),
    ((movement.Tile(0, 2), [1, 2], Y((6,))), "count is 2"),
    ((movement.Tile(1, 1), [1, 2], Y((2,))), "axis"),
    ((movement.Permute((0, 0, *[-1] * 6)), PAIRS, Y((2, 2))), "order"),
    ((movement.Copy(), [1, 2], Y((1,))), "it moves|dims|shape"),
    ((movement.Copy(), ints(1, 2), Y((2,))), "it moves|type"),
    ((movement.Gather(0), [1, 2], Y((1,)), ints(-3)), "index -3"),
    ((movement.Gather(0), [1, 2], Y((1,)), [NAN]), "in place of an integer"),
    ((movement.Gather(0), [1, 2], Y((2,)), ints(0)), "has 1 elements"),
    ((movement.GatherElements(-2), PAIRS, Y((1, 2)), ints([1, 0])), [3, 2]),
    ((movement.GatherElements(-3), PAIRS, Y((1, 2)), ints([1, 0])), "axis is -3"),
    ((movement.GatherElements(2), PAIRS, Y((1, 2)), ints([1, 0])), "axis is 2"),
    ((movement.GatherElements(0), PAIRS, Y((2,)), ints(1, 0)), "differ in rank"),
    ((movement.GatherElements(0, True), PAIRS, Y((1, 2)), ints([1, 0]), ints(0)), "row mode"),
    ((movement.GatherND(1), PAIRS, Y((2,)), ints([1], [0])), [2, 3]),
    ((movement.GatherND(1), PAIRS, Y((2,)), ints([1, 0], [0, 0])), "batch_dims is 1"),
    ((movement.GatherND(1), PAIRS, Y((1,)), ints(1)), "batch_dims is 1"),
    ((movement.GatherND(-1), PAIRS, Y((1,)), ints(1)), "batch_dims is -1"),
    ((movement.GatherND(), PAIRS, Y((3,)), ints(1)), "has 2 elements"),
    ((movement.ScatterElementsUpdate(), PAIRS, Y((2, 2)), ints(0), [9], ints(0)), "differ in rank"),
    ((movement.OneHot(0, 3, 1, 0), ints(1), Y((1, 2))), "depth is 3"),
    ((movement.ReorgYolo(1), ROW, Y((1, 1, 1, 4))), [0, 10, 20, 30]),
    ((movement.ReorgYolo(0), ROW, Y((1, 1, 1, 4))), "stride is 0"),
    ((movement.ReorgYolo(2), IMAGE, Y((1, 4, 2, 2))), "stride is 2"),
    ((movement.StridedSlice(1, 1), [1, 2], ints(0), ints(1, 1), ABSENT, Y((1,))), "do not agree"),
    (
        (movement.StridedSlice(0, 0, shrink_mask=1), PAIRS, ints(1), ints(2), ABSENT, Y((2,))),
        [1, 2],
    ),
    ((movement.NonZero(), [0, 5, 0], Indices((1, 3)), Indices((2,))), [1, -1, -1]),
    ((movement.NonZero(), [0, 5, 0], Indices((3,)), Indices((2,))), "must have rank 2"),
    ((elementwise.Prod(2, 1), [1], Y((1,)), [1], ABSENT), "only for Sum"),
    ((elementwise.Prod(1, 2), [1], Y((1,)), [1], ABSENT), "only for Sum"),
    ((elementwise.Sum(1, 2), [1], Y((1,)), [3], ABSENT), [7]),
    ((elementwise.Sum(2, 1), [1], Y((1,)), [3], ABSENT), [5]),
    ((elementwise.Prod(), [1, 2], Y((2,)), [1, 2, 3], ABSENT), "broadcast"),
    ((activation.Relu(), [1, 2], Y((3,))), "shape|dims"),
    ((activation.Convert(), [NAN, np.inf, -np.inf], Indices((3,))), [0, 2**31 - 1, -(2**31)]),
    ((detection.RegionYolo(0, 2, 1, 1, False), np.zeros((1, 3, 1, 1)), Y((3,))), [0.5] * 3),
    ((detection.RegionYolo(1, 2, 1, 1, False), np.zeros((1, 3, 1, 1)), Y((3,))), "do not make"),
    (
        (sequence.CTCDecoder(), [[[0, 1, 0]], [[1, 0, 0]], [[0, 1, 0]]], [[0], [1], [0]], Y((3,))),
        [1, 0, -1],
    ),
]


@pytest.mark.parametrize(("given", "outcome"), CASES, ids=[given[0].name for given, _ in CASES])
def test_a_stage_at_a_limit(given, outcome):
    if isinstance(outcome, str):
        with pytest.raises(ModelError, match=outcome):
            result(*given)
    else:
        np.testing.assert_array_equal(result(*given), outcome)


def resized(x, y):
    return resampled(1, Coordinates.ASYMMETRIC)[0], image(1, *x), Y((1, 1, *y))


@pytest.mark.parametrize(
    ("given", "what"),
    [
        (convolved(x=(1, 7, 7)), "one padded channel"),
        (convolved((1, 1, 1), x=(3, 1, 1), y=(1, 1, 1)), "the padded input"),
        (convolved(), "the result"),
        (convolved(kind=convolution.Deconvolution, strides=(7, 7), x=(1, 2, 2)), "or factors"),
        (max_pooled(kernel=(7, 7)), "the padded input"),
        (resized((1, 8), (5, 1)), None),
        (resized((1, 8), (6, 1)), "the half-resized image"),
        (aligned(0, 0, 2, 2, samples=11), "the samples of one region"),
        (recurrent(steps=11, length=11), "the gates"),
    ],
)
def test_no_parameter_makes_an_array_beyond_the_limit_for_tensors(monkeypatch, given, what):
    monkeypatch.setattr(operand, "MAX_ELEMENTS", 40)
    if what is None:
        assert result(*given).tolist() == [1] * 5
    else:
        with pytest.raises(ModelError, match=f"{what}.* would have shape"):
            result(*given)


def test_a_product_is_held_to_the_limit_of_work(monkeypatch):
    product = convolution.GEMM(), [[1, 2, 3]], np.ones((3, 2)), Y((1, 2))
    monkeypatch.setattr("vpu.sim.kernels.convolution.MAX_WORK", 6)
    assert result(*product).tolist() == [6, 6]
    monkeypatch.setattr("vpu.sim.kernels.convolution.MAX_WORK", 5)
    with pytest.raises(ModelError, match="too much work"):
        result(*product)


def test_suppression_is_held_to_a_number_of_comparisons(monkeypatch):
    apart = np.float32([[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]])
    monkeypatch.setattr(boxes, "_MOST_COMPARISONS", 3)
    assert boxes.suppress(apart, np.arange(3), 0).tolist() == [0, 1, 2]
    monkeypatch.setattr(boxes, "_MOST_COMPARISONS", 2)
    with pytest.raises(ModelError, match="too many boxes"):
        boxes.suppress(apart, np.arange(3), 0)


def test_boxes_that_include_their_last_pixel_overlap_where_they_touch():
    touching = np.float32([[0, 0, 1, 1], [1, 0, 2, 1]])
    assert boxes.suppress(touching, np.arange(2), 0.3, offset=1).tolist() == [0]
    assert boxes.best_first(np.float32([1, 2]), 0).tolist() == []


@pytest.mark.parametrize(
    ("given", "scores"),
    [
        (proposed(5), [0.5]),
        (proposed(6), [0]),
        (proposed(5, info=(64, 64, 1, 1, 2)), [0.5]),
        (generated(4), [0.5]),
        (generated(5), [0]),
    ],
)
def test_a_proposal_of_the_least_size_keeps_its_score(given, scores):
    operands = [Y((1,)) if part is ABSENT else part for part in given]
    assert result(*operands, output=-1).tolist() == scores
