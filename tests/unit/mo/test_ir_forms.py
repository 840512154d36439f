"""The ways in which writers of IR state types, names, constants and port maps."""

import re

import numpy as np
import pytest

import mo
from conformance.compare import assert_close
from tests.support.data import IR_LAYERS, unpacked

NET = """<net version="10"><layers>
<layer id="0" name="in" type="Parameter" version="opset1">
    <data shape="2,3" element_type="f32"/><output><port id="0" names="x"/></output></layer>
<layer id="1" name="axis" type="Const" version="opset1">
    <data shape="" element_type="i32" offset="4" size="4"/><output><port id="0"/></output></layer>
<layer id="2" name="halves" type="Split" version="opset1"><data num_splits="2"/>
    <input><port id="0"/><port id="1"/></input>
    <output><port id="2"/><port id="3" names="low,lower"/></output></layer>
<layer id="3" name="end" type="Result" version="opset1"><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="3" to-layer="3" to-port="0"/>
</edges></net>"""
TYPED_INPUT = '<data shape="2,3" element_type="f32"/><output><port id="0" names="x"/>'


@pytest.fixture
def edited(tmp_path):
    def convert(old="", new="", suffix=".bin", **options):
        assert old in NET
        (tmp_path / "net.xml").write_text(NET.replace(old, new))
        (tmp_path / f"net{suffix}").write_bytes(np.int32([1, 0]).tobytes())
        return mo.convert_model(tmp_path / "net.xml", **options)

    return convert


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("", "", "halves.1"),
        ('from-port="3"', 'from-port="2"', "halves.0"),
        ('name="end"', 'name="lower/sink_port_0"', "lower"),
        ('name="end"', 'name="other/sink_port_0"', "halves.1"),
        ('name="end"', 'name="end" output_names="first,second"', "first"),
        ('name="end"', 'name="end" output_names="first,halves.1"', "halves.1"),
    ],
)
def test_the_name_of_an_output(old, new, name, edited):
    assert list(edited(old, new).outputs) == [name]


@pytest.mark.parametrize("name", ["low", "lower", "halves.1", "halves:1"])
def test_a_tensor_goes_by_each_of_its_names(name, edited):
    graph = edited(input="x[2,1]", output=name)
    assert mo.run(graph, {"in": [[5], [7]]})[name].tolist() == [[7]]


def test_an_input_keeps_its_name_from_a_layer_that_comes_before_it(edited):
    clash = """<layer id="9" name="in" type="Const" version="opset1">
        <data shape="0" element_type="f32" offset="99" size="1"/><output><port id="0"/></output>
        </layer>"""
    assert list(edited("<layers>", f"<layers>{clash}").inputs) == ["in"]


@pytest.mark.parametrize(
    ("precision", "dims", "expected"),
    [
        ("FP16", ["2", " 3 "], "f16[2,3]"),
        ("FP32", ["2", "-1"], "f32[2,?]"),
        ("BOOL", ["2", "1..8", "?"], "boolean[2,?,?]"),
        ("U8", ["4", "1"], "u8[4,1]"),
    ],
)
def test_a_port_states_the_type_if_the_layer_does_not(precision, dims, expected, edited):
    sizes = "".join(f"<dim>{dim}</dim>" for dim in dims)
    graph = edited(TYPED_INPUT, f'<output><port id="0" precision="{precision}">{sizes}</port>')
    assert str(graph.inputs["in"].type) == expected


@pytest.mark.parametrize("suffix", [".BIN", ".Bin"])
def test_the_weights_are_found_in_any_case(suffix, edited):
    assert edited(suffix=suffix).outputs["halves.1"].shape == (1, 3)


def test_missing_weights_are_named(edited):
    with pytest.raises(mo.ModelError, match=r"net\.bin"):
        edited(suffix=".other")


@pytest.mark.parametrize("offset", [-1, 5])
def test_a_constant_must_lie_in_the_weights(offset, edited):
    with pytest.raises(mo.ModelError, match=f'"axis": it needs bytes {offset} to'):
        edited('offset="4"', f'offset="{offset}"')


def test_a_layer_from_outside_the_opsets_is_read(edited):
    graph = edited('"Split" version="opset1"', '"Split" version="extension"')
    assert graph.outputs["halves.1"].shape == (1, 3)


def changed_recording(name, pattern, replacement, folder):
    inputs, expected = unpacked(IR_LAYERS, name, folder)
    text, count = re.subn(pattern, replacement, (folder / "theirs.xml").read_text())
    assert count
    (folder / "theirs.xml").write_text(text)
    return mo.run(mo.convert_model(folder / "theirs.xml"), inputs), expected


@pytest.mark.parametrize("name", ["TensorIterator", "TensorIterator-reversed"])
def test_a_port_map_may_leave_out_its_defaults(name, tmp_path):
    defaults = ' (start="0"|end="-1"|stride="1"|part_size="1")'
    assert_close(*changed_recording(name, defaults, "", tmp_path), 1e-5)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "cause"),
    [
        ("TensorIterator", '<input axis="1"', "<input", "no input is sliced"),
        ("TensorIterator", "port_map", "other", "port map is missing"),
        ("If-then", "else_body", "other", "a body or"),
    ],
)
def test_a_damaged_body_is_refused(name, pattern, replacement, cause, tmp_path):
    with pytest.raises(mo.ModelError, match=cause):
        changed_recording(name, pattern, replacement, tmp_path)
