"""The two classification losses."""

from collections.abc import Sequence
from typing import Any

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp
from mo.front.onnx.registry import onnx_op
from mo.ir import Value


@onnx_op("NegativeLogLikelihoodLoss", since=12)
def negative_log_likelihood_loss(
    b: Builder,
    log_chances: Value,
    labels: Value,
    class_weights: Value | None = None,
    *,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> Value:
    if reduction not in ("none", "sum", "mean"):
        raise InvalidOp(f'the reduction "{reduction}" is not one of none, sum, mean')
    ignored = None if ignore_index is None else b(ops.Equal(), labels, ignore_index)

    def unless_ignored(value: Value) -> Value:
        return b.select(ignored, 0, value) if ignored else value

    classes = unless_ignored(labels)
    picked = b.squeeze(b(ops.GatherElements(axis=1), log_chances, b.unsqueeze(classes, [1])), [1])
    weights = b.gather(class_weights, classes) if class_weights else b.full_like(picked, 1)
    losses = unless_ignored(b.mul(b(ops.Negative(), picked), weights))
    if reduction == "none":
        return losses
    total = b.reduce(ops.ReduceSum, losses, range(losses.rank))
    if reduction == "sum":
        return total
    return b.div(total, b.reduce(ops.ReduceSum, unless_ignored(weights), range(losses.rank)))


@onnx_op("SoftmaxCrossEntropyLoss", since=12)
def softmax_cross_entropy_loss(
    b: Builder,
    scores: Value,
    labels: Value,
    class_weights: Value | None = None,
    **attributes: Any,
) -> Sequence[Value]:
    log_chances = b(ops.LogSoftmax(axis=1), scores)
    loss = negative_log_likelihood_loss(b, log_chances, labels, class_weights, **attributes)
    return loss, log_chances
