"""The inputs that a check makes up when it is given none."""

import numpy as np
import pytest

import conformance
import mo
from conformance.checking.inputs import Case, generated_cases, smaller_ranges
from mo import ModelError
from mo.formats.samples import Sample
from mo.interpret import wanted_inputs
from tests.support.compiling import model_of
from tests.support.models import noise, onnx_model

USUAL = ["unit normal", "0 to 1", "0 to 255", "zeros"]


def cases(port, body="y = Identity(x)", input_range=None, takes_bytes=False, **constants):
    model = onnx_model(f"g ({port}) => (float y) {{ {body} }}", **constants)
    model.graph.output[0].type.Clear()
    graph = mo.convert_model(model, disable_fusing=True)
    return generated_cases(graph, wanted_inputs(graph), input_range, takes_bytes)


def drawn(*given, **options):
    return {case.label: case.load().inputs["x"] for case in cases(*given, **options)}


def test_each_range_is_what_its_label_says_and_exact_in_fp16():
    found = drawn("float[N,4000] x")
    assert list(found) == USUAL
    assert [(x.shape, (x == x.astype("f2")).all()) for x in found.values()] == [
        ((1, 4000), True)
    ] * 4
    assert [round(float(f(found[label])), 1) for label in USUAL[1:] for f in (np.min, np.max)] == [
        *(0, 1),
        *(0, 255),
        *(0, 0),
    ]
    assert found["unit normal"].std() == pytest.approx(1, 0.05)


@pytest.mark.parametrize(
    ("port", "takes_bytes", "labels"),
    [
        ("float[9] x", True, USUAL[2:]),
        ("uint8[9] x", False, USUAL[2:]),
        ("int32[9] x", False, ["valid integers"]),
        ("int32[9] x", True, USUAL[2:]),
        ("int32[9] x, uint8[9] w", False, USUAL[2:]),
        ("int32[9] x, float[9] w", False, USUAL),
    ],
)
def test_only_ranges_that_the_inputs_can_hold_are_tried(port, takes_bytes, labels):
    body = "c = Cast<to=1>(x) d = Cast<to=1>(w) y = Add(c, d)" if " w" in port else "y = Abs(x)"
    found = cases(port, body, takes_bytes=takes_bytes)
    assert [(case.label, case.is_guess) for case in found] == [(label, True) for label in labels]


@pytest.mark.parametrize("takes_bytes", [False, True])
def test_a_given_range_is_drawn_twice(takes_bytes):
    found = drawn("float[999] x", input_range=(2, 5), takes_bytes=takes_bytes)
    assert list(found) == ["2 to 5 (1)", "2 to 5 (2)"]
    first, second = found.values()
    assert (first.min(), first.max()) == pytest.approx((2, 5), 0.01)
    assert (first != second).any()
    assert (first == first.round()).all() == takes_bytes


def test_a_range_may_be_one_number_and_beyond_fp16():
    assert next(iter(drawn("float[2] x", input_range=(1e6, 1e6)).values())).tolist() == [1e6] * 2
    for ends in ((0, np.inf), (-np.inf, 0)):
        with pytest.raises(ModelError, match="not a range"):
            cases("float[2] x", input_range=ends)


def test_only_the_batch_may_be_free():
    with pytest.raises(ModelError, match=r'"x" has the free shape \[1,\?\]'):
        cases("float[1,N] x")


def test_more_elements_than_the_limit_are_not_drawn(monkeypatch):
    monkeypatch.setattr("conformance.checking.inputs.MAX_DRAWN", 6)
    assert len(cases("float[2,3] x")) == 4
    for port, body, name in [
        ("7", "y = ReduceMax(x)", "x"),
        ("4", "y = Concat<axis=0>(x, x)", "y"),
    ]:
        with pytest.raises(ModelError, match=f'"{name}": . elements are too many'):
            cases(f"float[{port}] x", body)


@pytest.mark.parametrize(("value", "is_kept"), [(0, True), (255, True), (256, False), (-1, False)])
def test_a_range_is_used_for_bytes_only_if_they_hold_it(value, is_kept):
    x, _ = drawn("uint8[99] x", input_range=(value, value)).values()
    assert set(x) == {value} if is_kept else len(set(x)) > 50


