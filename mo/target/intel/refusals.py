"""Forms that Intel's compiler refuses, or crashes on, restated in forms that it takes."""


import numpy as np

from mo import ops
from mo.ir import DType, Node, Op, Value
from mo.ir.shapes import axes_of
from mo.ops.recurrent import Unrolled
from mo.rewrite import BITS, ROUNDING, VALUES, Pat, Rewriter, rule, scalar
from mo.target import movement, recurrent
from mo.target.intel.phrases import is_run_time_scalar
from mo.target.patterns import Fixed, Where, on_floats, on_integers, unless, with_constants
from mo.target.phrases import dims, folded, shaped, take

_EXACT_IN_FP16 = 2048


def _reads_a_scalar(op: Op, *operands: Value) -> bool:
    return op.elementwise and any(map(is_run_time_scalar, operands))


@rule(Where(Op, "", _reads_a_scalar), keeps=BITS)
def scalars_as_vectors(b: Rewriter, node: Node) -> Value:
    """Layers of rank 0 lose their shape, so a scalar is kept as a vector of one element."""
    vectors = [b.reshape(x, [1]) if is_run_time_scalar(x) else x for x in node.inputs]
    result = b(node.op, *vectors)
    return result if node.outputs[0].rank else b.reshape(result, [])


def _drops_every_axis(op: ops.Reduction, x: Value, axes: Value) -> bool:
    return not op.keep_dims and x.rank > 0 and axes.type.size == x.rank


@rule(Where(ops.Reduction, "x axes", _drops_every_axis), keeps=BITS)
def reduction_keeps_an_axis(b: Rewriter, op: ops.Reduction, x: Value, axes: Value) -> Value:
    return b.reshape(b(op.replace(keep_dims=True), x, axes), [])


@rule(Fixed(ops.Gather, "x index axis", lambda op, x, index, _: not index.rank), keeps=BITS)
def gather_by_a_vector(b: Rewriter, node: Node, x: Value, index: Value, axis: Value) -> Value:
    picked = b(node.op, x, b.reshape(index, [1]), axis)
    return b.reshape(picked, list(dims(node.outputs[0])))


@rule(Fixed((ops.ReduceSum, ops.ReduceMax), "x axes", on_integers, with_constants), keeps=VALUES)
def integer_reduction_by_halves(b: Rewriter, node: Node, x: Value, axes: Value) -> Value:
    """These would become pools, which take only floats."""
    combine = ops.Add() if isinstance(node.op, ops.ReduceSum) else ops.Maximum()
    for axis in axes_of(axes.ints(), x.rank):
        x = folded(b, x, axis, combine)
    return shaped(b, x, dims(node.outputs[0]))


class _OnIntegers(Pat):
    def matches(self, node, bound, is_sole_use):  # type: ignore[no-untyped-def]
        if node.outputs[0].dtype.is_integer:
            yield from super().matches(node, bound, is_sole_use)


@rule(
    _OnIntegers(ops.Minimum, Pat(ops.Maximum, "x", scalar("low"), node="inner"), scalar("high")),
    _OnIntegers(ops.Maximum, Pat(ops.Minimum, "x", scalar("high"), node="inner"), scalar("low")),
    keeps=VALUES,
)
def integer_bounds_apart(b: Rewriter, node: Node, inner: Node) -> Value:
    """Two constant bounds in a row would be fused into a Clamp, which takes only floats."""
    operands = [b.maximum(v, v) if v is inner.outputs[0] else v for v in node.inputs]
    return b(node.op, *operands)


@rule(Fixed((ops.Broadcast, ops.Tile), "x", unless(on_floats), with_constants), keeps=BITS)
def repeat_by_gather(b: Rewriter, node: Node, x: Value) -> Value:
    """The Tile stage takes only floats."""
    result = dims(node.outputs[0])
    x = shaped(b, x, (1,) * (len(result) - x.rank) + dims(x))
    for axis, size in enumerate(result):
        x = take(b, x, axis, np.arange(size) % dims(x)[axis])
    return x


def _pad_is_refused(op: ops.Pad, x: Value, *rest: Value) -> bool:
    return not x.dtype.is_float or x.rank not in (3, 4)


@rule(Fixed(ops.Pad, "", movement.has_known_counts, _pad_is_refused), keeps=BITS)
def refused_pad_as_concat(b: Rewriter, node: Node) -> Value:
    return movement.pad_by_axes(b, node)


def _has_integer_lengths(op: ops.ReverseSequence, x: Value, lengths: Value) -> bool:
    return lengths.dtype.is_integer and dims(x)[op.seq_axis] <= _EXACT_IN_FP16


@rule(Fixed(ops.ReverseSequence, "x lengths", _has_integer_lengths), keeps=BITS)
def lengths_as_floats(b: Rewriter, op: Op, x: Value, lengths: Value) -> Value:
    return b(op, x, b.convert(lengths, DType.f32))


@rule(Fixed(Unrolled), keeps=ROUNDING)
def sequence_unrolled(b: Rewriter, node: Node, op: Unrolled) -> list[Value]:
    return recurrent.by_directions(b, node, op, unroll=True)


RULES = (
    scalars_as_vectors,
    reduction_keeps_an_axis,
    gather_by_a_vector,
    integer_reduction_by_halves,
    integer_bounds_apart,
    repeat_by_gather,
    refused_pad_as_concat,
    lengths_as_floats,
    sequence_unrolled,
)
