"""Which stages an op becomes, on each side of every choice, and that they compute it."""

import math

import numpy as np
import pytest

import mo
import vpu
from conformance.compare import assert_close
from mo import ops
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL, FP32_MAX
from mo.rewrite.passes import run_passes
from tests.support.data import blob_case
from tests.support.expressions import (
    IMAGE,
    INTEGERS,
    TRUTHS,
    X,
    cast,
    detection_output,
    graph_from,
    inputs_for,
    label,
    lstm,
    pool,
    resize,
    roi_features,
)
from tests.support.models import noise
from vpu.blob import read
from vpu.blob.verify import verify
from vpu.compiler import Settings
from vpu.compiler.emit import emit
from vpu.compiler.lower import lower
from vpu.compiler.pipeline import PASSES, PROGRAM
from vpu.compiler.schedule import remove_dead_steps
from vpu.runner import BlobRunner
from vpu.stages.activation import Clamp

POSITIVE, FAINT = (ops.Exp(), X), FP16_MIN_NORMAL / 2
SLOPES = np.float32([0.5, -1, 2])


def lowered(graph):
    program = lower(graph, Settings(ip="FP16", op="FP16", hw=False))
    remove_dead_steps(program)
    return program


def names(program):
    listed = (type(step.op).__name__ for step in program.steps)
    return " ".join(name for name in listed if name != "Reshape")


def step_of(expression, kind):
    steps = lowered(graph_from(expression)).steps
    (step,) = (step for step in steps if type(step.op).__name__ == kind)
    return step


ARITHMETIC = [
    ((ops.Add(), X, [[0.5]]), "Power"),
    ((ops.Add(), X, [[[0.5]]]), "Sum"),
    ((ops.Add(), "f32[3]", SLOPES), "Sum"),
    ((ops.Add(), X, SLOPES[None]), "Bias"),
    ((ops.Add(), X, SLOPES[None, None]), "Sum"),
    ((ops.Add(), "f32[1,3,1,1,2]", SLOPES.reshape(3, 1, 1, 1)), "Bias"),
    *(((ops.Add(), "f32[3,3,3,3,3,3]", SLOPES.reshape(3, *[1] * n)), "Sum") for n in (2, 4)),
    ((ops.Add(), INTEGERS, 2), "Sum"),
    ((ops.Subtract(), X, SLOPES), "Bias"),
    ((ops.Subtract(), SLOPES, X), "Power Bias"),
    ((ops.Multiply(), 3.0, X), "Power"),
    ((ops.Multiply(), SLOPES, X), "Scale"),
    ((ops.Multiply(), X, [FP16_MIN_NORMAL, 0, FP16_MAX]), "Scale"),
    ((ops.Multiply(), X, [FAINT, 1, 1]), "Scale Scale"),
    ((ops.Multiply(), [1, 1, -65536], X), "Scale Scale"),
    ((ops.Multiply(), X, 65536), "Power"),
    ((ops.Multiply(), X, [[FAINT, 1, 1], [1, 1, 1]]), "Prod"),
    ((ops.Divide(), X, 4), "Power"),
    ((ops.Divide(), 4, X), "Power"),
    ((ops.Divide(), 0, X), "Power Power"),
    ((ops.Divide(), X, X), "Power Prod"),
    ((ops.Pow(), X, 2), "Power"),
    ((ops.Pow(), POSITIVE, SLOPES), "Exp Pow"),
    ((ops.Sqrt(), POSITIVE), "Exp Power"),
    ((ops.PRelu(), X, [0.5] * 3), "LeakyRelu"),
    ((ops.PRelu(), "f32[2,3,3]", SLOPES[:, None]), "Min Relu Prod Sum"),
    ((ops.PRelu(), "f32[2,3,3,3]", SLOPES), "PRelu"),
    ((ops.PRelu(), "f32[2,2,2,3]", SLOPES), "Min Relu Prod Sum"),
    ((ops.PRelu(), "f32[3,3]", SLOPES[:, None]), "Min Relu Prod Sum"),
    ((ops.PRelu(), "f32[3]", SLOPES), "Min Relu Prod Sum"),
    (cast((ops.Relu(), X), "boolean"), "Relu NotEqual"),
    (cast(INTEGERS, "boolean"), "Equal LogicalNot Convert"),
    (cast(TRUTHS, "boolean"), "Convert"),
    (cast(INTEGERS, "i64"), ""),
    (cast(X, "f16"), ""),
    (cast((ops.Floor(), X), "i8"), "Floor Convert"),
    ((ops.LogicalAnd(), TRUTHS, TRUTHS), "LogicalAnd Convert"),
    ((ops.Select(), TRUTHS, X, X), "Select"),
    ((ops.Select(), (ops.Less(), X, 0), X, X), "Less Select"),
    ((ops.Select(), (ops.Less(), X, 0), INTEGERS, 7 * np.ones((), "i4")), "Less Convert Select"),
]

