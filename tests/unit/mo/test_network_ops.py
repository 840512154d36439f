"""What the generated cases cannot show: refusals, limits, and shapes before anything runs."""

import numpy as np
import onnx
import pytest

import mo
from conformance.runners import OnnxRuntime
from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, ModelError
from mo.front import control
from mo.ir import DType, TensorType


def tensor(b, *shape):
    return b.parameter(f"x{len(b.inputs)}", TensorType(DType.f32, shape))


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 19]> {text}')


@pytest.mark.parametrize(
    ("op", "shapes", "complaint"),
    [
        (ops.Convolution(strides=[1, 1]), [(1, 3, 8, 8), (4, 2, 3, 3)], "channels"),
        (ops.Convolution(strides=[1, 1]), [(1, 3, 2, 8), (4, 3, 3, 3)], "larger than the padded"),
        (ops.Convolution(strides=[1]), [(1, 3, 8, 8), (4, 3, 3, 3)], "do not all fit"),
        (ops.MaxPool(kernel=[2, 2], strides=[0, 1]), [(1, 3, 8, 8)], "must be positive"),
        (ops.RNNCell(hidden_size=4), [(2, 3), (2, 4), (4, 3), (4, 5), (4,)], r"\[4,4\] is needed"),
        (ops.ReorgYolo(stride=[2, 2]), [(1, 4, 5, 4)], "does not divide"),
    ],
)
def test_operands_that_do_not_fit_are_rejected(op, shapes, complaint):
    b = Builder()
    with pytest.raises(InvalidOp, match=complaint):
        b(op, *(tensor(b, *shape) for shape in shapes))


def test_an_open_size_leaves_the_others_fixed():
    b = Builder()
    op = ops.GroupConvolution(strides=[2, 2], auto_pad="same_upper")
    assert b(op, tensor(b, None, 4, None, 9), tensor(b, 2, 3, 2, 3, 3)).shape == (None, 6, None, 5)


def test_a_large_image_is_convolved_in_bands(monkeypatch):
    monkeypatch.setattr(ops.convolution, "_MOST_UNROLLED", 600)
    model = parsed("""g (float[2,3,11,7] x, float[4,3,3,3] w) => (float[] y) {
        y = Conv <pads = [1, 0, 1, 0]> (x, w) }""")
    random = np.random.RandomState(0)
    inputs = {"x": random.rand(2, 3, 11, 7).astype("f"), "w": random.rand(4, 3, 3, 3).astype("f")}
    got = mo.run(mo.convert_model(model), inputs)["y"]
    np.testing.assert_allclose(got, OnnxRuntime(model).run(inputs)["y"], 1e-5)


def test_a_loop_that_never_ends_is_an_error(monkeypatch):
    monkeypatch.setattr("mo.ir.limits.MAX_LOOP_STEPS", 50)
    b = Builder()
    (y,) = control.loop(
        b,
        b.const(-1),
        b.const(True),
        [tensor(b, 2)],
        [],
        lambda iteration, carried, captured: [b.const(True), b.add(carried[0], 1)],
    )
    with pytest.raises(ModelError, match="does not end within 50"):
        mo.run(b.graph({"y": y}), {"x0": np.zeros(2, np.float32)})


BRANCHES = """y = If <then_branch = t () => (float[] p) { p = Relu(x) },
    else_branch = e () => (float[] q) { q = %s }> (c)"""


def test_a_known_condition_leaves_no_if_and_ignores_the_other_branch():
    nodes = BRANCHES % "NoSuchOp(x)"
    model = parsed(f"g (float[2] x) => (float[] y) <bool c = {{1}}> {{ {nodes} }}")
    assert [type(node.op) for node in mo.convert_model(model).nodes] == [ops.Parameter, ops.Relu]


@pytest.mark.parametrize(
    ("other", "complaint"),
    [("NoSuchOp(x)", "NoSuchOp"), ("ReduceSum <keepdims = 0> (x)", "rank depends on the path")],
)
def test_a_branch_that_cannot_be_built_is_refused(other, complaint):
    model = parsed(f"g (bool c, float[2] x) => (float[] y) {{ {BRANCHES % other} }}")
    with pytest.raises(ModelError, match=complaint):
        mo.convert_model(model)
