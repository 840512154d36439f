"""Forms of MXNet's ops that no recorded case has, and the ones that are refused."""

import numpy as np
import pytest

from mo.front.mxnet import boxes
from mo.ir import limits
from tests.support.frameworks import Importer, Node, counting, fed, fixed, node_id, write_mxnet
from tests.support.models import noise, op_names

X, IMAGE, ROIS = np.float32([[3, 9, 1], [7, 2, 8]]), counting(1, 2, 4, 6), noise(1, 5)
CUBE = noise(2, 3, 4)


@pytest.fixture
def mxnet(tmp_path):
    return Importer(write_mxnet, tmp_path)


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def reshaped(*shape, **attributes):
    return Node("Reshape", IMAGE, **attributes), IMAGE.reshape(shape)


def decoded(clip, growth):
    ones, half = np.ones((1, 1, 4), "f"), np.exp(growth) / 2
    return Node("_contrib_box_decode", ones, ones, clip=clip), [[[2 - half] * 2 + [2 + half] * 2]]


def priors(steps, ys):
    node = Node("_contrib_MultiBoxPrior", counting(1, 1, 2, 1), sizes=(0.5,), steps=steps)
    return node, [[[0, y - 0.25, 1, y + 0.25] for y in ys]]


def sliced(begin, end, step):
    return Node("slice", counting(5), begin=(begin,), end=(end,), step=(step,)), counting(5)[
        begin:end:step
    ]


MEANINGS = [
    (Node("topk", X, axis=None, k=2, ret_typ="both", outputs=2), ([9, 8], [1, 5])),
    (Node("topk", X, k=0, ret_typ="value"), [[9, 3, 1], [8, 7, 2]]),
    (Node("topk", np.float32([1, 5, 5, 1]), k=4), [1, 2, 0, 3]),
    (Node("elemwise_div", np.int32([-7, 7]), np.int32([2, 2])), np.int32([-3, 3])),
    (Node("sum", X, axis=(), exclude=True), [30]),
    (Node("dot", CUBE, fixed(counting(4, 2))), CUBE @ counting(4, 2)),
    (Node("dot", X, X, transpose_a=True), X.T @ X),
    (Node("SoftmaxOutput", CUBE), softmax(CUBE, (1, 2))),
    (Node("SoftmaxOutput", CUBE, preserve_shape=True), softmax(CUBE, 2)),
    (Node("SoftmaxActivation", CUBE), softmax(CUBE, 2)),
    reshaped(1, 16, 3, target_shape=(7, 0, 3), keep_highest=True),
    reshaped(2, 8, 3, target_shape=(2, 0, 3)),
    reshaped(1, 2, 1, 4, 6, shape=(0, 0, -4, -1, 4, 0)),
    reshaped(1, 2, 4, 2, 3, shape=(0, 0, 0, -4, 2, -1)),
    reshaped(1, 2, 4, 2, 3, shape=(1, 0, 0, -4, 2, 3)),
    reshaped(2, 4, 6, shape=(-3, -2)),
    reshaped(2, 4, 6, shape=(-3, 0, 0)),
    reshaped(1, 2, 4, 2, 3, shape=(-1, 0, 0, -4, 2, -1)),
    (
        Node("FullyConnected", CUBE, fixed(np.ones((1, 12), "f")), num_hidden=1),
        CUBE.sum((1, 2))[:, None],
    ),
    reshaped(1, 2, 1, 4, 6, shape=(-1, 0, -4, -1, 4, 0)),
    (Node("Reshape", CUBE, target_shape=(7, 0), keep_highest=True), CUBE.reshape(2, 12)),
    (Node("squeeze", np.float32([[5]])), [5]),
    (Node("gather_nd", X, [1, 2]), [8]),
    (Node("_ones", shape=(0, 2)), [[1, 1]]),
    (Node("_arange", start=3), [0, 1, 2]),
    (Node("take", X, [-1, 5], axis=1), [[3, 1], [7, 8]]),
    (Node("Embedding", np.float32([-1, 5]), fixed(X), input_dim=2, output_dim=3), X),
    (Node("broadcast_to", X[:1], shape=(2, 0)), X[[0, 0]]),
    (Node("broadcast_like", X[:1, :1], X, lhs_axes=1, rhs_axes=1), [[3, 3, 3]]),
    (Node("_rnn_param_concat", IMAGE, IMAGE), np.concatenate([IMAGE, IMAGE], 1)),
    (Node("Crop", IMAGE, h_w=(1, 1)), IMAGE[..., :1, :1]),
    (Node("Crop", IMAGE, h_w=(3, 6), offset=(1, 0)), IMAGE[:, :, 1:]),
    (Node("Crop", fed(IMAGE, 2, 3), h_w=(2, 2), center_crop=True), IMAGE[..., 1:3, 2:4]),
    sliced(None, None, 1),
    sliced(None, None, -1),
    sliced(None, None, None),
    (Node("Pooling", IMAGE, kernel=(2, 2)), IMAGE[..., 1:, 1:]),
    (
        Node("Pooling", fed(IMAGE, 2), kernel=(3, 3), stride=(2, 2), pooling_convention="full"),
        IMAGE[:, :, 2:][..., [2, 4, 5]],
    ),
    (Node("_contrib_AdaptiveAvgPooling2D", IMAGE), IMAGE.mean((2, 3), keepdims=True)),
    (Node("_contrib_BilinearResize2D", IMAGE, noise(1, 1, 2, 6), mode="like"), IMAGE[:, :, ::3]),
    (
        Node("_contrib_BilinearResize2D", IMAGE, height=2, width=6, scale_width=2),
        IMAGE[:, :, ::3],
    ),
    decoded(0, 1),
    decoded(0.5, 0.5),
    priors((0.25, 1), [0.125, 0.375]),
    priors((0.25, 0), [0.25, 0.75]),
]


