"""From placed steps to a blob."""

from dataclasses import dataclass, field, replace

from mo.errors import InternalError, Unsupported
from vpu.blob import (
    ABSENT,
    Address,
    Blob,
    Buffer,
    ConstantPool,
    Descriptor,
    Location,
    Port,
    Record,
    lay_out_ports,
)
from vpu.blob.verify import CHIP_MEMORY
from vpu.compiler.constants import Loss, loss_in, rounded
from vpu.compiler.layout import stored_axes
from vpu.compiler.program import Fallback, Held, Program, Step, Tensor
from vpu.compiler.strides import demand, fitted
from vpu.stages import Stage
from vpu.stages.base import is_output
from vpu.stages.fields import pack_words
from vpu.stages.sequence import LoopEnd, LoopStart


@dataclass(frozen=True)
class Compilation:
    """A blob, with what the compiler knows about it that its bytes do not say."""

    blob: Blob
    fallbacks: tuple[Fallback, ...] = ()
    losses: tuple[Loss, ...] = ()
    _held: dict[tuple[int, str], Held] = field(default_factory=dict, repr=False)

    def held(self, record: Record, role: str) -> Held | None:
        """What an output buffer of one of this blob's records holds of the source model."""
        return self._held.get((id(record), role))


def emit(program: Program) -> Compilation:
    _count_loop_stages(program.steps)
    emitter = _Emitter(program)
    records = tuple(map(emitter.record, program.steps))
    blob = Blob(
        inputs=emitter.ports(program.inputs),
        outputs=emitter.ports(program.outputs),
        records=records,
        constants=emitter.weights + emitter.tables,
        bss_size=program.bss_size,
        cmx_slices=program.settings.cmx_slices,
        shaves=program.settings.shave_count,
        batch=program.batch,
    )
    check_device_memory(blob)
    losses = tuple(dict.fromkeys(emitter.losses))
    return Compilation(blob, tuple(dict.fromkeys(program.fallbacks)), losses, emitter.held)


def check_device_memory(blob: Blob) -> None:
    parts = {
        "constants": blob.area_size(Location.BLOB),
        "scratch": blob.area_size(Location.BSS),
        "inputs and outputs": blob.area_size(Location.INPUT) + blob.area_size(Location.OUTPUT),
    }
    if sum(parts.values()) > CHIP_MEMORY:
        raise does_not_fit(parts)


def does_not_fit(parts: dict[str, int]) -> Unsupported:
    listed = ", ".join(f"{size / 2**20:,.0f} for {name}" for name, size in parts.items())
    return Unsupported(
        f"the model needs {sum(parts.values()) / 2**20:,.0f} MiB ({listed}), "
        f"but the device has {CHIP_MEMORY >> 20} MiB",
        hint="a smaller --input_shape or --batch, or a part cut with --output",
    )


def _count_loop_stages(steps: list[Step]) -> None:
    start = 0
    for index, step in enumerate(steps):
        if isinstance(step.op, LoopStart):
            start, stage = index, step.op
        elif isinstance(step.op, LoopEnd):
            steps[start].op = stage.replace(stage_count=index - start + 1)


class _Emitter:
    """Lays the constants out as Intel's compiler does: the weights, then dims and strides."""

    def __init__(self, program: Program) -> None:
        self.batch = program.batch
        self.losses: list[Loss] = []
        self.held: dict[tuple[int, str], Held] = {}
        self.weights = self.store_constants(program)
        self.tables = bytearray()
        self.dims_offsets: dict[tuple[int, tuple[int, ...]], int] = {}
        self.descriptors: dict[tuple[object, Descriptor], Descriptor] = {}

    def store_constants(self, program: Program) -> bytes:
        pool = ConstantPool()
        stored: set[Tensor] = set()
        guests = [step.guest for step in program.steps if step.guest]
        for step in (*program.steps, *guests):
            for operand in step.inputs:
                x = operand.home.block.constant
                if x is None or x in stored:
                    continue
                stored.add(x)
                if loss := loss_in(x.content, x.dtype, step.sources):
                    self.losses.append(loss)
                content = rounded(x.content, x.dtype).transpose(stored_axes(x.order)[::-1])
                x.home.block.offset = pool.add(content.tobytes()).offset
        return pool.to_bytes()

    def record(self, step: Step) -> Record:
        stage = step.op
        if not isinstance(stage, Stage):
            raise InternalError(f"no pass gave {type(stage).__name__} a stage")
        inputs = iter([self.buffer(step, x) for x in step.inputs])
        outputs = iter([self.buffer(step, y) for y in step.outputs])
        scratch = iter([self.buffer(step, step.scratch)] if step.scratch else [])
        buffers = []
        for role in stage.operands():
            name = role.strip("[]?")
            buffer = next(
                scratch if name == "tmp" else outputs if is_output(name) else inputs, None
            )
            if buffer is not None:
                buffers.append(buffer)
            elif not role.startswith("["):
                buffers.append(replace(ABSENT, descriptor=self.tabled(object(), ABSENT.descriptor)))
        guests = () if step.guest is None else (self.record(step.guest),)
        record = Record(stage, tuple(buffers), step.shaves, guests, step.sources)
        roles = [role for role, _ in record.operands() if is_output(role)]
        for role, y in zip(roles, step.outputs, strict=True):
            if y.held is not None:
                self.held[id(record), role] = y.held
        return record

    def buffer(self, step: Step, tensor: Tensor) -> Buffer:
        descriptor = tensor.home.descriptor
        if tensor.data is None:
            descriptor = fitted(tensor.home, demand(step, tensor)) or descriptor
        dims = None if tensor.dims is None else _address(tensor.dims)
        return Buffer(self.tabled(tensor, descriptor), _address(tensor), dims)

    def tabled(self, owner: object, descriptor: Descriptor) -> Descriptor:
        """Equal dims share an array, but each tensor has its own strides."""
        if (owner, descriptor) not in self.descriptors:
            shape = (descriptor.order, descriptor.dims)
            if shape not in self.dims_offsets:
                self.dims_offsets[shape] = self.append(descriptor.dims)
            self.descriptors[owner, descriptor] = replace(
                descriptor,
                dims_offset=self.dims_offsets[shape],
                strides_offset=self.append(descriptor.strides),
            )
        return self.descriptors[owner, descriptor]

    def append(self, words: tuple[int, ...]) -> int:
        offset = len(self.weights) + len(self.tables)
        self.tables += pack_words(*words)
        return offset

    def ports(self, tensors: dict[str, Tensor]) -> tuple[Port, ...]:
        descriptors = {name: self.tabled(x, x.home.descriptor) for name, x in tensors.items()}
        return lay_out_ports(descriptors, self.batch)


def _address(tensor: Tensor) -> Address:
    block, offset, _ = tensor.home
    return Address(block.location, block.offset + offset, block.io_index)
