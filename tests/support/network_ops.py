"""Small graphs of the IR's ops and attributes that no ONNX model leads to."""

import itertools
import zlib
from typing import NamedTuple

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.ir import Op, TensorType


class Drawn(NamedTuple):
    """An input of random floats. Multiples of a `step` give ties."""

    shape: tuple[int, ...]
    low: float = -1
    high: float = 1
    step: float = 0
    dtype: str = "f"

    def draw(self, random):
        values = random.uniform(self.low, self.high, self.shape)
        values = np.rint(values / self.step) * self.step if self.step else values
        return np.asarray(values).astype(self.dtype)


class Example(NamedTuple):
    op: Op
    operands: tuple

    def arrays(self):
        """The operands, with an array for each one that is drawn."""
        random = np.random.RandomState(zlib.crc32(repr(self.op).encode()))
        return [x.draw(random) if isinstance(x, Drawn) else x for x in self.operands]

    def build(self, is_open=lambda operand, axis: False):
        """The graph and its inputs. Lists become constants, and arrays inputs."""
        b, inputs, values = Builder(), {}, []
        for index, operand in enumerate(self.arrays()):
            if isinstance(operand, np.ndarray):
                inputs[f"x{index}"] = operand
                shape = [None if is_open(index, a) else n for a, n in enumerate(operand.shape)]
                type = TensorType.of(operand)._replace(shape=tuple(shape))
                operand = b.parameter(f"x{index}", type)
            values.append(operand)
        results = b.node(self.op, *values).outputs
        return b.graph({f"y{index}": value for index, value in enumerate(results)}), inputs

    @property
    def key(self):
        """Its name in a recording."""
        operands = b"".join(np.asarray(operand).tobytes() for operand in self.arrays())
        return f"{self}/{zlib.crc32(repr(self.op).encode() + operands):08x}"

    def __str__(self):
        return type(self.op).__name__


def example(op, *operands):
    return Example(op, operands)


IMAGE = Drawn((2, 4, 6, 7))
SMALL = Drawn((1, 2, 4, 5))
QUARTERS = Drawn((3, 8), -4, 4, 0.25)
INTEGERS = Drawn((3, 8), -4, 4, 1, "i4")


def windows():
    for kernel, stride, pad in ((3, 2, 1), (3, 2, 0), (2, 3, 1)):
        geometry = {"kernel": [kernel] * 2, "strides": [stride] * 2, "rounding_type": "ceil"}
        geometry |= {"pads_begin": [pad] * 2, "pads_end": [pad, 0]}
        for exclude in (False, True):
            if kernel > 2 or not exclude:  # else a window has nothing to average
                yield example(ops.AvgPool(exclude_pad=exclude, **geometry), IMAGE)
    yield example(ops.MaxPool8(kernel=[2, 2], strides=[2, 1], axis=2), IMAGE)
    for auto_pad in ("same_upper", "same_lower", "valid"):
        op = ops.ConvolutionBackpropData(strides=[2, 2], auto_pad=auto_pad)
        yield example(op, IMAGE, Drawn((4, 2, 3, 3)))
        if auto_pad != "valid":
            yield example(op, IMAGE, Drawn((4, 2, 3, 3)), [12, 14])


def normalisations():
    for mode, divides in itertools.product(("inside_sqrt", "outside_sqrt"), (False, True)):
        yield example(ops.MVN(eps=0.1, eps_mode=mode, normalize_variance=divides), IMAGE, [2, 3])
    for mode, axes in itertools.product(("add", "max"), ([1], [1, 2, 3])):
        yield example(ops.NormalizeL2(eps=1.0, eps_mode=mode), IMAGE, axes)
    yield example(ops.GRN(bias=0.5), IMAGE)
    yield example(ops.LRN(alpha=0.5, beta=0.75, bias=1, size=3), IMAGE, [2, 3])


