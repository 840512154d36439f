"""Scripts that were written for blobconverter."""

import warnings
import zipfile

import numpy as np
import onnx
import pytest

import mo
import vpu
from mo.console import Notice
from tests.support.models import onnx_model
from vpu import blobconverter
from vpu.blob import read

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

PIXELS = {"x": np.full((1, 3, 4, 4), 255)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(blobconverter, "_defaults", blobconverter._defaults)
    blobconverter.set_defaults(backend="native")
    onnx.save(onnx_model("g (float[1,3,4,4] x) => (float[1,3,4,4] y) { y = Abs(x) }"), "net.onnx")


def result(path):
    return vpu.Simulator(path).run(PIXELS)["y"]


def test_the_defaults_are_blobconverters(tmp_path):
    with pytest.warns(Notice, match=r"subtract \[127.5, 127.5, 127.5\].*divide by \[255"):
        path = blobconverter.from_onnx(model="net.onnx")
    assert path == tmp_path / ".cache/blobconverter/net_openvino_2022.1_4shave.blob"
    blob = read(path)
    assert (blob.version, blob.shaves, blob.cmx_slices) == ((2022, 1), 4, 4)
    assert [port.descriptor.dtype.name for port in (*blob.inputs, *blob.outputs)] == ["U8", "FP16"]
    np.testing.assert_allclose(result(path), 0.5, atol=1e-3)


@pytest.mark.parametrize(
    "params", [["--scale 5"], ["--scale", "5"], ["--scale_values=[5, 5, 5]", "--data_type=FP16"]]
)
def test_arguments_and_new_defaults_apply(params):
    blobconverter.set_defaults(shaves=6, output_dir="out", version=blobconverter.Versions.v2021_4)
    path = blobconverter.from_onnx("net.onnx", "FP16", params, compile_params=[], use_cache=False)
    assert str(path) == "out/net_openvino_2021.4_6shave.blob"
    assert read(path).inputs[0].descriptor.dtype.name == "FP16"
    np.testing.assert_allclose(result(path), 51, atol=0.05)


def test_ir_gets_no_mean_and_its_weights_may_lie_elsewhere(tmp_path):
    mo.save_model(mo.convert_model("net.onnx", mean_values="[5,5,5]"), "ir/net.xml")
    (tmp_path / "ir/net.bin").rename("weights.bin")
    assert (result(blobconverter.from_openvino(xml="ir/net.xml", bin="weights.bin")) == 250).all()


def test_a_caffe_blob_is_named_after_the_prototxt(tmp_path):
    shape = "shape { dim: 1 dim: 3 dim: 4 dim: 4 }"
    (tmp_path / "deploy.prototxt").write_text(
        f'layer {{ name: "x" type: "Input" top: "x" input_param {{ {shape} }} }}\n'
        'layer { name: "y" type: "ReLU" bottom: "x" top: "y" }'
    )
    (tmp_path / "net.caffemodel").write_bytes(b"\x0a\x01n\xa2\x06\x03\x0a\x01y")
    path = blobconverter.from_caffe(proto="deploy.prototxt", model="net.caffemodel")
    assert path.name == "deploy_openvino_2022.1_4shave.blob"
    np.testing.assert_allclose(result(path), 0.5, atol=1e-3)


def test_the_ir_comes_in_a_zip():
    with zipfile.ZipFile(blobconverter.from_onnx("net.onnx", download_ir=True)) as archive:
        assert archive.namelist() == ["net.bin", "net.blob", "net.xml"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: blobconverter.from_zoo(name="mobilenet-ssd", shaves=6), "from_zoo needs the net"),
        (lambda: blobconverter.from_config("a", "a.yml"), "from_config needs the network"),
        (blobconverter.zoo_list, "zoo_list needs the network"),
        (lambda: blobconverter.from_onnx("https://example.com/m.onnx"), "m.onnx needs the net"),
        (lambda: blobconverter.from_onnx("net.onnx", dry=True), "dry needs the network"),
        (lambda: blobconverter.set_defaults(url="somewhere"), "url needs the network"),
        (lambda: blobconverter.from_onnx("net.onnx", version="2022.3_RVC3"), "2022.3_RVC3"),
        (lambda: blobconverter.from_onnx("net.onnx", compile_params=["-iop x:U8"]), "-iop"),
        (lambda: blobconverter.from_onnx("net.onnx", optimizer_params=["--scal=2"]), "--scal"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(call, cause):
    with pytest.raises(mo.ModelError, match=cause):
        call()


def field(number, *contents):
    content = b"".join(contents)
    return bytes([number << 3 | 2, len(content)]) + content


def frozen_relu():
    """A GraphDef with one float input of [1, 2, 4, 3]."""
    shape = field(7, *(field(2, bytes([8, size])) for size in (1, 2, 4, 3)))
    dtype, shape = (
        field(5, field(1, key), field(2, value))
        for key, value in ((b"dtype", b"\x30\x01"), (b"shape", shape))
    )
    x = field(1, field(1, b"x"), field(2, b"Placeholder"), dtype, shape)
    return x + field(1, field(1, b"y"), field(2, b"Relu"), field(3, b"x"))


@pytest.mark.parametrize(
    ("version", "params", "shape"),
    [
        ("2022.1", [], (1, 2, 4, 3)),
        ("2021.4", [], (1, 3, 2, 4)),
        ("2021.4", "--disable_nhwc_to_nchw", (1, 2, 4, 3)),
    ],
)
def test_tensorflow_s_tensors_were_nchw_before_2022(tmp_path, version, params, shape):
    (tmp_path / "net.pb").write_bytes(frozen_relu())
    blob = read(blobconverter.from_tf("net.pb", optimizer_params=params, version=version))
    assert [port.descriptor.shape for port in (*blob.inputs, *blob.outputs)] == [shape] * 2


def test_compile_params_choose_types_and_layouts_and_silence_keeps_the_warnings():
    params = ["-op fp32", "-il", "NHWC"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        blob = read(blobconverter.from_onnx("net.onnx", compile_params=params, silent=True))
    ports = [str(port.descriptor) for port in (*blob.inputs, *blob.outputs)]
    assert ports == ["FP16[1,3,4,4] NHWC", "FP32[1,3,4,4] NCHW"]
    assert ["as an empty list" in str(each.message) for each in caught] == [True]


@pytest.mark.parametrize("params", [None, ["--mean_values=[1,2,3]"]])
def test_a_default_mean_that_does_not_fit_is_blamed(params):
    onnx.save(onnx_model("g (float[1,2,4,4] x) => (float[1,2,4,4] y) { y = Abs(x) }"), "net.onnx")
    with pytest.raises(mo.ModelError) as refusal:
        blobconverter.from_onnx("net.onnx", optimizer_params=params)
    assert ("pass optimizer_params=[]" in str(refusal.value)) == (params is None)
