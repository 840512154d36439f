"""What a check says of a given file before it runs it."""

import numpy as np
import pytest
from PIL import Image

import mo
import vpu
from conformance.checking.given import are_images
from mo import ops
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support import yolos
from tests.support.checking import blob_of, checked, setup_of, untyped
from tests.support.models import noise
from vpu.camera.heads import config_for
from vpu.containers.archive import write_archive
from vpu.containers.config import Head, HeadMetadata

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")


def adopted(graph, parser=None, is_bgr=False, data=None, options=None, **metadata):
    """The check's setup for an archive of the graph with this head."""
    blob = vpu.compile_model(graph, op="FP16", ip="U8" if len(graph.inputs) == 1 else "FP16")
    head = parser and Head(parser, HeadMetadata(**metadata))
    archive = write_archive(config_for(blob, "m", "m.blob", head, is_bgr), blob.to_bytes(), ".tar")
    return setup_of(graph, data, blob=archive, **options or {})


def detector():
    b = Builder()
    inputs = [b.parameter(f"x{size}", TensorType(DType.f32, (1, size))) for size in (8, 6)]
    op = ops.DetectionOutput(num_classes=3, keep_top_k=[2], nms_threshold=0.5, normalized=True)
    return b.graph({"y": b(op, *inputs, np.ones((1, 2, 8), "f"))})


@pytest.mark.parametrize(
    ("count", "warnings"),
    [
        (None, []),
        (3, []),
        (2, ["the archive has 2 classes, and the model 3; the background may need a name"]),
    ],
)
def test_a_detector_s_archive_may_leave_out_the_background(count, warnings):
    assert adopted(detector(), "SSD", n_classes=count).warnings == warnings


@pytest.mark.parametrize("count", [1, 4])
def test_another_number_of_classes_is_refused(count):
    with pytest.raises(mo.ModelError, match=f"does not fit the model: it has {count} classes"):
        adopted(detector(), "SSD", n_classes=count)


def classifier(last="Identity", classes=4):
    body = f"p = GlobalMaxPool(x) f = Flatten(p) m = MatMul(f, w) y = {last}(m)"
    return mo.convert_model(untyped(body, (1, 3, 16, 16), w=noise(3, classes)))


@pytest.mark.parametrize(
    ("last", "parser", "stated", "kind"),
    [
        ("Identity", "ClassificationParser", None, "logits"),
        ("Identity", "ClassificationParser", False, None),
        ("Softmax", "ClassificationParser", False, "probabilities"),
        ("Softmax", "ClassificationParser", None, None),
        ("Softmax", "EmbeddingsParser", False, None),
    ],
)
def test_a_classifier_s_head_must_know_what_it_reads(last, parser, stated, kind):
    setup = adopted(classifier(last), parser, is_softmax=stated, classes=list("abcd"))
    warning = f"the archive's is_softmax does not fit the model, which gives {kind}"
    assert setup.warnings == ([warning] if kind else [])


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (16, 16)).save(tmp_path / "black.png")
    (tmp_path / "README").write_text("one image")
    return tmp_path


WANTS_BGR = "the archive asks for BGR frames, but the model is fed RGB (--bgr feeds it BGR)"
WANTS_RGB = "the archive asks for RGB frames, but the options say that the blob takes BGR"


@pytest.mark.parametrize(
    ("is_bgr", "bgr", "told"),
    [(True, False, [WANTS_BGR]), (False, True, [WANTS_RGB]), (True, True, [])],
)
def test_another_colour_order_is_run_on_images_and_a_warning_otherwise(is_bgr, bgr, told, folder):
    on_images, without = (
        adopted(classifier(), None, is_bgr, data, {"bgr": bgr}) for data in (folder, None)
    )
    assert (on_images.notes, on_images.warnings, without.notes) == (told, [], [])
    assert without.warnings == [f"{t}; only images in --inputs test the colour order" for t in told]
    assert [s.runner.reverses_colours for s in (on_images, without)] == [bool(told), False]


def test_which_data_are_images(folder):
    (folder / "tensors").mkdir()
    np.save(folder / "tensors" / "x.npy", np.ones(1))
    given = folder, folder / "black.png", folder / "tensors", folder / "missing.png", {"x": 1}
    assert list(map(are_images, given)) == [True, True, False, False, False]


def test_a_bare_blob_with_depthai_s_outputs_is_decoded_as_the_model_does():
    graph = mo.convert_model(yolos.without_anchors((32, 32), bins=1, masks=2))
    blob = vpu.compile_model(graph, device="oak", backend="native")
    setup = setup_of(graph, blob=blob)
    assert setup.notes == ["the outputs are decoded with the model's own anchors and strides"]
    with pytest.raises(mo.ModelError, match="has depthai's YOLO head, but the model's own"):
        setup_of(untyped("y = Abs(x)", (1, 3, 32, 32)), blob=blob)


def test_an_output_that_is_only_called_yolo_is_not_decoded():
    blob = blob_of("y_yolo = Abs(x)", [1, 2], "y_yolo")
    assert checked(untyped("y_yolo = Abs(x)", (2,), "y_yolo"), {"x": [1, 2]}, blob=blob).passed


def test_the_blob_fixes_the_sizes_that_the_model_leaves_free():
    setup = setup_of(untyped("y = Abs(x)", (1, "N")), blob=blob_of("y = Abs(x)", np.ones((1, 5))))
    assert setup.cases[0].load().inputs["x"].shape == setup.runner.graph.inputs["x"].shape == (1, 5)


def test_a_superblob_takes_the_shaves_and_a_camera_is_warned_of(tmp_path):
    model = untyped("y = Abs(x)", (1, 3, 16, 16))
    vpu.compile_file(model, tmp_path / "m.superblob", ip="FP16", op="FP32")
    notes = setup_of(model, blob=tmp_path / "m.superblob", shaves=16, device="oak").notes
    assert notes == [
        "this is the blob for 16 SHAVEs (--shaves)",
        'depthai 2 reads the FP32 output "y" as an empty list; use --op FP16',
        '"x" is FP16, but a camera\'s frames are bytes; use --ip U8',
    ]
