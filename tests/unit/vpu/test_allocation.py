"""Where the compiler puts tensors, how many SHAVEs a stage gets, and what runs beside the NCE."""

import itertools
import random

import pytest

from tests.unit.vpu.programs import NCE, after, placed, planar
from vpu.blob import Location
from vpu.compiler import Settings, memory
from vpu.compiler.arena import Arena, Timetable, lifetimes
from vpu.compiler.inject import inject
from vpu.compiler.layout import permute_stage
from vpu.compiler.memory import allocate_cmx, allocate_ddr, shave_demand
from vpu.compiler.program import Program, Step
from vpu.compiler.strides import fresh
from vpu.stages.activation import Relu, Tanh
from vpu.stages.detection import StaticShapeNMS
from vpu.stages.elementwise import Sum
from vpu.stages.movement import Copy, Gather, GatherElements, Tile
from vpu.stages.nce import HwDescriptor, HwOperation, MyriadXHwOp
from vpu.stages.normalization import SoftMax
from vpu.stages.sequence import LoopEnd, LoopStart
from vpu.stages.traits import Shaves

SLICE, UNIT = 128 * 1024, 64
START, END = LoopStart(3, 0, ()), LoopEnd(3, ())


def port(size=UNIT):
    return placed(size, location=Location.INPUT)


def chain(*parts, x=None, **settings):
    """Stages one after another, with the bytes of each tensor between them."""
    tensors = [x or port(), *map(placed, parts[1::2]), port()]
    pairs = zip(parts[::2], itertools.pairwise(tensors), strict=True)
    return Program(Settings(**settings), steps=[Step(op, [a], [b]) for op, (a, b) in pairs])


def lives(*steps, **outputs):
    """Tensors are letters, and x is a port. Gives the first and the last step of the others."""
    named = {"x": port()}
    made = [
        Step(op, *([named.setdefault(name, placed(UNIT)) for name in side] for side in sides))
        for op, *sides in steps
    ]
    for name, dims in outputs.items():
        named[name].dims = named[dims]
    found = lifetimes(Program(Settings(), {}, {name: named[name] for name in outputs}, made))
    spans = {name: found.get(tensor.home.block) for name, tensor in named.items()}
    return {name: (life[0], life[-1]) for name, life in spans.items() if life}


def test_a_loop_keeps_what_comes_from_outside_and_what_it_collects():
    before = (Relu(), "x", "a"), (Relu(), "a", "b"), (Relu(), "a", "c")
    loop = (START, "c", "s"), (Sum(), "sb", "p"), (Relu(), "p", "q"), (END, "q", "w")
    outside = {"a": (0, 2), "b": (1, 6), "c": (2, 6), "w": (2, 7)}
    inside = {"s": (3, 4), "p": (4, 5), "q": (5, 6)}
    assert lives(*before, *loop, (Relu(), "w", "x")) == outside | inside
    assert lives((START, "x", "s"), (END, "s", "w")) == {"s": (0, 1), "w": (0, 1)}


def test_the_dims_of_an_output_last_until_the_end():
    steps = (Relu(), "x", "d"), (Relu(), "x", "y"), (Relu(), "x", "x"), (Relu(), "x", "x")
    assert lives(*steps, y="d")["d"] == (0, 3)


@pytest.mark.parametrize("seed", range(4))
def test_the_arena_takes_the_high_end_of_the_smallest_gap(seed):
    rng, arena, live = random.Random(seed), Arena(), {}
    for _ in range(150):
        if live and rng.random() < 0.47:
            arena.release(offset := rng.choice(sorted(live)), live.pop(offset) - rng.randrange(64))
            continue
        size = UNIT * rng.randint(1, 4)
        edges = [0, *(edge for start in sorted(live) for edge in (start, start + live[start]))]
        gaps = [(end - start, end) for start, end in zip(edges[::2], edges[1::2], strict=False)]
        _, end = min((gap for gap in gaps if gap[0] >= size), default=(0, edges[-1] + size))
        assert arena.take(size - rng.randrange(64)) == end - size
        live[end - size] = size