@pytest.mark.parametrize(("node", "expected"), MEANINGS, ids=node_id)
def test_meaning(mxnet, node, expected):
    mxnet.assert_gives(node, expected)


# Class, score and corners. The second box is half of the first, and the third lies apart.
ROWS = np.float32([[0, 0.9, 0, 0, 4, 2], [1, 0.8, 0, 0, 2, 2], [1, 0.8, 5, 5, 6, 6]])


@pytest.mark.parametrize(
    ("attributes", "kept"),
    [
        ({}, [0, 2]),
        ({"topk": 0}, [0, 2]),
        ({"topk": 1}, [0]),
        ({"topk": 9}, [0, 2]),
        ({"overlap_thresh": 0.6}, [0, 1, 2]),
        ({"id_index": 0}, [0, 1, 2]),
        ({"id_index": 0, "force_suppress": True}, [0, 2]),
        ({"id_index": 0, "background_id": 0}, [1, 2]),
        ({"background_id": 2}, [0, 2]),
        ({"in_format": "center", "out_format": "center"}, [0, 2]),
    ],
    ids=str,
)
def test_which_boxes_survive(mxnet, attributes, kept):
    node = Node("_contrib_box_nms", ROWS, overlap_thresh=0.4).stating(**attributes)
    mxnet.assert_gives(node, np.float32([*ROWS[kept], *[[-1] * 6] * (3 - len(kept))]))


@pytest.mark.parametrize(
    ("form", "places"),
    [
        ("center", [[4, 4, 2, 2], [6, 4, 2, 2], [4.2, 4, 2, 2]]),
        ("corner", [[3, 3, 5, 5], [5, 3, 7, 5], [3.2, 3, 5.2, 5]]),
    ],
)
def test_boxes_that_only_touch_both_stay(mxnet, form, places):
    rows = np.float32(np.column_stack([[0, 0, 0], [0.9, 0.8, 0.7], places]))
    forms = {"in_format": form, "out_format": form}
    node = Node("_contrib_box_nms", rows, overlap_thresh=0.1, **forms)
    mxnet.assert_gives(node, np.float32([*rows[:2], [-1] * 6]))


@pytest.mark.parametrize(("topk", "count"), [(0, 3), (1, 1), (2, 2), (9, 3)])
def test_detections_past_nms_topk_are_rows_of_minus_one(mxnet, topk, count):
    anchors = np.float32([[[at, at, at + 0.25, at + 0.25] for at in (0, 0.3, 0.6)]])
    scores = np.float32([[[0.1, 0.2, 0.3], [0.9, 0.8, 0.7]]])
    node = Node("_contrib_MultiBoxDetection", scores, np.zeros((1, 12), "f"), anchors)
    rows = np.column_stack([[0, 0, 0], scores[0, 1], anchors[0]])
    rows[count:] = -1
    mxnet.assert_gives(node.stating(nms_topk=topk), rows[None])


