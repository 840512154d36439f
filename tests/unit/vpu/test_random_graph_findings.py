"""Miscompiles that random graphs once found."""

import numpy as np

import vpu
from mo import ops
from mo.builder import Builder
from mo.ir import TensorType


def test_a_concat_that_is_twice_a_part_of_another_is_filled_first():
    x, b = np.arange(15, dtype=np.float32).reshape(5, 3), Builder()
    wide = b.concat([b.parameter("x", TensorType.of(x))] * 2, 1)
    blob = vpu.compile_model(b.graph({"y": b.concat([wide, wide], 0)}))
    np.testing.assert_array_equal(vpu.Simulator(blob).run({"x": x})["y"], np.tile(x, (2, 2)))


def test_scattered_booleans_add_up_to_true():
    x, b = np.array([[True, True, False]]), Builder()
    op = ops.ScatterNDUpdate15(reduction="sum")
    y = b(op, b.parameter("x", TensorType.of(x)), [[0]], np.array([[True, False, False]]))
    blob = vpu.compile_model(b.graph({"y": y}))
    np.testing.assert_array_equal(vpu.Simulator(blob).run({"x": x})["y"], [[1, 1, 0]])
