"""What `vpu verify` says of headers, ports, buffers and loops, at each limit and past it."""

from dataclasses import replace

import pytest

from mo import ModelError
from tests.unit.vpu.blob_parts import blob_of, faults, record, scratch, sized_later, strided
from vpu.blob import ABSENT, Address, DataType, Location, limits
from vpu.blob.cost import multiply_adds, window_reads
from vpu.blob.flow import iteration_index
from vpu.blob.tensors import NHWC
from vpu.blob.verify import verify
from vpu.stages import activation, base, convolution, detection, elementwise, movement, nce
from vpu.stages.normalization import LRN, InnerLRN
from vpu.stages.sequence import Iteration, LoopEnd, LoopStart, LSTMCell

SLICE = 128 * 1024
EXP, COPY = activation.Exp(), movement.Copy()


def lying(location, *shape, at=0, **more):
    return replace(scratch(*shape, **more), address=Address(location, at))


def given(*shape, **more):
    return lying(Location.INPUT, *shape, **more)


def made(*records, **header):
    """With an input and scratch memory of 128 bytes each."""
    return blob_of(*records, **{"inputs": {"x": (64,)}, "bss_size": 128} | header)


def exp(y, **more):
    return record(EXP, given(*y.descriptor.shape), y, **more)


def with_offsets(*offsets, batch=1, is_batched=True):
    blob = blob_of(inputs=dict(zip("abc", [(96,), (1,), (1,)], strict=True)), batch=batch)
    pairs = zip(blob.inputs, offsets, strict=False)
    return replace(
        blob, inputs=tuple(replace(p, offset=n, is_batched=is_batched) for p, n in pairs)
    )


def loop(rule, iterations, whole=(4, 2), part=(1, 2)):
    start = record(LoopStart(iterations, 2, (rule,)), given(*whole), scratch(*part))
    return made(start, record(LoopEnd(iterations, ())))


def host(*injected):
    """A pool on the NCE, from the input to the start of the scratch memory."""
    stage = nce.MyriadXHwOp((nce.HwDescriptor(nce.HwOperation.POOL, mode=4, channel_count=1),))
    return record(stage, given(1, 1, 8), scratch(1, 1, 8), injected=injected)


def detector(keep_top_k=3, decrease_label=False, background=0):
    stage = detection.DetectionOutput(
        2, True, background, 0.5, -1, detection.BoxCode.CORNER, keep_top_k, 0.1, *[1] * 9
    ).replace(decrease_label=decrease_label)
    return made(record(stage, *[given(4)] * 3, scratch(1, 1, 3, 7)))


def nms(size):
    """On two boxes, for which Intel's compiler gives 368 bytes of scratch memory."""
    outputs = scratch(3), scratch(2, at=64), scratch(size, dtype=DataType.U8, at=128)
    stage = detection.StaticShapeNMS(False, has_tmp=True)
    return made(record(stage, given(1, 2, 4), *[given(1)] * 4, *outputs), bss_size=512)


START, END = record(LoopStart(2, 2, ())), record(LoopEnd(2, ()))
ASIDE = record(COPY, given(8), scratch(8, at=16))
ON_CHIP = lying(Location.CMX, 4, at=SLICE)
DIMS = record(COPY, given(2, dtype=DataType.S32), scratch(2, dtype=DataType.S32, at=120))
UNWRITTEN = "has memory that no stage has written"

