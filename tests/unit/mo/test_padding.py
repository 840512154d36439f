"""Padding run-time shapes to their upper bounds, and the refusals where that cannot be done."""

import numpy as np
import pytest

import mo
import vpu
from mo import ops
from mo.builder import Builder
from mo.errors import Refusal
from mo.ir import DType
from mo.target import for_intel
from mo.target.padding import is_dynamic, pad_to_upper_bounds, shape_blockers
from tests.support.compiling import model_of
from tests.support.detectors import assert_same_rows
from tests.support.expressions import X, cast, graph_from, inputs_for, label, value_of
from tests.support.models import noise
from tests.support.paddings import PADDINGS, column, pooled
from tests.support.selections import SELECTIONS, count, images, nms, numbers, samples, selecting
from vpu.runner import BlobRunner


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_padded_graph_and_its_blob_give_the_same_rows(name):
    graph = selecting(SELECTIONS[name])
    padded, runner = pad_to_upper_bounds(graph), BlobRunner(vpu.compile_model(graph), graph)
    assert (padded is graph) == (name == "joined_with_a_column")  # the chip runs that directly
    for sample in samples():
        expected = mo.run(graph, sample)
        assert_same_rows(mo.run(padded, sample), expected, 1e-6)
        assert_same_rows(runner.run(sample), expected, 1e-2)


@pytest.mark.parametrize("name", PADDINGS)
def test_padding_keeps_the_rows(name):
    graph = selecting(PADDINGS[name])
    padded = pad_to_upper_bounds(graph)
    assert padded is not graph
    for sample in samples():
        assert_same_rows(mo.run(padded, sample), mo.run(graph, sample), 1e-5)


FOUND = ops.NonZero(), (ops.Relu(), X)
PLACES, FLOATS = (ops.Transpose(), FOUND, [1, 0]), cast(FOUND, "f32")
ROW = ops.Gather(), FOUND, [1], 0
UNSORTED = ops.NonMaxSuppression(sort_result_descending=False)


def suppression(*limits, op=UNSORTED, batch=1, classes=1):
    return op, f"f32[{batch},5,4]", f"f32[{batch},{classes},5]", *limits


def test_arithmetic_on_equal_selections_is_not_padded():
    graph = selecting(lambda b, x: b.concat([b.mul(x, 2.0), b.add(x, x)], 1))
    assert pad_to_upper_bounds(graph) is graph


@pytest.mark.parametrize(
    "expression",
    [
        (ops.NonZero(), "f32[5]"),
        (ops.Squeeze(), ROW, [0]),
        (ops.Unsqueeze(), FOUND, [0, -1]),
        (ops.Gather(), FOUND, 1, 0),
        (ops.GatherND(), X, PLACES),
        (ops.Concat(axis=-1), FOUND, [[7], [8]], FOUND),
        (ops.Add(), FLOATS, noise(2, 1)),
        (ops.Subtract(), noise(1), FLOATS),
        (ops.Multiply(), FLOATS, [2.0]),
        (ops.Power(scale=2, shift=1), FLOATS),
        suppression(4),
        suppression(1, 0.5, classes=2),
        suppression(2**62, 0.9, -1e30, 0.0),
        suppression(4, 0.5, -1.0, op=ops.NonMaxSuppression()),
    ],
    ids=label,
)
def test_what_the_chip_runs_directly_is_not_padded(expression):
    graph = graph_from(expression)
    assert pad_to_upper_bounds(graph) is graph
    blob, inputs = vpu.compile_model(graph), inputs_for(graph)
    assert_same_rows(BlobRunner(blob, graph).run(inputs), mo.run(graph, inputs))


@pytest.mark.parametrize(
    "expression",
    [
        (ops.NonZero(), "f32[]"),
        (ops.NonZero(), FOUND),
        cast(FOUND, "u8"),
        cast(FOUND, "f64"),
        (ops.Concat(axis=1), FOUND, np.zeros((2, 0), np.int64)),
        (ops.Concat(axis=0), FOUND, FOUND),  # two selections, which may differ
        (ops.Squeeze(), ROW, [0, 1]),
        (ops.Gather(), FOUND, [-1], 0),
        (ops.Gather(batch_dims=1), X, FOUND, 1),
        (ops.GatherND(), FOUND, [[0]]),
        (ops.Add(), FOUND, 1),
        (ops.Add(), FLOATS, noise(3)),
        (ops.Add(), FLOATS, FLOATS),
        (ops.Power(power=2), FLOATS),
        suppression(),
        suppression(0),
        suppression(4, "f32[]"),
        suppression(4, op=ops.NonMaxSuppression(), classes=2),
        suppression(4, op=ops.NonMaxSuppression(), batch=2),
        (UNSORTED, "f32[1,5,4]", (ops.Unsqueeze(), cast(ROW, "f32"), [0]), 4),
    ],
    ids=label,
)
def test_any_other_form_is_padded(expression):
    graph = graph_from(expression)
    assert pad_to_upper_bounds(graph) is not graph


