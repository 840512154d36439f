"""Which layers the NCE gets, and how they are cut, on both sides of each limit of the chip."""

import itertools

import numpy as np
import pytest

from tests.support.compiling import CONV, both, checked, model_of, stage_names, weights
from tests.support.models import noise
from tests.unit.vpu.programs import (
    IMAGE,
    SAME,
    after,
    convolution,
    one_layer,
    pooling,
    program_of,
)
from vpu.compiler.layers import Dense, Window
from vpu.compiler.nce import use_nce
from vpu.compiler.nce.limits import best_mode
from vpu.compiler.nce.plan import Problem, plan_convolution
from vpu.compiler.nce.tiling import Axis, fewest_tiles
from vpu.stages.activation import Clamp, LeakyRelu, Relu
from vpu.stages.nce import HwPadding

W, ONE = Window, Window(1)
UNSOUND, PADDING, NO_TILING = "not reliable", "padding is not the NCE's", "no tiling"


def average(*windows, **fields):
    return pooling(*windows, average=True, **fields)


def on_nce(layer, shape=IMAGE, **settings):
    use_nce(program := one_layer(layer, shape, **settings))
    return [step for step in program.steps if step.on_nce]


def assert_falls_back(layer, shape, reason):
    use_nce(program := one_layer(layer, shape))
    assert [reason in fallback.reason for fallback in program.fallbacks] == [True] * bool(reason)
    assert any(step.on_nce for step in program.steps) == (not reason)


@pytest.mark.parametrize("kind", [convolution, pooling])
@pytest.mark.parametrize(
    ("rows", "columns", "reason"),
    [
        (W(15), W(15), ""),
        (W(16), ONE, "larger than 15"),
        (ONE, W(16), "larger than 15"),
        (W(3, 8), W(3, 8), ""),
        (W(3, 9), W(3, 9), "over 8"),
        (W(3, 1), W(3, 2), "strides differ"),
        (W(3, dilation=2), W(3), "dilated"),
        (W(3), W(3, dilation=2), "dilated"),
        (W(1, dilation=2), W(3), ""),
    ],
)
def test_the_windows_that_the_nce_takes(kind, rows, columns, reason):
    assert_falls_back(kind(rows, columns), (1, 4, 20, 20), reason)


@pytest.mark.parametrize(
    ("layer", "size", "reason"),
    [
        (average(W(3, 2)), (9, 9), UNSOUND),
        (average(W(5, 3)), (8, 8), UNSOUND),
        (average(ONE), (8, 8), UNSOUND),
        (average(W(2), W(3)), (8, 8), ""),
        (average(W(2), W(3)), (8, 9), UNSOUND),
        (average(W(3), W(2)), (9, 8), UNSOUND),
        (average(W(3)), (9, 9), ""),
        (pooling(W(3, 2, 0, 2)), (8, 8), UNSOUND),
        (pooling(W(3, 2, 0, 1)), (8, 8), ""),
        (pooling(W(2), W(3)), (9, 8), UNSOUND),
        (pooling(W(2), W(3)), (8, 9), ""),
        (pooling(W(3), W(2)), (8, 9), UNSOUND),
        (pooling(W(3), W(2)), (9, 8), ""),
        (pooling(W(2, 2)), (214, 382), UNSOUND),
        (pooling(W(3), W(2)), (700, 8), ""),
        (pooling(W(3), W(2)), (701, 8), UNSOUND),
        (pooling(W(2), W(3)), (8, 1000), ""),
        (pooling(W(2), W(3)), (8, 1001), UNSOUND),
        (pooling(W(3)), (701, 8), ""),
        (pooling(W(5, 1, 2, 2)), (4, 8), "lower than its kernel"),
        (pooling(W(5, 1, 2, 2)), (5, 4), ""),
        (average(SAME), (8, 8), ""),
        (average(SAME, exclude_pad=True), (8, 8), "count the padding"),
        (average(SAME, W(3), exclude_pad=True), (8, 8), "count the padding"),
        (average(W(3), exclude_pad=True), (8, 8), ""),
        (average(SAME, W(3)), (8, 8), PADDING),
        (average(W(3, 1, 0, 1)), (8, 8), PADDING),
        (average(W(3, 1, 1, 0)), (8, 8), ""),
        (pooling(SAME, W(3)), (8, 8), ""),
        (pooling(W(5, 1, 1, 2)), (8, 8), PADDING),
        (pooling(W(5, 1, 2, 1)), (8, 8), PADDING),
        (pooling(W(4, 1, 2, 1)), (8, 8), ""),
        (pooling(W(4, 1, 2, 2)), (8, 8), PADDING),
    ],
)
def test_pools_that_the_nce_gets_wrong_stay_on_the_shaves(layer, size, reason):
    assert_falls_back(layer, (1, 1, *size), reason)


