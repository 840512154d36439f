"""Forms of ONNX nodes on each side of the importer's choices, each with an outside judge."""

import functools

import numpy as np
from onnx import parser

from conformance.cases.onnx import control
from conformance.cases.onnx import node as cases
from conformance.cases.onnx.node import code
from conformance.cases.tensors import C, X

FORMS = {}

V, M, CUBE, IMAGE = X((3,)), X((2, 3)), X((3, 3, 3)), X((1, 2, 4, 5))
OPEN_IMAGE, POSITIVE = X((1, 2, 4, 5), dynamic=[2, 3]), {"between": (1, 3)}
REFERENCE = {"by_reference": True}


def _add(op, variant):
    name = f"{op.rpartition('.')[2]}/{variant.label}"
    assert name not in FORMS, name
    FORMS[name] = variant


def node(op, *operands, opset=21, **attributes):
    _add(op, cases.node(op, *operands, opset=opset, **attributes))


def program(name, text, opset=21, **tensors):
    op, _, note = name.partition("/")
    _add(op, control.program(note, text, opset, **tensors))


@functools.cache
def example(name):
    return FORMS[name].prepare(np.random.RandomState(0), None)


def _arithmetic():
    node("Clip", X(()), C(of=[-0.5]), C(of=[0.25]))
    node("Clip", M, C(of=[-1.0, 0, 1]), C(of=[[1.0], [2]]), by_spec=np.clip)
    for x, slope in ((M, (3,)), (CUBE, (3,)), (CUBE, (1,)), (CUBE, (3, 1))):
        node("PRelu", x, X(slope))
    node("PRelu", CUBE, C((3,)), opset=6, by_spec=lambda x, a: np.where(x < 0, x * a[:, None], x))
    for alpha in (0.5, -2.0):
        node("Celu", M, alpha=alpha)
    for alpha in (None, 2.0):
        node("Swish", M, opset=24, alpha=alpha)
    node("Shrink", X((2, 9), "i32"), lambd=1.5, bias=1.0)
    for shape in ((2, 1, 3), (2, 3, 1), (2, 1, 1), (2, 3, 2)):
        node("Softmax", X(shape), opset=11)
    for types in ("f64 f32", "f32 f32", "f32 i64", "i32 f32", "i32 i32", "i32 i64"):
        node("Pow", *(X((3,), dtype, **POSITIVE) for dtype in types.split()))
    for dtype in ("f16", "f32", "f64"):
        node("Softsign", X((3,), dtype))
    node("Neg", X((3,), "i32"))
    node("Neg", V)
    node("Mean", V, V, V)
    node("Add", CUBE, X((3, 3)), opset=6, broadcast=1, axis=1, by_spec=np.add)
    node("Add", CUBE, X((1, 1)), opset=6, broadcast=1, axis=2, by_spec=np.add)
    node("Add", CUBE, V, opset=6, axis=1, by_spec=np.add)
    for direction, dtype in (("LEFT", "u8"), ("RIGHT", "u8")):
        counts = X(dtype=dtype, of=[0, 1, 7])
        node("BitShift", X(dtype=dtype, of=[129] * 3), counts, direction=direction)
    for dtype, float8 in (("i32", "f8e4m3"), ("f32", "f8e4m3"), ("f32", "f8e5m2")):
        text = f"n = Cast<to={code(float8)}>(x) y = Cast<to=1>(n)"
        if dtype == "i32":
            node("Cast", X(dtype=dtype, of=[-999, 3, 999]), to=code(float8), **REFERENCE)
        else:
            program(f"Cast/{float8}", text, x=X(of=[-1e6, 3, 1e6]))
    node("Cast", V, to=code("f32"))
    half = X((2, 2), "f16")
    program("Add/moved-between", "a = Add(x, x) t = Transpose(a) y = Add(t, x)", x=half)
    program("Add/moved-before", "t = Transpose(x) y = Add(t, t)", x=half)
    program("Add/cast", "a = Add(x, x) y = Cast<to=6>(a)", x=X(dtype="f16", of=[1.5, 2]))
    node("Transpose", half)


