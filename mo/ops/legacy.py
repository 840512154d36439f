"""Older versions of ops, which exist only to be written in IR 10."""

from mo.errors import InvalidOp
from mo.ir import Array
from mo.ops.indexing import Gather, GatherND

__all__ = ["Gather1", "GatherND5"]


class Gather1(Gather, opset=1, name="Gather"):
    """Its readers take no batches and no negative indices."""

    def evaluate(self, x: Array, indices: Array, axis: Array) -> Array:
        return super().evaluate(x, _from_the_front(indices), axis)


class GatherND5(GatherND, opset=5, name="GatherND"):
    """Its readers take no negative indices, and flatten the batch axes."""

    def evaluate(self, x: Array, indices: Array) -> Array:
        return super().evaluate(x, _from_the_front(indices))


def _from_the_front(indices: Array) -> Array:
    if (indices < 0).any():
        raise InvalidOp("this version takes no negative indices")
    return indices
