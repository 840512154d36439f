"""What a .tflite file holds beside its ops."""

import json
import zipfile

import numpy as np
import pytest
from flatbuffers import flexbuffers

import mo
from mo.console import Notice
from mo.formats.flatbuffer import Schema
from mo.front.tflite import labels
from mo.front.tflite.custom import custom_attributes
from mo.front.tflite.schema import METADATA, MODEL, OPS
from mo.front.tflite.tensors import Quantization, content, tensor_of
from mo.ir import DType
from tests.support.frameworks import Model, Node, fed, fixed, flatbuffer, tflite_record
from tests.support.models import op_names, tflite_example

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

ADD = "ADD/f32[2,3]-cf32[3]-"


def test_labels_are_class_names(tmp_path):
    graph = mo.convert_model(tflite_example("ADD/f32[1,3]-cf32[3]-labels", tmp_path).model)
    assert json.loads(graph.metadata["names"]) == ["cat", "fire hydrant", "café"]


def test_damaged_labels_leave_the_model_usable(tmp_path):
    path = tflite_example("ADD/f32[1,3]-cf32[3]-labels", tmp_path).model
    path.write_bytes(path.read_bytes().replace(b"hydrant", b"hydrank"))
    with pytest.warns(Notice, match="labels in case.tflite cannot be read"):
        assert "names" not in mo.convert_model(path).metadata


def test_another_zipped_file_is_no_list_of_labels(tmp_path):
    path = tflite_example(ADD + "old_codes", tmp_path).model
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("vocab.txt", "the\nof")
    assert "names" not in mo.convert_model(path).metadata


def test_a_signature_gives_aliases(tmp_path):
    path = tflite_example(ADD + "signatures", tmp_path).model
    graph = mo.convert_model(path, input="in0[5,3]", output="out0")
    assert (list(graph.inputs), graph.outputs["out0"].shape) == (["x0"], (5, 3))
    with pytest.raises(mo.ModelError, match=r'(?s)no signature "train".*serving_default'):
        mo.convert_model(path, saved_model_signature="train")


@pytest.mark.parametrize("name", ["download", "weights.bin"])
def test_it_is_recognised_under_any_name(name, tmp_path):
    path = tflite_example(ADD + "old_codes", tmp_path).model.rename(tmp_path / name)
    assert op_names(mo.convert_model(path)) == ["Add"]


@pytest.mark.parametrize(("case", "kept"), [("old_codes", 100), ("appended_buffers", 4100)])
def test_a_file_that_is_cut_short_says_so(case, kept, tmp_path):
    path = tflite_example(ADD + case, tmp_path).model
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(mo.ModelError, match="cut short"):
        mo.convert_model(path)


def test_offsets_to_one_table_cannot_multiply_the_work():
    count = 1000
    forward = [count, *(4 * (count - index) for index in range(count))]
    # Each table's vector leads, 1,000 times, to the next table.
    head, table = [12, 6 | 8 << 16, 4], lambda at: [at - 4, 4]
    words = head
    for _ in range(4):
        words += table(4 * len(words)) + forward
    words += [*table(4 * len(words)), 0]
    data = memoryview(np.array(words, "<u4").tobytes())
    with pytest.raises(mo.ModelError, match="damaged") as raised:
        Schema({"Tree": "children:[Tree]"}).decode("Tree", data, "tree")
    assert "more data than it holds" in str(raised.value.__cause__)


