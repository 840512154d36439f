"""Forms of TensorFlow's ops that no recorded case has, and the ones that are refused."""

import numpy as np
import pytest

import mo
from mo import ops
from mo.front.tf.rules import images, recurrent, signal, windows
from mo.ir import limits
from tests.support.frameworks import Importer, Node, counting, fed, fixed, node_id, write_tf
from tests.support.models import noise, op_names

X, IMAGE = np.float32([[3, -9, 1], [7, 2, -8]]), counting(1, 4, 6, 2)
PLANES = IMAGE.transpose(0, 3, 1, 2).copy()
UNIT = {"strides": (1, 1, 1, 1), "padding": "VALID"}
NCHW = {"data_format": "NCHW", "padding": "VALID", "strides": (1, 1, 2, 3)}


@pytest.fixture
def tf(tmp_path):
    return Importer(write_tf, tmp_path)


def spread(x, shape, steps):
    result = np.zeros(shape, "f")
    result[tuple(slice(None, None, step) for step in steps)] = x
    return result


def doubling():
    """Pointwise filters that double each of the channels."""
    return fixed(2 * np.eye(2, dtype="f")[None, None])


def transposed(sizes, x=IMAGE, filters=None, **attributes):
    return Node("Conv2DBackpropInput", sizes, filters or doubling(), x, **UNIT | attributes)


def dequantized(dtype, low, high, **attributes):
    return Node("Dequantize", np.array([0, 100], dtype), low, high, **attributes)


def patches(x, side, step, padding="SAME"):
    window = {"ksizes": (1, *side, 1), "strides": (1, step, step, 1), "rates": (1, 1, 1, 1)}
    return Node("ExtractImagePatches", x, padding=padding, **window)


