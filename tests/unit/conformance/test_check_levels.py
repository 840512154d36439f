"""The FP32 levels of a check: what they run, on which samples, and whom they blame."""

import numpy as np
import pytest

import mo
from conformance.checking import conversion
from conformance.checking import measure as measuring
from conformance.checking.measure import measure
from conformance.checking.subject import Subject
from conformance.levels import interpreted
from conformance.runners import JudgeRefused
from mo import ops, pipeline
from mo.preprocess import Preprocessing
from mo.rewrite import BITS, Pat, rule
from mo.target import intel, ir10
from tests.support.checking import (
    ROUGH,
    as_written,
    checked,
    count_as_large,
    samples,
    setup_of,
    stepped,
    untyped,
)
from vpu.numerics.difference import Difference

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

MODEL = untyped("r = Relu(x) y = Exp(r)", (2,))
DATA = samples([-1, 2])


@pytest.fixture(autouse=True)
def no_openvino(monkeypatch):
    monkeypatch.setattr(conversion, "has_openvino", lambda: False)


def stored(*pairs):
    return [{"in:x": np.float32(x), "out:y": np.array(y)} for x, y in pairs]


def refuse(*_):
    raise JudgeRefused("OpenVINO", RuntimeError("no kernel"))


def wrong_above_2(graph, _):
    return lambda inputs: {"y": np.minimum(interpreted(graph)(inputs)["y"], np.float32(2))}


DISAGREES = (
    "ir: our interpreter agrees with the reference, but OpenVINO gives "
    '"y": error 0.5, at [0] expected 4, got 2'
)


@pytest.mark.parametrize(
    ("openvino", "last", "remarks", "warnings"),
    [
        (lambda graph, _: interpreted(graph), 4, ["in OpenVINO: 0.0e+00"], []),
        (wrong_above_2, 4, ["in OpenVINO: 5.0e-01"], [DISAGREES]),
        (wrong_above_2, 8, ["in OpenVINO: 7.5e-01"], []),
        (refuse, 4, [], ["ir: OpenVINO refuses it: no kernel"]),
        (lambda *_: refuse, 4, [], ["ir: OpenVINO refuses it: no kernel"]),
    ],
    ids=["agrees", "alone wrong", "both wrong", "cannot load", "cannot run"],
)
def test_openvino_only_ever_draws_a_warning(openvino, last, remarks, warnings, monkeypatch):
    monkeypatch.setattr(conversion, "has_openvino", lambda: True)
    monkeypatch.setattr(conversion, "in_openvino", openvino)
    report = checked(untyped("y = Abs(x)", (1,)), stored(([1], [1]), ([4], [last])), levels=["ir"])
    assert (report.passed, [*report.level("ir").remarks]) == (last == 4, remarks)
    assert [warning.message for warning in report.warnings] == warnings


def test_compressed_weights_get_the_vpu_tolerance_only_in_the_ir():
    report = checked(MODEL, DATA, levels=["rewritten", "ir"], compress_to_fp16=True)
    assert [level.tolerance for level in report.levels] == [1e-3, 5e-2]


@pytest.mark.parametrize(("first", "passes"), [("Abs(x)", False), ("Round(x)", True)])
def test_integers_must_be_equal_unless_the_model_rounds_for_itself(first, passes):
    model = untyped(f"a = {first} y = Cast<to=6>(a)", (1,))
    assert checked(model, stored(([5000.5], [5002])), levels=["imported"]).passed == passes


def test_ranges_are_measured_without_the_imported_level():
    setup = setup_of(MODEL, samples([-65504, 0], [-65505, 0]), levels=["rewritten"])
    assert measure(setup).conversion.overflowing == setup.cases[1:]


def test_a_step_of_a_quantised_model_is_a_warning_that_names_the_worst_sample():
    pairs = [([2.9] * 39 + [top], [4] + [2] * 38 + [top]) for top in (8, 4, 6)]
    report = checked(stepped((40,)), stored(*pairs), levels=["imported"])
    reason = "a quantised model's own rounding differs as much"
    assert report.level("imported").verdict == "warn"
    assert [warning.message for warning in report.warnings] == [
        f"on {report.samples[1]} the error in FP32 is 5.0e-01: {reason}"
    ]


def test_true_ties_are_one_warning():
    pairs = ([1, 2], [1]), ([2, 2], [1]), ([3, 3], [1])
    report = checked(untyped("y = ArgMax(x)", (2,)), stored(*pairs), levels=["imported"])
    assert [trial.verdict for trial in report.level("imported").trials] == ["pass", "warn", "warn"]
    (warning,), sample = report.warnings, report.samples[1]
    assert warning.message == f"on {sample} near ties change a few decisions in FP32"
    assert (warning.culprit.level, warning.culprit.sample) == ("imported", sample)


def test_a_difference_on_a_later_guess_is_one_warning_that_names_its_node(monkeypatch):
    monkeypatch.setattr(ops.Abs, "evaluate", lambda _, x: np.abs(x) if x.min() < 0 else x * 2)
    report = checked(untyped("a = Abs(x) y = Neg(a)", (9,)), levels=["imported", "rewritten"])
    (warning,) = report.warnings
    assert warning.message == "imported: FP32 differs on generated inputs (0 to 1)"
    assert (report.passed, warning.culprit.node) == (True, "a_node")


