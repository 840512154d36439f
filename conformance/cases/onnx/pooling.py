"""Pools, and MaxUnpool."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import Attributes, node, onnx_cases, types, versions
from conformance.cases.onnx.windows import Geometry, dilated, geometries, open_axes
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT, SUMMED

#: Where rounding up would add a window that starts in the padding, or one larger than the input.
CEIL_EDGES = (
    Geometry((2, 2), (1, 1), {"strides": [2, 2]}),
    Geometry((5, 5), (2, 2), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
    Geometry((5, 6), (2, 3), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
    Geometry((2, 2), (3, 3), {"strides": [3, 3], "pads": [1, 1, 1, 1]}),
    Geometry((8, 9), (4, 1), {"strides": [2, 2], "dilations": [2, 2], "pads": [1, 0, 3, 0]}),
    Geometry((2, 5), (3, 3), {"strides": [2, 2]}),
)


def _pools(op: str, outputs: int = 1, **more: Any) -> Iterator[Variant]:
    """Each geometry, rounded both ways, with fixed and with open sizes."""
    for index, window in enumerate([*geometries(), *dilated(), *CEIL_EDGES]):
        given: Attributes = {"opset": 19, "outputs": outputs, "kernel_shape": window.kernel}
        given |= window.attributes | more
        roundings = [0, 1] if "strides" in given and "auto_pad" not in given else [0]
        for ceil in [1] if window in CEIL_EDGES else roundings:
            # Negative inputs show padding that takes part where it must not.
            x = X(window.image(3 + 7 * (index % 2), 1 + (index % 5 == 0)), between=(-4, 1))
            yield node(op, x, ceil_mode=ceil, **given)
            if outputs == 1 and (ceil or "auto_pad" in given or index % 4 == 0):
                x = X(window.image(2), dynamic=[0, *open_axes(window)])
                yield node(op, x, ceil_mode=ceil, **given)


def _typed(op: str, **attributes: Any) -> Iterator[Variant]:
    for opset in versions(op):
        for dtype in types(op, opset, ("f32", "f16", "f64", "i8", "u8")):
            yield node(op, X((1, 2, 5, 6), dtype, edges="tame"), opset=opset, **attributes)


@onnx_cases("MaxPool", accuracy=EXACT)
def max_pool(op: str) -> Iterator[Variant]:
    yield from _pools(op)
    yield from _pools(op, outputs=2)
    yield from _typed(op, kernel_shape=[3, 2], pads=[1, 1, 1, 1])
    for shape in ((2, 2, 7), (2, 2, 5, 4), (1, 2, 3, 4, 5)):
        kernel = [2] * (len(shape) - 2)
        yield node(op, X(shape), opset=12, outputs=2, kernel_shape=kernel, storage_order=1)
    yield node(op, X((0, 2, 4, 4)), opset=12, kernel_shape=[2, 2])


@onnx_cases("AveragePool", accuracy=SUMMED)
def average_pool(op: str) -> Iterator[Variant]:
    for count_include_pad in (0, 1):
        yield from _pools(op, count_include_pad=count_include_pad)
    yield from _typed(op, kernel_shape=[3, 2], pads=[1, 0, 1, 1])
    yield node(op, X((0, 2, 4, 4)), opset=11, kernel_shape=[2, 2])
    yield node(op, X((1, 3, 6, 6), dynamic=[1]), opset=19, kernel_shape=[2, 2], dilations=[2, 2])


@onnx_cases("LpPool", accuracy=SUMMED)
def lp_pool(op: str) -> Iterator[Variant]:
    yield from _pools(op)
    for p in (1, 3):
        yield from _typed(op, kernel_shape=[2, 2], p=p)


@onnx_cases("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", accuracy=SUMMED)
def global_pool(op: str) -> Iterator[Variant]:
    shapes = (2, 3, 9), (1, 8, 7, 7), (2, 3, 4, 5), (1, 17, 1, 1), (1, 4, 1, 9), (1, 2, 20, 18)
    for shape in (*shapes, (1, 2, 3, 4, 2)):
        yield node(op, X(shape), opset=11)
        yield node(op, X(shape, dynamic=[0, 2]), opset=11)
    if op == "GlobalLpPool":
        yield from (node(op, X((1, 3, 4, 4)), opset=11, p=p) for p in (1, 3, 4))
    else:
        yield from _typed(op)


@onnx_cases("MaxUnpool", accuracy=EXACT)
def max_unpool(op: str) -> Iterator[Variant]:
    x, places = X((1, 2, 2, 2)), np.array([0, 3, 9, 14, 17, 22, 24, 31]).reshape(1, 2, 2, 2)
    for opset in versions(op):
        given: Attributes = {"opset": opset, "kernel_shape": [2, 2], "strides": [2, 2]}
        for make in (C, X):
            yield node(op, x, make(of=places), **given)
            yield node(op, x, make(of=places), make(of=[1, 2, 5, 4]), **given)
    padded: Attributes = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    yield node(op, X((1, 1, 3)), X(of=[[[1, 2, 4]]]), opset=11, **padded)