#: Only a positive constant that FP16 lacks costs further stages.
GUARDS = [
    ((ops.Log(), (ops.Add(), POSITIVE, FP16_MIN_NORMAL)), "Exp Power Log"),
    ((ops.Log(), (ops.Add(), POSITIVE, 0)), "Exp Power Log"),
    ((ops.Log(), (ops.Add(), POSITIVE, [[FAINT]])), "Exp Power Log Power"),
    ((ops.Log(), (ops.Add(), POSITIVE, [[[FAINT]]])), "Exp Sum Log"),
    ((ops.Log(), (ops.Add(), POSITIVE, [FAINT, 1, 1])), "Exp Bias Log"),
    ((ops.Log(), (ops.Power(scale=3, shift=FAINT), POSITIVE)), "Exp Power Log Power"),
    ((ops.Log(), (ops.Power(power=2, shift=FAINT), POSITIVE)), "Exp Power Log"),
    ((ops.Log(), (ops.Clamp(min=FAINT, max=0.5), X)), "Relu Log Clamp"),
    (
        (ops.Divide(), X, (ops.Sqrt(), (ops.Add(), POSITIVE, FAINT))),
        "Exp Power Power Power Clamp Prod",
    ),
    ((ops.Divide(), X, (ops.Power(power=3, shift=FAINT), POSITIVE)), "Exp Power Power Clamp Prod"),
    ((ops.Divide(), X, (ops.Power(power=3, shift=2 * FAINT), POSITIVE)), "Exp Power Power Prod"),
    ((ops.Divide(), X, (ops.Power(power=3, shift=-FAINT), POSITIVE)), "Exp Power Power Prod"),
    ((ops.Divide(), X, (ops.Power(power=0, shift=FAINT), POSITIVE)), "Exp Power Power Prod"),
    ((ops.Divide(), X, (ops.Power(power=-1, shift=FAINT), POSITIVE)), "Exp Power Power Prod"),
    ((ops.Multiply(), X, (ops.Power(power=-0.5, shift=FAINT), POSITIVE)), "Exp Power Clamp Prod"),
    ((ops.Multiply(), X, (ops.Power(power=-1), POSITIVE)), "Exp Power Prod"),
    ((ops.Multiply(), X, (ops.Power(shift=FAINT), X)), "Power Prod"),
    ((ops.Multiply(), X, (ops.Divide(), 2, POSITIVE)), "Exp Power Prod"),
]


def padded(x, begin, end, mode="constant"):
    return ops.Pad(pad_mode=mode), x, begin, end


