"""Where the expected outputs come from, and how much room a model's own rounding gets."""

import types

import numpy as np
import onnx
import pytest

import conformance
import mo
from conformance.checking import onnx_parts
from conformance.checking.quantized import RoundingNoise, first_wrong_layer, rounds_to_steps
from conformance.checking.reference import OnnxReference, Reference
from conformance.checking.subject import Subject
from conformance.levels import Conversion
from conformance.runners import JudgeRefused, OnnxRuntime
from mo import ModelError, ops
from mo.formats.samples import Sample
from mo.ir import DType
from mo.options import Options
from tests.support.checking import as_written, counted, stepped, untyped
from tests.support.compiling import model_of
from tests.support.models import graph_of, noise, onnx_model
from vpu.numerics.compare import Comparator

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

X = {"x": np.float32([[1, -2]])}
TWO = onnx_model(
    "g (float[1,2] x) => (float[1,2] y, int32[1,2] z) { y = Abs(x) z = Cast<to=6>(x) }"
)


def expected(stored, **options):
    subject = Subject(TWO, Options(**options))
    found = [subject.expected(Sample(X, stored)) for _ in range(2)][-1]
    return {name: (y.dtype.name, y.tolist()) for name, y in found.items()}, subject


def test_stored_outputs_come_first_and_take_the_models_types_if_nothing_is_lost():
    found, subject = expected({"y": np.array([[0.1, 7]]), "z": np.array([[3.0, 4]])})
    assert found == {"y": ("float32", [[np.float32(0.1), 7]]), "z": ("int32", [[3, 4]])}
    assert list(subject.references) == ["the expected outputs in the data"]
    found, subject = expected({"z": np.array([[3.5, 4]])})
    assert found == {"y": ("float32", [[1, 2]]), "z": ("float64", [[3.5, 4]])}
    assert (list(subject.references)[1:], subject.notes) == (["onnxruntime"], [])
    with pytest.raises(ModelError, match="not numbers"):
        expected({"y": np.array([["a", "b"]])})


def test_a_stored_output_that_is_cut_off_is_noted_once():
    _, subject = expected({"z": np.zeros((1, 2))}, output="y")
    assert subject.notes == ['the data also expects "z", which --output leaves out']


@pytest.mark.parametrize(
    ("middle", "room"),
    [("Abs(x)", 0), ("Cast<to=10>(x)", 2**-7), ("Cast<to=16>(x)", 2**-4), ("Round(x)", np.inf)],
)
def test_a_model_that_rounds_for_itself_gets_that_much_room(middle, room):
    model = model_of(f"a = {middle} y = Cast<to=1>(a)", (1, 2))
    level = conformance.check(model, X, levels=["imported"], tolerance=0.5).level("imported")
    assert level.tolerance == np.clip(room, 1e-3, 0.5)


@pytest.mark.parametrize(
    "rest",
    ["r = Reshape(x, one) y = Softmax(r)", "r = Reshape(x, two) y = Softmax(r)", "y = Softmax(x)"],
)
def test_the_original_is_right_for_a_batch_that_it_was_not_made_for(rest):
    model, x = model_of(rest, (1, 2), one=[1, -1], two=[1, 2]), noise(3, 2)
    subject = Subject(model, Options(batch=3))
    softmax = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    np.testing.assert_allclose(subject.computed({"x": x})["y"], softmax, 1e-5)
    assert list(subject.references) == ["onnxruntime"]


BRANCHING = """g (float[2] x, bool flag) => (float[2] y) {
    a = Abs(x) b = Exp(x) unread = Neg(x)
    y = If(flag) <then_branch = t () => (float[2] u) { u = Add(a, c) },
                  else_branch = e () => (float[2] v) { v = Identity(b) }> }"""


@pytest.mark.parametrize(
    ("flag", "y"), [("True", [6, 7]), ("1", [6, 7]), ("False", np.exp([1, -2]))]
)
def test_a_frozen_flag_that_leaves_no_trace_is_still_fed_to_the_original(flag, y):
    subject = Subject(onnx_model(BRANCHING, c=5.0), Options(input=f"x,flag->{flag}"))
    np.testing.assert_allclose(subject.computed({"x": X["x"][0]})["y"], y, 1e-6)
    assert list(subject.references) == ["onnxruntime"]


