"""Rounding or error: when the measure runs the graph, and what it then says of several outputs."""

import numpy as np
import pytest

import mo
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support.compiling import model_of
from tests.support.models import graph_of, noise
from vpu.numerics import parts
from vpu.numerics.compare import Comparator
from vpu.numerics.dense import Dense
from vpu.numerics.difference import compare_tensor, gaps, magnitude
from vpu.numerics.emulation import Emulation
from vpu.numerics.fp16 import Rounding, run_in_fp16, varying
from vpu.numerics.parts import Part, Partition, Role, partitions
from vpu.numerics.ranges import Extent, Ranges


def floats(**tensors):
    return {name: np.float32(values) for name, values in tensors.items()}


class Model:
    """It gives `expected`, and each run in FP16 is off by `rounding`."""

    def __init__(self, monkeypatch, rounding=0, strict=False, **expected):
        b, self.expected, self.runs = Builder(), floats(**expected), []
        self.inputs = {name.upper(): y for name, y in self.expected.items()}
        inputs = {n: b.parameter(n, TensorType(DType.f32, x.shape)) for n, x in self.inputs.items()}
        self.comparator = Comparator(
            b.graph({n.lower(): b(ops.Abs(), x) for n, x in inputs.items()})
        )

        self.comparator.strict = strict

        def run(graph, inputs, narrow, decided):
            self.runs.append(narrow)
            return {name: y + np.float32(rounding) for name, y in self.expected.items()}

        monkeypatch.setattr("vpu.numerics.compare.run_in_fp16", run)

    def beside(self, **got):
        return self.comparator.comparison(self.expected | floats(**got), self.expected, self.inputs)

    def on_another_input(self):
        self.inputs = dict(self.inputs)
        self.runs.clear()
        return self


@pytest.mark.parametrize(("times", "is_excess"), [(8, False), (8.25, True)])
def test_eight_times_the_rounding_needs_no_other_explanation(monkeypatch, times, is_excess):
    model = Model(monkeypatch, 1 / 64, y=[8] * 4)
    assert bool(model.beside(y=[8 + times / 64] * 4).excess()) == is_excess


@pytest.mark.parametrize(("off", "is_excess"), [(1, False), (1.0625, True)])
def test_two_thousandths_always_count_as_rounding(monkeypatch, off, is_excess):
    assert bool(Model(monkeypatch, y=[500]).beside(y=[500 + off]).excess()) == is_excess


@pytest.mark.parametrize(
    ("rounding", "off", "runs_again"),
    [(0.25, 0.75, False), (0.25, 0.8, True), (1, 1, False), (1.125, 1, True)],
)
def test_only_sound_rounding_on_an_earlier_input_spares_a_run(
    monkeypatch, rounding, off, runs_again
):
    model = Model(monkeypatch, rounding, y=[20])
    assert not model.beside(y=[20 + rounding]).excess()
    assert not model.on_another_input().beside(y=[20 + off]).excess()
    assert bool(model.runs) == runs_again


@pytest.mark.parametrize(
    ("expected", "got", "runs"),
    [
        ([8] * 16, [9] * 16, 2),
        ([8] * 15, [9] * 15, 8),
        ([1024] + [1] * 16, [1024] + [1.5] * 16, 8),
    ],
    ids=["many values", "few values", "only the small values"],
)
def test_a_few_values_get_more_runs_each_with_its_own_rounding(monkeypatch, expected, got, runs):
    model, x = Model(monkeypatch, y=expected), np.float32([0.1, 0.3, 0.7])
    for _ in range(2):
        assert model.beside(y=got).excess()
        assert len({narrow(x).tobytes() for narrow in model.runs}) == len(model.runs) == runs
    assert (model.runs[0](x) == x.astype(np.float16)).all()


def test_the_rounding_on_one_input_is_not_taken_for_that_of_an_unknown_one(monkeypatch):
    model = Model(monkeypatch, y=[8, 4])
    assert model.beside(y=[8, 5]).excess()
    assert not model.comparator.comparison(floats(y=[8, 5]), model.expected).excess()


def test_an_excess_names_the_worst_output_and_what_rounding_gives(monkeypatch):
    model = Model(monkeypatch, [1 / 64, 0], y=[8, 4], z=[8, 4])
    assert str(model.beside(y=[9, 4], z=[10, 4]).excess()) == (
        '"z": error 0.25, at [0] expected 8, got 10; rounding explains a difference of about 0.016'
    )


def test_a_quiet_channel_cannot_hide_behind_a_noisy_one(monkeypatch):
    found = Model(monkeypatch, [0.25, 0], y=[8, 4]).beside(y=[8.25, 4.0625]).excess()
    assert found.error == 0.25 / 8
    assert found.detail.startswith("in index 1 of axis 0: at [1] expected 4, got 4.0625; ")


