"""MXNet checkpoints, old and new."""

import json
import struct

import numpy as np
import pytest

import mo
from conformance.cases.mxnet.node import params_file
from mo.front.mxnet.params import read_params

ARRAYS = {"arg:fc_weight": np.float32([[1, 2, 3], [-1, -2, -3]])}


def symbol(key="attrs"):
    def node(op, name, inputs, **attributes):
        return {"op": op, "name": name, key: attributes, "inputs": [[i, 0] for i in inputs]}

    nodes = [node("null", name, []) for name in ("data", "fc_weight", "label")]
    nodes.append(node("FullyConnected", "fc", [0, 1], num_hidden="2L", no_bias="True", lr_mult="2"))
    nodes.append(node("LinearRegressionOutput", "out", [3, 2]))
    return json.dumps({"nodes": nodes, "heads": [[4, 0]]}, indent=1)


@pytest.fixture
def convert(tmp_path):
    def convert(text, weights, encoding="utf-8", given="net-0007.params"):
        (tmp_path / "net-symbol.json").write_text(text, encoding, newline="\r\n")
        (tmp_path / "net-0007.params").write_bytes(weights)
        graph = mo.convert_model(tmp_path / given, input_shape="[1,3]")
        return mo.run(graph, {"data": [[1, 1, 1]]})["out"].tolist()

    return convert


@pytest.mark.parametrize(
    ("key", "encoding", "given"),
    [("param", "utf-16", "net-symbol.json"), ("attr", "utf-8-sig", "net-0007.params")],
)
def test_either_file_leads_to_the_other(convert, key, encoding, given):
    assert convert(symbol(key), params_file(ARRAYS), encoding, given) == [[6, -6]]


def test_comments_and_last_commas_of_a_hand_edited_symbol(convert):
    text = symbol().replace('"fc"', '"a//b/*,]#"').replace('"heads"', '/* one\n"head" */ "heads"')
    assert convert(f"// pruned\n{text[:-1]},\n}} # end", params_file(ARRAYS)) == [[6, -6]]


def test_arrays_from_before_the_magic_number(convert):
    ((name, array),) = ARRAYS.items()
    head = struct.pack("<3Q3I3i", 0x112, 0, 1, 2, 2, 3, 1, 0, 0)
    names = struct.pack("<2Q", 1, len(name)) + name.encode()
    assert convert(symbol(), head + array.tobytes() + names) == [[6, -6]]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (params_file({"arg:fc_weight": np.zeros((2, 5), "f")}), r'"fc".*\[2,5\].*\[2,3\]'),
        (params_file({}), r'"fc".*"fc_weight"'),
        (params_file(ARRAYS)[:70], "cut short"),
        (b"something else", "not an MXNet"),
    ],
    ids=["shape", "missing", "short", "foreign"],
)
def test_wrong_weights_are_named(convert, weights, message):
    with pytest.raises(mo.ModelError, match=message):
        convert(symbol(), weights)


def test_a_sample_of_the_input_in_the_weights_does_not_freeze_it(convert):
    assert convert(symbol(), params_file(ARRAYS | {"arg:data": np.zeros((1, 3), "f4")})) == [
        [6, -6]
    ]


def test_the_notes_beside_old_parameters_are_not_attributes(convert):
    text = symbol("param").replace('"op":', '"attr": {"stage": "first"}, "op":')
    assert convert(text, params_file(ARRAYS)) == [[6, -6]]


@pytest.mark.parametrize(
    ("code", "data", "dtype"),
    [(8, b"\1\0\xfe\xff", "int16"), (12, b"\x80\x3f\0\xc0", "bfloat16")],
)
def test_the_types_of_mxnet_2(tmp_path, code, data, dtype):
    array = struct.pack("<IiIQQI", 0xF993FAC9, 0, 1, 2, 1, code) + data
    names = struct.pack("<QQ", 1, 1) + b"w"
    (tmp_path / "p").write_bytes(struct.pack("<QQQ", 0x112, 0, 1) + array + names)
    w = read_params(tmp_path / "p")["w"]
    assert (w.dtype.name, w.tolist()) == (dtype, [1, -2])


def test_input_symbol_names_the_symbol_whatever_lies_beside_the_weights(convert, tmp_path):
    convert(symbol(), params_file(ARRAYS))
    other = tmp_path / "deploy.txt"
    other.write_text(symbol().replace('"out"', '"scores"'))
    graph = mo.convert_model(tmp_path / "net-0007.params", input_symbol=other, input_shape="[1,3]")
    assert list(graph.outputs) == ["scores"]


@pytest.mark.parametrize("head", [[5, 0], [-1, 0], [4, -1], [4, 1 << 16], [4.0, 0], [4, 0.5]])
def test_a_reference_to_no_output_is_named(convert, head):
    text = json.dumps(json.loads(symbol()) | {"heads": [head]})
    with pytest.raises(mo.ModelError, match="refers to no node's output"):
        convert(text, params_file(ARRAYS))


def test_an_old_batch_norm_finds_its_statistics_by_name(convert):
    old = json.loads(symbol("param"))
    old["nodes"][2]["name"] = "out_beta"
    stated = {"eps": "0", "fix_gamma": "False"}
    old["nodes"][4] |= {"op": "BatchNorm", "param": stated, "inputs": [[3, 0], [2, 0], [2, 0]]}
    vectors = {"arg:out_beta": [1, 3], "aux:out_moving_mean": [2, 0], "aux:out_moving_var": [4, 9]}
    arrays = ARRAYS | {name: np.float32(vector) for name, vector in vectors.items()}
    assert np.allclose(convert(json.dumps(old), params_file(arrays)), [[3, -3]])


V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA


def stored(magic, shape, code=0, storage=0):
    """The head of an array. Its device is the CPU."""
    start = struct.pack("<I", magic) + struct.pack("<i", storage) * (magic != V1)
    return start + struct.pack(f"<I{len(shape)}Q3I", len(shape), *shape, 1, 0, code)


@pytest.mark.parametrize(
    ("array", "outcome"),
    [
        (stored(V1, [1]) + struct.pack("<f", 2), [2]),
        (stored(V3, []) + struct.pack("<f", 2), 2),
        (struct.pack("<IiI", V2, 0, 0), []),
        (stored(V2, [0] + [1] * 31), []),
        (stored(V2, [0, 2**40]), []),
        (stored(V2, [1] * 33), "an array has 33 axes"),
        (stored(V2, [0, 2**40 + 1]), "damaged: an array of type 0"),
        (stored(V2, [1], code=13), "damaged: an array of type 13"),
        (stored(V2, [1], storage=1), "sparse arrays"),
    ],
    ids=lambda item: "" if isinstance(item, bytes) else str(item),
)
def test_an_array_is_read_or_refused(tmp_path, array, outcome):
    names = struct.pack("<QQ", 1, 1) + b"w"
    (tmp_path / "p").write_bytes(struct.pack("<QQQ", 0x112, 0, 1) + array + names)
    if isinstance(outcome, str):
        with pytest.raises(mo.ModelError, match=outcome):
            read_params(tmp_path / "p")
    else:
        assert read_params(tmp_path / "p")["w"].tolist() == outcome


def test_a_list_of_arrays_with_no_names_is_refused(convert):
    unnamed = struct.pack("<QQQ", 0x112, 0, 1) + stored(V2, [0]) + struct.pack("<Q", 0)
    with pytest.raises(mo.ModelError, match="1 arrays, but 0 names"):
        convert(symbol(), unnamed)
