"""One-layer models with drawn shapes and attributes, built by OpenVINO and not by us.

Each function draws one model of its kind. Between them they reach the parameters of each stage
that the fixed cases leave at one value.
"""

import numpy as np
import openvino as ov
import openvino.opset6 as ops
from openvino.utils.node_factory import NodeFactory

FAMILIES = []


def family(draw_model):
    FAMILIES.append(draw_model)
    return draw_model


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.parameters, self.inputs = [], {}

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def input(self, values):
        values = exact(values)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values
        self.parameters.append(ops.parameter(list(values.shape), values.dtype, name=name))
        return self.parameters[-1]

    def normal(self, *shape):
        return self.input(self.rng.standard_normal(shape))

    def image(self, channels=None, low=6, high=20):
        return self.normal(1, channels or self.int(2, 9), *self.ints(low, high, 2))

    def distinct(self, *shape):
        """Scores in 0 to 1 with no ties, whose order a device would not define."""
        count = int(np.prod(shape))
        return self.input((self.rng.permutation(count).reshape(shape) + 1) / (count + 1))

    def weights(self, *shape):
        return constant(self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:])))

    def boxes(self, count, size):
        corners = self.rng.uniform(0, 0.55, (count, 2))
        return size * np.hstack([corners, corners + self.rng.uniform(0.15, 0.45, (count, 2))])

    def model(self, nodes):
        nodes = nodes if isinstance(nodes, list) else [nodes]
        outputs = [output for node in nodes for output in node.outputs()]
        return ov.Model(outputs, self.parameters)


def exact(values):
    values = np.asarray(values)
    is_float = values.dtype.kind == "f"
    return values.astype(np.float16).astype(np.float32) if is_float else values.astype(np.int32)


def constant(values):
    return ops.constant(exact(values))


def layer(name, *inputs, **attributes):
    return NodeFactory("opset6").create(name, [x.output(0) for x in inputs], attributes)


