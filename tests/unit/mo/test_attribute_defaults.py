"""A node that omits an attribute is the node that states its framework's default.

The defaults are those of TensorFlow 2.22's op registry, MXNet 1.9.1's op descriptions, Model
Optimizer's caffe.proto (for the forks' layers too), and TFLite's schema.
"""

import numpy as np
import pytest

from mo.ir.text import to_text
from tests.support import frameworks
from tests.support.frameworks import Importer, Node, counting, fixed, node_id
from tests.support.models import noise

X, SQUARE, PAIR = noise(1, 4, 4, 4), noise(2, 2), fixed(noise(2))
PER_CHANNEL = [fixed(counting(4) + offset) for offset in range(4)]
PLACES, BYTES = np.int32([[0, 1]]), np.int8([1, 2])
ROIS = noise(1, 5)


def row(node, **defaults):
    return node, defaults


BOXES = noise(3, 4), noise(3), 2
WINDOW = {"strides": (1, 1, 1, 1), "padding": "VALID"}
CORNERS = {"align_corners": False, "half_pixel_centers": False}
LSTM = noise(1, 2), noise(1, 2), fixed(noise(4, 8)), PAIR, PAIR, PAIR, fixed(noise(8))
CELL = {"forget_bias": 1.0, "cell_clip": 3.0, "use_peephole": False}
MASKS = {f"{name}_mask": 0 for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")}

TENSORFLOW = [
    row(Node("Cast", X, DstT="DT_HALF"), Truncate=False),
    row(Node("NonMaxSuppression", *BOXES), iou_threshold=0.5),
    row(Node("NonMaxSuppressionV4", *BOXES, 0.5, 0.0), pad_to_max_output_size=False),
    row(Node("NonMaxSuppressionV5", *BOXES, 0.5, 0.0, 0.0), pad_to_max_output_size=False),
    row(
        Node("CombinedNonMaxSuppression", noise(1, 3, 1, 4), noise(1, 3, 2), 1, 3, 0.5, 0.0),
        pad_per_class=False, clip_boxes=True,
    ),
    row(Node("CTCGreedyDecoder", noise(2, 1, 3), [2]), merge_repeated=False, blank_index=-1),
    row(Node("LeakyRelu", X), alpha=0.2),
    row(Node("ApproximateEqual", X, X), tolerance=1e-5),
    row(Node("ResizeBilinear", X, [3, 7]), **CORNERS),
    row(Node("ResizeNearestNeighbor", X, [3, 7]), **CORNERS),
    row(Node("ResizeBicubic", X, [3, 7]), **CORNERS),
    row(Node("ResizeArea", X, [3, 7]), align_corners=False),
    row(
        Node("CropAndResize", X, noise(1, 4), [0], [1, 1]),
        method="bilinear", extrapolation_value=0.0,
    ),
    row(Node("StridedSlice", X, [0, 1], [1, 2], [1, 1]), **MASKS),
    row(Node("StridedSlice", noise(4), [1], [2], [1]), **MASKS),
    row(Node("ReverseSequence", SQUARE, [1, 2], seq_dim=1), batch_dim=0),
    row(Node("GatherV2", X, PLACES, 1), batch_dims=0),
    row(Node("OneHot", PLACES, 3, 1.0, 0.0), axis=-1),
    row(Node("Unique", noise(3)), out_idx="DT_INT32"),
    row(Node("FusedBatchNormV3", X, *PER_CHANNEL), is_training=True, data_format="NHWC"),
    row(Node("LRN", X), depth_radius=5, bias=1.0, alpha=1.0, beta=0.5),
    row(Node("FakeQuantWithMinMaxVars", X, -1.0, 2.0), num_bits=8, narrow_range=False),
    row(Node("FakeQuantWithMinMaxArgs", X), min=-6.0, max=6.0, num_bits=8, narrow_range=False),
    row(Node("Dequantize", BYTES, -2.0, 1.0), mode="MIN_COMBINED", axis=-1, dtype="DT_FLOAT"),
    row(Node("Dequantize", BYTES, -2.0, 1.0, mode="SCALED"), narrow_range=False),
    row(Node("LSTMBlockCell", noise(1, 2), *LSTM), **CELL),
    row(Node("BlockLSTM", 1, noise(1, 1, 2), *LSTM), **CELL),
    row(Node("BlockLSTMV2", 1, noise(1, 1, 2), *LSTM), cell_clip=0.0, use_peephole=False),
    row(Node("Sum", X, [1]), keep_dims=False),
    row(Node("ArgMax", X, 1), output_type="DT_INT64"),
    row(Node("Cumsum", X, 1), exclusive=False, reverse=False),
    row(Node("MatMul", SQUARE, SQUARE), transpose_a=False, transpose_b=False),
    row(Node("BatchMatMulV2", X, X), adj_x=False, adj_y=False),
    row(Node("Pack", X, X), axis=0),
    row(Node("Unpack", SQUARE, num=2), axis=0),
    row(Node("AudioSpectrogram", noise(4, 1), window_size=2, stride=1), magnitude_squared=False),
    row(
        Node("Mfcc", noise(1, 1, 33), 16000),
        lower_frequency_limit=20.0, upper_frequency_limit=4000.0, filterbank_channel_count=40,
        dct_coefficient_count=13,
    ),
    row(Node("Conv2D", X, fixed(noise(2, 2, 4, 1)), **WINDOW), dilations=(1, 1, 1, 1)),
    row(
        Node("Conv2DBackpropInput", [1, 5, 5, 1], fixed(noise(2, 2, 1, 4)), X, **WINDOW),
        dilations=(1, 1, 1, 1), data_format="NHWC",
    ),
    row(
        Node(
            "FusedResizeAndPadConv2D", X, [3, 7], [[0, 0]] * 4, fixed(noise(1, 1, 4, 1)),
            mode="REFLECT", **WINDOW,
        ),
        resize_align_corners=False,
    ),
    row(
        Node("MaxPoolWithArgmax", X, ksize=(1, 2, 2, 1), **WINDOW),
        include_batch_in_index=False, Targmax="DT_INT64",
    ),
]  # fmt: skip

KERNELS = fixed(noise(4, 4, 2, 2))
DETECTIONS = noise(1, 3, 6)
MXNET = [
    row(
        Node("_contrib_box_decode", noise(1, 2, 4), noise(1, 2, 4)),
        std0=1, std1=1, std2=1, std3=1, clip=-1, format="center",
    ),
    row(
        Node("_contrib_box_nms", DETECTIONS),
        overlap_thresh=0.5, valid_thresh=0, topk=-1, coord_start=2, score_index=1, id_index=-1,
    ),
    row(Node("_contrib_box_nms", DETECTIONS, id_index=0), background_id=-1, force_suppress=False),
    row(
        Node("_contrib_Proposal", noise(1, 24, 1, 1), noise(1, 48, 1, 1), noise(1, 3)),
        rpn_pre_nms_top_n=6000, rpn_post_nms_top_n=300, threshold=0.7, rpn_min_size=16,
        scales=(4, 8, 16, 32), ratios=(0.5, 1, 2), feature_stride=16, iou_loss=False,
    ),
    row(
        Node("_contrib_MultiBoxPrior", X),
        sizes=(1,), ratios=(1,), clip=False, steps=(-1, -1), offsets=(0.5, 0.5),
    ),
    row(
        Node("_contrib_MultiBoxDetection", noise(1, 2, 3), noise(1, 12), noise(1, 3, 4)),
        clip=True, threshold=0.01, background_id=0, nms_threshold=0.5, force_suppress=False,
        variances=(0.1, 0.1, 0.2, 0.2), nms_topk=-1,
    ),
    row(
        Node("_contrib_ROIAlign", X, ROIS, pooled_size=(2, 2), spatial_scale=1),
        sample_ratio=-1, position_sensitive=False, aligned=False,
    ),
    row(
        Node("_contrib_PSROIPooling", X, ROIS, spatial_scale=1, output_dim=1, pooled_size=2),
        group_size=0,
    ),
    row(Node("hard_sigmoid", X), alpha=0.2, beta=0.5),
    row(Node("sum", X, axis=1), keepdims=False, exclude=False),
    row(Node("norm", X), ord=2, axis=None, keepdims=False),
    row(Node("argmax", X, axis=1), keepdims=False),
    row(Node("topk", X), axis=-1, k=1, ret_typ="indices", is_ascend=False, dtype="float32"),
    row(Node("dot", SQUARE, SQUARE), transpose_a=False, transpose_b=False),
    *(
        row(
            Node(op, *operands, KERNELS, kernel=(2, 2), num_filter=4),
            stride=(1, 1), dilate=(1, 1), pad=(0, 0), num_group=1, **more,
        )
        for op, operands, more in [
            ("Convolution", [X], {}),
            ("Deconvolution", [X], {"adj": (0, 0)}),
            ("_contrib_DeformableConvolution", [X, noise(1, 8, 3, 3)], {"num_deformable_group": 1}),
        ]
    ),
    row(Node("FullyConnected", X, fixed(noise(1, 64)), num_hidden=1), flatten=True),
    row(
        Node("Pooling", X, kernel=(2, 2)),
        pool_type="max", global_pool=False, stride=(1, 1), pad=(0, 0),
    ),
    row(Node("Pooling", X, kernel=(2, 2), pad=(1, 1), pool_type="avg"), count_include_pad=True),
    row(Node("_contrib_AdaptiveAvgPooling2D", X), output_size=()),
    row(Node("_contrib_BilinearResize2D", X), height=1, width=1, align_corners=True),
    row(Node("BatchNorm", X, *PER_CHANNEL), eps=1e-3, fix_gamma=True, axis=1),
    row(Node("InstanceNorm", X, *PER_CHANNEL[:2]), eps=1e-3),
    row(Node("LayerNorm", X, *PER_CHANNEL[:2]), axis=-1, eps=1e-5),
    row(Node("GroupNorm", X, [2.0], [3.0]), num_groups=1, eps=1e-5),
    row(Node("L2Normalization", X), eps=1e-10, mode="instance"),
    row(Node("LRN", X, nsize=3), alpha=1e-4, beta=0.75, knorm=2),
    row(Node("LeakyReLU", X), act_type="leaky", slope=0.25),
    row(Node("LeakyReLU", X, act_type="rrelu"), lower_bound=0.125, upper_bound=0.334),
    row(Node("softmax", X), axis=-1, temperature=1),
    row(Node("SoftmaxOutput", X), multi_output=False, preserve_shape=False),
    row(Node("Reshape", X, shape=(0, -1)), reverse=False),
    row(Node("Reshape", X, target_shape=(2, 0)), keep_highest=False),
    row(Node("reshape_like", SQUARE, noise(4, 1)), lhs_begin=0, rhs_begin=0),
    row(Node("SwapAxis", X), dim1=0, dim2=0),
    row(Node("Concat", X, X), dim=1),
    row(Node("stack", X, X), axis=0),
    row(Node("split", X, num_outputs=4), axis=1, squeeze_axis=False),
    row(Node("Crop", X, h_w=(2, 2)), offset=(0, 0), center_crop=False),
    row(Node("take", X, PLACES), axis=0, mode="clip"),
    row(Node("one_hot", PLACES, depth=2), on_value=1, off_value=0, dtype="float32"),
    row(Node("Pad", X, mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 1, 1)), constant_value=0),
    row(Node("_full", shape=2), value=0),
    row(Node("_contrib_arange_like", SQUARE), start=0, step=1),
    row(Node("_arange", start=1, stop=4), step=1, repeat=1, infer_range=False),
]  # fmt: skip

