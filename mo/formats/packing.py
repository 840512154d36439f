"""Elements narrower than a byte, as files hold them: several to a byte, the first one lowest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any], bits: int) -> NDArray[np.uint8]:
    """`array` holds one element in the low bits of each byte."""
    spread = np.unpackbits(array.reshape(-1, 1).view(np.uint8), axis=1, bitorder="little")
    return np.packbits(spread[:, :bits], bitorder="little")


def unpack(data: bytes | memoryview, bits: int, count: int) -> NDArray[np.uint8]:
    spread = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits, bitorder="little")
    return np.packbits(spread.reshape(count, bits), axis=1, bitorder="little").reshape(count)
