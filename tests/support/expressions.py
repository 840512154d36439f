"""Small graphs for tables, written as nested tuples: (ops.Log(), (ops.Add(), "f32[2,3]", 1.0)).

A text is a new input of that type, and any other operand is a constant.
"""

import json

import numpy as np

import mo
from conformance.compare import assert_close
from mo import ops
from mo.builder import Builder
from mo.ir import DType, Op, TensorType
from mo.rewrite import Trace, rewrite
from tests.support.models import noise

X, INTEGERS, TRUTHS, IMAGE = "f32[2,3]", "i32[2,3]", "boolean[2,3]", "f32[1,2,4,4]"


def value_of(b, expression):
    if isinstance(expression, str):
        dtype, sizes = expression.split("[")
        type = TensorType(DType[dtype], tuple(json.loads(f"[{sizes}")))
        return b.parameter(f"x{len(b.inputs)}", type)
    if isinstance(expression, tuple):
        return b(expression[0], *(value_of(b, operand) for operand in expression[1:]))
    return expression


def graph_from(expression, results=(0,)):
    """These results of the outermost op are the outputs."""
    b = Builder()
    outputs = value_of(b, expression).node.outputs
    return b.graph({f"y{index}": outputs[index] for index in results})


def label(argument):
    """For the id of a test: an expression's ops."""
    if isinstance(argument, tuple) and argument and isinstance(argument[0], Op):
        return "-".join([type(argument[0]).__name__, *filter(None, map(label, argument[1:]))])
    return getattr(argument, "name", None)


def inputs_for(graph):
    """Floats that FP16 holds, below 1 in size and never 0. Other types count 0, 1, 2, 0, ..."""
    rng, inputs = np.random.default_rng(0), {}
    for name, x in graph.inputs.items():
        if x.dtype.is_float:
            numbers = (rng.integers(-32, 32, x.shape) + 0.5) / 32
        else:
            numbers = np.resize([0, 1, 2], x.shape)
        inputs[name] = np.asarray(numbers, x.dtype.numpy)
    return inputs


def is_rewritten(rule, expression):
    """Whether the rule applies. If it does, it must keep the result."""
    graph, trace = graph_from(expression), Trace()
    rewritten = rewrite(graph, [rule], trace)
    if trace.applied:
        inputs = inputs_for(graph)
        assert_close(mo.run(rewritten, inputs), mo.run(graph, inputs), 1e-4)
    return bool(trace.applied)


def rule_rows(table):
    """From {rule: (what it rewrites, what it leaves)} to (rule, expression, is_rewritten)."""
    return [
        (rule, expression, expected)
        for rule, sides in table.items()
        for expressions, expected in zip(sides, (True, False), strict=True)
        for expression in expressions
    ]


def cast(x, dtype):
    return ops.Convert(destination_type=DType[dtype]), x


def pool(kind, x, kernel, begin, end, stride=1, **attributes):
    """The same along each axis, unless a list says otherwise."""
    count = x.count(",") - 1
    given = {"kernel": kernel, "pads_begin": begin, "pads_end": end, "strides": stride}
    lists = {key: n if isinstance(n, list) else [n] * count for key, n in given.items()}
    return kind(**lists, **attributes), x


def resize(x, sizes, mode, coordinates="asymmetric", **attributes):
    """Of the last axes."""
    rank = x.count(",") + 1
    attributes |= {"shape_calculation_mode": "sizes", "coordinate_transformation_mode": coordinates}
    axes = list(range(rank - len(sizes), rank))
    return ops.Interpolate(mode=mode, **attributes), x, sizes, [1.0] * len(sizes), axes


def lrn(x, axes, **attributes):
    return ops.LRN(**{"alpha": 0.5, "beta": 0.75, "bias": 1, "size": 3} | attributes), x, axes


def lstm(batch, steps, length=None, **attributes):
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    state, weights = (
        f"f32[{batch},{ways},2]",
        (noise(ways, 8, 3), noise(ways, 8, 2), noise(ways, 8)),
    )
    op = ops.LSTMSequence(hidden_size=2, **attributes)
    return op, f"f32[{batch},{steps},3]", state, state, [length or steps] * batch, *weights


def detection_output(**attributes):
    op = ops.DetectionOutput(
        **{"num_classes": 3, "keep_top_k": [4], "nms_threshold": 0.5} | attributes, normalized=True
    )
    return op, "f32[1,8]", "f32[1,6]", "f32[1,2,8]"


def roi_features(levels, **attributes):
    op = ops.ExperimentalDetectronROIFeatureExtractor(
        output_size=2, sampling_ratio=2, pyramid_scales=[4] * levels, **attributes
    )
    return op, "f32[3,4]", *[IMAGE] * levels
