"""The warnings, notes and figures that a report gives beside its verdict."""

import numpy as np
import pytest

import mo
from conformance.checking import diagnose
from conformance.checking.measure import measure
from mo import ModelError
from mo.formats.images import to_image
from tests.support.checking import (
    ROUGH,
    as_written,
    blob_of,
    checked,
    count_as_large,
    samples,
    setup_of,
    untyped,
)
from tests.support.models import noise, onnx_model
from vpu.tasks import drawing

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


def warnings_of(report):
    return [(w.message, w.culprit and w.culprit.node) for w in report.warnings]


@pytest.mark.parametrize("is_large", [False, True])
def test_the_worst_rounding_is_reported_and_on_a_small_model_blamed(is_large, monkeypatch):
    count_as_large(monkeypatch, is_large)
    report = checked(untyped(ROUGH, (1,), c=1024.0), samples([24.5], [12.5], [16.5], [3]))
    message = f"on {report.samples[1]} the error is 4.0e-02, above 0.01"
    assert warnings_of(report) == [(message, None if is_large else "a_node")]
    assert (report.task, report.input_limit) == ("none", None)


def test_a_failure_silences_the_lesser_warnings():
    report = checked(untyped(ROUGH, (1,), c=1024.0), samples([12.5], [4.5]))
    assert (report.culprit.sample, report.warnings) == (report.samples[1], [])
    assert (report.harsh_error, report.level("vpu").remarks, report.input_limit) == (None, (), None)


@pytest.mark.parametrize(
    ("body", "x", "text", "node"),
    [
        ("a = Add(x, c) y = ArgMax(a)", [0, 1e-4], "near ties change a few decisions", "y_node"),
        (
            "s = Mul(x, x) r = Sqrt(s) m = Mul(x, c) d = Div(m, r) y = Add(d, x)",
            [397],
            "the error is 7.5e-03: a value overflows, and an output changes",
            "s_node",
        ),
    ],
)
def test_a_warning_with_a_reason_is_blamed_on_a_large_model_too(body, x, text, node, monkeypatch):
    count_as_large(monkeypatch)
    report = checked(*as_written(body, x, c=3.0))
    assert warnings_of(report) == [(f"on {report.samples[0]} {text}", node)]


def test_constant_outputs_on_generated_inputs_are_a_warning_unless_the_blob_is_wrong():
    model = untyped("a = Abs(x) y = Min(a, c)", (2,), c=-1.0)
    assert warnings_of(checked(model, input_range=(0, 1))) == [
        (
            "the original model's outputs are constant or NaN on generated inputs, so they test "
            "little. Pass other data with --inputs.",
            None,
        )
    ]
    report = checked(model, input_range=(0, 1), blob=blob_of("y = Exp(x)", [0, 0]))
    assert (report.passed, report.warnings) == (False, [])


SCALED, SHIFTED = "a = Mul(x, c) y = Div(a, c)", "a = Add(x, c) y = Sub(a, c)"


def avoided(body, c, data=None, **options):
    setup = setup_of(untyped(body, (2,), c=c), data, **options)
    return list(diagnose.avoided_faults(setup, setup.runner, measure(setup)))


@pytest.mark.parametrize(
    ("body", "c", "is_large", "count"),
    [(SCALED, 1024.0, False, 2), (SCALED, 1024.0, True, 1), (SHIFTED, 6e4, True, 0)],
)
def test_a_large_model_is_searched_only_for_one_cured_overflow(
    body, c, is_large, count, monkeypatch
):
    count_as_large(monkeypatch, is_large)
    assert len(avoided(body, c, input_range=(100, 200))) == count


def test_only_the_first_samples_are_searched_for_cured_faults():
    assert len(avoided(SCALED, 1024.0, samples(*[[100, 200]] * 9))) == 8


def test_a_cured_node_is_reported_once():
    report = checked(untyped(SCALED, (2,), c=1024.0), input_range=(100, 200))
    assert [node for _, node in warnings_of(report)] == ["a_node"]


