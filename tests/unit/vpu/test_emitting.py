"""From a program to a blob: rounding, the order of constants, the device's memory, the summary."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vpu.intel
from mo import ops
from mo.errors import InternalError, TooLarge, Unsupported
from mo.rewrite.passes import run_passes
from tests.support.models import graph_of, noise
from tests.unit.vpu.handmade import FP16, S32, one_stage
from tests.unit.vpu.programs import convolution, program_of, slide
from vpu import hardware
from vpu.blob import Location
from vpu.compiler import Compilation, Settings, compile_graph, pipeline
from vpu.compiler.constants import loss_in, rounded, to_fp16
from vpu.compiler.emit import emit, least_constant_bytes
from vpu.compiler.layout import choose_layouts
from vpu.compiler.program import Fallback, Reshape, constant
from vpu.compiler.summary import summary
from vpu.compiler.views import resolve_views
from vpu.stages.activation import Bias, Relu, Scale
from vpu.stages.movement import Margin, Pad


def compiled(body, *shapes, **settings):
    program = program_of(lambda out, x: out(Reshape(), body(out, x)), *shapes, **settings)
    return emit(run_passes(program, pipeline.PASSES, pipeline.PROGRAM))


@pytest.mark.parametrize("sign", [1, -1])
def test_every_normal_half_is_kept_and_every_tie_goes_away_from_zero(sign):
    halves = sign * np.arange(0x0400, 0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    assert (to_fp16(halves) == halves).all()
    assert (to_fp16(ties) == halves[1:]).all()
    assert (to_fp16(np.nextafter(ties, np.float32(0))) == halves[:-1]).all()


def test_the_bits_of_constants_that_are_no_normal_halves():
    least = np.float32(2**-15)
    values = np.float32([least, np.nextafter(least, np.float32(0)), -0.0, np.inf, np.nan])
    assert to_fp16(values).view(np.uint16).tolist() == [0x0400, 0, 0x8000, 0x7C00, 0x7E00]
    assert to_fp16(np.float32([np.inf])).tolist() == [np.inf]
    assert rounded(np.array([1e300, -1e300, np.inf]), FP16).tolist() == [65504, -65504, np.inf]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (np.int64(2**31 - 1), 2**31 - 1),
        (np.int64(-(2**31)), -(2**31)),
        (np.uint32(2**31), 2**31 - 1),
        (np.int64(-(2**31) - 1), -(2**31)),
        (np.int8(-3), -3),
    ],
)
def test_an_integer_is_clipped_to_32_bits_and_the_user_is_told(value, stored):
    values = np.array([0, value], value.dtype)
    assert rounded(values, S32).tolist() == [0, stored]
    message = 'a constant of "n" overflows: an integer needs more than 32 bits, and is clipped'
    assert str(loss_in(values, S32, ("n",), False)) == ("None" if value == stored else message)


@pytest.mark.parametrize(
    ("stage", "constants", "causes"),
    [
        (Scale(), [[2e-3, 2.9e-5]], ["underflow"]),
        (Bias(), [[2e-3, 2.9e-5]], []),  # it is only a part of a sum
        (Pad((Margin(),) * 4, 5.8e-5), [], ["underflow"]),
    ],
)
def test_a_bias_may_lose_more_than_other_constants(stage, constants, causes):
    done = compiled(lambda out, x: out(stage, x, *map(constant, np.array(constants))), (1, 2, 1, 1))
    assert [loss.cause for loss in done.losses] == causes


@pytest.mark.parametrize(("hw", "order"), [(True, "bias w bias w"), (False, "bias bias w w")])
def test_constants_lie_in_intels_order(hw, order):
    def body(out, x):
        for seed in range(2):
            layer = replace(convolution(bias=noise(4, seed=seed)), weights=noise(4, 4, 3, 3) + seed)
            x = slide(out, layer, x)
        return x

    operands = [pair for record in compiled(body, hw=hw).blob.records for pair in record.operands()]
    stored = {b.address.offset: role for role, b in operands if b.address.location is Location.BLOB}
    assert " ".join(stored[offset] for offset in sorted(stored)) == order


def test_a_stage_is_told_compact_strides_where_an_axis_has_one_element():
    (record,) = compiled(lambda out, x: out(Relu(), out.part(x, 2, 0)), (1, 1, 3, 4)).blob.records
    assert record.buffers[0].descriptor.strides == (2, 8, 8, 24)


def test_a_layer_that_no_pass_took_is_our_bug():
    program = program_of(lambda out, x: slide(out, convolution(), x))
    choose_layouts(program)
    resolve_views(program)
    with pytest.raises(InternalError, match="no pass gave Convolution a stage"):
        emit(program)


def test_weights_count_as_halves_and_bytes_as_bytes():
    graphs = (graph_of(lambda b, x, t=dtype: b.const(np.ones(3, t))) for dtype in ("f4", "u1"))
    assert list(map(least_constant_bytes, graphs)) == [6, 3]


@pytest.fixture
def intels(monkeypatch):
    """Stands in for Intel's compiler. The blob needs 1 + 2 + 0.5 + 0.5 MiB."""
    blob = replace(one_stage(Relu(), (2**18,)), constants=bytes(2**20), bss_size=2**21)
    monkeypatch.setattr(vpu.intel, "compile_graph", lambda *_, **__: blob)
    return Settings(backend="intel")