MOVEMENTS = [
    ((ops.Gather(), X, [1, 2], 1), "Crop"),
    ((ops.Gather(), X, [0, 2], 1), "Gather"),
    ((ops.Gather(), X, [-3, 2, -1], -1), "Gather"),
    ((ops.Concat(axis=-1), np.zeros((2, 0), "f"), X), ""),
    ((ops.Slice(), X, [1], [2], [2], [1]), "Crop"),
    ((ops.Slice(), X, [0], [3], [2], [1]), "StridedSlice"),
    ((ops.Slice(), X, [1, 0], [2, 3], [5, 2], [0, 1]), "StridedSlice"),
    ((ops.Slice(), X, [2], [0], [-1], [1]), "Gather"),
    ((ops.Tile(), X, [1, 2]), "Tile"),
    ((ops.Tile(), INTEGERS, [1, 2]), "Gather"),
    (padded("f32[2,2,2]", [1, 0, 0], [0, 0, 1]), "Pad"),
    (padded(IMAGE, [0, 1, 0, 0], [0, 0, 0, 1]), "Pad"),
    (padded(IMAGE, [0, 0, 0, 0], [1, 0, 0, 0]), "Join"),
    (padded("f32[1,1,2,2,2]", [0, 0, 0, 0, 1], [0] * 5), "Join"),
    (padded(INTEGERS, [0, 1], [0, 0]), "Join"),
    (padded(X, [0, 2], [1, 0], "reflect"), "Pad"),
    (padded(X, [0, 3], [0, 0], "symmetric"), "Gather"),
    (padded(X, [0, 0], [0, 3], "symmetric"), "Gather"),
    (padded(X, [0, 5], [0, 0], "edge"), "Pad"),
    ((ops.GatherElements(axis=1), X, [[2], [-3]]), "GatherElements"),
    ((ops.GatherND(), X, [1, -1]), "GatherND"),
    ((ops.OneHot(axis=0), INTEGERS, 3, 4096.0, -1.0), "OneHot"),
    ((ops.OneHot(axis=-1), INTEGERS, 3, 2048, -2048), "OneHot Convert"),
]

RESIZES = [
    (resize(IMAGE, [8, 12], "nearest", nearest_mode="floor"), "Resample"),
    (resize(IMAGE, [8, 6], "nearest", nearest_mode="floor"), "Gather Gather"),
    (resize(IMAGE, [6, 8], "nearest", nearest_mode="floor"), "Gather Gather"),
    (resize(IMAGE, [4, 4, 8], "nearest", nearest_mode="floor"), "Gather Gather"),
    (resize("i32[1,1,2,2]", [4], "nearest", nearest_mode="floor"), "Gather"),
    (resize(IMAGE, [3, 7], "linear_onnx", "align_corners"), "Interp"),
    (resize(IMAGE, [4, 7], "linear_onnx", "align_corners"), "Interp"),
    (resize(IMAGE, [7, 4], "linear_onnx", "align_corners"), "Interp"),
    (resize(IMAGE, [4, 7], "linear", antialias=True), "Interp"),
    (resize(IMAGE, [3, 7], "linear"), "Interp"),
]

LAYERS = [
    ((ops.ReduceSum(), "f32[1,3,1]", [0, 2]), ""),
    ((ops.ReduceSum(), "f32[1,3,1]", [0, 1]), "ReduceSum"),
    ((ops.ReduceSum(), IMAGE, [2, 3]), "ReduceSum"),
    ((ops.ReduceMean(), IMAGE, [-1, 2]), "Pooling"),
    ((ops.ReduceMax(), IMAGE, [2, 3]), "Pooling"),
    ((ops.ReduceMax(), "i32[1,2,2,2]", [2, 3]), "ReduceMax"),
    ((ops.ReduceMax(), "f32[1,2,2,2,2]", [2, 3]), "ReduceMax"),
    ((ops.GRN(bias=0.5), X), "GRN"),
    ((ops.NormalizeL2(eps=0, eps_mode="max"), IMAGE, [1]), "Normalize"),
    ((ops.MVN(eps=0), IMAGE, [3]), "MVN"),
    ((ops.MVN(eps=0.5, normalize_variance=False), IMAGE, [2, 3]), "MVN"),
    (pool(ops.MaxPool, IMAGE, 2, 1, 1), "Pooling"),
    (pool(ops.AvgPool, IMAGE, 2, 2, 2, exclude_pad=False), "Pooling"),
    (pool(ops.MaxPool, "f32[1,2,3,3,3]", 2, 0, 0), "Pooling Pooling"),
    (pool(ops.AvgPool, "f32[1,2,3,3,3]", 2, 0, 0, exclude_pad=False), "PoolND"),
    ((ops.MatMul(), X, noise(1, 3, 2)), "Dense"),
    ((ops.MatMul(), X, noise(2, 3, 2)), "Tile GEMM"),
    ((ops.MatMul(), noise(2, 2), "f32[3,2,2]"), "GEMM"),
    ((ops.MatMul(transpose_a=True), "f32[2]", X), "GEMM"),
    ((ops.MatMul(transpose_a=True), X, X), "Transpose GEMM"),
    ((ops.MatMul(), "f32[2,3,2,2,3]", "f32[2,3,2,3,2]"), "GEMM"),
    (lstm(1, 1), "LSTMCell"),
    (lstm(1, 2, direction="reverse"), "LSTMCell"),
    ((ops.CTCGreedyDecoderSeqLen(), "f32[1,9,3]", [9]), "CTCGreedyDecoderSeqLen"),
    ((ops.CTCGreedyDecoderSeqLen(), "f32[1,9,3]", [9], 1), "CTCGreedyDecoderSeqLen"),
]


