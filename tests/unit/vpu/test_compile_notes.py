"""What `vpu compile` says that it chose, and the options that it says have no effect."""

import lzma
import tarfile
from pathlib import Path

import onnx
import pytest

import mo
import vpu
from tests.support import yolos
from tests.support.models import noise, onnx_model
from vpu import package
from vpu.camera.yolo import find_yolo_head, head_notes
from vpu.cli import main
from vpu.containers import archive, open_blob
from vpu.containers.superblob import Superblob, is_superblob

OAK = "--device oak --backend native"


def model(channels=3):
    return onnx_model(f"g (float[1,{channels},16,16] x) => (float[?,?,?,?] y) {{ y = Neg(x) }}")


@pytest.fixture(autouse=True)
def one_blob_for_each_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        package, "superblob", lambda made: Superblob(made.blob.to_bytes(), (b"",) * 16).to_bytes()
    )
    Path("names.txt").write_text("a\nb\n")


def said(source, flags, capsys):
    """The lines about the device and the head, and the notes."""
    onnx.save(source, "m.onnx")
    assert main(["compile", "m.onnx", *flags.split()]) == 0
    out, err = capsys.readouterr()
    lines = (line.split(None, 1) for line in out.splitlines() if " " in line.strip())
    keys = "device", "blobs", "colours", "head", "anchors"
    return {key.rstrip(":"): text for key, text in lines if key.rstrip(":") in keys}, err


RGB = {"colours": "RGB; use --bgr if the model takes BGR"}
BLOBS = {"blobs": "for 1 to 16 SHAVEs; depthai loads 8 by default, and the figures above are for 6"}
NO_HEAD = {"head": "none: the pipeline gets the tensors as they are"}
ONE, ALL = ({"device": f"oak: --ip U8 --op FP16{more}"} for more in (" --shaves 6", ""))


@pytest.mark.parametrize(
    ("channels", "flags", "lines", "note"),
    [
        (3, "--ip U8 --op FP16", {}, ""),
        (3, OAK, ONE | RGB, ""),
        (1, OAK, ONE, ""),
        (3, f"{OAK} --bgr -o m.superblob", ALL | BLOBS | {"colours": "BGR"}, ""),
        (3, f"{OAK} --shaves 3 -o m.tar", ALL | BLOBS | RGB | NO_HEAD, "--shaves has no effect"),
        (1, f"{OAK} --classes names.txt", ONE, "--classes has no effect: only an NN Archive"),
        (1, f"{OAK} --inputs names.txt", ONE, "--inputs has no effect without --repair"),
        (
            1,
            f"{OAK} --classes names.txt --head none -o m.tar",
            ALL | BLOBS | NO_HEAD,
            "--classes has no effect, since the archive has no head",
        ),
        (
            3,
            "--op FP16 -o m.tar",
            {"blobs": BLOBS["blobs"].replace("for 6", "for 7")} | RGB | NO_HEAD,
            'on an OAK camera, "x" is FP32, but a camera\'s frames are bytes',
        ),
    ],
)
def test_the_command_says_what_a_pipeline_must_know(capsys, channels, flags, lines, note):
    found, notes = said(model(channels), flags, capsys)
    assert (found, note in notes, notes.count("\n")) == (lines, True, bool(note))


def test_a_blob_with_depthai_s_head_comes_with_its_anchors(capsys):
    found, _ = said(yolos.with_anchors((16, 16), 1, strides=(8,)), f"{OAK} --scale 255", capsys)
    assert found["head"] == "YOLO, subtype yolov5, 1 class"
    assert found["anchors"] == "10.5, 13, 16, 30, 33, 23"


def written(name):
    vpu.compile_file(model(), name, device="oak", backend="native")
    return Path(name).read_bytes()


def test_each_kind_of_archive_holds_the_same_files_and_no_date():
    plain, zipped = written("m.tar"), written("m.tar.gz")
    assert lzma.decompress(written("m.tar.xz")) == plain
    assert (zipped[:2], zipped[4:8], plain[257:262]) == (b"\x1f\x8b", bytes(4), b"ustar")
    assert open_blob(zipped).config == open_blob(plain).config


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("MAX_MEMBERS", "more than 1 members"),
        ("MAX_BYTES", "unpacks to"),
        ("MAX_CONFIG_BYTES", "; the limit"),
    ],
)
def test_an_archive_may_reach_each_limit_but_not_pass_it(monkeypatch, limit, words):
    data = written("m.tar")
    with tarfile.open("m.tar") as tar:
        sizes = {"MAX_MEMBERS": 2, "MAX_BYTES": len(data), "MAX_CONFIG_BYTES": tar.next().size}
    monkeypatch.setattr(archive, limit, sizes[limit])
    assert open_blob(data).config.model.metadata.path == "g.superblob"
    monkeypatch.setattr(archive, limit, sizes[limit] - 1)
    with pytest.raises(mo.ModelError, match=words):
        open_blob(data)


def test_a_superblob_is_known_by_its_first_blob_or_by_its_name():
    data = written("m.superblob")
    assert [is_superblob(x) for x in (data, b"x" + data[1:], bytes(len(data)))] == [1, 0, 0]
    assert Superblob.read(bytes(136)) == Superblob(b"", (b"",) * 16)
    Path("m.superblob").write_bytes(data[:135])
    with pytest.raises(mo.ModelError, match="header takes 136 bytes, but it has 135"):
        open_blob("m.superblob")


def two_levels(ending, outputs="y"):
    results = ", ".join(f"float {name}" for name in outputs.split())
    text = f"""g (float[1,3,8,8] x) => ({results}) {{
        a = Conv<strides=[4,4]>(x, w) b = Conv<strides=[8,8]>(x, w)
        p = Flatten(a) q = Flatten(b) j = Concat<axis=1>(p, q) {ending} }}"""
    source = onnx_model(text, w=noise(4, 3, 1, 1), k=[2])
    for output in source.graph.output:
        output.type.Clear()
    return mo.convert_model(source)


@pytest.mark.parametrize(
    ("ending", "outputs", "reason"),
    [
        ("y = Tanh(j)", "y", "it is not a YOLO head that depthai decodes"),
        ("y = Tanh(j) z = Tanh(x)", "y z", "it is not a YOLO head that depthai decodes"),
        ("y = Tanh(p)", "y", None),
        ("y, i = TopK(j, k)", "y", "it selects its own boxes"),
        ("y = Unsqueeze(a, k) z = Unsqueeze(b, k)", "y z", "it holds no anchors"),
        ("y = Unsqueeze(a, k) z = Tanh(b)", "y z", "it is not a YOLO head"),
        ("a_yolov8 = Tanh(j)", "a_yolov8", None),
    ],
)
def test_a_head_that_is_much_like_a_yolo_s_is_told_why_it_stays(ending, outputs, reason):
    notes = head_notes(two_levels(ending, outputs), None)
    assert [f"for you to decode: {reason}" in note for note in notes] == [True] * bool(reason)


def test_an_output_beside_the_head_is_noted():
    graph = mo.convert_model(yolos.without_anchors((32, 32), bins=1))
    assert head_notes(graph, find_yolo_head(graph)) == []
    graph = graph.with_outputs({**graph.outputs, "more": graph.inputs["images"]})
    assert head_notes(graph, find_yolo_head(graph)) == [
        'depthai\'s parser does not read "more"; --output leaves it out'
    ]
