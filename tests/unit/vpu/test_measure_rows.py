"""Lists of selected rows: which outputs are lists, and each limit in comparing two of them."""

import math

import numpy as np
import pytest

from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from vpu.numerics.compare import Comparator
from vpu.numerics.rows import Rows, row_axes
from vpu.numerics.whole import detection_gaps, whole_error


def graph_of(build, *shapes):
    b = Builder()
    inputs = (b.parameter(f"x{i}", TensorType(DType.f32, s)) for i, s in enumerate(shapes))
    built = build(b, *inputs)
    return b.graph(built if isinstance(built, dict) else {"y": built})


def top(b, x, count, axis=0):
    return b.node(ops.TopK(axis=axis), x, count).outputs


def best(count, *widths):
    """Tables of the `count` best rows."""

    def build(b, scores, *tables):
        return {
            n: b.gather(t, top(b, scores, count)[1]) for n, t in zip("yzw", tables, strict=False)
        }

    return graph_of(build, (4000,), *((4000, width) for width in widths))


def suppressed(*threshold):
    """A list of any length."""

    def build(b, boxes, scores, table, least):
        limits = [least if given is None else given for given in threshold]
        picked = b(ops.NonMaxSuppression(), boxes, scores, 99, 0.5, *limits)
        return b.gather(table, b.gather(picked, 2, 1))

    return graph_of(build, (1, 99, 4), (1, 1, 99), (99, 3), ())


def ssd(most=8, top_k=-1):
    op = ops.DetectionOutput(
        num_classes=2,
        keep_top_k=[most],
        top_k=top_k,
        nms_threshold=0.5,
        confidence_threshold=0.25,
        normalized=True,
    )
    return graph_of(lambda b, *operands: b(op, *operands), (1, 400), (1, 200), (1, 2, 400))


def table(*scores, first=0):
    """Rows of a place, a score and a label. No two are near."""
    numbers = first + np.arange(len(scores), dtype=float)
    return np.c_[numbers * 37 % 101 + 0.5, scores, numbers * 7 % 100].reshape(-1, 3)


def compared(graph, got, expected):
    return Comparator(graph).comparison({"y": np.asarray(got)}, {"y": np.asarray(expected)})


def error(graph, got, expected):
    return pytest.approx(compared(graph, got, expected).error, abs=1e-6)


def changed(rows, where, by):
    rows = rows.copy()
    rows[where] += by
    return rows


@pytest.mark.parametrize(
    ("shape", "build", "axis"),
    [
        ((3, 9), lambda b, x: top(b, x, 4, -1)[0], 1),
        ((3, 9), lambda b, x: top(b, x, 1, -1)[0], None),
        ((3, 9), lambda b, x: b.transpose(top(b, x, 4, 1)[0], [1, 0]), 0),
        ((3, 9), lambda b, x: b.unsqueeze(top(b, x, 4, 1)[0], [0]), 2),
        ((4, 9), lambda b, x: b.mul(top(b, x, 4, 1)[0], 2), 1),
        ((3, 9), lambda b, x: b.slice(top(b, x, 4, 1)[0], 1, 0, 2), 1),
        ((3, 9), lambda b, x: b.slice(top(b, x, 4, 1)[0], 1, 0, 1), None),
        ((3, 9), lambda b, x: b.gather(top(b, x, 4, 1)[0], [0, 1], 1), None),
        ((3, 9), lambda b, x: b.reduce(ops.ReduceSum, top(b, x, 4, 1)[0], [1]), None),
        ((3, 9), lambda b, x: b(ops.NonZero(), x), 1),
        ((3, 9), lambda b, x: b.gather(b(ops.NonZero(), x), [0, 1, 2], 1), 1),
        ((3, 9), lambda b, x: b.mul(x, 2), None),
    ],
)
def test_the_axis_of_the_rows_is_followed(shape, build, axis):
    graph = graph_of(build, shape)
    assert row_axes(graph).get(graph.outputs["y"], [None])[0] == axis


def batch_of(items):
    def build(b, x):
        return dict(zip("yz", top(b, x, 2, 1), strict=True))

    return graph_of(build, (items, 9))


