"""Which tensors must share a factor, and which factors would keep them inside FP16.

A tensor with exponent k is stored as 2**k times its true value. Powers of two add no rounding.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from mo import ops
from mo.ir import Node, Value
from mo.ir.types import FP16_MIN_NORMAL
from vpu.numerics.ranges import Extent, Ranges
from vpu.repair.edits import constant

#: A tensor that peaks lower loses more than 0.1% of that if subnormal numbers are flushed.
SMALL_PEAK = 2.0**-4
#: One that peaks higher would overflow on inputs four times as large.
LARGE_PEAK = 2.0**14

_SPARE = 3  # a tensor that has to move goes this many octaves inside its interval
_FAR = 200  # beyond any exponent that an FP32 value could need
_WEIGHT_FLOOR = 2.0**-7  # weights that peak lower lose a noticeable share to flushing

#: f(s * x) = s * f(x) in the first operand, for any s > 0.
_PROPORTIONAL = (
    ops.Relu | ops.PRelu | ops.Clamp | ops.Abs | ops.Negative | ops.Pool | ops.Interpolate
    | ops.ReduceSum | ops.ReduceMean | ops.ReduceMax | ops.ReduceMin | ops.ReduceNorm
    | ops.CumSum | ops.TopK | ops.Convert | ops.ROIPooling | ops.ROIAlign
)  # fmt: skip
#: The same, if all float operands are scaled alike.
_JOINTLY_PROPORTIONAL = (
    ops.Add | ops.Subtract | ops.Extremum | ops.Mod | ops.FloorMod | ops.Select
    | ops.Pad | ops.Comparison | ops.ScatterUpdate | ops.ScatterNDUpdate
)  # fmt: skip
BILINEAR = ops.Multiply | ops.Weighted


class Limits(NamedTuple):
    """The band in which a tensor's largest stored magnitude may stay."""

    floor: float
    ceiling: float


class Interval(NamedTuple):
    """The exponents that suit a tensor. If the bounds cross, `high` wins: overflow is worse."""

    low: int = -_FAR
    high: int = _FAR

    @staticmethod
    def of(extent: Extent, limits: Limits) -> "Interval":
        if not extent.peak:
            return Interval()
        low = math.ceil(math.log2(limits.floor / extent.quietest)) if limits.floor else -_FAR
        return Interval(low, math.floor(math.log2(limits.ceiling / extent.peak)))

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def holds(self, exponent: int) -> bool:
        return min(self.low, self.high) <= exponent <= self.high

    def settle(self, exponent: int) -> int:
        """The exponent itself if it suits, and otherwise a near one with room to spare."""
        if self.holds(exponent):
            return exponent
        wanted = self.high - _SPARE if exponent > self.high else self.low + _SPARE
        return min(max(min(wanted, self.high - _SPARE), self.low), self.high)


def tied(node: Node) -> list[Value]:
    """The operands and results of a node that must share one factor, if it passes factors on."""
    op = node.op
    if op.moves:
        operands = node.inputs[: op.moves]
    elif isinstance(op, _PROPORTIONAL):
        operands = node.inputs[:1]
    elif isinstance(op, _JOINTLY_PROPORTIONAL) and getattr(op, "reduction", "none") != "prod":
        operands = tuple(value for value in node.inputs if value.dtype.is_float)
    else:
        return []
    values = [*operands, node.outputs[0]]
    if isinstance(op, ops.Comparison):
        return values[:-1]
    if not all(value.dtype.is_float for value in values):
        return []
    return [*operands, *(value for value in node.outputs if value.dtype.is_float)]


class Group:
    """Tensors that share one factor."""

    def __init__(self, first: Value) -> None:
        self.members = [first]
        self.interval = Interval()
        #: Its small values matter, since something divides by them or takes their logarithm.
        self.needs_small_values = False
        #: Its interval was narrowed to suit the weights that read it.
        self.serves_weights = False
        self.exponent: int | None = None


