"""The device level: outputs that an owner recorded on a Myriad X, judged as the simulator's are."""

import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from conformance.checking.chip import ChipLevel
from conformance.checking.inputs import Case
from conformance.checking.judge import Judge, Run
from conformance.checking.results import LevelResults
from conformance.checking.setup import Setup
from conformance.findings import Verdict, error_text
from conformance.levels import Tensors
from mo.errors import ModelError, quoted
from mo.formats.samples import Data
from mo.formats.tensors import read_npy, read_npz
from mo.ir import Array
from mo.ir.types import shape_text
from vpu.blob import Port
from vpu.blob.tensors import memory_axes
from vpu.numerics.compare import Comparison
from vpu.runner import BlobRunner
from vpu.sim.silicon import Silicon
from vpu.tasks import Task

LEVEL = "device"

#: Of those that are equally near a recording, the first is named.
SETTINGS = {
    "default": Silicon(),
    "truncate": Silicon(truncate=True),
    "flush_subnormals": Silicon(flush_subnormals=True),
    "saturate": Silicon(saturate=True),
    "narrow_early": Silicon(narrow_early=True),
    "accumulate_fp16": Silicon(accumulate_fp16=True),
    "harsh": Silicon.harsh(),
}
_MOST_COMPARED = 3  # samples, to find the nearest setting

Loader = Callable[[], Mapping[str, Any]]


class Recording(NamedTuple):
    level: LevelResults
    #: The name of the simulator setting that comes nearest, and the blob on it.
    nearest: str
    runner: BlobRunner


def judge_recording(
    setup: Setup, runner: BlobRunner, task: Task[Any] | None, data: Data
) -> Recording:
    loaders = dict(zip(setup.cases, _loaders(data, setup.cases, runner), strict=True))

    def recorded(case: Case) -> Tensors:
        return _as_outputs(loaders[case](), runner, case.label)

    distances = {
        name: _distance(runner.on(silicon), setup.cases[:_MOST_COMPARED], recorded)
        for name, silicon in SETTINGS.items()
    }
    nearest = min(distances, key=distances.__getitem__)
    judge = _DeviceJudge(setup, runner.on(SETTINGS[nearest]), task)
    device = ChipLevel(judge)
    for case in setup.cases:
        device.add(judge.compared(case, case.load().inputs, recorded(case), setup.expected(case)))
    level = device.finish()
    remark = f"nearest simulator setting: {nearest}, {error_text(distances[nearest])} from it"
    if nearest != "default":
        remark += f" (default: {error_text(distances['default'])})"
    judged = level._replace(name=LEVEL, remarks=(*level.remarks, remark))
    return Recording(judged, nearest, device.runner)


class _DeviceJudge(Judge):
    """A device may be as far off as the simulator is on any setting."""

    def sound_results(self, run: Run, verdict: Verdict) -> Iterator[Tensors]:
        return (self.runner.on(silicon).run(run.inputs) for silicon in SETTINGS.values())

    def suspect(self, run: Run) -> Comparison:
        return run.comparison


def _distance(
    runner: BlobRunner, cases: Sequence[Case], recorded: Callable[[Case], Tensors]
) -> float:
    """The mean over outputs of |simulated - recorded| / |recorded|, as vectors. At most 1."""
    shares = []
    for case in cases:
        simulated = runner.run(case.load().inputs)
        for name, values in recorded(case).items():
            if values.shape != simulated[name].shape:
                shares.append(1.0)
                continue
            ours, theirs = (np.asarray(x, np.float64) for x in (simulated[name], values))
            is_alike = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
            with np.errstate(all="ignore"):
                gap = float(np.linalg.norm((ours - theirs)[~is_alike]))
            size = float(np.linalg.norm(theirs[np.isfinite(theirs)]))
            shares.append(gap / size if gap < size else float(gap != 0))
    return float(np.mean(shares))


def _loaders(data: Data, cases: Sequence[Case], runner: BlobRunner) -> list[Loader]:
    """One for each case. Files are as `vpu run -o` writes them."""
    if isinstance(data, str | os.PathLike):
        if Path(data).is_dir():
            return [_file_for(Path(data), case, cases, runner) for case in cases]
        data = _read(Path(data), runner)
    if isinstance(data, Mapping):
        data = [data] if len(cases) == 1 else _unstacked(data, len(cases))
    if not isinstance(data, Sequence) or not all(isinstance(item, Mapping) for item in data):
        raise ModelError("recorded must be a path, a dict of arrays, or a list of such dicts")
    if len(data) != len(cases):
        raise ModelError(f"there are {len(cases)} inputs, but {len(data)} recordings")
    return [functools.partial(dict, item) for item in data]


def _unstacked(arrays: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    for name, values in arrays.items():
        if np.shape(values)[:1] != (count,):
            raise ModelError(
                f"there are {count} inputs, but the recorded {quoted([name])} has shape "
                f"{shape_text(np.shape(values))}",
                hint="stack the recordings along a new first axis, or give a folder of them",
            )
    return [{name: values[index] for name, values in arrays.items()} for index in range(count)]


def _file_for(folder: Path, case: Case, cases: Sequence[Case], runner: BlobRunner) -> Loader:
    stem = Path(case.label).stem
    is_unique = sum(Path(other.label).stem == stem for other in cases) == 1
    stems = [case.label, stem] if is_unique else [case.label]
    for path in (folder / f"{name}{suffix}" for name in stems for suffix in (".npz", ".npy")):
        if path.is_file():
            return functools.partial(_read, path, runner)
    raise ModelError(
        f"{folder} has no recording for the input {case.label}", hint=f"name it {stems[-1]}.npz"
    )


def _read(path: Path, runner: BlobRunner) -> Mapping[str, Array]:
    if path.suffix.lower() == ".npy" and len(runner.outputs) == 1:
        return dict.fromkeys(runner.outputs, read_npy(path))
    return read_npz(path)


def _as_outputs(arrays: Mapping[str, Any], runner: BlobRunner, label: str) -> Tensors:
    """Under the model's names and in its shapes. The keys may be those or the blob's."""
    ports = {port.name: port for port in runner.blob.outputs}
    by_port = {}
    for name, link in runner.outputs.items():
        key = next((key for key in (link.port, name, f"out:{name}") if key in arrays), None)
        if key is None:
            raise ModelError(
                f"the recording for {label} lacks the output {quoted([link.port])}",
                hint=f"key it by output name; it has {quoted(arrays) or 'nothing'}",
            )
        values, is_fixed = np.asarray(arrays[key]), runner.graph.outputs[name].type.is_static
        if values.dtype.kind not in "fiub" or (is_fixed and values.size != math.prod(link.shape)):
            raise ModelError(
                f"the recording for {label} has {quoted([key])} as {values.dtype}"
                f"{shape_text(values.shape)}, but the blob gives {ports[link.port].descriptor}",
                hint="record the outputs of this very blob, as numbers",
            )
        if link.is_transposed and values.shape == runner.graph.outputs[name].shape != link.shape:
            values = values.transpose(0, 3, 1, 2)
        if is_fixed:
            values = _in_logical_order(values, ports[link.port]).reshape(link.shape)
        by_port[link.port] = values
    return runner.restored(by_port)


def _in_logical_order(values: Array, port: Port) -> Array:
    """A flat tensor is as the device stores it."""
    if values.ndim > 1:
        return values
    rank = port.descriptor.rank
    stored = values.reshape(-1, *port.descriptor.dims[::-1])
    return stored.transpose(0, *(rank - axis for axis in memory_axes(port.descriptor.order)))
