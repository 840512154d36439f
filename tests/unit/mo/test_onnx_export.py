import numpy as np
import onnx
import pytest

import mo
from conformance.runners import OnnxRuntime
from mo import ops
from mo.back.onnx import save_onnx, to_bytes, writer
from mo.builder import Builder
from mo.errors import Refusal, Unsupported
from mo.front import control
from mo.ir import DType, TensorType
from tests.support.network_ops import IN_ONNX, INTEGERS, QUARTERS, SMALL, Drawn, example

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def pool(kind, kernel, stride, rounding="floor", **more):
    return kind(kernel=[kernel] * 2, strides=[stride] * 2, rounding_type=rounding, **more)


def mean(*geometry, exclude_pad=False, **more):
    return pool(ops.AvgPool, *geometry, exclude_pad=exclude_pad, **more)


def resized(sizes=None, scales=None, x=SMALL, mode="nearest", **more):
    op = ops.Interpolate(mode=mode, shape_calculation_mode="sizes" if sizes else "scales", **more)
    return example(op, x, sizes or [1, 1], scales or [1.0, 1.0], [-2, -1])


BINS = {"pooled_h": 2, "pooled_w": 3}
REGION = np.float32([[0.5, 1, 3.5, 2.5]])
BOXES = Drawn((1, 6, 4), 0, 4), Drawn((1, 2, 6), -0.5, 1)
TAPS = SMALL, Drawn((1, 2, 4, 5)), Drawn((3, 2, 1, 1))
WIDE = {"pads_begin": [2, 1], "pads_end": [0, 3]}
BYTES = Drawn((1, 2, 4, 5), -99, 99, 1, "i1")
NO_AXES = np.zeros(0, np.int64)
TRANSPOSED = ops.ConvolutionBackpropData(strides=[2, 1])

#: Forms that OpenVINO does not run, or that only the export treats apart.
EXPORTED = [
    example(pool(ops.MaxPool, 2, 1, pads_begin=[1, 1]), BYTES),
    example(pool(ops.MaxPool, 2, 3, "ceil"), Drawn((1, 1, 3, 6))),
    example(pool(ops.MaxPool, 2, 1, **WIDE), SMALL),
    example(mean(2, 1, **WIDE), SMALL),
    example(mean(2, 1, exclude_pad=True, **WIDE), SMALL),
    example(TRANSPOSED, SMALL, Drawn((2, 1, 2, 2)), [9, 7]),
    example(ops.PRelu(), INTEGERS, np.int32([3])),
    example(ops.PRelu(), QUARTERS, [0.25]),
    example(ops.Round(), INTEGERS),
    example(ops.Negative(), Drawn((4,), 0, 9, 1, "u4")),
    example(ops.BitwiseRightShift(), BYTES, np.int8([1])),
    example(ops.BitwiseLeftShift(), Drawn((4,), 0, 999, 1, "u2"), np.uint16([9])),
    example(ops.ReduceL2(), QUARTERS, NO_AXES),
    example(ops.ReduceSum(), QUARTERS, NO_AXES),
    example(ops.NormalizeL2(eps=1, eps_mode="add"), np.float32([0, 1, 2]), NO_AXES),
    example(ops.LRN(alpha=0.5, beta=0.75, bias=1, size=4), Drawn((1, 6, 2, 2)), [1]),
    example(ops.NonZero(), Drawn(())),
    example(ops.Pad(), Drawn(()), NO_AXES, NO_AXES),
    example(ops.Pad12(pad_mode="reflect"), QUARTERS, [-2, 0], [2, -1]),
    example(ops.Reshape(), QUARTERS, np.array(24)),
    example(ops.Slice(), QUARTERS, [-9], [-20], [-1], [1]),
    example(ops.GatherND5(batch_dims=2), SMALL, [[[3], [0]]]),
    example(ops.DFT(), Drawn((3, 4, 2)), [0, 1], [1, -1]),
    example(ops.NonMaxSuppression(), *BOXES, 3),
    example(ops.NonMaxSuppression(box_encoding="center"), *BOXES, 9, 1.5),
    example(ops.NonMaxSuppression(box_encoding="center"), *BOXES, 9, 0.1, -1.0),
    example(ops.Pad(pad_mode="symmetric"), Drawn((2,)), [7], [9]),
    example(ops.VariadicSplit(), QUARTERS, 1, np.int32([0, -1, 1])),
    example(ops.ReduceSum(), QUARTERS, np.int32([-1])),
    example(ops.Unique(), Drawn((3, 2), 0, 1, 1), 1),
    example(ops.LRN(alpha=0.5, beta=0.75, bias=1, size=3), Drawn((1, 6, 2, 2)), [2]),
    example(ops.GroupConvolution(strides=[1]), Drawn((1, 2, 3)), [[[[1.0]]] * 3, [[[2.0]]] * 3]),
    example(pool(ops.MaxPool8, 2, 3, "ceil", dilations=[3, 3]), Drawn((1, 1, 5, 5))),
    example(TRANSPOSED.replace(auto_pad="valid", pads_begin=[1, 1]), SMALL, Drawn((2, 1, 2, 2))),
    example(ops.ROIAlign(**BINS), SMALL, REGION, [0]),
    resized([4, 7], x=Drawn((4, 5))),
    example(
        ops.ROIAlign9(**BINS, aligned_mode="half_pixel", spatial_scale=0.5), SMALL, REGION, [0]
    ),
    resized([2, 9], nearest_mode="simple"),
    resized([4, 9], mode="linear", antialias=True),
    resized([4, 3], mode="linear", antialias=True),
    resized([3, 7], x=Drawn((4, 5), -99, 99, 9, "i4"), mode="linear_onnx"),
    resized(scales=[1.1, 2.0], mode="linear_onnx"),
]

