"""Which loops run as loops on the chip. The others are unrolled."""

import numpy as np
import pytest

import vpu
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from mo.ir.execute import execute
from tests.support.compiling import stage_names
from tests.support.models import graph_of, noise
from vpu.compiler import Settings, compile_graph, scan
from vpu.compiler.scan import with_scans

ROW = TensorType(DType.f32, (1, 2))


def looping(
    index=lambda b, i, state: i,
    update=lambda b, row, i, state: row,
    piece=lambda b, row, i: row,
    count=3,
    rows=3,
    open_size=False,
):
    """Each iteration adds a row of x to a state, and emits that row times a constant."""

    def body(outer, x):
        b = Builder()
        i = b.parameter("i", TensorType(DType.i64, ()))
        other = b.parameter("other", ROW)
        state = b.parameter("state", TensorType(DType.f32, (None, 2)) if open_size else ROW)
        whole, factor = b.parameter("whole", x.type), b.parameter("factor", ROW)
        row = b.reshape(b.gather(whole, index(b, i, state)), [-1, 2])
        row = b.reduce(ops.ReduceMax, row, [0], True) if row.shape[0] > 1 else row
        results = [b.const(True), b.sub(other, row), b.add(state, update(b, row, i, state))]
        results += [b.mul(row, factor), piece(b, row, i)] if piece else []
        graph = b.graph({str(number): value for number, value in enumerate(results)})
        loop = ops.Loop(body=graph, concat_axes=(0, -2) if piece else ())
        first, given = np.float32([[1, 2]]), (outer.const(np.int64(count)), outer.const(True))
        return outer.concat(outer.node(loop, *given, first, first, x, first * 2).outputs, 0)

    return graph_of(body, (rows, 2))


def as_float(b, i):
    return b.convert(i, DType.f32)


def largest(b, state):
    return b.convert(b.reduce(ops.ReduceMax, b.mul(state, 0.0), [0, 1]), DType.i64)


@pytest.mark.parametrize(
    ("form", "is_loop"),
    [
        ({}, True),
        ({"index": lambda b, i, state: b.sub(-1, i)}, True),
        ({"index": lambda b, i, state: b.unsqueeze(i, [0])}, True),
        ({"count": 2, "rows": 2}, False),
        ({"rows": 4}, False),
        ({"index": lambda b, i, state: b.gather(b.const([0, 2, 1]), i)}, False),
        ({"index": lambda b, i, state: b.mul(i, [1, 0])}, False),
        ({"index": lambda b, i, state: b.add(i, largest(b, state))}, False),
        ({"update": lambda b, row, i, state: as_float(b, i)}, False),
        ({"piece": lambda b, row, i: b.add(row, as_float(b, i))}, False),
        ({"piece": lambda b, row, i: b.concat([row, row], 0)}, False),
        ({"piece": None}, False),
    ],
)
def test_a_loop_stays_one_only_if_it_takes_and_gives_each_slice_in_turn(form, is_loop):
    graph = looping(**form)
    assert (with_scans(graph) is not None) == is_loop
    blob, x = compile_graph(graph, Settings()).blob, {"x": noise(form.get("rows", 3), 2)}
    assert ("LoopStart" in stage_names(blob)) == is_loop
    np.testing.assert_allclose(vpu.Simulator(blob).run(x)["y"], execute(graph, x)["y"], atol=0.01)


def test_a_state_must_keep_its_shape():
    assert with_scans(looping(open_size=True))
    grown = looping(update=lambda b, row, i, state: b.concat([row, row], 0), open_size=True)
    assert with_scans(grown) is None


def test_the_iterations_that_are_tried_out_are_limited(monkeypatch):
    monkeypatch.setattr(scan, "_MOST_ITERATIONS", 4)
    assert [bool(with_scans(looping(count=n, rows=n))) for n in (4, 5)] == [True, False]