COMPLEX = Node("Cast", X, DstT="DT_COMPLEX64")
MEANINGS = [
    (Node("Real", COMPLEX), X),
    (Node("Imag", COMPLEX), 0 * X),
    (Node("Imag", Node("Complex", X, X[:1, :1].copy())), np.full((2, 3), 3.0)),
    (Node("Cast", X, DstT="DT_FLOAT", Truncate=True), X),
    (Node("Cast", X, DstT="DT_INT8", Truncate=True), X.astype("i1")),
    (Node("Cast", X.astype("i4"), DstT="DT_HALF", Truncate=True), X),
    (Node("EuclideanNorm", X, fixed(np.int32([]))), abs(X)),
    (Node("Sum", X, fixed(np.int32([]))), X),
    (Node("Pad", np.array(2, "f"), fixed(np.zeros((0, 2), "i4"))), 2),
    (Node("Tile", np.array(2, "f"), fixed(np.int32([]))), 2),
    (Node("Split", 1, X, num_split=1), X),
    (Node("Slice", X, np.int32([0, 1]), np.int32([1, -1])), X[:1, 1:]),
    (Node("Slice", X, np.int32([0, 1]), np.int32([2, 0])), X[:, :0]),
    (Node("Slice", X, [1, 3], [1, 0]), X[1:, :0]),
    (Node("StridedSlice", X, [0, 0], [0, 0], [1, 1], new_axis_mask=3), X[None, None]),
    (Node("StridedSlice", X, [-1, -2], [0, 0], [1, 1], shrink_axis_mask=3), X[-1, -2]),
    (Node("GatherV2", X, [[2], [0]], 1, batch_dims=-1), [[1], [7]]),
    (Node("OneHot", np.uint8([2]), 3, 1.0, 0.0), [[0, 0, 1]]),
    (Node("MatrixDiagV3", X[0].copy(), 0, 3, -1, 0.0), np.diag(X[0])),
    (Node("LinSpace", 2.0, 5.0, 1), [2]),
    (Node("LinSpace", 2.0, 5.0, 2), [2, 5]),
    (Node("BroadcastArgs", [1, 3], [3]), [1, 3]),
    (Node("Pad", X[0], [[1, 0]]), [0, *X[0]]),
    (Node("Slice", X, [0, 1], np.int32([1, -1])), X[:1, 1:]),
    (Node("Bucketize", np.float64([1 - 1e-12, 1]), boundaries={"list": {"f": [1]}}), [0, 1]),
    (Node("BatchMatMulV3", np.int8([[100]]), np.int8([[100]]), Tout="DT_INT32"), [[10000]]),
    (Node("AudioSpectrogram", np.zeros((5, 1), "f"), window_size=5, stride=5), [[[0] * 5]]),
    (dequantized("u1", 10.25, 265.25, mode="MIN_FIRST"), [10, 110]),
    (
        Node("Dequantize", np.uint8([[1, 1], [2, 2]]), [0.0, 5.0], [255.0, 515.0], axis=0),
        [[1, 1], [9, 9]],
    ),
    (Node("SparseSegmentMean", X, [0, 1], [0, 2]), [X[0], [0, 0, 0], X[1]]),
    (Node("FakeQuantWithMinMaxVars", X, 0.0, 0.0), 0 * X),
    (Node("FakeQuantWithMinMaxArgs", X, min=0.0, max=3.0, num_bits=2), X.clip(0, 3)),
    (Node("FakeQuantWithMinMaxArgs", X, min=-65535.0, max=0.0, num_bits=16), X.clip(None, 0)),
    (Node("FakeQuantWithMinMaxVars", X, Node("Neg", fixed(np.float32(0))), 255.0), X.clip(0)),
    (dequantized("u1", 2.5, 2.5, mode="MIN_FIRST"), [2.5, 2.5]),
    (dequantized("u1", 0.25, 255.25, mode="MIN_FIRST"), [0, 100]),
    (dequantized("i1", -254.0, 1.0, mode="SCALED", narrow_range=True), [0, 200]),
    (
        Node("LRN", np.float32([[[[1, 2, 3, 4]]]]), depth_radius=1, bias=0.0, beta=1.0),
        [[[[1 / 5, 2 / 14, 3 / 29, 4 / 25]]]],
    ),
    (Node("BiasAdd", PLANES, [1.0, 2.0], data_format="NCHW"), np.add(PLANES, [[[1]], [[2]]])),
    (Node("Conv2D", PLANES, doubling(), **NCHW), 2 * PLANES[..., ::2, ::3]),
    (Node("MaxPool", PLANES, ksize=(1, 1, 2, 3), **NCHW), PLANES[..., 1::2, 2::3]),
    (
        transposed([1, 2, 7, 16], PLANES, fixed(np.full((1, 1, 1, 2), 2, "f")), **NCHW),  # 2 groups
        spread(2 * PLANES, (1, 2, 7, 16), (1, 1, 2, 3)),
    ),
    (transposed([4, 6]), 2 * IMAGE),
    (transposed(np.int32([1, 4, 6, 2])), 2 * IMAGE),
    (transposed([8, 6], strides=(1, 2, 1, 1)), spread(2 * IMAGE, (1, 8, 6, 2), (1, 2))),
    (patches(IMAGE, (1, 1), 2), IMAGE[:, ::2, ::2]),
    (Node("ResizeBicubic", IMAGE, [4, 6]), IMAGE),
    (Node("ResizeArea", IMAGE[:, :1, :1].copy(), [1, 1]), IMAGE[:, :1, :1]),
    (Node("ResizeNearestNeighbor", IMAGE, [1, 1], align_corners=True), IMAGE[:, :1, :1]),
    (Node("ResizeNearestNeighbor", IMAGE, [2, 2], align_corners=True), IMAGE[:, ::3, ::5]),
]


@pytest.mark.parametrize(("node", "expected"), MEANINGS, ids=node_id)
def test_meaning(tf, node, expected):
    tf.assert_gives(node, expected)


def test_mfcc_of_one_band_is_the_logarithm_of_a_triangle_on_the_mel_scale(tf):
    energy, hertz = noise(1, 1, 17) ** 2, np.linspace(0, 4000, 17)
    low, high, mels = (1127 * np.log(1 + f / 700) for f in (1000, 3000, hertz))
    weights = np.interp(mels, [low, (low + high) / 2, high], [0, 1, 0])
    band = {"lower_frequency_limit": 1000.0, "upper_frequency_limit": 3000.0}
    node = Node("Mfcc", energy, 8000, filterbank_channel_count=1, dct_coefficient_count=1, **band)
    tf.assert_gives(node, np.sqrt(2) * np.log(np.sqrt(energy) @ weights[:, None]))