def test_bytes_stay_bytes_beside_a_float_input():
    found = drawn("uint8[4000] x, float[1] w", "c = Cast<to=1>(x) y = Add(c, w)")
    assert [(x.min(), x.max()) for x in found.values()] == [(0, 255)] * 3 + [(0, 0)]


@pytest.mark.parametrize(("shape", "peaks"), [("6", 1), ("2,3,4", 6), ("2,3,4,5", 6)])
def test_an_arg_max_meets_its_largest_index(shape, peaks):
    ramp = drawn(f"float[{shape}] x", "y = ArgMax<axis=-1>(x)")["a ramp from 0 to 1"]
    rows = ramp.reshape(peaks, -1)
    assert (rows[:, -1].tolist(), rows.min()) == ([1] * peaks, 0)
    assert 0.35 < rows[:, :-1].max() <= 0.5


@pytest.mark.parametrize(
    ("port", "body", "count"),
    [
        ("int64[999] x", "y = Gather<axis=1>(table, x)", 300),
        ("int64[999] x", "a = Gather<axis=1>(table, x) b = Gather(table, x) y = Sum(a, s)", 300),
        ("int64[999] x", "a = Gather<axis=1>(table, x) b = Gather(column, x) y = Add(a, b)", 7),
        ("int8[999] x", "i = Cast<to=7>(x) y = Gather<axis=1>(table, i)", 128),
        ("int64[999,1] x", "y = GatherElements(table, x)", 5),
        ("int64[999] x", "t = Transpose(x) y = OneHot(t, six, pair)", 6),
        ("int64[999] x", "y = Gather(x, six)", 2),
    ],
)
def test_indices_are_drawn_from_the_shortest_axis_that_they_index(port, body, count):
    constants = {"table": noise(5, 300), "column": noise(7), "s": 1.5, "six": 6, "pair": [0.0, 1.0]}
    (x,) = drawn(port, body, **constants).values()
    assert (x.min(), int(x.max()) + 1) == (0, pytest.approx(count, 0.01))


def test_flags_are_mostly_set_and_a_few_all_are():
    assert 0.85 < drawn("bool[999] x")["valid integers"].mean() < 0.95
    assert drawn("int64[4] x")["valid integers"].tolist() == [1] * 4
    for count, are_all_set in [(4, True), (5, False)]:
        ports = ", ".join(f"bool[{count}] x{index or ''}" for index in range(20))
        body = f"y = Concat<axis=0>({ports.replace(f'bool[{count}] ', '')})"
        (case,) = cases(ports, body)
        assert np.all(list(case.load().inputs.values())) == are_all_set


def test_only_guessed_pixels_are_toned_down():
    def load():
        return Sample({"x": np.float32([255, 64]), "i": np.int32([255])}, {})

    found = list(smaller_ranges(Case("0 to 255", load, is_guess=True)))
    assert [
        (c.label, c.is_guess, *(x.tolist() for x in c.load().inputs.values())) for c in found
    ] == [
        ("0 to 255", True, [255, 64], [255]),
        ("0 to 63", True, [63, 16], [255]),
        ("0 to 15", True, [15, 4], [255]),
    ]
    for other in (Case("0 to 255", load), Case("zeros", load, is_guess=True)):
        assert list(smaller_ranges(other)) == [other]


@pytest.mark.parametrize(
    ("body", "samples", "note"),
    [
        (
            "y = Sqrt(x)",
            USUAL[1:],
            "left out, since the original gives NaN or inf there: unit normal",
        ),
        ("z = Sub(x, x) y = Div(z, z)", 6, "the original gives NaN or inf on every range"),
    ],
)
def test_a_range_on_which_the_original_fails_is_left_out(body, samples, note):
    report = conformance.check(model_of(body, (1, 9)), levels=["imported"])
    assert samples in (report.samples, len(report.samples))
    assert report.notes[-1].startswith(note)
