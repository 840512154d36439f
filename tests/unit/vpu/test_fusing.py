"""Which neighbouring steps the compiler merges, and what the merged step computes."""

import numpy as np
import pytest

from tests.unit.vpu.programs import (
    HALVING,
    IMAGE,
    SAME,
    after,
    convolution,
    filled,
    pooling,
    program_of,
    slide,
)
from vpu.blob.tensors import AXIS_C, memory_axes, order_labels, planar_order
from vpu.compiler.fuse import channel_axis, fuse
from vpu.compiler.layers import Dense, Layer, Window
from vpu.compiler.program import S32, constant
from vpu.stages.activation import Bias, Clamp, LeakyRelu, Power, Relu, Scale
from vpu.stages.convolution import ConvND
from vpu.stages.elementwise import PostOperation, Prod, Sum
from vpu.stages.normalization import Normalize

PER_CHANNEL = np.array([1.0, 2, 3, 4])


def sequence(*parts, shape=IMAGE, **settings):
    """Each part is a layer, a stage, or a stage with its constants."""

    def body(out, x):
        for op, *constants in (part if isinstance(part, tuple) else (part,) for part in parts):
            slides = isinstance(op, Layer) and not isinstance(op, Dense)
            x = slide(out, op, x) if slides else out(op, x, *map(constant, constants))
        return x

    return program_of(body, shape, **settings)


def merged(*parts, **options):
    fuse(program := sequence(*parts, **options))
    return program.steps[0] if len(program.steps) == 1 else None


@pytest.mark.parametrize("rank", range(1, 9))
def test_constants_run_along_the_axis_that_a_blob_labels_c(rank):
    order = planar_order(rank)
    assert order_labels(order)[memory_axes(order)[channel_axis(rank)]] == AXIS_C


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ([(Scale(), PER_CHANNEL), (Bias(), PER_CHANNEL)], "ScaleShift"),
        ([(Bias(), PER_CHANNEL), Relu()], "BiasRelu"),
        ([(Bias(), PER_CHANNEL), LeakyRelu(slope=0.5)], "BiasLeakyRelu"),
        ([(ConvND((), (), (), ()), PER_CHANNEL), *[(Bias(), PER_CHANNEL)] * 2], "ConvND Bias"),
        ([(Normalize(True, True, 0), np.ones(1)), (Scale(), PER_CHANNEL)], "Normalize Scale"),
        ([Power(power=2), Power(scale=2)], "Power Power"),
        ([Power(scale=1e19), Power(scale=1e19)], "Power"),
        ([Power(scale=1e20), Power(scale=1e20)], "Power Power"),
        ([Power(bias=-1e20), Power(scale=1e20)], "Power Power"),
        ([(Sum(), PER_CHANNEL), Relu(), Clamp(0, 1)], "Sum Clamp"),
        ([convolution(), Relu(), Clamp(0, 1)], "Convolution Clamp"),
        ([convolution(), Relu(), Power(scale=-1)], "Convolution Power"),
        ([convolution(), pooling(), Power(scale=-1)], "Convolution Power"),
        ([convolution(), pooling(), pooling()], "Convolution Pooling"),
        ([convolution(), Power(power=2)], "Convolution Power"),
        ([pooling(), Relu()], "Pooling"),
        ([pooling(), Power(scale=2)], "Pooling Power"),
        ([pooling(), pooling()], "Pooling Pooling"),
    ],
)
def test_the_pairs_that_merge(parts, steps):
    assert after(sequence(*parts), fuse) == steps


def test_a_result_with_two_readers_or_of_integers_keeps_its_step():
    def twice(out, x):
        y = out(Sum(), x, x)
        return [out(Relu(), y), out(Clamp(0, 1), y)]

    assert after(program_of(twice), fuse) == "Sum Relu Clamp"
    integers = program_of(lambda out, x: out(Clamp(0, 1), out(Sum(), x, x, dtype=S32)))
    assert after(integers, fuse) == "Sum Clamp"


def test_a_scale_joins_the_factors_of_a_normalisation():
    step = merged((Normalize(False, True, 0), np.array([2.0])), (Scale(), PER_CHANNEL))
    assert (step.op.channel_shared, step.inputs[1].content.tolist()) == (False, [2, 4, 6, 8])


