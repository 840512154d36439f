"""Forms of Caffe's layers that no recorded case has, and the ones that are refused."""

import numpy as np
import pytest

from mo.console import Notice
from mo.ir.text import to_text
from tests.support.frameworks import Importer, Node, counting, fixed, node_id, write_caffe
from tests.support.models import noise, op_names

pytestmark = pytest.mark.filterwarnings("error::mo.console.Notice")

X, IMAGE = np.float32([[3, 9, 1], [7, 2, 8]]), counting(1, 2, 4, 6)
PAIR, CELL = np.float32([2, 3]), counting(1, 1, 1, 1)
BATCH, LOWEST = counting(2, 1, 2, 2), float(np.finfo(np.float32).min)


@pytest.fixture
def caffe(tmp_path):
    return Importer(write_caffe, tmp_path)


def reshaped(*shape, dim, **fields):
    return Node("Reshape", IMAGE, shape={"dim": dim}, **fields), IMAGE.reshape(shape)


def prior(centre, size, **fields):
    """The boxes of one cell over an image of 4x6: a centre and sizes, as shares of the image."""
    corners = [np.add(centre, sign * np.array(each) / 2) for each in size for sign in (-1, 1)]
    variances = [0.1] * 4 * len(size)
    node = Node("PriorBox", CELL, IMAGE, min_size=2, **fields)
    return node, [[np.ravel(corners).tolist(), variances]]


def pyramid(size):
    """A whole image of counting numbers, and then 2x2 bins, has its maxima in these places."""
    half = size // 2 - 1  # an odd size is padded by one in front
    edges = [half, size - 1]
    quarters = [row * size + column for row in edges for column in edges]
    return Node("SPP", counting(1, 1, size, size), pyramid_height=2), [[size**2 - 1, *quarters]]


SQUARE = [(2 / 6, 2 / 4)]
MEANINGS = [
    (Node("ArgMax", X, axis=1, out_max_val=True), [[9], [8]]),
    (Node("Power", np.float32([np.inf]), scale=0, shift=3, power=2), [9]),
    (Node("Exp", PAIR, base=0.5), [0.25, 0.125]),
    (Node("Eltwise", X, X, operation=0), X * X),
    (Node("Eltwise", X, X, operation="PROD", coeff=[2, 3]), X * X),
    (Node("Scale", X, PAIR, fixed(PAIR + 1), axis=0, bias_term=True), X * [[2], [3]] + [[3], [4]]),
    (Node("Scale", X, fixed(X), axis=0, num_axes=-1), X * X),
    (Node("BN", X.T.copy(), fixed(PAIR), fixed(PAIR)), X.T * PAIR + PAIR),
    (Node("BatchNorm", X.T.copy(), fixed(PAIR), fixed(PAIR), [0.0], eps=4), X.T / 2),
    reshaped(1, 2, 4, 6, 1, dim=[1], axis=-1),
    reshaped(1, 2, 4, 2, 3, dim=[2, 3], axis=-2),
    reshaped(1, 1, 2, 4, 6, dim=[1], axis=0, num_axes=0),
    (Node("Slice", X, slice_point=[1, 2], outputs=3), (X[:, :1], X[:, 1:2], X[:, 2:])),
    (Node("Crop", IMAGE, noise(1, 1, 3, 2), offset=[1, 4]), IMAGE[..., 1:, 4:]),
    (Node("Interp", IMAGE, zoom_factor=1), IMAGE),
    (Node("Interp", IMAGE, height=2, width=6, zoom_factor=3, shrink_factor=2), IMAGE[:, :, ::3]),
    (Node("Interp", IMAGE, pad_end=-1), IMAGE[..., :-1, :-1]),
    (Node("Pooling", IMAGE, kernel_size=2, stride=2, pool="AVE"), IMAGE[..., ::2, ::2] + 3.5),
    (Node("Pooling", IMAGE, kernel_size=1, stride=2, round_mode="FLOOR"), IMAGE[..., ::2, ::2]),
    (Node("Pooling", IMAGE, kernel_size=3, stride=2, torch_pooling=True), IMAGE[..., 2:3, 2:5:2]),
    (Node("Pooling", IMAGE, kernel_size=2, stride=3, pad_h=1), IMAGE[..., ::3, 1::3]),
    (
        Node("Pooling", counting(1, 1, 6, 5), kernel_size=2, stride=3),
        [[[[6, 9], [21, 24], [LOWEST] * 2]]],
    ),
    (Node("SPP", BATCH, pyramid_height=2), [[3, 0, 1, 2, 3], [7, 4, 5, 6, 7]]),
    (
        Node("Upsample", BATCH[..., 1:, 1:], BATCH[..., :1, :1] / 4),
        BATCH[..., 1:, 1:] * np.eye(4, dtype="f")[:2].reshape(2, 1, 2, 2),
    ),
    (Node("Upsample", BATCH, upsample_h=3), BATCH.repeat(2, 2).repeat(2, 3)),
    (Node("Resample", BATCH, height=3), BATCH),
    (Node("Bias", X, np.array(2, "f"), axis=5), X + 2),
    pyramid(2),
    pyramid(4),
    pyramid(5),
    prior((0.5, 0.5), SQUARE),
    prior((0.25, 0.25), SQUARE, offset=0.25),
    prior((1 / 6, 1 / 4), SQUARE, offset=0.25, step=4),
    prior(
        (2 / 6, 1 / 4), [*SQUARE, (4 / 6, 1 / 4)], step_h=2, step_w=4, aspect_ratio=4, flip=False
    ),
    prior((0.5, 0.5), [(0.25, 0.25)], img_size=8),
    prior((0.5, 0.5), [(0.125, 0.25)], img_h=8, img_w=16),
]


