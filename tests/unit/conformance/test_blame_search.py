"""How the vpu level's culprit is searched for: in the graph, in the lowering and in the stages."""

import dataclasses
import math
from types import SimpleNamespace

import numpy as np
import pytest

import mo
import vpu
from conformance.checking.blame.advice import with_repair_advice
from conformance.checking.blame.chip import blame_blob
from conformance.checking.blame.precision import blame_precision, first_fault
from conformance.checking.blame.quantized import at_first_integer_layer
from conformance.checking.blame.stages import first_miscompiled, first_unmatched, stage_culprit
from conformance.findings import Cause, Culprit, StageRow
from mo import ModelError, ops
from mo.builder import Builder
from mo.convert import import_model
from mo.options import Options
from mo.rewrite import BITS, Pat, rewrite, rule
from mo.target import intel, myriad
from tests.support.checking import (
    ROUGH,
    as_written,
    blob_of,
    checked,
    count_as_large,
    emulated,
    result_of,
    setup_of,
)
from tests.support.models import onnx_model
from vpu.compiler import compile_graph
from vpu.numerics.compare import Comparator
from vpu.numerics.difference import Difference
from vpu.numerics.emulation import Emulation
from vpu.numerics.fp16 import Rounding, varying

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

UNSEEN = "the blob rounds more often here than the graph shows"


def blamed(setup, error, **fields):
    """The culprit, had the blob this error on the first sample."""
    return blame_blob(setup, setup.runner, result_of(error, setup.cases[0], **fields))


def off_by(percent):
    return f"from here on, FP16's three digits leave the outputs more than {percent}% off"


@pytest.mark.parametrize(
    ("body", "x", "error", "tolerance", "detail"),
    [
        (ROUGH, [10, 4.5], 0.5, 0.05, off_by(1)),
        (ROUGH, [10, 4.5], 0.51, 0.05, UNSEEN),
        (ROUGH, [4.5], math.inf, 0.05, off_by(1)),
        (ROUGH, [10, 4.5], 0.012, 0.05, off_by(0.6)),
        (ROUGH, [10, 4.5], 0.05, 0.002, off_by(0.2)),
        ("a = Add(x, c) y = Sub(a, c)", [10, 4.5], 0.5, 0.05, off_by(1)),  # only as written
    ],
)
def test_fp16_is_blamed_if_it_gives_a_tenth_of_the_error(body, x, error, tolerance, detail):
    setup = setup_of(*as_written(body, x, c=1024.0), tolerance=tolerance)
    assert blamed(setup, error).detail == detail


FAINT = "u = Abs(x) a = Add(u, c) y = Div(u, a)"
FAINT_X, FAINT_C = [-(2**-14), -(2**-13)], [2.0**-15, 2.0**-16]


@pytest.mark.parametrize(
    ("body", "c", "is_mismatch", "node", "cause", "advice"),
    [
        (FAINT, 0.0, False, "a_node", "lost constant", "use a constant from 6.1e-05 to 65504"),
        (FAINT, 1.0, True, "a_node", "lost constant", "compile it again with `vpu compile`"),
        (FAINT.replace("Abs", "Exp"), 1.0, True, "u_node", "mismatch", "use the options"),
    ],
)
def test_a_constant_that_another_compiler_flushed_is_named(
    body, c, is_mismatch, node, cause, advice
):
    blob = blob_of(body, FAINT_X, c=c)
    setup = setup_of(*as_written(FAINT, FAINT_X, c=FAINT_C), blob=blob)
    culprit = blamed(setup, 1, is_mismatch=is_mismatch)
    assert (culprit.node, culprit.cause, advice in culprit.advice) == (node, cause, True)


def test_a_slip_is_looked_for_only_beyond_rounding():
    blob = blob_of("a = Div(x, c) y = Abs(a)", [100, 200], c=255.0)
    setup = setup_of(*as_written("y = Abs(x)", [100, 200]), blob=blob)
    assert blamed(setup, 1).detail == UNSEEN
    assert blamed(setup, 1, excess=Difference("y", 1, "")).detail.endswith("a scale of 255")


def test_the_output_that_is_beyond_rounding_is_traced_and_not_the_largest_error():
    blob = blob_of("y = Neg(x) z = Tanh(x)", [1, 2], "y z")
    setup = setup_of(*as_written("y = Exp(x) z = Sqrt(x)", [1, 2], "y z"), blob=blob)
    culprit = blamed(setup, 1, excess=Difference("z", 0.5, ""), is_mismatch=True)
    assert (culprit.node, culprit.sample) == ("z_node", setup.cases[0].label)


