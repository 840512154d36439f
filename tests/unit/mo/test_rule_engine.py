import numpy as np
import pytest

from mo import ops
from mo.builder import Builder
from mo.errors import InternalError, TooLarge
from mo.ir import DType, Origin, Provenance, TensorType
from mo.rewrite import (
    BITS,
    ROUNDING,
    Declined,
    Pat,
    Trace,
    rewrite,
    rewrite_in_phases,
    rule,
    scalar,
)
from mo.rewrite.guards import fixed_shapes
from tests.support.models import graph_of, op_names


@rule(
    Pat(ops.Multiply, Pat(ops.Multiply, "x", scalar("inner"), sole_use=True), scalar("outer")),
    keeps=ROUNDING,
)
def merge(b, x, inner, outer):
    if inner.value == 0:
        return Declined("zero")
    return b.mul(x, inner.value * outer.value)


def chain(*factors):
    b = Builder()
    values = [b.parameter("x", TensorType(DType.f32, (2,)))]
    for index, factor in enumerate(factors):
        b.provenance = Provenance(Origin(index, f"mul{index}", "Mul"))
        values.append(b.mul(factor, values[-1]))  # the constant first, to need the other order
        values[-1].node.name, values[-1].names = f"mul{index}", [f"t{index}"]
    return b, values


def test_a_rewrite_keeps_names_and_provenance_and_leaves_its_input_alone():
    b, values = chain(2, 3, 4)
    before = b.graph({"y": values[-1]})
    y = rewrite(before, [merge]).outputs["y"]
    assert y.node.inputs[1].data == 24
    assert (y.node.name, y.names) == ("mul2", ["t2"])
    assert [origin.name for origin in y.node.origins] == ["mul0", "mul1", "mul2"]
    assert op_names(b.graph(before.outputs)) == ["Multiply"] * 3


@pytest.mark.parametrize("second_reader", [lambda b, v: v, lambda b, v: b(ops.Relu(), v)])
def test_sole_use_sees_outputs_and_other_readers(second_reader):
    b, values = chain(2, 3)
    graph = b.graph({"y": values[2], "z": second_reader(b, values[1])})
    assert op_names(rewrite(graph, [merge])).count("Multiply") == 2


def test_a_trace_records_reasons_and_can_stop_the_rewriting():
    b, values = chain(0, 2, 3, 4)
    trace = Trace(limit=1)
    after = rewrite(b.graph({"y": values[-1]}), [merge], trace)
    assert op_names(after) == ["Multiply"] * 3
    assert {reason for _, _, reason in trace.declined} == {"zero"}


def test_a_long_chain_needs_no_recursion():
    b, values = chain(*[1] * 5000)
    y = rewrite(b.graph({"y": values[-1]}), [merge]).outputs["y"]
    assert len(y.node.origins) == 5000


def test_a_rule_that_changes_a_type_is_our_bug():
    @rule(Pat(ops.Multiply, "x", scalar("c")), keeps=BITS)
    def shrink(b, c):
        return c.source

    b, values = chain(2)
    with pytest.raises(InternalError, match=r"shrink turned f32\[2\] into f32\[\]"):
        rewrite(b.graph({"y": values[-1]}), [shrink])


def test_a_rule_that_never_stops_is_our_bug():
    @rule(Pat(ops.Multiply, "x", "y"), keeps=BITS)
    def swap(b, x, y):
        return b.mul(y, x)

    b, values = chain(2)
    with pytest.raises(InternalError, match="swap never stops"):
        rewrite(b.graph({"y": values[-1]}), [swap])


def test_better_knowledge_flows_downstream():
    @rule(Pat(ops.Maximum), keeps=BITS)
    def pin(b):
        return b.const([3, 2])

    b = Builder()
    x = b.parameter("x", TensorType(DType.f32, (6,)))
    pattern = b.maximum(b.parameter("p", TensorType(DType.i64, (2,))), 0)
    graph = b.graph({"y": b(ops.Relu(), b.reshape(x, pattern))})
    assert graph.outputs["y"].shape == (None, None)
    assert rewrite(graph, [pin]).outputs["y"].shape == (3, 2)


def test_a_wide_node_is_not_visited_for_each_operand_that_changes():
    @rule(Pat(ops.Relu, "x"), keeps=BITS)
    def to_abs(b, x):
        return b(ops.Abs(), x)

    @rule(Pat(ops.Concat), keeps=BITS)
    def look(b):
        return Declined("seen")

    b, (x,) = chain()
    parts = [b(ops.Relu(), x) for _ in range(500)]
    trace = Trace()
    after = rewrite_in_phases(b.graph({"y": b.concat(parts * 2, 0)}), [[look], [to_abs]], trace)
    operands = after.outputs["y"].node.inputs
    assert operands[:500] == operands[500:]
    assert {type(value.op) for value in operands} == {ops.Abs}
    assert 0 < len(trace.declined) < 5


