"""TensorFlow's functions, branches, loops and lists."""

import numpy as np
import pytest

import mo
from mo.convert import import_model
from mo.front.tf import graph as flattening
from mo.front.tf.rules import control, lists
from mo.front.tf.schema import TF
from mo.options import Options
from tests.support.frameworks import (
    Importer,
    Node,
    fed,
    node_id,
    tf_const,
    tf_function,
    tf_node,
    tf_shape,
    write_tf,
)
from tests.support.models import op_names

A, B, ROWS = np.float32([1, 2]), np.float32([3, 4]), np.float32([[5, 6], [7, 8]])
ZERO = [0, 0]


@pytest.fixture
def tf(tmp_path):
    return Importer(write_tf, tmp_path)


def reserved(size, shape=-1):
    return Node("TensorListReserve", shape, size, element_dtype="DT_FLOAT")


def holding(items, index, item, **attributes):
    return Node("TensorListSetItem", items, index, item, **attributes)


def stacked(items, shape=-1):
    return Node("TensorListStack", items, shape)


def scattered(items, indices):
    return stacked(Node("TensorListScatterIntoExistingList", items, ROWS, indices))


def joined(items):
    return Node("Identity", Node("TensorListConcatV2", items, -1, -1))


def array_of(size, index, **attributes):
    array = Node("TensorArrayV3", size, dtype="DT_FLOAT", **attributes)
    return Node("TensorArraySizeV3", array, Node("TensorArrayWriteV3", array, index, A, array[1]))


ONE, TWO = np.array(1, "i4"), np.array(2, "i4")  # known only when the model runs
FILLED = Node("TensorListFromTensor", ROWS, -1)
LISTS = [
    (stacked(reserved(2, [2])), [ZERO, ZERO]),
    (stacked(reserved(TWO), [1]), [[0], [0]]),
    (stacked(reserved(1, [2]), [-1]), [ZERO]),
    (stacked(holding(reserved(2), 1, A)), [ZERO, A]),
    (stacked(holding(reserved(2), ONE, A)), [ZERO, A]),
    (stacked(holding(reserved(TWO), 1, A)), [ZERO, A]),
    (stacked(holding(holding(reserved(2), 0, A), ONE, fed(B, 0))), [A, B]),
    (stacked(holding(FILLED, 3, A, resize_if_index_out_of_bounds=True)), [*ROWS, ZERO, A]),
    (Node("TensorListGetItem", holding(reserved(2), 1, A), 0, -1), ZERO),
    (Node("TensorListGetItem", holding(reserved(2), 1, A), ONE, -1), A),
    (Node("TensorListGather", FILLED, [1, 0], -1), ROWS[::-1]),
    (Node("TensorListGather", FILLED, [0], -1), ROWS[:1]),
    (scattered(reserved(2), [1, 0]), ROWS[::-1]),
    (scattered(reserved(3), [0, 1]), [*ROWS, ZERO]),
    (scattered(reserved(1), [2, 0]), [ROWS[1], ZERO, ROWS[0]]),
    (scattered(holding(reserved(1), 0, A), [2, 1]), [A, *ROWS[::-1]]),
    (scattered(holding(reserved(2), 0, A), [0, 1]), ROWS),
    (joined(holding(holding(reserved(2), 1, A), 0, B[:1])), [3, 1, 2]),
    (joined(holding(reserved(2), 1, A)), [0, 0, 1, 2]),
    (array_of(1, 2, dynamic_size=True), 3),
]


@pytest.mark.parametrize(("node", "expected"), LISTS, ids=node_id)
def test_what_a_list_holds(tf, node, expected):
    tf.assert_gives(node, expected)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (stacked(reserved(2)), "before the shape of its items is known"),
        (stacked(reserved(2, [-1, 2])), "before the shape of its items is known"),
        (stacked(holding(reserved(2), 2, A)), "index 2 is outside a list of 2"),
        (stacked(holding(reserved(2), -1, A)), "index -1 is outside"),
        (array_of(1, 1), "index 1 is outside a list of 1"),
        (stacked(holding(reserved(2**16 + 1), 0, A)), "65,537 items; the limit is 65,536"),
    ],
    ids=node_id,
)
def test_a_list_that_is_misused(tf, node, cause):
    with pytest.raises(mo.ModelError, match=cause):
        tf.graph(node)


def test_a_list_may_be_as_long_as_the_limit(tf, monkeypatch):
    monkeypatch.setattr(lists, "_MOST_ITEMS", 2)
    tf.assert_gives(stacked(holding(reserved(2), 0, A)), [A, ZERO])


def test_rows_that_fill_a_list_in_order_are_not_moved(tf):
    whole = Node("TensorListScatterIntoExistingList", reserved(2), ROWS, [0, 1])
    assert op_names(tf.graph(Node("TensorListGather", whole, [0, 1], -1))) == []


SAME = tf_function("same", ["a"], ["a"])
NEGATED = tf_function("negated", ["a"], ["n:y:0"], tf_node("n", "Neg", "a"))


def branching(condition, operand=A):
    return Node("If", condition, operand, then_branch=NEGATED, else_branch=SAME)


