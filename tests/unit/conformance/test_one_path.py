"""The check builds what `vpu compile` builds, and does no work twice."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import conformance
import mo
import vpu
from conformance.checking.reduce import reduce
from mo.rewrite import BITS, Pat, rule
from mo.target import myriad
from tests.support.checking import counted
from tests.support.hazards import HAZARDS, Net, healthy

EXAMPLE = Path(__file__).parents[3] / "examples" / "guarded_model"


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
def test_a_repaired_check_judges_the_blob_that_compile_gives_on_any_silicon():
    net = Net()
    x = net.input("x", net.pixels(1, 16, 8, 8))
    for gain in (1 / 16, 1 / 16, 1 / 16, 1 / 16, 1 / 4, 1024, 256):
        x = net.Relu(net.conv(x, 16, gain))
    model = net.model(x)
    compiled = vpu.compile_model(model, repair=True, inputs=net.data).to_bytes()
    report = conformance.check(model, net.data, repair=True, silicon="harsh")
    assert report.blob.to_bytes() == compiled


@pytest.mark.parametrize("options", [{"interleave_in": True}, {"scales": {"relu_out": 4}}])
def test_every_compile_option_reaches_the_check(options):
    net = Net()
    model = net.model(healthy(net))
    blob = conformance.assert_conforms(model, net.data, **options).blob.to_bytes()
    assert blob == vpu.compile_model(model, **options).to_bytes()
    assert blob != vpu.compile_model(model).to_bytes()


def test_compile_flags_reach_the_command(run, sound):
    assert run("check", "--input_model", *sound, "--interleave-in", "--levels", "ir, vpu")[0] == 0


def test_reduce_never_overwrites_its_input(run, broken):
    mo.save_model(mo.convert_model(broken[0]), "r/model.txt")
    before = Path("r/model.txt").read_bytes()
    assert run("reduce", "r/model.txt", *broken[1:], "-o", "r")[0] == 2
    assert Path("r/model.txt").read_bytes() == before


def test_blame_rounds_constants_as_the_compiler_does():
    net = Net()
    model = net.model(net.Log(net.Add(net.input("x", net.normal(1, 8)), 2e6, name="shift")))
    culprit = conformance.check(model, net.data).culprit
    assert (culprit.node, "saturates" in culprit.detail) == ("shift", True)


def test_blame_names_a_lowering_rule(monkeypatch):
    @rule(Pat(mo.ops.Relu, "x"), keeps=BITS)
    def relu_as_abs(b, x):
        return b(mo.ops.Abs(), x)

    monkeypatch.setattr(myriad, "RULES", (relu_as_abs, *myriad.RULES))
    net = Net()
    culprit = conformance.check(net.model(healthy(net)), net.data).culprit
    assert (culprit.level, culprit.op, culprit.rule) == ("vpu", "Relu", "relu_as_abs")


def test_a_passing_check_decodes_an_image_once(tmp_path, monkeypatch):
    Image.fromarray(np.full((8, 8, 3), 2, np.uint8)).save(tmp_path / "dark.png")
    opened = counted(monkeypatch, Image, "open")
    conformance.assert_conforms(HAZARDS["soft_sign_of_pixels"].made()[0], tmp_path / "dark.png")
    assert len(opened) == 1


def test_reduce_only_looks_for_the_culprit_of_each_candidate(monkeypatch):
    runs = counted(monkeypatch, vpu.Simulator, "run")
    reduce(EXAMPLE / "embedder.onnx", EXAMPLE / "pictures")
    assert len(runs) < 40
