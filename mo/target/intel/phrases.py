"""What the workarounds share."""

from mo import ops
from mo.builder import Builder
from mo.ir import Graph, Value


def fenced(b: Builder, x: Value) -> Value:
    """`x` again, from a layer that Intel's compiler neither removes nor fuses across."""
    return b(ops.Maximum(), x, x)


def is_read(graph: Graph, value: Value) -> bool:
    """The compiler drops an input that is not."""
    return bool(graph.readers[value]) or value in graph.outputs.values()


def is_run_time_scalar(x: Value) -> bool:
    return x.rank == 0 and x.known is None
