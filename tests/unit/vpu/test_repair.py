import functools
import weakref

import numpy as np
import pytest

import mo
import vpu
from conformance.compare import assert_close
from conformance.runners import OnnxRuntime
from mo import ModelError
from mo.errors import Unsupported
from mo.formats.samples import Sample
from tests.support.compiling import model_of
from tests.support.hazards import HAZARDS, Net, cancellation, healthy
from tests.support.repairing import compiled, on_chip
from vpu.build import Samples
from vpu.numerics.ranges import Extent
from vpu.numerics.whole import detection_gaps
from vpu.repair import Change, Repair, repair
from vpu.repair.calibration import Errors
from vpu.repair.search import _is_worthwhile


def repaired(model, *samples):
    return repair(mo.convert_model(model), samples, compiled)


@pytest.mark.parametrize("name", HAZARDS)
def test_each_hazard_is_brought_close_to_onnxruntime(name):
    model, data = HAZARDS[name].made()
    result = repaired(model, data)
    expected = OnnxRuntime(model).run(data)
    assert_close(vpu.Simulator(result.blob).run(data), expected, 1e-2, strict=False)
    assert_close(mo.run(result.graph, data), expected, 1e-2)
    assert bool(result.changes) == (result.before > 1e-2)


def test_a_repair_holds_for_inputs_that_it_has_not_seen():
    model, data = HAZARDS["loud_convolutions"].made()
    simulator = vpu.Simulator(repaired(model, data).blob)
    for gain in (3, 1 / 100):
        other = {"x": data["x"][..., ::-1] * np.float32(gain)}
        assert_close(simulator.run(other), OnnxRuntime(model).run(other), 1e-2)


def test_a_healthy_model_is_left_alone():
    net = Net()
    model = net.model(healthy(net))
    result = repaired(model, net.data)
    assert result.blob.to_bytes() == vpu.compile_model(model).to_bytes()
    assert "not needed" in result.summary()


def test_it_says_when_nothing_helps():
    net = Net()
    result = repaired(net.model(cancellation(net)), net.data)
    assert (result.passed, result.changes) == (False, ())
    assert "no repair reduces" in result.summary()


def test_a_large_constant_that_is_no_mask_is_scaled_and_not_saturated():
    net = Net()
    loud = net.Mul(net.input("x", net.normal(2, 4)), np.array([1e6, 2e6, 3e6, 4e6]))
    model = net.model(net.Sqrt(net.Abs(loud)))
    result = repaired(model, net.data)
    assert "replaced" not in result.summary()
    assert_close(vpu.Simulator(result.blob).run(net.data), OnnxRuntime(model).run(net.data), 1e-2)


def test_a_repair_needs_data():
    with pytest.raises(mo.ModelError, match="--inputs"):
        repaired(HAZARDS["distance"].made()[0])


def test_an_extent_ignores_zeros_for_the_smallest_and_all_that_is_not_finite():
    assert Extent.of(np.float32([0, -0.25, 8, np.inf, np.nan])) == (-0.25, 8, 0.25, 8)
    assert Extent.of(np.zeros(3)) == (0, 0, np.inf, np.inf)


def test_detections_are_compared_as_sets():
    face, cat = [0, 1, 0.9, 0.1, 0.1, 0.4, 0.4], [0, 2, 0.8, 0.5, 0.5, 0.9, 0.9]
    faint, end = [0, 1, 0.31, 0.6, 0.1, 0.7, 0.2], [-1, 0, 0, 0, 0, 0, 0]

    def error(*rows):
        return detection_gaps(np.array(rows), np.array([face, cat]), cutoff=0.3).max()

    assert error(cat, face, end, faint) == 0
    assert error([0] * 7, cat, face) == 0
    assert error(face, cat, faint) == pytest.approx(0.01)
    assert error(face, end) == pytest.approx(0.5)
    assert error(face, [0, 1, *cat[2:]]) == pytest.approx(0.5)
    assert error(face, [*cat[:6], 0.7]) == pytest.approx(0.2)


