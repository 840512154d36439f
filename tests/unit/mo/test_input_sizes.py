"""New input sizes, on models that have the old ones built in."""

import numpy as np
import pytest

import mo
from mo.front.dialect import ImportRule
from mo.front.onnx.registry import DIALECT
from mo.ir import DType
from tests.support.models import noise, onnx_model, tflite_example

pytestmark = pytest.mark.filterwarnings("error")

GRID = np.arange(24, dtype=np.float32)


def resized(body, sizes, **constants):
    model = onnx_model(f"g (float[1,6,4,6] x) => (float[] y) {{ {body} }}", **constants)
    return mo.convert_model(model, input_shape=[1, 6, *sizes])


def assert_gives(graph, expected):
    x = noise(*(size or 3 for size in graph.inputs["x"].shape))
    np.testing.assert_allclose(mo.run(graph, {"x": x})["y"], expected(x), rtol=1e-6)


@pytest.mark.parametrize("sizes", [(6, 4), (8, 12), (4, 2)])
@pytest.mark.parametrize("pattern", [[1, 2, 3, 4, 6], [1, 2, 3, 4, -1], [0, 2, -1, 4, 6]], ids=str)
def test_a_reshape_of_the_channels_follows_the_image(sizes, pattern, recwarn):
    graph = resized("y = Reshape(x, p)", sizes, p=pattern)
    assert_gives(graph, lambda x: x.reshape(1, 2, 3, *sizes))
    was_right = sizes == (4, 2) and pattern[-1] == -1
    assert ['"y_node" had the old input size' in str(w.message) for w in recwarn] == [True] * (
        not was_right
    )


@pytest.mark.parametrize("sizes", [(6, 4), (2, 5)])
def test_pixels_that_were_flattened_come_back_at_the_new_size(sizes):
    body = "f = Reshape(x, p) t = Transpose<perm=[0,2,1]>(f) r = Relu(t) y = Reshape(r, q)"
    with pytest.warns(UserWarning, match="y_node"):
        graph = resized(body, sizes, p=[1, 6, -1], q=[1, 4, 6, 6])
    assert_gives(graph, lambda x: np.maximum(x, 0).transpose(0, 2, 3, 1))


@pytest.mark.parametrize("sizes", [(6, 4), (8, 6)])
@pytest.mark.parametrize(
    ("body", "constant"),
    [
        ("f = Reshape(x, p) y = Add(f, c)", GRID),
        ("f = Reshape(x, p) j = Concat<axis=2>(f, f) y = Mul(j, c)", np.tile(GRID, 2)),
        ("f = Flatten(x) y = MatMul(f, c)", noise(144, 2)),
        ("f = Flatten(x) y = Gemm<transB=1>(f, c)", noise(2, 144)),
        ("y = Add(x, c)", GRID.reshape(4, 6)),
    ],
)
def test_a_constant_of_the_old_size_is_refused(body, constant, sizes):
    with pytest.raises(mo.ModelError, match=r'(?s)"y_node".*old input size is built in'):
        resized(body, sizes, p=[1, 6, -1], c=constant)


@pytest.mark.parametrize(
    ("body", "sizes", "constants"),
    [
        ("y = AveragePool<kernel_shape=[4,6], strides=[4,6]>(x)", (5, 7), {}),
        ("y = Resize(x, , , s)", (8, 12), {"s": [1, 6, 8, 12]}),
        ("y = Slice(x, a, z, i)", (8, 6), {"a": [1], "z": [4], "i": [2]}),
        ("y = Reshape(x, p)", (8, 6), {"p": [1, 6, 2, -1, 6]}),
        ("y = Add(x, c)", (1, 6), {"c": GRID.reshape(4, 6)}),
        ("y = Reshape(x, p)", (None, None), {"p": [1, 6, 24]}),
    ],
)
def test_what_may_be_wrong_is_named(body, sizes, constants):
    with pytest.warns(UserWarning, match='"y_node" may have the old input size built in'):
        resized(body, sizes, **constants)


@pytest.mark.parametrize("case", ["RESIZE_BILINEAR/f32", "RESIZE_BILINEAR/i8"])
def test_layout_and_quantisation_do_not_hide_it(case, tmp_path, recwarn):
    example = tflite_example(case, tmp_path)
    (x,) = example.inputs.values()
    mo.convert_model(example.model, input_shape=[1, 9, *x.shape[2:]])
    assert "may have the old input size" in str(recwarn[-1].message)