@pytest.mark.parametrize(("leading", "reason"), [((1, 2048), ""), ((3, 683), NO_TILING)])
def test_a_pool_takes_its_batch_as_more_channels(leading, reason):
    assert_falls_back(pooling(), (*leading, 2, 2), reason)


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (convolution(W(3, 2, 2, 2), transposed=True), ""),
        (convolution(W(3, 2, 3, 0), W(3, 2), transposed=True), "cuts more than its kernel"),
        (convolution(W(3, 2), W(3, 2, 0, 3), transposed=True), "cuts more than its kernel"),
        (convolution(W(2, 2), None, (2, 1), groups=2, transposed=True), "depthwise"),
    ],
)
def test_the_deconvolutions_that_the_nce_takes(layer, reason):
    assert_falls_back(layer, (1, layer.groups * layer.weights.shape[1], 4, 4), reason)


@pytest.mark.parametrize(
    ("rows", "columns", "edges"),
    [
        (W(3, 2, 1, 0), W(3, 2), "TOP"),
        (W(3, 2), W(3, 2, 1, 0), "LEFT"),
        (W(3, 2, 0, 1), W(3, 2), "BOTTOM"),
        (W(3, 2), W(3, 2, 0, 1), "RIGHT"),
        # No window reaches the padding after, but Intel's blobs name it.
        (W(3, 2, 1, 1), W(3, 2, 1, 0), "TOP LEFT BOTTOM"),
        (W(3, 2, 1, 0), W(3, 2, 1, 1), "TOP LEFT RIGHT"),
        (W(3, 3, 0, 0), W(3, 3, 0, 0), ""),
    ],
)
def test_a_maximum_names_the_edges_that_it_pads(rows, columns, edges):
    (step,) = on_nce(pooling(rows, columns))
    assert step.op.descriptors[0].padding == (sum(HwPadding[e] for e in edges.split()) or None)


@pytest.mark.parametrize(
    ("layer", "steps"),
    [
        (pooling(activation=Relu()), "NCE"),
        (pooling(activation=Clamp(0, 6)), "NCE Clamp"),
        (convolution(activation=Clamp(0, 6), pooled=True), "NCE"),
        (convolution(activation=Clamp(1, 6), pooled=True), "NCE Clamp NCE"),
        (convolution(W(3, 1, 1, 1), ONE), "NCE"),
        (convolution(W(4, 1, 2, 1)), "NCE"),
        (convolution(W(4, 1, 1, 2)), "Pad NCE"),
        (convolution(SAME, W(3)), "Pad NCE"),
    ],
)
def test_what_one_stage_cannot_do_gets_a_stage_beside_it(layer, steps):
    assert after(one_layer(layer), use_nce) == steps


@pytest.mark.parametrize(
    ("layer", "factors"),
    [
        (pooling(), None),
        (pooling(activation=Relu()), (0, 0, 1)),
        (convolution(activation=Relu()), (0, 0, 1)),
        (convolution(activation=LeakyRelu(slope=0.5)), (0, 1, 2)),
    ],
)
def test_the_rectifiers_factors(layer, factors):
    relu = on_nce(layer)[0].op.descriptors[0].relu
    assert (relu and (relu.threshold, relu.below, relu.above)) == factors


