"""Keep arithmetic on large whole numbers in integers: FP16 has no odd number above 2048."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mo import ops
from mo.ir import Array, DType, Node, Op, Value
from mo.ir.compute import compute
from mo.ir.types import FP16_EXACT_INTEGERS
from mo.rewrite.rebuild import Rebuilder
from mo.target.builders import dims
from vpu.compiler.casts import positions_made
from vpu.numerics.ranges import Ranges
from vpu.repair.edits import Replacement, constant

_LARGEST = 2**28  # a numerator on the samples; S32 then has room for other data
_LARGEST_DENOMINATOR = 2**17
_DEEPEST = 64  # ops

#: Ops whose result has the unit that their float operands share.
_IN_ONE_UNIT = (
    ops.Add | ops.Subtract | ops.Negative | ops.Abs | ops.Relu | ops.Extremum | ops.Select
    | ops.Mod | ops.FloorMod | ops.ReduceSum | ops.ReduceMax | ops.ReduceMin | ops.CumSum
    | ops.Comparison
)  # fmt: skip


class _Exact(NamedTuple):
    """A float as `multiple` times `unit`."""

    multiple: Value  # i32
    unit: Fraction = Fraction(1)
    #: Whether it is computed from a number that FP16 would round.
    is_at_risk: bool = False
    #: In a table that has other columns too, such as scores: true at those elements.
    gaps: Array | None = None


class ExactArithmetic:
    """An edit. Wherever the last digits of a large number matter, it is computed in integers.

    They matter to rounding, remainders, comparisons, casts to integers, and differences.
    """

    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self._lengths = positions_made(ranges.graph)
        self._b = Rebuilder(ranges.graph)
        self._found: dict[Value, _Exact | None] = {}

    def __call__(self, b: Rebuilder, node: Node) -> Replacement | None:
        if b is not self._b:
            self._b, self._found = b, {}
        result = node.outputs[0]
        if not self._needs_last_digits(node):
            return None
        exact = self._derived(node, 0)
        if not (exact and exact.is_at_risk):
            return None
        value = b.convert(exact.multiple, result.dtype)
        value = value if exact.unit == 1 else b.mul(value, float(exact.unit))
        return Replacement([value], "computed in integers")

    def _needs_last_digits(self, node: Node) -> bool:
        op, result = node.op, node.outputs[0]
        if not (node.inputs and node.inputs[0].dtype.is_float):
            return False
        if isinstance(op, ops.Add | ops.Subtract):
            return 2 * self.ranges[result].peak < max(self.ranges[x].peak for x in node.inputs)
        truncates = isinstance(op, ops.Convert) and result.dtype.is_integer
        return truncates or isinstance(op, ops.Rounding | ops.Mod | ops.FloorMod | ops.Comparison)

    def _exact(self, value: Value, depth: int = 0) -> _Exact | None:
        found = self._partly_exact(value, depth)
        return found if found and found.gaps is None else None

    def _partly_exact(self, value: Value, depth: int) -> _Exact | None:
        if value not in self._found and depth < _DEEPEST:
            content, peak = constant(value), self.ranges[value].peak
            if content is not None:
                found = self._constant(content)
            elif moved_count(value.op):
                found = self._moved(value, depth)
            else:
                found = self._derived(value.node, depth)
            if found and peak <= _LARGEST * found.unit:
                is_one_constant = value.known is not None and value.known.size == 1
                is_large = peak > FP16_EXACT_INTEGERS and not is_one_constant
                self._found[value] = found._replace(is_at_risk=found.is_at_risk or is_large)
            else:
                self._found[value] = None
        return self._found.get(value)

    def _constant(self, content: Array) -> _Exact | None:
        numbers = content.astype(np.float64)
        if not (numbers.size and (np.abs(numbers) < _LARGEST).all()):
            return None
        smallest = np.unique(np.abs(numbers))[:3]
        denominator = math.lcm(*(_fraction(number).denominator for number in smallest))
        multiples = np.round(numbers * denominator)
        is_exact = np.allclose(multiples / denominator, numbers, rtol=2e-7, atol=0)
        if not is_exact or np.abs(multiples).max() > _LARGEST:
            return None
        common = int(np.gcd.reduce(multiples.astype(np.int64), None)) or 1
        return _Exact(self._b.const(multiples // common, DType.i32), Fraction(common, denominator))

    def _moved(self, value: Value, depth: int) -> _Exact | None:
        b, node, op = self._b, value.node, value.op
        moved, where = node.inputs[: moved_count(op)], node.inputs[moved_count(op) :]
        found = [self._partly_exact(x, depth + 1) for x in moved]
        gaps = None
        if not all(part and part.gaps is None for part in found):
            is_fixed = all(x.type.is_static for x in moved)
            if not (any(found) and is_fixed and all(x.known is not None for x in where)):
                return None
            masks = [
                part.gaps if part and part.gaps is not None else np.full(dims(x), not part)
                for part, x in zip(found, moved, strict=True)
            ]
            gaps = compute(node, [*masks, *(x.data for x in where)])[value.index] != 0
        parts = [
            part or _Exact(b.const(0, DType.i32, dims(x)))
            for part, x in zip(found, moved, strict=True)
        ]
        multiples, unit = self._in_one_unit(parts)
        result = b.node(op, *multiples, *(b[x] for x in where)).outputs[value.index]
        gaps = gaps if gaps is not None and gaps.any() else None
        return _Exact(result, unit, any(part.is_at_risk for part in parts), gaps)

    def _derived(self, node: Node, depth: int) -> _Exact | None:
        b, op = self._b, node.op
        if isinstance(op, ops.Convert) and not node.inputs[0].dtype.is_float:
            is_long = self._lengths.get(node.inputs[0], 0) - 1 > FP16_EXACT_INTEGERS
            return _Exact(b.convert(b[node.inputs[0]], DType.i32), is_at_risk=is_long)
        if isinstance(op, ops.Rounding | ops.Convert):
            return self._rounded(node, depth)
        is_affine = isinstance(op, ops.Power) and op.power == 1
        if not (is_affine or isinstance(op, _IN_ONE_UNIT | ops.Arithmetic | ops.Clamp)):
            return None
        found = [self._exact(x, depth + 1) for x in node.inputs if x.dtype.is_float]
        found += [self._constant(np.array(number)) for number in _numbers_in(op)]
        if None in found:
            return None
        x, *others = parts = list(filter(None, found))
        if isinstance(op, ops.Multiply):
            return self._product(x, *others)
        if isinstance(op, ops.Divide):
            divisor = others[0].multiple.known
            is_unit = divisor is not None and (np.abs(divisor) == 1).all()
            return (
                self._product(x, others[0]._replace(unit=1 / others[0].unit)) if is_unit else None
            )
        if is_affine:
            parts = [self._product(x, others[0]), others[1]]
        multiples, unit = self._in_one_unit(parts)
        if max(self.ranges[y].peak for y in node.inputs if y.dtype.is_float) > _LARGEST * unit:
            return None
        if is_affine:
            result = b.add(*multiples)
        elif isinstance(op, ops.Clamp):
            low, high = (np.round(end / unit) for end in (op.min, op.max))
            result = b(ops.Clamp(min=low, max=high), multiples[0])
        else:
            result = b(op, *(multiples.pop(0) if y.dtype.is_float else b[y] for y in node.inputs))
        unit = Fraction(1) if isinstance(op, ops.Comparison) else unit
        return _Exact(result, unit, any(part.is_at_risk for part in parts))

    def _product(self, x: _Exact, y: _Exact) -> _Exact:
        multiple = self._b.mul(x.multiple, y.multiple)
        return _Exact(multiple, x.unit * y.unit, x.is_at_risk or y.is_at_risk)

    def _in_one_unit(self, parts: Sequence[_Exact]) -> tuple[list[Value], Fraction]:
        unit = Fraction(
            math.gcd(*(part.unit.numerator for part in parts)),
            math.lcm(*(part.unit.denominator for part in parts)),
        )
        factors = (min(int(part.unit / unit), _LARGEST) for part in parts)
        pairs = zip(parts, factors, strict=True)
        return [x.multiple if k == 1 else self._b.mul(x.multiple, k) for x, k in pairs], unit

    def _rounded(self, node: Node, depth: int) -> _Exact | None:
        """A whole number, as a quotient of integers if its operand is exact."""
        b, op, x = self._b, node.op, node.inputs[0]
        if isinstance(op, ops.Convert) and op.destination_type.is_float:
            return self._exact(x, depth + 1)
        operands = [self._exact(x, depth + 1), _Exact(b.const(1, DType.i32))]
        peak = self.ranges[x].peak
        if not operands[0] and isinstance(x.op, ops.Divide):
            operands = [self._exact(value, depth + 1) for value in x.node.inputs]
            peak = max(self.ranges[value].peak for value in x.node.inputs)
        above, below = operands
        if not (above and below):
            return _Exact(b.convert(b(op, b[x]), DType.i32))
        multiples, unit = self._in_one_unit([above, below])
        if peak > _LARGEST * unit:
            return None
        return _Exact(_quotient(b, op, *multiples), is_at_risk=above.is_at_risk or below.is_at_risk)


def moved_count(op: Op) -> int:
    """How many of the first operands have their elements only moved."""
    return 1 if isinstance(op, ops.Split | ops.VariadicSplit) else op.moves


def _numbers_in(op: Op) -> list[float]:
    if isinstance(op, ops.Power):
        return [op.scale, op.shift]
    return list(filter(math.isfinite, (op.min, op.max))) if isinstance(op, ops.Clamp) else []


def _fraction(number: float) -> Fraction:
    """The simplest fraction that FP32 rounds to this number, or else a near one."""
    limits = (2**bits for bits in range(_LARGEST_DENOMINATOR.bit_length()))
    fractions = [Fraction(number).limit_denominator(limit) for limit in limits]
    return next((f for f in fractions if math.isclose(f, number, rel_tol=2e-7)), fractions[-1])


def _quotient(b: Rebuilder, rounding: Op, above: Value, below: Value) -> Value:
    if isinstance(rounding, ops.Convert):
        return b(ops.Divide(m_pythondiv=False), above, below)
    if isinstance(rounding, ops.Floor):
        return b.div(above, below)
    if isinstance(rounding, ops.Ceiling):
        return b.mul(b.div(b.mul(above, -1), below), -1)
    assert isinstance(rounding, ops.Round)
    shifted, twice = b.add(b.mul(above, 2), below), b.mul(below, 2)
    up = b.div(shifted, twice)
    is_tie = b(ops.Equal(), b.mul(up, twice), shifted)
    if rounding.mode == "half_to_even":
        excess = b(ops.FloorMod(), up, 2)
    else:
        excess = b.convert(b(ops.LessEqual(), up, 0), DType.i32)
    return b.select(is_tie, b.sub(up, excess), up)
