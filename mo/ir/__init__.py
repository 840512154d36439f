"""The typed graph that every other part reads or builds."""

from mo.ir.graph import Graph, Node, Value
from mo.ir.op import ALL, Op
from mo.ir.provenance import Origin, Provenance
from mo.ir.types import Array, Dim, DType, Shape, TensorType

__all__ = [
    "ALL",
    "Array",
    "DType",
    "Dim",
    "Graph",
    "Node",
    "Op",
    "Origin",
    "Provenance",
    "Shape",
    "TensorType",
    "Value",
]
