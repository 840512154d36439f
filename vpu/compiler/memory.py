"""Placing scratch blocks: on the chip (CMX) for the NCE's sake, and the rest in DDR."""

from collections import defaultdict

from vpu.blob import Location
from vpu.blob.tensors import aligned
from vpu.compiler.arena import Arena, Timetable, lifetimes
from vpu.compiler.program import Block, Program, Step
from vpu.compiler.strides import fresh
from vpu.hardware import CMX_SLICE_SIZE, nms_slices
from vpu.stages.detection import StaticShapeNMS
from vpu.stages.movement import Copy, GatherElements, Permute
from vpu.stages.nce import HwOperation, MyriadXHwOp
from vpu.stages.traits import Effort, Shaves

# A timetable costs time for each step of each life. This keeps that linear in the program.
_LONGEST_LIFE = 256
_WORTH_SAVING = 16 * 1024
# By the estimate: from these sizes on, more SHAVEs, or an input on the chip, are worth their cost.
_LARGE_PERMUTE = 16_000  # elements
_MANY_PASSES, _MANY_ROWS = 4, 5_000


def shave_demand(step: Step) -> Shaves:
    op = step.op
    if isinstance(op, GatherElements) and op.logical_axis == step.x.rank - 1:
        return Shaves.ALL
    if isinstance(op, StaticShapeNMS) and nms_slices(step.x.shape[1]) == 1:
        return Shaves.ONE
    if isinstance(op, Permute) and step.x.size >= _LARGE_PERMUTE:
        return Shaves.ALL
    return op.traits.shaves


def allocate_cmx(program: Program) -> None:
    """Keep what the NCE writes and reads on the chip, as far as there is room.

    The NCE can write only there, and each SHAVE at work needs a slice. So every step first
    reserves that much at the bottom, and blocks then fill what is left from the top. The NCE
    writes to a block that stays in DDR by way of a staging area and a Copy.
    """
    chip = _Chip(program)
    for block in chip.nce_blocks:
        chip.offer(block)
    program.steps = [part for index in range(len(program.steps)) for part in chip.finish(index)]


