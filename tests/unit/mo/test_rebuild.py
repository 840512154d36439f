"""A rebuilt graph still speaks in the names of the old one."""

from mo import ops
from mo.ir import DType, Origin, Provenance, TensorType
from mo.rewrite.rebuild import Rebuilder
from tests.support.models import graph_of


def named(body):
    """Nodes n0, n1 and so on, with tensors t0, t1 and so on."""
    graph = graph_of(body)
    for position, node in enumerate(graph.nodes):
        node.name = f"n{position}"
        node.provenance = Provenance(Origin(position, node.name, ""))
        node.outputs[0].names = [f"t{position}"]
    return graph


def two_ops(b, x):
    return b(ops.Tanh(), b(ops.Relu(), x))


def described(graph):
    return [(node.name, node.origin.name, *node.outputs[0].names) for node in graph.nodes]


def test_new_nodes_stand_for_the_node_that_they_replace():
    b = Rebuilder(named(two_ops))
    for node in b.walk():
        b.replace(node, b(node.op, b(ops.Abs(), *b.operands(node))))
    assert described(b.finish()) == [
        ("n0", "n0", "t0"),
        ("n1/Abs", "n1"),
        ("n1", "n1", "t1"),
        ("n2/Abs", "n2"),
        ("n2", "n2", "t2"),
    ]


def test_an_older_value_keeps_its_node_and_gains_the_tensor_name():
    b = Rebuilder(named(two_ops))
    relu, tanh = b.old.nodes[1:]
    b.replace(relu, b(ops.Abs(), *b.operands(relu)))
    assert list(b.walk()) == [tanh]
    b.replace(tanh, *b.operands(tanh))
    assert described(b.finish())[1:] == [("n1", "n1", "t1", "t2")]


def test_a_shared_input_is_not_renamed():
    b = Rebuilder(named(two_ops))
    for node in b.walk():
        b.replace(node, *b.operands(node))
    assert described(b.finish()) == [("n0", "n0", "t0")]


def test_casts_at_the_ends_belong_to_the_input_and_the_output():
    b = Rebuilder(named(lambda b, x: b(ops.Relu(), x)), keep_inputs=False)
    b[b.old.inputs["x"]] = b.convert(b.new_input("x", TensorType(DType.u8, (2, 3))), DType.f32)
    for node in b.walk():
        b.copy(node)
    b.enter(b.old.nodes[0])
    graph = b.finish(lambda value: b.convert(b[value], DType.f16))
    assert [node.origin.name for node in graph.nodes] == ["n0", "n0", "n1", "n1"]


def test_a_node_is_visited_until_all_its_results_have_new_values():
    graph = graph_of(lambda b, x: b.add(*b.split(x, 0, 2)))
    first, second = graph.outputs["y"].node.inputs
    b = Rebuilder(graph)
    b[first] = ones = b.const(1.0, shape=(1, 3))
    second.names = ["second"]
    for node in b.walk():
        b.copy(node)
    kept, copied = b.finish().outputs["y"].node.inputs
    assert (kept, copied.index, copied.names) == (ones, 1, ["second"])
