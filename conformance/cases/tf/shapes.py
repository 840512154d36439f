"""Shapes, generated tensors and rearrangements."""

from collections.abc import Iterator
from typing import Any

from conformance.cases.case import Variant
from conformance.cases.tensors import C, X
from conformance.cases.tf.program import node, program, tf_cases
from conformance.cases.tolerances import EXACT, ROUNDED

SHAPE = (2, 3, 4)


@tf_cases("Shape", "Size", "Rank", accuracy=EXACT)
def measures(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE))
    yield node(op, X(SHAPE, dynamic=[0, 2]))
    if op != "Rank":
        yield node(op, X(()), out_type="int64")


@tf_cases("ShapeN", accuracy=EXACT)
def shape_n(op: str) -> Iterator[Variant]:
    yield node(op, [X(SHAPE), X((5,), dynamic=[0])], outputs=2)


@tf_cases("Reshape", accuracy=EXACT)
def reshape(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), [4, -1])
    yield node(op, X(SHAPE, dynamic=[0]), [-1, 2, 6])
    yield node(op, X((1, 1)), C((0,), "i32"))
    yield node(op, X(SHAPE), X(of=[6, -1], dtype="i32"))
    for axis in (0, 1):
        yield program(
            op,
            f"keeping-size-{axis}",
            lambda tf, x, axis=axis: tf.reshape(x, [tf.shape(x)[axis], -1]),
            X(SHAPE, dynamic=[axis]),
        )


@tf_cases("ExpandDims", accuracy=EXACT)
def expand_dims(op: str) -> Iterator[Variant]:
    for axis in (0, 2, -1, [-4]):
        yield node(op, X(SHAPE), axis)


@tf_cases("Squeeze", accuracy=EXACT)
def squeeze(op: str) -> Iterator[Variant]:
    yield node(op, X((1, 3, 1, 2)))
    yield node(op, X((3, 2)))
    yield node(op, X((1, 3, 1, 2), dynamic=[0]), axis=[-2])


@tf_cases("Transpose", "ConjugateTranspose", accuracy=EXACT)
def transpose(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), [2, 0, 1])
    yield node(op, X((1, 2, 3, 4), dynamic=[0]), [0, 3, 1, 2])


@tf_cases("InvertPermutation", accuracy=EXACT)
def invert_permutation(op: str) -> Iterator[Variant]:
    yield program(
        op, "order", lambda tf, x: tf.transpose(x, tf.math.invert_permutation([2, 0, 1])), X(SHAPE)
    )


@tf_cases("ListDiff", accuracy=EXACT)
def difference(op: str) -> Iterator[Variant]:
    def body(tf: Any, x: Any) -> Any:
        return [tf.gather(x, part) for part in tf.raw_ops.ListDiff(x=[3, 0, 2, 1], y=[2, 7])]

    yield program(op, "free-axes", body, X((4,)), outputs=2)


@tf_cases("Concat", "ConcatV2", accuracy=EXACT)
def concat(op: str) -> Iterator[Variant]:
    for axis, other in ((0, (1, 3, 4)), (-1, (2, 3, 2)), (1, (2, 0, 4))):
        parts = [X(SHAPE), X(other), C(SHAPE)]
        yield node(op, axis, parts) if op == "Concat" else node(op, parts, axis)


@tf_cases("Pack", accuracy=EXACT)
def pack(op: str) -> Iterator[Variant]:
    for count, axis in ((1, 0), (2, 1), (3, -1)):
        yield node(op, [X((2, 3))] * count, axis=axis)


@tf_cases("Unpack", accuracy=EXACT)
def unpack(op: str) -> Iterator[Variant]:
    for shape, axis in ((SHAPE, 0), (SHAPE, -1), ((3,), 0), ((2, 1), 1)):
        yield node(op, X(shape), num=shape[axis], axis=axis, outputs=shape[axis])


@tf_cases("Split", accuracy=EXACT)
def split(op: str) -> Iterator[Variant]:
    for axis, count in ((1, 3), (-1, 2), (0, 1)):
        yield node(op, axis, X(SHAPE), num_split=count, outputs=count)


@tf_cases("SplitV", accuracy=EXACT)
def split_sizes(op: str) -> Iterator[Variant]:
    yield node(op, X(SHAPE), [1, 3], -1, num_split=2, outputs=2)
    yield node(op, X(SHAPE, dynamic=[1]), [-1, 1], 1, num_split=2, outputs=2)


@tf_cases("Tile", "BroadcastTo", accuracy=EXACT)
def repeat(op: str) -> Iterator[Variant]:
    yield node(op, X((2, 1, 3)), [2, 2, 3])
    yield node(op, X((2, 1)), X(of=[2, 3], dtype="i32"))


@tf_cases("BroadcastArgs", accuracy=EXACT)
def broadcast_args(op: str) -> Iterator[Variant]:
    yield node(op, X(of=[3, 1, 1], dtype="i32"), X(of=[0, 4], dtype="i32"))


@tf_cases("Fill", accuracy=EXACT)
def fill(op: str) -> Iterator[Variant]:
    yield node(op, [2, 3], X(()))
    yield node(op, X(of=[3, 2], dtype="i32"), 7)


@tf_cases("Range", accuracy=ROUNDED)
def arange(op: str) -> Iterator[Variant]:
    yield node(op, 1, X(of=8, dtype="i32"), 3)
    yield node(op, X(of=2.0), -1.0, -0.75)


@tf_cases("LinSpace", accuracy=ROUNDED)
def linspace(op: str) -> Iterator[Variant]:
    for count in (1, 5):
        yield node(op, X(of=-1.0), X(of=3.0), count)


@tf_cases("Pad", "PadV2", "MirrorPad", accuracy=EXACT)
def pad(op: str) -> Iterator[Variant]:
    margins = [[0, 0], [2, 1], [0, 3], [0, 0]]
    for paddings in (margins, X(of=margins, dtype="i32")):
        operands = [X((1, 3, 4, 2)), paddings, *[1.5] * (op == "PadV2")]
        if op == "MirrorPad":
            yield from (node(op, *operands, mode=mode) for mode in ("REFLECT", "SYMMETRIC"))
        else:
            yield node(op, *operands)


@tf_cases("DepthToSpace", "SpaceToDepth", accuracy=EXACT)
def blocks(op: str) -> Iterator[Variant]:
    yield node(op, X((1, 2, 4, 8)), block_size=2)
    yield node(op, X((2, 3, 3, 9), dynamic=[0]), block_size=3)


@tf_cases("SpaceToBatchND", accuracy=EXACT)
def space_to_batch(op: str) -> Iterator[Variant]:
    yield node(op, X((2, 3, 4, 2)), [2, 3], [[1, 0], [1, 1]])
    yield node(op, X((1, 4, 3)), [2], [[0, 0]])


@tf_cases("BatchToSpaceND", accuracy=EXACT)
def batch_to_space(op: str) -> Iterator[Variant]:
    yield node(op, X((12, 2, 2, 2)), [2, 3], [[1, 0], [1, 1]])
    yield node(op, X((2, 2, 3)), [2], [[0, 0]])


@tf_cases("SpaceToBatch", "BatchToSpace", accuracy=EXACT)
def square_blocks(op: str) -> Iterator[Variant]:
    yield node(op, X((4, 3, 2, 2)), [[1, 0], [1, 1]], block_size=2)
