"""An archive's config beside the ports of its blob: each fault, each warning, and each head."""

import json
import warnings

import msgspec
import numpy as np
import pytest

import mo
from mo import ops
from tests.support.models import graph_of
from tests.unit.vpu.blob_parts import blob_of
from vpu.blob import DataType, Descriptor
from vpu.blob.tensors import NHWC
from vpu.camera import limits
from vpu.camera.detections import implied_yolo, yolo_task
from vpu.camera.heads import config_for, head_for
from vpu.containers import Container
from vpu.containers.config import Head, HeadMetadata, read_config
from vpu.containers.frames import Frame, channel_axis
from vpu.containers.summary import container_lines, container_summary, describe_metadata
from vpu.containers.superblob import Superblob
from vpu.containers.verify import stated_yolo, verify_config, verify_slot

SIZE = 32, 16


def image(*shape, dtype=DataType.U8, **layout):
    return Descriptor.compact(dtype, shape or (1, 3, 16, 32), **layout)


def camera(outputs, x=None, **header):
    return blob_of(inputs={"x": x or image()}, outputs=outputs, **header)


def findings(blob, head=None, edit=None):
    config = json.loads(config_for(blob, "m", "m.blob", head, False).to_json())
    if edit:
        edit(config)
    faults, warnings = verify_config(read_config(json.dumps(config).encode()), blob)
    return [fault.message for fault in faults] + [f"warning: {w.message}" for w in warnings]


def with_input(**changes):
    return lambda config: config["model"]["inputs"][0].update(changes)


def fed(frame, **more):
    return with_input(preprocessing={"dai_type": frame, **more})


@pytest.mark.parametrize(
    ("x", "edit", "said"),
    [
        (None, lambda c: c.pop("config_version"), None),
        (None, lambda c: c.update(config_version="2"), 'config_version is "2"; only "1.0" exists'),
        (None, lambda c: c["model"].update(inputs=[]), 'it does not list the blob\'s input "x"'),
        (None, lambda c: c["model"].update(outputs=[]), "warning: it does not list the blob's out"),
        (None, with_input(shape=None), None),
        (None, with_input(layout=None), None),
        (None, with_input(shape=[3, 16, 32], layout="CHW"), None),
        (None, with_input(layout="CHW"), 'the input "x" has 4 axes, which the layout CHW does not'),
        (None, with_input(layout="NNHW"), 'the input "x" has 4 axes, which the layout NNHW does'),
        (None, with_input(input_type="text"), 'the input "x" has the input_type "text", not "im'),
        (None, with_input(input_type="raw", layout="NHWC"), None),
        (None, fed(None), None),
        (None, fed("RGB888p", mean=[0, 1, 0]), 'warning: the input "x" has a mean or a scale'),
        (None, fed("RAW8"), 'the input "x" is fed RAW8 frames, but the blob takes RGB888p'),
        (image(1, 1, 16, 32), fed("RAW8"), None),
        (image(1, 16, 32, 3), fed("BGR888i"), None),
        (image(order=NHWC), with_input(shape=[1, 3, 16, 32], layout="NCHW"), None),
        (image(1, 9), with_input(input_type="image"), None),
        (
            image(dtype=DataType.FP32),
            with_input(input_type="image"),
            'the input "x" is fed BGR888p frames, but the blob takes FP32, which no frame has',
        ),
    ],
)
def test_what_is_said_of_a_config_s_ports(x, edit, said):
    blob = camera({"y": (1, 4), "y@shape": (2,)}, x)
    assert findings(blob) == []
    assert [line[: len(said or "")] for line in findings(blob, None, edit)] == [said] * bool(said)


