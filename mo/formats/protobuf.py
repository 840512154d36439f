"""Protocol buffers, decoded by the `protobuf` runtime from short field tables of our own.

A table lists messages and enums. Each indented line is one field or some enum values:

    message Tensor
        1 dims int64[]                  # repeated
        2 name string = unnamed         # with a default
        3 raw bytes lifted              # large ones stay in the mapped file
        4 count int32 oneof:size
        5 notes map<string,Note>
    enum Kind
        DENSE=0 SPARSE=1

Every singular field answers `HasField`. Binary files may hold fields that the table lacks; in
text they are an error, since there they are usually misspellings.
"""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from mo.errors import ModelError
from mo.formats import wire
from mo.ir import Array

Message: TypeAlias = Any  # the classes are made at run time

_Field = descriptor_pb2.FieldDescriptorProto

_SCALARS = {
    name.removeprefix("TYPE_").lower(): code
    for name, code in _Field.Type.items()
    if name not in ("TYPE_ENUM", "TYPE_MESSAGE", "TYPE_GROUP")
}
_NUMPY_TYPES = {
    _Field.TYPE_FLOAT: "<f4",
    _Field.TYPE_DOUBLE: "<f8",
    _Field.TYPE_INT32: "<i4",
    _Field.TYPE_INT64: "<i8",
    _Field.TYPE_UINT32: "<u4",
    _Field.TYPE_UINT64: "<u8",
    _Field.TYPE_BOOL: "?",
}
_SPANS_SUFFIX = "_spans"


class Decoded(NamedTuple):
    """A message, and the file that its lifted fields still lie in."""

    root: Message
    data: memoryview = memoryview(b"")

    def payload(self, message: Message, field: str) -> memoryview:
        """A `bytes lifted` field of any message under the root, without a copy."""
        pieces = self._lifted(message, field)
        return pieces[-1] if pieces else memoryview(getattr(message, field))

    def numbers(self, message: Message, field: str) -> Array:
        """A repeated numeric field as an array: a view, perhaps unaligned, if it was lifted."""
        dtype = np.dtype(_NUMPY_TYPES[message.DESCRIPTOR.fields_by_name[field].type])
        pieces = self._lifted(message, field)
        if not pieces:
            return np.array(getattr(message, field), dtype)
        if any(len(piece) % dtype.itemsize for piece in pieces):
            raise ModelError(f"the file is damaged: {field} ends in the middle of a number")
        arrays = [np.frombuffer(piece, dtype) for piece in pieces]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def _lifted(self, message: Message, field: str) -> list[memoryview]:
        spans = list(getattr(message, field + _SPANS_SUFFIX, ()))
        if spans and len(getattr(message, field)):
            # The order of the parts is lost, and no real writer mixes them.
            raise ModelError(f"the file is damaged: {field} is given twice in one tensor")
        return [self.data[start:end] for start, end in zip(spans[::2], spans[1::2], strict=False)]


