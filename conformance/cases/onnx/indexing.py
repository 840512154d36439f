"""Slicing, gathering and scattering."""

from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases, versions
from conformance.cases.onnx.sweeps import EVERY_KIND, IMAGE, USUAL, newest, singles, typings
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT, ROUNDED
from mo.ir import Array

_END = 2**63 - 1

# Starts, ends, axes and steps.
_SLICES = (
    ([1], [3], [1], [1]),
    ([1], [_END], [2], [1]),
    ([-4], [-1], [-1], [1]),
    ([-100], [100], [3], [1]),
    ([0, 1], [4, 5], [2, 3], [1, 1]),
    ([1, 0], [_END, _END], [3, 2], [2, 2]),
    ([0, 1, 1, 2], [1, 4, 4, 6], [0, 1, 2, 3], [1, 2, 1, 3]),
    ([-1], [-_END - 1], [1], [-1]),
    ([4], [0], [3], [-2]),
    ([100], [-100], [2], [-3]),
    ([-100], [-200], [2], [-1]),
    ([3], [1], [2], [1]),
    ([0], [_END], [3], [100]),
)
_REDUCTIONS = {16: ("add", "mul"), 18: ("none", "max", "min")}


@onnx_cases("Slice", accuracy=EXACT)
def slice_(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1, since=10):
        yield node(op, x, C(of=[-1]), C(of=[_END]), opset=opset)
    for bounds in _SLICES:
        starts, ends, axes, steps = bounds
        constants = [C(of=bound) for bound in bounds]
        yield node(op, X(IMAGE), *constants, opset=13)
        yield node(op, X(IMAGE, dynamic=[1, 2, 3]), *constants, opset=13)
        yield node(op, X(IMAGE), *(X(of=bound) for bound in bounds), opset=13)
        yield node(op, X(IMAGE), X(of=starts), X(of=ends), *constants[2:], opset=13)
        if set(steps) == {1} and min(axes) >= 0:
            yield node(op, X(IMAGE), opset=7, starts=starts, ends=ends, axes=axes)
    narrow = [C(dtype="i32", of=[bound]) for bound in (1, 2**31 - 1, 2)]
    yield node(op, X(USUAL), *narrow[:2], None, narrow[2], opset=13)


@onnx_cases("DynamicSlice", accuracy=EXACT)
def dynamic_slice(op: str) -> Iterator[Variant]:
    for make in (X, C):
        yield node(op, X(IMAGE), make(of=[1]), make(of=[3]), make(of=[2]), opset=9)


@onnx_cases("Gather", accuracy=EXACT)
def gather(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1):
        yield node(op, x, C(of=[0, 0]), opset=opset)
    for axis in (0, 1, 2, 3, -2):
        for indices in (1, -1, [2, 0, -3], [[0, 1], [2, 2]]):
            for make in (X, C):
                yield node(op, X((3, 4, 3, 5)), make(of=indices), opset=13, axis=axis)
    yield node(op, C((9, 4)), X((2, 5), "i32", between=(0, 8), dynamic=[0, 1]), opset=13)
    yield node(op, X(USUAL), C(of=[]), opset=13, axis=1)


@onnx_cases("GatherElements", accuracy=EXACT)
def gather_elements(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X(USUAL, dtype), X(USUAL, "i32", between=(0, 1)), opset=opset)
    for axis in (0, 1, 2, -1):
        for shape in (USUAL, (1, 2, 3)):
            for make in (X, C):
                yield node(op, X(USUAL), make(shape, "i64", between=(-2, 1)), opset=13, axis=axis)
    indices = X((2, 7, 3), "i64", between=(-3, 2), dynamic=[1, 2])
    yield node(op, X(USUAL, dynamic=[0, 1]), indices, opset=13, axis=1)


@onnx_cases("GatherND", accuracy=EXACT)
def gather_nd(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X(USUAL, dtype), C(of=[[1, 2], [0, 0]]), opset=opset)
    for batch, shapes in enumerate(
        (((3,), (5, 1), (2, 2, 2), (4, 3)), ((2, 1), (2, 5, 2)), ((2, 3, 1), (2, 3, 2, 1)))
    ):
        for shape in shapes:
            for make in (X, C):
                indices = make(shape, "i64", between=(-2, 1))
                yield node(op, X(USUAL), indices, opset=13, batch_dims=batch)
    yield node(op, X(USUAL, dynamic=[0, 1]), X(of=[[-1, -1]], dynamic=[0]), opset=13)


