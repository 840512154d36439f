"""The types that ops infer and the operands that they refuse, on both sides of each condition.

An operand in quotes is an input of that type, by default f32. Any other is a constant.
"""

import re

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, ModelError
from mo.ir import DType, TensorType


def parameter(b, text):
    dtype, dims = re.fullmatch(r"(\w*)\[(.*)\]", text).groups()
    shape = tuple(None if dim == "?" else int(dim) for dim in dims.split(",") if dim)
    return b.parameter(f"x{len(b.inputs)}", TensorType(DType[dtype or "f32"], shape))


def inferred(op, *operands):
    b = Builder()
    node = b.node(op, *(parameter(b, x) if isinstance(x, str) else x for x in operands))
    return " ".join(str(value.type).removeprefix("f32") for value in node.outputs)


def body(inputs, outputs):
    """Each output is an input, by its position, or else a constant."""
    b = Builder()
    values = [parameter(b, text) for text in inputs.split()]
    results = [values[x] if type(x) is int else b.const(x) for x in outputs]
    return b.graph({f"y{index}": value for index, value in enumerate(results)})


def branches(then, otherwise):
    return ops.If(then_body=body(*then), else_body=body(*otherwise))


def loop(inputs, outputs, *axes):
    return ops.Loop(body=body(inputs, outputs), concat_axes=axes)


def pool(kernel=(2,), strides=(1,), **more):
    return ops.MaxPool(kernel=kernel, strides=strides, **more)


def detections(**more):
    given = {"num_classes": 2, "keep_top_k": [5], "nms_threshold": 0.5, "normalized": True}
    return ops.DetectionOutput(**given | more)


def resize(by, **more):
    return ops.Interpolate(mode="nearest", shape_calculation_mode=by, **more)


def deformable(**more):
    return ops.DeformableConvolution(strides=[1, 1], **more)


SSD = "[1,12]", "[1,6]", "[1,2,12]"
BOXES = "[1,5,4]", "[1,2,5]"
SIZES = [2, 3], [20, 30]
CELL = "[2,3]", "[2,4]", "[4,3]", "[4,4]", "[4]"
TAPS = "[1,2,3,3]", "[1,2,3,3]", "[3,2,1,1]"
PROPOSAL = ops.Proposal(
    base_size=8, pre_nms_topn=9, post_nms_topn=4, nms_thresh=0.5, feat_stride=8, min_size=1,
    ratio=[1], scale=[1],
)  # fmt: skip
PYRAMID = ops.ExperimentalDetectronROIFeatureExtractor(
    output_size=2, sampling_ratio=1, pyramid_scales=[4]
)
TRANSPOSED = ops.ConvolutionBackpropData(strides=[2])
CEIL = {"strides": [2], "rounding_type": "ceil"}
NORM = {"alpha": 1, "beta": 1, "bias": 1}
RANGE = ops.Range(output_type=DType.f32)

