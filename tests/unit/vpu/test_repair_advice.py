"""What is said before any repair: notes on overflow, and whether a repair can help."""

import numpy as np
import pytest

import conformance
import mo
from mo import ops
from mo.builder import Builder
from mo.ir import DType
from tests.support.compiling import model_of
from tests.support.hazards import HAZARDS, Net, cancellation, healthy
from tests.support.models import graph_of, noise
from tests.support.repairing import calibrated, repaired
from tests.support.reports import REPAIRABLE, checked_report
from vpu.build import build
from vpu.repair import can_repair
from vpu.settings import Settings

BYTES = "q = Cast<to=2>(x) i = Cast<to=6>(q) f = Cast<to=1>(i)"


def notes(body, shape=(4, 80), settings=None, **constants):
    graph = mo.convert_model(model_of(body, shape, **constants))
    return [note for note in build(graph, Settings(**settings or {})).notes if "overflows" in note]


@pytest.mark.parametrize(
    ("body", "c", "said"),
    [
        ("i = ArgMax<axis=1>(x) f = Cast<to=1>(i) y = Mul(f, c)", 830.0, "can reach 65570"),
        ("i = ArgMax<axis=1>(x) f = Cast<to=1>(i) y = Mul(f, c)", 829.0, None),
        (f"{BYTES} y = Mul(f, c)", -257.0, "can reach -65535"),
        (f"{BYTES} y = Mul(f, c)", 256.0, None),
        (f"{BYTES} y = Pow(f, c)", 3.0, "can reach 1.65814e+07"),
        (f"{BYTES} y = Div(c, f)", 3.0, None),
        (f"{BYTES} y = ReduceSum(f, c)", [0, 1], "can reach 81600"),
        (f"{BYTES} y = ReduceSum(f, c)", [1], None),
        (f"{BYTES} m = Min(f, c) r = Relu(m) y = Exp(r)", 11.0, None),
        ("s = Sigmoid(x) a = Add(s, c) y = Exp(a)", 12.0, "is always beyond 162755"),
        ("s = Sigmoid(x) a = Add(s, c) y = Exp(a)", 11.0, None),
        ("s = Tanh(x) y = Mul(s, c)", 1e5, None),
        ("y = Mul(x, c)", 6e4, None),
    ],
)
def test_overflow_that_the_graph_shows_is_noted(body, c, said):
    found = notes(body, c=c)
    assert [f'"y_node" {said},' in note for note in found] == [True] * bool(said)


def test_only_the_first_node_that_overflows_is_named():
    (note,) = notes(f"{BYTES} a = Mul(f, c) b = Transpose(a) y = Add(b, b)", c=300.0)
    assert note.startswith('Mul "a_node"')


@pytest.mark.parametrize(("settings", "count"), [({"ip": "U8"}, 1), ({}, 0)])
def test_an_input_of_bytes_has_their_range(settings, count):
    assert len(notes("y = Mul(x, c)", settings=settings, c=300.0)) == count


@pytest.mark.parametrize(("weight", "count"), [(4, 1), (3, 0)])
def test_the_sums_of_a_quantised_layer_are_noted(weight, count):
    body = "q, s, z = DynamicQuantizeLinear(x) m = MatMulInteger(q, w, z) y = Cast<to=1>(m)"
    assert len(notes(body, w=np.full((80, 5), weight, np.uint8))) == count


def advised(model, inputs, name):
    graph = mo.convert_model(model)
    nodes = [n for n in graph.nodes if n.inputs and name in (o.name for o in n.origins)]
    return can_repair(calibrated(graph, inputs), nodes)


@pytest.mark.parametrize("name", HAZARDS)
def test_a_repair_is_advised_for_each_hazard_that_it_fixes(name):
    assert advised(*HAZARDS[name].made(), "culprit")


@pytest.mark.parametrize(
    "body",
    [
        "a = Mul(x, c) y = Relu(a)",
        "a = Mul(x, c) y = Sin(a)",
        "a = Mul(x, c) f = Floor(a) y = Sqrt(f)",
    ],
)
def test_no_repair_is_advised_where_the_large_value_itself_is_needed(body):
    model, inputs = model_of(body, (4, 8), c=[1e5, 2e5] * 4), {"x": np.abs(noise(4, 8))}
    assert not advised(model, inputs, "a_node")
    assert not repaired(mo.convert_model(model), inputs).passed


