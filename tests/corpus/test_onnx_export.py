"""Public models of every framework, exported to ONNX and run by onnxruntime."""

import json

import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OnnxRuntime
from mo.formats.tensors import read_npz, split_keys
from tests.models import op_names
from tests.shared import SHARED

FRAMEWORKS = ("onnx", "tf", "caffe", "mxnet")
FOLDERS = [folder for name in FRAMEWORKS for folder in sorted(SHARED.glob(f"models/{name}/*/"))]


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_the_export_matches_the_original(folder, tmp_path):
    case = json.loads((folder / "case.json").read_text())
    options = {"input": case["inputs"], "output": case["outputs"]}
    if folder.parent.name == "caffe":
        model, options["input_proto"] = folder / case["weights"], folder / case["model"]
    else:
        model = folder / case["weights" if folder.parent.name == "mxnet" else "model"]
    graph, path = mo.convert_model(model, **options), tmp_path / "model.onnx"
    if "DetectionOutput" in op_names(graph):
        with pytest.raises(mo.ModelError, match=r"DetectionOutput.*ONNX has no such op"):
            mo.save_model(graph, path)
        return
    mo.save_model(graph, path)
    inputs, expected = split_keys(read_npz(folder / "io.npz"), {})
    assert_close(OnnxRuntime(path).run(inputs), expected, 1e-4, floor=1e-2)
