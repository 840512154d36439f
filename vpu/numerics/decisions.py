"""The nodes whose result jumps when close operands change places, such as an arg-max or NMS."""

from collections import Counter

from mo import ops
from mo.ir import Graph, Node, Value
from vpu.numerics.fp16 import varying

#: These give rows, in an order and often in a number that depend on the data.
SELECTIONS = (
    ops.TopK | ops.NonMaxSuppression | ops.NonZero | ops.DetectionOutput | ops.Proposal
    | ops.ExperimentalDetectronDetectionOutput | ops.ExperimentalDetectronTopKROIs
    | ops.ExperimentalDetectronGenerateProposalsSingleImage
)  # fmt: skip
_CHOICES = SELECTIONS | ops.Comparison | ops.CTCGreedyDecoder | ops.CTCGreedyDecoderSeqLen
_FEW_LAYERS = 2


def is_choice(value: Value) -> bool:
    """Whether it is a label, an index or a flag that a decision gives."""
    if isinstance(value.op, ops.CTCGreedyDecoder):  # its labels are floats
        return True
    return isinstance(value.op, _CHOICES) and not value.dtype.is_float


def decisions(graph: Graph) -> list[Node]:
    """Those whose jumps reach an output as jumps.

    Layers after a choice, such as max-unpooling or quantisation, blur its jumps into noise.
    """
    nodes = varying(graph)
    layers_after: Counter[Node] = Counter()
    for node in reversed(nodes):
        depth = layers_after[node] + isinstance(node.op, ops.Weighted)
        for value in node.inputs:
            layers_after[value.node] = max(depth, layers_after[value.node])

    def counts(node: Node) -> bool:
        if isinstance(node.op, _CHOICES):
            is_arg_max = isinstance(node.op, ops.TopK) and node.outputs[0].shape[node.op.axis] == 1
            selects_rows = isinstance(node.op, SELECTIONS) and not is_arg_max
            return selects_rows or layers_after[node] <= _FEW_LAYERS
        return _is_rounding(node) and not layers_after[node]

    return list(filter(counts, nodes))


def _is_rounding(node: Node) -> bool:
    if isinstance(node.op, ops.Convert):
        return node.inputs[0].dtype.is_float and not node.outputs[0].dtype.is_float
    return isinstance(node.op, ops.Rounding | ops.Sign)


def decided_values(graph: Graph) -> list[Value]:
    """The discrete results of the decisions."""
    return [
        value
        for node in decisions(graph)
        for value in node.outputs
        if is_choice(value) or _is_rounding(node)
    ]
