"""Each limit of the NCE from both sides, as Intel's compiler keeps it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.unit.vpu.handmade import S32, Handmade
from vpu import hardware
from vpu.blob.tensors import NHWC, aligned
from vpu.blob.verify import verify
from vpu.stages import activation
from vpu.stages.nce import HwDescriptor, HwOperation, HwPadding, HwPoolType, HwRelu, MyriadXHwOp

POOL, FUSED = HwOperation.POOL, HwOperation.CONV_POOL
ALIGNED = {"row_alignment": 16}


def layer(x=(1, 4, 8, 8), y=None, kernel=(1, 1), ranges=None, operation=HwOperation.CONV, **more):
    """`ranges` are the first channel and the count of each descriptor. `more` changes the rest."""
    made, is_pool = Handmade(), operation == POOL
    y = y or (x if is_pool else (1, 8, *x[2:]))
    buffers = {"input": made.input(x, **more.pop("x_is", ALIGNED))}
    if not is_pool:
        count = more.pop("weights", aligned(y[1], 8) * x[1] * math.prod(kernel))
        buffers["weights"] = made.constant(np.ones(count))
    buffers |= {k: made.constant(np.ones(more.pop(k))) for k in ("bias", "scale") if k in more}
    buffers["output"] = getattr(made, more.pop("y_in", "scratch"))(y, **more.pop("y_is", ALIGNED))
    indices = {f"{role}_index": index for index, role in enumerate(buffers)}
    first = HwDescriptor(
        operation, mode=4 * is_pool, kernel_y=kernel[0], kernel_x=kernel[1], **indices
    ).replace(**more)
    ranges = [(0, y[0] * y[1])] if ranges is None else ranges
    descriptors = (first.replace(first_channel=a, channel_count=n) for a, n in ranges)
    made.add(MyriadXHwOp(tuple(descriptors)), *buffers.values())
    return made.blob()


def pool(height=8, width=8, **more):
    return layer(**{"x": (1, 1, height, width), "operation": POOL} | more)


def padded(height, rows, columns=32, padding=HwPadding.TOP, **more):
    """A 3x3 pool on lines of 64 bytes."""
    return pool(height, 32, y=(1, 1, rows, columns), kernel=(3, 3), padding=padding, **more)


def fused(height=8, width=8, kernel=(3, 3), padding=HwPadding.ZEROS, **more):
    return layer((1, 4, height, width), None, kernel, operation=FUSED, padding=padding, **more)


AVERAGE = {"pool_type": HwPoolType.AVERAGE, "padding": HwPadding.ZEROS}
BOTH = HwPadding.TOP | HwPadding.LEFT

SOUND = {
    "the largest kernel": lambda: layer((1, 1, 16, 16), kernel=(15, 15), stride=8),
    "three descriptors": lambda: layer(ranges=[(0, 1), (1, 4), (5, 3)]),
    "a bias and a scale": lambda: layer(bias=8, scale=8),
    "256 outputs in mode 0": lambda: layer(y=(1, 256, 1, 1)),
    "16 outputs in mode 4": lambda: layer((1, 16, 1, 1), (1, 16, 1, 1), mode=4),
    "256 weights in a lane": lambda: layer((1, 128, 2, 2), kernel=(2, 2), mode=1),
    "the largest sides": lambda: layer((1, 1, 1, 4096)),
    "the most channels": lambda: layer((1, 2048, 1, 1), mode=3),
    "a wide RGB image": lambda: layer((1, 3, 2, 508)),
    "a wide RGB image in four lanes": lambda: layer((1, 4, 2, 508), mode=2),
    "a clamp": lambda: layer(clamp_max=6.0),
    "a fused pool": fused,
    "a pool with a ReLU": lambda: pool(relu=HwRelu()),
    "a pool of a batch": lambda: pool(x=(2, 4, 8, 8)),
    "a pool of many channels": lambda: pool(
        x=(1, 2064, 4, 16), ranges=[(first, 16) for first in range(0, 2064, 16)]
    ),
    "a pool as high as its kernel": lambda: pool(3, 2, kernel=(3, 3)),
    "a pool on the longest lines": lambda: pool(4, 1024),
    "padding below": lambda: padded(31, 31),
    "padding at the side": lambda: padded(63, 62),
    "padding above alone": lambda: padded(64, 63, 30),
    "an average that leaves the sides alone": lambda: padded(64, 63, 30, **AVERAGE),
    "no padding": lambda: padded(64, 64, padding=None),
}
SIZES = "kernel, stride and pool sizes must be at least 1"
KERNEL = "the kernel is at most 15 on a side, and the stride at most 8"
SIDES = "the limits are 4096 on a side and 2048 channels"
WINDOW = "a pool can be fused only with a padded 3x3 convolution of stride 1"
PADDED = "which is too large for a padded pool"
FAULTY = [
    (lambda: layer(ranges=[]), "the count of descriptors is 0"),
    (lambda: layer(output_index=3), "{'x': 0, 'w': 1, 'y': 3}, for 3 buffers"),
    (lambda: layer(weights_index=-1, bias_index=1), "{'x': 0, 'bias': 1, 'y': 2}, for 3 buffers"),
    (lambda: pool(bias=1), "{'x': 0, 'bias': 1, 'y': 2}, for 3 buffers"),
    (lambda: layer(stride=0), SIZES),
    (lambda: fused(pool_y=0), SIZES),
    (lambda: layer((1, 4, 0, 8), (1, 8, 1, 1)), "x or y is empty"),
    (lambda: layer(y=(1, 8, 0, 8)), "x or y is empty"),
    (lambda: layer(ranges=[(0, 4), (5, 4)]), "of descriptor 1 breaks the sequence"),
    (lambda: layer(ranges=[(0, 0), (0, 8)]), "of descriptor 0 breaks the sequence"),
    (lambda: layer(ranges=[(0, 7)]), "channel_count covers 7 channels, but y has 8"),
    (lambda: pool(y=(1, 2, 8, 8)), "x and y differ in channels"),
    (lambda: layer((2, 4, 8, 8)), "a convolution takes one image, but x or y has a batch"),
    (lambda: layer(y=(2, 4, 8, 8)), "a convolution takes one image, but x or y has a batch"),
    (lambda: layer(weights=33), "w has 33 values; the kernel and channels need 32"),
    (lambda: layer(bias=7), "bias has 7 values for 8 channels"),
    (lambda: layer(bias=8, scale=7), "scale has 7 values for 8 channels"),
    (lambda: layer(y_is={"order": NHWC}), "NHWC, but the NCE takes only planar images"),
    (lambda: layer((1, 4, 8, 4), x_is={}), "rows must be dense and 16-byte aligned"),
    (lambda: layer(y_in="output"), "the NCE cannot write a network output"),
    (lambda: layer(kernel=(1, 16)), KERNEL),
    (lambda: layer(kernel=(16, 1)), KERNEL),
    (lambda: layer(stride=9), KERNEL),
    (lambda: layer(mode=-1), "mode is -1, outside 0 to 4"),
    (lambda: layer(mode=5), "mode is 5, outside 0 to 4"),
    (
        lambda: layer(y=(1, 258, 1, 1), ranges=[(0, 1), (1, 257)]),
        "a descriptor has 257 channels, but mode 0 allows 256",
    ),
    (lambda: layer((1, 257, 1, 1)), "each lane would hold 257 weights, over the limit of 256"),
    (lambda: layer((1, 1, 1, 4097)), SIDES),
    (lambda: layer((1, 1, 4097, 1)), SIDES),
    (lambda: layer((1, 2064, 1, 1), mode=4), SIDES),
    (lambda: fused(pool_x=3), "a fused pool must be 2 by 2"),
    (lambda: fused(kernel=(3, 1)), WINDOW),
    (lambda: fused(stride=2), WINDOW),
    (lambda: fused(padding=None), WINDOW),
    (lambda: fused(7), "rows that are short enough for the channels"),
    (lambda: pool(mode=3), "mode is 3, but a pool runs in mode 4"),
    (lambda: pool(clamp_max=6.0), "only a plain ReLU may follow a pool"),
    (lambda: pool(relu=HwRelu(0, 1, 10)), "only a plain ReLU may follow a pool"),
    (lambda: pool(2, kernel=(3, 1)), "which is lower than the pool's kernel of 3"),
    (lambda: pool(4, 1025), "do not fit the NCE's line memory"),
    (lambda: padded(32, 32, 30), PADDED),
    (lambda: padded(64, 63, 31), PADDED),
    (lambda: padded(64, 63, 30, BOTH), PADDED),
    (lambda: padded(64, 63, 31, **AVERAGE), PADDED),
    (lambda: padded(64, 32, 16, stride=2), PADDED),
    (lambda: padded(32, 16, 15, HwPadding.BOTTOM, stride=2), PADDED),
]


@pytest.mark.parametrize("name", SOUND)
def test_a_layer_at_a_limit_is_sound(name):
    assert verify(SOUND[name]()) == ([], [])


@pytest.mark.parametrize(("blob", "cause"), FAULTY)
def test_a_layer_past_a_limit_has_that_one_fault(blob, cause):
    (fault,) = verify(blob()).faults
    assert fault.message.endswith(cause)


def test_the_nce_takes_no_integers():
    assert verify(layer(y_is={"dtype": S32})).faults[0].message == "y must be FP16"


def with_second(blob, **changes):
    (record,) = blob.records
    first, second = record.stage.descriptors
    stage = MyriadXHwOp((first, second.replace(**changes)))
    return replace(blob, records=(replace(record, stage=stage),))


def test_descriptors_differ_only_in_their_channels():
    blob = layer(ranges=[(0, 4), (4, 4)])
    (fault,) = verify(with_second(blob, stride=2)).faults
    assert fault.message == "descriptor 1 differs from the first in more than its channels"
    assert not verify(with_second(blob, operation=HwOperation.FC)).faults


@pytest.mark.parametrize(
    ("blob", "warning"),
    [
        (lambda: layer(operation=HwOperation.FC), "the NCE's FC operation or reuse flags"),
        (lambda: layer(reuse_data=True), "the NCE's FC operation or reuse flags"),
        (lambda: layer(reuse_weights=True), "the NCE's FC operation or reuse flags"),
        (lambda: pool(pool_type=HwPoolType.AVERAGE), "the NCE fails or hangs on this pool"),
        (lambda: pool(214, 382, kernel=(2, 2), stride=2), "the NCE fails or hangs on this pool"),
    ],
)
def test_what_may_hang_the_nce_is_a_warning(blob, warning):
    faults, (found,) = verify(blob())
    assert (faults, found.message.endswith(warning)) == ([], True)


def test_weights_that_a_stage_computes_are_a_warning():
    made = Handmade()
    x, w = made.input((1, 4, 8, 8)), made.scratch((32,))
    made.add(activation.Exp(), made.constant(np.ones(32)), w)
    made.add(layer().records[0].stage, x, w, made.scratch((1, 8, 8, 8)))
    faults, (found,) = verify(made.blob())
    assert (faults, found.message.endswith("weights that are computed at run time")) == ([], True)


@pytest.mark.parametrize(("weight", "is_fault"), [(0, False), (1, True)])
def test_a_spare_channel_may_be_unwritten_only_if_its_weights_are_zero(weight, is_fault):
    made, weights = Handmade(), np.ones((8, 4, 2, 2))
    weights[:, 3], weights[7, 3, 1, 1] = 0, weight
    image, x = made.input((1, 3, 8, 8)), made.scratch((1, 4, 8, 8))
    made.add(activation.Exp(), image, replace(x, descriptor=image.descriptor))
    made.nce_conv(x, weights, made.on_chip((1, 8, 7, 7)))
    assert bool(verify(made.blob()).faults) == is_fault


@pytest.mark.parametrize(
    ("fits", "too_much"),
    [
        ((64, 9, 168, 3, 1), (64, 9, 169, 3, 1)),
        ((64, 5, 169, 3, 1), (64, 6, 169, 3, 1)),
        ((64, 9, 168, 2, 2), (64, 9, 168, 3, 2)),
        ((1170, 9, 8, 3, 1), (1171, 9, 8, 3, 1)),
        ((682, 9, 9, 3, 1), (683, 9, 9, 3, 1)),
        ((1024, 4, 16, 3, 1), (1025, 4, 16, 3, 1)),
    ],
)
def test_the_line_memory_holds_the_rows_of_a_window_and_a_few_more(fits, too_much):
    assert (hardware.lines_fit(*fits), hardware.lines_fit(*too_much)) == (True, False)


def test_the_chip_fails_on_wide_and_low_images():
    sizes = [(height, width) for height in (1, 2, 63, 64) for width in (507, 508)]
    assert [size for size in sizes if hardware.convolution_fails(*size)] == [(2, 508), (63, 508)]


@pytest.mark.parametrize(
    ("fewest", "most", "widest"),
    [
        (1, 16, 2048),
        (17, 32, 288),
        (33, 48, 192),
        (49, 64, 144),
        (65, 80, 112),
        (81, 96, 96),
        (97, 112, 80),
        (113, 128, 72),
        (129, 2048, 4096),
    ],
)
def test_more_channels_allow_a_fused_pool_only_on_narrower_tiles(fewest, most, widest):
    for channels in (fewest, most):
        widths = 4, 8, 10, widest, widest + 4
        assert [w for w in widths if hardware.fused_pool_fits(channels, 6, w)] == [8, widest]
        assert [h for h in range(9) if hardware.fused_pool_fits(channels, h, 8)] == [6, 8]


def test_the_pools_that_intel_keeps_off_the_nce():
    def failing(average, size):
        windows = [(side, stride) for side in range(1, 7) for stride in range(1, 5)]
        return [(k, s) for k, s in windows if hardware.pool_fails(average, (k, k), s, size)]

    assert failing(True, (8, 8)) == [(1, 1), (1, 2), (1, 3), (1, 4), (3, 2), (5, 3)]
    assert [failing(False, size) for size in ((7, 9), (214, 382))] == [[(2, 1)], [(2, 2)]]
    assert not any(failing(False, size) for size in ((7, 8), (8, 7), (382, 214)))


def test_a_tile_takes_half_of_the_slices_and_half_a_slice():
    assert [hardware.tile_limit(slices) >> 10 for slices in (1, 8, 9, 19)] == [64, 576, 576, 1216]


@pytest.mark.parametrize(
    ("boxes", "shaves", "size"),
    [(3510, 1, 0), (3511, 1, 196_872), (3511, 2, 0), (12_799, 16, 0), (12_800, 16, 717_056)],
)
def test_nms_needs_ddr_only_if_its_arrays_outgrow_the_slices(boxes, shaves, size):
    assert hardware.nms_scratch(boxes, shaves) == size