WITH_OPEN_SIZES = [
    example(pool(ops.MaxPool, 3, 2, "ceil", pads_end=[1, 1]), SMALL),
    example(pool(ops.MaxPool, 2, 3), SMALL),
    example(mean(3, 2, "ceil"), SMALL),
    example(ops.Convolution(strides=[2, 2], auto_pad="same_upper"), SMALL, Drawn((1, 2, 2, 2))),
    example(mean(3, 2, auto_pad="same_lower"), SMALL),
    resized(scales=[0.75, 1.0], nearest_mode="simple"),
    resized(scales=[1.0, 1.75], nearest_mode="simple"),
    resized([3, 7], mode="linear"),
    *(case for case in IN_ONNX if str(case).startswith(("Space", "Batch", "Depth", "Re", "Split"))),
]


def assert_exported(graph, inputs):
    data = to_bytes(graph)
    onnx.checker.check_model(data, full_check=True)
    expected = OnnxRuntime(data).run(inputs)
    for name, array in mo.run(graph, inputs).items():
        # Runtimes give the lowest finite number for a window that lies wholly in the padding.
        pair = [np.nan_to_num(y, nan=np.nan) for y in (array, expected[name])]
        np.testing.assert_allclose(*pair, 1e-4, 1e-5, strict=True, err_msg=name)
    return data


@pytest.mark.parametrize("case", IN_ONNX, ids=str)
def test_onnxruntime_computes_the_same(case):
    assert_exported(*case.build())


def test_outputs_keep_their_names_when_they_share_a_tensor():
    b = Builder()
    x = b.parameter("x", TensorType(DType.f32, (None, 3)))
    y = b.add(x, 1)
    data = to_bytes(b.graph({"copy": x, "y": y, "again": y, "fixed": b.const(7.0)}))
    onnx.checker.check_model(data, full_check=True)
    results = OnnxRuntime(data).run({"x": X})
    assert list(results) == ["copy", "y", "again", "fixed"]
    np.testing.assert_equal(list(results.values()), [X, X + 1, X + 1, 7])