def test_only_inputs_and_outputs_are_transposed(tmp_path):
    names = op_names(mo.convert_model(tflite_example("CONV_2D/i8-network", tmp_path).model))
    layers = [i for i, name in enumerate(names) if name.endswith(("Convolution", "Pool"))]
    assert len(layers) == 3
    assert "Transpose" not in names[layers[0] : layers[-1]]


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_the_float_network_keeps_ranges_but_does_not_round(dtype, tmp_path):
    example = tflite_example(f"CONV_2D/{dtype}-network", tmp_path)
    with pytest.warns(Notice, match="the float network that"):
        graph = mo.convert_model(example.model, dequantize=True)
    assert "FakeQuantize" not in op_names(graph)
    ((name, got),) = mo.run(graph, example.inputs).items()
    assert got.dtype == example.expected[name].dtype
    assert np.abs(got.astype(int) - example.expected[name]).max() <= 2
    with pytest.warns(Notice, match="keeping the rounding steps"):
        assert "FakeQuantize" in op_names(mo.convert_model(example.model))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("yolo.weights", b"\0\0\0\0\2\0\0\0", "Darknet.*ONNX"),
        ("yolo.txt", b"[net]\r\nbatch=1\r\n", "Darknet.*ONNX"),
        (
            "model.json",
            b'{"format": "graph-model", "modelTopology": {}}',
            r"TensorFlow\.js.*tf2onnx",
        ),
        ("group1-shard1of2.bin", b"\1", r"TensorFlow\.js"),
        ("inference.pdmodel", b"\n\1", "Paddle.*paddle2onnx"),
        ("inference.json", b'{"base_code":{"magic":"pir"}}', "Paddle.*paddle2onnx"),
        ("net.mlmodel", b"\x08\x04\x12", "Core ML.*ONNX"),
        ("net.mlpackage", None, "Core ML.*ONNX"),
        ("net.ort", b"\x14\0\0\0ORTM", r"\.ort format.*\.onnx"),
        ("hands.task", b"PK\3\4", r"MediaPipe.*unzip"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_a_route(name, content, said, tmp_path):
    (tmp_path / name).mkdir() if content is None else (tmp_path / name).write_bytes(content)
    with pytest.raises(mo.ModelError, match=f"(?s){said}"):
        mo.convert_model(tmp_path / name)


def record(**fields):
    absent = dict.fromkeys(["quantization", "external", "is_variable", "sparsity"])
    return absent | {"type": "INT8", "shape": [2, 2]} | fields


@pytest.mark.parametrize(
    ("scale", "zero", "outcome"),
    [
        ([0.5, 0], [], [0, 0]),
        ([0.5, 2], [3], [3, 3]),
        ([0], [3], None),
        ([0.5, 2], [1, 2, 3], "damaged"),
        ([0.5, -2], [], "damaged"),
        ([np.inf], [], "damaged"),
    ],
)
def test_the_scales_and_zero_points_of_a_tensor(scale, zero, outcome):
    stated = {"details": None, "scale": scale, "zero": zero, "axis": 0}
    *_, found, _, problem = tensor_of(record(quantization=stated), "t", False)
    assert (problem.split()[-1] if problem else found and found.zero.tolist()) == outcome


def sparse(order=(0, 1), blocks=(), segments=(0, 1, 2), indices=(1, 0), block=()):
    rows = {"is_sparse": True, "segments": {"values": segments}, "indices": {"values": indices}}
    first, *inner = ({"is_sparse": False, "size": size} for size in (2, *block))
    return record(sparsity={"order": order, "blocks": blocks, "levels": [first, rows, *inner]})


@pytest.mark.parametrize(
    ("stated", "outcome"),
    [
        (sparse(), [[0, 1], [2, 0]]),
        (sparse(segments=(0, 0, 2)), [[0, 0], [2, 1]]),
        (sparse((0, 1, 2), [1], block=[1]), [[0, 1], [2, 0]]),
        (record(shape=[0]), []),
        (sparse((0, 0)), "order of axes"),
        (sparse((0, 1, 2), [1], block=[0]), "do not divide"),
        (sparse((0, 1, 2), [1], block=[3]), "do not divide"),
        (sparse(segments=(0, 1, 3)), "segments are wrong"),
        (sparse(segments=(0, 2, 1), indices=[0]), "segments are wrong"),
        (sparse(segments=(0, 3, 3), indices=[0, 1, 1]), "segments are wrong"),
        (sparse(indices=(0, 2)), "out of range"),
        (sparse(indices=(0, -1)), "out of range"),
        (record(), "needs 4 bytes, but has 2"),
        (record(shape=[-1]), "has the shape"),
        (record(shape=[2, -1]), "has the shape"),
        (record(shape=[1 << 20] * 2), "too large"),
        (record(shape=[0] + [1] * 31), []),
        (record(shape=[1] * 99), "has the shape"),
        (record(type="STRING"), "not supported"),
        (record(external=1), "in another file"),
    ],
)
def test_a_constant_is_read_or_refused(stated, outcome):
    given = tensor_of(stated, "t", False), stated, memoryview(bytes([1, 2]))
    if isinstance(outcome, list):
        assert content(*given).tolist() == outcome
    else:
        with pytest.raises(mo.ModelError, match=outcome):
            content(*given)


def test_the_options_of_a_custom_op_are_one_level_deep():
    flat, nested = (flexbuffers.Dumps({"a": [1, x], "b": "c"}) for x in (2.5, [3]))
    assert [custom_attributes("Mine", memoryview(data)) for data in (b"", flat, nested)] == [
        {},
        {"a": (1, 2.5), "b": "c"},
        {"custom_options": nested},
    ]


def test_quantisations_are_the_same_only_in_type_scale_and_zero_point():
    own = Quantization(DType.i8, np.ones(1), np.zeros(1))
    changes = {}, {"dtype": DType.u8}, {"scale": own.zero}, {"zero": own.scale}
    assert [own.same_as(own._replace(**change)) for change in changes] == [True] + [False] * 3


X = np.float32([1, -2])


@pytest.fixture
def model():
    """The fields of a file, for a test to change."""
    return tflite_record(Model(Node("NEG", X)))


@pytest.fixture
def convert(tmp_path):
    def convert(fields, zipped=None, **options):
        (tmp_path / "m.tflite").write_bytes(flatbuffer(MODEL, fields))
        if zipped:
            with zipfile.ZipFile(tmp_path / "m.tflite", "a") as archive:
                for name, text in zipped.items():
                    archive.writestr(name, text)
        return mo.convert_model(tmp_path / "m.tflite", **options)

    return convert


def test_a_file_without_the_mark_is_no_model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(bytes(64))
    with pytest.raises(mo.ModelError, match='lacks the mark "TFL3"'):
        mo.convert_model(tmp_path / "m.tflite")


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("operators", {"inputs": [2]}, "has no tensor 2"),
        ("operators", {"inputs": [-2]}, "has no tensor -2"),
        ("operators", {"code": 1}, "has no op code 1"),
        ("operators", {"outputs": [1, 0]}, 'defines "x0" a second time'),
        ("tensors", {"buffer": 1}, "has no buffer 1"),
        ("tensors", {"type": "STRING"}, "type STRING are not supported"),
        ("codes", {"code": len(OPS)}, f'number {len(OPS)} "y"'),
        ("codes", {"code": -1, "old_code": -1}, 'number -1 "y"'),
    ],
    ids=str,
)
def test_a_field_that_leads_nowhere_is_named(convert, model, table, change, cause):
    (model | model["subgraphs"][0])[table][0].update(change)
    with pytest.raises(mo.ModelError, match=cause):
        convert(model)