@pytest.mark.parametrize(("node", "expected"), MEANINGS, ids=node_id)
def test_meaning(caffe, node, expected):
    caffe.assert_gives(node, expected)


@pytest.mark.parametrize("fields", [{}, {"step": 4}, {"step": 4, "offset": 0.25}], ids=str)
def test_priors_with_one_step_keep_their_own_op(caffe, fields):
    node = Node("PriorBox", CELL, IMAGE, fixed_size=2, density=1, **fields)
    assert "PriorBox" in op_names(caffe.graph(node))


def test_an_lstm_starts_from_zero_even_if_its_sequence_goes_on(caffe):
    weights = [fixed(np.ones(shape, "f")) for shape in [(4, 1), 4, (4, 1)]]
    node = Node("LSTM", np.zeros((1, 1, 1), "f"), np.ones((1, 1), "f"), *weights, num_output=1)
    gate = 1 / (1 + np.exp(-1))
    caffe.assert_gives(node, [[[gate * np.tanh(gate * np.tanh(1))]]])


def test_unpooling_takes_the_pools_integers_which_fp16_could_not_hold(caffe):
    pool = Node("Pooling", IMAGE, kernel_size=2, stride=2, outputs=2)
    node = Node("Upsample", pool, pool[1])
    converted = [
        n.outputs[0].dtype for n in caffe.graph(node).nodes if type(n.op).__name__ == "Convert"
    ]
    assert not any(dtype.is_float for dtype in converted)
    caffe.assert_gives(node, IMAGE * np.tile(np.float32([[0, 0], [0, 1]]), (2, 3)))


def test_a_zoom_says_whose_sizes_it_follows(caffe):
    with pytest.warns(Notice, match=r"\(n - 1\) \* zoom_factor \+ 1"):
        assert caffe.graph(Node("Interp", IMAGE, zoom_factor=2)).outputs["y"].shape == (1, 2, 7, 11)


