"""Patterns for spelling ops out: they pass over whatever is already in a form that will do."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from mo.ir import Node, Op, Value
from mo.rewrite import Pat, Rule
from mo.rewrite.pattern import Bindings, SoleUse

#: Called as `test(op, *operands)`.
Test: TypeAlias = Callable[..., Any]


class Where(Pat):
    """Matches the nodes of a kind that pass every test.

    The rule can ask for the leading operands by `names`. Any that a node lacks stay unbound.
    """

    def __init__(
        self, kind: type[Op] | tuple[type[Op], ...], names: str = "", *tests: Test
    ) -> None:
        super().__init__(kind)
        self.names = names.split()
        self.tests = tests

    def matches(self, node: Node, bound: Bindings, is_sole_use: SoleUse) -> Iterator[Bindings]:
        if all(test(node.op, *node.inputs) for test in self.tests):
            yield bound | dict(zip(self.names, node.inputs, strict=False))


class Fixed(Where):
    """Like Where, if the operands and results have fixed shapes and no result is empty."""

    def matches(self, node: Node, bound: Bindings, is_sole_use: SoleUse) -> Iterator[Bindings]:
        is_fixed = all(value.type.is_static for value in node.inputs)
        if is_fixed and all(value.type.size for value in node.outputs):
            yield from super().matches(node, bound, is_sole_use)


def unless(test: Test) -> Test:
    return lambda *node: not test(*node)


def on_floats(op: Op, x: Value, *others: Value) -> bool:
    return x.dtype.is_float


def on_integers(op: Op, x: Value, *others: Value) -> bool:
    return x.dtype.is_integer


def with_constants(op: Op, x: Value, *others: Value) -> bool:
    """All the operands but the first are known."""
    return all(value.known is not None for value in others)


def none_empty(op: Op, *operands: Value) -> bool:
    return all(value.type.size != 0 for value in operands)


def only_where(rule: Rule, test: Test) -> Rule:
    """The same rule, for fewer nodes."""
    patterns = [
        type(pattern)(pattern.kind, " ".join(pattern.names), test, *pattern.tests)
        for pattern in rule.patterns
        if isinstance(pattern, Where)
    ]
    return Rule(rule.function, patterns, rule.keeps)