@pytest.mark.parametrize(
    ("expression", "stages"), [*ARITHMETIC, *GUARDS, *MOVEMENTS, *RESIZES, *LAYERS], ids=label
)
def test_an_op_becomes_the_cheapest_stages_that_compute_it(expression, stages):
    graph = graph_from(expression)
    program, inputs = lowered(graph), inputs_for(graph)
    assert names(program) == stages
    blob = emit(run_passes(program, PASSES, PROGRAM)).blob
    assert verify(blob)[0] == []
    assert_close(BlobRunner(blob, graph).run(inputs), mo.run(graph, inputs), 5e-3, strict=False)


@pytest.mark.parametrize(
    ("expression", "stages"),
    [
        ((ops.Add(), "f64[3]", FP32_MAX), "Power"),
        ((ops.Add(), "f64[3]", -2 * FP32_MAX), "Sum"),
        ((ops.Divide(), 2 / FP32_MAX, "f64[3]"), "Power"),
        ((ops.Divide(), 1 / FP32_MAX, "f64[3]"), "Power Power"),
        ((ops.Multiply(), X, [1, math.inf, 1]), "Scale"),
    ],
    ids=label,
)
def test_a_parameter_is_a_number_that_fp32_holds(expression, stages):
    assert names(lowered(graph_from(expression))) == stages


def test_a_bound_beyond_fp32_is_no_bound():
    stage = step_of((ops.Clamp(min=-FP32_MAX, max=2 * FP32_MAX), "f64[3]"), "Clamp").op
    assert stage == Clamp(-FP32_MAX, math.inf)


def test_both_halves_of_an_extreme_factor_fit_fp16():
    factors = [2.0**-28, 1, -(2.0**30)]
    steps = lowered(graph_from((ops.Multiply(), X, factors))).steps
    first, second = (step.inputs[1].data for step in steps[:2])
    assert (first * second).tolist() == factors
    assert np.abs([first, second]).min() >= FP16_MIN_NORMAL
    assert np.abs([first, second]).max() <= FP16_MAX


@pytest.mark.parametrize(
    ("size", "strides", "expected"),
    [
        ("3,5", [1, 2], [2, 2]),
        ("5,3", [2, 3], [2, 2]),
        ("3,3", [2, 3], [1, 1]),
        ("4,7", [2, 1], [2, 1]),  # with a stride of 1 there would be two rows
        ("5,6", [2, 3], [2, 3]),
        ("7,7", [2, 3], [2, 3]),
    ],
)
def test_an_axis_with_one_window_takes_the_stride_of_the_other(size, strides, expected):
    layer = step_of(pool(ops.MaxPool, f"f32[1,1,{size}]", 3, 0, 0, strides), "Pooling").op
    assert [window.stride for window in layer.windows] == expected


@pytest.mark.parametrize(
    ("flattened", "read"),
    [
        ((ops.Reshape(), "f32[2,2,2,1]", [2, 4]), (2, 2, 2, 1)),
        ((ops.Squeeze(), "f32[2,4,1,1]", [2, 3]), (2, 4, 1, 1)),
        ((ops.Reshape(), "f32[1,2,2,2]", [2, 4]), (2, 4)),
        ((ops.Reshape(), "f32[2,2,2]", [2, 4]), (2, 4)),
        ((ops.Reshape(), "f32[2,2,2,2]", [2, 2, 4]), (2, 2, 4)),
    ],
    ids=label,
)
def test_a_dense_layer_reads_the_image_that_was_flattened_for_it(flattened, read):
    assert step_of((ops.MatMul(), flattened, noise(4, 3)), "Dense").x.shape == read


