"""The pass runner, and the flags that watch it."""

import functools
import re

import numpy as np
import onnx
import pytest

import mo
import vpu
from mo import ops, pipeline
from mo.cli import main
from mo.errors import ExtensionError, InternalError, Unsupported
from mo.ir import DType, TensorType
from mo.rewrite import BITS, Declined, Pat, Trace, rule
from mo.rewrite.passes import GRAPH, PassSettings, run_passes, run_rules, running_with, unwatched
from mo.target import for_intel
from tests.support.models import graph_of, noise, onnx_model, op_names
from vpu.cli import main as vpu_main


@pytest.fixture
def model(tmp_path):
    body = "s = Sigmoid(x)\n w = Mul(x, s)\n a = Add(w, c)\n n = Sin(a)\n y = Slice(n, i, j)"
    text = f"g (float[2,3] x) => (float[1,3] y) {{ {body} }}"
    onnx.save(onnx_model(text, c=noise(3), i=[1], j=[2]), tmp_path / "m.onnx")
    return str(tmp_path / "m.onnx")


def dumped(folder):
    return [path.name for path in sorted(folder.iterdir())]


def test_each_pass_is_dumped_in_order_and_can_be_read_back(model, tmp_path):
    folder = tmp_path / "passes"
    assert main([model, "-o", str(tmp_path), "--ir_version=10", "--dump-passes", str(folder)]) == 0
    names = ["import", "preprocess", "optimise", "lower_to_ir10", "with_standard_ops"]
    assert dumped(folder) == [f"{n:03}-{name}.txt" for n, name in enumerate(names, 1)]
    assert "Swish" not in (folder / "001-import.txt").read_text()
    assert "Swish" in (folder / "003-optimise.txt").read_text()
    x = {"x": noise(2, 3)}
    for path in folder.iterdir():
        got = mo.run(mo.convert_model(path), x)["y"]
        np.testing.assert_allclose(got, mo.run(mo.convert_model(model), x)["y"], rtol=1e-5)


def test_an_earlier_dump_is_replaced_but_no_other_file(model, tmp_path):
    folder = tmp_path / "passes"
    vpu.compile_model(model, dump_passes=folder)
    assert "004-legalise.txt" in dumped(folder)
    (folder / "100-notes.txt").write_text("mine")
    mo.convert_model(model, dump_passes=folder)
    assert dumped(folder)[2:] == ["003-optimise.txt", "100-notes.txt"]
    with pytest.raises(mo.ModelError, match="would overwrite"):
        mo.convert_model(folder / "003-optimise.txt", dump_passes=folder)


def test_trial_runs_are_not_watched(model, tmp_path, capsys):
    with running_with(PassSettings(dump_folder=tmp_path / "d", explain=True)), unwatched():
        mo.convert_model(model, dump_passes=tmp_path / "d", explain=True)
    assert not (tmp_path / "d").exists()
    assert not capsys.readouterr().out


def test_explain_names_rules_source_nodes_and_reasons(model, tmp_path, capsys):
    command = ["compile", "--input_model", model, "-o", str(tmp_path / "m.blob"), "--explain"]
    assert vpu_main(command) == 0
    converting, lowering = capsys.readouterr().out.split("pass legalise:")
    assert 'recognise_swish fired at "w_node"' in converting
    assert re.search(r'drop_neutral_operand declined at .*"a_node".*: \w', converting)
    assert 'circular_as_polynomial fired at "n_node"' in lowering


def test_a_rule_that_is_off_by_default_can_be_enabled():
    graph = graph_of(lambda b, x: b.minimum(x, b(ops.Tanh(), x)))
    assert "Minimum" in op_names(mo.convert_model(graph))
    lowered = mo.convert_model(graph, enable_rule="minimum_through_maximum")
    assert "Minimum" not in op_names(lowered)
    x = noise(2, 3)
    np.testing.assert_allclose(mo.run(lowered, {"x": x})["y"], np.minimum(x, np.tanh(x)), 1e-6)
    with pytest.raises(mo.ModelError, match="both enabled and disabled"):
        mo.convert_model(graph, enable_rule="merge_powers", disable_rule="merge_powers")


@pytest.mark.parametrize("when", ["converting", "lowering"])
@pytest.mark.parametrize("route", ["native", "intel", "ir10", "vpu"])
def test_a_lowering_rule_can_be_disabled(model, tmp_path, route, when, monkeypatch):
    def absent():
        raise Unsupported("the search for a cut must not install Intel's compiler")

    monkeypatch.setattr("vpu.intel.backend.shared_compiler", absent)
    off = {"disable_rule": ["circular_as_polynomial", "slice_as_strided_slice"]}
    early, late = (off, {}) if when == "converting" else ({}, off)
    graph = mo.convert_model(model, **early)
    target = "vpu" if route == "vpu" else None
    lower = functools.partial(mo.save_model, path=tmp_path / "m.xml", ir_version=10, target=target)
    if route in ("native", "intel"):
        lower = functools.partial(vpu.compile_model, backend=route)
    with pytest.raises(mo.ModelError, match='"y_node"' if route == "ir10" else 'Sin "n_node"'):
        lower(graph, **late)
    mo.save_model(mo.convert_model(model), tmp_path / "m.xml", 10)  # nothing stays disabled


