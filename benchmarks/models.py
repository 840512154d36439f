"""Well-known networks with seeded weights, in the ops that PyTorch exports, and long chains."""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

INPUT_SHAPE = (1, 3, 224, 224)


class _Net:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.weights = [], []

    def constant(self, values, dtype=np.float32):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def ints(self, values):
        return self.constant(values, np.int64)

    def drawn(self, *shape):
        return self.constant(self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:])))

    def op(self, kind, *inputs, **attributes):
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def conv(self, x, inputs, outputs, kernel, stride=1, groups=1):
        weights = self.drawn(outputs, inputs // groups, kernel, kernel)
        bias = self.constant(self.rng.normal(0, 0.1, outputs))
        window = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
        return self.op("Conv", x, weights, bias, **window)

    def relu6(self, x):
        return self.op("Clip", x, self.constant(0), self.constant(6))

    def stem(self):
        x = self.op("Relu", self.conv("x", 3, 64, 7, 2))
        return self.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def dense(self, x, inputs, outputs):
        product = self.op("MatMul", x, self.drawn(inputs, outputs))
        return self.op("Add", self.drawn(outputs), product)

    def layer_norm(self, x, width):
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, self.constant(2)), axes=[-1])
        deviation = self.op("Sqrt", self.op("Add", variance, self.constant(1e-12)))
        scaled = self.op("Mul", self.op("Div", centred, deviation), self.drawn(width))
        return self.op("Add", scaled, self.drawn(width))

    def regrouped(self, x, *sizes):
        """The first two axes stay, with sizes that are read at run time."""
        kept = [self.op("Gather", self.op("Shape", x), self.ints(axis)) for axis in (0, 1)]
        parts = [self.op("Unsqueeze", size, axes=[0]) for size in kept]
        return self.op("Reshape", x, self.op("Concat", *parts, self.ints(sizes), axis=0))

    def attention(self, x, width, heads):
        def project(order):
            grouped = self.regrouped(self.dense(x, width, width), heads, width // heads)
            return self.op("Transpose", grouped, perm=order)

        scores = self.op("MatMul", project([0, 2, 1, 3]), project([0, 2, 3, 1]))
        scores = self.op("Div", scores, self.constant(np.sqrt(width // heads)))
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=3), project([0, 2, 1, 3]))
        joined = self.regrouped(self.op("Transpose", mixed, perm=[0, 2, 1, 3]), width)
        return self.dense(joined, width, width)

    def feed_forward(self, x, width):
        x = self.dense(x, width, 4 * width)
        erf = self.op("Erf", self.op("Div", x, self.constant(np.sqrt(2))))
        doubled = self.op("Mul", x, self.op("Add", erf, self.constant(1)))
        return self.dense(self.op("Mul", doubled, self.constant(0.5)), 4 * width, width)

    def classifier(self, x, channels):
        features = self.op("Flatten", self.op("GlobalAveragePool", x))
        y = self.op("Gemm", features, self.drawn(1000, channels), self.drawn(1000), transB=1)
        return self.model(y, (1, 1000))

    def model(self, y, shape, input_shape=INPUT_SHAPE, input_type=TensorProto.FLOAT):
        inputs = [helper.make_tensor_value_info("x", input_type, input_shape)]
        outputs = [helper.make_tensor_value_info(y, TensorProto.FLOAT, shape)]
        graph = helper.make_graph(self.nodes, "net", inputs, outputs, self.weights)
        return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 11)])


def resnet18():
    net, channels = _Net(), 64
    x = net.stem()
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 if width == channels else 2
        y = net.conv(net.op("Relu", net.conv(x, channels, width, 3, stride)), width, width, 3)
        shortcut = x if stride == 1 else net.conv(x, channels, width, 1, stride)
        x, channels = net.op("Relu", net.op("Add", y, shortcut)), width
    return net.classifier(x, channels)


def resnet50():
    net, channels = _Net(), 64
    x = net.stem()
    for width, blocks, first_stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for stride in [first_stride] + [1] * (blocks - 1):
            y = net.op("Relu", net.conv(x, channels, width, 1))
            y = net.conv(net.op("Relu", net.conv(y, width, width, 3, stride)), width, 4 * width, 1)
            shortcut = x if channels == 4 * width else net.conv(x, channels, 4 * width, 1, stride)
            x, channels = net.op("Relu", net.op("Add", y, shortcut)), 4 * width
    return net.classifier(x, channels)


def mobilenet_v2():
    net, channels = _Net(), 32
    x = net.relu6(net.conv("x", 3, channels, 3, 2))
    groups = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for width, blocks, first_stride in groups:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = channels if width == 16 else 6 * channels
            y = x if wide == channels else net.relu6(net.conv(x, channels, wide, 1))
            y = net.conv(net.relu6(net.conv(y, wide, wide, 3, stride, wide)), wide, width, 1)
            x, channels = net.op("Add", x, y) if width == channels else y, width
    return net.classifier(net.relu6(net.conv(x, channels, 1280, 1)), 1280)


def minilm():
    net, width = _Net(), 384
    x = net.layer_norm(net.op("Gather", net.drawn(30522, width), "x"), width)
    for _ in range(6):
        x = net.layer_norm(net.op("Add", x, net.attention(x, width, 12)), width)
        x = net.layer_norm(net.op("Add", x, net.feed_forward(x, width)), width)
    return net.model(x, ("batch", "tokens", width), ("batch", "tokens"), TensorProto.INT64)


def vit_base():
    net, width = _Net(), 768
    patches = net.op("Conv", "x", net.drawn(width, 3, 16, 16), net.drawn(width), strides=[16, 16])
    x = net.op("Transpose", net.regrouped(patches, -1), perm=[0, 2, 1])
    x = net.op("Add", net.op("Concat", net.drawn(1, 1, width), x, axis=1), net.drawn(1, 197, width))
    for _ in range(12):
        x = net.op("Add", x, net.attention(net.layer_norm(x, width), width, 12))
        x = net.op("Add", x, net.feed_forward(net.layer_norm(x, width), width))
    first = net.op("Gather", net.layer_norm(x, width), net.ints(0), axis=1)
    return net.model(net.dense(first, width, 1000), (1, 1000))


def chain(length, kinds=("Add", "Relu", "Mul", "Tanh"), constant_shape=(1, 8, 1, 1)):
    """Element-wise nodes in a row. Each Add and Mul has a constant of its own."""
    net, x, shape = _Net(), "x", (1, 8, 4, 4)
    for kind in itertools.islice(itertools.cycle(kinds), length):
        if kind in ("Add", "Mul"):
            x = net.op(kind, x, net.constant(net.rng.uniform(0.9, 1.1, constant_shape)))
        else:
            x = net.op(kind, x)
    return net.model(x, shape, shape)
