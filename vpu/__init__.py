"""Compile models to Myriad X blobs, and run blobs with no device."""

from vpu.blob import Blob
from vpu.compile import compile_model
from vpu.sim import Silicon, Simulator

__all__ = ["Blob", "Silicon", "Simulator", "compile_model"]
