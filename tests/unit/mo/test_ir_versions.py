"""Old versions of IR layers, which we read and never write. Their specifications judge them."""

import numpy as np
import pytest

import mo
from mo.convert import import_model
from mo.options import Options
from tests.support.models import noise, op_names

TYPES = {"f": "f32", "i": "i32", "b": "boolean"}


def run_layer(folder, *layer):
    graph, inputs = read_layer(folder, *layer)
    return mo.run(graph, {name: inputs[name] for name in graph.inputs})["y"]


def read_layer(folder, kind, opset, attributes, *operands):
    """One layer of IR 11. Its operands are inputs, but for lists, which are constant integers."""
    inputs = {f"x{index}": np.asarray(array) for index, array in enumerate(operands)}
    frozen = {name: x for name, x in zip(inputs, operands, strict=True) if isinstance(x, list)}
    count = len(inputs)
    layers = [
        f"""<layer id="{index}" name="{name}" type="Parameter" version="opset1">
            <data shape="{",".join(map(str, x.shape))}" element_type="{TYPES[x.dtype.kind]}"/>
            <output><port id="0" names="{name}"/></output></layer>"""
        for index, (name, x) in enumerate(inputs.items())
    ]
    ports = "".join(f'<port id="{index}"/>' for index in range(count))
    links = [(index, 0, count, index) for index in range(count)] + [(count, count, count + 1, 0)]
    edge = '<edge from-layer="{}" from-port="{}" to-layer="{}" to-port="{}"/>'
    (folder / "layer.bin").touch()
    (folder / "layer.xml").write_text(
        f"""<net name="layer" version="11"><layers>{"".join(layers)}
        <layer id="{count}" name="y" type="{kind}" version="opset{opset}"><data {attributes}/>
            <input>{ports}</input><output><port id="{count}" names="y"/></output></layer>
        <layer id="{count + 1}" name="result" type="Result" version="opset1">
            <input><port id="0"/></input></layer>
        </layers><edges>{"".join(edge.format(*link) for link in links)}</edges></net>"""
    )
    values = ",".join(f"{name}->[{' '.join(map(str, x))}]" for name, x in frozen.items())
    options = Options(freeze_placeholder_with_value=values or None)
    return import_model(folder / "layer.xml", options), inputs


def test_the_first_mvn_adds_eps_inside_the_root(tmp_path):
    x = noise(2, 3, 4)
    centred = x - x.mean(2, keepdims=True)
    expected = centred / np.sqrt(x.var(2, keepdims=True) + 0.25)
    np.testing.assert_allclose(run_layer(tmp_path, "MVN", 2, 'eps="0.25"', x), expected, atol=1e-6)


def test_the_first_gather_nd_flattens_its_batch_axes(tmp_path):
    x, indices = noise(2, 3, 4), np.ones((2, 3, 1), np.int32)
    got = run_layer(tmp_path, "GatherND", 5, 'batch_dims="2"', x, indices)
    assert got.tolist() == x[:, :, 1].ravel().tolist()


def test_the_first_batch_norm_takes_its_data_third(tmp_path):
    x, (gamma, beta, mean, variance) = noise(2, 3), np.abs(noise(4, 3, seed=1))
    operands = gamma, beta, x, mean, variance
    got = run_layer(tmp_path, "BatchNormInference", 1, 'epsilon="0.25"', *operands)
    np.testing.assert_allclose(got, (x - mean) / np.sqrt(variance + 0.25) * gamma + beta, atol=1e-6)


@pytest.mark.parametrize("operands", [[[2]], [[-1, 1]], [[2], [9]], [[0, 2], [3, -1]]], ids=str)
def test_real_fourier_transforms(operands, tmp_path):
    (axes, sizes), x = [*operands, None][:2], noise(2, 5, 6, 2)
    y = np.fft.rfftn(x[..., 0], sizes, axes)
    got = run_layer(tmp_path, "RDFT", 9, "", x[..., 0], *operands)
    np.testing.assert_allclose(got, np.stack([y.real, y.imag], -1), atol=1e-5)
    lengths = sizes and [10 if size == -1 else size for size in sizes]
    y = np.fft.irfftn(x[..., 0] + 1j * x[..., 1], lengths, axes)
    np.testing.assert_allclose(run_layer(tmp_path, "IRDFT", 9, "", x, *operands), y, atol=1e-5)


