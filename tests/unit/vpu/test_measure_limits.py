"""The parts of an output, and each limit in comparing it element by element."""

import math

import numpy as np
import pytest

import mo
from mo import ops
from tests.support.compiling import model_of
from tests.support.models import graph_of, noise
from vpu.numerics.compare import Comparator, Noise
from vpu.numerics.decisions import decided_values, decisions
from vpu.numerics.dense import Dense
from vpu.numerics.difference import compare_tensor, magnitude, relative_error, worst
from vpu.numerics.emulation import Emulation
from vpu.numerics.fp16 import Rounding, Unbounded, run_in_fp16
from vpu.numerics.parts import Part, Partition, Role, partitions
from vpu.numerics.ranges import Extent, Ranges
from vpu.numerics.whole import whole_error

CONSTANTS = {"w": noise(2, 2), "c": 2.5, "row": noise(1, 2), "at": [[1]], "first": [0]}
START = "l = MatMul(x, w) s = Sigmoid(x) g = Greater(x, c) f = Cast<to=1>(g)"


def converted(body, shape=(1, 2), **constants):
    model = model_of(f"{START} {body}", shape, **CONSTANTS, **constants)
    model.graph.output[0].type.Clear()
    return mo.convert_model(model, disable_fusing=True)


@pytest.mark.parametrize(
    ("body", "roles"),
    [
        ("y = Add(l, c)", "linear"),
        ("y = Add(l, l)", "linear"),
        ("y = Mul(l, row)", "linear"),
        ("y = Mul(l, l)", "quantity"),
        ("y = Pow(l, c)", "quantity"),
        ("y = Add(l, x)", "quantity"),
        ("y = LeakyRelu(l)", "quantity"),
        ("y = Transpose(s)", "score"),
        ("y = Mul(s, s)", "score"),
        ("y = Mul(s, f)", "score"),
        ("y = Mul(s, row)", "quantity"),
        ("y = Mul(s, x)", "quantity"),
        ("y = Add(s, s)", "quantity"),
        ("y = Where(g, s, c)", "score"),
        ("y = Where(g, s, l)", "quantity"),
        ("y = Where(g, row, c)", "label"),
        ("y = Mul(f, c)", "label"),
        ("y = Softmax(l)", "distribution"),
        ("y = Identity(row)", "constant"),
        ("y = Concat<axis=0>(l, s, row, f)", "linear score constant label"),
        ("j = Concat<axis=0>(l, s) y = Gather(j, first)", "linear"),
        ("j = Concat<axis=0>(l, s) a, y = Split(j)", "score"),
        ("j = Concat<axis=0>(l, l, l) y = ScatterND(j, at, s)", "linear score linear"),
        ("j = Concat<axis=0>(l, s) k = Concat<axis=0>(l, f) y = Mul(j, k)", "quantity score"),
        ("j = Concat<axis=0>(l, s) i = ArgMax<axis=1>(x) y = Gather(j, i)", "linear"),
    ],
)
def test_each_element_has_the_role_of_what_computes_it(body, roles):
    parts, indices = partitions(converted(body))["y"]
    assert [parts[index].role.name.lower() for index in indices.ravel()] == roles.split()


@pytest.mark.parametrize(
    ("second", "role"), [("f", Role.QUANTITY), ("t", Role.SCORE), ("row", Role.SCORE)]
)
def test_parts_of_free_sizes_are_merged(second, role):
    graph = converted(f"t = Sigmoid(l) y = Concat<axis=0>(s, {second})", ("N", 2))
    assert [part.role for part in partitions(graph)["y"].parts] == [role]


@pytest.mark.parametrize(
    ("first", "layers", "count"),
    [("Identity(f)", 2, 1), ("Identity(f)", 3, 0), ("Floor(x)", 0, 1), ("Sign(x)", 1, 0)],
)
def test_layers_blur_a_decision(first, layers, count):
    chain = " ".join(f"v{i + 1} = MatMul(v{i}, w)" for i in range(layers))
    graph = converted(f"v0 = {first} {chain} y = Abs(v{layers})")
    assert (len(decisions(graph)), len(decided_values(graph))) == (count, count)