def test_a_config_states_the_shapes_in_memory_with_the_batch():
    outputs = {"a": (5,), "b": (1, 5), "c": (1, 2, 5), "d": image(order=NHWC), "e": (1,) * 5}
    config = json.loads(config_for(camera(outputs, batch=2), "m", "m.blob", None, True).to_json())
    assert [list(each.values())[2:] for each in config["model"]["outputs"]] == [
        *([[10], "C"], [[2, 5], "NC"], [[2, 2, 5], "NCD"], [[2, 16, 32, 3], "NHWC"]),
        [[2, 1, 1, 1, 1]],
    ]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1, 3, 1, 1), 1),
        ((1, 1, 1, 3), 3),
        ((1, 1, 16, 16), 1),
        ((1, 16, 16, 1), 3),
        ((1, 1, 16, 15), None),
        ((1, 15, 16, 1), None),
        ((1, 1, None, None), 1),
        ((1, 2, 16, 16), None),
        ((1, 3, 16), None),
    ],
)
def test_which_inputs_are_images(shape, axis):
    assert channel_axis(shape) == axis


def test_a_frame_has_its_sides_in_either_layout():
    found = [Frame.of(image(*shape))[:4] for shape in ((1, 3, 16, 32), (1, 16, 32, 3))]
    assert found == [(32, 16, 3, True), (32, 16, 3, False)]


LEVEL, POINTS, MASKS = (
    {"a_yolov8": (1, 7, 2, 4)},
    {"kpt_output": (1, 6, 8)},
    {"a_masks": (1, 5, 2, 4)},
)
PROTOTYPES = {"protos": (1, 5, 4, 8)}
CLASSES, MASK = "ClassificationParser", "SegmentationParser"


def yolo(*outputs, **more):
    return Head("YOLO", HeadMetadata(**{"n_classes": 2, "strides": [8]} | more), [*outputs] or None)


def plain(parser, count, *outputs, **more):
    return Head(parser, HeadMetadata(n_classes=count, **more), [*outputs] or None)


@pytest.mark.parametrize(
    ("outputs", "head", "said"),
    [
        (LEVEL, yolo(conf_threshold=0, iou_threshold=1), None),
        (LEVEL, yolo(iou_threshold=1.5), "iou_threshold is 1.5, outside 0 to 1"),
        (LEVEL, yolo(conf_threshold=-0.5), "conf_threshold is -0.5, outside 0 to 1"),
        (LEVEL, yolo(yolo_outputs=["z"]), 'the blob has no output "z"'),
        (LEVEL, None, 'warning: it has no YOLO head, so depthai cannot decode "a_yolov8"'),
        (LEVEL, yolo(subtype="YOLO26"), 'warning: the subtype "YOLO26" was not checked'),
        (LEVEL, yolo(strides=None), "it has 3 strides, but 1 YOLO outputs"),
        (LEVEL, yolo(strides=[0]), "it needs an image input, a number of classes, and strides"),
        (LEVEL, yolo(n_classes=None), "it needs an image input, a number of classes, and strides"),
        (LEVEL, yolo(strides=[9]), None),
        (LEVEL, yolo(n_keypoints=2), "it has 1 strides, but 0 key point outputs"),
        (LEVEL | POINTS, yolo(n_keypoints=2), None),
        (LEVEL | POINTS, yolo(), "warning: the YOLO head has no n_keypoints, so depthai decodes"),
        (
            LEVEL | POINTS,
            yolo(n_keypoints=3),
            'at stride 8 it reads "kpt_output" as [1,9,8], but the blob gives [1,6,8]',
        ),
        (LEVEL | MASKS | PROTOTYPES, yolo("a_masks"), None),
        (LEVEL | MASKS | PROTOTYPES, yolo(), "warning: the YOLO head does not list the mask"),
        (LEVEL | MASKS, yolo("a_masks"), "it has mask outputs, but no output of prototypes"),
        (LEVEL | MASKS | {"b_masks": (1,)}, yolo("a_masks"), "it has 1 strides, but 2 mask outp"),
        (
            LEVEL | MASKS | {"protos": (1, 6, 4, 8)},
            yolo("a_masks"),
            'at stride 8 it reads "a_masks" as [1,6,2,4], but the blob gives [1,5,2,4]',
        ),
        ({"y": (1, 1, 9, 7), "z": (1,)}, plain("SSD", 2, "z"), None),
        ({"y": (1, 5), "z": (1, 3)}, plain(CLASSES, 3, "z", "y"), None),
        ({"y": (1, 5)}, plain(CLASSES, None), None),
        ({"y": (1, 5)}, plain(CLASSES, 4), "it has 4 classes, but the output is [1,5]"),
        ({"y": (1, 5)}, plain("Other", 4), None),
        ({"y": (1, 4, 8, 9)}, plain(MASK, 4), None),
        ({"y": (1, 8, 9)}, plain(MASK, 4, classes_in_one_layer=True), None),
        ({"y": (1, 1, 8, 9)}, plain(MASK, 3), "it has 3 classes, but depthai reads [1,1,8,9] as"),
        ({"y": (1, 4, 8, 9)}, plain(MASK, 2), "it has 2 classes, but depthai reads [1,4,8,9] as"),
        ({"y": (1, 1, 8, 9)}, plain(MASK, 2), "warning: it has 2 classes, but depthai reads"),
        ({"y": (1, 8, 9, 4)}, plain(MASK, 4), "warning: it has 4 classes, but depthai reads"),
    ],
)
def test_what_is_said_of_a_head(outputs, head, said):
    found = findings(camera(outputs), head)
    assert [line[: len(said or "")] for line in found] == [said] * bool(said)


