"""Check that a converted or compiled model still computes what the original does."""

from typing import TYPE_CHECKING

from mo.lazy import lazy_names

if TYPE_CHECKING:
    from conformance.checking.checker import assert_conforms, check
    from conformance.report import Culprit, Report

__all__ = ["Culprit", "Report", "assert_conforms", "check"]

_HOMES = {
    "Culprit": "report",
    "Report": "report",
    "assert_conforms": "checking.checker",
    "check": "checking.checker",
}

if not TYPE_CHECKING:  # or a type checker would accept any name
    __getattr__ = lazy_names(__name__, _HOMES)
