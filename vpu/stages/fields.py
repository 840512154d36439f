"""Records whose annotations are their byte layout, for the reader and the writer alike.

| Annotation                    | Bytes                                                  |
| ----------------------------- | ------------------------------------------------------ |
| `int`, `bool`, an enum        | one signed word                                        |
| `float`, `Half`               | a float32, a float16                                   |
| `Number`                      | an integer if the stage computes on S32, else a float32|
| another `Fields` class        | its fields, in line                                    |
| `T | None`                    | a word that is 0 or 1, then T if it is 1               |
| `tuple[T, ...]`               | a count, then that many T                              |
| `Annotated[tuple, Exactly(n)]`| n of T and no count                                    |
| `Words`                       | all the words that remain                              |
| `Annotated[T, When(f, ...)]`  | T only if the earlier field f has one of these values  |
"""

import enum
import functools
import struct
import typing
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeAlias, dataclass_transform

from mo.errors import ModelError


class BadField(ModelError):
    """A field of a blob holds what it cannot hold."""


class Exactly(NamedTuple):
    length: int


class When(NamedTuple):
    field: str
    values: tuple[int, ...]


Half: TypeAlias = Annotated[float, "half"]
Number: TypeAlias = Annotated[float, "number"]
Words: TypeAlias = Annotated[tuple[int, ...], "rest"]


class Cursor:
    """Reads values in order, and names the field when the bytes run out."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self.position

    def take(self, size: int, field: str) -> memoryview:
        if not 0 <= size <= self.remaining:
            raise BadField(f"{field} needs {size} bytes, but {self.remaining} remain")
        self.position += size
        return self._data[self.position - size : self.position]

    def word(self, field: str) -> int:
        return int.from_bytes(self.take(4, field), "little", signed=True)

    def words(self, count: int, field: str) -> tuple[int, ...]:
        return tuple(self.take(4 * count, field).cast("i"))

    def bounded(self, field: str, low: int = 0, high: int = 2**31 - 1) -> int:
        value = self.word(field)
        if not low <= value <= high:
            raise BadField(f"{field} is {value}, outside {low} to {high}")
        return value


def pack_words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


@dataclass_transform(frozen_default=True)
class Fields:
    """A frozen record. It stands in for a dataclass, a hundred of which would slow every import."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        kind = type(self)
        names = list(_layout(kind))
        given = dict(zip(names, positional, strict=False), **named)
        if len(given) != len(positional) + len(named) or not given.keys() <= set(names):
            raise TypeError(f"{kind.__name__} takes {', '.join(names) or 'no fields'}")
        for name in names:
            if name not in given and not hasattr(kind, name):
                raise TypeError(f"{kind.__name__} needs {name}")
            self.__dict__[name] = given[name] if name in given else getattr(kind, name)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen; use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.stored_fields())
        return f"{type(self).__name__}({fields})"

    def replace(self, **changes: Any) -> Self:
        return type(self)(**(vars(self) | changes))

    def stored_fields(self) -> Iterator[tuple[str, Any]]:
        """The name and value of each field that takes up bytes, in byte order."""
        for name, hint in _layout(type(self)).items():
            if _is_stored(hint, vars(self)):
                yield name, getattr(self, name)

    def encode(self, *, integers: bool = False) -> bytes:
        hints = _layout(type(self))
        return b"".join(
            _encode(hints[name], value, integers) for name, value in self.stored_fields()
        )

    @classmethod
    def decode(cls, cursor: Cursor, *, integers: bool = False) -> Self:
        values: dict[str, Any] = {}
        for name, hint in _layout(cls).items():
            if _is_stored(hint, values):
                values[name] = _decode(hint, cursor, name, integers)
        return cls(**values)


_LAYOUTS: dict[type, dict[str, Any]] = {}


def _layout(kind: type) -> dict[str, Any]:
    if kind not in _LAYOUTS:
        hints = typing.get_type_hints(kind, include_extras=True).items()
        _LAYOUTS[kind] = {
            name: hint for name, hint in hints if typing.get_origin(hint) is not ClassVar
        }
    return _LAYOUTS[kind]


@functools.cache
def _parts(hint: Any) -> tuple[Any, Any, Any]:
    """An annotation as its outer type, its element type if it has one, and its mark."""
    mark = None
    if typing.get_origin(hint) is Annotated:
        hint, mark = typing.get_args(hint)
    outer = typing.get_origin(hint)
    if outer is None:
        return hint, None, mark
    return tuple if outer is tuple else UnionType, typing.get_args(hint)[0], mark


def _is_stored(hint: Any, earlier: dict[str, Any]) -> bool:
    mark = _parts(hint)[2]
    return not isinstance(mark, When) or earlier[mark.field] in mark.values


def _float_format(mark: object, integers: bool) -> str:
    if mark == "half":
        return "<e"
    return "<i" if mark == "number" and integers else "<f"


def _encode(hint: Any, value: Any, integers: bool) -> bytes:
    kind, element, mark = _parts(hint)
    if kind is UnionType:
        return pack_words(0) if value is None else pack_words(1) + _encode(element, value, integers)
    if kind is tuple:
        if isinstance(mark, Exactly) and len(value) != mark.length:
            raise ValueError(f"{value} should have {mark.length} elements")
        count = pack_words(len(value)) if mark is None else b""
        return count + b"".join(_encode(element, item, integers) for item in value)
    if kind is float:
        form = _float_format(mark, integers)
        return struct.pack(form, int(value) if form == "<i" else value)
    if isinstance(value, Fields):
        return value.encode(integers=integers)
    return pack_words(int(value))


def _decode(hint: Any, cursor: Cursor, name: str, integers: bool) -> Any:
    kind, element, mark = _parts(hint)
    if kind is int:
        return cursor.word(name)
    if kind is bool:
        return bool(cursor.bounded(name, 0, 1))
    if kind is UnionType:
        present = cursor.bounded(f"the flag of {name}", 0, 1)
        return _decode(element, cursor, name, integers) if present else None
    if kind is tuple:
        most = cursor.remaining // 4
        if mark is None:
            count = cursor.bounded(f"the count of {name}", 0, max(most - 1, 0))
        else:
            count = mark.length if isinstance(mark, Exactly) else most
        return tuple(_decode(element, cursor, name, integers) for _ in range(count))
    if kind is float:
        form = _float_format(mark, integers)
        return struct.unpack(form, cursor.take(struct.calcsize(form), name))[0]
    if issubclass(kind, enum.Enum):
        value = cursor.word(name)
        try:
            return kind(value)
        except ValueError:
            raise BadField(f"{name} is {value}, which is no {kind.__name__}") from None
    return kind.decode(cursor, integers=integers)