@pytest.mark.parametrize(
    ("graph", "lists"),
    [
        (lambda: best(9, 2), ["y"]),
        (lambda: best(9, 1), []),
        (lambda: best(9, 1, 1), ["yz"]),
        (lambda: best(9, 64), ["y"]),
        (lambda: best(9, 65), []),
        (lambda: best(2048, 2), ["y"]),
        (lambda: best(2049, 2), []),
        (lambda: batch_of(64), ["yz"]),
        (lambda: batch_of(None), ["yz"]),
        (lambda: batch_of(65), []),
        (lambda: graph_of(lambda b, x: b(ops.NonZero(), x), (9,)), ["y"]),
        (
            lambda: graph_of(
                lambda b, x, w: {"y": b(ops.NonZero(), x), "z": b(ops.NonZero(), w)}, (9,), (9,)
            ),
            ["y", "z"],
        ),
    ],
)
def test_which_outputs_are_lists(graph, lists):
    graph = graph()
    assert ["".join(kind.outputs) for kind in Rows.find(graph, graph.outputs)] == lists


def test_only_a_list_of_free_length_may_have_another():
    rows = table(0.9, 0.8, 0.7)
    assert compared(best(3, 3), rows[:2], rows).difference.detail == "shape [2,3], not [3,3]"
    assert not compared(suppressed(0.25), rows[:2], rows).faults
    for wrong in (rows[:, :2], rows[..., None]):
        assert compared(suppressed(0.25), wrong, rows).difference.is_mismatch


@pytest.mark.parametrize(
    ("graph", "count", "lead"),
    [
        (lambda: suppressed(0.25), 3, 0.25),
        (lambda: suppressed(0.25), 50, 0.25),
        (lambda: suppressed(0.25), 51, 0.1),
        (lambda: suppressed(None), 3, 1),
        (lambda: suppressed(), 3, 1),
    ],
)
def test_a_missing_row_counts_by_its_lead_over_the_end_of_the_list(graph, count, lead):
    rows = table(1, *np.linspace(0.9, 0.6, count - 2), 0.5)
    assert error(graph(), rows[:-1], rows) == lead
    assert error(graph(), rows, rows[:-1]) == lead
    words = f"in the set of rows: of {count} rows, 1 are missing and 0 are new"
    assert compared(graph(), rows[:-1], rows).difference.detail == words


@pytest.mark.parametrize(
    ("count", "replaced", "expected"), [(12, 2, 0), (12, 3, 0.25), (40, 4, 0), (40, 5, 0.125)]
)
def test_a_few_rows_at_the_end_may_be_others(count, replaced, expected):
    rows = table(0.9, *[0.05] * (count - 1))
    got = np.vstack([rows[:-replaced], table(*[0.05] * replaced, first=50)])
    assert error(best(count, 3), got, rows) == expected
    got[1:, 1] = rows[1:, 1] = 0.049  # nobody reads those
    assert error(best(count, 3), got, rows) == 0


@pytest.mark.parametrize(("peak", "scale"), [(0.1, 0.25), (0.5, 0.5), (8.5, 8.5)])
def test_scores_are_measured_against_at_least_a_detectors_threshold(peak, scale):
    rows = table(*np.linspace(peak, 0, 12))
    found = compared(best(12, 3), changed(rows, (0, 1), 0.002), rows).difference
    assert found.error == pytest.approx(0.002 / scale)
    assert found.detail == f"in column 1: in row 0 expected {peak}, got {peak + 0.002:.7g}"


@pytest.mark.parametrize(("share", "expected"), [(0.25, 0.25), (0.26, 1)])
def test_rows_that_are_far_apart_are_other_rows(share, expected):
    rows = np.array([[0.5, 1], [64, 0.5], [32, 0]])
    assert error(best(3, 2), changed(rows, (0, 0), 64 * share), rows) == expected


