"""Building one random ONNX graph: tensors of known type, and the constants rewrites look for."""

import functools
import random
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from conformance.strategies.tensors import tensor
from mo.ir import Array

T = TypeVar("T")

DataType: TypeAlias = np.dtype[Any]

FLOAT, INT64, BOOL = np.dtype(np.float32), np.dtype(np.int64), np.dtype(np.bool_)

_TELLING = (0, 0, 1, 1, 1, -1, -1, 2, 2, 0.5, 0.5, -0.5, -2, 3, 6, 0.25, 1.5, 0.1, 41)
_NEARLY = (1e-9, 1e-9, 1e-12, 1e-7, 1e-5, 1e-3, 1.001, 0.9995)
_LARGEST = 4096  # elements in a tensor


class Misfit(Exception):
    """These draws give no valid node. The caller tries others."""


class Tensor(NamedTuple):
    name: str
    dtype: DataType
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"


#: A tensor, nothing, an array, a list of int64, or a number of the first tensor's type.
Operand: TypeAlias = Tensor | Array | list[int] | float | None


def type_proto(dtype: DataType, shape: Sequence[int | str]) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)


@functools.cache
def schema(op: str, opset: int) -> onnx.defs.OpSchema:
    return onnx.defs.get_schema(op, opset)


class Sampler:
    def __init__(self, rng: random.Random, opset: int) -> None:
        self.rng = rng
        self.arrays = np.random.default_rng(rng.getrandbits(32))
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[Tensor] = []
        self.results: list[Tensor] = []  # those whose shape is known, which others may read
        self.constants: dict[str, Array] = {}
        self.tensors: dict[str, Tensor] = {}
        #: Operands for the next node, whatever its recipe draws. This makes near twins.
        self.imposed: list[Operand] | None = None

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def maybe(self, *options: T) -> T | None:
        """An attribute's value, or None to leave it at its default."""
        return None if self.chance(0.35) else self.pick(*options)

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.rng.randint(low, high) for _ in range(count)]

    def order(self, rank: int) -> list[int]:
        return self.rng.sample(range(rank), rank)

    def axis(self, rank: int) -> int:
        if not rank:
            raise Misfit
        return self.rng.randrange(rank) - rank * self.chance(0.3)

    def axes(self, rank: int) -> list[int]:
        picked = self.order(rank)[: self.pick(1, 1, 2, rank)]
        if self.chance(0.7):
            picked.sort()
        return [axis - rank * self.chance(0.2) for axis in picked]

    def shape(self, rank: int) -> tuple[int, ...]:
        """Equal sizes let a wrong axis pass unnoticed by shape inference; ones invite shortcuts."""
        sizes = self.pick((2, 3, 4, 5), (2, 3, 4, 5), (3,), (4,), (1, 2, 4), (1, 1, 3))
        shape = [self.pick(*sizes) for _ in range(rank)]
        if rank > 3 and self.chance(0.7):
            shape[0] = self.pick(1, 1, 2)
        return tuple(shape)

    def input(self, shape: Sequence[int], dtype: DataType) -> Tensor:
        self.inputs.append(self._named(f"x{len(self.inputs)}", dtype, shape))
        return self.inputs[-1]

    def constant(self, content: Any, dtype: DataType | None = None) -> Tensor:
        """Equal constants are often one initializer, as exporters make them."""
        array = np.asarray(content).astype(dtype or np.asarray(content).dtype)
        for name, other in self.constants.items():
            alike = (other.dtype, other.shape) == (array.dtype, array.shape)
            if alike and other.tobytes() == array.tobytes() and self.chance(0.5):
                return self.tensors[name]
        name = f"c{len(self.constants)}"
        self.constants[name] = array
        return self._named(name, array.dtype, array.shape)

    def number(self, dtype: DataType) -> float:
        """One of the numbers that rewrites look for, or one that they mistake for it."""
        if dtype.kind == "f":
            return float(self.pick(*(_NEARLY if self.chance(0.2) else _TELLING)))
        return self.pick(0, 1, 1, 2, 3, -1 if dtype.kind == "i" else 5)

    def weights(self, shape: Sequence[int], dtype: DataType) -> Tensor:
        """Mostly a new constant; at times one that is in use, or an input."""
        wanted = dtype, tuple(shape)
        fitting = [name for name, a in self.constants.items() if (a.dtype, a.shape) == wanted]
        if fitting and self.chance(0.2):
            return self.tensors[self.pick(*fitting)]
        if self.chance(0.06):
            return self.input(shape, dtype)
        if self.chance(0.06):
            return self.constant(np.full(shape, self.number(dtype)), dtype)
        return self.constant(tensor(self.arrays, shape, dtype))

    def broadcast_shape(self, x: Tensor) -> tuple[int, ...]:
        """A shape that broadcasts to x's: one number for each channel, row, column or element."""
        axis = self.pick(1, 1, x.rank - 1, self.rng.randrange(x.rank or 1), None)
        shape = tuple(size if axis in (index, None) else 1 for index, size in enumerate(x.shape))
        while shape[:1] == (1,) and self.chance(0.6):
            shape = shape[1:]
        return shape

    def scalar(self, x: Tensor, number: float) -> Tensor:
        rank = self.pick(0, 0, 0, 0, 1, x.rank, x.rank + 1, x.rank + 2)
        return self.constant(np.full((1,) * rank, number), x.dtype)

    def partner(self, x: Tensor) -> Tensor:
        """A second operand for an element-wise op."""
        kind = self.rng.choices(("scalar", "weights", "filled", "old", "input"), (9, 4, 1, 4, 2))[0]
        if kind == "scalar":
            return self.scalar(x, self.number(x.dtype))
        if kind == "weights":
            return self.weights(self.broadcast_shape(x), x.dtype)
        if kind == "filled":
            shape = self.pick(x.shape, (2, *x.shape), tuple(max(size, 2) for size in x.shape))
            return self.constant(np.full(shape, self.number(x.dtype)), x.dtype)
        if kind == "old":
            return self.pick(*(t for t in [x, *self.inputs, *self.results] if _broadcasts(t, x)))
        return self.input(self.pick(x.shape, self.broadcast_shape(x)), x.dtype)

    def __call__(
        self,
        op: str,
        /,
        *operands: Operand,
        results: int = 1,
        gives: Sequence[int] | None = None,
        **attributes: Any,
    ) -> Tensor:
        """Add a node, and give its first result. `gives` is a shape that inference cannot find."""
        given, self.imposed = self.imposed or operands, None
        dtype = next((t.dtype for t in given if isinstance(t, Tensor)), FLOAT)
        names = [self._name_of(operand, dtype) for operand in given]
        while names and not names[-1]:
            names.pop()
        index, known = len(self.nodes), schema(op, self.opset).attributes
        outputs = [f"t{index}_{n}" if n else f"t{index}" for n in range(results)]
        present = {key: value for key, value in attributes.items() if key in known}
        return self.add(helper.make_node(op, names, outputs, f"{op}_{index}", **present), gives)

    def add(self, node: onnx.NodeProto, gives: Sequence[int] | None = None) -> Tensor:
        operands = [self.tensors[name] for name in node.input if name]
        types = {t.name: type_proto(t.dtype, t.shape) for t in operands}
        small = (t.name for t in operands if t.name in self.constants and t.rank < 2)
        data = {name: numpy_helper.from_array(self.constants[name], name) for name in small}
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema(node.op_type, self.opset), node, types, data
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            raise Misfit from None
        made = []
        for name in node.output:
            type = found.get(name, onnx.TypeProto()).tensor_type
            fixed = type.HasField("shape") and all(d.HasField("dim_value") for d in type.shape.dim)
            shape = [dim.dim_value for dim in type.shape.dim] if gives is None else gives
            if not type.elem_type or (fixed and not 0 < np.prod(np.maximum(shape, 0)) <= _LARGEST):
                raise Misfit
            result = self._named(name, helper.tensor_dtype_to_np_dtype(type.elem_type), shape)
            made += [result] if fixed or gives is not None else []
        return self.append(node, made)

    def append(self, node: onnx.NodeProto, readable: Sequence[Tensor]) -> Tensor:
        self.nodes.append(node)
        self.results += readable
        self.tensors.update((result.name, result) for result in readable)
        return self.tensors[node.output[0]]

    def _named(self, name: str, dtype: DataType, shape: Sequence[int]) -> Tensor:
        self.tensors[name] = Tensor(name, dtype, tuple(shape))
        return self.tensors[name]

    def _name_of(self, operand: Operand, dtype: DataType) -> str:
        if operand is None or isinstance(operand, Tensor):
            return operand.name if operand else ""
        if isinstance(operand, np.ndarray):
            return self.constant(operand).name
        return self.constant(operand, INT64 if isinstance(operand, list) else dtype).name


def _broadcasts(a: Tensor, b: Tensor) -> bool:
    pairs = zip(reversed(a.shape), reversed(b.shape), strict=False)
    return a.dtype == b.dtype and all(m == n or 1 in (m, n) for m, n in pairs)