#: A sound blob, one that is just past the limit, and what is said of that.
PAIRS = [
    (made(shaves=1, cmx_slices=1), made(shaves=0), "header: shaves is 0, outside 1 to 16"),
    (
        made(shaves=16, cmx_slices=19),
        made(cmx_slices=20),
        "header: cmx_slices is 20, outside 2 (one for each SHAVE) to 19",
    ),
    (made(cmx_slices=2), made(cmx_slices=1), "header: cmx_slices is 1, outside 2"),
    (
        made(bss_size=2**30 - 4 * SLICE - 128),
        made(bss_size=2**30 - 4 * SLICE - 127),
        "header: bss_size brings memory to 1,073,741,825 bytes, over 1,073,741,824",
    ),
    (blob_of(batch=250_000), blob_of(batch=250_001), "header: batch is 250001"),
    (with_offsets(0, 192), with_offsets(0, 224), 'input "b": offset 224 is no multiple of 64'),
    (with_offsets(64, 0), with_offsets(0, 128), 'input "b": offset 128 is inside the tensor'),
    (
        with_offsets(0, 192, batch=2, is_batched=False),
        with_offsets(0, 192, batch=2),
        'input "b": offset 192 is inside the tensor before it',
    ),
    (
        blob_of(inputs={"x": strided(scratch(2, 2), 2, 4).descriptor}),
        blob_of(inputs={"x": strided(scratch(2, 2), 2, 2).descriptor}),
        'input "x": strides (2, 2) make elements overlap',
    ),
    (
        made(exp(scratch(4, at=120))),
        made(exp(scratch(4, at=122))),
        "stage 0 (Exp): y leaves its arena: at offset 122, dims (4,) and strides (2,) span 8 "
        "bytes, but BSS has 128 in all",
    ),
    (
        made(record(EXP, given(4, at=120), scratch(4))),
        made(record(EXP, given(4, at=122), scratch(4))),
        "stage 0 (Exp): x leaves its arena",
    ),
    (
        made(DIMS, exp(sized_later(scratch(2, 2), 120))),
        made(DIMS, exp(sized_later(scratch(2, 2), 124))),
        "stage 1 (Exp): y has its dims offset at bss+124, outside the arena",
    ),
    (
        made(DIMS, exp(sized_later(scratch(2, 2), 120))),
        made(DIMS, exp(sized_later(scratch(2, 2), 116))),
        f"stage 1 (Exp): the dims array of y {UNWRITTEN}",
    ),
    (made(exp(scratch(4))), made(exp(given(4, at=8))), "stage 0 (Exp): y overwrites a network"),
    (
        made(exp(strided(scratch(4), 4))),
        made(exp(strided(scratch(4), 3))),
        "stage 0 (Exp): y is not aligned: bss+0 with strides (3,)",
    ),
    (
        made(record(EXP, strided(given(4), 0), scratch(4))),
        made(exp(strided(scratch(4), 0))),
        "stage 0 (Exp): y has strides (0,), which make its elements overlap",
    ),
    (
        made(exp(ON_CHIP, shaves=1)),
        made(exp(ON_CHIP, shaves=2)),
        "stage 0 (Exp): y is at cmx+131072, in the first 262,144 bytes, which the SHAVEs use",
    ),
    (
        made(exp(ON_CHIP), exp(scratch(4), shaves=1), record(EXP, ON_CHIP, scratch(4))),
        made(exp(ON_CHIP), exp(scratch(4), shaves=2), record(EXP, ON_CHIP, scratch(4))),
        f"stage 2 (Exp): x {UNWRITTEN} since the SHAVEs took its CMX slices",
    ),
    (
        made(host(ASIDE, ASIDE), version=(5, 0)),
        made(host(ASIDE, ASIDE)),
        "stage 0 (MyriadXHwOp): it has 2 injected stages, and only one is allowed",
    ),
    (
        made(host(ASIDE)),
        made(host(record(COPY, given(8), scratch(8, at=14)))),
        "stage 0 (MyriadXHwOp): y overlaps y of the injected Copy",
    ),
    (
        made(exp(scratch(8)), record(EXP, strided(scratch(4), 4), strided(scratch(4, at=2), 4))),
        made(exp(scratch(8)), record(EXP, strided(scratch(4), 4), scratch(4, at=12))),
        "stage 1 (Exp): x overlaps y",
    ),
    (
        made(record(elementwise.Sum(), given(4), scratch(4), given(4), ABSENT)),
        made(record(convolution.Im2ColConvolution(*[1] * 6), *[given(1), scratch(1)] * 2)),
        "stage 0 (Im2ColConvolution): y overlaps tmp",
    ),
    (detector(3), detector(4), "stage 0 (DetectionOutput): keep_top_k is 4, outside 0 to the 3"),
    (detector(0), detector(-1), "stage 0 (DetectionOutput): keep_top_k is -1"),
    (detector(3, True), detector(3, True, 1), "stage 0 (DetectionOutput): it decreases labels"),
    (nms(368), nms(367), "stage 0 (StaticShapeNMS): it has 367 bytes of scratch memory, and needs"),
    (made(START, END, START, END), made(ASIDE, START), "stage 1 (LoopStart): no LoopEnd follows"),
    (made(START, END), made(START, END, END), "stage 2 (LoopEnd): no LoopStart comes before it"),
    (made(START, END), made(START, START, END), "stage 1 (LoopStart): loops cannot be nested"),
    (made(START, END), made(host(END)), "stage 0 (LoopEnd): a loop's end cannot be injected"),
    (made(START, END), made(START, ASIDE, END), "stage 2 (LoopEnd): stage_count was 2, not 3"),
    (
        made(START, END),
        made(START, record(LoopEnd(3, ()))),
        "stage 1 (LoopEnd): iterations is 3, but was 2",
    ),
    (loop(Iteration(1), 1), loop(Iteration(2), 1), "stage 0 (LoopStart): axis is 2, for FP16[4,2]"),
    (loop(Iteration(0), 1), loop(Iteration(-1), 1), "stage 0 (LoopStart): axis is -1"),
    (loop(Iteration(1), 4), loop(Iteration(1), 4, part=(2,)), "stage 0 (LoopStart): axis is 1"),
    (loop(Iteration(1, 1), 3), loop(Iteration(1, 2), 3), "stage 0 (LoopStart): 3 iterations of"),
    (loop(Iteration(1, 3, -1), 2), loop(Iteration(1, 4, -1), 2), "stage 0 (LoopStart): 2 iter"),
    (loop(Iteration(1, -1, -1), 4), loop(Iteration(1, -2, -1), 4), "stage 0 (LoopStart): 4 iter"),
]


