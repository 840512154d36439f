"""Random ONNX networks of the layers and views that the VPU compiler has to arrange."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx
from hypothesis import assume
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from mo.ir import Array

T = TypeVar("T")


class Image(NamedTuple):
    name: str
    shape: tuple[int, ...]


class Network(NamedTuple):
    model: onnx.ModelProto
    inputs: dict[str, Array]

    def __repr__(self) -> str:
        nodes = map(onnx.printer.to_text, self.model.graph.node)
        return "\n".join([f"x: {self.inputs['x'].shape}", *nodes])


class _Net:
    """Hypothesis draws the structure, and a seeded generator the numbers."""

    def __init__(self, draw: st.DrawFn, shape: tuple[int, ...]) -> None:
        self.draw = draw
        self.rng = np.random.default_rng(self.integer(0, 999))
        self.x = Image("x", shape)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def integer(self, low: int, high: int) -> int:
        return self.draw(st.integers(low, high))

    def pick(self, *choices: T) -> T:
        return self.draw(st.sampled_from(choices))

    def constant(self, values: Any, dtype: type = np.float32) -> Image:
        name = f"c{len(self.constants)}"
        array: Array = np.asarray(values, dtype)
        self.constants.append(numpy_helper.from_array(array, name))
        return Image(name, array.shape)

    def op(self, kind: str, *inputs: Image, shape: Sequence[int] = (), **attributes: Any) -> Image:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, [x.name for x in inputs], [name], **attributes))
        return Image(name, tuple(shape) or inputs[0].shape)

    def finish(self, *outputs: Image) -> Network:
        results = [_declared(y) for y in dict.fromkeys(outputs)]
        graph = helper.make_graph(self.nodes, "net", [_declared(self.x)], results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        # Exact in FP16, so that the inputs add no error.
        x = self.rng.standard_normal(self.x.shape, np.float32).astype(np.float16)
        return Network(model, {"x": x.astype(np.float32)})

    def window(self, x: Image, kernels: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
        """Kernel, strides and pads: mostly such as the engine takes."""
        side, stride = self.pick(*kernels), self.pick(1, 1, 2, 2, 3)
        kernel = [side, self.pick(side, side, side, *kernels)]
        strides = [stride, self.pick(stride, stride, stride, stride, 1)]
        same = [k // 2 for k in kernel] + [(k - 1) // 2 for k in kernel]
        pads = self.pick(same, same, [0] * 4, [self.integer(0, k - 1) for k in kernel * 2])
        kernel = [
            min(k, n + pads[a] + pads[a + 2])
            for a, (k, n) in enumerate(zip(kernel, x.shape[2:], strict=True))
        ]
        return kernel, strides, [min(pad, k - 1) for pad, k in zip(pads, kernel * 2, strict=True)]

    def convolution(self, x: Image, outputs: int) -> Image:
        inputs = x.shape[1]
        groups = self.pick(1, 1, 1, inputs, 2 if inputs % 2 == outputs % 2 == 0 else 1)
        outputs = inputs if groups == inputs > 1 else outputs
        kernel, strides, pads = self.window(x, (1, 3, 3, 3, 2, 5, 7))
        fan_in = inputs // groups * kernel[0] * kernel[1]
        weights = self.rng.standard_normal((outputs, inputs // groups, *kernel)) / fan_in**0.5
        bias = [self.constant(self.rng.standard_normal(outputs))] * self.integer(0, 1)
        shape = (x.shape[0], outputs, *_slid(x, kernel, strides, pads))
        attributes: dict[str, Any] = {"strides": strides, "pads": pads, "group": groups}
        return self.op("Conv", x, self.constant(weights), *bias, shape=shape, **attributes)

    def deconvolution(self, x: Image, outputs: int) -> Image:
        side, stride = self.integer(2, 4), self.integer(1, 2)
        pad = self.integer(0, (side - 1) // 2)
        weights = self.rng.standard_normal((x.shape[1], outputs, side, side)) / x.shape[1] ** 0.5
        shape = (x.shape[0], outputs, *((n - 1) * stride + side - 2 * pad for n in x.shape[2:]))
        attributes: dict[str, Any] = {"strides": [stride] * 2, "pads": [pad] * 4}
        return self.op("ConvTranspose", x, self.constant(weights), shape=shape, **attributes)

    def pooling(self, x: Image) -> Image:
        kernel, strides, pads = self.window(x, (2, 3, 3, 4, 5))
        shape = (*x.shape[:2], *_slid(x, kernel, strides, pads))
        attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": strides, "pads": pads}
        if kind := self.pick("MaxPool", None):
            return self.op(kind, x, shape=shape, **attributes)
        counted = self.integer(0, 1)
        return self.op("AveragePool", x, shape=shape, count_include_pad=counted, **attributes)

    def halved(self, x: Image) -> Image:
        if min(x.shape[2:]) < 2:
            return x
        shape = (*x.shape[:2], *(n // 2 for n in x.shape[2:]))
        return self.op("MaxPool", x, shape=shape, kernel_shape=[2, 2], strides=[2, 2])

    def activation(self, x: Image) -> Image:
        match self.pick("Identity", "Relu", "LeakyRelu", "Clip", "Tanh"):
            case "LeakyRelu":
                return self.op("LeakyRelu", x, alpha=self.pick(0.1, 0.25, 0.3))
            case "Clip":
                return self.op("Clip", x, self.constant(self.pick(0, -1)), self.constant(1.5))
            case kind:
                return self.op(kind, x)

    def cropped(self, x: Image) -> Image:
        axis = self.integer(0, 3)
        start = self.integer(0, x.shape[axis] - 1)
        stop = self.integer(start + 1, x.shape[axis])
        bounds = (self.constant([n], np.int64) for n in (start, stop, axis))
        return self.op("Slice", x, *bounds, shape=_resized(x, axis, stop - start))

    def transposed(self, x: Image) -> Image:
        order = self.pick((0, 2, 3, 1), (0, 3, 1, 2), (0, 1, 3, 2), (1, 0, 2, 3))
        return self.op("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)

    def reshaped(self, x: Image) -> Image:
        n, c, h, w = x.shape
        shape = self.pick((n, 1, c * h, w), (n, c, 1, h * w), (n, c * h, w, 1), (1, n * c, h, w))
        return self.op("Reshape", x, self.constant(shape, np.int64), shape=shape)

    def scaled(self, x: Image) -> Image:
        shape = self.pick((), (x.shape[1], 1, 1))
        return self.op(self.pick("Mul", "Add"), x, self.constant(self.rng.uniform(-1, 1, shape)))

    def padded(self, x: Image) -> Image:
        pads = [0, 0, self.integer(0, 2), self.integer(0, 2), 0, 0, self.integer(0, 2), 1]
        shape = [size + pads[axis] + pads[axis + 4] for axis, size in enumerate(x.shape)]
        return self.op("Pad", x, self.constant(pads, np.int64), self.constant(0.5), shape=shape)

    def reduced(self, x: Image) -> Image:
        axis, kind = self.integer(0, 3), self.pick("ReduceMax", "ReduceMean", "Softmax")
        if kind == "Softmax":
            return self.op(kind, x, axis=axis)
        return self.op(kind, x, shape=_resized(x, axis, 1), axes=[axis])

    def dense(self, x: Image) -> Image:
        outputs = self.integer(1, 12)
        weights = self.rng.standard_normal((x.shape[3], outputs)) / x.shape[3] ** 0.5
        return self.op("MatMul", x, self.constant(weights), shape=_resized(x, 3, outputs))

    def joined(self, x: Image, others: Sequence[Image]) -> Image:
        axis = self.integer(0, 3)
        fitting = [y for y in others if _resized(y, axis, 0) == _resized(x, axis, 0)]
        parts = self.draw(st.permutations([x, self.pick(*fitting), self.activation(x)]))
        size = sum(part.shape[axis] for part in parts)
        return self.op("Concat", *parts, shape=_resized(x, axis, size), axis=axis)

    def summed(self, x: Image, others: Sequence[Image]) -> Image:
        return self.op("Add", x, self.pick(*(y for y in others if y.shape == x.shape)))


def _declared(x: Image) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(x.name, onnx.TensorProto.FLOAT, x.shape)


def _slid(x: Image, kernel: list[int], strides: list[int], pads: list[int]) -> list[int]:
    sizes = [
        (x.shape[2 + axis] + pads[axis] + pads[axis + 2] - kernel[axis]) // strides[axis] + 1
        for axis in range(2)
    ]
    assume(min(sizes) > 0)
    return sizes


def _resized(x: Image, axis: int, size: int) -> tuple[int, ...]:
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


#: Channels, height and width that each run into another of the engine's limits.
_EXTENTS = ((8, 24, 24), (6, 200, 200), (40, 64, 64), (4, 40, 700), (300, 12, 48), (1200, 6, 6))


def _on_large_image(draw: st.DrawFn) -> _Net:
    most = draw(st.sampled_from(_EXTENTS))
    channels, *sides = (draw(st.integers(size // 3, size)) for size in most)
    granule = draw(st.sampled_from((1, 4)))  # a fused pool needs multiples of 4
    return _Net(draw, (1, channels, *(-(-side // granule) * granule for side in sides)))


@st.composite
def convolutions(draw: st.DrawFn) -> Network:
    net = _on_large_image(draw)
    area = net.x.shape[2] * net.x.shape[3]
    outputs = net.integer(1, 24 if area > 4096 else 200)
    layer = net.pick(*[net.convolution] * 5, net.deconvolution)
    y = net.activation(layer(net.x, outputs))
    return net.finish(net.halved(y) if net.integer(0, 2) == 2 else y)


@st.composite
def poolings(draw: st.DrawFn) -> Network:
    net = _on_large_image(draw)
    return net.finish(net.activation(net.pooling(net.x)))


@st.composite
def networks(draw: st.DrawFn) -> Network:
    """Branches that part and meet, in which every tensor is an image."""
    shape = (draw(st.sampled_from((1, 1, 2))), *(draw(st.integers(2, n)) for n in (12, 32, 32)))
    net = _Net(draw, shape)
    made = [net.x]
    layers: list[Callable[[Image], Image]] = [
        *[lambda x: net.activation(net.convolution(x, net.integer(1, 24)))] * 3,
        *(net.pooling, net.activation, net.cropped, net.transposed, net.reshaped, net.dense),
        *(net.scaled, net.padded, net.reduced),
        *[lambda x: net.joined(x, made)] * 2,
        lambda x: net.summed(x, made),
    ]
    for _ in range(net.integer(3, 12)):
        source = net.pick(made[-1], made[-1], net.pick(*made))
        if np.prod(source.shape) < 40_000:
            made.append(net.pick(*layers)(source))
    return net.finish(made[-1], *(net.pick(*made[1:]) for _ in range(net.integer(0, 2))))


@st.composite
def loops(draw: st.DrawFn) -> Network:
    """A Scan whose two states and one piece are any of the tensors in its body."""
    channels, side = draw(st.integers(1, 5)), draw(st.integers(2, 9))
    shape = (1, channels, side, side)
    net = _Net(draw, (draw(st.integers(3, 5)), *shape))
    parameters = [Image(name, shape) for name in ("a", "b", "item")]
    made = parameters.copy()

    def convolved(x: Image) -> Image:
        weights = net.rng.standard_normal((channels, channels, 3, 3)) / (9 * channels) ** 0.5
        return net.op("Conv", x, net.constant(weights), pads=[1] * 4)

    def shifted(x: Image) -> Image:
        axis = net.integer(1, 3)
        bounds = (net.constant([n], np.int64) for n in (1, shape[axis] + 1, axis))
        return net.op("Slice", net.op("Concat", x, net.pick(*made), axis=axis), *bounds)

    layers: list[Callable[[Image], Image]] = [
        *(convolved, shifted, net.activation),
        lambda x: net.op("Mean", x, net.pick(*made)),
        lambda x: net.op("Transpose", x, perm=(0, 1, 3, 2)),
    ]
    made.append(net.op("Mean", net.pick(*made), parameters[2]))
    for _ in range(net.integer(1, 6)):
        made.append(net.pick(*layers)(net.pick(made[-1], net.pick(*made))))
    results = [net.op("Identity", x) for x in (net.pick(*made), net.pick(*made), made[-1])]
    inputs, outputs = ([_declared(x) for x in side] for side in (parameters, results))
    body = helper.make_graph(net.nodes, "body", inputs, outputs)
    initial = [net.constant(net.rng.standard_normal(shape)).name for _ in range(2)]
    ends = [Image("last_a", shape), Image("last_b", shape), Image("pieces", net.x.shape)]
    attributes: dict[str, Any] = {
        "num_scan_inputs": 1,
        "scan_input_directions": [net.integer(0, 1)],
    }
    names = [y.name for y in ends]
    net.nodes = [helper.make_node("Scan", [*initial, "x"], names, body=body, **attributes)]
    return net.finish(*ends)
