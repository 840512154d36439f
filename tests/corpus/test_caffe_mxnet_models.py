"""Public Caffe and MXNet models, on our interpreter and in real OpenVINO."""

import json

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from tests.shared import SHARED

FOLDERS = sorted([*SHARED.glob("models/caffe/*/"), *SHARED.glob("models/mxnet/*/")])


def detections(rows):
    """The rows before the end marker, in one order."""
    rows = rows.reshape(-1, 7)
    rows = rows[np.cumsum(rows[:, 0] < 0) == 0]
    return rows[np.lexsort(rows[:, [6, 5, 4, 3, 1]].round(2).T)]


def comparable(outputs):
    return {name: detections(y) if name == "detection_out" else y for name, y in outputs.items()}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_it_matches_its_framework(folder, tmp_path):
    case = json.loads((folder / "case.json").read_text())
    structure = {
        "input_proto" if case["format"] == "caffe" else "input_symbol": folder / case["model"]
    }
    graph = mo.convert_model(
        folder / case["weights"], input=case["inputs"], output=case["outputs"], **structure
    )
    mo.save_model(graph, tmp_path / "model.xml")
    stored = np.load(folder / "io.npz")
    inputs = {name: stored[f"in:{name}"] for name in case["inputs"]}
    expected = comparable({name: stored[f"out:{name}"] for name in case["outputs"]})
    assert_close(comparable(mo.run(graph, inputs)), expected, 1e-3)
    got = OpenVino(tmp_path / "model.xml").run(inputs, case["outputs"])
    assert_close(comparable(got), expected, 1e-3)
