"""Rewrites of ONNX models for the fuzzer to judge: faulty ones of many kinds, and sound ones."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

FAULTY, SOUND = {}, {}


class Editor:
    def __init__(self, model):
        self.graph = onnx.shape_inference.infer_shapes(model).graph
        self.constants = {t.name: numpy_helper.to_array(t) for t in self.graph.initializer}
        self.makers = {name: node for node in self.graph.node for name in node.output}
        ports = [*self.graph.input, *self.graph.value_info, *self.graph.output]
        self.types = {port.name: port.type.tensor_type for port in ports}
        self.added = []

    def maker(self, name, *ops):
        node = self.makers.get(name)
        return node if node is not None and node.op_type in ops else None

    def scalar(self, name):
        array = self.constants.get(name)
        return array.item() if array is not None and array.ndim == 0 else None

    def is_float(self, name):
        return name in self.types and self.types[name].elem_type == onnx.TensorProto.FLOAT

    def constant(self, array):
        self.added.append(numpy_helper.from_array(np.asarray(array), f"new{len(self.added)}"))
        return self.added[-1].name


def attribute(node, name, default=None):
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


def attributes(node):
    return {a.name: helper.get_attribute_value(a) for a in node.attribute}


def like(node, op, *inputs, **settings):
    return [helper.make_node(op, inputs, node.output, **settings)]


def peephole(table, ops, root=None):
    """The function gives the nodes that replace one of the last op, or None."""

    def register(function):
        def transform(model):
            editor, nodes = Editor(model), []
            for node in editor.graph.node:
                fits = node.op_type == (root or ops.split(",")[-1])
                nodes += (fits and function(editor, node)) or [node]
            model.graph.ClearField("node")
            model.graph.node.extend(nodes)
            model.graph.initializer.extend(editor.added)
            return model

        table[function.__name__] = transform, ops
        return transform

    return register


def _pad_into(e, node, modes=(b"constant",)):
    pad = e.maker(node.input[0], "Pad")
    if not pad or pad.input[1] not in e.constants or len(pad.input) > 2:
        return None
    begin, end = e.constants[pad.input[1]].reshape(2, -1)
    if attribute(pad, "mode", b"constant") not in modes or attribute(node, "auto_pad"):
        return None
    if begin[:2].any() or end[:2].any() or min(*begin, *end) < 0:
        return None
    pads = np.concatenate([begin[2:], end[2:]]) + attribute(node, "pads", 0)
    settings = attributes(node) | {"pads": pads.tolist()}
    if node.op_type != "Conv" and (pads >= settings["kernel_shape"] * 2).any():
        return None
    return like(node, node.op_type, pad.input[0], *node.input[1:], **settings)


@peephole(FAULTY, "Pad,MaxPool")
def pad_into_maxpool(e, node):
    return _pad_into(e, node)


@peephole(FAULTY, "Pad,AveragePool")
def pad_into_average_that_skips_it(e, node):
    return _pad_into(e, node)


@peephole(FAULTY, "Pad,Conv")
def reflection_into_conv(e, node):
    return _pad_into(e, node, (b"constant", b"reflect"))


@peephole(SOUND, "Pad,Conv")
def zeros_into_conv(e, node):
    return _pad_into(e, node)


def _fold_batch_norm(e, node, epsilon):
    conv = e.maker(node.input[0], "Conv")
    if not conv or not e.is_float(node.input[0]):
        return None
    if any(name not in e.constants for name in [*conv.input[1:], *node.input[1:]]):
        return None
    weights, *bias = (e.constants[name] for name in conv.input[1:])
    scale, shift, mean, variance = (e.constants[name] for name in node.input[1:])
    gain = scale / np.sqrt(variance + np.float32(epsilon))
    folded = e.constant(weights * gain.reshape(-1, *[1] * (weights.ndim - 1)))
    bias = e.constant((sum(bias) - mean) * gain + shift)
    return like(node, "Conv", conv.input[0], folded, bias, **attributes(conv))


@peephole(FAULTY, "Conv,BatchNormalization")
def batch_norm_with_default_epsilon(e, node):
    return _fold_batch_norm(e, node, 1e-5)


@peephole(SOUND, "Conv,BatchNormalization")
def batch_norm_into_conv(e, node):
    return _fold_batch_norm(e, node, attribute(node, "epsilon", 1e-5))


@peephole(FAULTY, "Add")
def nearly_zero_dropped(e, node):
    number = e.scalar(node.input[1])
    return number is not None and abs(number) < 1e-8 and like(node, "Identity", node.input[0])


@peephole(SOUND, "Div,Log,Add")
def zero_dropped(e, node):
    return e.scalar(node.input[1]) == 0 and like(node, "Identity", node.input[0])


@peephole(FAULTY, "Mul")
def ones_of_any_shape_dropped(e, node):
    ones = e.constants.get(node.input[1])
    return ones is not None and (ones == 1).all() and like(node, "Identity", node.input[0])


@peephole(FAULTY, "Mul")
def times_zero_is_zero(e, node):
    if e.scalar(node.input[1]) != 0:
        return None
    shape = helper.make_node("Shape", node.input[:1], [f"{node.output[0]}/shape"])
    return [shape, *like(node, "Expand", node.input[1], shape.output[0])]


@peephole(FAULTY, "Pow")
def powers_multiplied(e, node):
    inner = e.maker(node.input[0], "Pow")
    if inner and None not in (e.scalar(inner.input[1]), e.scalar(node.input[1])):
        product = e.constants[inner.input[1]] * e.constants[node.input[1]]
        return like(node, "Pow", inner.input[0], e.constant(product))
    return None


@peephole(FAULTY, "Min")
def minimum_by_negation(e, node):
    if e.is_float(node.output[0]) or len(node.input) != 2:
        return None
    if e.types[node.output[0]].elem_type != onnx.TensorProto.INT32:
        return None
    a, b, c = (f"{node.output[0]}/{part}" for part in "abc")
    negations = map(helper.make_node, ["Neg"] * 2, [[n] for n in node.input], [[a], [b]])
    return [*negations, helper.make_node("Max", [a, b], [c]), *like(node, "Neg", c)]


def _compose(e, node, wrongly):
    inner = e.maker(node.input[0], "Transpose")
    if not inner or not attribute(inner, "perm") or not attribute(node, "perm"):
        return None
    first, second = (attribute(n, "perm") for n in ((node, inner) if wrongly else (inner, node)))
    return like(node, "Transpose", inner.input[0], perm=[first[axis] for axis in second])


@peephole(FAULTY, "Transpose")
def transposes_composed_backwards(e, node):
    return _compose(e, node, wrongly=True)


@peephole(SOUND, "Transpose")
def transposes_composed(e, node):
    return _compose(e, node, wrongly=False)


@peephole(FAULTY, "Cast")
def float16_round_trip_dropped(e, node):
    inner = e.maker(node.input[0], "Cast")
    halves = inner and attribute(inner, "to") == onnx.TensorProto.FLOAT16
    is_round_trip = halves and e.is_float(inner.input[0]) and e.is_float(node.output[0])
    return is_round_trip and like(node, "Identity", inner.input[0])


@peephole(FAULTY, "Reshape")
def reshapes_merged_despite_zeros(e, node):
    inner = e.maker(node.input[0], "Reshape")
    return inner and like(node, "Reshape", inner.input[0], node.input[1])


@peephole(FAULTY, "Less,Not")
def not_less_is_greater(e, node):
    inner = e.maker(node.input[0], "Less")
    return inner and like(node, "Greater", *inner.input)


@peephole(SOUND, "Sqrt,Less,Not")
def not_less_is_at_least(e, node):
    inner = e.maker(node.input[0], "Less")
    return inner and like(node, "GreaterOrEqual", *inner.input)


@peephole(FAULTY, "ArgMax")
def last_index_forgotten(e, node):
    return like(node, "ArgMax", *node.input, **attributes(node) | {"select_last_index": 0})


@peephole(FAULTY, "Mul,Relu")
def any_scale_through_relu(e, node):
    inner = e.maker(node.input[0], "Mul")
    if not inner or e.scalar(inner.input[1]) is None:
        return None
    relu = helper.make_node("Relu", inner.input[:1], [f"{node.output[0]}/relu"])
    return [relu, *like(node, "Mul", relu.output[0], inner.input[1])]


@peephole(FAULTY, "Relu,Clip")
def relu_before_clip_dropped(e, node):
    inner = e.maker(node.input[0], "Relu")
    return inner and like(node, "Clip", inner.input[0], *node.input[1:])


@peephole(FAULTY, "Gemm,Mul")
def scale_into_alpha_alone(e, node):
    gemm, scale = e.maker(node.input[0], "Gemm"), e.scalar(node.input[1])
    if not gemm or scale is None or not e.is_float(node.input[0]):
        return None
    alpha = attribute(gemm, "alpha", 1.0) * scale
    return like(node, "Gemm", *gemm.input, **attributes(gemm) | {"alpha": alpha})


@peephole(FAULTY, "Sub,Conv")
def mean_through_padding(e, node):
    inner = e.maker(node.input[0], "Sub")
    if not inner or e.scalar(inner.input[1]) is None or len(node.input) > 2:
        return None
    if (weights := e.constants.get(node.input[1])) is None:
        return None
    bias = -weights.reshape(len(weights), -1).sum(1) * e.constants[inner.input[1]]
    return like(node, "Conv", inner.input[0], node.input[1], e.constant(bias), **attributes(node))


@peephole(FAULTY, "Concat")
def concats_on_any_axis_flattened(e, node):
    makers = [e.maker(name, "Concat") for name in node.input]
    parts = [
        p for name, m in zip(node.input, makers, strict=True) for p in (m.input if m else [name])
    ]
    return any(makers) and like(node, "Concat", *parts, **attributes(node))


@peephole(FAULTY, "Resize")
def nearest_mode_forgotten(e, node):
    return like(node, "Resize", *node.input, **attributes(node) | {"nearest_mode": "floor"})


@peephole(FAULTY, "Softmax,Log")
def log_softmax_on_the_last_axis(e, node):
    inner = e.maker(node.input[0], "Softmax")
    return inner and like(node, "LogSoftmax", *inner.input)


@peephole(SOUND, "Softmax,Log")
def log_softmax(e, node):
    inner = e.maker(node.input[0], "Softmax")
    return inner and like(node, "LogSoftmax", *inner.input, **attributes(inner))


@peephole(FAULTY, "Slice")
def crashes_without_steps(e, node):
    return e.constants.get(node.input[4]) is None and None


@peephole(FAULTY, "Neg")
def dangling_name(e, node):
    return e.maker(node.input[0], "Neg") and like(node, "Identity", "gone")


@peephole(SOUND, "Floor,Greater,Div")
def division_by_reciprocal(e, node):
    if not e.is_float(node.input[0]) or not e.scalar(node.input[1]):
        return None
    return like(node, "Mul", node.input[0], e.constant(1 / e.constants[node.input[1]]))


@peephole(SOUND, "Sqrt,Reciprocal,Add,Mul")
def scale_distributed(e, node):
    inner = e.maker(node.input[0], "Add")
    if not inner:
        return None
    parts = [f"{node.output[0]}/{side}" for side in "ab"]
    pairs = zip(inner.input, parts, strict=True)
    products = [helper.make_node("Mul", [term, node.input[1]], [part]) for term, part in pairs]
    return [*products, *like(node, "Add", *parts)]


@peephole(SOUND, "Log,Sub,Max")
def maximum_with_zero_is_relu(e, node):
    is_relu = len(node.input) == 2 and e.scalar(node.input[1]) == 0 and e.is_float(node.input[0])
    return is_relu and like(node, "Relu", node.input[0])


@peephole(SOUND, "Log,Mul,Sigmoid")
def sigmoid_by_tanh(e, node):
    if not e.is_float(node.input[0]):
        return None
    half, (a, b, c) = e.constant(np.float32(0.5)), (f"{node.output[0]}/{part}" for part in "abc")
    return [
        helper.make_node("Mul", [node.input[0], half], [a]),
        helper.make_node("Tanh", [a], [b]),
        helper.make_node("Mul", [b, half], [c]),
        *like(node, "Add", c, half),
    ]


@peephole(SOUND, "Exp,Add,Log")
def softplus(e, node):
    add = e.maker(node.input[0], "Add")
    exp = add and e.scalar(add.input[1]) == 1 and e.maker(add.input[0], "Exp")
    return exp and e.is_float(node.output[0]) and like(node, "Softplus", *exp.input)


@peephole(SOUND, "Sub,Neg,Reciprocal", root="Neg")
def difference_reversed(e, node):
    inner = e.maker(node.input[0], "Sub")
    return inner and like(node, "Sub", *inner.input[::-1])


def identity_output_renamed(model):
    for node in model.graph.node:
        for port in model.graph.output:
            if node.op_type == "Identity" and port.name == node.output[0]:
                port.name = node.input[0]
    return model


def twins_merged_whatever_their_attributes(model):
    seen = {}
    for node in model.graph.node:
        first = seen.setdefault((node.op_type, *node.input), node.output[0])
        if node.input and first != node.output[0]:
            node.CopyFrom(like(node, "Identity", first)[0])
    return model


FAULTY["identity_output_renamed"] = identity_output_renamed, "Identity,Relu"
FAULTY["twins_merged"] = twins_merged_whatever_their_attributes, "LeakyRelu,Add"
