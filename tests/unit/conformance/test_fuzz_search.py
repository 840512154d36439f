"""Searching on after a fault, from a user's model, and confirming what is found."""

import itertools
import sys
import time

import numpy as np
import onnx
import pytest

import mo
from conformance.cli import main
from conformance.fuzz import assert_preserves, faults, search, trials
from tests.support.models import noise, onnx_model

UNHURRIED = {"seconds": 3600}

PASSES = """
def two_faults(model):
    for node in model.graph.node:
        node.op_type = {"Relu": "Abs", "Floor": "Ceil"}.get(node.op_type, node.op_type)
    return model
"""
OPS = "Relu,Floor,Neg"
BOTH = {"value: Relu -> Abs", "value: Floor -> Ceil"}


def renaming(**table):
    def transform(model):
        for node in model.graph.node:
            node.op_type = table.get(node.op_type, node.op_type)
        return model

    return transform


def test_findings_are_grouped_by_cause_and_known_ones_are_skipped():
    transform = renaming(Relu="Abs", Floor="Ceil")
    options = {"examples": 25, "keep_going": True, **UNHURRIED}
    report = search(transform, OPS, **options)
    assert report.findings.keys() == BOTH
    assert report.counts.total() > 2
    report = search(transform, OPS, known=["value: Relu *"], **options)
    assert (list(report.findings), list(report.skipped)) == (
        ["value: Floor -> Ceil"],
        ["value: Relu -> Abs"],
    )
    assert search(transform, OPS, known=BOTH, **options).passed


def test_a_bystander_is_no_part_of_a_cause():
    def breaks_inner_floors(model):
        inputs = {port.name for port in (*model.graph.input, *model.graph.initializer)}
        for node in model.graph.node:
            if node.op_type == "Floor" and node.input[0] not in inputs:
                node.attribute.append(onnx.helper.make_attribute("unknown", 1))
        return model

    report = search(breaks_inner_floors, OPS, examples=25, keep_going=True, **UNHURRIED)
    assert list(report.findings) == ["invalid: Floor edited"]


def test_crashes_in_one_function_are_told_apart_by_their_words():
    def crash(model):
        for node in model.graph.node:
            if reason := {"Relu": "has no kernel", "Floor": "lacks 'axis'"}.get(node.op_type):
                raise RuntimeError(f"lib/ir.h:{len(node.name)}: node {node.name} {reason}")
        return model

    def managed(model):
        try:
            return crash(model)
        except RuntimeError as error:
            raise ValueError("a pass failed") from error

    report = search(managed, OPS, examples=25, keep_going=True, **UNHURRIED)
    assert report.findings.keys() == {
        "crash: RuntimeError in crash (node has no kernel)",
        "crash: RuntimeError in crash (node lacks)",
    }


