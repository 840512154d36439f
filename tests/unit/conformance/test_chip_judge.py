"""The verdict at the vpu level, on outputs that the tests make up."""

from types import SimpleNamespace

import numpy as np
import pytest

import vpu
from conformance.checking.chip import ChipLevel
from conformance.checking.inputs import Case
from conformance.checking.judge import Judge
from mo import ops
from tests.support.checking import (
    ROUGH,
    as_written,
    blob_of,
    checked,
    count_as_large,
    counted,
    result_of,
    samples,
    setup_of,
    stepped,
)
from tests.support.models import graph_of
from vpu.numerics.compare import PartError
from vpu.numerics.difference import Difference
from vpu.runner import BlobRunner
from vpu.tasks import Agreement

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

PAIR = "y = Abs(x) z = Relu(x)"


def judge_of(graph, inputs, task=None, **options):
    setup = setup_of(graph, inputs, **options)
    return Judge(setup, setup.runner, task)


def run_of(judge, is_guess=False, **outputs):
    """On the first sample, as if the blob gave these outputs in the place of its own."""
    case = judge.setup.cases[0]._replace(is_guess=is_guess)
    inputs = case.load().inputs
    got = judge.runner.run(inputs) | {name: np.float32(y) for name, y in outputs.items()}
    return judge.compared(case, inputs, got, judge.setup.expected(case))


def task_of(outputs="y", fault=lambda *_: "", is_sparse=False, nothing_found="", finds=True):
    return SimpleNamespace(
        outputs=list(outputs),
        is_sparse=is_sparse,
        nothing_found=nothing_found,
        decode=lambda outputs: outputs["y"],
        agreement=lambda *given: Agreement({}, {}, fault(*given), finds),
    )


@pytest.mark.parametrize(
    ("tolerance", "y", "z", "verdict", "worst"),
    [
        (0.05, 101, 100, "pass", "y"),
        (0.05, 101.01, 100, "warn", "y"),
        (0.05, 100, 105, "warn", "z"),
        (0.05, 100, 105.01, "fail", "z"),
        (0.005, 100.5, 100, "pass", "y"),
        (0.005, 100.51, 100, "fail", "y"),
        ({"y": 0.5}, 101, 100.5, "pass", "z"),
        ({"y": 0.5}, 102, 100.5, "warn", "y"),
        ({"y": 0.5}, 140, 106, "fail", "z"),
    ],
)
def test_it_warns_above_1_percent_and_fails_above_the_tolerance(tolerance, y, z, verdict, worst):
    judge = judge_of(*as_written(PAIR, [100], "y z"), tolerance=tolerance)
    result = judge.judged(run_of(judge, y=[y], z=[z]), is_examined=False)
    assert (result.verdict, result.difference.name) == (verdict, worst)


def test_only_an_examination_sees_a_small_value_that_is_wrong():
    judge = judge_of(*as_written("y = Abs(x)", [100, 0.5]))
    results = [judge.judged(run_of(judge, y=[100, 0.25]), flag) for flag in (False, True)]
    assert [(r.verdict, r.is_mismatch) for r in results] == [("pass", False), ("fail", True)]
    assert results[1].detail.startswith('"y": error 0.5, in its small values: at [1] expected 0.5')


def test_a_task_gets_its_strictest_tolerance_and_its_fault_comes_first():
    task = task_of("yz", lambda got, expected, tolerance: f"{got} for {expected} at {tolerance}")
    judge = judge_of(*as_written(PAIR, [2], "y z"), task, tolerance={"y": 0.3, "z": 0.2})
    result = judge.judged(run_of(judge))
    assert (result.verdict, result.detail) == ("fail", '[2.] for [2.] at 0.2; "y": error 0, equal')


def test_a_wrong_shape_fails_before_any_comparison_of_the_users_own():
    graph, inputs = as_written("y = Abs(x)", [1, 2])
    judge = judge_of(graph, inputs, task_of(), compare=lambda *_: True)
    result = judge.judged(run_of(judge, y=[1, 2, 3]))
    assert (result.verdict, result.detail) == ("fail", '"y": shape [3], not [2]')
    result = judge.judged(run_of(judge, y=[1, 3]))
    assert (result.verdict, result.reason) == ("warn", "your comparison accepts it")


