"""Which NMS is read as one on boxes that are shifted by class, and with how many classes."""

import functools

import numpy as np
import pytest

from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support.repairing import calibrated, edit_keeps_results
from vpu.repair.edits import edited
from vpu.repair.offsets import class_shifts, nms_by_class

BOXES = np.float32([[[0, 0, 8, 8], [0, 1, 8, 9], [1, 0, 9, 8]]])
SCORES = np.float32([[[0.5, -2, 0.25]]])


def shifted(b, boxes, classes):
    return b.add(boxes, b.mul(classes, 64))


def given(b, name, *shape, dtype=DType.f32):
    return b.parameter(name, TensorType(dtype, shape))


def detector(shift=shifted, limits=lambda b: [9, 0.5, -9.0]):
    b = Builder()
    boxes = shift(b, given(b, "boxes", 1, 3, 4), given(b, "classes", 1, 3, 1))
    return b.graph({"y": b(ops.NonMaxSuppression(), boxes, SCORES, *limits(b))})


def inputs(*classes):
    return {"boxes": BOXES, "classes": np.float32(classes).reshape(1, 3, 1)}


@pytest.mark.parametrize(
    ("shift", "is_found"),
    [
        (lambda b, x, c: b.add(b.div(x, 2), b.div(c, 2)), True),
        (lambda b, x, c: b.add(b.div(c, 2), b.div(x, 2)), True),
        (lambda b, x, c: b.add(x, b.mul(c, [[[64]]])), True),
        (lambda b, x, c: b.add(x, b.mul(c, [64, 64, 0, 0])), False),
        (lambda b, x, c: b.add(x, b.div(64, c)), False),
    ],
)
def test_a_shift_is_one_multiple_of_the_class(shift, is_found):
    graph = detector(shift)
    likeliest = class_shifts(graph.outputs["y"].node)[:1]
    assert [each.classes.source for each in likeliest] == [graph.inputs["classes"]] * is_found


@pytest.mark.parametrize(
    ("limits", "is_repaired"),
    [
        (lambda b: [9, 0.5, -np.inf], True),
        (lambda b: [9, 0.5, given(b, "limit")], True),
        (lambda b: [9, 0.5, -9.0, 0.0], True),
        (lambda b: [9, 0.5, -9.0, 0.5], False),
        (lambda b: [9, 0.5, -9.0, b(ops.Abs(), given(b, "limit"))], False),
    ],
)
def test_any_threshold_will_do_but_no_soft_suppression(limits, is_repaired):
    graph = detector(limits=limits)
    data = inputs(0, 1, 0) | {"limit": np.array(-9, "f")}
    data = {name: data[name] for name in graph.inputs}
    changed = edit_keeps_results(graph, data, lambda r: functools.partial(nms_by_class, r))
    assert bool(changed) == is_repaired


@pytest.mark.parametrize(
    ("classes", "count"),
    [((0, 0, 0), 1), ((0, 1, 2048), 2049), ((0, 1, 2049), 0), ((0, -1, 2), 0), ((0, 0.5, 2), 0)],
)
def test_the_samples_must_look_like_class_numbers(classes, count):
    graph = detector()
    _, done = edited(graph, [functools.partial(nms_by_class, calibrated(graph, inputs(*classes)))])
    said = f"runs on each of {count} classes separately, not on shifted boxes"
    assert list(done.values()) == [said] * bool(count)


def last_coordinates(*shape):
    return lambda b: b.gather(b(ops.NonZero(), given(b, "mask", *shape)), -1)


def remainder(divisor):
    return lambda b: b(ops.FloorMod(), given(b, "i", 3, dtype=DType.i64), divisor(b))


@pytest.mark.parametrize(
    ("source", "count"),
    [
        (lambda b: b.node(ops.TopK(axis=1), given(b, "each", 3, 20), 1).outputs[1], 20),
        (lambda b: b.node(ops.TopK(axis=1), given(b, "each", 3, 20), 1).outputs[0], None),
        (last_coordinates(5, 20), 20),
        (last_coordinates(1, 5, 20), 20),
        (last_coordinates(20), None),
        (remainder(lambda b: 20), 20),
        (remainder(lambda b: given(b, "n", dtype=DType.i64)), None),
    ],
)
def test_an_arg_max_a_filter_or_a_remainder_shows_the_number_of_classes(source, count):
    def shift(b, boxes, _):
        return shifted(b, boxes, b.convert(b.reshape(source(b), [1, 3, 1]), DType.f32))

    (found,) = class_shifts(detector(shift).outputs["y"].node)
    assert found.class_count == count