def lstm(length, x, **attributes):
    state, peephole = np.zeros((1, 1), "f"), [0.0]
    weights = fixed(np.ones((2, 4), "f")), peephole, peephole, peephole, [0.0] * 4
    return Node("BlockLSTM", length, x, state, state, *weights, **attributes)


STEPS = np.full((2, 1, 1), 20, "f")  # these open every gate, so the cell counts the steps


@pytest.mark.parametrize(
    ("length", "clip", "cells"), [(2, -1.0, [1, 2]), (2, 0.5, [0.5, 0.5]), (1, 3.0, [1, 0])]
)
def test_an_lstms_cell_is_clipped_and_is_zero_past_the_length(tf, length, clip, cells):
    node = Node("Identity", lstm(length, STEPS, cell_clip=clip)[1])
    tf.assert_gives(node, np.reshape(cells, (2, 1, 1)).tolist())
    assert ("Select" in op_names(tf.graph(node))) == (length < 2)


@pytest.mark.parametrize(
    ("node", "names"),
    [
        (Node("Cast", X, DstT="DT_BOOL"), ["NotEqual"]),
        (Node("Cast", X > 0, DstT="DT_BOOL"), []),
        (Node("Relu", X), ["Relu"]),
        (Node("TruncateDiv", X.astype("i4"), 2), ["Divide"]),
        (Node("Size", X), []),
        (Node("Sum", X, fixed(np.int32([]))), []),
        (Node("Split", 1, X, num_split=1), []),
        (Node("Slice", X, [0, 0], [-1, -1]), []),
        (Node("StridedSlice", X, [1], [2], [1], shrink_axis_mask=1), ["Slice", "Squeeze"]),
        (Node("Conv2D", PLANES, doubling(), **NCHW), ["Convolution"]),
    ],
    ids=node_id,
)
def test_nothing_idle_is_built(tf, node, names):
    assert op_names(tf.graph(node)) == names


def test_the_known_sizes_of_an_unpacked_shape_stay_known(tf):
    sizes = Node("Unpack", Node("Shape", fed(X, 0)), num=2)
    assert tf.graph(Node("Fill", Node("Pack", sizes[1], sizes), 1.0)).outputs["y"].shape == (
        3,
        None,
    )


def test_only_an_unknown_op_is_blamed_for_its_further_outputs(tf):
    with pytest.raises(mo.ModelError) as raised:
        tf.graph(Node("Neg", Node("Qr", X)[1]))
    assert [blocker.op for blocker in raised.value.blockers] == ["Qr"]


@pytest.mark.parametrize(
    ("size", "flag", "mode"),
    [
        ([8, 12], "half_pixel_centers", "asymmetric"),
        ([3, 4], "half_pixel_centers", "tf_half_pixel_for_nn"),
        ([7, 11], "align_corners", "align_corners"),
    ],
)
def test_a_nearest_resize_has_the_plainest_mode_that_picks_its_pixels(tf, size, flag, mode):
    graph = tf.graph(Node("ResizeNearestNeighbor", IMAGE, size, **{flag: True}))
    (op,) = (node.op for node in graph.nodes if isinstance(node.op, ops.Interpolate))
    assert op.coordinate_transformation_mode == mode


def size_of(x, axis, step=1):
    return Node("StridedSlice", Node("Shape", x), [axis], [axis + step], [step])


BATCH, OTHER, SIDES = fed(counting(2, 6), 0), fed(counting(3, 1), 0), fed(counting(2, 6), 0, 1)