@pytest.mark.parametrize(("k", "count"), [(1, 0), (2, 1)])
def test_no_layer_blurs_a_selection_of_rows(k, count):
    body = "v, i = TopK<axis=0>(x, k) a = MatMul(v, w) b = MatMul(a, w) y = MatMul(b, w)"
    assert [value.index for value in decided_values(converted(body, (4, 2), k=[k]))] == [1] * count


@pytest.mark.parametrize(
    ("body", "count"),
    [("y = Cast<to=6>(x)", 1), ("y = Cast<to=10>(x)", 0), ("y = Cast<to=6>(g)", 1)],
)
def test_only_a_cast_of_floats_to_integers_decides(body, count):
    assert len(decisions(converted(body))) == count


def dense(*roles, indices=0):
    return Dense("y", Partition([Part(role, None) for role in roles], np.array(indices, np.int16)))


def error(role, expected, where, by):
    got = np.array(expected, float)
    got[where] += by
    return dense(role).gaps(got, np.array(expected, float)).errors[0]


@pytest.mark.parametrize(
    ("role", "peak", "scale"),
    [
        (Role.QUANTITY, 0.01, 0.01),
        (Role.QUANTITY, 1e-5, 1e-3),
        (Role.DISTRIBUTION, 0.1, 0.1),
        (Role.SCORE, 0.1, 0.25),
        (Role.SCORE, 0.5, 0.5),
    ],
)
def test_what_a_gap_is_measured_against(role, peak, scale):
    assert error(role, [0, -peak, np.inf], 0, 0.01) == pytest.approx(0.01 / scale)


def test_the_groups_of_an_output_and_their_figures():
    kind = dense(Role.QUANTITY, Role.LABEL, indices=[[0, 0, 1]])
    expected = np.array([[64, 2, 7], [32, 0, 9], [16, 2.1, 9]])
    got = expected + np.array([[0, 1, 0], [4, 0.5, 5], [1, 0, 0]])
    gaps = kind.gaps(got, expected)
    figures = zip(gaps.largest, gaps.mean, gaps.scale, gaps.size, gaps.has_zeros, strict=True)
    names = [kind.name_of(group, expected)[1] for group in range(len(gaps.size))]
    assert dict(zip(names, figures, strict=True)) == {
        "[:, 0:2]": (4, 6.5 / 6, 64, 6, True),
        "[:, 2:3]": (1, 1 / 3, 1, 3, False),
        "[:, 0:2], its small values": (1, 0.75, 2, 2, True),
        "[:, 2:3], its small values": (0, 0, 1, 0, False),
        "[:, 0:2], index 0 of axis 1": (4, 5 / 3, 64, 3, False),
        "[:, 0:2], index 1 of axis 1": (1, 0.5, 2.1, 3, True),
        "[:, 2:3], index 2 of axis 1": (1, 1 / 3, 1, 3, False),
    }
    assert gaps.errors.tolist() == [1 / 16, 1 / 3]
    assert [kind.detail(group, got, expected) for group in (0, 1, 2, 5)] == [
        "at [1, 0] expected 32, got 36",
        "at [1, 2] expected 9, got 14 (1 of 3 differ)",
        *["at [0, 1] expected 2, got 3"] * 2,
    ]
    assert kind.detail(1, expected, expected) == "equal"


@pytest.mark.parametrize(
    ("shape", "channels"),
    [
        ((32,), 32),
        ((33,), 3),
        ((37,), 0),
        ((480,), 60),
        ((420,), 30),
        ((8192,), 4),
        ((8194,), 0),
        ((5, 1), 0),
        ((8, 33), 33),
        ((7, 37), 0),
        ((8, 1024), 1024),
        ((8, 1025), 5),
        ((8, 1031), 0),
        ((2, 3, 4, 5), 3 + 5),
        ((2, 1, 4, 5, 1), 4 + 5),
        ((2, 0), 0),
    ],
)
def test_the_first_and_last_axes_have_channels_unless_those_are_tiny(shape, channels):
    x = noise(*shape)
    gaps = dense(Role.QUANTITY).gaps(x * 2, x)
    assert (len(gaps.size), gaps.errors.tolist()) == (2 + channels, [float(x.size > 0)])
    assert gaps.mean[0] == pytest.approx(np.abs(x).mean() if x.size else 0)


