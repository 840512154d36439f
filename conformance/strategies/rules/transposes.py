"""Generators for the rules that move and remove Transposes."""

from collections.abc import Sequence

import numpy as np

from conformance.strategies import Drawing, cases_for
from mo import ops
from mo.ir import Value
from mo.rules import transposes


def _transpose(g: Drawing, x: Value, order: Sequence[int] | None = None) -> Value:
    return g(ops.Transpose(), x, g.order(x.rank) if order is None else order)


@cases_for(transposes.merge_transposes, transposes.transpose_to_reshape)
def two_transposes(g: Drawing) -> Value:
    x = g.input([g.pick(1, 2, 3) for _ in range(g.integer(2, 4))], dynamic=True)
    if g.rarely():
        x = g.fed(np.ones([1, 2, 3]), unknown=[1, 2])
    return _transpose(g, _transpose(g, x))


@cases_for(transposes.fold_transpose_into_matmul)
def transposed_factors(g: Drawing) -> Value:
    a, b = (g.input(g.pick([3, 3], [3, 3, 3])) for _ in range(2))
    op = ops.MatMul(transpose_a=g.flag(), transpose_b=g.flag())
    left = _transpose(g, a)
    return g(op, *g.either_order(left, g.pick(b, _transpose(g, b), left)))


def _broadcastable(g: Drawing, x: Value) -> list[int]:
    return [g.pick(size or 1, 1) for size in x.shape][g.integer(0, x.rank - 1) :]


@cases_for(transposes.sink_transpose)
def after_a_transpose(g: Drawing) -> Value:
    x = g.input(g.shape(2), dynamic=True)
    x = _transpose(g, g.mostly(g(ops.Abs(), x), x))
    if g.flag():
        return g(g.pick(ops.Relu(), ops.Power(shift=1)), x)
    constant = g.weights(g.mostly(_broadcastable(g, x), [2] + [1] * x.rank))
    return g(g.pick(ops.Subtract(), ops.Less()), *g.either_order(x, constant))


def _any_layout_op(g: Drawing, x: Value, earlier: Sequence[Value]) -> Value:
    """An op that can work in any order of axes, and keeps the rank."""
    axis, rank = g.integer(-x.rank, x.rank - 1), x.rank
    twin = g.pick(*(value for value in earlier if value.shape == x.shape))
    options = [
        lambda: g.sub(x, twin),
        lambda: g.mul(x, g.pick(g.weights, g.input)(_broadcastable(g, x))),
        lambda: g(ops.Concat(axis=axis), x, twin),
        lambda: g(ops.Pad(), x, g.integers(rank, 0, 1), g.integers(rank, 0, 1), 0.5),
        lambda: g(ops.Tile(), x, g.integers(rank, 1, 2)),
        lambda: g(ops.ReduceMean(keep_dims=True), x, g.axes(rank)),
        lambda: g(ops.Softmax(axis=axis % rank), x),
        lambda: g(ops.MVN(eps=0.1), x, g.axes(rank)),
        lambda: g.slice(x, axis, -1, -3, -1),
        lambda: g.node(ops.VariadicSplit(), x, axis, [0, -1]).outputs[1],
        lambda: g.gather(x, [0, -1, 0], axis),
        lambda: g(ops.CumSum(), x, axis),
        lambda: g(ops.Roll(), x, [1], [axis]),
        lambda: g(ops.TopK(axis=axis), x, 1),
        lambda: g(ops.PRelu(), x, g.weights(g.pick([x.shape[1] or 1], _broadcastable(g, x)))),
        lambda: g(ops.Swish(), x, 2.0),
        lambda: g(_NEAREST, x, [3, 4], [1.0, 1.0], g.pick([0, 1], [rank - 2, rank - 1])),
        lambda: g(ops.SpaceToBatch(), x, [1] * rank, [0, *g.integers(rank - 1, 0, 1)], [0] * rank),
        lambda: _transpose(g, x),
    ]
    return g.pick(*options)()


_NEAREST = ops.Interpolate(mode="nearest", shape_calculation_mode="sizes")


@cases_for(transposes.cancel_transposes)
def between_transposes(g: Drawing) -> list[Value]:
    shape = g.pick([2, 3, 4], [3, 3, 3], [1, 2, 3, 2], [3, 3])
    order = g.order(len(shape))
    values = [_transpose(g, g.input(shape), order) for _ in range(g.integer(1, 2))]
    for _ in range(g.integer(1, 3)):
        values.append(_any_layout_op(g, values[-1], values))
    if g.rarely():
        values.append(g.add(values[-1], _transpose(g, g(ops.Abs(), values[-1]), range(len(shape)))))
    outputs = [_transpose(g, values[-1], np.argsort(order).tolist())]
    if g.flag():
        x = g.pick(*values)
        outputs.append(g.pick(g(ops.ReduceMax(), x, g.axes(x.rank)), g(ops.ShapeOf(), x)))
    return outputs