def test_a_wrong_layer_in_the_first_three_samples_fails_even_on_a_guess(monkeypatch):
    wrong = None, Difference("a", 0.02, "")
    answers = [None, wrong, None, wrong]
    monkeypatch.setattr(Subject, "wrong_layer", lambda *_: answers.pop(0))
    levels = measure(setup_of(stepped((2,)), levels=["imported", "rewritten"])).levels
    assert [[result.verdict for result in level.counted] for level in levels.values()] == [
        ["pass", "fail", "pass", "pass"],
        ["pass"] * 4,
    ]


@pytest.mark.parametrize(
    ("rows", "seen"), [([3, 12.5, 5], [0]), ([3, 4.5, 2.5], [0, 1]), ([2.5, 4.5, 3], [0])]
)
def test_a_large_model_s_fp32_levels_see_the_first_sample_and_the_failure(rows, seen, monkeypatch):
    count_as_large(monkeypatch)
    data, levels = samples(*([x] for x in rows)), ["imported", "rewritten", "vpu"]
    report = checked(untyped(ROUGH, (1,), c=1024.0), data, levels=levels)
    labels = [report.samples[index] for index in seen]
    assert [[trial.sample for trial in level.trials] for level in report.levels] == [
        *(labels, labels),
        report.samples,
    ]
    assert report.notes == [
        f"the FP32 levels and the ranges saw only {' and '.join(labels)}; "
        "the vpu level saw every input"
    ]


@pytest.mark.parametrize(
    "options",
    [{"data": DATA * 2}, {"input_range": (0, 1), "levels": ["imported", "vpu"]}],
    ids=["no blob", "generated"],
)
def test_they_see_all_if_there_is_no_blob_or_no_data(options, monkeypatch):
    count_as_large(monkeypatch)
    report = checked(MODEL, **{"levels": ["imported"]} | options)
    assert (len(report.level("imported").trials), report.notes) == (2, [])


@pytest.mark.parametrize(("cores", "ahead"), [(1, 1), (2, 3)])
def test_samples_come_back_in_order_and_few_are_held(cores, ahead, monkeypatch):
    class Cases(list):
        def __iter__(self):
            return (taken.append(case) or case for case in super().__iter__())

    taken = []
    monkeypatch.setattr(measuring, "core_count", lambda: cores)
    results = measuring._on_all_cores(str, Cases(range(9)))
    assert (next(results), len(taken), "".join(results)) == ("0", ahead, "12345678")


def test_a_guess_is_left_out_if_any_output_is_nan():
    report = checked(untyped("y = Abs(x) z = Sqrt(x)", (9,), "y z"), levels=["imported"])
    assert report.samples == ["0 to 1", "0 to 255", "zeros"]


@rule(Pat(ops.Relu, "x"), keeps=BITS)
def relu_as_abs(b, x):
    return b(ops.Abs(), x)


def blamed(model=MODEL, data=DATA, **options):
    culprit = checked(model, data, levels=["ir"], **options).culprit
    return culprit.level, culprit.node, culprit.rule or culprit.detail.partition(":")[0]


def test_an_importer_is_blamed_though_its_level_is_left_out(monkeypatch):
    monkeypatch.setattr(ops.Relu, "evaluate", lambda _, x: np.abs(x))
    assert blamed() == ("imported", "r_node", "onnxruntime disagrees")


def test_a_rule_is_blamed_though_its_level_is_left_out(monkeypatch):
    monkeypatch.setattr(pipeline, "PIPELINE", (*pipeline.PIPELINE, (relu_as_abs,)))
    assert blamed() == ("rewritten", "r_node", "relu_as_abs")


def test_wrong_preprocessing_is_not_blamed_on_the_first_rule(monkeypatch):
    monkeypatch.setattr(Preprocessing, "bake", lambda self: self.graph)
    model = untyped("a = Mul(x, c) y = Mul(a, c)", (2,), c=3.0)
    assert blamed(model, scale=2) == ("rewritten", "y_node", "the baked-in preprocessing is wrong")


def test_stored_outputs_alone_cannot_name_an_inner_node():
    graph, _ = as_written("r = Relu(x) y = Exp(r)", [0, 0])
    detail = 'its output "y" is not what the data expects, and no inner tensor says why'
    assert blamed(graph, stored(([0, 0], [1, 2]))) == ("imported", "y_node", detail)


@pytest.mark.parametrize(
    ("target", "options"), [(ir10, {"ir_version": 10}), (intel, {"target": "vpu"})]
)
def test_a_rule_that_lowers_the_ir_is_named(target, options, monkeypatch):
    monkeypatch.setattr(target, "RULES", (relu_as_abs, *target.RULES))
    assert blamed(**options) == ("ir", "r_node", "relu_as_abs")


@pytest.mark.parametrize(("version", "shape"), [(10, (2,)), (11, ("N",))])
def test_a_wrong_writer_is_blamed_in_either_version(version, shape, monkeypatch):
    def save_wrongly(graph, path, **options):
        mo.save_model(graph, path, **options)
        path.write_text(path.read_text().replace('type="ReLU"', 'type="Abs"'))

    monkeypatch.setattr("conformance.levels.save_model", save_wrongly)
    found = blamed(untyped("r = Relu(x) y = Exp(r)", shape), ir_version=version)
    assert found == ("ir", "r_node", "it differs once written and read back")
