"""Suppression of boxes, and pools over regions."""

import itertools
from collections.abc import Iterator

from conformance.cases.case import Variant
from conformance.cases.onnx.node import Attributes, node, onnx_cases, versions
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT, SUMMED

#: Inside the map, a sliver, over the edge, and the whole of it.
REGIONS: list[list[float]] = [[1, 0.5, 6.25, 5], [2, 3, 2.25, 3.5], [-2, 4, 5, 11], [0, 0, 8, 7]]


@onnx_cases("NonMaxSuppression", accuracy=EXACT)
def non_max_suppression(op: str) -> Iterator[Variant]:
    for (batch, classes), centred in itertools.product(((1, 1), (1, 3), (2, 2)), (0, 1)):
        boxes, scores = X((batch, 10, 4), between=(1, 4)), X((batch, classes, 10), between=(-1, 1))
        given: Attributes = {"opset": 11, "center_point_box": centred}
        yield node(op, boxes, scores, C(of=[4]), C(of=[0.3]), C(of=[0.1]), **given)
        yield node(op, boxes, scores, X(of=[3]), X(of=[0.5]), X(of=[-0.5]), **given)
        yield node(op, boxes, scores, C(of=2**63 - 1), C(of=0.25), **given)
    boxes, scores = X((1, 8, 4), between=(0, 9), dynamic=[1]), X((1, 2, 8), dynamic=[2])
    for opset in versions(op):
        yield node(op, boxes, scores, C(of=[5]), opset=opset)
    yield node(op, boxes, scores, opset=11)
    yield node(op, boxes, scores, C(of=[5]), C(of=[0.5]), C(of=[9.0]), opset=11)
    halves = X(of=[[[0.0, 0, 2, 2], [0, 0, 2, 1]]])
    yield node(op, halves, X(of=[[[0.75, 0.5]]]), C(of=[2]), C(of=[0.5]), opset=11)


@onnx_cases("RoiAlign", accuracy=SUMMED)
def roi_align(op: str) -> Iterator[Variant]:
    operands = X((2, 3, 7, 8)), X(of=REGIONS), X(of=[0, 1, 1, 0])
    sizes: Attributes = {"output_height": 2, "output_width": 3}
    for how, scale in itertools.product(("half_pixel", "output_half_pixel"), (1.0, 0.5)):
        given: Attributes = {
            "opset": 16,
            "coordinate_transformation_mode": how,
            "spatial_scale": scale,
        }
        for mode, ratio in (("avg", 0), ("avg", 1), ("avg", 2), ("max", 1), ("max", 2)):
            yield node(op, *operands, mode=mode, sampling_ratio=ratio, **given, **sizes)
    for opset in versions(op):
        yield node(op, *operands, opset=opset)
        yield node(op, X((1, 4, 7, 8)), C(of=REGIONS), C(of=[0] * 4), opset=opset, **sizes)


@onnx_cases("MaxRoiPool", accuracy=EXACT)
def max_roi_pool(op: str) -> Iterator[Variant]:
    for shape, scale, batch in itertools.product(([1, 1], [2, 3], [4, 4]), (1.0, 0.5), (1, 2)):
        regions = X(of=[[index % batch, *box] for index, box in enumerate(REGIONS)])
        given: Attributes = {"pooled_shape": shape, "spatial_scale": scale}
        yield node(op, X((batch, 3, 7, 8)), regions, opset=11, **given)
