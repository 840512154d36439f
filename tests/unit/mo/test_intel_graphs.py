"""A whole graph for Intel's compiler: its types, its ports, its batch, and what is refused."""

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from mo import ops
from mo.builder import Builder
from mo.console import Notice
from mo.errors import Refusal
from mo.ir import DType, TensorType
from mo.target import for_intel, lower_to_ir10
from mo.target.intel.batch import with_batch_settled
from mo.target.intel.precision import with_64_bit_shapes
from tests.support.expressions import (
    IMAGE,
    INTEGERS,
    X,
    cast,
    detection_output,
    graph_from,
    inputs_for,
    label,
    roi_features,
    value_of,
)
from tests.support.models import noise, op_names

pytestmark = pytest.mark.filterwarnings("error")

LESS = ops.Less(), X, 0


@pytest.mark.parametrize(
    ("type", "edge"),
    [
        ("f16[2]", "f32[2]"),
        ("f64[]", "f32[1]"),
        ("i64[2]", "i32[2]"),
        ("i8[2]", "i32[2]"),
        ("u8[2]", "u8[2]"),
    ],
)
def test_an_input_gets_a_type_that_the_compiler_takes(type, edge):
    graph = for_intel(graph_from((ops.Maximum(), type, 1)))
    x, y = graph.inputs["x0"], graph.outputs["y0"]
    assert str(x.type) == edge
    assert (y.dtype, y.shape) == (DType.f32 if x.dtype.is_float else DType.i32, x.shape)


@pytest.mark.parametrize("source", ["i8", "u8", "i16", "u16", "i32"])
@pytest.mark.parametrize("target", ["i8", "u8", "i16"])
def test_a_cast_wraps_as_numpys_does_and_only_where_it_can(source, target):
    limits = np.iinfo(DType[source].numpy)
    x = np.clip([-40000, -129, -1, 0, 127, 128, 256, 40000], limits.min, limits.max)
    graph = for_intel(graph_from(cast(f"{source}[8]", target)))
    got = mo.run(graph, {"x0": x.astype(graph.inputs["x0"].dtype.numpy)})["y0"]
    assert got.tolist() == x.astype(DType[target].numpy).tolist()
    assert ("Add" in op_names(graph)) == (got != x).any()


def test_floats_that_are_cast_to_narrow_integers_need_no_wrapping():
    assert op_names(for_intel(graph_from(cast(X, "i8")))) == ["Convert"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ((ops.Maximum(), "i64[3]", -(2**40) + 7), [0, 1, 2]),
        ((ops.Minimum(), "i64[3]", 2**40), [0, 1, 2]),
        ((ops.Minimum(), "u32[3]", [2**32 - 1, 0, 2**31]), [0, 0, 2]),
        ((ops.Add(), "i64[3]", [2**31 - 1, -(2**31), 0]), [2**31 - 1, 1 - 2**31, 2]),
    ],
    ids=label,
)
def test_a_wide_constant_keeps_its_meaning_in_32_bits(expression, expected):
    got = mo.run(for_intel(graph_from(expression)), {"x0": np.int32([0, 1, 2])})
    assert got["y0"].tolist() == expected


@pytest.mark.parametrize(
    ("expression", "layers"),
    [
        ((ops.Relu(), X), "Relu"),
        ((ops.Split(num_splits=2), X, 0), "Split Maximum"),
        (LESS, "Less Convert Maximum"),
        (cast(LESS, "f32"), "Less Convert"),
        (cast(X, "i32"), "Convert"),
        (cast(cast(X, "f16"), "f32"), "Maximum"),
    ],
    ids=label,
)
def test_an_output_whose_layer_would_lose_its_name_gets_another(expression, layers):
    assert op_names(for_intel(graph_from(expression))) == layers.split()


def test_a_float_constant_is_not_held_to_the_range_of_integers():
    graph = for_intel(graph_from((ops.Maximum(), "f64[1]", 2.0**40)))
    assert mo.run(graph, {"x0": np.float32([1])})["y0"].tolist() == [2**40]


def test_one_output_may_be_constant():
    b = Builder()
    graph = b.graph({"y": value_of(b, (ops.Relu(), X)), "c": b.const([1.0])})
    assert list(for_intel(graph).outputs) == ["y", "c"]


def test_shapes_are_widened_only_where_they_depend_on_the_data():
    graph = graph_from((ops.ShapeOf(output_type=DType.i32), X))
    assert with_64_bit_shapes(graph) is graph


def test_no_two_ports_share_a_layer_unless_they_share_their_name():
    b = Builder()
    x = value_of(b, X)
    y = b(ops.Relu(), x)
    graph = for_intel(b.graph({"x0": x, "copy": x, "y": y, "again": y}))
    layers = {name: type(value.op).__name__ for name, value in graph.outputs.items()}
    assert layers == {"x0": "Parameter", "copy": "Maximum", "y": "Relu", "again": "Maximum"}


