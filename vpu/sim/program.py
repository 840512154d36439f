"""A blob's stages, bound to memory and ready to run."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from mo.errors import Blocker, Refusal
from vpu.blob import Blob, Location, Record
from vpu.blob.flow import Section, iteration_index, sections
from vpu.sim.kernels import KERNELS
from vpu.sim.kernels.movement import move
from vpu.sim.memory import Memory
from vpu.sim.tensor import StageFault, Tensor
from vpu.sim.trace import StageTrace, Tracer
from vpu.stages.activation import Convert
from vpu.stages.base import MTCNN, Custom, is_input, is_output
from vpu.stages.detection import DetectionOutput
from vpu.stages.sequence import LoopEnd, LoopStart

# How numpy reports parameters and buffers that do not fit together.
_MISFITS = (ValueError, IndexError, TypeError, ArithmeticError)

_UNBATCHED = "how the firmware joins the items of a header batch into one output is not known"
_KEEP_BATCH = "a batch of 1, or Intel's setting MYRIAD_DETECT_NETWORK_BATCH=NO"


def refuse_unknown_stages(blob: Blob) -> None:
    blockers = [
        Blocker(f"stage {index}", record.stage.name, cause)
        for index, record in blob.all_records()
        if (cause := _objection(blob, record))
    ]
    blockers += [
        Blocker(port.name, "output", _UNBATCHED, _KEEP_BATCH)
        for port in blob.outputs
        if not port.is_batched
    ]
    if blockers:
        raise Refusal(
            "the blob has stages that cannot be simulated",
            blockers,
            hint="compile the model again with vpu compile",
        )


def _objection(blob: Blob, record: Record) -> str | None:
    stage = record.stage
    if isinstance(stage, Custom | MTCNN):
        return "it runs code that the blob carries"
    if isinstance(stage, LoopStart | LoopEnd):
        return None
    if type(stage) not in KERNELS:
        return "the meaning of this stage is not known"
    lacks_batch = isinstance(stage, Convert) and not stage.has_batch
    if blob.batch > 1 and (lacks_batch or isinstance(stage, DetectionOutput)):
        return _UNBATCHED
    if any(b.dims_address and b.dims_address.location is Location.INPUT for b in record.buffers):
        return "its dims come from a network input, by a rule that is not known"
    return KERNELS[type(stage)].objection(stage)


class Step:
    """One stage, or one that is injected into it."""

    def __init__(self, index: int, record: Record, memory: Memory) -> None:
        self.index = index
        self.record = record
        with self.naming_faults():
            operands = [
                None if buffer.is_absent else Tensor(memory, buffer, role)
                for role, buffer in zip(record.stage.roles(), record.buffers, strict=False)
                if role != "tmp"
            ]
            self.tensors = [tensor for tensor in operands if tensor is not None]
            self.run: Callable[[int], None]
            if isinstance(record.stage, LoopStart | LoopEnd):
                self.run = functools.partial(_move_slices, record.stage, self.tensors)
            else:
                action = KERNELS[type(record.stage)].plan(record.stage, *operands)
                self.run = lambda _: action()

    @contextlib.contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except StageFault as fault:
            fault.locate(self.index, self.record)
            raise
        except _MISFITS as error:
            misfit = StageFault(f"its parameters and buffers do not agree ({error})")
            misfit.locate(self.index, self.record)
            raise misfit from error

    def traced(self, item: int, iteration: int) -> StageTrace:
        inputs = {
            tensor.role: tensor.raw.copy()
            for tensor in self.tensors
            if is_input(tensor.role) and tensor.buffer.address.location is not Location.BLOB
        }
        self.run(iteration)
        outputs, unrounded = {}, {}
        for tensor in self.tensors:
            if is_output(tensor.role):
                outputs[tensor.role] = tensor.raw.copy()
                if tensor.unrounded is not None:
                    unrounded[tensor.role], tensor.unrounded = tensor.unrounded, None
        return StageTrace(self.index, self.record, inputs, outputs, unrounded, item, iteration)


def _move_slices(stage: LoopStart | LoopEnd, tensors: list[Tensor], iteration: int) -> None:
    for rule, whole, part in zip(stage.slices, tensors[::2], tensors[1::2], strict=True):
        axis = whole.axis(rule.axis)
        index = iteration_index(rule, whole.shape[axis], part.shape[axis], iteration)
        window = whole.raw[(slice(None),) * axis + (index,)]
        if isinstance(stage, LoopStart):
            move(window, part.raw)
        else:
            move(part.raw, window)


class Program:
    def __init__(self, blob: Blob, memory: Memory) -> None:
        self._memory = memory
        self._sections = [(section.repeats, self._steps(section)) for section in sections(blob)]

    def _steps(self, section: Section) -> list[Step]:
        return [Step(index, record, self._memory) for index, record in section.records]

    def run(self, item: int, trace: Tracer | None) -> None:
        self._memory.is_traced = trace is not None
        for repeats, steps in self._sections:
            for iteration in range(repeats):
                for step in steps:
                    with step.naming_faults():
                        event = step.traced(item, iteration) if trace else step.run(iteration)
                    if trace and event:
                        trace(event)