def test_a_label_that_was_scaled_may_be_rounded():
    assert [error(Role.LABEL, [1000.5, 3], 0, by) for by in (2, 2.1, np.nan)] == [0, 0.5, math.inf]
    assert error(Role.LABEL, [1000, 3], 0, 0.5) == 0.5


@pytest.mark.parametrize(
    ("values", "are_logits"),
    [
        ([-12, -7, -6, 0], True),
        ([-11.9, -7, -6, 0], False),
        ([-12, -6, -6, 0], False),
        ([-16, -7, -7, -2], True),
        ([-16, -7, -7, -2.1], False),
        ([-16, -7, -7, 7.9], True),
        ([-16, -7, -7, 8], False),
    ],
)
def test_logits_are_mostly_far_below_zero_and_some_are_not(values, are_logits):
    found = error(Role.LINEAR, values, 0, -4)
    assert found == pytest.approx(0 if are_logits else 4 / -values[0], abs=1e-4)


def test_logits_are_measured_as_probabilities():
    logits = np.array([-20, -20, -20, 0.0])
    assert error(Role.LINEAR, logits, 3, math.log(3)) == pytest.approx(0.25)
    assert error(Role.LINEAR, logits[None, None], (0, 0, 3), math.log(3)) == pytest.approx(0.25)
    assert error(Role.LINEAR, logits, 0, np.inf) == math.inf
    got = logits + np.array([9, 0, 0, 1])
    assert dense(Role.LINEAR).detail(0, got, logits) == "at [3] expected 0, got 1"
    joined = dense(Role.LINEAR, Role.SCORE, indices=[[0], [1]])
    expected = np.array([logits, [0.5] * 4])
    errors = joined.gaps(expected + np.array([[9, 0, 0, math.log(3)], [0.25] * 4]), expected).errors
    assert errors == pytest.approx([0.25, 0.5])


@pytest.mark.parametrize(
    ("best", "expected"), [(0, math.log(2) / 4), (-2, math.log(2) / 4), (9, math.log(3) / 9)]
)
def test_the_logits_of_classes_that_compete_do_not_saturate_upwards(best, expected):
    logits = np.array([[[-20, -20], [-20, best]]])
    assert error(Role.LINEAR, logits, (0, 1, 1), math.log(3)) == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(
    ("shape", "is_mask"),
    [
        ((1, 32, 32), True),
        ((1, 31, 32), False),
        ((32, 32), False),
        ((1, 32, 127), True),
        ((1, 32, 128), False),
        ((1, 1, 32, 128), True),
        ((1, 32, 32, 2), True),
    ],
)
@pytest.mark.parametrize("inside", [0, 1])
def test_a_gap_in_a_mask_counts_by_its_share_of_the_area(shape, is_mask, inside):
    mask = np.full(shape, 1.0 - inside)
    mask.flat[:200:2] = inside
    found = error(Role.SCORE, mask, (0,) * len(shape), 0.5 - inside)
    assert found == pytest.approx(0.005 if is_mask else 0.5)


def test_a_mask_that_is_off_everywhere_counts_by_its_largest_gap():
    mask = np.full((1, 32, 32), 0.5)
    assert error(Role.SCORE, mask, ..., 0.125) == 0.25
    assert error(Role.SCORE, mask, (0, 0, 0), 0.125) == 0.25


@pytest.mark.parametrize(("between", "are_logits"), [(20, True), (21, False)])
def test_the_logits_of_a_mask_may_be_mostly_on(between, are_logits):
    logits = np.repeat([-50.0, 6, 50], [100, between, 924 - between]).reshape(1, 32, 32)
    assert error(Role.LINEAR, logits, (0, 0, 0), -25) == (0 if are_logits else 0.5)


