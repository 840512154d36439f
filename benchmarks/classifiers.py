"""ResNet-18 and MobileNet-v2 for 224 by 224 pixels, with seeded weights and batch norm folded."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

INPUT_SHAPE = (1, 3, 224, 224)


class _Net:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.weights = [], []

    def constant(self, values):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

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

    def classifier(self, x, channels):
        features = self.op("Flatten", self.op("GlobalAveragePool", x))
        y = self.op("Gemm", features, self.drawn(1000, channels), self.drawn(1000), transB=1)
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, INPUT_SHAPE)]
        outputs = [helper.make_tensor_value_info(y, TensorProto.FLOAT, (1, 1000))]
        graph = helper.make_graph(self.nodes, "classifier", inputs, outputs, self.weights)
        return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 11)])


def resnet18():
    net, channels = _Net(), 64
    x = net.op("Relu", net.conv("x", 3, channels, 7, 2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 if width == channels else 2
        y = net.conv(net.op("Relu", net.conv(x, channels, width, 3, stride)), width, width, 3)
        shortcut = x if stride == 1 else net.conv(x, channels, width, 1, stride)
        x, channels = net.op("Relu", net.op("Add", y, shortcut)), width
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
