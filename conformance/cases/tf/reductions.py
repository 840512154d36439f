"""Reductions, scans, sorting and matrix products."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from conformance.cases.case import Variant
from conformance.cases.tensors import C, X
from conformance.cases.tf.program import node, tf_cases
from conformance.cases.tolerances import EXACT, SUMMED

SHAPE = (2, 3, 4)


@tf_cases("Sum", "Mean", "Prod", "EuclideanNorm", accuracy=SUMMED)
@tf_cases("Max", "Min", "All", "Any", accuracy=EXACT)
def reduce(op: str) -> Iterator[Variant]:
    dtype = "boolean" if op in ("All", "Any") else "f32"
    yield node(op, X((1, 3, 2, 4), dtype), [1, 2], keep_dims=True)
    yield node(op, X(SHAPE, dtype, dynamic=[0]), -1)
    yield node(op, X((2, 3), dtype), [0, 1])
    if op != "EuclideanNorm":
        yield node(op, X(SHAPE, dtype), C((0,), "i32"))
    if op in ("Sum", "Mean", "Prod", "Max", "Min"):
        yield node(op, X(SHAPE, "i32"), 1)


@tf_cases("L2Loss", accuracy=SUMMED)
def l2_loss(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE))


@tf_cases("ArgMax", "ArgMin", accuracy=EXACT)
def arg_extreme(op: str) -> Iterator[Variant]:
    yield node(op, X((1, 3, 2, 4)), -1)
    yield node(op, X(SHAPE, dynamic=[0]), 1, output_type="int32")
    yield node(op, X(of=[[1.0, 3.0, 3.0, 1.0], [2.0, 2.0, 2.0, 2.0]]), 1)


@tf_cases("TopKV2", accuracy=EXACT)
def top_k(op: str) -> Iterator[Variant]:
    yield node(op, X((2, 9)), 3, outputs=2)
    yield node(op, X(of=[1.0, 3.0, 1.0, 3.0, 0.0]), X(of=4, dtype="i32"), outputs=2)


@tf_cases("Cumsum", accuracy=SUMMED)
def cumsum(op: str) -> Iterator[Variant]:
    for exclusive, reverse in product((False, True), repeat=2):
        yield node(op, X(SHAPE), -2, exclusive=exclusive, reverse=reverse)


@tf_cases("Softmax", "LogSoftmax", accuracy=SUMMED)
def softmax(op: str) -> Iterator[Variant]:
    for shape in ((2, 7), (1, 3, 2, 4)):
        yield node(op, X(shape))
    yield node(op, X(SHAPE, between=(90, 110), dynamic=[0]))


@tf_cases("MatMul", accuracy=SUMMED)
def matmul(op: str) -> Iterator[Variant]:
    yield node(op, X((2, 5), dynamic=[0]), C((5, 3)))
    for left, right in product((False, True), repeat=2):
        yield node(op, X((4, 4)), X((4, 4)), transpose_a=left, transpose_b=right)


@tf_cases("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", accuracy=SUMMED)
def batch_matmul(op: str) -> Iterator[Variant]:
    typed: dict[str, Any] = {"Tout": "float32"} if op.endswith("3") else {}
    yield node(op, X(SHAPE), X((2, 5, 4)), **typed, adj_y=True)
    if op != "BatchMatMul":
        yield node(op, X((2, 1, 4, 3)), C((3, 4, 2)), **typed, adj_x=True)


@tf_cases("Einsum", accuracy=SUMMED)
def einsum(op: str) -> Iterator[Variant]:
    yield node(op, [X(SHAPE), C((4, 2, 3))], equation="abc,cde->abde")
    yield node(op, [X(SHAPE), X((2, 5, 4))], equation="...ij,...kj->...ik")
    yield node(op, [X(SHAPE)], equation="abc->ca")
