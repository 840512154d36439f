"""Which steps run, and when."""

from collections import defaultdict

from vpu.compiler.program import Program, Step, Tensor
from vpu.stages.sequence import LoopEnd, LoopStart


def remove_dead_steps(program: Program) -> None:
    needed = set(program.outputs.values())
    # A stage refers to the dims of its output even if nothing reads that output.
    needed.update(y.dims for step in program.steps for y in step.outputs if y.dims)
    kept = []
    for step in reversed(program.steps):
        if step.pinned or not needed.isdisjoint(step.outputs):
            needed.update(step.inputs)
            kept.append(step)
    program.steps = kept[::-1]


def deliver_outputs_early(program: Program) -> None:
    """Write each output as soon as it is computed, which frees its scratch memory."""
    outputs = {y for y in program.outputs.values() if y.dims is None}
    waiting: dict[Tensor, list[Step]] = defaultdict(list)
    for step in program.steps:
        if step.y in outputs:
            waiting[step.x].append(step)
    steps, in_loop = [], False
    for step in program.steps:
        in_loop = isinstance(step.op, LoopStart) or (in_loop and not isinstance(step.op, LoopEnd))
        if step.y not in outputs:
            steps.append(step)
            for y in () if in_loop else step.outputs:
                steps += waiting.pop(y, [])
    program.steps = steps + [step for late in waiting.values() for step in late]
