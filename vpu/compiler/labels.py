"""Noting which part of which source tensor each tensor holds, for whoever compares the two."""

from vpu.compiler.program import Held, Join, Program, Reshape
from vpu.compiler.sequencer import region


def label_tensors(program: Program) -> None:
    """A tensor with no name of its own, such as a tile, is labelled by where it ends up."""
    for step in reversed(program.steps):
        for y in step.outputs:
            if y.names and y.dims is None:
                y.held = Held(y.names, y.factor, y.shape, region((0,) * y.rank, y.shape))
        whole = step.y.held if step.outputs else None
        if whole is None:
            continue
        if isinstance(step.op, Reshape):
            step.x.held = whole
        elif isinstance(step.op, Join) and step.y.shape == _extent(whole):
            for x, start in zip(step.inputs, step.op.starts, strict=True):
                corner = (
                    part.start + first for part, first in zip(whole.region, start, strict=True)
                )
                x.held = whole._replace(region=region(tuple(corner), x.shape))


def _extent(held: Held) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in held.region)
