"""`conformance check` on the FP16 hazards, on public models and on blobs made by others."""

import json

import numpy as np
import pytest

import conformance
import vpu
from conformance.compare import assert_close
from tests.shared import SHARED

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


def folders(pattern):
    found = sorted(path.parent for path in SHARED.glob(pattern))
    assert found
    return pytest.mark.parametrize("folder", found, ids=lambda f: f"{f.parent.name}/{f.name}")


def described(folder):
    """The model's path, and the options that its case.json asks for."""
    case = json.loads((folder / "case.json").read_text())
    shapes = ",".join(f"{name}{shape}".replace(" ", "") for name, shape in case["inputs"].items())
    return folder / case["model"], {"input": shapes, "output": case["outputs"]}


def named(report):
    culprits = [report.culprit, *(caution.culprit for caution in report.warnings)]
    return [culprit.node for culprit in culprits if culprit]


@folders("hazards/fp16-*/case.json")
def test_a_hazard_is_blamed_on_its_node_or_reported_as_cured(folder):
    node = json.loads((folder / "case.json").read_text())["culprit"]
    report = conformance.check(folder / "model.onnx", folder / "io.npz")
    assert named(report) == [node]
    assert not report.passed or report.warnings[0].cured
    assert node in named(conformance.check(folder / "model.onnx"))


@folders("hazards/fp16-*/calm.npz")
def test_a_calm_input_raises_no_alarm(folder):
    assert not conformance.assert_conforms(folder / "model.onnx", folder / "calm.npz").warnings


@folders("hazards/fp16-*/case.json")
def test_a_hazard_is_repaired(folder):
    data = np.load(folder / "io.npz")
    blob = vpu.compile_model(folder / "model.onnx", repair=True, inputs=folder / "io.npz")
    got = vpu.Simulator(blob).run({key[3:]: data[key] for key in data if key.startswith("in:")})
    assert_close(got, {"y": data["out:y"]}, 2e-2, strict=False)


@folders("models/*/*/io.npz")
def test_a_public_model_passes(folder):
    model, options = described(folder)
    blobs = list(folder.glob("*.blob"))
    if blobs:
        (model,) = (path for path in folder.iterdir() if path.suffix in (".xml", ".onnx"))
        options = {"blob": blobs[0]}
    report = conformance.assert_conforms(model, folder / "io.npz", **options)
    assert len(report.levels) == 4


@folders("myriad/cases/*/nce.blob")
def test_a_blob_of_intels_passes(folder):
    model = next(path for path in folder.iterdir() if path.suffix in (".xml", ".onnx"))
    conformance.assert_conforms(model, folder / "io.npz", blob=folder / "nce.blob", levels=["vpu"])


@folders("models/onnx/*/io.npz")
def test_a_public_onnx_model_passes_with_no_data(folder):
    model, options = described(folder)
    assert conformance.assert_conforms(model, **options).reference == "onnxruntime"