def with_gain(op, gain):
    @rule(Pat(op, "x"), keeps=BITS)
    def wrong_gain(b, x):
        return b.mul(x, gain)

    return wrong_gain


@pytest.mark.parametrize(
    ("target", "gain", "error", "is_named"),
    [
        (myriad, 1.25, 0.49, True),
        (myriad, 1.25, 0.5, False),
        (myriad, 1.75, math.inf, True),
        (intel, 1.25, 0.25, True),
    ],
)
def test_a_lowering_rule_is_named_if_it_gives_half_the_error(
    target, gain, error, is_named, monkeypatch
):
    setup = setup_of(*as_written("y = Relu(x)", [1, 2]))
    if target is intel:
        settings = dataclasses.replace(setup.build.settings, backend="intel")
        setup.build = dataclasses.replace(setup.build, settings=settings)
    monkeypatch.setattr(target, "RULES", (with_gain(ops.Relu, gain), *target.RULES))
    assert blamed(setup, error, is_mismatch=True).rule == ("wrong_gain" if is_named else None)


@pytest.mark.parametrize(
    ("first", "tolerance", "node"), [(1.25, 0.05, "r"), (1.25, 2, "s"), (1.5, 2, "s"), (2, 2, "r")]
)
def test_the_first_stage_that_matters_is_named(first, tolerance, node, monkeypatch):
    rules = [with_gain(ops.Relu, first), with_gain(ops.Floor, 1.4)]
    monkeypatch.setattr(
        "vpu.build.compile_graph", lambda graph, *rest: compile_graph(rewrite(graph, rules), *rest)
    )
    made = as_written("r = Relu(x) s = Floor(r) y = Neg(s)", [4, 8])
    culprit = checked(*made, tolerance=tolerance).culprit
    assert (culprit.node, culprit.cause) == (f"{node}_node", "mismatch")
    assert culprit.detail == "its stages compute something else than the node"


def doubling(count):
    steps = " ".join(f"v{i + 1} = Add(v{i}, v{i})" for i in range(count))
    return as_written(f"v0 = Identity(x) {steps} y = Identity(v{count})", [1, 2])


@pytest.mark.parametrize(
    ("wrong", "refused", "guess", "threshold", "found", "tries"),
    [
        (2, [], 2, 0.49, 2, 2),
        (2, [], 2, 0.5, 4, None),
        (0, [], 3, 0.1, 0, None),
        (3, [], 0, 0.1, 3, None),
        (0, [0], 0, 0.1, 1, None),
        (0, [1], 1, 0.1, 0, None),
        (1, [2], 2, 0.1, 1, None),
        (2, [2], 2, 0.1, 3, None),
    ],
)
def test_a_node_that_cannot_end_a_blob_goes_with_the_next(
    wrong, refused, guess, threshold, found, tries
):
    graph, inputs = doubling(5)
    nodes, heads = varying(graph), []

    def compile_part(head):
        heads.append(last := len(varying(head)) - 1)
        if last in refused:
            raise ModelError("no such stage")
        gain = 1.5 if last >= wrong else 1
        outputs = {name: Builder().mul(y, gain) for name, y in head.outputs.items()}
        return vpu.compile_model(head.with_outputs(outputs))

    build = SimpleNamespace(graph=graph, compile_part=compile_part)
    search = build, Comparator(graph), vpu.Silicon(), inputs, threshold
    assert first_miscompiled(*search, nodes[guess]) is nodes[found]
    assert tries in (None, len(heads))
    assert first_miscompiled(*search, graph.inputs["x"].node) is graph.inputs["x"].node


def unmatched(body, x, *stored, error=1, **constants):
    """The first node that is missing from a blob whose stages store these tensors."""
    graph, inputs = as_written(body, x, **constants)
    traces = [SimpleNamespace(outputs={"output": np.float32(y)}) for y in stored]
    runner = SimpleNamespace(run=lambda _, watch: list(map(watch, traces)))
    return first_unmatched(runner, inputs, graph, error).origin.name.removesuffix("_node")


@pytest.mark.parametrize(("error", "most"), [(0, 4), (0.02, 10), (1, 20)])
def test_a_stage_gives_a_result_if_it_is_within_half_the_error(error, most):
    gaps = most, most + 0.25
    body = "a = Abs(x) y = Neg(a)"
    assert [unmatched(body, [-1000], [1000 + gap], error=error) for gap in gaps] == ["y", "a"]


def test_one_wrong_element_of_a_small_tensor_is_seen():
    found = {unmatched("a = Abs(x) y = Neg(a)", [1] * 8, row + 1) for row in np.eye(8)}
    assert found == {"a"}


