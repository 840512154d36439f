"""Normalisation and reduction."""

import numpy as np

from mo import ops
from mo.ir import Node, Op
from vpu.compiler.layers import Pooling, Window
from vpu.compiler.lower.context import Lowering, lowers, require, result_shape
from vpu.compiler.program import FP16, S32, Tensor, constant
from vpu.compiler.sequencer import integers
from vpu.stages import normalization as stages

_REDUCTIONS: dict[type[Op], type[stages.Reduce]] = {
    ops.ReduceSum: stages.ReduceSum,
    ops.ReduceMean: stages.ReduceMean,
    ops.ReduceMax: stages.ReduceMax,
    ops.ReduceMin: stages.ReduceMin,
    ops.ReduceLogicalAnd: stages.ReduceAnd,
}
_CHANNELS, _WIDTH, _PLANE, _IMAGE = (1,), (3,), (2, 3), (1, 2, 3)


def _axes(node: Node) -> tuple[int, ...]:
    x, axes = node.inputs
    return tuple(sorted({axis % max(x.rank, 1) for axis in axes.ints()}))


def _image(b: Lowering, node: Node, *forms: tuple[int, ...]) -> tuple[Tensor, tuple[int, ...]]:
    x, axes = b.real(node.inputs[0]), _axes(node)
    listed = " or ".join(str(list(form)) for form in forms)
    require(x.rank == 4 and axes in forms, f"its stage takes rank 4, over the axes {listed}")
    return x, axes


@lowers(ops.Softmax)
def softmax(b: Lowering, op: ops.Softmax, node: Node) -> Tensor:
    x = b.real(node.inputs[0])
    return b(stages.SoftMax(op.axis % x.rank), x)


@lowers(ops.LRN)
def response_norm(b: Lowering, op: ops.LRN, node: Node) -> Tensor:
    x, axes = _image(b, node, _CHANNELS, _PLANE)
    require(op.size % 2, "its stage takes windows of an odd size")
    kind = stages.LRN if axes == _CHANNELS else stages.InnerLRN
    return b(kind(op.size, op.bias, op.alpha, op.beta), x)


@lowers(ops.GRN)
def global_response_norm(b: Lowering, op: ops.GRN, node: Node) -> Tensor:
    x = b.real(node.inputs[0])
    image = b.reshape(x, (*x.shape, 1, 1)[:4])
    return b.reshape(b(stages.GRN(op.bias), image), x.shape)


@lowers(ops.MVN)
def mean_variance_norm(b: Lowering, op: ops.MVN, node: Node) -> Tensor:
    x, axes = _image(b, node, _PLANE, _IMAGE, _WIDTH)
    exact = op.eps_mode == "outside_sqrt" or not (op.normalize_variance and op.eps)
    require(exact, "its stage adds eps outside the root")
    return b(stages.MVN(op.normalize_variance, axes == _IMAGE, axes == _WIDTH, op.eps), x)


@lowers(ops.NormalizeL2)
def normalize(b: Lowering, op: ops.NormalizeL2, node: Node) -> Tensor:
    x, axes = _image(b, node, _CHANNELS, _IMAGE)
    require(op.eps_mode == "add" or not op.eps, "its stage adds eps, and cannot take the maximum")
    return b(stages.Normalize(axes == _IMAGE, True, op.eps), x, constant(np.ones(1)))


@lowers(*_REDUCTIONS)
def reduce(b: Lowering, op: ops.ReduceSum, node: Node) -> Tensor:
    kind, axes, value = _REDUCTIONS[type(op)], _axes(node), node.inputs[0]
    if kind is stages.ReduceMean:
        x = b.real(value)
    else:
        x = b.get(value, S32 if kind is stages.ReduceAnd else None)
    if all(x.shape[axis] == 1 for axis in axes):
        return b.reshape(x, result_shape(node))
    is_pool = kind in (stages.ReduceMean, stages.ReduceMax) and x.dtype is FP16
    if is_pool and x.rank == 4 and axes == _PLANE:
        layer = Pooling(windows=tuple(map(Window, x.shape[2:])), average=kind is stages.ReduceMean)
        return b.reshape(b(layer, x, shape=(*x.shape[:2], 1, 1)), result_shape(node))
    return b(kind(op.keep_dims), x, integers(axes), shape=result_shape(node))


@lowers(ops.TopK, ops.TopK11)
def top_k(b: Lowering, op: ops.TopK, node: Node) -> list[Tensor]:
    x, shape = b.real(node.inputs[0]), result_shape(node)
    results = [Tensor(shape), Tensor(shape, S32)]
    wanted = [value in b.used for value in node.outputs]
    axis = op.axis % x.rank
    stage = stages.TopK(
        axis, stages.TopKMode[op.mode.upper()], stages.TopKSort[op.sort.upper()], *wanted
    )
    outputs = [result for result, used in zip(results, wanted, strict=True) if used]
    b.step(stage, [x, integers([shape[axis]])], outputs)
    return results
