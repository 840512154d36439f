"""The compiler's smaller passes, each by itself: order, batches, splits and software stages."""

import numpy as np
import pytest

from mo.errors import ModelError, TooLarge
from tests.unit.vpu.programs import (
    IMAGE,
    SAME,
    after,
    convolution,
    filled,
    one_layer,
    planar,
    pooling,
    program_of,
    slide,
)
from vpu.blob import DataType
from vpu.compiler import sequencer
from vpu.compiler.batch import move_batch_to_header, unroll_batches
from vpu.compiler.layers import Dense, Window
from vpu.compiler.program import Reshape, Step, Tensor, constant
from vpu.compiler.scales import check, propagate, propagate_scales
from vpu.compiler.schedule import deliver_outputs_early, order_branches, remove_dead_steps
from vpu.compiler.sequencer import Sequencer, expand, integers
from vpu.compiler.software import choose_software_stages
from vpu.compiler.split import split_groups
from vpu.stages import activation as act
from vpu.stages.elementwise import Sum
from vpu.stages.movement import Gather, Margin, Pad, Tile
from vpu.stages.normalization import GRN, ReduceMax
from vpu.stages.sequence import LoopEnd, LoopStart

ONE, DENSE = Window(1), Dense(weights=np.ones((2, 2)))


def branches(first):
    def body(out, x):
        root = out(first, x)
        a, b = out(act.Relu(), root), out(act.Exp(), root)
        return [out(act.Tanh(), a), out(act.Log(), b)]

    return body


@pytest.mark.parametrize(
    ("first", "hw", "change", "is_reordered"),
    [
        (act.Floor(), True, {}, True),
        (DENSE, False, {}, True),
        (DENSE, True, {}, False),
        (act.Floor(), True, {"pinned": True}, False),
        (act.Floor(), True, {"scratch": Tensor((1,), dims=Tensor((1,)))}, False),
    ],
)
def test_each_branch_runs_to_its_end_unless_the_order_matters(first, hw, change, is_reordered):
    program = program_of(branches(first), hw=hw)
    for name, value in change.items():
        setattr(program.steps[0], name, value)
    rest = after(program, order_branches).partition(" ")[2]
    assert rest == ("Exp Log Relu Tanh" if is_reordered else "Relu Exp Tanh Log")


def test_an_output_is_written_at_once_but_not_inside_a_loop():
    def body(out, x):
        before = out(act.Floor(), x)
        inside = out(act.Exp(), out(LoopStart(3, 0, ()), before))
        behind = out(act.Log(), out(LoopEnd(3, ()), inside))
        out(act.Erf(), behind)
        return [out(act.Relu(), before), out(act.Tanh(), inside), out(act.Mish(), behind)]

    steps = after(program_of(body), deliver_outputs_early)
    assert steps == "Floor Relu LoopStart Exp LoopEnd Log Mish Erf Tanh"


def test_a_step_that_only_gives_dims_is_not_dead():
    def body(out, x):
        dims, _, y = out(act.Floor(), x), out(act.Exp(), x), out(act.Relu(), x)
        y.dims = dims
        return y

    assert after(program_of(body), remove_dead_steps) == "Floor Relu"


def flat(out, x, *shape):
    return out(Reshape(), x, shape=shape)


def padded(out, x, axis):
    return out(Pad((Margin(),) * 4), x, shape=sequencer.with_size(x.shape, axis, 9))


@pytest.mark.parametrize(
    ("body", "is_in_header"),
    [
        (lambda out, x: out(Sum(), x, x), True),
        (lambda out, x: out(Sum(), filled(1, 1, 2, 1, 1), x, shape=x.shape), True),
        (lambda out, x: out(Sum(), x, filled(1, 2, 1, 1, 1)), False),
        (lambda out, x: out(act.Relu(), filled(1, *x.shape)), False),
        (lambda out, x: out.concat([x, x], 1), True),
        (lambda out, x: out.concat([x, filled(1, *x.shape)], 1), False),
        (lambda out, x: out.transpose(x, (0, 2, 1, 3)), True),
        (lambda out, x: out.transpose(x, (1, 0, 2, 3)), False),
        (lambda out, x: out(Tile(1, 1), x), True),
        (lambda out, x: out(Tile(0, 1), x), False),
        (lambda out, x: out(ReduceMax(True), x, integers([1])), True),
        (lambda out, x: out(ReduceMax(True), x, integers([1, 0])), False),
        (lambda out, x: out(DENSE, flat(out, x, 2, 2)), True),
        (lambda out, x: out(DENSE, flat(out, x, 2), shape=(2, 1)), False),
        (lambda out, x: out(DENSE, flat(out, x, 2, 1), shape=(2,)), False),
        (lambda out, x: out(act.Relu(), flat(out, x, 2, 2, 1)), True),
        (lambda out, x: out(act.Bias(), flat(out, x, 2, 2), filled(1, 2)), True),
        (lambda out, x: out(act.Bias(), x, filled(1, 2)), True),
        (lambda out, x: out(act.Bias(), flat(out, x, 2, 2, 1), filled(1, 2)), False),
        (lambda out, x: out(act.Bias(), flat(out, x, 2), filled(1, 2)), False),
        (lambda out, x: out(GRN(0), x), True),
        (lambda out, x: out(GRN(0), flat(out, x, 2, 2, 1)), False),
        (lambda out, x: out(Gather(1), x, integers([0, 1])), False),
        (lambda out, x: padded(out, x, 1), True),
        (lambda out, x: padded(out, x, 0), False),
    ],
)
def test_a_batch_goes_to_the_header_if_each_step_keeps_its_items_apart(body, is_in_header):
    move_batch_to_header(program := program_of(body, (2, 2, 1, 1)))
    assert (program.batch, program.inputs["0"].shape[0]) == ((2, 1) if is_in_header else (1, 2))


