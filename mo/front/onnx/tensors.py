"""ONNX tensors as arrays, in every form of storage, and with no copy where the form allows."""

import os
from pathlib import Path

import numpy as np

from mo.errors import ModelError, Unsupported
from mo.formats.files import map_file
from mo.formats.onnx_schema import ELEMENT_TYPES
from mo.formats.protobuf import Decoded, Message
from mo.ir import Array, DType
from mo.ir.limits import check_storable
from mo.ir.packing import packed_size, unpack

_FOREIGN_TYPES = {
    8: "strings",
    14: "complex64",
    15: "complex128",
    18: "float8e4m3fnuz",
    20: "float8e5m2fnuz",
    26: "int2",
    27: "float6e2m3",
    28: "float6e3m2",
}
# Every other type is kept in int32_data, the floats among them as bit patterns.
_NUMBER_FIELDS = {
    DType.f32: "float_data",
    DType.f64: "double_data",
    DType.i64: "int64_data",
    DType.u32: "uint64_data",
    DType.u64: "uint64_data",
}
_EXTERNAL = 1


def element_type(code: int) -> DType:
    """The type that a TensorProto.DataType number stands for."""
    if code not in ELEMENT_TYPES:
        name = _FOREIGN_TYPES.get(code, f"ONNX's type number {code}")
        raise Unsupported(f"the IR has no element type for {name}")
    return ELEMENT_TYPES[code]


class Storage:
    """Where a model's tensors lie: in its own file, or in others in its folder."""

    def __init__(self, document: Decoded, path: Path | None = None) -> None:
        self._document = document
        self._path = path
        self._files: dict[str, memoryview] = {}

    def dense(self, tensor: Message) -> Array:
        dtype, shape = element_type(tensor.data_type), tuple(tensor.dims)
        if tensor.HasField("segment"):
            raise Unsupported(f'the tensor "{tensor.name}" is stored in segments')
        if any(size < 0 for size in shape):
            raise ModelError(f'the tensor "{tensor.name}" has the shape {list(shape)}')
        size = packed_size(dtype, shape)
        data = self._bytes(tensor, dtype, size)
        if len(data) != size:
            raise ModelError(
                f'the tensor "{tensor.name}" has {len(data):,} bytes, '
                f"but {dtype}{list(shape)} takes {size:,}",
                hint="export or download the model again",
            )
        return unpack(data, dtype, shape)

    def sparse(self, tensor: Message) -> Array:
        values, indices = self.dense(tensor.values), self.dense(tensor.indices)
        shape = tuple(tensor.dims)
        check_storable(shape)
        try:
            result = np.zeros(shape, values.dtype)
            if indices.ndim == 1:
                result.reshape(-1)[indices] = values
            else:
                result[tuple(indices.T)] = values
        except (IndexError, ValueError) as error:
            name = tensor.values.name
            raise ModelError(f'the sparse tensor "{name}" is damaged: {error}') from None
        return result

    def _bytes(self, tensor: Message, dtype: DType, size: int) -> memoryview:
        if tensor.data_location == _EXTERNAL:
            return self._external(tensor, size)
        if raw := self._document.payload(tensor, "raw_data"):
            return raw
        numbers = self._document.numbers(tensor, _NUMBER_FIELDS.get(dtype, "int32_data"))
        if numbers.itemsize != dtype.numpy.itemsize:
            numbers = numbers.astype(f"<u{dtype.numpy.itemsize}")
        return numbers.view(np.uint8).data

    def _external(self, tensor: Message, size: int) -> memoryview:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        offset, length = entries.get("offset") or "0", entries.get("length") or str(size)
        if not location or "\0" in location or not (offset.isdecimal() and length.isdecimal()):
            raise ModelError(f'the tensor "{tensor.name}" has a damaged external location')
        if size == 0:
            return memoryview(b"")
        if location not in self._files:
            self._files[location] = map_file(self._beside_model(location))
        data, end = self._files[location], int(offset) + int(length)
        if end > len(data):
            raise ModelError(
                f'"{location}" is cut short: it has {len(data):,} bytes, '
                f'but the tensor "{tensor.name}" ends at {end:,}',
                hint="export or download the model again",
            )
        return data[int(offset) : end]

    def _beside_model(self, location: str) -> Path:
        """A model names its own weights, and must not get any other file copied into the IR."""
        if self._path is None:
            raise ModelError(
                f'the weights are in "{location}", but a model in memory has no folder',
                hint="pass the path of the model's file",
            )
        path = self._path.parent / location.replace("\\", "/")
        # Download caches keep a model as links into one folder of blobs, so that counts too.
        folders = os.path.realpath(self._path.parent), Path(os.path.realpath(self._path)).parent
        target = Path(os.path.realpath(path))
        is_inside = target.is_relative_to(folders[0]) or (
            target.parent == folders[1] and os.path.islink(path)
        )
        if Path(location).is_absolute() or not is_inside:
            raise ModelError(
                f'the external data "{location}" is outside the model\'s folder',
                hint="put the file beside the model, and name it by a relative path",
            )
        if not os.path.exists(target):
            raise ModelError(
                f'the external data "{location}" is missing',
                hint=f"copy it to {self._path.parent}, beside the model",
            )
        return target
