"""Branches and loops. A body reads only its own inputs, which are matched by position."""

import itertools
from collections.abc import Sequence

import numpy as np

from mo.errors import InvalidOp, Unsupported
from mo.ir import Array, DType, Graph, Op, TensorType, Value, limits
from mo.ir.execute import execute
from mo.ir.graph import bodies
from mo.ir.leaves import Parameter
from mo.ir.shapes import axis_of, product, with_dim

__all__ = ["If", "Loop"]


class ControlFlow(Op):
    widens = False
    has_bodies = True

    def __init__(self, **attributes: object) -> None:
        super().__init__(**attributes)
        inner = [node.op for body in bodies(self).values() for node in body.nodes]
        self.__dict__["pure"] = all(op.pure or isinstance(op, Parameter) for op in inner)
        depth = self.__dict__["depth"] = 1 + max(
            (vars(op)["depth"] for op in inner if op.has_bodies), default=0
        )
        limits.check_nesting(depth)


class If(ControlFlow, opset=8):
    """Each body takes all the operands after the condition."""

    then_body: Graph
    else_body: Graph

    def infer(self, condition: Value, *operands: Value) -> tuple[TensorType, ...]:
        _require_single("the condition", condition, DType.boolean)
        for body in (self.then_body, self.else_body):
            _require_fit("the body's inputs", list(body.inputs.values()), operands)
        first, second = self.then_body.outputs.values(), self.else_body.outputs.values()
        if len(first) != len(second):
            raise InvalidOp(f"one branch has {len(first)} outputs and the other {len(second)}")
        return tuple(either(a.type, b.type) for a, b in zip(first, second, strict=True))

    def evaluate(self, condition: Array, *operands: Array) -> tuple[Array, ...]:
        return tuple(_call(self.then_body if condition.item() else self.else_body, operands))


class Loop(ControlFlow, opset=5):
    """Repeat a body while a condition holds, at most `count` times; a count of -1 is no limit.

    operands:     count, condition, *carried, *invariant
    body inputs:  iteration, *carried, *invariant
    body outputs: condition, *carried, *pieces
    results:      *carried, *pieces of all iterations, each joined along its one of `concat_axes`
    """

    body: Graph
    concat_axes: tuple[int, ...] = ()

    @property
    def carried(self) -> int:
        """How many values pass from one iteration to the next."""
        return len(self.body.outputs) - 1 - len(self.concat_axes)

    def fixed_count(self, count: Value, condition: Value) -> int | None:
        """The number of iterations, if it is known before the loop runs."""
        if condition.known is not None and not condition.known.item():
            return 0
        known = count.known, condition.known, next(iter(self.body.outputs.values())).known
        if any(array is None for array in known) or count.ints()[0] < 0:
            return None
        return count.ints()[0] if np.all(known[2]) else min(count.ints()[0], 1)

    def infer(self, count: Value, condition: Value, *operands: Value) -> tuple[TensorType, ...]:
        if not self.body.inputs or not 0 <= self.carried <= len(operands):
            raise InvalidOp("the body's inputs and outputs do not match the loop's")
        iteration, *inputs = self.body.inputs.values()
        proceed, *outputs = self.body.outputs.values()
        for what, value in (("the count", count), ("the iteration number", iteration)):
            _require_single(what, value, DType.i64, DType.i32)
        for value in (condition, proceed):
            _require_single("the condition", value, DType.boolean)
        carried = inputs[: self.carried]
        _require_fit("the body's inputs", inputs, operands)
        _require_fit("the carried values", carried, outputs[: self.carried])
        types, times = [value.type for value in carried], self.fixed_count(count, condition)
        for piece, axis in zip(outputs[self.carried :], self.concat_axes, strict=True):
            size = product([piece.shape[axis_of(axis, piece.rank)], times])
            types.append(TensorType(piece.dtype, with_dim(piece.shape, axis % piece.rank, size)))
        return tuple(types)

    def evaluate(self, count: Array, condition: Array, *operands: Array) -> tuple[Array, ...]:
        state, invariant = list(operands[: self.carried]), operands[self.carried :]
        counter = next(iter(self.body.inputs.values()))
        steps: list[list[Array]] = []
        collected = 0
        with limits.loop_budget() as budget:
            for index in itertools.count() if count.item() < 0 else range(count.item()):
                if not condition.item():
                    break
                budget.spend(len(self.body.nodes))
                iteration = np.full((1,) * counter.rank, index, counter.dtype.numpy)
                condition, *outputs = _call(self.body, [iteration, *state, *invariant])
                state = outputs[: self.carried]
                steps.append(outputs[self.carried :])
                collected += sum(piece.size for piece in steps[-1])
                limits.check_storable((collected,))
        return *state, *(self._joined(steps, index) for index in range(len(self.concat_axes)))

    def _joined(self, steps: Sequence[Sequence[Array]], index: int) -> Array:
        axis = self.concat_axes[index]
        if steps:
            return np.concatenate([pieces[index] for pieces in steps], axis)
        piece = list(self.body.outputs.values())[1 + self.carried + index]
        return np.empty([dim or 0 for dim in with_dim(piece.shape, axis % piece.rank, 0)])


def either(a: TensorType, b: TensorType) -> TensorType:
    """The type of a tensor that has one of two types."""
    if a.dtype is not b.dtype:
        raise InvalidOp(f"a value cannot be both {a} and {b}")
    if a.rank != b.rank:
        raise Unsupported(
            f"a value would be {a} or {b}, so its rank depends on the path taken",
            hint="--input_shape with fixed sizes, if they decide the path",
        )
    return TensorType(
        a.dtype, tuple(m if m == n else None for m, n in zip(a.shape, b.shape, strict=True))
    )


def _call(body: Graph, operands: Sequence[Array]) -> list[Array]:
    return list(execute(body, dict(zip(body.inputs, operands, strict=True))).values())


def _require_single(what: str, value: Value, *dtypes: DType) -> None:
    if value.dtype not in dtypes or value.type.size not in (1, None):
        raise InvalidOp(f"{what} must be one {dtypes[0]}, not {value.type}")


def _require_fit(what: str, wanted: Sequence[Value], given: Sequence[Value]) -> None:
    if len(wanted) != len(given):
        raise InvalidOp(f"{what} number {len(wanted)}, but {len(given)} are given")
    for a, b in zip(wanted, given, strict=True):
        if a.type.merged(b.type) is None:
            raise InvalidOp(f"one of {what} is {a.type}, but is given {b.type}")
