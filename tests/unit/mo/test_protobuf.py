import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from mo.errors import ModelError
from mo.formats import wire
from mo.formats.onnx_schema import ELEMENT_TYPES, ONNX
from mo.formats.protobuf import Schema, shortened

TOY = Schema(
    "toy",
    """
    message Box
        1 name string = unnamed
        2 kind Kind = SOFT
        3 boxes map<string,Box>
        4 weights float[] lifted
        5 inner Box
    enum Kind
        HARD=1 SOFT=2
    """,
)


@st.composite
def tensors(draw):
    edge = wire.MIN_LIFTED_BYTES // 4
    size = draw(st.sampled_from([0, 1, 30, 300, edge - 1, edge, edge + 1]))
    dtype = np.dtype(draw(st.sampled_from(["f4", "f8", "i8", "u1"])))
    values = np.random.default_rng(draw(st.integers(0, 99))).uniform(0, 99, size).astype(dtype)
    name = draw(st.text(max_size=200))
    if draw(st.booleans()):
        return numpy_helper.from_array(values, name)
    return helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(dtype), [size], values)


@st.composite
def graphs(draw, depth=2):
    nodes = [
        helper.make_node("Constant", [], ["c"], value=tensor)
        for tensor in draw(st.lists(tensors(), max_size=2))
    ]
    if depth and draw(st.booleans()):
        nodes.append(helper.make_node("If", ["c"], ["y"], then_branch=draw(graphs(depth - 1))))
    return helper.make_graph(nodes, "g", [], [], draw(st.lists(tensors(), max_size=3)))


def tensors_under(message):
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from tensors_under(inner)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(graphs())
def test_skim_reads_what_onnx_reads(graph):
    data = helper.make_model(graph).SerializeToString()
    expected = onnx.load_from_string(data)
    decoded = ONNX.decode("ModelProto", memoryview(data), "m")
    for ours, theirs in zip(tensors_under(decoded.root), tensors_under(expected), strict=True):
        payload = decoded.payload(ours, "raw_data")
        assert payload == theirs.raw_data
        assert (payload.obj is data) == (len(payload) >= wire.MIN_LIFTED_BYTES)
        for field in ("float_data", "double_data", "int64_data", "int32_data"):
            assert decoded.numbers(ours, field).tolist() == list(getattr(theirs, field))
        for field in ("raw_data", "float_data", "double_data"):
            ours.ClearField(f"{field}_spans")
            ours.ClearField(field)
            theirs.ClearField(field)
    assert onnx.load_from_string(decoded.root.SerializeToString()) == expected


def test_packed_floats_are_lifted_through_a_map():
    box = TOY["Box"]()
    box.boxes["a"].weights.extend(range(10_000))
    data = box.SerializeToString()
    decoded = TOY.decode("Box", memoryview(data), "m")
    weights = decoded.numbers(decoded.root.boxes["a"], "weights")
    assert weights.tolist() == list(range(10_000))
    assert np.shares_memory(weights, np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("kept", [1, 2, 100, 4000])
def test_a_truncated_file_says_so(kept):
    data = TOY["Box"](weights=range(1000)).SerializeToString()
    with pytest.raises(ModelError, match=r"m\.bin: the file is cut short"):
        TOY.decode("Box", memoryview(data[:kept]), "m.bin")


@pytest.mark.parametrize("depth", [200, 5000])
def test_deep_nesting_is_refused(depth):
    data = b""
    for _ in range(depth):
        data = b"\x2a" + wire.varint(len(data)) + data
    with pytest.raises(ModelError, match="nested"):
        TOY.decode("Box", memoryview(data), "m")
    with pytest.raises(ModelError, match="nested"):
        TOY.parse_text("Box", "inner {" * depth * 5 + "}" * depth * 5, "m")


def test_names_that_are_not_utf8_are_damage():
    with pytest.raises(ModelError, match="damaged"):
        TOY.decode("Box", memoryview(b"\x0a\x01\xff"), "m")


def test_text_has_defaults_and_reports_a_misspelt_field():
    box = TOY.parse_text("Box", "inner: { kind: HARD name: 'a' } # note", "m").root
    assert (box.name, box.kind, box.HasField("kind")) == ("unnamed", 2, False)
    assert (box.inner.name, TOY.enum_names("Kind")[box.inner.kind]) == ("a", "HARD")
    with pytest.raises(ModelError, match=r'm\.txt:2:.*no field named "nmae"'):
        TOY.parse_text("Box", "kind: HARD\nnmae: 'a'", "m.txt")


def field(number, payload):
    return wire.varint(number << 3 | 2) + wire.varint(len(payload)) + payload


FLOATS = np.arange(wire.MIN_LIFTED_BYTES // 4, dtype="<f4").tobytes()


def inner_weights(data):
    decoded = TOY.decode("Box", memoryview(field(5, data)), "m")
    return decoded.numbers(decoded.root.inner, "weights")


@pytest.mark.parametrize(
    ("number", "data"),
    [(0, "00"), (127, "7f"), (128, "8001"), (150, "9601"), (2**64 - 1, "ff" * 9 + "01")],
)
def test_varints_are_those_of_the_wire_format(number, data):
    assert wire.varint(number).hex() == data
    assert wire.read_varint(memoryview(bytes.fromhex(data)), 0) == (number, len(data) // 2)


def test_unknown_fields_of_every_size_are_stepped_over():
    unknown = b"\x30\x96\x01" + b"\x39" + b"\xff" * 8 + b"\x45" + b"\xff" * 4
    unknown += field(9, b"\xff" * 127) + field(9, b"\xff" * 128) + field(99, b"\xff")
    weights = inner_weights(unknown + field(4, FLOATS) + unknown)
    assert weights.tobytes() == FLOATS
    assert not weights.flags.owndata


def test_numbers_may_come_in_several_packs_or_one_by_one():
    assert inner_weights(field(4, FLOATS) * 2).tobytes() == FLOATS * 2
    assert inner_weights(b"\x25\0\0\x80\x3f" * 7000).tolist() == [1] * 7000


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (field(4, FLOATS) + field(4, FLOATS + b"\0"), "middle of a number"),
        (field(4, FLOATS) + field(4, FLOATS[:4]), "given twice"),
        (field(4, FLOATS + bytes(4))[:-1], "is damaged"),
        (field(4, FLOATS) + b"\x37", "is damaged"),
        (field(4, FLOATS) + b"\x30" + b"\x80" * 10 + b"\0", "is damaged"),
    ],
    ids=range(5),
)
def test_damage_inside_a_large_message_is_named(data, cause):
    with pytest.raises(ModelError, match=cause):
        inner_weights(data)


@pytest.mark.parametrize(("data", "needed"), [(b"\x0a", 2), (b"\x0a\x05a", 7), (b"\x39\0", 9)])
def test_a_cut_file_is_told_how_long_it_should_be(data, needed):
    with pytest.raises(ModelError, match=f"needs at least {needed}\n"):
        TOY.decode("Box", memoryview(data), "m")


def test_a_long_message_loses_its_middle():
    assert shortened("abcdef", 6) == "abcdef"
    assert shortened("abcdefg", 6) == "abc...efg"


def test_the_element_types_have_onnxs_codes():
    assert all(helper.tensor_dtype_to_np_dtype(c) == t.numpy for c, t in ELEMENT_TYPES.items())
