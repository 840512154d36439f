"""`conformance reduce`: which nodes and elements it keeps, and how it looks for them."""

import numpy as np
import pytest

import conformance
import mo
from conformance.checking import reduce as reducing
from conformance.checking.reduce import Piece, reduce
from conformance.findings import Cause, Culprit
from mo import ModelError
from tests.support.checking import as_written
from tests.support.compiling import model_of

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


def test_a_reduction_keeps_the_element_at_fault_and_only_the_options_that_still_matter():
    model = model_of("r = Abs(x) a = Mul(r, w) b = Mul(a, r) y = Sqrt(b)", (3, 4), w=[1.0, 2, 3, 4])
    x = np.ones((3, 4), "f")
    x[2, 1] = 600
    options = {"scale": 2, "hw": False, "tolerance": {"*": 0.2}, "disable_fusing": True}
    reduction = reduce(model, {"x": x}, **options)
    assert (reduction.nodes, reduction.elements) == ((4, 1), (12, 2))
    assert {name: y.tolist() for name, y in reduction.piece.inputs.items()} == {
        "a": [[600]],
        "r": [[300]],
    }
    kept = {"hw": False, "tolerance": 0.2, "levels": ["vpu"], "disable_fusing": True}
    assert reduction.settings == kept


def test_a_warning_is_reduced_with_a_tolerance_that_it_fails():
    model = model_of("a = Add(x, c) r = Abs(a) y = Sub(r, c)", (1, 2), c=1024.0)
    reduction = reduce(model, {"x": np.float32([[12.5, 3]])})
    assert reduction.settings["tolerance"] == pytest.approx(0.02)
    assert not conformance.check(*reduction.piece[:2], **reduction.settings).passed


def test_wrong_expected_outputs_cannot_be_reduced():
    x = np.float32([[1, -2]])
    with pytest.raises(ModelError, match="no part of the model shows the fault"):
        reduce(model_of("a = Abs(x) y = Exp(a)", (1, 2)), {"in:x": x, "out:y": x})


def test_another_format_is_saved_as_text_with_the_sizes_that_it_read(run, tmp_path):
    body = "u = Abs(x) a = Neg(u) s = Shape(u) f = Cast<to=1>(s) m = Mul(a, f) y = Div(m, x)"
    graph, inputs = as_written(body, [1, 2, 3, 20000])
    mo.save_model(graph, tmp_path / "net.txt")
    np.savez(tmp_path / "io.npz", **inputs)
    assert run("reduce", "net.txt", "--inputs", "io.npz", "--levels", "vpu", "-o", "small") == (
        0,
        "reduced the nodes from 4 to 1, and the input elements from 4 to 1\n"
        '  Mul "m_node": overflow: its result reaches -80000; FP16 ends at 65504\n'
        "wrote model.txt, io.npz, test_reduced.py in small\n",
    )
    stored = {name: y.tolist() for name, y in np.load("small/io.npz").items()}
    assert stored == {"in:a": [-20000], "out:m": [-80000]}


def test_halves_that_a_graph_cannot_take_are_passed_over():
    graph, inputs = as_written("a = MatMul(x, w) y = Log(a)", [[1, 1], [1, 300]], w=[[1.0], [300]])
    reduction = reduce(graph, inputs, levels=["vpu"])
    assert reduction.piece.inputs["x"].tolist() == [[1, 300]]


def searched(monkeypatch, culprit, fails):
    """The nodes that are kept of a chain of 12, and each set that was tried."""
    chain = " ".join(f"v{i} = Neg({f'v{i - 1}' if i else 'x'})" for i in range(12))
    graph, inputs = as_written(chain, [1], "v11")
    blamed, tried = Culprit("vpu", f"v{culprit}_node", "Neg", Cause.OVERFLOW, "", ""), []

    def failing(search, units, feeds):
        tried.append([search.units.index(unit) for unit in units])
        return Piece(tried[-1], {}, blamed) if fails(set(tried[-1])) else None

    monkeypatch.setattr(reducing._Search, "_failing", failing)
    reduction = reducing._Search(graph, inputs, None, blamed, {}).run()
    return reduction and reduction.piece.model, tried


@pytest.mark.parametrize(
    ("culprit", "spans"),
    [
        (3, [(3, 3), (2, 4), (1, 5), (0, 7), (0, 11), (0, 11)]),
        ("unknown", [(0, 0), (0, 1), (0, 2), (0, 4), (0, 8), (0, 11)]),
    ],
)
def test_the_window_around_the_culprit_doubles_up_to_the_whole(culprit, spans, monkeypatch):
    kept, tried = searched(monkeypatch, culprit, lambda _: False)
    assert (kept, [(nodes[0], nodes[-1]) for nodes in tried]) == (None, spans)


@pytest.mark.parametrize(("most", "kept"), [(5, [3, 5]), (4, [3, 4, 5, 6, 7])])
def test_nodes_are_dropped_from_the_end_of_a_window_that_is_not_too_long(most, kept, monkeypatch):
    monkeypatch.setattr(reducing, "_MOST_SINGLE_REMOVALS", most)
    assert searched(monkeypatch, 5, lambda nodes: 5 in nodes and nodes & {3, 7})[0] == kept


def test_the_longest_axis_is_halved_first_in_every_input_that_has_it():
    feeds = {"a": np.ones((2, 5)), "b": np.ones(5), "c": np.ones((2, 1)), "d": np.ones((2, 1, 1))}
    assert [[x.shape for x in half.values()] for half in reducing._halvings(feeds)] == [
        [(2, 3), (3,), (2, 1), (2, 1, 1)],
        [(2, 2), (2,), (2, 1), (2, 1, 1)],
        *[[(2, 5), (5,), (2, 1), (1, 1, 1)]] * 2,
        *[[(1, 5), (5,), (1, 1), (2, 1, 1)]] * 2,
    ]