@pytest.mark.parametrize(
    ("role", "size", "most"),
    [(Role.LABEL, 20, 2), (Role.QUANTITY, 20, 8), (Role.LABEL, 400, 20), (Role.QUANTITY, 400, 20)],
)
def test_near_ties_may_change_a_twentieth_or_a_few(role, size, most):
    expected, got = np.full(size, 8.0), np.where(np.arange(size) < most, 12.0, 8)
    settled, cost = dense(role).settled(got, expected, got)
    assert (settled.tolist(), cost) == (expected.tolist(), 1)
    assert dense(role).settled(got, expected, got[1:])[1] == 0


@pytest.mark.parametrize(
    ("role", "got", "variant", "left", "cost"),
    [
        (Role.QUANTITY, 1400, 1300, 1000, 1 / 8),
        (Role.QUANTITY, 1400, 1299, 1400, 0),
        (Role.QUANTITY, 1010, 1010, 1000, 0),
        (Role.QUANTITY, 1002, 1002, 1002, 0),
        (Role.QUANTITY, np.inf, np.inf, np.inf, 0),
        (Role.LABEL, 1400, 1399, 1400, 0),
        (Role.LABEL, 1001, 1001, 1000, 1 / 2),
    ],
)
def test_a_difference_is_a_near_tie_only_if_a_variant_has_it_too(role, got, variant, left, cost):
    found = dense(role).settled(*(np.array([x], float) for x in (got, 1000, variant)))
    assert (found[0].item(), found[1]) == (left, cost)


def noisy_gaps(*distances, expected=(1.0,) * 40):
    return ONE.gaps(np.add(expected, np.resize(distances, len(expected))), np.array(expected))


ONE = dense(Role.QUANTITY)
PEAK = (2**-9, *[0] * 39)


@pytest.mark.parametrize(
    ("usual", "seen", "is_beyond"),
    [
        ([2**-9], [2**-6], False),
        ([2**-9], [2**-6 + 1e-6, 0], True),
        ([0], [1.9e-3], False),
        ([0], [2.1e-3], True),
        (PEAK, [2**-6, *[0] * 39], False),
        (PEAK, [2**-7], True),
        (PEAK, [0.0049, *[0] * 9], False),
        (PEAK, [0.0051, *[0] * 9], True),
        ([np.inf], [9], False),
    ],
)
def test_a_gap_is_beyond_rounding_by_its_size_or_by_its_spread(usual, seen, is_beyond):
    known = Noise()
    for gaps in (noisy_gaps(*usual), noisy_gaps(0)):
        known.add(ONE, gaps)
    assert known.exceeded(ONE, noisy_gaps(*seen), 8)[0] == is_beyond


@pytest.mark.parametrize(("least", "expected"), [(0.5, 0), (0, 0.125)])
def test_a_channel_of_zeros_may_be_as_noisy_as_its_part(least, expected):
    known, gaps = Noise(), noisy_gaps(0.125, 0, expected=(4, least))
    known.add(ONE, gaps)
    assert [figure[-1] for figure in known.of(ONE, gaps)] == [expected, expected / 2]
    assert not known.of(ONE, noisy_gaps(0))[0].any()


def passed_on(values, strict=False):
    """Rounding does nothing here."""
    x = np.float32(values)
    comparator = Comparator(graph_of(lambda b, x: b(ops.Abs(), x), x.shape), strict)
    return lambda got: comparator.comparison({"y": np.float32(got)}, {"y": x}, {"x": x})


@pytest.mark.parametrize(
    ("small", "share", "strict", "is_apart"),
    [
        (0.875, 0.5, False, True),
        (1, 0.5, False, False),
        (0.5, 0.011, False, True),
        (0.5, 0.009, False, False),
        (0.5, 0.006, True, True),
        (0.5, 0.0004, True, False),
    ],
)
def test_a_channel_under_an_eighth_is_judged_apart(small, share, strict, is_apart):
    comparison = passed_on([8, small], strict)([8, small * (1 + share)])
    assert comparison.error == pytest.approx(share * (is_apart or small / 8), 1e-3)
    assert [part.part for part in comparison.parts()] == ["", "index 1 of axis 0"][: 1 + is_apart]
    plain = passed_on([8, small], strict)([8, small * (1 + share)]).without_runs()
    assert (plain.error, plain.excess()) == (pytest.approx(share * small / 8, 1e-3), None)


