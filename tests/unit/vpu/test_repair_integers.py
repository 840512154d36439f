"""Repairs of index arithmetic, large casts, quantised layers and class offsets, on drawn cases."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support.compiling import model_of
from tests.support.detectors import assert_same_rows
from tests.support.models import graph_of
from tests.support.repairing import by_ort, edit_keeps_results, on_chip, repaired
from vpu.repair import casts, offsets
from vpu.repair.indices import ExactArithmetic


def drawn(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def floor(b, x):
    return b(ops.Floor(), x)


def truncated(b, x):
    return b.convert(b.convert(x, DType.i64), DType.f32)


def remainder(b, x, w):
    return b(ops.FloorMod(), x, w)


def table(b, i):
    """Rows of a score and an index."""
    score = b(ops.Sigmoid(), b.mul(i, 2.0**-12))
    return b.concat([b.unsqueeze(column, [1]) for column in (score, i)], 1)


def turned_table(b, i):
    return b.transpose(table(b, i), [1, 0])


#: Small results of an index i, which is past 2048, and a width w.
FORMS = {
    "floor": lambda b, i, w: floor(b, b.div(i, w)),
    "floor_of_a_product": lambda b, i, w: floor(b, b.mul(b.add(i, 0.5), 1 / w)),
    "ceiling": lambda b, i, w: b(ops.Ceiling(), b.div(b.sub(i, 3000), w)),
    "truncation": lambda b, i, w: truncated(b, b.div(b.sub(3000, i), w)),
    "round_to_even": lambda b, i, w: b(ops.Round(), b.div(b.sub(i, 3000), 16)),
    "round_away": lambda b, i, w: b(
        ops.Round(mode="half_away_from_zero"), b.div(b.sub(i, 3000), 16)
    ),
    "remainder": remainder,
    "signed_remainder": lambda b, i, w: b(ops.Mod(), b(ops.Negative(), i), w),
    "half_remainder": lambda b, i, w: remainder(b, b.mul(i, 0.5), 1.5),
    "difference": lambda b, i, w: b.sub(i, b.mul(floor(b, b.div(i, w)), w)),
    "negative_sum": lambda b, i, w: b.add(b.mul(floor(b, b.div(i, w)), -w), i),
    "fraction": lambda b, i, w: b.sub(b.div(i, 16), floor(b, b.div(i, 16))),
    "exact_quotient": lambda b, i, w: floor(b, b.div(b.sub(i, remainder(b, i, w)), w)),
    "negative_divisor": lambda b, i, w: floor(b, b.div(i, -w)),
    "two_divisors": lambda b, i, w: floor(b, b.div(b.unsqueeze(i, [1]), np.float32([w, 7]))),
    "computed_divisor": lambda b, i, w: floor(b, b.div(i, b.add(remainder(b, i, 3), w))),
    "parity": lambda b, i, w: b.convert(
        b(ops.Equal(), i, b.mul(floor(b, b.div(i, 2)), 2)), i.dtype
    ),
    "clamped": lambda b, i, w: remainder(b, b(ops.Clamp(min=2501, max=4001.5), i), w),
    "open_clamp": lambda b, i, w: remainder(b, b(ops.Clamp(min=2501, max=np.inf), i), w),
    "moved": lambda b, i, w: remainder(b, b.reverse(b.concat([i, b.add(i, 1)], 0), 0), w),
    "split": lambda b, i, w: remainder(b, b.split(b.concat([i, b.add(i, 1)], 0), 0, 2)[1], w),
    "column_of_a_table": lambda b, i, w: remainder(b, b.gather(table(b, i), 1, 1), w),
    "chosen": lambda b, i, w: remainder(b, b.select(b(ops.Less(), i, 3001), i, 4097.0), w),
    "summed": lambda b, i, w: remainder(b, b.reduce(ops.ReduceSum, i, [0]), w),
    "product": lambda b, i, w: remainder(b, b.mul(i, remainder(b, i, 3)), w),
    "even_remainder": lambda b, i, w: remainder(b, b.mul(i, 2), 2 * w),
    "affine": lambda b, i, w: remainder(b, b(ops.Power(scale=3, shift=0.5), i), w),
    "compared_halves": lambda b, i, w: b.convert(b(ops.Less(), b.mul(i, 0.5), 1504.5), i.dtype),
    "row_of_a_table": lambda b, i, w: remainder(b, b.gather(turned_table(b, i), 1), w),
    "recast_halves": lambda b, i, w: remainder(
        b, b.convert(b.convert(b.mul(i, 0.5), DType.f64), DType.f32), w
    ),
    "recast": lambda b, i, w: remainder(b, b.convert(b.convert(i, DType.f64), DType.f32), w),
}


def from_integers(b):
    return b.convert(b.parameter("x", TensorType(DType.i32, (12,))), DType.f32), lambda i: i


def from_a_mask(b):
    """An arg-max by hand: a one-hot mask times the positions."""
    mask = b(ops.Greater(), b.parameter("x", TensorType(DType.f32, (12, 5000))), 0.5)
    positions = b.mul(b.convert(mask, DType.f32), np.arange(5000, dtype=np.float32))
    return b.reduce(ops.ReduceMax, positions, [1]), lambda i: np.float32(i[:, None] == range(5000))


def from_coordinates(b):
    x = floor(b, b.parameter("x", TensorType(DType.f32, (2, 12))))
    flat = b.add(b.mul(b.gather(x, 0), 100), b.gather(x, 1))
    return flat, lambda i: np.float32(np.divmod(i, 100)) + np.float32(0.25)


def index_case(source, form, width, seed):
    b = Builder()
    index, encoded = source(b)
    numbers = np.random.default_rng(seed).integers(2049, 5000, 12, np.int32)
    numbers[:4] = 2992, 3008, 3024, 2976  # for rounding: ties, on both sides of zero
    return b.graph({"y": FORMS[form](b, index, width)}), {"x": encoded(numbers)}


@pytest.mark.parametrize("form", FORMS)
@drawn(4)
@given(st.sampled_from([from_integers, from_coordinates]), st.integers(3, 99), st.integers(0, 99))
def test_index_arithmetic_becomes_exact(form, source, width, seed):
    graph, inputs = index_case(source, form, width, seed)
    changed = edit_keeps_results(graph, inputs, ExactArithmetic)
    assert_same_rows(on_chip(changed, inputs), mo.run(graph, inputs), 0)


@pytest.mark.parametrize("source", [from_integers, from_a_mask, from_coordinates])
def test_a_repair_finds_the_index(source):
    graph, inputs = index_case(source, "difference", 7, 0)
    result = repaired(graph, inputs)
    assert (result.before > 0.1, result.after) == (True, 0)


def test_positions_on_a_long_axis_count_even_if_the_samples_have_small_ones():
    graph = mo.convert_model(
        model_of("i = ArgMax(x) f = Cast<to=1>(i) y = Mod<fmod=1>(f, w)", (3000,), w=7.0)
    )
    early, late = ({"x": np.float32(np.arange(3000) == at)} for at in (5, 2999))
    assert on_chip(edit_keeps_results(graph, early, ExactArithmetic), late)["y"] == 2999 % 7


@pytest.mark.parametrize(
    ("form", "largest"),
    [
        (FORMS["remainder"], 2048),
        (lambda b, i, w: b.add(i, i), 5000),
        (lambda b, i, w: floor(b, b.mul(i, np.pi * 1e-7)), 5000),
        (lambda b, i, w: floor(b, b(ops.Sqrt(), i)), 5000),
        (lambda b, i, w: remainder(b, b.mul(b.mul(i, i), i), 7), 5000),
        (lambda b, i, w: remainder(b, b(ops.Clamp(min=0, max=np.pi * 1e9), i), 7), 5000),
        (lambda b, i, w: remainder(b, b.minimum(i, np.inf), 7), 5000),
        (lambda b, i, w: remainder(b, floor(b, b(ops.Sqrt(), i)), 7), 5000),
        (lambda b, i, w: b.convert(i, DType.f64), 5000),
        (lambda b, i, w: remainder(b, i.node.inputs[0], 7), 5000),
        (lambda b, i, w: floor(b, b.mul(b.gather(turned_table(b, i), 0), 9)), 5000),
        (lambda b, i, w: floor(b, b.gather(table(b, i), b.mul(i.node.inputs[0], 0), 1)), 5000),
    ],
    ids=[
        *("small", "no digits lost", "no fraction", "root", "past S32", "odd bound", "no bound"),
        *("small floor", "wider float", "integers", "scores", "unknown column"),
    ],
)
def test_other_arithmetic_stays_in_floats(form, largest):
    b = Builder()
    graph = b.graph({"y": form(b, from_integers(b)[0], 7)})
    inputs = {"x": np.linspace(1, largest, 12).astype(np.int32)}
    assert edit_keeps_results(graph, inputs, ExactArithmetic) is None


def is_edited(edit_for, body, numbers):
    """`body` gets the integers as FP64, where the original is exact."""
    graph = graph_of(lambda b, x: body(b, b.convert(x, DType.f64)), [len(numbers)], DType.i32)
    return bool(edit_keeps_results(graph, {"x": np.int32(numbers)}, edit_for))


@pytest.mark.parametrize(
    ("body", "inside", "outside"),
    [
        (lambda b, i: remainder(b, i, 7), [1, 2049], [1, 2048]),
        (lambda b, i: remainder(b, i, 7), [2049], [2048]),
        (lambda b, i: remainder(b, b.add(b.mul(i, 100), 1), 7), [21], [20]),
        (lambda b, i: remainder(b, i, 7), [1, 2**28], [1, 2**28 + 1]),
        (lambda b, i: remainder(b, i, 0.75), [1, 2**26], [1, 2**26 + 1]),
        (lambda b, i: floor(b, b.div(i, b.add(i, 0.25))), [1, 2**26 - 1], [1, 2**26]),
        (lambda b, i: floor(b, b.div(i, [1000.25, 3])), [1, 2**26], [1, 2**26 + 1]),
        (lambda b, i: b.sub(i, 2500), [3000, 4999], [3000, 5000]),
    ],
)
def test_integers_take_over_where_fp16_ends_and_s32_still_has_room(body, inside, outside):
    assert is_edited(ExactArithmetic, body, inside)
    assert not is_edited(ExactArithmetic, body, outside)


@pytest.mark.parametrize(("size", "is_at_risk"), [(1, False), (2, True)])
def test_a_table_of_large_numbers_needs_integers_but_one_large_bound_does_not(size, is_at_risk):
    assert is_edited(ExactArithmetic, lambda b, i: remainder(b, i, [4099] * size), [1, 2]) == (
        is_at_risk
    )


@pytest.mark.parametrize(("length", "is_at_risk"), [(2049, False), (2050, True)])
def test_positions_stay_at_risk_beside_small_numbers(length, is_at_risk):
    def body(b, x):
        position = b.convert(b.node(ops.TopK(axis=0), x, 1).outputs[1], DType.f32)
        return remainder(b, b.concat([position, b.const([1.0])], 0), 7)

    inputs = {"x": np.float32(np.arange(length) == 5)}
    changed = edit_keeps_results(graph_of(body, [length]), inputs, ExactArithmetic)
    assert bool(changed) == is_at_risk


def repeated(step, count, b, x):
    for _ in range(count):
        x = step(b, x)
    return x


def flat(b, x):
    return b.reshape(x, [-1])


@pytest.mark.parametrize(
    "step",
    [
        flat,
        lambda b, x: b(ops.Negative(), x),
        lambda b, x: b(ops.Convert(destination_type=x.dtype), x),
    ],
)
@pytest.mark.parametrize(("count", "is_found"), [(62, True), (63, False)])
def test_the_search_for_the_integers_is_bounded(step, count, is_found):
    def body(b, i):
        return remainder(b, repeated(step, count, b, i), 7)

    assert is_edited(ExactArithmetic, body, [1, 4099]) == is_found


def test_plain_integers_get_no_factors():
    graph, inputs = index_case(from_integers, "remainder", 7, 0)
    changed = edit_keeps_results(graph, inputs, ExactArithmetic)
    computing = [n.op for n in changed.nodes if n.inputs and n.outputs[0].known is None]
    assert computing == [ops.FloorMod(), ops.Convert(destination_type=DType.f32)]


def with_ranges(edit):
    return lambda ranges: functools.partial(edit, ranges)


@pytest.mark.parametrize(("largest", "is_split"), [(16376, False), (16377, True)])
def test_a_cast_is_split_once_it_has_no_room_for_four_times_as_much(largest, is_split):
    assert is_edited(with_ranges(casts.cast_by_digits), lambda b, i: i, [1, largest]) == is_split


@pytest.mark.parametrize(
    ("layer", "dtype", "moves", "largest", "stays_float"),
    [
        (ops.MatMul(), DType.f64, 0, 2049, True),
        (ops.MatMul(), DType.f64, 0, 2048, False),
        (ops.MatMul(), DType.f64, 4, 2049, True),
        (ops.MatMul(), DType.f64, 5, 2049, False),
        (ops.MatMul(), DType.f32, 0, 2049, False),
        (ops.Multiply(), DType.f64, 0, 2049, False),
    ],
)
def test_only_the_large_sums_of_an_integer_layer_stay_floats(
    layer, dtype, moves, largest, stays_float
):
    def body(b, i):
        sums = b(layer, b.convert(i, dtype), b.const(np.eye(2), dtype))
        return b.convert(repeated(flat, moves, b, b.convert(sums, DType.i32)), DType.f32)

    assert is_edited(with_ranges(casts.sums_in_floats), body, [1, largest]) == stays_float


@drawn(8)
@given(st.sampled_from([65535, 10**6, 2**31 - 1]), st.sampled_from([1, -1]), st.integers(0, 9))
def test_large_integers_are_cast_to_scaled_floats(largest, sign, seed):
    b = Builder()
    graph = b.graph({"y": b.div(from_integers(b)[0], largest / 50)})
    numbers = np.geomspace(largest / 3000, largest, 12).astype(np.int32) - np.int32(seed)
    inputs = {"x": numbers * np.int32(sign)}
    assert_same_rows(on_chip(repaired(graph, inputs).graph, inputs), mo.run(graph, inputs), 3e-3)
    edit_keeps_results(graph, inputs, with_ranges(casts.cast_by_digits))


@pytest.mark.parametrize("layer", ["ConvInteger(q, w, z)", "MatMulInteger(q, m, z)"])
@pytest.mark.parametrize("after", ["Identity(s)", "Add(s, bias)", "Sub(s, bias)", "Transpose(s)"])
def test_dynamically_quantised_layers(layer, after):
    rng = np.random.default_rng(0)
    body = f"""q, scale, z = DynamicQuantizeLinear(x) s = {layer} t = {after} f = Cast<to=1>(t)
               both = Mul(scale, gain) y = Mul(f, both)"""
    constants = {
        "w": rng.integers(0, 256, (4, 8, 3, 3), np.uint8),
        "m": rng.integers(0, 256, (40, 3), np.uint8),
        "bias": np.array(9000, np.int32),
    }
    used = {name: array for name, array in constants.items() if f" {name}" in layer + after}
    model = model_of(body, (1, 8, 4, 40), gain=0.002, **used)
    inputs = {"x": np.float32(rng.standard_normal((1, 8, 4, 40)))}
    result, (expected,) = repaired(mo.convert_model(model), inputs), by_ort(model, inputs).values()
    assert "computed as floats" in result.summary()
    assert np.abs(on_chip(result.graph, inputs)["y"] - expected).max() < 0.01 * expected.max()


SHIFTS = {
    "yolo": "f = Cast<to=1>(c) o = Mul(f, step) s = Add(b, o)",
    "offset_first": "f = Cast<to=1>(c) o = Mul(step, f) s = Add(o, b)",
    "in_integers": "k = Mul(c, whole) o = Cast<to=1>(k) s = Add(b, o)",
    "torchvision": """f = Cast<to=1>(c) top = ReduceMax<keepdims=0>(b) gap = Add(top, step)
                      o = Mul(f, gap) s = Add(b, o)""",
    "ultralytics": """e = Expand(c, four) f = Cast<to=1>(e) o = Div(f, step) u = Div(b, step)
                      v = Div(u, step) s = Add(v, o)""",
    "from_a_table": """f = Cast<to=1>(c) t = Concat<axis=1>(b, f) l, r = Split<axis=1>(t, parts)
                       o = Mul(r, step) s = Add(l, o)""",
}


def test_the_scores_in_a_table_of_indices_are_not_taken_for_whole_numbers():
    b = Builder()
    index, _ = from_integers(b)
    graph = b.graph({"y": floor(b, b.mul(table(b, index), 0.5))})
    inputs = {"x": np.arange(3000, 3012, dtype=np.int32)}
    assert edit_keeps_results(graph, inputs, ExactArithmetic) is None


def shifted_detector(shift, filtered, most, classes=30):
    picked = "k = Greater(top, least) rows = NonZero(k) at = Squeeze(rows, zero)"
    body = f"""all, each = Split<axis=1>(x, sizes) top = ReduceMax<axes=[1], keepdims=0>(each)
        arg = ArgMax<axis=1>(each) {picked if filtered else "at = Identity(every)"}
        b = Gather(all, at) c = Gather(arg, at) p = Gather(top, at)
        {SHIFTS[shift].replace("top", "high").replace("k ", "n ").replace("(k)", "(n)")}
        boxes = Unsqueeze(s, zero) scores = Unsqueeze(p, both)
        found = NonMaxSuppression(boxes, scores, most, iou, least) y = Cast<to=1>(found)"""
    constants = {
        "sizes": [4, classes],
        "zero": [0],
        "both": [0, 1],
        "every": list(range(24)),
        "most": [most],
        "iou": [0.4531],
        "least": [0.3],
        "four": [1, 4],
        "parts": [4, 1],
        "step": 4096.0 if shift != "ultralytics" else 80.0,
        "whole": 4096,
    }
    used = {name: value for name, value in constants.items() if name in body}
    return model_of(body, (24, 4 + classes), **used)


def detections(seed, labels, classes=30):
    rng = np.random.default_rng(seed)
    corners, scores = rng.integers(0, 8, (24, 2)), np.zeros((24, classes))
    scores[range(24), rng.choice(labels, 24)] = (rng.permutation(24) + 1) / 32
    sides = rng.integers(6, 12, (24, 2))
    return {"x": np.float32(np.concatenate([corners, corners + sides, scores], 1))}


@pytest.mark.parametrize("shift", SHIFTS)
@drawn(3)
@given(st.booleans(), st.sampled_from([3, 2**63 - 1]), st.integers(0, 99))
def test_nms_runs_by_class_even_for_classes_that_the_samples_lack(shift, filtered, most, seed):
    model = shifted_detector(shift, filtered, most)
    changed = edit_keeps_results(
        mo.convert_model(model),
        detections(seed, [0, 2, 5]),
        with_ranges(offsets.nms_by_class),
    )
    unseen = detections(seed, [0, 28, 29])
    assert_same_rows(on_chip(changed, unseen), by_ort(model, unseen), 0)


def test_classes_that_are_an_input_are_counted_on_the_samples():
    b = Builder()
    x = b.parameter("x", TensorType(DType.f32, (1, 24, 6)))
    boxes, scores, classes = b.slice(x, 2, 0, 4), b.gather(x, [4], 2), b.slice(x, 2, 5)
    operands = b.add(boxes, b.mul(classes, 4096)), b.transpose(scores, [0, 2, 1]), 9, 0.4531, 0.1
    graph = b.graph(
        dict(zip("ysn", b.node(ops.NonMaxSuppression(), *operands).outputs, strict=True))
    )
    table = detections(0, [0, 19, 20])["x"]
    columns = table[:, :4], table[:, 4:].max(1)[:, None], table[:, 4:].argmax(1)[:, None]
    inputs = {"x": np.concatenate(columns, 1, dtype=np.float32)[None]}
    result = repaired(graph, inputs)
    assert "each of 21 classes" in result.summary()
    assert_same_rows(on_chip(result.graph, inputs), mo.run(graph, inputs), 0)


@pytest.mark.parametrize(("classes", "notes"), [(8, 1), (7, 0)])
def test_compiling_without_a_repair_tells_of_the_shift(classes, notes):
    graph = mo.convert_model(shifted_detector("yolo", False, 9, classes))
    found = offsets.shift_notes(graph)
    assert [note.startswith('Add "s_node" shifts') for note in found] == [True] * notes


def test_class_offsets_are_repaired_even_if_the_samples_do_not_show_the_fault():
    model = shifted_detector("yolo", False, 9)
    result, unseen = repaired(mo.convert_model(model), detections(0, [0])), detections(0, [28, 29])
    assert (result.before, result.after, len(result.changes)) == (0, 0, 1)
    assert_same_rows(on_chip(result.graph, unseen), by_ort(model, unseen), 0)