def resizes():
    methods = (
        {"mode": "nearest", "nearest_mode": "simple"},
        {"mode": "linear"},
        {"mode": "linear_onnx", "coordinate_transformation_mode": "tf_half_pixel_for_nn"},
        {"mode": "cubic", "pads_begin": [0, 0, 1, 0], "pads_end": [0, 0, 0, 2]},
    )
    for method, sizes in itertools.product(methods, ([3, 4], [11, 9])):
        op = ops.Interpolate(shape_calculation_mode="sizes", **method)
        yield example(op, IMAGE, sizes, [1.0, 1.0], [2, 3])
    # OpenVINO's CPU plugin heeds antialias only at rank 5.
    op = ops.Interpolate(shape_calculation_mode="sizes", mode="linear", antialias=True)
    yield example(op, Drawn((1, 2, 4, 6, 7)), [2, 3, 4], [1.0] * 3, [2, 3, 4])


def cells():
    x, state = Drawn((2, 3)), Drawn((2, 4))
    for clip in (0, 0.5):
        given = {"hidden_size": 4, "clip": clip}
        yield example(ops.RNNCell(**given), x, state, Drawn((4, 3)), Drawn((4, 4)), Drawn((4,)))
        weights = Drawn((16, 3)), Drawn((16, 4)), Drawn((16,))
        yield example(ops.LSTMCell(**given), x, state, state, *weights)
        for linear in (False, True):
            weights = Drawn((12, 3)), Drawn((12, 4)), Drawn((16 if linear else 12,))
            yield example(ops.GRUCell(linear_before_reset=linear, **given), x, state, *weights)


def movements():
    for softmax in (False, True):
        op = ops.RegionYolo(coords=4, classes=3, num=2, mask=[0, 1], do_softmax=softmax)
        yield example(op, Drawn((2, 16, 3, 4)))
    yield example(ops.ReorgYolo(stride=[2, 2]), Drawn((2, 8, 4, 6)))
    op = ops.RegionYolo(coords=4, classes=1, num=6, mask=[3], do_softmax=False)
    yield example(op, Drawn((1, 6, 2, 3)))
    yield example(op.replace(num=1, do_softmax=True, axis=-3, end_axis=-2), Drawn((1, 6, 2, 3)))
    yield example(ops.ShuffleChannels(group=2), IMAGE)
    yield example(ops.Roll(), IMAGE, [2, -3], [1, 3])
    yield example(ops.ScatterUpdate(), IMAGE, [[4, 1]], Drawn((2, 4, 1, 2, 7)), 2)
    yield example(ops.Gather(batch_dims=1), IMAGE, [[5, 0, 1], [2, 2, 4]], 2)
    yield example(ops.TopK(axis=2, sort="index"), IMAGE, 3)
    yield example(ops.Pad(pad_mode="symmetric"), IMAGE, [0, 1, 2, 0], [0, 0, 3, 7])
    yield example(ops.DFT(), Drawn((3, 4, 5, 2)), [0, 2], [4, -1])
    masks = {"begin_mask": [0, 0, 0, 1], "end_mask": [0, 0, 0, 0]}
    for mask in ("shrink_axis_mask", "new_axis_mask"):
        op = ops.StridedSlice(**masks, **{mask: [0, 1, 0, 0]})
        yield example(op, IMAGE, [1, 0, 1, 0], [2, 1, 3, 1], [1, 1, 1, -2])
    op = ops.StridedSlice(**masks, shrink_axis_mask=[0, 1, 0, 0], new_axis_mask=[0, 0, 1, 0])
    yield example(op, IMAGE, [1, 1, 1, 0], [2, 2, 3, 1], [1, 1, 1, -2])


def elements():
    for op in (
        *(ops.HSigmoid(), ops.Round(mode="half_away_from_zero"), ops.IsFinite(), ops.IsInf()),
        *(ops.Softmax(), ops.LogSoftmax(), ops.Clamp(min=1, max=1), ops.NonZero()),
    ):
        yield example(op, QUARTERS)
    for op in (ops.Relu(), ops.Clamp(min=-2.5, max=1.5), ops.BitwiseNot()):
        yield example(op, INTEGERS)
    divisors = np.int32([1, -1, 2, -2, 3, -3, 4, 5])
    for op in (ops.Divide(), ops.Mod(), ops.FloorMod(), ops.BitwiseXor()):
        yield example(op, INTEGERS, divisors)
    yield example(ops.SquaredDifference(), QUARTERS, Drawn((8,)))
    yield example(ops.Swish(), QUARTERS, 1.5)
    yield example(ops.Selu(), QUARTERS, [1.5], [0.5])
    yield example(ops.HardSigmoid(), QUARTERS, 0.25, 0.5)
    yield example(ops.PRelu(), Drawn((2, 3, 3)), Drawn((3,)))
    yield example(ops.PRelu(), Drawn((4,)), Drawn((4,)))
    yield example(ops.Select(), Drawn((8,), 0, 1, 1, "?"), QUARTERS, Drawn((3, 1)))
    ranges = np.float32([[-2], [-1], [0]]), np.float32([[2], [3], [4]])
    yield example(ops.FakeQuantize(levels=4), Drawn((3, 8), -4, 4), *ranges, -3.0, 6.0)
    yield example(ops.FakeQuantize(levels=2), np.float32([0, 1, 2]), 1.0, 1.0, -1.0, 5.0)


