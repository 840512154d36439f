"""vpu run, vpu inspect and vpu verify."""

import dataclasses
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from mo import ModelError
from tests.unit.vpu.handmade import Handmade, one_stage, small_network
from vpu.blob.diagram import boxes, to_dot
from vpu.blob.listing import listing
from vpu.cli import main
from vpu.run import folder
from vpu.run.results import save_many
from vpu.stages import activation, movement, sequence


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one_stage(activation.Power(scale=1000), (2,)).save("gain.blob")
    small_network().save("net.blob")
    (tmp_path / "inputs").mkdir()
    for number in range(4):
        np.save(f"inputs/{number}.npy", [number, -1.0])


def vpu(line):
    return main(line.split())


def test_run_writes_the_outputs_by_name():
    assert vpu("run gain.blob --inputs inputs/2.npy -o out.npz") == 0
    assert np.load("out.npz")["y"].tolist() == [2000, -1000]


def test_run_takes_the_silicon_options_and_notes_overflow(capsys):
    np.savez("large.npz", x=[100.0, 1.0])
    assert vpu("run gain.blob --inputs large.npz -o out.npz --saturate") == 0
    assert np.load("out.npz")["y"].tolist() == [65504, 1000]
    assert vpu("run gain.blob --inputs large.npz --trace --save-trace trace.npz") == 0
    printed = capsys.readouterr()
    assert "1 inf or NaN" in printed.err
    row = next(line for line in printed.out.splitlines() if line.startswith("0:Power:y"))
    assert row.split()[2:] == ["1000", "1000", "1", "0", "0"]
    assert np.load("trace.npz")["0:Power:x"].tolist() == [100, 1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_gives_one_file_for_each_input(jobs):
    assert vpu(f"run gain.blob --inputs inputs -o deep/results --jobs {jobs}") == 0
    assert [np.load(f"deep/results/{n}.npz")["y"][0] for n in range(4)] == [0, 1000, 2000, 3000]


def test_a_folder_can_be_stacked_in_one_file():
    assert vpu("run gain.blob --inputs inputs -o all.npz") == 0
    assert np.load("all.npz")["y"][:, 0].tolist() == [0, 1000, 2000, 3000]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_leaves_nothing_behind(tmp_path, capsys, jobs):
    np.save("inputs/3.npy", [1.0])
    before = set(tmp_path.rglob("*"))
    assert vpu(f"run gain.blob --inputs inputs -o results --jobs {jobs}") == 2
    assert "3.npy" in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run gain.blob --inputs inputs/0.npy --trace 5", "names no stages"),
        ("run net.blob --inputs inputs/0.npy --trace 6", "give numbers or ranges in 0-5"),
        ("run net.blob --inputs inputs/0.npy --trace 3-2", '"3-2" names no stages'),
        ("run net.blob --inputs inputs/0.npy --trace 1,2-x", '"2-x" names no stages'),
        ("run gain.blob --inputs inputs", "a folder of inputs needs -o or --draw"),
        ("run gain.blob --inputs inputs -o out --trace", "cannot be traced"),
        ("run gain.blob --inputs inputs --draw out", "--draw needs a blob that takes an image"),
        ("run gain.blob --inputs inputs -o inputs", "among the inputs"),
        ("run inputs/0.npy --inputs inputs/0.npy", "not a Myriad X blob"),
        ("inspect net.blob --graph net.jpg", ".svg or .dot"),
        ("verify missing.blob", "cannot read"),
    ],
)
def test_bad_input_exits_2(capsys, line, cause):
    assert vpu(line) == 2
    assert cause in capsys.readouterr().err


def test_inspect_gives_versioned_json(capsys):
    assert vpu("inspect net.blob --json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["format_version"] == 1
    assert summary["inputs"][0]["shape"] == [1, 4, 6, 6]
    assert summary["multiply_adds"] == {"engine": 4 * 36 * 4 * 9, "shaves": 0}
    assert summary["memory"]["cmx_used"] == 2 * 4 * 6 * 16
    assert summary["stages"][4]["parameters"] == {"axis": 2}


def test_the_listing_is_stable():
    assert listing("gain.blob") == (
        "blob listing 1\n"
        "version 6.0, batch 1, 2 SHAVEs, 4 CMX slices, 0 bytes of BSS\n"
        'input0 "x": FP16[2] C\n'
        'output0 "y": FP16[2] C\n'
        "0 Power(bias=0, scale=1000, power=1) x=FP16[2] C @input0+0 -> y=FP16[2] C @output0+0\n"
    )


def test_the_graph_follows_the_data():
    assert [box.producers for box in boxes(small_network())] == [[], *([n] for n in range(7))]


def test_names_stay_text(capsys):
    name = '<b a="1">&\\\x1b'
    blob = small_network(name)
    blob.save("odd.blob")
    assert vpu("inspect odd.blob --graph odd.svg") == 0
    assert "\x1b" not in capsys.readouterr().out
    assert '<b a="1">&\\\\x1b' in list(ElementTree.parse("odd.svg").getroot().itertext())
    assert r'label="<b a=\"1\">&amp;\\\\x1b\n' in to_dot(blob)


def test_verify_exits_by_what_it_finds(tmp_path, capsys):
    assert vpu("verify net.blob") == 0
    dataclasses.replace(small_network(), bss_size=64).save("small.blob")
    assert vpu("verify small.blob") == 1
    assert "fault: stage 2 (Copy): y leaves its arena" in capsys.readouterr().out
    (tmp_path / "cut.blob").write_bytes((tmp_path / "net.blob").read_bytes()[:500])
    assert vpu("verify cut.blob") == 2


def test_run_prints_the_range_of_each_output_and_of_each_traced_stage(capsys):
    np.save("nothing.npy", [np.nan] * 2)
    assert vpu("run gain.blob --inputs inputs/2.npy --trace") == 0
    assert vpu("run gain.blob --inputs nothing.npy --save-trace trace.npz") == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "stage output min max inf nan underflow",
        "0:Power:y float16[2] -1000 2000 0 0 0",
        '"y": float16[2], from -1000 to 2000',
        '"y": float16[2], from - to -',
    ]


