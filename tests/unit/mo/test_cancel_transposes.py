"""Which ops can work in another order of axes, and when that pays."""

import pytest

from mo import ops
from mo.ir import TensorType
from mo.rewrite import rewrite
from mo.rules.transposes import cancel_transposes
from tests.support.models import graph_of, noise, op_names
from tests.support.rewriting import computed, fires

SHAPE, THERE, BACK = (2, 3, 4, 5), [0, 2, 3, 1], [0, 3, 1, 2]


def between_transposes(body, shape=SHAPE):
    def whole(b, x):
        y = body(b, b.transpose(x, THERE))
        return b.transpose(y, [*BACK, *range(4, y.rank)])

    return graph_of(whole, shape)


def another(b, x, *shape):
    return b.parameter(f"x{len(b.inputs)}", TensorType(x.dtype, shape))


def resized(b, x, sizes, axes, **pads):
    op = ops.Interpolate(mode="nearest", shape_calculation_mode="sizes", **pads)
    return b(op, x, sizes, [1.0, 1.0], axes)


ANY_ORDER = {
    "swish": lambda b, x: b(ops.Swish(), x, 2.0),
    "hard sigmoid": lambda b, x: b(ops.HardSigmoid(), x, 0.2, 0.5),
    "prelu": lambda b, x: b(ops.PRelu(), x, noise(3)),
    "running sum": lambda b, x: b(ops.CumSum(), x, 1),
    "slice with a computed bound": lambda b, x: b.slice(x, 1, computed(b, [1])),
    "resize": lambda b, x: resized(b, x, [6, 7], [1, 2]),
    "resize to computed sizes": lambda b, x: resized(b, x, computed(b, [6, 7]), [1, 2]),
    "sum with a reduced input": lambda b, x: b.add(
        x, b.reduce(ops.ReduceMax, another(b, x, 2, 4, 5, 3), [0])
    ),
}
OWN_ORDER = {
    "higher rank": lambda b, x: b.add(x, noise(2, 1, 1, 1, 1)),
    "running sum on a computed axis": lambda b, x: b(ops.CumSum(), x, computed(b, 1)),
    "computed padding": lambda b, x: b(ops.Pad(), x, computed(b, [0, 1, 0, 0]), [0] * 4),
    "resize on computed axes": lambda b, x: resized(b, x, [6, 7], computed(b, [1, 2])),
    "padded resize": lambda b, x: resized(b, x, [6, 7], [1, 2], pads_begin=(0, 1, 0, 0)),
}


@pytest.mark.parametrize("name", ANY_ORDER | OWN_ORDER)
def test_transposes_cancel_around_an_op_whose_axes_can_be_renumbered(name):
    graph = between_transposes((ANY_ORDER | OWN_ORDER)[name])
    assert fires(cancel_transposes, graph) == (name in ANY_ORDER)


@pytest.mark.parametrize(
    ("shape", "count", "pays"),
    [((4, 5, 2), 1, True), ((4, 5, 2), 2, False), ((2,), 7, True), ((2,), 8, False), ((), 9, True)],
)
def test_other_inputs_cost_a_transpose_or_a_reshape_or_nothing(shape, count, pays):
    def body(b, x):
        for _ in range(count):
            x = b.add(x, another(b, x, *shape))
        return x

    assert fires(cancel_transposes, between_transposes(body, (3, 2, 4, 5))) == pays


def test_a_saving_that_takes_all_branches_together_is_found():
    """Four Transposes feed three sums. No part of that is cheaper in the other order."""
    parts = []

    def body(b, x):
        parts.extend(b.transpose(another(b, x, *SHAPE), THERE) for _ in range(4))
        parts[:] = map(b.add, parts[:-1], parts[1:])
        return x

    graph = graph_of(body).with_outputs(dict(zip("abc", parts, strict=True)))
    assert fires(cancel_transposes, graph)
    assert op_names(rewrite(graph, [cancel_transposes])).count("Transpose") == 3


def test_a_transpose_between_two_ops_of_a_region_keeps_it_as_it_is():
    def body(b, x):
        return b.add(x, b.transpose(b(ops.Relu(), x), THERE))

    assert not fires(cancel_transposes, between_transposes(body, (2, 3, 3, 3)))


@pytest.mark.parametrize(("length", "left"), [(1000, 0), (1001, 2)])
def test_up_to_a_thousand_ops_are_rebuilt_at_once(length, left):
    def body(b, x):
        for _ in range(length):
            x = b(ops.Relu(), x)
        return x

    after = rewrite(between_transposes(body), [cancel_transposes])
    assert op_names(after).count("Transpose") == left


def test_a_region_ends_before_an_op_that_adds_an_axis():
    def body(b, x):
        total = b.add(x, b.transpose(another(b, x, *SHAPE), THERE))
        return b.add(total, noise(2, 1, 1, 1, 1))

    assert fires(cancel_transposes, between_transposes(body))