def test_an_input_that_nothing_reads_is_left_out_with_a_note():
    b = Builder()
    _, passed = value_of(b, X), value_of(b, X)
    with pytest.warns(Notice, match='^no output depends on "x0", so the blob will have no such'):
        assert list(for_intel(b.graph({"x1": passed})).inputs) == ["x1"]


@pytest.mark.parametrize("default_settings", [True, False])
def test_the_weights_analysis_is_stepped_around_only_if_it_will_run(default_settings):
    graph = graph_from((ops.Add(), (ops.MatMul(), X, noise(3, 2) / 100), [1, 4000]))
    assert ("Maximum" in op_names(for_intel(graph, default_settings))) == default_settings


def causes(lower, expression):
    try:
        lower(graph_from(expression))
    except Refusal as refusal:
        return [blocker.cause for blocker in refusal.blockers]
    return []


def loop():
    b = Builder()
    _, state = value_of(b, "i64[]"), value_of(b, "i64[2]")
    body = b.graph({"goes_on": b.const(True), "next": b.add(state, 1)})
    return ops.Loop(body=body), "i64[]", True, "i64[2]"


TOO_WIDE = "it reads an integer constant that does not fit in 32 bits"
NO_STAGE = "there is no stage for {}, and it cannot be decomposed into other ops"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ((ops.Add(), "i64[2]", [0, 2**31]), TOO_WIDE),
        ((ops.Add(), "i64[2]", [0, -(2**31) - 1]), TOO_WIDE),
        ((ops.Add(), "u32[2]", 2**31), TOO_WIDE),
        ((ops.Maximum(), X, 2.0**40), None),
        ((ops.Multiply(), X, 2.0**40), None),
        (cast(X, "f16"), None),
        (cast(X, "f8e5m2"), "the chip cannot round to f8e5m2"),
        (loop(), NO_STAGE.format("Loop")),
        ((ops.Pow(), INTEGERS, INTEGERS), "the stage for Power takes only floats"),
        (roi_features(1), None),
        (roi_features(1, aligned=True), "the stage cannot align regions to half pixels"),
        (detection_output(decrease_label_id=True), None),
        (detection_output(background_label_id=1), None),
        (
            detection_output(decrease_label_id=True, background_label_id=1),
            "with decrease_label_id, the background label must be 0",
        ),
        ((ops.MVN(eps=0.5), IMAGE, "i32[1]"), "its axes must be constant"),
        ((ops.Broadcast(mode="bidirectional"), X, "i32[2]"), "its shape must be constant"),
    ],
    ids=label,
)
def test_a_refusal_for_intel_gives_the_cause(expression, cause):
    assert causes(for_intel, expression) == [cause] * bool(cause)


LOOSE = "the shape of its result depends on values known only at run time"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ((ops.Add(), (ops.Range(output_type=DType.i32), 0, "i64[]", 1), 1), LOOSE),
        ((ops.Unique(), X), LOOSE),
        ((ops.Abs(), (ops.NonZero(), X)), None),
        ((ops.Broadcast(), 1.0, (ops.ShapeOf(), (ops.NonZero(), X))), None),
        ((ops.Gelu(), X), None),
        (
            (ops.BitwiseAnd(), INTEGERS, 1),
            "it needs BitwiseAnd of opset 13, in a form that has no equivalent in opsets 1 to 7",
        ),
    ],
    ids=label,
)
def test_a_refusal_of_ir_10_gives_the_cause(expression, cause):
    assert causes(lower_to_ir10, expression) == [cause] * bool(cause)


@pytest.mark.parametrize("step", [1, 2, 9, -1, -2, -9])
def test_each_bound_of_a_slice_in_ir_10_lies_inside_its_axis(step):
    for start, stop in [(0, 0), (1, 3), (3, 1), (-9, 9), (9, -9), (2, -9), (0, -9)]:
        graph = lower_to_ir10(graph_from((ops.Slice(), "f32[4,2]", [start], [stop], [step], [0])))
        x = noise(4, 2)
        assert mo.run(graph, {"x0": x})["y0"].tolist() == x[start:stop:step].tolist()
        begin, end, stride = (v.ints()[0] for v in graph.outputs["y0"].node.inputs[1:])
        assert 0 <= begin < 4
        assert 0 <= end <= 4
        assert 0 < abs(stride) < 4