def products():
    for a, b in (((2, 3, 4), (5, 3)), ((3, 4), (2, 5, 3)), ((3,), (5, 3)), ((3, 4), (3,))):
        yield example(ops.MatMul(transpose_a=True, transpose_b=True), Drawn(a), Drawn(b))
    yield example(ops.Einsum(equation="...ij,...jk"), Drawn((2, 3, 4)), Drawn((2, 4, 5)))
    yield example(ops.ReduceL1(), SMALL, [1, -1])
    yield example(ops.ReduceLogicalOr(keep_dims=True), Drawn((6, 2), 0, 0.7, 1, "?"), [1])
    yield example(ops.CumSum(), QUARTERS, 1)
    yield example(ops.TopK11(axis=1, mode="min"), QUARTERS, 5)
    yield example(ops.Unique(), QUARTERS)
    yield example(ops.GroupConvolution(strides=[1, 2]), SMALL, Drawn((2, 3, 1, 2, 2)))
    op = ops.GroupConvolutionBackpropData(strides=[2, 1], pads_begin=[1, 0], output_padding=[1, 0])
    yield example(op, SMALL, Drawn((2, 1, 2, 3, 2)))
    op = ops.Convolution(strides=[3, 2], dilations=[1, 2], auto_pad="same_lower")
    yield example(op, SMALL, Drawn((3, 2, 2, 2)))
    yield example(ops.MaxPool(kernel=[4], strides=[1], auto_pad="valid"), Drawn((1, 2, 4)))
    op = ops.MaxPool8(kernel=[2, 2], strides=[2, 2], dilations=[2, 3], rounding_type="ceil")
    yield example(op, Drawn((1, 2, 6, 7)))
    yield example(ops.AvgPool(kernel=[4, 5], strides=[1, 1], exclude_pad=False), SMALL)
    op = ops.AvgPool(kernel=[4, 5], strides=[1, 1], exclude_pad=True, pads_begin=[1, 0])
    yield example(op, SMALL)
    yield example(ops.MaxPool8(kernel=[2], strides=[1]), np.float32([[[1, 1, 0, 2, 2]]]))
    op = ops.ConvolutionBackpropData(strides=[2, 2], pads_begin=[1, 0], pads_end=[1, 2])
    yield example(op, SMALL, Drawn((2, 1, 3, 3)), [7, 9])
    ignored = {"auto_pad": "valid", "pads_begin": [1, 1], "rounding_type": "ceil"}
    yield example(ops.AvgPool(kernel=[2, 2], strides=[2, 2], exclude_pad=False, **ignored), SMALL)


