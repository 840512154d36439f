import copy
import pickle

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.errors import InternalError, InvalidOp, ModelError
from mo.ir import DType, Graph, Origin, Provenance, TensorType
from mo.ir.compute import compute
from mo.ir.execute import execute, fold
from mo.ir.shapes import broadcast
from mo.ir.text import from_text, to_text
from mo.ir.verify import verify


def start(*shape, dtype=DType.f32):
    b = Builder()
    return b, b.parameter("x", TensorType(dtype, shape))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        ((2, 1, 4), (3, 1), (2, 3, 4)),
        ((None, 1), (5, None), (5, None)),
        ((1,), (None,), (None,)),
        ((0,), (1,), (0,)),
        ((), (None, 2), (None, 2)),
    ],
)
def test_broadcasting_with_unknown_sizes(a, b, result):
    assert broadcast(a, b) == broadcast(b, a) == result


def test_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(InvalidOp, match=r"\[2,3\] and \[4\]"):
        broadcast((2, 3), (4,))


def test_shape_arithmetic_keeps_the_sizes_that_are_known():
    b, x = start(None, 3, 4)
    sizes = b.shape_of(x)
    inner = b.mul(b.gather(sizes, 1), b.gather(sizes, 2))
    y = b.reshape(x, b.vector(b.gather(sizes, 0), inner))
    assert y.shape == (None, 12)
    assert mo.run(b.graph({"y": y}), {"x": np.zeros((5, 3, 4))})["y"].shape == (5, 12)


def test_const_takes_shape_and_type_from_its_value_unless_forced():
    b = Builder()
    assert b.const(np.float16(2)).type == TensorType(DType.f16, ())
    assert b.const([1, 2]).type == TensorType(DType.i64, (2,))
    assert b.const([1, 2, 3, 4], DType.u8, (2, 2)).data.tolist() == [[1, 2], [3, 4]]
    assert b.const(7, DType.f32, (3,)).data.tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    ("content", "dtype"), [(300, DType.u8), (-1, DType.u32), (1e5, DType.f16), (0.5, DType.i32)]
)
def test_a_forced_type_never_overflows_in_silence(content, dtype):
    with pytest.raises(InvalidOp, match="does not fit"):
        Builder().const(content, dtype)


def test_ops_are_equal_by_their_bits():
    assert ops.Clamp(min=0, max=6) == ops.Clamp(min=0.0, max=6.0)
    assert ops.Clamp(min=-0.0, max=6) != ops.Clamp(min=0.0, max=6)
    tail = np.zeros(1000, "f")
    tail[-1] = 1
    assert ops.Const(value=tail) != ops.Const(value=np.zeros(1000, "f"))


def test_wrong_attributes_are_named():
    with pytest.raises(InvalidOp, match='"max" is missing'):
        ops.Clamp(min=0)
    with pytest.raises(InvalidOp, match='"axes" is not understood'):
        ops.Concat(axis=0, axes=1)


def test_the_verifier_finds_a_wrong_type_and_a_stray_parameter():
    b, x = start(2)
    y = b(ops.Relu(), x)
    with pytest.raises(InternalError, match="not an input"):
        verify(Graph({}, {"y": y}))
    y.type = TensorType(DType.f32, (3,))
    with pytest.raises(InternalError, match=r"marked f32\[3\]"):
        verify(b.graph({"y": y}))


def test_a_bad_index_at_run_time_names_the_source_node():
    b, x = start(1, dtype=DType.i64)
    b.provenance = Provenance(Origin(0, "lookup", "Gather"))
    graph = b.graph({"y": b.gather(b.const([1.0, 2.0]), x)})
    with pytest.raises(ModelError, match='Gather "lookup"'):
        mo.run(graph, {"x": [5]})


