"""What the blame says of each cause, and the figures that come with it."""

import dataclasses

import numpy as np
import pytest

import conformance
import mo
import vpu
from conformance.checking.blame.precision import first_fault, upstream_overflow
from conformance.checking.graphs import frontier, is_small
from conformance.checking.inputs import Case
from conformance.checking.results import LevelResults, Result
from conformance.checking.stages import stage_rows
from conformance.checking.ties import NearTies
from conformance.findings import Verdict
from conformance.levels import simulated
from mo import ops
from tests.support.checking import as_written, emulated
from tests.support.compiling import model_of, weights
from tests.support.models import graph_of, noise
from vpu.numerics.compare import Comparator, PartError
from vpu.numerics.difference import Difference
from vpu.numerics.fp16 import Rounding, varying

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


FLUSHING = Rounding(flush_constants=True)
LOW = "; FP16 loses digits below 6.1e-05"


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("body", "x", "constants", "words", "span"),
    [
        (
            "a = Mul(x, c) y = Tanh(a)",
            [1e-3 / 64],
            {"c": -1e5},
            "overflow: its constant -100000 saturates; FP16 ends at 65504",
            (-1e5, -1e5),
        ),
        (
            "a = Abs(x) y = Log(a)",
            [-1e5, 2],
            {},
            "overflow: its operand reaches -100000; FP16 ends at 65504",
            (-1e5, 2),
        ),
        (
            "a = Mul(x, c) y = Log(a)",
            [2, 1],
            {"c": 65504.0},
            "overflow: its result reaches 131008; FP16 ends at 65504",
            (65504, 131008),
        ),
        (
            "a = Mul(x, x) y = Log(a)",
            [2**-14, 2**-13],
            {},
            f"underflow: its result is at most 1.49e-08{LOW}",
            (2**-28, 2**-26),
        ),
        (
            "a = Mul(x, x) y = Log(a)",
            [2**-14, 0.25],
            {},
            f"underflow: its result falls to 3.73e-09{LOW}",
            (2**-28, 2**-4),
        ),
        (
            "a = Mul(x, c) y = Log(a)",
            [2**-14],
            {"c": 2.0**-14},
            f"underflow: its result is at most 3.73e-09{LOW}",
            (2**-28, 2**-28),
        ),
        (
            "a = Add(x, c) y = Log(a)",
            [0],
            {"c": 2.0**-30},
            f"lost constant: its constant 9.31e-10 becomes 0{LOW}",
            (2**-30, 2**-30),
        ),
        (
            "a = Add(x, c) y = Log(a)",
            [0, 0],
            {"c": [2.0**-30, 2.0**-29]},
            f"lost constant: its constants are at most 1.86e-09{LOW}",
            (2**-30, 2**-29),
        ),
        (
            "a = Add(x, c) y = Log(a)",
            [0, 0, 1],
            {"c": [2.0**-20, 1, 0], "rounding": FLUSHING},
            "lost constant: 1 of its 3 constants are below 6.1e-05, and the blob stores those as 0",
            (0, 1),
        ),
        (
            "a = Add(x, c) s = Sub(a, x) y = Log(s)",
            [1, 1],
            {"c": 2.0**-13},
            "lost constant: its constant 0.00012207031 is lost in rounding; "
            "FP16 keeps three digits",
            (1 + 2**-13,) * 2,
        ),
        (
            "a = Add(x, c) y = Sub(a, x)",
            [2048, 4],
            {"c": 1.0},
            "integers past 2048: whole numbers reach 2049; FP16 has no odd ones above 2048",
            (5, 2049),
        ),
        (
            "a = Add(x, c) y = Sub(a, x)",
            [2048, 4.5],
            {"c": 3.0},
            "accumulated rounding: from here on, FP16's three digits leave "
            "the outputs more than 1% off",
            (7.5, 2051),
        ),
    ],
)
def test_each_cause_is_named_with_its_values(
    body, x, constants, words, span, is_large, monkeypatch
):
    monkeypatch.setattr("conformance.checking.blame.precision.is_small", lambda _: not is_large)
    culprit = first_fault(emulated(body, x, **constants)).culprit
    words = words.replace("1%", "5%") if is_large else words
    assert (str(culprit).partition(" ")[2], culprit.range) == (f'"a_node": {words}', span)


