"""Caffe nets as people really save them."""

import numpy as np
import pytest

import mo
from conformance.cases.caffe.layer import caffemodel
from mo.console import Notice
from mo.front.caffe.weights import CAFFEMODEL

BODY = """
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "relu" type: "ReLU" bottom: "fc" top: "fc" }  # in place
layer { name: "noise" type: "Custom" bottom: "fc" top: "fc" include { phase: TRAIN } }
"""
NET = 'input: "data" input_shape { dim: 1 dim: 3 dim: 1 dim: 1 }' + BODY
BLOBS = [np.float32([[1, 2, 3], [-1, -2, -3]]), np.float32([10, 0])]


@pytest.fixture
def convert(tmp_path):
    def convert(text, blobs=BLOBS, encoding="utf-8", **options):
        (tmp_path / "réseau.PROTOTXT").write_text(text, encoding, newline="\r\n")
        weights = blobs if isinstance(blobs, bytes) else caffemodel({"fc": blobs})
        (tmp_path / "réseau.caffemodel").write_bytes(weights)
        return mo.convert_model(tmp_path / "réseau.caffemodel", **options)

    return convert


def result(graph):
    return {name: y.tolist() for name, y in mo.run(graph, {"data": np.ones((1, 3, 1, 1))}).items()}


@pytest.mark.parametrize(
    "head",
    [
        'input: "data" input_dim: 1 input_dim: 3 input_dim: 1 input_dim: 1',
        "input: 'data'; input_shape: < dim: [1, 3, 1, 1] >",
        'layer { name: "in" type: "Input" top: "data" input_param { shape { dim: [1,3,1,1] } } }',
        """layer { name: "in" type: "MemoryData" top: "data" top: "label"
                   memory_data_param { batch_size: 1 channels: 3 height: 1 width: 1 } }""",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_way_to_declare_an_input(convert, head, encoding):
    assert result(convert(head + BODY, encoding=encoding)) == {"fc": [[16, 0]]}


def test_a_training_net_loses_its_loss(convert):
    text = 'layer { name: "db" type: "Data" top: "data" top: "label" }' + BODY
    text += 'layer { name: "l" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "l" }'
    with pytest.warns(Notice, match='only training: "l"'):
        assert result(convert(text, input_shape="[1,3,1,1]")) == {"fc": [[16, 0]]}


def test_version_1_layers_with_four_axis_blobs(convert):
    text = NET.replace("layer ", "layers ").replace('"InnerProduct"', "INNER_PRODUCT")
    net = CAFFEMODEL["NetParameter"]()
    stored = net.layers.add(name="fc")
    for blob in map(np.atleast_2d, BLOBS):
        rows, columns = blob.shape
        stored.blobs.add(num=1, channels=1, height=rows, width=columns, data=blob.ravel().tolist())
    assert result(convert(text.replace('"ReLU"', "RELU"), net.SerializeToString())) == {
        "fc": [[16, 0]]
    }


def test_a_port_reaches_a_blob_before_it_is_overwritten(convert):
    assert result(convert(NET, output="fc:0")) == {"fc": [[16, -6]]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("num_output: 2", "num_output: 2 bias_trem: false", '"fc".*"bias_trem"'),
        ("inner_product_param", "inner_prodcut_param", "inner_prodcut_param"),
        ("input_shape", "input_shap", "input_shap"),
        ('bottom: "fc" top: "fc" } ', 'botom: "fc" top: "fc" } ', "botom"),
        ("phase: TRAIN", "phase: TRIAN", "TRIAN"),
        ("num_output: 2", "num_output: two", '"num_output" is wrong'),
        ("num_output: 2", "num_output: 4", r'"fc".*\[2,3\].*\[4,3\]'),
        ('name: "fc"', 'name: "renamed"', r'"renamed".*\[2,3\].*0 blobs'),
        ("TRAIN } }", "TRAIN }", "ends before"),
    ],
)
def test_a_mistake_is_named(convert, old, new, message):
    with pytest.raises(mo.ModelError, match=message):
        convert(NET.replace(old, new))


def one_layer(convert, kind, block, x):
    head = f'input: "data" input_shape {{ dim: {list(x.shape)} }}'
    graph = convert(f'{head} layer {{ name: "y" type: "{kind}" bottom: "data" top: "y" {block} }}')
    return mo.run(graph, {"data": x})["y"]


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize(
    ("kind", "block", "expected"),
    [
        ("Pooling", "pooling_param { pool: 1 global_pooling: t }", [2.5]),
        ("Pooling", "pooling_param { pool: 0 kernel_size: 0x2 global_pooling: f }", [4]),
        ("Power", "power_param { scale: 2.f shift: -1e0F }", [1, 3, 5, 7]),
        ("Reduction", "reduction_param { operation: 3 }", [30]),
        ("Tile", "tile_param { tiles: 010 }", [1, 2, 3, 4] * 8),
        ("Power", "power_param { scale: -0x2, shift: 1 }", [-1, -3, -5, -7]),
    ],
)
def test_every_way_that_protobuf_has_to_write_a_value(convert, kind, block, expected):
    x = np.float32([[[[1, 2], [3, 4]]]])
    assert one_layer(convert, kind, block, x).ravel().tolist() == expected


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
def test_an_unpadded_pool_keeps_a_window_that_lies_past_the_input(convert):
    x = np.arange(56 * 5, dtype=np.float32).reshape(1, 1, 56, 5)
    y = one_layer(convert, "Pooling", "pooling_param { kernel_size: 1 stride: 2 }", x)
    assert y.shape == (1, 1, 29, 3)
    assert (y[..., :28, :] == x[..., ::2, ::2]).all()
    assert (y[..., 28, :] == np.finfo(np.float32).min).all()
    with pytest.raises(mo.ModelError, match="outside the input"):
        one_layer(convert, "Pooling", "pooling_param { pool: AVE kernel_size: 1 stride: 2 }", x)


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("axis", ["", "axis: 1"])
def test_argmax_takes_the_last_of_equal_values(convert, axis):
    x = np.float32([[7, 0, 7, 7, 1]])
    y = one_layer(convert, "ArgMax", f"argmax_param {{ top_k: 2 {axis} }}", x)
    assert y.ravel().tolist() == [3, 2]


LAYER = 'layer {{ name: "l" type: "ReLU" bottom: "fc" top: "fc" {} }}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('layer { name: "l" top: "fc" }', "has no type"),
        ('layer { name: "l" type: "ReLU" bottom: "fc" }', "has no top"),
        ('layer { name: "l" type: "ReLU" bottom { } top: "fc" }', "a block where a name belongs"),
        ('layers { layer { name: "l" } }', "version 0"),
        ('layer: "l"', "wrong kind of value"),
        (LAYER.format('name: "again"'), '"name" is given 2 times'),
        (LAYER.format("include { odd: 1 }"), '"odd" is not a field'),
        ('input: "b" input: "c" input_shape { dim: 1 }', "2 shapes for the inputs"),
        ('name "net"', 'expected ":"'),
        ("name: }", "expected a value"),
        ("state {" * 33 + "}" * 33, "more than 32 deep"),
        ("mem_param {" * 32 + "}" * 32, None),
        ('layer { name: "l" type: "Silence" bottom: "data" }', None),
    ],
    ids=lambda item: str(item)[:30],
)
def test_a_malformed_net_is_refused_with_its_cause(convert, text, cause):
    if cause is None:
        assert result(convert(NET + text)) == {"fc": [[16, 0]]}
    else:
        with pytest.raises(mo.ModelError, match=cause):
            convert(NET + text)