@pytest.mark.parametrize(
    ("body", "stored", "node"),
    [
        ("a = Abs(x) n = Neg(a) y = Exp(n)", [[[-1, -2]]], "y"),  # the first two are fused
        ("a = Abs(x) y = Neg(a)", [[[1, 2]], [[-1, -2]]], "y"),
        ("t = Transpose(x) y = Abs(t)", [], "y"),
        ("t = Cast<to=6>(x) y = Abs(t)", [], "y"),
        ("t = Transpose(x) y = Concat<axis=0>(t, t)", [], "t"),
        ("a = Abs(x) y = Concat<axis=0>(a, a)", [[[1, 2], [1, 2]]], "a"),
    ],
)
def test_the_first_computed_node_after_all_that_were_found_is_named(body, stored, node):
    assert unmatched(body, [[1, -2]], *stored) == node


@pytest.mark.parametrize(
    ("source", "is_foreign", "detail"),
    [
        ("y_node", False, "its result fits in FP16, but stage 4, Power, overflows"),
        ("other", True, "its result fits in FP16, but stage 4, Power, overflows"),
        ("other", False, "its stages compute something else than the node"),
    ],
)
def test_an_overflow_counts_in_the_node_s_own_stages_or_in_any_of_a_given_blob(
    source, is_foreign, detail
):
    node = as_written("y = Abs(x)", [1])[0].outputs["y"].node
    rows = [StageRow(index, "Power", (source,), 0, 1, index - 3, 0) for index in (3, 4, 5)]
    assert stage_culprit(node, rows, is_foreign).detail == detail


class Scripted(Emulation):
    """With its first n nodes in FP16, the outputs have the n-th of these errors."""

    def __init__(self, errors, at_nodes=None):
        graph, inputs = doubling(len(errors))
        super().__init__(Comparator(graph), inputs, Rounding())
        self.script, self.error, self.runs = errors, errors[-1], 0
        self.errors = dict(zip(self.nodes, at_nodes or errors, strict=True))

    def error_with(self, narrow, rounding=None):
        self.runs += rounding is None
        return self.script[len(narrow) - 1]


@pytest.mark.parametrize(
    ("errors", "is_large", "first"),
    [
        ([0.02, 0, 0, 0, 0, 0.02], False, 0),
        ([0.01, 0.011, 0.02], False, 1),
        ([0.02, 0.06], False, 0),
        ([0.02, 0.05], True, 0),
        ([0.02, 0.05, 0.06], True, 2),
    ],
)
def test_the_search_looks_for_1_percent_or_on_a_large_model_for_5(
    errors, is_large, first, monkeypatch
):
    count_as_large(monkeypatch, is_large)
    emulation = Scripted(errors)
    assert first_fault(emulation).node is emulation.nodes[first]


@pytest.mark.parametrize(("error", "before", "after"), [(3, 0.45, 0.55), (0.4, 0.15, 0.25)])
def test_a_fault_that_stands_out_from_rounding_is_found_in_two_runs(
    error, before, after, monkeypatch
):
    count_as_large(monkeypatch)
    emulation = Scripted([0] * 5 + [error] * 11, [before] * 5 + [after] * 11)
    assert (first_fault(emulation).node, emulation.runs) == (emulation.nodes[5], 2)


VANISHING = "m = Mul(y0, k) q = Mul(m, m) t = Mul(q, q) d = Div(t, t) y = Add(y0, d)"


@pytest.mark.parametrize(
    ("body", "x", "constants", "words"),
    [
        (
            f"{ROUGH.replace('y', 'y0')} {VANISHING}",
            [12.5],
            {"c": 1024.0, "k": 2.0**-10},
            "t_node: underflow",
        ),
        ("a = Add(x, x) y = Log(a)", [65504], {}, "a_node: overflow: its result reaches 131008"),
        ("a = Mul(x, c) y = Log(a)", [2**-14], {"c": 2.5e-4}, "a_node: underflow"),
        ("a = Mul(x, x) y = Log(a)", [2**-14, 0.24], {}, "a_node: underflow: its result is at"),
        ("a = Add(x, c) s = Sub(a, x) y = Log(s)", [1, 1], {"c": [1e-4] * 2}, "a_node: accumul"),
        ("t = Mul(x, c) a = Add(x, t) y = Sub(a, x)", [1], {"c": 2.0**-11}, "a_node: accumul"),
        ("a = Mul(x, c) s = Sub(a, x) y = Log(s)", [1], {"c": 1.0001}, "a_node: accumul"),
        ("a = Add(x, c) y = Sub(a, x)", [2047], {"c": 1.25}, "a_node: accumul"),
    ],
)
def test_causes_that_are_easily_confused(body, x, constants, words):
    culprit = first_fault(emulated(body, x, **constants)).culprit
    assert f"{culprit.node}: {culprit.cause}: {culprit.detail}".startswith(words)


