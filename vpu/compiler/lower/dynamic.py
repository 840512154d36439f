"""Shapes that are known only at run time, after NonZero and NonMaxSuppression.

Such a tensor has the memory and the strides of its upper bound. Earlier steps compute its sizes.
Only the forms of `mo.target.padding.direct` arrive here: all others have been padded.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from mo import ops
from mo.ir import Node, Op
from mo.ir.types import FP16_MAX
from vpu.compiler.lower.context import Lowering, lowers_dynamic
from vpu.compiler.lower.movement import axis_in
from vpu.compiler.program import S32, Operation, Reshape, Shape, Tensor, Transpose, constant
from vpu.compiler.sequencer import integers, with_size
from vpu.hardware import nms_scratch
from vpu.stages import movement as stages
from vpu.stages.convolution import GEMM
from vpu.stages.detection import StaticShapeNMS
from vpu.stages.elementwise import Prod, Sum

#: A fixed size, or an axis of a tensor.
Size: TypeAlias = int | tuple[Tensor, int]

# Times a box's centre and size, this gives its corners.
_TO_CORNERS = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2))


def _sizes(b: Lowering, x: Tensor) -> Tensor:
    return integers(x.shape) if x.dims is None else b.sizes[x.dims]


def _dims(b: Lowering, sizes: Tensor) -> Tensor:
    dims = b(stages.Gather(0), sizes, integers(reversed(range(sizes.size))))
    b.sizes[dims] = sizes
    return dims


def _made(b: Lowering, op: Operation, inputs: list[Tensor], bound: Shape, sizes: Tensor) -> Tensor:
    y = Tensor(bound, inputs[0].dtype, dims=_dims(b, sizes))
    b.step(op, inputs, [y])
    return y


def _picked(b: Lowering, op: Operation, inputs: list[Tensor], shape: Sequence[Size]) -> Tensor:
    """A step whose result has sizes picked from those of its inputs."""
    bound = tuple(size if isinstance(size, int) else size[0].shape[size[1]] for size in shape)
    sources = list(dict.fromkeys(size[0] for size in shape if not isinstance(size, int)))
    starts = {x: sum(before.rank for before in sources[:at]) for at, x in enumerate(sources)}
    table = [_sizes(b, x) for x in sources]
    fixed = sum(x.rank for x in sources)
    if any(isinstance(size, int) for size in shape):
        table.append(integers(bound))
    picks = integers(
        fixed + axis if isinstance(size, int) else starts[size[0]] + size[1]
        for axis, size in enumerate(shape)
    )
    sizes = b(stages.Gather(0), b.concat(table, 0), picks, shape=picks.shape)
    return _made(b, op, inputs, bound, sizes)


def _axes(x: Tensor) -> list[Size]:
    return [(x, axis) for axis in range(x.rank)]


@lowers_dynamic(ops.NonZero)
def non_zero(b: Lowering, op: ops.NonZero, node: Node) -> Tensor:
    x = b.get(node.inputs[0])
    indices, sizes = Tensor((x.rank, x.size), S32), Tensor((2,), S32)
    b.step(stages.NonZero(), [x], [indices, sizes])
    indices.dims = _dims(b, sizes)
    return indices


@lowers_dynamic(ops.NonMaxSuppression)
def non_max_suppression(b: Lowering, op: ops.NonMaxSuppression, node: Node) -> list[Tensor | None]:
    boxes, scores = map(b.real, node.inputs[:2])
    batch, classes, count = scores.shape
    limits = [integers([0]), constant(np.zeros(1)), constant(np.zeros(1))]
    for index, value in enumerate(node.inputs[2:5]):
        limit = b.reshape(b.get(value, limits[index].dtype), (1,))
        if limit.data is not None:  # "no limit" is often written as a huge number
            largest = FP16_MAX if index else count
            limit = constant(limit.data.clip(-largest, largest), limit.dtype)
        limits[index] = limit
    most = min(node.inputs[2].ints()[0], count)
    indices, sizes = Tensor((batch * classes * most, 3), S32), Tensor((2,), S32)
    scratch = nms_scratch(count, b.settings.shave_count)
    if op.box_encoding == "center":  # only corners have been checked against a reference
        corners = b(GEMM(), b.reshape(boxes, (batch * count, 4)), constant(_TO_CORNERS))
        boxes = b.reshape(corners, boxes.shape)
    stage = StaticShapeNMS(center_boxes=False, has_tmp=bool(scratch))
    b.step(stage, [boxes, scores, *limits], [indices, sizes], scratch)
    indices.dims = _dims(b, sizes)
    return [indices, None, b.part(sizes, 0, 0)]


@lowers_dynamic(ops.ShapeOf)
def shape_of(b: Lowering, op: ops.ShapeOf, node: Node) -> Tensor:
    return _sizes(b, b.tensors[node.inputs[0]])


@lowers_dynamic(ops.Transpose)
def transpose(b: Lowering, op: ops.Transpose, node: Node) -> Tensor:
    x, axes = b.get(node.inputs[0]), node.inputs[1].ints()
    return _picked(b, Transpose(axes), [x], [(x, axis) for axis in axes])


@lowers_dynamic(ops.Squeeze, ops.Unsqueeze)
def squeeze(b: Lowering, op: Op, node: Node) -> Tensor:
    x = b.get(node.inputs[0])
    rank = max(x.rank, node.outputs[0].rank)
    listed = {axis % rank for axis in node.inputs[1].ints()}
    if isinstance(op, ops.Squeeze):
        shape = [size for axis, size in enumerate(_axes(x)) if axis not in listed]
    else:
        kept = iter(_axes(x))
        shape = [1 if axis in listed else next(kept) for axis in range(rank)]
    return _picked(b, Reshape(), [x], shape or [1])


@lowers_dynamic(ops.Concat)
def concat(b: Lowering, op: ops.Concat, node: Node) -> Tensor:
    dtype = b.natural_type(node.inputs[0])
    parts = [b.get(value, dtype) for value in node.inputs if value.type.size != 0]
    first, axis = parts[0], op.axis % parts[0].rank
    sizes, along = _sizes(b, first), integers(at == axis for at in range(first.rank))
    for part in parts[1:]:
        sizes = b(Sum(), sizes, b(Prod(), _sizes(b, part), along))
    bound = with_size(first.shape, axis, sum(part.shape[axis] for part in parts))
    return _made(b, stages.Concat(axis, len(parts)), parts, bound, sizes)


@lowers_dynamic(ops.Gather)
def gather(b: Lowering, op: ops.Gather, node: Node) -> Tensor:
    x, indices = b.get(node.inputs[0]), b.get(node.inputs[1])
    axis = axis_in(node.inputs[2], x.rank)
    before, after = _axes(x)[:axis], _axes(x)[axis + 1 :]
    y = _picked(b, stages.Gather(axis), [x, indices], [*before, *_axes(indices), *after])
    if node.inputs[1].rank or y.rank == 1:
        return y
    return _picked(b, Reshape(), [y], [size for at, size in enumerate(_axes(y)) if at != axis])


@lowers_dynamic(ops.GatherND)
def gather_nd(b: Lowering, op: ops.GatherND, node: Node) -> Tensor:
    x, indices = b.get(node.inputs[0]), b.get(node.inputs[1])
    depth = node.inputs[1].shape[-1]
    return _picked(b, stages.GatherND(), [x, indices], [*_axes(indices)[:-1], *_axes(x)[depth:]])