def test_text_parses_back_with_awkward_names_and_values():
    b = Builder('a "b" @ %c, d\n', Provenance(Origin(3, "é @ : x", "Mul")))
    x = b.parameter("in = %x", TensorType(DType.f32, (None, 20)))
    y = b(ops.Clamp(min=-np.inf, max=0.1), b.mul(x, np.linspace(0, 1, 20, dtype="f")))
    y.names.append("t 1")
    graph = b.graph({"y": y, "nan": b.const([np.nan, -0.0, 0.1])})
    parsed = from_text(to_text(graph))
    assert to_text(parsed) == to_text(graph)
    assert parsed.outputs["y"].node.origins == (Origin(3, "é @ : x", "Mul"),)
    assert parsed.outputs["nan"].data.tobytes() == np.float32([np.nan, -0.0, 0.1]).tobytes()


def test_bad_text_names_its_line():
    with pytest.raises(ModelError, match="line 3"):
        from_text('mo-graph 1\ngraph "g"\n%y = Relu(%missing) : f32[1]')
    with pytest.raises(ModelError, match="mo-graph 1"):
        from_text("mo-graph 2\n")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))])
def test_a_long_graph_can_be_copied_and_pickled(duplicate):
    b = Builder()
    x = b.parameter("x", TensorType(DType.f32, (None, 2)))
    for step in range(1500):
        b.provenance = Provenance(Origin(step, f"n{step}", "Add"))
        x = b.add(x, np.float32([1, 2]))
    x.names = ["sum"]
    graph = b.graph({"y": x}, "long")
    graph.metadata = {"names": "cat"}
    twin = duplicate(graph)
    assert (to_text(twin), twin.metadata) == (to_text(graph), {"names": "cat"})
    assert not {*twin.nodes} & {*graph.nodes}
    assert not twin.outputs["y"].node.inputs[1].data.flags.writeable
    assert mo.run(twin, {"x": [[0, 0]]})["y"].tolist() == [[1500, 3000]]


TEXT = """mo-graph 1
graph "net"
  %x = Parameter() : f32[?,8] @ {"tensors": [["x"]]}
  %Const = Const() {"data": [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]} : f32[8]
  %Add = Add(%x, %Const) : f32[?,8]
  %Const_1 = Const() {"base64": "AQEBAQEBAQEB"} : u8[9] @ {"name": "Const"}
  input "x" = %x
  output "y" = %Add
  output "z" = %Const_1
"""


def test_the_text_form_lists_only_short_constants():
    b, x = start(None, 8)
    graph = b.graph({"y": b.add(x, [0.1] * 8), "z": b.const([1] * 9, DType.u8)}, "net")
    assert to_text(graph) == to_text(from_text(TEXT.replace("\n  input", "\n\n  input"))) == TEXT
    with pytest.raises(ModelError, match="line 6: this is a snapshot"):
        from_text(to_text(graph, digests=True))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT[10:], "", "ends before the graph's outputs"),
        (TEXT[TEXT.index("  output") :], "", "ends before the graph's outputs"),
        ('  input "x" = %x\n', "", "are not its Parameters"),
        ("  input", "  inptu", "line 7: cannot read"),
        ("= Add(", "= Ad(", 'line 5: there is no op "Ad"'),
        ("Const) : f32[?,8]", "Const) : f32[?,9]", r"%Add is f32\[\?,8\], not f32\[\?,9\]"),
    ],
    ids=range(6),
)
def test_damaged_text_names_its_cause(old, new, cause):
    with pytest.raises(ModelError, match=cause):
        from_text(TEXT.replace(old, new))


def test_the_verifier_lists_every_fault():
    b, x = start(2)
    halves = b.node(ops.Split(num_splits=2), x, 0)
    y = b(ops.Relu(), halves.outputs[0])
    halves.op, y.node.op = ops.Split(num_splits=1), ops.LogicalNot()
    with pytest.raises(InternalError) as caught:
        verify(Graph({"x": x, "again": x, "y": y}, {"y": y}), "a pass")
    assert str(caught.value).splitlines()[:-1] == [
        "a pass left a broken graph:",
        '  the input "y" is not a Parameter',
        "  one Parameter serves as two inputs",
        '  Split "Split": it has 2 results, but its op gives 1',
        '  LogicalNot "Relu": booleans are needed, not f32[1]',
    ]


def test_the_verifier_looks_into_bodies():
    b, x = start(dtype=DType.boolean)
    body = b.graph({"y": b(ops.LogicalNot(), x)})
    graph = b.graph({"y": b(ops.If(then_body=body, else_body=body), x, x)})
    body.outputs["y"].node.op = ops.Sqrt()
    with pytest.raises(InternalError, match="must hold floats"):
        verify(graph)