def test_a_channel_just_under_an_eighth_is_judged_apart(monkeypatch):
    assert Model(monkeypatch, y=[800, 99]).beside(y=[800, 49.5]).error == 0.5


@pytest.mark.parametrize(
    ("strict", "off", "is_apart"),
    [(False, 10, False), (False, 10.5, True), (True, 0.5, False), (True, 0.5625, True)],
)
def test_a_small_channel_may_be_a_little_off(monkeypatch, strict, off, is_apart):
    comparison = Model(monkeypatch, strict=strict, y=[2**20, 1000]).beside(y=[2**20, 1000 + off])
    assert comparison.error == off / (1000 if is_apart else 2**20)
    assert bool(comparison.excess()) == (is_apart or not strict)


def test_a_sound_output_does_not_excuse_one_of_the_wrong_shape(monkeypatch):
    model = Model(monkeypatch, y=[8, 4], z=[8, 4])
    wrong = model.beside(y=[8, 7], z=[8])
    assert (str(wrong.difference), wrong.difference.within(9)) == ('"z": shape [1], not [2]', False)
    assert not wrong.without_runs().excess()
    assert not wrong.excess([model.beside(), model.beside(z=[8])])


@pytest.mark.parametrize(
    ("tolerances", "name"),
    [
        ({}, "z"),
        ({"y": 0.01, "z": 0.05}, "y"),
        ({"y": 0, "z": 1e-9}, "y"),
        ({"y": 0.5}, "y"),
        ({"y": 0.6}, "z"),
    ],
)
def test_the_worst_output_is_the_furthest_beyond_its_own_tolerance(monkeypatch, tolerances, name):
    comparison = Model(monkeypatch, y=[8, 8], z=[8, 8]).beside(y=[9, 8], z=[10, 8])
    assert (comparison.worst(tolerances).name, comparison.mean_error) == (name, 1 / 8)


@pytest.mark.parametrize(("enough", "left"), [(1 / 16, 1 / 16), (1 / 17, 0)])
def test_near_ties_are_sought_until_the_error_is_small_enough(monkeypatch, enough, left):
    model = Model(monkeypatch, y=[8, 8], z=[8])
    before = model.beside(y=[12, 8.5], z=[8]).without_runs()
    variants = [model.expected | floats(y=y) for y in ([12, 8], [8, 8.5])]
    after, _ = before.settled(variants, 9, enough)
    assert (after.error, after.outputs_unlike(before)) == (left, {"y"})


def whole(role):
    return Dense("y", Partition([Part(role, None)], np.zeros((), np.int16)))


def moved(role, expected, where, by):
    got = expected.copy()
    got[where] += by
    return whole(role).gaps(got, expected)


def test_the_classes_of_a_map_compete_however_high_their_logits():
    logits = np.full((1, 2, 32, 32), -50.0)
    logits[0, :, 0, 0] = 20, 10
    assert moved(Role.LINEAR, logits, (0, 1, 0, 0), 15).errors == pytest.approx([0.75], 1e-3)


@pytest.mark.parametrize(("gap", "error"), [(0.01, 0.01), (0.02, 0.02 / 100)])
def test_only_an_unhealthy_gap_is_spread_over_the_area_of_a_mask(gap, error):
    mask = np.repeat([0, 0.5, 1], [1, 923, 100]).reshape(1, 32, 32)
    assert moved(Role.SCORE, mask, (0, 0, 0), gap).errors == pytest.approx([error])


def test_a_single_wrong_label_is_all_of_its_output():
    found = moved(Role.LABEL, np.array([3.0]), 0, 1)
    assert (found.errors[0], found.mean[0]) == (1, 1)


@pytest.mark.parametrize(
    ("role", "first"), [(Role.QUANTITY, -20), (Role.LINEAR, -10)], ids=["no layer", "no logits"]
)
def test_the_worst_element_of_plain_values_is_the_furthest_off(role, first):
    expected = np.array([first, first, first, 0.0])
    assert whole(role).detail(0, expected + np.array([2, 0, 0, 1]), expected).startswith("at [0]")


def test_empty_outputs_are_equal():
    comparator, empty = Comparator(graph_of(lambda b, x: x, (None, 3))), {"y": np.zeros((0, 3))}
    assert str(comparator.compare(empty, empty)) == '"y": error 0, equal'


def test_no_gap_is_lost_in_a_narrow_type():
    exact, narrow = np.int32([2**24 + 1]), np.float32([2**24])
    assert (gaps(exact, narrow), gaps(narrow, exact)) == (1, 1)
    large = np.full(2, 2**60)
    assert compare_tensor("y", large + np.arange(2), large).detail.startswith("at [1]")
    assert [magnitude(np.float32([x, np.inf, np.nan])) for x in (0.25, -0.25)] == [0.25, 0.25]


