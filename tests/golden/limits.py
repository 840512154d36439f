"""Subjects of the table of costs that lie at the chip's limits, or on each side of a choice."""

import math
import re

import numpy as np

from tests.support.compiling import model_of


class Steady:
    """Stands in for numpy's generator, whose streams may change between its versions."""

    def __init__(self, seed=0):
        self.drawn = seed

    def uniform(self, low, high, shape):
        size = math.prod(np.atleast_1d(shape).astype(int))
        shares = np.roll((np.arange(61) * 37 % 61 + 0.5) / 64, self.drawn)
        self.drawn += 1
        return np.resize(low + (high - low) * shares, size).reshape(shape)

    def standard_normal(self, shape, dtype=np.float64):
        return self.uniform(-2, 2, shape).astype(dtype)


def model(shape, body):
    """A name such as w8x3 stands for weights of that shape, and i2x4 for the integers 2 and 4."""
    constants, steady = {}, Steady()
    for kind, text in dict.fromkeys(re.findall(r"\b([wi])(\d[\dx]*)\b", body)):
        sizes = [int(size) for size in text.split("x")]
        constants[kind + text] = sizes
        if kind == "w":
            weights = steady.standard_normal(sizes) / math.sqrt(math.prod(sizes[1:]))
            constants[kind + text] = weights.astype(np.float32)
    outputs = " ".join(re.findall(r"\b(y\d?) =", body))
    return model_of(body, shape, outputs, **constants)


SAME, HALVE = "Conv<pads=[1,1,1,1]>", "MaxPool<kernel_shape=[2,2], strides=[2,2]>"
POOL, HALF = "MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>", {"ip": "FP16", "op": "FP16"}
BRANCHES = f"a = {SAME}(x, w8x8x3x3) b = %s(x) c = {SAME}(a, w8x8x3x3) y = Add(b, c)"
RESIDUAL = f"a = {SAME}(x, w16x16x3x3) r = Tanh(a) b = {SAME}(r, w16x16x3x3) y = Add(a, b)"
LEAKY_GROUPS = "c = Conv<group=%d>(x, w%s) y = LeakyRelu<alpha=0.3>(c)"

