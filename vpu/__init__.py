"""Compile models to Myriad X blobs, and run blobs with no device."""

from vpu.blob import Blob

__all__ = ["Blob"]