def test_a_gross_fault_is_blamed_before_earlier_rounding():
    body = "a = Add(x, c) s = Sub(a, c) m = Mul(s, gain) y = Sqrt(m)"
    rough = emulated(body, [9.5], c=1024.0, gain=1.0)
    assert first_fault(rough).culprit.node == "a_node"
    assert first_fault(rough, rough.error) is None
    assert first_fault(rough, among=rough.nodes[2:]) is None
    assert first_fault(emulated(body, [9.5], c=1024.0, gain=3e4)).culprit.node == "m_node"


def test_an_infinity_is_followed_back_to_where_it_began():
    emulation = emulated("r = Abs(x) a = Mul(r, r) b = Abs(a) y = Tanh(b)", [300])
    first, *_, last = emulation.nodes
    assert upstream_overflow(last, emulation).node == "a_node"
    assert upstream_overflow(first, emulation) is None


@pytest.mark.parametrize(
    ("size", "nodes", "expected"),
    [(500_000, 1, True), (500_001, 1, False), (1, 60, True), (1, 61, False)],
)
def test_which_graphs_are_small(size, nodes, expected):
    def chain(b, x):
        for _ in range(nodes):
            x = b(ops.Abs(), x)
        return x

    assert is_small(graph_of(chain, (size,))) == expected


def test_the_frontier_is_what_the_rest_still_reads():
    graph, _ = as_written("a = Abs(x) b = Exp(a) c = Tanh(b) y = Add(a, c)", [1])
    heads = (varying(graph)[:count] for count in (3, 4))
    assert [[v.names[0] for v in frontier(graph, head)] for head in heads] == [["a", "c"], ["y"]]


def test_a_stage_that_runs_for_each_item_adds_up():
    x = np.float32([[300, 300, -2, 2**-14], [400, 0.5, 2**-13, 2**-14]]).reshape(2, 1, 2, 2)
    graph = mo.convert_model(model_of("y = Mul(x, x)", x.shape))
    rows = stage_rows(simulated(vpu.compile_model(graph, ip="FP16", op="FP16"), graph), {"x": x})
    assert [(row.low, row.high, row.overflows, row.underflows) for row in rows] == [(0, 4, 3, 3)]


def level_of(*outcomes, name="vpu"):
    """Each outcome is a label, a verdict and an error. A label with a ? is a guess."""
    results = [
        Result(
            Case(label.strip("?!"), None, "?" in label),
            Difference("y", error, label),
            Verdict(verdict),
            error / 2,
            (PartError("y", "", error, 1, 1), PartError("z", "", 1 - error, 1, 1)),
            is_mismatch="!" in label,
        )
        for label, verdict, error in outcomes
    ]
    return LevelResults(name, 0.05, tuple(results)).level()


PASSING, FAILING = ("a?", "pass", 0.25), ("b?", "fail", 0.5)


@pytest.mark.parametrize(
    ("outcomes", "name", "verdict", "error"),
    [
        ([PASSING], "vpu", "pass", 0.25),
        ([FAILING, PASSING], "vpu", "warn", 0.25),
        ([FAILING, PASSING], "ir", "fail", 0.5),
        ([PASSING, FAILING], "ir", "warn", 0.25),
        ([FAILING, ("zeros?", "pass", 0)], "vpu", "fail", 0.5),
        ([PASSING, ("b", "fail", 0.5)], "vpu", "fail", 0.5),
        ([PASSING, ("c?!", "fail", 0.125), FAILING], "vpu", "fail", 0.25),
    ],
)
def test_only_a_guessed_range_is_excused_and_only_if_another_passes(outcomes, name, verdict, error):
    level = level_of(*outcomes, name=name)
    assert (level.verdict, level.max_error, level.whole_error) == (verdict, error, error / 2)
    assert (level.parts[0].error, len(level.trials)) == (error, len(outcomes))


def test_a_mismatch_is_shown_before_a_larger_error():
    assert level_of(("a", "fail", 0.5), ("b!", "fail", 0.25), ("c", "warn", 1)).detail.endswith(
        "b!"
    )


NMS = """b = Identity(boxes) found = NonMaxSuppression(b, x, most, overlap)
         i = Gather<axis=1>(found, two) y = Gather(rows, i)"""
BOXES = {"most": [9], "overlap": [0.5], "two": 2, "rows": [[0.5, 1], [9.5, 2]]}


def boxes(width):
    return BOXES | {"boxes": [[[0, 0, 1.0, 1], [0, 0, width, 1]]]}


