"""Branches and loops. What is decided at conversion leaves no control flow, as the VPU has none."""

import weakref
from collections.abc import Sequence
from typing import Any

from mo import ops
from mo.errors import Unsupported
from mo.front.dialect import Translator
from mo.front.tf.dialect import scalar, takes_objects, tf_op
from mo.front.tf.source import Subgraph
from mo.ir import DType, Value

MOST_UNROLLED_TURNS = 2048  # of one loop
MOST_UNROLLED_NODES = 200_000  # of a model's loops together, so that nesting cannot multiply

_unrolled_nodes: weakref.WeakKeyDictionary[Translator, int] = weakref.WeakKeyDictionary()


@tf_op("Switch", "RefSwitch")
@takes_objects
def switch(b: Translator, x: Any, _predicate: Value) -> list[Any]:
    """The If that was made of its Merge decides which side is built."""
    return [x, x]


def _truth(b: Translator, condition: Value) -> Value:
    if condition.type.size != 1:
        raise Unsupported(f"a condition must be one element, not {condition.type}")
    condition = scalar(b, condition)
    return condition if condition.dtype is DType.boolean else b(ops.NotEqual(), condition, 0)


@tf_op("If", "StatelessIf", ignores=["Tout", "output_shapes"])
@takes_objects
def branch(
    b: Translator, condition: Value, *args: Any, then_branch: Subgraph, else_branch: Subgraph
) -> list[Any]:
    condition = _truth(b, condition)
    if condition.known is not None:
        return (then_branch if condition.known else else_branch)(b, args)
    raise Unsupported("its condition is known only at run time")


@tf_op("Case", "StatelessCase", ignores=["Tout", "output_shapes"])
@takes_objects
def case(b: Translator, index: Value, *args: Any, branches: Sequence[Subgraph]) -> list[Any]:
    chosen = index.ints()[0]
    return branches[chosen if 0 <= chosen < len(branches) else -1](b, args)


@tf_op("While", "StatelessWhile", ignores=["output_shapes", "parallel_iterations"])
@takes_objects
def loop(b: Translator, *initial: Any, cond: Subgraph, body: Subgraph) -> list[Any]:
    state = list(initial)
    for _ in range(MOST_UNROLLED_TURNS + 1):
        goes_on = _truth(b, cond(b, state)[0]).known
        spent = _unrolled_nodes[b] = _unrolled_nodes.get(b, 0) + len(body.nodes) + 1
        if goes_on is not None and not goes_on:
            return state
        if goes_on is None or spent > MOST_UNROLLED_NODES:
            break
        state = body(b, state)
    raise Unsupported("its condition is known only at run time")
