"""Compile models to Myriad X blobs, and run blobs with no device."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vpu.blob import Blob
    from vpu.compile import compile_model
    from vpu.sim import Silicon, Simulator

__all__ = ["Blob", "Silicon", "Simulator", "compile_model"]

# Loaded on first use, so that the command is ready for an interrupt at once.
_HOMES = {"Blob": "blob", "Silicon": "sim", "Simulator": "sim", "compile_model": "compile"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vpu' has no attribute {name!r}")
    return getattr(importlib.import_module(f"vpu.{_HOMES[name]}"), name)