@pytest.mark.parametrize("count", [-1, 2**31])
def test_a_count_that_depthai_cannot_hold_is_damage(count):
    assert findings(camera({"y": (1,)}), plain("Other", 2**31 - 1)) == []
    with pytest.raises(mo.ModelError, match=r"config\.json cannot be read.*n_classes"):
        findings(camera({"y": (1,)}), plain("Other", count))


@pytest.mark.parametrize(
    ("changes", "counts"),
    [({}, (0, 0)), ({"shaves": 1}, (0, 1)), ({"shaves": 3}, (1, 0)), ({"batch": 2}, (1, 0))],
)
def test_a_superblob_s_blob_may_take_fewer_shaves_but_not_more(changes, counts):
    assert tuple(map(len, verify_slot(camera(LEVEL, **changes), 2, camera(LEVEL)))) == counts


def packed(head, superblob=None):
    blob = camera(LEVEL)
    return Container("m.tar", blob, superblob, config_for(blob, "m", "m.blob", head, True))


def test_only_a_yolo_head_that_fits_and_is_known_is_decoded():
    assert (stated_yolo(packed(yolo())), stated_yolo(packed(None))) == (yolo().metadata, None)
    with pytest.raises(mo.ModelError, match='the subtype "yolo26" is not decoded here'):
        stated_yolo(packed(yolo(subtype="yolo26")))
    with pytest.raises(mo.ModelError, match=r"m\.tar contradicts itself"):
        stated_yolo(packed(yolo(n_classes=3)))


def test_what_inspect_tells_of_a_container():
    opened = packed(
        yolo(subtype="yolov8", classes=["a", "b"]), Superblob(bytes(1000), (b"a", b"bc"))
    )
    assert container_lines(opened) == [
        'NN Archive of "m.blob"',
        '  input "x" is fed BGR888p frames',
        '  head: YOLO, subtype yolov8, 2 classes ("a", "b")',
        "superblob: a base of 1,000 bytes and 3 of patches; --shaves N shows another of its 16 "
        "blobs",
        "",
    ]
    assert container_summary(opened) == {
        "superblob": {"base_size": 1000, "patch_sizes": [1, 2]},
        "config": json.loads(opened.config.to_json()),
    }
    extended = HeadMetadata(n_classes=1, n_keypoints=17, n_prototypes=32)
    assert describe_metadata("P", extended) == "P, 1 class, 17 key points, masks from 32 prototypes"
    many = HeadMetadata(classes=[*"abcde"])
    assert describe_metadata("P", many) == 'P, 5 classes ("a", "b", "c" and 2 more)'


