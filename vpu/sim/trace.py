"""What a stage read and wrote."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from mo.ir.types import FP16_MIN_NORMAL
from vpu.blob import DataType, Record
from vpu.sim.loops import Array


class Statistics(NamedTuple):
    """The range is that of the finite values, and is None if there are none."""

    min: float | None
    max: float | None
    inf: int
    nan: int
    # Values that were not zero, but too small for a normal FP16 number.
    underflow: int

    @classmethod
    def of(cls, stored: Array, unrounded: Array | None = None) -> Self:
        values = stored.astype(np.float32) if stored.dtype == DataType.FP16.numpy else stored
        finite = values[np.isfinite(values)]
        nan = int(np.count_nonzero(np.isnan(values)))
        underflow = 0
        if stored.dtype == DataType.FP16.numpy:
            sizes = np.abs(values if unrounded is None else unrounded.astype(np.float32))
            underflow = int(np.count_nonzero((sizes > 0) & (sizes < FP16_MIN_NORMAL)))
        low, high = (finite.min().item(), finite.max().item()) if finite.size else (None, None)
        return cls(low, high, values.size - finite.size - nan, nan, underflow)


class StageTrace(NamedTuple):
    """One run of one stage. Arrays are copies in logical shape, keyed by the operand's role.

    An injected stage has the index of its host. The inputs leave out the blob's constants.
    """

    stage_index: int
    record: Record
    inputs: dict[str, Array]
    outputs: dict[str, Array]
    # The outputs before rounding, for those that the stage computed and did not just move.
    unrounded: dict[str, Array]
    item: int  # of a header batch
    iteration: int  # of a loop

    def statistics(self) -> dict[str, Statistics]:
        return {
            role: Statistics.of(values, self.unrounded.get(role))
            for role, values in self.outputs.items()
        }


Tracer: TypeAlias = Callable[[StageTrace], None]