def test_a_cure_counts_if_the_model_as_written_is_over_2_percent_off():
    (caution,) = avoided(SHIFTED, 1024.0, samples([25, 12.5], [24, 12.5]))
    sample = caution.culprit.sample
    assert caution.message == (
        f"as written the model fails in FP16 on {sample}, but the compiler fixed it"
    )


def test_a_large_constant_as_written_is_infinite_though_a_given_blob_has_none():
    blob = blob_of("y = Abs(x)", [0, 0])
    (caution,) = avoided(SCALED, 2.0**17, samples([0.125, 0.25]), blob=blob)
    assert caution.message.endswith(", but the blob does not")
    assert caution.culprit.detail == "its constant 131072 becomes inf; FP16 ends at 65504"


@pytest.mark.parametrize(
    ("options", "is_large", "octaves"),
    [({}, False, 3 / 16), ({}, True, 3 / 4), ({"ip": "U8"}, False, 3 / 16)],
)
def test_the_size_from_which_inputs_overflow_is_bracketed(options, is_large, octaves, monkeypatch):
    count_as_large(monkeypatch, is_large)
    text = "g (float[2] x, float[2] w) => (float[2] y) { a = Mul(x, x) y = Mul(a, w) }"
    data = {"x": np.float32([250, 125]), "w": np.float32([125, 125])}
    passing, failing = checked(onnx_model(text), data, **options).input_limit
    assert passing < (2 * 65504) ** (1 / 3) < failing
    assert np.log2(failing / passing) == pytest.approx(octaves)


def test_an_overflow_at_any_size_has_no_limit():
    report = checked(*as_written("a = Add(x, c) y = Mul(a, a)", [1, 2], c=300.0))
    assert (report.culprit.cause, report.input_limit) == ("overflow", None)


def test_an_overflow_on_a_guessed_range_has_its_limit_too():
    report = checked(untyped("a = Mul(x, x) y = Mul(a, x)", (9,)))
    message = "FP16 fails on generated inputs (0 to 255). Pass real data with --inputs."
    assert warnings_of(report) == [(message, "y_node")]
    assert report.input_limit[0] < 65504 ** (1 / 3) < report.input_limit[1]


#: A running sum in FP16 stays at 2048.
LONG_SUM = as_written("y = MatMul(x, w)", [[2048] + [1] * 255], w=np.ones((256, 1), "f"))
DIM = "a = Mul(x, c) r = Abs(a) y = {}"


@pytest.mark.parametrize("is_large", [False, True])
def test_only_a_small_model_is_also_summed_in_fp16(is_large, monkeypatch):
    count_as_large(monkeypatch, is_large)
    report = checked(*LONG_SUM, hw=False, levels=["imported", "vpu"])
    message = (
        "the verdict depends on the silicon: with --silicon harsh the error on "
        f"{report.samples[0]} is 1.1e-01"
    )
    assert warnings_of(report) == ([] if is_large else [(message, "y_node")])
    assert (report.passed, report.depends_on_silicon) == (True, not is_large)
    harsh = "4.3e-04" if is_large else "1.1e-01"
    assert [level.remarks for level in report.levels] == [
        (),
        (f"on harsh silicon: {harsh}; on truncate silicon: 4.3e-04",),
    ]


def test_another_silicon_decides_and_is_compared_with_the_default():
    report = checked(*LONG_SUM, hw=False, silicon="harsh")
    assert (report.culprit.cause, report.culprit.detail, report.culprit.advice) == (
        "accumulated rounding",
        "the blob rounds more often here than the graph shows",
        "use --no-hw, or a larger --tolerance",
    )
    assert (report.harsh_error, report.truncate_error) == (pytest.approx(255 / 2303), None)
    ((message, node),) = warnings_of(report)
    assert ("with --silicon default the error" in message, node) == (True, None)
    report = checked(*LONG_SUM, hw=False, silicon="truncate")
    assert (report.harsh_error, report.truncate_error) == (None, pytest.approx(1 / 2303))


