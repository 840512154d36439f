"""Ops that read or change shapes, or pass a tensor on as it is."""

import itertools
from collections.abc import Iterator

import numpy as np

from conformance.cases.case import Variant
from conformance.cases.onnx.node import node, onnx_cases, versions
from conformance.cases.onnx.sweeps import EVERY_KIND, IMAGE, USUAL, singles, typings
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import EXACT


@onnx_cases("Identity", "Shape", "Size", "Transpose", accuracy=EXACT)
def plain(op: str) -> Iterator[Variant]:
    until = 13 if op == "Identity" else 25
    for opset, x in singles(op, EVERY_KIND, until=until):
        yield node(op, x, opset=opset)
    for opset in versions(op, since=14) if op == "Identity" else ():
        yield node(op, X(USUAL), opset=opset)


@onnx_cases("OptionalGetElement", "OptionalHasElement", accuracy=EXACT)
def optional(op: str) -> Iterator[Variant]:
    for dtype in ("f32", "i64"):
        yield node(op, X(USUAL, dtype), opset=18)


@onnx_cases("Optional", accuracy=EXACT)
def wrapping(op: str) -> Iterator[Variant]:
    yield node(op, X(USUAL), opset=15, by_spec=np.array)


@onnx_cases("Dropout", accuracy=EXACT)
def dropout(op: str) -> Iterator[Variant]:
    for opset, x in singles(op):
        yield node(op, x, opset=opset)
    yield node(op, X(IMAGE), opset=10, ratio=0.25)
    yield node(op, X(IMAGE), X(of=0.25), opset=13, outputs=2, seed=3)
    yield node(op, X(IMAGE, dynamic=[0]), C(of=0.5), C(of=False), opset=13, outputs=2)
    yield node(op, X(IMAGE), C(of=0.0), X(of=True), opset=13, outputs=2)


@onnx_cases("Shape", accuracy=EXACT)
def partial_shape(op: str) -> Iterator[Variant]:
    for start, end in ((1, None), (-1, None), (None, -1), (1, 3), (2, 1), (-9, 9)):
        for dynamic in ((), (1, 3)):
            yield node(op, X(IMAGE, dynamic=dynamic), opset=15, start=start, end=end)


@onnx_cases("Reshape", accuracy=EXACT)
def reshape(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND):
        yield node(op, x, C(of=[-1]), opset=opset)
    for pattern in (
        [24],
        [4, 6],
        [0, -1],
        [0, 0, 2, 2],
        [-1, 0, 2],
        [1, 2, 1, 12],
        [2, 3, 2, 1, 2],
    ):
        yield node(op, X(USUAL), C(of=pattern), opset=14)
        yield node(op, X(USUAL), X(of=pattern), opset=14)
        yield node(op, X(USUAL, dynamic=[0, 1]), C(of=pattern), opset=14)
    for pattern in ([1, -1], [1, 2, 2, 5, 6], [1, 20, 6], [1, 6, 4, 5], [4, 1, 30, 1]):
        yield node(op, X(IMAGE), C(of=pattern), opset=14)
    yield node(op, X((1, 1)), C(of=[]), opset=14)
    yield node(op, X((0, 3, 4)), C(of=[3, 4, 0]), opset=14, allowzero=1)


@onnx_cases("Flatten", accuracy=EXACT)
def flatten(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1):
        yield node(op, x, opset=opset)
    for axis in range(-4, 5):
        for dynamic in ((), (0,), (0, 3)):
            yield node(op, X((2, 3, 4, 5), dynamic=dynamic), opset=13, axis=axis)
    yield node(op, X((0, 3, 4), dynamic=[0, 1]), opset=13)


@onnx_cases("Squeeze", "Unsqueeze", accuracy=EXACT)
def unit_axes(op: str) -> Iterator[Variant]:
    shape = (1, 3, 1, 5, 1) if op == "Squeeze" else (3, 5)
    for opset, dtype in typings(op, EVERY_KIND, since=13):
        yield node(op, X(shape, dtype), C(of=[0]), opset=opset)
    for axes in ([2], [-1], [0, 2], [2, 0], [-1, 0], [0, 2, 4]):
        yield node(op, X(shape), opset=11 if min(axes) < 0 else 7, axes=axes)
        yield node(op, X(shape), C(of=axes), opset=13)
        yield node(op, X(shape), X(of=axes), opset=13)
        yield node(op, X(shape, dynamic=[0, 1]), C(of=axes), opset=13)
    for make in (X, C):
        yield node(op, X((1, 1) if op == "Squeeze" else ()), make(of=[0, 1]), opset=13)
    for opset in (11, 13) if op == "Squeeze" else ():
        yield node(op, X(shape), opset=opset)
        yield node(op, X(USUAL), opset=opset)


