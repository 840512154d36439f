"""Constants, and ops that make a tensor from a few numbers."""

from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import code, node, onnx_cases, versions
from conformance.cases.onnx.sweeps import EVERY_KIND
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT, ROUNDED
from mo.ir import DType


@onnx_cases("Constant", accuracy=EXACT)
def constant(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        yield node(op, opset=opset, value=np.array([[1.5, -2.0]], np.float32))
    for dtype in EVERY_KIND:
        yield node(op, opset=13, value=np.array([0, 1, 5]).astype(DType[dtype].numpy))
    yield node(op, opset=13, value=np.array(2.5, np.float32))
    yield node(op, opset=13, value=np.zeros((0, 2), np.float32))
    yield node(op, opset=13, value_float=0.25)
    yield node(op, opset=13, value_floats=[0.25, -1.0])
    yield node(op, opset=13, value_int=-3)
    yield node(op, opset=13, value_ints=[1, 2**40])


@onnx_cases("ConstantOfShape", accuracy=EXACT)
def constant_of_shape(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        yield node(op, C(of=[3, 2]), opset=opset)
    for make in (X, C):
        for shape in ([], [4], [2, 0], [1, 3, 10, 10]):
            yield node(op, make(of=shape), opset=20, value=np.array([1.5], np.float32))
        for dtype in EVERY_KIND:
            yield node(op, make(of=[2, 3]), opset=20, value=np.ones(1, DType[dtype].numpy))


@onnx_cases("Range", accuracy=ROUNDED)
def range_(op: str) -> Iterator[Variant]:
    for make in (X, C):
        for dtype in ("f32", "f64", "i16", "i32", "i64"):
            for bounds in ((0, 5, 1), (10, 3, -3), (2, 2, 1), (5, 0, 2)):
                yield node(op, *(make(dtype=dtype, of=bound) for bound in bounds), opset=11)
        yield node(op, make(of=-1.0), make(of=1.125), make(of=0.25), opset=11)


@onnx_cases("EyeLike", accuracy=EXACT)
def eye_like(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        yield node(op, X((3, 3), edges="wild"), opset=opset)
    for k in (-5, -1, 0, 2):
        for dynamic in ((), (0, 1)):
            yield node(op, X((3, 4), dynamic=dynamic), opset=22, k=k)
    for dtype in ("f32", "f64", "i64"):
        yield node(op, X((4, 2), "i32"), opset=22, dtype=code(dtype))


@onnx_cases("OneHot", accuracy=EXACT)
def one_hot(op: str) -> Iterator[Variant]:
    values = [-1.5, 2.0]
    for opset in versions(op):
        yield node(op, X((2, 3), "i64", between=(0, 6)), C(of=5), C(of=values), opset=opset)
    for axis in (None, 0, 1, 2, -2):
        for make in (X, C):
            indices = X((2, 3), "i64", between=(-7, 6))
            yield node(op, indices, make(of=[5]), make(of=values), opset=11, axis=axis)
    yield node(op, X(of=[0.0, 1.5, 3.0]), C(of=4.0), C(of=values), opset=11)
    yield node(op, X((4,), "i64", between=(0, 2), dynamic=[0]), C(of=3), C(of=[0, 1]), opset=11)
