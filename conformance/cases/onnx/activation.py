"""Activations, Clip, and the softmax family."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases, versions
from conformance.cases.onnx.sweeps import FLOATS, IMAGE, SHAPES, USUAL, newest, singles, typings
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import APPROXIMATED, EXACT, ROUNDED

_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "Celu": [{"alpha": 2.0}, {"alpha": 0.25}, {"alpha": -1.5}],
    "Elu": [{"alpha": 2.0}, {"alpha": 0.0}, {"alpha": -0.5}],
    "Gelu": [{"approximate": "none"}, {"approximate": "tanh"}],
    "HardSigmoid": [{"alpha": 1 / 6}, {"alpha": 0.5, "beta": 0.625}, {"alpha": -0.25}],
    "LeakyRelu": [{"alpha": 0.1}, {"alpha": 0.0}, {"alpha": 2.0}, {"alpha": -1.0}],
    "Selu": [{"alpha": 2.0, "gamma": 3.0}, {"gamma": 0.5}],
    "Shrink": [{"lambd": 1.5}, {"lambd": 1.5, "bias": 1.5}, {"bias": -1.0}],
    "Swish": [{"alpha": 1.702}, {"alpha": 0.0}],
    "ThresholdedRelu": [{"alpha": 2.0}, {"alpha": 0.0}, {"alpha": -1.0}],
}
_CURVES = ("Celu", "Elu", "Gelu", "Mish", "Selu", "Sigmoid", "Softplus", "Swish", "Tanh")


@onnx_cases("Relu", "ThresholdedRelu", accuracy=EXACT)
@onnx_cases("HardSigmoid", "HardSwish", "LeakyRelu", "Shrink", "Softsign", accuracy=ROUNDED)
@onnx_cases(*_CURVES, accuracy=APPROXIMATED)
def activation(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, edges="tame"):
        yield node(op, x, opset=opset)
    for attributes in _SETTINGS.get(op, ()):
        for shape in (IMAGE, (3, 7)):
            yield node(op, X(shape, edges="tame"), opset=newest(op), **attributes)
    # Far enough out that a naive exp would overflow, in FP16 and in FP32.
    for reach in (30, 200):
        yield node(op, X((4, 9), between=(-reach, reach)), opset=newest(op))


@onnx_cases("com.microsoft.Gelu", accuracy=APPROXIMATED)
def contributed_gelu(op: str) -> Iterator[Variant]:
    for shape in (USUAL, IMAGE):
        yield node("Gelu", X(shape), opset=13, domain="com.microsoft")


@onnx_cases("PRelu", accuracy=ROUNDED)
def prelu(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op):
        yield node(op, X(USUAL, dtype), X((3, 1), dtype), opset=opset)
    cube = (1, 4, 4, 4)  # a vector fits the channels too, but belongs to the last axis
    for shape, slope in (
        *((IMAGE, s) for s in ((), (1,), (6,), (4, 1, 1), (1, 4, 1, 1), (5, 6), IMAGE)),
        (cube, (4,)),
        ((2, 4, 3, 3), (4, 1, 1)),
        ((3, 5), (5,)),
        ((7,), (7,)),
        ((2, 0, 4), (4,)),
    ):
        for make in (X, C):
            yield node(op, X(shape), make(slope, between=(-1, 2)), opset=16)
    yield node(op, X(cube, dynamic=[1, 2]), C((4,)), opset=16)


@onnx_cases("Clip", accuracy=EXACT)
def clip(op: str) -> Iterator[Variant]:
    ranges = ((0.0, 6.0), (-1.5, 2.0), (None, 1.0), (-1.0, None), (None, None), (2.0, 2.0))
    for low, high in ranges:
        yield node(op, X(IMAGE, edges="tame"), opset=7, min=low, max=high)
    for make in (X, C):
        for low, high in (*ranges, (2.0, -1.0)):
            bounds = [None if bound is None else make(of=bound) for bound in (low, high)]
            if make is C or any(bounds):
                yield node(op, X(IMAGE, edges="tame"), *bounds, opset=13)
    for opset, x in singles(op, since=11):
        yield node(op, x, C(dtype=x.dtype.name, of=1), C(dtype=x.dtype.name, of=3), opset=opset)
    yield node(op, X(IMAGE), C(of=-1 / 3), C(of=1 / 7), opset=13)  # they need every digit
    yield node(op, X(of=[2**53 + 1, 2**53 + 5]), C(of=2**53 + 3), C(of=2**62), opset=13)


@onnx_cases("Softmax", "LogSoftmax", accuracy=APPROXIMATED)
@onnx_cases("Hardmax", accuracy=EXACT)
def softmax(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        for axis in (None, 0, 1, 2, 3, *((-1, -3) if opset >= 11 else ())):
            yield node(op, X((2, 3, 4, 5)), opset=opset, axis=axis)
        yield node(op, X((2, 10, 1, 1)), opset=opset, axis=1)
        yield node(op, X(USUAL, dynamic=[0, 1, 2]), opset=opset, axis=1)
        yield node(op, X((0, 3, 4)), opset=opset, axis=1)
    for dtype in FLOATS:
        yield node(op, X(USUAL, dtype, edges="tame"), opset=13)
    for shape in SHAPES[1:]:
        yield node(op, X(shape), opset=13, axis=len(shape) // 2)
    yield node(op, X((3, 9), between=(900, 1000)), opset=13)
    yield node(op, X(of=[[1.0, 3.0, 3.0], [0.0, 0.0, 0.0]]), opset=13)
    yield node(op, X(of=[[1.0, -np.inf, 2.0]]), opset=13)
