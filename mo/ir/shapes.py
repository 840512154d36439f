"""Arithmetic on shapes that may hold unknown dimensions, for ops to infer with."""

import math
from collections.abc import Iterable

from mo.errors import InvalidOp
from mo.ir.graph import Value
from mo.ir.types import Dim, DType, Shape, shape_text


def product(dims: Iterable[Dim]) -> Dim:
    listed = list(dims)
    if 0 in listed:
        return 0
    return None if None in listed else math.prod(dim for dim in listed if dim is not None)


def total(dims: Iterable[Dim]) -> Dim:
    listed = list(dims)
    return None if None in listed else sum(dim for dim in listed if dim is not None)


def same_dim(what: str, *dims: Dim) -> Dim:
    """The one size that all of `dims` stand for."""
    sizes = {dim for dim in dims if dim is not None}
    if len(sizes) > 1:
        raise InvalidOp(f"{what} differ: {shape_text(dims)}")
    return sizes.pop() if sizes else None


def broadcast(*shapes: Shape) -> Shape:
    """numpy's rule."""
    result = shapes[0]
    for shape in shapes[1:]:
        if shape == result or not shape:
            continue
        extra = len(shape) - len(result)
        dims = []
        for a, b in zip((1,) * extra + result, (1,) * -extra + shape, strict=True):
            if a not in (1, None, b) and b not in (1, None):
                listed = " and ".join(map(shape_text, shapes))
                raise InvalidOp(f"the shapes {listed} do not broadcast")
            dims.append(b if a == 1 or (a is None and b != 1) else a)
        result = tuple(dims)
    return result


def axis_of(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise InvalidOp(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def axes_of(axes: Iterable[int], rank: int) -> tuple[int, ...]:
    counted = tuple(axis_of(int(axis), rank) for axis in axes)
    if len(set(counted)) != len(counted):
        raise InvalidOp(f"an axis is repeated in {list(counted)}")
    return counted


def with_dim(shape: Shape, axis: int, dim: Dim) -> Shape:
    return (*shape[:axis], dim, *shape[axis + 1 :])


def same_dtype(*values: Value) -> DType:
    dtype = values[0].dtype
    for other in values[1:]:
        if other.dtype is not dtype:
            listed = " and ".join(str(value.type) for value in values)
            raise InvalidOp(f"the operands must have one element type, but are {listed}")
    return dtype


def data_dtype(x: Value, *parameters: Value) -> DType:
    """Like `same_dtype`, but FP16 data may have FP32 parameters, as in Model Optimizer's files."""
    spare = DType.f32 if x.dtype is DType.f16 else None
    return same_dtype(x, *(value for value in parameters if value.dtype is not spare))


def require_float(value: Value) -> None:
    if not value.dtype.is_float:
        raise InvalidOp(f"the operand must hold floats, but is {value.type}")


def require_rank(what: str, value: Value, *ranks: int) -> None:
    if value.rank not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise InvalidOp(f"{what} must have rank {wanted}, but is {value.type}")