@pytest.mark.parametrize(
    ("rule", "is_kept"),
    [
        ("exclude { phase: TEST }", False),
        ("exclude { phase: TRAIN }", True),
        ("include { min_level: 0 max_level: 0 }", True),
        ("include { min_level: 1 }", False),
        ("include { max_level: -1 }", False),
        ('include { stage: "a" } include { not_stage: "a" }', True),
        ('include { stage: "a" }', False),
    ],
)
def test_a_layer_is_kept_if_its_rules_hold_in_the_test_phase(convert, rule, is_kept):
    doubling = LAYER.replace("ReLU", "Power").format(f"power_param {{ scale: 0x2 }} {rule}")
    assert result(convert(NET + doubling)) == {"fc": [[32 if is_kept else 16, 0]]}


def test_the_other_file_is_found_only_if_there_is_no_doubt(convert, tmp_path):
    convert(NET)
    weights = (tmp_path / "réseau.caffemodel").rename(tmp_path / "trained.caffemodel")
    with pytest.warns(Notice, match="the only .prototxt file"):
        mo.convert_model(weights)
    (tmp_path / "other.prototxt").write_text(NET)
    with pytest.raises(mo.ModelError, match="could belong to any of"):
        mo.convert_model(weights)
    (tmp_path / "alone").mkdir()
    with pytest.raises(mo.ModelError, match=r"no \.prototxt file beside it"):
        mo.convert_model(weights.rename(tmp_path / "alone" / weights.name))


