"""What a profile says in words: its tables and its advice."""

from dataclasses import replace

import pytest

import vpu
from tests.unit.vpu.blob_parts import blob_of, record, scratch, sized_later
from tests.unit.vpu.handmade import small_network
from vpu.blob import Address, DataType, Location
from vpu.cli import main
from vpu.estimate import NodeTime, Profile, StageTime
from vpu.estimate.advice import advice_for
from vpu.estimate.model import COLUMNS, fitted
from vpu.estimate.result import rounded
from vpu.estimate.text import to_text
from vpu.estimate.work import work_of
from vpu.stages import activation, convolution, movement, nce
from vpu.stages.normalization import SoftMax

STAGES = (
    StageTime(0, 1.0, "fixed cost", True, "Copy", "A", 0, 2_000_000, ("a",)),
    StageTime(1, 6.0, "arithmetic", False, "GEMM", "B", 1_500_000, 4000, ("b", "c")),
    StageTime(2, 3.0, "memory traffic", True, "Copy", "C", 0, 0, ()),
)
NODES = NodeTime("b", 6.0, "arithmetic", 1), NodeTime("a", 1.0, "fixed cost", 1)
PROFILE = Profile(10.0, 1234.4, "device", 0.08, 0.85, STAGES, NODES, ("Do less.",))


def test_the_tables_list_the_slowest_first():
    assert (
        to_text(PROFILE, 2)
        == """\
Estimated from other people's timings of Myriad X devices; nothing was measured here.
  latency     10 ms for one request
  frame rate  1,234 a second, with two requests in flight
  error       8% typically and 85% at worst, on networks left out of the fit
  unmeasured  60% of the latency is in types of stage that have no timings (marked *)

     ms  share  stages  type
  6.000  60.0%       1  GEMM*
  4.000  40.0%       2  Copy

     ms  share  stages  bound by    source node
  6.000  60.0%       1  arithmetic  b
  1.000  10.0%       1  fixed cost  a

     ms  share  stage  type   output  bound by        M multiply-adds  kB of DDR  source node
  6.000  60.0%      1  GEMM*  B       arithmetic                  1.5          4  b
  3.000  30.0%      2  Copy   C       memory traffic                -          0

advice:
  Do less."""
    )


def test_a_blob_from_a_file_has_no_table_of_nodes():
    tables = to_text(replace(PROFILE, nodes=(), advice=()), None).split("\n\n")[1:]
    assert tables[1:] == [
        """\
     ms  share  stage  type   output  bound by        M multiply-adds  kB of DDR
  1.000  10.0%      0  Copy   A       fixed cost                    -      2,000
  6.000  60.0%      1  GEMM*  B       arithmetic                  1.5          4
  3.000  30.0%      2  Copy   C       memory traffic                -          0""",
        "To see the source nodes, give the model itself, with --backend native.",
    ]


def test_a_figure_has_no_more_digits_than_an_estimate_deserves():
    assert [rounded(x) for x in (0.1234, 9.87, 10.6, 123.4)] == ["0.12", "9.9", "11", "123"]


@pytest.mark.parametrize(("flags", "rows"), [([], 10), (["--all"], 12)])
def test_the_command_lists_ten_stages_unless_asked_for_all(tmp_path, capsys, flags, rows):
    blob_of(*[unary(activation.Exp())] * 12, bss_size=8).save(tmp_path / "m.blob")
    assert main(["profile", str(tmp_path / "m.blob"), *flags]) == 0
    assert capsys.readouterr().out.count("FP16[4] C") == rows


def unary(stage, x=None, y=None, **more):
    return record(stage, x or scratch(4), y or scratch(4), **more)


def port(location, dtype):
    return replace(scratch(4, dtype=DataType[dtype]), address=Address(location))


def conv(kernel=(3, 3), strides=(1, 1), dilations=(1, 1)):
    return unary(convolution.Conv(*kernel, *strides, 0, 0, *dilations))


CONVERT, ELSE = activation.Convert(), "The summary of vpu compile gives the reason for each."


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        (conv((15, 15), (8, 8)), f"on the SHAVEs, not on the NCE (stage 0). {ELSE}"),
        (unary(convolution.FC()), ELSE),
        (unary(convolution.MaxPool(3, 3, 1, 1, 0, 0)), ELSE),
        (conv(dilations=(1, 2)), "The NCE has no dilation."),
        (conv((1, 16)), "The NCE takes kernels of at most 15 on a side."),
        (conv(strides=(9, 9)), "The NCE needs equal strides of at most 8."),
        (conv(strides=(1, 2)), "The NCE needs equal strides of at most 8."),
        (unary(activation.LeakyRelu()), "LeakyRelu on the SHAVEs (stage 0). The NCE applies"),
        (unary(activation.Tanh()), "Tanh on the SHAVEs (stage 0). The NCE applies"),
        (unary(activation.Relu()), None),
        (unary(SoftMax(0)), None),
        (unary(movement.Permute(())), "Permute (stage 0). If these only arrange results"),
        (unary(movement.Copy()), "copies (stage 0). More CMX"),
        (unary(CONVERT, port(Location.INPUT, "FP32")), "FP32 inputs (stage 0). Compile with --ip"),
        (unary(CONVERT, y=port(Location.OUTPUT, "FP32")), "outputs (stage 0). Compile with --op"),
        (unary(CONVERT, port(Location.INPUT, "U8"), port(Location.OUTPUT, "S32")), None),
        (unary(CONVERT, port(Location.BSS, "FP32"), port(Location.BSS, "FP32")), None),
    ],
)
def test_each_slow_stage_gets_the_advice_that_fits_it(stage, words):
    said = advice_for(small_network(), [stage], [1.0], is_link_bound=False)
    assert [words in line for line in said] == [True] * bool(words)


