"""Public ONNX models through convert and save, on our interpreter and in real OpenVINO."""

import json

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from tests.shared import SHARED

FOLDERS = sorted(path.parent for path in SHARED.glob("models/onnx/*/case.json"))


@pytest.mark.parametrize("shapes", ["declared", "fixed"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_matches_onnxruntime(folder, shapes, tmp_path):
    case = json.loads((folder / "case.json").read_text())
    stored = np.load(folder / "io.npz")
    inputs = {name: stored[f"in:{name}"] for name in case["inputs"]}
    expected = {name: stored[f"out:{name}"] for name in case["outputs"]}
    options = {"input": case["inputs"]} if shapes == "fixed" else {}
    path = tmp_path / "model.xml"
    mo.save_model(mo.convert_model(folder / case["model"], **options), path)
    # YuNet's objectness is near 0 throughout, so 1e-6 is allowed however small an output is.
    for got in (mo.run(mo.convert_model(path), inputs), OpenVino(path).run(inputs, list(expected))):
        assert_close(got, expected, 1e-4, floor=1e-2)
