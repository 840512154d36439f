import pytest

from conformance.cases.tf.program import RECORDING
from tests.frameworks.harness import ask, assert_as_recorded, recorded_cases

CASES = recorded_cases("tf")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    return ask(CASES, "judge_tensorflow.py", tmp_path_factory.mktemp("questions"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_case_is_as_recorded(case, answers, tmp_path):
    assert_as_recorded(case, answers[case.prepare.key], tmp_path)


def test_nothing_else_is_recorded(answers):
    assert RECORDING.keys() == set(answers)
