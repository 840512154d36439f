"""The ONNX importer's rules, held to the definitions that ONNX and onnxruntime publish."""

import collections
import functools
import inspect

import numpy as np
import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

import mo
import mo.front.onnx.rare
from conformance.cases.onnx.node import node
from conformance.cases.tensors import C, X
from mo.convert import import_model
from mo.formats.onnx_schema import ELEMENT_TYPES
from mo.front.onnx import convolution, losses, pooling, recurrent, resize
from mo.front.onnx.contrib import transformer
from mo.front.onnx.reader import NEWEST_OPSET
from mo.front.onnx.registry import DIALECT
from mo.front.onnx.tensors import element_type
from mo.front.source import SourceNode
from mo.options import Options

# Where a rule that takes any attribute passes them on to, by the rule's module.
DELEGATES = {
    convolution: [convolution.geometry],
    losses: [losses.negative_log_likelihood_loss],
    pooling: [pooling._pooling, convolution.geometry],
    recurrent: [recurrent.Layer, recurrent.lstm_layer],
    resize: [resize.Method],
    transformer: [transformer.Heads],
}
OTHER_DEFAULTS = {
    ("GridSample", "mode"),  # "bilinear" was renamed "linear"
    ("GRU", "direction"),  # its first version has "foward"
    ("RNN", "activations"),  # the op class has them
    ("RoiAlign", "coordinate_transformation_mode"),  # the rule goes by the opset
}


def by_op(schemas):
    found = collections.defaultdict(list)
    for schema in schemas:
        found[f"{schema.domain}.{schema.name}".removeprefix(".")].append(schema)
    return found


@functools.cache
def standard():
    """Each op that has a rule, with its schemas."""
    known = (s for s in onnx.defs.get_all_schemas_with_history() if s.since_version <= NEWEST_OPSET)
    return {op: schemas for op, schemas in by_op(known).items() if op in DIALECT.built_in}


def rule_of(op, schema):
    return DIALECT.rule_for(SourceNode("", op, [], [], {}, schema.since_version))


def defaults_of(rule):
    functions = DELEGATES.get(inspect.getmodule(rule.function), []) * rule.takes_any_keyword
    signatures = map(inspect.signature, [*functions, rule.function])
    parameters = (p for signature in signatures for p in signature.parameters.values())
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def stated_defaults(schema):
    for name, attribute in schema.attributes.items():
        if (default := onnx.AttributeProto.FromString(attribute._default_value)).type:
            value = onnx.helper.get_attribute_value(default)
            yield name, value.decode() if isinstance(value, bytes) else value


def test_each_default_is_the_schemas():
    ops = by_op(runtime.get_all_operator_schema()) | standard()
    wrong, count = [], 0
    for op in DIALECT.built_in.keys() & ops.keys():
        for schema in ops[op]:
            ours = defaults_of(rule_of(op, schema))
            for name, default in stated_defaults(schema):
                if name in ours and (schema.name, name) not in OTHER_DEFAULTS:
                    count += 1
                    # Selu's first version gives only five digits.
                    is_real = isinstance(default, float | list)
                    if ours[name] != (pytest.approx(default, 1e-4, 0) if is_real else default):
                        wrong.append((op, schema.since_version, name, ours[name], default))
    assert wrong == []
    assert count > 500


def test_each_version_has_a_rule_for_its_attributes_and_inputs():
    lacking = []
    for op, schemas in standard().items():
        for schema in schemas:
            rule = rule_of(op, schema)
            unknown = schema.attributes.keys() - {*rule.keywords, *rule.ignores, "pool_strings"}
            takes_inputs = rule.most_inputs is None or schema.max_input <= rule.most_inputs
            fits = takes_inputs and rule.fewest_inputs <= schema.min_input
            fits &= rule.required <= schema.attributes.keys()
            if not fits or (unknown and not rule.takes_any_keyword):
                lacking.append((op, schema.since_version))
    assert lacking == []


def test_a_rule_takes_over_only_where_the_op_changes():
    for op, schemas in standard().items():
        changes = {schema.since_version for schema in schemas}
        assert all(r.since in changes or r.since < min(changes) for r in DIALECT.built_in[op]), op


