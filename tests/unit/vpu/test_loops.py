"""The vectorised loops and their numpy forms."""

import itertools
import os
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tests.support.compiling import model_of
from vpu import Silicon, Simulator, compile_model
from vpu.sim import StageFault, correlation, loops
from vpu.sim.arithmetic import matmul, truncate
from vpu.sim.correlation import Filters, Planes, planes_for
from vpu.sim.windows import Slide

EXTENSION = loops.extension
needs_extension = pytest.mark.skipif(EXTENSION is None, reason="no extension for this machine")


@pytest.fixture(params=["numpy", "avx2", "widest"])
def each_form(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(loops, "extension", None)
    elif EXTENSION is None:
        pytest.skip("no extension for this machine")
    else:
        EXTENSION.allow_avx512(request.param == "widest")
        request.addfinalizer(lambda: EXTENSION.allow_avx512(True))  # noqa: PT021


def both_ways(monkeypatch, compute):
    with np.errstate(all="ignore"):
        vectorised = compute()
        monkeypatch.setattr(loops, "extension", None)
        return vectorised, compute()


def cast(function, values, dtype):
    out = np.zeros(values.shape, dtype)
    function(values, out)
    return out.view(f"u{out.itemsize}")


@pytest.mark.skipif("MO_VPU_EXPECT_EXTENSION" not in os.environ, reason="it is optional")
def test_the_extension_was_built():
    assert EXTENSION is not None


@needs_extension
def test_every_half_widens_to_the_same_bits(monkeypatch):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(*both_ways(monkeypatch, lambda: cast(loops.widen, halves, "f4")))


@needs_extension
def test_floats_at_and_beside_every_tie_narrow_to_the_same_bits(monkeypatch):
    leading_bits = np.arange(1 << 20, dtype=np.uint32) << 12
    floats = (leading_bits[:, None] + np.uint32([0, 1, 0xFFF])).view(np.float32)
    np.testing.assert_array_equal(*both_ways(monkeypatch, lambda: cast(loops.narrow, floats, "f2")))


@needs_extension
@pytest.mark.parametrize("saturate", [False, True])
def test_fp16_sums_have_the_same_bits(monkeypatch, saturate):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(0, 80, shape).astype("f2").astype("f4") for shape in [(11, 70), (70, 13)])

    def product():
        out = np.empty((11, 13), np.float32)
        loops.matmul_in_fp16(a, b, out, saturate)
        return out

    vectorised, plain = both_ways(monkeypatch, product)
    np.testing.assert_array_equal(vectorised, plain)
    assert np.isinf(plain).any() != saturate


@pytest.mark.usefixtures("each_form")
@pytest.mark.parametrize("width", [0, 1, 3, 4, 7, 8, 9, 23])
@pytest.mark.parametrize("order", "CF")
def test_casts_follow_strides_and_touch_nothing_else(width, order):
    floats = np.random.default_rng(0).standard_normal((4, 3, width), np.float32).copy(order)
    arena = np.zeros((4, 3, width + 3), np.float16)
    loops.narrow(floats, arena[..., :width])
    np.testing.assert_array_equal(arena, np.pad(floats.astype("f2"), [(0, 0), (0, 0), (0, 3)]))
    wide = np.empty((4, 3, width), np.float32, order)
    loops.widen(arena[..., :width], wide)
    np.testing.assert_array_equal(wide, floats.astype("f2"))


def by_definition(image, weights, slides):
    result = np.zeros((len(weights), *(slide.steps for slide in slides)))
    for place, tap in itertools.product(
        np.ndindex(result.shape[1:]), np.ndindex(weights.shape[2:])
    ):
        axes = zip(place, tap, slides, strict=True)
        source = [step * s.stride + offset * s.dilation - s.pad for step, offset, s in axes]
        if all(0 <= index < size for index, size in zip(source, image.shape[1:], strict=True)):
            result[:, *place] += weights[:, :, *tap] @ image[:, *source]
    return result


