"""Convert ONNX, TensorFlow, Caffe and MXNet models to OpenVINO IR."""

import importlib
from typing import TYPE_CHECKING, Any

from mo.errors import ModelError
from mo.version import VERSION as __version__

if TYPE_CHECKING:
    from mo.convert import convert_model
    from mo.interpret import run
    from mo.ir import Graph
    from mo.save import save_model

__all__ = ["Graph", "ModelError", "__version__", "convert_model", "run", "save_model"]

# Loaded on first use, so that running a blob does not pay for the converter.
_HOMES = {"Graph": "ir", "convert_model": "convert", "run": "interpret", "save_model": "save"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mo' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mo.{_HOMES[name]}"), name)