class _Chip:
    """The timetable's offsets count down from the top of CMX."""

    def __init__(self, program: Program) -> None:
        self.steps, self.shaves = program.steps, program.settings.shave_count
        self.capacity = program.settings.cmx_slices * CMX_SLICE_SIZE
        self.lives = lifetimes(program)
        self.timetable = Timetable(len(self.steps))
        self.reserved = [self.fewest_shaves(step) * CMX_SLICE_SIZE for step in self.steps]
        #: The steps that need a staging area unless the block is on the chip.
        self.writers: dict[Block, list[int]] = defaultdict(list)
        self.transient: set[Block] = set()
        read = []
        for index, step in enumerate(self.steps):
            if step.on_nce:
                self.reserve_staging(index, step)
                read.append(step.x.home.block)
        # A stage on all the SHAVEs leaves too little room to be worth writing there.
        crowded = {
            y.home.block
            for step in self.steps
            if shave_demand(step) is Shaves.ALL
            for y in step.outputs
        }
        read = [block for block in read if block in self.lives and block not in crowded]
        # What the NCE writes comes first, since each such block saves a Copy.
        self.nce_blocks = dict.fromkeys([*self.writers, *read])

    def fewest_shaves(self, step: Step) -> int:
        # An exponential on one SHAVE costs more than the Copy that a slice could save.
        fewest = min(2, self.shaves) if step.op.traits.effort is Effort.FUNCTION else 1
        return {Shaves.NONE: 0, Shaves.ALL: self.shaves}.get(shave_demand(step), fewest)

    def reserve_staging(self, index: int, step: Step) -> None:
        block, size = step.y.home.block, aligned(fresh(step.y, aligned_rows=True).block.size)
        self.writers[block].append(index)
        self.reserved[index] = size
        only_copied = self.lives[block] == range(index, index + 2) and aligned(block.size) == size
        if only_copied and isinstance(self.steps[index + 1].op, Copy):
            self.transient.add(block)  # it is a staging area already
            self.reserved[index + 1] = size

    def offer(self, block: Block) -> None:
        life = self.lives[block]
        if block in self.transient or len(life) > _LONGEST_LIFE:
            return
        own = set(self.writers.get(block, ()))
        reserved = max((self.reserved[index] for index in life if index not in own), default=0)
        if self.admit(block, life, life, self.capacity - reserved):
            for index in own:
                self.reserved[index] = 0

    def admit(self, block: Block, life: range, free_during: range, limit: int) -> bool:
        offset = self.timetable.lowest(block.size, free_during)
        end = offset + aligned(block.size)
        if fits := end <= limit:
            self.timetable.reserve(offset, block.size, life)
            block.location, block.offset = Location.CMX, self.capacity - end
        return fits

    def finish(self, index: int) -> list[Step]:
        step, copies = self.steps[index], []
        if step.on_nce and step.y.home.block.location is not Location.CMX:
            life = range(index, index + 2)
            if step.y.home.block not in self.transient:
                life, staged = range(index, index + 1), step.y.twin()
                staged.place = fresh(staged, aligned_rows=True)
                copies = [Step(Copy(), [staged], step.outputs, step.sources)]
                step.outputs = [staged]
            # Clear of the tile before it if possible, whose Copy can then run beside this stage.
            block, earlier = step.y.home.block, range(max(index - 1, 0), life.stop)
            if not self.admit(block, life, earlier, self.capacity):
                self.admit(block, life, life, self.capacity)
        fetches = self.fetch_input(index, step)
        step.free_slices = (self.capacity - self.timetable.extent(index)) // CMX_SLICE_SIZE
        step.shaves = min(self.most_shaves(step), step.free_slices, self.shaves)
        return [*fetches, step, *copies]

    def fetch_input(self, index: int, step: Step) -> list[Step]:
        """Each descriptor of a convolution reads all of x again, which is slow from DDR."""
        op, x = step.op, step.x
        if not isinstance(op, MyriadXHwOp) or op.descriptors[0].operation is HwOperation.POOL:
            return []
        passes, life = len(op.descriptors), range(index, index + 1)
        is_slow = passes >= _MANY_PASSES and passes * x.size // x.shape[-1] >= _MANY_ROWS
        if not is_slow or x.home.block.location is Location.CMX:
            return []
        staged = x.twin()
        staged.place = fresh(staged, aligned_rows=True)
        if not self.admit(staged.home.block, life, life, self.capacity):
            return []
        step.inputs[0] = staged
        return [Step(Copy(), [x], [staged], step.sources)]

    def most_shaves(self, step: Step) -> int:
        demand = shave_demand(step)
        blocks = (tensor.home.block for tensor in step.operands())
        if demand is Shaves.FREE and any(block in self.nce_blocks for block in blocks):
            demand = Shaves.TWO
        return {Shaves.NONE: 0, Shaves.ONE: 1, Shaves.TWO: 2}.get(demand, self.shaves)


def allocate_ddr(program: Program) -> None:
    """As Intel's compiler would, unless placing the largest blocks first needs less memory."""
    lives, steps = lifetimes(program), len(program.steps)
    layouts = [_in_order_of_use(lives, steps)]
    if sum(map(len, lives.values())) <= _LONGEST_LIFE * steps // 8:
        layouts.append(_largest_first(lives, steps))
    saves = _extent(layouts[0]) - _extent(layouts[-1]) >= _WORTH_SAVING
    offsets = layouts[-1 if saves else 0]
    for block, offset in offsets.items():
        block.offset = offset
    program.bss_size = _extent(offsets)


def _extent(offsets: dict[Block, int]) -> int:
    return max((offset + aligned(block.size) for block, offset in offsets.items()), default=0)


def _in_order_of_use(lives: dict[Block, range], steps: int) -> dict[Block, int]:
    born, dying = defaultdict(list), defaultdict(list)
    for block, life in lives.items():
        born[life[0]].append(block)
        dying[life[-1]].append(block)
    arena, offsets = Arena(), {}
    for step in range(steps):
        # Outputs are placed before inputs are released, so no stage runs in place.
        for block in born[step]:
            offsets[block] = arena.take(block.size)
        for block in dying[step]:
            arena.release(offsets[block], block.size)
    return offsets


def _largest_first(lives: dict[Block, range], steps: int) -> dict[Block, int]:
    timetable, offsets = Timetable(steps), {}
    for block in sorted(lives, key=lambda block: -block.size):
        offsets[block] = timetable.lowest(block.size, lives[block])
        timetable.reserve(offsets[block], block.size, lives[block])
    return offsets
