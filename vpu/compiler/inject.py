"""Running a software stage beside the engine stage that it is next to."""

from vpu.blob import Location
from vpu.compiler.program import Block, Program, Step
from vpu.compiler.traits import Shaves, on_engine, shave_demand
from vpu.stages.sequence import LoopEnd, LoopStart

_MOST_SHAVES = 2


def inject(program: Program) -> None:
    steps: list[Step] = []
    for step in program.steps:
        host, guest = (step, steps[-1]) if steps and on_engine(step) else (None, step)
        if host is None and steps:
            host = steps[-1]
        if host is not None and _can_host(host, guest):
            guest.shaves = host.shaves = min(guest.shaves, host.free_slices, _MOST_SHAVES)
            host.guest = guest
            steps[-1] = host
        else:
            steps.append(step)
    program.steps = steps


def _can_host(host: Step, guest: Step) -> bool:
    if not on_engine(host) or host.guest is not None or on_engine(guest):
        return False
    if isinstance(guest.op, LoopStart | LoopEnd) or any(x.dims for x in guest.operands()):
        return False
    if shave_demand(guest) is Shaves.ALL or (guest.shaves and not host.free_slices):
        return False
    return not (_disturbs(host, guest) or _disturbs(guest, host))


def _disturbs(writer: Step, other: Step) -> bool:
    return any(
        _overlap(y.home.block, tensor.home.block)
        for y in writer.outputs
        for tensor in other.operands()
    )


def _overlap(a: Block, b: Block) -> bool:
    """Blocks in DDR have no addresses yet, and will be kept apart."""
    if a.location is b.location is Location.CMX:
        return a.offset < b.offset + b.size and b.offset < a.offset + a.size
    return a is b
