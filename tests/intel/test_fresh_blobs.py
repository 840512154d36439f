"""The simulator on blobs that Intel's compiler makes now, against OpenVINO on the CPU.

None of our converter or compiler takes part, so this judges the simulator alone.
"""

import os
import zlib

import numpy as np
import openvino as ov
import pytest

import vpu
from tests.intel.stage_models import FAMILIES, Draw
from vpu.blob import read, write
from vpu.blob.verify import verify
from vpu.intel.process import Settings, shared_compiler

DRAWS = int(os.environ.get("MO_VPU_DRAWS", "4"))
CASES = {f"{draw.__name__}-{n}": draw for draw in FAMILIES for n in range(DRAWS)}
# Otherwise Intel's compiler takes any first axis for a batch, also one that the model mixes.
KEEP_BATCH = {"MYRIAD_DETECT_NETWORK_BATCH": "NO"}


def save_as_ir_10(model, path):
    ov.save_model(model, path, compress_to_fp16=False)
    # IR 10 has no unknown dims. The reader infers them again, whatever the file says.
    text = path.read_text().replace("<dim>-1</dim>", "<dim>1</dim>")
    path.write_text(text.replace('version="11"', 'version="10"', 1))


@pytest.mark.parametrize("name", CASES)
def test_fresh_blob_matches_openvino(name, tmp_path):
    draw = Draw(zlib.crc32(name.encode()))
    model, inputs = draw.model(CASES[name](draw)), draw.inputs
    save_as_ir_10(model, tmp_path / "model.xml")
    settings = Settings(hw=not draw.flag(), config=KEEP_BATCH)
    blob = shared_compiler().compile(tmp_path / "model.xml", settings)
    assert write(read(blob)) == blob
    assert verify(blob).faults == []

    outputs = vpu.Simulator(blob).run(inputs)
    reference = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)
    for result, expected in zip(model.results, reference.to_tuple(), strict=True):
        source = result.input_value(0)
        layer = source.node.friendly_name
        got = outputs[layer if layer in outputs else f"{layer}.{source.index}"]
        if source.node.get_type_name() in ("DetectionOutput", "Proposal"):
            got, expected = before_the_end_mark(got), before_the_end_mark(expected)
        assert got.shape == expected.shape
        tolerance = 5e-3 * np.abs(expected).max(initial=0) if expected.dtype.kind == "f" else 0
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance)


def before_the_end_mark(rows):
    rows = rows.reshape(-1, rows.shape[-1])
    return rows[np.logical_and.accumulate(rows[:, 0] != -1)]