def blocks():
    for mode in ("blocks_first", "depth_first"):
        yield example(ops.DepthToSpace(block_size=2, mode=mode), Drawn((1, 24, 1, 2, 1)))
        yield example(ops.SpaceToDepth(block_size=3, mode=mode), Drawn((1, 2, 6)))
    yield example(ops.SpaceToBatch(), SMALL, [1, 2, 2, 3], [0, 0, 2, 0], [0, 0, 0, 1])
    yield example(ops.BatchToSpace(), Drawn((6, 2, 2)), [1, 2, 3], [0, 1, 0], [0, 0, 2])
    yield example(ops.Pad12(), SMALL, [0, -1, 1, 0], [0, 1, -3, 2], 7.0)
    yield example(ops.Pad12(pad_mode="edge"), SMALL, [0, 0, -2, 1], [0, 1, 1, -1])
    yield example(ops.Tile(), Drawn((2, 3)), [2, 1, 2])
    yield example(ops.Tile(), Drawn((2, 1, 2)), [3])
    yield example(ops.Concat(axis=1), QUARTERS, Drawn((3, 1)))
    yield example(ops.Split(num_splits=2), QUARTERS, 1)
    yield example(ops.VariadicSplit(), QUARTERS, 1, [3, -1, 1])
    yield example(ops.Reshape(special_zero=True), SMALL, [0, -1, 2])
    yield example(ops.Squeeze(), SMALL, [0])
    yield example(ops.Unsqueeze(), QUARTERS, [1, -1])
    yield example(ops.Transpose(), SMALL, [2, 0, 3, 1])
    yield example(ops.Broadcast(mode="bidirectional"), Drawn((3, 1)), [2, 1, 2])
    yield example(ops.Slice(), QUARTERS, [6], [0], [-2], [1])
    yield example(ops.ReverseSequence(), QUARTERS, np.int32([8, 1, 4]))
    yield example(ops.GatherElements(axis=1), QUARTERS, np.int32([[7], [0], [2]]))
    yield example(ops.GatherND(), QUARTERS, [[2, 7], [0, 1]])
    yield example(ops.Gather(batch_dims=1), Drawn((2, 2, 3, 2)), [[[2, 0]], [[1, 1]]], 2)
    yield example(ops.ScatterNDUpdate15(reduction="sub"), QUARTERS, [[1], [1]], Drawn((2, 8)))
    yield example(ops.ScatterElementsUpdate(), QUARTERS, [[2, 0]], Drawn((1, 2)), 0)
    yield example(ops.OneHot(axis=1), np.int32([[0, 2], [3, 1]]), 3, 5.0, -1.0)
    yield example(ops.IDFT(), Drawn((3, 4, 2)), [1, 0], [1, 5])
    masks = {"begin_mask": [1, 0], "end_mask": [1, 1]}
    for steps in ([[1, 1]], [[-1, -1]], [[2, -3]]):
        yield example(ops.StridedSlice(**masks), QUARTERS, [1, 5], [0, 0], *steps)
    yield example(ops.StridedSlice(begin_mask=[0], end_mask=[0]), QUARTERS, [1], [3])
    masks = {"begin_mask": [0, 1], "end_mask": [0, 0], "shrink_axis_mask": [0, 1]}
    yield example(ops.StridedSlice(**masks, ellipsis_mask=[1, 0]), SMALL, [0, 0], [0, 1], [1, 1])


def samplings():
    """The offsets put many taps exactly on the image's edges."""
    given = {"strides": [1, 2], "pads_begin": [1, 0], "pads_end": [0, 1], "dilations": [2, 1]}
    given |= {"group": 2, "deformable_group": 2}
    operands = Drawn((2, 4, 4, 5)), Drawn((2, 16, 3, 3), -2, 2, 0.5), Drawn((6, 2, 2, 2))
    yield example(ops.DeformableConvolution(**given), *operands)
    op = ops.DeformableConvolution8(bilinear_interpolation_pad=True, **given)
    yield example(op, *operands, Drawn((2, 8, 3, 3)))
    yield example(ops.GridSample(), SMALL, Drawn((1, 3, 3, 2), -1.3, 1.3))


def sequences():
    x, state, lengths = Drawn((2, 3, 3)), Drawn((2, 2, 2)), np.int32([3, 2])
    weights = Drawn((2, 8, 3)), Drawn((2, 8, 2)), Drawn((2, 8))
    op = ops.LSTMSequence(hidden_size=2, direction="bidirectional")
    yield example(op, x, state, state, lengths, *weights)
    op = op.replace(activations=["sigmoid", "relu", "tanh"])
    yield example(op, Drawn((2, 4, 3)), state, state, lengths + 1, *weights)
    weights = Drawn((1, 6, 3)), Drawn((1, 6, 2)), Drawn((1, 6))
    yield example(ops.GRUSequence(hidden_size=2), x, Drawn((2, 1, 2)), lengths, *weights)


