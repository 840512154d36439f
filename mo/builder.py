"""Building graphs: `b(ops.Clamp(min=0, max=6), x)`, with shorthands for the commonest ops."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mo import ops
from mo.errors import InvalidOp
from mo.ir import Array, DType, Graph, Node, Op, Provenance, TensorType, Value
from mo.ir.limits import Budget, check_storable
from mo.ir.provenance import UNKNOWN
from mo.ir.shapes import axis_of, broadcast
from mo.ir.types import shape_text

#: A value, or something to make a constant of.
Operand: TypeAlias = Value | Array | np.generic | float | Sequence[float]

_TYPED = (np.ndarray, np.generic)


class Builder:
    """Makes nodes, each inferred at once and marked with the current name and provenance."""

    def __init__(self, name: str = "", provenance: Provenance = UNKNOWN) -> None:
        self.name = name
        self.provenance = provenance
        self.inputs: dict[str, Value] = {}
        self.built: list[Node] = []
        #: Set where a model decides how many nodes are built.
        self.budget: Budget | None = None

    def __call__(self, op: Op, *operands: Operand) -> Value:
        """The first result of a new node."""
        return self.node(op, *operands).outputs[0]

    def node(self, op: Op, *operands: Operand) -> Node:
        """A new node. In an element-wise op, Python numbers take the type of the last value."""
        inputs = [
            operand if isinstance(operand, Value) else self._beside(operand, op, operands)
            for operand in operands
        ]
        kind = type(op).__name__
        node = Node(op, inputs, f"{self.name}/{kind}" if self.name else kind, self.provenance)
        self.built.append(node)
        if self.budget:
            self.budget.spend()
        return node

    def _beside(self, content: Operand, op: Op, operands: Sequence[Operand]) -> Value:
        """The constant that `content` means among these operands."""
        if op.elementwise and not isinstance(content, _TYPED):
            for operand in reversed(operands):
                if isinstance(operand, Value):
                    return self.const(content, operand.dtype)
        return self.const(content)

    def remake(self, node: Node, *operands: Operand, op: Op | None = None) -> Node:
        """A node with the name and provenance of `node`, and by default its op."""
        made = self.node(op or node.op, *operands)
        made.name, made.provenance = node.name, node.provenance
        return made

    def value(self, operand: Operand, dtype: DType | None = None) -> Value:
        return operand if isinstance(operand, Value) else self.const(operand, dtype)

    def const(
        self, content: Any, dtype: DType | None = None, shape: Sequence[int] | None = None
    ) -> Value:
        """A constant. Python numbers default to i64 and f32; `dtype` and `shape` force theirs."""
        array = np.asarray(content)
        if dtype is None and not isinstance(content, _TYPED):
            dtype = DType.i64 if not array.size else DType.f32 if array.dtype.kind == "f" else None
        if dtype is not None and array.dtype != dtype.numpy:
            array = _forced_type(array, dtype)
        if shape is not None:
            array = _forced_shape(array, tuple(shape))
        return self(ops.Const(value=array))

    def parameter(self, name: str, type: TensorType) -> Value:
        value = self(ops.Parameter(shape=type.shape, element_type=type.dtype))
        value.node.name, value.names = name, [name]
        self.inputs[name] = value
        return value

    def graph(self, outputs: Mapping[str, Value], name: str = "model") -> Graph:
        """The graph from this builder's parameters to `outputs`."""
        return Graph(self.inputs, outputs, name)

    def inline(self, graph: Graph, inputs: Iterable[Value]) -> list[Value]:
        """Rebuild `graph` on other inputs, inferring afresh, and give its outputs."""
        twin = dict(zip(graph.inputs.values(), inputs, strict=True))
        for node in graph.nodes:
            if node.outputs[0] not in twin:
                made = self.remake(node, *(twin[value] for value in node.inputs))
                for old, new in zip(node.outputs, made.outputs, strict=True):
                    twin[old], new.names = new, old.names.copy()
        return [twin[value] for value in graph.outputs.values()]

    def add(self, a: Operand, b: Operand) -> Value:
        return self(ops.Add(), a, b)

    def sub(self, a: Operand, b: Operand) -> Value:
        return self(ops.Subtract(), a, b)

    def mul(self, a: Operand, b: Operand) -> Value:
        return self(ops.Multiply(), a, b)

    def div(self, a: Operand, b: Operand) -> Value:
        return self(ops.Divide(), a, b)

    def maximum(self, a: Operand, b: Operand) -> Value:
        return self(ops.Maximum(), a, b)

    def minimum(self, a: Operand, b: Operand) -> Value:
        return self(ops.Minimum(), a, b)

    def select(self, condition: Value, chosen: Operand, otherwise: Operand) -> Value:
        """numpy's `where`. At least one choice must be a value or an array, to give the type."""
        choices = chosen, otherwise
        typed = self.value(
            next(c for c in choices if isinstance(c, Value | np.ndarray | np.generic))
        )
        first, second = (self.value(choice, typed.dtype) for choice in choices)
        shape = broadcast(first.shape, second.shape)
        pairs = zip(condition.shape[::-1], shape[::-1], strict=False)
        if condition.rank > len(shape) or any(a != 1 and b in (1, None) for a, b in pairs):
            # Select stretches the condition to the choices, but never the other way.
            stretch = ops.Broadcast(mode="bidirectional")
            if first.known is not None and second.known is None:
                first = self(stretch, first, self.shape_of(condition))
            else:
                second = self(stretch, second, self.shape_of(condition))
        return self(ops.Select(), condition, first, second)

    def matmul(
        self, a: Operand, b: Operand, transpose_a: bool = False, transpose_b: bool = False
    ) -> Value:
        return self(ops.MatMul(transpose_a=transpose_a, transpose_b=transpose_b), a, b)

    def reduce(
        self, kind: type[ops.Reduction], x: Value, axes: Iterable[int], keep_dims: bool = False
    ) -> Value:
        return self(kind(keep_dims=keep_dims), x, [axis_of(axis, x.rank) for axis in axes])

    def split(self, x: Value, axis: int, parts: int | Sequence[int] | Value) -> Sequence[Value]:
        """Into that many equal parts, or into parts of those lengths."""
        if isinstance(parts, int):
            return self.node(ops.Split(num_splits=parts), x, axis_of(axis, x.rank)).outputs
        return self.node(ops.VariadicSplit(), x, axis_of(axis, x.rank), parts).outputs

    def size_of(self, x: Value, axis: int) -> Value:
        """The size of one axis as an i64 scalar: a constant where it is fixed."""
        size = x.shape[axis_of(axis, x.rank)]
        if size is None:
            return self.gather(self(ops.ShapeOf(), x), axis_of(axis, x.rank))
        return self.const(size)

    def arange(self, count: Value | int) -> Value:
        """0 to count - 1, as i64."""
        return self(ops.Range(output_type=DType.i64), 0, count, 1)

    def convert(self, x: Value, dtype: DType) -> Value:
        return x if x.dtype is dtype else self(ops.Convert(destination_type=dtype), x)

    def shape_of(self, x: Value, axes: Iterable[int] | None = None) -> Value:
        """The sizes of some axes, or of all, as an i64 vector: a constant where they are fixed."""
        picked = list(range(x.rank)) if axes is None else [axis_of(a, x.rank) for a in axes]
        sizes = [x.shape[axis] for axis in picked]
        if None not in sizes:
            return self.const(sizes, DType.i64)
        whole = self(ops.ShapeOf(), x)
        return whole if axes is None else self.gather(whole, picked)

    def vector(self, *parts: Value | int | Sequence[int]) -> Value:
        """Integers, and integer scalars and vectors, joined into one i64 vector."""
        values = [part for part in parts if isinstance(part, Value)]
        if all(value.known is not None for value in values):
            arrays = [np.ravel(part.data if isinstance(part, Value) else part) for part in parts]
            return self.const([int(item) for array in arrays for item in array], DType.i64)
        pieces = [self.convert(self.value(part, DType.i64), DType.i64) for part in parts]
        return self.concat([p if p.rank == 1 else self.reshape(p, [-1]) for p in pieces], 0)

    def reshape(self, x: Value, pattern: Operand, special_zero: bool = False) -> Value:
        return self(ops.Reshape(special_zero=special_zero), x, pattern)

    def squeeze(self, x: Value, axes: Iterable[int]) -> Value:
        return self(ops.Squeeze(), x, listed) if (listed := list(axes)) else x

    def unsqueeze(self, x: Value, axes: Iterable[int]) -> Value:
        return self(ops.Unsqueeze(), x, listed) if (listed := list(axes)) else x

    def transpose(self, x: Value, order: Iterable[int]) -> Value:
        listed = list(order)
        return x if listed == list(range(x.rank)) else self(ops.Transpose(), x, listed)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        return self(ops.Concat(axis=axis_of(axis, parts[0].rank)), *parts)

    def broadcast(self, x: Operand, shape: Operand) -> Value:
        return self(ops.Broadcast(), x, shape)

    def full_like(self, x: Value, fill: float, dtype: DType | None = None) -> Value:
        """It never reads x's elements, since inf * 0 would be NaN."""
        return self.broadcast(self.const(fill, dtype or x.dtype), self.shape_of(x))

    def gather(self, x: Value, indices: Operand, axis: int = 0) -> Value:
        return self(ops.Gather(), x, indices, axis_of(axis, x.rank))

    def slice(
        self,
        x: Value,
        axis: int,
        start: Value | int,
        stop: Value | int = ops.OPEN_END,
        step: int = 1,
    ) -> Value:
        bounds = self.vector(start), self.vector(stop), [step], [axis_of(axis, x.rank)]
        return self(ops.Slice(), x, *bounds)

    def reverse(self, x: Value, axis: int) -> Value:
        return self.slice(x, axis, -1, -ops.OPEN_END, -1)

    def per_channel(self, vector: Operand, rank: int, axis: int = 1) -> Value:
        """A vector reshaped to broadcast along one axis of a tensor of this rank."""
        pattern = [-1 if a == axis_of(axis, rank) else 1 for a in range(rank)]
        if isinstance(vector, Value) and not isinstance(vector.op, ops.Const):
            return self.reshape(vector, pattern)
        return self.const(self.value(vector).data.reshape(pattern))


def _forced_type(array: Array, dtype: DType) -> Array:
    if dtype is DType.f32 and array.size == 1 and abs(array.item()) < 1e38:
        return array.astype(np.float32)  # the commonest case by far, and one that always fits
    with np.errstate(all="ignore"):
        forced = array.astype(dtype.numpy)
        lost = np.isfinite(array) & ~np.isfinite(forced) if dtype.is_float else forced != array
    if lost.any():
        raise InvalidOp(f"the constant {array[lost].flat[0]} does not fit in {dtype}")
    return forced


def _forced_shape(array: Array, shape: tuple[int, ...]) -> Array:
    check_storable(shape, array.size)
    try:
        return (
            np.broadcast_to(array.reshape(()), shape) if array.size == 1 else array.reshape(shape)
        )
    except ValueError:
        raise InvalidOp(f"{array.size} values do not fill the shape {shape_text(shape)}") from None