@onnx_cases("Transpose", accuracy=EXACT)
def transpose(op: str) -> Iterator[Variant]:
    for shape in ((3, 5), USUAL, (2, 3, 4, 5)):
        for order in itertools.permutations(range(len(shape))):
            yield node(op, X(shape), opset=13, perm=order)
    for order in ((0, 2, 1, 3, 4), (4, 0, 3, 1, 2)):
        yield node(op, X((1, 2, 3, 4, 5)), opset=13, perm=order)


@onnx_cases("Concat", accuracy=EXACT)
def concat(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1):
        yield node(op, x, x, opset=opset, axis=0)
    for shape in ((3, 5), USUAL, IMAGE, (2, 3, 2, 3, 2)):
        for axis in range(-1, len(shape)):
            other = list(shape)
            other[axis] = 1
            yield node(op, X(shape), X(other), X(shape), opset=13, axis=axis)
            yield node(op, C(other), X(shape), opset=13, axis=axis)
    yield node(op, X(USUAL), opset=13, axis=1)
    yield node(op, X((2, 0)), X((2, 3)), opset=13, axis=1)


@onnx_cases("Split", accuracy=EXACT)
def split(op: str) -> Iterator[Variant]:
    shape = (2, 6, 4, 6)
    for opset, dtype in typings(op, EVERY_KIND):
        count = 2 if opset >= 18 else None
        yield node(op, X(shape, dtype), opset=opset, outputs=2, num_outputs=count)
    for axis in (1, 3, -1):
        for lengths in ([6], [2, 4], [1, 2, 3], [0, 6]):
            count = len(lengths)
            yield node(op, X(shape), opset=11, split=lengths, outputs=count, axis=axis)
            for make in (X, C):
                yield node(op, X(shape), make(of=lengths), opset=13, outputs=count, axis=axis)
    for size, count in ((6, 3), (7, 4), (7, 2), (5, 1)):
        for dynamic in ((), (1,)):
            x = X((2, size), dynamic=dynamic)
            yield node(op, x, opset=18, outputs=count, axis=1, num_outputs=count)


@onnx_cases("Expand", accuracy=EXACT)
def expand(op: str) -> Iterator[Variant]:
    for opset, dtype in typings(op, EVERY_KIND):
        yield node(op, X((3, 1), dtype), C(of=[2, 3, 4]), opset=opset)
    for shape, target in (
        ((), [3, 4]),
        ((3, 1), [1, 4]),
        ((3, 4), [4]),
        ((3, 4), []),
        ((1, 4, 1, 1), IMAGE),
        ((1, 1, 5, 6), IMAGE),
        ((1, 4, 5, 1), [2, 1, 1, 6]),
        ((1, 4), [0, 4]),
    ):
        yield node(op, X(shape), C(of=target), opset=13)
        yield node(op, X(shape), X(of=target), opset=13)
    yield node(op, X((3, 1), dynamic=[0, 1]), C(of=[2, 1, 4]), opset=13)


@onnx_cases("Tile", accuracy=EXACT)
def tile(op: str) -> Iterator[Variant]:
    for opset, x in singles(op, EVERY_KIND, lowest_rank=1):
        yield node(op, x, C(of=[2] * len(x.shape)), opset=opset)
    for repeats in (
        [1, 1, 1, 1],
        [3, 1, 1, 1],
        [1, 2, 1, 1],
        [1, 1, 2, 1],
        [1, 1, 2, 3],
        [1, 0, 2, 1],
    ):
        for make in (X, C):
            yield node(op, X(IMAGE), make(of=repeats), opset=13)


@onnx_cases("DepthToSpace", "SpaceToDepth", accuracy=EXACT)
def move_blocks(op: str) -> Iterator[Variant]:
    def shape(batch: int, block: int) -> tuple[int, ...]:
        if op == "DepthToSpace":
            return batch, 2 * block * block, 2, 3
        return batch, 2, 2 * block, 3 * block

    for opset, dtype in typings(op, ("f32", "f64", "u8")):
        yield node(op, X(shape(1, 2), dtype, edges="tame"), opset=opset, blocksize=2)
    for mode in ("DCR", "CRD") if op == "DepthToSpace" else (None,):
        for batch, block in itertools.product((1, 2), (1, 2, 3)):
            yield node(op, X(shape(batch, block)), opset=13, blocksize=block, mode=mode)
        yield node(op, X(shape(2, 2), dynamic=[0, 2, 3]), opset=13, blocksize=2, mode=mode)
    yield node(op, X(shape(1, 2)), opset=28, blocksize=2, mode="CRD")