def found_in(outputs, *cells, **changes):
    """Each cell is a row, a column, four distances, the best score and two scores."""
    blob, tensors = camera(outputs), {name: np.zeros(shape) for name, shape in outputs.items()}
    for row, column, *values in cells:
        tensors["a_yolov8"][0, :, row, column] = values
    for name in outputs.keys() - LEVEL.keys():
        tensors[name] += np.arange(tensors[name].size).reshape(outputs[name])
    head = msgspec.structs.replace(implied_yolo(blob, SIZE), **changes)
    return yolo_task(head, blob, SIZE).decode(tensors)[0]


FIRST, TWIN = (0, 1, 1, 1, 1, 1, 0.9, 0.1, 0.9), (0, 2, 2, 1, 0.5, 1, 0.8, 0.8, 0.1)


@pytest.mark.parametrize(
    ("cell", "changes", "labels"),
    [
        (TWIN, {}, [1]),
        (TWIN, {"iou_threshold": 0.9}, [1, 0]),
        ((1, 3, 1, 1, 1, 1, 0.5, 0.5, 0), {}, [1, 0]),
        ((1, 3, 1, 1, 1, 1, 0.49, 0.9, 0), {}, [1]),
        ((1, 3, 1, 1, 1, 1, 0.5, 0.5, 0), {"conf_threshold": 0.6}, [1]),
        ((1, 3, -1, 1, 2, 1, 0.8, 0.8, 0), {}, [1]),
    ],
    ids=["another class", "a laxer overlap", "enough", "gated", "too weak", "outside the image"],
)
def test_objects_are_those_that_depthai_reports(cell, changes, labels):
    found = found_in(LEVEL, FIRST, cell, **changes)
    assert (found.labels[found.kept].tolist(), found.boxes[0].tolist()) == (labels, [4, 0, 20, 12])
    assert (found.points, found.weights) == (None, None)


def test_key_points_and_masks_are_those_of_the_object_s_cell():
    found = found_in(LEVEL | POINTS, FIRST)
    np.testing.assert_allclose(found.points[found.rows[0]], [[1, 9, 1], [25, 33, 1]], 1e-6)
    found = found_in(LEVEL | MASKS | PROTOTYPES, FIRST)
    assert (found.weights[1].tolist(), found.prototypes.shape) == ([1, 9, 17, 25, 33], (5, 4, 8))


def head_and_notes(graph, outputs, classes=None):
    with warnings.catch_warnings(record=True, action="always") as caught:
        head = head_for(graph, camera(outputs), None, classes)
    return head, " ".join(str(each.message) for each in caught)


def test_a_ready_yolo_gets_a_head_only_if_the_blob_tells_all():
    graph = graph_of(lambda b, x: x)
    head, notes = head_and_notes(graph, LEVEL | POINTS)
    assert (head.parser, head.metadata.n_keypoints) == ("YOLOExtendedParser", 2)
    assert (head.metadata.classes, head.metadata.max_det) == (["0", "1"], 300)
    assert notes == "the classes have numbers for names; --classes FILE names them"
    graph.metadata["names"] = "['a']"
    assert "metadata names 1 classes, but the model has 2" in head_and_notes(graph, LEVEL)[1]
    assert head_and_notes(graph, LEVEL, ["a", "b"])[0].parser == "YOLO"
    masked = implied_yolo(camera(LEVEL | MASKS | PROTOTYPES), SIZE)
    assert (head.metadata.keypoints_outputs, masked.mask_outputs) == (["kpt_output"], ["a_masks"])
    assert head_and_notes(graph_of(lambda b, x: x, (1, 1)), LEVEL | {"b_yolov5": (1, 7, 1, 2)}) == (
        None,
        'the archive gets no head: the anchors of "a_yolov8" are not in the blob; '
        "compile the stock export",
    )
    assert implied_yolo(camera(LEVEL | {"b_yolov8": (1, 7)}), SIZE) is None


