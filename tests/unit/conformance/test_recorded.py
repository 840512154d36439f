"""`check --recorded`, with the simulator standing in for a device, and the estimate in a check."""

import dataclasses
import json

import numpy as np
import onnx
import pytest

import conformance
import vpu
from conformance.checking.baseline import hold_to_baseline
from conformance.checking.recorded import SETTINGS
from conformance.cli import main
from conformance.render.page import to_html
from mo.errors import ModelError
from tests.support.checking import ROUGH, as_written, blob_of, checked, samples, untyped
from tests.support.compiling import model_of, weights

RANDOM = np.random.default_rng(0)
SAMPLES = [{"x": RANDOM.standard_normal((1, 8, 6, 8), np.float32)} for _ in range(3)]
CONV = "Conv<pads=[1,1,1,1]>"
MODEL = model_of(f"a = {CONV}(x, w) y = {CONV}(a, w)", (1, 8, 6, 8), w=weights(8, 8))


def recording(silicon=None, model=MODEL, data=SAMPLES, **options):
    simulator = vpu.Simulator(vpu.compile_model(model, **options), silicon)
    return [simulator.run(sample) for sample in data]


@pytest.mark.parametrize("setting", ["default", "truncate", "accumulate_fp16"])
def test_the_setting_that_made_a_recording_is_found(setting):
    silicon = vpu.Silicon(**{setting: True} if setting != "default" else {})
    report = conformance.check(MODEL, SAMPLES, recorded=recording(silicon))
    assert report.passed
    assert report.nearest_silicon == setting
    assert f"nearest simulator setting: {setting}, 0.0e+00" in str(report)


@pytest.mark.parametrize("spoil", [lambda y: y * 1.03, lambda y: y[:, ::-1], lambda y: y * np.nan])
def test_a_wrong_recording_fails_although_the_simulator_passes(spoil):
    recorded = recording()
    recorded[2]["y"] = spoil(recorded[2]["y"])
    report = conformance.check(MODEL, SAMPLES, recorded=recorded)
    assert (report.level("vpu").verdict, report.level("device").verdict) == ("pass", "fail")
    assert not report.passed
    assert [trial.verdict for trial in report.level("device").trials] == ["pass", "pass", "fail"]
    assert "no simulator setting fails" in str(report)
    assert "FAILED at the device level" in to_html(report)


def test_a_failure_that_a_setting_reproduces_is_blamed():
    x = np.full((1, 8), 1e-3, np.float32)
    model = model_of("a = Mul(x, x) b = Tanh(a) y = Mul(b, k)", x.shape, k=np.float32(1e4))
    recorded = recording(vpu.Silicon(flush_subnormals=True), model, [{"x": x}])
    report = conformance.check(model, {"x": x}, recorded=recorded[0], tolerance=0.1)
    assert report.nearest_silicon == "flush_subnormals"
    assert (report.culprit.level, report.culprit.cause) == ("device", "underflow")
    assert report.notes == []


def test_a_flat_recording_is_read_in_the_order_that_the_blob_stores():
    flat = [{"y": r["y"].transpose(0, 2, 3, 1).ravel()} for r in recording(interleave_out=True)]
    assert conformance.check(MODEL, SAMPLES, recorded=flat, interleave_out=True).passed
    assert not conformance.check(MODEL, SAMPLES, recorded=flat).passed


@pytest.mark.parametrize("target", ["results/", "results.npz"])
def test_what_vpu_run_writes_is_a_recording(tmp_path, monkeypatch, capsys, target):
    from vpu.cli import main as vpu_main

    monkeypatch.chdir(tmp_path)
    onnx.save(MODEL, "net.onnx")
    (tmp_path / "inputs").mkdir()
    for number, sample in zip((2, 10, 1), SAMPLES, strict=True):
        np.savez(f"inputs/frame{number}.npz", **sample)
    vpu.compile_model(MODEL).save("net.blob")
    assert vpu_main(["run", "net.blob", "--inputs", "inputs", "-o", target, "--truncate"]) == 0
    check = ["check", "net.onnx", "--blob", "net.blob", "--inputs", "inputs"]
    assert main([*check, "--recorded", target]) == 0
    assert "nearest simulator setting: truncate" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("inputs", "recorded", "message"),
    [
        (None, {"y": np.zeros(384)}, "the inputs that the device was given"),
        (SAMPLES[0], {"z": np.zeros(384)}, 'lacks the output "y"'),
        (SAMPLES[0], {"y": np.zeros(383)}, r"but the blob gives FP32\[1,8,6,8\]"),
        (SAMPLES, [{"y": np.zeros(384)}], "3 inputs, but 1 recordings"),
        (SAMPLES[:2], [{"y": np.zeros(384)}, np.zeros(384)], "or a list of such dicts"),
        (SAMPLES[0], 3, "recorded must be a path"),
        (SAMPLES[0], {"y": np.zeros(384, "S1")}, "record the outputs of this very blob"),
        (SAMPLES, {"y": np.zeros(384)}, "stack the recordings"),
    ],
)
def test_a_recording_that_does_not_fit_is_refused(inputs, recorded, message):
    with pytest.raises(ModelError, match=message):
        conformance.check(MODEL, inputs, recorded=recorded)


