"""A TensorFlow model's checkpoint, tags and signatures, and what its inputs are declared as."""

import numpy as np
import pytest

import mo
from mo.front.tf import checkpoint
from mo.front.tf.checkpoint import Checkpoint
from mo.front.tf.schema import TF
from mo.ir import DType
from tests.support.frameworks import tf_node, tf_shape

pytestmark = pytest.mark.filterwarnings("error::mo.console.Notice")


def varints(*numbers):
    written = b""
    for number in numbers:
        while number > 127:
            written, number = written + bytes([number & 127 | 128]), number >> 7
        written += bytes([number])
    return written


def block(*entries):
    """A LevelDB block with one restart, whose keys share nothing."""
    rows = (varints(0, len(key), len(value)) + key + value for key, value in entries)
    return b"".join(rows) + bytes(4) + b"\1\0\0\0"


def entries(key=b"w", header=None, **entry):
    stated = {"dtype": "DT_FLOAT", "shape": tf_shape(2), "size": 8} | entry
    return block(
        (b"", TF["BundleHeaderProto"](num_shards=1, **header or {}).SerializeToString()),
        (key, TF["BundleEntryProto"](**stated).SerializeToString()),
    )


def write_checkpoint(prefix, data, compression=0, handles=None):
    """One data block. A handle is where the index says that a block starts, and its size."""
    index = block(*((b"z", varints(*handle)) for handle in handles or [(0, len(data))]))
    footer = varints(0, 0, len(data) + 5, len(index)).ljust(40, b"\0")
    magic = (0xDB4775248B80FB57).to_bytes(8, "little")
    content = data + bytes([compression]) + b"crc." + index + b"\0crc." + footer + magic
    prefix.with_suffix(".index").write_bytes(content)
    np.float32([3, 4]).tofile(prefix.with_suffix(".data-00000-of-00001"))
    return len(content)