class Plan:
    """The groups of a graph's computed floats. A constant takes the factor of each reader."""

    def __init__(self, ranges: Ranges, limits: Limits) -> None:
        self.ranges, self.limits = ranges, limits
        nodes = ranges.graph.nodes
        floats = (v for node in nodes for v in node.outputs if v.dtype.is_float)
        self.groups = {value: Group(value) for value in floats if constant(value) is None}
        self._intervals = {value: Interval.of(ranges[value], limits) for value in self.groups}
        for node in nodes:
            self._merge([value for value in tied(node) if value in self.groups])
        for node in reversed(nodes):
            for value in self._sensitive_operands(node):
                self.groups[value].needs_small_values = True
                self._intervals[value] &= _keeping(ranges[value].smallest)
        for value, group in self.groups.items():
            group.interval &= self._intervals[value]
        for node in nodes:
            self._admit_constants(node)
        for node in reversed(nodes):
            self._relieve_weights(node)

    def interval(self, value: Value) -> Interval:
        """For one tensor on its own, or for a constant that multiplies."""
        if value in self._intervals:
            return self._intervals[value]
        floor = FP16_MIN_NORMAL if value.type.size == 1 else _WEIGHT_FLOOR
        return Interval.of(self.ranges[value], self.limits._replace(floor=floor))

    def group_of(self, node: Node) -> Group | None:
        return next((self.groups[value] for value in tied(node) if value in self.groups), None)

    def _merge(self, values: list[Value]) -> None:
        groups = dict.fromkeys(self.groups[value] for value in values)
        largest = max(groups, key=lambda group: len(group.members), default=None)
        for group in groups:
            if largest and group is not largest:
                largest.members += group.members
                self.groups.update(dict.fromkeys(group.members, largest))

    def _sensitive_operands(self, node: Node) -> Iterator[Value]:
        op, result = node.op, self.groups.get(node.outputs[0])
        is_power = isinstance(op, ops.Power) and (
            op.power < 0 or (result and result.needs_small_values)
        )
        if isinstance(op, ops.Divide | ops.Log) or is_power:
            yield from (value for value in node.inputs[-1:] if value in self.groups)

    def _admit_constants(self, node: Node) -> None:
        """A constant that is added must not overflow, and an epsilon should not underflow."""
        if not (group := self.group_of(node)):
            return
        extents = [self.ranges[value] for value in tied(node) if value not in self.groups]
        if isinstance(node.op, ops.Clamp) and node.op.min > 0:
            extents.append(Extent(node.op.min, node.op.min, node.op.min))
        for extent in extents:
            group.interval &= Interval.of(extent, self.limits._replace(floor=0))
            if group.needs_small_values:
                group.interval &= _keeping(extent.smallest)

    def _relieve_weights(self, node: Node) -> None:
        """Where weights cannot take up a factor, ask the layers before to supply it.

        A stage of its own would cost time, and a compiler might fold it back into the weights.
        """
        if not isinstance(node.op, BILINEAR) or node.outputs[0] not in self.groups:
            return
        x, weights = sorted(node.inputs[:2], key=lambda value: value not in self.groups)
        if x not in self.groups or weights in self.groups:
            return
        group, allowed = self.groups[x], self.interval(weights)
        target = self.groups[node.outputs[0]].interval.settle(0)
        needed = Interval(target - allowed.high, target - allowed.low)
        narrowed = (
            group.interval
            & needed
            & Interval.of(self.ranges[x], self.limits._replace(floor=SMALL_PEAK))
        )
        if narrowed.low <= narrowed.high and not needed.holds(group.interval.settle(0)):
            group.serves_weights |= group.interval.holds(0)
            group.interval = narrowed


class Product:
    """The exponents of a product's operands, which add up by degree to that of the result."""

    def __init__(
        self, plan: Plan, degrees: Mapping[Value, Fraction], exponents: Mapping[Value, int]
    ) -> None:
        self.plan, self.degrees = plan, degrees
        # Under a square root, say, an even exponent gives a whole one. But lowering a tensor whose
        # small values matter could lose them.
        fragile = {v for v in exponents if v in plan.groups and plan.groups[v].needs_small_values}
        self.exponents = {
            v: k if v in fragile else k - k % degrees[v].denominator for v, k in exponents.items()
        }

    @property
    def exponent(self) -> int:
        return int(sum(self.degrees[value] * k for value, k in self.exponents.items()))

    def approach(self, target: int, movable: Sequence[Value], may_underflow: bool = False) -> None:
        """Move operands inside their intervals, a step at a time, to the target or just past it."""
        direction = 1 if target > self.exponent else -1
        while (target - self.exponent) * direction > 0:
            rooms = {value: self._room(value, direction, may_underflow) for value in movable}
            roomiest = max(rooms, key=rooms.__getitem__, default=None)
            if roomiest is None or rooms[roomiest] < 0:
                return
            self.exponents[roomiest] += self._step(roomiest, direction)

    def _step(self, value: Value, direction: int) -> int:
        degree = self.degrees[value]
        return degree.denominator * (direction if degree > 0 else -direction)

    def _room(self, value: Value, direction: int, may_underflow: bool) -> int:
        step, (low, high) = self._step(value, direction), self.plan.interval(value)
        moved = self.exponents[value] + step
        if step > 0:
            return high - moved
        # With no floor, this still lets the operand that is stored largest go down first.
        return moved - high + _FAR if may_underflow or low == -_FAR else moved - low


def _keeping(smallest: float) -> Interval:
    if math.isinf(smallest):
        return Interval()
    return Interval(low=math.ceil(math.log2(FP16_MIN_NORMAL / smallest)))