#: The input's shape, the model, and perhaps options.
LIMITS = {
    "highest_tile": ((1, 1, 2048, 8), "y = Conv(x, w1x1x1x1, w1)"),
    "too_high": ((1, 1, 2049, 8), "y = Conv(x, w2x1x3x1)"),
    "too_wide": ((1, 1, 1, 4100), "y = Conv<pads=[0,1,0,1]>(x, w2x1x1x3)"),
    "wide_and_low": ((1, 4, 9, 508), f"y = {SAME}(x, w4x4x3x3)"),
    "most_inputs": ((1, 2048, 1, 8), "y = Conv(x, w8x2048x1x1)"),
    "three_slices": ((1, 1000, 4, 4), f"c = {SAME}(x, w8x1000x3x3, w8) y = Relu(c)"),
    "too_many_outputs": ((1, 4, 2, 2), "y = Conv(x, w2049x4x1x1, w2049)"),
    "bands_of_tiles": ((1, 4, 40, 40), f"y = {SAME}(x, w128x4x3x3)", {"shaves": 1}),
    "largest_kernel": ((1, 3, 31, 31), "y = Conv<strides=[8,8]>(x, w4x3x15x15)"),
    "one_padded_axis": ((1, 4, 8, 8), "y = Conv<pads=[1,0,1,0]>(x, w4x4x3x1)"),
    "pooled_tiles": ((1, 16, 96, 64), f"c = {SAME}(x, w64x16x3x3) y = {HALVE}(c)", {"shaves": 1}),
    "too_wide_to_pool": ((1, 32, 8, 292), f"c = {SAME}(x, w8x32x3x3) y = {HALVE}(c)"),
    "depthwise": ((1, 200, 8, 8), "y = Conv<group=200>(x, w200x1x1x2, w200)"),
    "depthwise_3x3": ((1, 96, 14, 14), "y = Conv<group=96>(x, w96x1x3x3)"),
    "small_groups": ((1, 64, 25, 49), LEAKY_GROUPS % (2, "64x32x1x1")),
    "large_groups": ((1, 64, 25, 50), LEAKY_GROUPS % (2, "64x32x1x1")),
    "narrow_groups": ((1, 66, 4, 4), LEAKY_GROUPS % (6, "12x11x1x1")),
    "padded_pool_tiles": ((1, 16, 70, 70), f"p = {POOL}(x) y = Relu(p)"),
    "batch_of_pools": ((3, 20, 8, 8), f"p = {HALVE}(x) y = Softmax<axis=0>(p)"),
    "residual_1": ((1, 16, 48, 48), RESIDUAL, {"shaves": 1}),
    "residual_3": ((1, 16, 64, 64), RESIDUAL, {"shaves": 3}),
    "residual_4": ((1, 16, 64, 64), RESIDUAL, {"shaves": 4}),
    "residual_16": ((1, 16, 128, 128), RESIDUAL, {"shaves": 16}),
    "injected_function": ((1, 8, 16, 16), BRANCHES % "Tanh", HALF),
    "injected_in_little_room": ((1, 8, 64, 64), BRANCHES % "Floor", HALF | {"shaves": 2}),
    "not_injected": ((1, 8, 64, 64), BRANCHES % "Tanh", HALF | {"shaves": 2}),
    "side_by_side": (
        (1, 4, 8, 12),
        "a = Conv(x, w4x4x1x1) b = Conv(x, w4x4x1x9) c = Concat<axis=3>(a, b) y = Floor(c)",
    ),
    "dense_of_an_image": ((1, 8, 4, 4), "f = Flatten(x) y = MatMul(f, w128x10)"),
    "dense_of_a_prime": ((1, 2053), "y = MatMul(x, w2053x4)"),
    "volume": ((1, 2, 4, 6, 6), "y = Conv<pads=[1,1,1,1,1,1], strides=[2,1,1]>(x, w4x2x3x3x3)"),
    "norms": ((1, 4, 3, 5), f"n = LRN<size=3>(x) p = {POOL}(n) y = LpNormalization<axis=1>(p)"),
    "shared_permute": ((1, 4, 2, 3), "t = Floor(x) y1 = Conv(t, w4x4x1x1) y2 = Softmax(t)"),
}
LIMITS |= {
    f"{name}_on_shaves": (*LIMITS[name][:2], {"hw": False, "interleave_in": name == "norms"})
    for name in ("narrow_groups", "dense_of_an_image", "volume", "norms", "shared_permute")
}

#: Input channels, height, width, output channels, kernel, stride and CMX slices.
CONVOLUTIONS = [
    (3, 224, 224, 64, 7, 2, 9),
    (3, 416, 416, 16, 3, 1, 4),
    (3, 8, 8, 8, 3, 1, 9),
    (3, 64, 200, 32, 5, 3, 9),
    (17, 6, 600, 20, 15, 1, 9),
    (31, 200, 9, 300, 3, 2, 1),
    (34, 20, 20, 8, 13, 1, 9),
    (49, 16, 16, 8, 11, 4, 9),
    (58, 28, 28, 58, 1, 1, 9),
    (64, 224, 224, 64, 3, 1, 9),
    (64, 56, 56, 256, 1, 1, 2),
    (128, 112, 112, 128, 3, 1, 6),
    (256, 52, 52, 255, 1, 1, 1),
    (256, 56, 56, 512, 3, 2, 1),
    (512, 28, 28, 512, 3, 1, 9),
    (512, 38, 38, 1024, 3, 1, 1),
    (1000, 13, 26, 125, 3, 1, 9),
    (1024, 13, 13, 1024, 3, 1, 4),
    (2048, 7, 7, 512, 1, 1, 9),
    (2049, 40, 40, 64, 1, 1, 9),
    (16, 64, 64, 128, 1, 1, 1),
    (16, 16, 16, 1024, 1, 1, 1),
    (16, 16, 16, 1152, 1, 1, 1),
    (16, 1, 256, 192, 3, 1, 1),
    (16, 20, 20, 5000, 1, 1, 9),
]
