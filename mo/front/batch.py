"""Keeping samples apart when the batch changes under a Reshape whose sizes are fixed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mo.console import notice
from mo.errors import InvalidOp, Unsupported
from mo.front.dialect import Dialect, Translator
from mo.front.source import SourceNode
from mo.ir import TensorType, Value
from mo.ir.types import shape_text

Sizes = tuple[int, ...]


class Rebatcher(Translator):
    """Translates at a new batch, given each tensor's type at the batch that the model declares."""

    def __init__(self, dialect: Dialect, declared: Mapping[str, TensorType]) -> None:
        super().__init__(dialect)
        self.declared = declared

    def translate_node(self, node: SourceNode, inputs: Sequence[Any]) -> Sequence[Any]:
        allowed = self._allowed_shapes(node, inputs) if node.op.lower() == "reshape" else []
        if not allowed:
            return super().translate_node(node, inputs)
        try:
            results = super().translate_node(node, inputs)
            if results[0].shape in allowed:
                return results
        except InvalidOp:
            pass  # its sizes fit the declared batch alone
        notice(
            f'Reshape "{node.label}" had the batch built in; it now gives {shape_text(allowed[0])}'
        )
        return [self.reshape(inputs[0], allowed[0])]

    def _allowed_shapes(self, node: SourceNode, inputs: Sequence[Any]) -> list[Sizes]:
        """The results that keep the samples apart; none if the batch is not involved."""
        if not inputs or not isinstance(x := inputs[0], Value):
            return []
        before, after = self.declared.get(node.inputs[0]), self.declared.get(node.outputs[0])
        if not before or not after or not all(t.is_static for t in (before, after, x.type)):
            return []
        old, new, result = before.static_shape, x.type.static_shape, after.static_shape
        changed = [axis for axis, (a, b) in enumerate(zip(old, new, strict=True)) if a != b]
        if len(changed) != 1 or 0 in old:
            return []
        (axis,) = changed
        outer, unit = math.prod(old[:axis]), old[axis] // math.gcd(old[axis], new[axis])
        # The batch lands on the axis that spans its place in the row-major order.
        spanning = [
            i
            for i in range(len(result))
            if outer % math.prod(result[:i]) == 0
            and math.prod(result[: i + 1]) % (outer * unit) == 0
        ]
        # An axis that is the batch alone is a better home than one that would merge it.
        alone = [i for i in spanning if (math.prod(result[:i]), result[i]) == (outer, old[axis])]
        allowed = [
            (*result[:i], result[i] * new[axis] // old[axis], *result[i + 1 :])
            for i in alone or spanning
        ]
        if not allowed:
            raise Unsupported(
                f"its fixed shape {shape_text(result)} would mix the samples of a batch",
                hint="export the model again with the batch that you need",
            )
        return allowed
