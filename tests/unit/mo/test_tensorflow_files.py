"""How TensorFlow's files are read. The meaning of each op is for the conformance cases."""

import contextlib
import random

import numpy as np
import pytest

import mo
from conformance.cases import all_cases
from conformance.cases.tf.program import RECORDING
from mo.console import Notice
from mo.convert import import_model
from mo.front.tf.checkpoint import Checkpoint
from mo.front.tf.schema import TF
from mo.options import Options
from tests.support.models import op_names

FLOAT = "attr { key: 'dtype' value { type: DT_FLOAT } }"
PAIR = "attr { key: 'shape' value { shape { dim { size: 2 } } } }"
X = {"x": np.float32([1, -2])}


def node(name, op, *inputs, attrs=""):
    reads = " ".join(f"input: '{source}'" for source in inputs)
    return f"node {{ name: '{name}' op: '{op}' {reads} {attrs} }}\n"


def const(name, tensor):
    return node(name, "Const", attrs=f"attr {{ key: 'value' value {{ tensor {{ {tensor} }} }} }}")


def function(name, *nodes, result):
    signature = (
        f"signature {{ name: '{name}' input_arg {{ name: 'a' }} output_arg {{ name: 'r' }} }}"
    )
    body = "".join(nodes).replace("node {", "node_def {")
    return f"function {{ {signature} {body} ret {{ key: 'r' value: '{result}' }} }}\n"


INPUT = node("x", "Placeholder", attrs=f"{FLOAT} {PAIR}")


@pytest.fixture
def saved(tmp_path):
    def save(*parts, name="model.pbtxt", encoding="utf-8"):
        (tmp_path / name).write_text("".join(parts), encoding)
        return tmp_path / name

    return save


def results(path, inputs=X, **options):
    outputs = mo.run(mo.convert_model(path, **options), inputs)
    return {name: array.tolist() for name, array in outputs.items()}


def recorded(op):
    return RECORDING[min(key for key in RECORDING.keys() if key.startswith(f"{op}/"))]  # noqa: SIM118


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["model.PBTXT", "text.pb"])
def test_text_as_people_save_it(saved, name, encoding):
    path = saved("\n# a comment\n", INPUT, node("y", "Neg", "x:0"), name=name, encoding=encoding)
    assert results(path) == {"y": [-1, 2]}


def test_a_binary_graph_whose_first_bytes_look_like_a_comment(tmp_path):
    graph = TF.parse_text("GraphDef", INPUT + node("y", "Neg", "x"), "").root
    graph.node.insert(0, TF["NodeDef"](name="n" * 27, op="NoOp"))
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    assert (tmp_path / "m.pb").read_bytes().startswith(b"\n#")
    assert results(tmp_path / "m.pb") == {"y": [-1, 2]}


def test_a_misspelt_field_is_reported(saved):
    with pytest.raises(mo.ModelError, match=r'model\.pbtxt:2:.*"inptu"'):
        mo.convert_model(saved(INPUT, "node { name: 'y' op: 'Neg' inptu: 'x' }"))


def test_the_outputs_are_what_nothing_reads(saved):
    leftovers = [
        node("labels", "Placeholder", attrs=FLOAT),
        node("init", "NoOp"),
        const("rate", "dtype: DT_FLOAT float_val: 3"),
        node("decayed", "Neg", "rate"),
    ]
    halves = node("halves", "Unpack", "x", attrs="attr { key: 'num' value { i: 2 } }")
    assert results(saved(INPUT, *leftovers, halves)) == {"halves": 1, "halves:1": -2}


def test_an_input_pipeline_becomes_inputs(saved):
    signature = """
        attr { key: 'output_types' value { list { type: [DT_INT64, DT_FLOAT] } } }
        attr { key: 'output_shapes' value { list { shape {} shape { dim { size: -1 } } } } }
    """
    pipeline = node("it", "OneShotIterator"), node("next", "IteratorGetNext", "it", attrs=signature)
    assert results(saved(*pipeline, node("y", "Neg", "next:1")), {"next:1": [3.0]}) == {"y": [-3]}