def test_a_blob_may_fill_the_devices_memory_and_no_more(monkeypatch, intels):
    graph = graph_of(lambda b, x: b(ops.Relu(), x))
    monkeypatch.setattr(hardware, "MEMORY", 4 << 20)
    assert compile_graph(graph, intels).blob.bss_size == 2**21
    monkeypatch.setattr(hardware, "MEMORY", (4 << 20) - 1)
    parts = r"\(1 for constants, 2 for scratch, 1 for inputs and outputs\)"
    with pytest.raises(Unsupported, match=rf"needs 4 MiB {parts}, but the device has 3 MiB"):
        compile_graph(graph, intels)


def test_our_blob_counts_each_item_of_its_batch(monkeypatch):
    graph = graph_of(lambda b, x: b(ops.Relu(), x), (3, 1, 4, 8))
    needed = 2 * 64 + 3 * 2 * 128
    monkeypatch.setattr(hardware, "MEMORY", needed)
    assert compile_graph(graph, Settings()).blob.batch == 3
    monkeypatch.setattr(hardware, "MEMORY", needed - 1)
    with pytest.raises(Unsupported, match="for scratch"):
        compile_graph(graph, Settings())


def test_what_cannot_fit_is_refused_before_either_backend_works(monkeypatch, intels):
    with pytest.raises(Unsupported, match="the VPU"):
        compile_graph(graph_of(lambda b, x: b(ops.Relu(), x), (None, 3)), intels)
    with pytest.raises(TooLarge, match="too large for the VPU"):
        compile_graph(graph_of(lambda b, x: b(ops.Relu(), x), (2**27 + 1,)), intels)
    monkeypatch.setattr(hardware, "MEMORY", 5)
    with pytest.raises(Unsupported, match=r"\(0 for constants\)"):
        compile_graph(graph_of(lambda b, x: b.add(x, np.ones(3, "f"))), intels)


def test_a_run_time_size_counts_at_its_bound(monkeypatch):
    def body(b, x):
        found = b(ops.NonZero(), x)
        return b.add(found, b.transpose(found, [1, 0]))

    monkeypatch.setattr(pipeline, "MAX_ELEMENTS", 20)
    with pytest.raises(TooLarge, match="the limit is 20 elements"):
        compile_graph(graph_of(body, (6,)), Settings())


def summarised(blob, *fallbacks):
    lines = summary(Compilation(blob, fallbacks), Path("a.blob"), [("more", "text")]).splitlines()
    assert lines.pop(4).startswith("  estimate ")
    return lines


def test_the_summary():
    blob = replace(one_stage(Relu()), constants=bytes(100_000), bss_size=99_900)
    (record,) = blob.records
    blob = replace(blob, records=(replace(record, injected=(record,)),), batch=2)
    dilated = [Fallback((name, "its bias"), "it is dilated") for name in "aab"]
    assert summarised(blob, *dilated) == [
        "wrote a.blob",
        "  stages   1, of which 0 on the NCE with 1 more beside them",
        "  memory   0.1 MB constants, 99.9 kB scratch",
        "  chip     2 SHAVEs, 4 CMX slices",
        "  batch    2 items of the shapes below",
        '  input    "x" FP16[4] C',
        '  output   "y" FP16[4] C',
        '  software "a", "b": it is dilated',
        "  more     text",
    ]
    plain = summarised(one_stage(Relu()))
    assert (plain[1], plain[4].split()[0]) == ("  stages   1, of which 0 on the NCE", "input")