def turning(old, new):
    return rule(Pat(old, "x"), keeps=BITS)(lambda b, x: b(new(), x))


def relu(b, x):
    return b(ops.Relu(), x)


def steps(trace):
    return [type(node.op).__name__ for _, node in trace.applied]


@rule(Pat(ops.Maximum), keeps=BITS)
def fix_pattern(b):
    return b.const([1, 6])


def reshaped(b, x):
    """Its shape is unknown until `fix_pattern` has run."""
    pattern = b.parameter(f"p{len(b.inputs)}", TensorType(DType.i64, (2,)))
    return b.reshape(x, b.maximum(pattern, 0))


def test_a_change_is_followed_up_before_the_next_node():
    graph, trace = graph_of(lambda b, x: b.add(relu(b, x), relu(b, x))), Trace()
    rewrite(graph, [turning(ops.Relu, ops.Abs), turning(ops.Abs, ops.Floor)], trace)
    assert steps(trace) == ["Relu", "Abs"] * 2


def test_a_better_shape_is_followed_up_before_the_next_node():
    @rule(Pat(ops.Relu, "x"), keeps=BITS, requires=[fixed_shapes])
    def when_fixed(b, x):
        return b(ops.Abs(), x)

    graph, trace = graph_of(lambda b, x: b.add(*(relu(b, reshaped(b, x)) for _ in "ab"))), Trace()
    rewrite_in_phases(graph, [[when_fixed], [fix_pattern]], trace)
    assert steps(trace) == ["Maximum", "Relu"] * 2


def test_a_better_shape_adds_to_what_was_declared_and_makes_sizes_constant():
    def body(b, x):
        total = b.add(reshaped(b, x), b.parameter("z", TensorType(DType.f32, (None, None))))
        total.type = TensorType(DType.f32, (5, None))
        return b(ops.ShapeOf(), total)

    assert rewrite(graph_of(body), [fix_pattern]).outputs["y"].known.tolist() == [5, 6]


def test_a_replacement_keeps_the_shape_that_was_known():
    vague = rule(Pat(ops.Relu, "x"), keeps=BITS)(lambda b, x: b.reshape(x, b.convert(x, DType.i64)))
    graph = graph_of(relu, (1,))
    assert rewrite(graph, [vague]).outputs["y"].shape == (1,)


def test_a_rule_gets_its_turn_once_a_distant_reader_has_gone():
    zeros = rule(Pat(ops.Relu), keeps=BITS)(lambda b: b.const([0.0, 0.0]))
    b, values = chain(2, 3)
    graph = b.graph({"y": values[2], "z": relu(b, values[1])})
    assert op_names(rewrite(graph, [merge, zeros])) == ["Multiply"]


def test_a_later_phase_sees_nodes_that_an_earlier_one_declined():
    never = rule(Pat(ops.Relu), keeps=BITS)(lambda b: Declined("no"))
    trace = Trace()
    assert op_names(rewrite(graph_of(relu), [never], trace)) == ["Relu"]
    assert len(trace.declined) == 1
    phases = [[never], [turning(ops.Relu, ops.Abs)]]
    assert op_names(rewrite_in_phases(graph_of(relu), phases)) == ["Abs"]


def test_a_wide_node_is_visited_after_its_operands_have_changed():
    @rule(Pat(ops.Concat, Pat(ops.Abs, "x"), ...), keeps=BITS)
    def tile(b, node, x):
        return b(ops.Tile(), b(ops.Abs(), x), [len(node.inputs), 1])

    graph = graph_of(lambda b, x: b.concat([relu(b, x)] * 100, 0))
    after = rewrite_in_phases(graph, [[tile], [turning(ops.Relu, ops.Abs)]])
    assert op_names(after) == ["Abs", "Tile"]


def test_a_rule_may_replace_several_values_and_keep_others():
    @rule(Pat(ops.Relu, "x"), keeps=BITS)
    def with_its_reader(b, node, x):
        (reader,) = b.readers(node.outputs[0])
        return {x: x, reader.outputs[0]: b(ops.Abs(), x)}

    graph, trace = graph_of(lambda b, x: relu(b, relu(b, x))), Trace()
    assert op_names(rewrite(graph, [with_its_reader], trace)) == ["Abs"]
    assert steps(trace) == ["Relu"]


