"""Forms of TFLite's ops that no recorded case has, and the ones that are refused."""

import numpy as np
import pytest

from mo.front.tflite.custom import DETECTION
from mo.front.tflite.rules import mediapipe, recurrent
from mo.ir import limits
from tests.support.frameworks import Importer, Node, counting, fed, fixed, node_id, write_tflite
from tests.support.models import noise, op_names

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

X, IMAGE = np.float32([[3, -9, 1], [7, 2, -8]]), counting(1, 2, 2, 1)
STRIDES = {"padding": "VALID", "stride_h": 1, "stride_w": 1}
POINT = fixed(np.full((1, 1, 1, 1), 2, "f"))


@pytest.fixture
def tflite(tmp_path):
    return Importer(write_tflite, tmp_path)


def steps(*scale, zero=0, **more):
    return {"quantization": {"scale": scale, "zero": [zero], **more}}


def hybrid(op, x, **options):
    """The weights are an identity, so the result shows how x was rounded."""
    weights = fixed(np.eye(2, dtype="i1"), **steps(1))
    return Node(op, np.float32(x), weights, **options)


def spread(size):
    result = np.zeros((1, size, size, 1), "f")
    result[:, :3:2, :3:2] = 2 * IMAGE
    return result


def transposed(size, x=IMAGE, weights=POINT):
    window = STRIDES | {"stride_h": 2, "stride_w": 2}
    return Node("TRANSPOSE_CONV", [1, size, size, 1], weights, x, **window)


def with_bias(x=IMAGE, weights=POINT, stated=(), padding="VALID"):
    window = {"padding": padding, "stride_h": 2, "stride_w": 2}
    return Node("Convolution2DTransposeBias", x, weights, [0.0], out={"shape": stated}, **window)


def unpooled(height, width, x=IMAGE, positions=None, **changes):
    window = {"filter_h": height, "filter_w": width, "stride_h": height, "stride_w": width}
    positions = np.full(x.shape, 0.1, "f") if positions is None else positions
    return Node("MaxUnpooling2D", x, positions, padding="SAME", **window | changes)


def rnn(x, state=None, *more, time_major=False):
    """Each output is the sum of the state and the inputs so far."""
    state = fixed(np.float32([[0]])) if state is None else state
    layer = [[1.0]], [[1.0]], [0.0], state
    return Node("UNIDIRECTIONAL_SEQUENCE_RNN", x, *layer, *more, time_major=time_major)


def lstm(length, clip, cell=0.0, last=None, **options):
    """Every gate is open, so the cell grows by 1 in each step."""
    zero = fixed(np.zeros((1, 1), "f"))
    weights = [zero] * 7 + [last or zero, None, None, None, *[[20.0]] * 4, None, None]
    state = np.float32([[0]]) if cell is None else [[cell]]
    settings = {"activation": "TANH", "cell_clip": clip, **options}
    return Node(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", noise(1, length, 1), *weights, zero, state, **settings
    )