@pytest.mark.usefixtures("each_form")
@pytest.mark.parametrize("seed", range(24))
def test_correlation_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    rank, depthwise = 1 + seed % 3, seed % 4 == 0
    longest = (70, 12, 4)[rank - 1]
    low, high = (1, 1, -1, 1, 1), (5, 4, 4, longest, 3)
    slides = [Slide(*rng.integers(low, high).tolist()) for _ in range(rank)]
    inputs, outputs = rng.integers(1, 12, 2)
    image = rng.integers(-9, 9, (inputs, *rng.integers(1, 2 * longest, rank))).astype(np.float16)
    kernel = [slide.kernel for slide in slides]
    weights = rng.integers(-9, 9, (inputs, 1, *kernel) if depthwise else (outputs, inputs, *kernel))
    dense = weights * np.eye(inputs).reshape(inputs, inputs, *[1] * rank) if depthwise else weights
    result = Filters(weights, Silicon(), depthwise=depthwise).correlate(image, slides)
    np.testing.assert_array_equal(result, by_definition(image.astype(float), dense, slides))


@pytest.mark.parametrize(("inputs", "kernel", "stride"), [(150, 1, 1), (50, 3, 1), (41, 3, 2)])
def test_a_correlation_that_is_cut_into_strips_and_channels(each_form, inputs, kernel, stride):
    rng = np.random.default_rng(0)
    image = rng.integers(-9, 9, (inputs, 15 * stride, 17 * stride)).astype(np.float16)
    weights = rng.integers(-9, 9, (11, inputs, kernel, kernel))
    slides = [Slide(kernel, stride, kernel // 2, steps) for steps in (15, 17)]
    result = Filters(weights, Silicon()).correlate(image, slides)
    np.testing.assert_array_equal(result, by_definition(image.astype(float), weights, slides))


@pytest.mark.parametrize("width", [1, 7, 8, 21])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 6)])
@pytest.mark.parametrize("addend", [np.s_[...], np.s_[:, :1, :1], np.s_[:1, :1], np.s_[..., ::-1]])
def test_a_sum_of_halves_follows_strides_and_keeps_nan(each_form, width, bounds, addend):
    a, b = np.random.default_rng(0).normal(0, 5, (2, 4, 3, width)).astype(np.float16)
    a[:3, 0, 0], b[2, 0, 0] = (np.nan, -np.inf, 65504), 65504
    b, arena = np.broadcast_to(b[addend], a.shape), np.zeros((4, 3, width + 3), np.float16)
    with np.errstate(over="ignore"):
        loops.add(a, b, arena[..., :width], *bounds)
        expected = np.pad((a + b).clip(*bounds), [(0, 0), (0, 0), (0, 3)])
    np.testing.assert_array_equal(arena, expected)


@pytest.mark.usefixtures("each_form")
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((1, 1, -np.inf, np.inf), [-np.inf, -4, 8, np.inf, np.nan]),
        ((0, 1, -np.inf, np.inf), [0, 0, 8, np.inf, np.nan]),
        ((1, 10, -np.inf, np.inf), [-np.inf, -4, 80, np.inf, np.nan]),
        ((0, 2, -np.inf, np.inf), [0, 0, 16, np.inf, np.nan]),
        ((1, 2, -np.inf, np.inf), [-np.inf, -4, 16, np.inf, np.nan]),
        ((2, 1, -np.inf, np.inf), [-np.inf, -8, 8, np.inf, np.nan]),
        ((1, 1, 0, 6), [0, 0, 6, 6, np.nan]),
    ],
)
def test_the_nce_finishes_in_order_and_keeps_nan(steps, expected):
    rows = np.float32([[-np.inf, -3, 3, np.inf, np.nan, 0, 0, 0]])
    loops.finish(rows, np.float32([1]), np.float32([2]), *steps)
    np.testing.assert_array_equal(rows[0, :5], expected)


