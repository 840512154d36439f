"""Generated graphs for the rewrites, and the property that each rewrite must have."""

from conformance.strategies.drawing import Drawing
from conformance.strategies.registry import cases_for

__all__ = ["Drawing", "cases_for"]
