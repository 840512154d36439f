"""A skim over protobuf's wire format that leaves large tensors in the mapped file.

The runtime would copy every payload. So each large one is replaced by its position, and the
runtime decodes the small rest. Only large sub-messages are entered, which keeps the skim cheap.
"""

from typing import TypeAlias

from mo.ir.pages import release

# The fields worth a look: None for a payload, or the route through a sub-message.
Route: TypeAlias = dict[int, "Route | None"]

SPANS_OFFSET = 500_000_000  # added to a lifted field's number; near the top of protobuf's range
MIN_LIFTED_BYTES = 1 << 15  # rules read biases, and each read of the file may map megabytes
MAX_DEPTH = 100  # the runtime's own limit

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


class Malformed(Exception):
    """The bytes are not in the wire format."""


class TooDeep(Malformed):
    """Messages are nested beyond MAX_DEPTH."""


class Truncated(Malformed):
    """The data ends inside a field."""

    def __init__(self, needed: int) -> None:
        self.needed = needed


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        if at >= len(data):
            raise Truncated(at + 1)
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise Malformed


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def skim(data: memoryview, route: Route) -> bytes:
    """The same message, with each large payload on the route replaced by its start and end."""
    return b"".join(_pieces(data, 0, len(data), route, 0))


def _pieces(data: memoryview, at: int, end: int, route: Route, depth: int) -> list[bytes]:
    if depth > MAX_DEPTH:
        raise TooDeep
    pieces: list[bytes] = []
    kept_from = at
    while at < end:
        start = at
        tag = data[at]
        if tag & 0x87 == _DELIMITED and at + 1 < end and data[at + 1] < 0x80:
            at += 2 + data[at + 1]  # the common case by far: a short node or name
            continue
        tag, at = read_varint(data, at)
        number, kind = tag >> 3, tag & 7
        if kind != _DELIMITED:
            if depth and number in route:
                break  # numbers stored one by one, perhaps millions: leave them to the runtime
            at = _skip_scalar(data, at, kind)
            continue
        size, body = read_varint(data, at)
        at = body + size
        if size < MIN_LIFTED_BYTES or number not in route or at > end:
            continue
        inner = route[number]
        if inner is None:
            number, replacement = number + SPANS_OFFSET, [varint(body), varint(at)]
            release(data[body:at])
        elif inner:
            replacement = _pieces(data, body, at, inner, depth + 1)
        else:
            continue
        header = varint(number << 3 | _DELIMITED) + varint(sum(map(len, replacement)))
        pieces += (bytes(data[kept_from:start]), header, *replacement)
        kept_from = at
    if at > end:
        raise Malformed if depth else Truncated(at)
    pieces.append(bytes(data[kept_from:end]))
    return pieces


def _skip_scalar(data: memoryview, at: int, kind: int) -> int:
    if kind == _VARINT:
        return read_varint(data, at)[1]
    if kind in (_FIXED32, _FIXED64):
        return at + (4 if kind == _FIXED32 else 8)
    raise Malformed