@pytest.mark.parametrize("sizes", [(8, 1, 8), (9, 3, 13), (24, 5, 7), (3, 9, 11), (17, 2, 33)])
@pytest.mark.parametrize("step", [1, 2])
def test_casts_between_planar_and_channel_minor_images(each_form, sizes, step):
    planar = np.random.default_rng(0).standard_normal(sizes, np.float32)
    minor = np.ascontiguousarray(planar.transpose(1, 2, 0), np.float16)
    for source in (minor.transpose(2, 0, 1)[..., ::step], planar.astype(np.float16)[..., ::step]):
        loops.widen(source, wide := np.zeros(source.shape, np.float32))
        np.testing.assert_array_equal(wide, source)
    loops.narrow(planar.transpose(1, 2, 0), narrow := np.zeros_like(minor))
    np.testing.assert_array_equal(narrow, minor)


def test_a_look_up_follows_strides(each_form):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)[::3, 1::2]
    table = (np.arange(1 << 16, dtype=np.uint16) ^ 0x8000).tobytes()
    loops.look_up(halves, out := np.zeros(halves.shape, np.float16), table)
    np.testing.assert_array_equal(out.view(np.uint16), (-halves).view(np.uint16))


@pytest.mark.parametrize("place", range(4))
def test_a_window_keeps_a_nan_wherever_it_is(each_form, place):
    image = np.float32([[[-1, -2, -3, -4], [-5, -6, -7, -8]]])
    image[0, place // 2, place % 2] = np.nan
    planes = planes_for((2, 4), (Slide(2, 2, 0, 1), Slide(2, 2, 0, 2)))
    rows, results = (np.zeros(shape, np.float32) for shape in planes.shapes(1, 1))
    planes.splitter(image, rows, Silicon(), -np.inf)()
    planes.maximum(rows, results)
    np.testing.assert_array_equal(planes.image(results[:1]), [[[np.nan, -3]]])


def test_truncation_gives_the_nearest_half_towards_zero():
    halves = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float32)
    almost_next = np.nextafter(halves[1:], np.float32(0))
    values = np.stack([halves[:-1], almost_next, -almost_next])
    truncate(values)
    np.testing.assert_array_equal(values, [halves[:-1], halves[:-1], -halves[:-1]])


@pytest.mark.parametrize(("older", "is_supported"), [(0, True), (0, False), (1, True)])
def test_only_a_build_of_this_source_is_used_and_only_on_a_cpu_that_has_its_instructions(
    monkeypatch, older, is_supported
):
    source = Path(loops.__file__).with_name("_vector.c").read_text("utf-8")
    built = mock.Mock(REVISION=int(re.search(r"define REVISION (\d+)", source)[1]) - older)
    built.is_supported.return_value = is_supported
    monkeypatch.setitem(sys.modules, "vpu.sim._vector", built)
    is_used = is_supported and not older
    assert loops._load_extension() is (built if is_used else None)
    assert built.allow_avx512.call_args_list == [mock.call(True)] * is_used


@needs_extension
@pytest.mark.parametrize(
    ("body", "shape", "silicon", "used"),
    [
        ("y = Tanh(x)", (8191,), {}, "narrow widen"),
        ("y = Tanh(x)", (8192,), {}, "look_up"),
        ("y = Add(x, b)", (2, 2), {}, "add"),
        ("s = Add(x, b) y = Relu(s)", (2, 2), {}, "add"),
        ("y = Add(x, m)", (2, 2), {}, "add"),
        ("s = Add(x, m) y = Relu(s)", (2, 2), {}, "add"),
        ("y = MatMul(x, x)", (2, 2), {"accumulate_fp16": True}, "matmul_in_fp16 narrow widen"),
        ("y = Conv(x, w)", (1, 2, 1, 8), {}, "correlate finish narrow widen"),
        ("y = Conv<group=2>(x, d)", (1, 2, 1, 8), {}, "correlate_depthwise finish narrow widen"),
        ("y = MaxPool<kernel_shape=[1,3]>(x)", (1, 2, 1, 8), {}, "finish maximum narrow widen"),
    ],
)
def test_the_common_stages_take_the_vectorised_loops(monkeypatch, body, shape, silicon, used):
    w = np.arange(1, 13, dtype="f").reshape(2, 2, 1, 3)
    model = model_of(body, shape, b=w[0, :, 0, 0], m=w[:, :, 0, 0], w=w, d=w[:, :1])
    simulator = Simulator(compile_model(model, ip="FP16", op="FP16"), Silicon(**silicon))
    inputs, spy = {"x": np.ones(shape)}, mock.Mock(wraps=EXTENSION)
    simulator.run(inputs)  # which fills the tables
    monkeypatch.setattr(loops, "extension", spy)
    Simulator(simulator.blob, simulator.silicon).run(inputs)
    assert {name for name, *_ in spy.method_calls} - {"floats_to_cache_line"} == set(used.split())


