"""What a task lets pass: objects on the edge of a threshold, and values that nobody reads."""

import numpy as np
import pytest

import mo
from tests.support.compiling import model_of
from tests.support.models import noise
from vpu.tasks import TASKS, Detections, Example, boxes, heads, recognise

SIZE = 64, 32
DETECT = recognise(Example({"y": np.zeros((2, 6))}, (100, 100), ["cat"]))
SQUARE, ELSEWHERE = [0, 0, 64, 64], [200, 200, 264, 264]


def anchored(*rows):
    table = np.array(rows, float)
    return Detections.from_scores(table[:, :4], table[:, 4:])


def listed(*rows, **extras):
    table = np.array(rows, float)
    found = Detections.from_list(table[:, :4], table[:, 4], np.zeros(len(rows)), is_full=False)
    return found._replace(**extras)


def verdict(got, expected, tolerance=0.05):
    found = DETECT.agreement([got], [expected], tolerance)
    return found.fault, found.counts["borderline"]


@pytest.mark.parametrize("score", [0.2, 0.13, 0.12, 0])
def test_an_object_at_the_threshold_may_not_vanish(score):
    present, faded = anchored([*SQUARE, 0.26]), anchored([*SQUARE, score])
    assert verdict(faded, present) == ("cat 0.26 is missed", 0)
    assert verdict(present, faded) == ("cat 0.26 is invented", 0)


@pytest.mark.parametrize(
    ("tolerance", "expected"), [(0.25, ("", 1)), (0.24, ("cat 0.38 is missed", 0))]
)
def test_a_wide_tolerance_reaches_below_the_candidates(tolerance, expected):
    assert verdict(anchored([*SQUARE, 0.124]), anchored([*SQUARE, 0.375]), tolerance) == expected


def test_in_a_crowd_an_object_may_fall_off_the_end_of_the_candidates(monkeypatch):
    monkeypatch.setattr(boxes, "_MOST_CANDIDATES", 1)
    ours, theirs = (
        anchored([*SQUARE, a], [*ELSEWHERE, b]) for a, b in [(0.26, 0.27), (0.27, 0.26)]
    )
    assert verdict(ours, theirs) == ("", 2)


def test_an_anchor_is_compared_with_itself_or_with_the_one_that_matched_it():
    theirs = anchored([*SQUARE, 0.9], [*SQUARE, 0.5])
    assert verdict(anchored([*SQUARE, 0.5], [*SQUARE, 0.9]), theirs) == ("", 0)
    assert verdict(anchored([*SQUARE, 0], [*SQUARE, 0.9]), anchored([*SQUARE, 0.9])) == ("", 0)
    worse = anchored([*SQUARE, 0.5], [*SQUARE, 0.8])
    assert verdict(worse, theirs) == ("the score is 0.10 off for cat 0.90", 0)


def test_another_anchor_below_the_threshold_does_not_stand_in():
    ours, theirs = anchored([*SQUARE, 0.15], [*SQUARE, 0.24]), anchored([*SQUARE, 0.26])
    assert verdict(ours, theirs) == ("cat 0.26 is missed", 0)


def test_with_no_tolerance_nothing_may_move():
    theirs = anchored([*SQUARE, 0.9], [*SQUARE, 0.5])
    assert verdict(theirs, theirs, 0) == ("", 0)
    assert verdict(anchored([*SQUARE, 0.901]), theirs, 0)[0].startswith("the score is")


@pytest.mark.parametrize(("shift", "matched"), [(1, 1), (1.01, 0)])
def test_a_speck_may_move_by_a_hundredth_of_the_image(shift, matched):
    ours, theirs = (listed([x, 0, x + 1, 1, 0.9]) for x in (shift, 0))
    assert DETECT.agreement([ours], [theirs], 0.05).counts["matched"] == matched


def test_what_only_one_side_has_is_not_compared():
    plain = listed([*SQUARE, 0.9])
    full = plain._replace(angles=np.ones(1), points=np.ones((1, 1, 3)))
    assert verdict(plain, full) == verdict(full, plain) == ("", 0)


def planes(*values):
    return np.float32(values)[None, :, None, None] * np.ones((32, 64), "f")


@pytest.mark.parametrize(
    ("output", "is_sure"),
    [
        (planes(0.985), True),
        (planes(0.015), True),
        (planes(0.975), False),
        (planes(3, -1.1), True),
        (planes(3, -1), False),
        (planes(0, 0.75, 0, 0.2), True),
        (planes(0, 0.75, 0, 0.25), False),
        (planes(0.25, 0.75, 0.125, 0).transpose(0, 2, 3, 1), False),
    ],
)
def test_a_map_whose_values_are_unsure_may_be_depth_so_all_of_it_counts(output, is_sure):
    example = Example({"y": output}, SIZE)
    assert recognise(example).is_sparse == is_sure
    assert recognise(example, "segment").is_sparse
    assert recognise(example._replace(names=["a"] * min(output.shape[1:]))).is_sparse