def test_lowering_folds_constants_whatever_is_disabled():
    graph = graph_of(lambda b, x: b.reshape(x, b.add(b.const(np.int64([2, 1])), 1)))
    blob = vpu.compile_model(graph, disable_rule="fold_constants")
    assert vpu.Simulator(blob).run({"x": noise(2, 3)})["y"].shape == (3, 2)


def test_a_trace_can_stop_the_lowering_at_any_rule(model):
    graph, whole = mo.convert_model(model), Trace()
    for_intel(graph, trace=whole)
    at = [rule.name for rule, _ in whole.applied].index("circular_as_polynomial")
    assert "Sin" in op_names(for_intel(graph, trace=Trace(at)))
    assert "Sin" not in op_names(for_intel(graph, trace=Trace(at + 1)))


def test_the_model_can_be_given_by_keyword(model):
    assert op_names(mo.convert_model(input_model=model)) == op_names(mo.convert_model(model))
    assert vpu.compile_model(input_model=model).records
    with pytest.raises(mo.ModelError, match="two models"):
        mo.convert_model(model, input_model=model)


def test_debug_names_the_pass_that_breaks_a_graph():
    def keep(graph):
        return graph

    def mistype(graph):
        graph.outputs["y"].type = TensorType(DType.f32, (7,))

    with running_with(PassSettings(debug=True)), pytest.raises(InternalError) as caught:
        run_passes(graph_of(lambda b, x: b(ops.Relu(), x)), [keep, mistype, keep], GRAPH)
    assert str(caught.value).startswith("in the pass mistype: ")
    assert "marked f32[7]" in str(caught.value)


@pytest.mark.parametrize("debug", [[], ["--debug"]])
def test_our_own_bug_is_reported_with_its_line(model, tmp_path, monkeypatch, capsys, debug):
    monkeypatch.setattr("mo.rewrite.engine._inherit", None)
    assert main([model, "-o", str(tmp_path), *debug]) == 2
    message = capsys.readouterr().err
    assert "error: in the pass optimise: TypeError at " in message
    assert "engine.py:" in message
    assert "a bug in mo-vpu" in message
    assert ("Traceback" in message) == bool(debug)


def test_a_bug_in_a_users_rule_is_reported_as_theirs(model, monkeypatch):
    @rule(Pat(ops.Sin, "x"), keeps=BITS)
    def faulty(b, x):
        return b.no_such_method(x)

    monkeypatch.setattr(pipeline, "PIPELINE", ((faulty,),))
    with pytest.raises(ExtensionError) as caught:
        mo.convert_model(model)
    line = faulty.function.__code__.co_firstlineno + 2
    place = f'the rule faulty failed at Sin "n_node": AttributeError at {__file__}:{line}'
    assert place in str(caught.value)


def test_only_debug_verifies_and_it_holds_in_inner_blocks(capsys):
    def mistype(graph):
        graph.outputs["y"].type = TensorType(DType.f32, (7,))

    graph = graph_of(lambda b, x: b(ops.Relu(), x))
    with running_with(PassSettings()):
        assert run_passes(graph, [mistype], GRAPH) is graph
        with (
            running_with(PassSettings(debug=True)),
            running_with(PassSettings()),
            pytest.raises(InternalError),
        ):
            run_passes(graph, [mistype], GRAPH)
    assert not capsys.readouterr().out


def test_a_rule_that_fires_later_is_not_explained_as_declined(tmp_path, capsys):
    @rule(Pat(ops.Tanh, "x"), keeps=BITS)
    def late(b, x):
        return Declined("not yet") if x.node.inputs else x

    @rule(Pat(ops.Relu, "x"), keeps=BITS)
    def early(b, x):
        return x

    graph = graph_of(lambda b, x: b(ops.Tanh(), b(ops.Relu(), x)))
    with running_with(PassSettings(dump_folder=tmp_path)):
        run_rules("quiet", graph, [late])
    with running_with(PassSettings(explain=True)):
        for name, phases in {"a": [], "b": [[late]], "c": [[late], [early]]}.items():
            run_rules(name, graph, *phases)
    assert capsys.readouterr().out.splitlines() == [
        *("pass a:", "  no rule matched"),
        *("pass b:", '  late declined at "Tanh": not yet'),
        *("pass c:", '  early fired at "Relu"', '  late fired at "Tanh"'),
    ]


@pytest.mark.parametrize(
    ("error", "notes"), [(MemoryError, []), (OSError, []), (Unsupported, ["in the pass p"])]
)
def test_bad_input_and_a_failing_machine_are_not_called_our_bug(error, notes):
    @rule(Pat(ops.Relu), keeps=BITS)
    def failing(b):
        raise error("no")

    with pytest.raises(error) as caught:
        run_rules("p", graph_of(lambda b, x: b(ops.Relu(), x)), [failing])
    assert getattr(caught.value, "__notes__", []) == notes


@pytest.mark.parametrize(("size", "is_whole"), [(2**18, True), (2**18 + 1, False)])
def test_a_dump_holds_up_to_2_to_the_18_constant_elements(size, is_whole):
    graph = graph_of(lambda b, x: b.const(np.arange(size).astype(np.uint8)))
    assert (len(GRAPH.print(graph)) > 1000) == is_whole