@pytest.mark.parametrize(
    ("shapes", "batch"),
    [
        ([(3, 1, 1)], 1),
        ([(3, 1, 1, 1, 1)], 3),
        ([(3, 1, 1, 1, 1, 1)], 1),
        ([(3,), (3, 1, 1, 1)], 3),
        ([(3, 1, 1, 1), (2,)], 1),
    ],
)
def test_an_image_names_the_batch_and_every_input_must_have_it(shapes, batch):
    program = program_of(lambda out, x, *unused: out(act.Convert(has_batch=False), x), *shapes)
    move_batch_to_header(program)
    assert (program.batch, program.steps[0].op.has_batch) == (batch, batch > 1)


@pytest.mark.parametrize(
    ("op", "shape", "steps"),
    [
        (GRN(0), (2, 1, 1, 1), "Crop GRN Crop GRN Join"),
        (convolution(), (2, 1, 1, 1, 1), "Crop Convolution Crop Convolution Join"),
        (GRN(0), (1, 2, 1, 1), "GRN"),
        (GRN(0), (2, 1, 1), "GRN"),
        (pooling(), (2, 1, 1, 1), "Pooling"),
    ],
)
def test_a_stage_for_one_image_is_repeated(op, shape, steps):
    assert after(program_of(lambda out, x: out(op, x), shape), unroll_batches) == steps


@pytest.mark.parametrize(
    ("groups", "inputs", "hw", "parts"),
    [
        (1, 40, True, [40]),
        (3, 1, True, [3]),
        (2, 40, True, [40, 40]),
        (5, 8, True, [32, 8]),
        (3, 11, True, [22, 11]),
        (2, 2, False, [2, 2]),
    ],
)
def test_groups_are_taken_32_channels_at_a_time(groups, inputs, hw, parts):
    layer = convolution(ONE, None, (groups, inputs), groups=groups)
    split_groups(program := one_layer(layer, (1, groups * inputs, 1, 1), hw=hw))
    assert [step.x.shape[1] for step in program.steps if hasattr(step.op, "groups")] == parts


@pytest.mark.parametrize(
    ("activation", "width", "hw", "is_last"),
    [
        (act.Clamp(1, 2), 19_999, True, True),
        (act.Clamp(1, 2), 20_000, True, False),
        (act.Clamp(1, 2), 1, False, False),
        (act.Relu(), 1, True, False),
    ],
)
def test_small_groups_share_an_activation_that_the_nce_lacks(activation, width, hw, is_last):
    layer = convolution(ONE, None, (4, 16), groups=4, activation=activation)
    steps = after(program := one_layer(layer, (1, 64, 1, width), hw=hw), split_groups)
    assert steps.endswith("Join Clamp" if is_last else "Join")
    assert program.steps[1].op.activation is (None if is_last else activation)


def wide(rows, columns=None, inputs=20):
    return convolution(rows, columns, (100, inputs))


