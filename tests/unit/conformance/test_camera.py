"""The check judges the file that goes to a camera, as depthai will feed and read it."""

import msgspec
import numpy as np
import pytest
from PIL import Image

import conformance
import mo
import vpu
from mo.builder import Builder
from tests.support import yolos
from tests.support.models import noise, onnx_model
from vpu.camera.yolo import find_yolo_head
from vpu.containers import open_blob
from vpu.containers.archive import write_archive

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

OAK = {"device": "oak", "backend": "native"}
MODEL = yolos.with_anchors(names=["a", "b", "c"])


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    blocks = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    Image.fromarray(blocks).resize((96, 64)).save(folder / "one.png")
    return folder


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "m.tar.xz"
    vpu.compile_file(MODEL, path, **OAK, scale=255, reverse_input_channels=True)
    return path


def check(model, images, **options):
    return conformance.check(model, images, levels=["vpu"], scale=255, **options)


@pytest.mark.parametrize(
    "model",
    [MODEL, yolos.without_anchors(points=(4, 3)), yolos.without_anchors(masks=4)],
    ids=["anchors", "pose", "masks"],
)
def test_device_judges_the_bytes_that_compile_gives(model, images):
    report = check(model, images, **OAK)
    blob = vpu.compile_model(model, **OAK, scale=255)
    assert report.passed
    assert "matched" in str(report)
    assert report.blob.to_bytes() == blob.to_bytes()
    assert check(model, images, blob=blob).passed


def test_an_nhwc_model_is_checked_on_its_own_tensors():
    signature = "g (float[1,8,12,3] x) => (float[1,4,8,12] y)"
    body = "t = Transpose<perm=[0,3,1,2]>(x) y = Conv(t, w)"
    model = onnx_model(f"{signature} {{ {body} }}", w=noise(4, 3, 1, 1))
    pixels = {"x": np.random.default_rng(0).integers(0, 256, (1, 8, 12, 3))}
    report = check(model, pixels, **OAK, repair=True)
    assert report.passed
    assert report.blob.inputs[0].descriptor.shape == (1, 3, 8, 12)
    assert check(model, None, **OAK).passed


def test_an_int8_image_is_the_camera_s_bytes_minus_128(images):
    model = onnx_model("g (int8[1,64,96,3] x) => (float[1,64,96,3] y) { y = Cast<to=1>(x) }")
    report = conformance.check(model, images, levels=["vpu"], **OAK)
    pixels = np.asarray(Image.open(images / "one.png"))[None]
    got = vpu.Simulator(report.blob).run({"x": pixels.transpose(0, 3, 1, 2)})["y"]
    assert report.passed
    assert report.blob.inputs[0].descriptor.dtype.name == "U8"
    np.testing.assert_array_equal(got, pixels - 128.0)


@pytest.mark.parametrize("options", [{}, {"reverse_input_channels": True, "shaves": 3}])
def test_an_archive_is_fed_and_decoded_as_its_config_says(archive, images, options):
    report = check(MODEL, images, blob=archive, **options)
    assert report.passed
    assert report.blob.shaves == options.get("shaves", 8)
    assert "the blob's outputs are decoded as the archive tells depthai to" in report.notes


def tampered(archive, change):
    opened = open_blob(archive)
    config = msgspec.to_builtins(opened.config)
    change(config["model"])
    config = msgspec.convert(config, type(opened.config))
    return write_archive(config, opened.superblob.to_bytes(), ".tar")


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["heads"][0]["metadata"]["anchors"].reverse(),
        lambda model: model["heads"][0]["metadata"].update(subtype="yolov3"),
        lambda model: model["inputs"][0]["preprocessing"].update(dai_type="RGB888p"),
    ],
    ids=["anchors", "subtype", "colours"],
)
def test_a_config_that_would_mislead_depthai_fails(archive, images, change):
    assert not check(MODEL, images, blob=tampered(archive, change)).passed


def stating(**fields):
    return lambda model: model["heads"][0]["metadata"].update(fields)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (stating(strides=[8, 16]), "2 strides, but 3 YOLO outputs"),
        (stating(classes=["a", "b"], n_classes=2), r"as \[1,21,8,12\]"),
        (stating(classes=["a", "c", "b"]), '"b" would be called "c"'),
    ],
)
def test_a_config_that_contradicts_its_blob_or_the_model_is_refused(archive, images, change, cause):
    with pytest.raises(mo.ModelError, match=cause):
        check(MODEL, images, blob=tampered(archive, change))


def test_damage_to_the_blob_for_another_count_is_refused(archive, images):
    data = bytearray(open_blob(archive).superblob.to_bytes())
    data[-30] ^= 255
    with pytest.raises(mo.ModelError, match="the patch for 16 SHAVEs"):
        check(MODEL, images, blob=bytes(data))


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda model: model.update(heads=[]), "no YOLO head"),
        (lambda model: model["inputs"][0]["preprocessing"].update(scale=[9] * 3), "does not apply"),
        (stating(classes=["x", "y", "z"]), "names are not the model's"),
        (stating(anchors=[*yolos.ANCHORS[:2], yolos.ANCHORS[3]]), "which are 10.5, 13, 16"),
    ],
)
def test_a_doubtful_config_draws_a_warning(archive, images, change, warning):
    assert warning in str(check(MODEL, images, blob=tampered(archive, change)).warnings[0].message)


def test_a_colour_order_that_nothing_tests_draws_a_warning(archive):
    blob = tampered(
        archive, lambda model: model["inputs"][0]["preprocessing"].update(dai_type="RGB888p")
    )
    pixels = {"images": np.random.default_rng(0).integers(0, 256, (1, 3, 64, 96))}
    for given, is_warned in ((blob, True), (archive, False)):
        report = check(MODEL, pixels, blob=given, reverse_input_channels=True)
        assert ("test the colour order" in str(report)) == is_warned


def test_an_input_that_is_no_frame_has_no_colour_order(images, tmp_path):
    vpu.compile_file(MODEL, tmp_path / "m.tar", scale=255, bgr=True)
    assert check(MODEL, images, blob=tmp_path / "m.tar", bgr=True).passed


def test_a_classifier_whose_head_would_skip_the_softmax_draws_a_warning(images, tmp_path):
    body = "c = Conv(x, w) p = GlobalAveragePool(c) f = Flatten(p) y = Gemm(f, m)"
    signature = "g (float[1,3,16,16] x) => (float[1,2] y)"
    model, path = (
        onnx_model(f"{signature} {{ {body} }}", w=noise(4, 3, 1, 1), m=noise(4, 2)),
        tmp_path / "m.tar",
    )
    vpu.compile_file(model, path, **OAK, scale=255)
    assert "is_softmax" not in str(check(model, images, blob=path))
    assert "is_softmax" in str(check(model, images, blob=tampered(path, stating(is_softmax=True))))


def test_a_forgotten_scale_is_noted(images):
    assert "add --scale 255" in str(conformance.check(MODEL, images, levels=["vpu"], **OAK))


def test_a_wrong_best_score_channel_fails(images):
    """depthai reads no further in a cell where that channel is low."""
    model = yolos.without_anchors()
    graph = find_yolo_head(mo.convert_model(model, scale=255)).graph
    b, gate = Builder(), np.float32([1, 1, 1, 1, 0.5, 1, 1, 1]).reshape(1, 8, 1, 1)
    dimmed = graph.with_outputs({name: b.mul(y, gate) for name, y in graph.outputs.items()})
    assert check(model, images, blob=vpu.compile_model(graph, ip="U8")).passed
    assert not check(model, images, blob=vpu.compile_model(dimmed, ip="U8")).passed
