"""Writing a list of steps, for the lowering and for the passes that replace one step by several."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from mo.errors import TooLarge, quoted
from mo.ir.limits import MAX_NODES
from vpu.blob import DataType
from vpu.compiler.layers import Activation
from vpu.compiler.program import (
    S32,
    Crop,
    Join,
    Operation,
    Program,
    Reshape,
    Shape,
    Step,
    Tensor,
    Transpose,
    constant,
)


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def integers(values: Iterable[int]) -> Tensor:
    return constant(np.array(list(values), np.int64), S32)


class Sequencer:
    """Appends steps, each marked with the current `sources`. Views of constants are folded."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.sources: tuple[str, ...] = ()

    def step(
        self, op: Operation, inputs: Sequence[Tensor], outputs: Sequence[Tensor], scratch: int = 0
    ) -> None:
        if len(self.steps) >= MAX_NODES:
            raise TooLarge(
                f"the blob would have over {MAX_NODES:,} stages, by {quoted(self.sources)}",
                hint="a smaller --input_shape or --batch",
            )
        temporary = Tensor((scratch,), DataType.U8) if scratch else None
        self.steps.append(Step(op, list(inputs), list(outputs), self.sources, temporary))

    def __call__(
        self,
        op: Operation,
        *inputs: Tensor,
        shape: Shape | None = None,
        dtype: DataType | None = None,
        scratch: int = 0,
    ) -> Tensor:
        """The one output of a new step, by default shaped and typed like its first input."""
        x = inputs[0]
        y = Tensor(shape or x.shape, x.dtype if dtype is None else dtype)
        if shape is None:
            y.dims = x.dims
        self.step(op, inputs, [y], scratch)
        return y

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        if x.shape == shape:
            return x
        if x.data is not None:
            return constant(x.data.reshape(shape), x.dtype)
        return self(Reshape(), x, shape=shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        if list(axes) == sorted(axes):
            return x
        if x.data is not None:
            return constant(x.data.transpose(axes), x.dtype)
        return self(Transpose(tuple(axes)), x, shape=tuple(x.shape[axis] for axis in axes))

    def crop(self, x: Tensor, start: Shape, shape: Shape) -> Tensor:
        if x.shape == shape:
            return x
        if x.data is not None:
            return constant(x.data[region(start, shape)], x.dtype)
        return self(Crop(start), x, shape=shape)

    def part(self, x: Tensor, axis: int, start: int, size: int = 1) -> Tensor:
        origin = with_size((0,) * x.rank, axis, start)
        return self.crop(x, origin, with_size(x.shape, axis, size))

    def join(self, parts: Sequence[Tensor], starts: Sequence[Shape], shape: Shape) -> Tensor:
        return parts[0] if len(parts) == 1 else self(Join(tuple(starts)), *parts, shape=shape)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        *offsets, total = accumulate((part.shape[axis] for part in parts), initial=0)
        starts = [with_size((0,) * parts[0].rank, axis, offset) for offset in offsets]
        return self.join(parts, starts, with_size(parts[0].shape, axis, total))

    def activate(self, x: Tensor, activation: Activation | None) -> Tensor:
        return x if activation is None else self(activation, x)


def region(start: Shape, shape: Shape) -> tuple[slice, ...]:
    return tuple(slice(first, first + size) for first, size in zip(start, shape, strict=True))


#: Writes the steps that stand for one, and gives their result. None keeps the step as it is.
Expansion: TypeAlias = Callable[[Sequencer, Step], Tensor | None]


def expand(program: Program, expansion: Expansion) -> None:
    out = Sequencer()
    for step in program.steps:
        out.sources = step.sources
        written = len(out.steps)
        result = expansion(out, step)
        if result is None:
            out.steps.append(step)
        elif len(out.steps) > written and out.steps[-1].outputs == [result]:
            out.steps[-1].outputs = step.outputs
        else:
            out.step(Reshape(), [result], step.outputs)
    program.steps = out.steps