def test_a_part_of_a_model_keeps_what_its_bodies_read():
    ports = {"x": (DType.f32, (2,)), "a": (DType.f32, (2,)), "flag": (DType.boolean, ())}
    model = onnx_model(BRANCHING, c=5.0, unused=1.0)
    part = onnx_parts.part_of(model, ports | {"unread": ports["x"]}, {"y": ports["x"]})
    onnx.checker.check_model(part)
    assert [node.op_type for node in part.graph.node] == ["Exp", "If"]
    assert [t.name for t in (*part.graph.input, *part.graph.initializer)] == [*ports, "c"]


def test_a_part_keeps_the_sparse_constants_that_it_reads_and_needs_none_as_inputs():
    model = model_of("y = Add(x, used)", (1, 2))
    model.ir_version = 3
    for name in ("used", "unused"):
        model.graph.sparse_initializer.add().values.name = name
    part = onnx_parts.part_of(model, {"x": None}, {"y": None})
    assert [tensor.values.name for tensor in part.graph.sparse_initializer] == ["used"]
    assert part.ir_version == onnx.IR_VERSION_2019_1_22


def test_a_node_with_one_result_cut_off_still_gives_the_other():
    model = model_of("a, b = Split<axis=1>(x) y = Sub(a, b)", (1, 2))
    ports = {"x": (DType.f32, (1, 2)), "a": (DType.f32, (1, 1))}
    part = onnx_parts.part_of(model, ports, {"y": None})
    assert OnnxRuntime(part).run(X | {"a": np.float32([[9]])})["y"] == 11


def layer_is_wrong(gaps, dtype="f", scale=0.5):
    """One layer of 8 bits beside a reference that is so many steps off."""
    x = np.zeros(len(gaps), dtype)
    graph = graph_of(lambda b, x: b(ops.Abs(), x), x.shape, DType.of(x.dtype))
    graph.outputs["y"].names = ["y"]
    step = scale if scale and dtype == "f" else 1
    reference = types.SimpleNamespace(
        graph=graph,
        run=lambda _: {"y": np.multiply(gaps, step).astype(dtype)},
        quantized_range=lambda *_: scale and 256 * step,
    )
    return first_wrong_layer(reference, {"x": x}) is not None


@pytest.mark.parametrize("dtype", ["f", "i"])
@pytest.mark.parametrize(
    ("gaps", "is_wrong"),
    [
        ([2, -2], False),
        ([3, 0], True),
        ([1] * 63, False),
        ([1] * 64, True),
        ([-1] * 64, True),
        ([1, 1, 1, 0] * 16, False),
        ([], False),
    ],
)
def test_a_quantised_layer_may_be_two_steps_off_but_not_biased(gaps, is_wrong, dtype):
    assert layer_is_wrong(gaps, dtype) == is_wrong


@pytest.mark.parametrize(
    ("gaps", "is_wrong"),
    [([10], False), ([10.01], True), ([2.99] * 64, False), ([3.01] * 64, True), ([np.nan], True)],
)
def test_a_layer_is_judged_by_shares_of_its_range(gaps, is_wrong):
    assert (wrong_layer(np.zeros(len(gaps)), span=1000, a=np.float32(gaps)) is not None) == is_wrong


def wrong_layer(x, span=None, **theirs):
    graph, inputs = as_written("a = Abs(x) y = Neg(a)", x)
    reference = types.SimpleNamespace(
        graph=graph, run=lambda _: theirs, quantized_range=lambda *_: span
    )
    found = first_wrong_layer(reference, inputs)
    return found and found[1].name


