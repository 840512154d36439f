"""Reading ONNX files: every form of storage, functions, and what is refused."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

import mo
from mo.convert import import_model
from mo.errors import ModelError, Refusal
from mo.formats.onnx_schema import ELEMENT_TYPES
from mo.front.onnx.reader import read_model
from mo.ir import DType
from mo.options import Options

WEIGHTS = np.arange(600, dtype=np.float32)


def parsed(text, opset=18):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>\n{text}')


def adding(tensor):
    model = parsed("g (float[N] x) => (float[] y) { y = Add(x, w) }")
    model.graph.initializer.append(tensor)
    return model


def external(folder, location, dims=(600,), **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, data_location=1)
    for key, value in {"location": str(location), **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(adding(tensor).SerializeToString())
    return folder / "model.onnx"


def weights_of(model):
    return mo.run(mo.convert_model(model), {"x": np.zeros(600, np.float32)})["y"]


@pytest.mark.parametrize("count", [0, 5, 8193])
@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize(("code", "dtype"), ELEMENT_TYPES.items(), ids=str)
def test_tensors_are_read_as_onnx_reads_them(code, dtype, is_raw, count):
    numbers = np.resize([1, 2] if dtype is DType.f8e8m0 else [1, -2, 0, 3, -1], count)
    array = (np.abs(numbers) if dtype.is_unsigned else numbers).astype(dtype.numpy)
    if is_raw:
        tensor = numpy_helper.from_array(array, "w")
    else:
        tensor = helper.make_tensor("w", code, array.shape, array)
    got = read_model(adding(tensor).SerializeToString()).constants["w"]
    assert got.dtype == array.dtype
    assert got.tolist() == numpy_helper.to_array(tensor).tolist() == array.tolist()


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers_are_expanded(indices):
    model = parsed("g (float[2,3] x) => (float[2,3] y) { y = Add(x, w) }")
    values = numpy_helper.from_array(np.float32([7, 9]), "w")
    places = numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 3]))
    got = mo.run(mo.convert_model(model), {"x": np.zeros((2, 3), np.float32)})
    assert got["y"].tolist() == [[0, 7, 0], [0, 0, 9]]


def test_external_data_as_onnx_saves_it(tmp_path):
    model = adding(numpy_helper.from_array(WEIGHTS, "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert weights_of(tmp_path / "m.onnx").tolist() == WEIGHTS.tolist()


def test_external_data_may_be_unaligned_and_in_a_subfolder(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w").write_bytes(b"abc" + WEIGHTS.tobytes() + b"more")
    assert weights_of(external(tmp_path, "data/w", offset=3)).tolist() == WEIGHTS.tolist()


def test_a_download_cache_of_links_is_followed(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    model = external(blobs, "weights")
    (blobs / "0123").write_bytes(WEIGHTS.tobytes())
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to(model)
    (snapshot / "weights").symlink_to(blobs / "0123")
    assert weights_of(snapshot / "model.onnx").tolist() == WEIGHTS.tolist()


def test_weights_over_2_gb_stay_in_their_file(tmp_path):
    count = 2**29 + 2**20
    with open(tmp_path / "w", "wb") as file:
        file.seek(4 * (count - 1))  # a hole, which takes no space
        file.write(np.float32(7).tobytes())
    graph = import_model(external(tmp_path, "w", dims=[count]), Options())
    (weights,) = (v.known for v in graph.outputs["y"].node.inputs if v.known is not None)
    assert (weights.size, weights[-1], weights.flags.owndata) == (count, 7, False)


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "backslash"])
def test_external_data_stays_inside_the_models_folder(tmp_path, way):
    outside = tmp_path / "outside"
    outside.write_bytes(WEIGHTS.tobytes())
    locations = {"parent": "../outside", "absolute": outside, "backslash": "..\\outside"}
    path = external(tmp_path / "model", locations.get(way, "link"))
    (path.parent / "link").symlink_to(outside)
    with pytest.raises(ModelError, match="outside the model's folder"):
        mo.convert_model(path)


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("absent", {}, '"absent" is missing'),
        ("w", {"offset": 4}, "cut short"),
        ("w", {"length": 8}, "has 8 bytes"),
        ("w", {"offset": -4}, "damaged external location"),
        ("", {}, "damaged external location"),
        (".", {}, "not a regular file"),
    ],
)
def test_bad_external_data_is_named(tmp_path, location, entries, message):
    (tmp_path / "w").write_bytes(WEIGHTS.tobytes())
    with pytest.raises(ModelError, match=message):
        mo.convert_model(external(tmp_path, location, **entries))


def test_a_model_in_memory_has_no_external_data(tmp_path):
    with pytest.raises(ModelError, match="pass the path"):
        mo.convert_model(external(tmp_path, "w").read_bytes())


def test_every_truncation_is_an_error():
    model = adding(numpy_helper.from_array(WEIGHTS[:4], "w"))
    del model.opset_import[1:]
    whole = model.SerializeToString()
    for size in range(len(whole)):
        with pytest.raises(ModelError):
            mo.convert_model(whole[:size])


def test_a_tensor_must_fill_its_shape():
    tensor = numpy_helper.from_array(WEIGHTS, "w")
    tensor.dims[0] = 2**40
    with pytest.raises(ModelError, match='"w" has 2,400 bytes'):
        mo.convert_model(adding(tensor))


def test_listed_initializers_are_constants_and_minus_one_is_unknown():
    model = parsed("g (float[1,2] x, float[2] w = {1, 2}) => (float[] y) { y = Add(x, w) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    inputs = mo.convert_model(model).inputs
    assert {name: value.shape for name, value in inputs.items()} == {"x": (None, 2)}


def test_local_functions_take_attributes_defaults_and_absent_inputs():
    model = parsed("""
        g (float[3] x, float top) => (float[3] a, float[3] b) {
            a = own.Outer<slope = 0.5>(x)
            b = own.Inner(x, top)
        }
        <domain: "own", opset_import: ["own": 1]>
        Outer<slope>(x) => (y) { y = own.Inner<alpha: float = @slope>(x) }
        <domain: "own", opset_import: ["": 18]>
        Inner<alpha: float = 0.25>(x, high) => (y) {
            leaky = LeakyRelu<alpha: float = @alpha>(x)
            y = Clip(leaky, , high)
        }
    """)
    got = mo.run(mo.convert_model(model), {"x": np.float32([-4, 1, 8]), "top": np.float32(2)})
    assert (got["a"].tolist(), got["b"].tolist()) == ([-2, 1, 8], [-1, 1, 2])


def test_a_function_that_calls_itself_is_refused():
    model = parsed("""
        g (float[3] x) => (float[3] y) { y = own.Again(x) }
        <domain: "own", opset_import: ["own": 1]>
        Again(x) => (y) { y = own.Again(x) }
    """)
    with pytest.raises(ModelError, match="nest more than"):
        mo.convert_model(model)


def test_all_blockers_are_listed_by_name():
    model = parsed("""
        g (float[3] x) => (float[3] y, string[3] text, float[3] z) {
            noise = RandomNormalLike(x)
            image = ImageDecoder(noise)
            y = own.Mystery(image)
            text = Cast<to = 8>(x)
            z = Relu<slope = 2>(x)
        }
    """)
    with pytest.raises(Refusal) as caught:
        mo.convert_model(model)
    causes = {blocker.op: blocker.cause for blocker in caught.value.blockers}
    words = {"RandomNormalLike": "random", "ImageDecoder": "decoded", "Cast": "strings"}
    words |= {"own.Mystery": "not supported", "Relu": '"slope"'}
    assert causes.keys() == words.keys()
    assert all(word in causes[op] for op, word in words.items())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(x) y = Abs(x)", "a second time"),
        ("y = Add(x, z) z = Relu(y)", "depends on its own result"),
        ("y = Add(x, ghost)", '"ghost" is neither computed'),
        ("y = Add(x)", "needs 2 inputs"),
        ("y = Squeeze(x)", "--input_shape"),
        ("y = Softmax<axis = 2>(x)", "out of range"),
        ("t = Constant<value = bool {1}>() y = Dropout(x, , t)", "training mode"),
    ],
)
def test_a_bad_graph_says_what_is_wrong(body, message):
    with pytest.raises(ModelError, match=message):
        mo.convert_model(parsed(f"g (float[N,3] x) => (float[] y) {{ {body} }}"))


def test_converting_does_not_import_onnx(tmp_path):
    onnx.save(adding(numpy_helper.from_array(WEIGHTS, "w")), tmp_path / "m.onnx")
    script = "import sys, mo; mo.convert_model(sys.argv[1]); sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "m.onnx"]).returncode == 0


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("segment", {"end": 2}, "stored in segments"), ("dims", [-1, -2], r"shape \[-1, -2\]")],
)
def test_a_tensor_in_a_form_that_cannot_be_read(field, value, message):
    fields = {"dims": [2], "float_data": [1, 2], field: value}
    with pytest.raises(ModelError, match=message):
        mo.convert_model(adding(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)))


def test_an_empty_external_tensor_needs_no_file(tmp_path):
    assert read_model(external(tmp_path, "absent", dims=[0, 2])).constants["w"].shape == (0, 2)


def test_a_sparse_tensor_must_be_small_enough_to_expand():
    model = parsed("g (float[1] x) => (float[] y) { y = Add(x, w) }")
    values, places = (
        numpy_helper.from_array(WEIGHTS[:1], "w"),
        numpy_helper.from_array(np.int64([0])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2**40]))
    with pytest.raises(ModelError, match="too large to hold"):
        mo.convert_model(model)


@pytest.mark.parametrize("is_typed", [True, False])
def test_each_kind_of_attribute_is_read_even_if_its_type_is_left_out(is_typed):
    plain = {"f": 0.5, "i": 2, "s": "é", "floats": (0.5, 1.5), "ints": (1, 2), "strings": ("a",)}
    tensor, place = numpy_helper.from_array(WEIGHTS[1:2]), numpy_helper.from_array(np.int64([1]))
    others = {"t": tensor, "tensors": [tensor], "g": helper.make_graph([], "body", [], [])}
    others["sparse"] = helper.make_sparse_tensor(tensor, place, [2])
    others["type"] = helper.make_tensor_type_proto(TensorProto.INT32, [3, "N"])
    others["graphs"] = [others["g"]]
    model = parsed("g () => () {}")
    model.graph.node.append(helper.make_node("Any", [], ["y"], **plain, **others))
    for attribute in () if is_typed else model.graph.node[0].attribute:
        attribute.ClearField("type")
    got = read_model(model.SerializeToString()).nodes[0].attributes
    assert {name: got[name] for name in plain} == plain
    assert [x.tolist() for x in (got["t"], *got["tensors"], got["sparse"])] == [[1], [1], [0, 1]]
    assert (got["g"].name, got["type"][:2]) == ("body", (DType.i32, (3, None)))
    assert "not supported" in got["graphs"].message


def test_the_default_domain_may_be_spelt_out():
    model = parsed("g (float[1,1,2] x) => (float[] y) { y = Softmax(x) }")
    model.graph.node[0].domain = model.opset_import[0].domain = "ai.onnx"
    assert mo.run(mo.convert_model(model), {"x": [[[3, 3]]]})["y"].tolist() == [[[0.5, 0.5]]]


def test_only_a_model_from_before_opsets_may_state_none():
    model = parsed("g (float[2] x) => (float[] y) { y = Pad<paddings=[1,0]>(x) }")
    del model.opset_import[:]
    model.ir_version = 2
    assert mo.convert_model(model).outputs["y"].shape == (3,)
    model.ir_version = 3
    with pytest.raises(ModelError, match="states no opset"):
        mo.convert_model(model)


@pytest.mark.filterwarnings("error")
def test_an_opset_past_the_newest_is_noted():
    text = "g (float[2] x) => (float[] y) { y = Relu(x) }"
    mo.convert_model(parsed(text, 29))
    with pytest.warns(UserWarning, match="opset 30 is newer than this converter"):
        mo.convert_model(parsed(text, 30))


def test_an_output_that_is_listed_twice_is_given_twice():
    model = parsed("g (float[2] x) => (float[] y, float[] y) { y = Relu(x) }")
    assert list(mo.convert_model(model).outputs) == ["y", "y/1"]


@pytest.mark.parametrize(("dims", "batch"), [((1, 2), None), ((2,), 0), ((0, 2), 0)])
def test_only_a_matrix_with_elements_shows_that_a_size_of_0_is_free(dims, batch, recwarn):
    model = parsed("g (float[0,2] x) => (float[] y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(dims, "f"), "w"))
    assert mo.convert_model(model).inputs["x"].shape == (batch, 2)


def test_a_model_is_named_after_its_file_or_else_its_graph(tmp_path):
    model = parsed("inner (float[2] x) => (float[] y) { y = Relu(x) }")
    onnx.save(model, tmp_path / "outer.onnx")
    assert [mo.convert_model(m).name for m in (tmp_path / "outer.onnx", model)] == [
        "outer",
        "inner",
    ]