@pytest.mark.parametrize(("sound", "faulty", "words"), PAIRS, ids=[pair[2] for pair in PAIRS])
def test_a_blob_just_past_a_limit_has_that_one_fault(sound, faulty, words):
    assert (faults(sound), [fault[: len(words)] for fault in faults(faulty)]) == ([], [words])


def test_a_small_port_does_not_hide_the_large_one_that_it_lies_in():
    assert [fault[:9] for fault in faults(with_offsets(0, 64, 128))] == ['input "b"', 'input "c"']


def test_more_memory_than_a_device_has_is_a_warning():
    assert verify(made(bss_size=2**29 - 128)) == ([], [])
    (warning,) = verify(made(bss_size=2**29 - 127)).warnings
    assert str(warning) == "header: the blob needs 536,870,913 bytes; a device has 536,870,912"


def test_a_loop_runs_at_least_once_on_fixed_shapes():
    assert faults(loop(Iteration(1), 0))[0] == "stage 0 (LoopStart): iterations is 0"
    start = record(LoopStart(2, 2, (Iteration(0),)), given(2), sized_later(scratch(1)))
    assert faults(made(start, END)) == [
        "stage 0 (LoopStart): a loop's buffers must have fixed shapes"
    ]


@pytest.mark.parametrize(
    ("rule", "seen"),
    [
        (Iteration(0, 1, 2), ["bc", "de"]),
        (Iteration(0, -4, 1), ["cd", "de"]),
        (Iteration(0, -1, -2), ["ef", "cd"]),
    ],
)
def test_a_negative_start_counts_from_the_end(rule, seen):
    assert ["abcdef"[iteration_index(rule, 6, 2, iteration)] for iteration in (0, 1)] == seen