@pytest.mark.parametrize(
    ("tensor", "values"),
    [
        ("dtype: DT_FLOAT float_val: [1, 2]", [1, 2, 2]),
        ("dtype: DT_FLOAT", [0, 0, 0]),
        ("dtype: DT_HALF half_val: 15872", [1.5, 1.5, 1.5]),
        (r"dtype: DT_INT8 tensor_content: '\001\377\000'", [1, -1, 0]),
    ],
)
def test_the_ways_to_store_a_constant(saved, tensor, values):
    path = saved(const("c", tensor + " tensor_shape { dim { size: 3 } }"))
    assert results(path, {}, output="c") == {"c": values}


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ("float_val: [1, 2]", "holds 2 values"),
        ("tensor_content: 'abc'", "holds 3 bytes"),
        ("tensor_shape { dim { size: 100000000000 } }", "too large"),
        ("tensor_shape { dim { size: -1 } }", r"has the shape \[-1\]"),
    ],
)
def test_a_bad_constant_is_named(saved, tensor, cause):
    with pytest.raises(mo.ModelError, match=f'Const "c": .*{cause}'):
        mo.convert_model(saved(const("c", f"dtype: DT_FLOAT {tensor}")), output="c")


@pytest.mark.parametrize(
    ("op", "parameters"),
    [("Sqrt", (0.5, 1)), ("Square", (2, 1)), ("Rsqrt", (-0.5, 1)), ("Neg", (1, -1))],
)
def test_ops_that_yield_power(saved, op, parameters):
    power = import_model(saved(INPUT, node("y", op, "x")), Options()).outputs["y"].op
    assert (power.power, power.scale, power.shift) == (*parameters, 0)


def test_clip_by_value_ends_in_a_maximum_of_its_name(saved):
    graph = import_model(saved(INPUT, node("clip", "ClipByValue", "x", "x", "x")), Options())
    assert op_names(graph) == ["Minimum", "Maximum"]
    assert graph.outputs["clip"].node.name == "clip"


DROPOUT = [
    INPUT,
    node("training", "Placeholder", attrs="attr { key: 'dtype' value { type: DT_BOOL } }"),
    node("cond/Switch", "Switch", "x", "training"),
    node("cond/noise", "RandomUniform", "cond/Switch:1"),
    node("cond/kept", "Neg", "cond/Switch"),
    node("cond/masked", "Mul", "cond/Switch:1", "cond/noise"),
    node("cond/Merge", "Merge", "cond/kept", "cond/masked"),
]


def test_a_frozen_flag_drops_the_other_branch(saved):
    path = saved(*DROPOUT)
    assert results(path, freeze_placeholder_with_value="training->False") == {"cond/Merge": [-1, 2]}
    with pytest.raises(mo.ModelError, match=r"RandomUniform .*noise.*freeze the training flag"):
        mo.convert_model(path)


def number(name, value):
    return const(name, f"dtype: DT_FLOAT tensor_shape {{}} float_val: {value}")


DRAWN = [
    INPUT,
    node("p", "Placeholder", attrs=f"{FLOAT} attr {{ key: 'shape' value {{ shape {{}} }} }}"),
    number("zero", 0),
    number("one", 1),
    node("shape", "Shape", "x"),
    node("draw", "RandomUniform", "shape", attrs=FLOAT),
    node("scaled", "Mul", "draw", "one"),
    node("uniform", "Add", "scaled", "zero"),
]
BY_KEEP_PROB = [
    node("sum", "Add", "p", "uniform"),
    node("mask", "Floor", "sum"),
    node("y", "Mul", "x", "mask"),
]
BY_RATE = [node("mask", "GreaterEqual", "uniform", "p"), node("y", "SelectV2", "mask", "x", "zero")]