def test_each_layer_gets_the_reference_s_operands_and_the_first_wrong_one_is_named():
    def floats(a, y):
        return {"a": np.float32(a), "y": np.float32(y)}

    assert wrong_layer([100], **floats([100.9], [-101.8])) is None
    assert wrong_layer([100], **floats([100], [-101.8])) == "y"
    assert wrong_layer([100], **floats([110], [-120])) == "a"
    assert wrong_layer([100], 256, **floats([100, 100], [-100])) == "a"
    assert wrong_layer([100], a=np.int8([3])) is None  # its steps, with no scale


def test_a_float_layer_in_a_quantised_model_is_held_to_a_hundredth():
    assert [layer_is_wrong([gap], scale=None) for gap in (9e-6, 2e-5)] == [False, True]


@pytest.mark.parametrize(
    ("x", "steps", "for_float_network", "is_noise"),
    [
        (2.9, 1, False, True),
        (3.1, -1, False, True),
        (2.9, 3, False, True),
        (2.9, 3.1, False, False),
        (2.7, 1, False, False),
        (2.7, 1, True, True),
        (2, 1, True, False),
    ],
)
def test_only_values_near_the_middle_of_two_steps_make_noise(x, steps, for_float_network, is_noise):
    graph, inputs = stepped((40,)), {"x": np.full(40, x, "f")}
    right, comparator = mo.run(graph, inputs), Comparator(graph)
    comparison = comparator.comparison(
        {"y": right["y"] + np.eye(40, dtype="f")[0] * 2 * steps}, right
    )
    own = RoundingNoise(Conversion(graph, Options()), for_float_network)
    assert own.explains(comparator, comparison, inputs) == is_noise
    assert own.explains(comparator, comparison, inputs, lambda *_: True) == is_noise
    assert not own.explains(comparator, comparison, inputs, lambda *_: False)


def explained(noise, graph, x, **gaps):
    inputs, comparator = {"x": np.float32(x)}, Comparator(graph)
    right = mo.run(graph, inputs)
    got = {name: y + np.float32(gaps.get(name, 0)) for name, y in right.items()}
    return noise.explains(comparator, comparator.comparison(got, right), inputs)


STEPS = "q = QuantizeLinear(x, step, zero) y = DequantizeLinear(q, step, zero)"
STEP = {"step": 1.0, "zero": np.int8(0)}


def test_the_noise_is_that_of_each_input_and_each_output():
    graph, _ = as_written(f"{STEPS} z = Abs(x)", np.zeros(9), "y z", **STEP)
    noise = RoundingNoise(Conversion(graph, Options()), for_float_network=False)
    assert explained(noise, graph, [2.45] * 9, y=1)
    assert not explained(noise, graph, [2.45] * 9, y=1, z=1)
    assert not explained(noise, graph, [2.3] * 9, y=1)


@pytest.mark.parametrize(("rows", "gap", "is_noise"), [(8, 1, True), (8, 1.1, False), (7, 2, True)])
def test_a_channel_of_8_values_that_is_over_5_percent_off_needs_its_own_noise(rows, gap, is_noise):
    x = np.tile([30.49, 20], (rows, 1))
    graph, _ = as_written(STEPS, x, **STEP)
    noise = RoundingNoise(Conversion(graph, Options()), for_float_network=False)
    assert explained(noise, graph, x, y=[0, gap]) == is_noise


def test_which_nodes_quantise():
    graphs = as_written(STEPS, [1], **STEP)[0], stepped((1,)), as_written("y = Round(x)", [1])[0]
    assert [sum(map(rounds_to_steps, graph.nodes)) for graph in graphs] == [1, 1, 0]


def refuse(*_):
    raise JudgeRefused("onnxruntime", ValueError("no kernel"))


REFUSED = "onnxruntime refuses it: no kernel"


def test_a_quantised_onnx_model_is_also_judged_by_layer_if_that_runs(monkeypatch):
    model = untyped(STEPS, (1, 2), **STEP)
    subject = Subject(model, Options())
    subject.computed(X)
    assert (subject.wrong_layer(X), subject.noise.for_float_network) == (None, False)
    assert subject.reference == "onnxruntime, layer by layer"
    subject.layers.run = refuse
    assert [subject.wrong_layer(X), subject.wrong_layer(X), *subject.notes] == [None, None, REFUSED]
    monkeypatch.setattr(OnnxReference, "exposing", refuse)
    subject = Subject(model, Options())
    assert (subject.layers, subject.original.name, subject.notes) == (
        None,
        "onnxruntime",
        [REFUSED],
    )


