"""What no stage computes is refused with its cause, even if no rewrite has dealt with it."""

import numpy as np
import pytest

from mo import ops
from mo.errors import Refusal, Unsupported
from mo.ir.types import FP32_MAX
from tests.support.expressions import (
    IMAGE,
    INTEGERS,
    X,
    cast,
    detection_output,
    graph_from,
    label,
    lrn,
    lstm,
    pool,
    resize,
    roi_features,
)
from tests.support.models import noise
from vpu.compiler import Settings
from vpu.compiler.lower import lower
from vpu.compiler.scan import Scan

PROPOSAL = ops.Proposal(
    base_size=8,
    feat_stride=8,
    min_size=4,
    nms_thresh=0.4,
    pre_nms_topn=9,
    post_nms_topn=3,
    ratio=[1],
    scale=[1],
)
BILINEAR_BINS = ops.PSROIPooling(output_dim=2, spatial_scale=1, mode="bilinear")
BY_SCALES = ops.Interpolate(
    mode="linear_onnx", shape_calculation_mode="scales", coordinate_transformation_mode="asymmetric"
)
SELECTION = cast((ops.NonZero(), X), "f32")
PRODUCT = ops.MatMul(), "f64[2,3]", np.ones((3, 2))


def causes(graph):
    try:
        lower(graph, Settings())
    except Refusal as refusal:
        return [blocker.cause for blocker in refusal.blockers]
    return []


REFUSED = {
    "the chip has no stage for Sin": [(ops.Sin(), X)],
    "the chip computes this on floats only, not on i32": [
        (ops.Relu(), INTEGERS),
        (ops.ReduceMean(), INTEGERS, [0]),
    ],
    "the chip's Gelu is the erf form": [(ops.Gelu(approximation_mode="TANH"), X)],
    "its constants are beyond FP32": [
        (ops.Power(scale=-2 * FP32_MAX), "f64[3]"),
        (ops.Power(shift=-2 * FP32_MAX), "f64[3]"),
    ],
    "the chip has no bf16": [cast(X, "bf16")],
    "the chip has no f8e4m3": [cast(X, "f8e4m3")],
    "the chip sums products in FP16, not in exact integers": [
        cast(PRODUCT, "i32"),
        cast((ops.Add(), PRODUCT, 1), "i32"),
    ],
    "the chip's windows slide over two or three axes": [
        pool(ops.MaxPool, "f32[1,1,4]", 2, 0, 0),
        pool(ops.MaxPool, "f32[1,1,2,2,2,2]", 2, 0, 0),
    ],
    "a window lies wholly in the padding": [
        pool(ops.MaxPool, IMAGE, 2, [0, 2], 0),
        pool(ops.MaxPool, IMAGE, 2, 0, [2, 0]),
        pool(ops.AvgPool, IMAGE, 2, 2, 0, exclude_pad=True),
    ],
    "its padding is negative": [
        (ops.Pad12(), X, [0, -1], [0, 1]),
        (ops.Pad12(), X, [1, 0], [-1, 0]),
    ],
    "the chip's Gather has no batch axes": [(ops.Gather(batch_dims=1), X, INTEGERS, 1)],
    "the chip's GatherND has no batch axes": [(ops.GatherND(batch_dims=1), X, "i32[2,1]")],
    "an index is out of range": [(ops.Gather(), X, [0, 3], 1), (ops.Gather(), X, [-4, 0], 1)],
    "the chip's ScatterUpdate works along the first axis": [
        (ops.ScatterUpdate(), X, [0], "f32[2,1]", 1)
    ],
    "the chip's scatters only overwrite": [
        (ops.ScatterElementsUpdate12(reduction="sum"), X, INTEGERS, X, 1)
    ],
    "its stage writes FP16, which cannot hold these integers": [
        (ops.OneHot(axis=0), INTEGERS, 3, 2049, 0),
        (ops.OneHot(axis=0), INTEGERS, 3, 1, -2049),
    ],
    "its stage takes the lengths as FP16": [(ops.ReverseSequence(), "f32[1,2049]", "i32[1]")],
    "its stage takes rank 4, over the axes [1] or [2, 3]": [lrn(X, [1]), lrn(IMAGE, [3])],
    "its stage takes windows of an odd size": [lrn(IMAGE, [1], size=2)],
    "its stage adds eps outside the root": [(ops.MVN(eps=0.5), IMAGE, [2, 3])],
    "its stage adds eps, and cannot take the maximum": [
        (ops.NormalizeL2(eps=0.5, eps_mode="max"), IMAGE, [1])
    ],
    "the chip's resizing has no padding": [
        resize(IMAGE, [8, 8], "nearest", pads_begin=[0, 0, 1, 0]),
        resize(IMAGE, [8, 8], "nearest", pads_end=[0, 0, 0, 1]),
    ],
    "the chip resizes images bilinearly": [
        resize(IMAGE, [8, 8], "cubic"),
        resize(X, [4, 6], "linear_onnx"),
        resize(IMAGE, [4, 8, 8], "linear"),
        resize(IMAGE, [3, 8], "linear", antialias=True),
    ],
    "the chip's bilinear resizing reads other positions": [
        resize(IMAGE, [8, 4], "linear_onnx", "half_pixel"),
        resize(IMAGE, [4, 8], "linear_onnx", "half_pixel"),
        (BY_SCALES, IMAGE, [6, 6], [1.6, 1.6], [2, 3]),
    ],
    "its stage has only the usual activations, and no clip": [
        lstm(1, 2, clip=1),
        lstm(1, 2, activations=["sigmoid", "relu", "tanh"]),
    ],
    "its stage runs in one direction": [lstm(1, 2, direction="bidirectional")],
    "its stage runs every sequence to the end": [lstm(1, 2, length=1)],
    "its stage always merges repeats": [
        (ops.CTCGreedyDecoder(ctc_merge_repeated=False), "f32[2,1,3]", "f32[2,1]")
    ],
    "its stage writes the classes as FP16": [(ops.CTCGreedyDecoder(), "f32[2,1,2051]", "f32[2,1]")],
    "its stage decreases labels only if the background is class 0": [
        detection_output(decrease_label_id=True, background_label_id=1)
    ],
    "its stage takes one image": [(PROPOSAL, "f32[2,2,4,4]", "f32[2,4,4,4]", "f32[3]")],
    "its stage only averages": [(BILINEAR_BINS, IMAGE, "f32[1,5]")],
    "its stage has no half-pixel shift": [roi_features(1, aligned=True)],
    "its stage takes 16 levels at most": [roi_features(17)],
    "its result has no elements": [(ops.Slice(), X, [0], [0], [1], [0])],
    "its rank is over 8": [(ops.Reshape(), X, [1] * 8 + [6])],
    "Softmax needs shapes that do not depend on the data": [(ops.Softmax(), SELECTION)],
}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [(expression, cause) for cause, expressions in REFUSED.items() for expression in expressions],
    ids=label,
)
def test_a_form_without_a_stage_is_refused(expression, cause):
    assert causes(graph_from(expression)) == [cause]