ACCEPTED = [
    (ops.PRelu(), "[2,?,4]", "[3]", "[2,?,4]"),
    (ops.PRelu(), "f16[2,3]", "[3]", "f16[2,3]"),
    (ops.Softmax(axis=0), "[3]", "[3]"),
    (ops.LogSoftmax(axis=-1), "[3]", "[3]"),
    (ops.Select(), "boolean[4]", "[?]", "[1]", "[4]"),
    (ops.Einsum(equation="ij,jk"), "[?,3]", "[?,4]", "[?,4]"),
    (ops.Einsum(equation="...a,...a->..."), "[2,1,3]", "[5,3]", "[2,5]"),
    (ops.Reshape(), "[?,4]", [-1, 2], "[?,2]"),
    (ops.Reshape(), "[2,0]", [0, 5], "[0,5]"),
    (ops.Reshape(), "[?,0]", [-1, 5], "[0,5]"),
    (ops.Reshape(special_zero=True), "[?,4,3]", [0, -1], "[?,12]"),
    (ops.Reshape(special_zero=True), "[0,4]", [0, 5], "[0,5]"),
    (ops.Squeeze(), "[1]", [0], "[]"),
    (ops.Squeeze(), "[?,3]", [0], "[3]"),
    (ops.Squeeze(), "[1,3,1]", "i64[1]", "[?,?]"),
    (ops.Unsqueeze(), "[3]", "i64[2]", "[?,?,?]"),
    (ops.Transpose(), "[2,3]", "i64[2]", "[?,?]"),
    (ops.Concat(axis=1), "[?,2]", "[3,4]", "[3,6]"),
    (ops.Broadcast(), "[3]", "i64[2]", "[?,3]"),
    (ops.Broadcast(), "[?]", [2, 1], "[2,1]"),
    (ops.Tile(), "[?,0]", "i64[2]", "[?,0]"),
    (ops.Pad(), "[2,3]", "i64[?]", [0, 0], "[?,?]"),
    (ops.Slice(), "[5,3]", "i64[1]", [4], [1], [0], "[?,3]"),
    (ops.StridedSlice(), "[5,3]", "i64[1]", [4], "[?,3]"),
    (ops.StridedSlice(shrink_axis_mask=[1]), "[1,3]", "i64[1]", [0], "[3]"),
    (ops.StridedSlice(shrink_axis_mask=[1, 1]), "[2,3]", [-2, 2], [0, 0], "[]"),
    (ops.StridedSlice(shrink_axis_mask=[1]), "[?,3]", [9], [0], "[3]"),
    (ops.Split(num_splits=1), "[3]", 0, "[3]"),
    (ops.Split(num_splits=2), "[?,3]", 0, "[?,3] [?,3]"),
    (ops.VariadicSplit(), "[3]", 0, [3, -1, 0], "[3] [0] [0]"),
    (ops.VariadicSplit(), "[?]", 0, [3, -1], "[3] [?]"),
    (ops.Gather(batch_dims=1), "[2,3]", "i32[2]", 1, "[2]"),
    (ops.GatherND(batch_dims=1), "[2,3]", "i32[2,1]", "[2]"),
    (ops.ScatterNDUpdate(), "[2,3]", "i32[5,?]", "[5]", "[2,3]"),
    (ops.ScatterElementsUpdate(), "[2]", "i32[1]", "[1]", "i64[?]", "[2]"),
    (ops.NonZero(), "[]", "i64[1,?]"),
    (ops.NonZero(), [1.0, 0.0, 2.0], "i64[1,2]"),
    (ops.ReduceSum(keep_dims=True), "[1,3]", "i64[1]", "[1,?]"),
    (ops.ReduceSum(), "[2,3]", "i64[2]", "[]"),
    (ops.TopK(axis=0), "[3]", 5, "[3] i32[3]"),
    (ops.Unique(), "[2,3]", "[?] i64[?] i64[6] i64[?]"),
    (ops.Unique(), "[2,3]", 1, "[2,?] i64[?] i64[3] i64[?]"),
    (ops.DFT(), "[3,4,2]", "i64[1]", [5], "[?,?,2]"),
    (ops.DFT(), "[3,4,2]", "i64[1]", "[3,4,2]"),
    (ops.DepthToSpace(mode="depth_first"), "[1,2,3]", "[1,2,3]"),
    (ops.ShuffleChannels(), "[1,3]", "[1,3]"),
    (ops.LRN(size=1, **NORM), "[1,3]", [1], "[1,3]"),
    (ops.GRN(bias=1), "[1,3]", "[1,3]"),
    (ops.GRN(bias=1), "[1,3,2]", "[1,3,2]"),
    (ops.ReorgYolo(stride=[1]), "[1,3,2,2]", "[1,3,2,2]"),
    (ops.ReorgYolo(stride=[2]), "[1,4,2,2]", "[1,16,1,1]"),
    (RANGE, 0.0, "[]", 1.0, "[?]"),
    (ops.Einsum(equation="ij->ji"), "[2,3]", "[3,2]"),
    (ops.ScatterNDUpdate(), "[2,3]", "i32[5,2]", "[5]", "[2,3]"),
    (ops.OneHot(axis=-1), "i32[3]", 2, 1.0, 0.0, "[3,2]"),
    (ops.PriorBox(fixed_size=[4], density=[256]), [1, 1], [9, 9], "[2,262144]"),
    (ops.ReorgYolo(stride=[2]), "[1,?,?,4]", "[1,?,?,2]"),
    (ops.ROIPooling(pooled_h=1, pooled_w=1), "f16[1,2,3,3]", "[?,5]", "f16[?,2,1,1]"),
    (pool(auto_pad="NOTSET", pads_begin=[1]), "[1,1,1]", "[1,1,1]"),
    (pool([3], **CEIL), "[1,1,2]", "[1,1,1]"),
    (pool([1], **CEIL), "[1,1,2]", "[1,1,2]"),
    (
        ops.MaxPool14(kernel=[1], strides=[2], rounding_type="ceil_torch"),
        "[1,1,2]",
        "[1,1,1] i64[1,1,1]",
    ),
    (TRANSPOSED, "[1,2,?]", "[2,3,2]", "[1,3,?]"),
    (ops.Convolution(strides=[1, 1]), "[1,2,5,5]", "[3,2,?,2]", "[1,3,?,4]"),
    (resize("scales"), "[4,?,3]", [0], [0.5, 2.0], [0, 1], "[2,?,3]"),
    (resize("sizes", pads_end=[1]), "[4,?,3]", [7], [1.0, 1.0], [1], "[5,7,3]"),
    (deformable(group=2), "[1,4,3,3]", "[1,2,3,3]", "[?,2,1,1]", "[1,?,3,3]"),
    (ops.RNNCell(hidden_size=4), "[?,3]", *CELL[1:], "[2,4]"),
    (ops.RNNCell(hidden_size=4), "[2,3]", "[?,4]", *CELL[2:], "[2,4]"),
    (detections(num_classes=1), "[1,12]", "[1,3]", "[1,2,12]", "[1,1,5,7]"),
    (detections(normalized=False), "[1,12]", "[1,6]", "[1,2,15]", "[1,1,5,7]"),
    (detections(keep_top_k=[0], top_k=0), "[2,?]", "[2,?]", "[1,2,12]", "[1,1,12,7]"),
    (ops.NonMaxSuppression(), *BOXES, "i64[?]", "i64[?,3] [?,3] i64[1]"),
    (ops.PriorBox(min_size=[1], aspect_ratio=[2, 2 + 1e-7]), *SIZES, "[2,48]"),
    (ops.PriorBox(min_size=[1], aspect_ratio=[2, 2.001]), *SIZES, "[2,72]"),
    (branches(("[2] [3]", [0]), ("[2] [3]", [1])), "boolean[1]", "[2]", "[?]", "[?]"),
    (branches(("[2]", [0]), ("[2]", [0])), "boolean[?]", "[2]", "[2]"),
    (loop("i32[] [2]", [True, 1], 0), 3, True, "[2]", "[6]"),
    (loop("i64[] [2]", [False, 1], 0), 3, True, "[2]", "[2]"),
    (loop("i64[] [2]", [False, 1], 0), 0, True, "[2]", "[0]"),
    (loop("i64[] [2]", [True, 1], 0), -1, True, "[2]", "[?]"),
    (loop("i64[] [2]", [True, 1], 0), "i64[]", False, "[2]", "[0]"),
    (loop("i64[] [2,3]", [True, 1, 1], -1), 3, "boolean[]", "[2,3]", "[2,3] [2,?]"),
]