INT8, INT32, COMPLEX = {"type": "INT8"}, {"type": "INT32"}, {"type": "COMPLEX64"}
AS_COMPLEX, SEQUENCE = Node("CAST", X, out=COMPLEX), counting(1, 3, 1)
BYTES = fed(np.int8([[-4, 6]]), **steps(0.5))
MEANINGS = [
    (Node("SOFTMAX", X, beta=0.5), np.exp(X / 2) / np.exp(X / 2).sum(1, keepdims=True)),
    (Node("DIV", np.int32([-7, 7]), [2], out=INT32), np.int32([-3, 3])),
    (Node("ADD", np.int32([-7, 7]), [2], activation="RELU", out=INT32), np.int32([0, 9])),
    (Node("IMAG", AS_COMPLEX), 0 * X),
    (Node("CAST", Node("CAST", AS_COMPLEX, out=COMPLEX)), X),
    (
        Node("IMAG", Node("CAST", Node("RFFT2D", X, [2, 4], out=COMPLEX), out=COMPLEX)),
        np.fft.rfft2(X, (2, 4)).imag,
    ),
    (Node("PRELU", X, np.float32([1, 2, 3])), [[3, -18, 1], [7, 2, -24]]),
    (Node("L2_NORMALIZATION", np.float32([[1e-7, 0]])), [[0.1, 0]]),
    (Node("ARG_MAX", np.float32([1, 5, 5]), 0, out=INT32), 1),
    (Node("RESHAPE", X[:1, :1].copy(), new_shape=[0]), 3),
    (Node("RESHAPE", X, [[6]], new_shape=[3, 2]), X.reshape(3, 2)),
    (Node("RESHAPE", X, [6.0], new_shape=[3, 2]), X.reshape(3, 2)),
    (Node("STRIDED_SLICE", counting(5), [1], [2], [1], offset=True), [1, 2]),
    (Node("DYNAMIC_UPDATE_SLICE", fed(counting(3), 0), fed(X[0, :2], 0), [-1]), [3, -9, 2]),
    (
        Node(
            "AVERAGE_POOL_2D",
            np.int8([1, 2, -1, -2]).reshape(1, 2, 2, 1),
            filter_h=1,
            filter_w=2,
            out=INT8,
            **STRIDES,
        ),
        np.int8([2, -2]).reshape(1, 2, 1, 1),
    ),
    (Node("DEQUANTIZE", fixed(np.int8([[1, 1]]), **steps(2, 3, axis=1))), [[2, 3]]),
    (Node("DEQUANTIZE", fixed(np.int8([1, 1]), **steps(2, 3, axis=0))), [2, 3]),
    (
        Node("DEQUANTIZE", Node("QUANTIZE", X, out={"type": "INT16"} | steps(5))),
        [[5, -10, 0], [5, 0, -10]],
    ),
    (Node("CAST", BYTES), [[-4, 6]]),
    (Node("ADD", X, fixed(np.float16([0.5]))), X + 0.5),
    (Node("ADD", X, np.float16([0.5])), X + 0.5),
    (Node("RELU_0_TO_1", X), X.clip(0, 1)),
    (
        Node(
            "DEQUANTIZE",
            Node(
                "CONCATENATION",
                fed(np.int8([1]), **steps(1)),
                fed(np.int8([1]), **steps(4)),
                out=INT8 | steps(4),
            ),
        ),
        [0, 4],
    ),
    (
        Node("REAL", Node("RFFT2D", fed(np.ones((1, 1, 1, 2), "f"), 1), [1, 2], out=COMPLEX)),
        [[[[2, 0]]]],
    ),
    (rnn(counting(2, 1, 1)), counting(2, 1, 1)),
    (
        Node("BIDIRECTIONAL_SEQUENCE_RNN", SEQUENCE, *rnn(X).operands[1:] * 2, merge_outputs=True),
        [[[0, 3], [1, 3], [3, 2]]],
    ),
    (Node("FULLY_CONNECTED", BYTES, fixed(np.int8([[1, 1]]), **steps(2)), [3]), [[5]]),
    (hybrid("FULLY_CONNECTED", [[127, 1.25]]), [[127, 1]]),
    (hybrid("FULLY_CONNECTED", [[255, 1.25]], asymmetric_quantize_inputs=True), [[255, 1]]),
    (hybrid("FULLY_CONNECTED", [[-255, -1.25]], asymmetric_quantize_inputs=True), [[-255, -1]]),
    (hybrid("FULLY_CONNECTED", [[0, 0], [0.127, 0.0012]]), [[0, 0], [0.127, 0.001]]),
    (hybrid("BATCH_MATMUL", [[127, 254], [1.25, 2.5]], adj_x=True), [[127, 1], [254, 2]]),
    (Node("CONV_2D", fed(IMAGE, 3), POINT, **STRIDES), 2 * IMAGE),
    (transposed(3), spread(3)),
    (transposed(4), spread(4)),
    (with_bias(), spread(3)),
    (with_bias(padding="SAME"), spread(4)),
    (with_bias(stated=(1, 4, 4, 1)), spread(4)),
    (unpooled(1, 1), IMAGE),
    (rnn(SEQUENCE, np.float32([5])), [[[5], [6], [8]]]),
    (rnn(SEQUENCE, [[5.0]]), [[[5], [6], [8]]]),
    (rnn(counting(2, 1, 1), np.float32([5, 7])), [[[5]], [[8]]]),
    (rnn(SEQUENCE.reshape(3, 1, 1), [[0.0]]), SEQUENCE.reshape(3, 1, 1)),
    (lstm(2, 0.5), np.tanh([[[0.5], [0.5]]])),
    (lstm(1, 1.0, cell=0.5), np.tanh([[[1.0]]])),
    (lstm(1, 1.0, cell=None), np.tanh([[[1.0]]])),
]


@pytest.mark.parametrize(("node", "expected"), MEANINGS, ids=node_id)
def test_meaning(tflite, node, expected):
    tflite.assert_gives(node, expected)


def test_a_stated_result_does_not_hold_for_an_input_of_another_size(tflite):
    graph = tflite.graph(with_bias(stated=(1, 4, 4, 1)), input_shape="[1,3,2,1]")
    assert graph.outputs["y"].shape == (1, 5, 3, 1)


