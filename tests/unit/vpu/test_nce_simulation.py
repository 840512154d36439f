"""The simulator's NCE: its roundings, the channels that it skips, and what it refuses."""

import dataclasses

import numpy as np
import pytest

import vpu
from mo.errors import ModelError
from tests.unit.vpu.handmade import S32, Handmade
from vpu.sim import operand
from vpu.sim.kernels import nce as kernel
from vpu.stages import movement, nce


def convolved(x, weights, bias=0, scale=1, **silicon):
    """Of one pixel."""
    made, (outputs, inputs) = Handmade(), np.shape(weights)
    indices = {"weights_index": 1, "bias_index": 2, "scale_index": 3, "output_index": 4}
    descriptor = nce.HwDescriptor(nce.HwOperation.CONV, channel_count=outputs, **indices)
    constants = np.pad(weights, [(0, 8 - outputs), (0, 0)]).T, [bias] * 8, [scale] * 8
    image, y = made.constant(np.reshape(x, (1, inputs, 1, 1))), made.output((1, outputs, 1, 1))
    made.add(nce.MyriadXHwOp((descriptor,)), image, *map(made.constant, constants), y)
    return vpu.Simulator(made.blob(), vpu.Silicon(**silicon)).run({})["y"].ravel().tolist()


@pytest.mark.parametrize(
    ("silicon", "result"),
    [
        # From 2048 on, FP16 steps by 2. The sum is 2051.5, and the bias makes it 2053.
        ({}, 1540),
        ({"narrow_early": True}, 1539),
        ({"truncate": True}, 1538),
        ({"truncate": True, "narrow_early": True}, 1537),
    ],
)
def test_where_a_sum_is_rounded(silicon, result):
    assert convolved([1, 1], [[2048, 3.5]], 1.5, 0.75, **silicon) == [result]


@pytest.mark.parametrize(
    ("x", "weights", "silicon", "results"),
    [
        ([1, np.nan, 2], [[1, 0, 2]], {}, [5]),
        ([np.nan, 1, 2, np.nan], [[0, 1, 2, 0]], {}, [5]),
        ([np.nan], [[0], [0]], {}, [0, 0]),
        ([np.inf, 3], [[1, 0], [0, 2]], {}, [np.inf, 6]),  # a depthwise layer
        ([2**-15], [[1024]], {}, [2**-5]),
        ([2**-15], [[1024]], {"flush_subnormals": True}, [0]),
        ([256], [[256]], {"saturate": True}, [65504]),
        ([2**-8], [[2**-8]], {"flush_subnormals": True}, [0]),
    ],
)
def test_which_values_enter_a_sum(x, weights, silicon, results):
    assert convolved(x, weights, **silicon) == results


def pool(x, y, kind=nce.HwPoolType.MAX, side=2, change=lambda made, x: x):
    made = Handmade()
    descriptor = nce.HwDescriptor(
        nce.HwOperation.POOL, kind, channel_count=y[0] * y[1], kernel_x=side, kernel_y=side
    )
    image = made.constant(np.arange(np.prod(x)).reshape(x))
    made.add(nce.MyriadXHwOp((descriptor,)), change(made, image), made.output(y))
    return made.blob()


def of_run_time_size(made, x):
    return dataclasses.replace(x, dims_address=made.scratch((4,), S32).address)


SQUARE, PIXEL = (1, 1, 2, 2), (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("blob", "cause"),
    [
        (pool(SQUARE, (1, 1, 1, 2)), "too large for a pool with no padding"),
        (pool(SQUARE, PIXEL, change=lambda made, x: made.input(SQUARE, S32)), "x must be FP16"),
        (pool(SQUARE, PIXEL, change=of_run_time_size), "x must have a fixed shape"),
        (pool(SQUARE, PIXEL, side=0), "must be at least 1"),
    ],
)
def test_a_pool_whose_buffers_do_not_fit(blob, cause):
    with pytest.raises(ModelError, match=cause):
        vpu.Simulator(blob)


def test_a_pools_batch_and_weights_are_limited(monkeypatch):
    monkeypatch.setattr(kernel, "MAX_CHANNELS", 2)
    two = pool((2, 1, 2, 2), (2, 1, 1, 1), nce.HwPoolType.AVERAGE)
    assert vpu.Simulator(two).run({})["y"].ravel().tolist() == [1.5, 5.5]
    with pytest.raises(ModelError, match="a batch of over 2"):
        vpu.Simulator(pool((3, 1, 2, 2), (3, 1, 1, 1)))
    monkeypatch.setattr(operand, "MAX_ELEMENTS", 7)
    with pytest.raises(ModelError, match="the pool's weights"):
        vpu.Simulator(two)


@pytest.mark.parametrize(
    ("operation", "cause"),
    [(nce.HwOperation.CONV, "w must be a constant"), (nce.HwOperation.FC, "FC operation")],
)
def test_only_a_convolution_with_constant_weights_is_known(operation, cause):
    made = Handmade()
    stage = nce.MyriadXHwOp((nce.HwDescriptor(operation, weights_index=1, output_index=2),))
    made.add(stage, made.input(PIXEL), made.input((8,), name="w"), made.output(PIXEL))
    with pytest.raises(ModelError, match=cause):
        vpu.Simulator(made.blob())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reuse_data": True}, "reuse_data"),
        ({"reuse_weights": True}, "reuse_weights"),
        ({"padding": nce.HwPadding.TOP}, "repeated-edge"),
        ({"relu": nce.HwRelu(threshold=1)}, "threshold"),
        ({"stride": 2}, "steps|stride"),
    ],
)
def test_the_nce_is_refused_where_its_effect_is_not_known(change, cause):
    made, shape = Handmade(), (1, 1, 1, 8)
    x, y = made.on_chip(shape), made.on_chip(shape)
    made.add(movement.Copy(), made.input(shape), x)
    made.nce_conv(x, np.ones((1, 1, 1, 1)), y, **change)
    made.add(movement.Copy(), y, made.output(shape))
    with pytest.raises(ModelError, match=cause):
        vpu.Simulator(made.blob())