@pytest.mark.parametrize(
    ("x", "floor", "task", "tolerance", "verdict"),
    [
        (12.5, 1000, task_of(is_sparse=True), 0.05, "pass"),
        (4.5, 50, task_of(is_sparse=True), 0.05, "warn"),
        (4.5, 40, task_of(is_sparse=True), 0.05, "fail"),  # z is over 1% off, and may be read
        (4.5, 40, task_of("yz", is_sparse=True), 0.05, "warn"),
        (4.5, 50, task_of("yz", is_sparse=True), {"z": 0.049}, "fail"),
        (4.5, 50, task_of(fault=lambda *_: "missed", is_sparse=True), 0.05, "fail"),
        (4.5, 50, task_of(), 0.05, "fail"),
    ],
)
def test_rounding_is_excused_only_where_nobody_reads_it(x, floor, task, tolerance, verdict):
    made = as_written(f"{ROUGH} z = Max(y, floor)", [x, x], "y z", c=1024.0, floor=[floor, 0.0])
    judge = judge_of(*made, task, tolerance=tolerance)
    result = judge.judged(run_of(judge))
    reason = "it is rounding, and the result is the same" if verdict == "warn" else ""
    assert (result.verdict, result.reason) == (verdict, reason)


def test_a_wrong_result_is_not_excused_where_nobody_reads_it():
    judge = judge_of(*as_written("y = Abs(x)", [100, 50]), task_of(is_sparse=True))
    assert judge.judged(run_of(judge, y=[100, 52])).verdict == "fail"


@pytest.mark.parametrize(
    ("lowering", "shift", "x", "how", "is_mismatch"),
    [
        ("legalise", 0, 4.5, "", False),
        ("legalise", 1, 4.5, "", False),
        ("legalise", 2, 4.5, "", True),  # this lowering is wrong in FP32 too
        ("for_intel", 0, 4.5, "", True),
        ("for_intel", 0, 4.5, "given", False),
        ("legalise", 0, 12.5, "large", False),
        ("legalise", 0, 4.5, "large guess", False),
        ("legalise", 0, 4.5, "large", True),  # it fails by its error, so nothing more is run
    ],
)
def test_the_ops_that_a_compiler_makes_may_explain_a_difference(
    lowering, shift, x, how, is_mismatch, monkeypatch
):
    made, body = as_written("y = Abs(x)", [500, x]), "a = Add(x, c) r = Abs(a) y = Sub(r, less)"
    rough, _ = as_written(body, [500, x], c=1024.0, less=[1024.0 - shift, 1024])
    monkeypatch.setattr(f"conformance.checking.judge.{lowering}", lambda _: rough)
    count_as_large(monkeypatch, "large" in how)
    judge = judge_of(*made, blob=vpu.compile_model(made[0]) if how == "given" else None)
    result = judge.judged(run_of(judge, "guess" in how, y=[500 + shift, int(x)]))
    assert (result.is_mismatch, result.excess.name) == (is_mismatch, "y")


@pytest.mark.parametrize("is_lowered", [False, True])
def test_a_flushed_constant_explains_a_difference(is_lowered, monkeypatch):
    def faint(b, x):
        return b.mul(b(ops.Abs(), b.mul(x, [2.0**-15, 2.0**-16])), [2.0**15, 2.0**16])

    graph = graph_of(faint, (2,))
    if is_lowered:
        monkeypatch.setattr("conformance.checking.judge.legalise", lambda _, faint=graph: faint)
        graph = graph_of(lambda b, x: b(ops.Abs(), x), (2,))
    count_as_large(monkeypatch, not is_lowered)
    judge = judge_of(graph, {"x": np.float32([2, 4])}, disable_fusing=True)
    result = judge.judged(run_of(judge, y=[0, 0]))
    assert (result.verdict, result.is_mismatch) == ("fail", False)


OVERFLOWING = "s = Mul(x, x) r = Sqrt(s) m = Mul(x, c) d = Div(m, r) y = Add(d, x)"


