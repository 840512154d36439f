"""The IR's rarer forms as they are written, and which constants are stored as FP16."""

import contextlib
from xml.etree import ElementTree

import numpy as np
import pytest

import mo
from mo import ops
from mo.back.compress import compress_to_fp16
from mo.back.standard_ops import with_standard_ops
from mo.builder import Builder
from mo.console import Notice
from mo.front import control
from mo.ir import DType, TensorType
from mo.ir.packing import pack, packed_size, unpack
from tests.support.models import graph_of, op_names
from tests.support.network_ops import Drawn, example

pytestmark = pytest.mark.filterwarnings("error::mo.console.Notice")

RELU = graph_of(lambda b, x: b(ops.Relu(), x))


@pytest.fixture
def written(tmp_path):
    def write(graph, *version, **options):
        mo.save_model(graph, tmp_path / "m.xml", *version, **options)
        return ElementTree.parse(tmp_path / "m.xml").getroot()

    return write


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("m.pb", {}, 'no output format ".pb"'),
        ("m.xml", {"target": "gpu"}, 'no target "gpu"'),
        ("m.xml", {"ir_version": 12}, "IR 12 cannot be written\n.* 10 or 11"),
        ("m.xml", {"ir_version": 11, "target": "vpu"}, "use --ir_version 10$"),
    ],
)
def test_a_format_that_cannot_be_written_is_refused(name, options, cause, tmp_path):
    with pytest.raises(mo.ModelError, match=cause):
        mo.save_model(RELU, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_name_that_xml_cannot_hold_is_refused(written):
    with pytest.raises(mo.ModelError, match="XML cannot hold the name"):
        written(RELU.with_outputs({"y\0": RELU.outputs["y"]}))


def test_only_ir_10_is_padded_for_old_readers(written, tmp_path, capsys):
    for version, weights in ((10, b"\0"), (11, b"")):
        written(graph_of(lambda b, x: x, ()), version)
        assert (tmp_path / "m.bin").read_bytes() == weights
        assert ((tmp_path / "m.xml").stat().st_size >= 512) == (version == 10)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("power", "layers"), [(1, []), (2, ["Pow"]), (0.5, ["Sqrt"]), (-0.5, ["Sqrt", "Divide"])]
)
def test_our_power_is_spelled_out_in_all_but_the_text_form(power, layers, tmp_path):
    graph = graph_of(lambda b, x: b(ops.Power(power=power, scale=2), x), ())
    standard = with_standard_ops(graph)
    assert op_names(standard) == ["Multiply", *layers]
    assert mo.run(standard, {"x": 2})["y"] == 4**power
    mo.save_model(graph, tmp_path / "m.txt")
    assert "= Power(" in (tmp_path / "m.txt").read_text()


@pytest.mark.parametrize("is_constant", [False, True])
def test_no_slice_both_adds_and_drops_axes(is_constant):
    op = ops.StridedSlice(
        new_axis_mask=[1, 0, 1, 1], shrink_axis_mask=[0, 1], ellipsis_mask=[0, 0, 1]
    )
    begin = [0, 1, 0, 0, 2] if is_constant else np.array([0, 1, 0, 0, 2])
    graph, inputs = example(op, Drawn((2, 3, 5)), begin, [0, 2, 0, 0, 4]).build()
    standard = with_standard_ops(graph)
    assert op_names(standard)[-2:] == ["StridedSlice", "Unsqueeze"]
    expected = inputs["x0"][None, 1, ..., None, 2:4]
    np.testing.assert_array_equal(mo.run(standard, inputs)["y0"], expected, strict=True)


@pytest.mark.parametrize(
    ("names", "tensor", "result"),
    [(["y"], "y", "y"), (["y", "z"], "y,z", None), (["y\\"], None, None)],
)
def test_an_output_is_named_only_in_ways_that_openvino_reads(written, names, tensor, result):
    net = written(RELU.with_outputs(dict.fromkeys(names, RELU.outputs["y"])))
    assert net.find(".//layer[@type='ReLU']/output/port").get("names") == tensor
    assert net.find(".//layer[@type='Result']").get("output_names") == result


def test_an_inner_tensor_keeps_its_last_name_if_that_is_free_and_printable(written):
    def chain(b, x):
        for names in (["old", "a"], ["a"], ["y"], ["b\n"], []):
            x = b(ops.Relu(), x)
            x.names = names
        return x

    ports = written(graph_of(chain)).findall(".//layer[@type='ReLU']/output/port")
    assert [port.get("names") for port in ports] == ["a", None, None, None, "y"]


@pytest.mark.parametrize(("version", "marks"), [(10, 0), (11, 1)])
def test_ir_11_marks_the_conversion_of_compressed_weights(written, version, marks):
    graph = graph_of(lambda b, x: b.convert(b.mul(x, np.float32([1, 2, 3])), DType.f16))
    net = written(graph, version, compress_to_fp16=True)
    assert len(net.findall(".//rt_info/attribute[@name='decompression']")) == marks


