"""Matrix products and determinants."""

import itertools
from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases
from conformance.cases.onnx.sweeps import FLOATS, typings
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import COMPOSITE, SUMMED

_PRODUCTS = (
    ((5,), (5,)),
    ((5,), (5, 3)),
    ((4, 5), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((1, 64), (64, 10)),
    ((7, 33), (33, 9)),
    ((2, 4, 5), (5, 3)),
    ((4, 5), (2, 5, 3)),
    ((2, 4, 5), (2, 5, 3)),
    ((1, 3, 4, 5), (1, 3, 5, 4)),
    ((2, 1, 4, 5), (3, 5, 2)),
    ((2, 1, 2, 3, 4), (1, 3, 1, 4, 2)),
    ((0, 5), (5, 3)),
    ((4, 0), (0, 3)),
)
_EQUATIONS: dict[str, list[tuple[int, ...]]] = {
    "ij->ji": [(3, 4)],
    "ij->i": [(3, 4)],
    "ij->": [(3, 4)],
    "ii->i": [(4, 4)],
    "ii": [(4, 4)],
    "...ii->...i": [(2, 3, 3)],
    "ba": [(3, 4)],
    "i,i": [(5,), (5,)],
    "i,j->ij": [(3,), (4,)],
    "ij,jk": [(3, 4), (4, 5)],
    "ij,ij->ij": [(3, 4), (3, 4)],
    "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)],
    "bhid,bhjd->bhij": [(1, 2, 3, 4), (1, 2, 5, 4)],
    "nchw,oc->nohw": [(1, 4, 3, 5), (6, 4)],
    "...ij,...jk->...ik": [(2, 1, 3, 4), (1, 3, 4, 2)],
    "ij,jk,kl->il": [(2, 3), (3, 4), (4, 5)],
}


@onnx_cases("MatMul", accuracy=SUMMED)
def mat_mul(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op):
        yield node(op, X((3, 4), dtype), X((4, 5), dtype), opset=opset)
    for a, b in _PRODUCTS:
        for left, right in ((X, X), (X, C), (C, X)):
            yield node(op, left(a), right(b), opset=13)
    yield node(op, X((2, 4, 5), dynamic=[0, 1]), C((5, 3)), opset=13)
    yield node(op, X((2, 4, 5), dynamic=[0, 2]), X((1, 5, 3), dynamic=[0, 1]), opset=13)


@onnx_cases("Gemm", accuracy=SUMMED)
def gemm(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op):
        yield node(op, X((3, 4), dtype), X((4, 5), dtype), X((5,), dtype), opset=opset)
    for flip_a, flip_b, make in itertools.product((0, 1), (0, 1), (X, C)):
        a, b = X((7, 3) if flip_a else (3, 7)), make((5, 7) if flip_b else (7, 5))
        yield node(op, a, b, opset=13, transA=flip_a, transB=flip_b)
        yield node(op, a, b, C((5,)), opset=13, transA=flip_a, transB=flip_b, alpha=0.5, beta=-2.0)
    for bias in ((), (1,), (5,), (1, 5), (3, 1), (3, 5)):
        for make in (X, C):
            yield node(op, X((3, 7)), C((7, 5)), make(bias), opset=13)
    yield node(op, X((1, 100)), C((10, 100)), C((10,)), opset=13, transB=1)
    yield node(op, X((3, 7)), C((7, 2)), X(of=[np.nan, np.inf]), opset=13, beta=0.0)
    yield node(op, X((3, 7), dynamic=[0]), C((7, 5)), C((5,)), opset=13)
    yield node(op, X((0, 7)), C((7, 5)), C((5,)), opset=13)
    for shape in ((7,), (2, 3, 7)):
        yield node(op, X(shape), C((7, 5)), C((5,)), opset=29, by_spec=lambda a, b, c: a @ b + c)


@onnx_cases("Einsum", accuracy=SUMMED)
def einsum(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, (*FLOATS, "i32", "i64")):
        yield node(op, X((3, 4), dtype), X((4, 2), dtype), opset=opset, equation="ij,jk->ik")
    for equation, (first, *rest) in _EQUATIONS.items():
        for make in (X, C) if rest else (X,):
            yield node(op, X(first), *map(make, rest), opset=12, equation=equation)
    yield node(op, X((2, 3, 4), dynamic=[0, 1]), C((4, 5)), opset=12, equation="bik,kj->bij")


@onnx_cases("Det", accuracy=COMPOSITE)
def det(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op):
        yield node(op, X((3, 2, 2), dtype), opset=opset)
    for shape in ((1, 1), (4, 3, 3), (2, 3, 5, 5)):
        yield node(op, X(shape, between=(-1.5, 1.5)), opset=22)
    yield node(op, X((3, 4, 4), dynamic=[0]), opset=22)
    yield node(op, X(of=[[0.0, 2.0], [3.0, 0.0]]), opset=22)
    yield node(op, X(of=[[0.0, 1.0, 2.0], [0.0, 3.0, 4.0], [0.0, 5.0, 7.0]]), opset=22)