def test_each_behaviour_of_the_chip_is_tried_on_its_own():
    names = [field.name for field in dataclasses.fields(vpu.Silicon)]
    assert [SETTINGS[name] for name in names] == [vpu.Silicon(**{name: True}) for name in names]


@pytest.mark.parametrize(
    ("recorded", "remark"),
    [
        ([[np.inf, 4]], "default, 0.0e+00 from it"),
        ([[65504, 4]], "saturate, 0.0e+00 from it (default: 1.0e+00)"),
        ([[np.inf, 5]], "default, 2.0e-01 from it"),
        ([[np.inf, 1]], "default, 1.0e+00 from it"),
        ([[np.inf, 5], [np.inf, 4], [np.inf, 4], [0, 0]], "default, 6.7e-02 from it"),
    ],
)
def test_the_nearest_setting_is_found_on_the_first_three_samples(recorded, remark):
    data, outputs = samples(*[[300, 2]] * len(recorded)), [{"y": y} for y in np.float32(recorded)]
    report = checked(untyped("y = Mul(x, x)", (2,)), data, recorded=outputs)
    assert report.level("device").remarks == (f"nearest simulator setting: {remark}",)


def test_a_recording_with_other_rows_is_as_far_as_can_be_and_no_node_is_blamed():
    made = as_written("y = NonZero(x)", [0, 1, 2])
    report = checked(*made, recorded={"y": np.int32([[0, 1, 2]])})
    assert report.level("device").remarks == (
        "nearest simulator setting: default, 1.0e+00 from it",
    )
    assert (report.passed, report.culprit) == (False, None)
    assert report.notes[-1].startswith("no simulator setting fails as the recording does")


@pytest.mark.parametrize(
    ("y", "options", "text"),
    [
        (12, {}, "4.0e-02"),
        (25, {"compare": lambda *_: True}, "1.0e+00: your comparison accepts it"),
    ],
)
def test_a_recording_draws_its_own_warning(y, options, text):
    report = checked(*as_written(ROUGH, [12.5], c=1024.0), recorded={"out:y": [y]}, **options)
    assert report.warnings[-1].message == f"on sample 0 the recording's error is {text}"


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)], ids=["model", "blob"])
def test_a_transposed_output_may_be_recorded_in_either_layout(order):
    x = np.arange(24, dtype="f").reshape(1, 2, 3, 4)
    blob = blob_of("y = Abs(x)", x.transpose(0, 3, 1, 2))
    assert checked(
        *as_written("y = Abs(x)", x), blob=blob, recorded={"y": x.transpose(order)}
    ).passed


def test_a_folder_has_a_file_for_each_input_by_its_name_or_stem(tmp_path):
    inputs, recorded = tmp_path / "inputs", tmp_path / "recorded"
    for folder in (inputs, recorded):
        folder.mkdir()
    np.save(inputs / "a.npy", np.float32([1, 2]))
    np.savez(inputs / "a.npz", x=np.float32([3, 4]))
    np.save(inputs / "b.npy", np.float32([5, 6]))
    model = untyped("y = Neg(x)", (2,))
    for name, y in [("a.npy.npz", [-1, -2]), ("a.npz.npz", [-3, -4]), ("b.npz", [-5, -6])]:
        with pytest.raises(ModelError, match=f"no recording for the input .*\n.*name it {name}"):
            checked(model, inputs, recorded=recorded)
        np.save(recorded / f"{name[:-4]}.npy", np.float32(y))
    assert checked(model, inputs, recorded=recorded).passed


def test_truncation_is_tried_beside_the_harsh_setting():
    report = conformance.check(MODEL, SAMPLES[0])
    assert report.truncate_error > report.level("vpu").max_error
    assert "on truncate silicon" in str(report)
    assert conformance.check(MODEL, SAMPLES[0], silicon="truncate").truncate_error == (
        report.truncate_error
    )


def test_the_estimate_is_reported_and_a_baseline_guards_it(tmp_path):
    report = conformance.check(MODEL, SAMPLES[0])
    assert report.estimate.latency_ms == vpu.profile(report.blob).latency_ms
    assert "estimated speed: about" in str(report)
    assert "Estimated speed" in to_html(report)
    assert json.loads(report.to_json())["estimate"]["fps"] > 0

    stored = json.loads(hold_to_baseline(report, path := tmp_path / "baseline.json"))

    def regressions(**estimate):
        path.write_text(json.dumps(stored | {"estimate": stored["estimate"] | estimate}))
        hold_to_baseline(report, path)
        return report.regressions

    faster = report.estimate.latency_ms / 1.1
    assert regressions() == []
    assert "the estimated latency grew" in regressions(latency_ms=faster)[0]
    assert regressions(latency_ms=faster, costs="of another release") == []
