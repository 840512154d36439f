"""The one path from a graph and settings to a blob."""

import argparse
from dataclasses import replace

import numpy as np
import pytest

import mo
import vpu
from mo import ops
from tests.support.compiling import model_of, stage_names
from tests.support.models import graph_of
from vpu.build import build
from vpu.cli import main
from vpu.settings import Settings

SWISH = "s = Sigmoid(x) y = Mul(x, s)"


@pytest.mark.parametrize("options", [{"disable_fusing": True}, {"disable_rule": "recognise_swish"}])
def test_a_converted_graph_is_not_rewritten_again(options):
    model = model_of(SWISH, (1, 8))
    graph = mo.convert_model(model, **options)
    assert "Swish" in stage_names(vpu.compile_model(model))
    assert "Swish" not in stage_names(vpu.compile_model(graph))
    assert vpu.compile_model(graph).to_bytes() == vpu.compile_model(model, **options).to_bytes()


def test_model_options_apply_to_a_converted_graph():
    graph = mo.convert_model(model_of(SWISH, (1, 8)), disable_fusing=True)
    assert [port.name for port in vpu.compile_model(graph, output="s").outputs] == ["s"]


def test_the_model_may_be_given_as_input_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (model := tmp_path / "net.onnx").write_bytes(model_of(SWISH, (1, 8)).SerializeToString())
    assert main(["compile", "--input_model", str(model)]) == 0
    assert (tmp_path / "net.blob").read_bytes() == vpu.compile_model(model).to_bytes()
    assert main(["compile", "--input_model", str(model), "other.onnx"]) == 2
    assert "two models were given" in capsys.readouterr().err


def test_flags_and_keywords_give_the_same_settings():
    settings = Settings(ip="U8", shaves=4, hw=False, interleave_in=True, scales={"a=b": 0.5})
    Settings.add_arguments(parser := argparse.ArgumentParser(), "options")
    assert Settings.split(vars(parser.parse_args(settings.flags()))) == (settings, {})
    assert Settings.split(vars(parser.parse_args([]))) == (Settings(), {})


def test_samples_are_read_only_for_a_repair():
    graph, samples = mo.convert_model(model_of(SWISH, (1, 8))), iter([{"x": np.ones((1, 8))}])
    assert build(graph, Settings(), samples).repair is None
    assert build(graph, Settings(repair=True), samples).repair.passed
    assert next(samples, None) is None


def test_a_part_compiles_without_the_factors_of_the_rest():
    graph = mo.convert_model(model_of("a = Relu(x) b = Exp(a) y = Tanh(x)", (1, 8)), output="b,y")
    result = build(graph, Settings(op="FP16", scales={"a": 0.5}))
    part = result.compile_part(graph.with_outputs({"y": graph.outputs["y"]}))
    assert [str(port.descriptor)[:4] for port in part.outputs] == ["FP16"]


def test_a_build_is_compiled_again_only_for_a_change():
    made = build(graph_of(lambda b, x: b(ops.Relu(), x)), Settings(shaves=4))
    assert (made.for_shaves(4) is made.blob, made.for_shaves(5).shaves) == (True, 5)
    assert made.with_compiled(made.compiled) is made
    assert "Exp" in stage_names(made.with_compiled(graph_of(lambda b, x: b(ops.Exp(), x))).blob)


def test_the_description_names_the_backend_once():
    made = build(graph_of(lambda b, x: b(ops.Relu(), x)), Settings(ip="U8"))
    assert made.description == "--backend native --ip U8"
    assert replace(made, settings=Settings(backend="intel")).description == "--backend intel"


def test_an_overflow_is_noted_unless_the_user_has_dealt_with_ranges():
    made = build(graph_of(lambda b, x: b.mul(x, 300.0)), Settings(ip="U8"))
    assert ["can reach 76500" in note for note in made.notes] == [True]
    assert replace(made, settings=Settings(ip="U8", scales={"x": 0.5})).notes == []
    assert replace(made, repair=object()).notes == []


def test_boxes_that_are_shifted_by_their_class_are_noted():
    body = """boxes, all = Split<axis=2>(x, parts) best = ReduceMax<axes=[2]>(all)
              scores = Transpose<perm=[0,2,1]>(best) i = ArgMax<axis=2>(all) f = Cast<to=1>(i)
              offsets = Mul(f, step) moved = Add(boxes, offsets)
              kept = NonMaxSuppression(moved, scores, most, overlap, overlap)
              y = Cast<to=1>(kept)"""
    model = model_of(body, (1, 5, 13), parts=[4, 9], step=640.0, most=[5], overlap=[0.5])
    (note,) = build(mo.convert_model(model), Settings()).notes
    assert "with 9 classes NMS may keep the wrong boxes" in note