def fused_and_as_written(body, x, **constants):
    source = emulated(body, x, **constants)
    fused = mo.convert_model(source.graph)
    return Emulation(Comparator(fused), source.inputs, Rounding()), lambda: source


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("gains", "node"), [((1000.0, 2.0), "a_node"), ((2.0, 1000.0), "m_node")])
def test_a_fault_is_found_inside_a_fused_node(gains, node, is_large, monkeypatch):
    count_as_large(monkeypatch, is_large)
    cured = "p = Mul(x, k) q = Div(p, k) r = Floor(q)"
    body = f"{cured} a = Mul(r, first) m = Mul(a, second) y = Log(m)"
    sides = fused_and_as_written(body, [100], k=1024.0, first=gains[0], second=gains[1])
    assert blame_precision(*sides).node == node


def test_rounding_inside_a_fused_node_is_told_apart_only_in_a_small_model(monkeypatch):
    body = "a = Add(x, c) b = Add(a, c) r = Abs(b) y = Sub(r, twice)"
    sides = fused_and_as_written(body, [2.25], c=512.0, twice=1024.0)
    assert blame_precision(*sides).range == (514.25, 514.25)
    count_as_large(monkeypatch)
    assert blame_precision(*sides).range == (1026.25, 1026.25)


def test_a_large_model_is_not_run_as_written_for_a_node_that_is_not_fused(monkeypatch):
    count_as_large(monkeypatch)
    assert blame_precision(emulated("a = Mul(x, x) y = Log(a)", [300]), None).node == "a_node"


def test_nothing_is_blamed_where_fp16_is_right():
    assert blame_precision(*fused_and_as_written("y = Abs(x)", [1])) is None


def culprit_at(node, cause="overflow", advice="scale it"):
    return Culprit("vpu", f"{node}_node", "", Cause(cause), "", advice)


@pytest.mark.parametrize(
    ("culprit", "build", "is_advised"),
    [
        (culprit_at("a"), None, True),
        (culprit_at("p"), SimpleNamespace(repair=None), True),
        (culprit_at("a"), SimpleNamespace(repair="tried"), False),
        (culprit_at("a", advice="use --repair"), None, False),
        (culprit_at("a", "accumulated rounding"), None, False),
        (culprit_at("a", "mismatch"), None, False),
        (culprit_at("elsewhere"), None, False),
    ],
)
def test_a_repair_is_advised_once_and_where_it_can_help(culprit, build, is_advised):
    body = "p = Mul(x, c) a = Mul(p, c) r = Abs(a) y = Div(r, k)"
    graph, inputs = as_written(body, [100, 200], c=32.0, k=64.0)
    setup = SimpleNamespace(build=build)
    advice = with_repair_advice(setup, mo.convert_model(graph), inputs, culprit).advice
    assert advice == "--repair with real --inputs; or " * is_advised + culprit.advice


def test_the_first_integer_layer_that_overflows_is_named():
    layers = " ".join(f"{n} = MatMulInteger(x, w{n}) {n}f = Cast<to=1>({n})" for n in "abc")
    floats = "f = Cast<to=1>(x) m = MatMul(f, w) i = Cast<to=6>(m) g = Cast<to=1>(i)"
    text = f"g (uint8[1,4] x) => (float[1,2] y) {{ {layers} {floats} y = Sum(af, bf, cf, g) }}"
    columns = {"wa": [89, 0], "wb": [-100, 1], "wc": [127, 0], "w": np.float32([200, 0])}
    weights = {n: np.tile(w if n == "w" else np.int8(w), (4, 1)) for n, w in columns.items()}
    graph, inputs = import_model(onnx_model(text, **weights), Options()), np.full((1, 4), 184, "u1")
    found = at_first_integer_layer(graph, {"x": inputs}, culprit_at("cf"))
    assert (found.node, found.op, found.range) == ("b_node", "MatMulInteger", (-73600, 736))
    assert found.detail == (
        "its integer sums reach -73600 and are then cast to floats; FP16 ends at 65504 "
        "(2 of 3 integer layers overflow)"
    )
    for x, other in [(inputs, culprit_at("y")), (inputs, culprit_at("c", "underflow"))]:
        assert at_first_integer_layer(graph, {"x": x}, other) is other
    assert at_first_integer_layer(graph, {"x": inputs // 2}, culprit_at("c")).node == "c_node"