@pytest.mark.parametrize(("masking", "off"), [(BY_KEEP_PROB, 1.0), (BY_RATE, 0.0)])
def test_dropout_converts_only_if_it_is_frozen_to_drop_nothing(saved, masking, off):
    path = saved(*DRAWN, *masking)
    assert results(path, input=f"p->{off}") == {"y": [1, -2]}
    for frozen in (None, "p->0.001", "p->0.999"):
        with pytest.raises(mo.ModelError, match='RandomUniform "draw"'):
            mo.convert_model(path, input=frozen)


def test_a_node_in_a_branch_keeps_its_own_name(saved):
    graph = import_model(saved(*DROPOUT), Options(input="training->False"))
    origin = graph.outputs["cond/Merge"].node.origin
    assert (origin.name, origin.op) == ("cond/kept", "Neg")


def test_every_blocker_is_listed(saved):
    nodes = node("w", "VariableV2"), node("a", "Qr", "x"), node("y", "Mul", "a", "w")
    with pytest.raises(mo.ModelError, match=r'(?s)"w": the graph is not frozen.*Qr "a"'):
        mo.convert_model(saved(INPUT, *nodes))


def test_a_function_named_as_an_op_is_inlined(saved):
    double = function("double", node("sum", "Add", "a", "a"), result="sum:z:0")
    path = saved(INPUT, node("y", "double", "x"), f"library {{ {double} }}")
    assert results(path, output="y,y/sum") == {"y": [2, -4], "y/sum": [2, -4]}


def test_a_recursive_function_is_refused(saved):
    endless = function("f", node("again", "f", "a"), result="again:r:0")
    with pytest.raises(mo.ModelError, match="recursive"):
        mo.convert_model(saved(INPUT, node("y", "f", "x"), f"library {{ {endless} }}"))