def test_nor_does_a_change_of_type_around_a_reshape(monkeypatch):
    rule = ImportRule(lambda b, x, p: b.convert(b.reshape(x, p), DType.i8), 0, (), False)
    monkeypatch.setitem(DIALECT.built_in, "Reshape", [rule])
    with pytest.warns(UserWarning, match='"y_node" may have the old input size'):
        resized("y = Reshape(x, p)", (6, 4), p=[1, 2, 3, 4, 6])


def test_sizes_that_are_computed_or_do_not_matter_get_no_note():
    body = """s = Shape(x) f = Reshape(x, p) g = Mul(f, same) h = Add(g, channels)
        r = Reshape(h, s) turned = Gather(s, order) y = Reshape(r, turned)"""
    constants = {"same": np.full(24, 2, "f"), "channels": GRID[:6, None], "order": [0, 1, 3, 2]}
    graph = resized(body, (6, 4), p=[1, 6, -1], **constants)
    assert_gives(graph, lambda x: (2 * x + GRID[:6, None, None]).reshape(1, 6, 4, 6))


def test_the_joined_heads_of_a_detector_get_no_note():
    body = """t = Transpose<perm=[0,2,3,1]>(x) f = Flatten(t)
        j = Concat<axis=1>(f, f) y = Reshape(j, p)"""
    assert resized(body, (5, 7), p=[0, -1, 2]).outputs["y"].shape == (1, 210, 2)


def test_channels_as_many_as_the_pixels_are_not_taken_for_them():
    body = "f = Reshape(x, p) t = Transpose<perm=[0,2,1]>(f) m = MatMul(t, w) y = Add(m, c)"
    assert resized(body, (6, 4), p=[1, 6, -1], w=noise(6, 24), c=GRID).outputs["y"].rank == 3


@pytest.mark.parametrize("shape", [[2, 6, 6, 4], [None, 6, 4, 6]])
def test_a_new_or_free_batch_keeps_the_samples_apart(shape):
    model = onnx_model("g (float[1,6,4,6] x) => (float[] y) { y = Reshape(x, p) }", p=[1, 6, -1])
    with pytest.warns(UserWarning, match="batch built in"):
        graph = mo.convert_model(model, input_shape=shape)
    assert_gives(graph, lambda x: x.reshape(len(x), 6, 24))


def test_a_size_of_0_is_free_in_a_network_and_named_elsewhere():
    text = "g (float[0,0,3] x, float[0] absent) => (float[] y) { y = BODY }"
    network = onnx_model(text.replace("BODY", "MatMul(x, w)"), w=noise(3, 2))
    assert mo.convert_model(network).inputs["x"].shape == (None, None, 3)
    with pytest.warns(UserWarning, match='"x" has a size of 0.*-b 1'):
        graph = mo.convert_model(onnx_model(text.replace("BODY", "Relu(x)")))
    assert graph.inputs["x"].shape == (0, 0, 3)


ROW_AND_COLUMN = "f = Flatten(x) t = Transpose(f) v = Reshape(x, all)"


@pytest.mark.parametrize(
    ("product", "shape"),
    [
        ("Gemm<transA=1>(t, c)", (144, 2)),
        ("Gemm<transA=1>(c, t)", (144, 2)),
        ("Gemm<transB=1>(c, f)", (2, 144)),
        ("MatMul(c, t)", (2, 144)),
        ("MatMul(f, c)", (144,)),
        ("MatMul(c, t)", (144,)),
        ("MatMul(v, c)", (144, 2)),
        ("MatMul(c, v)", (2, 144)),
    ],
)
def test_weights_for_each_pixel_are_refused_on_either_side(product, shape):
    with pytest.raises(mo.ModelError, match="an element for each position of the old input"):
        resized(f"{ROW_AND_COLUMN} y = {product}", (6, 4), c=noise(*shape), all=[-1])


@pytest.mark.parametrize("product", ["MatMul(t, c)", "Gemm<transA=1>(f, c)"])
def test_weights_that_all_pixels_share_are_kept(product):
    graph = resized(f"{ROW_AND_COLUMN} y = {product}", (6, 4), c=GRID[None, :2], all=[-1])
    assert_gives(graph, lambda x: x.reshape(-1, 1) * GRID[:2])


def test_weights_that_are_equal_for_all_pixels_are_kept():
    graph = resized(
        "f = Flatten(x) y = Gemm<transB=1>(f, c)", (6, 4), c=GRID[:2, None].repeat(144, 1)
    )
    assert graph.outputs["y"].shape == (1, 2)


