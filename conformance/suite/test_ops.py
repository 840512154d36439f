"""Every generated case, at every selected level."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from conformance.cases import all_cases
from conformance.cases.case import Case
from conformance.cases.run import Run
from conformance.cases.verdicts import failures
from conformance.suite.selection import selected_cases, selected_levels

LEVELS = selected_levels()


@pytest.fixture
def folder() -> Iterator[Path]:
    """A new one each time, since writing over a file makes ext4 wait for the disk."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        yield Path(name)


@pytest.mark.parametrize("case", selected_cases(all_cases()), ids=lambda case: case.id)
def test_case(case: Case, folder: Path, record_property: Callable[[str, str], None]) -> None:
    record_property("case", case.id)
    run = Run(case, folder)
    record_property("judge", run.example.judge)
    results = run.results(LEVELS)
    for level, result in results.items():
        record_property(level, result.status.value)
    if found := failures(case.id, results):
        repeat = f"repeat: CONFORMANCE_OPS={case.id.partition('/')[0]} tox -e conformance"
        pytest.fail("\n".join([case.id, *found, repeat]), pytrace=False)