@pytest.fixture
def saved_model(tmp_path):
    """A graph and a checkpoint that TensorFlow wrote, in a SavedModel with two signatures."""
    files = recorded("VarHandleOp").files
    (tmp_path / "variables").mkdir()
    for suffix in (".index", ".data-00000-of-00001"):
        (tmp_path / "variables" / f"variables{suffix}").write_bytes(files[f"case{suffix}"])
    model = TF["SavedModel"](saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add()
    meta_graph.ParseFromString(files["case.meta"])
    meta_graph.meta_info_def.tags.append("serve")
    for key, output in (("first", "y0:0"), ("second", "y1:0")):
        meta_graph.signature_def[key].inputs["Variable"].name = "x0:0"  # also a node's name
        meta_graph.signature_def[key].outputs["scores"].name = output
    (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
    return tmp_path


def test_a_signature_names_the_inputs_and_outputs(saved_model):
    table = np.fromfile(saved_model / "variables" / "variables.data-00000-of-00001", "<f4")
    ones = {"Variable": np.ones(3)}
    with pytest.warns(Notice, match='signature "first".*"second"'):
        assert np.shape(results(saved_model, ones)["scores"]) == (2, 3)
    found = results(saved_model / "saved_model.pb", ones, saved_model_signature="second")
    assert found == {"scores": [table[5] + 1]}


@pytest.mark.parametrize(
    ("options", "valid"), [({"saved_model_tags": "train"}, "serve"), ({}, "first")]
)
def test_an_unknown_tag_or_signature_lists_the_valid_ones(saved_model, options, valid):
    with pytest.raises(mo.ModelError, match=f'one of .*"{valid}"'):
        mo.convert_model(saved_model, saved_model_signature="other", **options)


@pytest.mark.parametrize("suffix", [".index", ".data-00000-of-00001"])
def test_variables_that_are_cut_short_or_missing(saved_model, suffix):
    path = saved_model / "variables" / f"variables{suffix}"
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(mo.ModelError, match=f"{suffix}: .*cut short"):
        mo.convert_model(saved_model, saved_model_signature="first")
    path.unlink()
    with pytest.raises(mo.ModelError, match=f"cannot read .*{suffix}"):
        mo.convert_model(saved_model, saved_model_signature="first")


@pytest.mark.parametrize(("target", "is_refused"), [("Variable", True), ("seed", False)])
def test_a_write_is_refused_if_the_model_reads_it_back(saved_model, target, is_refused):
    model = TF["SavedModel"].FromString((saved_model / "saved_model.pb").read_bytes())
    nodes = model.meta_graphs[0].graph_def.node
    nodes.add(name="seed", op="VarHandleOp")
    nodes.add(name="update", op="AssignAddVariableOp", input=[target, "x0"])
    next(node for node in nodes if node.name == "y0").input.append("^update")
    (saved_model / "saved_model.pb").write_bytes(model.SerializeToString())
    refusal = pytest.raises(mo.ModelError, match=r'"update".*keeps no state')
    with refusal if is_refused else contextlib.nullcontext():
        assert list(mo.convert_model(saved_model, saved_model_signature="first").outputs) == [
            "scores"
        ]


@pytest.mark.parametrize("op", ["Conv2D", "Merge", "NextIteration", "VarHandleOp", "While"])
def test_damage_gives_no_other_error(op, tmp_path):
    files, chance, refusals = recorded(op).files, random.Random(0), 0
    for attempt in range(60):
        folder = tmp_path / str(attempt)
        folder.mkdir()
        victim = chance.choice(sorted(files))
        for name, content in files.items():
            damaged = bytearray(content)
            if name == victim:
                damaged[chance.randrange(len(damaged))] = chance.randrange(128)
            (folder / name).write_bytes(damaged)
        try:
            mo.convert_model(folder / ("case.pb" if "case.pb" in files else "case.meta"))
        except mo.ModelError:
            refusals += 1
    assert refusals


@pytest.mark.parametrize(("op", "exact"), [("Log1p", np.log1p), ("Expm1", np.expm1)])
def test_digits_near_zero_which_the_cases_tolerance_cannot_see(saved, op, exact):
    x = np.float32([1e-10, -1e-5])
    assert np.allclose(results(saved(INPUT, node("y", op, "x")), {"x": x})["y"], exact(x), 1e-6, 0)


def test_a_checkpoint_index_may_be_compressed(tmp_path):
    shape = {"dim": [{"size": 2}]}
    entry = TF["BundleEntryProto"](dtype=1, shape=shape, size=8).SerializeToString()
    header = TF["BundleHeaderProto"](num_shards=1).SerializeToString()
    restarts = bytes(4) + b"\1\0\0\0"
    start = bytes([0, 0, len(header)]) + header + bytes([0, 20, len(entry)]) + b"ab"
    end = entry + restarts
    # A literal; copies of 8 and 10 bytes from 2 back, which repeat "ab"; and another literal.
    packed = bytes([len(start) + 18 + len(end), (len(start) - 1) << 2]) + start
    packed += bytes([4 << 2 | 1, 2, 9 << 2 | 2, 2, 0, 60 << 2, len(end) - 1]) + end
    index = bytes([0, 1, 2]) + b"z" + bytes([0, len(packed)]) + restarts
    footer = bytes([0, 0, len(packed) + 5, len(index)]).ljust(40, b"\0")
    magic = (0xDB4775248B80FB57).to_bytes(8, "little")
    (tmp_path / "c.index").write_bytes(packed + b"\1crc." + index + b"\0crc." + footer + magic)
    np.float32([3, 4]).tofile(tmp_path / "c.data-00000-of-00001")
    assert Checkpoint(tmp_path / "c").read("ab" * 10).tolist() == [3, 4]


@pytest.mark.parametrize("form", ["1d-SAME", "1d-VALID", "2d-SAME", "2d-VALID"])
def test_a_convolution_between_batch_blocks_becomes_a_dilated_one(form, tmp_path):
    case = next(case for case in all_cases() if case.id.startswith(f"tf.BatchToSpaceND/{form}"))
    graph = import_model(case.example(tmp_path).model, Options())
    assert not {"SpaceToBatch", "BatchToSpace"} & {*op_names(graph)}
