"""Telling which framework a file belongs to."""

import re
from pathlib import Path

from mo.errors import ModelError, unknown_name
from mo.formats.files import BLOB_SIGNATURE, map_file
from mo.ir.text import HEADER
from mo.options import Options

FRAMEWORKS = ("onnx", "tf", "caffe", "mxnet", "ir")

_BY_SUFFIX = {
    ".onnx": "onnx",
    ".pbtxt": "tf",
    ".meta": "tf",
    ".caffemodel": "caffe",
    ".prototxt": "caffe",
    ".params": "mxnet",
    ".json": "mxnet",
    ".xml": "ir",
}
_EXPORT = "export the model to ONNX"
_NOT_READ = {
    ".pt": ("a PyTorch file", "torch.onnx.export"),
    ".pth": ("a PyTorch file", "torch.onnx.export"),
    ".safetensors": ("weights with no graph", _EXPORT),
    ".h5": ("a Keras file", "model.export() to make a SavedModel"),
    ".keras": ("a Keras file", "model.export() to make a SavedModel"),
    ".tflite": ("a TensorFlow Lite file", "the SavedModel that it came from"),
    ".npz": ("a tensor file", "--inputs for tensors"),
    ".npy": ("a tensor file", "--inputs for tensors"),
    ".bin": ("weights with no graph", "the .xml file beside it"),
}


def framework_of(path: Path, options: Options) -> str:
    """One of FRAMEWORKS, or "text" for our own text form."""
    if options.framework is not None and options.framework not in FRAMEWORKS:
        raise unknown_name("framework", options.framework, FRAMEWORKS)
    if path.is_dir():
        if not any(path.glob("saved_model.pb*")):
            raise ModelError(f"{path}: this folder holds no SavedModel", hint="the model's file")
        return "tf"
    start = bytes(map_file(path)[:4096])
    if start.startswith(BLOB_SIGNATURE):
        raise ModelError(
            f"{path}: this is a compiled blob, not a model",
            hint="vpu run, vpu inspect, or conformance check MODEL --blob",
        )
    if HEADER.encode() in start.replace(b"\0", b"")[:32]:
        return "text"
    suffix = path.suffix.lower()
    told = options.framework or _by_options(options) or _BY_SUFFIX.get(suffix)
    if not told and suffix in _NOT_READ:
        what, hint = _NOT_READ[suffix]
        raise ModelError(f"{path}: this is {what}, which cannot be converted", hint=hint)
    found = told or _by_content(start) or ("tf" if suffix == ".pb" else None)
    if not found:
        raise ModelError(
            f"{path}: this is not an ONNX, TensorFlow, Caffe, MXNet or IR model",
            hint="--framework, if it is one",
        )
    return found


def _by_options(options: Options) -> str | None:
    if options.input_proto:
        return "caffe"
    if options.input_symbol:
        return "mxnet"
    return "tf" if options.input_model_is_text or options.input_meta_graph else None


def _by_content(start: bytes) -> str | None:
    if re.match(rb"\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a]", start):  # ir_version comes first
        return "onnx"
    text = start.replace(b"\0", b"")
    signs = {"ir": rb"<net\b", "caffe": rb"(?m)^\s*layers?\s*:?\s*\{", "tf": rb"(?m)^node\s*\{"}
    return next((name for name, sign in signs.items() if re.search(sign, text)), None)
