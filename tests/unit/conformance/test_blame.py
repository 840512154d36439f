import numpy as np
import pytest

import conformance
import mo
from conformance.checking.graphs import first_failing
from mo import ops
from mo.rewrite import BITS, Declined, Pat, rewrite, rule
from tests.support.hazards import HAZARDS, Net, healthy
from tests.support.models import onnx_model
from vpu.compiler import compile_graph


@pytest.mark.parametrize("name", HAZARDS)
def test_each_hazard_is_blamed_on_its_node_or_reported_as_cured(name):
    report = conformance.check(*HAZARDS[name].made())
    if report.passed:
        (caution,) = (caution for caution in report.warnings if caution.cured)
        culprit = caution.culprit
        assert report.level("vpu").max_error < 1e-2
    else:
        culprit = report.culprit
    assert (culprit.level, culprit.node, culprit.cause) == ("vpu", "culprit", HAZARDS[name].cause)


def test_a_fault_that_fusing_cures_does_not_take_the_blame_for_a_later_one():
    net = Net()
    x = net.input("x", net.random.uniform(20, 400, (2, 8)))
    soft = net.Log(net.Add(net.Exp(net.Min(x, 30.0), name="cured"), 1.0))
    large = net.Mul(net.Mul(soft, x), x, name="culprit")
    assert conformance.check(net.model(net.Sqrt(large)), net.data).culprit.node == "culprit"


def test_a_harmless_overflow_does_not_take_the_blame():
    net = Net()
    x = net.input("x", net.random.uniform(300, 400, (2, 8)))
    gate = net.Tanh(net.Mul(x, x, name="harmless"))
    loud = net.Mul(net.Add(x, gate), x, name="culprit")
    assert conformance.check(net.model(net.Sqrt(loud)), net.data).culprit.node == "culprit"


def test_an_overflow_that_only_a_later_stage_minds_takes_the_blame():
    net = Net()
    x = net.input("x", net.random.uniform(100, 400, (1, 4, 2, 2)))
    length = net.ReduceL2(net.Mul(x, x, name="culprit"), axes=[1])
    culprit = conformance.check(net.model(net.Tanh(length)), net.data).culprit
    assert (culprit.node, culprit.cause) == ("culprit", "overflow")


def test_a_long_chain_is_bisected():
    net = Net()
    x = net.input("x", [[1.0, 1.5]])
    for layer in range(100):
        x = net.Abs(net.Mul(x, 2.0 if 40 <= layer < 70 else 1.0, name=f"gain{layer}"))
    report = conformance.check(net.model(net.Log(x)), net.data, disable_fusing=True)
    assert report.culprit.node == "gain55"  # 1.5 * 2**16 is the first beyond 65504


def test_a_miscompiled_node_is_found_by_compiling_parts(monkeypatch):
    @rule(Pat(ops.Relu, "x"), keeps=BITS)
    def miscompile(b, node, x):
        return b.mul(x, -3) if node.name == "relu" else Declined("another")

    def compile_wrongly(graph, settings):
        return compile_graph(rewrite(graph, [miscompile]), settings)

    monkeypatch.setattr("vpu.build.compile_graph", compile_wrongly)
    net = Net()
    culprit = conformance.check(net.model(healthy(net)), net.data).culprit
    assert (culprit.level, culprit.node, culprit.cause) == ("vpu", "relu", "mismatch")


def test_headroom_is_listed_for_each_source_node():
    net = Net()
    model = net.model(net.Relu(net.Mul(net.input("x", [[-8.0, 2.0]]), 4.0, name="gain"), name="r"))
    rows = conformance.check(mo.convert_model(model, disable_fusing=True), net.data).nodes
    assert [(row.name, row.low, row.high) for row in rows] == [
        ("x", -8, 2),
        ("gain", -32, 8),
        ("r", 0, 8),
    ]
    assert np.allclose([row.headroom for row in rows], [8188, 2047, 8188])


@pytest.mark.parametrize("guess", [None, 1, 36, 37, 38, 100])
def test_bisection_finds_the_boundary_whatever_the_guess(guess):
    tried = []
    assert first_failing(100, lambda n: tried.append(n) or n >= 37, guess) == 37
    assert len(tried) <= (2 if guess == 37 else 9)
    assert {0, 100}.isdisjoint(tried)


def test_an_overflow_between_two_decisions_is_not_excused_as_near_ties():
    model = onnx_model(
        """g (float[4,16] x) => (int64[4] y) {
            positive = Greater(x, zero)
            gated = Where(positive, x, zero)
            square = Mul(gated, gated)
            y = ArgMax<axis=1, keepdims=0>(square)
        }""",
        zero=0.0,
    )
    x = np.tile(np.arange(300, 1900, 100, dtype=np.float32), (4, 1))
    report = conformance.check(model, {"x": x})
    assert not report.passed
    assert (report.culprit.node, report.culprit.cause) == ("square_node", "overflow")
