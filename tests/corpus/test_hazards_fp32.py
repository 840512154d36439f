"""At FP32 every hazard converts to IR that gives the right outputs, under their own names."""

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from tests.shared import SHARED

HAZARDS = sorted(path.parent for path in (SHARED / "hazards").glob("*/model.onnx"))


@pytest.mark.parametrize("folder", HAZARDS, ids=lambda folder: folder.name)
def test_hazard_is_right_at_fp32(folder, tmp_path):
    with np.load(folder / "io.npz") as stored:
        inputs = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
        expected = {key[4:]: stored[key] for key in stored if key.startswith("out:")}
    graph, xml = mo.convert_model(folder / "model.onnx"), tmp_path / "model.xml"
    mo.save_model(graph, xml)
    assert_close(mo.run(graph, inputs), expected, 1e-3, label="the rewritten graph")
    assert_close(mo.run(mo.convert_model(xml), inputs), expected, 1e-3, label="the IR")
    assert_close(OpenVino(xml).run(inputs, list(expected)), expected, 1e-3, label="OpenVINO")
