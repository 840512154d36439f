"""Older versions of ops, which exist only to be written in IR 10."""

from mo.ops.indexing import Gather, GatherND

__all__ = ["Gather1", "GatherND5"]


class Gather1(Gather, opset=1, name="Gather"):
    """Its readers take no batches and no negative indices."""


class GatherND5(GatherND, opset=5, name="GatherND"):
    """Its readers take no negative indices, and flatten the batch axes."""
