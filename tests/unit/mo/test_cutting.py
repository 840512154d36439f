"""Where --input and --output cut a model, and what --batch does to it."""

import numpy as np
import pytest

import mo
from mo.console import Notice
from tests.support.models import noise, onnx_model

pytestmark = pytest.mark.filterwarnings("error")

NET = """g (float[2] x, float[2] z) => (float[2] y) {
    r = Relu(x) k = Neg(w) m = Mul(k, r) a, b = Split(m) j = Concat<axis=0>(b, a)
    c = Clip(j, "", top) y = Sub(c, z) }"""
W, FEED = np.float32([2, 3]), np.float32([5, 7])


def cut(named_as_tensors=False, **options):
    model = onnx_model(NET, w=W, top=99.0)
    for node in model.graph.node if named_as_tensors else ():
        node.name = node.output[0]
    return mo.convert_model(model, **options)


def result(graph):
    inputs = {name: FEED[: value.shape[0]] for name, value in graph.inputs.items()}
    return {name: y.tolist() for name, y in mo.run(graph, inputs).items()}


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("m_node", ["z", "m_node/placeholder_port_1"], [-26, -17]),  # the other is a constant
        ("1:y_node", ["x", "y_node/placeholder_port_1"], [-26, -17]),
        ("0:m_node", ["x", "z", "m_node"], [44, 18]),
        ("k_node", ["x", "z", "k_node"], [44, 18]),  # it has none, so its result
        ("a", ["x", "z", "a"], [-26, -2]),
        ("a_node:1", ["x", "z", "a_node:1"], [0, -17]),
        ("m:0", ["z", "m"], [2, -2]),
        ("m_node->[1 2]", ["z"], [-3, -6]),
    ],
)
def test_a_cut_at_the_start(name, inputs, expected):
    graph = cut(input=name)
    assert sorted(graph.inputs) == sorted(inputs)
    assert result(graph) == {"y": expected}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a_node", [-10]), ("a_node:1", [-21]), ("1:j_node", [-10]), ("w", [2, 3])],
)
def test_a_cut_at_the_end(name, expected):
    assert result(cut(output=name)) == {name: expected}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "y_node"}, '(?s)"y_node" has 2 inputs.*"0:y_node" for one, or "y_node:0"'),
        ({"output": "a_node:2"}, "has no port 2"),
        ({"input": "2:y_node"}, "has no port 2"),
        ({"input": "1:c_node"}, "has no port 1"),
        ({"output": "m:1"}, 'no input, node or tensor named "m:1"'),
        ({"output": "other:0"}, 'no input, node or tensor named "other:0"'),
        ({"input": "0:other"}, 'no input, node or tensor named "0:other"'),
    ],
)
def test_a_cut_that_is_not_clear_is_refused(options, message):
    with pytest.raises(mo.ModelError, match=message):
        cut(**options)


def test_a_name_of_both_a_node_and_its_result():
    with pytest.warns(Notice, match='"m" is cut before the node of that name; "m:0" would'):
        assert result(cut(named_as_tensors=True, input="m")) == {"y": [-26, -17]}
    assert result(cut(named_as_tensors=True, input="j")) == {"y": [0, 0]}  # it has two operands


def test_an_input_that_nothing_reads_is_noted_if_it_was_asked_for():
    with pytest.warns(Notice, match='no output depends on the input "z"'):
        assert list(cut(input="x,z", output="r").inputs) == ["x"]
    assert list(cut(output="r").inputs) == ["x"]


def test_a_model_with_no_outputs_needs_some_chosen():
    model = onnx_model("g (float[2] x) => () { y = Relu(x) }")
    with pytest.raises(mo.ModelError, match=r"(?s)has no outputs.*--output"):
        mo.convert_model(model)
    assert list(mo.convert_model(model, output="y").outputs) == ["y"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [("a,b,c,d,e", ["a,b,c", "d,e"]), ("d,e,x", ["d,e", "x"]), ("x,r", ["x", "r"])],
)
def test_names_with_commas_are_joined_again_unless_their_parts_are_names(given, expected):
    body = 'r = Relu(x) "a,b,c" = Neg(x) "d,e" = Abs(x) "x,r" = Exp(x)'
    model = onnx_model(f"g (float[2] x) => (float[2] r) {{ {body} }}")
    assert list(mo.convert_model(model, output=given).outputs) == expected


def reshaping(shape, pattern, **options):
    text = f"g (float[{shape}] x) => (float[] y) {{ y = Reshape(x, p) }}"
    return mo.convert_model(onnx_model(text, p=pattern), **options)


@pytest.mark.parametrize(
    ("old", "pattern", "new", "expected"),
    [
        (1, [3, 4], 2, (6, 4)),
        (1, [1, 1, 12], 2, (2, 1, 12)),
        (2, [6, 4], 1, (3, 4)),
        (2, [6, 4], 3, (9, 4)),
        (2, [1, 2, 12], 4, (1, 4, 12)),
        (2, [1, 6, 4], 3, (1, 9, 4)),
        (2, [3, 8], 4, (6, 8)),
        (2, [2, 12], None, (None, 12)),
        (2, [3, 8], None, (None, 8)),
    ],
)
def test_the_batch_lands_on_the_axis_that_holds_it(old, pattern, new, expected):
    with pytest.warns(Notice, match='"y_node" had the batch built in'):
        graph = reshaping(f"{old},3,4", pattern, input_shape=[new, 3, 4])
    assert graph.outputs["y"].shape == expected


def test_a_batch_that_no_axis_can_hold_is_refused():
    with pytest.raises(mo.ModelError, match=r"shape \[3,8\] would mix the samples"):
        reshaping("2,3,4", [3, 8], batch=3)


@pytest.mark.parametrize(("pattern", "expected"), [([10, 3], (20, 3)), ([3, 10], None)])
def test_a_batch_behind_another_axis(pattern, expected, recwarn):
    body = "t = Transpose<perm=[1,0,2]>(x) y = Reshape(t, p)"
    model = onnx_model(f"g (float[1,5,6] x) => (float[] y) {{ {body} }}", p=pattern)
    if expected:
        assert mo.convert_model(model, batch=2).outputs["y"].shape == expected
    else:
        with pytest.raises(mo.ModelError, match="would mix the samples"):
            mo.convert_model(model, batch=2)


def test_a_pattern_that_follows_the_batch_is_kept():
    assert reshaping("1,3,4", [1, -1, 12], batch=2).outputs["y"].shape == (1, 2, 12)
    assert reshaping("1,3,4", [-1, 4], input_shape="[?,3,4]").outputs["y"].shape == (None, 4)


def test_only_the_batch_option_doubts_a_batch_that_is_declared_free():
    assert reshaping("N,3,4", [1, -1], input_shape=[2, 3, 4]).outputs["y"].shape == (1, 24)
    with pytest.warns(Notice, match="batch built in"):
        graph = reshaping("N,3,4", [1, -1], batch=2)
    x = noise(2, 3, 4)
    assert mo.run(graph, {"x": x})["y"].tolist() == x.reshape(2, 12).tolist()


def test_the_batch_option_beside_a_shape():
    model = onnx_model("g (float[5,3] x, float s) => (float[] y) { y = Mul(x, s) }")
    for first in ("?", 1, 4):
        inputs = mo.convert_model(model, input=f"x[{first},3]", batch=4).inputs
        assert {name: value.shape for name, value in inputs.items()} == {"x": (4, 3), "s": ()}
    with pytest.raises(mo.ModelError, match=r"--batch 4 contradicts its shape \[2,3\]"):
        mo.convert_model(model, input="x[2,3]", batch=4)