@pytest.mark.parametrize("buffers", [[], [{"offset": 1, "size": 1 << 20}]])
def test_buffers_may_be_absent_or_have_an_offset_of_one(convert, model, buffers):
    assert mo.run(convert(model | {"buffers": buffers}), {"x0": X})["y"].tolist() == [-1, 2]


@pytest.mark.parametrize(
    ("shape", "signature", "declared"),
    [
        ([1, 1, 5, 1], [-1, -1, -1, 1], (1, None, 5, 1)),
        ([1, 1], [-1, 0], (1, 1)),
        ([1], [-1], (None,)),
        ([-1, 0], [], (None, 0)),
    ],
)
def test_which_sizes_of_an_input_are_open(convert, model, shape, signature, declared):
    model["subgraphs"][0]["tensors"][0] |= {"shape": shape, "signature": signature}
    assert convert(model).inputs["x0"].shape == declared


def test_inputs_and_outputs_have_the_first_choice_of_names(convert):
    model = tflite_record(Model(Node("NEG", Node("ABS", X))))
    for tensor, name in zip(model["subgraphs"][0]["tensors"], ["", "out", "out"], strict=True):
        tensor["name"] = name
    graph = convert(model)
    assert (list(graph.inputs), list(graph.outputs)) == (["tensor_0"], ["out"])


