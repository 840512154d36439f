"""Boxes, masks, key points and text land where they belong on the image."""

import io

import numpy as np
import pytest
from PIL import Image

from vpu.tasks import Detections, Example, drawing, recognise


def drawn(draw, *given):
    image = Image.new("RGB", (200, 100))
    draw(image, *given)
    return image


def lit(image):
    return np.asarray(image).any(2)


@pytest.mark.parametrize(("shape", "size"), [((30, 60), (480, 240)), ((500, 20), (20, 500))])
def test_only_a_small_image_is_enlarged(shape, size):
    image = drawing.canvas(np.zeros((*shape, 3), np.uint8))
    assert Image.open(io.BytesIO(drawing.encoded(image, "PNG"))).size == size


def test_each_class_has_a_bright_colour_of_its_own():
    colours = [drawn(drawing.tag, (0, 0), "a", label).getpixel((0, 0)) for label in range(12)]
    assert len(set(colours)) == 12
    assert {(min(colour), max(colour)) for colour in colours} == {(76, 255)}


def test_a_tag_stays_inside_the_image_and_shows_its_text():
    inside = drawn(drawing.tag, (50, 20), "cat", 0)
    left, top, right, bottom = inside.getbbox()
    assert (left, top) == (50, 20)
    tag = np.asarray(inside.crop(inside.getbbox()))
    assert tag.max(2).min() < 100
    assert (tag[[0, -1]] == tag[0, 0]).all() and (tag[:, [0, -1]] == tag[0, 0]).all()  # noqa: PT018
    width, height = right - left, bottom - top
    assert drawn(drawing.tag, (-9, -9), "cat", 0).getbbox() == (0, 0, width, height)
    moved = drawn(drawing.tag, (999, 999), "cat", 0).getbbox()
    assert moved == (201 - width, 100 - height, 200, 100)


def test_a_box_has_four_sides_and_turns_about_its_centre():
    upright = lit(drawn(drawing.box, np.array([70, 40, 130, 60]), 0, "", 0))
    assert upright[[40, 60, 55, 55, 55], [100, 100, 70, 130, 100]].tolist() == [1, 1, 1, 1, 0]
    # A turn of 3 in 4 moves the corner (30, 10) to (18, 26), and (30, -10) to (30, 10).
    turned = lit(drawn(drawing.box, np.array([70, 40, 130, 60]), np.arctan2(3, 4), "", 0))
    assert turned[67:70, 123:126].any()
    assert not turned[31:34, 123:126].any()
    np.testing.assert_allclose(np.ptp(np.argwhere(turned), 0), [52, 60], atol=3)


def test_what_is_not_finite_or_far_away_is_not_drawn():
    assert not drawn(drawing.box, np.array([0, 0, np.nan, 9]), 0, "", 0).getbbox()
    assert not drawn(drawing.box, np.array([0, 0, 9, 9]), np.inf, "", 0).getbbox()
    assert lit(drawn(drawing.box, np.array([-1e30, 50, 1e30, 1e30]), 0, "", 0))[50].all()
    dots = drawn(drawing.dots, np.array([[20, 30], [np.nan, 9], [1e30, 9]]), 0)
    assert dots.getbbox() == (18, 28, 23, 33)


def test_a_mask_lets_the_image_show_through():
    image = drawn(drawing.shade, np.arange(200).reshape(10, 20) >= 100, 0)
    assert (max(image.getpixel((9, 80))), max(image.getpixel((9, 20)))) == (110, 0)


def test_a_detector_draws_masks_angles_and_visible_key_points():
    task = recognise(Example({"y": np.zeros((2, 6))}, (100, 50)))
    found = Detections.from_list(np.array([[10, 5, 90, 45]]), np.array([0.9]), np.zeros(1), False)

    def added(**extras):
        plain, more = (lit(drawn(task.draw, [x])) for x in (found, found._replace(**extras)))
        return Image.fromarray(more & ~plain).getbbox()

    assert added(points=np.array([[[60, 30, 0.5], [70, 30, 0.4]]])) == (118, 58, 123, 63)
    mask = np.zeros((1, 100, 200))
    mask[0, 60:70, 120:140] = 1
    assert added(weights=np.ones((1, 1)), prototypes=mask) == (120, 60, 140, 70)
    assert added(angles=np.array([0.3]))
    assert not added(angles=np.zeros(1))


def test_a_segmenter_leaves_the_background_clear():
    labels = np.zeros((2, 100, 200), int)
    labels[0, 20:30, 50:90] = 7
    task = recognise(Example({"y": labels}, (200, 100)))
    assert drawn(task.draw, task.decode({"y": labels})).getbbox() == (50, 20, 90, 30)


def test_a_classifier_writes_a_line_for_each_class():
    scores = np.array([[3.0, 2, 1]])
    task = recognise(Example({"y": scores}, None, ["a", "b", "c"]))
    assert drawn(task.draw, scores) == drawn(drawing.tag, (0, 0), "a 3\nb 2\nc 1", 0)


def test_a_box_has_its_text_at_its_first_corner():
    tagged = drawn(drawing.box, np.array([70, 40, 190, 90]), 0, "cat", 3)
    alone = drawn(drawing.tag, (70, 40), "cat", 3)
    assert tagged.crop(alone.getbbox()) == alone.crop(alone.getbbox())


def test_a_box_that_leaves_a_wide_image_has_no_side_inside_it():
    image = Image.new("RGB", (300, 100))
    drawing.box(image, np.array([10, 10, 999, 90]), 0, "", 0)
    assert not lit(image)[40:80, 20:].any()
