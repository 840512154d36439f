"""Finding the old input size wherever an exporter has built it into a model.

A Reshape is changed to fit where only one answer is possible. A constant of the old size is
refused. Whatever merely may be wrong gets a note.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.console import notice
from mo.errors import InvalidOp, ModelError, Unsupported
from mo.front.baseline import Recorder, Step
from mo.front.source import SourceNode
from mo.ir import Node, TensorType, Value
from mo.ir.execute import fold
from mo.ir.types import shape_text

_EXPORT_AGAIN = "the old input size is built in here; export the model at the size that you need"


class Factor(NamedTuple):
    """An axis, or one of those that a Reshape has merged into one."""

    old: int
    new: int
    is_resized: bool  # it can be, with the same size: 4 x 6 pixels, flattened, become 6 x 4


#: For each axis that holds resized axes, merged: its factors, or none if they are not known.
Merged: TypeAlias = dict[int, Sequence[Factor]]


class Resizer(Recorder):
    """Translates at new input sizes, given the translation at those that the model declares."""

    def __init__(self, baseline: Recorder) -> None:
        super().__init__(baseline.dialect)
        self.baseline = baseline
        self._merged: dict[Value, Merged] = {}
        self._from_inputs: set[Value] = set()  # also by way of their shapes

    def convert_node(self, node: SourceNode, inputs: Sequence[Any]) -> Sequence[Any]:
        before = self.baseline.steps.get(self.key(node))
        if before is None:
            return super().convert_node(node, inputs)
        try:
            if before.reshape:
                results = self._reshape(node, inputs, before)
            else:
                results = super().convert_node(node, inputs)
                for built in self.built:
                    self._follow(built)
                if _keeps_old_size(node, before, Step(inputs, results, self.built)):
                    self._doubt(node, results[0])
        except InvalidOp as error:
            raise Unsupported(error.message, hint=_EXPORT_AGAIN) from None
        if any(self._is_from_inputs(value) for value in inputs if isinstance(value, Value)):
            self._from_inputs.update(value for value in results if isinstance(value, Value))
        return results

    def _is_from_inputs(self, value: Value) -> bool:
        return value in self._from_inputs or isinstance(value.op, ops.Parameter)

    def _doubt(self, node: SourceNode, result: Value) -> None:
        notice(
            f'{node.op} "{node.label}" may have the old input size built in: it gives '
            f"{shape_text(result.shape)}. If that is wrong, export the model at the new size"
        )

    def _reshape(self, node: SourceNode, inputs: Sequence[Any], before: Step) -> Sequence[Any]:
        x, old, old_result = inputs[0], before.inputs[0].type, before.results[0].type
        if not (old.is_static and old_result.is_static and x.type.is_static and old.size):
            results = super().convert_node(node, inputs)
            if old.is_static and not x.type.is_static and results[0].type.is_static:
                self._doubt(node, results[0])
            return results
        factors = list(self._factors(x, old))
        groups = _regrouped(factors, old_result.static_shape)
        wanted = groups and tuple(math.prod(factor.new for factor in group) for group in groups)
        try:
            results = super().convert_node(node, inputs)
        except InvalidOp:
            if not wanted:
                raise
            results = []
        is_computed = bool(results) and _pattern_differs(before, Step(inputs, results))
        was_changed = self.key(node) in self.baseline.changed
        is_right = results and (results[0].shape == wanted or (is_computed and not was_changed))
        if wanted and not is_right:
            results = [self.reshape(x, wanted)]
            if not was_changed:
                notice(
                    f'{node.op} "{node.label}" had the old input size built in; '
                    f"it now gives {shape_text(wanted)}"
                )
        elif groups is None and not is_computed:
            self._doubt(node, results[0])
        if groups and results[0].shape == wanted:
            self._merged[results[0]] = {
                axis: [factor for factor in group if factor.old != factor.new or factor.old > 1]
                for axis, group in enumerate(groups)
                if any(f.is_resized and (len(group) > 1 or f.old == f.new) for f in group)
            }
        return results

    def _factors(self, x: Value, old: TensorType) -> Iterator[Factor]:
        merged = self._merged.get(x, {})
        for axis, sizes in enumerate(zip(old.static_shape, x.type.static_shape, strict=True)):
            yield from merged.get(axis) or [Factor(*sizes, axis in merged or len(set(sizes)) > 1)]

    def _follow(self, node: Node) -> None:
        """Carry the merged axes through a node, and refuse a constant that lies along one."""
        if marked := [value for value in node.inputs if self._merged.get(value)]:
            for value in marked:
                for axis in self._merged[value]:
                    self._refuse_constants(node, value, axis)
            known = {
                (value.shape[axis], tuple(factors))
                for value in marked
                for axis, factors in self._merged[value].items()
            }
            for result, axes in zip(node.outputs, self._dependent_axes(node), strict=True):
                fitting = [[f for size, f in known if size == result.shape[a]] for a in axes]
                choices = zip(axes, fitting, strict=True)
                self._merged[result] = {a: f[0] if len(f) == 1 else () for a, f in choices}
        if marked and isinstance(node.op, ops.Concat):
            parts = [self._merged.get(value, {}).get(node.op.axis, ()) for value in node.inputs]
            if all(parts):
                self._merged[node.outputs[0]][node.op.axis] = _joined(parts)
        if any(map(self._is_from_inputs, node.inputs)):
            self._from_inputs.update(node.outputs)

    def _dependent_axes(self, node: Node) -> list[list[int]]:
        """Those of each result that would be free if the merged axes of the operands were."""
        merged = [self._merged.get(value, {}) for value in node.inputs]
        if node.op.elementwise:
            rank = node.outputs[0].rank
            pairs = zip(node.inputs, merged, strict=True)
            return [sorted({axis + rank - value.rank for value, axes in pairs for axis in axes})]
        b, operands = Builder(), []
        for value, axes in zip(node.inputs, merged, strict=True):
            shape = tuple(None if axis in axes else size for axis, size in enumerate(value.shape))
            operands.append(b.parameter("", TensorType(value.dtype, shape)) if axes else value)
        try:
            results = b.node(node.op, *operands).outputs
        except ModelError:
            return [[] for _ in node.outputs]
        return [[axis for axis, size in enumerate(y.shape) if size is None] for y in results]

    def _refuse_constants(self, node: Node, x: Value, axis: int) -> None:
        for other, along in _paired_axes(node, x, axis):
            content = None if self._is_from_inputs(other) else fold(other)
            if content is not None and (content != np.take(content, [0], along)).any():
                raise InvalidOp(
                    f'the constant "{other.node.name}", a {other.type}, has an element for each '
                    "position of the old input"
                )


def _paired_axes(node: Node, x: Value, axis: int) -> Iterator[tuple[Value, int]]:
    """The other operands' axes whose elements meet those of this axis one by one."""
    if node.op.elementwise:
        from_end = axis - x.rank
        yield from ((v, from_end) for v in node.inputs if v is not x and v.rank >= -from_end)
    elif isinstance(node.op, ops.MatMul):
        first, second = node.inputs  # a vector has only the one axis
        left = first, max(-2 if node.op.transpose_a else -1, -first.rank)
        right = second, max(-1 if node.op.transpose_b else -2, -second.rank)
        if (x, axis - x.rank) in (left, right):
            yield right if x is left[0] else left