@pytest.mark.parametrize(
    ("x", "parts", "declared", "shape"),
    [
        (BATCH, [size_of(BATCH, 0), [-1, 2]], (None, 3, 2), (2, 3, 2)),
        (BATCH, [size_of(OTHER, 0), [-1, 2]], (None, None, 2), (3, 2, 2)),
        (SIDES, [size_of(SIDES, 1), [-1, 2]], (None, None, 2), (6, 1, 2)),
        (SIDES, [size_of(SIDES, 0), size_of(SIDES, 1), [1]], (None, None, 1), (2, 6, 1)),
        (SIDES, [Node("Mul", size_of(SIDES, 0), 2), [-1]], (None, None), (4, 3)),
    ],
    ids=["its batch", "another's batch", "its width", "two sizes", "twice its batch"],
)
def test_a_reshape_that_puts_its_own_batch_back_has_known_sizes(tf, x, parts, declared, shape):
    node = Node("Reshape", x, Node("ConcatV2", *parts, 0))
    assert tf.graph(node).outputs["y"].shape == declared
    tf.assert_gives(node, counting(*shape))


def convolved(x, channels=1, **attributes):
    return Node("Conv2D", x, fixed(noise(2, 2, channels, channels)), **UNIT | attributes)


def turned(x, *order):
    return Node("Transpose", x, list(order))


def across(*order, channels=1):
    """A convolution of 1x2 between two swaps of axes."""
    filters = fixed(noise(1, 2, channels, channels))
    return lambda x: turned(Node("Conv2D", turned(x, *order), filters, **UNIT), *order)


def with_axes_and_back(*axes):
    def middle(x):
        x = convolved(x)
        for axis in axes:
            x = Node("ExpandDims", x, axis)
        return Node("Squeeze", x, squeeze_dims=axes)

    return middle


NONE, ONES = [[0, 0], [0, 0]], [[1, 1], [1, 1]]
BLOCKS = {"into": [2, 2], "pads": ONES, "back": [2, 2], "crops": NONE}
BELOW = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 1, 0, 0, 0, 0]}


@pytest.mark.parametrize(
    ("middle", "changes", "is_dilated"),
    [
        (convolved, {}, True),
        (convolved, {"crops": ONES}, True),
        (convolved, {"into": [2, 1], "back": [2, 1]}, True),
        (across(0, 2, 1, 3), {}, True),
        (with_axes_and_back(-1), {}, True),
        (convolved, {"into": [2, 1], "back": [1, 2]}, False),
        (convolved, {"pads": NONE, "crops": [[1, 0], [0, 0]]}, False),
        (convolved, {"crops": np.int32(ONES)}, False),
        (lambda x: convolved(x, padding="SAME"), {}, False),
        (lambda x: convolved(x, **BELOW), {}, False),
        (lambda x: convolved(x, strides=(1, 2, 1, 1)), {}, False),
        (lambda x: convolved(x, dilations=(1, 2, 1, 1)), {}, False),
        (lambda x: convolved(convolved(x)), {}, False),
        (lambda x: turned(convolved(x), 0, 2, 1, 3), {}, False),
        (across(1, 0, 2, 3), {}, False),
        (across(0, 3, 2, 1, channels=3), {}, False),
        (lambda x: Node("ExpandDims", Node("Squeeze", convolved(x)), 3), {}, False),
        (with_axes_and_back(4, 5), {}, False),
        (
            lambda x: Node("ExpandDims", Node("Squeeze", convolved(x), squeeze_dims=[1]), 1),
            {"pads": NONE},
            False,
        ),
    ],
)
def test_blocks_become_a_dilation_only_where_that_is_the_same(tf, middle, changes, is_dilated):
    into, pads, back, crops = (BLOCKS | changes).values()
    inner = middle(Node("SpaceToBatchND", noise(1, 4, 4, 1), into, pads))
    (apart,) = tf.results(Node("BatchToSpaceND", tf.results(inner)[0], back, crops))
    whole = Node("BatchToSpaceND", inner, back, crops)
    tf.assert_gives(whole, apart)
    assert ("BatchToSpace" not in op_names(tf.graph(whole))) == is_dilated


def suppressed(boxes, scores):
    return Node("CombinedNonMaxSuppression", boxes, scores, 1, 1, 0.5, 0.0)


BOXES, SCORES = np.float32([[[[0, 0, 1, 1]]]]), np.float32([[[0.25, 0.5]]])


@pytest.mark.parametrize("operands", [(fed(BOXES, 0), SCORES), (BOXES, fed(SCORES, 0))])
def test_either_operand_of_a_combined_suppression_may_fix_the_batch(tf, operands):
    tf.assert_gives(suppressed(*operands), ([[[0, 0, 1, 1]]], [[0.5]], [[1]], [1]))


