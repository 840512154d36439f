"""The models in tests/data, each with what an outside runtime or Intel's compiler made of it."""

import atexit
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import vpu
from conformance.cases.recording import Answer, Recording
from mo.formats.samples import read_sample, split_keys
from mo.formats.tensors import read_npz

DATA = Path(__file__).parents[1] / "data"

#: The models of tests/intel/stage_models.py and tests/openvino/test_intel_ir.py.
STAGE_MODELS = Recording(DATA / "stage_models.npz", "OpenVINO")
IR_LAYERS = Recording(DATA / "ir_layers.npz", "OpenVINO")
#: What tests/openvino/test_network_ops.py finds: results, and each op as OpenVINO creates it.
NETWORK_OPS = Recording(DATA / "network_ops.npz", "OpenVINO")
OP_DEFAULTS = DATA / "op_defaults.jsonl"

_LARGEST_RECORDED = 40_000  # bytes

_FOLDER = DATA / "blobs"
_ROW = re.compile(r"^\| (\w+) \| (?:onnx|IR) \|([^|]*)\|", re.MULTILINE)
_FLAGS = dict(_ROW.findall((_FOLDER / "README.md").read_text()))

CASES = sorted(_FLAGS)


class BlobCase(NamedTuple):
    folder: Path
    model: Path
    options: dict
    intel_config: dict


def blob_case(name):
    folder, flags = _FOLDER / name, _FLAGS[name]
    options = dict(re.findall(r"--(ip|op) (\w+)", flags))
    if shaves := re.search(r"--shaves (\d+)", flags):
        options["shaves"] = int(shaves[1])
    options |= {f"interleave_{side}": True for side in re.findall(r"--interleave-(\w+)", flags)}
    (model,) = [*folder.glob("model.onnx"), *folder.glob("model.xml")]
    return BlobCase(folder, model, options, dict(re.findall(r"--config (\w+)=(\w+)", flags)))


def each_case(*patterns, root=DATA):
    """Run a test on each folder that holds such a file. To find none is an error, not a skip."""
    found = []
    for pattern in patterns:
        folders = sorted({path.parent for path in root.glob(pattern)})
        assert folders, f"{root} has no {pattern}"
        found += folders
    return pytest.mark.parametrize(
        "folder", found, ids=lambda path: f"{path.parent.name}-{path.name}"
    )


def recorded(folder):
    """The inputs and the expected outputs that lie beside a model."""
    return split_keys(read_npz(folder / "io.npz"), {})


def unpacked(recording, key, folder):
    """Write a recorded model's files to the folder. Gives its inputs and its expected outputs."""
    answer = recording[key]
    for name, content in answer.files.items():
        (folder / name).write_bytes(content)
    return split_keys(answer.outputs, {})


def record(recording, key, inputs, expected, *paths):
    """With CONFORMANCE_RECORD=1, the small models of this one process replace the recording."""
    tensors = {f"in:{name}": array for name, array in inputs.items()}
    tensors |= {f"out:{name}": array for name, array in expected.items()}
    files = {path.name: path.read_bytes() for path in paths}
    size = sum(array.nbytes for array in tensors.values()) + sum(map(len, files.values()))
    if os.environ.get("CONFORMANCE_RECORD") and size <= _LARGEST_RECORDED:
        _answers_for(recording)[key] = Answer(0, tensors, files)


@functools.cache
def _answers_for(recording):
    atexit.register(recording.save, answers := {})
    return answers


def assert_stage_outputs(got, expected, model, tolerance):
    """`got` is in the order of `expected`. Detections and proposals end at a row of -1."""
    is_marked = re.search('type="(DetectionOutput|Proposal)"', model.read_text())
    for pair in zip(got, expected.values(), strict=True):
        found, wanted = map(_before_the_end_mark, pair) if is_marked else pair
        assert found.shape == wanted.shape
        allowed = tolerance * np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(found, wanted, rtol=0, atol=allowed)


def _before_the_end_mark(rows):
    rows = rows.reshape(-1, rows.shape[-1])
    return rows[np.logical_and.accumulate(rows[:, 0] != -1)]


def each_blob(paths):
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


def assert_blob_matches(path, tolerance, silicon=None):
    simulator = vpu.Simulator(path, silicon)
    inputs, expected = read_sample(path.with_name("io.npz"), simulator.inputs)
    outputs = simulator.run(inputs)
    assert expected
    for name, wanted in expected.items():
        assert outputs[name].shape == wanted.shape
        allowed = tolerance * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(outputs[name].astype(float), wanted, rtol=0, atol=allowed)
