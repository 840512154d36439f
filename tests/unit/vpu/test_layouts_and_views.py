"""Axis orders and strides: a Permute or a Copy only where two stages cannot agree."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.support.compiling import checked, model_of, stage_names
from tests.support.models import noise
from tests.unit.vpu.programs import IMAGE, NCE, after, filled, planar, program_of
from vpu.blob import DataType, Location
from vpu.blob.tensors import NCHW, NHWC, order_name
from vpu.compiler.layout import choose_layouts, minor_order
from vpu.compiler.permutes import merge_permutes, share_permutes
from vpu.compiler.program import Reshape, Step, Tensor
from vpu.compiler.schedule import remove_dead_steps
from vpu.compiler.strides import demand, fitted, fresh, reshaped, window
from vpu.compiler.views import resolve_views
from vpu.stages import convolution, normalization
from vpu.stages.activation import Bias, Convert, Relu, Tanh
from vpu.stages.detection import RegionYolo
from vpu.stages.elementwise import Sum
from vpu.stages.movement import Copy, GatherND
from vpu.stages.traits import Strides

#: Stages that want channels last, and planes, and one that takes either and gives planes.
MINOR, PLANAR, EITHER = convolution.FC(), GatherND(), RegionYolo(1, 1, 1, 1, False)
WINDOW = (1, 1, 1, 1, 0, 0)


def test_channels_go_last_at_ranks_3_to_5():
    names = [order_name(minor_order(rank)) for rank in range(1, 6)]
    assert names == ["C", "NC", "HWC", "NHWC", "NDHWC"]


def rectified(*readers):
    def body(out, x):
        y = out(Relu(), x)
        return [reader(out, y) if callable(reader) else out(reader, y) for reader in readers]

    return body


def of_run_time_size(out, x):
    y = out(Relu(), out(MINOR, x))
    y.dims = Tensor((4,))
    return y


def both_orders(out, x):
    return out(Sum(), out(PLANAR, x), out(MINOR, x))


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        # A star marks a result with its channels last.
        (rectified(MINOR), "Permute* Relu* FC*"),
        (rectified(MINOR, PLANAR), "Relu Permute* FC* GatherND"),
        (rectified(MINOR, MINOR, EITHER), "Permute* Relu* FC* FC* RegionYolo"),
        (
            rectified(MINOR, lambda out, y: out.transpose(y, (0, 3, 2, 1))),
            "Permute* Relu* FC* Permute",
        ),
        (lambda out, x: out(MINOR, out(Relu(), out(Convert(), x))), "Convert Permute* Relu* FC*"),
        (lambda out, x: out(MINOR, out(Relu(), out(PLANAR, x))), "GatherND Relu Permute* FC*"),
        (lambda out, x: out(MINOR, filled(1, *IMAGE), out(Relu(), x)), "Relu FC*"),
        (lambda out, x: out(MINOR, out(Reshape(), out(MINOR, x))), "Permute* FC* Reshape* FC*"),
        (of_run_time_size, "Permute* FC* Permute Relu"),
        (
            lambda out, x: out(MINOR, both_orders(out, x)),
            "GatherND Permute* FC* Permute* Sum* FC*",
        ),
        (
            lambda out, x: out(PLANAR, both_orders(out, x)),
            "GatherND Permute* FC* Permute Sum GatherND",
        ),
        (
            lambda out, x: out(MINOR, out(Sum(), filled(1, *IMAGE), out(Relu(), x))),
            "Permute* Relu* Sum* FC*",
        ),
        (lambda out, x: out(Sum(), filled(1, *IMAGE), filled(2, *IMAGE)), "Sum"),
        (lambda out, x: out.transpose(x, (0, 3, 1, 2)), "Reshape*"),
        (lambda out, x: out(PLANAR, out.transpose(x, (0, 3, 1, 2))), "Permute GatherND"),
        (lambda out, x: out.transpose(x, (1, 0, 2, 3)), "Reshape"),
        (
            lambda out, x: out.transpose(out.crop(x, (0,) * 4, (1, 1, 2, 2)), (0, 1, 3, 2)),
            "Crop Permute",
        ),
    ],
)
def test_the_order_of_each_result(body, steps):
    names = after(program := program_of(body), choose_layouts).split()
    marks = ["*" * (step.y.order == NHWC) for step in program.steps]
    assert " ".join(map(str.__add__, names, marks)) == steps


def test_a_transpose_that_moves_only_axes_of_one_is_a_view():
    program = program_of(lambda out, x: out.transpose(x, (1, 0, 2)), (2, 1, 2))
    assert after(program, choose_layouts) == "Reshape"


def test_a_constant_is_stored_once_for_each_order():
    shared = filled(1, *IMAGE)

    def body(out, x):
        return [out(Sum(), y, shared) for y in (out(MINOR, x), x, x)]

    program = program_of(body)
    assert after(program, choose_layouts) == "Permute FC Sum Sum Sum"
    first, second, third = (step.inputs[1] for step in program.steps[2:])
    assert (first, first.order, second, second.order) == (shared, NHWC, third, NCHW)


def turned(out, x):
    return out.transpose(x, (1, 0))


def pinned(out, x):
    out(Copy(), x)
    out.steps[-1].pinned = True
    return x


@pytest.mark.parametrize(
    ("between", "steps"),
    [
        (lambda out, x: x, "Reshape"),
        (lambda out, x: out(Tanh(), x), "Tanh Reshape"),
        (lambda out, x: out(Bias(), x, filled(1, 2)), "Permute Bias Permute"),
        (lambda out, x: out(normalization.SoftMax(0), x), "Permute SoftMax Permute"),
        (lambda out, x: pinned(out, filled(0, 1)) and x, "Permute Copy Permute"),
    ],
)
def test_two_permutes_cancel_only_across_what_ignores_positions(between, steps):
    program = program_of(lambda out, x: turned(out, between(out, turned(out, x))), (2, 3))
    assert after(program, choose_layouts, merge_permutes, remove_dead_steps) == steps


@pytest.mark.parametrize(
    ("second", "count"),
    [
        (lambda out, x: out(Relu(), turned(out, x)), 1),
        (turned, 2),  # an output has memory of its own
        (lambda out, x: out(Relu(), turned(out, pinned(out, x))), 2),
    ],
)
def test_readers_share_a_permute_unless_a_loop_may_have_changed_its_input(second, count):
    program = program_of(lambda out, x: [out(Tanh(), turned(out, x)), second(out, x)], (2, 3))
    assert after(program, choose_layouts, share_permutes).count("Permute") == count


@pytest.mark.parametrize(
    ("shape", "between", "count"),
    [
        ((2, 3, 4), (4, 6), 1),
        ((3, 5, 7), (7, 15), 1),
        ((2, 3), (2, 3), 2),  # their axes end in each other's middles
        ((4, 4, 4), (2, 4, 4, 2), 1),
        ((2, 4, 4, 4), (2, 4, 4, 4), 2),  # one Permute would need 7 axes
    ],
)
def test_permutes_merge_across_a_reshape(shape, between, count):
    model = model_of("t = Transpose(x) r = Reshape(t, s) y = Transpose(r)", shape, s=between)
    assert stage_names(checked(model, noise(*shape), debug=True)).count("Permute") == count


@pytest.mark.parametrize(
    ("op", "in_planes", "channels_last"),
    [
        (convolution.Conv(*WINDOW), Strides.COMPACT, Strides.COMPACT),
        (convolution.DepthConv(*WINDOW), Strides.ANY, Strides.ANY),
        (convolution.DepthDeconv(*WINDOW), Strides.ANY, Strides.COMPACT),
        (convolution.MaxPool(*WINDOW), Strides.ANY, Strides.COMPACT),
        (normalization.Normalize(False, False, 0), Strides.ANY, Strides.COMPACT),
        (normalization.LRN(3, 1, 1, 1), Strides.ALIGNED, Strides.COMPACT),
        (Sum(), Strides.ANY, Strides.ANY),
    ],
)
def test_the_strides_that_a_stage_takes_in_each_order(op, in_planes, channels_last):
    images = [Tensor(IMAGE, order=order) for order in (NCHW, NHWC)]
    assert [demand(Step(op, [x], [x]), x) for x in images] == [in_planes, channels_last]


def with_gap(shape, axis, gap):
    """A place with so many spare bytes before each step along a memory axis."""
    place, strides = fresh(planar(shape)), [2]
    for outer, size in enumerate(shape[:0:-1], 1):
        strides.append(strides[-1] * size + gap * (outer == axis))
    return place._replace(descriptor=replace(place.descriptor, strides=tuple(strides)))


@pytest.mark.parametrize(
    ("axis", "gap", "takers"),
    [
        (1, 0, "ANY PLANES ROWS COMPACT ALIGNED NCE"),
        (1, 16, "ANY PLANES ROWS ALIGNED NCE"),
        (1, 2, "ANY PLANES ROWS"),
        (2, 16, "ANY NCE"),
        (2, 2, "ANY"),
        (3, 16, "ANY PLANES"),
    ],
)
def test_the_gaps_that_each_demand_allows(axis, gap, takers):
    place = with_gap((2, 2, 2, 8), axis, gap)
    found = {need.name: fitted(place, need) for need in Strides}
    assert {name: d for name, d in found.items() if d} == dict.fromkeys(takers.split(), place[2])


def test_the_stride_of_an_axis_of_one_is_whatever_the_stage_needs():
    rows, batch = with_gap((1, 1, 1, 3), 1, 4), with_gap((1, 2, 2, 8), 3, 16)
    assert fitted(rows, Strides.COMPACT).strides == (2, 6, 6, 6)
    assert fitted(rows, Strides.NCE).strides == (2, 16, 16, 16)
    assert fitted(batch, Strides.COMPACT).strides == (2, 16, 32, 64)
    assert fitted(batch, Strides.NCE).strides == (2, 16, 32, 80)


def test_bytes_need_no_alignment_and_the_nce_needs_16():
    odd, image = fresh(planar((3, 3), dtype=DataType.U8)), planar(IMAGE)
    assert (odd.block.size, fitted(odd, Strides.COMPACT).strides) == (9, (1, 3))
    takes = [bool(fitted(fresh(image)._replace(offset=at), Strides.NCE)) for at in (8, 16)]
    assert takes == [False, True]
    refused = [where for where in Location if not fitted(fresh(image, False, where), Strides.NCE)]
    assert refused == [Location.OUTPUT, Location.BLOB]


@pytest.mark.parametrize("part", list(itertools.product((1, 2), (1, 2, 3), (1, 2, 4))), ids=str)
def test_a_window_is_reshaped_in_place_wherever_numpy_needs_no_copy(part):
    whole = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    start = tuple(np.subtract(whole.shape, part).tolist())
    view = whole[start[0] :, start[1] :, start[2] :]
    place = window(fresh(planar(whole.shape)), start, part)
    for a, b in itertools.product((1, 2, 3, 4, 6), repeat=2):
        if view.size % (a * b) == 0:
            expected = view.reshape(a, -1, b)
            has_dense_rows = b == 1 or expected.strides[-1] == 2
            found = reshaped(place, planar(expected.shape))
            assert bool(found) == (np.shares_memory(expected, whole) and has_dense_rows)
            if found:
                layout = found.offset, found.descriptor.strides[::-1]
                assert (np.ndarray(expected.shape, np.int16, whole, *layout) == expected).all()


def views(body, shape=IMAGE):
    program = program_of(body, shape)
    choose_layouts(program)
    return after(program, resolve_views)


def beside(out, part, x, axis=3):
    """A stage that reads the join of `part` and of something four wide."""
    rest = out(Sum(), x, shape=(*part.shape[:axis], 4, *part.shape[axis + 1 :]))
    return out(Sum(), out.concat([part, rest], axis))


@pytest.mark.parametrize(("width", "copies"), [(8, 0), (12, 1)])
@pytest.mark.parametrize(
    "way",
    [
        lambda out, y: y,
        lambda out, y: out.reshape(y, (1, 2, 4, y.shape[3])),
        lambda out, y: out.concat([y, out(Sum(), filled(0, *y.shape))], 1),
    ],
)
def test_the_nce_never_writes_where_the_padding_of_its_rows_is_in_use(way, width, copies):
    def body(out, x):
        part = way(out, out(NCE, x, shape=(1, 1, 8, width)))
        rest = out(Sum(), x, shape=(*part.shape[:3], 16 - width))
        return out(Sum(), out.concat([part, rest], 3))

    assert views(body).count("Copy") == copies


def read_twice(stage):
    def body(out, x):
        part = out(stage, x)
        return [out(stage, part), beside(out, part, x, 2)]

    return body


def output_and_operand(out, x):
    y = out(Sum(), x)
    return [out(Reshape(), y), out(Relu(), y)]


def narrow(out, x, writer=None):
    return out(writer or Sum(), x, shape=(1, 4, 8, 6))


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (lambda out, x: beside(out, narrow(out, x, NCE), x, 1), "NCE Sum Sum"),
        (read_twice(Sum()), "Sum Sum Sum Sum"),
        (read_twice(Tanh()), "Tanh Copy Tanh Sum Sum"),
        (lambda out, x: out(Reshape(), out(Sum(), x)), "Sum"),
        (output_and_operand, "Sum Copy Relu"),
        (lambda out, x: out(NCE, x), "NCE Copy"),
        # A writer aligns its rows for the NCE if it can, also through views that keep them.
        (lambda out, x: out(Sum(), out(NCE, narrow(out, x))), "Sum NCE Sum"),
        (lambda out, x: out(Sum(), out(NCE, narrow(out, x, PLANAR))), "GatherND Copy NCE Sum"),
        (lambda out, x: out(Sum(), out(NCE, out.part(narrow(out, x), 1, 1))), "Sum NCE Sum"),
        (
            lambda out, x: out(Sum(), out(NCE, out.reshape(narrow(out, x), (1, 2, 16, 6)))),
            "Sum NCE Sum",
        ),
        (
            lambda out, x: out(Sum(), out(NCE, out.reshape(narrow(out, x), (1, 3, 8, 8)))),
            "Sum NCE Sum",
        ),
        (
            lambda out, x: [out(PLANAR, y) for y in [out.part(x, 3, 0, 4)] * 2],
            "Copy GatherND GatherND",
        ),
    ],
)
def test_a_copy_is_made_only_where_a_view_will_not_do(body, steps):
    assert views(body) == steps