def test_a_cycle_is_our_bug():
    b, x = start(2)
    y = b(ops.Relu(), x)
    y.node.inputs = (y,)
    with pytest.raises(InternalError, match="depends on itself"):
        verify(b.graph({"y": y}))


def test_a_result_that_breaks_its_promise_is_our_bug():
    b, x = start(None)
    y = b(ops.Relu(), x)
    y.type = TensorType(DType.f32, (3,))
    with pytest.raises(InternalError, match=r"promised f32\[3\] but gave f32\[2\]"):
        mo.run(b.graph({"y": y}), {"x": [1, 2]})


def test_a_large_constant_is_computed_only_on_demand_and_in_float64():
    b, x = start()
    small, large = (b(ops.CumSum(), np.float32([2**24] + [1] * n), 0) for n in (255, 256))
    assert (small.known[2], large.known, fold(large)[-1]) == (2**24 + 2, None, 2**24 + 256)
    assert fold(b.add(large, x)) is None


def test_attributes_are_read_as_the_ir_spells_them():
    op = ops.AvgPool.parse(kernel="2, 3.0,", strides="1,1", auto_pad="VALID", exclude_pad="0")
    assert (op.kernel, op.auto_pad, op.exclude_pad) == ((2, 3), "valid", False)
    with pytest.raises(InvalidOp, match=r'"exclude_pad" is wrong: .* not one of true'):
        op.replace(exclude_pad="yes")


def test_constants_that_start_alike_still_differ():
    ones = np.ones(2000, "f")
    assert ops.Const(value=ones) == ops.Const(value=ones.copy())
    assert ops.Const(value=ones) != ops.Const(value=np.append(ones[1:], np.float32(2)))


def test_a_select_stretches_a_constant_choice_to_a_larger_condition():
    b, x = start(3)
    mask = b.parameter("mask", TensorType(DType.boolean, (None, 3)))
    for choices, stretched in (((x, 0), 2), ((0, x), 1)):
        y = b.select(mask, *choices)
        assert y.shape == (None, 3)
        assert isinstance(y.node.inputs[stretched].op, ops.Broadcast)
    assert b.select(b.const([True]), x, 0).node.inputs[2].shape == ()


def test_a_forced_shape_must_be_filled():
    with pytest.raises(InvalidOp, match=r"2 values do not fill the shape \[3\]"):
        Builder().const([1, 2], shape=[3])
    with pytest.raises(InvalidOp, match="does not fit in f32"):
        Builder().const(4e38, DType.f32)


@pytest.mark.parametrize(
    ("mask", "choice", "result"),
    [((2, 1), (1, 3), (2, 3)), ((2, 3), (2, None), (2, 3)), ((1, 2, 1), (4, 1, 1), (4, 2, 1))],
)
def test_a_select_broadcasts_as_numpy_does(mask, choice, result):
    b, x = start(*choice)
    y = b.select(b.const(np.ones(mask, bool)), x, 0)
    given = np.ones([size or 1 for size in choice])
    assert mo.run(b.graph({"y": y}), {"x": given})["y"].shape == result


def test_only_products_that_lead_to_a_possible_tie_run_in_float64():
    b, x = start(2, 2)
    tied, alone = b.matmul(x, x), b.matmul(x, x)
    doubled = b.add(tied, tied)
    outputs = {"tie": b(ops.Equal(), doubled, x), "threshold": b(ops.Less(), alone, 0.5)}
    wide = []

    def step(node, operands):
        wide.extend(node.outputs if any(array.dtype == float for array in operands) else ())
        return compute(node, operands)

    execute(b.graph(outputs), {"x": np.ones((2, 2), "f")}, step)
    assert wide == [tied]


def test_what_must_be_constant_is_named_as_in_the_model():
    b, x = start(dtype=DType.i64)
    axis = b(ops.Abs(), x)
    axis.names = ["chosen"]
    with pytest.raises(ModelError, match='"chosen" must be a constant'):
        b(ops.Gather(), [1.0], 0, axis)