@pytest.mark.parametrize(
    ("columns", "peak", "is_label"), [(3, 500, True), (4, 100, True), (4, 101, False)]
)
def test_whole_numbers_are_labels_unless_they_could_be_a_box(columns, peak, is_label):
    rows = np.c_[[1, 0.5, 0], np.tile([[9], [peak], [40]], columns)]
    assert error(best(3, 1 + columns), changed(rows, (0, 1), 1), rows) == (is_label or 1 / peak)


@pytest.mark.parametrize(("count", "top", "is_found"), [(9, 1, True), (9, 5, False), (10, 5, True)])
def test_the_sorted_column_of_a_short_list_must_hold_scores(count, top, is_found):
    rows = table(*np.linspace(top, top / 10, count))
    found = compared(best(count, 3), rows[[1, 0, *range(2, count)]], rows).difference
    assert found.error == pytest.approx(is_found * 0.9 / (count - 1))
    assert ("not sorted by score" in found.detail) == is_found


@pytest.mark.parametrize(("count", "expected"), [(9, 0), (10, 0.1)])
def test_of_two_sorted_columns_that_which_falls_is_the_score(count, expected):
    rows = np.c_[np.full(count, 0.5), table(*np.linspace(1, 0.1, count))]
    assert error(best(count, 4), rows[[1, 0, *range(2, count)]], rows) == expected


def test_a_new_row_of_nan_is_never_excused():
    rows = table(0.9, 0.5, 0.5)
    assert error(best(3, 3), changed(rows, (2, 0), np.nan), rows) == math.inf


def test_rows_are_paired_within_an_item_of_the_batch():
    expected = {"y": np.array([[0.5, 0.25], [1, 0.75]]), "z": np.array([[3, 4], [5, 6]])}
    comparator = Comparator(batch_of(2))
    assert comparator.error(expected, expected) == 0
    assert comparator.error({name: y[::-1] for name, y in expected.items()}, expected) > 0.5
    got = expected | {"y": expected["y"] + [[0, 0], [0.125, 0]]}
    assert comparator.compare(got, expected)[:3] == ("y", 0.125, "in row 2 expected 1, got 1.125")
    free = Comparator(batch_of(None)).compare(expected | {"z": expected["z"][:1]}, expected)
    assert "equally many rows" in free.detail


def test_a_wide_output_follows_the_rows_and_is_one_part():
    expected = {"y": table(0.9, 0.9, 0.1), "z": np.arange(3 * 65.0).reshape(3, 65)}
    got = {name: y[[1, 0, 2]] for name, y in expected.items()}
    got["z"][0, 7] += 19.4
    comparison = Comparator(best(3, 3, 65)).comparison(got, expected)
    assert comparison.difference[:3] == ("z", pytest.approx(0.1), "in row 1 expected 72, got 91.4")
    assert [(part.output, part.part, part.size) for part in comparison.parts()] == [
        ("y", "the set of rows", 3),
        *(("y", f"column {column}", 3) for column in range(3)),
        ("z", "", 3),
    ]
    got["y"][2, 1] += 0.009
    assert Comparator(best(3, 3, 65)).comparison(got, expected).worst({"y": 0.01}).name == "y"


def detections(*scores, side=0.5, padding=((-1, 0, 0, 0, 0, 0, 0),)):
    rows = [[0, 1 + i, score, 0, 0, side, side] for i, score in enumerate(scores)]
    return np.array([[[*rows, *padding]]], float)


@pytest.mark.parametrize(
    "measure",
    [
        lambda *given: compared(*given).error,
        lambda graph, *sides: whole_error(graph, *({"y": y} for y in sides)),
    ],
)
@pytest.mark.parametrize(
    ("got", "side", "expected"),
    [
        (detections(0.5, 0.75, padding=[[0] * 7] * 3), 0.5, 0),
        (detections(0.5, 0.75, padding=[[-1] * 7, [0, 9, 1, 1, 1, 1, 1]]), 0.5, 0),
        (detections(0.5, 0.75)[:, :, [1, 0, 2]], 0.5, 0),
        (detections(0.5, 0.875), 0.5, 0.125),
        (detections(0.5, 0.75, side=0.625), 0.5, 0.125),
        (detections(0.5, 0.75, side=9), 8, 0.125),
        (detections(0.5), 0.5, 0.5),
        (detections(0.5, 0.75, 0.375), 0.5, 0.125),
        (detections(0.5, np.nan), 0.5, math.inf),
        (detections(0.5, 0.75)[..., :6], 0.5, math.inf),
    ],
)
def test_the_list_of_a_detection_output(measure, got, side, expected):
    assert measure(ssd(), got, detections(0.5, 0.75, side=side)) == expected