@pytest.mark.parametrize(("clip", "is_one_op"), [(0.0, True), (2.0, True), (1.5, False)])
def test_an_lstm_is_one_op_if_its_cell_cannot_reach_the_clip(tflite, clip, is_one_op):
    assert ("LSTMSequence" in op_names(tflite.graph(lstm(2, clip)))) == is_one_op


@pytest.mark.parametrize(
    ("node", "names"),
    [
        (Node("SOFTMAX", X, beta=1.0), ["Softmax"]),
        (Node("CAST", X, out={"type": "BOOL"}), ["NotEqual"]),
        (Node("FULLY_CONNECTED", X, fixed(X)), ["MatMul"]),
        (Node("PRELU", X, [2.0]), ["PRelu"]),
        (Node("ADD", X, X, activation="RELU"), ["Add", "Relu"]),
        (Node("ADD", X, fixed(np.float16([0.5]))), ["Add"]),
        (
            Node("DEQUANTIZE", Node("TRANSPOSE", BYTES, [1, 0], out=INT8 | steps(0.5))),
            ["Convert", "Multiply", "Transpose"],
        ),
        (
            Node("DEQUANTIZE", Node("QUANTIZE", X, out={"type": "INT16"} | steps(5))),
            ["FakeQuantize"],
        ),
        (
            Node("CONV_2D", Node("CONV_2D", IMAGE, POINT, **STRIDES), POINT, **STRIDES),
            ["Transpose", "Convolution", "Convolution", "Transpose"],
        ),
    ],
    ids=node_id,
)
def test_nothing_idle_is_built(tflite, node, names):
    assert op_names(tflite.graph(node)) == names


def detections(scores, **changes):
    """The anchors are unit squares along a diagonal, so no box suppresses another."""
    count = scores.shape[1]
    anchors = np.float32([[2 * at + 0.5] * 2 + [1, 1] for at in range(count)]).reshape(-1, 4)
    settings = {"max_detections": 2, "num_classes": 1, "nms_iou_threshold": 0.5}
    settings |= {"nms_score_threshold": 0.25} | {f"{side}_scale": 1.0 for side in "yxhw"}
    operands = np.zeros((1, count, 4), "f"), np.float32(scores), fixed(anchors)
    return Node(DETECTION, *operands, outputs=4, **settings | changes)


@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize("least", [0.25, 0.0, -0.5])
def test_a_score_that_equals_the_threshold_is_kept(tflite, least, is_regular):
    scores = np.float32([[[least - 1e-5], [least]]])
    node = detections(scores, nms_score_threshold=least, use_regular_nms=is_regular)
    tflite.assert_gives(node, ([[[2, 2, 3, 3], [0] * 4]], [[0, 0]], [[least, 0]], [1]))


def test_one_anchor_and_one_detection(tflite):
    node = detections(np.float32([[[0.9, 0.5, 0.75]]]), num_classes=2, max_detections=1)
    tflite.assert_gives(node, ([[[0, 0, 1, 1]]], [[1]], [[0.75]], [1]))


def test_a_class_has_at_most_100_detections_unless_the_file_says_otherwise(tflite):
    node = detections(np.ones((1, 101, 1)), max_detections=101, use_regular_nms=True)
    assert tflite.results(node)[3] == 100


