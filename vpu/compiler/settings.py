"""What the user chooses about a compilation, and the share of the chip that follows from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from mo.errors import ModelError
from vpu.blob.tensors import CMX_SLICE_SIZE
from vpu.blob.verify import CHIP_CMX_SLICES, CHIP_SHAVES

BACKENDS = ("native", "intel")
INPUT_TYPES = ("U8", "FP16", "FP32")
OUTPUT_TYPES = ("FP16", "FP32")
# With the engine on, the default is the share of one of two streams.
STREAM_SHAVES, STREAM_SLICES = 7, 9


@dataclass(frozen=True, kw_only=True)
class Settings:
    backend: str = "native"
    #: The types of floating-point inputs and outputs. None keeps the model's own.
    ip: str | None = None
    op: str | None = None
    shaves: int | None = None
    #: Whether to use the neural compute engine.
    hw: bool = True
    #: Store 4-D and 5-D edges with channels last.
    interleave_in: bool = False
    interleave_out: bool = False
    #: Factors to carry from these tensors on, to keep FP16 in range.
    scales: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, valid in (("backend", BACKENDS), ("ip", INPUT_TYPES), ("op", OUTPUT_TYPES)):
            value = getattr(self, name)
            if value is not None and value not in valid:
                raise ModelError(f"{name} cannot be {value!r}", hint=f"one of {', '.join(valid)}")
        if self.shaves is not None and self.shaves not in range(1, CHIP_SHAVES + 1):
            raise ModelError(
                f"the chip cannot give {self.shaves!r} SHAVEs",
                hint=f"--shaves 1 to {CHIP_SHAVES}",
            )
        if self.scales and self.backend != "native":
            raise ModelError("only the native backend carries factors", hint="--repair")
        for name, factor in self.scales.items():
            if not 0 < factor < math.inf:
                raise ModelError(f'the factor of "{name}" must be positive, not {factor}')

    @property
    def shave_count(self) -> int:
        return int(self.shaves or (STREAM_SHAVES if self.hw else CHIP_SHAVES))

    @property
    def cmx_slices(self) -> int:
        return int(self.shaves or (STREAM_SLICES if self.hw else CHIP_CMX_SLICES))

    @property
    def tile_limit(self) -> int:
        """The most bytes that one engine stage may write."""
        return self.cmx_slices // 2 * CMX_SLICE_SIZE + CMX_SLICE_SIZE // 2
