"""ONNX's own node cases. `pytest -s` prints the counts."""

import contextlib
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from tests.onnx_node.harness import IsolatedOpenVino, node_cases, outcomes

EXPECTED = tomllib.loads(Path(__file__).with_name("expected.toml").read_text("utf-8"))
EXCEPTIONS = {name: entry for entry in EXPECTED["exception"] for name in entry["cases"]}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each case's outcome, by runner and name."""
    folder = tmp_path_factory.mktemp("node")
    found = {"interpreter": {}, "openvino": {}}
    with contextlib.closing(IsolatedOpenVino()) as openvino:
        for case in node_cases():
            ours, theirs = outcomes(case, folder, openvino)
            found["interpreter"][case.name], found["openvino"][case.name] = ours, theirs
    for runner, by_name in found.items():
        print(runner, dict(Counter(outcome.verdict for outcome in by_name.values())))
    return found


def having(verdict, by_name):
    return {name: outcome for name, outcome in by_name.items() if outcome.verdict == verdict}


def test_the_suite_is_the_pinned_one(results):
    assert len(results["interpreter"]) == EXPECTED["cases"]


def test_the_interpreters_count_is_the_recorded_one(results):
    assert len(having("pass", results["interpreter"])) == EXPECTED["passing"]["interpreter"]


def test_openvinos_count_does_not_fall(results):
    # Not an equality: OpenVINO picks its kernels by the processor.
    assert len(having("pass", results["openvino"])) >= EXPECTED["passing"]["openvino"]


def test_nothing_is_wrong_but_the_listed_exceptions(results):
    wrong = having("wrong", results["interpreter"])
    assert {name: found.detail for name, found in wrong.items() if name not in EXCEPTIONS} == {}
    assert sorted(EXCEPTIONS.keys() - wrong.keys()) == []
    for name, entry in EXCEPTIONS.items():
        if "last_places" in entry:
            assert wrong[name].last_places <= entry["last_places"], name


@pytest.mark.parametrize("runner", ["interpreter", "openvino"])
def test_a_case_is_refused_or_runs(results, runner):
    assert {name: found.detail for name, found in having("failed", results[runner]).items()} == {}
