"""Doubts about the original: onnxruntime runs some invalid models, and has faults of its own."""

import warnings
from collections.abc import Mapping

import numpy as np
import onnx
from onnx import ModelProto

from conformance.generate.builder import REJECTIONS, port
from conformance.generate.protos import copy_of, fed_inputs
from mo.ir import Array


def is_valid_on(model: ModelProto, inputs: Mapping[str, Array]) -> bool:
    """False if ONNX's shape inference accepts the model, but not for inputs of these sizes."""
    fixed = copy_of(model)
    for declared in fed_inputs(fixed):
        array = inputs[declared.name]
        declared.CopyFrom(port(declared.name, array.dtype, array.shape))
    return _infers(fixed) or not _infers(model)


def _infers(model: ModelProto) -> bool:
    try:
        onnx.shape_inference.infer_shapes(model, True, strict_mode=True, data_prop=True)
    except REJECTIONS:
        return False
    return True


def second_opinion(model: ModelProto, inputs: Mapping[str, Array]) -> dict[str, Array] | None:
    """The outputs by ONNX's own reference, if it can run the model."""
    from onnx.reference import ReferenceEvaluator

    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            values = ReferenceEvaluator(model).run(None, dict(inputs))
    except Exception:  # it has no error of its own for what it lacks
        return None
    return {y.name: np.asarray(value) for y, value in zip(model.graph.output, values, strict=True)}
