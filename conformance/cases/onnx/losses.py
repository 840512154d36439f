"""The two classification losses."""

import itertools
from collections.abc import Iterator

from conformance.cases.case import Variant
from conformance.cases.onnx.node import Attributes, node, onnx_cases, versions
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import COMPOSITE


@onnx_cases("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", accuracy=COMPOSITE)
def loss(op: str) -> Iterator[Variant]:
    weights = C((4,), between=(0.5, 2))
    for reduction, rest in itertools.product(("none", "sum", "mean"), ((), (3, 2))):
        x = X((6, 4, *rest))
        given: Attributes = {"opset": 13, "reduction": reduction}
        labels = X((6, *rest), "i64", between=(0, 3))
        yield node(op, x, labels, **given)
        yield node(op, x, labels, weights, ignore_index=2, **given)
        yield node(op, x, X((6, *rest), "i64", between=(-1, 3)), ignore_index=-1, **given)
    for opset in versions(op):
        labels = X((5,), "i64", between=(0, 3), dynamic=[0])
        outputs = 2 if op == "SoftmaxCrossEntropyLoss" else 1
        yield node(op, X((5, 4), dynamic=[0]), labels, weights, opset=opset, outputs=outputs)
