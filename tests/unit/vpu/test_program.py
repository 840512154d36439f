"""The text form and the verifier of the compiler's program."""

import contextlib
from dataclasses import replace

import numpy as np
import onnx.parser
import pytest

import mo
import vpu
from mo.errors import InternalError
from tests.unit.vpu.handmade import one_stage
from tests.unit.vpu.programs import convolution, filled, placed, program_of, slide
from vpu.compiler import Settings, pipeline
from vpu.compiler.pipeline import plan
from vpu.compiler.program import Crop, Join, Program, Reshape, Step, Tensor, Transpose
from vpu.compiler.text import to_text
from vpu.compiler.verify import verify, verify_blob
from vpu.stages.activation import Power, Relu

MODEL = """<ir_version: 8, opset_import: ["": 13]>
net (float[1,4,8,8] x) => (float[1,4,8,8] y) { a = Tanh(x) b = Exp(a) y = Add(a, b) }"""


@pytest.fixture
def program():
    return plan(mo.convert_model(onnx.parser.parse_model(MODEL)), Settings())


def test_the_text_has_a_line_for_each_step_with_its_source(program):
    verify(program)
    lines = to_text(program).splitlines()
    assert lines[:2] == ["vpu-program 1", "batch 1"]
    names = [line.split()[1].partition("(")[0] for line in lines[3:-1]]
    assert names == ["Convert", "Tanh", "Exp", "Sum", "Convert"]
    assert "%2:FP16[1,4,8,8] NCHW @block2(bss+" in lines[4]
    assert lines[4].endswith('from ["a"]')


def test_each_pass_is_dumped_and_a_broken_one_is_named(tmp_path, monkeypatch):
    model = onnx.parser.parse_model(MODEL)
    vpu.compile_model(model, dump_passes=tmp_path, debug=True)
    names = [path.stem.partition("-")[2] for path in sorted(tmp_path.iterdir())]
    passes = [function.__name__ for function in pipeline.PASSES]
    assert names[names.index("lower") :] == ["lower", *passes, "emit"]

    def lose_a_step(program):
        del program.steps[1]

    monkeypatch.setattr(pipeline, "PASSES", (lose_a_step, *pipeline.PASSES))
    with pytest.raises(InternalError) as caught:
        vpu.compile_model(model, debug=True)
    assert caught.value.pass_name == "lose_a_step"


def test_a_read_before_the_write_is_found(program):
    program.steps[1:3] = program.steps[2], program.steps[1]
    with pytest.raises(InternalError, match=r"step 1 \(Exp.*no earlier step writes"):
        verify(program)


def test_an_output_that_nothing_writes_is_found(program):
    program.steps.pop()
    with pytest.raises(InternalError, match='no step writes the output "y"'):
        verify(program)


def test_live_blocks_that_overlap_are_found(program):
    exp = program.steps[2]
    exp.y.home.block.offset = exp.x.home.block.offset + 2
    with pytest.raises(InternalError, match="two live blocks overlap"):
        verify(program)


@pytest.mark.parametrize(
    ("op", "inputs", "shape"), [(Reshape(), 1, (5,)), (Crop((2,)), 1, (3,)), (Relu(), 2, (4,))]
)
def test_operands_that_do_not_fit_their_step_are_found(op, inputs, shape):
    x, y = Tensor((4,)), Tensor(shape)
    program = Program(Settings(), {"x": x}, {"y": y}, [Step(op, [x] * inputs, [y])])
    with pytest.raises(InternalError, match="it cannot go from"):
        verify(program)


def misplaced(size, offset):
    return Tensor((size,), place=placed(8).place._replace(offset=offset))


def one_step(op, inputs, y):
    named = {str(index): x for index, x in enumerate(inputs) if x.data is None}
    return Program(Settings(), named, {"y": y}, [Step(op, inputs, [y])])