@pytest.mark.parametrize(
    ("body", "c", "is_given", "verdict"),
    [
        ("y = Add(x, c)", 2.25, False, "warn"),
        ("y = Add(x, c)", 40.0, False, "fail"),
        ("y = Add(x, c)", 2.25, True, "mismatch"),
        (OVERFLOWING, 2.25, True, "warn"),
    ],
)
def test_an_overflow_that_the_graph_lacks_counts_only_in_our_own_blob(body, c, is_given, verdict):
    x = [300, 320]
    blob = blob_of(OVERFLOWING, x, c=c)
    setup = setup_of(*as_written(body, x, c=c), blob=blob if is_given else None)
    judge = Judge(setup, BlobRunner(blob, setup.runner.graph), None)
    result = judge.judged(judge.run(setup.cases[0]))
    assert ("mismatch" if result.is_mismatch else result.verdict) == verdict
    assert result.reason == "a value overflows, and an output changes"


@pytest.mark.parametrize(
    ("y", "is_fault", "verdict"),
    [
        (4, lambda got: False, "warn"),
        (4, lambda got: (got != 2).any(), "warn"),
        (3.5, lambda got: got[0] == 3.5, "fail"),
        (9, lambda got: False, "fail"),
    ],
)
def test_steps_excuse_the_task_only_if_they_turn_it_too(y, is_fault, verdict):
    task = task_of(fault=lambda got, *_: "turned" * bool(is_fault(got)))
    judge = judge_of(stepped((40,)), {"x": np.full(40, 2.9, "f")}, task)
    result = judge.judged(run_of(judge, y=[y] + [2] * 39))
    assert (result.verdict, result.is_mismatch) == (verdict, False)
    assert ("quantised" in result.reason) == (verdict == "warn")


def test_a_tighter_tolerance_takes_the_room_for_steps_away():
    tolerances = 0.05, 0.049, {"y": 0.049, "*": 1}
    setups = (setup_of(stepped((2,)), tolerance=t, levels=["imported"]) for t in tolerances)
    assert [setup.noise is not None for setup in setups] == [True, False, False]


def test_a_slight_fault_in_a_quantised_model_is_a_mismatch():
    judge = judge_of(stepped((2,)), {"x": np.float32([2, 8])})
    assert judge.judged(run_of(judge, y=[2, 8.25])).is_mismatch


@pytest.mark.parametrize(
    ("c", "outputs", "verdict"),
    [(0.5, {}, "warn"), (0.5, {"z": [4.25, 4.4]}, "fail"), (1024.0, {}, "fail")],
    ids=["alone", "beside a wrong value", "beside too much rounding"],
)
def test_a_near_tie_excuses_only_itself(c, outputs, verdict):
    body = "a = Add(x, c) r = Abs(a) z = Sub(r, c) y = ArgMax(x)"
    judge = judge_of(*as_written(body, [4.25, 4.2501], "y z", c=c))
    assert judge.judged(run_of(judge, y=[0], **outputs)).verdict == verdict


def test_one_near_tie_among_many_labels_is_still_a_warning():
    judge = judge_of(*as_written("y = ArgMax<axis=1>(x)", [[8, 8.0001]] + [[0, 1]] * 199))
    result = judge.judged(run_of(judge, y=[[0]] + [[1]] * 199))
    assert (result.verdict, result.ties.node) == ("warn", "y_node")


@pytest.fixture(scope="module")
def judges():
    made = as_written(PAIR, [1, 2], "y z")
    return {tolerance: judge_of(*made, tolerance=tolerance) for tolerance in (0.05, 0.005)}


@pytest.mark.parametrize(
    ("y", "z", "is_constant"),
    [
        ([1, 1], [2, 2], True),
        ([1, 1], [1, 2], False),
        ([np.nan], [], True),
        ([1, np.nan], [], True),
        ([0], [], False),
    ],
)
def test_which_outputs_show_nothing(judges, y, z, is_constant):
    outputs = {"y": np.float32(y), "z": np.float32(z)}
    assert judges[0.05].compared(None, None, outputs, outputs).is_constant == is_constant