def test_a_grid_that_is_computed_from_the_shape_follows_it():
    body = """f = Flatten(x) n = Size(x) r = Range(zero, n, one) c = Cast<to=1>(r)
        row = Reshape(c, p) y = Add(f, row)"""
    graph = resized(body, (2, 3), zero=0, one=1, p=[1, -1])
    assert_gives(graph, lambda x: x.reshape(1, -1) + np.arange(36, dtype="f"))


def test_a_reshape_that_cuts_through_a_side_and_no_longer_fits_is_refused():
    with pytest.raises(mo.ModelError, match="old input size is built in"):
        resized("y = Reshape(x, p)", (5, 7), p=[1, 6, 8, 3])


def test_a_side_of_1_could_belong_to_either_neighbour():
    model = onnx_model("g (float[1,6,1,4] x) => (float[] y) { y = Reshape(x, p) }", p=[1, -1, 4])
    with pytest.warns(UserWarning, match="may have the old input size"):
        mo.convert_model(model, input_shape=[1, 6, 3, 4])


@pytest.mark.parametrize("sizes", [(8, 6), (4, 12)])
def test_a_global_pool_is_doubted_whichever_side_changes(sizes):
    with pytest.warns(UserWarning, match="may have the old input size"):
        resized("y = MaxPool<kernel_shape=[4,6]>(x)", sizes)


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ("y = MaxPool<kernel_shape=[4,6], pads=[1,0,1,0]>(x)", {}),
        ("y = MaxPool<kernel_shape=[3,5], strides=[4,6]>(x)", {}),
        ("y = Resize(x, , s)", {"s": [1.0, 1, 2, 2]}),
        ("y = Slice(x, a, z, i)", {"a": [0], "z": [1], "i": [2]}),
        ("y = Slice(x, a, z, i)", {"a": [0], "z": [2], "i": [1]}),
        ("y = Gather<axis=2>(x, i)", {"i": [0, 1]}),
        ("y = ReduceMax<axes=[2], keepdims=0>(x)", {}),
    ],
)
def test_what_follows_the_size_or_never_did_gets_no_note(body, constants):
    assert resized(body, (8, 6), **constants).inputs["x"].shape == (1, 6, 8, 6)


def test_a_global_pool_does_not_mind_the_channels():
    model = onnx_model("g (float[1,6,4,6] x) => (float[] y) { y = MaxPool<kernel_shape=[4,6]>(x) }")
    assert mo.convert_model(model, input_shape=[1, 3, 4, 6]).outputs["y"].shape == (1, 3, 1, 1)


@pytest.mark.parametrize(
    ("order", "pattern", "expected"),
    [
        ("0,2,3,1", [1, 48, 6], (1, 70, 6)),
        ("0,2,3,1", [1, 144, 2], (1, 210, 2)),
        ("0,1,3,2", [288, 1], (420, 1)),
    ],
)
def test_joined_heads_are_split_at_the_new_size(order, pattern, expected):
    body = f"t = Transpose<perm=[{order}]>(x) f = Flatten(t) j = Concat<axis=1>(f, f)"
    with pytest.warns(UserWarning, match="had the old input size built in"):
        graph = resized(f"{body} y = Reshape(j, p)", (5, 7), p=pattern)
    assert graph.outputs["y"].shape == expected


def test_a_new_batch_and_size_at_once_get_one_note():
    model = onnx_model("g (float[1,6,4,6] x) => (float[] y) { y = Reshape(x, p) }", p=[1, 6, 24])
    with pytest.warns(UserWarning, match="built in") as notes:
        graph = mo.convert_model(model, input_shape=[2, 6, 5, 7])
    assert (graph.outputs["y"].shape, len(notes)) == ((2, 6, 35), 1)


def test_heads_whose_last_axis_is_a_side_cannot_be_split_by_it():
    body = "f = Flatten(x) j = Concat<axis=1>(f, f) y = Reshape(j, p)"
    with pytest.raises(mo.ModelError, match="old input size is built in"):
        resized(body, (4, 8), p=[1, 144, 2])


def test_channels_may_be_regrouped_in_any_way():
    with pytest.warns(UserWarning, match="had the old input size built in"):
        graph = resized(
            "g = Reshape(x, p) y = Reshape(g, q)", (5, 7), p=[1, 2, 3, 24], q=[3, 2, 24]
        )
    assert graph.outputs["y"].shape == (3, 2, 35)


def test_nodes_with_no_operand_or_no_tensor_are_passed_over():
    body = "i = Constant<value_int=0>() s = SequenceConstruct(x) y = SequenceAt(s, i)"
    assert_gives(resized(body, (5, 7)), lambda x: x)
