"""The interpreter: what a graph means, in numpy."""

from collections.abc import Mapping
from typing import Any

from mo.formats.tensors import Wanted, conform
from mo.ir import Array, Graph
from mo.ir.execute import execute


def run(graph: Graph, inputs: Mapping[str, Any]) -> dict[str, Array]:
    """The graph's outputs by name, in the model's order. Inputs are checked and cast first."""
    outputs = execute(graph, conform(inputs, wanted_inputs(graph)))
    # A result may be a view of an input or of mapped weights.
    return {name: array.copy() for name, array in outputs.items()}


def wanted_inputs(graph: Graph) -> dict[str, Wanted]:
    return {name: Wanted(value.dtype.numpy, value.shape) for name, value in graph.inputs.items()}