def test_an_element_type_that_the_ir_lacks_is_called_by_its_name():
    named = "STRING COMPLEX64 COMPLEX128 FLOAT8E4M3FNUZ FLOAT8E5M2FNUZ INT2 FLOAT6E2M3 FLOAT6E3M2"
    for name in named.split():
        code = onnx.TensorProto.DataType.Value(name)
        assert code not in ELEMENT_TYPES
        with pytest.raises(mo.ModelError, match=f"no element type for {name.lower()}"):
            element_type(code)


MAP, IMAGE, REGIONS = X((1, 1, 2, 3)), X((1, 1, 20, 36)), X((5, 4))
DETECTRON = "ExperimentalDetectron"


def imported_layer(op, *operands, **attributes):
    case = node(
        f"org.openvinotoolkit.{op}", *operands, opset=13, by_spec=lambda *_: 0, **attributes
    )
    example = case.prepare(np.random.RandomState(0), None)
    return import_model(example.model, Options()), example.inputs


@pytest.mark.parametrize(
    ("op", "operands", "given", "expected"),
    [
        (
            f"{DETECTRON}DetectionOutput",
            [REGIONS, X((5, 324)), X((5, 81)), X((1, 3))],
            {},
            "score_threshold=0.05 nms_threshold=0.5 max_delta_log_wh=4.1351666 num_classes=81 "
            "post_nms_count=2000 max_detections_per_image=100 deltas_weights=10,10,5,5",
        ),
        (
            f"{DETECTRON}GenerateProposalsSingleImage",
            [X((3,)), X((12, 4)), X((8, 2, 3)), X((2, 2, 3))],
            {},
            "min_size=0 nms_threshold=0.7 post_nms_count=1000 pre_nms_count=1000",
        ),
        (
            f"{DETECTRON}ROIFeatureExtractor",
            [REGIONS, *[X((1, 2, 8, 8))] * 5],
            {},
            "output_size=7 sampling_ratio=2 pyramid_scales=4,8,16,32,64",
        ),
        (f"{DETECTRON}TopKROIs", [REGIONS, X((5,))], {}, "max_rois=1000"),
        ("GroupNorm", [X((2, 4, 2)), C((4,)), C((4,))], {"num_groups": 2}, "eps=1e-6"),
        ("PriorBox", [MAP, IMAGE], {"min_size": [4.0]}, "clip=0 offset=0"),
        (
            "DeformableConv2D",
            [X((1, 4, 4, 5)), X((1, 8, 3, 4)), C((2, 4, 2, 2))],
            {},
            "group=1 deformable_group=1",
        ),
    ],
)
def test_an_openvino_layer_has_the_defaults_that_openvino_2026_reads(op, operands, given, expected):
    graph, _ = imported_layer(op, *operands, **given)
    attributes = collections.ChainMap(*(made.op.attributes for made in graph.nodes))
    for name, numbers in (entry.split("=") for entry in expected.split()):
        np.testing.assert_allclose(attributes[name], np.float64(numbers.split(",")), 1e-6)


@pytest.mark.parametrize(("width", "given"), [(4, {}), (5, {"normalized": 0})])
def test_the_number_of_classes_follows_from_the_shapes(width, given):
    operands = X((1, 120)), X((1, 30 * 21)), X((1, 1, 30 * width))
    given = given | {"keep_top_k": 7, "nms_threshold": 0.4, "variance_encoded_in_target": 1}
    graph, _ = imported_layer("DetectionOutput", *operands, **given)
    assert graph.outputs["y0"].op.num_classes == 21


@pytest.mark.parametrize(
    ("stated", "size"),
    [
        ({"img_size": 8}, (8, 8)),
        ({"img_h": 8, "img_w": 16}, (8, 16)),
        ({"img_size": 8, "img_w": 16}, (8, 16)),
        ({"img_h": 8}, (20, 36)),
    ],
)
def test_a_stated_image_size_stands_for_that_of_the_image(stated, size):
    boxes = {"width": [4.0], "height": [3.0], "variance": [0.1]}
    got = mo.run(*imported_layer("PriorBoxClustered", MAP, IMAGE, **boxes, **stated))
    expected = mo.run(*imported_layer("PriorBoxClustered", MAP, X((1, 1, *size)), **boxes))
    assert got["y0"].tolist() == expected["y0"].tolist()
