import argparse
import functools
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import mo.save
from mo.cli import main
from mo.options import Options, add_model_arguments, model_keywords
from tests.support.models import noise, onnx_model

ROOT = Path(__file__).parents[3]


@pytest.fixture
def model(tmp_path):
    text = "g (float[1,3,8,8] x) => (float[1,64,6,6] y) { y = Conv(x, w) }"
    path = tmp_path / "ré seau.ONNX"
    path.write_bytes(onnx_model(text, w=noise(64, 3, 3, 3)).SerializeToString())
    return path


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_writes_the_same_bytes_each_time_and_says_what_it_baked_in(model, tmp_path, capsys):
    flags = ["-ms", "[1,2,3]", "--scale", "2", "--reverse-input-channels", "--data_type", "FP16"]
    assert main([str(model), "-o", str(tmp_path / "a"), *flags]) == 0
    assert main(["--input_model", str(model), "--output-dir", str(tmp_path / "b"), *flags]) == 0
    assert files(tmp_path / "a") == files(tmp_path / "b")
    assert set(files(tmp_path / "a")) == {"ré seau.xml", "ré seau.bin"}
    said = capsys.readouterr().out
    assert said.index("reverse") < said.index("subtract [1, 2, 3]") < said.index("divide by [2.0]")


def test_silent_prints_nothing_and_does_not_swallow_the_model(model, tmp_path, capsys):
    assert main(["--static_shape", "--silent", str(model), "-o", str(tmp_path)]) == 0
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("emit", "suffix"), [("text", ".txt"), ("onnx", ".onnx")])
def test_what_it_emits_converts_again(model, tmp_path, emit, suffix):
    assert main([str(model), "-o", str(tmp_path), "-n", "out", "--emit", emit]) == 0
    assert main([str(tmp_path / f"out{suffix}"), "-o", str(tmp_path), "-b", "2"]) == 0
    assert mo.convert_model(tmp_path / "out.xml").outputs["y"].shape == (2, 64, 6, 6)


def test_a_full_disk_leaves_the_earlier_output(model, tmp_path):
    out = tmp_path / "out"
    assert main([str(model), "-o", str(out), "--scale", "2"]) == 0
    earlier = files(out)
    done = subprocess.run(
        [sys.executable, "-m", "mo", model, "-o", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert (done.returncode, files(out)) == (2, earlier)
    assert "cannot write" in done.stderr


def test_an_interrupt_leaves_nothing(model, tmp_path, monkeypatch):
    def interrupted(graph, version, xml, weights):
        xml.write(b"<net")
        raise KeyboardInterrupt

    monkeypatch.setattr(mo.save, "write_ir", interrupted)
    assert main([str(model), "-o", str(tmp_path / "out")]) == 130
    assert not (tmp_path / "out").exists()


def test_no_rule_that_loads_late_would_have_come_first():
    script = """from mo.front.onnx import DIALECT
early = dict(DIALECT.built_in)
import mo.front.onnx.rare
print([op for op, rules in early.items() if DIALECT.built_in[op][: len(rules)] != rules])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT) == "[]\n"


def test_converting_imports_nothing_heavy(model, tmp_path):
    heavy = {"onnx", "onnxruntime", "ml_dtypes", "hypothesis", "vpu", "PIL", "tqdm"}
    heavy |= {"json", "zipfile", "mo.ir.text", "mo.target", "mo.front.tf", "mo.front.tflite"}
    heavy |= {"mo.front.onnx.contrib", "mo.front.onnx.quantization"}
    script = "import sys, mo.cli; mo.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, model, "-o", tmp_path, "--silent"]
    loaded = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout.split()
    assert "mo.front.onnx" in loaded
    assert heavy.isdisjoint(loaded)


def test_it_names_the_files_and_lists_the_inputs_and_outputs(model, tmp_path, capsys):
    assert main([str(model), "-o", str(tmp_path), "-n", "net", "-s", "2"]) == 0
    assert capsys.readouterr().out == (
        f"wrote {tmp_path / 'net.xml'} and net.bin\n"
        "  input   x: f32[1,3,8,8]\n"
        "  output  y: f32[1,64,6,6]\n"
        '  baked into input "x": divide by [2.0]\n'
    )


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        ([], 4),
        (["--compress_to_fp16"], 2),
        (["--compress_to_fp16", "True"], 2),
        (["--compress_to_fp16=off"], 4),
        (["--data_type", "half"], 2),
        (["--ir_version", "10"], 4),
        (["--ir_version", "11"], 4),
    ],
    ids=str,
)
def test_the_flags_decide_the_size_of_a_weight(model, tmp_path, flags, size):
    assert main([str(model), "-o", str(tmp_path), "-n", "net", *flags]) == 0
    assert (tmp_path / "net.bin").stat().st_size == 64 * 27 * size


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-m", "other.onnx"], "two models were given"),
        (["--silent", "other.onnx"], "two models were given"),
        (["--saved_model_dir", "other"], "two models were given"),
        (["-mf", "mean.binaryproto"], "--mean_file is not supported"),
        (["--remove_output_softmax"], "use --output with the tensor before the softmax"),
        (["--target", "vpu", "--ir_version", "11"], "IR 11 cannot be written"),
    ],
    ids=str,
)
def test_flags_that_cannot_be_obeyed_are_refused(model, tmp_path, capsys, flags, said):
    assert main([str(model), "-o", str(tmp_path / "out"), *flags]) == 2
    assert said in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_flags_without_effect_are_noted(model, tmp_path, capsys):
    assert main([str(model), "-o", str(tmp_path), "--log_level", "DEBUG", "--dequantize"]) == 0
    assert capsys.readouterr().err == (
        "note: --log_level has no effect: there is no log\n"
        "note: --dequantize has no effect: it is for TFLite models\n"
    )


def test_the_help_shows_each_option_once_and_keeps_its_examples_whole(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    said = capsys.readouterr().out
    assert "\n  mo net.onnx -o out\n" in said
    assert all(flag in said for flag in ("--input_shape", "--dump-passes"))
    assert not any(flag in said for flag in ("--input-shape", "--dump_passes", "--static_shape"))


def test_a_flag_is_not_guessed_from_its_start(model, capsys):
    with pytest.raises(SystemExit):
        main([str(model), "--reverse"])
    assert "unrecognized arguments: --reverse" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (None, {}, "no model was given"),
        (3.5, {}, "a float is not a model"),
        (b"x", {"enable_rule": "merge_powers", "disable_rule": "merge_powers"}, "both enabled"),
        (b"x", {"enable_rule": "merge_power"}, 'no rule "merge_power"'),
    ],
)
def test_a_wrong_call_names_its_cause(given, options, cause):
    with pytest.raises(mo.ModelError, match=cause):
        mo.convert_model(given, **options)


@pytest.mark.parametrize("name", sorted(set(Options._fields) - {"input_model"}))
def test_every_keyword_is_a_flag_in_both_spellings(name):
    value = [] if Options._field_defaults[name] is False else ["1"]
    for flag in (name, name.replace("_", "-")):
        assert list(model_keywords(model_parser().parse_args([f"--{flag}", *value]))) == [name]


@functools.cache
def model_parser():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    add_model_arguments(parser)
    return parser