SCORES = np.ones((1, 2, 3))
REFUSALS = [
    (Node("ADD", X, X, activation="TANH"), "fused activation TANH"),
    (Node("RANDOM_UNIFORM", [2]), "random"),
    (Node("DEQUANTIZE", fed(np.int8([1]), **steps(1, details=1))), '"x0": blockwise'),
    (Node("DEQUANTIZE", fed(np.int8([1, 1, 1]), **steps(1, 2))), "2 scales do not fit axis 0"),
    (Node("DEQUANTIZE", fed(np.int8([1, 1]), **steps(1, 2, axis=1))), "do not fit axis 1"),
    (Node("DEQUANTIZE", fed(np.int8([1, 1]), **steps(1, 2, axis=-1))), "do not fit axis -1"),
    (Node("RFFT2D", X[0], [2, 2]), "2 lengths and at least 2 axes"),
    (Node("RFFT2D", X, [2]), "2 lengths and at least 2 axes"),
    (Node("RFFT2D", fed(IMAGE, 2), [2, 2]), "last two axes need fixed sizes"),
    (Node("FULLY_CONNECTED", X), "needs 2 inputs"),
    (Node("FULLY_CONNECTED", X, fixed(X), weights_format=1), "shuffled"),
    (Node("FULLY_CONNECTED", X, fixed(X[0])), "must be a matrix"),
    (Node("DYNAMIC_UPDATE_SLICE", X, X[0], [0, 0]), "does not fit"),
    (Node("DYNAMIC_UPDATE_SLICE", X, X, [0]), "does not fit"),
    (Node("CONV_2D", IMAGE, fixed(X), **STRIDES), "weights must have 4 axes"),
    (Node("CONV_2D", X, POINT, **STRIDES), "input must have 4 axes"),
    (Node("CONV_2D", Node("ABS", fed(IMAGE, 3)), POINT, **STRIDES), "fixed number of channels"),
    (Node("CONV_3D_TRANSPOSE", [1] * 5, IMAGE[None], **STRIDES), "needs 3 inputs"),
    (transposed(3, X), "do not fit"),
    (transposed(2), "fixed at a size of 2.*exported with"),
    (with_bias(X), "image and weights of 4 axes"),
    (with_bias(weights=fixed(X)), "image and weights of 4 axes"),
    (unpooled(2, 2, positions=IMAGE.astype("i4")), "positions are floats"),
    (unpooled(2, 2, stride_w=1), "strides must equal"),
    (unpooled(2, 2, X), "cannot unpool"),
    (unpooled(0, 2), "by 0x2"),
    (unpooled(1, 257), "by 1x257"),
    (rnn(X), "must have 3 axes"),
    (rnn(fed(SEQUENCE, 1)), "fixed length of 1 to 2048"),
    (rnn(SEQUENCE, None, X), "auxiliary input"),
    (
        Node("BIDIRECTIONAL_SEQUENCE_RNN", SEQUENCE, *rnn(X).operands[1:] * 2, X, time_major=False),
        "auxiliary",
    ),
    (Node("UNIDIRECTIONAL_SEQUENCE_RNN", SEQUENCE, X, time_major=False), "is missing"),
    (lstm(1, 0.0, last=[0.0]), "recurrent weights must be a matrix"),
    (lstm(1, 0.0, diagonal_recurrent_tensors=True), "diagonal"),
    (detections(SCORES.repeat(2, 0)), "takes one image"),
    (detections(SCORES[0]), "takes one image"),
    (detections(SCORES, num_classes=1), "do not fit 1 classes"),
    (detections(SCORES, num_classes=4), "do not fit 4 classes"),
    (detections(SCORES[..., :1], num_classes=0), "do not fit 0 classes"),
    (detections(SCORES, num_classes=3, max_detections=0), "must be positive"),
    (detections(SCORES, num_classes=3, detections_per_class=0), "must be positive"),
]


@pytest.mark.parametrize(("node", "cause"), REFUSALS, ids=node_id)
def test_refusal(tflite, node, cause):
    tflite.assert_refuses(node, cause)


def test_the_limits_may_be_reached_but_not_passed(tflite, monkeypatch):
    monkeypatch.setattr(mediapipe, "_MOST_TAPS", 6)
    monkeypatch.setattr(recurrent, "_MOST_STEPS", 2)
    assert tflite.graph(unpooled(2, 3)).outputs["y"].shape == (1, 4, 6, 1)
    tflite.assert_refuses(unpooled(3, 3), "by 3x3")
    tflite.assert_gives(rnn(SEQUENCE[:, :2]), [[[0], [1]]])
    tflite.assert_refuses(rnn(SEQUENCE), "1 to 2")


@pytest.mark.parametrize(("most", "shape"), [(34, "34,3"), (12, "3,12,3")])
def test_detections_are_counted_before_they_are_made(tflite, monkeypatch, most, shape):
    monkeypatch.setattr(limits, "MAX_ELEMENTS", 100)
    node = detections(SCORES, num_classes=3, max_detections=most, use_regular_nms=True)
    tflite.assert_refuses(node, rf"shape \[{shape}\] is too large")


def test_an_lstm_with_no_input_gate_admits_what_it_forgets(tflite):
    operands = list(lstm(1, 0.0).operands)
    operands[1] = operands[5] = operands[12] = None
    operands[13] = [0.0]  # the forget gate's bias
    node = Node("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, activation="TANH")
    tflite.assert_gives(node, np.tanh([[[0.5]]]))


def test_regular_suppression_gives_a_detection_one_row_and_the_model_names_its_outputs(tflite):
    scores = np.float32([[[0.5], [0.75]]])
    node = detections(scores, use_regular_nms=True, max_classes_per_detection=2)
    assert tflite.results(node)[2].tolist() == [[0.75, 0.5, 0, 0]]
    assert tflite.graph(node).metadata == {"detection_outputs": '["y", "y_1", "y_2", "y_3"]'}
