"""What the workarounds share."""

from mo import ops
from mo.builder import Builder
from mo.ir import Value


def fenced(b: Builder, x: Value) -> Value:
    """`x` again, from a layer that Intel's compiler neither removes nor fuses across."""
    return b(ops.Maximum(), x, x)


def is_run_time_scalar(x: Value) -> bool:
    return x.rank == 0 and x.known is None
