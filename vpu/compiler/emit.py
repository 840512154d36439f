"""From placed steps to a blob."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from mo.errors import InternalError, Unsupported
from mo.ir import Graph
from mo.ir.leaves import Const
from mo.ir.types import FP32_MAX
from vpu import hardware
from vpu.blob import (
    ABSENT,
    Address,
    Blob,
    Buffer,
    ConstantPool,
    DataType,
    Descriptor,
    Port,
    Record,
    lay_out_ports,
)
from vpu.blob.tensors import aligned
from vpu.compiler.constants import Loss, loss_in, rounded
from vpu.compiler.layout import stored_axes
from vpu.compiler.program import Fallback, Program, Step, Tensor
from vpu.compiler.strides import demand, fitted
from vpu.stages import Stage
from vpu.stages.activation import Clamp
from vpu.stages.base import is_input, is_output
from vpu.stages.convolution import FC, ConvND, Window
from vpu.stages.elementwise import Eltwise
from vpu.stages.fields import pack_words
from vpu.stages.sequence import LoopEnd, LoopStart

_NCE_INPUTS = 4


@dataclass(frozen=True)
class Compilation:
    """A blob, with what the compiler knows about it that its bytes do not say."""

    blob: Blob
    fallbacks: tuple[Fallback, ...] = ()
    losses: tuple[Loss, ...] = ()


def emit(program: Program) -> Compilation:
    _count_loop_stages(program.steps)
    emitter = _Emitter(program)
    ports = (*program.inputs.values(), *program.outputs.values())
    ports_size = program.batch * sum(aligned(tensor.home.block.size) for tensor in ports)
    check_device_memory(len(emitter.weights), program.bss_size, ports_size)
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
    losses = tuple(dict.fromkeys(emitter.losses))
    return Compilation(blob, tuple(dict.fromkeys(program.fallbacks)), losses)


def least_constant_bytes(graph: Graph) -> int:
    """What the weights need at least, so that a model far too large is refused before the work."""
    arrays = (node.op.value for node in graph.nodes if isinstance(node.op, Const))
    return sum(array.size * min(array.itemsize, 2) for array in arrays)


def check_device_memory(constants: int, scratch: int, ports_size: int) -> None:
    if (total := constants + scratch + ports_size) > hardware.MEMORY:
        parts = {"constants": constants, "scratch": scratch, "inputs and outputs": ports_size}
        listed = ", ".join(
            f"{size / 2**20:,.0f} for {name}" for name, size in parts.items() if size
        )
        raise Unsupported(
            f"the model needs {math.ceil(total / 2**20):,} MiB ({listed}), "
            f"but the device has {hardware.MEMORY >> 20} MiB",
            hint="a smaller --input_shape or --batch, or a part cut with --output",
        )


def _count_loop_stages(steps: list[Step]) -> None:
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
        self.weights = self.store_constants(program)
        self.tables = bytearray()
        self.dims_offsets: dict[tuple[int, tuple[int, ...]], int] = {}
        self.descriptors: dict[tuple[object, Descriptor], Descriptor] = {}

    def store_constants(self, program: Program) -> bytes:
        injected_stages = [step.injected for step in program.steps if step.injected]
        readers: dict[Tensor, Step] = {}
        weights: dict[Tensor, Step] = {}
        for step in (*program.steps, *injected_stages):
            # A kernel follows its own bias on the NCE, and all other constants on the SHAVEs.
            inputs = [*step.inputs[2:], *step.inputs[:2]] if step.on_nce else step.inputs
            last = step.inputs[1:2] if isinstance(step.op, Window | FC | ConvND) else []
            for x in inputs:
                if (whole := x.home.block.constant) is not None:
                    (weights if x in last else readers).setdefault(whole, step)
        pool = ConstantPool()
        for x, step in (readers | weights).items():
            if loss := loss_in(x.content, x.dtype, step.sources, _is_bias(x, step)):
                self.losses.append(loss)
            content = rounded(x.content, x.dtype).transpose(stored_axes(x.order)[::-1])
            x.home.block.offset = pool.add(content.tobytes()).offset
        return pool.to_bytes()

    def record(self, step: Step) -> Record:
        stage = step.op
        if not isinstance(stage, Stage):
            raise InternalError(f"no pass gave {type(stage).__name__} a stage")
        if isinstance(stage, Clamp | Eltwise):  # an open bound is stored as the largest float
            stage = stage.replace(min=max(stage.min, -FP32_MAX), max=min(stage.max, FP32_MAX))
        for name in stage.traits.fp16_fields:
            number = np.array([getattr(stage, name)])
            if loss := loss_in(number, DataType.FP16, step.sources, is_bias=False):
                self.losses.append(loss)
        roles = {role.strip("[]?"): not role.startswith("[") for role in stage.operands()}
        buffers = self.buffers(step, filter(is_input, roles), step.inputs, roles)
        for _ in range(_NCE_INPUTS - len(step.inputs) if step.on_nce else 0):
            self.absent()  # it takes no place in the record, but does in the tables
        buffers |= self.buffers(step, filter(is_output, roles), step.outputs, roles)
        if step.scratch is not None:
            buffers["tmp"] = self.buffer(step, step.scratch)
        injected_stages = () if step.injected is None else (self.record(step.injected),)
        ordered = tuple(buffers[role] for role in roles if role in buffers)
        return Record(stage, ordered, step.shaves, injected_stages, step.sources)

    def buffers(
        self, step: Step, roles: Iterable[str], tensors: list[Tensor], has_slot: dict[str, bool]
    ) -> dict[str, Buffer]:
        return {
            role: self.absent() if tensor is None else self.buffer(step, tensor)
            for role, tensor in zip_longest(roles, tensors)
            if tensor is not None or has_slot[role]
        }

    def absent(self) -> Buffer:
        return replace(ABSENT, descriptor=self.tabled(object(), ABSENT.descriptor))

    def buffer(self, step: Step, tensor: Tensor) -> Buffer:
        descriptor = tensor.home.descriptor
        if tensor.data is None:
            descriptor = fitted(tensor.home, demand(step, tensor)) or descriptor
        dims = None if tensor.dims is None else _address(tensor.dims)
        block, offset, _ = tensor.home
        owner = block if block.location.is_io else (block, offset)
        return Buffer(self.tabled(owner, descriptor), _address(tensor), dims)

    def tabled(self, owner: object, descriptor: Descriptor) -> Descriptor:
        """Equal dims share an array, but each place in memory has its own strides."""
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
        descriptors = {
            name: self.tabled(x.home.block, x.home.descriptor) for name, x in tensors.items()
        }
        return lay_out_ports(descriptors, self.batch)


def _is_bias(x: Tensor, step: Step) -> bool:
    roles = step.op.operands() if isinstance(step.op, Stage) else []
    return ("bias", x) in zip(filter(is_input, roles), step.inputs, strict=False)


def _address(tensor: Tensor) -> Address:
    block, offset, _ = tensor.home
    return Address(block.location, block.offset + offset, block.io_index)