def test_advice_starts_with_the_largest_gain_and_ends_at_a_twentieth():
    copy, tanh = unary(movement.Copy()), unary(activation.Tanh())
    named = [replace(tanh, sources=(name, "fused")) for name in "abcd"]
    stages = [unary(activation.Exp()), *[copy] * 4, *named, unary(activation.Log())]
    times = [5, 1, 3, 2, 4, 11, 20, 20, 30, 4]
    said = [line.partition(". ")[0] for line in advice_for(blob_of(), stages, times, True)]
    assert said == [
        "Moving inputs and outputs over USB limits the frame rate",
        '81% of the time is Tanh on the SHAVEs ("d", "b", "c" and 1 more)',
        "10% of the time is copies (stages 4, 2, 3 and 1 more)",
        "5% of the time is Exp on the SHAVEs (stage 0)",
    ]
    for count, places in ((2, "(stages 0, 1)"), (3, "(stages 0, 1, 2)")):
        assert places in next(advice_for(blob_of(), [copy] * count, [1] * count, False))


def nanoseconds(name):
    return fitted().nanoseconds[COLUMNS[name]]


def test_two_requests_share_the_device_unless_the_link_is_slower():
    copy = unary(movement.Copy(), *[scratch(10**7)] * 2)
    found = vpu.profile(blob_of(copy, bss_size=2 * 10**7, batch=3))
    contention = 3 * 4e7 * nanoseconds("contention") / 1e6
    assert found.fps == pytest.approx(2000 / (found.latency_ms + contention))
    assert (found.fps_bound, found.unmeasured_share) == ("device", 0)
    assert found.stages[0][2:] == ("memory traffic", True, "Copy", "FP16[10000000] C", 0, 12e7, ())
    found = vpu.profile(blob_of(inputs={"x": (1000,)}, outputs={"y": (500,)}, batch=2))
    link = nanoseconds("link_frame") + 3000 * nanoseconds("link_element")
    assert (found.fps, found.fps_bound) == (pytest.approx(1e9 / link), "link")


@pytest.mark.parametrize(("size", "slower"), [(1, "NCE pool"), (10**6, "Copy")])
def test_of_a_host_and_its_injected_stage_the_slower_counts(size, slower):
    copy = unary(movement.Copy(), *[scratch(size)] * 2, sources=("copy",))
    stage = nce.MyriadXHwOp((nce.HwDescriptor(nce.HwOperation.POOL),))
    pool = unary(stage, sources=("pool", "other"))
    records = replace(pool, injected=(copy,)), pool, copy, copy
    found = vpu.profile(blob_of(*records, bss_size=2 * 10**6))
    both, *alone = (stage.ms for stage in found.stages)
    assert (found.stages[0].type, both) == (slower, pytest.approx(max(alone)))
    nodes = [("pool", 2), ("copy", 2)] if size == 1 else [("copy", 3), ("pool", 1)]
    assert sorted((node.name, node.stages) for node in found.nodes) == sorted(nodes)
    assert found.nodes[0].ms > found.nodes[1].ms


def test_a_run_time_shape_counts_as_one_row_and_is_not_measured():
    stage = unary(activation.Relu(), sized_later(scratch(9, 5)), sized_later(scratch(9, 5)))
    assert work_of(stage) == {"ddr_byte": 20, "shave_simple": 5, "shave_stage": 1}
    assert not vpu.profile(blob_of(stage, bss_size=90)).stages[0].measured


@pytest.mark.parametrize(("axis", "slices"), [(0, 15), (1, 3)])
def test_a_gather_copies_each_slice_by_itself(axis, slices):
    work = work_of(unary(movement.Gather(axis), y=scratch(3, 5)))
    assert (work["dma_stage"], work["dma_slice"]) == (1, slices)


def test_a_damaged_nce_stage_costs_only_its_start():
    first = nce.HwDescriptor(nce.HwOperation.CONV)
    for stage in (unary(nce.MyriadXHwOp(())), record(nce.MyriadXHwOp((first,)), scratch(4))):
        assert work_of(stage) == {"nce_stage": 1}
    assert "nce_weight" not in work_of(unary(nce.MyriadXHwOp((first,))))


def test_each_descriptor_reads_the_rows_in_ddr_again():
    first = nce.HwDescriptor(nce.HwOperation.CONV)
    stage = unary(nce.MyriadXHwOp((first,) * 3), scratch(1, 4, 5, 1), scratch(1, 8, 5, 1))
    assert work_of(stage)["nce_ddr_row"] == 3 * 4 * 5
