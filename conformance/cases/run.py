"""Running one case at each level, and judging the outputs."""

import enum
import functools
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conformance.cases.case import Case
from conformance.cases.names import DEVICE, DYNAMIC
from conformance.cases.tolerances import device_fault, fault
from conformance.levels import LEVELS, Conversion, Job, Runner
from conformance.runners import JudgeRefused
from mo.console import Notice
from mo.convert import import_model
from mo.errors import InternalError, ModelError, Unsupported
from mo.ir.types import FP16_MAX
from mo.options import Options
from vpu.numerics.difference import magnitude

_LARGEST_EXACT_INTEGER = 2**31 - 1


class Status(enum.Enum):
    PASS = "pass"
    REFUSED = "refused"  # we said that we cannot
    UNJUDGED = "unjudged"  # the level has nothing to say: FP16 cannot hold the data, say
    WRONG = "wrong"


class Result(NamedTuple):
    status: Status
    detail: str = ""


class Run:
    """One case on its way through the levels."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.case = case
        self.folder = folder
        self.example = case.example(folder)

    @functools.cached_property
    def job(self) -> Job:
        return self._job(Options(**self.example.options))

    def _job(self, options: Options) -> Job:
        conversion = Conversion(import_model(self.example.model, options), options)
        return Job(conversion, self.folder, self.example.inputs)

    def _job_for(self, shapes: Mapping[str, Sequence[int | None]]) -> Job:
        return self._job(self.job.conversion.options._replace(input=shapes, input_shape=None))

    @functools.cached_property
    def _fixed_job(self) -> Job:
        """Only the importer can give new sizes to a body, as it does for `--input_shape`."""
        graph = self.job.conversion.imported
        is_fixed = all(value.type.is_static for value in graph.inputs.values())
        if is_fixed or not any(node.op.has_bodies for node in graph.nodes):
            return self.job
        return self._job_for({name: self.example.inputs[name].shape for name in graph.inputs})

    def _runner(self, level: str) -> Runner:
        if level != DYNAMIC:
            return LEVELS[level](self._fixed_job if level in ("ir10", *DEVICE) else self.job)
        # Which sizes are open follows from the case's id: all, the batch, or those of an image.
        choices = slice(None), slice(None), slice(1), slice(2, None), slice(1, -1), slice(-1, None)
        axes = choices[zlib.crc32(self.case.id.encode()) % len(choices)]
        shapes = {}
        for name in self.job.conversion.imported.inputs:
            shape = self.example.inputs[name].shape
            opened = range(len(shape))[axes]
            shapes[name] = [None if axis in opened else size for axis, size in enumerate(shape)]
        return LEVELS["ir"](self._job_for(shapes)._replace(folder=self.folder / DYNAMIC))

    @property
    def fits_device(self) -> bool:
        """Whether FP16 and int32 can hold the case's data at all."""
        for array in (*self.example.inputs.values(), *self.example.expected.values()):
            limit = _LARGEST_EXACT_INTEGER if array.dtype.kind in "iu" else FP16_MAX
            if magnitude(array) > limit or not np.isfinite(array.astype(np.float64)).all():
                return False
        return True

    def results(self, levels: Iterable[str]) -> dict[str, Result]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Notice)
            return {level: self.result(level) for level in levels}

    def result(self, level: str) -> Result:
        if level in DEVICE and not self.fits_device:
            return Result(Status.UNJUDGED, "the data is beyond FP16 or int32")
        try:
            got = self._runner(level)(self.example.inputs)
        except Unsupported as refusal:
            return Result(Status.REFUSED, str(refusal))
        except JudgeRefused as refusal:
            lacks_a_kernel = level == "onnx" and "an implementation" in refusal.message
            return Result(Status.UNJUDGED if lacks_a_kernel else Status.WRONG, str(refusal))
        except InternalError as error:
            return Result(Status.WRONG, str(error))
        except ModelError as error:
            return Result(Status.WRONG, f"a valid model was rejected: {error}")
        judge = device_fault if level in DEVICE else fault
        if found := judge(got, self.example.expected, self.case.accuracy):
            return Result(Status.WRONG, f"differs from {self.example.judge} at {found}")
        return Result(Status.PASS)