ITEMS = "f32[2,3,2,4]"
SECOND = ops.Transpose(), ITEMS, [1, 0, 2, 3]
ROWS = ops.Reshape(), ITEMS, [2, 24]
INNER_ROWS = ops.Reshape(), ITEMS, [2, 6, 4]
MERGED = ops.Reshape(), SECOND, [6, 8]  # the items take turns along the first axis


def first_again(x):
    return ops.Transpose(), x, [1, 0, 2, 3]


@pytest.mark.parametrize(
    "expression",
    [
        (ops.Softmax(axis=1), ITEMS),
        (ops.ReduceMax(), (ops.Transpose(), ITEMS, [1, 2, 0, 3]), [0, 1, 3]),
        (ops.TopK(axis=-1), ITEMS, 2),
        (ops.Reshape(), "f32[2,1,2,2,2]", [2, 8]),
        (ops.Add(), ROWS, noise(24)),
        (ops.Add(), ITEMS, ITEMS),
        (ops.MatMul(), INNER_ROWS, noise(4, 3)),
        (ops.MatMul(), noise(3, 6), INNER_ROWS),
        (ops.MatMul(), ITEMS, (ops.Transpose(), ITEMS, [0, 1, 3, 2])),
        (ops.Transpose(), (ops.Transpose(), ITEMS, [3, 2, 1, 0]), [3, 0, 1, 2]),
        (ops.ReduceMax(), SECOND, [0]),
        (ops.ReduceMax(), SECOND, [0, 2]),
        (ops.Gather(), SECOND, 1, 0),
        (ops.Transpose(), (ops.Gather(), SECOND, [[0, 2]], 0), [2, 0, 1, 3, 4]),
        (ops.Split(num_splits=3), ITEMS, 1),
        (ops.VariadicSplit(), ITEMS, 1, [1, 2]),
        first_again((ops.Pad(), SECOND, [1, 0, 0, 0], [0, 0, 1, 0])),
        first_again((ops.Reshape(), (ops.Softmax(axis=1), MERGED), [3, 2, 2, 4])),
    ],
    ids=label,
)
def test_items_that_never_meet_can_be_run_one_at_a_time(expression):
    graph, b = graph_from(expression), Builder()
    inputs = inputs_for(graph)
    ones = [b.parameter(name, TensorType.of(x[:1])) for name, x in inputs.items()]
    single = b.graph({"y0": b.inline(with_batch_settled(graph), ones)[0]})
    items = [mo.run(single, {n: x[[item]] for n, x in inputs.items()})["y0"] for item in (0, 1)]
    assert_close({"y0": np.concatenate(items)}, mo.run(graph, inputs), 1e-5)


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ((ops.TopK(axis=0), ITEMS, 2), "TopK"),
        ((ops.Softmax(axis=0), "f32[2,1,2,2,2]"), "Softmax"),
        ((ops.Pad(), ITEMS, [0] * 4, [1, 0, 0, 0]), "Pad"),
        ((ops.Pad(), ITEMS, [1, 0, 0, 0], [0] * 4), "Pad"),
        ((ops.VariadicSplit(), ITEMS, 0, [1, 1]), "VariadicSplit"),
        ((ops.Add(), "f32[2,1,2,2]", "f32[2,2]"), "Add"),
        ((ops.Tile(), ITEMS, [1, 1, 1, 1, 1]), "Tile"),
        ((ops.Broadcast(), ROWS, [2, 24]), "Broadcast"),
        ((ops.NonZero(), ITEMS), "NonZero"),
        ((ops.Convolution(strides=[1, 1]), ITEMS, ITEMS), "Convolution"),
        ((ops.GRN(bias=1), SECOND), "GRN"),
        ((ops.MatMul(), ROWS, noise(24)), "MatMul"),
        ((ops.MatMul(transpose_a=True), ROWS, noise(2, 3)), "MatMul"),
        ((ops.MatMul(), (ops.Transpose(), ROWS, [1, 0]), noise(2, 3)), "MatMul"),
        ((ops.Reshape(), ITEMS, [3, 16]), "Reshape"),
        (SECOND, "y0"),
        (MERGED, "y0"),
    ],
    ids=label,
)
def test_the_note_says_where_the_items_meet(expression, reason):
    with pytest.warns(Notice, match=f'but [^.]*"{reason}" does not'):
        with_batch_settled(graph_from(expression))


@pytest.mark.parametrize(
    "operands", [["f32[1,2,2,2]"], ["f32[2,2,2]"], ["f32[2,1,1,1,1,2]"], [ITEMS, "f32[4]"]], ids=str
)
def test_inputs_that_the_compiler_sees_no_batch_in_are_left_alone(operands):
    summed = (ops.Add(), *operands) if operands[1:] else operands[0]
    graph = graph_from((ops.Softmax(axis=0), summed))
    assert with_batch_settled(graph) is graph