A, B, C, D = np.float32([[2, 3], [5, 7], [1, -1], [4, 16]])
IMAGE = np.arange(32, dtype="f").reshape(1, 2, 4, 4)


def channels(*vectors):
    return (vector[:, None, None] for vector in vectors)


def normalised(scale, shift, mean, variance):
    return (IMAGE - mean) / np.sqrt(variance + 1e-5) * scale + shift


@pytest.mark.parametrize(
    ("kind", "fields", "blobs", "expected"),
    [
        ("BN", "", [A, B, C, D], normalised(*channels(A, B, C, D))),
        ("BatchNorm", "", [C, D, np.ones(1), A, B], normalised(*channels(A, B, C, D))),
        ("Interp", "interp_param { pad_beg: -1 pad_end: -1 }", [], IMAGE[..., 1:3, 1:3]),
        ("Interp", "interp_param { pad_beg: -1 }", [], IMAGE[..., 1:, 1:]),
        ("Interp", 'bottom: "like"', [], IMAGE[..., ::3, :]),
        ("Resample", 'bottom: "like" resample_param { type: NEAREST }', [], IMAGE[..., 1::2, :]),
        (
            "Resample",
            "resample_param { height: 2 width: 4 antialias: false }",
            [],
            IMAGE[..., ::2, :] + 2,
        ),
        ("Upsample", "upsample_param { upsample_h: 8 upsample_w: 4 }", [], IMAGE.repeat(2, 2)),
        ("Eltwise", 'bottom: "data" eltwise_param { coeff: [2, 1] }', [], 3 * IMAGE),
        ("SPP", "spp_param { pyramid_height: 1 }", [], IMAGE[..., 3:, 3:]),
    ],
)
def test_forms_of_layers_from_caffes_forks(convert, kind, fields, blobs, expected):
    head = 'input: ["data", "like"] input_dim: [1, 2, 4, 4, 1, 1, 2, 4]'
    layer = f'layer {{ name: "fc" type: "{kind}" bottom: "data" top: "y" {fields} }}'
    graph = convert(f"{head} {layer}", blobs)
    inputs = {"data": IMAGE, "like": IMAGE[:, :1, :2]}
    got = mo.run(graph, {name: inputs[name] for name in graph.inputs})["y"]
    np.testing.assert_allclose(got, np.float32(expected), 1e-5, 1e-5, strict=True)


def test_input_proto_names_the_net_whatever_lies_beside_the_weights(convert, tmp_path):
    other = tmp_path / "deploy.txt"
    other.write_text(NET.replace('"ReLU"', '"AbsVal"'))
    assert result(convert(NET, input_proto=other)) == {"fc": [[16, 6]]}


def test_blobs_of_doubles(convert):
    net = CAFFEMODEL["NetParameter"]()
    stored = net.layer.add(name="fc")
    for blob in BLOBS:
        stored.blobs.add(shape={"dim": blob.shape}, double_data=blob.ravel().tolist())
    assert result(convert(NET, net.SerializeToString())) == {"fc": [[16, 0]]}
    del stored.blobs[0].double_data[-1]
    with pytest.raises(mo.ModelError, match=r"\[2,3\] with 5 values"):
        convert(NET, net.SerializeToString())


def test_weights_with_no_layers_are_no_caffemodel(convert):
    with pytest.raises(mo.ModelError, match="holds no layers"):
        convert(NET, b"\n\3net")


INPUT = 'layer {{ name: "in" type: "Input" top: "data" input_param {{ {} }} {} }}'
SHAPE = "shape { dim: [1, 3, 1, 1] }"


def test_a_data_layers_own_preprocessing_is_not_applied_and_says_so(convert):
    with pytest.warns(Notice, match='transform_param of "in" is not applied'):
        graph = convert(INPUT.format(SHAPE, "transform_param { scale: 2 }") + BODY)
    assert result(graph) == {"fc": [[16, 0]]}


@pytest.mark.parametrize("fields", [(f"{SHAPE} odd: 1", ""), (SHAPE, "odd: 1")])
def test_an_input_layer_has_no_other_fields(convert, fields):
    with pytest.raises(mo.ModelError, match='"odd" is not a field of the input layer "in"'):
        convert(INPUT.format(*fields) + BODY)


def test_input_proto_alone_finds_the_weights(convert, tmp_path):
    convert(NET)
    assert result(mo.convert_model(input_proto=tmp_path / "réseau.PROTOTXT")) == {"fc": [[16, 0]]}