def suppressions(sigma=0.0):
    boxes, scores = Drawn((2, 9, 4), 0, 4), Drawn((2, 3, 9), 0, 1)
    for by_score in (False, True):
        op = ops.NonMaxSuppression(sort_result_descending=by_score)
        yield example(op, boxes, scores, 4, 0.3, 0.2, sigma)
    # The last box scores exactly the threshold.
    boxes = np.float32([[[0, 0, 2, 2], [0, 0, 2, 1.5], [5, 5, 6, 6], [8, 8, 9, 9]]])
    scores = np.float32([[[1, 0.75, 0.5, 0.25]]])
    yield example(ops.NonMaxSuppression(), boxes, scores, 9, 0.8, 0.25, sigma)


def proposals():
    given = {"base_size": 8, "feat_stride": 8, "min_size": 4, "nms_thresh": 0.4, "pre_nms_topn": 30}
    given |= {"ratio": [0.5, 1, 2], "scale": [1, 2]}
    operands = Drawn((1, 12, 4, 5), 0, 1), Drawn((1, 24, 4, 5)), np.float32([32, 40, 1])
    for more in (
        {},
        {"framework": "tensorflow"},
        {"normalize": True, "clip_before_nms": False, "clip_after_nms": True},
        {"box_size_scale": 5, "box_coordinate_scale": 10},
    ):
        yield example(ops.Proposal4(post_nms_topn=6, **given, **more), *operands)
    # Unmoved anchors, of which some have exactly the least size, and too few to fill the list.
    given |= {"min_size": 6, "pre_nms_topn": 8, "nms_thresh": 0.7}
    scores, deltas = Drawn((2, 12, 2, 3), 0, 1), np.zeros((2, 24, 2, 3), "f")
    for image in ([16, 24, 1], [15, 20, 2, 1]):
        yield example(ops.Proposal(post_nms_topn=10, **given), scores, deltas, np.float32(image))


def regions():
    pixels = np.float32([[0, 1, 0.5, 10.5, 9], [1, 4, 2, 5, 3]])
    shares = np.float32([[0, 0.1, 0.2, 0.9, 0.7], [1, 0.4, 0, 0.5, 0.95]])
    yield example(ops.ROIPooling(pooled_h=3, pooled_w=1, method="bilinear"), IMAGE, shares)
    yield example(ops.PSROIPooling(output_dim=1, group_size=2, spatial_scale=0.5), IMAGE, pixels)
    bins = {"mode": "bilinear", "spatial_bins_x": 2, "spatial_scale": 1}
    yield example(ops.PSROIPooling(output_dim=2, group_size=3, **bins), IMAGE, shares)
    for mode, aligned in (("max", "asymmetric"), ("avg", "half_pixel")):
        op = ops.ROIAlign9(
            pooled_h=2, pooled_w=3, spatial_scale=0.5, mode=mode, aligned_mode=aligned
        )
        yield example(op, IMAGE, pixels[:, 1:].copy(), [1, 0])
    # Samples on each edge of the image and beyond it, and regions smaller than a pixel.
    boxes = np.float32([[-2.5, -2.5, 6.5, 5.5], [-2, -2, 7, 6], [1, 2, 1.25, 2.25]])
    op = ops.ROIAlign(pooled_h=8, pooled_w=9, sampling_ratio=1)
    yield example(op, Drawn((1, 1, 4, 5)), boxes, np.int32([0, 0, 0]))
    op = ops.ROIAlign9(pooled_h=2, pooled_w=1, aligned_mode="half_pixel_for_nn")
    yield example(op, SMALL, boxes, [0, 0, 0])
    yield example(op.replace(sampling_ratio=1), SMALL, np.float32([[1, 1, 1, 3]]), [0])
    shares = np.float32([[0, -0.25, -0.25, 1.25, 1.25], [0, 0, 0, 1, 1], [0, 0.5, 0.25, 0.5, 1]])
    op = ops.ROIPooling(pooled_h=7, pooled_w=7, method="bilinear")
    yield example(op, Drawn((1, 1, 5, 9)), shares[1:])
    yield example(op.replace(pooled_h=4, pooled_w=4), Drawn((1, 1, 5, 9)), shares[:1])
    bins = {"mode": "bilinear", "spatial_bins_x": 3, "spatial_bins_y": 2, "spatial_scale": 0.5}
    op = ops.PSROIPooling(output_dim=2, group_size=2, **bins)
    yield example(op, Drawn((1, 12, 4, 5)), np.float32([[0, 0.2, 0.4, 1.8, 1.5]]))
    listed = np.float32([[0, -2, -1, 3, 2], [0, 2, 2, 2, 2], [0, 3, 2, 1, 1], [0, 3, 1, 9, 9]])
    listed = np.vstack([listed, np.float32([-1, 0, 0, 2, 2])])
    yield example(ops.ROIPooling(pooled_h=2, pooled_w=3), SMALL, listed)
    op = ops.PSROIPooling(output_dim=1, group_size=3, spatial_scale=1)
    yield example(op, Drawn((1, 9, 4, 5)), listed)


