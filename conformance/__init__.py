"""Check that a converted or compiled model still computes what the original does."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conformance.checking.checker import assert_conforms, check
    from conformance.report import Culprit, Report

__all__ = ["Culprit", "Report", "assert_conforms", "check"]

# Loaded on first use, so that the pytest plugin and `--help` start at once.
_HOMES = {
    "Culprit": "report",
    "Report": "report",
    "assert_conforms": "checking.checker",
    "check": "checking.checker",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'conformance' has no attribute {name!r}")
    return getattr(importlib.import_module(f"conformance.{_HOMES[name]}"), name)