@pytest.mark.parametrize(
    ("data", "key", "cause"),
    [
        (entries(header={"endianness": 1}), "w", "big-endian"),
        (entries(), "v", 'no variable "v"'),
        (entries(), "", 'no variable ""'),
        (entries(slices=[b""]), "w", "partitioned"),
        (entries(offset=-8), "w", "cut short"),
        (entries(offset=1), "w", "cut short"),
        (entries(size=-1), "w", "cut short"),
        (entries(size=0), "w", "holds 0 bytes"),
        (entries()[:-9] + entries()[-8:], "w", "damaged"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_variable_that_cannot_be_read(tmp_path, data, key, cause):
    write_checkpoint(tmp_path / "c", data)
    with pytest.raises(mo.ModelError, match=cause):
        Checkpoint(tmp_path / "c").read(key)


def test_an_index_that_points_to_no_block_or_to_one_twice_is_damaged(tmp_path):
    data = entries()
    whole = write_checkpoint(tmp_path / "c", data)
    assert Checkpoint(tmp_path / "c").read("w").tolist() == [3, 4]
    for fault in ({"compression": 2}, {"handles": [(0, len(data))] * 2}, {"handles": [(0, whole)]}):
        write_checkpoint(tmp_path / "c", data, **fault)
        with pytest.raises(mo.ModelError, match="damaged"):
            Checkpoint(tmp_path / "c")


def test_an_index_ends_in_the_magic_number(tmp_path):
    write_checkpoint(tmp_path / "c", entries())
    (tmp_path / "c.index").write_bytes((tmp_path / "c.index").read_bytes()[:-1] + b"?")
    with pytest.raises(mo.ModelError, match="not a checkpoint index"):
        Checkpoint(tmp_path / "c")


def test_the_limit_on_a_keys_length(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_MAX_KEY_BYTES", 3)
    write_checkpoint(tmp_path / "c", entries(b"abc"))
    assert Checkpoint(tmp_path / "c").read("abc").tolist() == [3, 4]
    write_checkpoint(tmp_path / "c", entries(b"abcd"))
    with pytest.raises(mo.ModelError, match="damaged"):
        Checkpoint(tmp_path / "c")


TEXT = bytes(np.random.default_rng(0).integers(97, 123, 600, np.uint8))


def literal(data):
    return bytes([61 << 2]) + (len(data) - 1).to_bytes(2, "little") + data


def copy(width, length, back):
    """Snappy's three forms, by the bytes that follow the tag."""
    if width == 1:
        return bytes([back >> 8 << 5 | length - 4 << 2 | 1, back & 255])
    return bytes([length - 1 << 2 | {2: 2, 4: 3}[width]]) + back.to_bytes(width, "little")


@pytest.mark.parametrize(
    ("width", "length", "back"), [(1, 11, 513), (1, 4, 1), (2, 64, 300), (4, 5, 2), (2, 3, None)]
)
def test_each_form_of_a_copy_in_a_compressed_index(tmp_path, width, length, back):
    start = entries(TEXT + bytes(length)).partition(TEXT)[0] + TEXT
    back = back or len(start)
    repeated = (start[-back:] * length)[:length]
    key = TEXT + repeated
    whole = entries(key)

    def write(back=back, surplus=0):
        packed = literal(start) + copy(width, length, back) + literal(whole[len(start) + length :])
        write_checkpoint(tmp_path / "c", varints(len(whole) + surplus) + packed, compression=1)

    write()
    assert Checkpoint(tmp_path / "c").read(key.decode()).tolist() == [3, 4]
    for fault in ({"back": 0}, {"back": len(start) + 1}, {"surplus": 1}):
        write(**fault)
        with pytest.raises(mo.ModelError, match="damaged"):
            Checkpoint(tmp_path / "c")


def placeholder(shape, dtype="DT_FLOAT"):
    return tf_node("x", "Placeholder", dtype=dtype, shape={"shape": shape})


X = placeholder(tf_shape(2))
UNKNOWN = {"unknown_rank": True}
RESULTS = [tf_node("y", "Neg", "x"), tf_node("z", "Abs", "x")]


def meta_graph(*tags, nodes=(X, *RESULTS), producer=1000, **signatures):
    graph = {"node": nodes, "versions": {"producer": producer}}
    stated = {key: TF["SignatureDef"](**value) for key, value in signatures.items()}
    return TF["MetaGraphDef"](meta_info_def={"tags": tags}, graph_def=graph, signature_def=stated)


def signature(result, **given):
    info = TF["TensorInfo"]
    return {
        "inputs": {"in": info(**{"name": "x:0"} | given)},
        "outputs": {result: info(name=result)},
    }


@pytest.fixture
def convert(tmp_path):
    def convert(*graphs, **options):
        model = TF["SavedModel"](saved_model_schema_version=1, meta_graphs=graphs)
        (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
        return mo.convert_model(tmp_path, **options)

    return convert


@pytest.mark.parametrize(("tags", "outputs"), [(None, ["y", "z"]), ("gpu, serve", ["y"])])
def test_the_tags_pick_a_graph(convert, tags, outputs):
    graphs = meta_graph("serve", "gpu", nodes=[X, RESULTS[0]]), meta_graph("serve")
    assert list(convert(*graphs, saved_model_tags=tags).outputs) == outputs


def test_the_only_graph_and_the_default_or_only_signature_need_no_option(convert):
    assert list(convert(meta_graph("train", only=signature("z"))).outputs) == ["z"]
    both = meta_graph(first=signature("y"), serving_default=signature("z"))
    assert list(convert(both).outputs) == ["z"]


@pytest.mark.parametrize(("own", "shape"), [(UNKNOWN, (5,)), (tf_shape(2), (2,))])
def test_the_signature_has_the_shape_that_a_placeholder_lacks(convert, own, shape):
    stated = signature("y", tensor_shape=tf_shape(5))
    graph = convert(meta_graph(nodes=[placeholder(own), *RESULTS], only=stated))
    assert graph.inputs["in"].shape == shape


@pytest.mark.parametrize(
    ("graphs", "cause"),
    [
        ([], "not a SavedModel: it has no graphs"),
        ([meta_graph(only=signature("y", name=""))], '"in" of the signature is a sparse'),
        ([meta_graph(only=signature("y", name="lost:0"))], 'has no node "lost"'),
        ([meta_graph(nodes=[placeholder(UNKNOWN), *RESULTS], only=signature("y"))], "not stated"),
        ([meta_graph(nodes=[placeholder({}), *RESULTS], producer=21)], "shape is not stated"),
        ([meta_graph(nodes=[placeholder({}, "DT_STRING"), *RESULTS])], "cut after its decoding"),
        ([meta_graph(nodes=[tf_node("x", "Placeholder", shape=3), *RESULTS])], "is malformed"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_saved_model_that_is_refused(convert, graphs, cause):
    with pytest.raises(mo.ModelError, match=cause):
        convert(*graphs)


def test_a_saved_model_in_text_form_and_a_graph_with_no_nodes(tmp_path):
    (tmp_path / "saved_model.pbtxt").write_text("versions { producer: 1 }")
    with pytest.raises(mo.ModelError, match="SavedModel in text form"):
        mo.convert_model(tmp_path)
    with pytest.raises(mo.ModelError, match="it has no nodes"):
        mo.convert_model((tmp_path / "saved_model.pbtxt").rename(tmp_path / "graph.pbtxt"))


def queue(*count, shapes=None):
    held = {"shapes": {"list": {"shape": [tf_shape(9), shapes]}}} if shapes is not None else {}
    types = {"list": {"type": ["DT_FLOAT", "DT_INT32"]}}
    op = "QueueDequeueManyV2" if count else "QueueDequeueV2"
    taken = tf_node("taken", op, "queue", *count, component_types=types)
    return [tf_node("queue", "FIFOQueueV2", **held), taken, tf_node("y", "Neg", "taken:1")]


@pytest.mark.parametrize(
    ("nodes", "producer", "options", "declared"),
    [
        ([placeholder({}), *RESULTS], 22, {}, (DType.f32, ())),
        ([placeholder(tf_shape(0, None)), *RESULTS], 21, {}, (DType.f32, (0, None))),
        ([tf_node("x", "Placeholder"), *RESULTS], 22, {"input_shape": "[3]"}, (DType.f32, (3,))),
        (queue(shapes=tf_shape(3)), 22, {}, (DType.i32, (3,))),
        (queue("count", shapes=tf_shape(3)), 22, {}, (DType.i32, (None, 3))),
        (queue("count", shapes=tf_shape()), 22, {}, (DType.i32, (None,))),
        (queue("count"), 22, {"input_shape": "[3]"}, (DType.i32, (3,))),
    ],
    ids=["scalar", "open", "untyped", "queue", "batches", "batches of scalars", "no shapes"],
)
def test_what_an_input_is_declared_as(convert, nodes, producer, options, declared):
    (x,) = convert(meta_graph(nodes=nodes, producer=producer), **options).inputs.values()
    assert tuple(x.type) == declared


@pytest.mark.parametrize(("port", "key"), [(1, b"stored"), (2, b"w")])
def test_a_variable_has_the_key_that_restores_it_or_else_its_name(convert, tmp_path, port, key):
    (tmp_path / "variables").mkdir()
    write_checkpoint(tmp_path / "variables" / "variables", entries(key))
    names = {"tensor": {"dtype": "DT_STRING", "string_val": [b"other", b"stored"]}}
    nodes = [X, tf_node("w", "VariableV2"), tf_node("y", "Mul", "x", "w")]
    nodes += [tf_node("names", "Const", value=names)]
    nodes += [tf_node("restore", "RestoreV2", "file", "names", "slices")]
    nodes += [tf_node("assign", "Assign", "w", f"restore:{port}")]
    graph = convert(meta_graph(nodes=nodes))
    assert mo.run(graph, {"x": [1, 2]})["y"].tolist() == [3, 8]


def test_a_text_form_beside_the_binary_one_does_no_harm(convert, tmp_path):
    (tmp_path / "saved_model.pbtxt").touch()
    assert list(convert(meta_graph()).outputs) == ["y", "z"]
