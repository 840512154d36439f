"""Ops and attributes that no ONNX model leads to, judged by real OpenVINO."""

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from conformance.runners import OpenVino
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType

IMAGE = (2, 8, 4, 6)
VOLUME = (1, 16, 2, 4, 2)


def floats(*values):
    return np.array(values, np.float32)


def strided(*bounds, **masks):
    masks = {f"{name}_mask": mask for name, mask in masks.items()}
    return ops.StridedSlice(**masks), IMAGE, *bounds


# The op, the shape of its first operand, and its other operands.
CASES = [
    (ops.Round(mode="half_away_from_zero"), IMAGE),
    (ops.Sqrt(), IMAGE),
    (ops.Negative(), IMAGE),
    (ops.HSigmoid(), IMAGE),
    (ops.SoftSign(), IMAGE),
    (ops.IsFinite(), IMAGE),
    (ops.NotEqual(), IMAGE, floats(0.5)),
    (ops.SquaredDifference(), IMAGE, floats(1, 2, 3, 4, 5, 6)),
    (ops.PRelu(), (1, 3, 2, 3), floats(0.25, -1, 2)),
    (ops.ReduceL1(), IMAGE, [1, -1]),
    (ops.TopK11(axis=-1, sort="index"), IMAGE, 3),
    (ops.TopK11(axis=1, mode="min"), IMAGE, 5),
    (ops.MatMul(transpose_a=True, transpose_b=True), IMAGE, np.eye(5, 4, dtype=np.float32)),
    (ops.Gather(batch_dims=1), IMAGE, [[0, 3], [-1, 2]], 2),
    (ops.ScatterUpdate(), (3, 4), [3, 0], np.ones((3, 2), np.float32), -1),
    (ops.ScatterNDUpdate15(reduction="sub"), (3, 2), [[1], [1]], np.ones((2, 2), np.float32)),
    (ops.VariadicSplit(), IMAGE, 1, [3, -1, 1]),
    (ops.Tile(), (3, 4), [2, 1, 2]),
    (ops.Tile(), IMAGE, [3]),
    (ops.Pad(pad_mode="symmetric"), IMAGE, [0, 0, 2, 1], [0, 1, 4, 0]),
    (ops.Pad12(), IMAGE, [0, -2, 1, 0], [0, 1, -3, 2], np.float32(7)),
    (ops.Pad12(pad_mode="edge"), IMAGE, [0, -2, 1, 0], [0, 1, -1, 2]),
    (ops.DepthToSpace(block_size=2, mode="blocks_first"), VOLUME),
    (ops.DepthToSpace(block_size=2, mode="depth_first"), VOLUME),
    (ops.SpaceToDepth(block_size=2, mode="blocks_first"), VOLUME),
    (ops.SpaceToDepth(block_size=2, mode="depth_first"), VOLUME),
    (ops.SpaceToBatch(), IMAGE, [1, 3, 2, 1], [0, 1, 2, 0], [0, 0, 0, 0]),
    (ops.BatchToSpace(), (12, 3, 2, 2), [1, 2, 3, 1], [0, 1, 0, 0], [0, 0, 2, 0]),
    (ops.ShuffleChannels(group=2), IMAGE),
    (ops.ShuffleChannels(axis=-1, group=3), IMAGE),
    (ops.Roll(), IMAGE, [1, -8], [1, -1]),
    strided([0, 1, 3], [1, -1, 0], [1, 2, -1], begin=[0, 0, 0], end=[0, 0, 0]),
    strided([1, 5, 2], [0, 0, 0], [1, -2, 1], begin=[1, 0, 0], end=[1, 1, 1]),
    strided([0, -2], [0, 0], [1, 1], begin=[0, 0], end=[0, 0], ellipsis=[1, 0], shrink_axis=[0, 1]),
    strided([1, 0, 2], [2, 0, 5], [1, 1, 1], begin=[0] * 3, end=[0] * 3, new_axis=[0, 1, 0]),
]


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case[0]))
def test_the_interpreter_agrees_with_openvino(case, is_dynamic, tmp_path):
    op, shape, *operands = case
    declared = (*shape[:2], *[None] * len(shape[2:])) if is_dynamic else shape
    b = Builder()
    results = b.node(op, b.parameter("x", TensorType(DType.f32, declared)), *operands).outputs
    graph = b.graph({f"y{index}": value for index, value in enumerate(results)})
    assert is_dynamic or all(value.type.is_static for value in results)
    mo.save_model(graph, tmp_path / "op.xml")
    # Quarters, so that there are ties to round and to rank.
    inputs = {"x": np.random.RandomState(0).randint(-16, 17, shape).astype(np.float32) / 4}
    expected = OpenVino(tmp_path / "op.xml").run(inputs, list(graph.outputs))
    assert_close(mo.run(graph, inputs), expected, 1e-6)
