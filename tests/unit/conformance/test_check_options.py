"""The options of `check` and `reduce`, as flags and as keywords."""

import argparse
import weakref

import numpy as np
import pytest

import vpu
from conformance.checking.command import configure_check, configure_reduce
from conformance.checking.settings import CheckSettings
from conformance.checking.setup import Request
from mo import ModelError
from tests.support.checking import checked, samples, setup_of, untyped
from tests.support.models import onnx_model

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

MODEL = untyped("y = Abs(x)", (1, 2))


def parsed(words, configure=configure_check):
    configure(parser := argparse.ArgumentParser())
    return CheckSettings(**CheckSettings.given(vars(parser.parse_args(["m.onnx", *words.split()]))))


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("--input_range 0,255", "input_range", (0, 255)),
        ("--input_range [0.5:1]", "input_range", (0.5, 1)),
        ("--tolerance 0", "tolerances", {"*": 0}),
        ("--tolerance a=b=0.1 --tolerance 0.2", "tolerances", {"a=b": 0.1, "*": 0.2}),
        ("--levels ir,vpu", "levels", ["ir", "vpu"]),
        ("--silicon truncate", "chip", vpu.Silicon(truncate=True)),
        ("--silicon harsh", "chip", vpu.Silicon.harsh()),
    ],
)
def test_each_flag_is_read(words, name, value):
    assert getattr(parsed(words), name) == value


@pytest.mark.parametrize(
    ("words", "configure", "message"),
    [
        ("--input_range 1,2,3", configure_check, "'1,2,3' is not LOW,HIGH"),
        ("--tolerance y=low", configure_check, "'y=low' is not T or NAME=T"),
        ("", configure_reduce, "required: -o"),
        ("-o small --blob m.blob", configure_reduce, "unrecognized arguments: --blob"),
    ],
)
def test_a_wrong_flag_is_refused(words, configure, message, capsys):
    with pytest.raises(SystemExit):
        parsed(words, configure)
    assert message in capsys.readouterr().err


def test_keywords_may_be_text_or_objects():
    settings = CheckSettings(levels="ir, vpu", silicon=vpu.Silicon(saturate=True))
    assert (settings.levels, settings.chip.saturate) == (["ir", "vpu"], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "count"}, 'no task "count"'),
        ({"silicon": "soft"}, 'no silicon "soft"'),
        ({"tolerance": {"y": -0.1}}, "the tolerance cannot be -0.1"),
        ({"tolerance": np.inf}, "the tolerance cannot be inf"),
        ({"blob": b"", "levels": "ir"}, "concern the vpu level"),
        ({"repair": True, "levels": "ir"}, "concern the vpu level"),
        ({"recorded": {}, "levels": "ir"}, "--recorded needs the vpu level"),
        ({"input_range": (0, 1)}, "--inputs and --input_range were both given"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(ModelError, match=message):
        checked(MODEL, samples([[1, 2]]), **options)


@pytest.mark.parametrize(("device", "is_bgr"), [(None, False), ("oak", True)])
def test_on_a_camera_a_model_with_reversed_channels_gets_bgr(device, is_bgr):
    assert Request.of({"device": device, "reverse_input_channels": True}).check.bgr == is_bgr


def test_the_options_that_made_the_blob_are_listed():
    setup = setup_of(MODEL, hw=False, scale=2, disable_fusing=True)
    flags = "--backend native --no_hw --scale 2 --disable_fusing"
    assert setup.blob_origin == f"compiled with {flags}"
    given = setup_of(MODEL, blob=setup.runner.blob).blob_origin
    assert given == "given, from an unknown backend; assumed to have no preprocessing"


def test_only_generated_inputs_limit_the_batch(monkeypatch):
    monkeypatch.setattr("conformance.checking.setup.MAX_DRAWN_BATCH", 2)
    model = untyped("y = Abs(x)", (1, 1, 2, 2))
    assert setup_of(model, batch=2).runner.blob.batch == 2
    assert setup_of(model, {"x": np.ones((3, 1, 2, 2))}, batch=3).runner.blob.batch == 3
    with pytest.raises(ModelError, match="a batch of 3 is too many runs"):
        setup_of(model, batch=3)


def test_one_free_input_among_fixed_ones_must_keep_its_size():
    model = onnx_model("g (float[N] x, float[1] w) => (float[N] y) { y = Add(x, w) }")
    with pytest.raises(ModelError, match=r"sample 1: it is \[3\],\[1\], but the blob is compiled"):
        checked(model, [{"x": np.ones(size), "w": [1]} for size in (2, 3)])


def test_only_one_sample_is_kept_in_memory():
    setup = setup_of(MODEL, levels=["imported"])
    kept = [
        [weakref.ref(case.load().inputs["x"]), weakref.ref(setup.expected(case)["y"])]
        for case in setup.cases[:2]
    ]
    assert [[ref() is not None for ref in refs] for refs in kept] == [[False] * 2, [True] * 2]