@pytest.mark.parametrize(
    ("body", "x", "constants", "got", "in_fp16", "is_tie"),
    [
        ("y = ArgMax(x)", [8, 8.008], {}, [0], True, True),
        ("y = ArgMax(x)", [8, 8.04], {}, [0], True, False),
        ("y = ArgMax(x)", [8, 8.008], {}, [0], False, False),
        ("y = ArgMax(x)", [8, 8.00003], {}, [0], False, True),
        ("a = Add(x, c) s = Sub(a, c) y = ArgMax(s)", [8, 8.15], {"c": 3000.5}, [0], True, True),
        ("a = Add(x, c) s = Sub(a, c) y = ArgMax(s)", [8, 8.4], {"c": 3000.5}, [0], True, False),
        ("y = Greater(x, c)", [8, 1e-4], {"c": 0.0}, [True, False], True, True),
        ("y = Greater(x, c)", [8, 0], {"c": 0.0}, [True, True], True, False),
        ("y = Greater(x, c)", [8, 1e-4], {"c": 0.005}, [True, True], True, False),
        ("f = Floor(x) y = Greater(f, c)", [8.5], {"c": 8.001}, [True], True, False),
        ("m = ReduceMax(x) y = Equal(x, m)", [8, 8.002], {}, [True, True], True, True),
        ("m = ReduceMax(x) y = Equal(x, m)", [8, 8.04], {}, [True, True], True, False),
        ("y = Equal(x, c)", [8], {"c": 8.0}, [False], True, False),
        (NMS, [[[0.9, 0.8]]], boxes(0.495), [[0.5, 1]], True, True),
        (NMS, [[[0.9, 0.8]]], boxes(0.47), [[0.5, 1]], True, False),
        (NMS, [[[0.9, 0.8]]], boxes(0.495), [[0.5, 1]], False, False),
        (NMS, [[[0.9, 0.8999]]], boxes(0.9), [[9.5, 2]], True, True),
        (NMS, [[[0.9, 0.89]]], boxes(0.9), [[9.5, 2]], True, False),
    ],
)
def test_a_decision_is_a_near_tie_only_within_its_rounding(
    body, x, constants, got, in_fp16, is_tie
):
    graph, inputs = as_written(body, x, **constants)
    expected = mo.run(graph, inputs)
    comparison = Comparator(graph).comparison(
        {"y": np.array(got, expected["y"].dtype)}, expected, inputs
    )
    assert comparison.error > 0.1
    assert (
        NearTies(graph, inputs, "vpu", in_fp16=in_fp16).without(comparison).error == 0
    ) == is_tie


IMAGE = np.random.default_rng(0).integers(0, 256, (1, 3, 6, 8)).astype("f")
MEANT = {"mean_values": [100, 60, 20], "scale_values": [50, 70, 90]}
IMAGENET_MEAN = [123.675, 116.28, 103.53]


def slip_in(blob_options, options, x=IMAGE, first="Identity(x)", blob_first=None):
    def model(first):
        body = f"p = {first} y = Conv(p, w)"
        shapes = {"planar": IMAGE.shape, "interleaved": (1, 6, 8, 3)}
        return model_of(body, x.shape, w=weights(4, 3), **shapes)

    blob = vpu.compile_model(model(blob_first or first), **blob_options).to_bytes()
    report = conformance.check(model(first), {"x": x}, blob=blob, levels=["vpu"], **options)
    return report.culprit.detail.removeprefix("the blob matches the model if ")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"mean_values": [0]}, "it subtracts no mean (--mean_values is missing)"),
        ({"scale_values": [1]}, "it divides by no scale (--scale is missing)"),
        ({"mean_values": [0], "scale_values": [1]}, "it has no mean and no scale"),
        ({"mean_values": [127.5]}, "it subtracts a mean of 127.5"),
        ({"scale_values": [255]}, "it divides by a scale of 255"),
        ({"mean_values": [0], "scale_values": [255]}, "it subtracts no mean, and divides by"),
        (
            {"mean_values": [127.5], "scale_values": [127.5]},
            "it subtracts a mean of 127.5 and divides by a scale of 127.5",
        ),
        ({"scale_values": [12750, 17850, 22950]}, "it divides by an extra scale of 255"),
        (
            {"mean_values": [5100, 4260, 1820], "scale_values": [2500, 4900, 8100]},
            "it applies the mean and scale twice",
        ),
        ({"mean_values": IMAGENET_MEAN}, "it subtracts ImageNet's mean"),
        ({"scale_values": [20, 33, 7]}, "no stage of the blob gives its result"),
    ],
    ids=lambda item: str(item)[:40],
)
def test_each_slip_in_the_preprocessing_is_named(changes, words):
    assert slip_in(MEANT | changes, MEANT).startswith(words)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("Reshape(x, interleaved) q = Transpose<perm=[0,3,1,2]>(p)", "planar data (NCHW) as"),
        ("Transpose<perm=[0,2,3,1]>(x) q = Reshape(p, planar)", "interleaved data (NHWC) as"),
    ],
)
def test_a_slip_in_the_layout_is_named(first, words):
    shapes = {"planar": IMAGE.shape, "interleaved": (1, 6, 8, 3), "w": weights(4, 3)}
    wrong = model_of(f"p = {first} y = Conv(q, w)", IMAGE.shape, **shapes)
    model = model_of("y = Conv(x, w)", IMAGE.shape, w=shapes["w"])
    blob = vpu.compile_model(wrong).to_bytes()
    assert words in conformance.check(model, {"x": IMAGE}, blob=blob, levels=["vpu"]).culprit.detail