def test_a_loop_joins_its_pieces_along_an_inner_axis():
    b = Builder()
    x = b.parameter("x", TensorType.of(X))

    def body(iteration, carried, captured):
        return [b.const(True), b.add(carried[0], captured[0]), carried[0]]

    last, joined = control.loop(b, b.const(3), b.const(True), [x], [x], body, axes=[1])
    results = OnnxRuntime(to_bytes(b.graph({"last": last, "joined": joined}))).run({"x": X})
    np.testing.assert_equal(results, {"last": 4 * X, "joined": np.hstack([X, 2 * X, 3 * X])})


def test_every_op_that_onnx_lacks_is_named_and_no_file_is_left(tmp_path):
    b = Builder("decoder")
    scores = b.parameter("scores", TensorType(DType.f32, (5, 4, 3)))
    labels = b(ops.CTCGreedyDecoder(), scores, np.ones((5, 4), np.float32))
    b.name = "best"
    top = b(ops.ExperimentalDetectronTopKROIs(max_rois=2), b.reshape(labels, [5, 4]), [1.0] * 5)
    with pytest.raises(Refusal) as refusal:
        save_onnx(b.graph({"top": top}), tmp_path / "model.onnx")
    named = [blocker.op for blocker in refusal.value.blockers]
    assert named == ["CTCGreedyDecoder", "ExperimentalDetectronTopKROIs"]
    assert not list(tmp_path.iterdir())


def test_weights_too_large_for_protobuf_go_to_a_second_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_INLINE", 2000)
    weights = np.random.RandomState(0).rand(2, 3, 300).astype(np.float32)
    b = Builder()
    x = b.parameter("x", TensorType.of(X))
    graph = b.graph({"y": b.reshape(b.add(*(b.matmul(x, part) for part in weights)), [-1])})
    save_onnx(graph, tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").stat().st_size < 1000
    result = OnnxRuntime(tmp_path / "model.onnx").run({"x": X})["y"]
    np.testing.assert_allclose(result, (X @ weights).sum(0).ravel(), 1e-6)
    with pytest.raises(Unsupported, match="do not fit"):
        to_bytes(graph)


@pytest.mark.parametrize("case", EXPORTED, ids=str)
def test_a_rare_form_is_exported(case):
    assert_exported(*case.build())


@pytest.mark.parametrize("case", WITH_OPEN_SIZES, ids=str)
def test_open_sizes_stay_open(case):
    graph, inputs = case.build(lambda operand, axis: operand == 0)
    model = onnx.load_from_string(assert_exported(graph, inputs))
    assert not any(
        dim.HasField("dim_value") for dim in model.graph.input[0].type.tensor_type.shape.dim
    )


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (example(pool(ops.MaxPool, 2, 3, "ceil"), SMALL), "drop a last window"),
        (example(pool(ops.MaxPool, 3, 2, "ceil", pads_end=[0, 2]), SMALL), "drop a last window"),
        (example(mean(3, 2, "ceil", pads_begin=[1, 0]), SMALL), "does not count the part"),
        (resized([2, 3], mode="linear", antialias=True), "no such mode"),
        (resized([2, 3], nearest_mode="simple"), "no such mode"),
        (resized(scales=[0.5, 2.0], nearest_mode="simple"), "no such mode"),
        (resized([2, 3], coordinate_transformation_mode="tf_half_pixel_for_nn"), "no such mode"),
        (example(ops.ROIPooling(**BINS, method="bilinear"), SMALL, Drawn((1, 5))), "no bilinear"),
        (example(ops.ROIAlign(**BINS, mode="max"), SMALL, REGION, [0]), "the max mode"),
        (example(ops.NonMaxSuppression(), *BOXES, 1, 0.5, 0.5, 0.5), "no soft NMS"),
        (example(ops.NonMaxSuppression(), *BOXES, 1, 0.5, 0.5, Drawn(())), "no soft NMS"),
        (example(ops.DeformableConvolution8(strides=[1, 1]), *TAPS), "with zeros"),
    ],
    ids=str,
)
def test_a_mode_that_onnx_lacks_is_refused(case, cause):
    graph, _ = case.build(lambda operand, axis: operand == 0)
    with pytest.raises(Refusal, match=cause):
        to_bytes(graph)