@pytest.mark.parametrize(
    ("layer", "pool", "options", "is_one"),
    [
        (convolution(), pooling(), {}, True),
        (convolution(activation=Relu()), pooling(), {"shape": (1, 3, 4, 12)}, True),
        (convolution(), pooling(), {"hw": False}, False),
        (convolution(), pooling(), {"shape": (1, 4, 6, 8)}, False),
        (convolution(), pooling(), {"shape": (1, 4, 8, 6)}, False),
        (convolution(), pooling(average=True), {}, False),
        (convolution(), pooling(HALVING, Window(2)), {}, False),
        (convolution(SAME, Window(1)), pooling(), {}, False),
        (convolution(groups=2), pooling(), {}, False),
        (convolution(transposed=True), pooling(), {}, False),
    ],
)
def test_only_a_plain_3x3_convolution_takes_a_2x2_maximum(layer, pool, options, is_one):
    step = merged(layer, pool, **options)
    assert bool(step and step.op.pooled) == is_one


def along(axis, rank=4):
    return PER_CHANNEL.reshape([4 if each == axis else 1 for each in range(rank)])


@pytest.mark.parametrize(
    ("tail", "weights", "bias"),
    [
        (Power(3, 2), [2] * 4, [5] * 4),
        (Power(-1), [1] * 4, None),
        ((Bias(), PER_CHANNEL), [1] * 4, [2, 3, 4, 5]),
        ((Sum(), along(1)), [1] * 4, [2, 3, 4, 5]),
        ((Scale(), PER_CHANNEL), [1, 2, 3, 4], [1, 2, 3, 4]),
        ((Prod(), along(1)), [1, 2, 3, 4], [1, 2, 3, 4]),
        (Power(scale=2**-20), [2**-20] * 4, [2**-20] * 4),
        (Power(scale=-(2**28)), [-(2**28)] * 4, [-(2**28)] * 4),
    ],
)
def test_a_scale_or_a_shift_goes_into_the_weights_and_the_bias(tail, weights, bias):
    layer = merged(convolution(bias=np.ones(4)), tail).op
    assert (layer.weights == np.reshape(weights, (4, 1, 1, 1))).all()
    assert (layer.bias if layer.bias is None else layer.bias.tolist()) == bias


@pytest.mark.parametrize(
    "tail",
    [
        Power(scale=0.99 * 2**-20),
        Power(scale=1.01 * 2**28),
        Power(bias=np.inf),
        (Scale(), np.array([1, 1, 1, np.nan])),
        (Sum(), along(2)),
        (Sum(post_operation=PostOperation.RELU), along(1)),
    ],
)
def test_what_the_weights_cannot_hold_stays_a_stage(tail):
    assert merged(convolution(), tail, shape=(1, 4, 4, 4)) is None


def test_a_shift_joins_a_layer_whatever_its_weights_are():
    assert merged(Dense(weights=np.zeros((4, 4))), Power(bias=1), shape=(1, 4))


def test_a_dense_layer_has_its_channels_last():
    layer, shape = Dense(weights=np.ones((4, 4))), (4, 4, 4)
    assert merged(layer, (Sum(), along(2, 3)), shape=shape).op.bias.tolist() == [1, 2, 3, 4]
    assert merged(layer, (Sum(), along(1, 3)), shape=shape) is None
    assert merged(layer, (Bias(), PER_CHANNEL), shape=shape) is None


def test_a_sum_that_broadcasts_or_takes_a_variable_is_no_bias():
    def grown(out, x):
        return out(Sum(), slide(out, convolution(), x), filled(1, 1, 1, 1, 1), shape=(2, 4, 8, 8))

    for body in (grown, lambda out, x: out(Sum(), slide(out, convolution(), x), x)):
        assert after(program_of(body), fuse) == "Convolution Sum"


@pytest.mark.parametrize(
    ("scale", "folds"),
    [
        ([0.5, -1, 0.5, 1], True),
        ([0.49, 1, 1], False),
        ([1.01] * 3, False),
        ([1.01 * 2**-20] * 3, True),
        ([2**-20] * 3, False),
        ([0.5] * 5, False),
    ],
)
def test_an_even_scale_that_shrinks_an_image_goes_into_the_first_layer(scale, folds):
    layer = convolution(channels=(2, len(scale)))
    step = merged((Scale(), np.array(scale)), layer, shape=(1, len(scale), 8, 8))
    assert bool(step) == folds
    if folds:
        assert (step.op.weights == np.float32(scale)[:, None, None]).all()


def test_a_shift_or_groups_keep_the_scale_of_an_image_apart():
    assert merged(Power(scale=0.5), convolution())
    assert not merged(Power(1, 0.5), convolution())
    assert not merged(Power(scale=0.5), convolution(channels=(4, 2), groups=2))