@pytest.mark.parametrize(("stages", "traced"), [("0,2-3", "023"), ("4-", "45"), ("5", "5")])
def test_only_the_stages_that_are_asked_for_are_traced(stages, traced):
    np.save("x.npy", np.ones((1, 4, 6, 6), np.uint8))
    assert vpu(f"run net.blob --inputs x.npy --trace {stages} --save-trace trace.npz") == 0
    assert {key[0] for key in np.load("trace.npz")} == {*traced}


def test_a_trace_tells_items_and_iterations_apart():
    made = Handmade()
    made.add(sequence.LoopStart(2, 3, ()))
    made.add(movement.Copy(), made.input((1,)), made.output((1,)))
    made.add(sequence.LoopEnd(2, ()))
    made.blob(batch=2).save("loop.blob")
    assert vpu("run loop.blob --inputs inputs/2.npy --trace 1 --save-trace trace.npz") == 0
    assert {key: y.item() for key, y in np.load("trace.npz").items() if key.endswith("y")} == {
        "1:Copy:y": 2,
        "1:Copy:iteration1:y": 2,
        "1:Copy:item1:y": -1,
        "1:Copy:item1:iteration1:y": -1,
    }


def test_an_npy_file_takes_one_output_and_a_stack_names_its_files(capsys):
    assert vpu("run gain.blob --inputs inputs -o all.NPY") == 0
    assert vpu("run gain.blob --inputs inputs/1.npy -o one.npy") == 0
    assert np.load("all.NPY")[1].tolist() == np.load("one.npy").tolist() == [1000, -1000]
    made = Handmade()
    x = made.input((2,))
    for name in ("y", "file_names"):
        made.add(movement.Copy(), x, made.output((2,), name=name))
    made.blob().save("two.blob")
    assert vpu("run two.blob --inputs inputs -o all.npy") == 2
    assert vpu("run two.blob --inputs inputs -o all.npz") == 0
    printed = capsys.readouterr()
    assert 'holds one tensor, but the outputs are "y", "file_names"' in printed.err
    assert printed.out.endswith("ran 4 files into all.npz\n")
    assert np.load("all.npz")["_file_names"].tolist() == [f"{n}.npy" for n in range(4)]


def test_results_of_different_shapes_are_not_stacked():
    with pytest.raises(ModelError, match='b: the shape of "y" differs from that of the first'):
        save_many("all.npz", [Path("a"), Path("b")], [{"y": np.ones(n)} for n in (1, 2)])
    assert not Path("all.npz").exists()


def test_verify_prints_warnings_then_faults_then_the_counts(capsys):
    blob = one_stage(activation.Convert(scale=2))
    blob.save("odd.blob")
    dataclasses.replace(blob, cmx_slices=20).save("bad.blob")
    assert (vpu("verify odd.blob"), vpu("verify bad.blob")) == (0, 1)
    assert [line[:54] for line in capsys.readouterr().out.splitlines()] == [
        "warning: stage 0 (Convert): Intel's compiler is not kn",
        "odd.blob: ok (stages: 1, faults: 0, warnings: 1)",
        "warning: stage 0 (Convert): Intel's compiler is not kn",
        "fault: header: cmx_slices is 20, outside 2 (one for ea",
        "bad.blob: FAILED (stages: 1, faults: 1, warnings: 1)",
    ]


@pytest.mark.parametrize(
    ("worth", "cores", "workers"), [(0, 2, [2]), (0, 9, [3]), (0, 1, []), (1e9, 9, [])]
)
def test_only_slow_files_are_shared_among_the_cores(monkeypatch, worth, cores, workers):
    asked = []

    def in_one_process(prepare, paths, count, hint):
        asked.append(count)
        return map(prepare(), paths)

    monkeypatch.setattr(folder, "in_processes", in_one_process)
    monkeypatch.setattr(folder, "core_count", lambda: cores)
    monkeypatch.setattr(folder, "_SECONDS_WORTH_SHARING", worth)
    assert vpu("run gain.blob --inputs inputs -o all.npz") == 0
    assert (asked, np.load("all.npz")["y"][:, 0].tolist()) == (workers, [0, 1000, 2000, 3000])