def test_a_refusal_inside_a_body_names_the_inner_node():
    b = Builder("inner")
    flag = b.parameter("flag", TensorType(DType.boolean, ()))
    x = b.parameter("x", TensorType(DType.f32, (2, 4)))

    def best(values):
        return [b(ops.ExperimentalDetectronTopKROIs(max_rois=2), values[0], [1.0, 2.0])]

    with pytest.raises(Refusal) as refusal:
        to_bytes(b.graph({"y": control.branch(b, flag, [x], best, lambda values: values)[0]}))
    assert [blocker.op for blocker in refusal.value.blockers] == ["ExperimentalDetectronTopKROIs"]


def test_an_op_that_onnx_lacks_is_folded_where_it_can_be():
    b = Builder()
    priors = b(ops.PriorBox(min_size=[4]), [8, 8], [32, 32])
    assert priors.known is None
    assert_exported(b.graph({"y": priors}), {})


@pytest.mark.parametrize(("dtype", "versions"), [(DType.u4, (21, 10)), (DType.u2, (25, 13))])
def test_only_the_narrowest_types_need_a_newer_opset(dtype, versions):
    b = Builder()
    values = np.array([1, 2, 3, 0, 2]).astype(dtype.numpy)
    model = onnx.load_from_string(to_bytes(b.graph({"y": b.const(values)})))
    assert (model.opset_import[0].version, model.ir_version) == versions
    expected = {DType.u4: [0x21, 0x03, 0x02], DType.u2: [0b00_11_10_01, 0b10]}[dtype]
    assert list(model.graph.initializer[0].raw_data) == expected


def test_the_second_file_holds_only_large_tensors_each_on_a_page_of_its_own(tmp_path, monkeypatch):
    b = Builder()
    graph = b.graph({str(n): b.const(np.ones(n, np.uint8)) for n in (1023, 1024, 1025)})
    monkeypatch.setattr(writer, "_MOST_INLINE", 3072)
    save_onnx(graph, tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx.data").exists()
    monkeypatch.setattr(writer, "_MOST_INLINE", 3071)
    save_onnx(graph, tmp_path / "model.onnx")
    tensors = onnx.load(tmp_path / "model.onnx", load_external_data=False).graph.initializer
    places = [[entry.value for entry in tensor.external_data[1:]] for tensor in tensors]
    assert places == [[], ["0", "1024"], ["4096", "1025"]]


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "u8", "f2"])
def test_types_that_onnxs_arithmetic_lacks_are_widened(dtype):
    b = Builder()
    inputs = {"x": np.array([[1, 2], [3, 7]], dtype)}
    x = b.parameter("x", TensorType.of(inputs["x"]))
    results = [b.matmul(x, x), b(ops.CumSum(), x, 0), b.reduce(ops.ReduceSum, x, [0])]
    results += [b.select(b(ops.Less(), x, 3), x, 9), b.maximum(x, 2), b(ops.Mod(), x, 2)]
    if dtype != "f2":
        results.append(b(ops.BitwiseRightShift(), b(ops.BitwiseNot(), x), x))
    assert_exported(b.graph({f"y{index}": y for index, y in enumerate(results)}), inputs)


def test_weights_inside_a_body_count_towards_the_size(monkeypatch):
    monkeypatch.setattr(writer, "_MOST_INLINE", 23)
    b = Builder()
    flag = b.parameter("flag", TensorType(DType.boolean, ()))
    x = b.parameter("x", TensorType.of(X))
    (y,) = control.branch(b, flag, [x], lambda values: [b.add(values[0], X)], lambda values: values)
    with pytest.raises(Unsupported, match="do not fit"):
        to_bytes(b.graph({"y": y}))
