"""Bringing a graph to the element types that Intel's compiler takes: f32, i32 and boolean."""

from collections.abc import Iterator

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.errors import Blocker
from mo.ir import DType, Graph, Node, Op, TensorType, Value
from mo.ir.graph import bodies
from mo.rewrite.rebuild import Rebuilder
from mo.target.builders import dims, shaped
from mo.target.ir10 import blocker
from mo.target.padding import has_run_time_shapes

_INT32 = np.iinfo(np.int32)
#: Ops whose result may not fit the type of their operands.
_MAY_WRAP = (ops.Add, ops.Subtract, ops.Multiply, ops.Negative, ops.ReduceSum, ops.Convert)
#: Readers to which a constant beyond int32 means the same as the end of int32.
_SATURATING = (
    ops.Slice,
    ops.Concat,
    ops.Maximum,
    ops.Minimum,
    ops.Comparison,
    ops.NonMaxSuppression,
)


def _chip_type(dtype: DType) -> DType:
    return DType.f32 if dtype.is_float else DType.i32 if dtype.is_integer else dtype


def in_chip_types(graph: Graph) -> Graph:
    """Inputs of u8 stay so, and scalar edges get an axis. Narrow integers still wrap."""
    b = Rebuilder(graph, keep_inputs=False)
    for name, value in graph.inputs.items():
        b[value] = _input(b, name, value)
    for node in b.walk():
        operands = b.operands(node)
        if bodies(node.op):  # it is left to be refused, together with any other blockers
            operands = [b.convert(b[value], value.dtype) for value in node.inputs]
        made = b.remake(node, *operands, op=_retyped(node.op))
        results = [b.convert(new, _chip_type(new.dtype)) for new in made.outputs]
        if _may_wrap(node):
            results = [_wrapped(b, results[0], node.outputs[0].dtype)]
        b.define(node, results)

    def output(value: Value) -> Value:
        y = b.convert(b[value], DType.f32 if value.dtype.is_float else DType.i32)
        return y if y.rank else b.reshape(y, [1])

    return b.finish(output)


def _input(b: Rebuilder, name: str, value: Value) -> Value:
    wide = DType.f32 if value.dtype.is_float else DType.i32
    edge = DType.u8 if value.dtype is DType.u8 else wide
    x = b.new_input(name, TensorType(edge, value.shape or (1,)))
    return shaped(b, b.convert(x, _chip_type(value.dtype)), dims(value))


def _retyped(op: Op) -> Op:
    if isinstance(op, ops.Const):
        dtype, content = DType.of(op.value.dtype), op.value
        if dtype.is_integer and dtype.bits >= 32:
            content = content.clip(0 if dtype.is_unsigned else _INT32.min, _INT32.max)
        with np.errstate(over="ignore"):
            return ops.Const(value=content.astype(_chip_type(dtype).numpy, copy=False))
    types = {name: _chip_type(getattr(op, name)) for name, t in op.fields.items() if t is DType}
    return op.replace(**types) if types else op


def _may_wrap(node: Node) -> bool:
    result = node.outputs[0].dtype
    if not (isinstance(node.op, _MAY_WRAP) and result.is_integer and result.bits < 32):
        return False
    source = node.inputs[0].dtype
    is_lossless = isinstance(node.op, ops.Convert) and np.can_cast(source.numpy, result.numpy)
    return source.is_integer and not is_lossless


def _wrapped(b: Builder, x: Value, dtype: DType) -> Value:
    lowest = 0 if dtype.is_unsigned else -(2 ** (dtype.bits - 1))
    return b.add(b(ops.FloorMod(), b.add(x, -lowest), 2**dtype.bits), lowest)


def with_64_bit_shapes(graph: Graph) -> Graph:
    """The compiler refuses to join run-time shapes of two types, and narrows them all only later.

    A shape has the type of its NonZero or NMS, but is always i64 after a Squeeze or an Unsqueeze.
    """
    if not has_run_time_shapes(graph):
        return graph
    b = Rebuilder(graph)
    for node in b.walk():
        if isinstance(op := node.op, ops.NonZero | ops.NonMaxSuppression | ops.ShapeOf):
            made = b.remake(node, *b.operands(node), op=op.replace(output_type=DType.i64))
            b.define(node, [b.convert(y, _chip_type(y.dtype)) for y in made.outputs])
        else:
            b.copy(node)
    return b.finish()


def too_wide(graph: Graph) -> Iterator[Blocker]:
    """The nodes whose meaning the chip's types would change."""
    for node in graph.nodes:
        result = node.outputs[0].dtype
        if isinstance(node.op, ops.Convert) and result.is_float and result.bits < 16:
            yield blocker(node, f"the chip cannot round to {result}")
        elif not isinstance(node.op, _SATURATING) and any(map(_exceeds_int32, node.inputs)):
            yield blocker(node, "it reads an integer constant that does not fit in 32 bits")


def _exceeds_int32(value: Value) -> bool:
    if value.known is None or not value.dtype.is_integer or value.dtype.bits < 32:
        return False
    return bool(((value.known > _INT32.max) | (value.known < _INT32.min)).any())