def _joined(parts: Sequence[Sequence[Factor]]) -> list[Factor]:
    """The factors of merged axes laid end to end, as a detector's heads are."""
    channels = math.gcd(*(1 if part[-1].is_resized else part[-1].old for part in parts))
    old = sum(math.prod(factor.old for factor in part) for part in parts)
    new = sum(math.prod(factor.new for factor in part) for part in parts)
    return [Factor(old // channels, new // channels, True), Factor(channels, channels, False)]


def _regrouped(factors: Sequence[Factor], old_shape: Sequence[int]) -> list[list[Factor]] | None:
    """The factors of each axis after a Reshape. None if it cuts through a resized one."""
    if any(factor.is_resized and factor.old == 1 for factor in factors):
        return None  # it could belong to the axis before it, or to the one after
    rest: list[Factor] = []
    for factor in reversed(factors):
        if rest and not factor.is_resized and not rest[-1].is_resized:
            size = factor.old * rest.pop().old
            rest.append(Factor(size, size, False))
        elif factor.old > 1:
            rest.append(factor)
    groups: list[list[Factor]] = []
    for size in old_shape:
        groups.append([])
        while size > 1:
            factor = rest.pop()
            if size % factor.old:
                if factor.is_resized or factor.old % size:
                    return None
                rest.append(Factor(factor.old // size, factor.old // size, False))
                factor = Factor(size, size, False)
            groups[-1].append(factor)
            size //= factor.old
    return groups


def _pattern_differs(before: Step, now: Step) -> bool:
    """Whether the Reshape's pattern follows the input's shape."""
    if not (before.reshape and now.reshape):
        return True
    return before.reshape.inputs[1].elements() != now.reshape.inputs[1].elements()


def _keeps_old_size(source: SourceNode, before: Step, now: Step) -> bool:
    """Whether a node that should follow the size of its input does not."""
    kinds = ops.Reshape if source.op.lower() == "reshape" else ops.Pool | ops.Interpolate
    if (inner := before.only(kinds)) and (twin := now.only(kinds)):
        op, (before, now) = inner.op, (Step(n.inputs, n.outputs) for n in (inner, twin))
    elif before.last:
        op = before.last.op
    else:
        return False
    values: Sequence[Value] = before.inputs[0], now.inputs[0], before.results[0], now.results[0]
    old, new, old_result, result = (value.shape for value in values)
    if isinstance(op, ops.Reshape):  # of a quantised tensor, which `_reshape` does not see
        return old != new and result == old_result
    if not len(old) == len(new) == len(result) == len(old_result):
        return False
    resized = [axis for axis in range(len(old)) if old[axis] != new[axis]]
    if isinstance(op, ops.Pool):  # a global pool, exported with its window's size
        is_global = tuple(op.kernel) == old[2:] and old_result[2:] == (1,) * len(op.kernel)
        return is_global and old[2:] != new[2:]
    if op.elementwise or isinstance(op, ops.Interpolate | ops.Slice | ops.StridedSlice):
        return any(result[axis] == old_result[axis] != 1 for axis in resized)
    return False
