"""Our side of LiteRT as the reference, with a stand-in for the library."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from conformance.checking.litert import LiteRtReference
from conformance.checking.subject import Subject
from conformance.runners import JudgeRefused
from mo import ModelError
from mo.formats.samples import Sample
from mo.front.tflite.reader import Model
from mo.options import Options
from tests.support.models import tflite_example

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

FLOAT, QUANTISED, MEDIAPIPE = "ADD/f32[2,1,4]-f32", "CONV_2D/i8-network", "MaxUnpooling2D/"
KERNELS = SimpleNamespace(
    AUTO="xnnpack", BUILTIN_REF="reference", BUILTIN_WITHOUT_DEFAULT_DELEGATES="plain"
)


class Interpreter:
    """It gives set tensors, once it has been used as LiteRT's must be."""

    def __init__(self, tensors, **settings):
        self._interpreter, self.tensors, self.settings = self, tensors, settings
        self.shapes, self.allocated, self.fed = {}, {}, {}
        self.has_state, self.has_run = True, False

    def ResizeInputTensor(self, index, shape, strict, subgraph):
        assert not strict
        self.shapes[index] = tuple(shape)

    def AllocateTensors(self, subgraph):
        self.allocated = dict(self.shapes)

    def ResetVariableTensors(self):
        self.has_state = False

    def SetTensor(self, index, array, subgraph):
        assert self.allocated[index] == array.shape
        self.fed[index] = array

    def Invoke(self, subgraph):
        assert (self.has_state, self.fed.keys()) == (False, self.allocated.keys())
        self.has_state = self.has_run = True

    def get_tensor(self, index, subgraph):
        if not self.has_run or index not in self.tensors:
            raise ValueError("it has no data")
        return self.tensors[index].copy()


@pytest.fixture
def example(tmp_path, monkeypatch):
    """A recorded case. LiteRT gives its outputs, or the tensors that are named."""

    def installed(start, **tensors):
        case = tflite_example(start, tmp_path)
        graph, tensors = Model(case.model).subgraphs[0], dict(case.expected) | tensors
        names = (graph.tensor(index).name for index in range(len(graph.record["tensors"])))
        given = {index: tensors[name] for index, name in enumerate(names) if name in tensors}
        library = SimpleNamespace(
            Interpreter=lambda **settings: Interpreter(given, **settings), OpResolverType=KERNELS
        )
        monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", library)
        monkeypatch.setattr("conformance.checking.subject.has_litert", lambda: True)
        return case

    return installed


def settings_of(reference):
    return reference and tuple(reference._interpreter.settings.values())[1:]


@pytest.mark.parametrize(
    ("start", "options", "original", "layers", "is_float"),
    [
        (FLOAT, {}, (1, "plain", False), None, None),
        (MEDIAPIPE, {}, (1, "xnnpack", False), None, None),
        (QUANTISED, {}, (1, "reference", False), (1, "reference", True), False),
        (QUANTISED, {"dequantize": True}, None, (1, "reference", True), True),
    ],
)
def test_it_runs_the_kernels_that_define_the_model(
    example, start, options, original, layers, is_float
):
    case = example(start)
    subject = Subject(case.model, Options(**options))
    assert (settings_of(subject.original), settings_of(subject.layers)) == (original, layers)
    assert (subject.noise and subject.noise.for_float_network) == is_float
    if subject.layers:
        assert subject.layers.graph.metadata["quantization"] != "removed"
    if subject.original:
        np.testing.assert_equal(subject.computed(case.inputs), dict(case.expected))
        assert subject.reference == "LiteRT"


def test_an_inner_tensor_is_given_as_real_values_and_an_output_as_it_is_stored(example):
    case = example(QUANTISED, y3=np.int8([-9, 1]))  # its scale is 0.031, and its zero -9
    reference = Subject(case.model, Options()).original.exposing(["y3", "no such tensor"])
    outputs = reference.run(case.inputs)
    assert (list(outputs), outputs["y7"].dtype) == (["y7", "y3"], np.int8)
    assert outputs["y3"] == pytest.approx([0, 0.31])
    ranges = [reference.quantized_range(name, y) for name, y in outputs.items()]
    assert ranges == pytest.approx([256, 256 * 0.031])
    with pytest.raises(JudgeRefused, match="LiteRT refuses it: it has no data"):
        reference.exposing(["y4"]).run(case.inputs)


def test_a_float_tensor_has_no_quantised_range(example):
    reference = Subject(example(FLOAT).model, Options()).original
    assert reference.quantized_range("y2", np.ones(1)) is None


@pytest.mark.parametrize(("kind", "kept"), [("fast", 2), ("fast-two-classes", 4), ("regular", 6)])
def test_rows_that_the_fast_detector_leaves_unwritten_are_zeros(example, kind, kept):
    rows = {"y3": np.ones((1, 6, 4)), "y4": np.ones((1, 6)), "y5": np.ones((1, 6))}
    case = example(f"TFLite_Detection_PostProcess/{kind}", **rows, y6=np.float32([2]))
    *tables, count = LiteRtReference(case.model, Options(), None)._run(case.inputs).values()
    assert [y.reshape(6, -1).mean(1).tolist() for y in tables] == [
        [1] * kept + [0] * (6 - kept)
    ] * 3
    assert count == 2


@pytest.mark.parametrize(
    ("start", "options", "cause"),
    [
        (QUANTISED, {"input": "y3"}, "it cannot start at an inner tensor"),
        (FLOAT, {"input": "x0,x1[3,1]->[1 2 3]"}, "it cannot freeze an input"),
        (MEDIAPIPE, {"output": "y1"}, "MediaPipe's ops hide the inner tensors"),
    ],
)
def test_what_it_cannot_do_is_noted(example, start, options, cause):
    subject = Subject(example(start).model, Options(**options))
    assert (subject.original, subject.notes) == (None, [f"LiteRT refuses it: {cause}"])


def test_without_it_the_report_says_what_to_install(example, monkeypatch):
    case = example(FLOAT)
    monkeypatch.setattr("conformance.checking.subject.has_litert", lambda: False)
    subject = Subject(case.model, Options())
    assert subject.notes == ["install ai-edge-litert to have LiteRT as the reference"]


def test_a_lone_stored_output_may_have_another_name_if_it_has_the_shape(example):
    case = example(FLOAT)
    subject, y = Subject(case.model, Options()), np.ones((2, 3, 4))
    for name in ("y2", "logits", "logits"):
        np.testing.assert_equal(subject.expected(Sample(case.inputs, {name: y})), {"y2": y})
    assert subject.notes == ['the data\'s output "logits" is taken for "y2"']
    for stored in ({"logits": y[0]}, {"logits": y, "other": y}):
        with pytest.raises(ModelError, match='no output "logits"'):
            subject.expected(Sample(case.inputs, stored))
