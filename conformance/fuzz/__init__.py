"""Test any rewrite of ONNX models: a function from ModelProto to ModelProto."""

from conformance.fuzz.campaign import FuzzReport, search
from conformance.fuzz.reproducer import load_transform
from conformance.fuzz.testing import assert_preserves, models

__all__ = ["FuzzReport", "assert_preserves", "load_transform", "models", "search"]