@pytest.mark.parametrize("body", ["y = Softmax<axis=1>(x)", "y = ArgMax<axis=1>(x)"])
def test_the_graph_may_say_that_a_map_holds_classes(body):
    model = model_of(body, (1, 4, 32, 64))
    model.graph.output[0].type.Clear()
    graph = mo.convert_model(model)
    outputs = mo.run(graph, {"x": noise(1, 4, 32, 64) / 99})
    assert recognise(Example(outputs, SIZE, graph=graph)).is_sparse


def test_every_element_of_a_vector_is_read_and_an_embedding_has_no_picture():
    assert [name for name, task in TASKS.items() if not task.is_sparse] == ["classify", "embed"]
    assert [name for name, task in TASKS.items() if not task.is_visible] == ["embed"]


def test_masks_that_agree_lose_nothing():
    outputs = {"y": np.arange(32 * 64).reshape(1, 32, 64) % 3}
    task = recognise(Example(outputs, SIZE))
    found = task.agreement(task.decode(outputs), task.decode(outputs), 0.05)
    assert task.describe(found).endswith("(0 of 2,048 pixels differ); worst IoU of a class 1.000")


def test_the_smallest_mask_keeps_its_sides():
    outputs = {"y": np.full((1, 1, 16, 32), 0.75)}
    assert recognise(Example(outputs, SIZE)).decode(outputs).labels.shape == (1, 16, 32)


@pytest.mark.parametrize(
    ("right", "is_wrong"),
    [([0, -0.04, -1.5], False), ([0, -0.06, -1.5], True), ([0, -0.04, -0.5], True)],
)
def test_logits_near_zero_are_alike_by_their_spread(right, is_wrong):
    expected = np.array([right])
    task = recognise(Example({"logits": expected}, None))
    assert bool(task.agreement(expected[:, [1, 0, 2]], expected, 0.05).fault) == is_wrong


def test_the_first_wrong_row_of_a_batch_is_named():
    task = recognise(Example({"logits": np.eye(3)}, None))
    found = task.agreement(np.eye(3)[[0, 2, 1]], np.eye(3), 0.05)
    assert found.fault == "the top class is class 2, not class 1"
    assert found.is_exercised


@pytest.mark.parametrize("length", [3, 4, 6])
def test_a_vector_as_short_as_a_box_or_a_pose_is_no_task(length):
    assert recognise(Example({"y": noise(1, length)}, SIZE)) is None


def test_a_short_embedding_is_held_to_its_own_length():
    expected = np.array([[0.003, 0.004]])
    task = recognise(Example({"y": expected}, None), "embed")
    found = task.agreement(expected * 1.5, expected, 0.05)
    assert found.fault == "the embedding is 0.5 of its length away"
    lost = task.agreement(expected * np.nan, expected, 0.05)
    assert task.describe(lost) == "an embedding has NaN or inf"


@pytest.mark.parametrize("width", [6, 7, 8, 38, 39, 57, 58])
def test_an_empty_list_is_known_only_by_a_usual_width(monkeypatch, width):
    monkeypatch.setattr(heads, "_is_selected", lambda *_: True)
    task = recognise(Example({"y": np.zeros((1, 0, width))}, SIZE))
    assert bool(task) == (width in (6, 7, 38, 57))


@pytest.mark.parametrize(("others", "is_found"), [(31, True), (32, False)])
def test_a_model_with_very_many_outputs_is_no_detector(others, is_found):
    outputs = {"y": np.zeros((2, 6))} | {str(n): np.zeros(()) for n in range(others)}
    assert bool(recognise(Example(outputs, SIZE))) == is_found


def test_mediapipe_may_give_boxes_with_no_key_points():
    outputs = {"offsets": np.full((1, 896, 4), -2.0), "logits": np.full((1, 896, 1), -9.0)}
    assert str(recognise(Example(outputs, (128, 128)))) == "detect (MediaPipe's anchors)"


@pytest.mark.parametrize(("width", "kept"), [(31, 1), (29, 2)])
def test_mediapipe_suppresses_from_an_overlap_of_three_tenths(width, kept):
    outputs = {"offsets": np.full((1, 896, 4), -2.0), "logits": np.full((1, 896, 1), -9.0)}
    outputs["offsets"][0, :2, 2:], outputs["logits"][0, :2] = [[100, 9], [width, 9]], 2
    assert len(recognise(Example(outputs, (128, 128))).decode(outputs)[0].kept) == kept


def test_padding_does_not_make_pixels_look_like_fractions():
    outputs = {"y": np.pad([[10, 10, 30, 20, 0.9, 1]], [(0, 99), (0, 0)])}
    assert recognise(Example(outputs, SIZE)).decode(outputs)[0].boxes.tolist() == [[10, 10, 30, 20]]


def test_a_key_point_s_visibility_is_no_distance():
    ours, theirs = (listed([*SQUARE, 0.9], points=np.array([[[9, 9, seen]]])) for seen in (1, 0.5))
    assert verdict(ours, theirs, 0) == ("", 0)
    assert verdict(listed([0.5, 0, 64, 64, 0.9]), theirs, 0)[0].startswith("the box is 0.5 pixels")


def test_only_a_detector_may_have_an_empty_output_and_only_probabilities_are_a_mask():
    assert recognise(Example({"features": noise(1, 8), "z": np.zeros(0)}, SIZE)) is None
    assert recognise(Example({"y": planes(1.5)}, SIZE)) is None