@needs_extension
def test_matrices_start_on_a_cache_line():
    matrices = [loops.aligned_floats(3, columns) for columns in range(1, 20)]
    assert {matrix.ctypes.data % 64 for matrix in matrices} == {0}


@pytest.mark.parametrize(
    ("slide", "row"),
    [
        (Slide(1, 1, 0, 8), 8),
        (Slide(3, 1, 1, 8), 9),  # one column of padding serves the rows on both sides
        (Slide(3, 1, 0, 4), 6),
        (Slide(3, 1, 0, 3), 3),  # the junk would be over half as much again
    ],
)
def test_how_much_junk_a_row_of_results_has(slide, row):
    planes = Planes((slide.reach - 2 * slide.pad,) * 2, (slide, slide))
    assert planes.wanted == (slide.steps - 1) * row + slide.steps
    assert planes.shapes(1, 1)[0][1] * 4 % 128 == 64  # an odd number of cache lines


@pytest.mark.parametrize(
    ("size", "slide", "cause"),
    [
        (0, Slide(1, 1, 0, 1), "empty"),
        (1, Slide(1, 1, 0, 0), "empty"),
        (1, Slide(1, 1, 0, 1, 0), "at least 1"),
        (1, Slide(2**16 + 1, 1, 0, 1), "kernel is too large"),
    ],
)
def test_planes_that_cannot_be_laid_out(size, slide, cause):
    with pytest.raises(StageFault, match=cause):
        Planes((size,), (slide,))


@pytest.mark.parametrize(("room", "products"), [(2, 32), (30, 4), (999, 1)])
def test_the_numpy_form_takes_as_many_columns_at_once_as_it_has_room_for(
    monkeypatch, room, products
):
    monkeypatch.setattr(loops, "extension", None)
    monkeypatch.setattr(correlation, "_COLUMNS_AT_ONCE", room)
    monkeypatch.setattr(correlation, "matmul", spy := mock.Mock(wraps=matmul))
    image, weights, slides = np.arange(34.0)[None], np.float32([[[1, 2, 3]]]), [Slide(3, 1, 0, 32)]
    result = Filters(weights, Silicon()).correlate(image, slides)
    np.testing.assert_array_equal(result, by_definition(image, weights, slides))
    assert spy.call_count == products


@pytest.mark.parametrize("depthwise", [False, True])
def test_a_running_sum_of_halves_loses_small_terms(depthwise):
    filters = Filters(
        np.float32([[[2048, 1, 1]]]), Silicon(accumulate_fp16=True), depthwise=depthwise
    )
    assert filters.correlate(np.ones((1, 3)), [Slide(3, 1, 0, 1)]).item() == 2048


def test_products_in_halves_broadcast_and_check_their_shapes(each_form):
    a, b = np.arange(12.0).reshape(2, 1, 2, 3), np.arange(36.0).reshape(3, 3, 4)
    np.testing.assert_array_equal(matmul(a, b, Silicon(accumulate_fp16=True)), a @ b)
    with pytest.raises(ValueError, match="cannot be multiplied"):
        matmul(a, a, Silicon(accumulate_fp16=True))
