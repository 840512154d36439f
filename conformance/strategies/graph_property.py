"""What must hold of the whole product on any valid ONNX model."""

import contextlib
import random
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from onnx import ModelProto

import mo
import vpu
from conformance.fuzz.campaign import describe
from conformance.fuzz.faults import Fault, Kind, Runs, Trial, output_fault, reference_runs
from conformance.fuzz.graphs import random_model
from conformance.fuzz.inputs import Inputs, input_sets
from conformance.fuzz.protos import every_tensor
from conformance.fuzz.rounding import is_undefined
from conformance.fuzz.shrink import Finding, shrink
from conformance.strategies.bounds import bounded_outputs
from conformance.strategies.promises import assert_within
from mo.convert import import_model
from mo.errors import Unsupported
from mo.ir import Array, Graph
from mo.ir.text import from_text, to_text
from mo.ir.verify import verify
from mo.options import Options
from mo.pipeline import optimise
from mo.rewrite import Trace
from vpu.blob import read

_KINDS = ("mixed", "ties", "batch")


class _Disagreement(AssertionError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.inputs = fault.inputs


class Levels:
    """Takes models through every level, and counts how many got how far."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reached: Counter[str] = Counter()
        self._level = ""

    def __call__(self, model: ModelProto, sets: Sequence[Inputs]) -> Trial:
        runs = reference_runs(model, sets)
        if not runs:
            return Trial()
        try:
            # A refusal is no disagreement. The counts show if there are too many.
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(Unsupported):
                self._check(model, runs)
        except Exception as error:
            kind: Kind = "value" if isinstance(error, AssertionError) else "crash"
            message = f"at the {self._level} level: {error!r}"
            return Trial(True, True, Fault(kind, message, getattr(error, "inputs", runs[0][0])))
        return Trial(True)

    def _enter(self, level: str) -> None:
        self.reached[self._level or "reference"] += 1
        self._level = level

    def _check(self, model: ModelProto, runs: Runs) -> None:
        self._level = ""
        self._enter("imported")
        imported = import_model(model, Options.from_keywords({}))
        _assert_agrees(imported, model, runs)

        self._enter("rewritten")
        rewritten, again = optimise(imported), Trace()
        verify(rewritten, "the pipeline")
        _assert_agrees(rewritten, model, runs)
        optimise(rewritten, trace=again)
        assert not again.applied, f"a second run of the pipeline applies {again.applied}"

        self._enter("text")
        text = to_text(rewritten)
        parsed = from_text(text)
        assert to_text(parsed) == text, "the text changes when it is parsed and printed"
        _assert_agrees(parsed, model, runs[:1])

        self._enter("ir")
        path = self.folder / "model.xml"
        mo.save_model(rewritten, path)
        _assert_agrees(import_model(path, Options.from_keywords({})), model, runs)

        self._enter("vpu")
        data = vpu.compile_model(rewritten).to_bytes()
        assert read(data).to_bytes() == data, "the blob changes when it is read and written"
        inputs, expected = runs[0]
        _assert_device_agrees(vpu.Simulator(data).run(inputs), imported, model, inputs, expected)
        self._enter("done")


def _assert_agrees(graph: Graph, model: ModelProto, runs: Runs) -> None:
    for inputs, expected in runs:
        got = mo.run(graph, inputs)
        assert list(got) == list(expected), f"the outputs are {list(got)}"
        if fault := output_fault(model, inputs, got, expected):
            raise _Disagreement(fault)


def _assert_device_agrees(
    got: Mapping[str, Array],
    imported: Graph,
    model: ModelProto,
    inputs: Inputs,
    expected: Mapping[str, Array],
) -> None:
    """onnxruntime gives the values, and the analysis of FP16 storage how far off they may be."""
    bounds = bounded_outputs(imported, inputs, on_device=True)
    try:
        for name, want in expected.items():
            # The blob has no scalars.
            found = got[name].reshape(()) if not want.ndim else got[name]
            assert_within(name, found, bounds[name]._replace(value=want))
    except AssertionError:
        if not is_undefined(model, every_tensor(model, inputs)):
            raise


def check_graphs(seeds: Iterable[int]) -> tuple[Counter[str], list[str]]:
    """How many of these seeds' models passed each level, and each disagreement, shrunk."""
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        levels = Levels(Path(folder))
        for seed in seeds:
            model = random_model(random.Random(seed))
            if fault := levels(model, input_sets(model, _KINDS)).fault:
                smallest = shrink(Finding(model, fault), Levels(Path(folder)), _KINDS)
                failures.append(f"seed {seed}: {describe(smallest)}")
    return levels.reached, failures