SSD = noise(1, 8), noise(1, 4), noise(1, 2, 8)
ONE = fixed(np.float32([2]))
EXPONENT = {"base": -1, "scale": 1, "shift": 0}
CAFFE = [
    row(
        Node("PriorBox", X, X, min_size=2, aspect_ratio=2),
        flip=True, clip=False, offset=0.5, step=0, step_h=0, step_w=0, img_size=0,
    ),
    row(Node("PriorBox", X, X, min_size=2, img_size=9), img_h=0, img_w=0),
    row(
        Node("DetectionOutput", *SSD, num_classes=2, nms_param={}),
        share_location=True, background_label_id=0, code_type="CORNER", keep_top_k=-1,
        variance_encoded_in_target=False, normalized=True, input_width=-1, input_height=-1,
        clip=False, nms_param={"nms_threshold": 0.3, "eta": 1, "top_k": -1},
    ),
    row(
        Node("DetectionOutput", *SSD, noise(1, 4), noise(1, 8), num_classes=2, nms_param={}),
        objectness_score=0.01,
    ),
    row(
        Node("Proposal", noise(1, 18, 1, 1), noise(1, 36, 1, 1), noise(1, 3)),
        feat_stride=16, base_size=16, min_size=16, pre_nms_topn=6000, post_nms_topn=300,
        nms_thresh=0.7, ratio=(0.5, 1, 2), scale=(8, 16, 32),  # Faster R-CNN's nine anchors
    ),
    row(Node("ROIPooling", X, ROIS, pooled_h=2, pooled_w=2), spatial_scale=1),
    row(Node("RegionYolo", noise(1, 25, 2, 2)), coords=4, classes=20, num=1, do_softmax=True),
    row(
        Node("CTCGreedyDecoder", noise(2, 1, 3), noise(2, 1)),
        ctc_merge_repeated=True, blank_index=-1,
    ),
    row(Node("ReLU", X), negative_slope=0),
    row(Node("PReLU", X, PER_CHANNEL[0]), channel_shared=False),
    row(Node("ReLU6", X), n=6),
    row(Node("ELU", X), alpha=1),
    row(Node("Swish", X), beta=1),
    row(Node("Threshold", X), threshold=0),
    row(Node("Power", X), power=1, scale=1, shift=0),
    row(Node("Exp", X), **EXPONENT),
    row(Node("Log", X), **EXPONENT),
    row(Node("Dropout", X), scale_train=True),
    row(Node("Dropout", X, scale_train=False), dropout_ratio=0.5),
    row(Node("Softmax", X), axis=1),
    row(Node("Reduction", X), operation="SUM", axis=0, coeff=1),
    row(Node("ArgMax", X), out_max_val=False, top_k=1),
    row(
        Node("Convolution", X, KERNELS, PER_CHANNEL[0], num_output=4, kernel_size=2),
        bias_term=True, group=1, stride=1, pad=0, dilation=1, axis=1,
    ),
    row(Node("Pooling", X, kernel_size=2, pad_h=1), pool="MAX", stride=1, pad_w=0),
    row(Node("Pooling", X, kernel_size=3, stride=2), ceil_mode=True, global_pooling=False, pad=0),
    row(
        Node("InnerProduct", X, fixed(noise(1, 64)), ONE, num_output=1),
        bias_term=True, axis=1, transpose=False,
    ),
    row(Node("Embed", noise(2), PAIR, ONE, input_dim=2, num_output=1), bias_term=True),
    row(Node("BatchNorm", X, *PER_CHANNEL[:2], ONE), eps=1e-5, use_global_stats=True),
    row(Node("Scale", X, PER_CHANNEL[0]), axis=1, num_axes=1, bias_term=False),
    row(Node("Bias", X, PER_CHANNEL[0]), axis=1, num_axes=1),
    row(Node("LRN", X), local_size=5, alpha=1, beta=0.75, k=1, norm_region="ACROSS_CHANNELS"),
    row(Node("MVN", X), normalize_variance=True, across_channels=False, eps=1e-9),
    row(Node("Normalize", X, ONE), across_spatial=True, channel_shared=True, eps=1e-10),
    row(Node("GRN", X), bias=1),
    row(Node("Concat", X, X), axis=1),
    row(Node("Slice", X, outputs=2), axis=1),
    row(Node("Reshape", X, shape={"dim": [2, -1]}), axis=0, num_axes=-1),
    row(Node("Flatten", X), axis=1, end_axis=-1),
    row(Node("Tile", X, tiles=2), axis=1),
    row(Node("Reverse", SQUARE), axis=0),
    row(Node("ShuffleChannel", X), group=1),
    row(Node("ReorgYolo", X), stride=1),
    row(Node("Crop", X, noise(1, 2, 2, 2)), axis=2, offset=0),
    row(Node("Interp", X, width=2), height=0, pad_beg=0, pad_end=0),
    row(Node("Interp", X, height=2), width=0),
    row(Node("Resample", X, width=2), height=0, antialias=True, type="LINEAR", factor=1),
    row(Node("Resample", X, height=2), width=0),
    row(Node("Upsample", X, upsample_w=3), scale=2, pad_out_h=False, pad_out_w=False, upsample_h=0),
    row(Node("Upsample", X, upsample_h=3), upsample_w=0, scale_h=0, scale_w=0),
]  # fmt: skip

# With no attribute, the op has no table of options at all.
TFLITE = [
    row(Node("GATHER", X, PLACES), axis=0, batch_dims=0),
    row(Node("CONCATENATION", X, X), axis=0, activation="NONE"),
    row(Node("STRIDED_SLICE", noise(4), [1], [2], [1]), offset=False, **MASKS),
    row(Node("FULLY_CONNECTED", X, fixed(noise(1, 4))), keep_num_dims=False, weights_format=0),
    row(Node("SUM", X, [1]), keep_dims=False),
    row(Node("GELU", X), approximate=False),
]

TABLES = {"tf": TENSORFLOW, "mxnet": MXNET, "caffe": CAFFE, "tflite": TFLITE}


@pytest.mark.parametrize(
    ("framework", "node", "defaults"),
    [
        pytest.param(framework, *entry, id=f"{framework}.{node_id(entry[0])}")
        for framework, table in TABLES.items()
        for entry in table
    ],
)
def test_an_omitted_attribute_has_its_default(framework, node, defaults, tmp_path):
    importer = Importer(getattr(frameworks, f"write_{framework}"), tmp_path)
    omitted, stated = (importer.graph(each) for each in (node, node.stating(**defaults)))
    assert to_text(omitted) == to_text(stated)