def _products():
    for alpha, beta in ((1.0, 1.0), (2.0, 0.0), (1.0, 2.0), (0.5, 1.0), (2.0, 0.5)):
        given = {"alpha": alpha, "beta": beta}

        def whole(x, y, c, alpha=alpha, beta=beta):
            return (alpha * (x @ y) + beta * c).astype(np.int32)

        node("Gemm", X((2, 3), "i32"), C((3, 2), "i32"), C((2,), "i32"), by_spec=whole, **given)
    node("Gemm", M, C((3, 2)), C((2,)), alpha=0.5)
    node("Det", X(of=[[0.0, 1, 2], [0, 3, 1], [0, 5, 4]]))
    for alpha in (None, -1.0, 0.5, 1.5, 2.0):
        node("com.microsoft.FusedMatMul", M, X((3, 2)), alpha=alpha)
    # With a vector, onnxruntime reads the matrix as if it were already transposed.
    node("com.microsoft.FusedMatMul", X((3, 2)), V, transA=1, transB=1, by_spec=lambda x, y: y @ x)
    for group in (1, 2):
        node("Conv", IMAGE, C((4, 2 // group, 2, 2)), group=group)
    node("Conv", IMAGE, X((4, 1, 2, 2)), group=2, auto_pad="SAME_LOWER")
    node("ConvTranspose", IMAGE, C((2, 1, 2, 2)), group=2)
    node("ConvTranspose", IMAGE, C((2, 1, 3, 3)), strides=[2, 2], output_shape=[10, 10])


def _normalisations():
    for opset, x in ((9, V), (15, V), (9, M), (15, M), (15, X((2, 3), "f64"))):
        size, dtype = (x.shape[1:] or (1,)), x.dtype.name
        statistics = [X(size, dtype, **POSITIVE)] * 4
        node("BatchNormalization", x, *statistics, opset=opset, epsilon=0.25)
    for shape, spatial in (((3,), 0), ((3, 3), 0), ((3,), 1)):

        def normal(x, *statistics):
            scale, bias, mean, variance = (s.reshape(3, -1) for s in statistics)
            return (x - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias

        statistics = [C(shape, **POSITIVE)] * 4
        node("BatchNormalization", CUBE, *statistics, opset=7, spatial=spatial, by_spec=normal)
    for outputs, skipped in ((1, []), (2, []), (3, [1])):
        node("LayerNormalization", M, C((3,)), outputs=outputs, skipped=skipped)
    for size in (2, 3):
        node("LRN", X((1, 4, 1, 2)), size=size, alpha=0.5, by_spec=functools.partial(_lrn, size))
    node("LpNormalization", X(of=[[0.0, 0], [1, 2]]))
    node("GroupNormalization", X((1, 4, 2), dynamic=[1]), C((4,)), C((4,)), num_groups=2)

    def unit(x, scale):
        return x / np.linalg.norm(x, axis=1, keepdims=True) * scale[:, None]

    node("org.openvinotoolkit.Normalize", CUBE, C((3,)), by_spec=unit)


def _lrn(size, x):
    windows = [x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(x.shape[1])]
    return x / (1 + 0.5 / size * np.stack([(w * w).sum(1) for w in windows], 1)) ** 0.75


def _pools():
    line = {"kernel_shape": [3], "strides": [2], "ceil_mode": 1}
    for op, more in (("MaxPool", {}), ("AveragePool", {"count_include_pad": 1})):
        for size, pads in ((5, None), (6, None), (2, None), (5, [1, 1]), (6, [1, 1]), (5, [2, 2])):
            node(op, X((1, 2, size)), pads=pads, **line, **more)
        for pads in (None, [1, 1], [0, 2]):
            node(op, X((1, 2, 6), dynamic=[2]), pads=pads, **line, **more)
        node(op, IMAGE, kernel_shape=[2, 2], pads=[1, 0, 0, 1], **more)
        node(op, IMAGE, kernel_shape=[2, 2], auto_pad="SAME_LOWER", **more)
        node(op, IMAGE, kernel_shape=[2, 2], dilations=[1, 2], **more)
        node(op, IMAGE, kernel_shape=[1, 2], strides=[2, 2], ceil_mode=1, **more)
    node("AveragePool", X((1, 2, 6)), pads=[1, 1], **line)
    node("MaxPool", IMAGE, kernel_shape=[2, 2], outputs=2)
    node("MaxPool", X((1, 2, 6), dynamic=[2]), pads=[0, 2], outputs=2, **line)
    for axes in ([], [1], [2]):
        node("LpPool", X((1, 2, 6), dynamic=axes), kernel_shape=[3], p=3, auto_pad="SAME_UPPER")
    node("GlobalLpPool", IMAGE)
    boxes, scores = X(of=[[[0.0, 0, 1, 2], [0, 0, 1, 1]]]), X(of=[[[2.0, 1]]])
    for overlap in (0.5, 0.499):
        node("NonMaxSuppression", boxes, scores, C(of=2**63 - 1), C(of=overlap))
    regions = X(of=[[0.5, 0.25, 3, 2], [-3, -1.5, 7, 6], [1, 1, 1.25, 1.25]]), C(of=[0, 0, 0])
    for opset in (15, 16):
        for mode in ("max", "avg"):
            node("RoiAlign", IMAGE, *regions, opset=opset, mode=mode, sampling_ratio=1)


def _reductions():
    flags = X(of=[[True, False, False], [True, True, True], [False, False, False]])
    for make in (C, X):
        for op in ("ReduceMax", "ReduceMin"):
            node(op, flags, make(of=[1]), keepdims=0)
        node("ReduceSum", X((1, 1)), make(of=[1]))
        node("ReduceLogSumExp", M, make(of=[0, 1]), keepdims=0)
    node("ReduceSum", X((2, 0)), X(of=[1]))
    node("ReduceLogSum", X((2, 3), "i32", between=(1, 7)), opset=13, axes=[1])
    node("ReduceLogSum", X((2, 3), **POSITIVE), opset=13, axes=[1])
    for length in (1, 2, 4, 5):
        node("CumProd", X((length,)), C(of=0), opset=26, **REFERENCE)
    node("CumProd", M, X(of=-1), opset=26, **REFERENCE)
    node("CumSum", V, X(of=[0]))
    node("CumSum", V, X(of=0))


def _moves():
    for start, step in ((-1, -1), (-2, -1), (-9, -1), (-9, 1), (0, -1)):
        node("Slice", V, C(of=[start]), C(of=[-9 * -step]), C(of=[0]), C(of=[step]))
    node("Slice", X((1,)), C(of=[-2]), C(of=[-9]), C(of=[0]), C(of=[-1]))
    for start in (-1, -2):
        node("Slice", X((3,), dynamic=[0]), C(of=[start]), C(of=[-9]), C(of=[0]), C(of=[-1]))
    node("Slice", V, C(of=[]), C(of=[]), by_spec=lambda x, *_: x)
    node("Slice", M, X(of=[1], dynamic=[0]), X(of=[2]))
    for indices in ([[0, 1, 1]], [[0, -1, 1]], [[1], [0]]):
        node("GatherElements", M, C(of=indices))
    node("ScatterND", M, X(of=[[-1]], dynamic=[1]), X((1, 3)))
    for make in (C, X):
        node("Unsqueeze", M, make(of=[0, -1]))
        node("Squeeze", X((1, 3, 1)), make(of=[-1]))
        node("Tile", M, make(of=[2, 1]))
        node("Expand", V, make(of=[2, 1]))
    node("Unsqueeze", X(()), X(of=[0, 1]))
    node("Squeeze", X((1, 1)), X(of=[0, 1]))
    node("Tile", X(()), X(of=[]), by_spec=lambda x, _: x)
    node("Tile", M, C(of=[2, 1]), opset=5, by_spec=np.tile)
    for axes in ([], [0], [2], [0, 2]):
        node("Flatten", X((2, 3, 2), dynamic=axes))
    node("Shape", X((2, 3), dynamic=[0]))
    node("Concat", M, M, opset=1, by_spec=lambda *parts: np.concatenate(parts, 1))
    node("Split", X((4, 2)), opset=1, outputs=2, by_spec=lambda x: np.split(x, 2))
    node("Split", X((4,)), C(of=[]), opset=13, outputs=2, by_spec=lambda x, _: np.split(x, 2))
    node("Split", V, X(of=[3]), opset=13)
    for size in (4, 5):
        node("Split", X((size,)), outputs=2, num_outputs=2)
    for opset, dtype in ((9, np.float32), (10, bool)):
        node("Dropout", V, opset=opset, outputs=2, by_spec=lambda x, t=dtype: (x, np.ones(3, t)))
    for step in (C(of=-2), C(of=1), X(of=-2), X(of=1)):
        node("Range", X(of=7), C(of=2), step)
    node("Range", X(of=1.0), C(of=2.0), C(of=0.25))
    node("Range", C(of=7), C(of=2), C(of=-2))
    for opset, last in ((10, [0, 0, 0]), (11, [0, 0, 1])):
        hot = np.float32([[1, 0, 0], last])
        operands = X(of=[0, -1]), C(of=3), C(of=[0.0, 1])
        node("OneHot", *operands, opset=opset, by_spec=lambda *_, hot=hot: hot)
    for pads in ([0, 0], [1, 0], [2, 0], [3, 0], [0, 3], [-1, 1]):

        def mirrored(x, pads):
            return np.pad(x[max(-pads[0], 0) :], np.maximum(pads, 0), "reflect")

        node("Pad", V, C(of=pads), mode="reflect", by_spec=mirrored)
    node("Pad", M, C(of=[0, 1, 0, 2]), mode="wrap")
    node("Pad", X((1,)), C(of=[1, 2]), mode="wrap", by_spec=lambda x, _: x.repeat(4))
    for make in (C, X):
        node("Pad", V, C(of=[1, 0]), make(of=2.5))
        node("Pad", V, make(of=[-1, 2]))
    node("Upsample", IMAGE, opset=1, width_scale=2.0, by_spec=lambda x: x.repeat(2, 3))
    node("Upsample", IMAGE, opset=1, height_scale=2.0, by_spec=lambda x: x.repeat(2, 2))
    node("Crop", IMAGE, opset=8, border=[2, 3, 3, 1], by_spec=lambda x: x[..., 3:3, 2:2])
    node("ConstantFill", opset=6, shape=[2], by_spec=lambda: np.zeros(2, np.float32))


def _resizes():
    def scaled(x, *scales, make=C, **how):
        node("Resize", x, None, make(of=np.float32(scales)), **how)

    def sized(x, *sizes, make=C, **how):
        node("Resize", x, None, None, make(of=sizes), **how)

    for scale in (0.5, 1, 1.1, 1.375, 1.5, 2):
        scaled(IMAGE, 1, 1, scale, 1, mode="linear")
        scaled(OPEN_IMAGE, 1, 1, scale, 1, mode="linear", **REFERENCE)
    for scale in (0.5, 1.5, 2):
        scaled(OPEN_IMAGE, 1, 1, scale, 1)
        scaled(IMAGE, 1, 1, scale, 1, mode="linear", antialias=1)
    scaled(IMAGE, 1, 1, 1.1, 2, mode="linear", note="one side stays")
    scaled(IMAGE, 1, 2, 1, 1)
    scaled(IMAGE, 1, 1, 2, 2, make=X)
    sized(IMAGE, 1, 2, 8, 10, make=X, mode="linear")
    sized(OPEN_IMAGE, 1, 2, 8, 10)
    sized(OPEN_IMAGE, 1, 2, 8, 10, nearest_mode="floor")
    for shape in ((2, 2), (1, 1, 2), (1, 1, 1, 1, 2), (1, 1, 1, 1, 1, 2)):
        sized(X(shape), *shape[:-1], 4)
    for rounding in ("round_prefer_floor", "round_prefer_ceil"):
        for size, count in ((4, 2), (14, 9), (20, 6), (6, 13)):
            sized(X((1, 1, size)), 1, 1, count, nearest_mode=rounding)
    for outside in (None, 1):
        sized(IMAGE, 1, 2, 6, 7, mode="cubic", exclude_outside=outside)
    sized(X((2, 4)), 2, 7, mode="cubic")
    for count in (1, 2):
        sized(X((2, 4)), 2, count, mode="linear", coordinate_transformation_mode="align_corners")
    crop = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    for roi in ([0.0, 0, 1, 1], [0.0, 0.25, 1, 1.5], [1.0, 0, 1, 1]):
        node("Resize", M, C(of=roi), None, C(of=[2, 5]), **crop, **REFERENCE)

    def stretched(x, *_):
        return np.insert(x, 1, x.mean(0), 0)

    node("Resize", M, None, None, C(of=[3, 3]), **crop, by_spec=stretched)
    for mode in ("nearest", "linear", "cubic"):
        for padding in ("zeros", "reflection"):
            grid = X((2, 5, 1), between=(-1.5, 1.5))
            node("GridSample", X((2, 3, 4)), grid, mode=mode, padding_mode=padding, **REFERENCE)
    node("GridSample", IMAGE, X((1, 2, 2, 2), between=(-1, 1)))
    node("AffineGrid", X((1, 2, 3)), C(of=[1, 1, 1, 2]), align_corners=1, **REFERENCE)


def _signals():
    for parts in (1, 2):
        node("DFT", X((1, 4, parts)))
    node("DFT", X((1, 4, 2, 1)), opset=19)
    node("DFT", X((1, 4, 2, 1)), opset=20)
    for given in ({}, {"alpha": 0.625, "beta": 0.25, "periodic": 0}):
        node("HammingWindow", C(of=5), opset=29, **given, **REFERENCE)

    def hann(size):
        return np.hanning(size + 1)[:-1]

    node("HannWindow", C(of=5), output_datatype=code("f64"), by_spec=hann)
    pool = {"ngram_counts": [0, 2], "ngram_indexes": [4, 0, 2], "pool_int64s": [1, 2, 1, 2]}
    pool |= {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1, "mode": "TF"}
    for tokens in ([1], [1, 2], [1, 1, 2, 2]):
        node("TfIdfVectorizer", X(of=tokens), **pool)


def _recurrent():
    def layer(op, gates, *more, ways=1, **given):
        weights = (C((ways, 2 * gates, 2), between=(-1, 1)) for _ in range(2))
        node(op, X(of=[[[3.0, -2]], [[-3, 2]]]), *weights, *more, **{"hidden_size": 2} | given)

    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        layer(op, gates)
    for name in ("LeakyRelu", "HardSigmoid", "Elu", "ThresholdedRelu", "Affine", "ScaledTanh"):
        by_spec = functools.partial(_rnn, _ACTIVATIONS[name])
        layer("RNN", 1, activations=[name], by_spec=by_spec)
    weights = C((1, 3, 2)), C((1, 3, 3))
    node("RNN", X((2, 1, 2)), *weights, by_spec=functools.partial(_rnn, np.tanh))
    layer("GRU", 3, activations=["Sigmoid", "Softsign"])
    layer("RNN", 1, ways=2, direction="bidirectional", activations=["Tanh", "Relu"], outputs=2)
    for peepholes in (C(of=np.zeros((1, 6), "f")), C((1, 6))):
        layer("LSTM", 4, *[None] * 4, peepholes)
    for lengths in (C(dtype="i32", of=[1]), X(dtype="i32", of=[1])):
        layer("RNN", 1, None, lengths, outputs=2)


#: With the defaults of the ops of the same names.
_ACTIVATIONS = {
    "LeakyRelu": lambda x: np.where(x < 0, 0.01 * x, x),
    "HardSigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "ThresholdedRelu": lambda x: x * (x > 1),
    "Affine": lambda x: x,
    "ScaledTanh": np.tanh,
}


def _rnn(activation, x, w, r):
    first = activation(x[0] @ w[0].T)
    return np.stack([first, activation(x[1] @ w[0].T + first @ r[0].T)])[:, None]


def _attention():
    def heads(count, length):
        return X((1, count, length, 2), between=(-1, 1))

    def attend(*more, shared=2, keys=3, **given):
        operands = heads(2, 3), heads(shared, keys), heads(shared, keys)
        node("Attention", *operands, *more, opset=25, **given, **REFERENCE)

    node("Attention", *[heads(2, 3)] * 3, opset=23, outputs=4, skipped=[1, 2], softcap=0.5)
    attend(shared=1)
    attend(is_causal=1)
    attend(left_window_size=0, keys=2)
    attend(right_window_size=0)
    for length in (2, 3):
        attend(X((3, length)))
    node("Attention", heads(4, 2), heads(2, 2), heads(2, 2), opset=23)
    doubled = parser.parse_graph("g (float[] s) => (float[] t) { t = Add(s, s) }")
    for given in ({}, {"score_mod": doubled}, {"prob_mod": doubled}, {"softmax_precision": 11}):
        node("ai.onnx.preview.FlexAttention", *[heads(1, 2)] * 3, **given, **REFERENCE)
    node("ai.onnx.preview.FlexAttention", *[X((1, 1, 2, 2), "f64")] * 3, scale=0.25, **REFERENCE)
    for width in (2, 4):
        tables = [X((1, 3, 1))] * 2
        node("RotaryEmbedding", X((1, 1, 3, width)), *tables, opset=23, rotary_embedding_dim=2)

    def masked(query, key, value, bias, mask):
        return np.broadcast_to(value[:, :1], value.shape)

    tokens, mask = X((1, 2, 2), "f16", between=(-1, 1)), X(dtype="i32", of=[[1, 0]])
    operands = tokens, tokens, tokens, None, mask
    given = {"num_heads": 1, "mask_filter_value": -3e38, "by_spec": masked}
    node("com.microsoft.MultiHeadAttention", *operands, **given)


def _quantised():
    scale, bytes_ = C(of=0.25), X((2, 2), "u8")
    for zero in (None, C(dtype="u8", of=0), C(dtype="u8", of=3), X(dtype="u8", of=0)):
        node("QuantizeLinear", M, scale, zero)
        node("DequantizeLinear", bytes_, scale, zero)
    node("QuantizeLinear", X(of=[-999.0, 1.1]), scale, C(dtype="f8e4m3", of=0), **REFERENCE)

    def in_halves(x, scale):
        return np.rint(x.astype(np.float16)).astype(np.uint8)

    given = {"precision": code("f16"), "by_spec": in_halves}
    node("QuantizeLinear", X(of=[100.51, 7]), C(of=1.0), opset=23, **given)
    node("DequantizeLinear", bytes_, scale, opset=23, output_dtype=code("f16"), **REFERENCE)

    def product(x, w, zero):
        return (x.astype(np.int32) - zero.reshape(-1, 1)) @ w

    for zeros in ([1], [1, 5], [[1], [5]]):
        node("MatMulInteger", bytes_, C((2, 2), "u8"), C(dtype="u8", of=zeros), by_spec=product)
    node("MatMulInteger", X((2,), "u8"), C((2, 2), "u8"), C(dtype="u8", of=[1]), **REFERENCE)
    for scales in ((C(of=[0.5, 2]), scale), (scale, C(of=[0.5, 2]))):
        node("com.microsoft.MatMulIntegerToFloat", bytes_, C((2, 2), "u8"), *scales)
    node("com.microsoft.QLinearSigmoid", bytes_, scale, None, C(of=2.0**-6), None)
    groups = C(dtype="i32", of=[0, 1] * 16)
    operands = X((1, 32)), C((1, 2, 8), "u8", between=(0, 255)), C((1, 2)), None, groups
    node("com.microsoft.MatMulNBits", *operands, K=32, N=1, block_size=16)


def _control():
    loop = """c = Constant<value = bool {1}>()
        y = Loop<body = b (int64 i, bool go, float[] s) => (bool on, float[] t) {
            on = Less(i, one) t = Add(s, s) }>(n, c, x)"""
    for count in (-3, 2**31 - 2, 2**31 - 1):
        program("Loop/ends", loop, n=C(of=count), one=C(of=1), x=V)
    body = "body = b (float[] e) => (float[] r) { r = Neg(e) }"
    program("Scan/stateless", f"y = Scan<num_scan_inputs = 1, {body}>(x)", x=M)
    program("Scan/items", f'y = Scan<num_scan_inputs = 1, {body}>("", x)', 8, x=X((2, 3, 1)))
    vectors = """y = Loop<body = b (int64[1] i, bool[1] go, int64[] s) => (bool[1] on, int64[] t) {
        on = Identity(go) t = Concat<axis = 0>(s, i) }>(n, "", x)"""
    program("Loop/vectors", vectors, n=C(of=[2]), x=X(of=[7]))
    mixed = """e = SequenceEmpty()
        l, z = Loop<body = b (int64 i, bool go, seq(float[]) p, float[] s)
        => (bool on, seq(float[]) q, float[] t) {
        on = Identity(go) t = Add(s, s) q = SequenceInsert(p, t) }>(n, "", e, x)
        y = ConcatFromSequence<axis = 0>(l)"""
    program("Loop/mixed", mixed, n=C(of=2), x=V)
    for position in (-2, 2):
        text = "s = SequenceConstruct(x, x) t = SequenceInsert(s, w, i)"
        text += " y = ConcatFromSequence<axis = 0>(t)"
        program("SequenceInsert/ends", text, x=V, w=V, i=C(of=position))
    program("SequenceAt/only", "s = SequenceConstruct(x) y = SequenceAt(s, i)", x=V, i=X(of=-1))
    text = "s = SplitToSequence(x, n) y = SequenceAt(s, i)"
    for step in (1, 2):
        program("SplitToSequence/last", text, x=V, n=C(of=step), i=C(of=-1))


for _family in (
    *(_arithmetic, _products, _normalisations, _pools, _reductions, _moves, _resizes),
    *(_signals, _recurrent, _attention, _quantised, _control),
):
    _family()
