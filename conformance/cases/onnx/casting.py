"""Changing the element type."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import code, node, onnx_cases, versions
from conformance.cases.onnx.sweeps import EVERY_KIND, INTEGERS, SHAPES, USUAL
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT
from mo.ir import Array, DType

_KINDS = (*EVERY_KIND, "i16", "u16", "u32", "u64")


@onnx_cases("Cast", accuracy=EXACT)
def cast(op: str) -> Iterator[Variant]:
    for source, target in itertools.product(_KINDS, repeat=2):
        # A float outside an integer type's range has no defined result.
        between = (0, 7) if DType[target].is_unsigned and source != "boolean" else None
        yield node(op, X((3, 6), source, between=between, edges="tame"), opset=21, to=code(target))
    for opset in versions(op):
        yield node(op, X(USUAL), opset=opset, to=code("i32"))
    for x in (*map(X, SHAPES), X(USUAL, dynamic=[0, 1]), X((0, 3)), C(USUAL)):
        yield node(op, x, opset=21, to=code("f16"))
    for target in ("f16", "f64", "boolean"):
        yield node(op, X((4, 8), edges="wild"), opset=21, to=code(target))
    for target in ("i8", "u8", "i16"):
        yield node(op, X(dtype="i32", of=[200, -200, 70000, -1]), opset=21, to=code(target))
    yield node(op, X(of=[2049.0, 2051.0, 65519.0, 65520.0, 1e-8]), opset=21, to=code("f16"))


@onnx_cases("Cast", accuracy=EXACT)
def cast_to_narrow_floats(op: str) -> Iterator[Variant]:
    given = [0.3, 1.0625, 1.1875, -500.0, 1e6, np.inf, np.nan]
    for target, saturate, expected in (
        ("f8e4m3", 1, [0.3125, 1.0, 1.25, -448, 448, 448, np.nan]),
        ("f8e4m3", 0, [0.3125, 1.0, 1.25, np.nan, np.nan, np.nan, np.nan]),
        ("f8e5m2", 1, [0.3125, 1.0, 1.25, -512, 57344, 57344, np.nan]),
        ("f8e5m2", 0, [0.3125, 1.0, 1.25, -512, np.inf, np.inf, np.nan]),
        ("bf16", None, [0.30078125, 1.0625, 1.1875, -500, 999424, np.inf, np.nan]),
    ):
        stated = functools.partial(_stated, np.array(expected, DType[target].numpy))
        yield node(op, X(of=given), opset=21, to=code(target), saturate=saturate, by_spec=stated)


def _stated(expected: Array, x: Array) -> Array:
    return expected


@onnx_cases("CastLike", accuracy=EXACT)
def cast_like(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        yield node(op, X(USUAL), X((1,), "i32"), opset=opset)
    for dtype in EVERY_KIND:
        yield node(op, X(USUAL, between=(0, 7)), C((), dtype), opset=21)


@onnx_cases("BitCast", accuracy=EXACT)
def bit_cast(op: str) -> Iterator[Variant]:
    for source, target in itertools.permutations(INTEGERS, 2):
        if DType[source].bits == DType[target].bits:
            yield node(op, X((4, 4), source, edges="wild"), opset=26, to=code(target))
    yield node(op, X(USUAL), opset=26, to=code("f32"))
    yield node(op, X(USUAL), opset=26, to=code("i32"))
