"""Convert models to OpenVINO IR."""

from mo.errors import ModelError

__all__ = ["ModelError"]
