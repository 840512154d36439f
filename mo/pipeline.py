"""The order of the converter's rewrites."""

from collections.abc import Collection

from mo.ir import Graph
from mo.rewrite import Rule, Trace, rewrite

RULES: tuple[Rule, ...] = ()


def optimise(
    graph: Graph, disabled: Collection[str] = (), fusing: bool = True, trace: Trace | None = None
) -> Graph:
    return rewrite(graph, RULES, trace)