@pytest.mark.parametrize(("condition", "sign"), [(0, 1), (1, -1), ([2.5], -1), (False, 1)])
def test_any_single_number_is_a_condition_and_a_known_one_leaves_no_branch(tf, condition, sign):
    for node in branching(condition), branching(np.array(condition)):
        tf.assert_gives(node, sign * A)
    assert "If" not in op_names(tf.graph(branching(condition)))


def test_what_a_branch_cannot_take(tf):
    tf.assert_refuses(branching(A), r"one element, not f32\[2\]")
    tf.assert_refuses(branching(ONE, Node("Complex", A, B)), "complex tensors cannot pass")


@pytest.mark.parametrize("side", [0, 1])
def test_a_blank_list_is_filled_inside_a_branch(tf, side):
    def filling(index):
        nodes = (
            tf_const("i", index),
            tf_node("set", "TensorListSetItem", "items", "i:output:0", "a"),
        )
        return tf_function(f"at{index}", ["items", "a"], ["set:output_handle:0"], *nodes)

    sides = {"then_branch": filling(1), "else_branch": filling(0)}
    node = Node("If", np.array(side, "i4"), reserved(2), A, **sides)
    tf.assert_gives(stacked(node), [ZERO, A] if side else [A, ZERO])


def doubled(turns, x=A):
    """A turn counts as 6 nodes: 2 in the condition, 3 in the body, and the loop itself."""
    below = tf_const("end", turns), tf_node("less", "Less", "i", "end:output:0")
    step = tf_const("one", 1), tf_node("next", "Add", "i", "one:output:0")
    cond = tf_function(f"cond{turns}", "ia", ["less:z:0"], *below)
    body = tf_function(
        "body", "ia", ["next:z:0", "sum:z:0"], *step, tf_node("sum", "Add", "a", "a")
    )
    return Node("Identity", Node("While", 0, x, cond=cond, body=body)[1])


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_UNROLLED_TURNS", 3), ("MOST_UNROLLED_NODES", 18)]
)
@pytest.mark.parametrize("turns", [0, 3, 4])
def test_a_loop_is_unrolled_up_to_the_limits(tf, monkeypatch, limit, value, turns):
    monkeypatch.setattr(control, limit, value)
    tf.assert_gives(doubled(turns), A * 2**turns)
    assert ("Loop" in op_names(tf.graph(doubled(turns)))) == (turns > 3)


def test_the_loops_of_a_model_share_one_allowance(tf, monkeypatch):
    monkeypatch.setattr(control, "MOST_UNROLLED_NODES", 6)
    tf.assert_gives(doubled(1), 2 * A)
    with pytest.raises(mo.ModelError, match="loops are too large"):
        tf.graph(doubled(1, doubled(1)))
    monkeypatch.setattr(control, "MOST_UNROLLED_NODES", 9)
    tf.assert_gives(doubled(1, doubled(1)), 4 * A)


X = tf_node("x", "Placeholder", dtype="DT_FLOAT", shape={"shape": tf_shape()})


