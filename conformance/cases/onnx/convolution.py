"""Convolutions, their transposes, and Col2Im."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from conformance.cases.case import Variant
from conformance.cases.onnx.node import Attributes, node, onnx_cases, types, versions
from conformance.cases.onnx.windows import dilated, geometries, open_axes
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import SUMMED

UNIT = (-1, 1)
#: Input channels, output channels and groups: plain, wide, grouped, depthwise, and multiplied.
CHANNELS = ((3, 4, 1), (16, 9, 1), (4, 6, 2), (5, 5, 5), (2, 6, 2))


@onnx_cases("Conv", "ConvTranspose", accuracy=SUMMED)
def convolution(op: str) -> Iterator[Variant]:
    def weights(inputs: int, outputs: int, groups: int) -> tuple[int, int]:
        return (outputs, inputs // groups) if op == "Conv" else (inputs, outputs // groups)

    for index, window in enumerate([*geometries(), *dilated()]):
        for inputs, outputs, groups in CHANNELS:
            w = C((*weights(inputs, outputs, groups), *window.kernel), between=UNIT)
            bias = C((outputs,)) if (index + groups) % 3 else None
            x = X(window.image(inputs, batch=2 if index % 7 == 5 else 1))
            yield node(op, x, w, bias, opset=11, group=groups, **window.attributes)
        w = C((*weights(2, 3, 1), *window.kernel))
        x = X(window.image(2, 2), dynamic=[0, *open_axes(window)])
        yield node(op, x, w, opset=11, kernel_shape=window.kernel, **window.attributes)
    for opset in versions(op):
        for dtype in types(op, opset, ("f32", "f16", "f64")):
            for make in (C, X):
                w, bias = make((*weights(4, 6, 1), 3, 2), dtype), make((6,), dtype)
                yield node(op, X((1, 4, 5, 5), dtype), w, bias, opset=opset)
    yield node(op, X((1, 4, 5, 5)), X((*weights(4, 6, 2), 3, 2)), opset=11, group=2)
    yield node(op, X((0, 2, 4, 4)), C((2, 2, 3, 3)), opset=11)
    yield node(op, X((1, 2, 5, 5), edges="tame"), C((2, 2, 3, 3), edges="tame"), opset=11)


@onnx_cases("ConvTranspose", accuracy=SUMMED)
def transposed_sizes(op: str) -> Iterator[Variant]:
    for groups in (1, 2):
        x, w = X((1, 4, 3, 4)), C((4, 2, 3, 3), between=UNIT)
        given: Attributes = {"opset": 11, "strides": [2, 3], "group": groups}
        for extra in ([1, 1], [0, 2], [1, 0]):
            for pads in (None, [1, 1, 1, 1], [0, 2, 1, 0]):
                yield node(op, x, w, output_padding=extra, pads=pads, **given)
        for shape in ([7, 12], [6, 11], [5, 10], [8, 13]):
            for auto_pad in (None, "SAME_UPPER", "SAME_LOWER"):
                yield node(op, x, w, output_shape=shape, auto_pad=auto_pad, **given)


@onnx_cases("DeformConv", accuracy=SUMMED)
def deform_conv(op: str) -> Iterator[Variant]:
    windows: Sequence[tuple[Any, ...]] = (
        ((4, 5), {}),
        ((6, 7), {"pads": [1, 1, 1, 1]}),
        ((2, 3), {"strides": [2, 2]}),
        ((3, 4), {"dilations": [2, 2]}),
    )
    for opset in versions(op):
        for sizes, attributes in windows:
            for groups, offset_groups in ((1, 1), (2, 2)):
                x, w = X((2, 4, 5, 6)), C((2, 4 // groups, 2, 2))
                offsets = X((2, 8 * offset_groups, *sizes), between=(-2, 2))
                rest = [C((2,)), X((2, 4 * offset_groups, *sizes))] if groups > 1 else []
                given: Attributes = {"group": groups, "offset_group": offset_groups, **attributes}
                yield node(op, x, w, offsets, *rest, opset=opset, **given)


@onnx_cases("Col2Im", accuracy=SUMMED)
def col2im(op: str) -> Iterator[Variant]:
    windows: Sequence[tuple[Any, ...]] = (
        ([4, 5], [2, 2], 12, {}),
        ([4, 5], [1, 5], 4, {}),
        ([5, 5], [3, 3], 4, {"strides": [2, 2]}),
        ([4, 4], [3, 2], 16, {"pads": [1, 0, 1, 1]}),
        ([6, 6], [2, 2], 12, {"dilations": [2, 3]}),
        ([7], [3], 5, {}),
        ([3, 4, 3], [2, 2, 2], 12, {}),
    )
    for image, block, blocks, attributes in windows:
        for make in (C, X):
            x = X((2, 2 * math.prod(block), blocks))
            yield node(op, x, make(of=image), make(of=block), opset=18, **attributes)