@pytest.mark.parametrize(
    ("background", "given", "names"),
    [(0, "ab", "_ab"), (2, "ab", "ab_"), (0, "abc", "abc"), (-1, "ab", None), (3, "ab", None)],
)
def test_an_ssd_s_names_may_leave_out_the_background(background, given, names):
    op = ops.DetectionOutput(
        num_classes=3,
        keep_top_k=[4],
        nms_threshold=0.5,
        normalized=True,
        background_label_id=background,
    )
    graph = graph_of(lambda b, x: b(op, x, np.ones((1, 3), "f"), np.ones((1, 2, 4), "f")), (1, 4))
    if not names:
        with pytest.raises(mo.ModelError, match="names 2 classes, but the model has 3"):
            head_and_notes(graph, {"y": (1, 1, 4, 7)}, given)
        return
    head, _ = head_and_notes(graph, {"y": (1, 1, 4, 7)}, given)
    assert (head.parser, "".join(head.metadata.classes).replace("background", "_")) == (
        "SSD",
        names,
    )


def spread(count):
    """Scores of so many classes from a grey image."""
    return lambda b, x: b(ops.Softmax(axis=1), b.mul(x, np.ones((1, count, 1, 1), "f")))


def labels(dtype):
    def body(b, x):
        return b.convert(b.node(ops.TopK(axis=1), spread(4)(b, x), 1).outputs[1], dtype)

    return body


def pooled(b, x, count=2):
    return b.reduce(ops.ReduceMean, spread(count)(b, x), [2, 3])


@pytest.mark.parametrize(
    ("body", "names", "expected"),
    [
        (spread(255), 255, (MASK, 255, True)),
        (spread(256), 256, None),
        (labels(mo.ir.DType.i32), 3, (MASK, 3, False)),
        (labels(mo.ir.DType.f32), 3, None),
        (lambda b, x: b.reshape(b(ops.Sigmoid(), x), [16, 16]), 1, None),
        (lambda b, x: b.reshape(labels(mo.ir.DType.i32)(b, x), [1, 16, 16]), 3, (MASK, 3, False)),
        (lambda b, x: b.mul(pooled(b, x), [2, 0]), 2, (CLASSES, 2, True)),
        (lambda b, x: b.mul(pooled(b, x), [3, -1]), 2, (CLASSES, 2, False)),
        (lambda b, x: b.mul(pooled(b, x), 1.03), 2, (CLASSES, 2, False)),
        (lambda b, x: b(ops.Sigmoid(), pooled(b, x)), 2, (CLASSES, 2, True)),
        (lambda b, x: b.convert(pooled(b, x), mo.ir.DType.u8), 2, None),
    ],
)
def test_only_what_depthai_can_read_gets_a_head(body, names, expected):
    head, _ = head_and_notes(graph_of(body, (1, 1, 16, 16)), {"y": (1,)}, ["a"] * names)
    assert (head and (head.parser, head.metadata.n_classes, head.metadata.is_softmax)) == expected


MIB = 1 << 20


@pytest.mark.parametrize(
    ("fits", "too_much", "said"),
    [
        ({"shaves": 13}, {"shaves": 14}, "needs 14 SHAVEs and 4 CMX slices"),
        ({"cmx_slices": 13}, {"cmx_slices": 14}, "needs 2 SHAVEs and 14 CMX slices"),
        ({"batch": 1}, {"batch": 2}, "ignores this blob's batch of 2"),
        ({"bss_size": 248 * MIB}, {"bss_size": 248 * MIB + 1}, "248 MiB, but an OAK has about 248"),
        ({"outputs": {"y": (1,)}}, {"outputs": {"y@shape": (1,)}}, 'how much of "y" is valid'),
    ],
)
def test_each_limit_of_an_oak(fits, too_much, said):
    assert list(limits.oak_problems(blob_of(**fits))) == []
    assert [said in note for note in limits.oak_problems(blob_of(**too_much))] == [True]