def cropped(*size, **attributes):
    return Node("CropAndResize", IMAGE, noise(1, 4), [0], list(size), **attributes)


def mfcc(energy, channels, count):
    return Node(
        "Mfcc", energy, 8000, filterbank_channel_count=channels, dct_coefficient_count=count
    )


IGNORING = {"bad_indices_policy": "IGNORE"}
REFUSALS = [
    (Node("Cast", X, DstT="DT_HALF", Truncate=True), "not truncate"),
    (Node("Cast", X, DstT="DT_STRING"), "type DT_STRING"),
    (Node("Abs", COMPLEX), "real tensors only"),
    (Node("DecodeJpeg", X), "decodes a file"),
    (Node("TruncatedNormal", [2]), "random"),
    (Node("Merge", X, X), "two sides of one Switch"),
    (Node("Slice", X, [0], [1, 1]), "one element for each axis"),
    (Node("Slice", X, [0, 0], [1]), "one element for each axis"),
    (Node("Slice", X, [0, 1], [1, 3]), "1:4 is outside axis 1"),
    (Node("Slice", X, [-1, 0], [1, 1]), "-1:0 is outside axis 0"),
    (Node("StridedSlice", X, [0] * 3, [1] * 3, [1] * 3), "too many indices"),
    (Node("StridedSlice", X, [0, 0], [1, 1], [1, 1], ellipsis_mask=3), "too many indices"),
    (Node("GatherNd", X, [[0]], **IGNORING), "out of range"),
    (Node("TensorScatterUpdate", X, [[0, 0]], [1.0], **IGNORING), "out of range"),
    (Node("ScatterNd", [[0]], X[0, :1], [2], **IGNORING), "out of range"),
    (Node("MatrixDiagV3", X, 1, -1, -1, 0.0), "main diagonal of a square"),
    (Node("MatrixDiagV3", X, 0, 4, -1, 0.0), "main diagonal of a square"),
    (Node("Squeeze", BATCH), "rank depends on the sizes"),
    (Node("Unpack", X, num=3), "does not have 3 elements"),
    (Node("TopKV2", X, 4), "fewer than 4 columns"),
    (Node("MatMul", X[None], X.T), "multiplies matrices"),
    (Node("MatMul", X, X.T[None]), "multiplies matrices"),
    (Node("FakeQuantWithMinMaxArgs", X, num_bits=1), "2 to 16, not 1"),
    (Node("FakeQuantWithMinMaxArgs", X, num_bits=17), "2 to 16, not 17"),
    (Node("FakeQuantWithMinMaxVars", X, X[0, 0, ...], 1.0), "constant"),
    (dequantized("u1", 0.0, 1.0, mode="ODD"), 'mode "ODD"'),
    (Node("ResizeBicubic", fed(IMAGE, 1), [2, 2]), "fixed height and width"),
    (Node("ResizeArea", fed(IMAGE, 2), [2, 2]), "fixed height and width"),
    (Node("ResizeArea", IMAGE, [0, 2]), "cannot resize"),
    (Node("ResizeArea", IMAGE, [2, 2**24]), "cannot resize"),
    (Node("ResizeArea", IMAGE[:, :1], [2, 2], align_corners=True), "more than one pixel"),
    (cropped(1, 1, method="cubic"), 'method "cubic"'),
    (cropped(0, 1), "the size 0"),
    (cropped(1, 2**16 + 1), "the size 65537"),
    (suppressed(fed(BOXES, 0), fed(SCORES, 0)), "fixed batch and number of classes"),
    (suppressed(BOXES, fed(SCORES, 2)), "fixed batch and number of classes"),
    (suppressed(fed(BOXES, 2), SCORES), "fixed batch and number of classes"),
    (suppressed(BOXES.repeat(1025, 0), SCORES.repeat(1025, 0)), "--batch 1"),
    (lstm(1, fed(STEPS, 0)), "fixed length of at most 4096"),
    (lstm(0, STEPS[:0]), "sequence is empty"),
    (Node("FFT", Node("Complex", SIDES, SIDES)), "need fixed sizes"),
    (Node("RFFT", X, [0]), "1 to 4096 points"),
    (Node("RFFT", X, [4097]), "1 to 4096 points"),
    (mfcc(SIDES, 2, 2), "fixed width"),
    (mfcc(X, 2, 3), "3 coefficients do not fit 2 channels"),
    (mfcc(X, 2, 0), "0 coefficients"),
    (convolved(IMAGE, 2, data_format="NCHW_VECT_C"), 'format "NCHW_VECT_C"'),
    (convolved(IMAGE, 2, padding="FULL"), 'no padding "FULL"'),
    (convolved(IMAGE, 2, strides=(2, 1, 1, 1)), "over the batch or the channels"),
    (convolved(IMAGE, 2, strides=(1, 1, 1, 2)), "over the batch or the channels"),
    (transposed([9, 6], strides=(1, 2, 1, 1)), r"no convolution maps the sizes \[9, 6\]"),
    (patches(IMAGE, (0, 1), 1), "too large, or empty"),
    (patches(IMAGE, (17, 241), 1), "too large, or empty"),
]


