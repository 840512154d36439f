"""What `vpu inspect` shows of a small blob: its text, its JSON and its pictures."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.unit.vpu.blob_parts import blob_of, record, scratch, sized_later
from tests.unit.vpu.handmade import Handmade
from vpu.blob import ABSENT, read
from vpu.blob.diagram import boxes, to_dot, to_svg
from vpu.blob.listing import listing, stage_text
from vpu.blob.summary import summary
from vpu.cli import main
from vpu.stages import activation, convolution, elementwise, movement
from vpu.stages.sequence import LoopEnd, LoopStart


def network():
    """A convolution on the NCE with a Copy beside it, and the sum of the two."""
    made, shape = Handmade(), (1, 1, 2, 4)
    x, convolved, copied = made.input(shape), made.on_chip(shape), made.scratch(shape)
    made.nce_conv(x, np.ones((1, 1, 1, 1)), convolved)
    made.records[0] = replace(made.records[0], injected=(record(movement.Copy(), x, copied),))
    made.add(elementwise.Sum(), convolved, made.output(shape), copied, ABSENT, shaves=2)
    return made.blob()


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(*flags):
        network().save(tmp_path / "net.blob")
        assert main(["inspect", str(tmp_path / "net.blob"), *flags]) == 0
        return capsys.readouterr().out

    return run


def test_the_text(inspect):
    assert inspect().replace("FP16[1,1,2,4] NCHW", "T").splitlines() == [
        "Myriad X blob, version 6.0: 2 stages, batch 1, 2 SHAVEs, 4 CMX slices",
        *("", "inputs:", '  "x": T', "", "outputs:", '  "y": T', "", "memory, in bytes:"),
        "  inputs                                16",
        "  outputs                               16",
        "  constants                            192",
        "  bss                                   64",
        "  cmx                              524,288",
        "  cmx_used                              64",
        *("", "multiply-adds in one run:"),
        "  NCE                                    8",
        "  SHAVEs                                 0",
        *("", "stage types:"),
        "  MyriadXHwOp                            1",
        "  Copy                                   1",
        "  Sum                                    1",
        *("", "stages (+ is injected):"),
        "  0 MyriadXHwOp(operation=CONV, mode=0, channel_count=[1], kernel_x=1, kernel_y=1, "
        "stride=1) x=T @input0+0, w=FP16[1,1,1,8] NCHW #6e4b8bb2 "
        "-> y=T @cmx+524224 strides[2,16,32,32]",
        "  0+ Copy x=T @input0+0 -> y=T @bss+0",
        "  1 Sum(coefficient_a=1, coefficient_b=1, post_operation=NONE, slope=0, min=0, max=1) "
        "a=T @cmx+524224 strides[2,16,32,32], b=T @bss+0 -> y=T @output0+0",
    ]


def test_the_json(inspect):
    data = json.loads(inspect("--json"))
    tensor = {"type": "FP16", "shape": [1, 1, 2, 4], "order": "NCHW", "strides": [2, 8, 16, 16]}
    assert data["outputs"] == [{"name": "y", **tensor, "offset": 0}]
    assert [(stage["index"], stage["shaves"]) for stage in data["stages"]] == [(0, 0), (1, 2)]
    tensor |= {"offset": 0, "dims_at": None}
    assert data["stages"][0]["injected"] == [
        {"type": "Copy", "code": 19, "shaves": 0, "parameters": {}, "multiply_adds": 0}
        | {
            "injected": [],
            "buffers": [
                {"role": "x", "location": "INPUT", "io_index": 0} | tensor,
                {"role": "y", "location": "BSS", "io_index": None} | tensor,
            ],
        }
    ]


def test_a_run_time_shape_shows_where_its_dims_are():
    y = sized_later(scratch(4, at=64), 8)
    blob = read(blob_of(record(activation.Exp(), scratch(4), y), bss_size=128).to_bytes())
    assert listing(blob).endswith("-> y=FP16[?] C @bss+64 dims@bss+8\n")
    assert listing(blob, addresses=False).splitlines()[1:] == [
        "version 6.0, batch 1, 2 SHAVEs, 4 CMX slices",
        "0 Exp x=FP16[4] C -> y=FP16[?] C",
    ]
    shown = summary(blob)["stages"][0]["buffers"][1]
    assert (shown["shape"], shown["dims_at"]["offset"]) == ([None], 8)


def test_floats_have_the_digits_of_a_float32():
    stage = activation.Clamp(-np.inf, float(np.float32(0.1)))
    assert stage_text(stage) == "Clamp(min=-inf, max=0.1)"
    assert summary(blob_of(record(stage)))["stages"][0]["parameters"] == {"min": "-inf", "max": 0.1}


@pytest.mark.parametrize(("end", "runs"), [(3, 2 * (1 + 3 + 1)), (4, 2 * 3)])
def test_multiply_adds_count_the_batch_and_each_iteration_of_a_sound_loop(end, runs):
    product = record(convolution.FC(), scratch(1, 7), scratch(1, 1), scratch(7))
    loop = record(LoopStart(3, 3, ())), product, record(LoopEnd(end, ()))
    assert summary(blob_of(product, *loop, product, batch=2))["multiply_adds"]["shaves"] == 7 * runs


def test_graphviz_gets_an_edge_for_each_tensor_that_is_read():
    text = to_dot(network())
    assert re.findall(r'n(\d) \[label="(.*?)\\n', text) == [
        *zip("01234", ["x", "0 NCE conv", "0 Copy", "1 Sum", "y"], strict=True)
    ]
    assert ["".join(edge) for edge in re.findall(r"n(\d) -> n(\d);", text)] == [
        *("01", "02", "13", "23", "34")
    ]


def test_a_run_time_shape_and_a_part_of_a_tensor_are_followed_too():
    later = sized_later(scratch(0, at=16))
    stages = [(scratch(2), later), (later, scratch(2, at=4)), (scratch(4), scratch(4, at=32))]
    blob = blob_of(*(record(activation.Exp(), *pair) for pair in stages), bss_size=64)
    assert [box.producers for box in boxes(blob)] == [[], [0], [1]]


def picture(blob):
    """The frame, each box's left, top, right and bottom, and each edge's four points."""
    root = ElementTree.fromstring(to_svg(blob))
    frame = np.array(root.get("viewBox").split(), float)
    assert float(root.get("width")) == frame[2]

    def numbers(text):
        return np.array(re.findall(r"-?[\d.]+", text), float).reshape(-1, 2)

    places = []
    for group in root.findall("{*}g[@transform]"):
        rect, ((x, y),) = group.find("{*}rect"), numbers(group.get("transform"))
        left, width, height = (float(rect.get(key)) for key in ("x", "width", "height"))
        places.append([x + left, y, x + left + width, y + height])
    return frame, np.array(places), [numbers(path.get("d")) for path in root.findall(".//{*}path")]


def test_edges_run_from_the_bottom_of_a_box_to_the_top_of_the_next():
    (left, top, width, height), places, edges = picture(network())
    middles = (places[:, 0] + places[:, 2]) / 2
    for (start, end), edge in zip([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)], edges, strict=True):
        assert edge[:, 0].tolist() == middles[[start, start, end, end]].tolist()
        assert edge[:, 1].tolist() == [places[start, 3], places[end, 1]] * 2
    assert (places[1, 2] < places[2, 0], middles.sum()) == (True, 0)
    assert places[:, 0].min() - left == left + width - places[:, 2].max() > 0
    assert places[:, 1].min() - top == top + height - places[:, 3].max() > 0


def test_an_edge_that_skips_a_box_bows_around_it():
    made = Handmade()
    x, middle = made.input((4,)), made.scratch((4,))
    made.add(activation.Exp(), x, middle)
    made.add(elementwise.Sum(), x, made.output((4,)), middle, ABSENT)
    _, places, edges = picture(made.blob())
    assert [bool((edge[1:3, 0] > places[1, 2]).all()) for edge in edges] == [0, 1, 0, 0]


def test_a_box_stands_below_the_one_that_it_reads():
    made = Handmade()
    first, second = (made.input((4,), name=name) for name in "ab")
    made.add(activation.Exp(), second, made.scratch((4,)))
    made.add(activation.Exp(), first, made.scratch((4,)))
    assert [len(set(edge[:, 0])) for edge in picture(made.blob())[2]] == [1, 1]
