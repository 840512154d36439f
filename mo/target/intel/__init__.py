"""IR 10 that Intel's Myriad compiler (OpenVINO 2021.4) accepts, and compiles correctly."""

from mo.ir import Graph
from mo.rewrite import Rule, rewrite
from mo.target import chip, integers
from mo.target.intel.types import in_chip_types
from mo.target.ir10 import lower_to_ir10, require_fixed_inputs

RULES: tuple[Rule, ...] = (*integers.STAGE_TYPES,)


def for_intel(graph: Graph, detects_batch: bool = True) -> Graph:
    require_fixed_inputs(graph, "the VPU")
    graph = in_chip_types(chip.legalise(graph))
    graph = rewrite(graph, (*chip.TIDYING, *chip.RULES, *RULES))
    return lower_to_ir10(graph)