def test_a_bare_array_is_refused_as_the_data_of_a_repair():
    model, data = HAZARDS["soft_sign_of_pixels"].made()
    with pytest.raises(ModelError, match="a dict of arrays"):
        vpu.compile_model(model, repair=True, inputs=data["x"])


def loud(scale):
    return {"x": np.float32(np.linspace(0.5, 1, 8) * scale)}


def root_of_squares():
    return mo.convert_model(model_of("s = Mul(x, x) t = ReduceSum(s) y = Sqrt(t)", (8,)))


def test_every_sample_counts_and_only_a_few_are_held():
    """The one loud sample is first, so it must be kept, and the many quiet ones must be read."""
    loaded, most = [], [0]

    def load(scale):
        array = loud(scale)["x"]
        loaded.append(weakref.ref(array))
        most[0] = max(most[0], sum(seen() is not None for seen in loaded))
        return Sample({"x": array}, {})

    scales = [900, *[1] * 40, 0.05]
    samples = Samples([functools.partial(load, scale) for scale in scales])
    result = repair(root_of_squares(), samples, compiled)
    errors = [
        abs(on_chip(result.graph, x)["y"].item() / mo.run(result.graph, x)["y"].item() - 1)
        for x in map(loud, (900, 1, 0.05))
    ]
    assert result.before == np.inf
    assert result.after == pytest.approx(max(errors), 0.01)
    assert result.after < 1e-2
    assert 8 <= most[0] <= 12


def test_samples_may_come_from_an_iterator():
    assert repair(root_of_squares(), map(loud, [900] * 10), compiled).after < 1e-2


def test_a_candidate_that_is_refused_is_passed_over():
    graphs = []

    def refusing_the_first_candidate(graph):
        graphs.append(graph)
        if len(graphs) == 2:
            raise Unsupported("no")
        return compiled(graph)

    result = repair(root_of_squares(), [loud(900)], refusing_the_first_candidate)
    assert (result.passed, graphs[2:]) == (True, [result.graph])


def test_of_several_edits_only_those_that_keep_the_results_are_made():
    body = "a = Add(x, mask) y = Softmax(a) b = Add(x, offset) z = Div(b, gain)"
    constants = {"mask": [0.0, -1e9] * 4, "offset": [1e6, 2e6] * 4, "gain": 1e6}
    text = f"{body} m = Sub(a, a) w = Tanh(m)"
    result = repaired(model_of(text, (8,), "y z w", **constants), loud(1))
    replaced = [change.node for change in result.changes if "replaced by" in change.what]
    assert (result.passed, replaced) == (True, ["a_node"])


@pytest.mark.parametrize(
    ("after", "before", "is_kept"),
    [
        ((0.2, 9), (0.5, 1), True),
        ((0.3, 0.6), (0.5, 1), False),
        ((0.3, 0.4), (0.5, 1), True),
        ((0.25, 0.5), (0.5, 1), False),
        ((0.05, 9), (0.06, 1), True),
        ((0.03, 0.03), (0.05, 1), False),
        ((np.inf, 1), (np.inf, 1), False),
    ],
)
def test_a_repair_must_halve_the_error_or_bring_it_within_the_tolerance(after, before, is_kept):
    assert _is_worthwhile(Errors(*after), Errors(*before), 0.05) is is_kept


def test_the_errors_of_samples_add_up_to_at_most_one_each():
    assert Errors.of([0.25, np.inf, 0.5]) == (np.inf, 1.75)
    assert Errors.of([0.25]) == (0.25, 0.25)


def test_the_summary_says_if_the_error_is_still_too_large():
    changes = (Change("a", "Mul", "scaled"),)
    summary = Repair(None, None, changes, np.inf, 0.2).summary()
    assert summary.splitlines() == [
        "repair: the error goes from NaN or inf to 0.2, which is still above 0.05",
        '  Mul "a": scaled',
    ]
    assert "still" not in Repair(None, None, changes, 1, 0.05).summary()