@pytest.mark.parametrize("taps", [1, 9, 16, 225])
def test_the_mode_is_the_legal_one_with_the_fewest_cycles(taps):
    for inputs, outputs in itertools.product((16, 256, 272, 2048, 2064), (1, 33, 256, 257)):
        legal = [
            (count * (inputs // lanes * taps + fixed), count, lanes)
            for lanes, fixed in {1: 0, 2: 5, 4: 11, 8: 19, 16: 31}.items()
            for count in [len(range(0, outputs, 256 // lanes))]
            if inputs // lanes * taps <= 256 and inputs <= 2048
        ]
        mode = best_mode(inputs, outputs, taps, 100, 1)
        assert (mode and (mode.cost, mode.descriptors, 2**mode.number)) == min(legal, default=None)


def cuts(x, outputs=1, limit=2**30, window=ONE, pooled=False):
    """How many slices, bands, rows and columns a convolution is cut into."""
    plan = plan_convolution(Problem((1, *x), outputs, window, window, pooled, limit))
    return plan and tuple(map(len, (plan.slices, plan.bands, *plan.grid)))


@pytest.mark.parametrize(
    ("problem", "parts"),
    [
        (((1, 2048, 1),), (1, 1, 1, 1)),
        (((1, 2049, 1),), (1, 1, 2, 1)),
        (((1, 1, 2048),), (1, 1, 1, 1)),
        (((1, 1, 2049),), (1, 1, 1, 2)),
        (((1, 8, 507),), (1, 1, 1, 1)),
        (((1, 8, 508),), (1, 1, 1, 2)),
        (((2048, 1, 1), 2048), (1, 1, 1, 1)),
        (((2049, 1, 1), 2049), (2, 2, 1, 1)),
        (((2048, 1, 1), 1, 2**30, SAME), (5, 1, 1, 1)),  # a lane holds 28 kernels of 9 weights
        (((15 * 2048, 1, 1),), (15, 1, 1, 1)),
        (((15 * 2048 + 1, 1, 1),), None),
        # 8 channels of 16 rows of 32 bytes
        (((1, 16, 9), 8, 4096), (1, 1, 1, 1)),
        (((1, 16, 9), 8, 4095), (1, 1, 2, 1)),
        # The line memory holds 4 rows, and a 1x1 kernel needs as many.
        (((64, 9, 256),), (1, 1, 1, 1)),
        (((64, 9, 257),), (2, 1, 1, 1)),
        (((32, 8, 288), 1, 2**30, SAME, True), (1, 1, 1, 1)),
        (((32, 8, 292), 1, 2**30, SAME, True), None),
        (((512, 8, 8), 1, 2**30, SAME, True), None),
    ],
)
def test_a_convolution_is_cut_only_past_a_limit(problem, parts):
    assert cuts(*problem) == parts


def test_pooled_tiles_overlap_by_whole_pairs_of_rows():
    plan = plan_convolution(Problem((1, 4, 24, 8), 1, SAME, SAME, True, 6 * 16))
    # Four pooled rows come from eight, and the 3x3 kernel reads one more on each side.
    spans = [(row.start, row.size, row.produced, row.junk, row.kept) for row in plan.grid.rows]
    assert spans == [(0, 10, 5, 0, 4), (6, 12, 6, 1, 4), (14, 10, 5, 1, 4)]


@pytest.mark.parametrize(
    ("layer", "shape", "inputs"),
    [
        # With one slice, a stage writes at most 64 KiB.
        (pooling(), (2, 8, 128, 64), [(128, 64)]),
        (pooling(), (2, 8, 130, 64), [(66, 64), (64, 64)]),
        # Where the bottom is padded, a row of 32 bytes allows 64 of them, less 1.
        (pooling(SAME), (1, 1, 63, 16), [(63, 16)]),
        (pooling(SAME), (1, 1, 64, 16), [(33, 16), (33, 16)]),
        (pooling(W(3, 1, 1, 0)), (1, 1, 127, 16), [(127, 16)]),
    ],
)
def test_a_pool_is_cut_only_past_a_limit(layer, shape, inputs):
    assert [step.x.shape[2:] for step in on_nce(layer, shape, shaves=1)] == inputs


def test_the_tiles_of_a_pool_compute_no_junk_at_their_ends():
    assert [step.y.shape[2] for step in on_nce(pooling(SAME), (1, 1, 64, 16))] == [32, 33]
    assert [step.y.shape[3] for step in on_nce(pooling(SAME), (1, 1, 3, 400))] == [200, 208]


def test_no_tile_of_a_pool_is_lower_than_its_kernel():
    # One slice holds 4 rows of 1024 channels, and 8 rows of 512.
    layer = pooling(W(7, 1, 3, 3))
    assert [step.x.shape[2] for step in on_nce(layer, (1, 512, 9, 8), shaves=1)] == [8, 7]
    assert on_nce(layer, (1, 1024, 9, 8), shaves=1) == []


def reads(window, start, size, outputs):
    """The positions that each result is made from. The padding has none."""
    starts = np.arange(outputs)[:, None] * window.stride - window.before
    taps = starts + np.arange(window.kernel)
    return np.where((taps >= 0) & (taps < size), taps + start, -1).tolist()


@pytest.mark.parametrize("window", [ONE, SAME, W(5, 2, 2, 2), W(4, 3), W(2, 2, 1, 0)], ids=str)
@pytest.mark.parametrize("alignment", [1, 8])
def test_the_spans_of_an_axis_give_the_results_of_the_whole(window, alignment):
    axis = Axis(41, window.output_size(41), window)
    whole = reads(window, 0, axis.size, axis.outputs)
    for parts in range(1, 7):
        spans, joined = axis.spans(parts, alignment), []
        for span in spans:
            assert span.start % alignment == 0
            assert (span.first, span.produced) == (len(joined), window.output_size(span.size))
            joined += reads(window, span.start, span.size, span.produced)[span.junk :][: span.kept]
            assert parts == 1 or span.start + span.size - 1 == max(joined[-1])
        assert joined == whole
        assert len(spans) <= parts
        assert spans[0] == (0, 41, len(whole), 0, 0, len(whole)) or parts > 1
        assert axis.middle(parts) == axis.spans(parts)[parts > 2]


@pytest.mark.parametrize("area", [30, 60, 100, 150, 220, 330, 500, 1000])
def test_the_grid_has_the_fewest_tiles_and_then_the_fewest_columns(area):
    def fits(row, column):
        return row.size * column.size <= area and row.size != 7

    vertical, horizontal = Axis(12, 12, SAME), Axis(48, 48, SAME)
    grids = [
        (rows, columns)
        for columns in (horizontal.spans(parts, 8) for parts in range(1, 17))
        for rows in map(vertical.spans, range(1, 13))
        if all(itertools.starmap(fits, itertools.product(rows, columns)))
    ]
    best = min(grids, key=lambda grid: len(grid[0]) * len(grid[1]), default=None)
    assert fewest_tiles(vertical, horizontal, fits) == best


@pytest.mark.parametrize(
    ("height", "width", "tiles"), [(128, 8, 128), (129, 8, None), (1, 128, 16), (1, 136, None)]
)
def test_the_search_ends_at_128_rows_and_16_columns(height, width, tiles):
    axes = (Axis(size, size, ONE) for size in (height, width))
    grid = fewest_tiles(*axes, lambda row, column: row.size == 1 and column.size <= 8)
    assert (grid and grid.tiles) == tiles


@pytest.mark.parametrize(
    ("shape", "image"),
    [
        ((1, 512), (8, 8, 8)),
        ((1, 576), (16, 6, 6)),
        ((1, 192), (3, 8, 8)),
        ((1, 49), (1, 7, 7)),
        ((1, 7), (7, 1, 1)),
        ((1, 8, 4, 4), (8, 4, 4)),
    ],
)
def test_a_dense_layer_reads_the_largest_square_with_a_power_of_two_channels(shape, image):
    layer = Dense(weights=np.ones((2, np.prod(shape)), np.float32))
    use_nce(program := program_of(lambda out, x: out(layer, x, shape=(1, 2)), shape))
    (step,) = (step for step in program.steps if step.on_nce)
    assert (step.x.shape, step.y.shape) == ((1, *image), (1, 2, 1, 1))


@pytest.mark.parametrize(("kernel", "blocks"), [(1, [64, 64]), (3, [32] * 4), (15, [16] * 8)])
def test_a_depthwise_layer_takes_the_cheapest_blocks(kernel, blocks):
    layer = convolution(W(kernel), None, (128, 1), groups=128)
    assert [step.y.shape[1] for step in on_nce(layer, (1, 128, 15, 15))] == blocks


@both
@pytest.mark.parametrize(
    ("body", "shape", "w"),
    [
        ("y = ConvTranspose<strides=[2,2], pads=[3,0,0,4]>(x, w)", (1, 2, 4, 5), (2, 3, 3, 3)),
        ("y = ConvTranspose<strides=[3,1,1]>(x, w, b)", (1, 2, 2, 3, 4), (2, 3, 2, 2, 2)),
        ("y = Conv<pads=[2,0,0,0,0,0]>(x, w, b)", (1, 2, 2, 3, 4), (3, 2, 1, 2, 2)),
        ("y = Conv<pads=[0,1,0,1]>(x, w)", (1, 2, 3, 4), (3, 2, 1, 3)),
        ("y = Conv<pads=[1,0,1,0]>(x, w)", (1, 2, 3, 4), (3, 2, 3, 1)),
        ("y = Conv(x, w, b)", (1, 40, 15, 15), (3, 40, 15, 15)),
        ("y = Conv(x, w)", (1, 2, 1, 2), (2049, 2, 1, 1)),
        ("y = Conv(x, w)", (1, 2, 2, 508), (3, 2, 1, 1)),
        ("y = MatMul(x, w)", (1, 4), (4, 3)),
        ("y = MatMul(x, w)", (2, 4), (4, 3)),
    ],
)
def test_rare_layers_are_right(body, shape, w, hw):
    checked(
        model_of(body, shape, w=noise(*w, seed=1), b=noise(3)), noise(*shape), hw=hw, debug=True
    )


def test_a_pool_that_cannot_join_its_convolution_follows_it():
    halve = "MaxPool<kernel_shape=[2,2], strides=[2,2]>"
    body, x = f"c = {CONV}(x, w) r = LeakyRelu<alpha=0.3>(c) y = {halve}(r)", noise(1, 4, 8, 12)
    names = stage_names(checked(model_of(body, x.shape, w=weights(6, 4)), x, debug=True))
    assert names[1:-1] == ["MyriadXHwOp", "LeakyRelu", "MyriadXHwOp"]