@pytest.mark.parametrize(("last", "node"), [("Div(r, c)", None), ("Log(r)", "a_node")])
def test_harsh_silicon_is_blamed_on_a_large_model_only_for_an_infinity(last, node, monkeypatch):
    count_as_large(monkeypatch)
    report = checked(*as_written(DIM.format(last), [2**-6, 2**-5], c=2.0**-10))
    assert [node for _, node in warnings_of(report)] == [node]


@pytest.mark.parametrize(
    ("hint", "levels", "told"),
    [
        ("cut it", ["imported", "vpu"], "cut it; or use --levels imported to check only the"),
        (None, ["imported", "rewritten", "vpu"], "use --levels imported,rewritten to check only"),
        ("cut it", ["vpu"], "cut it"),
    ],
)
def test_a_model_with_no_blob_is_refused_unless_its_conversion_fails(
    hint, levels, told, monkeypatch
):
    def refuse(*_):
        raise ModelError("no such stage", hint=hint)

    monkeypatch.setattr("conformance.checking.setup.build", refuse)
    graph, inputs = as_written("y = Abs(x)", [1, 2])
    with pytest.raises(ModelError, match="no such stage") as refusal:
        checked(graph, inputs, levels=levels)
    assert refusal.value.hint.startswith(told)
    report = checked(graph, {"in:x": [1, 2], "out:y": [1, 3]}, levels=["imported", "vpu"])
    assert (report.passed, report.blob, report.estimate) == (False, None, None)
    assert [note.split("\n")[0] for note in report.notes] == [
        "the vpu level did not run: no such stage"
    ]


@pytest.mark.parametrize(
    ("is_large", "options", "count"), [(False, {}, 1), (True, {}, 0), (True, {"details": True}, 1)]
)
def test_a_large_model_lists_its_stages_only_on_request(is_large, options, count, monkeypatch):
    count_as_large(monkeypatch, is_large)
    x = np.reshape([[-3, 5], [-1, 2]], (2, 1, 1, 2))
    report = checked(*as_written("y = Neg(x)", x), ip="FP16", op="FP16", **options)
    assert [(row.low, row.high) for row in report.stages] == [(-5, 3)] * count
    assert [(row.low, row.high, row.error) for row in report.nodes[1:]] == [
        (-5, 3, 0 if count else None)
    ]
    assert report.estimate.latency_ms > 0


@pytest.fixture(scope="module")
def classifier():
    body = "p = GlobalAveragePool(x) f = Flatten(p) y = MatMul(f, w)"
    return mo.convert_model(untyped(body, (1, 3, 16, 16), w=noise(3, 4)))


def images(count):
    return samples(*np.random.default_rng(0).integers(0, 256, (count, 1, 3, 16, 16)))


def test_the_8_worst_images_are_shown_with_what_each_side_found(classifier):
    data = images(9)
    report = checked(classifier, data, task="classify", details=True)
    errors = {trial.sample: trial.error for trial in report.level("vpu").trials}
    assert [view.sample for view in report.views] == sorted(errors, key=errors.get)[:0:-1]
    view = report.views[0]
    plain = drawing.canvas(to_image(data[report.samples.index(view.sample)]["x"], False))
    assert [caption[:6] for caption in view.captions] == ["class "] * 2
    assert drawing.encoded(plain, "JPEG") not in view.jpegs
    assert (report.task, view.summary) == ("classify (4 classes)", '"y": top-1 agreement 100%')


@pytest.mark.parametrize(
    "options",
    [
        {"data": images(1), "task": "classify"},
        {"data": images(1), "task": "embed", "details": True},
        {"input_range": (0, 255), "task": "classify", "details": True},
    ],
    ids=["not asked", "nothing to draw", "generated"],
)
def test_other_images_are_not_shown(classifier, options):
    assert checked(classifier, **options).views == []
