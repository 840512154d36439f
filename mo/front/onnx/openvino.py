"""The domain org.openvinotoolkit, in which exporters state OpenVINO's own layers."""

from collections.abc import Sequence
from typing import Any

from mo import ops
from mo.builder import Builder
from mo.front.onnx.convolution import geometry
from mo.front.onnx.normalization import group_normalization
from mo.front.onnx.registry import onnx_op
from mo.front.source import SourceNode
from mo.ir import Op, TensorType, Value

DOMAIN = "org.openvinotoolkit"

#: The layers that differ from their op only in the defaults of their attributes.
_PLAIN: dict[type[Op], dict[str, Any]] = {
    ops.FakeQuantize: {},
    ops.ExperimentalDetectronDetectionOutput: {
        "score_threshold": 0.05,
        "nms_threshold": 0.5,
        "max_delta_log_wh": 4.135166556742356,  # log(1000 / 16)
        "num_classes": 81,
        "post_nms_count": 2000,
        "max_detections_per_image": 100,
        "deltas_weights": (10, 10, 5, 5),
    },
    ops.ExperimentalDetectronGenerateProposalsSingleImage: {
        "min_size": 0,
        "nms_threshold": 0.7,
        "post_nms_count": 1000,
        "pre_nms_count": 1000,
    },
    ops.ExperimentalDetectronPriorGridGenerator: {},
    ops.ExperimentalDetectronROIFeatureExtractor: {
        "output_size": 7,
        "sampling_ratio": 2,
        "pyramid_scales": (4, 8, 16, 32, 64),
    },
    ops.ExperimentalDetectronTopKROIs: {"max_rois": 1000},
}
_KINDS = {f"{DOMAIN}.{kind.ir_name}": kind for kind in _PLAIN}


@onnx_op(*_KINDS, ignores=["image_id", "distribute_rois_between_levels", "preserve_rois_order"])
def plain(b: Builder, *operands: Value, node: SourceNode, **attributes: Any) -> Sequence[Value]:
    kind = _KINDS[node.op]
    return b.node(kind(**_PLAIN[kind] | attributes), *operands).outputs


def _priors(
    b: Builder, kind: type[Op], features: Value, image: Value, attributes: dict[str, Any]
) -> Value:
    side = attributes.pop("img_size", 0)
    stated = [attributes.pop(name, 0) or side for name in ("img_h", "img_w")]
    image_size = b.const(stated) if all(stated) else b.shape_of(image, [2, 3])
    op = kind.parse(**{"clip": False, "offset": 0} | attributes)
    return b.unsqueeze(b(op, b.shape_of(features, [2, 3]), image_size), [0])


@onnx_op(f"{DOMAIN}.PriorBoxClustered", ignores=["flip"])
def prior_box_clustered(b: Builder, features: Value, image: Value, **attributes: Any) -> Value:
    return _priors(b, ops.PriorBoxClustered, features, image, attributes)


@onnx_op(f"{DOMAIN}.PriorBox", ignores=["step_h", "step_w"])
def prior_box(b: Builder, features: Value, image: Value, **attributes: Any) -> Value:
    return _priors(b, ops.PriorBox, features, image, attributes)


@onnx_op(f"{DOMAIN}.DetectionOutput", ignores=["eta"])
def detection_output(
    b: Builder,
    *operands: Value,
    keep_top_k: int | Sequence[int],
    code_type: str = "CORNER",
    normalized: int = 1,
    num_classes: int = 0,
    **attributes: Any,
) -> Value:
    if not num_classes:
        sizes = operands[1].shape[-1], operands[2].shape[-1]
        scores, priors = TensorType(operands[1].dtype, sizes).static_shape
        num_classes = scores // (priors // (4 if normalized else 5))
    op = ops.DetectionOutput.parse(
        keep_top_k=[keep_top_k] if isinstance(keep_top_k, int) else keep_top_k,
        code_type=f"caffe.PriorBoxParameter.{code_type.rpartition('.')[2]}",
        normalized=normalized,
        num_classes=num_classes,
        **attributes,
    )
    return b(op, *operands)


@onnx_op(f"{DOMAIN}.Normalize")
def normalize(
    b: Builder,
    x: Value,
    scale: Value,
    *,
    across_spatial: int = 0,
    channel_shared: int = 0,
    eps: float = 0.0,
) -> Value:
    axes = range(1, x.rank if across_spatial else 2)
    factor = b.gather(b.reshape(scale, [-1]), 0) if channel_shared else b.per_channel(scale, x.rank)
    return b.mul(b(ops.NormalizeL2(eps=eps, eps_mode="add"), x, list(axes)), factor)


@onnx_op(f"{DOMAIN}.GroupNorm", f"{DOMAIN}.ExperimentalDetectronGroupNorm")
def group_norm(
    b: Builder, x: Value, scale: Value, bias: Value, *, num_groups: int, eps: float = 1e-6
) -> Value:
    scale, bias = b.reshape(scale, [-1]), b.reshape(bias, [-1])
    return group_normalization(b, x, scale, bias, num_groups=num_groups, epsilon=eps)


@onnx_op(f"{DOMAIN}.Swish")
def swish(b: Builder, x: Value, beta: Value | None = None) -> Value:
    return b(ops.Swish(), x, *([b.reshape(beta, [])] if beta else []))


@onnx_op(f"{DOMAIN}.DeformableConv2D", ignores=["kernel_shape"])
def deformable_conv2d(
    b: Builder,
    x: Value,
    offsets: Value,
    weights: Value,
    *mask: Value,
    deformable_groups: int = 1,
    group: int = 1,
    **window: Any,
) -> Value:
    kind = ops.DeformableConvolution8 if mask else ops.DeformableConvolution
    op = kind(group=group, deformable_group=deformable_groups, **geometry(2, **window))
    return b(op, x, offsets, weights, *mask)