@family
def convolution(d):
    groups, kernel = d.pick(1, 1, 2), d.ints(1, 5, 2)
    inputs, outputs = d.ints(1, 20, 2)
    x = d.image(groups * inputs, 12)
    strides = d.pick([1, 1], [2, 2], [3, 3], [1, 2])
    pads = d.pick([[k // 2 for k in kernel]] * 2, [d.ints(0, 1, 2), d.ints(0, 1, 2)])
    w = d.weights(groups, outputs, inputs, *kernel)
    y = ops.group_convolution(x, w, strides, *pads, d.pick([1, 1], [1, 1], [2, 2], [1, 2]))
    y = ops.add(y, d.weights(1, groups * outputs, 1, 1))
    return d.pick(ops.relu(y), ops.clamp(y, 0, 1), ops.prelu(y, constant([0.25])), y)


@family
def tiled_convolution(d):
    inputs = d.pick(3, 24, 70, 400)
    x = d.image(inputs, *((8, 12) if inputs > 100 else (70, 130)))
    stride = d.pick(1, 1, 2)
    y = ops.convolution(x, d.weights(40, inputs, 3, 3), [stride] * 2, [1, 1], [1, 1], [1, 1])
    return layer("MaxPool", ops.relu(y), **window([2, 2], [2, 2], [0, 0], [0, 0]))


@family
def depthwise(d):
    channels, kernel, stride = d.int(2, 50), d.pick(3, 5), d.int(1, 3)
    w = d.weights(channels, 1, 1, kernel, kernel)
    pads, dilations = [d.pick(0, kernel // 2)] * 2, [d.pick(1, 1, 2)] * 2
    return ops.group_convolution(d.image(channels, 12), w, [stride] * 2, pads, pads, dilations)


@family
def deconvolution(d):
    channels, kernel, pads = d.int(2, 8), d.ints(2, 5, 2), d.ints(0, 1, 2)
    x, strides = d.image(channels), [d.int(1, 3)] * 2
    if d.flag():
        w = d.weights(channels, 1, 1, *kernel)
        return ops.group_convolution_backprop_data(x, w, strides, None, pads, pads)
    w = d.weights(channels, d.int(2, 8), *kernel)
    return ops.convolution_backprop_data(x, w, strides, None, pads, pads)


def window(kernel, strides, pads_begin, pads_end, rounding="floor"):
    return {
        "kernel": kernel,
        "strides": strides,
        "pads_begin": pads_begin,
        "pads_end": pads_end,
        "rounding_type": rounding,
    }


@family
def max_pool(d):
    kernel = d.ints(2, 5, 2)
    pads = [d.pick(0, (k - 1) // 2) for k in kernel]
    attributes = window(kernel, [d.int(1, 2)] * 2, pads, pads, d.pick("floor", "ceil"))
    return layer("MaxPool", d.normal(d.int(1, 2), 20, *d.ints(6, 30, 2)), **attributes)


@family
def average_pool(d):
    kernel = [d.pick(3, 5), d.pick(1, 3, 5)]
    pads = d.pick([0, 0], [k // 2 for k in kernel])
    attributes = window(kernel, [d.int(1, 2)] * 2, pads, pads)
    return layer("AvgPool", d.image(), **attributes, **{"exclude-pad": False})


@family
def matrix_product(d):
    rows, depth, columns = d.ints(1, 40, 3)
    if d.flag():
        return ops.matmul(d.normal(d.int(1, 3), depth), d.weights(columns, depth), False, True)
    batch = d.ints(1, 3, d.int(0, 2))
    return ops.matmul(d.normal(*batch, rows, depth), d.normal(*batch, depth, columns), False, False)


@family
def broadcasting(d):
    shape = d.ints(2, 6, d.int(1, 5))
    other = [d.pick(1, size) for size in shape[d.int(0, len(shape) - 1) :]]
    combine = d.pick(ops.add, ops.multiply, ops.maximum, ops.subtract, ops.squared_difference)
    return combine(d.normal(*shape), d.normal(*other))


@family
def softmax(d):
    rank = d.int(2, 5)
    return ops.softmax(d.normal(*d.ints(2, 6, rank)), d.int(1, rank - 1))


@family
def mean_variance(d):
    shape, axes = d.pick(
        ([1, 5, 6, 7], [1, 2, 3]), ([1, 5, 6, 7], [2, 3]), ([2, 6, 9], [2]), ([1, 5, 6, 7], [3])
    )
    return ops.mvn(d.normal(*shape), constant(axes), d.flag(), 0.05, "outside_sqrt")


@family
def response_norm(d):
    return ops.lrn(d.image(), constant(d.pick([1], [2, 3])), 0.5, 0.75, 2.0, d.pick(3, 5))


@family
def reduction(d):
    rank = d.int(2, 5)
    axes = sorted(d.rng.choice(rank, d.int(1, rank - 1), replace=False))
    reduce = d.pick(ops.reduce_sum, ops.reduce_mean, ops.reduce_max, ops.reduce_min)
    return reduce(d.normal(*d.ints(2, 5, rank)), constant(axes), d.flag())


@family
def top_k(d):
    rank = d.int(2, 4)
    x, axis = d.distinct(*d.ints(3, 5, rank)), d.int(0, rank - 1)
    return ops.topk(x, constant(d.int(1, 3)), axis, d.pick("max", "min"), d.pick("value", "index"))


@family
def transpose(d):
    rank = d.int(2, 6)
    return ops.transpose(d.normal(*d.ints(2, 4, rank)), constant(d.rng.permutation(rank)))


@family
def pad(d):
    begin, end = ([0, *d.ints(0, 2, 3)] for _ in range(2))
    mode = d.pick("constant", "edge", "reflect", "symmetric")
    fill = constant(1.5) if mode == "constant" else None
    return ops.pad(d.image(4), constant(begin), constant(end), mode, fill)


@family
def strided_slice(d):
    rank = d.int(2, 4)
    begin, end, step = d.ints(-6, -4, rank), d.ints(4, 9, rank), d.ints(1, 3, rank)
    masks = d.ints(0, 1, rank), d.ints(0, 1, rank)
    return ops.strided_slice(d.normal(*[6] * rank), *map(constant, (begin, end, step)), *masks)


@family
def gather(d):
    rank = d.int(1, 4)
    x, indices = d.normal(*d.ints(4, 6, rank)), d.rng.integers(0, 4, d.ints(1, 3, d.int(1, 2)))
    return layer("Gather", x, d.input(indices), constant(d.int(0, rank - 1)))


@family
def gather_nd(d):
    batch_dims = d.int(0, 1)
    indices = d.input(d.rng.integers(0, 4, (4, 3, d.int(1, 2))))
    return layer("GatherND", d.normal(4, 5, 4, 3), indices, batch_dims=batch_dims)


@family
def gather_elements(d):
    shape, axis = d.ints(3, 5, d.int(2, 4)), d.int(0, 1)
    x = d.normal(*shape)
    shape[axis] = 2
    return ops.gather_elements(x, d.input(d.rng.integers(0, 3, shape)), axis)


@family
def scatter_update(d):
    shape, axis = d.ints(4, 6, d.int(1, 4)), 0  # Intel's compiler refuses other axes
    x, indices = d.normal(*shape), d.input(d.rng.permutation(4)[:2])
    shape[axis] = 2
    return ops.scatter_update(x, indices, d.normal(*shape), constant([axis]))


@family
def one_hot(d):
    rank = d.int(1, 3)
    indices = d.input(d.rng.integers(0, 6, d.ints(2, 4, rank)))
    return ops.one_hot(indices, constant(5), constant(2.0), constant(-1.0), d.int(-1, rank))


@family
def reorg_yolo(d):
    stride = d.int(2, 3)
    return layer("ReorgYolo", d.normal(1, 2 * stride**2, 2 * stride, 3 * stride), stride=[stride])


@family
def resize(d):
    x, size = d.image(low=4, high=9), d.ints(3, 20, 2)
    mode = d.pick("nearest", "linear_onnx", "linear")
    coordinates = ("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
    if mode == "nearest":
        # At a tie, a reference that computes in FP32 may fall either way. Prime sizes have few.
        size = [d.pick(11, 13, 17), d.pick(11, 13, 17)]
    return layer(
        "Interpolate",
        x,
        constant(size),
        ops.constant(np.float32(size) / np.float32(list(x.shape)[2:])),
        constant([2, 3]),
        mode=mode,
        shape_calculation_mode="sizes",
        coordinate_transformation_mode=d.pick(*coordinates),
        nearest_mode=d.pick("floor", "round_prefer_floor", "round_prefer_ceil"),
    )


@family
def lstm(d):
    batch, steps, inputs, size = d.int(1, 3), *d.ints(4, 7, 3)
    states = [d.normal(batch, 1, size) for _ in range(2)]
    weights = [d.weights(1, 4 * size, inputs), d.weights(1, 4 * size, size), d.weights(1, 4 * size)]
    lengths, direction = constant([steps] * batch), d.pick("forward", "reverse")
    x = d.normal(batch, steps, inputs)
    cell = ops.lstm_sequence(x, *states, lengths, *weights, size, direction)
    return [ops.tanh(output) for output in cell.outputs()]


@family
def ctc_decoders(d):
    batch, steps, classes = d.int(1, 3), d.int(5, 9), d.int(3, 5)
    lengths = d.ints(1, steps, batch)
    if d.flag():
        mask = d.input((np.arange(steps)[:, None] < lengths[0]).astype(float))
        return ops.ctc_greedy_decoder(d.distinct(steps, 1, classes), mask, True)
    scores, blank = d.distinct(batch, steps, classes), constant(d.int(0, classes - 1))
    return ops.ctc_greedy_decoder_seq_len(scores, d.input(lengths), blank, d.flag())


@family
def detection_output(d):
    count, classes = d.int(8, 16), d.int(2, 4)
    shared, in_target, normalized, refined = d.flag(), d.flag(), d.flag(), d.flag()
    # With refinement, OpenVINO divides by the image size twice.
    shared, normalized = shared or refined, normalized or refined
    boxes = d.boxes(count, 1 if normalized else 64)
    boxes = boxes if normalized else np.hstack([np.zeros((count, 1)), boxes])
    planes = [boxes.ravel(), np.full(boxes.size, 0.1)][: 1 if in_target else 2]
    deltas = (1, count * 4 * (1 if shared else classes))
    inputs = [d.input(d.rng.normal(0, 0.1, deltas)), d.distinct(1, count * classes)]
    inputs.append(d.input([planes]))
    if refined:
        inputs += [d.distinct(1, count * 2), d.input(d.rng.normal(0, 0.1, deltas))]
    code = d.pick("CORNER", "CENTER_SIZE")
    return layer(
        "DetectionOutput",
        *inputs,
        num_classes=classes,
        background_label_id=0,
        top_k=d.pick(-1, 6),
        keep_top_k=[d.pick(5, 30)],
        code_type=f"caffe.PriorBoxParameter.{code}",
        share_location=shared,
        variance_encoded_in_target=in_target,
        nms_threshold=0.4,
        confidence_threshold=0.301,
        clip_before_nms=d.flag(),
        clip_after_nms=d.flag(),
        decrease_label_id=d.flag(),
        normalized=normalized,
        input_height=64,
        input_width=64,
        objectness_score=0.301,
    )


@family
def region_yolo(d):
    classes, softmax = d.int(1, 5), d.flag()
    x = d.image(3 * (5 + classes), 2, 5)
    return ops.region_yolo(x, 4, classes, 3, softmax, [] if softmax else [0, 1, 2], 1, 3, [1.0] * 6)


@family
def proposal(d):
    height, width = d.ints(3, 6, 2)
    scores = d.distinct(1, 12, height, width)
    deltas = d.input(d.rng.normal(0, 0.2, (1, 24, height, width)))
    attributes = {
        "base_size": 16,
        "pre_nms_topn": 40,
        "post_nms_topn": d.pick(6, 40),
        "nms_thresh": 0.6,
        "feat_stride": 16,
        "min_size": d.pick(1, 12),
        "ratio": [0.5, 1.0, 2.0],
        "scale": [1.0, 2.0],
        "clip_before_nms": d.flag(),
        "clip_after_nms": d.flag(),
        "normalize": d.flag(),
        "box_size_scale": d.pick(1.0, 5.0),
        "box_coordinate_scale": d.pick(1.0, 10.0),
        "framework": d.pick("", "tensorflow"),
    }
    image_info = constant([16.0 * height, 16.0 * width, 1.0])
    inputs = [node.output(0) for node in (scores, deltas, image_info)]
    return NodeFactory("opset1").create("Proposal", inputs, attributes)


@family
def region_pooling(d):
    method, size = d.pick("max", "bilinear", "position"), d.int(1, 3)
    x = d.normal(2, 2 * size * size, 12, 14)
    boxes = d.boxes(4, 1 if method == "bilinear" else 26)
    rois = d.input(np.column_stack([d.ints(0, 1, 4), boxes]))
    if method == "position":
        return ops.psroi_pooling(x, rois, 2, size, 0.5, 1, 1, "average")
    scale = 0.5 if method == "max" else 1.0
    return ops.roi_pooling(x, rois, [size, d.int(1, 4)], scale, method)


@family
def roi_align(d):
    width = d.pick(14, 200)  # from 200, Intel's compiler repacks the input
    x, rois = d.normal(2, 3, 12, width), d.input(d.boxes(4, 26))
    images, mode = d.input(d.ints(0, 1, 4)), d.pick("avg", "max")
    return ops.roi_align(x, rois, images, *d.ints(1, 3, 2), d.int(0, 2), 0.5, mode)


@family
def non_max_suppression(d):
    batch, classes, count = d.int(1, 2), d.int(1, 3), 10
    boxes = d.input([d.boxes(count, 8) for _ in range(batch)])
    limits = constant(d.int(2, 6)), constant(0.3), constant(0.201)
    encoding = d.pick("corner", "center")
    found = layer(
        "NonMaxSuppression",
        boxes,
        d.distinct(batch, classes, count),
        *limits,
        box_encoding=encoding,
        sort_result_descending=False,
        output_type="i32",
    )
    return ops.add(found.output(0), constant([1]))


@family
def detectron_output(d):
    count, classes = d.int(5, 9), d.int(2, 4)
    return layer(
        "ExperimentalDetectronDetectionOutput",
        d.input(d.boxes(count, 60)),
        d.input(d.rng.normal(0, 2, (count, 4 * classes))),
        d.distinct(count, classes),
        d.input([[50.0, 50.0, 1.0]]),
        score_threshold=0.201,
        nms_threshold=0.4,
        max_delta_log_wh=0.5,
        num_classes=classes,
        post_nms_count=d.pick(2, 20),
        max_detections_per_image=d.pick(4, 30),
        class_agnostic_box_regression=False,
        deltas_weights=[10.0, 10.0, 5.0, 5.0],
    )


@family
def detectron_proposals(d):
    height, width = d.ints(2, 4, 2)
    return layer(
        "ExperimentalDetectronGenerateProposalsSingleImage",
        d.input([50.0, 56.0, 1.0]),
        d.input(d.boxes(3 * height * width, 60)),
        d.input(d.rng.normal(0, 0.2, (12, height, width))),
        d.distinct(3, height, width),
        min_size=d.pick(0.0, 10.0),
        nms_threshold=0.5,
        pre_nms_count=8,
        post_nms_count=d.pick(3, 8),
    )
