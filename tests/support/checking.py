"""The steps of a check on tiny models, for tests that need only one of them."""

import numpy as np

import conformance
import vpu
from conformance.checking.inputs import Case
from conformance.checking.results import Result
from conformance.checking.setup import Request, Setup
from conformance.findings import Verdict
from mo import ops
from mo.convert import import_model
from mo.options import Options
from tests.support.compiling import model_of
from tests.support.models import graph_of
from vpu.numerics.compare import Comparator
from vpu.numerics.difference import Difference
from vpu.numerics.emulation import Emulation
from vpu.numerics.fp16 import Rounding

#: y = x, but with c = 1024 FP16 keeps only whole numbers: 12.5 becomes 12, which is 4% off.
ROUGH = "a = Add(x, c) r = Abs(a) y = Sub(r, c)"


def untyped(body, shape, outputs="y", **constants):
    """An ONNX model whose outputs may be of any type."""
    model = model_of(body, shape, outputs, **constants)
    for output in model.graph.output:
        output.type.Clear()
    return model


def as_written(body, x, outputs="y", **constants):
    """The graph with no rewrite, and its inputs."""
    model = untyped(body, np.shape(x), outputs, **constants)
    return import_model(model, Options()), {"x": np.float32(x)}


def emulated(body, x, rounding=None, **constants):
    graph, inputs = as_written(body, x, **constants)
    return Emulation(Comparator(graph), inputs, rounding or Rounding())


def stepped(shape):
    """A quantised graph, which rounds to the even numbers from 0 to 8."""
    return graph_of(lambda b, x: b(ops.FakeQuantize(levels=5), x, 0, 8, 0, 8), shape)


def blob_of(body, x, outputs="y", **constants):
    return vpu.compile_model(as_written(body, x, outputs, **constants)[0])


def samples(*rows):
    return [{"x": np.float32(row)} for row in rows]


def setup_of(model, data=None, **options):
    return Setup(model, data, Request.of({"levels": ["vpu"], "task": "none"} | options))


def checked(model, data=None, **options):
    """Only the vpu level and no task, unless the options say otherwise."""
    return conformance.check(model, data, **{"levels": ["vpu"], "task": "none"} | options)


def result_of(error, case=None, verdict="fail", **fields):
    difference = Difference("y", error, "")
    return Result(case or Case("", None), difference, Verdict(verdict), error, **fields)


def count_as_large(monkeypatch, is_large=True):
    if is_large:
        monkeypatch.setattr("conformance.checking.graphs._SMALL_NODES", 0)


def counted(monkeypatch, owner, name):
    """A list that gets the arguments of each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls
