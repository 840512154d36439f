"""Each kind of fault that the fuzzer reports, and each reason to set an output aside."""

import os
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.fuzz import assert_preserves, faults, rounding
from conformance.fuzz.trials import Trials
from conformance.generate.protos import every_tensor
from mo import ModelError
from tests.support.models import noise, onnx_model

INF, NAN = np.inf, np.nan
NEG = "g (float[N] x) => (float[N] y) { y = Neg(x) }"
X = {"x": np.float32([1, -2, 3])}


def tried(after, before=NEG, inputs=(X,), opset=13):
    return Trials(lambda _: onnx_model(after, opset))(onnx_model(before, opset), inputs)


@pytest.mark.parametrize(
    ("after", "kind", "message"),
    [
        (NEG.replace("x", "z"), "name", 'the inputs were "x", and are "z"'),
        (NEG.replace("y", "z"), "name", 'the outputs were "y", and are "z"'),
        (NEG.replace("float[N] x", "double[N] x"), "type", "declared float[?], and is double[?]"),
        (NEG.replace("[N] y", "[N,1] y"), "shape", '"y" was declared float[?], and is float[?,1]'),
        (NEG.replace("Neg(x)", "Concat<axis=0>(x, x)"), "shape", '"y" has shape [6], not [3]'),
        (NEG.replace("Neg(x)", "Neg(x, x)"), "invalid", "the result is invalid: "),
        (NEG.replace("Neg", "Abs"), "value", '"y" at [2] is 3.0, not -3.0 (2 of 3 elements'),
    ],
)
def test_a_fault_has_its_kind_and_its_words(after, kind, message):
    attempt = tried(after)
    assert (attempt.ran, attempt.changed, attempt.fault.kind) == (True, True, kind)
    assert message in attempt.fault.message
    assert attempt.fault.is_blatant


def test_a_computed_type_counts_too():
    found = faults.compare_outputs(onnx_model(NEG), X, {"y": -X["x"].astype("d")}, {"y": -X["x"]})
    assert found.fault.message == '"y" is float64, not float32'


def test_a_port_may_learn_its_size():
    assert tried(NEG.replace("[N] y", "[3] y")) == (True, True, None, 1, 0)


def test_a_function_that_changes_nothing_is_not_judged():
    assert tried(NEG) == (True, False, None, 0, 0)


def test_a_change_of_weights_alone_is_a_change():
    text = "g (float[3] x) => (float[3] y) { y = Add(x, c) }"
    attempt = Trials(lambda _: onnx_model(text, c=2.0))(onnx_model(text, c=1.0), [X])
    assert attempt.fault.signature == "value: Add edited"


def test_a_function_must_return_a_model():
    attempt = Trials(lambda model: None)(onnx_model(NEG), [X])
    assert attempt[:2] == (True, False)
    assert attempt.fault[:2] == ("invalid", "it returned NoneType, not a ModelProto")


def test_a_valid_result_with_no_kernel_is_neither_wrong_nor_judged():
    text = "g (uint16[3] x) => (uint16[3] y) { y = Identity(x) }"
    attempt = tried(text.replace("Identity(x)", "CumSum(x, x)"), text, [{"x": np.ones(3, "u2")}])
    assert attempt.fault.kind == "invalid"
    text = "g (double[3] x) => (double[3] y) { y = Identity(x) }"
    attempt = tried(text.replace("Identity", "Acosh"), text, [{"x": np.ones(3)}])
    assert attempt == (True, True, None, 0, 0)


def test_all_reductions_share_a_signature():
    text = "g (float[3] x) => (float[1] y) { y = ReduceMax(x) }"
    assert tried(text.replace("Max", "Min"), text).fault.signature == "value: Reduce* edited"


@pytest.mark.parametrize(
    ("expected", "gap", "is_blatant"),
    [(100, 1.9, False), (100, 2.1, True), (0.1, 0.019, False), (0.1, 0.021, True)],
)
def test_a_fault_is_blatant_from_a_fiftieth_of_the_output_or_of_one(expected, gap, is_blatant):
    y = np.float32([expected])
    found = faults.compare_outputs(onnx_model(NEG), {"x": -y}, {"y": y + gap}, {"y": y})
    assert found.fault.is_blatant == is_blatant


def test_a_blatant_fault_is_preferred_to_an_earlier_slight_one():
    slight, blatant = ({"x": np.float32([-100, top])} for top in (0.1, 50))
    for sets in ([slight, blatant], [blatant, slight]):
        assert tried(NEG.replace("Neg", "Abs"), inputs=sets).fault.inputs is blatant


@pytest.mark.parametrize(
    ("expected", "allowed"),
    [([1000.0], 0.1 + 1e-5), ([0, 1000.0], 1e-5), ([0, 0.01], 1e-7), ([0.01], 1.1e-6)],
)
def test_the_stated_tolerance_of_an_exact_op(expected, allowed):
    y = np.float32(expected)
    for share, is_fault in ((0.9, False), (1.1, True)):
        got = y + np.float32([share * allowed, 0][: y.size])
        found = faults.compare_outputs(onnx_model(NEG), {"x": -y}, {"y": got}, {"y": y})
        assert bool(found.fault) == is_fault