@pytest.mark.parametrize(
    ("keys", "chosen"), [("b a", "b"), ("b serving_default", "serving_default")]
)
def test_of_several_signatures_a_notice_says_which_is_converted(convert, model, keys, chosen):
    model["signatures"] = [{"key": key} for key in keys.split()]
    with pytest.warns(Notice, match=f'signature "{chosen}"; --saved_model_signature can pick'):
        convert(model)


def test_a_branch_must_be_given_what_it_takes(convert, model):
    outer = tflite_record(Model(Node("IF", [True], X, X, then_branch=1, else_branch=1)))
    outer["subgraphs"] += model["subgraphs"]
    with pytest.raises(mo.ModelError, match="takes 1 inputs, not 2"):
        convert(outer)


def test_an_op_that_reads_its_results_type_needs_a_result(convert):
    model = tflite_record(Model(Node("CAST", X)))
    model["subgraphs"][0]["operators"][0]["outputs"] = [-1, 1]
    with pytest.raises(mo.ModelError, match="it has no output"):
        convert(model)


@pytest.mark.parametrize(
    ("facts", "outcome"),
    [
        ({"is_variable": True}, [1, -2]),
        ({"shape": [0, 2]}, []),
        ({"external": 1}, "in another file"),
        ({}, "neither computed by the model nor among its weights"),
    ],
)
def test_a_tensor_with_no_data(convert, facts, outcome):
    steps = {"quantization": {"scale": [0.5], "zero": [3]}, "buffer": 0}
    model = tflite_record(Model(Node("ADD", fed(X), fixed(np.int8([9, 9]), **steps, **facts))))
    if isinstance(outcome, list):
        assert mo.run(convert(model), {"x0": X})["y"].tolist() == outcome
    else:
        with pytest.raises(mo.ModelError, match=outcome):
            convert(model)


@pytest.mark.parametrize(("kind", "names"), [(1, ["named"]), (2, ["stated"]), (3, ["stated"])])
def test_the_metadata_says_which_file_has_the_labels(convert, model, kind, names):
    files = [{"name": "lost.txt", "type": 2}, {"name": "en.txt", "type": kind}]
    stated = flatbuffer(METADATA, {"subgraphs": [{"outputs": [{"files": files}]}]})
    model["buffers"].append({"data": stated})
    model["metadata"] = [{"name": "TFLITE_METADATA", "buffer": 1}]
    graph = convert(model, {"labels.txt": "named", "en.txt": "stated"})
    assert json.loads(graph.metadata["names"]) == names


@pytest.mark.filterwarnings("error::mo.console.Notice")
def test_only_labels_past_the_limit_give_a_notice(convert, model, monkeypatch):
    monkeypatch.setattr(labels, "_LARGEST", 3)
    assert convert(model).metadata == convert(model, {"labels.bin": "cat"}).metadata == {}
    assert convert(model, {"labels.txt": "cat"}).metadata == {"names": '["cat"]'}
    with pytest.warns(Notice, match="labels.txt has more than 3 bytes"):
        assert convert(model, {"labels.txt": "cats"}).metadata == {}


def test_one_quantised_op_makes_a_quantised_model(convert):
    steps = {"type": "INT8", "quantization": {"scale": [0.5]}}
    model = tflite_record(Model(Node("DEQUANTIZE", Node("QUANTIZE", X, out=steps))))
    assert convert(model).metadata == {"quantization": "kept"}
