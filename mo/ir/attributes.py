"""Attribute values: what an op's annotations allow, and when two values are the same."""

import functools
import operator
import types
import typing
from collections.abc import Callable, Hashable
from typing import Any, Literal

import numpy as np

from mo.errors import InvalidOp
from mo.ir.pages import release
from mo.ir.types import Array, DType

_SAMPLED_ELEMENTS = 1024


@functools.cache
def converter(annotation: Any) -> Callable[[Any], Any]:
    """A function that brings a value, or the IR's spelling of it, to the annotated type."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        (present,) = (argument for argument in arguments if argument is not types.NoneType)
        convert = converter(present)
        return lambda value: None if value is None else convert(value)
    if origin is tuple:
        convert = converter(arguments[0])
        return lambda values: tuple(map(convert, _items(values)))
    if origin is Literal:
        return functools.partial(_choice, arguments)
    if origin is np.ndarray:
        return _read_only
    return _SCALARS.get(annotation, lambda value: value)


def _items(values: Any) -> Any:
    if isinstance(values, str):
        return [item.strip() for item in values.split(",") if item.strip()]
    return values


def _choice(choices: tuple[Any, ...], value: Any) -> Any:
    for choice in choices:
        if str(choice).lower() == str(value).lower():
            return choice
    raise InvalidOp(f"{value!r} is not one of {', '.join(map(str, choices))}")


def _read_only(value: Any) -> Array:
    array: Array = np.asarray(value).view()
    array.setflags(write=False)
    return array


def _integer(value: Any) -> int:
    # Some of Intel's tools write whole numbers as "1.0".
    return int(value.removesuffix(".0")) if isinstance(value, str) else operator.index(value)


def _flag(value: Any) -> bool:
    if isinstance(value, str):
        return _choice(("true", "1", "false", "0"), value) in ("true", "1")
    return bool(value)


_SCALARS: dict[Any, Callable[[Any], Any]] = {
    int: _integer,
    float: float,
    bool: _flag,
    str: str,
    DType: lambda value: DType[_choice(tuple(DType.__members__), value)],
}


class Bits:
    """An array as a dictionary key. Equal means the same bytes, so NaN is NaN and -0 is not 0."""

    __slots__ = ("_array", "_hash")

    def __init__(self, array: Array) -> None:
        self._array = array
        # Only the start is hashed: weights may be mapped, and reading them all is the slow part.
        start = array if array.size <= _SAMPLED_ELEMENTS else array.flat[:_SAMPLED_ELEMENTS]
        self._hash = hash((array.shape, array.dtype, start.tobytes()))
        release(array)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bits) or self._hash != other._hash:
            return False
        a, b = self._array, other._array
        return a is b or (a.shape, a.dtype, a.tobytes()) == (b.shape, b.dtype, b.tobytes())


def identity(value: Any) -> Hashable:
    """A key that is equal for two attribute values only if they mean the same."""
    if isinstance(value, np.ndarray):
        return Bits(value)
    if isinstance(value, tuple):
        return tuple(map(identity, value))
    key: Hashable = value.hex() if isinstance(value, float) else value
    return key