@pytest.mark.parametrize("shape", [(2, 5), (2, 5, 1, 1), (1, 2, 5)], ids=str)
def test_regions_are_rows_of_five_in_any_shape(caffe, shape):
    regions = np.float32([[0, 0, 0, 1, 1], [0, 0, 0, 5, 3]]).reshape(shape)
    node = Node("ROIPooling", IMAGE, regions, pooled_h=1, pooled_w=1)
    caffe.assert_gives(node, np.float32([[7, 31], [23, 47]])[..., None, None])


SSD = np.zeros((1, 4), "f"), np.float32([[0.25, 0.75]]), np.float32([[[0, 0, 0.5, 0.5], [1] * 4]])


def detection(*more, **fields):
    return Node("DetectionOutput", *SSD, *more, num_classes=2, **{"nms_param": {}} | fields)


@pytest.mark.parametrize(
    ("more", "corners"),
    [
        ([], [0, 0, 0.5, 0.5]),
        ([IMAGE], [0, 0, 0.5, 0.5]),
        ([np.float32([[0.5, 0.5]]), np.float32([[0.25] * 4])], [0.25, 0.25, 0.75, 0.75]),
    ],
    ids=["SSD", "an image to draw on", "RefineDet"],
)
def test_the_further_inputs_of_a_detection(caffe, more, corners):
    (rows,) = caffe.results(detection(*more))
    assert rows[0, 0, 0].tolist() == [0, 1, 0.75, *corners]


def test_refinedet_drops_what_its_first_stage_finds_no_object_in(caffe):
    first_stage = np.float32([[0.75, 0.25]]), np.zeros((1, 4), "f")
    (rows,) = caffe.results(detection(*first_stage, objectness_score=0.5, confidence_threshold=0.1))
    assert rows[0, 0, 0, 0] == -1


RPN = np.float32([0.25, 0.75]).reshape(1, 2, 1, 1), np.zeros((1, 4, 1, 1), "f")


@pytest.mark.parametrize("info", [[32, 32, 1], [32, 32, 1, 1, 600, 1000]], ids=len)
def test_a_second_top_has_the_scores_of_the_proposals(caffe, info):
    settings = {"ratio": 1, "scale": 1, "post_nms_topn": 1, "min_size": 1}
    node = Node("Proposal", *RPN, np.float32([info]), outputs=2, **settings)
    regions, scores = caffe.results(node)
    assert (regions.shape, scores.tolist()) == ((1, 5), [[0.75]])


def python(param_str):
    names = {"module": "rpn.proposal_layer", "layer": "ProposalLayer"}
    return Node("Python", *RPN, np.float32([[32, 32, 1]]), **names, param_str=param_str)


def test_faster_rcnns_python_layer_is_a_proposal(caffe):
    graph = caffe.graph(python("{'feat_stride': 8, 'scales': [2], 'ratios': [0.5]}"))
    same = caffe.graph(Node("Proposal", *python("").operands, feat_stride=8, scale=2, ratio=0.5))
    assert graph.outputs["y"].op == same.outputs["y"].op
    assert "Proposal4" not in to_text(graph)