@pytest.mark.parametrize(
    ("stage", "y", "written"),
    [
        (COPY, scratch(1, 2, 1, 2, at=64), [0, 1]),
        (COPY, scratch(1, 2, 1, 2, at=64, order=NHWC), [0, 2]),
        (movement.Permute((2, 0, 1, 3, *[-1] * 4)), scratch(1, 1, 2, 2, at=64), [0, 2]),
    ],
)
def test_unwritten_memory_may_be_moved_but_not_used(stage, y, written):
    moves = exp(scratch(2)), record(stage, scratch(1, 2, 1, 2), y)
    reads = [record(EXP, scratch(1, at=64 + 2 * place), scratch(1, at=32)) for place in range(4)]
    assert [place for place in range(4) if not faults(made(*moves, reads[place]))] == written


def test_the_shaves_may_take_what_the_next_iteration_needs():
    def looping(iterations):
        body = record(EXP, ON_CHIP, scratch(4)), exp(scratch(4), shaves=2)
        ends = record(LoopStart(iterations, 4, ())), record(LoopEnd(iterations, ()))
        return faults(made(exp(ON_CHIP), ends[0], *body, ends[1]))

    assert (looping(1), len(looping(2))) == ([], 1)


def test_a_stage_that_we_cannot_read_may_write_any_of_its_buffers():
    custom = record(base.Custom(()), given(4), scratch(4), scratch(4))
    assert not faults(made(custom, record(EXP, scratch(4), scratch(4, at=64))))


@pytest.mark.parametrize("unwritten", range(3))
def test_a_prior_grid_reads_only_the_shapes_of_its_maps(unwritten):
    inputs = [scratch(4) if place == unwritten else given(4) for place in range(3)]
    stage = detection.ExpPriorGridGenerator(True, 1, 1, 1.0, 1.0)
    found = faults(made(record(stage, *inputs, scratch(4, at=64))))
    assert found == [f"stage 0 (ExpPriorGridGenerator): priors {UNWRITTEN}"] * (unwritten == 0)


def test_only_scratch_memory_may_have_more_elements_than_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENTS", 4)
    buffers = given(1, 4), scratch(5), given(0, 5), scratch(9, at=64)
    assert faults(made(record(convolution.Im2ColConvolution(*[1] * 6), *buffers))) == [
        "stage 0 (Im2ColConvolution): y has dims (5,), over the limit of 4 elements",
        "stage 0 (Im2ColConvolution): w has dims (5, 0), over the limit of 4 elements",
    ]


@pytest.mark.parametrize(
    ("y", "iterations", "batch", "is_refused"),
    [
        (scratch(1), 1000, 1, False),
        (scratch(10**8), 90, 1, False),
        (scratch(10**8), 110, 1, True),
        (scratch(10**8), 11, 10, True),
        (sized_later(scratch(1)), 90, 1, False),
        (sized_later(scratch(1)), 110, 1, True),
    ],
)
def test_a_loop_or_a_batch_cannot_hide_endless_work(y, iterations, batch, is_refused):
    ends = record(LoopStart(iterations, 3, ())), record(LoopEnd(iterations, ()))
    blob = made(ends[0], record(EXP, given(1), y), ends[1], bss_size=2 * 10**8, batch=batch)
    said = f"its sizes, {iterations} iterations and a batch of {batch} bring the work over 5e+11"
    found = [str(fault) for fault in limits.fatal_faults(blob)]
    assert found == [f"stage 1 (Exp): {said} steps"] * is_refused


@pytest.mark.parametrize(("count", "last"), [(20, "stage 19 "), (21, "and 1 more, which vpu ver")])
def test_a_refusal_lists_twenty_faults(count, last):
    with pytest.raises(ModelError, match="damaged or too large") as refusal:
        limits.refuse_fatal_faults(made(*[exp(scratch(4, at=128))] * count))
    lines = refusal.value.message.splitlines()
    assert (len(lines), lines[-1].strip().startswith(last)) == (1 + count, True)


def on_nce(operation, *buffers, **indices):
    first = nce.HwDescriptor(operation, kernel_x=3, kernel_y=2, **indices)
    return record(nce.MyriadXHwOp((first,)), *buffers)


