"""Rules that users add: what they replace, how long they last, and how their bugs are reported."""

import importlib
import sys

import numpy as np
import pytest

import mo
import mo.cli
import mo.front.onnx.rare  # or its rules would join the table while a test walks it
from conformance.cases import all_cases
from mo.errors import InternalError
from mo.front.onnx import activation
from mo.front.onnx.registry import DIALECT, onnx_op
from tests.support.models import onnx_model

DECORATORS = {
    "onnx": "mo.front.onnx.registry.onnx_op",
    "tf": "mo.front.tf.tf_op",
    "tflite": "mo.front.tflite.tflite_op",
    "caffe": "mo.front.caffe.dialect.caffe_layer",
    "mxnet": "mo.front.mxnet.dialect.mxnet_op",
}
SOFTMAX = "g (float[2] x) => (float[2] y) { y = Softmax(x) }"
NEGATE = """from mo.front.onnx.registry import onnx_op

@onnx_op("Softmax")
def rule(b, x):
    return {}
"""


def softmax_gives(**options):
    graph = mo.convert_model(onnx_model(SOFTMAX), **options)
    return mo.run(graph, {"x": [1, 1]})["y"].tolist()


@pytest.fixture
def extension(tmp_path):
    def write(body="b.mul(x, -1)", name="rules.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(NEGATE.format(body))
        return tmp_path / name

    return write


@pytest.mark.parametrize("framework", DECORATORS)
def test_an_extension_replaces_the_rule_of_every_op(framework, tmp_path):
    module, _, decorator = DECORATORS[framework].rpartition(".")
    ops = getattr(importlib.import_module(module), decorator).__self__.rules
    cases = {case.op: case for case in all_cases() if case.framework == framework}
    ignored = []
    for op in ops:
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        (folder / "rules.py").write_text(
            f"import mo\nfrom {module} import {decorator}\n@{decorator}({op!r})\n"
            "def rule(b, *inputs, **attributes):\n    raise mo.ModelError('replaced')\n"
        )
        example = cases[op].example(folder)
        try:
            mo.convert_model(example.model, **example.options, extensions=folder / "rules.py")
        except mo.ModelError as error:
            if "replaced" in str(error):
                continue
        ignored.append(op)
    assert ignored == []


def test_an_extension_lasts_for_its_call(extension):
    path = extension()
    for _ in range(2):
        assert softmax_gives(extensions=path) == [-1, -1]
        assert softmax_gives() == [0.5, 0.5]


def test_a_module_and_what_it_imports_last_for_the_call(extension, tmp_path, monkeypatch):
    extension(name="negating/rules.py")
    (tmp_path / "negating" / "__init__.py").write_text("from negating import rules")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("negating", "negating", "negating.rules"):
        assert softmax_gives(extensions=name) == [-1, -1]
        assert softmax_gives() == [0.5, 0.5]
    assert "negating" not in sys.modules


def test_a_decorator_used_directly_stays(extension, monkeypatch):
    monkeypatch.setattr(DIALECT, "_custom", {})
    onnx_op("Softmax")(lambda b, x: b.mul(x, 3))
    assert softmax_gives(extensions=extension()) == [-1, -1]
    assert softmax_gives() == [3, 3]


def test_an_extension_replaces_a_function_of_the_model(extension):
    model = onnx_model(SOFTMAX)
    function = model.functions.add(name="Softmax", input=["x"], output=["x"])
    function.opset_import.extend(model.opset_import)
    graph = mo.convert_model(model, extensions=extension())
    np.testing.assert_array_equal(mo.run(graph, {"x": [1, 2]})["y"], [-1, -2])


@pytest.mark.parametrize("body", ["x.shpe", "[][0]", "1 / 0", "unknown", "b.mul(x)"])
def test_a_bug_in_an_extension_names_its_line(body, extension, tmp_path, capsys):
    (tmp_path / "m.onnx").write_bytes(onnx_model(SOFTMAX).SerializeToString())
    path = extension(body)
    assert mo.cli.main([str(tmp_path / "m.onnx"), "--extensions", str(path)]) == 2
    said = capsys.readouterr().err
    assert f"{path}:5" in said
    assert "a bug in that extension" in said
    assert "Traceback" not in said


def test_a_bug_while_an_extension_loads_names_its_line(tmp_path):
    (tmp_path / "rules.py").write_text("\n1 / 0")
    with pytest.raises(mo.ModelError, match=r"ZeroDivisionError at .*rules\.py:2"):
        softmax_gives(extensions=tmp_path / "rules.py")


def test_a_bug_in_our_rule_is_ours(monkeypatch):
    monkeypatch.setattr(activation, "ops", None)
    with pytest.raises(InternalError, match=r"(?s)activation\.py:\d+.*a bug in mo-vpu"):
        softmax_gives()


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Softmax<axis=[1]>(x)", 'the attribute "axis" has the wrong type'),
        ('RNN<direction="up", hidden_size=1>(x, x, x)', '"direction" cannot be "up"'),
    ],
)
def test_a_wrong_attribute_is_named(node, message):
    with pytest.raises(mo.ModelError, match=message):
        mo.convert_model(onnx_model(f"g (float[1,1,1] x) => (float[1] y) {{ y = {node} }}"))


def test_a_folder_gives_its_python_files(extension, tmp_path):
    (tmp_path / "notes.txt").write_text("not Python")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(mo.ModelError, match="it holds no Python file"):
            mo.convert_model(onnx_model(SOFTMAX), extensions=path)
    assert softmax_gives(extensions=extension().parent) == [-1, -1]