def test_an_excess_is_explained_only_by_another_result_that_is_nearly_as_far():
    compare = passed_on([8, 4])
    wrong = compare([8, 5])
    assert wrong.excess()[:2] == ("y", 0.125)
    assert wrong.excess([compare([8, 4.1])])
    assert not wrong.excess([compare([8, 4]), compare([8, 4.2])])
    assert compare([8]).excess([wrong]).is_mismatch
    assert not compare([8]).excess([compare([8])])


@pytest.mark.parametrize(("idle", "is_found"), [(2, True), (3, False)])
def test_the_search_for_near_ties_ends_with_its_patience(idle, is_found):
    variants = iter([{"y": np.float32(y)} for y in [[8, 4]] * idle + [[8, 5], [8]]])
    found = passed_on([8, 4])([8, 5]).settled(variants, 3, 0.01)
    assert (found and (found[0].error, found[1])) == ((0, True) if is_found else None)
    assert next(variants)["y"].size == (1 if is_found else 2)


@pytest.mark.parametrize(
    ("count", "strict", "are_few"), [(8, False, True), (9, False, False), (9, True, True)]
)
def test_only_true_ties_may_be_many(count, strict, are_few):
    got = np.float32([2] * count)
    half = {"y": np.where(np.arange(count) < 4, got, 1)}
    assert passed_on([1] * count, strict)(got).settled([half, {"y": got}], 9, 0.01)[1] == are_few


def test_only_a_strict_comparison_minds_types_and_single_integers():
    graph, expected = graph_of(lambda b, x: x, (2,)), {"y": np.int32([1000, 1000])}
    for got in (np.int64([1000, 1000]), np.int32([1000, 1001])):
        assert Comparator(graph).compare({"y": got}, expected).within(0.001)
        assert not Comparator(graph, strict=True).compare({"y": got}, expected).within(9)
    assert Comparator(graph).error({}, expected) == math.inf


@pytest.mark.parametrize(
    ("got", "expected", "options", "error", "words"),
    [
        ([1.0, 2], [1.0, 2], {}, 0, "error 0, equal"),
        ([np.nan], [np.nan], {}, 0, "error 0, equal"),
        ([1.0, 5], [1.0, 4], {}, 0.25, "error 0.25, at [1] expected 4, got 5"),
        ([1e-4], [0.0], {}, 0.1, "error 0.1, at [0] expected 0, got 0.0001"),
        ([1.0], [0.0], {"floor": 0}, math.inf, "at [0] expected 0, got 1"),
        (
            [np.inf, 1],
            [1.0, 1],
            {},
            None,
            "at [0] expected 1, got inf (NaN or inf differs at 1 of 2)",
        ),
        ([1.0], [1], {}, None, "type float64, not int64"),
        ([1], [1, 1], {}, None, "shape [1], not [2]"),
        ([5, 4], [4, 4], {}, None, "error 0.25, at [0] expected 4, got 5 (1 of 2 differ)"),
        ([5, 4], [4, 4], {"strict": False}, 0.25, "error 0.25, at [0] expected 4, got 5"),
        (
            [2**60 + 1],
            [2**60],
            {},
            None,
            f"error 8.7e-19, at [0] expected {2**60}, got {2**60 + 1} (1 of 1 differ)",
        ),
    ],
)
def test_one_tensor_beside_another(got, expected, options, error, words):
    found = compare_tensor("y", got, expected, **options)
    assert (None if found.is_mismatch else found.error, str(found)) == (error, f'"y": {words}')
    assert found.within(found.error) is not found.is_mismatch


def test_the_sizes_of_empty_and_zero_tensors():
    zeros, empty = np.zeros(2, "f"), np.zeros(0, "f")
    assert [magnitude(x) for x in (zeros, empty, np.float32([-3, 2]), zeros + np.nan)] == [
        0,
        0,
        3,
        0,
    ]
    assert [relative_error(x + 1, x) for x in (zeros, empty, zeros + 4)] == [0, 0, 0.25]
    assert worst([]).error == 0
    assert (Extent.of(empty).peak, Extent.of(np.int8([-128, 0, 3]))) == (0, (-128, 3, 3, 128))


