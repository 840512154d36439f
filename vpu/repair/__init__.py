"""Rescue a model from FP16's narrow range. Graph to graph, so that it serves either backend."""

from vpu.repair.edits import Change
from vpu.repair.search import Repair, repair

__all__ = ["Change", "Repair", "repair"]
