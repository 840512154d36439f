"""`vpu run --draw`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vpu
from tests.support.models import onnx_model
from tests.unit.vpu.handmade import one_stage
from vpu.camera.heads import config_for
from vpu.cli import main
from vpu.containers.archive import write_archive
from vpu.containers.config import Head, HeadMetadata
from vpu.stages.activation import Sigmoid

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

OAK = {"device": "oak", "backend": "native", "scale": 255}


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    """One is black, and the other has a red square in the cell at row 2, column 5 of stride 8."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    pixels = np.zeros((640, 960, 3), np.uint8)
    Image.fromarray(pixels).save("in/dark.png")
    pixels[160:240, 400:480, 0] = 255
    Image.fromarray(pixels).save("in/red.png")


def finder_of_red():
    """Its outputs are depthai's already: a box of 2 cells to each side, where a cell is red."""
    lines, constants = [], {}
    for level, stride in enumerate((8, 16, 32), 1):
        weights = np.zeros((7, 3, stride, stride), np.float32)
        weights[[4, 6], 0] = 0.9 / stride**2
        constants[f"w{level}"] = weights
        lines.append(f"output{level}_yolov8 = Conv<strides=[{stride},{stride}]>(x, w{level}, b)")
    outputs = ", ".join(f"float[1,7,?,?] output{level}_yolov8" for level in (1, 2, 3))
    text = f"g (float[1,3,64,96] x) => ({outputs}) {{ {' '.join(lines)} }}"
    return onnx_model(text, b=np.float32([2, 2, 2, 2, 0, 0, 0]), **constants)


def test_boxes_are_drawn_where_they_are_in_the_file(capsys):
    vpu.compile_file(finder_of_red(), "m.blob", **OAK)
    assert main(["run", "m.blob", "--inputs", "in", "--draw", "drawn", "-o", "y.npz"]) == 0
    assert "dark.png: nothing\nred.png: class 1 0.90" in capsys.readouterr().out
    assert len(np.load("y.npz")["output1_yolov8"]) == 2
    assert not np.asarray(Image.open("drawn/dark.png")).any()
    rows, columns = np.nonzero(np.asarray(Image.open("drawn/red.png")).any(2))
    np.testing.assert_allclose([columns.min(), columns.max(), rows.max()], [280, 600, 360], atol=3)


def test_an_archive_gives_the_colour_order_and_the_names(capsys):
    body = "p = GlobalMaxPool(x) f = Flatten(p) y = Softmax(f)"
    model = onnx_model(f"g (float[1,3,64,96] x) => (float[1,3] y) {{ {body} }}")
    vpu.compile_file(model, "m.tar.xz", **OAK, bgr=True, classes=["blue", "green", "red"])
    assert main(["run", "m.tar.xz", "--inputs", "in/red.png", "--draw", "drawn"]) == 0
    assert "red.png: red 0.57" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("folder", "cause"), [("drawn", "does not know what"), ("in", "among the inputs")]
)
def test_a_refusal_leaves_no_drawings(capsys, folder, cause):
    model = onnx_model("g (float[1,3,64,96] x) => (float[1,3,64,96] y) { y = Neg(x) }")
    vpu.compile_file(model, "m.blob", **OAK)
    assert main(["run", "m.blob", "--inputs", "in", "--draw", folder]) == 2
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["in", "m.blob"]


@pytest.mark.parametrize(("names", "said"), [(["sky"], "sky"), (["land", "sea"], "sea")])
def test_one_mask_has_a_background_and_one_drawing_may_lie_beside_its_input(capsys, names, said):
    blob = one_stage(Sigmoid(), (1, 1, 16, 16))
    head = Head("SegmentationParser", HeadMetadata(classes=names))
    config = config_for(blob, "m", "m.blob", head, bgr=False)
    Path("m.tar").write_bytes(write_archive(config, blob.to_bytes(), ".tar"))
    np.save("x.npy", np.ones((1, 1, 16, 16)))
    assert main(["run", "m.tar", "--inputs", "x.npy", "--draw", "."]) == 0
    assert (f"x.npy: {said} 100%" in capsys.readouterr().out, Path("x.png").exists()) == (1, 1)