@pytest.mark.parametrize(
    ("layer", "size", "steps"),
    [
        (wide(ONE), (1, 1), "FC"),
        (wide(ONE), (2, 1), "Conv"),
        (wide(Window(1, 2)), (2, 1), "Conv"),
        (wide(Window(1, 1, 0, 1), ONE), (1, 1), "Conv"),
        (wide(Window(1, 2, 1), ONE), (1, 1), "Conv"),
        (wide(ONE, Window(1, 2, 1)), (1, 1), "Conv"),
        (wide(Window(1, dilation=2)), (2, 2), "Im2ColConvolution"),
        (wide(SAME, inputs=4), (4, 4), "Conv"),
        (wide(SAME, inputs=3), (4, 4), "Im2ColConvolution"),
        (wide(SAME, inputs=2), (4, 4), "Conv"),
        (wide(SAME, ONE), (4, 4), "Im2ColConvolution"),
        (convolution(channels=(2, 1), groups=2), (4, 4), "DepthConv"),
        (convolution(channels=(1, 1)), (4, 4), "Conv"),
        (pooling(Window(4)), (4, 4), "GlobalMaxPool"),
        (pooling(Window(5, 3, 1, 1)), (4, 4), "GlobalMaxPool"),
        (pooling(Window(4, 3, 1), Window(4)), (4, 4), "MaxPool"),
        (pooling(Window(4, 4)), (4, 5), "MaxPool"),
        (pooling(Window(4), average=True), (4, 4), "ReduceMean"),
        (pooling(Window(5, 1, 1), average=True), (4, 4), "AvgPool"),
        (pooling(Window(5, 1, 1), average=True, exclude_pad=True), (4, 4), "ReduceMean"),
    ],
)
def test_the_stage_that_a_layer_gets_on_the_shaves(layer, size, steps):
    channels = layer.groups * layer.weights.shape[1] if hasattr(layer, "groups") else 1
    assert after(one_layer(layer, (1, channels, *size), hw=False), choose_software_stages) == steps


def test_the_columns_of_a_convolution_get_their_scratch():
    choose_software_stages(program := one_layer(wide(SAME, inputs=3), (1, 3, 4, 5), hw=False))
    assert program.steps[0].scratch.shape == (4 * 5 * 3 * 9 * 2 + 64,)


def test_views_of_constants_and_views_that_change_nothing_cost_no_step():
    out, x, values = Sequencer(), planar((2, 3)), np.arange(6).reshape(2, 3)
    assert out.reshape(x, (2, 3)) is out.transpose(x, (0, 1)) is out.crop(x, (0, 0), (2, 3)) is x
    turned = out.transpose(out.reshape(constant(values), (3, 2)), (1, 0))
    assert out.part(turned, 1, 1, 2).content.tolist() == [[2, 4], [3, 5]]
    assert out.steps == []


def test_a_result_has_run_time_dims_only_if_it_keeps_the_shape():
    out, x = Sequencer(), Tensor((2,), dims=Tensor((1,)))
    assert (out(act.Relu(), x).dims, out(act.Relu(), x, shape=(2,)).dims) == (x.dims, None)


def test_the_number_of_steps_is_limited(monkeypatch):
    monkeypatch.setattr(sequencer, "MAX_NODES", 2)
    out = Sequencer()
    y = out(act.Relu(), out(act.Relu(), planar((1,))))
    with pytest.raises(TooLarge, match="over 2 stages"):
        out(act.Relu(), y)


@pytest.mark.parametrize(
    ("expansion", "steps"),
    [
        (lambda out, x: out(act.Exp(), x), "Floor Exp"),
        (lambda out, x: x, "Floor Reshape"),
        (lambda out, x: [out(act.Exp(), x), out(act.Log(), x)][0], "Floor Exp Log Reshape"),
    ],
)
def test_an_expansion_writes_the_output_of_the_step_that_it_replaces(expansion, steps):
    program = program_of(lambda out, x: out(act.Relu(), out(act.Floor(), x)))
    expand(program, lambda out, step: expansion(out, step.x) if step.op == act.Relu() else None)
    assert (after(program), program.steps[-1].y) == (steps, program.outputs["0"])


def test_only_an_fp32_input_that_shrinks_is_scaled_by_its_convert():
    def takes(dtype, multiplier):
        return check(Step(act.Convert(), [Tensor((1,), dtype)], [Tensor((1,))]), multiplier)

    assert [takes(DataType.FP32, factor) for factor in (0.5, 1, 1.5)] == [True, False, False]
    assert not takes(DataType.U8, 0.5)


def test_constants_alone_carry_no_factor_and_a_bias_follows_its_layer():
    assert propagate(Step(Sum(), [filled(1, 1)] * 2, [Tensor((1,))])) == [1, 1]
    step = Step(convolution(bias=np.ones(4)), [Tensor(IMAGE, factor=4)], [Tensor(IMAGE)])
    assert (propagate(step), step.op.bias.tolist()) == ([4], [4] * 4)


def test_only_a_float_variable_can_be_scaled():
    def body(out, x):
        weights, indices = filled(1, 1), integers([0])
        indices.data, indices.names, weights.names = None, ("i",), ("w",)
        return out(Gather(0), weights, indices)

    for name in "iw":
        with pytest.raises(ModelError, match="tensor to scale"):
            propagate_scales(program_of(body, scales={name: 2}))


def test_a_layer_takes_a_requested_factor_into_its_weights():
    def body(out, x):
        x.names = ("x",)
        return out(act.Tanh(), slide(out, convolution(), x))

    program = program_of(body, scales={"x": 2})
    assert after(program, propagate_scales) == "Convolution Power Tanh"
    assert (program.steps[0].op.weights.max(), program.steps[1].op.scale) == (2, 0.5)
