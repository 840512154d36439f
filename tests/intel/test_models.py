"""Whole models through the Intel backend, and through `mo --target vpu` at Intel's defaults."""

import json

import numpy as np
import pytest

import mo
import vpu
from conformance.compare import assert_close
from tests.intel.routes import simulated, targeted_blob
from tests.shared import SHARED
from vpu.accuracy import detection_cutoffs, detection_gaps, detections
from vpu.intel import shared_compiler

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

#: Where `conformance check` fails a model on the simulated device.
TOLERANCE = 5e-2

MODELS = [path.parent for path in sorted(SHARED.glob("models/*/*/case.json"))]
MODELS = [folder for folder in MODELS if folder.parent.name != "blob"]
SMALL = sorted([*SHARED.glob("myriad/cases/*/"), *SHARED.glob("hazards/rewrite-*/")])
#: Many of their detections are nearly tied, so in FP16 what goes into DetectionOutput is compared.
BY_INNER_TENSORS = "mid.npz"


def label(folder):
    return f"{folder.parent.name}-{folder.name}"


def tensors(path, prefix):
    stored = np.load(path)
    return {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}


def converted(folder, outputs=None):
    case = json.loads((folder / "case.json").read_text())
    options = {"input": case["inputs"], "output": outputs or case["outputs"]}
    if structure := {"caffe": "input_proto", "mxnet": "input_symbol"}.get(case["format"]):
        options[structure] = folder / case["model"]
    return mo.convert_model(folder / case["weights" if structure else "model"], **options)


@pytest.mark.parametrize("folder", MODELS, ids=label)
def test_a_public_model_reaches_a_right_blob(folder, tmp_path):
    graph = converted(folder)
    inputs, expected = (tensors(folder / "io.npz", prefix) for prefix in ("in:", "out:"))
    mo.save_model(graph, tmp_path / "plain.xml", ir_version=10)
    shared_compiler().read(tmp_path / "plain.xml")

    blob = vpu.compile_model(graph, backend="intel")
    assert [port.name for port in blob.inputs] == list(graph.inputs)
    assert [port.name for port in blob.outputs] == list(graph.outputs)
    if (folder / BY_INNER_TENSORS).exists():
        best = detections(expected["detection_out"])[:, 2].max()
        found = detections(simulated(blob, graph, inputs)["detection_out"])
        assert found[:, 2].max() == pytest.approx(best, rel=TOLERANCE)
        expected = dict(np.load(folder / BY_INNER_TENSORS))
        graph = converted(folder, list(expected))
        blob = vpu.compile_model(graph, backend="intel")
    for made in (blob, targeted_blob(graph, tmp_path)):
        got = simulated(made, graph, inputs)
        for name, cutoff in detection_cutoffs(graph).items():
            assert detection_gaps(got[name], expected[name], cutoff).max() <= TOLERANCE
        if not detection_cutoffs(graph):
            assert_close(got, expected, TOLERANCE, strict=False)


@pytest.mark.parametrize("folder", SMALL, ids=label)
def test_a_small_model_reaches_a_right_blob(folder):
    graph = mo.convert_model(next(folder.glob("model.[ox]*")))
    got = simulated(
        vpu.compile_model(graph, backend="intel"), graph, tensors(folder / "io.npz", "in:")
    )
    assert_close(got, tensors(folder / "io.npz", "out:"), 1e-2, strict=False)