@pytest.mark.parametrize(
    "expression",
    [
        (ops.Power(scale=FP32_MAX, shift=-FP32_MAX), X),
        cast((ops.Add(), "f64[3]", 1), "i32"),
        cast(cast((ops.MatMul(), X, noise(3, 2)), "f64"), "i32"),
        cast(cast(PRODUCT, "f32"), "i32"),
        (ops.ReverseSequence(), "f32[1,2048]", "i32[1]"),
        (ops.CTCGreedyDecoder(), "f32[2,1,2050]", "f32[2,1]"),  # the last class is the blank
        (BY_SCALES, IMAGE, [6, 6], [1.5, 1.5], [2, 3]),
        detection_output(decrease_label_id=True),
        detection_output(background_label_id=1),
        roi_features(16),
        (ops.Relu(), "f32[1,1,1,1,1,1,1,2]"),
        (ops.Relu(), SELECTION),
    ],
    ids=label,
)
def test_a_form_just_within_the_limit_is_not(expression):
    assert causes(graph_from(expression)) == []


def test_the_stage_of_nms_gives_its_count_but_no_scores():
    op = ops.NonMaxSuppression(sort_result_descending=False)
    nms = op, "f32[1,3,4]", "f32[1,1,3]", 2
    assert causes(graph_from(nms, [0, 2])) == []
    assert causes(graph_from(nms, [1])) == ["its stage does not give result 1"]


def test_a_loop_is_refused_if_its_body_is():
    body = graph_from((ops.Sin(), "f32[1,3]"))
    scan = Scan(body=body, count=2, slice_axes=(0,), slice_steps=(1,), concat_axes=(0,))
    assert causes(graph_from((scan, X))) == ["its body cannot run as a loop"]


@pytest.mark.parametrize(
    ("expression", "summary"),
    [
        ((ops.Relu(), (ops.Sin(), X)), "1 node"),
        ((ops.Cos(), (ops.Relu(), (ops.Sin(), X))), "2 nodes"),
        ((ops.Gelu(approximation_mode="TANH"), (ops.Sin(), X)), "2 nodes"),
        ((ops.Add(), (ops.Sin(), SELECTION), "f32[1]"), "1 node"),
    ],
    ids=label,
)
def test_each_node_at_fault_is_counted_and_no_other(expression, summary):
    with pytest.raises(Refusal, match=f"^{summary} cannot run on the VPU\n"):
        lower(graph_from(expression), Settings())


@pytest.mark.parametrize(
    ("expression", "port"),
    [
        ((ops.Concat(axis=0), "f32[0]", "f32[2]"), 'input "x0" is f32[0]'),
        ((ops.Reshape(), "f32[1,1,1,1,1,1,1,1,2]", [2]), 'input "x0" is f32[1,1,1,1,1,1,1,1,2]'),
        ((ops.Const(value=np.zeros(0, "f")),), 'output "y0" is f32[0]'),
    ],
    ids=label,
)
def test_a_port_that_a_blob_cannot_describe_is_refused(expression, port):
    with pytest.raises(Unsupported) as error:
        lower(graph_from(expression), Settings())
    assert str(error.value) == f"{port}, but the VPU needs some elements and at most 8 axes"
