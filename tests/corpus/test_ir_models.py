"""IR from Intel's own tools, on our interpreter and, converted again, in real OpenVINO."""

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from tests.shared import SHARED

MODELS = sorted([*SHARED.glob("models/ir/*/*.xml"), *SHARED.glob("myriad/cases/*/model.xml")])

# A last-bit difference can move an int8 activation by a whole step, 1/255 of its range.
FIVE_STEPS = 5 / 255


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.parent.name)
def test_it_matches_its_recorded_outputs(path, tmp_path):
    graph = mo.convert_model(path)
    stored = np.load(path.with_name("io.npz"))
    inputs = {name: stored[f"in:{name}"].astype(x.dtype.numpy) for name, x in graph.inputs.items()}
    expected = {key[4:]: stored[key] for key in stored if key.startswith("out:")}
    tolerance = FIVE_STEPS if "int8" in path.parent.name else 1e-3
    mo.save_model(graph, tmp_path / "again.xml")
    assert_close(mo.run(graph, inputs), expected, tolerance, strict=False)
    again = OpenVino(tmp_path / "again.xml").run(inputs, list(expected))
    assert_close(again, expected, tolerance, strict=False)
