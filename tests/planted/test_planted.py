"""The suite catches each planted bug, with tests that pass without it."""

import re

import pytest

from tests.planted.catalogue import BUGS, Bug
from tests.planted.planting import fresh_processes, run_with, run_without

_PATIENCE = 600  # seconds; a child that has crashed never answers


@pytest.fixture(scope="module")
def pool():
    with fresh_processes() as processes:
        yield processes


@pytest.fixture(scope="module")
def runs(request, pool):
    """All the selected bugs are started at once, to use every core."""
    selected = [i.callspec.params["bug"] for i in request.session.items if "bug" in i.fixturenames]
    return {bug: pool.apply_async(run_with, [bug]) for bug in selected}


@pytest.fixture(scope="module")
def healthy(pool, runs, record_testsuite_property):
    """Each test that failed with a bug, once more with none."""
    for run in runs.values():
        run.wait(_PATIENCE)
    finished = [run.get() for run in runs.values() if run.ready() and run.successful()]
    tests = [test for outcome in finished for test in outcome.failed]
    if not tests:
        return None
    outcome = pool.apply_async(run_without, [list(runs), tests]).get(_PATIENCE)
    record_testsuite_property("CPU seconds without bugs", outcome.cpu_seconds)
    return outcome


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_the_suite_catches(bug, runs, healthy, record_property):
    outcome = runs[bug].get(timeout=0)
    assert outcome.passed or outcome.failed, f"there is no test {bug.catcher}"
    assert outcome.failed, f"it survives {len(outcome.passed)} tests of {bug.catcher}"
    ((test, message),) = outcome.failed.items()
    record_property("caught by", test)
    record_property("CPU seconds", outcome.cpu_seconds)
    assert re.search(bug.verdict, message), f"{test} fails, but with no verdict:\n{message}"
    assert test in healthy.passed, f"{test} fails without the bug too:\n{healthy.failed.get(test)}"


def test_a_bug_whose_source_has_changed_says_so():
    with pytest.raises(LookupError, match="0 times, not once"):
        BUGS[0]._replace(old="text that is long gone").faulty_source()


def test_a_crash_is_no_catch(pool):
    sloppy = Bug("sloppy", "mo.front.tf.rules.elementwise", "b.full_like(x, 0)", "zeros")
    sloppy = sloppy._replace(cases="tf.ZerosLike")
    (message,) = pool.apply_async(run_with, [sloppy]).get(_PATIENCE).failed.values()
    assert "zeros" in message
    assert not re.search(sloppy.verdict, message)