@pytest.mark.parametrize(("batch", "stored"), [("2,3", (2, 3)), ("2,3,4", (2, 12))])
def test_a_matrix_product_has_two_batch_axes_at_most(batch, stored):
    operand = f"f32[{batch},2,2]"
    assert step_of((ops.MatMul(), operand, operand), "GEMM").y.shape == (*stored, 2, 2)


def test_a_sequence_of_one_step_is_the_stage_of_a_cell():
    weights = noise(8, 3), noise(8, 2), noise(8)
    cell = ops.LSTMCell(hidden_size=2), "f32[1,3]", "f32[1,2]", "f32[1,2]", *weights
    assert step_of(lstm(1, 1, direction="reverse"), "LSTMCell").op == step_of(cell, "LSTMCell").op


@pytest.mark.parametrize(("keep_top_k", "stated"), [(-1, 6), (0, 0), (1, 1)])
def test_detections_with_no_limit_are_limited_by_their_rows(keep_top_k, stated):
    stage = step_of(detection_output(keep_top_k=[keep_top_k]), "DetectionOutput").op
    assert stage.keep_top_k == stated


@pytest.mark.parametrize("results", [(0,), (0, 1)])
def test_the_scores_of_proposals_are_written_only_if_they_are_read(results):
    given = {"base_size": 8, "feat_stride": 8, "min_size": 4, "nms_thresh": 0.4}
    op = ops.Proposal4(pre_nms_topn=9, post_nms_topn=3, ratio=[1], scale=[1], **given)
    graph = graph_from((op, "f32[1,2,4,4]", "f32[1,4,4,4]", "f32[3]"), results)
    assert max(len(step.outputs) for step in lowered(graph).steps) == len(results)


def test_the_scratch_for_features_goes_by_the_area_of_a_level():
    op, regions, _ = roi_features(1)
    levels = (f"f32[1,2,{sides}]" for sides in ("1,6", "6,1", "2,3"))
    assert len({step_of((op, regions, x), "ROIFeatureExtractor").scratch.size for x in levels}) == 1


@pytest.mark.parametrize(
    ("limits", "stored"),
    [([2], [2, 0, 0]), ([2**62, 0.5, -1e30], [3, 0.5, -FP16_MAX]), ([1, 0.25, 9.0], [1, 0.25, 9])],
)
def test_nms_always_gets_three_limits_that_the_chip_can_hold(limits, stored):
    nms = ops.NonMaxSuppression(), "f32[1,3,4]", "f32[1,1,3]", *limits
    operands = step_of(nms, "StaticShapeNMS").inputs[2:]
    assert [limit.data.tolist() for limit in operands] == [[number] for number in stored]


def test_the_count_of_nms_is_the_number_of_its_rows():
    graph = graph_from((ops.NonMaxSuppression(), "f32[1,5,4]", "f32[1,1,5]", 2, 0.9, -1.0), [2])
    blob = emit(run_passes(lowered(graph), PASSES, PROGRAM)).blob
    assert vpu.Simulator(blob).run(inputs_for(graph))["y2"].tolist() == [2]


def stages_with_scratch(blob, kind):
    records = (record for record in blob.records if record.stage.name == kind)
    return {
        (record.stage, *(b.descriptor.element_count for r, b in record.operands() if r == "tmp"))
        for record in records
    }


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("detection_output", "DetectionOutput"),
        ("detection_output_corner", "DetectionOutput"),
        ("detectron_proposals", "ExpGenerateProposals"),
        ("detectron_roi_features", "ROIFeatureExtractor"),
        ("proposal", "Proposal"),
        ("region_yolo_v2", "RegionYolo"),
        ("region_yolo_v3", "RegionYolo"),
        ("roi_align", "ROIAlign"),
        ("dynamic_nms", "StaticShapeNMS"),
        ("normalize", "Normalize"),
        ("pool_3d", "PoolND"),
        ("resize_nearest", "Resample"),
    ],
)
@pytest.mark.filterwarnings("ignore::mo.console.Notice")
def test_parameters_and_scratch_sizes_are_those_of_intels_blob(case, kind):
    folder, model, options, _ = blob_case(case)
    theirs = stages_with_scratch(read(folder / "shave.blob"), kind)
    assert theirs
    ours = read(vpu.compile_model(model, hw=False, **options).to_bytes())
    assert stages_with_scratch(ours, kind) >= theirs
