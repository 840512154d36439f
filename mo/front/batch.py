"""Keeping samples apart when the batch changes under a Reshape whose sizes are fixed."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from mo.console import notice
from mo.errors import InvalidOp, Unsupported
from mo.front.baseline import Recorder, Step
from mo.front.source import SourceNode
from mo.ir import Shape, Value
from mo.ir.types import shape_text


class Rebatcher(Recorder):
    """Translates at a new batch, given the translation at the batch that the model declares."""

    def __init__(self, baseline: Recorder) -> None:
        super().__init__(baseline.dialect)
        self.baseline = baseline

    def convert_node(self, node: SourceNode, inputs: Sequence[Any]) -> Sequence[Any]:
        before = self.baseline.steps.get(self.key(node))
        is_reshape = before and before.reshape and node.op.lower() == "reshape"
        allowed = _allowed_shapes(before, inputs[0]) if before and is_reshape else []
        if not allowed:
            return super().convert_node(node, inputs)
        with contextlib.suppress(InvalidOp):  # its sizes fit the declared batch alone
            results = super().convert_node(node, inputs)
            if any(_agrees(results[0].shape, shape) for shape in allowed):
                return results
        self.changed.add(self.key(node))
        notice(f'Reshape "{node.label}" had the batch built in, and was changed to fit')
        return [self.reshape(inputs[0], [size or -1 for size in allowed[0]])]


def _agrees(got: Shape, wanted: Shape) -> bool:
    return all(size in (None, other) for size, other in zip(got, wanted, strict=True))


def _allowed_shapes(before: Step, x: Value) -> list[Shape]:
    """The results that keep the samples apart; none if the batch is not involved."""
    types = before.inputs[0].type, before.results[0].type
    if not all(type.is_static for type in types):
        return []
    old, result = (type.static_shape for type in types)
    changed = [axis for axis, (a, b) in enumerate(zip(old, x.shape, strict=True)) if a != b]
    if len(changed) != 1 or 0 in old:
        return []
    (axis,) = changed
    new = x.shape[axis] or old[axis]  # nothing is known of a free batch, so any axis may take it
    outer, unit = math.prod(old[:axis]), old[axis] // math.gcd(old[axis], new)
    # The batch lands on the axis that spans its place in the row-major order.
    spanning = [
        i
        for i in range(len(result))
        if outer % math.prod(result[:i]) == 0 and math.prod(result[: i + 1]) % (outer * unit) == 0
    ]
    # An axis that is the batch alone is a better home than one that would merge it.
    alone = [i for i in spanning if (math.prod(result[:i]), result[i]) == (outer, old[axis])]
    if not spanning:
        raise Unsupported(
            f"its fixed shape {shape_text(result)} would mix the samples of a batch",
            hint="export the model again with the batch that you need",
        )
    return [
        (*result[:i], x.shape[axis] and result[i] * new // old[axis], *result[i + 1 :])
        for i in alone or spanning
    ]