@pytest.mark.parametrize(("op", "floor"), [(ops.Sigmoid(), 0.05), (ops.Tanh(), 1e-3)])
def test_the_error_of_a_whole_output(op, floor):
    graph, zeros = graph_of(lambda b, x: b.transpose(b(op, x), [1, 0])), {"y": np.zeros((3, 2))}
    assert whole_error(graph, {"y": zeros["y"] + 0.01}, zeros) == pytest.approx(0.01 / floor)
    assert [whole_error(graph, y, zeros) for y in (zeros, {}, {"y": np.zeros((1, 2))})] == [
        0,
        math.inf,
        math.inf,
    ]


@pytest.mark.parametrize(
    ("rounding", "stored"),
    [
        (Rounding(), [65504, 2**-20, 2048]),
        (Rounding(saturate=False), [np.inf, 2**-20, 2048]),
        (Rounding(flush_constants=True), [65504, 0, 2048]),
        (Unbounded(), [2**20, 2**-20, 2048]),
    ],
)
def test_how_constants_are_stored(rounding, stored):
    assert rounding.constant(np.float32([2**20, 2**-20, 2048.5])).tolist() == stored


def test_unbounded_rounding_keeps_masks_and_whole_numbers():
    extreme, whole = np.float32([np.finfo("f").min]), np.float32([3, 2047, 2048, 4099])
    assert Unbounded().constant(extreme) == extreme
    assert [(Unbounded(n)(whole) == whole).tolist() for n in (1, 2)] == [[1, 1, 1, 0]] * 2
    assert Unbounded(1)(whole / 7).tolist() != Unbounded(2)(whole / 7).tolist()


def test_each_node_in_fp16_beside_fp32():
    def body(b, x):
        return b.sub(b(ops.Abs(), b.add(x, 2048)), 2046)

    graph, inputs = graph_of(body, (1,)), {"x": np.float32([0.5])}
    emulation = Emulation(Comparator(graph), inputs, Rounding())
    add, absolute, subtract = emulation.nodes
    assert emulation.errors == pytest.approx({add: 1 / 4097, absolute: 1 / 4097, subtract: 0.2})
    assert [emulation.error_with(nodes) for nodes in ([], [absolute])] == pytest.approx([0, 0.2])
    assert [emulation.suspect(least) for least in (1e-4, 0.1, 0.3)] == [add, subtract, None]
    assert emulation.node_io([add, subtract], subtract).results == [2]
    through = run_in_fp16(graph_of(lambda b, x: x, (1,)), {"x": np.float32([2048.5])}, Rounding())
    assert through["y"] == 2048


def test_ranges_add_up_over_runs():
    ranges = Ranges(graph := graph_of(lambda b, x: b.mul(x, 2), (2,)))
    for x in ([-8, 0], [0.125, 0.25]):
        ranges.run({"x": np.float32(x)})
    assert (ranges[graph.outputs["y"]], ranges.latest_peak) == ((-16, 0.5, 0.25, 0.5), 0.5)


@pytest.mark.parametrize("width", [60, 30, 20, 15, 12, 10, 6, 5, 4, 3, 2])
def test_a_long_vector_may_be_a_flattened_table(width):
    kind, expected = dense(Role.QUANTITY), np.ones(width * 17)
    got = expected + (np.arange(width * 17) == width + 1) + 2 * (np.arange(width * 17) == 0)
    assert kind.name_of(3, expected) == ("y", f"indices 1::{width} of axis 0")
    assert kind.detail(3, got, expected) == f"at [{width + 1}] expected 1, got 2"


def test_a_small_value_that_is_switched_on_has_jumped():
    got, expected = np.array([1000, 0.5, 1]), np.array([1000, 0, 1.5])
    assert dense(Role.QUANTITY).settled(got, expected, got)[0].tolist() == [1000, 0, 1]


def test_the_mean_error_is_that_of_the_worst_part():
    assert [passed_on([8, 4])(got).mean_error for got in ([8, 6], [8])] == [0.125, math.inf]