REFUSED = [
    (ops.Add(), "[2]", "i32[2]", r"one element type, but are f32\[2\] and i32\[2\]"),
    (ops.Sqrt(), "i32[2]", "must hold floats"),
    (ops.Power(), "i32[2]", "cannot keep i32 exact"),
    (ops.Clamp(min=2, max=1), "[2]", "not at most max"),
    (ops.PRelu(), "[2,1]", "[2,3]", "does not broadcast to"),
    (ops.PRelu(), "[2]", "f16[2]", "one element type"),
    (ops.Swish(), "i32[2]", "must hold floats"),
    (ops.Swish(), "[2]", "i32[]", "one element type"),
    (ops.Swish(), "[2]", "[2]", "one element"),
    (ops.Selu(), "[2]", "[1]", "[2]", "one element"),
    (ops.Softmax(axis=-1), "[2]", "counted from the front"),
    (ops.Softmax(axis=1), "[2]", "axis 1 is out of range for rank 1"),
    (ops.LogSoftmax(axis=-2), "[2]", "out of range"),
    (ops.LogSoftmax(axis=0), "i32[2]", "must hold floats"),
    (ops.LogicalAnd(), "[2]", "[2]", "booleans are needed"),
    (ops.LogicalNot(), "[2]", "booleans are needed"),
    (ops.Select(), "[2]", "[2]", "[2]", "booleans are needed"),
    (ops.Select(), "boolean[2]", "[1]", "[1]", "larger than the choices"),
    (ops.BitwiseAnd(), "[2]", "[2]", "must hold integers"),
    (ops.BitwiseNot(), "[2]", "must hold integers"),
    (ops.FakeQuantize(levels=1), "[2]", 0, 1, 0, 1, "at least 2 levels"),
    (ops.MatMul(), "[]", "[2]", "scalar"),
    (ops.MatMul(), "[2]", "[]", "scalar"),
    (ops.Einsum(equation="i,i"), "[2]", "does not fit"),
    (ops.Einsum(equation="ij"), "[2]", "does not fit"),
    (ops.Einsum(equation="i1"), "[2,2]", "does not fit"),
    (ops.Einsum(equation="i->ii"), "[2]", "does not fit"),
    (ops.Einsum(equation="i->j"), "[2]", "does not fit"),
    (ops.Reshape(), "[4]", [-1, -1], "cannot reshape"),
    (ops.Reshape(), "[4]", [-2, 2], "cannot reshape"),
    (ops.Reshape(), "[4]", [3, -1], r"cannot reshape \[4\] to \[3,-1\]"),
    (ops.Reshape(), "[4]", [0, -1], "cannot reshape"),
    (ops.Reshape(), "[4]", [5], "cannot reshape"),
    (ops.Reshape(special_zero=True), "[4]", [4, 0], "cannot reshape"),
    (ops.Reshape(special_zero=True), "[1,4]", [0, 5], "cannot reshape"),
    (ops.Reshape(special_zero=True), "[0,2,4]", [-2, 0], "cannot reshape"),
    (ops.Reshape(), "[4]", "i64[?]", "rank would depend"),
    (ops.Squeeze(), "[1]", [], "cannot squeeze 0 axes"),
    (ops.Squeeze(), "[1]", "i64[2]", "cannot squeeze 2 axes"),
    (ops.Squeeze(), "[1,2]", [0, 1], "not all of size 1"),
    (ops.Unsqueeze(), "[2]", [0, -3], "axis is repeated"),
    (ops.Transpose(), "[2,3]", [0, 0], "not an order"),
    (ops.Concat(axis=0), "[2]", "[2]", "[2,1]", "ranks differ"),
    (ops.Broadcast(), "[3]", [1], "cannot broadcast"),
    (ops.Tile(), "[3]", [-1], "negative size"),
    (ops.Pad(), "[3]", [0], [-1], "version 12"),
    (ops.Pad(), "[3]", [0, 0], [0, 0], "the rank of"),
    (ops.Pad(), "[3]", [0], [1], "[1]", "the constant must have rank 0"),
    (ops.Pad(), "[3]", [0], [1], "i32[]", "one element type"),
    (ops.Slice(), "[3]", [0], [1], [0], [0], "a step is 0"),
    (ops.Slice(), "[3]", [0, 0], [1], [1], [0], "lengths of the bounds"),
    (ops.StridedSlice(), "[3]", [0], [1], [0], "a stride is 0"),
    (ops.StridedSlice(), "[3,3]", [0], [1], [1, 1], "lengths of the bounds"),
    (ops.StridedSlice(), "[3]", [0, 0], [1, 1], "do not fit rank 1"),
    (ops.StridedSlice(ellipsis_mask=[1, 1]), "[3]", [0, 0], [1, 1], "do not fit rank 1"),
    (ops.StridedSlice(shrink_axis_mask=[1]), "[3]", [3], [0], "index 3 is outside"),
    (ops.StridedSlice(shrink_axis_mask=[1]), "[3]", [-4], [0], "index -4 is outside"),
    (ops.Split(num_splits=2), "[3]", 0, "no 2 equal parts"),
    (ops.Split(num_splits=0), "[3]", 0, "no 0 equal parts"),
    *(
        (ops.VariadicSplit(), "[3]", 0, lengths, "do not add up")
        for lengths in ([], [1, 1], [4, -1], [-1, -1], [5, -2])
    ),
    (ops.Gather(), "[3]", "[1]", 0, "must be integers"),
    (ops.Gather(batch_dims=1), "[3,3]", "i32[3]", 0, "batch_dims 1 does not fit"),
    (ops.Gather(batch_dims=1), "[3,3]", "i32[]", 1, "batch_dims 1 does not fit"),
    (ops.Gather(batch_dims=-1), "[3,3]", "i32[3]", 1, "batch_dims -1 does not fit"),
    (ops.GatherElements(axis=0), "[3]", "[3]", "cannot index"),
    (ops.GatherElements(axis=0), "[3,2]", "i32[3,1]", "sizes of axis 1"),
    (ops.GatherND(), "[3]", "[1]", "does not hold coordinates"),
    (ops.GatherND(batch_dims=1), "[3,3]", "i32[1]", "does not hold coordinates"),
    (ops.GatherND(batch_dims=1), "[3,3]", "i32[3,2]", "does not hold coordinates"),
    (ops.ScatterUpdate(), "[3]", "[1]", "[1]", 0, "must be integers"),
    (ops.ScatterElementsUpdate(), "[3]", "i32[1,1]", "[1,1]", 0, "cannot index"),
    (ops.ScatterElementsUpdate(), "[3]", "i32[1]", "[1]", [0, 0], "not one number"),
    (ops.ScatterElementsUpdate(), "[3]", "i32[1]", "[1]", 1, "out of range"),
    (ops.ScatterNDUpdate(), "[3]", "i32[]", "[]", "does not hold coordinates"),
    (ops.ScatterNDUpdate(), "[3]", "i32[2]", "[]", "does not hold coordinates"),
    (ops.ReduceSum(), "[3]", "i64[2]", "cannot reduce 2 axes"),
    (ops.CumSum(), "[3]", 1, "out of range"),
    (ops.TopK(axis=0), "[3]", [1], "k must be a scalar"),
    (RANGE, [0.0], 1.0, 1.0, "each bound must have rank 0"),
    (RANGE, 0.0, np.inf, 1.0, "not finite"),
    (ops.Range(output_type=DType.i32), 0.0, 1.0, 0.5, "the step is 0"),
    (ops.OneHot(axis=0), "[3]", 2, 1.0, 0.0, "must be integers"),
    (ops.OneHot(axis=0), "i32[3]", 2.0, 1.0, 0.0, "must be integers"),
    (ops.OneHot(axis=0), "i32[3]", 2, [1.0], 0.0, "must have rank 0"),
    (ops.DFT(), "[3,3]", [0], "last axis and 2"),
    (ops.DFT(), "[3,2]", [1], [4], "out of range"),
    (ops.DepthToSpace(mode="depth_first"), "[1,4]", "no blocks"),
    (ops.DepthToSpace(mode="depth_first", block_size=0), "[1,4,1]", "no blocks"),
    (ops.ShuffleChannels(group=0), "[1,4]", "does not divide by 0"),
    (ops.ReverseSequence(seq_axis=-2), "[2,2]", [1, 1], "on one axis"),
    (ops.MVN(eps=1), "i32[2]", [0], "must hold floats"),
    (ops.MVN(eps=1), "[2]", [1], "out of range"),
    (ops.LRN(size=0, **NORM), "[1,3]", [1], "must be positive"),
    (ops.GRN(bias=1), "[1,1,1,1,1]", "rank 2 or 3 or 4"),
    (ops.ReorgYolo(stride=[1, 2]), "[1,4,2,2]", "one positive stride"),
    (ops.ReorgYolo(stride=[0]), "[1,4,2,2]", "one positive stride"),
    (ops.RegionYolo(coords=4, classes=1, num=1), "[1,6,2]", "must have rank 4"),
    (ops.GridSample(), "[1,1,2,2]", "[1,2,2,3]", "grid point"),
    (ops.Convolution(strides=[1]), "[1,1,2]", "[1,1]", "the weights must have rank 3"),
    (ops.ExperimentalDetectronPriorGridGenerator(), "[1,4]", "[1,1,2]", "[1,1,4,4]", "the map"),
    (ops.ExperimentalDetectronPriorGridGenerator(), "[1,4]", "[1,1,2,2]", "[4,4]", "the image"),
    (ops.SpaceToBatch(), "[1,4]", [1, 1], [0, -1], [0, 0], "none may be negative"),
    (ops.ROIPooling(pooled_h=1, pooled_w=0), "[1,2,3,3]", "[1,5]", "must be positive"),
    (ops.ROIPooling(pooled_h=1, pooled_w=1), "[1,2,3,3]", "i32[1,5]", "one element type"),
    (pool(pads_end=[-1]), "[1,1,4]", "must not be negative"),
    (pool((), ()), "[1,1]", "do not all fit"),
    (pool([4], **CEIL), "[1,1,2]", "larger than the padded"),
    (ops.MaxPool8(kernel=[1], strides=[1], axis=3), "[1,1,2]", "out of range"),
    (TRANSPOSED, "[1,2,3]", "[2,3,2]", [6, 6], "does not fit"),
    (TRANSPOSED.replace(output_padding=[0, 0]), "[1,2,3]", "[2,3,2]", "does not fit"),
    (resize("scales"), "[4]", [1], [0.0], [0], "must be positive"),
    (resize("scales"), "[4]", [1], [np.inf], [0], "must be positive"),
    (resize("sizes"), "[4,4]", [1, 1], [1.0], [0], "counts of axes and targets"),
    (deformable(group=2), *TAPS, "do not divide into 2 groups"),
    (deformable(deformable_group=0), *TAPS, "do not divide"),
    (ops.RNNCell(hidden_size=4), *CELL[:-1], "two matrices and a bias"),
    (ops.RNNCell(hidden_size=4), *CELL[:-1], "f16[4]", "one element type"),
    (ops.RNNCell(hidden_size=4, activations=[]), *CELL, "needs 1 activations"),
    (detections(), *SSD, "[1,6]", "3 or 5 operands"),
    (detections(keep_top_k=[]), *SSD, "keep_top_k"),
    (detections(num_classes=0), *SSD, "a class"),
    (PROPOSAL, "[1,2,3,3]", "[1,4,3,3]", "[2]", "3 or 4 values"),
    (ops.NonMaxSuppression(), *BOXES, 1, 0.5, 0.5, 0.0, 0.0, "at most four"),
    (ops.NonMaxSuppression(), *BOXES, 1, [0.5, 0.5], "single values"),
    (PYRAMID, "[1,4]", "at least one level"),
    (PYRAMID, "[1,4]", "[1,1,2,2]", "[1,1,1,1]", "a scale for each"),
    (ops.PriorBox(variance=[1, 1]), *SIZES, "0, 1 or 4 variances"),
    (ops.PriorBox(), [1, 1, 1], [1, 1, 1], "lengths of the sizes"),
    (ops.PriorBox(aspect_ratio=[2, 0]), *SIZES, "must be positive"),
    (ops.PriorBox(fixed_size=[4]), *SIZES, "needs a density"),
    (ops.PriorBox(fixed_size=[4], density=[1], min_size=[2]), *SIZES, "miscounts"),
    (ops.PriorBox(fixed_size=[4], density=[1], fixed_ratio=[1, 2]), *SIZES, "miscounts"),
    (ops.PriorBox(fixed_size=[4, 4], density=[1, 256]), *SIZES, "more than 65,536 boxes"),
    (ops.PriorBox(fixed_size=[4], density=[182], aspect_ratio=[2]), *SIZES, "more than 65,536"),
    (ops.PriorBoxClustered(width=[1], height=[]), *SIZES, "widths and heights"),
    (branches(("[2]", [0]), ("[2]", [0])), "boolean[2]", "[2]", "must be one boolean"),
    (branches(("[2]", [0]), ("[2]", [0])), "[]", "[2]", "must be one boolean"),
    (branches(("[2]", [0]), ("[2]", [0])), "boolean[]", "number 1, but 0 are given"),
    (branches(("[2]", [0]), ("[3]", [0])), "boolean[]", "[2]", r"is f32\[3\], but is given"),
    (branches(("[2]", [0]), ("[2]", [0, 0])), "boolean[]", "[2]", "1 outputs and the other 2"),
    (branches(("[]", [0]), ("[]", [True])), "boolean[]", "[]", "cannot be both"),
    (loop("", [True]), 1, True, "do not match"),
    (loop("i64[]", [True], 0), 1, True, "do not match"),
    (loop("i64[]", [True, 0]), 1, True, "do not match"),
    (loop("i64[]", [True]), 1.0, True, "the count must be one i64"),
    (loop("i64[]", [1.0]), 1, True, "the condition must be one boolean"),
    (loop("i64[] [2]", [True, 1]), 1, True, "[3]", "one of the body's inputs"),
    (loop("i64[] [2]", [True, 1.0]), 1, True, "[2]", "one of the carried values"),
]


