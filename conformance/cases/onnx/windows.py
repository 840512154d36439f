"""The geometries that the cases of convolutions and pools share."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Geometry(NamedTuple):
    sizes: tuple[int, ...]
    kernel: tuple[int, ...]
    attributes: dict[str, Any]

    def image(self, channels: int, batch: int = 1) -> tuple[int, ...]:
        return batch, channels, *self.sizes


def _at(sizes: tuple[int, ...], kernel: tuple[int, ...], **attributes: Any) -> Geometry:
    return Geometry(sizes, kernel, attributes)


def geometries() -> Iterator[Geometry]:
    """Undilated windows over one to three axes, with every kind of stride and padding."""
    yield _at((6, 7), (1, 1))
    yield _at((7, 6), (1, 1), strides=[2, 2])
    yield _at((8, 8), (2, 2), strides=[2, 2])
    yield _at((7, 9), (2, 2), strides=[2, 2])
    yield _at((6, 7), (3, 3))
    yield _at((6, 7), (3, 3), pads=[1, 1, 1, 1])
    yield _at((8, 7), (3, 3), strides=[2, 2])
    yield _at((8, 7), (3, 3), strides=[2, 2], pads=[1, 1, 1, 1])
    yield _at((8, 8), (3, 3), strides=[2, 2], pads=[0, 0, 1, 1])
    yield _at((7, 8), (3, 2), strides=[1, 2], pads=[2, 0, 1, 1])
    yield _at((5, 9), (1, 5), pads=[0, 2, 0, 2])
    yield _at((9, 8), (5, 5), strides=[3, 3], pads=[2, 2, 2, 2])
    yield _at((9, 10), (2, 2), strides=[3, 4])
    yield _at((4, 5), (4, 5))
    yield _at((2, 2), (3, 3), pads=[1, 1, 1, 1])
    for auto_pad in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield _at((6, 7), (2, 3), auto_pad=auto_pad)
        yield _at((8, 7), (3, 4), strides=[2, 2], auto_pad=auto_pad)
    yield _at((9,), (3,))
    yield _at((10,), (4,), strides=[3], pads=[1, 2])
    yield _at((4, 5, 4), (2, 2, 2), strides=[2, 1, 2])
    yield _at((4, 4, 5), (3, 2, 3), pads=[1, 0, 1, 1, 1, 0])


def dilated() -> Iterator[Geometry]:
    yield _at((8, 9), (3, 3), dilations=[2, 2])
    yield _at((7, 7), (3, 3), dilations=[2, 2], pads=[2, 2, 2, 2])
    yield _at((9, 10), (2, 3), dilations=[3, 1], strides=[2, 2], pads=[1, 0, 0, 1])
    yield _at((12,), (3,), dilations=[3], strides=[2])
    yield _at((5, 5, 5), (2, 2, 2), dilations=[2, 1, 2])


def open_axes(geometry: Geometry) -> range:
    """The spatial axes, for a case that leaves them dynamic."""
    return range(2, 2 + len(geometry.sizes))
