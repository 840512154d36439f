"""Integers that are known only at run time, such as the number of boxes that NMS keeps.

Each is a linear form with bounds. So `n + (100 - n)` is the constant 100, and two tensors whose
sizes are equal forms are known to match.
"""

import functools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mo import ops
from mo.builder import Builder
from mo.ir import DType, Value
from mo.target.builders import non_negative, shaped

UNBOUNDED = 2**63
#: Larger numbers mean "to the end". They are stored as this, so that sums of them fit in S32.
_LARGEST = 2**29


class _Variable(NamedTuple):
    number: int  # each has its own, so this alone orders them
    value: Value
    low: int
    high: int


@dataclass(frozen=True)
class Size:
    """`offset` plus a whole multiple of each variable. It lies from `low` to `high`."""

    offset: int
    terms: tuple[tuple[_Variable, int], ...]
    low: int = field(compare=False)
    high: int = field(compare=False)

    @staticmethod
    def of(number: "Size | int") -> "Size":
        return number if isinstance(number, Size) else Size(number, (), number, number)

    @property
    def fixed(self) -> int | None:
        return None if self.terms else self.offset

    def within(self, low: int, high: int) -> "Size":
        """The same number, about which the caller knows more."""
        if not self.terms:
            return self
        low = max(self.low, low)
        return replace(self, low=low, high=max(min(self.high, high), low))

    def __add__(self, other: "Size | int") -> "Size":
        other, factors = Size.of(other), dict(self.terms)
        for variable, factor in other.terms:
            factors[variable] = factors.get(variable, 0) + factor
        terms = tuple(sorted(term for term in factors.items() if term[1]))
        ends = [sorted((variable.low * k, variable.high * k)) for variable, k in terms]
        offset = self.offset + other.offset
        low, high = (offset + sum(pair[side] for pair in ends) for side in (0, 1))
        return Size(offset, terms, low, high).within(self.low + other.low, self.high + other.high)

    def __mul__(self, factor: int) -> "Size":
        terms = tuple((variable, k * factor) for variable, k in self.terms if factor)
        return Size(self.offset * factor, terms, *sorted((self.low * factor, self.high * factor)))

    def __sub__(self, other: "Size | int") -> "Size":
        return self + Size.of(other) * -1


ZERO, ONE = Size.of(0), Size.of(1)


class Sizes:
    """The operations on sizes that are not linear. Each result is built once."""

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._variables: dict[Hashable, Size] = {}
        self._tensors: dict[Size, Value] = {}

    def variable(self, key: Hashable, value: Value, low: int, high: int) -> Size:
        """A tensor of one element as a size. Equal keys stand for equal numbers."""
        if value.known is not None:
            return Size.of(int(value.known.item()))
        if key not in self._variables:
            b = self._b
            value = b.convert(shaped(b, value, [1]), DType.i32)
            if max(-low, high) > _LARGEST:
                value = b.minimum(b.maximum(value, -_LARGEST), _LARGEST)
            variable = _Variable(len(self._variables), value, low, high)
            self._variables[key] = Size(0, ((variable, 1),), low, high)
        return self._variables[key].within(low, high)

    def tensor(self, size: Size) -> Value:
        """As i32[1]."""
        if size not in self._tensors:
            b = self._b
            parts = [v.value if k == 1 else b.mul(v.value, k) for v, k in size.terms]
            if size.offset or not parts:
                parts.append(b.const([max(-_LARGEST, min(size.offset, _LARGEST))], DType.i32))
            self._tensors[size] = functools.reduce(b.add, parts)
        return self._tensors[size]

    def vector(self, sizes: Iterable[Size]) -> Value:
        return self._b.concat([self.tensor(size) for size in sizes], 0)

    def minimum(self, x: Size, y: Size | int) -> Size:
        y = Size.of(y)
        if (x - y).high <= 0 or (x - y).low >= 0:
            return x if (x - y).high <= 0 else y
        value = self._b.minimum(self.tensor(x), self.tensor(y))
        key = "min", frozenset((x, y))
        return self.variable(key, value, min(x.low, y.low), min(x.high, y.high))

    def maximum(self, x: Size, y: Size | int) -> Size:
        y = Size.of(y)
        return (x + y - self.minimum(x, y)).within(max(x.low, y.low), max(x.high, y.high))

    def product(self, factors: Iterable[Size]) -> Size:
        return functools.reduce(self._times, factors, ONE)

    def _times(self, x: Size, y: Size) -> Size:
        if not (x.terms and y.terms):
            return x * y.offset if x.terms else y * x.offset
        ends = [m * n for m in (x.low, x.high) for n in (y.low, y.high)]
        value = self._b.mul(self.tensor(x), self.tensor(y))
        return self.variable(("times", frozenset((x, y))), value, min(ends), max(ends))

    def quotient(self, x: Size, y: Size | int) -> Size:
        """Rounded down, for numbers that are not negative. A divisor of 0 counts as 1."""
        y = self.maximum(Size.of(y), 1)
        low, high = max(x.low, 0) // y.high, x.high // y.low
        if not y.terms and all(k % y.offset == 0 for _, k in x.terms):
            terms = tuple((variable, k // y.offset) for variable, k in x.terms)
            return Size(x.offset // y.offset, terms, low, high)
        b = self._b
        value = b.div(*(non_negative(b, self.tensor(size)) for size in (x, y)))
        return self.variable(("over", x, y), value, low, high)

    def where(self, condition: Value, x: Size, y: Size) -> Size:
        """`condition` is boolean[1]."""
        return self._chosen(condition, condition, x, y)

    def where_at_least(self, size: Size, limit: int, x: Size, y: Size) -> Size:
        if size.low >= limit or size.high < limit:
            return x if size.low >= limit else y
        condition = self._b(ops.GreaterEqual(), self.tensor(size), limit)
        return self._chosen((size, limit), condition, x, y)

    def _chosen(self, key: Hashable, condition: Value, x: Size, y: Size) -> Size:
        if condition.known is not None:
            return x if condition.known.item() else y
        low, high = min(x.low, y.low), max(x.high, y.high)
        if x == y:
            return replace(x, low=low, high=high)
        value = self._b.select(condition, self.tensor(x), self.tensor(y))
        return self.variable(("where", key, x, y), value, low, high)
