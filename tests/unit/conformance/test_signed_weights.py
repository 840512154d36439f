"""Signed weights become unsigned for onnxruntime, and stand for the same numbers."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

from conformance.checking.signed_weights import make_weights_unsigned

#: The inputs in the order of each op's specification. A zero point's name starts with z.
SIGNATURES = {
    "QLinearConv": "x scale zx w scale zw scale zy bias",
    "QLinearMatMul": "x scale zx w scale zw scale zy",
    "QGemm": "x scale zx w scale zw bias",
    "ConvInteger": "x w zx zw",
    "MatMulInteger": "x w zx zw",
    "MatMulIntegerToFloat": "x w scale scale zx zw bias",
    "QAttention": "x w bias scale scale mask zx zw",
    "DynamicQuantizeMatMul": "x w scale zw bias",
    "DynamicQuantizeLSTM": "x w r bias lengths h c peepholes scale zw scale zr",
}
STORED = {"w": [-128, 0, 127], "r": [5], "zw": -3, "zr": 4, "zy": 1}


def inputs_after(op, inputs, before=(), **stored):
    stored = {name: np.int8(x) for name, x in STORED.items()} | stored
    tensors = [numpy_helper.from_array(np.asarray(x), name) for name, x in stored.items()]
    nodes = [*before, helper.make_node(op, inputs.split(), ["y"])]
    model = helper.make_model(helper.make_graph(nodes * 2, "twice", [], [], tensors))
    make_weights_unsigned(model)
    arrays = {t.name: numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
    assert len(arrays) == len(model.graph.initializer)
    return [arrays.get(name, name) for name in model.graph.node[-1].input]


@pytest.mark.parametrize(("op", "inputs"), SIGNATURES.items())
def test_the_weights_and_their_zero_points_grow_by_128(op, inputs):
    shifted = STORED | {"w": [0, 128, 255], "r": [133], "zw": 125, "zr": 132, "zx": 7}
    assert inputs_after(op, inputs, zx=np.uint8(7)) == [shifted.get(n, n) for n in inputs.split()]


@pytest.mark.parametrize(
    ("stored", "inputs"),
    [
        ({"zx": np.int8(7)}, ["x", [-128, 0, 127], 7, -3]),
        ({"zx": np.uint8(7), "w": np.uint8([9]), "zw": np.uint8(2)}, ["x", [9], 7, 2]),
    ],
    ids=["signed data", "unsigned weights"],
)
def test_other_products_stay(stored, inputs):
    assert inputs_after("MatMulInteger", "x w zx zw", **stored) == inputs


def test_a_zero_point_may_be_computed_for_the_data_and_left_out_for_the_weights():
    before = [helper.make_node("DynamicQuantizeLinear", ["in"], ["x", "scale", "zx"])]
    assert inputs_after("MatMulInteger", "x w zx", before) == ["x", [0, 128, 255], "zx", 128]
    assert inputs_after("MatMulInteger", "x w zx computed", before)[1] == STORED["w"]
