"""Public TensorFlow models, on our interpreter and in real OpenVINO."""

import json

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from mo.formats.tensors import read_npz, split_keys
from tests.models import op_names
from tests.shared import SHARED

MODELS = SHARED / "models" / "tf"


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("folder", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_it_matches_tensorflow(folder, tmp_path):
    case = json.loads((folder / "case.json").read_text())
    inputs, expected = split_keys(read_npz(folder / "io.npz"), {})
    graph = mo.convert_model(folder / case["model"], input=case["inputs"], output=case["outputs"])
    assert not {"If", "Loop", "ShapeOf"} & set(op_names(graph))
    assert_close(mo.run(graph, inputs), expected, 1e-3)
    mo.save_model(graph, tmp_path / "model.xml")
    assert_close(OpenVino(tmp_path / "model.xml").run(inputs, case["outputs"]), expected, 1e-3)


def test_a_saved_model_needs_no_options_and_keeps_its_free_batch():
    folder = MODELS / "kws_saved_model"
    inputs, expected = split_keys(read_npz(folder / "io.npz"), {})
    doubled = np.concatenate([inputs["input_1"], -inputs["input_1"]])
    outputs = mo.run(mo.convert_model(saved_model_dir=folder), {"input_1": doubled})
    assert_close({"dense": outputs["dense"][:1]}, expected, 1e-3)


def test_an_audio_graph_says_where_to_cut():
    with pytest.raises(mo.ModelError, match=r'(?s)"wav_data".*DT_STRING.*DecodeWav.*--input'):
        mo.convert_model(MODELS / "kws_ds_cnn_s" / "DS_CNN_S.pb")
