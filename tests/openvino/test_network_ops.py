"""Our evaluation of the IR's ops against OpenVINO's, where no ONNX case reaches.

CONFORMANCE_RECORD=1 stores OpenVINO's answers, for tests/unit/mo/test_op_definitions.py.
"""

import importlib
import json
import os

import numpy as np
import pytest

import mo
from conformance.runners import OpenVino, import_openvino
from mo.ir.op import OPS
from tests.support.data import NETWORK_OPS, OP_DEFAULTS, record
from tests.support.network_ops import EXAMPLES

CLASS_NAMES = {"ReLU": "Relu", "PReLU": "PRelu", "SoftMax": "Softmax"}
# These joined an opset other than the one that their class names.
MOVED = {"PSROIPooling": 2, "LogicalXor": 1, "ShuffleChannels": 3}


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_openvino_computes_the_same(example, tmp_path):
    graph, inputs = example.build()
    mo.save_model(graph, tmp_path / "op.xml")
    expected = OpenVino(tmp_path / "op.xml").run(inputs, list(graph.outputs))
    for name, array in mo.run(graph, inputs).items():
        np.testing.assert_allclose(array, expected[name], 1e-4, 1e-5, strict=True, err_msg=name)
    record(NETWORK_OPS, example.key, {}, expected)


def definitions():
    import_openvino()
    factory = importlib.import_module("openvino.utils.node_factory").NodeFactory
    kinds = [k for k in OPS.values() if k.opset and k.__module__.startswith("mo.ops")]
    for kind in sorted(kinds, key=lambda kind: (kind.ir_name, kind.opset)):
        node = factory(f"opset{kind.opset}").create(CLASS_NAMES.get(kind.ir_name, kind.ir_name))
        opset = MOVED.get(kind.ir_name) or int(node.get_type_info().version_id[len("opset") :])
        # An attribute that we have no default for may be uninitialised memory.
        names = [name for name in kind.fields if isinstance(getattr(kind, name, None), int | float)]
        attributes = node.get_attributes() if names else {}
        yield [kind.ir_name, opset, {name: attributes.get(name) for name in names}]


def test_the_recorded_defaults_are_still_openvinos():
    text = "".join(json.dumps(row) + "\n" for row in definitions())
    if os.environ.get("CONFORMANCE_RECORD"):
        OP_DEFAULTS.write_text(text)
    assert OP_DEFAULTS.read_text() == text