def proposals(height, width, zoom=1, **attributes):
    """One anchor of 16x16 in each of three cells, side by side. The last scores best."""
    scores = np.float32([[[[0, 0, 0]], [[0.25, 0.5, 0.75]]]])
    operands = scores, np.zeros((1, 4, 1, 3), "f"), np.float32([[height, width, zoom]])
    settings = {"scales": (1,), "ratios": (1,), "rpn_post_nms_top_n": 3, "output_score": True}
    return Node("_contrib_Proposal", *operands, outputs=2, **settings | attributes)


@pytest.mark.parametrize(
    ("node", "cells", "scores"),
    [
        (proposals(16, 48, rpn_pre_nms_top_n=0), [2, 1, 0], [0.75, 0.5, 0.25]),
        (proposals(16, 48, rpn_pre_nms_top_n=1), [2, 2, 2], [0.75] * 3),
        (proposals(16, 48, rpn_pre_nms_top_n=2), [2, 1, 2], [0.75, 0.5, 0.75]),
    ],
    ids=node_id,
)
def test_proposals_are_the_best_few_repeated(mxnet, node, cells, scores):
    regions = [[0, 16 * cell, 0, 16 * cell + 15, 15] for cell in cells]
    mxnet.assert_gives(node, (regions, np.c_[scores]))


def test_small_proposals_are_widened_and_those_past_the_image_rank_last(mxnet):
    widened = [[0, left - 16, -16, left + 31, 31] for left in (0, 16, 32)]
    mxnet.assert_gives(proposals(16, 48, zoom=2), (widened, [[-1]] * 3))
    clipped = [[0, 16, 0, 31, 15], [0, 0, 0, 15, 15], [0, 32, 0, 39, 15]]
    mxnet.assert_gives(proposals(16, 40, rpn_min_size=1), (clipped, [[0.5], [0.25], [-1]]))


@pytest.mark.parametrize("op", ["SoftmaxOutput", "softmax"])
def test_a_softmax_of_a_matrix_is_one_op(mxnet, op):
    assert op_names(mxnet.graph(Node(op, X))) == ["Softmax"]


def layer(op, weights, *more, **attributes):
    operands = [IMAGE, noise(1, 2, 4, 6)] if "Deformable" in op else [IMAGE]
    return Node(op, *operands, fixed(weights), *more, kernel=(1, 1), num_filter=3, **attributes)


def recurrent(parameters, x=CUBE, **attributes):
    settings = {"state_size": 1, "num_layers": 1, "mode": "rnn_tanh"}
    return Node("RNN", x, parameters, noise(1, 3, 1), **settings, **attributes)