@pytest.mark.parametrize("dtype", ["e", "f", "d"])
@pytest.mark.parametrize("other", [np.inf, -np.inf, np.nan])
def test_an_extent_is_of_the_finite_values(dtype, other):
    extent = Extent.of(np.array([-4, -0.5, other], dtype))
    assert extent == extent.joined(Extent()) == (-4, -0.5, 0.5, 4)


def converted(body, **constants):
    model = model_of(f"e = Exp(x) s = Sigmoid(x) {body}", (1, 2), **constants)
    return mo.convert_model(model, disable_fusing=True)


def test_nodes_are_visited_in_the_order_of_the_source_model():
    for operands in ("e, s", "s, e"):
        nodes = varying(converted(f"y = Concat<axis=0>({operands})"))
        assert [node.origin.name for node in nodes] == ["e_node", "s_node", "y_node"]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("y = Transpose(s)", "s"),
        ("y = Pad(s, pads)", "s"),
        ("y = Tanh(s)", "y"),
        ("j = Concat<axis=0>(e, s) y = Tanh(j)", "es"),
        ("j = Concat<axis=0>(e, s) y = Mul(j, x)", "es"),
        ("j = Concat<axis=0>(e, s) y = Gather(j, last)", "s"),
    ],
)
def test_a_part_is_named_after_the_node_that_tells_it_from_the_others(body, names):
    found = partitions(converted(body, pads=[0, 1, 0, 1], last=[1]))["y"]
    assert "".join(part.node.origin.name[0] for part in found.parts) == names
    assert (found.indices.ndim == 0) == (len(names) == 1)


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("y = Concat<axis=0>(e, s, x)", 3),
        ("a = Concat<axis=0>(e, s) t = Transpose(a) y = Add(a, t)", 4),
    ],
)
def test_too_many_parts_are_judged_as_one(monkeypatch, body, count):
    for most, expected in ((count, count), (count - 1, 1)):
        monkeypatch.setattr(parts, "_MOST_PARTS", most)
        assert len(partitions(converted(body))["y"].parts) == expected


def test_the_floats_of_a_ctc_decoder_are_labels():
    graph = graph_of(lambda b, x: b(ops.CTCGreedyDecoder(), x, np.ones((4, 1), "f")), (4, 1, 3))
    assert partitions(graph)["y"].roles == {Role.LABEL}


def test_an_output_that_another_node_reads_keeps_its_rounding():
    b = Builder()
    total = b.add(b.parameter("x", TensorType(DType.f32, (1,))), 2048)
    graph = b.graph({"total": total, "flag": b(ops.Greater(), total, total)})
    emulation = Emulation(Comparator(graph), floats(x=[0.5]), Rounding())
    assert emulation.errors == {total.node: 0.5 / 2048.5}
    assert emulation.error == pytest.approx(0.5 / 2048.5)
    assert emulation.suspect(0.5 / 2048.5) is graph.outputs["flag"].node


def test_a_decision_that_is_given_is_not_made_again():
    graph = graph_of(lambda b, x: b.mul(b(ops.Floor(), x), 2), (2,))
    given = {graph.outputs["y"].node.inputs[0]: np.float32([7, 9])}
    assert run_in_fp16(graph, {"x": noise(2)}, Rounding(), given)["y"].tolist() == [14, 18]


def test_integers_are_not_rounded():
    graph = graph_of(lambda b, x: b.add(x, 2049), (1,), DType.i32)
    assert run_in_fp16(graph, {"x": np.int32([4097])}, Rounding())["y"] == 6146
    assert Ranges(graph)[graph.outputs["y"]] == Extent()


def test_small_values_are_under_a_thirty_second_of_their_own_part():
    expected = np.array([0.5, 0.02, 0.01])
    got = expected + np.array([np.inf, 0.5, 0.25])
    assert whole(Role.QUANTITY).gaps(got, expected).largest[:2] == pytest.approx([np.inf, 0.25])
    assert whole(Role.QUANTITY).detail(1, got, expected).startswith("at [2]")


def test_a_plane_that_is_all_on_lends_no_area_to_one_that_is_all_off():
    masks = np.array([0.0, 1]).reshape(1, 2, 1, 1) * np.ones((32, 32))
    assert moved(Role.SCORE, masks, (0, 0, 0, 0), 0.75).errors == [0.75]


def test_a_part_is_named_by_its_span_on_each_axis():
    indices = np.zeros((2, 3, 4), np.int16)
    indices[:, 1, 2:] = 1
    kind = Dense("y", Partition([Part(Role.QUANTITY, None)] * 2, indices))
    assert kind.name_of(1, np.ones((2, 3, 4))) == ("y", "[:, 1:2, 2:4]")
