"""What the translator says of a node that it cannot build, and how it names those that it does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest
from onnx import helper, numpy_helper

import mo
from mo import ops
from mo.builder import Builder
from mo.convert import import_model
from mo.errors import InternalError, InvalidOp, Refusal, TooLarge, Unsupported, quoted
from mo.front import control
from mo.front.dialect import ImportRule
from mo.front.onnx.registry import DIALECT
from mo.front.rule_errors import diagnosis
from mo.front.source import SourceNode
from mo.ir import limits
from mo.options import Options
from tests.support.models import graph_of, onnx_model, op_names

INPUTS = "float[2,3] x, float[1,2,4] t, float[1,1,2,2] image, bool c, int32[1,2] ids, int32[3] ends"
NEGATE = "body = b (float[] e) => (float[] r) { r = Neg(e) }"
BRANCHES = "then_branch = a () => (float[] p) {{ p = {} }}, else_branch = b () => (float[] x) {{}}"
MS = "com.microsoft"


def model_of(body, opset=23, functions=""):
    text = f"g ({INPUTS}) => (float[] y) {{ {body} }} {functions}"
    return onnx_model(text, opset, one=1, half=0.5, w=np.ones((4, 12), "f"))


@pytest.mark.parametrize(
    ("body", "opset", "cause"),
    [
        ("y = Relu(x, x)", 23, "it has 2 inputs, and at most 1 are supported"),
        ('y = Add("", x)', 23, "it needs 2 inputs"),
        ("y = Resize(x, x)", 9, "not supported at opset 9"),
        ("y = Unheard(x)", 23, "this ONNX op is not supported\n"),
        ("y = Bernoulli(x)", 23, 'Bernoulli "y_node": random ops are not supported'),
        ('y = RNN<activations=["Odd"]>(t, t, t)', 23, 'activation "odd" is not supported'),
        (
            'r = Flatten(t) y = RoiAlign<mode="max", sampling_ratio=4000000000>(image, r, ends)',
            23,
            "too large to hold",
        ),
        ("y = StringConcat(x, x)", 23, "strings and text"),
        (f"a, y = {MS}.SkipLayerNormalization(t, t, half)", 23, 'output 1 of .* "a_node" is not'),
        ("y = Gemm(x, ends)", 23, "the second factor"),
        ("y = EyeLike(t)", 23, "the operand"),
        ("y = Crop<border=[0,0,0,0]>(x)", 7, "the image"),
        ("y = Crop<border=[0,0,0,-1]>(image)", 7, "does not fit"),
        ("y = RNN(x, t, t)", 23, "X must"),
        ('y = RNN<direction="bidirectional", activations=["Tanh"]>(t, t, t)', 23, "needs 2 activ"),
        ("y = Conv<kernel_shape=[1,2]>(image, image)", 23, "kernel_shape and the weights"),
        ("y = ConvTranspose<kernel_shape=[2,1]>(image, image)", 23, "kernel_shape and the weights"),
        ("y = DeformConv<kernel_shape=[2,1]>(image, image, image)", 23, "kernel_shape and the"),
        ('y = Resize(x, "", half)', 23, "the counts of axes"),
        ("y = Attention(x, x, x)", 23, "the operand"),
        ("y = Attention<kv_num_heads=1>(t, t, t)", 23, "number of heads"),
        ("y = Attention<q_num_heads=1>(t, t, t)", 23, "number of heads"),
        ("y = RotaryEmbedding(t, t, t)", 23, "number of heads"),
        (f"y = {MS}.Attention<num_heads=1, do_rotary=1>(t, w)", 23, "do_rotary"),
        (f"y = {MS}.Attention<num_heads=1, past_present_share_buffer=1>(t, w)", 23, "do_rotary"),
        (f'y = {MS}.Attention<num_heads=1>(t, w, "", ends)', 23, "cumulative lengths"),
        (f'y = {MS}.Attention<num_heads=1>(t, w, "", image)', 23, "the mask"),
        (f'y = {MS}.EmbedLayerNormalization(ids, "", w, w)', 23, "and gamma"),
        (f'y = {MS}.EmbedLayerNormalization(ids, "", w, "", "", half)', 23, "and gamma"),
        (f"y = {MS}.MatMulNBits<K=3, N=1, block_size=16, weight_prepacked=1>(x, w, w)", 23, "GPU"),
        (f'y = {MS}.QLinearAdd(ids, half, "", ids, "", "", half)', 23, "needs a scale"),
        (f'y = {MS}.QLinearAdd(ids, half, "", "", half, "", half)', 23, "needs a scale"),
        (f"y = Scan<num_scan_inputs=0, {NEGATE}>(x)", 23, "cannot scan 0 of 1"),
        (f"y = Scan<num_scan_inputs=2, {NEGATE}>(x)", 23, "cannot scan 2 of 1"),
        (f"y = Scan<num_scan_inputs=2, {NEGATE}>(x, x)", 23, "has 1 inputs, not 2"),
        (f"y = Scan<num_scan_inputs=1, {NEGATE}>(ends, x)", 8, "sequence_lens"),
        (f"y = If<{BRANCHES.format('SequenceConstruct(x)')}>(c)", 23, "length of the sequence"),
        (f"y = If<{BRANCHES.format('Flatten<axis=5>(x)')}>(c)", 23, "freeze the one that chooses"),
        (f"y = If<{BRANCHES.format('Unheard(x)')}>(c)", 23, '(?s)"y_node/p".*--extensions'),
        ("s = SequenceEmpty() y = ConcatFromSequence<axis=0>(s)", 23, "sequence is empty"),
        ("s = SequenceEmpty() y = SequenceInsert(s, x, one)", 23, "outside a sequence of 0"),
        (
            f"s = SequenceEmpty() u = SequenceConstruct(x) y = SequenceMap<{NEGATE}>(s, u)",
            23,
            "differ in length",
        ),
        ("y = CenterCropPad<odd=1>(x, ends)", 23, 'attribute "odd" is not supported'),
        ('y = Constant<value = string {"a"}>()', 23, "no element type for strings"),
        ('u = Unheard(x) y = ConstantOfShape<value = string {"a"}>(u)', 23, "for strings"),
        *(
            (
                f"""y = TfIdfVectorizer<mode="{mode}", min_gram_length=1, max_gram_length=1,
                max_skip_count=0, ngram_counts=[0], ngram_indexes=[{place}],
                pool_int64s=[1]>({x})""",
                23,
                cause,
            )
            for mode, place, x, cause in (
                ("DF", 0, "ids", 'no mode "DF"'),
                ("TF", 0, "t", "the tokens"),
                ("TF", 2**40, "ids", "too large"),
            )
        ),
    ],
)
def test_a_refusal_names_its_cause(body, opset, cause):
    with pytest.raises(mo.ModelError, match=cause):
        mo.convert_model(model_of(body, opset))


def test_the_largest_determinant():
    with pytest.raises(mo.ModelError, match="from 1 to 256"):
        mo.convert_model(onnx_model("g (float[257,257] x) => (float y) { y = Det(x) }"))


def test_an_input_that_a_call_leaves_out_is_absent_in_its_function():
    with pytest.raises(mo.ModelError, match='Abs "y_node/k": it needs 1 input'):
        mo.convert_model(model_of("y = com.example.Twice()", functions=TWICE))


def test_an_absent_input_past_the_last_is_none():
    assert op_names(mo.convert_model(model_of('y = Relu(x, "")'))) == ["Relu"]


def test_the_blockers_of_inputs_and_of_nodes_are_listed_together():
    text = "g (float[] a, string[1] s) => (float[] y) { u = Odd(s) v = Relu(a) y = Even(v, u) }"
    with pytest.raises(Refusal) as caught:
        mo.convert_model(onnx_model(text))
    assert [found.node for found in caught.value.blockers] == ["a", "s", "u_node", "y_node"]


def test_blockers_come_in_the_models_order():
    with pytest.raises(Refusal) as caught:
        mo.convert_model(model_of("u = Odd(x) v = Even(x) y = Add(v, u)"))
    assert [found.node for found in caught.value.blockers] == ["u_node", "v_node"]


def test_parts_beyond_the_limit_are_refused_before_they_are_made(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 10)
    text = "g (float[{}] x) => (int64 y) {{ s = SplitToSequence(x, two) y = SequenceLength(s) }}"
    assert mo.convert_model(onnx_model(text.format(20), two=2)).outputs["y"].known == 10
    with pytest.raises(mo.ModelError, match="over 10 nodes"):
        mo.convert_model(onnx_model(text.format(22), two=2))


def test_nothing_is_tried_after_a_node_that_is_too_large(monkeypatch):
    def rule(b, x):
        raise TooLarge("too much")

    monkeypatch.setitem(DIALECT.built_in, "Relu", [ImportRule(rule, 0, (), False)])
    body = f"u = If<{BRANCHES.format('Relu(x)')}>(c) v = Odd(x) y = Add(u, v)"
    with pytest.raises(Refusal) as caught:
        mo.convert_model(model_of(body))
    assert [(found.node, found.cause) for found in caught.value.blockers] == [
        ("u_node", "too much")
    ]


TWICE = """<domain: "com.example", opset_import: ["": 23]>
    Twice(a) => (b) { two = Constant<value_float=2.0>() k = Abs(a) b = Mul(k, two) }"""


@pytest.mark.parametrize("call", ["y = com.example.Twice(x, x)", "y, z = com.example.Twice(x)"])
def test_a_call_must_fit_its_function(call):
    with pytest.raises(mo.ModelError, match="more inputs or outputs than its function"):
        mo.convert_model(model_of(call, functions=TWICE))


@pytest.mark.parametrize(("since", "made"), [(1, ["Relu"]), (2, ["Abs", "Multiply"])])
def test_an_extension_replaces_a_function_from_its_version_on(since, made, monkeypatch):
    monkeypatch.setattr(DIALECT, "_custom", {})
    DIALECT.op("com.example.Twice", since=since)(lambda b, x: b(ops.Relu(), x))
    model = model_of("y = com.example.Twice(x)", functions=TWICE)
    assert op_names(import_model(model, Options())) == made


def test_nodes_and_tensors_have_the_models_names():
    body = """r = Relu(x) same = Identity(r) a, b = Split<num_outputs=2>(same)
        f = com.example.Twice(b) h = Identity(half) y = Add(f, h)"""
    graph = import_model(model_of(body, functions=TWICE), Options())
    names = {node.name: [value.names for value in node.outputs] for node in graph.nodes}
    assert names["r_node"] == [["r", "same"]]
    assert names["a_node"] == [["a"], ["b"]]
    assert names["f_node"] == [["f"]]
    assert names["half"] == [["half", "h"]]
    (inner,) = (node for node in graph.nodes if isinstance(node.op, ops.Abs))
    assert (inner.name.startswith("f_node/k"), inner.outputs[0].names) == (True, [])


def test_the_weights_of_a_body_get_no_names():
    model = model_of(f"y = If<{BRANCHES.format('Add(x, inner)')}>(c)")
    branch = helper.get_node_attr_value(model.graph.node[0], "then_branch")
    branch.initializer.append(numpy_helper.from_array(np.float32(2), "inner"))
    graph = import_model(model, Options(input="c->True"))
    assert graph.outputs["y"].node.inputs[1].names == []


@pytest.mark.parametrize(("holds", "made"), [(True, "Relu"), (False, "Abs")])
def test_a_known_condition_leaves_only_its_branch(holds, made):
    def choice(b, x):
        sides = (lambda inner, op=op: [b(op, *inner)] for op in (ops.Relu(), ops.Abs()))
        return control.branch(b, b.const(holds), [x], *sides)[0]

    assert op_names(graph_of(choice)) == [made]


def typed_rule(
    b,
    x,
    *,
    flag: bool = False,
    gain: float | None = None,
    axes: Sequence[int] = (),
    rows: tuple[Any, ...] = (),
    either: int | Any = 0,
    listed: tuple = (),
    mode: str = "",
):
    """Only its annotations matter."""


def diagnosed(error, attributes, inputs=None):
    """What becomes of an error that our own code raised under that rule."""
    with pytest.raises(TypeError) as caught:
        quoted(None)
    error = error.with_traceback(caught.tb.tb_next)
    inputs = inputs or [Builder().const(1)]
    return diagnosis(error, SourceNode("n", "Op", ["x"], ["y"], attributes), inputs, typed_rule)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"flag": 1, "gain": 2, "axes": [1, np.int64(2)], "listed": (1,)}, InternalError),
        ({"gain": np.float32(2), "axes": (), "either": 1, "mode": "a"}, InternalError),
        ({"flag": 0.5}, InvalidOp),
        ({"gain": "a"}, InvalidOp),
        ({"axes": 1}, InvalidOp),
        ({"axes": (1, 0.5)}, InvalidOp),
        ({"rows": 1}, InvalidOp),
        ({"rows": (1,)}, Unsupported),
        ({"either": "a"}, Unsupported),
        ({"mode": "a", "unnamed": 1}, Unsupported),
        ({"mode": print}, Unsupported),
    ],
)
def test_a_type_error_is_our_bug_only_if_the_attributes_are_known_to_be_right(attributes, expected):
    assert type(diagnosed(TypeError(), attributes)) is expected


@pytest.mark.parametrize(
    ("error", "inputs", "expected"),
    [
        (KeyError("a"), None, InvalidOp),
        (KeyError("b"), None, Unsupported),
        (ValueError("a"), None, Unsupported),
        (TypeError(), [Builder().const(1), None], Unsupported),
        (RuntimeError(), None, InternalError),
    ],
)
def test_the_model_is_blamed_only_for_a_fault_that_can_be_named(error, inputs, expected):
    assert type(diagnosed(error, {"mode": "a"}, inputs)) is expected