X, Y, W = scratch(1, 4, 9, 9), scratch(1, 5, 2, 3), scratch(5 * 4 * 6)
WEIGHTED = {"weights_index": 1, "output_index": 2}


@pytest.mark.parametrize(
    ("stage", "products", "reads"),
    [
        (record(EXP, X, X), 0, 0),
        (record(convolution.Conv(3, 2, 1, 1, 0, 0), X, Y, W), 30 * 4 * 6, 0),
        (record(convolution.Conv(3, 2, 1, 1, 0, 0), sized_later(X), Y, W), 0, 0),
        (record(convolution.FC(), scratch(3, 7), scratch(3, 1), scratch(7)), 3 * 7, 0),
        (record(convolution.GEMM(), scratch(2, 7), X, scratch(2, 3)), 6 * 7, 0),
        (record(convolution.GEMM(transpose_a=True), scratch(7, 2), X, scratch(2, 3)), 6 * 7, 0),
        (record(convolution.GEMM(transpose_a=True), scratch(2), X, scratch(2, 3)), 6, 0),
        (record(LSTMCell(True, 3, 2, False, 1), X, X, X, W, ABSENT, Y), 3 * 2 * 120, 0),
        (record(LSTMCell(True, 0, 2, False, 1), X, X, X, W, ABSENT, Y), 0, 0),
        (record(LSTMCell(True, 3, -2, False, 1), X, X, X, W, ABSENT, Y), 0, 0),
        (on_nce(nce.HwOperation.CONV, X, W, Y, **WEIGHTED), 30 * 4 * 6, 0),
        (on_nce(nce.HwOperation.CONV_POOL, X, W, Y, **WEIGHTED), 4 * 30 * 4 * 6, 0),
        (on_nce(nce.HwOperation.POOL, X, Y), 0, 30 * 6),
        (record(convolution.AvgPool(3, 2, 1, 1, 0, 0), X, Y), 0, 30 * (3 + 2)),
        (record(convolution.PoolND((3, 2, 4), *[()] * 3, False, 1, 3, False), X, Y), 0, 30 * 9),
        (record(LRN(5, 1, 1, 1), Y, Y), 0, 30 * 5),
        (record(InnerLRN(5, 1, 1, 1), Y, Y), 0, 30 * (5 + 5)),
    ],
)
def test_the_operations_of_a_stage_are_counted(stage, products, reads):
    assert (multiply_adds(stage), window_reads(stage)) == (products, reads)


def test_each_slice_of_a_loop_is_held_to_its_own_tensor():
    pairs = given(4, 2), scratch(1, 2), given(3, 2), scratch(1, 2, at=64)
    (fault,) = faults(
        made(record(LoopStart(4, 2, (Iteration(1),) * 2), *pairs), record(LoopEnd(4, ())))
    )
    assert fault.endswith("leave an axis of size 3")


def test_an_injected_stage_s_shaves_take_the_slices_of_its_host():
    pool = host(replace(ASIDE, shaves=2))
    pool = replace(pool, buffers=(pool.buffers[0], lying(Location.CMX, 1, 1, 8, at=SLICE)))
    assert [fault.endswith("which the SHAVEs use") for fault in faults(made(pool))] == [True]


@pytest.mark.parametrize("stage", [EXP, COPY])
def test_a_run_time_shape_may_fill_its_arena_from_its_start(stage):
    later = record(stage, given(2), sized_later(scratch(2, at=8), 120))
    reads = [record(EXP, scratch(1, at=at), scratch(1)) for at in (6, 100)]
    assert [len(faults(made(DIMS, later, read))) for read in reads] == [1, 0]


def test_the_products_of_a_small_blob_count_as_work():
    def work_faults(side):
        gemm = record(convolution.GEMM(), *[scratch(side, side)] * 3)
        return len(limits.fatal_faults(made(gemm, bss_size=2 * side**2)))

    assert (work_faults(7800), work_faults(8000)) == (0, 1)