@pytest.mark.parametrize(
    ("body", "x", "is_undefined"),
    [
        ("y = Neg(x)", [NAN], False),
        ("y = Relu(x)", [NAN], True),
        ("y = Acos(x)", [2], True),
        ("y = Tanh(x)", [-INF], True),
        ("y = Add(x, x)", [INF], False),
        ("y = Softmax(x)", [0, -INF], False),
        ("y = Sigmoid(x)", [INF], True),
        ("y = Mul(x, x)", [1e30], True),
        ("t = Mul(x, x) y = Neg(t)", [1e30], True),
        ("y = Exp(x)", [-80, -INF], False),
        ("y = Exp(x)", [0, -90], True),
        ("y = Cast<to=10>(x)", [1e5], False),
        ("t = Cast<to=10>(x) y = Cast<to=1>(t)", [1e5], False),
        ("t = Cast<to=10>(x) y = Neg(t)", [1e5], True),
        ("y = Cast<to=3>(x)", [-128, 126.5], False),
        ("y = Cast<to=3>(x)", [0, -129], True),
        ("y = Cast<to=3>(x)", [0, 128], True),
        ("y = MeanVarianceNormalization<axes=[0]>(x)", [0, 0.01], False),
        ("y = MeanVarianceNormalization<axes=[0]>(x)", [0, 1e-5], True),
    ],
)
def test_what_is_set_aside(body, x, is_undefined):
    model = onnx_model(f"g (float[N] x) => (y) {{ {body} }}")
    tensors = every_tensor(model, {"x": np.float32(x)})
    assert ("y" in rounding.undefined_tensors(model, tensors)) == is_undefined


@pytest.mark.parametrize("axis", range(4))
def test_a_normalisation_is_flat_only_along_its_default_axes(axis):
    x = np.moveaxis(np.zeros((2, 2, 2, 2), "f") + np.float32([1, 2]) * 1e-3, -1, axis)
    model = onnx_model("g (float[2,2,2,2] x) => (y) { y = MeanVarianceNormalization(x) }")
    tensors = {"x": x, "y": np.zeros_like(x)}
    assert bool(rounding.undefined_tensors(model, tensors)) == (axis == 1)


def test_an_undefined_output_makes_its_input_unjudged_though_another_agrees():
    text = "g (float[1] x) => (float[1] y, float[1] z) { y = Mul(x, x) z = Sqrt(x) }"
    expected = {"y": np.float32([INF]), "z": np.float32([1e15])}
    got = {"y": np.float32([0]), "z": np.float32([1e15]) * np.float32(1 + 1.01e-4)}
    assert faults.compare_outputs(onnx_model(text), {"x": np.float32([1e30])}, got, expected) == (
        None,
        False,
    )


def test_a_setting_is_not_shaken():
    """Or a negative base would give NaN, and its noise would excuse anything."""
    model = onnx_model("g (float[3] x) => (float[3] y) { y = Pow(x, two) }", two=2.0)
    assert 0 < rounding.rounding_noise(model, X)["y"].max() < 1e-4


def test_integers_that_floats_cannot_tell_apart_are_apart():
    got, expected = np.int64([2**60, 2**60 + 1]), np.int64([2**60, 2**60])
    assert rounding.distances(got, expected).tolist() == [0, 1]


def test_an_original_that_cannot_run_is_no_pass():
    with pytest.raises(ModelError, match="cannot run the original"):
        assert_preserves(lambda model: model, onnx_model(NEG), {"x": noise(2, 2)})


def test_hypothesis_discards_an_example_that_cannot_be_judged():
    text, kept = "g (float[1] x) => (float[1] y) { y = Sqrt(x) }", []
    twice = onnx_model(text.replace("y = Sqrt(x)", "t = Sqrt(x) y = Identity(t)"))

    @settings(deadline=None, database=None)
    @given(st.sampled_from([-1, 1]))
    def holds(x):
        assert_preserves(lambda _: twice, onnx_model(text), {"x": np.float32([x])})
        kept.append(x)

    holds()
    assert set(kept) == {1}


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda: os._exit(1), "exit status 1"),
        (lambda: os._exit(0), "exit status 0"),
        (lambda: signal.raise_signal(signal.SIGKILL), "SIGKILL"),
    ],
)
def test_a_death_is_laid_on_the_function_or_on_its_result(die, cause, monkeypatch):
    with Trials(lambda _: die(), isolate=True) as trials:
        attempt = trials(onnx_model(NEG), [X])
    assert attempt[:2] == (True, False)
    assert attempt.fault[:2] == ("crash", f"the process died ({cause})")
    monkeypatch.setattr("conformance.fuzz.trials.judge_result", lambda *_: die())
    with Trials(lambda model: model, isolate=True) as trials:
        attempt = trials(onnx_model(NEG), [X])
    assert attempt[:2] == (True, True)
    assert attempt.fault.signature == f"invalid: the process died ({cause})"


def test_a_bug_of_ours_in_the_child_is_not_the_functions_fault(monkeypatch, capfd):
    def chatty(model):
        os.write(1, b"chatter")
        return model

    monkeypatch.setattr("conformance.fuzz.trials.judge_result", lambda *_: 1 / 0)
    with Trials(chatty, isolate=True) as trials, pytest.raises(RuntimeError, match="ZeroDivision"):
        trials(onnx_model(NEG), [X])
    assert capfd.readouterr() == ("", "chatter")