@pytest.mark.parametrize(
    ("limits", "lead"), [((3,), 0.5), ((2,), 0.25), ((-1, 2), 0.25), ((9, 1), 0.25)]
)
def test_a_full_detection_output_ends_at_its_last_score(limits, lead):
    assert error(ssd(*limits), detections(1, 0.5), detections(1, 0.5, 0.75)) == lead


@pytest.mark.parametrize(("count", "lead"), [(49, 0.5), (50, 0.25)])
def test_a_long_list_as_a_whole_ends_at_its_last_score(count, lead):
    scores = [0.5] * count
    assert detection_gaps(detections(*scores), detections(*scores, 0.75), 0.25).max() == lead


@pytest.mark.parametrize(
    ("count", "replaced", "are_few"), [(5, 2, True), (5, 3, False), (20, 4, True), (20, 5, False)]
)
def test_near_ties_may_replace_a_fifth_of_the_rows(count, replaced, are_few):
    rows = table(*np.linspace(1, 0.5, count))
    got = np.vstack([table(*rows[:replaced, 1], first=50), rows[replaced:]])
    (kind,) = Rows.find(best(count, 3), ["y"])
    ours, theirs = (kind.view({"y": y}) for y in (got, rows))
    settled, cost = kind.settled(ours, theirs, ours)
    assert (settled.tolist(), cost <= 1) == (theirs.tolist(), are_few)
    settled, cost = kind.settled(ours, theirs, theirs)
    assert (settled.tolist(), cost) == (ours.tolist(), 0)


@pytest.mark.parametrize(
    ("ours", "variant", "is_tie"),
    [(4, 2.25, True), (4, 1.5, False), (20, 16, True), (20, 14, False), (0.9, 0.9, False)],
)
def test_a_moved_row_is_a_near_tie_only_if_a_variant_has_it_there_too(ours, variant, is_tie):
    rows = np.array([[0.5, 1], [100, 0.5], [50, 0.1]])
    (kind,) = Rows.find(best(3, 2), ["y"])
    got, expected, other = (
        kind.view({"y": changed(rows, (0, 0), by)}) for by in (ours, 0, variant)
    )
    settled = kind.settled(got, expected, other)[0].tolist()
    assert (settled == expected.tolist()) == is_tie
    if variant < ours / 2:  # it has the expected row, so it does not excuse the loss of that either
        assert settled == got.tolist()


@pytest.mark.parametrize("is_missing", [True, False], ids=["missing", "invented"])
@pytest.mark.parametrize(
    ("threshold", "last", "is_wrong"),
    [
        (0.1, 0.6, True),
        (0.1, 0.25, True),
        (0.1, 0.249, False),
        (0.5, 0.56, True),
        (0.5, 0.54, False),
    ],
)
def test_a_good_row_must_be_in_both_of_two_long_lists(threshold, last, is_wrong, is_missing):
    rows = table(*np.linspace(1, last + 0.01, 59), last)
    sides = (rows[:-1], rows) if is_missing else (rows, rows[:-1])
    assert error(suppressed(threshold), *sides) == (0.1 if is_wrong else 0.01)


@pytest.mark.parametrize(("top", "low", "expected"), [(0.9, 0, 0), (1, 0.04, 0), (1.5, 0.04, 0.25)])
def test_only_among_probabilities_is_a_low_score_unread(top, low, expected):
    rows = table(top, *[low] * 11)
    got = np.vstack([rows[:-3], table(*[low] * 3, first=50)])
    assert error(best(12, 3), got, rows) == expected


def test_a_short_list_of_values_over_one_has_no_order():
    rows = table(1.5, 1, 0.5)
    assert error(best(3, 3), rows[::-1], rows) == 0