POOL = Node("Pooling", IMAGE, kernel_size=1, stride=2, outputs=2)
REFUSALS = [
    (Node("PriorBox", CELL, IMAGE), "needs widths and heights, or min sizes"),
    (Node("PriorBox", CELL, IMAGE, min_size=[1, 2], max_size=3), "as many max sizes"),
    (Node("PriorBox", CELL, IMAGE, fixed_size=2, density=1, step_h=2), "one step for both"),
    (Node("PriorBox", CELL, IMAGE, fixed_size=2, density=1, step_w=2), "one step for both"),
    (detection(nms_param={"topk": 1}), 'no field "topk"'),
    (detection(nms_param={"eta": 0.9}), "adaptive suppression"),
    (Node("Python", X, module="mine", layer="ProposalLayer"), "layer mine.ProposalLayer"),
    (python("'min_size': 4"), 'setting "min_size"'),
    (Node("Exp", X, base=0), "base must be positive"),
    (Node("Log", X, base=1), "base must be positive and not 1"),
    (Node("Eltwise", X), "1 inputs"),
    (Node("Eltwise", X, X, coeff=2), "2 inputs and 1 coefficients"),
    (Node("Pooling", IMAGE, kernel_size=[1, 1, 1]), "3 values for 2 spatial axes"),
    (POOL, "no mean or index"),
    (Node("Pooling", IMAGE), "kernel"),
    (Node("Convolution", IMAGE, fixed(PAIR), num_output=1), r"needs \[1,2,0,0\]"),
    (Node("SPP", IMAGE[:, :, :3], pyramid_height=3), "too small for a pyramid"),
    (Node("SPP", IMAGE, pyramid_height=10**9), "too small for a pyramid"),
    (Node("BN", IMAGE, bn_mode="LEARN"), "training mode"),
    (Node("LRN", IMAGE, local_size=4), "must be odd"),
    (Node("Scale", IMAGE, fixed(counting(4))), r"blob 0 is \[4\].*needs \[2\]"),
    (Node("Scale", IMAGE, fixed(PAIR), bias_term=True), "needs blob 1"),
    (Node("Slice", X, slice_point=[1, 2], outputs=2), "do not make 2 parts"),
    (Node("Slice", X, slice_point=[1, 1], outputs=3), "do not make 3 parts"),
    (Node("Reshape", X, shape={"dim": -1}, axis=1, num_axes=2), "no axes 1 to 3"),
    (Node("Reshape", X, shape={"dim": -1}, axis=-4), "no axes -1 to 2"),
    (Node("Reshape", X, shape={"dims": -1}), '"dims" is not a field of a shape'),
    (Node("Crop", IMAGE, noise(1, 1, 3, 2), offset=2), "at offset 2 does not fit"),
    (Node("Interp", IMAGE, pad_beg=1), "cannot be positive"),
    (Node("Interp", IMAGE, pad_end=1), "cannot be positive"),
    (Node("Upsample", IMAGE, CELL), "the mask .* does not fit"),
]


@pytest.mark.parametrize(("node", "cause"), REFUSALS, ids=node_id)
def test_refusal(caffe, node, cause):
    caffe.assert_refuses(node, cause)


def test_a_blob_decides_a_size_that_the_input_leaves_open(caffe):
    node = Node("InnerProduct", X, fixed(counting(2, 3)), num_output=2, bias_term=False)
    caffe.assert_gives(node, X @ counting(2, 3).T, input_shape="[2,?]")
    caffe.assert_refuses(node.stating(num_output=4), r"needs \[4,\?\]", input_shape="[2,?]")


def test_a_mean_over_an_open_size_needs_windows_that_cannot_skip_past_it(caffe):
    node = Node("Pooling", IMAGE, pool="AVE", kernel_size=2, stride=2)
    caffe.assert_gives(node, IMAGE[..., ::2, ::2] + 3.5, input_shape="[1,2,?,?]")
    caffe.assert_refuses(node.stating(stride=3), "outside the input", input_shape="[1,2,?,?]")


def test_a_depthwise_layer_has_a_group_for_each_input_channel(caffe):
    node = Node("ConvolutionDepthwise", IMAGE, fixed(counting(4, 1, 1, 1)))
    node = node.stating(num_output=4, kernel_size=1, bias_term=False)
    caffe.assert_gives(node, IMAGE.repeat(2, 1) * counting(4, 1, 1))


def test_each_image_of_a_batch_has_its_own_detections(caffe):
    deltas, scores, priors = (np.concatenate([x, x]) for x in SSD)
    priors[1, 0] *= 2
    node = Node("DetectionOutput", deltas, scores, priors, num_classes=2, nms_param={})
    rows = caffe.results(node)[0][0, 0, :2]
    assert rows.tolist() == [[0, 1, 0.75, 0, 0, 0.5, 0.5], [1, 1, 0.75, 0, 0, 1, 1]]