def test_the_timetable_gives_the_lowest_place_that_is_free_throughout():
    rng, timetable, used = random.Random(0), Timetable(12), set()
    for _ in range(40):
        units, start = rng.randint(1, 3), rng.randrange(8)
        life, size = range(start, start + rng.randint(1, 4)), units * UNIT - rng.randrange(64)
        cells = ({*itertools.product(life, range(at, at + units))} for at in itertools.count())
        lowest, taken = next(pair for pair in enumerate(cells) if used.isdisjoint(pair[1]))
        assert timetable.lowest(size, life) == lowest * UNIT
        timetable.reserve(lowest * UNIT, size, life)
        used |= taken
    tops = [max((at + 1 for when, at in used if when == step), default=0) for step in range(12)]
    assert [timetable.extent(step) / UNIT for step in range(12)] == tops


def scratch(first):
    """In the order of use, the last block does not fit the gap that the first leaves."""
    allocate_ddr(program := chain(Relu(), first, Relu(), UNIT, Relu(), 32768, Relu()))
    return program.bss_size


def test_intels_order_of_blocks_is_left_only_to_save_16_kib():
    assert scratch(16384 - UNIT) == 16384 + 32768
    assert scratch(16384) == UNIT + 32768
    allocate_ddr(program := chain(Relu()))
    assert program.bss_size == 0


@pytest.mark.parametrize(("longest", "saved"), [(12, 16384), (11, 0)])
def test_long_lives_keep_to_the_allocator_that_is_linear(monkeypatch, longest, saved):
    monkeypatch.setattr(memory, "_LONGEST_LIFE", longest)
    assert scratch(16384) == 16384 + UNIT + 32768 - saved


@pytest.mark.parametrize(
    ("op", "shape", "demand"),
    [
        (GatherElements(1), (2, 3), Shaves.ALL),
        (GatherElements(0), (2, 3), Shaves.NONE),
        (StaticShapeNMS(False), (1, 3000, 4), Shaves.ONE),
        (StaticShapeNMS(False), (1, 4000, 4), Shaves.ALL),
        (permute_stage([1, 0]), (16_000, 1), Shaves.ALL),
        (permute_stage([1, 0]), (15_999, 1), Shaves.FREE),
        (Sum(), (16_000, 1), Shaves.FREE),
    ],
)
def test_the_demands_that_depend_on_a_shape(op, shape, demand):
    assert shave_demand(Step(op, [planar(shape)], [planar(shape)])) is demand


@pytest.mark.parametrize(
    ("reader", "slices"), [(Gather(0), 0), (Relu(), 1), (Tanh(), 2), (SoftMax(0), 7)]
)
def test_a_result_stays_on_the_chip_if_its_reader_keeps_enough_slices(reader, slices):
    room = (9 - slices) * SLICE
    assert after(program := chain(NCE, room, reader), allocate_cmx) == f"NCE {reader.name}"
    assert (program.steps[0].y.home.block.offset, program.steps[1].shaves) == (
        slices * SLICE,
        slices,
    )
    if slices:
        assert after(chain(NCE, room + UNIT, reader), allocate_cmx) == f"NCE Copy {reader.name}"


@pytest.mark.parametrize(
    ("writer", "size", "location"),
    [
        (Gather(0), 5 * SLICE, Location.CMX),
        (Gather(0), 5 * SLICE + UNIT, Location.BSS),
        (Relu(), 4 * SLICE, Location.CMX),
        (Relu(), 4 * SLICE + UNIT, Location.BSS),
        (SoftMax(0), UNIT, Location.BSS),
    ],
)
def test_an_input_of_the_nce_gets_the_room_that_its_result_leaves(writer, size, location):
    allocate_cmx(program := chain(writer, size, NCE, 4 * SLICE, Gather(0)))
    assert [step.y.home.block.location for step in program.steps[:2]] == [location, Location.CMX]


@pytest.mark.parametrize(("life", "copies"), [(256, 0), (257, 1)])
def test_a_result_that_waits_long_leaves_the_chip(life, copies):
    program = chain(NCE, UNIT, Relu())
    program.steps[1:1] = [Step(Relu(), [port()], [port()])] * (life - 2)
    assert after(program, allocate_cmx).count("Copy") == copies