class Schema:
    """The message classes of one table, built on first use: `schema["Tensor"](name="x")`."""

    def __init__(self, package: str, table: str) -> None:
        self._package = package
        self._table = table

    def __getitem__(self, name: str) -> Message:
        descriptor = self._pool.FindMessageTypeByName(f"{self._package}.{name}")
        return message_factory.GetMessageClass(descriptor)

    def enum_names(self, name: str) -> dict[int, str]:
        descriptor = self._pool.FindEnumTypeByName(f"{self._package}.{name}.Enum")
        return {value.number: value.name for value in descriptor.values}

    def decode(self, name: str, data: memoryview, source: object, *, lift: bool = True) -> Decoded:
        """Read the binary format. `source` names the file in errors."""
        root = self[name]()
        hint = "export or download it again"
        try:
            root.ParseFromString(wire.skim(data, self._routes[name] if lift else {}))
        except wire.Truncated as error:
            raise ModelError(
                f"{source}: the file is cut short, or is no {self._package} {name}: "
                f"it has {len(data):,} bytes and needs at least {error.needed:,}",
                hint=hint,
            ) from None
        except wire.TooDeep:
            raise ModelError(f"{source}: nested more than {wire.MAX_DEPTH} levels deep") from None
        except (wire.Malformed, DecodeError, UnicodeDecodeError):
            raise ModelError(
                f"{source}: the file is damaged, nested too deeply, or no {self._package} {name}",
                hint=hint,
            ) from None
        return Decoded(root, data)

    def parse_text(self, name: str, text: str, source: object) -> Decoded:
        """Read the text format. `source` names the file in errors."""
        from google.protobuf import text_format

        root = self[name]()
        try:
            text_format.Parse(text, root)
        except RecursionError:
            raise ModelError(f"{source}: the text is nested too deeply") from None
        except (text_format.Error, ValueError, TypeError, OverflowError) as error:
            raise ModelError(f"{source}:{shortened(str(error))}") from None
        return Decoded(root)

    @functools.cached_property
    def _blocks(self) -> dict[tuple[str, str], list[list[str]]]:
        """The words of each line under each heading, such as ("message", "Tensor")."""
        blocks: dict[tuple[str, str], list[list[str]]] = {}
        lines: list[list[str]] = []
        for line in self._table.splitlines():
            words = line.partition("#")[0].split()
            if words and words[0] in ("message", "enum"):
                lines = blocks[words[0], words[1]] = []
            elif words:
                lines.append(words)
        return blocks

    @functools.cached_property
    def _pool(self) -> Any:
        # Editions give what proto2 and proto3 each half do: presence, defaults, checked UTF-8,
        # and enums that keep a value they do not know.
        file = descriptor_pb2.FileDescriptorProto(
            name=f"{self._package}.proto",
            package=self._package,
            syntax="editions",
            edition=descriptor_pb2.EDITION_2023,
        )
        for (kind, name), lines in self._blocks.items():
            message = file.message_type.add(name=name)
            if kind == "enum":
                _add_enum(message, [word for words in lines for word in words])
            else:
                for words in lines:
                    self._add_field(message, words)
        pool = descriptor_pool.DescriptorPool()
        pool.AddSerializedFile(file.SerializeToString())
        return pool

    def _add_field(self, message: descriptor_pb2.DescriptorProto, words: list[str]) -> None:
        number, name, kind, *options = words
        field = message.field.add(name=name, number=int(number), label=_Field.LABEL_OPTIONAL)
        if kind.endswith(("[]", ">")):
            field.label = _Field.LABEL_REPEATED
        kind = kind.removesuffix("[]")
        if kind in _SCALARS:
            field.type = _SCALARS[kind]
        elif kind.startswith("map<"):
            key, value = kind[4:-1].split(",")
            entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
            entry.options.map_entry = True
            self._add_field(entry, ["1", "key", key])
            self._add_field(entry, ["2", "value", value])
            field.type = _Field.TYPE_MESSAGE
            field.type_name = f".{self._package}.{message.name}.{entry.name}"
        elif ("enum", kind) in self._blocks:
            field.type, field.type_name = _Field.TYPE_ENUM, f".{self._package}.{kind}.Enum"
        else:
            field.type, field.type_name = _Field.TYPE_MESSAGE, f".{self._package}.{kind}"
        match options:
            case []:
                pass
            case ["=", default]:
                field.default_value = default
            case ["lifted"]:
                spans = [str(field.number + wire.SPANS_OFFSET), name + _SPANS_SUFFIX, "uint64[]"]
                self._add_field(message, spans)
            case [option] if option.startswith("oneof:"):
                group = option.removeprefix("oneof:")
                if all(oneof.name != group for oneof in message.oneof_decl):
                    message.oneof_decl.add(name=group)
                field.oneof_index = len(message.oneof_decl) - 1
            case _:
                raise ValueError(f"bad field in {message.name}: {' '.join(words)}")

    @functools.cached_property
    def _routes(self) -> dict[str, wire.Route]:
        """For each message, the fields that the skim lifts or looks into."""
        messages = {name: lines for (kind, name), lines in self._blocks.items() if kind != "enum"}
        routes: dict[str, wire.Route] = {name: {} for name in messages}
        for name, lines in messages.items():
            for number, _, kind, *options in lines:
                inner = routes.get(kind.removesuffix("[]").removesuffix(">").split(",")[-1])
                if options == ["lifted"]:
                    routes[name][int(number)] = None
                elif inner is not None:
                    routes[name][int(number)] = {2: inner} if kind.startswith("map<") else inner
        return routes


def _add_enum(scope: descriptor_pb2.DescriptorProto, values: list[str]) -> None:
    """Each enum gets a message as its scope, so that two of them may share a value's name."""
    enum = scope.enum_type.add(name="Enum")
    for value in values:
        name, number = value.split("=")
        enum.value.add(name=name, number=int(number))
    if enum.value[0].number != 0:
        enum.options.features.enum_type = descriptor_pb2.FeatureSet.CLOSED  # open ones start at 0


def shortened(message: str, most: int = 300) -> str:
    """The runtime quotes the whole line, which may hold megabytes of weights."""
    return message if len(message) <= most else f"{message[: most // 2]}...{message[-most // 2 :]}"