def errors(comparison):
    return [pytest.approx(part.error) for part in comparison.parts()]


def test_a_fault_of_the_set_is_not_laid_to_a_column():
    rows = table(0.9, 0.5, 0.5)
    assert errors(compared(best(3, 3), changed(rows, (2, 0), np.nan), rows)) == [math.inf, 0, 0, 0]
    rows = table(1, *[0.1] * 11)
    got = changed(np.vstack([rows[:-3], table(0.1, 0.1, 0.1, first=50)]), (0, 0), 0.0935)
    assert errors(compared(best(12, 3), got, rows)) == [0.25, 0.0935 / rows[:, 0].max(), 0, 0]


def test_the_mean_error_of_a_list_is_over_its_rows():
    one, four = table(0.75, first=1), table(1, 0.9, 0.8, 0.75)
    assert compared(suppressed(0.25), changed(one, (0, 1), -0.75 / 8), one).mean_error == 0.125
    assert compared(suppressed(0.25), one[:0], one).mean_error == 0.5 / 0.75
    assert compared(suppressed(0.25), four[:3], four).mean_error == 0.5 / 4


def test_the_worst_column_is_told_by_its_own_values():
    rows = np.array([[1, 100.5], [0.5, 50.5], [0.25, 10.5]])
    found = compared(best(3, 2), rows + np.array([[0, 0], [0.125, 0], [0, 2]]), rows).difference
    assert found.detail == "in column 0: in row 1 expected 0.5, got 0.625"
    (kind,) = Rows.find(best(3, 2), ["y"])
    assert kind.detail(1, kind.view({"y": rows + 500}), kind.view({"y": rows})) == "equal"


@pytest.mark.parametrize("first", [0, 1], ids=["box first", "score first"])
@pytest.mark.parametrize("corner", range(4))
def test_a_corner_at_the_edge_of_the_image_is_measured_against_an_eighth_of_it(first, corner):
    boxes = np.array([[20.5], [320], [150.5]]).repeat(4, 1)
    boxes[:, corner] = 1.5
    rows = np.insert(boxes, 0 if first else 4, [0.9, 0.6, 0.3], 1)
    assert error(best(3, 5), changed(rows, (0, first + corner), 2), rows) == 2 / 40


@pytest.mark.parametrize(("mode", "values"), [("max", [8.5, 4.5, 2.5]), ("min", [2.5, 4.5, 8.5])])
def test_the_values_of_a_top_k_keep_their_order(mode, values):
    def build(b, x):
        return dict(zip("yz", b.node(ops.TopK(axis=0, mode=mode), x, 3).outputs, strict=True))

    comparator, expected = Comparator(graph_of(build, (9,))), {"y": values, "z": [3, 1, 4]}
    expected = {name: np.array(y) for name, y in expected.items()}
    found = comparator.compare({name: y[::-1] for name, y in expected.items()}, expected)
    assert found[1:3] == (4 / 8.5, "in the set of rows: the rows are not sorted by score")
    found = comparator.compare(expected | {"y": expected["y"] + [0, 0.5, 0]}, expected)
    assert found.detail == "in row 1 expected 4.5, got 5"


def test_only_a_detection_output_ends_at_a_row_of_minus_one():
    rows = np.c_[[-1, 5, 9], np.full((3, 6), 8.5)]
    assert error(best(3, 7), changed(rows, (2, 6), 0.85), rows) == 0.1


def test_each_coordinate_of_a_detection_sets_the_size_of_all_four():
    for column in range(3, 7):
        expected = changed(detections(0.5), (0, 0, 0, column), 8 - (column > 4) / 2)
        got = changed(expected, (0, 0, 0, 4), 1)
        assert (
            error(ssd(), got, expected) == whole_error(ssd(), {"y": got}, {"y": expected}) == 1 / 8
        )


def test_rows_out_of_order_are_a_gap_of_the_set():
    rows = table(1, 0.75, 0.5)
    (gaps,) = compared(best(3, 3), rows[::-1], rows).gaps.values()
    assert gaps.largest.tolist() == [0.25, 0, 0, 0]
