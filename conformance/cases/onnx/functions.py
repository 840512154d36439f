"""Ops that have no rule, and are expanded from the functions that define them in ONNX."""

import math
from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases
from conformance.cases.onnx.sweeps import IMAGE, SHAPES, USUAL
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import APPROXIMATED, EXACT, SUMMED
from mo.ir import Array


@onnx_cases("CenterCropPad", accuracy=EXACT)
def center_crop_pad(op: str) -> Iterator[Variant]:
    for make in (X, C):
        for sizes in ([3, 3], [8, 9], [2, 9], [5, 6]):
            yield node(op, X(IMAGE), make(of=sizes), opset=18, axes=[2, -1])
        yield node(op, X(USUAL), make(of=[3, 2, 4]), opset=18)


@onnx_cases("SwiGLU", "GeGLU", accuracy=APPROXIMATED)
def gated(op: str) -> Iterator[Variant]:
    def product(gate: Array, value: Array) -> Array:
        wide = gate.astype(np.float64)
        if op == "SwiGLU":
            share = 1 / (1 + np.exp(-wide))
        else:
            share = np.vectorize(math.erfc)(-wide / math.sqrt(2)) / 2
        return np.asarray(wide * share * value, gate.dtype)

    for x in (*map(X, SHAPES), X(USUAL, "f16"), X(USUAL, dynamic=[0])):
        yield node(op, x, x, opset=28 if op == "SwiGLU" else 29, by_spec=product)


@onnx_cases("GroupedMatMul", accuracy=SUMMED)
def grouped_mat_mul(op: str) -> Iterator[Variant]:
    def product(rows: Array, weights: Array, groups: Array) -> Array:
        return np.asarray(np.einsum("mk,mskn->msn", rows, weights[groups]))

    for make in (X, C):
        groups = make((3, 2), "i64", between=(0, 3))
        yield node(op, X((3, 5)), C((4, 5, 6)), groups, opset=29, by_spec=product)