POOL = 'kernel="1,1" strides="1,1" pads_begin="0,0" pads_end="0,0" dilations="1,{}"'
IMAGE = [noise(1, 1, 2, 2)]
CELL = [noise(1, 2), noise(1, 1), noise(1, 1), noise(4, 2), noise(4, 1), noise(4)]


@pytest.mark.parametrize(
    ("kind", "opset", "attributes", "operands", "cause"),
    [
        ("MaxPool", 1, POOL.format(2), IMAGE, "no dilation"),
        ("AvgPool", 14, POOL.format(2), IMAGE, "dilated average"),
        ("Broadcast", 3, 'mode="explicit"', [noise(2), [2, 2]], "needs the axes"),
        ("LSTMCell", 1, 'hidden_size="1" weights_format="iofc"', CELL, "fico order"),
        ("LSTMCell", 1, 'hidden_size="1" input_forget="true"', CELL, "fico order"),
        ("LSTMCell", 1, 'hidden_size="1"', [*CELL, [0, 1, 0]], "no peepholes"),
        ("ReadValue", 6, 'variable_id="v"', IMAGE, "keeps state"),
        ("Assign", 6, 'variable_id="v"', IMAGE, "keeps state"),
        ("Slice", 7, "", [noise(2), [0], [1], [1]], "not supported at opset 7"),
        ("PriorBox", 8, 'min_max_aspect_ratios_order="false"', [[2, 2], [9, 9]], "Caffe's order"),
    ],
)
def test_a_form_that_we_lack_is_refused(kind, opset, attributes, operands, cause, tmp_path):
    with pytest.raises(mo.ModelError, match=cause):
        run_layer(tmp_path, kind, opset, attributes, *operands)


@pytest.mark.parametrize(
    ("kind", "opset", "attributes"),
    [("MaxPool", 1, POOL.format(1)), ("AvgPool", 14, POOL.format(1) + ' exclude-pad="true"')],
)
def test_a_dilation_of_one_is_none(kind, opset, attributes, tmp_path):
    assert (run_layer(tmp_path, kind, opset, attributes, *IMAGE) == IMAGE[0]).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("net", "other", "not the <net>"),
        ('<layer id="2"', '<layer id="1"', "the same id"),
        ('"f32"', '"odd"', 'element type "odd"'),
        ('shape="2"', 'shape="..."', "rank is not stated"),
        ('shape="2"', 'shape="-2"', "negative size"),
        ('shape="2"', 'shape="two"', "is malformed"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(old, new, cause, tmp_path):
    assert run_layer(tmp_path, "Identity", 16, "", np.float32([1, 2])).tolist() == [1, 2]
    path = tmp_path / "layer.xml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mo.ModelError, match=cause):
        mo.convert_model(path)


X, ROW = noise(2, 3, 4), noise(4)
PICKS, CHOICE = np.int32([[2, 0], [1, 1]]), X > 0


def centred(x, axes):
    return x - x.mean(axes, keepdims=True)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("kind", "opset", "attributes", "operands", "expected"),
    [
        ("Broadcast", 1, "", [ROW, [2, 4]], [ROW, ROW]),
        ("Broadcast", 1, 'mode="explicit"', [ROW, [4, 2], [0]], np.stack([ROW, ROW], 1)),
        ("Broadcast", 3, 'mode="EXPLICIT"', [ROW, [2, 4], [1]], [ROW, ROW]),
        ("Gather", 7, 'batch_dims="1"', [X, PICKS, [1]], [X[0, [2, 0]], X[1, [1, 1]]]),
        ("Gather", 8, 'batch_dims="-1"', [X, PICKS, [1]], [X[0, [2, 0]], X[1, [1, 1]]]),
        ("Gather", 8, "", [X, PICKS, [1]], X[:, PICKS]),
        ("LogSoftmax", 5, "", [X], np.log(softmax(X, 1))),
        ("SoftMax", 8, "", [X], softmax(X, 1)),
        ("softmax", 8, 'axis="-1"', [X], softmax(X, 2)),
        ("MVN", 1, 'eps="1" normalize_variance="0" across_channels="1"', [X], centred(X, (1, 2))),
        ("MVN", 2, 'eps="1" normalize_variance="0" reduction_axes="0"', [X], centred(X, 0)),
        ("Select", 1, "", [CHOICE, X, ROW], np.where(CHOICE, X, ROW)),
        ("Select", 1, "", [CHOICE, -ROW, ROW], np.where(CHOICE, -ROW, ROW)),
        ("ShapeOf", 1, "", [X], X.shape),
        ("Slice", 8, "", [X, [1, 2], [2, 0], [1, -1]], X[1:2, 2:0:-1]),
        ("Squeeze", 1, "", [X[:1, :, :1], [0, 1]], X[0, :, :1]),
        ("Squeeze", 1, "", [X[:1, :, :1], [-1, 2]], X[:1, :, 0]),
        ("Squeeze", 1, "", [X[:1, :, :1], np.int32([2])], X[:1, :, 0]),
        ("Squeeze", 1, "", [X[:1, :, :1], np.int32([])], X[0, :, 0]),
        ("Squeeze", 15, 'allow_axis_skip="true"', [X[:1], [0, 1]], X[0]),
        ("Add", 1, 'auto_broadcast="NONE"', [ROW, ROW], 2 * ROW),
        ("Identity", 1, "", [ROW], ROW),
    ],
)
def test_a_layer_gives_what_its_specification_says(
    kind, opset, attributes, operands, expected, tmp_path
):
    got = run_layer(tmp_path, kind, opset, attributes, *operands)
    assert got.shape == np.shape(expected)
    np.testing.assert_allclose(got, expected, atol=1e-6)