def test_colours_are_found_on_the_last_axis_too():
    x, first = IMAGE.transpose(0, 2, 3, 1), "Transpose<perm=[0,3,1,2]>(x)"
    reverse = {"reverse_input_channels": True}
    assert slip_in(reverse, {}, x, first).startswith("its channels are reversed")
    assert slip_in({}, reverse, x, first).startswith("its channels are reversed")


def test_a_report_says_how_a_given_blob_was_taken(tmp_path):
    model = model_of("y = Conv(x, w)", IMAGE.shape, w=weights(4, 3))
    options = {"reverse_input_channels": True, "scale": 255}
    vpu.compile_model(model, **options).save(tmp_path / "net.blob")
    report = conformance.check(model, {"x": IMAGE}, blob=tmp_path / "net.blob", shaves=3, **options)
    assumed = "assumed to have --reverse_input_channels --scale 255"
    assert report.blob_origin == f"given as net.blob, from an unknown backend; {assumed}"
    assert report.notes == ["shaves has no effect, since the blob is given"]
    assert conformance.check(model, {"x": IMAGE}, levels=["imported"]).blob_origin == ""


@pytest.mark.parametrize(("repair", "how"), [(False, "the compiler"), (True, "the repair")])
def test_a_fault_that_the_blob_avoids_is_a_warning(repair, how):
    body = "a = Mul(x, x) y = Sqrt(a)" if repair else "a = Mul(x, c) y = Div(a, c)"
    model = model_of(body, (1, 2), c=1000.0)
    report = conformance.assert_conforms(model, {"x": np.float32([[300, 400]])}, repair=repair)
    (caution,) = report.warnings
    assert (caution.cured, caution.culprit.node, caution.culprit.advice) == (True, "a_node", "")
    assert caution.message.endswith(f"but {how} fixed it")


@pytest.mark.parametrize(("x", "is_idle"), [([-1, -2], True), ([-1, 2], False), ([-1], False)])
def test_constant_outputs_are_said_to_test_little(x, is_idle):
    report = conformance.check(model_of("y = Relu(x)", (1, len(x))), {"x": np.float32([x])})
    assert ["outputs are constant" in w.message for w in report.warnings] == [True] * is_idle


def test_each_node_has_its_readers_range_and_error():
    model = model_of("a = Add(x, c) z = Sub(a, a) y = Max(z, a)", (1, 2), c=2048.0)
    graph = mo.convert_model(model, disable_fusing=True)
    rows = conformance.check(graph, {"x": np.float32([[0.5, -2048]])}, disable_fusing=True).nodes
    assert [dataclasses.astuple(row) for row in rows[1:]] == [
        ("a_node", "Add", ("x",), 0, 2048.5, 65504 / 2048.5, 1 / 4097),
        ("z_node", "Sub", ("a_node",), 0, 0, None, 0),
        ("y_node", "Max", ("z_node", "a_node"), 0, 2048.5, 65504 / 2048.5, 1 / 4097),
    ]


@pytest.mark.parametrize(
    ("answer", "remark"),
    [
        (True, "accepts 2 of 2 inputs"),
        (False, "accepts 0 of 2 inputs"),
        (0.05, "accepts 2 of 2 inputs, worst error 0.05"),
        (1, "accepts 0 of 2 inputs, worst error 1"),
    ],
)
def test_a_comparison_of_the_users_own_is_summed_up(answer, remark):
    samples, model = [{"x": noise(1, 2)}] * 2, model_of("y = Abs(x)", (1, 2))
    report = conformance.check(model, samples, levels=["vpu"], compare=lambda *_: answer)
    assert report.level("vpu").remarks[0] == f"your comparison {remark}"
    with pytest.raises(mo.ModelError, match="the comparison gave str"):
        conformance.check(model, samples, levels=["vpu"], compare=lambda *_: "yes")