@pytest.mark.parametrize("result", [1, 2])
def test_nms_is_padded_if_its_scores_or_its_count_are_read(result):
    graph = graph_from(suppression(4), [0, result])
    assert pad_to_upper_bounds(graph) is not graph


def test_a_graph_with_a_free_input_is_left_to_be_refused():
    graph = graph_from((ops.Add(), (ops.Tanh(), "f32[null]"), "f32[1]"))
    assert pad_to_upper_bounds(graph) is graph
    assert not shape_blockers(graph)


def test_only_tensors_that_equal_the_models_keep_their_names():
    body = "i = NonZero(x) f = Cast<to=1>(i) t = Tanh(f) s = ReduceSum(t) y = Erf(s)"
    padded = pad_to_upper_bounds(mo.convert_model(model_of(body, (6,))))
    names = [name for node in padded.nodes for value in node.outputs for name in value.names]
    assert names == ["x", "s", "y"]


def test_the_nodes_that_stand_for_a_branch_keep_the_names_of_their_sources():
    graph = pad_to_upper_bounds(selecting(PADDINGS["either"]))
    assert [node.name for node in graph.nodes if node.op == ops.Tanh()] == ["Tanh/Tanh"]


def test_ops_that_intel_refuses_on_run_time_shapes_get_fixed_ones():
    graph = pad_to_upper_bounds(selecting(lambda b, x: b(ops.Tanh(), x)))
    assert [is_dynamic(node) for node in graph.nodes if node.op == ops.Tanh()] == [False]


def test_padding_to_a_fixed_count_gives_an_ordinary_output():
    def body(b, x):
        return b(ops.Pad(), x, [0, 0], b.vector(b.sub(20, count(b, x)), 0))

    (port,) = vpu.compile_model(selecting(body)).outputs
    assert port.descriptor.shape == (20, 4)


def soft_nms(b, x):
    node = nms(b, x, 3, 0).node
    return b(node.op, *node.inputs, 0.5)


def unbounded(b, x):
    return b.arange(b.convert(b.reduce(ops.ReduceSum, x, [0, 1]), DType.i64))


def free_height(b, x):
    window = {"strides": [1, 1], "pads_begin": [0, 0], "pads_end": [0, 0], "kernel": [2, 2]}
    return b(ops.MaxPool(**window), b.transpose(images(b, x), [1, 2, 0, 3]))


@pytest.mark.parametrize("target", [vpu.compile_model, for_intel])
@pytest.mark.parametrize(
    ("body", "op", "cause"),
    [
        (soft_nms, "NonMaxSuppression", "soft NMS"),
        (unbounded, "Range", "no upper bound"),
        (free_height, "MaxPool", "only its batch size"),
        (lambda b, x: b(ops.Unique(), x), "Unique", "do not depend on the data"),
        (lambda b, x: b(ops.MVN(eps=1e-3), x, [0]), "MVN", "normalises along"),
        (lambda b, x: b(ops.Pad(pad_mode="reflect"), x, [1, 0], [0, 0]), "Pad", "mirrors"),
    ],
)
def test_only_the_node_that_cannot_be_padded_is_named(body, op, cause, target):
    with pytest.raises(Refusal, match=cause) as refusal:
        target(selecting(lambda b, x: b(ops.Abs(), body(b, x))))
    assert [blocker.op for blocker in refusal.value.blockers] == [op]


def less_two(b, x):
    return b.sub(count(b, x), 2)


def growing_loop(b, x):
    inner = Builder()
    counter = value_of(inner, "i64[1]")
    body = inner.graph({"goes_on": inner.const(True), "piece": counter})
    return b(ops.Loop(body=body, concat_axes=[0]), count(b, x), True)


