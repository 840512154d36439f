"""Arithmetic on boxes, which are [..., 4] arrays of two corners: low x, y and then high x, y.

`pixel` is 1 where the high corner names the last pixel inside a box, and 0 where it is the edge.
"""

import numpy as np

from mo.ir import Array

HIGH_CORNER = np.array([0, 0, 1, 1], np.float32)


def ranked(scores: Array, limit: int = -1) -> Array:
    """The positions of the best scores, best first; the earlier of equal ones goes first."""
    order = np.argsort(-scores, kind="stable")
    return order if limit < 0 else order[:limit]


def overlaps(box: Array, others: Array, pixel: float = 0) -> Array:
    """Intersection over union of one box with each of the others."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = np.where((sides >= 0).all(1), (sides + pixel).prod(1), 0)
    union = (box[2:] - box[:2] + pixel).prod() + (others[:, 2:] - others[:, :2] + pixel).prod(1)
    return np.where(shared > 0, shared / (union - shared), 0)


def suppress(
    boxes: Array, order: Array, threshold: float, limit: int = -1, pixel: float = 0
) -> Array:
    """Those of `order` whose box overlaps no earlier survivor by more than `threshold`."""
    kept: list[int] = []
    while len(order) and len(kept) != limit:
        kept.append(order[0])
        order = order[1:][overlaps(boxes[order[0]], boxes[order[1:]], pixel) <= threshold]
    return np.array(kept, np.intp)


def moved(boxes: Array, deltas: Array, pixel: float = 0, most_growth: float = np.inf) -> Array:
    """The edges of boxes after a shift by a share of their size and a growth by a logarithm."""
    size = boxes[..., 2:] - boxes[..., :2] + pixel
    centre = deltas[..., :2] * size + (boxes[..., :2] + size / 2)
    half = np.exp(np.minimum(deltas[..., 2:], most_growth)) * size / 2
    return np.concatenate([centre - half, centre + half], -1)


def clipped(boxes: Array, width: float, height: float) -> Array:
    return np.asarray(np.maximum(np.minimum(boxes, np.array([width, height] * 2, boxes.dtype)), 0))


def cell_grid(height: int, width: int) -> Array:
    """The x and y of each cell of a map, row by row, as [cells, 1, 2]."""
    rows, columns = np.indices((height, width), np.float32)
    return np.stack([columns, rows], -1).reshape(-1, 1, 2)


def filled(rows: Array, count: int) -> Array:
    """The first `count` rows, with zeros for any that are missing."""
    result = np.zeros((count, *rows.shape[1:]), rows.dtype)
    result[: len(rows)] = rows[:count]
    return result
