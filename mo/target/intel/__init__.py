from mo.ir import Graph
from mo.target.chip import legalise
from mo.target.ir10 import lower_to_ir10


def for_intel(graph: Graph, detects_batch: bool = True) -> Graph:
    return lower_to_ir10(legalise(graph))