NO_BOUND = "the size of its result depends on the data, and has no upper bound"
ONLY_BATCH = "only its batch size may depend on the data"
FREE_STEP = "its step depends on the data"
ROI = ops.ROIPooling(pooled_h=1, pooled_w=1)
BY_SIZES = ops.Interpolate(mode="nearest", shape_calculation_mode="sizes")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda b, x: b.reshape(x, b.vector(less_two(b, x), 4)), NO_BOUND),
        (lambda b, x: b(ops.Range(output_type=DType.f32), 0.5, count(b, x), 1), NO_BOUND),
        (
            lambda b, x: b(ops.Range(output_type=DType.f32), 0, b.gather(column(b, x), 0), 1),
            NO_BOUND,
        ),
        (lambda b, x: b(ops.Range(output_type=DType.i32), 0, 9, count(b, x)), FREE_STEP),
        (lambda b, x: b(ops.Slice(), x, [0], [9], b.vector(count(b, x)), [0]), FREE_STEP),
        (lambda b, x: b.split(x, 0, b.vector(less_two(b, x), 2))[0], "a length may be negative"),
        (
            lambda b, x: b(ops.TopK(axis=0, sort="index"), x, 3),
            "it sorts a run-time number of results by index",
        ),
        (lambda b, x: b.reshape(x, b.vector(*[count(b, x)] * 9)), NO_BOUND),
        (
            lambda b, x: b(ops.ScatterNDUpdate(), noise(9), numbers(b, x), 1.0),
            "the number of coordinates depends on the data",
        ),
        (growing_loop, "the number of its iterations depends on the data"),
        (lambda b, x: b(ops.PRelu(), x, x), "the shapes of its parameters must be fixed"),
        (lambda b, x: b.add(*pooled(b, x)[1:], 1), ONLY_BATCH),
        (
            lambda b, x: b(ops.Convolution(strides=[1, 1]), noise(1, 1, 2, 2), images(b, x)),
            ONLY_BATCH,
        ),
        (lambda b, x: b(ROI, images(b, x), noise(1, 5)), ONLY_BATCH),
        (lambda b, x: b(BY_SIZES, images(b, x), [4], [1.0], [0]), ONLY_BATCH),
        (
            lambda b, x: b(ops.GridSample(), noise(1, 1, 2, 2), b.reshape(x, [1, -1, 2, 2])),
            ONLY_BATCH,
        ),
    ],
)
def test_a_size_that_cannot_be_padded_has_its_cause(body, cause):
    assert [blocker.cause for blocker in shape_blockers(selecting(body)).values()] == [cause]


def test_rows_with_no_columns_are_an_empty_output():
    with pytest.raises(mo.ModelError, match="needs some elements"):
        vpu.compile_model(selecting(lambda b, x: b.slice(x, 1, 0, 0)))


def test_a_fault_after_a_blocked_node_of_a_fixed_shape_is_listed_too():
    def body(b, x):
        total = b.reduce(ops.ReduceSum, b(ops.MVN(eps=1e-3), x, [0]), [0])
        return b(ops.Unique(), total)

    assert [blocker.op for blocker in shape_blockers(selecting(body)).values()] == ["MVN", "Unique"]


def test_the_best_come_before_the_padding_even_if_the_model_wants_no_order():
    graph = pad_to_upper_bounds(selecting(PADDINGS["best_unsorted"]))
    assert [node.op.sort for node in graph.nodes if isinstance(node.op, ops.TopK)] == ["value"]


def test_an_op_whose_own_result_has_no_bound_is_named():
    blockers = shape_blockers(graph_from((ops.Unique(), X)))
    assert [blocker.cause for blocker in blockers.values()] == [NO_BOUND]


def test_the_cut_for_intel_compiles(tmp_path):
    body = "i = NonZero(x) f = Cast<to=1>(i) t = Tanh(f) u = Unique(t) y = Relu(u)"
    model = model_of(body, (6,))
    with pytest.raises(Refusal, match="--output t to compile"):
        mo.save_model(mo.convert_model(model), tmp_path / "a.xml", target="vpu")
    blob = vpu.compile_model(model, output="t")
    got = vpu.Simulator(blob).run({"x": np.float32([0, 1, 0, 0, 0, 0])})["t"]
    np.testing.assert_allclose(got, np.tanh([[1]]), 1e-3)
