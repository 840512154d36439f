"""The layers of SSD, Faster R-CNN and YOLO, and CTC decoding."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from conformance.cases.caffe.layer import caffe_cases, layer
from conformance.cases.case import Variant
from conformance.cases.tensors import X
from conformance.cases.tolerances import APPROXIMATED, COMPOSITE, EXACT, SUMMED
from mo.ir import Array

FEATURES, IMAGE = X((1, 2, 3, 4)), X((1, 1, 30, 48))
VARIANCE = [0.1, 0.1, 0.2, 0.2]
REGIONS = X(of=[[0.0, 0.0, 0.0, 15.0, 11.0], [0.0, 4.0, 2.0, 13.0, 9.0]])


@caffe_cases("PriorBox", accuracy=SUMMED)
def prior_box(op: str) -> Iterator[Variant]:
    settings: list[dict[str, Any]] = [
        {"min_size": 8},
        {"min_size": [8, 12], "max_size": [12, 20], "aspect_ratio": [2, 3], "clip": True},
        {"min_size": 8, "aspect_ratio": 2, "flip": False, "step": 8, "offset": 0.25},
        {"min_size": 8, "max_size": 16, "step_h": 9, "step_w": 11},
        {"min_size": 8, "offset": 0},
        {"width": [4, 9], "height": [7, 3], "step": 10},
    ]
    for fields in settings:
        yield layer(op, FEATURES, IMAGE, variance=VARIANCE, **{"clip": False, **fields})
    yield layer(op, FEATURES, IMAGE, min_size=8, variance=0.3, clip=False)


@caffe_cases("PriorBoxClustered", accuracy=SUMMED)
def prior_box_clustered(op: str) -> Iterator[Variant]:
    # With no variance, which OpenCV refuses, it is 0.1.
    one_box = [[[0.375, 0.4, 0.625, 0.6], [0.1] * 4]]
    cell = X((1, 1, 1, 1))
    yield layer(
        op, cell, IMAGE, block="prior_box", by_spec=lambda *_: np.array(one_box), width=12, height=6
    )
    for variance in (0.3, VARIANCE):
        for fields in ({"clip": True}, {"clip": False, "step": 9.0, "offset": 0.25}):
            sizes: dict[str, Any] = {"width": [4, 19.5], "height": [7, 23], **fields}
            yield layer(op, FEATURES, IMAGE, block="prior_box", variance=variance, **sizes)


@caffe_cases("DetectionOutput", accuracy=COMPOSITE)
def detection_output(op: str) -> Iterator[Variant]:
    boxes = [[0, 0, 4, 4], [0.5, 0, 4, 4], [4, 4, 8, 8], [0, 4, 4, 8], [4, 0, 7, 3]]
    priors = X(
        of=np.array([[np.array(boxes).ravel() / 8, [0.125, 0.125, 0.25, 0.25] * 5]], np.float32)
    )
    for code in ("CORNER", "CENTER_SIZE"):
        yield layer(
            *(op, X((1, 20), between=(-0.25, 0.25)), X((1, 15), between=(0.1, 1)), priors),
            num_classes=3,
            share_location=True,
            background_label_id=0,
            nms_param={"nms_threshold": 0.45, "top_k": 10},
            code_type=code,
            keep_top_k=6,
            confidence_threshold=0.05,
        )


@caffe_cases("Proposal", "Python", accuracy=COMPOSITE)
def proposal(op: str) -> Iterator[Variant]:
    """With no deltas, anchors are just cut to the image, and the first suppresses the rest."""
    scores = X(of=np.linspace(1, 0, 16, dtype="f").reshape(1, 4, 2, 2))
    deltas = X(of=np.zeros((1, 8, 2, 2), "f"))
    tensors = scores, deltas, X(of=[[60.0, 100.0, 1.0]])

    def by_spec(*_: Array) -> Array:
        rows = np.zeros((300, 5))
        rows[0], rows[1, 0] = (0, 0, 0, 72, 59), -1
        return rows

    if op == "Proposal":
        yield layer(op, *tensors, ratio=1, scale=[8, 16], by_spec=by_spec)
    else:
        settings = "{'feat_stride': 16, 'scales': [8, 16], 'ratios': [1]}"
        names = {"module": "rpn.proposal_layer", "layer": "ProposalLayer", "param_str": settings}
        yield layer(op, *tensors, by_spec=by_spec, block=None, tops=1, **names)


@caffe_cases("ROIPooling", accuracy=EXACT)
def roi_pooling(op: str) -> Iterator[Variant]:
    x = X((1, 3, 6, 8))
    yield layer(op, x, REGIONS, block="roi_pooling", pooled_h=2, pooled_w=3, spatial_scale=0.5)


@caffe_cases("PSROIPooling", accuracy=SUMMED)
def psroi_pooling(op: str) -> Iterator[Variant]:
    x = X((1, 8, 6, 8))
    yield layer(
        op, x, REGIONS, block="psroi_pooling", spatial_scale=0.5, output_dim=2, group_size=2
    )


@caffe_cases("RegionYolo", accuracy=APPROXIMATED)
def region_yolo(op: str) -> Iterator[Variant]:
    def by_spec(x: Array) -> Array:
        y = 1 / (1 + np.exp(-x))
        y[:, 2:4] = x[:, 2:4]
        y[:, 5:] = np.exp(x[:, 5:]) / np.exp(x[:, 5:]).sum(1)
        return np.asarray(y.reshape(1, -1))

    yield layer(op, X((1, 8, 2, 3)), classes=3, by_spec=by_spec)


@caffe_cases("CTCGreedyDecoder", accuracy=EXACT)
def ctc(op: str) -> Iterator[Variant]:
    path = X(of=np.eye(3, dtype="f")[[0, 0, 2, 0, 1], None])
    markers = X(of=[[0.0], [1.0], [1.0], [1.0], [1.0]])
    yield layer(op, path, markers, by_spec=lambda *_: np.reshape([0, 0, 1, -1, -1], (1, 5, 1, 1)))
