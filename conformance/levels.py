"""The levels: how a model is taken to each, verified there, and run.

The check, the per-op suite and the random graphs all get their runners here.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from conformance.runners import OnnxRuntime, OpenVino
from mo.builder import Builder
from mo.convert import apply_rules, bake, import_model
from mo.errors import InternalError, ModelError
from mo.interpret import run
from mo.ir import Array, Graph, TensorType
from mo.ir.text import from_text, to_text
from mo.ir.verify import verify
from mo.options import Options
from mo.preprocess import Preprocessing
from mo.save import save_model
from vpu.blob import Blob
from vpu.blob.verify import verify as verify_blob
from vpu.build import build
from vpu.runner import BlobRunner
from vpu.settings import Settings
from vpu.sim import Silicon

Tensors = Mapping[str, Array]
#: From the converted model's inputs to its outputs, by name.
Runner = Callable[[Tensors], Tensors]


class Conversion:
    """A model's graph after each phase of the converter. Each is built and verified once."""

    def __init__(self, imported: Graph, options: Options) -> None:
        verify(imported, "the importer")
        self.imported, self.options = imported, options
        self.preprocessing = Preprocessing(imported, options)
        #: With the preprocessing, but with no rewrite: each node is still one of the user's.
        self.baked = bake(self.preprocessing)
        #: The blobs that the levels have verified and put on the simulator.
        self.loaded: dict[Blob, Runner] = {}
        self._shaped = functools.lru_cache(maxsize=2)(self._with_shapes)
        self._fixed = functools.lru_cache(maxsize=2)(self._rewrite)

    @functools.cached_property
    def rewritten(self) -> Graph:
        return self._rewrite(self.baked)

    def fixed(self, inputs: Tensors) -> Graph:
        """The rewritten graph for inputs of just these shapes, as IR 10 and the device need."""
        graph = self.as_written(inputs)
        return self.rewritten if graph is self.baked else self._fixed(graph)

    def as_written(self, inputs: Tensors) -> Graph:
        """The same with no rewrite."""
        if all(value.type.is_static for value in self.baked.inputs.values()):
            return self.baked
        return self._shaped(tuple(inputs[name].shape for name in self.baked.inputs))

    def _with_shapes(self, shapes: tuple[tuple[int, ...], ...]) -> Graph:
        b, parameters = Builder(), []
        for (name, value), shape in zip(self.baked.inputs.items(), shapes, strict=True):
            b.provenance = value.node.provenance
            parameters.append(b.parameter(name, TensorType(value.dtype, shape)))
        outputs = dict(zip(self.baked.outputs, b.inline(self.baked, parameters), strict=True))
        graph = b.graph(outputs, self.baked.name)
        graph.metadata = self.baked.metadata
        return graph

    def run_imported(self, inputs: Tensors, execute: Runner | None = None) -> Tensors:
        """The preprocessing is done in numpy here, so that this level tests only the importer."""
        execute = execute or interpreted(self.imported)
        return self.preprocessing.from_original(execute(self.preprocessing.to_original(inputs)))

    def _rewrite(self, graph: Graph) -> Graph:
        graph = apply_rules(graph, self.options)
        verify(graph, "the rewrites")
        return graph


def interpreted(graph: Graph) -> Runner:
    return functools.partial(run, graph)


def through_ir(graph: Graph, path: Path, **writing: Any) -> Graph:
    """The graph as it is read back from IR. The keywords are those of `save_model`."""
    save_model(graph, path, **writing)
    try:
        read_back = import_model(path, Options())
    except ModelError as error:
        raise ModelError(f"the IR that was written cannot be read back: {error}") from error
    verify(read_back, "the IR reader")
    return read_back


def through_text(graph: Graph) -> Graph:
    text = to_text(graph)
    parsed = from_text(text)
    if to_text(parsed) != text:
        raise InternalError("the text form changes when it is parsed and printed")
    return parsed


def in_openvino(graph: Graph, path: Path) -> Runner:
    """Real OpenVINO on the IR of `graph`, which is at `path`."""
    return functools.partial(OpenVino(path).run, outputs=list(graph.outputs))


def simulated(blob: Blob, graph: Graph, silicon: Silicon | None = None) -> BlobRunner:
    """For a blob of our own compiler, which must verify and have exactly the graph's ports."""
    faults, warnings = verify_blob(blob)
    runner = BlobRunner(blob, graph, silicon)
    if problems := [*faults, *warnings, *runner.renamings(), *runner.reshapings()]:
        raise InternalError(f"the compiler made a blob that does not verify: {problems[0]}")
    return runner


class Job(NamedTuple):
    """All that a level needs to make its runner."""

    conversion: Conversion
    folder: Path  # for the files that it writes
    example: Tensors  # inputs, whose shapes are used where shapes must be fixed
    settings: Settings = Settings()

    @property
    def rewritten(self) -> Graph:
        return self.conversion.rewritten

    @property
    def fixed(self) -> Graph:
        return self.conversion.fixed(self.example)


def _saved(job: Job, name: str) -> Path:
    save_model(job.rewritten, job.folder / name)
    return job.folder / name


def _on_device(job: Job, **changes: Any) -> Runner:
    settings = dataclasses.replace(job.settings, **changes)
    blob, loaded = build(job.fixed, settings).blob, job.conversion.loaded
    # Without a layer for the NCE, turning it off mostly changes just the numbers of SHAVEs.
    records = tuple(dataclasses.replace(record, shaves=0) for record in blob.records)
    work = dataclasses.replace(blob, records=records, shaves=0, cmx_slices=0)
    if work not in loaded:
        loaded[work] = simulated(blob, job.fixed).run
    return loaded[work]


LEVELS: dict[str, Callable[[Job], Runner]] = {
    "imported": lambda job: job.conversion.run_imported,
    "rewritten": lambda job: interpreted(job.rewritten),
    "text": lambda job: interpreted(through_text(job.rewritten)),
    "ir": lambda job: interpreted(through_ir(job.rewritten, job.folder / "ir11.xml")),
    "ir10": lambda job: interpreted(through_ir(job.fixed, job.folder / "ir10.xml", ir_version=10)),
    "onnx": lambda job: OnnxRuntime(_saved(job, "exported.onnx")).run,
    "openvino": lambda job: in_openvino(job.rewritten, _saved(job, "ir11.xml")),
    "vpu": _on_device,
    "vpu-no-hw": functools.partial(_on_device, hw=False),
}