def test_a_node_lives_while_one_of_its_results_is_an_output():
    zeros = rule(Pat(ops.Relu), keeps=BITS)(lambda b: b.const([0.0]))
    b, (x,) = chain()
    first, second = b.split(b(ops.Abs(), x), 0, 2)
    graph = b.graph({"y": first, "z": relu(b, second)})
    after = rewrite_in_phases(graph, [[zeros], [turning(ops.Abs, ops.Floor)]])
    assert op_names(after) == ["Floor", "Split"]


def test_an_inner_pattern_means_the_first_result_whoever_else_reads_it():
    marked = rule(Pat(ops.Relu, Pat(ops.Split, node="split")), keeps=BITS)(
        lambda b, split: b(ops.Abs(), split.outputs[0])
    )
    b, (x,) = chain()
    first, second = b.split(x, 0, 2)
    after = rewrite(b.graph({"a": relu(b, first), "b": relu(b, second), "c": first}), [marked])
    assert op_names(after) == ["Split", "Abs", "Relu"]


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        (Pat(ops.Add, "x", Pat(ops.Relu)), [True, False]),
        (Pat(ops.Arithmetic, Pat(ops.Relu), "x"), [True, False]),
        (Pat(ops.Arithmetic, "x", Pat(ops.Relu)), [True, True]),
        (Pat(ops.Arithmetic, "x", Pat(ops.Abs)), [False, False]),
        (Pat(ops.Arithmetic, "x"), [False, False]),
        (Pat(ops.Arithmetic, "x", ...), [True, True]),
        (Pat(ops.Arithmetic), [True, True]),
    ],
)
def test_a_pattern_fits_by_kinds_and_counts_and_turns_only_commutative_ops(pattern, fits):
    b, (x,) = chain()
    nodes = [b.node(op, x, relu(b, x)) for op in (ops.Add(), ops.Subtract())]
    for each in (pattern, pattern.with_parts(pattern.kind, pattern.operands)):
        assert [each.may_match(node) for node in nodes] == fits


@pytest.mark.parametrize(
    ("body", "shape", "holds"),
    [
        (relu, (2, 3), True),
        (lambda b, x: b.reduce(ops.ReduceSum, x, [0]), (None, 3), False),
        (lambda b, x: b.split(x, 0, [2, 0])[0], (2, 3), False),
        (lambda b, x: b(ops.NonZero(), x), (2, 3), False),
    ],
)
def test_fixed_shapes_means_every_operand_and_result(body, shape, holds):
    assert fixed_shapes.holds(graph_of(body, shape).outputs["y"].node) == holds


def test_a_remade_node_keeps_its_own_source_and_a_new_one_gets_those_that_vanish():
    @rule(
        Pat(ops.Multiply, "c", Pat(ops.Multiply, "d", Pat(ops.Multiply, node="first"))), keeps=BITS
    )
    def rebuild(b, first):
        return b(ops.Abs(), relu(b, b.remake(first, *first.inputs).outputs[0]))

    @rule(Pat(ops.Multiply), keeps=BITS)
    def give_up(b, node):
        b.remake(node, *node.inputs)
        return Declined("what it has built is forgotten")

    b, values = chain(2, 3, 4)
    values[2].node.inputs[0].node.provenance = Provenance(Origin(9, "factor", "Constant"))
    after = rewrite(b.graph({"y": values[-1]}), [give_up, rebuild])
    assert [(n.name, *(o.name for o in n.origins)) for n in after.nodes if n.inputs] == [
        ("mul0", "mul0"),
        ("mul2/Relu", "mul1", "mul2"),
        ("mul2", "mul1", "mul2"),
    ]


def test_a_rule_may_work_on_its_own_result_a_thousand_times():
    @rule(Pat(ops.Power, "x"), keeps=BITS)
    def count_down(b, op, x):
        return b(op.replace(shift=op.shift - 1), x) if op.shift else x

    assert not op_names(rewrite(graph_of(lambda b, x: b(ops.Power(shift=1000), x)), [count_down]))


def test_a_rule_that_changes_nothing_is_stopped_at_once():
    trace, idle = Trace(), rule(Pat(ops.Relu), keeps=BITS)(lambda b, node: node.outputs)
    with pytest.raises(InternalError, match="never stops"):
        rewrite(graph_of(relu), [idle], trace)
    assert not trace.applied


def test_the_constants_that_rules_make_are_limited(monkeypatch):
    monkeypatch.setattr("mo.ir.limits.MAX_ELEMENTS", 10)
    zeros = rule(Pat(ops.Relu), keeps=BITS)(lambda b: b.const(np.zeros((2, 3), "f")))
    assert not op_names(rewrite(graph_of(relu), [zeros]))
    with pytest.raises(TooLarge, match='Relu "Relu": folding would make over 10 numbers'):
        rewrite(graph_of(lambda b, x: relu(b, relu(b, x))), [zeros])
