"""Building If and Loop from Python functions, for the importers of all frameworks.

A body function may read only the values that it is passed, and constants that it makes itself.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from mo import ops
from mo.builder import Builder
from mo.errors import Refusal
from mo.ir import DType, Graph, TensorType, Value
from mo.ops.control import either

Branch: TypeAlias = Callable[[Sequence[Value]], Sequence[Value]]
#: From the iteration number, the carried values and the captured ones, to the condition for
#: going on, the next carried values and the pieces to collect.
Body: TypeAlias = Callable[[Value, Sequence[Value], Sequence[Value]], Sequence[Value]]

_FREEZE = 'if this branch is for other inputs, freeze the one that chooses: --input "NAME->VALUE"'


def branch(
    b: Builder, condition: Value, captured: Sequence[Value], then: Branch, otherwise: Branch
) -> Sequence[Value]:
    """The results of one of two functions of `captured`. A known condition leaves no If."""
    if condition.known is not None:
        return (then if condition.known.item() else otherwise)(captured)

    def traced(function: Branch) -> Graph:
        inner, parameters = _captures(b, captured)
        try:
            return _graph(parameters, function(inner))
        except Refusal as refusal:
            blockers = (found._replace(hint=found.hint or _FREEZE) for found in refusal.blockers)
            raise Refusal("a branch cannot be built:", blockers) from None

    op = ops.If(then_body=traced(then), else_body=traced(otherwise))
    return b.node(op, condition, *_run_time(captured)).outputs


def loop(
    b: Builder,
    count: Value,
    condition: Value,
    initial: Sequence[Value],
    captured: Sequence[Value],
    body: Body,
    axes: Sequence[int | None] | None = None,
) -> Sequence[Value]:
    """The last carried values, then each piece of all iterations joined.

    `axes` says along which axis for each piece. None, as by default, means a new first one.
    """
    types = [value.type for value in initial]
    while True:
        iteration = _parameter(b, TensorType(DType.i64, ()))
        carried = [_parameter(b, type) for type in types]
        inner, parameters = _captures(b, captured)
        proceed, *results = body(iteration, carried, inner)
        following, pieces = results[: len(types)], results[len(types) :]
        widened = [either(type, value.type) for type, value in zip(types, following, strict=True)]
        if widened == types:
            break
        types = widened  # a size changes between iterations, so the body must not rely on it
    joins = list(zip(pieces, axes or [None] * len(pieces), strict=True))
    outputs = [proceed, *following, *(b.unsqueeze(p, [0]) if a is None else p for p, a in joins)]
    op = ops.Loop(
        body=_graph([iteration, *carried, *parameters], outputs),
        concat_axes=tuple(axis or 0 for _, axis in joins),
    )
    return b.node(op, count, condition, *initial, *_run_time(captured)).outputs


def _run_time(captured: Sequence[Value]) -> list[Value]:
    return [value for value in captured if value.known is None]


def _captures(b: Builder, captured: Sequence[Value]) -> tuple[list[Value], list[Value]]:
    """A stand-in for each captured value, and those of them that are parameters."""
    inner = [_parameter(b, v.type) if v.known is None else b.const(v.known) for v in captured]
    return inner, _run_time(inner)


def _parameter(b: Builder, type: TensorType) -> Value:
    return b(ops.Parameter(shape=type.shape, element_type=type.dtype))


def _graph(inputs: Sequence[Value], outputs: Sequence[Value]) -> Graph:
    return Graph(
        {f"in{index}": value for index, value in enumerate(inputs)},
        {f"out{index}": value for index, value in enumerate(outputs)},
        "body",
    )