@pytest.mark.parametrize(
    ("nothing_found", "finds", "x", "is_exercised"),
    [("none", True, [1, 1], True), ("none", False, [1, 2], False), ("", False, [1, 2], True)],
)
def test_a_task_that_can_find_nothing_says_if_data_tests_it(nothing_found, finds, x, is_exercised):
    task = task_of(nothing_found=nothing_found, finds=finds)
    chip = ChipLevel(judge_of(*as_written("y = Abs(x)", x), task))
    chip.add(run_of(chip.judge))
    assert chip.is_exercised == is_exercised


@pytest.mark.parametrize("is_large", [False, True])
def test_a_large_model_is_examined_up_to_its_first_failure_on_real_data(is_large, monkeypatch):
    count_as_large(monkeypatch, is_large)
    chip = ChipLevel(judge_of(*as_written("y = Abs(x)", [1, 2])))
    for is_guess, y in [(False, 2), (True, 3), (False, 3), (False, 2), (False, 3)]:
        chip.add(run_of(chip.judge, is_guess, y=[1, y]))
    assert [r.is_examined for r in chip.finish().results] == [True] * 3 + [not is_large] * 2


def test_one_thread_loads_the_blob_once(judges, monkeypatch):
    chip, loads = ChipLevel(judges[0.05]), counted(monkeypatch, vpu.runner, "Simulator")
    run = run_of(chip.judge)
    errors = [chip.run(run.case, run.inputs, run.expected).comparison.error for _ in range(2)]
    assert (errors, loads) == ([0, 0], [])


GUESS = Case("guess", None, is_guess=True)


def parts(*found):
    return {"parts": tuple(PartError(*part, 1) for part in found)}


@pytest.mark.parametrize(
    ("tolerance", "quiet", "loud", "verdict"),
    [
        (0.05, {}, {}, "warn"),
        (0.05, parts(("y", "", 0.5, 2.1)), {}, "fail"),
        (0.005, parts(("y", "", 0.5, 1)), {}, "warn"),
        (0.005, parts(("y", "", 0.5, 1.1)), {}, "fail"),
        (0.05, parts(("y", "", 0.5, 2), ("z", "", 0.05, 100)), {}, "warn"),
        (0.05, parts(("y", "", 0.5, 2), ("z", "", 0.06, 100)), {}, "fail"),
        (0.05, parts(("y", "", 0.5, 0.01)), parts(("y", "", 0, 0.25)), "fail"),
        (0.05, parts(("y", "", 0.01, 2)), {}, "fail"),
        (0.05, {}, parts(("y", "boxes", 0, 100)), "fail"),
        (0.05, {}, parts(("z", "", 0, 100)), "fail"),
        (0.05, {}, {"case": GUESS}, "fail"),
        (0.05, {"case": GUESS}, {}, "fail"),
        (0.05, {"is_examined": False}, {}, "fail"),
        (0.05, {"excess": Difference("y", 0.5, "")}, {}, "fail"),
        (0.05, {"agreement": Agreement({}, {})}, {}, "warn"),
        (0.05, {"agreement": Agreement({}, {}, "missed")}, {}, "fail"),
    ],
)
def test_rounding_may_be_1_percent_of_a_part_s_size_on_other_data(
    judges, tolerance, quiet, loud, verdict
):
    chip = ChipLevel(judges[tolerance])
    chip.results = [
        result_of(0, verdict="pass", **parts(("y", "", 0, 100)) | loud),
        result_of(0.5, **parts(("y", "", 0.5, 2)) | quiet),
    ]
    assert [result.verdict for result in chip.finish().results] == ["pass", verdict]


@pytest.mark.parametrize(("floor", "passes"), [(0, True), (0.06, False)])
def test_a_quantised_model_that_is_wrong_only_on_quiet_data_is_not_excused(floor, passes):
    def floored(b, x):
        return b.maximum(*b.inline(stepped((2,)), [x]), floor)

    blob = vpu.compile_model(graph_of(floored, (2,)))
    assert checked(stepped((2,)), samples([8, 4], [0, 0]), blob=blob).passed == passes
