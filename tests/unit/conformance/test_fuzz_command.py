"""What `conformance fuzz` refuses, what it prints, and when it stops."""

import itertools
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

from conformance.fuzz import campaign, search
from conformance.fuzz.campaign import FuzzReport, describe
from conformance.fuzz.faults import Attempt, Fault
from conformance.fuzz.shrink import Counterexample, shrink
from tests.support.models import onnx_model

RELU = "g (float[N] x) => (float[N] y) { y = Relu(x) }"
SAME = "fuzz", "--transform", "copy:copy"


def chain(count):
    steps = " ".join(f"t{index + 1} = Neg(t{index})" for index in range(count))
    return onnx_model(f"g (float[2] t0) => (float[2] t{count}) {{ {steps} }}")


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--transform copy", "names no function"),
        ("--transform :copy", "names no function"),
        ("--transform copy:__name__", 'has no function "__name__"'),
        ("--transform not_there:f", 'cannot import "not_there"'),
        ("--seconds 0", "cannot search for 0 seconds"),
        ("--inputs x.npz", "--inputs is for the model"),
        ("-o model.onnx", "model.onnx is a file"),
        ("--model model.onnx -o .", "a finding would overwrite model.onnx"),
        ("--model empty.onnx", "it holds no nodes"),
        ("--model x.npz", "not a readable ONNX model"),
        ("--model model.onnx --ops Conv", 'computes nothing with "Conv"'),
        ("--model picky.onnx", "give inputs that suit it with --inputs"),
    ],
)
def test_a_refusal_names_its_cause(run, words, message):
    onnx.save(onnx_model(RELU), "model.onnx")
    onnx.save(onnx_model(RELU.replace("Relu(x)", "Reshape(x, s)"), s=[97]), "picky.onnx")
    Path("empty.onnx").touch()
    np.savez("x.npz", x=np.ones(3, "f"))
    status, output = run(*SAME, "-o", "found", *words.split())
    assert (status, message in output, Path("found").exists()) == (2, True, False), output


# An xdist worker has threads, and pytest shows Python's warning that a user would not see.
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_pass_that_tested_nothing_says_so(run):
    onnx.save(onnx_model(RELU), "model.onnx")
    status, output = run(*SAME, "--model", "model.onnx", "--seconds", "1e-9", "-o", "found")
    assert (status, Path("found").exists()) == (0, False)
    assert output.splitlines() == [
        "no fault found: the function changed 0 of 1 examples; 0 sets of inputs were judged",
        "warning: the function changed no example, so nothing was tested",
    ]


def test_the_ops_inside_a_models_functions_are_tried():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13, "mine": 1]>
        g (float[2] x) => (float[2] y) { y = mine.Ramp(x) }
        <domain: "mine", opset_import: ["": 13]> Ramp (a) => (b) { b = Relu(a) }""")
    assert search(lambda model: model, "Relu", model=model, examples=3, seconds=3600).seen["Relu"]


def scripted(monkeypatch, attempts, **options):
    """A search whose trials give these attempts in turn, and whose findings do not shrink."""
    script = iter(attempts)
    monkeypatch.setattr(campaign.Trials, "__call__", lambda *_: next(script))
    monkeypatch.setattr(campaign.Trials, "afresh", lambda *_: next(script))
    monkeypatch.setattr(campaign, "shrink", lambda found, _: found)
    monkeypatch.setattr(campaign, "generalise", lambda found, _: found)
    example = chain(options.pop("nodes", 1)), [{}]
    monkeypatch.setattr(campaign, "random_examples", lambda *_: itertools.repeat(example))
    return search(None, "Neg", seconds=3600, **options)


SOUND = Attempt(True, True, judged=2)
BLATANT, SLIGHT = (Attempt(True, True, Fault("value", "", {}, big, "X")) for big in (True, False))


def test_the_counts_of_a_search(monkeypatch):
    script = [Attempt(), SOUND, Attempt(True), SOUND._replace(doubtful=3), BLATANT, SOUND]
    assert str(scripted(monkeypatch, script, examples=4)) == (
        "no fault found: the function changed 3 of 4 examples; 4 sets of inputs were judged; "
        "2 apparent faults were not confirmed"
    )


def test_known_faults_are_counted(monkeypatch):
    report = scripted(monkeypatch, [BLATANT] * 2, examples=2, known=["value: *"])
    assert (report.passed, report.skipped) == (True, Counter({"value: X": 2}))


@pytest.mark.parametrize(
    ("first", "nodes", "examples"), [(BLATANT, 4, 1), (BLATANT, 5, 4), (SLIGHT, 1, 4)]
)
def test_only_a_short_and_blatant_finding_ends_a_search_at_once(
    first, nodes, examples, monkeypatch
):
    monkeypatch.setattr(campaign, "_PATIENCE", 3)
    report = scripted(monkeypatch, [first, first, *[SOUND] * 9], nodes=nodes)
    assert (report.examples, report.passed) == (examples, False)


def test_a_blatant_finding_replaces_a_slight_one(monkeypatch):
    script = [SLIGHT, SLIGHT, BLATANT, BLATANT, SLIGHT]
    report = scripted(monkeypatch, script, examples=3, keep_going=True)
    assert (report.finding.fault, report.counts) == (BLATANT.fault, {"value: X": 3})


def test_an_op_that_never_ran_draws_a_warning():
    report = FuzzReport(("Relu", "Conv"), changed=1, seen=Counter(["Relu"]))
    assert report.warnings == ["no example with Conv could be run"]


@pytest.mark.parametrize(("nodes", "last"), [(20, "t20 = Neg (t19)"), (21, "...")])
def test_a_large_model_is_listed_in_brief(nodes, last):
    model = chain(nodes)
    model.doc_string = "long " * 1000
    lines = describe(Counterexample(model, BLATANT.fault)).splitlines()
    assert lines[1:3] == [f"on this model of {nodes} nodes:", "   t1 = Neg (t0)"]
    assert (len(lines), lines[-1].strip()) == (2 + nodes, last)


@pytest.mark.parametrize(("first", "last"), [(1, 1), (40, 40), (20, 21), (1, 28), (13, 40)])
def test_a_long_model_shrinks_to_the_stretch_that_is_needed(first, last):
    needed = {f"t{index}" for index in range(first, last + 1)}

    def judge(model, sets):
        made = {node.output[0] for node in model.graph.node if node.op_type == "Neg"}
        return Attempt(fault=Fault("value", "", sets[-1])) if needed <= made else SOUND

    fault = BLATANT.fault._replace(inputs={"t0": np.ones(2, "f")})
    kept = len(shrink(Counterexample(chain(40), fault), judge).model.graph.node)
    assert len(needed) <= kept <= len(needed) * 1.15