@pytest.mark.parametrize(("network", "node"), [(cancellation, "Sub_5"), (healthy, "body")])
def test_no_repair_is_advised_for_plain_rounding(network, node):
    net = Net()
    assert not advised(net.model(network(net)), net.data, node)


@pytest.mark.parametrize(("last", "is_advised"), [("Sqrt", True), ("Sin", False)])
def test_the_check_advises_a_repair_only_where_it_can_help(last, is_advised):
    model = model_of(f"a = Mul(x, x) y = {last}(a)", (4, 8))
    report = conformance.check(model, inputs={"x": noise(4, 8) * 400}, levels=["vpu"])
    assert ("--repair" in report.culprit.advice) is is_advised


def test_a_repair_is_advised_for_a_cast_that_only_some_readers_need_exact():
    body = """i = ArgMax<axis=1>(x) f = Cast<to=1>(i) column = Mod<fmod=1>(f, width)
        start = Sub(f, column) row = Div(start, width) y = Concat<axis=1>(row, column)"""
    model, inputs = model_of(body, (4, 7680), width=80.0), {"x": noise(4, 7680)}
    inputs["x"][range(4), [4099, 5003, 6005, 7679]] = 9
    assert "--repair" in conformance.check(model, inputs=inputs, levels=["vpu"]).culprit.advice
    assert repaired(mo.convert_model(model), inputs).after < 1e-3


@pytest.mark.parametrize("name", REPAIRABLE)
def test_a_reported_fault_is_named_and_the_advised_repair_fixes_it(name):
    culprit = checked_report(name, levels=["vpu"]).culprit
    assert (culprit.node, "--repair" in culprit.advice) == (REPAIRABLE[name], True)
    assert checked_report(name, levels=["vpu"], repair=True).level("vpu").max_error < 1e-2


def is_advised_at(first, rest, peak, dtype=DType.f32, **options):
    """For a fault at `first(x)`, of which `rest` makes the outputs."""
    part = graph_of(first, (2,), dtype)
    at = part.outputs["y"]
    graph = part.with_outputs({f"y{n}": y for n, y in enumerate(rest(Builder(), at))})
    ranges = calibrated(graph, {"x": np.full(2, peak, dtype.numpy)})
    return can_repair(ranges, [at.node], **options)


def relu(b, x):
    return b(ops.Relu(), x)


def read_by(*kinds):
    return lambda b, x: [b(kind(), x) for kind in kinds]


@pytest.mark.parametrize(
    ("peak", "rest", "is_advised"),
    [
        (16384, read_by(ops.Tanh), False),
        (16385, read_by(ops.Tanh), True),
        (1 / 16, read_by(ops.Tanh), False),
        (1 / 17, read_by(ops.Tanh), True),
        (65504, read_by(ops.Tanh, ops.Abs), True),
        (65505, read_by(ops.Tanh, ops.Abs), False),
        (65504, read_by(ops.Tanh, ops.Sin), True),
        (65505, read_by(ops.Tanh, ops.Sin), False),
        (1, lambda b, x: [b(ops.Tanh(), b.add(x, 1e5))], True),
    ],
)
def test_scaling_is_advised_for_a_tensor_out_of_range_that_can_take_a_factor(
    peak, rest, is_advised
):
    assert is_advised_at(relu, rest, peak) is is_advised
    assert not is_advised_at(relu, rest, peak, by_scaling=False)


def test_a_change_of_form_is_advised_only_for_the_node_that_it_mends():
    def exp(b, x):
        return b(ops.Exp(), x)

    def widened(b, x):
        return b.convert(x, DType.f64)

    def flattened(b, x):
        return [b(ops.Tanh(), exp(b, x))]

    assert is_advised_at(exp, read_by(ops.Tanh), 20, by_scaling=False)
    assert not is_advised_at(widened, flattened, 20, by_scaling=False)


def test_a_cast_is_followed_through_moves_to_the_reader_that_needs_it_exact():
    def cast(b, x):
        return b.convert(x, DType.f32)

    def rest(b, x):
        return [x, b(ops.FloorMod(), b.unsqueeze(x, [0]), 7)]

    assert is_advised_at(cast, rest, 4099, DType.i32, by_scaling=False)