def decoders():
    for merges in (False, True):
        mask = np.float32(np.arange(9)[:, None] < [9, 6])
        yield example(ops.CTCGreedyDecoder(ctc_merge_repeated=merges), Drawn((9, 2, 3)), mask)
        op = ops.CTCGreedyDecoderSeqLen(merge_repeated=merges)
        yield example(op, Drawn((2, 9, 3)), np.int32([9, 6]), np.int32(0))
    yield example(ops.CTCGreedyDecoderSeqLen(), Drawn((2, 9, 4)), np.int32([9, 6]))
    mask = np.float32(np.arange(9)[:, None] < [4, 9])
    yield example(ops.CTCGreedyDecoder(), Drawn((9, 2, 4)), mask)


def refinements():
    corners = np.ravel([[x, y, x + 8, y + 9] for x in (0, 2, 11) for y in (1, 8)]) / 20
    priors = np.float32([[corners, [0.1, 0.1, 0.2, 0.2] * 6]])
    given = {"num_classes": 3, "keep_top_k": [8], "nms_threshold": 0.4, "normalized": True}
    given |= {"code_type": "caffe.PriorBoxParameter.CENTER_SIZE", "confidence_threshold": 0.2}
    deltas, scores = Drawn((1, 24)), Drawn((1, 18), 0, 1)
    op = ops.DetectionOutput(objectness_score=0.4, **given)
    yield example(op, deltas, scores, priors, Drawn((1, 12), 0, 1), deltas)
    op = ops.DetectionOutput(variance_encoded_in_target=True, **given)
    yield example(op, deltas, scores, priors[:, :1])
    both = np.concatenate([priors, priors * 0.75])
    deltas, scores = Drawn((2, 24), -3, 3), Drawn((2, 18), 0, 1)
    for more in (
        {"keep_top_k": [-1]},
        {"keep_top_k": [-1], "top_k": 1, "background_label_id": -1},
        {"keep_top_k": [1], "background_label_id": 1},
        {"clip_before_nms": True, "top_k": 3},
        {"clip_after_nms": True, "code_type": "caffe.PriorBoxParameter.CORNER"},
        {"decrease_label_id": True, "top_k": 4, "confidence_threshold": 0.6},
    ):
        yield example(ops.DetectionOutput(**given | more), deltas, scores, both)
    op = ops.DetectionOutput(share_location=False, **given)
    yield example(op, Drawn((2, 72)), scores, priors)
    pixels = np.insert(corners.reshape(6, 4) * [40, 20, 40, 20], 0, 0, 1).ravel()
    more = {"normalized": False, "input_width": 40, "input_height": 20}
    op = ops.DetectionOutput(variance_encoded_in_target=True, **given | more)
    yield example(op, Drawn((1, 24)), Drawn((1, 18), 0, 1), np.float32([[pixels]]))
    # The priors are apart, and some score exactly the threshold.
    apart = np.float32([[np.ravel([[x, 0, x + 1, 4] for x in (0, 2, 4)]) / 8, [0.1] * 12]])
    scores = np.float32([[0, 0.5, 0.25, 0, 0.125, 0.75, 0, 0.375, 0.0625]])
    for is_mxnet in (False, True):
        more = {"confidence_threshold": 0.5, "decrease_label_id": is_mxnet}
        yield example(ops.DetectionOutput(**given | more), Drawn((1, 12)), scores, apart)