KERNELS, PAIR = noise(3, 2, 1, 1), fixed(noise(2))
ALIGN = Node("_contrib_ROIAlign", IMAGE, ROIS, pooled_size=(1, 1), spatial_scale=1)
FULL = Node("Pooling", IMAGE, pooling_convention="full")
REFUSALS = [
    (layer("Convolution", noise(4, 2, 1, 1)), r"weight is \[4,2,1,1\].*needs \[3,2,1,1\]"),
    (layer("Deconvolution", noise(2, 4, 1, 1)), r"weight is \[2,4,1,1\].*needs \[2,3,1,1\]"),
    (layer("_contrib_DeformableConvolution", noise(4, 2, 1, 1)), r"needs \[3,\?,1,1\]"),
    (layer("Convolution", KERNELS, PAIR), r"bias is \[2\].*needs \[3\]"),
    (layer("Convolution", KERNELS, layout="NHWC"), "layout NHWC"),
    (layer("_contrib_DeformableConvolution", KERNELS, layout="NHWC"), "layout NHWC"),
    (Node("Pooling", IMAGE, kernel=(1, 1), layout="NHWC"), "layout NHWC"),
    (Node("Pooling", IMAGE, kernel=(1, 1), pool_type="lp"), "lp pooling"),
    (Node("Pooling", IMAGE, kernel=(1, 1), pooling_convention="same"), '"same" rule'),
    (FULL.stating(kernel=(1, 1), stride=(2, 2)), "last window lies wholly outside"),
    (Node("BatchNorm", IMAGE, PAIR, PAIR, PAIR, [1.0]), r"variance is \[1\].*needs \[2\]"),
    (Node("GroupNorm", IMAGE, PAIR, PAIR), r"gamma is \[2\].*needs \[1\]"),
    (Node("_contrib_BilinearResize2D", IMAGE, mode="odd_scale"), 'mode "odd_scale"'),
    (Node("LRN", IMAGE, nsize=2), "must be odd"),
    (Node("Activation", X, act_type="mish"), 'activation "mish"'),
    (Node("LeakyReLU", X, act_type="prelu"), 'activation "prelu"'),
    (Node("Dropout", X, mode="always"), "random"),
    (Node("Cast", X, dtype="float8"), 'no element type "float8"'),
    (Node("topk", X, ret_typ="mask"), "a mask as the result"),
    (Node("dot", X, noise(3, 3, 2)), "first axis of a tensor"),
    (Node("dot", noise(3, 3, 3), X.T, transpose_a=True), "first axis of a tensor"),
    (Node("Crop", IMAGE, h_w=(3, 6), offset=(2, 0)), "does not fit"),
    (Node("Crop", IMAGE, h_w=(3, 6), offset=(-1, 0)), "does not fit"),
    (Node("Crop", IMAGE), "needs a second input, or a positive h_w"),
    (Node("_arange", start=0, infer_range=True), "whose end MXNet infers"),
    (Node("_contrib_box_nms", ROWS, in_format="center"), "change of the boxes' format"),
    (Node("_contrib_box_decode", noise(1, 4), noise(1, 4), format="edge"), 'format "edge"'),
    (proposals(16, 48, iou_loss=True), "IoU loss"),
    (proposals(16, 48, scales=(1, 2)), "one image and 2 anchors"),
    (Node("_contrib_MultiBoxDetection", CUBE, X, X, background_id=1), "other than class 0"),
    (ALIGN.stating(aligned=True), "unaligned form"),
    (ALIGN.stating(position_sensitive=True), "unaligned form"),
    (
        Node(
            "_contrib_PSROIPooling", IMAGE, ROIS,
            spatial_scale=1, output_dim=2, pooled_size=2, group_size=1,
        ),
        "group size other than",
    ),
    (recurrent(noise(7)), "constant weights"),
    (recurrent(fixed(noise(7)), use_sequence_length=True), "whole sequences"),
    (recurrent(fixed(noise(7)), fed(CUBE, 2)), "a fixed depth"),
    (recurrent(fixed(noise(8))), "8 parameters, but the layer needs 7"),
]  # fmt: skip


@pytest.mark.parametrize(("node", "cause"), REFUSALS, ids=node_id)
def test_refusal(mxnet, node, cause):
    mxnet.assert_refuses(node, cause)


def test_the_limit_on_boxes_that_are_suppressed_by_class(mxnet, monkeypatch):
    monkeypatch.setattr(boxes, "_MOST_CLASSED", 2)
    node = Node("_contrib_box_nms", ROWS, id_index=0)
    assert mxnet.graph(node.stating(topk=2)).outputs["y"].shape == (3, 6)
    mxnet.assert_refuses(node, "3 boxes by class, and at most 2.*set its topk")


def test_priors_are_counted_before_they_are_made(mxnet, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENTS", 96)
    node = Node("_contrib_MultiBoxPrior", IMAGE)
    assert mxnet.graph(node).outputs["y"].type.size == 96
    mxnet.assert_refuses(node.stating(sizes=(1, 2)), r"\[4,6,2,4\] is too large")


@pytest.mark.parametrize(("target", "start"), [(5, 0), (4, 1), (3, 1), (2, 2)])
def test_a_deconvolutions_target_shape_crops_the_odd_pixel_in_front(mxnet, target, start):
    x, taps = np.float32([[[1, 10]]]), np.float32([[[1, 2, 3]]])
    node = Node("Deconvolution", x, fixed(taps), kernel=(3,), stride=(2,), num_filter=1)
    whole = np.convolve([1, 0, 10], [1, 2, 3])
    mxnet.assert_gives(node.stating(target_shape=(target,)), [[whole[start:][:target]]])