def name(row):
    return type(row[0]).__name__


@pytest.mark.parametrize("row", ACCEPTED, ids=name)
def test_the_inferred_type_keeps_every_size_that_is_known(row):
    assert inferred(*row[:-1]) == row[-1]


@pytest.mark.parametrize("row", REFUSED, ids=name)
def test_what_breaks_an_ops_definition_is_refused_with_its_cause(row):
    with pytest.raises(ModelError, match=row[-1]):
        inferred(*row[:-1])


def test_an_input_has_no_negative_size():
    assert inferred(ops.Parameter(shape=(0, None), element_type=DType.f32)) == "[0,?]"
    with pytest.raises(InvalidOp, match=r"the shape \[2, -1\] has a negative size"):
        inferred(ops.Parameter(shape=(2, -1), element_type=DType.f32))


@pytest.mark.parametrize("count", [0, 2])
def test_a_loop_gives_pieces_of_the_right_shape_even_if_it_never_runs(count):
    b = Builder()
    op = loop("i64[1] [4] [2,3,5] [?,1]", [True, 1, 2, 3, 0], -2, 1, 0)
    operands = [parameter(b, text) for text in ("i64[]", "boolean[]", "[4]", "[2,3,5]", "[?,1]")]
    graph = b.graph(dict(zip("abcd", b.node(op, *operands).outputs, strict=True)))
    arrays = count, True, np.ones(4), np.ones((2, 3, 5)), np.ones((0, 1))
    results = mo.run(graph, dict(zip(b.inputs, arrays, strict=True)))
    assert [y.shape for y in results.values()] == [(4,), (2, 3 * count, 5), (0, count), (count,)]
    assert results["d"].tolist() == list(range(count))