def test_a_reference_that_cannot_run_is_given_up_unless_the_data_is_at_fault():
    model = onnx_model("g (int64[1] x) => (float[1] y) { y = Gather(table, x) }", table=[5.0, 6])
    subject = Subject(model, Options())
    with pytest.raises(ModelError, match="y_node"):
        subject.computed({"x": np.int64([2])})
    assert subject.notes == []
    subject.original.run = refuse
    assert [subject.computed({"x": np.int64([i])})["y"] for i in (0, 1)] == [5, 6]
    assert (subject.notes, subject.is_own_reference) == ([REFUSED], True)


@pytest.mark.parametrize(("body", "runs"), [("y = Abs(x)", 0), ("y, i, at = Unique(x)", 1)])
def test_work_that_depends_on_the_data_is_first_held_to_our_limits(body, runs, monkeypatch):
    calls = counted(monkeypatch, conformance.checking.subject, "execute")
    Subject(untyped(body, (1, 2)), Options()).computed(X)
    assert len(calls) == runs


@pytest.mark.parametrize(("options", "loads"), [({}, 0), ({"output": "a"}, 1)])
def test_onnxruntime_gets_the_original_bytes_unless_they_are_cut(options, loads, monkeypatch):
    calls = counted(monkeypatch, onnx_parts, "load")
    model = untyped("a = Abs(x) y = Neg(a)", (1, 2)).SerializeToString()
    subject = Subject(model, Options(**options))
    (y,) = subject.computed(X).values()
    assert (abs(y).tolist(), subject.reference, len(calls)) == ([[1, 2]], "onnxruntime", loads)


def test_only_the_inputs_with_no_shape_take_theirs_from_the_data():
    model = onnx_model("g (float[N] w, float[2] x) => (float[2] y) { y = Add(x, w) }")
    model.graph.input[1].type.tensor_type.ClearField("shape")
    subject = Subject(model, Options(input="w[1],x"), {"x": np.ones(5)})
    assert [value.shape for value in subject.imported.inputs.values()] == [(1,), (5,)]
    assert subject.notes == ['the shape of "x" is taken from the data']
    with pytest.raises(ModelError, match="shape is not stated"):
        Subject(model, Options(), {"other": np.ones(5)})


class OneByOne(Reference):
    """It takes only a batch of one."""

    def _run(self, inputs):
        if inputs["x"].shape[:1] != (1,):
            refuse()
        return {"y": -inputs["x"], "first": np.array(inputs["x"].sum())}


def test_items_are_run_one_by_one_only_if_all_inputs_have_one_batch():
    outputs = OneByOne().run({"x": np.array([[3], [4]]), "w": np.ones(2)})
    assert {name: y.tolist() for name, y in outputs.items()} == {"y": [[-3], [-4]], "first": 3}
    for inputs in ({"x": np.ones(0)}, {"x": np.ones(())}, {"x": np.ones(2), "w": np.ones(3)}):
        with pytest.raises(JudgeRefused):
            OneByOne().run(inputs)


@pytest.mark.parametrize(
    ("z", "shape"), [("Reshape(x, row)", (2, 2)), ("ReduceMax<axes=[0]>(x)", (1, 2))]
)
def test_one_output_that_merges_the_items_is_enough_to_part_them(z, shape):
    subject = Subject(untyped(f"y = Abs(x) z = {z}", (1, 2), "y z", row=[1, -1]), Options(batch=2))
    assert subject.computed({"x": noise(2, 2)})["z"].shape == shape
    assert subject.reference == "onnxruntime"


def test_only_narrow_integers_are_taken_for_quantised_tensors():
    ranges = [OneByOne().quantized_range("", np.zeros(1, t)) for t in ("i1", "u2", "i4", "f2")]
    assert ranges == [256, 65536, None, None]
