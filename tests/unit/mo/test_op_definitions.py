"""What each op means, against what OpenVINO answered in tests/openvino/test_network_ops.py."""

import itertools
import json

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.ir import DType, TensorType
from mo.ir.op import OPS
from tests.support.data import NETWORK_OPS, OP_DEFAULTS
from tests.support.network_ops import EXAMPLES, Drawn, Example, example

KINDS = [kind for kind in OPS.values() if kind.opset and kind.__module__.startswith("mo.ops")]
ONE_OF_EACH = list({str(case): case for case in reversed(EXAMPLES)}.values())


def assert_as_recorded(case, graph, inputs):
    expected = NETWORK_OPS[case.key].outputs
    for name, array in mo.run(graph, inputs).items():
        np.testing.assert_allclose(array, expected[f"out:{name}"], 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_an_op_computes_what_openvino_did(case):
    assert_as_recorded(case, *case.build())


def test_the_recording_holds_just_these_examples():
    assert NETWORK_OPS.keys() == {case.key for case in EXAMPLES}


# Where a new object of OpenVINO's is not what an IR without the attribute means.
NEUTRAL = {"group": 1, "deformable_group": 1, "block_size": 1, "spatial_scale": 1, "offset": 0.5}
NEUTRAL |= {"group_size": 1, "spatial_bins_x": 1, "spatial_bins_y": 1, "batch_dims": 0}
STATED = {
    "RegionYolo": {"axis": 1, "end_axis": 3, "do_softmax": True},
    "SoftMax": {"axis": 1},
    "MVN": {"normalize_variance": True},
    "TopK": {"stable": True},
    "ExperimentalDetectronPriorGridGenerator": {"flatten": True},
}


def test_each_op_has_the_opset_and_the_defaults_of_openvinos():
    rows = map(json.loads, OP_DEFAULTS.read_text().splitlines())
    theirs = {(layer, opset): defaults for layer, opset, defaults in rows}
    assert {(kind.ir_name, kind.opset) for kind in KINDS} == set(theirs)
    for kind in KINDS:
        for name, default in theirs[kind.ir_name, kind.opset].items():
            expected = (NEUTRAL | STATED.get(kind.ir_name, {})).get(name, default)
            assert getattr(kind, name) == expected, (kind, name)


@pytest.mark.parametrize("kind", [k for k in KINDS if issubclass(k, ops.Binary)])
def test_an_op_says_whether_its_operands_commute(kind):
    a, b = np.indices((4, 4), np.int32) + 1
    if issubclass(kind, ops.Logical):
        a, b = a > 2, b > 2
    assert kind.commutative == np.array_equal(kind().evaluate(a, b), kind().evaluate(b, a))


@pytest.mark.parametrize("case", [case for case in ONE_OF_EACH if case.op.moves], ids=str)
def test_an_op_that_only_moves_elements_says_which_operands_hold_them(case):
    graph, inputs = case.build()
    moved = case.arrays()[: case.op.moves]
    assert {np.asarray(operand).dtype.name for operand in moved} == {"float32"}
    assert len(moved) == case.op.moves or isinstance(case.op, ops.Concat)
    assert np.isin(mo.run(graph, inputs)["y0"], np.concatenate(moved, None)).all()


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_open_sizes_change_no_result(case):
    fixed, inputs = case.build()
    for name, array in inputs.items():
        for place in itertools.product([int(name[1:])], range(array.ndim)):
            graph, _ = case.build(lambda *other, place=place: other == place)
            for output, value in graph.outputs.items():
                sharp = fixed.outputs[output].type
                assert value.type.merged(sharp) == sharp, place
    assert_as_recorded(case, *case.build(lambda operand, axis: True))


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_constants_that_arrive_at_run_time_change_no_result(case):
    operands = case.arrays()
    for index, operand in enumerate(operands):
        if not isinstance(operand, np.ndarray):
            given = [*operands[:index], Builder().const(operand).data, *operands[index + 1 :]]
            try:
                graph, inputs = Example(case.op, tuple(given)).build()
            except Unsupported as error:
                assert (str(case), index) in NEEDED_AXES, error  # noqa: PT017
            else:
                assert_as_recorded(case, graph, inputs)


#: The result's type depends on these.
NEEDED_AXES = {("Gather", 2), ("ScatterUpdate", 3), ("Split", 1), ("VariadicSplit", 1)}

#: The operands and axes whose misfit may show only when the op runs.
FOUND_LATE = {
    "DeformableConvolution": "0:0 1:0",
    "DeformableConvolution8": "0:0 1:0 3:rank 3:0 3:1 3:2 3:3",
    "DetectionOutput": "0:0 2:2 3:rank 3:1 4:rank 4:1",
    "ExperimentalDetectronDetectionOutput": "0:0 1:0 2:0",
    "ExperimentalDetectronGenerateProposalsSingleImage": "2:0 2:1 2:2",
    "Gather": "0:0",
    "GRUSequence": "2:0",
    "LSTMSequence": "3:0",
    **dict.fromkeys(["Proposal", "Proposal4"], "0:0 0:2 0:3 1:0 1:2 1:3"),
}


def misfits(array):
    """With one more axis, and with each axis longer."""
    yield "rank", np.stack([array, array], -1)
    for axis in range(array.ndim):
        yield axis, np.concatenate([array, array.take([0], axis)], axis)


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_an_operand_of_the_wrong_shape_is_refused_before_anything_runs(case):
    operands, late = case.arrays(), []
    for index, operand in enumerate(operands):
        for how, array in misfits(operand) if isinstance(operand, np.ndarray) else ():
            try:
                built = example(case.op, *operands[:index], array, *operands[index + 1 :]).build()
            except InvalidOp:
                continue
            try:
                mo.run(*built)
            except InvalidOp:
                late.append(f"{index}:{how}")
    assert set(late) <= set(FOUND_LATE.get(str(case), "").split())


def result(op, *operands):
    return mo.run(*example(op, *operands).build())["y0"].tolist()


NONE = np.zeros(0, np.int64)
EMPTY = np.zeros((2, 0), np.float32)
ONE_BOX = np.float32([[[0, 0, 1, 1]]]), np.float32([[[1]]])
ONE_BIN = {"pooled_h": 1, "pooled_w": 1, "aligned_mode": "half_pixel"}


@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        (ops.Power(), [np.float32([3, -2])], [3, -2]),
        (ops.Power(power=-0.5), [np.float32([4])], [0.5]),
        (ops.Pow(), [np.int32([2, 1, -1, -1, 3]), np.int32([-1, -2, -3, 0, 0])], [0, 1, -1, 1, 1]),
        (ops.NormalizeL2(eps=1, eps_mode="add"), [np.float32([0, 1, 3]), NONE], [0, 1, 1]),
        (ops.MVN(eps=1), [EMPTY, [1]], [[], []]),
        (ops.ReduceMax(), [EMPTY, [1]], [-np.inf] * 2),
        (ops.ReduceMin(), [EMPTY.astype("i1"), [1]], [127] * 2),
        (ops.ReduceMax(), [np.bool_([[0, 0], [0, 1]]), [1]], [False, True]),
        (ops.ReduceMin(), [np.bool_([[1, 1], [0, 1]]), [1]], [True, False]),
        (ops.ReduceMean(), [np.int32([[-3, -4], [3, 4]]), [1]], [-3, 3]),
        (ops.Pad(), [np.array(3, "f"), NONE, NONE], 3),
        (ops.NonZero(), [np.array(3, "f")], [[0]]),
        (ops.TopK(axis=0), [np.float32([1, 2]), 0], []),
        (ops.NonMaxSuppression(), [*ONE_BOX, 0], []),
        (ops.NonMaxSuppression(), [*ONE_BOX, -1, 0.5, 0.0, 0.5], []),
        (
            ops.ROIAlign9(**ONE_BIN),
            [Drawn((1, 1, 4, 4)), np.float32([[1, 1, 1, 3]]), [0]],
            [[[[0]]]],
        ),
        (ops.StridedSlice(begin_mask=[1], shrink_axis_mask=[1]), [np.float32([5, 6]), [1], [2]], 5),
        (ops.TopK(axis=1), [EMPTY, 1], [[], []]),
        (ops.Range(output_type=DType.i32), [5, 2, 1], []),
        (ops.Range(output_type=DType.f32), [5.0, 2.0, 1.0], []),
        (ops.Range(output_type=DType.i32), [0.9, 5.9, 2.9], [0, 2, 4]),
        (ops.Gather1(), [np.float32([5, 6]), np.int32([0]), 0], [5]),
        (ops.Clamp(min=-1e9, max=1e9), [np.int8([-128, 127])], [-128, 127]),
        (
            ops.AvgPool(kernel=[2], strides=[2], exclude_pad=True),
            [np.int8([[[99, 100]]])],
            [[[100]]],
        ),
    ],
    ids=lambda x: type(x).__name__,
)
@pytest.mark.filterwarnings("error")
def test_a_corner_of_an_ops_definition(op, operands, expected):
    assert result(op, *operands) == expected


def test_the_root_of_minus_zero_keeps_its_sign():
    assert np.signbit(result(ops.Power(power=0.5), np.float32([-0.0]))).all()


@pytest.mark.parametrize(
    ("op", "operands", "cause"),
    [
        (ops.Gather1(), [Drawn((2,)), np.int32([-1]), 0], "no negative indices"),
        (ops.GatherND5(), [Drawn((2,)), np.int32([[0], [-1]])], "no negative indices"),
        (ops.TopK(axis=0), [Drawn((2,)), np.array(-1)], "k is -1"),
    ],
)
def test_a_value_that_the_op_does_not_take_is_refused_as_it_runs(op, operands, cause):
    with pytest.raises(InvalidOp, match=cause):
        result(op, *operands)


def test_a_narrow_float_is_computed_wide_and_rounded_once():
    x = np.float16([2048, 1, 1])
    assert result(ops.CumSum(), x, 0) == [2048, 2048, 2050]
    b = Builder()
    y = b(ops.Power(scale=2, shift=-65504), b.parameter("x", TensorType(DType.f16, ())))
    assert mo.run(b.graph({"y": y}), {"x": 65504})["y"] == 65504