PLANES, REGION = noise(1, 4, 4, 4), np.float32([[0, 0, 0, 3, 2]])
BOXES = np.float32([[[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]]])


@pytest.mark.parametrize(
    ("kind", "later", "attributes", "operands"),
    [
        ("ShuffleChannels", 3, 'axis="1" group="2"', [PLANES]),
        ("ReorgYolo", 2, 'stride="2"', [PLANES]),
        ("ROIPooling", 2, 'pooled_h="2" pooled_w="2" spatial_scale="1"', [PLANES, REGION]),
        ("PSROIPooling", 2, 'output_dim="1" group_size="2" spatial_scale="1"', [PLANES, REGION]),
        ("NonMaxSuppression", 5, "", [BOXES, np.float32([[[1, 3, 2]]]), [3]]),
        ("LSTMCell", 4, 'hidden_size="1" weights_format="fico" input_forget="false"', CELL),
    ],
)
def test_a_layer_of_opset_1_is_its_later_version(kind, later, attributes, operands, tmp_path):
    first, second = (run_layer(tmp_path, kind, v, attributes, *operands) for v in (1, later))
    assert first.any()
    assert first.tolist() == second.tolist()


def test_peepholes_of_zero_are_none(tmp_path):
    plain = run_layer(tmp_path, "LSTMCell", 4, 'hidden_size="1"', *CELL)
    assert run_layer(tmp_path, "LSTMCell", 1, 'hidden_size="1"', *CELL, [0, 0, 0]) == plain


@pytest.mark.parametrize(
    ("rank", "axis", "mode"),
    [(2, 0, "linear_onnx"), (3, 1, "linear_onnx"), (4, 2, "linear_onnx"), (4, 1, "linear")],
)
def test_the_first_interpolate_keeps_to_the_axes_that_linear_onnx_allows(
    rank, axis, mode, tmp_path
):
    x = noise(*[2] * rank)
    graph, _ = read_layer(tmp_path, "Interpolate", 1, f'axes="{axis}" mode="linear"', x, [3])
    assert graph.outputs["y"].op.mode == mode
    expected = np.insert(x, 1, x.mean(axis), axis)
    np.testing.assert_allclose(mo.run(graph, {"x0": x})["y"], expected, atol=1e-6)


@pytest.mark.parametrize("opset", [8, 14])
@pytest.mark.parametrize(("gap", "kind"), [(1, "MaxPool"), (2, "MaxPool8")])
def test_a_later_max_pool_becomes_the_plainest_op_that_says_it(opset, gap, kind, tmp_path):
    graph, _ = read_layer(tmp_path, "MaxPool", opset, POOL.format(gap), *IMAGE)
    assert op_names(graph) == [kind]


def test_an_axis_that_may_be_skipped_needs_a_fixed_size(tmp_path):
    path, x = tmp_path / "layer.xml", noise(1, 1, 2)
    read_layer(tmp_path, "Squeeze", 15, 'allow_axis_skip="true"', x, [0, 1])
    path.write_text(path.read_text().replace('shape="1,1,2"', 'shape="1,?,2"'))
    with pytest.raises(mo.ModelError, match="rank would depend on a size"):
        mo.convert_model(path, input="x1->[0 1]")
    path.write_text(path.read_text().replace('"true"', '"false"'))
    assert mo.convert_model(path, input="x1->[0 1]").outputs["y"].shape == (2,)