@pytest.mark.parametrize(("size", "offsets"), [(4, [5, 1, 5]), (5, [4, 4, 4])])
def test_tiles_take_turns_in_two_staging_areas_if_both_fit(size, offsets):
    whole, program = placed(3 * size * SLICE), chain(Relu())
    for _ in range(3):
        tile = planar((1, 1, 1, size * SLICE // 2), place=whole.place)
        program.steps.insert(0, Step(NCE, [port()], [tile]))
    assert after(program, allocate_cmx) == "NCE Copy NCE Copy NCE Copy Relu"
    assert [step.y.home.block.offset / SLICE for step in program.steps[:-1:2]] == offsets
    assert program.steps[-1].free_slices == 9


def test_a_result_that_is_only_copied_needs_no_second_copy():
    program = chain(NCE, 9 * SLICE, Copy())
    assert after(program, allocate_cmx) == "NCE Copy"
    assert program.steps[0].y.home.block.location is Location.CMX


def test_a_result_outlives_a_copy_of_something_else():
    program = chain(NCE, SLICE, Relu())
    program.steps.insert(1, Step(Copy(), [port()], [port()]))
    allocate_cmx(program)
    assert [step.free_slices for step in program.steps] == [8, 8, 8]


@pytest.mark.parametrize(
    ("operation", "passes", "rows", "is_fetched"),
    [
        (HwOperation.CONV, 4, 1250, True),
        (HwOperation.CONV, 4, 1249, False),
        (HwOperation.CONV, 4, SLICE // 16, True),
        (HwOperation.CONV, 3, 5000, False),
        (HwOperation.CONV, 4, 9 * SLICE // 16, False),
        (HwOperation.POOL, 4, 5000, False),
    ],
)
def test_an_input_that_is_read_often_is_fetched_to_the_chip(operation, passes, rows, is_fetched):
    x = planar((1, 1, rows, 3))
    x.place = fresh(x, True, Location.INPUT)
    stage = MyriadXHwOp((HwDescriptor(operation),) * passes)
    program = chain(stage, UNIT, Relu(), UNIT, Relu(), x=x)
    assert after(program, allocate_cmx) == "Copy " * is_fetched + "NCE Relu Relu"
    read = program.steps[-3].x.home
    assert (read.block.location is Location.CMX) == is_fetched
    assert read.descriptor == x.home.descriptor
    assert program.steps[-2].free_slices == 8


def test_each_stage_gets_the_shaves_that_it_can_use():
    stages = [NCE, Sum(), Sum(), Relu(), Tile(0, 1), Copy(), SoftMax(0)]
    allocate_cmx(program := chain(*[part for stage in stages for part in (UNIT, stage)][1:]))
    assert [step.shaves for step in program.steps] == [0, 2, 7, 2, 1, 0, 7]


def pair(op=None, shaves=2, free=9):
    """An NCE step, and a software step that shares nothing with it."""
    host = Step(NCE, [placed(UNIT)], [placed(UNIT)], free_slices=free)
    return host, Step(op or Relu(), [placed(UNIT)], [placed(UNIT)], shaves=shaves)


def injected(*steps):
    return after(Program(Settings(), steps=list(steps)), inject)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("op", "wanted", "free", "given"),
    [
        (Sum(), 7, 9, 2),
        (Relu(), 2, 1, 1),
        (Relu(), 1, 9, 1),
        (Relu(), 2, 0, None),
        (Copy(), 0, 0, 0),
        (Tanh(), 2, 2, 2),
        (Tanh(), 2, 1, None),
        (SoftMax(0), 7, 9, None),
        (START, 0, 9, None),
        (END, 0, 9, None),
        (NCE, 0, 9, None),
    ],
)
def test_a_stage_runs_beside_the_nce_if_it_has_the_shaves(op, wanted, free, given, direction):
    host, guest = pair(op, wanted, free)
    names = injected(*[host, guest][::direction])
    if given is None:
        assert (len(names.split()), host.injected) == (2, None)
    else:
        assert (names, host.injected, host.shaves, guest.shaves) == ("NCE", guest, given, given)


def test_a_host_takes_one_stage_of_fixed_shapes():
    assert injected(pair()[1], *pair()) == "NCE Relu"
    host, guest = pair()
    guest.y.dims = placed(UNIT)
    assert injected(host, guest) == "NCE Relu"


@pytest.mark.parametrize("sides", ["xx", "xy", "yx", "yy"])
@pytest.mark.parametrize("distance", [-64, -63, 0, 63, 64, None])
def test_neither_may_write_where_the_other_has_an_operand(sides, distance):
    steps = pair()
    a, b = (getattr(step, side) for step, side in zip(steps, sides, strict=True))
    if distance is None:
        b.place = a.place
    else:
        a.home.block.location = b.home.block.location = Location.CMX
        a.home.block.offset, b.home.block.offset = 100, 100 + distance
    is_apart = sides == "xx" or distance in (-64, 64)
    assert injected(*steps) == ("NCE" if is_apart else "NCE Relu")