def test_a_loops_ports_are_mapped_as_the_specification_says(written):
    b = Builder()
    x, z = (b.parameter(n, TensorType(DType.f32, (size, 3))) for n, size in (("x", None), ("z", 2)))

    def body(iteration, carried, captured):
        return [b.const(True), b(ops.Relu(), carried[0]), captured[0], carried[0]]

    results = control.loop(b, b.const(2), b.const(True), [z], [x], body, axes=[0, -1])
    loop = written(b.graph(dict(zip("abc", results, strict=True)))).find(".//layer[@type='Loop']")
    kinds = {layer.get("id"): layer.get("type") for layer in loop.find("body/layers")}
    ports = [
        (port.tag, kinds[port.attrib.pop("internal_layer_id")], " ".join(port.attrib.values()))
        for port in loop.find("port_map")
    ]
    assert ports == [
        ("input", "Parameter", "2"),
        ("input", "Parameter", "3"),
        ("input", "Parameter", "-1 current_iteration"),
        ("output", "Result", "4"),
        ("output", "Result", "5 0 0 -1 1 1"),  # the port, axis, start, end, stride and part size
        ("output", "Result", "6 1 0 -1 3 3"),
        ("output", "Result", "-1 execution_condition"),
    ]
    assert len(loop.find("back_edges")) == 1


@pytest.mark.parametrize(
    ("dtype", "values", "data"),
    [
        (DType.i4, [-1, 2, -8], [0x2F, 0x08]),
        (DType.f4e2m1, [0.5, -6], [0xF1]),
        (DType.u2, [3, 0, 1, 2, 1], [0b10_01_00_11, 0b01]),
        (DType.boolean, [True, False], [1, 0]),
    ],
)
def test_narrow_elements_share_a_byte_with_the_first_in_the_low_bits(dtype, values, data):
    assert pack(np.array(values).astype(dtype.numpy)).tolist() == data
    assert packed_size(dtype, (len(values),)) == len(data)
    assert unpack(memoryview(bytes(data)), dtype, (len(values),)).astype(float).tolist() == values


@pytest.mark.parametrize("dtype", DType)
def test_eight_elements_take_as_many_bytes_as_one_has_bits(dtype):
    bits = int("".join(filter(str.isdigit, dtype.name.partition("e")[0])) or 8)
    assert len(pack(np.ones(8).astype(dtype.numpy))) == packed_size(dtype, (8,)) == bits


def scaled(b, x, weights):
    return b.mul(x, weights)


def summed(b, x, weights):
    return b.matmul(x, weights)


def flat(b, x, weights):
    return b.mul(b.reshape(x, [-1]), weights)


def compared(b, x, weights):
    return b(ops.Less(), x, weights)


def both(b, x, weights):
    return b.mul(summed(b, x, weights), weights)


def thresholded(b, x, weights):
    return compared(b, scaled(b, x, weights), weights)


TINY = 2.0**-19


@pytest.mark.parametrize(
    ("reader", "weights", "outcome"),
    [
        (scaled, [1, 65504], "f16"),
        (scaled, [1, 65505], "overflow"),
        (scaled, [1, -np.inf], "f16"),
        (scaled, [0, 0], "f16"),
        (scaled, [2.0**-14, 2.0**-18, 0], "f16"),
        (scaled, [2.0**-14.5, 2.0**-15], "underflow"),
        (scaled, [1, 1, 1, 1, TINY], "underflow"),
        (scaled, [1] * 4094 + [TINY], "underflow"),
        (scaled, [1] * 4095 + [TINY], "f16"),
        (summed, [1, 1, 1, TINY], "f16"),
        (summed, [1, 1, TINY, 0, 0], "underflow"),
        (both, [1, 1, 1, TINY], "underflow"),
        (scaled, [1], "f32"),
        (flat, [1] * 8, "f32"),
        (flat, [1] * 9, "f16"),
        (compared, [1, 2], "f32"),
        (thresholded, [1, 2], "f32"),
    ],
    ids=lambda x: getattr(x, "__name__", None),
)
def test_a_constant_becomes_fp16_only_where_that_is_harmless(reader, weights, outcome):
    graph = graph_of(lambda b, x: reader(b, x, b.const(weights, DType.f32)), (1, len(weights)))
    is_noted = outcome.endswith("flow")
    with pytest.warns(Notice, match=outcome) if is_noted else contextlib.nullcontext():
        nodes = compress_to_fp16(graph).nodes
    types = {node.op.value.dtype.name for node in nodes if isinstance(node.op, ops.Const)}
    assert types - {"int64"} == {"float16" if outcome == "f16" else "float32"}


def test_a_constant_that_is_an_output_stays_exact():
    b = Builder()
    assert compress_to_fp16(b.graph({"y": b.const([0.1, 0.2])})).outputs["y"].op.value.itemsize == 4


def test_any_byte_but_zero_is_true():
    assert unpack(memoryview(b"\0\2"), DType.boolean, (2,)).tobytes() == b"\0\1"
