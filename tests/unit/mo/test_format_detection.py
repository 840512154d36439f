"""Telling a file's framework from its options, its name and its content, in that order."""

import pytest

import mo
from mo.front.detect import framework_of
from mo.options import Options

TFLITE, ONNX, TFJS = b"\x1c\0\0\0TFL3", b"\x08\x07\x12\x00", b'{"modelTopology": {}}'


@pytest.fixture
def detected(tmp_path):
    def detect(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return framework_of(tmp_path / name, Options(**options))

    return detect


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("model.bin", TFLITE, {}, "tflite"),
        ("model.onnx", TFLITE, {}, "onnx"),
        ("model.ONNX", b"[net]\n", {}, "onnx"),
        ("model.pb", ONNX, {}, "onnx"),
        ("model.pb", b"\n\x01", {}, "tf"),
        ("model", "<net>".encode("utf-16"), {}, "ir"),
        ("model.json", b"{}", {}, "mxnet"),
        ("model.json", TFJS, {"framework": "mxnet"}, "mxnet"),
        ("model.pt", ONNX, {"framework": "onnx"}, "onnx"),
        ("model.onnx", b"node {}", {"input_model_is_text": True}, "tf"),
    ],
)
def test_the_framework_of_a_file(name, content, options, expected, detected):
    assert detected(name, content, **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("model.json", TFJS, {}, "a TensorFlow.js model"),
        ("model.txt", b"words", {}, "(?s)not an ONNX, .* model.*--framework"),
        ("model.onnx", ONNX, {"framework": "onxx"}, '(?s)no framework "onxx".*"onnx"'),
    ],
)
def test_a_file_of_no_known_framework(name, content, options, message, detected):
    with pytest.raises(mo.ModelError, match=message):
        detected(name, content, **options)