def test_the_command_lists_its_findings_for_the_next_run(tmp_path, monkeypatch, capsys):
    (tmp_path / "two_passes.py").write_text(PASSES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    clock = itertools.count()  # each example takes a second
    monkeypatch.setattr(
        "conformance.fuzz.campaign.time", type("", (), {"monotonic": clock.__next__})
    )
    line = f"fuzz --transform two_passes:two_faults --ops {OPS} --keep-going --seconds 12".split()
    assert main([*line, "-o", "found"]) == 1
    assert len(list(tmp_path.glob("found/*/test_fault.py"))) == 2
    assert main([*line, "--known", "found/findings.txt", "-o", "again"]) == 0
    assert "no new fault found" in capsys.readouterr().out


def deep_model(last):
    steps = [f"t{i + 1} = {('Tanh', 'Neg', 'Sin')[i % 3]}(t{i})" for i in range(40)]
    body = f"t0 = Conv(x, w) {' '.join(steps)} {last}"
    text = f"g (float[1,2,12,12] x) => (float[1,2,10,10] y) {{ {body} }}"
    return onnx_model(text, w=noise(2, 2, 3, 3))


def test_a_fault_in_a_users_model_is_shrunk_to_its_node():
    report = search(renaming(Relu="Abs"), model=deep_model("y = Relu(t40)"), **UNHURRIED)
    assert report.examples == 1
    assert [node.op_type for node in report.finding.model.graph.node] == ["Relu"]


def test_parts_of_a_model_show_a_fault_that_the_whole_hides():
    model, transform = deep_model("s = Sigmoid(t40) y = Relu(s)"), renaming(Relu="Identity")
    assert search(transform, model=model, examples=1, **UNHURRIED).passed
    assert not search(transform, "Relu", model=model, examples=60, **UNHURRIED).passed


def test_a_sound_rewrite_of_a_users_model_passes():
    def swap(model):
        for node in model.graph.node:
            if node.op_type == "Add":
                node.input.reverse()
        return model

    report = search(swap, model=deep_model("y = Add(t40, t39)"), examples=40, **UNHURRIED)
    assert report.passed
    assert report.judged


def test_a_bad_model_or_bad_inputs_are_refused(tmp_path):
    (tmp_path / "m.onnx").write_text("not a model")
    with pytest.raises(mo.ModelError, match="ONNX model"):
        search(renaming(), model=tmp_path / "m.onnx")
    with pytest.raises(mo.ModelError, match="12"):
        search(renaming(), model=deep_model("y = Relu(t40)"), inputs={"x": noise(3)})


def test_a_fault_that_does_not_come_again_is_not_reported():
    calls = itertools.count()

    def once(model):
        return model if next(calls) else 1 / 0

    report = search(once, "Relu", examples=3, **UNHURRIED)
    assert (report.finding, report.unconfirmed) == (None, 1)


def test_a_slow_import_is_no_hang_but_a_hang_is_a_fault(monkeypatch):
    monkeypatch.setattr(trials, "USUAL_LIMIT", 0.2)
    monkeypatch.setattr(trials, "PATIENT_LIMIT", 3600)
    calls = itertools.count()

    def imports_late(model):
        time.sleep(0.4 * (next(calls) in (0, 2)))
        return model

    assert search(imports_late, "Relu", examples=4, isolate=True, **UNHURRIED).passed
    monkeypatch.setattr(trials, "PATIENT_LIMIT", 0.2)
    report = search(lambda model: time.sleep(3600), "Relu", examples=1, isolate=True, **UNHURRIED)
    assert report.finding.fault.signature == "crash: no return"


def test_the_reference_clears_a_rewrite_only_if_it_agrees_with_it(monkeypatch):
    """Here onnxruntime is made to be wrong about Neg."""
    model = onnx_model("g (float[4] x) => (float[4] y) { y = Neg(x) }", minus=-1.0)
    inputs = {"x": np.float32([1, 2, 3, 4])}
    runs = [(inputs, {"y": inputs["x"]})]

    def judged(text):
        result = onnx_model(f"g (float[4] x) => (float[4] y) {{ {text} }}", minus=-1.0)
        return faults.judge_result(model, result, runs)

    assert judged("y = Mul(x, minus)")[2:] == (None, 0, 1)
    assert judged("y = Add(x, minus)").fault.kind == "value"


def test_the_reference_clears_a_rewrite_on_infinite_inputs_too():
    """Here onnxruntime is made to give a NaN that it should not."""
    text = "g (float[1] x) => (float[1] y) { y = BODY }"
    bodies = ("Reciprocal(x)", "Div(one, x)")
    model, result = (onnx_model(text.replace("BODY", body), one=1.0) for body in bodies)
    runs = [({"x": np.float32([np.inf])}, {"y": np.float32([np.nan])})]
    assert faults.judge_result(model, result, runs)[2:] == (None, 0, 1)


def test_a_reference_that_contradicts_the_declared_shape_clears_nothing(monkeypatch):
    text = "g (float[2] x) => (float[N] y) { y = BODY }"
    model = onnx_model(text.replace("N", "2").replace("BODY", "Neg(x)"))
    result = onnx_model(text.replace("BODY", "Concat<axis=0>(x, x)"))
    monkeypatch.setattr(faults, "second_opinion", lambda *_: {"y": np.ones(4, np.float32)})
    runs = faults.reference_runs(model, [{"x": np.ones(2, np.float32)}])
    assert faults.judge_result(model, result, runs).fault.kind == "shape"


def test_a_free_batch_that_a_rewrite_breaks_is_still_a_fault():
    def to_fixed_shape(model):
        model.graph.node[0].CopyFrom(onnx.helper.make_node("Reshape", ["x", "shape"], ["y"]))
        return model

    text = "g (float[N,3,1] x) => (float[N,3] y) { y = Flatten(x) }"
    with pytest.raises(AssertionError, match="invalid"):
        assert_preserves(to_fixed_shape, onnx_model(text, shape=[2, 3]))


def test_a_batch_at_which_the_original_is_invalid_shows_no_fault():
    """At N = 2 the slice is empty, and onnxruntime leaves its part of the result unwritten."""
    text = """g (float[N,1] x, float[2,1] z) => (float[2,2] y) {
        s = Slice(x, two, end) j = Concat<axis=1>(z, s) y = BODY }"""
    model, result = (
        onnx_model(text.replace("BODY", body), two=[2], end=[9]) for body in ("Abs(j)", "Exp(j)")
    )
    for batch, is_fault in ((2, False), (4, True)):
        runs = faults.reference_runs(model, [{"x": noise(batch, 1), "z": noise(2, 1)}])
        assert runs
        assert bool(faults.judge_result(model, result, runs).fault) == is_fault


def test_a_fault_shrinks_past_a_part_that_onnx_cannot_type():
    """Without the node that gives the zero point, ONNX's inference raises a plain ValueError."""

    def unsigned(model):
        for node in model.graph.node:
            node.op_type = {"Neg": "Abs"}.get(node.op_type, node.op_type)
        return model

    text = """g (float[4] x, uint8 z) => (uint8[4] y) {
        n = Neg(x) zero = Identity(z) y = QuantizeLinear(n, scale, zero) }"""
    report = search(unsigned, model=onnx_model(text, scale=0.1), examples=1, **UNHURRIED)
    assert [node.op_type for node in report.finding.model.graph.node] == ["Neg"]


def signature(before, after, **inputs):
    model, result = onnx_model(before), onnx_model(after)
    runs = faults.reference_runs(model, [inputs])
    return faults.judge_result(model, result, runs).fault.signature


@pytest.mark.parametrize("op", ["Add", "Mul"])
def test_fixing_an_open_size_is_one_cause_whatever_the_op(op):
    text = f"g (float[N] x, float[2] z) => (float[2] y) {{ y = {op}(x, z) }}"
    found = signature(text, text.replace("[N]", "[2]"), x=noise(1), z=noise(2))
    assert found == "invalid: an input's open size is fixed"


def test_twins_that_were_merged_are_no_part_of_the_cause():
    text = "g (float[9] x) => (float[9] a, float[9] y) { a = Sin(x) BODY }"
    before, after = (text.replace("BODY", body) for body in ("b = Sin(x) y = Neg(b)", "y = Abs(a)"))
    assert signature(before, after, x=noise(9)) == "value: Neg -> Abs"