def priors():
    sizes = [2, 3], [20, 36]
    for given in (
        {"min_size": [8, 12], "max_size": [10, 30], "aspect_ratio": [2, 1, 0.5, 3], "flip": True},
        {"min_size": [18], "aspect_ratio": [3], "clip": True, "step": 9, "offset": 0.25},
        {"min_size": [0.2, 0.5], "aspect_ratio": [2], "scale_all_sizes": False, "step": 0.25},
        {"min_size": [0.2], "scale_all_sizes": False, "step": -1, "variance": [0.5]},
        {"fixed_size": [13.5, 30], "density": [2, 1], "aspect_ratio": [2]},
        {"fixed_size": [9.5], "density": [3], "fixed_ratio": [1], "variance": [1, 2, 3, 4]},
    ):
        yield example(ops.PriorBox(**given), *sizes)
    for given in ({}, {"step": 7, "clip": False}, {"step_w": 5, "step_h": 8, "offset": 0.25}):
        yield example(ops.PriorBoxClustered(width=[4, 30], height=[6, 9], **given), *sizes)


def detectron():
    regions = np.float32([[1, 2, 11, 9], [2, 2, 12, 10], [9, 8, 19, 16], [0, 9, 3, 15]])
    given = {"score_threshold": 0.25, "nms_threshold": 0.4, "max_delta_log_wh": 0.25}
    given |= {"num_classes": 3, "post_nms_count": 3, "deltas_weights": [10, 8, 2, 3]}
    scores = np.float32([[0, 0.3, 0.9], [0, 0.8, 0.4], [0, 0.25, 0.95], [0, 0.5, 0.1]])
    for most in (3, 4, 6):
        op = ops.ExperimentalDetectronDetectionOutput(max_detections_per_image=most, **given)
        yield example(op, regions, Drawn((4, 12), -2, 2), scores, np.float32([[40, 40, 1]]))
    # One region is flat and one scores exactly the threshold. The rest just fill the list.
    apart = np.float32([[0, 0, 4, 0], [10, 0, 14, 1], [20, 0, 24, 4], [30, 0, 34, 4]])
    scores = np.float32([[0, 0.9, 0], [0, 0.5, 0], [0, 0.25, 0], [0, 0, 0.75]])
    for most in (2, 3):
        op = op.replace(max_detections_per_image=most)
        yield example(op, apart, np.zeros((4, 12), "f"), scores, np.float32([[40, 40, 1]]))
    corners = [(x, y) for y in (0, 6) for x in (0, 3, 12)]
    anchors = np.float32([[x, y, x + w, y + 7] for x, y in corners for w in (3, 9)])
    for deltas, least in ((Drawn((8, 2, 3), -0.5, 0.5), 3), (np.zeros((8, 2, 3), "f"), 4)):
        op = ops.ExperimentalDetectronGenerateProposalsSingleImage(
            min_size=least, nms_threshold=0.4, post_nms_count=9, pre_nms_count=9
        )
        yield example(op, np.float32([12, 18, 1]), anchors, deltas, Drawn((2, 2, 3), 0.1, 1))
    for given in ({}, {"flatten": False, "stride_x": 3, "stride_y": 5}):
        op = ops.ExperimentalDetectronPriorGridGenerator(**given)
        yield example(op, regions[:2], Drawn((1, 1, 2, 3)), Drawn((1, 1, 8, 9)))
    sides = np.float32(
        [[3, 5, 3 + side, 5 + side] for side in (0, 0.5, 9, 111, 112, 223, 224, 500)]
    )
    levels = [Drawn((1, 2, size, size)) for size in (16, 8, 4)]
    for aligned in (False, True):
        op = ops.ExperimentalDetectronROIFeatureExtractor(
            output_size=2, sampling_ratio=2, pyramid_scales=[16, 32, 64], aligned=aligned
        )
        yield example(op, sides, *levels)
    yield example(ops.ExperimentalDetectronTopKROIs(max_rois=3), regions, Drawn((4,)))


IN_ONNX = [*windows(), *normalisations(), *resizes(), *cells(), *movements(), *suppressions()]
IN_ONNX += [*elements(), *products(), *blocks(), *sequences()]
NOT_IN_ONNX = [*suppressions(0.5), *proposals(), *regions(), *decoders(), *refinements()]
NOT_IN_ONNX += [*samplings(), *priors(), *detectron()]
EXAMPLES = IN_ONNX + NOT_IN_ONNX
