"""Placing scratch blocks: on the chip (CMX) for the engine's sake, and the rest in DDR."""

from mo.errors import InternalError
from vpu.blob import Location
from vpu.blob.tensors import CMX_SLICE_SIZE, aligned
from vpu.compiler.arena import Arena, lifetimes
from vpu.compiler.program import Block, Program, Step
from vpu.compiler.strides import fresh
from vpu.compiler.traits import Shaves, on_engine, shave_demand
from vpu.stages.movement import Copy


def allocate_cmx(program: Program) -> None:
    """Keep what the engine reads and writes on the chip, as far as there is room.

    The engine can write only there. Each SHAVE at work needs a slice too, from the other end.
    A block that has to make room is moved to DDR for its whole life: the engine stages that
    wrote it keep its old place as a staging area, so nothing needs to be planned twice.
    """
    chip = _Chip(program)
    for index, step in enumerate(program.steps):
        chip.visit(index, step)
    program.steps = [part for step in program.steps for part in chip.with_staging(step)]


class _Chip:
    """Offsets count down from the top of CMX until `settle` turns them into addresses."""

    def __init__(self, program: Program) -> None:
        self.settings = program.settings
        self.capacity = self.settings.cmx_slices * CMX_SLICE_SIZE
        self.lives = lifetimes(program)
        self.arena = Arena()
        self.resident: dict[Block, int] = {}
        self.staging: dict[Step, int] = {}
        #: What the last step has finished with. Sparing it lets that step run beside the next.
        self.cooling: list[Block] = []
        self.engine_blocks = {
            tensor.home.block
            for step in program.steps
            if on_engine(step)
            for tensor in (step.x, step.y)
            if tensor.home.block.location is Location.BSS
        }

    def visit(self, index: int, step: Step) -> None:
        wanted = [block for block in self.lives.born[index] if block in self.engine_blocks]
        finished = list(self.lives.dying[index])
        if on_engine(step):
            finished += self.place_engine_output(step, wanted)
            self.cool()
        else:
            self.cool()
            self.place_beside_shaves(step, wanted)
        step.free_slices = (self.capacity - self.arena.top) // CMX_SLICE_SIZE
        step.shaves = self.grant(step)
        self.cooling = finished
        if on_engine(step) and step.y.home.block in self.resident:
            self.cool()

    def cool(self) -> None:
        for block in self.cooling:
            if block in self.resident:
                self.arena.release(self.resident.pop(block), block.size)
        self.cooling = []

    def admit(self, block: Block, limit: int) -> bool:
        offset = self.arena.take(block.size, limit)
        if offset is not None:
            self.resident[block] = offset
            self.settle(block, offset)
        return offset is not None

    def settle(self, block: Block, offset: int) -> None:
        block.location, block.offset = Location.CMX, self.capacity - offset - aligned(block.size)

    def evict(self, block: Block) -> None:
        self.arena.release(self.resident.pop(block), block.size)
        block.location = Location.BSS

    def place_engine_output(self, step: Step, born: list[Block]) -> list[Block]:
        """Gives the staging block, if the output's own cannot be on the chip."""
        block, tile = step.y.home.block, fresh(step.y, aligned_rows=True).block
        if block in born and not self.admit(block, self.capacity):
            self.cool()
            self.admit(block, self.capacity)
        if block in self.resident:
            self.staging[step] = self.resident[block]
            return []
        chosen = block if block in born and block.size == tile.size else tile
        while not self.admit(chosen, self.capacity):
            if self.cooling:
                self.cool()
            elif self.resident:
                self.evict(max(self.resident, key=self.lives.last.__getitem__))
            else:
                raise InternalError(f"a tile of {tile.size} bytes does not fit in CMX")
        self.staging[step] = self.resident[chosen]
        return [tile]

    def place_beside_shaves(self, step: Step, born: list[Block]) -> None:
        fewest = {Shaves.NONE: 0, Shaves.ALL: self.settings.shave_count}.get(shave_demand(step), 1)
        limit = self.capacity - fewest * CMX_SLICE_SIZE
        while self.arena.top > limit:
            self.evict(max(self.resident, key=self.resident.__getitem__))
        for block in born:
            self.admit(block, limit)

    def grant(self, step: Step) -> int:
        demand = shave_demand(step)
        if demand is Shaves.FREE and any(
            tensor.home.block in self.engine_blocks for tensor in step.operands()
        ):
            demand = Shaves.TWO
        most = {Shaves.NONE: 0, Shaves.ONE: 1, Shaves.TWO: 2}.get(demand, step.free_slices)
        return min(most, step.free_slices, self.settings.shave_count)

    def with_staging(self, step: Step) -> list[Step]:
        if not on_engine(step) or step.y.home.block.location is Location.CMX:
            return [step]
        y, staged = step.y, step.y.twin()
        staged.place, staged.held = fresh(y, aligned_rows=True), y.held
        self.settle(staged.place.block, self.staging[step])
        step.outputs = [staged]
        return [step, Step(Copy(), [staged], [y], step.sources)]


def allocate_ddr(program: Program) -> None:
    """Outputs are placed before inputs are released, so no stage runs in place."""
    arena = Arena()
    born, dying, _ = lifetimes(program)
    for new, dead in zip(born, dying, strict=True):
        for block in new:
            if block.location is Location.BSS:
                block.offset = arena.take(block.size) or 0
        for block in dead:
            if block.location is Location.BSS:
                arena.release(block.offset, block.size)
    program.bss_size = arena.peak
