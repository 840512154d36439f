"""The IR's dialect. A layer whose version we have as a class is built from its attributes.

`upgrades` covers the other versions, and the forms that our classes leave out.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from mo.errors import InvalidOp, Unsupported
from mo.front.dialect import Dialect, ImportRule, Translator
from mo.front.source import SourceNode
from mo.ir import Op, Value
from mo.ir.op import OPS


class _IrDialect(Dialect):
    def rule_for(self, node: SourceNode) -> ImportRule:
        """Readers ignore the case of a layer's type, and writers vary."""
        if node.op not in self.rules:
            aliases = (name for name in self.rules if name.lower() == node.op.lower())
            node = node._replace(op=next(aliases, node.op))
        return super().rule_for(node)


IR = _IrDialect("IR")
_considered: set[type[Op]] = set()


def dialect() -> Dialect:
    """The dialect, with a plain rule for each op class that has no other: extensions add some."""
    for kind in [kind for kind in OPS.values() if kind not in _considered]:
        known = IR.built_in.get(kind.ir_name, ())
        if kind.opset and all(rule.since != kind.opset for rule in known):
            IR.op(kind.ir_name, since=kind.opset)(plain(kind))
        _considered.add(kind)
    return IR


def plain(kind: type[Op], *dropped: str) -> Callable[..., Sequence[Value]]:
    """The rule for a layer that means just what the class does."""

    def rule(b: Translator, *inputs: Value, **attributes: Any) -> Sequence[Value]:
        if not _takes(kind.infer, len(inputs)):
            raise InvalidOp(f"it cannot have {len(inputs)} inputs")
        return b.node(make(kind, attributes, *dropped), *inputs).outputs

    return rule


@functools.cache
def _takes(infer: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(infer).bind("self", *range(count))
    except TypeError:
        return False
    return True


def make(kind: type[Op], attributes: dict[str, Any], *dropped: str) -> Op:
    for name, value in kind.implied.items():
        given = attributes.get(name, value).lower()
        # With no broadcasting the shapes are equal, and numpy's rule gives the same.
        if given != value.lower() and (name, given) != ("auto_broadcast", "none"):
            raise Unsupported(f'{name}="{given}" is not supported')
    left_out = {*kind.implied, *dropped}
    fields = {alias: field for field, alias in kind.ir_aliases.items()}
    return kind(**{fields.get(k, k): v for k, v in attributes.items() if k not in left_out})