@pytest.mark.parametrize(
    ("op", "inputs", "y", "fault"),
    [
        (Transpose((1, 0)), [(2, 3)], (3, 2), None),
        (Transpose((1, 0)), [(2, 3)], (2, 3), "cannot go"),
        (Reshape(), [(2, 3)], (6,), None),
        (Reshape(), [(2, 3)], Tensor((9,), dims=Tensor((1,))), None),
        (Crop((0, 2)), [(4, 4)], (3, 3), "cannot go"),
        (Crop((1,)), [(4,)], (3,), None),
        (Relu(), [Tensor((2,), data=np.zeros(2))], (2,), None),
        (Relu(), [misplaced(4, 0)], (2,), None),
        (Relu(), [misplaced(3, 0)], (2,), "is placed as"),
        (Relu(), [misplaced(4, 1)], (2,), "is placed as"),
        (Relu(), [misplaced(4, -1)], (2,), "is placed as"),
        (Crop((-1,)), [(4,)], (3,), "cannot go"),
        (Crop((0, 0)), [(4,)], (3,), "cannot go"),
        (Join(((0,), (2,))), [(2,), (3,)], (5,), None),
        (Join(((0,), (3,))), [(2,), (3,)], (5,), "cannot go"),
        (Join(((0,), (2,))), [(2,), (3,)], (6,), "cannot go"),
        (Join(((0,),)), [(2,), (3,)], (5,), "cannot go"),
        (object(), [(2,)], (2,), None),
        (object(), [(2,), (2,)], (2,), "cannot go"),
        (Relu(), [(0,)], (0,), None),
        (Relu(), [()], (1,), "has shape"),
        (Relu(), [(2, -1)], (1,), "has shape"),
        (Relu(), [Tensor((2,), data=np.zeros(3))], (2,), "holds an array"),
        (Relu(), [Tensor((2,), order=0x21)], (2,), "has the order"),
        (Relu(), [(2,)], Tensor((2,), data=np.zeros(2)), "has a value already"),
    ],
)
def test_each_rule_of_the_verifier(op, inputs, y, fault):
    *inputs, y = (x if isinstance(x, Tensor) else Tensor(x) for x in (*inputs, y))
    with pytest.raises(InternalError, match=fault) if fault else contextlib.nullcontext():
        verify(one_step(op, inputs, y))


def test_the_text_shows_factors_and_sizes():
    x = Tensor((4,), factor=8, dims=Tensor((1,)))
    assert "*8 dims(" in to_text(one_step(Relu(), [x], Tensor((4,))))


def test_the_whole_text():
    def body(out, x):
        out.sources = ("a", "b")
        y = out(Reshape(), slide(out, convolution(groups=2), x))
        return out(Power(scale=2), y, filled(0, 2), scratch=3)

    program = program_of(body)
    program.steps[2].shaves, program.steps[2].injected = 1, Step(Relu(), [placed(2)], [placed(2)])
    window = "Window(kernel=3, stride=1, before=1, after=1, dilation=1)"
    layer = f"Convolution(weights=float32[4,4,3,3], windows=[{window},{window}], groups=2)"
    assert to_text(program).splitlines()[2:] == [
        'input "0" = %0:FP16[1,4,8,8] NCHW',
        f'0 {layer} %0 -> %1:FP16[1,4,8,8] from ["a", "b"]',
        '1 Reshape %1 -> %2:FP16[1,4,8,8] from ["a", "b"]',
        "2 Power(bias=0, scale=2, power=1) %2, %3:FP16[2] constant -> %4:FP16[1,4,8,8] "
        'scratch %5:U8[3] shaves=1 from ["a", "b"]',
        "2+ Relu(has_bias=0, slope=0) %6:FP16[1,1,1,1] NCHW @block0(bss+0)+0 "
        "-> %7:FP16[1,1,1,1] NCHW @block1(bss+0)+0 from []",
        'output "0" = %4',
    ]


@pytest.mark.parametrize("pinned", [False, True])
def test_only_a_loop_may_write_a_tensor_twice(pinned):
    program = one_step(Relu(), [Tensor((2,))], Tensor((2,)))
    program.steps[0].injected = replace(program.steps[0], pinned=pinned)
    with contextlib.nullcontext() if pinned else pytest.raises(InternalError, match="step 0"):
        verify(program)


@pytest.mark.parametrize("distance", [-8, -7, 7, 8])
def test_blocks_may_touch_and_a_dead_one_may_be_reused(distance):
    x, a, b, c = (placed(8) for _ in range(4))
    for tensor, offset in ((a, 100), (b, 100 + distance), (c, 100)):
        tensor.home.block.offset = offset
    steps = [Step(Relu(), [x], [a]), Step(Relu(), [a], [b]), Step(Relu(), [x], [c])]
    program = Program(Settings(), {"x": x}, {}, steps, bss_size=200)
    overlaps = pytest.raises(InternalError, match=r"invalid: step 1 [^;]* overlap")
    with overlaps if abs(distance) < 8 else contextlib.nullcontext():
        verify(program)


def test_five_faults_are_listed():
    outputs = {name: Tensor((1,)) for name in "abcdef"}
    with pytest.raises(InternalError, match='output "e"') as caught:
        verify(Program(Settings(), outputs=outputs))
    assert '"f"' not in str(caught.value)
    with pytest.raises(InternalError, match="the blob is invalid"):
        verify_blob(replace(one_stage(Relu()), shaves=99))