@onnx_cases("Scatter", "ScatterElements", accuracy=ROUNDED)
def scatter_elements(op: str) -> Iterator[Variant]:
    distinct = [[1, 0, 2], [0, 2, 1]]
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X((3, 3), dtype), X(of=distinct), X((2, 3), dtype), opset=opset)
    for axis in (0, 1, -1):
        for make in (X, C):
            yield node(op, X((4, 5)), make(of=distinct), X((2, 3)), opset=newest(op), axis=axis)
    if op == "ScatterElements":
        yield node(op, X((4, 5), dynamic=[0, 1]), X(of=[[-1, -3]]), X((1, 2)), opset=13, axis=1)
        for opset, reductions in _REDUCTIONS.items():
            for how in reductions:
                indices = X(of=distinct if how == "none" else [[1, 1, -2], [1, 0, 1]])
                yield node(op, X((3, 3)), indices, X((2, 3)), opset=opset, reduction=how)


@onnx_cases("ScatterND", accuracy=ROUNDED)
def scatter_nd(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X(USUAL, dtype), X(of=[[1, 2], [0, 0]]), X((2, 4), dtype), opset=opset)
    for indices, shape in (
        ([[1]], (1, 3, 4)),
        ([[-1, -3], [0, 1]], (2, 4)),
        ([[[0, 1, 2]], [[1, 2, -1]]], (2, 1)),
    ):
        for make in (X, C):
            yield node(op, X(USUAL), make(of=indices), X(shape), opset=13)
        yield node(op, X(USUAL, dynamic=[0, 1]), C(of=indices), X(shape), opset=13)
    for how in ("add", "mul", "max", "min"):
        yield node(op, X(USUAL), X(of=[[1], [-1], [0]]), X((3, 3, 4)), opset=18, reduction=how)

    def mean(x: Array, indices: Array, updates: Array) -> Array:
        return np.stack([x[0], (x[1] + updates[0] + updates[1]) / 3])

    yield node(op, X((2, 3)), C(of=[[1], [1]]), X((2, 3)), opset=29, reduction="mean", by_spec=mean)


@onnx_cases("TensorScatter", accuracy=EXACT)
def tensor_scatter(op: str) -> Iterator[Variant]:
    cache, update = X((2, 3, 5, 4)), X((2, 3, 2, 4))
    yield node(op, cache, update, opset=24)
    for make in (X, C):
        yield node(op, cache, update, make(of=[0, 3]), opset=24)
        yield node(op, cache, update, make(of=[4, 8]), opset=24, mode="circular")
        yield node(op, cache, X((2, 1, 5, 4)), make(of=[2, 1]), opset=24, axis=1)
        yield node(op, X((2, 4, 3)), X((2, 1, 3)), make(of=[0, 3]), opset=24, axis=1)


@onnx_cases("NonZero", accuracy=EXACT)
def non_zero(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1):
        yield node(op, x, opset=opset)
    yield node(op, X(of=[[0.0, -0.0]]), opset=13)


@onnx_cases("Compress", accuracy=EXACT)
def compress(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X(USUAL, dtype), X((20,), "boolean"), opset=opset)
    for axis in (None, 0, 1, -1):
        for make in (X, C):
            yield node(op, X(USUAL), make(of=[False, True]), opset=11, axis=axis)
    yield node(op, X(USUAL), X(of=[False, False]), opset=11, axis=0)


@onnx_cases("Unique", accuracy=EXACT)
def unique(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, ("f32", "i8", "i64")):
        yield node(op, X(USUAL, dtype, edges="tame"), opset=opset, outputs=4)
    rows = X(of=[[2.0, 1.0, 2.0], [0.0, 5.0, 0.0], [2.0, 1.0, 2.0]])
    for axis in (None, 0, 1, -1):
        for is_sorted in (0, 1):
            yield node(op, rows, opset=11, outputs=4, axis=axis, sorted=is_sorted)
    yield node(op, rows, opset=11, sorted=0)


@onnx_cases("Trilu", accuracy=EXACT)
def trilu(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=2):
        yield node(op, x, opset=opset)
    for upper in (0, 1):
        for k in (-9, -1, 0, 2):
            for make in (X, C):
                yield node(op, X(USUAL), make(of=k), opset=14, upper=upper)


@onnx_cases("ReverseSequence", accuracy=EXACT)
def reverse_sequence(op: str) -> Iterator[Variant]:
    for opset in versions(op):
        yield node(op, X((4, 3), "i32"), X(of=[4, 1, 2]), opset=opset)
    for make in (X, C):
        for lengths in ([4, 1, 2], [0, 3, 3]):
            yield node(op, X((4, 3, 2)), make(of=lengths), opset=10)
            yield node(op, X((3, 4, 2)), make(of=lengths), opset=10, batch_axis=0, time_axis=1)
    yield node(op, X((4, 3), dynamic=[0, 1]), X(of=[4, 1, 2], dynamic=[0]), opset=10)