@pytest.fixture
def read(tmp_path):
    def read(*nodes, functions=(), **options):
        graph = TF["GraphDef"](node=[X, *nodes], library={"function": functions})
        graph.versions.producer = 1000
        (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
        return import_model(tmp_path / "m.pb", Options(**options))

    return read


def results(graph, x=3):
    return {name: y.tolist() for name, y in mo.run(graph, {"x": np.float32(x)}).items()}


def tf1_loop(scope, frame="frame", op="Square"):
    """while x < 10: x = op(x)"""
    nodes = [
        ("Enter", "Enter", "x"),
        ("limit", "Enter", "ten"),
        ("Merge", "Merge", "./Enter", "./NextIteration"),
        ("Less", "Less", "./Merge", "./limit"),
        ("LoopCond", "LoopCond", "./Less"),
        ("Switch", "Switch", "./Merge", "./LoopCond"),
        ("step", op, "./Switch:1"),
        ("NextIteration", "NextIteration", "./step"),
        ("Exit", "Exit", "./Switch"),
    ]
    for name, kind, *inputs in nodes:
        stated = {"frame_name": frame} if kind == "Enter" else {}
        yield tf_node(f"{scope}/{name}", kind, *(i.replace(".", scope) for i in inputs), **stated)


TEN = tf_const("ten", 10.0)


@pytest.mark.parametrize(("last", "name"), [("y", "loop"), ("loop", "loop/While")])
def test_a_tf1_loop_is_named_after_its_scope(read, last, name):
    graph = read(TEN, *tf1_loop("loop"), tf_node(last, "Neg", "loop/Exit"))
    assert results(graph) == {last: -81}
    with pytest.raises(mo.ModelError, match=f'Qr "{name}/step"'):
        read(TEN, *tf1_loop("loop", op="Qr"), tf_node(last, "Neg", "loop/Exit"))


def test_two_tf1_loops_need_a_frame_each(read):
    total = tf_node("y", "Add", "a/Exit", "b/Exit")
    assert results(read(TEN, *tf1_loop("a"), *tf1_loop("b", "other"), total)) == {"y": 162}
    with pytest.raises(mo.ModelError, match='two while loops share the frame "frame"'):
        read(TEN, *tf1_loop("a"), *tf1_loop("b"), total)


@pytest.mark.parametrize("sides", [("then", "else"), ("else", "then")])
def test_a_tf1_branch_builds_each_side_inside_it(read, sides):
    nodes = [TEN, tf_node("small", "Less", "x", "ten"), tf_node("s", "Switch", "x", "small")]
    nodes += [tf_node("then", "Neg", "s:1"), tf_node("else", "Square", "s")]
    graph = read(*nodes, tf_node("y", "Merge", *sides))
    assert [results(graph, x) for x in (3, 11)] == [{"y": -3}, {"y": 121}]
    assert "Power" not in op_names(graph)


def calling(name, function, *inputs):
    return tf_node(name, "PartitionedCall", *inputs, f={"func": {"name": function}})


def test_inside_a_function_the_outputs_of_another_go_by_name(read):
    pair = tf_function("pair", ["a"], ["a", "a:y:0"], tf_node("a", "Neg", "b"))
    pair.signature.input_arg.add(name="b")
    outer = tf_function("outer", "ab", ["p:r1:0", "p:r0:0"], tf_node("p", "pair", "a", "b"))
    graph = read(TEN, calling("y", "outer", "x", "ten"), functions=[pair, outer])
    assert results(graph) == {"y": -10, "y:1": 3}


def test_an_inlined_node_keeps_clear_of_the_graphs_own_names(read):
    nodes = calling("f", "negated", "x"), tf_node("f/n", "Square", "f")
    assert results(read(*nodes, functions=[NEGATED])) == {"f/n": 9}


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([X], 'two nodes are named "x"'),
        ([calling("y", "lost", "x")], '"y" calls a function that is not in the file'),
        ([calling("y", "same", "x", "x")], "passes 2 values to a function that takes 1"),
    ],
    ids=["twice", "lost", "count"],
)
def test_a_malformed_graph_is_refused_with_its_cause(read, nodes, cause):
    with pytest.raises(mo.ModelError, match=cause):
        read(*nodes, functions=[SAME])


@pytest.mark.parametrize(
    ("limit", "needed", "cause"),
    [("MAX_NODES", 4, "over 3 nodes"), ("MAX_CALL_DEPTH", 2, "too deeply")],
)
def test_the_limits_on_inlining(read, monkeypatch, limit, needed, cause):
    outer = tf_function("outer", "a", ["c:output:0"], calling("c", "negated", "a"))
    monkeypatch.setattr(flattening, limit, needed)
    assert results(read(calling("y", "outer", "x"), functions=[outer, NEGATED])) == {"y": -3}
    monkeypatch.setattr(flattening, limit, needed - 1)
    with pytest.raises(mo.ModelError, match=cause):
        read(calling("y", "outer", "x"), functions=[outer, NEGATED])


WRITING = tf_function("writing", "va", "va", tf_node("write", "AssignVariableOp", "v", "a"))
WRITING.control_ret["write"] = "write"
IDLE, NEVER = tf_function("idle", "va", "va"), tf_function("never", "va", ["a"])


@pytest.mark.parametrize("target", ["read", "unread"])
@pytest.mark.parametrize(
    ("op", "condition", "bodies"),
    [
        (
            "If",
            ["x"],
            {
                "then_branch": {"func": {"name": "writing"}},
                "else_branch": {"func": {"name": "idle"}},
            },
        ),
        ("Case", ["x"], {"branches": {"list": {"func": [{"name": "idle"}, {"name": "writing"}]}}}),
        ("While", [], {"cond": {"func": {"name": "never"}}, "body": {"func": {"name": "writing"}}}),
    ],
)
def test_a_write_inside_a_body_matters_if_its_variable_is_read(read, op, condition, bodies, target):
    nodes = [tf_node(name, "VarHandleOp") for name in ("read", "unread")]
    nodes += [tf_node("holder", op, *condition, target, "x", **bodies)]
    nodes += [tf_node("value", "ReadVariableOp", "read"), tf_node("y", "Neg", "value", "^holder")]
    with pytest.raises(mo.ModelError, match="not frozen") as raised:
        read(*nodes, functions=[WRITING, IDLE, NEVER], output="y")
    assert ("keeps no state" in str(raised.value)) == (target == "read")


def test_what_a_loop_does_not_write_to_a_blank_list_is_zero(tf):
    cond = tf_function("cond", "inla", ["less:z:0"], tf_node("less", "Less", "i", "n"))
    step = tf_const("one", 1), tf_node("next", "Add", "i", "one:output:0")
    write = tf_node("set", "TensorListSetItem", "l", "i", "a")
    body = tf_function("body", "inla", ["next:z:0", "n", "set:output_handle:0", "a"], *step, write)
    loop = Node("While", 0, ONE, reserved(2), fed(A, 0), cond=cond, body=body)
    tf.assert_gives(stacked(loop[2]), [A, ZERO])
