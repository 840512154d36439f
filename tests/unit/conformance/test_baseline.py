"""What counts as a regression from a baseline, and which files are none."""

import dataclasses
import json
import re

import pytest

import conformance
from conformance.checking.baseline import hold_to_baseline
from conformance.findings import Cause, Caution, Culprit, Trial, Verdict
from mo import ModelError
from tests.support.compiling import model_of
from tests.support.models import noise


@pytest.fixture(scope="module")
def report():
    model = model_of("a = MatMul(x, w) y = Tanh(a)", (1, 8), w=noise(8, 8) / 4)
    return conformance.check(model, {"x": noise(1, 8)}, levels=["imported", "vpu"])


@pytest.fixture
def regressions(report, tmp_path):
    """Of the report with these errors and warnings, from its own baseline with these changes."""
    path = tmp_path / "baseline.json"
    stored = json.loads(hold_to_baseline(dataclasses.replace(report, notes=[]), path))

    def held(error=0.0, warnings=(), whole_error=0.0, **changes):
        trials = (Trial("a", Verdict.PASS, error, "", whole_error),)
        figures = {"max_error": error, "whole_error": whole_error, "trials": trials}
        levels = [dataclasses.replace(level, **figures) for level in report.levels]
        now = dataclasses.replace(report, levels=levels, warnings=list(warnings))
        path.write_text(json.dumps(stored | changes))
        assert hold_to_baseline(now, path) is None
        assert now.passed == (not now.regressions)
        return now.regressions

    held.stored = stored
    return held


@pytest.mark.parametrize(
    ("level", "before", "allowed", "beyond"),
    [("vpu", 0.01, 0.015, 0.016), ("vpu", 0, 5e-4, 5.1e-4), ("imported", 0, 2e-5, 2.1e-5)],
)
def test_an_error_may_grow_by_half_and_a_little(regressions, level, before, allowed, beyond):
    assert regressions(allowed, errors={level: before}) == []
    (found,) = regressions(beyond, errors={level: before})
    assert found == f"the {level} error grew from {before:.1e} to {beyond:.1e}"


def test_the_estimate_may_grow_by_5_percent(regressions):
    now = regressions.stored["estimate"]
    before = [now | {"latency_ms": now["latency_ms"] / growth} for growth in (1.049, 1.051)]
    assert [len(regressions(estimate=estimate)) for estimate in before] == [0, 1]
    assert regressions(estimate=None) == []


def test_only_a_pass_is_written_with_a_line_for_each_node(report, tmp_path):
    path, passed = tmp_path / "baseline.json", dataclasses.replace(report, notes=[])
    lines = hold_to_baseline(passed, path).splitlines()
    assert lines[:3] == ["{", ' "format": "mo-vpu baseline",', ' "version": 2,']
    assert (passed.notes, passed.regressions) == ([f"the baseline is written to {path}"], [])
    level = dataclasses.replace(report.levels[0], verdict=Verdict.FAIL)
    failed = dataclasses.replace(report, levels=[level], notes=[])
    assert hold_to_baseline(failed, path, update=True) is None
    assert failed.notes == [f"the baseline {path} is not written, since the check failed"]


def test_a_baseline_of_a_later_release_is_refused(regressions):
    with pytest.raises(ModelError, match=r"has version 3\n.*a newer mo-vpu"):
        regressions(version=3)


def test_a_level_may_not_be_dropped(regressions):
    assert regressions(errors={"ir": 0}) == ["the ir level is no longer checked"]


def test_memory_may_not_grow_by_a_byte(regressions):
    now = regressions.stored["memory"]["constant bytes"]
    assert regressions(memory={"constant bytes": now, "other bytes": 0}) == []
    assert "constant bytes grew" in regressions(memory={"constant bytes": now - 1})[0]


def warning(node, sample="a", cured=False):
    return Caution("", Culprit("vpu", node, "Mul", Cause.OVERFLOW, "", "", sample=sample), cured)


def test_only_a_warning_about_a_new_node_counts(regressions, tmp_path):
    found = regressions(warnings=[warning("new"), Caution("no node")])
    assert found == ['there is a new warning about "new"']


@pytest.mark.parametrize(
    ("before", "now", "caution", "count"),
    [
        (0.01, 0.011, warning("new"), 1),
        (0.011, 0.011, warning("new"), 0),
        (0.01, 0.01, warning("new"), 0),
        (0.01, 0.011, warning("new", "b"), 0),
        (0.01, 0.011, warning("new", cured=True), 0),
    ],
)
def test_version_1_knew_only_warnings_that_its_measure_saw(
    regressions, before, now, caution, count
):
    assert len(regressions(9, [caution], now, version=1, errors={"vpu": before})) == count


@pytest.mark.parametrize("part", ["graph", "stages"])
def test_a_change_of_structure_is_a_short_diff(regressions, part):
    *same, context, last = regressions.stored[part]
    (diff,) = regressions(**{part: [*same, context, "old"]})
    head, place, *lines = diff.split("\n  ")
    assert (head, place[:2]) == (f"the {part} changed (- baseline, + now):", "@@")
    assert lines == [f" {context}", "-old", f"+{last}"]
    (diff,) = regressions(**{part: [*same, context, last, *map(str, range(99))]})
    assert diff.endswith("\n  -57\n  ... and 41 more lines")


def test_other_weights_are_a_change(regressions):
    graph = [re.sub(r"(?<=Const\(\) )\{.*\}", "{}", line) for line in regressions.stored["graph"]]
    assert [change[:17] for change in regressions(graph=graph)] == ["the graph changed"]


def test_the_graph_is_stored_without_its_provenance(regressions):
    assert sum("Tanh(" in line for line in regressions.stored["graph"]) == 1
    assert not any(" @ {" in line for line in regressions.stored["graph"])


@pytest.mark.parametrize(
    "change",
    [
        {"errors": []},
        {"errors": {"vpu": -1}},
        {"errors": {"vpu": float("inf")}},
        {"memory": {"a": 1, "b": "many"}},
        {"graph": "text"},
        {"stages": ["a", 1]},
        {"estimate": 3},
        {"estimate": {"latency_ms": "low"}},
    ],
    ids=str,
)
def test_a_damaged_baseline_is_refused(regressions, change):
    with pytest.raises(ModelError, match=f'"{next(iter(change))}" is damaged'):
        regressions(**change)


@pytest.mark.parametrize("text", ["[]", "{", '{"format": "mo-vpu baseline", "version": 0}'])
def test_another_file_is_no_baseline(report, tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(ModelError, match=r"not a baseline|version 0"):
        hold_to_baseline(report, tmp_path / "other.json")