@pytest.mark.parametrize(("node", "cause"), REFUSALS, ids=node_id)
def test_refusal(tf, node, cause):
    tf.assert_refuses(node, cause)


@pytest.mark.parametrize(
    ("module", "limit", "of_size", "cause"),
    [
        (images, "_LONGEST_SIDE", lambda n: cropped(1, n), "cannot have the size"),
        (
            images,
            "_LARGEST_MATRIX",
            lambda n: Node("ResizeArea", noise(1, 1, 1, 1), [1, n]),
            "cannot resize",
        ),
        (recurrent, "_MOST_STEPS", lambda n: lstm(n, noise(n, 1, 1)), "at most 4"),
        (
            signal,
            "LONGEST_TRANSFORM",
            lambda n: Node("Real", Node("RFFT", X, [n])),
            "1 to 4 points",
        ),
        (signal, "LONGEST_TRANSFORM", lambda n: mfcc(X, n, 1), "do not fit"),
        (signal, "LONGEST_TRANSFORM", lambda n: mfcc(noise(1, n), 1, 1), "do not fit"),
        (windows, "_MOST_TAPS", lambda n: patches(IMAGE, (1, n), 1), "too large"),
        (limits, "MAX_RESULTS", lambda n: Node("Unpack", noise(n), num=n), "5 results"),
        (limits, "MAX_RESULTS", lambda n: Node("Split", 0, noise(n), num_split=n), "5 results"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_limit_may_be_reached_but_not_passed(tf, monkeypatch, module, limit, of_size, cause):
    monkeypatch.setattr(module, limit, 4)
    assert tf.graph(of_size(4)).outputs
    with pytest.raises(mo.ModelError, match=cause):
        tf.graph(of_size(5))


def drawn(scale, shift):
    uniform = Node("Identity", Node("RandomUniform", [2], dtype="DT_FLOAT"))
    return Node("AddV2", Node("Mul", uniform, scale), shift)


@pytest.mark.parametrize(
    ("node", "outcome"),
    [
        (Node("Floor", drawn(0.5, 2.5)), 2),
        (Node("Floor", drawn(0.5, 2.75)), None),
        (Node("Floor", drawn(0.0, 1.0)), None),
        (Node("Floor", drawn(-1.0, 1.0)), None),
        (Node("Less", drawn(2.0, 1.0), 3.0), True),
        (Node("Less", drawn(2.0, 1.0), 1.0), False),
        (Node("Less", drawn(2.0, 1.0), 2.5), None),
        (Node("Less", 3.0, drawn(2.0, 1.0)), None),
        (Node("GreaterEqual", drawn(2.0, 1.0), 3.0), False),
        (Node("GreaterEqual", drawn(2.0, 1.0), [3.0, 0.0]), None),
    ],
    ids=node_id,
)
def test_random_numbers_convert_only_if_every_draw_gives_the_same(tf, node, outcome):
    if outcome is not None:
        tf.assert_gives(node, [outcome] * 2)
    else:
        with pytest.raises(mo.ModelError, match="uses the numbers that RandomUniform"):
            tf.graph(node)
