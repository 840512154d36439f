"""Superblobs and NN Archives: what is written, and what is said of those that are wrong."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import struct
import tarfile
from pathlib import Path

import bsdiff4
import numpy as np
import onnx
import pytest

import conformance
import mo
import vpu
from tests.support import segmenters, yolos
from tests.support.models import noise, onnx_model
from vpu import package
from vpu.camera.classes import read_classes
from vpu.camera.yolo import find_yolo_head
from vpu.cli import main
from vpu.containers import archive, open_blob

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

OAK = {"device": "oak", "backend": "native", "scale": 255}
NAMES = ["cat", 'a "dog"', "Käfer"]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "m.tar.xz"
    vpu.compile_file(yolos.with_anchors(names=NAMES), path, **OAK)
    return path.read_bytes()


@pytest.fixture
def members(packed):
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        config = json.load(tar.extractfile("config.json"))
        return config, tar.extractfile(config["model"]["metadata"]["path"]).read()


@pytest.fixture
def said(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        got = main(line.split())
        text = "".join(capsys.readouterr())
        assert got == status, text
        assert "bug in mo-vpu" not in text
        return text

    return run


def tar_of(*files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files:
            member = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def repacked(config, model):
    files = (
        ("config.json", json.dumps(config).encode()),
        (config["model"]["metadata"]["path"], model),
    )
    Path("m.tar").write_bytes(tar_of(*files))


def parts_of(superblob):
    ends = np.cumsum([136, *struct.unpack_from(">17Q", superblob)])
    assert ends[-1] == len(superblob)
    return [superblob[start:end] for start, end in itertools.pairwise(ends)]


def joined(parts):
    return struct.pack(">17Q", *map(len, parts)) + b"".join(parts)


def test_bsdiff_turns_the_base_into_the_blob_for_each_count(members):
    base, *patches = parts_of(members[1])
    assert [index + 1 for index, patch in enumerate(patches) if not patch] == [8]
    for shaves, patch in enumerate(patches, 1):
        blob = vpu.compile_model(yolos.with_anchors(), shaves=shaves, **OAK).to_bytes()
        assert (bsdiff4.patch(base, patch) if patch else base) == blob


def test_patches_by_bsdiff_are_read(members):
    base, *patches = parts_of(members[1])
    blob = bsdiff4.patch(base, patches[0])
    theirs = joined([base, bsdiff4.diff(base, blob), *patches[1:]])
    assert open_blob(theirs, 1).blob.to_bytes() == blob


@pytest.mark.parametrize("seconds", [0, 1e9], ids=["several processes", "one process"])
def test_the_same_model_gives_the_same_bytes(packed, tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(package, "_SECONDS_WORTH_SHARING", seconds)
    vpu.compile_file(yolos.with_anchors(names=NAMES), tmp_path / "other.tar.xz", **OAK)
    assert (tmp_path / "other.tar.xz").read_bytes() == packed


def test_the_config_is_true_to_the_blob(members):
    model = members[0]["model"]
    steps = {"mean": [0, 0, 0], "scale": [1, 1, 1], "dai_type": "RGB888p"}
    image = {"name": "images", "dtype": "uint8", "shape": [1, 3, 64, 96], "layout": "NCHW"}
    assert model["inputs"] == [image | {"input_type": "image", "preprocessing": steps}]
    assert [(each["dtype"], each["shape"]) for each in model["outputs"]] == [
        ("float16", [1, 24, 64 // stride, 96 // stride]) for stride in (8, 16, 32)
    ]
    (head,) = model["heads"]
    assert (head["parser"], head["metadata"]["subtype"]) == ("YOLO", "yolov5")
    assert (head["metadata"]["classes"], head["metadata"]["anchors"]) == (NAMES, yolos.ANCHORS[:3])


def written(body, shape="1,3,32,32", rank=2, **options):
    signature = f"g (float[{shape}] x) => (float[{','.join('?' * rank)}] y)"
    model = onnx_model(f"{signature} {{ {body} }}", w=noise(4, 3, 1, 1), axes=[2, 3])
    vpu.compile_file(model, "m.tar.xz", **{"device": "oak", "backend": "native"} | options)
    return open_blob("m.tar.xz").config.model


POOLED = "c = Conv(x, w) p = GlobalAveragePool(c) f = Flatten(p)"


@pytest.mark.parametrize(
    ("body", "rank", "parser", "is_softmax"),
    [
        (f"{POOLED} y = Softmax(f)", 2, "ClassificationParser", True),
        (f"{POOLED} y = Identity(f)", 2, "ClassificationParser", False),
        ("c = Conv(x, w) y = Softmax<axis=1>(c)", 4, "SegmentationParser", True),
    ],
)
def test_classifiers_and_segmenters_get_their_heads(said, body, rank, parser, is_softmax):
    Path("names.txt").write_bytes("a\r\nb c\r\nd\r\né\r\n\r\n".encode("utf-16"))
    (head,) = written(body, rank=rank, classes="names.txt").heads
    assert (head.parser, head.outputs, head.metadata.is_softmax) == (parser, ["y"], is_softmax)
    assert head.metadata.classes == ["a", "b c", "d", "é"]
    said("verify m.tar.xz")


@pytest.mark.parametrize("kind", segmenters.KINDS)
def test_a_mask_is_planar_and_has_the_head_for_its_kind(said, kind):
    onnx.save(segmenters.KINDS[kind](), "m.onnx")
    said("compile m.onnx --device oak --backend native --scale 255 -o m.tar")
    model = open_blob("m.tar").config.model
    head = model.heads[0].metadata
    assert (model.outputs[0].shape, head.n_classes, head.conf_threshold) == {
        "NHWC": ([1, 4, 32, 48], 4, None),
        "one mask": ([1, 1, 32, 48], 1, 0.5),
        "labels": ([1, 32, 48], None, None),
    }[kind]
    assert bool(head.classes_in_one_layer) == (kind == "labels")
    assert "warnings: 0" in said("verify m.tar --shaves 8")
    assert conformance.check("m.onnx", blob="m.tar", scale=255, levels=["vpu"]).passed


def test_names_make_three_channels_a_mask_and_head_none_leaves_it_out(said):
    assert written("y = Relu(x)", rank=4, classes=[*"abc"]).heads[0].parser == "SegmentationParser"
    assert written(f"{POOLED} y = Softmax(f)", head="none").heads == []


def test_a_model_with_the_outputs_for_depthai_gets_their_head(said):
    own = find_yolo_head(mo.convert_model(yolos.without_anchors(masks=4), scale=255))
    vpu.compile_file(own.graph, "m.tar", device="oak", backend="native")
    (head,) = open_blob("m.tar").config.model.heads
    assert (head.metadata.n_classes, head.metadata.n_prototypes) == (3, 4)
    assert (head.metadata.strides, len(head.outputs)) == ([8, 16, 32], 7)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0  cat\n1  old dog\n", ["cat", "old dog"]),
        ("2: b\n1: a", ["a", "b"]),
        ("30 km/h\n31 km/h", ["30 km/h", "31 km/h"]),
        ("0\n1", ["0", "1"]),
        ('["a\\/b", "\\ud83d\\ude00"]', ["a/b", "😀"]),
        ("{0: 'a', 1: 'b'}", ["a", "b"]),
        (
            json.dumps({str(n): f"c{n}" for n in range(11)}, sort_keys=True),
            [f"c{n}" for n in range(11)],
        ),
        ('{"cat": 0, "dog": 1}', None),
        ("nc: 2\nnames: [a, b]", None),
        ('// a comment\n["a", "b"]', None),
        ('// a comment\n{"0": "a", "1": "b"}', None),
        ("```\na\nb\n```", None),
        ('{"0": "a", "2": "c"}', None),
        ('["a", null]', None),
        (" ", None),
    ],
)
def test_class_names_as_people_save_them(tmp_path, text, names):
    (path := tmp_path / "names").write_text(text, "utf-8")
    if names:
        assert read_classes(path) == names
    else:
        with pytest.raises(mo.ModelError, match="list of names"):
            read_classes(path)


@pytest.mark.parametrize(
    ("shape", "options", "frame"),
    [
        ("1,3,8,16", {"bgr": True}, "BGR888p"),
        ("1,3,8,16", {"reverse_input_channels": True}, "BGR888p"),
        ("1,3,8,16", {"interleave_in": True}, "RGB888i"),
        ("1,3,8,16", {"ip": "FP16"}, "RGBF16F16F16p"),
        ("1,8,16,3", {}, "RGB888p"),
        ("1,1,16,16", {}, "GRAY8"),
        ("1,5,8,16", {}, None),
    ],
)
def test_the_frame_type_follows_the_input(said, shape, options, frame):
    model = written("y = Relu(x)", shape, 4, **options)
    assert (model.inputs[0].preprocessing.dai_type, model.heads) == (frame, [])
    assert "warnings: 0" in said("verify m.tar.xz")


def test_the_wrong_number_of_classes_leaves_no_file(said):
    onnx.save(yolos.with_anchors(), "m.onnx")
    Path("names.txt").write_text("a\nb\n")
    text = said("compile m.onnx --classes names.txt -o m.tar.xz", 2)
    assert "--classes names 2 classes, but the model has 3" in text
    assert not Path("m.tar.xz").exists()


def test_a_single_blob_is_not_saved_under_the_name_of_a_container(said, packed):
    with pytest.raises(mo.ModelError, match="compile_file"):
        open_blob(packed).blob.save("m.superblob")
    Path("m.superblob").write_bytes(open_blob(packed).blob.to_bytes())
    assert "it is a single blob" in said("verify m.superblob", 1)
    said("inspect m.superblob")


@pytest.mark.parametrize("name", ["m.tar.xz", "m.tar.gz", "m.tar", "m.superblob", "download"])
def test_the_commands_open_each_kind(said, packed, members, name):
    tar = lzma.decompress(packed)
    kinds = {"m.tar.gz": gzip.compress(tar), "m.tar": tar, "m.superblob": members[1]}
    Path(name).write_bytes(kinds.get(name, packed))
    assert json.loads(said(f"inspect {name} --json"))["shaves"] == 8
    assert "3 SHAVEs" in said(f"inspect {name} --shaves 3")
    assert "blobs: 16" in said(f"verify {name}")
    np.save("x.npy", np.zeros((1, 3, 64, 96), np.uint8))
    assert "output3_yolov5" in said(f"run {name} --shaves 2 --inputs x.npy")
    assert "1 to 16" in said(f"inspect {name} --shaves 17", 2)


def test_a_single_blob_has_only_its_own_count(said, packed):
    open_blob(packed).blob.save("m.blob")
    assert "holds only a blob for 8 SHAVEs" in said("inspect m.blob --shaves 4", 2)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("inputs.0.name", "x", 'the blob has no input "x"'),
        ("inputs.0.shape", [1, 3, 96, 64], "[1, 3, 64, 96] in the blob"),
        ("inputs.0.dtype", "float16", "uint8 in the blob"),
        ("inputs.0.layout", "NHWC", "takes NCHW frames"),
        ("inputs.0.preprocessing.dai_type", "RGB888i", "the blob takes RGB888p"),
        ("inputs.0.preprocessing.dai_type", "nonsense", "fed nonsense frames"),
        ("outputs.1.shape", [1, 24, 4, 7], "in the blob"),
        ("heads.0.outputs", ["y"], 'no output "y"'),
        ("heads.0.metadata.n_classes", 4, "3 class names"),
        ("heads.0.metadata.subtype", "yolov8", "as [1,8,8,12]"),
        ("heads.0.metadata.strides", [8, 16, 64], "at stride 64"),
        ("heads.0.metadata.anchors", None, "0 sets of anchors"),
        ("heads.0.metadata.conf_threshold", 50, "outside 0 to 1"),
        ("heads.0.parser", "SSD", "rows of 7"),
    ],
)
def test_verify_finds_a_config_that_is_not_true(said, members, place, value, cause):
    config, model = members
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("."))
    part = config["model"]
    for step in steps:
        part = part[step]
    part[last] = value
    repacked(config, model)
    assert cause in said("verify m.tar --shaves 8", 1)


def test_what_luxonis_writes_draws_only_warnings(said, members):
    config, model = members
    config["model"]["inputs"][0] |= {"dtype": "float32", "unknown": 1}
    config["model"]["inputs"][0]["preprocessing"]["scale"] = [255, 255, 255]
    repacked(config, model)
    assert "faults: 0, warnings: 2" in said("verify m.tar")


def test_verify_finds_a_blob_in_the_wrong_place(said, members):
    parts = parts_of(members[1])
    Path("m.superblob").write_bytes(joined([*parts[:4], b"", *parts[5:]]))
    assert "the blob for 4 SHAVEs: header: it is compiled for 8" in said("verify m.superblob", 1)


def patch_of(steps, differences=b"", extra=b"", size=None):
    streams = [
        bz2.compress(x) for x in (struct.pack(f"<{len(steps)}Q", *steps), differences, extra)
    ]
    size = len(differences + extra) if size is None else size
    return b"BSDIFF40" + struct.pack("<3Q", *map(len, streams[:2]), size) + b"".join(streams)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (bytes(40), "not in the BSDIFF40 format"),
        (patch_of([0, 9, 0], extra=bytes(9))[:-5], "cut short"),
        (patch_of([0, 9, 0], extra=bytes(9), size=1 << 40), "claims to give"),
        (patch_of([0, 9, 0], extra=bytes(99_999), size=9), "more than the 9 bytes"),
        (patch_of([0, 9, 0], extra=bytes(9), size=10), "does not hold the 10 bytes"),
        (patch_of([0, 9], extra=bytes(9)), "does not hold the 9 bytes"),
        (patch_of([0, 10, 0], extra=bytes(9)), "past its own data"),
        (patch_of([0, 8, 0], extra=bytes(9)), "ends after 8 of 9"),
        (patch_of([0, 0, 1 << 63 | 1, 20, 0, 0], bytes(20)), "outside the base blob"),
        (patch_of([0, 9, 0], extra=bytes(9)), "not a Myriad X blob"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_patch_is_named(said, members, patch, cause):
    base, _, *others = parts_of(members[1])
    Path("m.superblob").write_bytes(joined([base, patch, *others]))
    text = said("verify m.superblob", 2)
    assert cause in text
    assert "for 1 SHAVEs" in text


def link(name):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE, "other"
    return member


def test_a_damaged_archive_is_named(said, packed, members):
    config, name = json.dumps(members[0]).encode(), members[0]["model"]["metadata"]["path"]
    model = name, members[1]
    damaged = {
        "cannot be unpacked": packed[:-20],
        "Corrupt input": packed[:500] + bytes(8) + packed[508:],
        'no member "config.json"; it has "./config.json"': tar_of(("./config.json", config), model),
        f'no member "{name}"': tar_of(("config.json", config)),
        "not a regular file": tar_of(("config.json", config), (link(name), b"")),
        "2 members named": tar_of(("config.json", config), model, model),
        "config.json cannot be read": tar_of(("config.json", config[:-9]), model),
        "$.model.inputs[0].shape": tar_of(("config.json", config.replace(b"96", b'"w"')), model),
        "add up to": tar_of(("config.json", config), (name, members[1][:-1])),
        "more than 256 members": tar_of(*((str(index), b"") for index in range(300))),
        "no blob for Myriad X": tar_of(
            ("config.json", config.replace(name.encode(), b"m.onnx")), ("m.onnx", b"x")
        ),
    }
    for cause, content in damaged.items():
        Path("m.tar.xz").write_bytes(content)
        assert cause in said("inspect m.tar.xz", 2)


def test_unpacking_stops_at_the_limit(said, packed, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 5000)
    Path("m.tar.xz").write_bytes(packed)
    assert "unpacks to more than 5,000 bytes" in said("inspect m.tar.xz", 2)


def test_no_member_reaches_the_disk(said, members, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    members[0]["model"]["metadata"]["path"] = "../m.superblob"
    repacked(*members)
    said("verify m.tar --shaves 8")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inner", "m.tar"]
