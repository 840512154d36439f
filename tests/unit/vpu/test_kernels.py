"""Parameters that Intel's compiler never emits, so that no blob of its can judge them.

The expected values are worked out from the specifications of the OpenVINO operations.
"""

import numpy as np
import pytest

import vpu
from tests.unit.vpu.handmade import FP16, S32, Handmade
from vpu.blob import read
from vpu.stages import convolution, detection, elementwise, legacy, movement
from vpu.stages.movement import Coordinates, InterpolationMode, NearestMode

Y = object()  # marks the place of the output among the operands


def integers(*values):
    return np.array(values, np.int32)


def detections(code):
    parameters = (2, True, 0, 0.5, -1, code, 1, 0.1, False, 1, False, False, False, 1, 1, True, 1)
    return detection.DetectionOutput(*parameters)


ROW = [[[[0, 10, 20, 30]]]]
CASES = {
    "GEMM with all its options": (
        convolution.GEMM(alpha=2, beta=10, has_c=True, transpose_a=True, transpose_b=True),
        ([[1], [2]], [[3, 4], [5, 6]], [[1, 2]], Y),
        [[32, 54]],
    ),
    "grouped ConvND": (
        convolution.ConvND((0, 0, 0), (0, 0, 0), (1, 1, 1), (2, 1, 1), groups=2),
        ([[[[[1, 2, 3]]], [[[4, 5, 6]]]]], Y, [[[[[1, 10]]]], [[[[-1, 1]]]]], [100, 200]),
        [[[[[131]]], [[[202]]]]],
    ),
    "PoolND maximum": (
        convolution.PoolND(
            *((2, 1, 2), (1, 0, 0), (0, 0, 0), (1, 1, 1), False),
            *(convolution.PoolMethod.MAX, convolution.PoolRounding.FLOOR, False),
        ),
        ([[[[[-4, -3]], [[-5, -1]]]]], Y),
        [[[[[-4, -1]]]]],
    ),
    "Sum with coefficients": (elementwise.Sum(2, -1), ([1, 2], Y, [10], [0]), [-8, -6]),
    "StridedSlice with an ellipsis, a new axis and a shrunk one": (
        movement.StridedSlice(0b100, 0, new_axis_mask=0b010, shrink_mask=0b100, ellipsis_mask=1),
        ([[1, 2, 3], [4, 5, 6]], integers(0, 0, -1), integers(0, 0, 0), integers(1, 1, 1), Y),
        [[3], [6]],
    ),
    "StridedSlice backward": (
        movement.StridedSlice(1, 0),
        ([1, 2, 3, 4], integers(2), integers(0), integers(-1), Y),
        [3, 2, 1],
    ),
    "ScatterUpdate on an inner axis": (
        movement.ScatterUpdate(),
        ([[1, 2, 3], [4, 5, 6]], Y, integers(2, 0), [[7, 8], [9, 0]], integers(1)),
        [[8, 2, 7], [0, 5, 9]],
    ),
    "explicit Broadcast": (
        movement.Broadcast(movement.BroadcastMode.EXPLICIT),
        ([1, 2], integers(2, 3), integers(0), Y),
        [[1, 1, 1], [2, 2, 2]],
    ),
    "Resample rounds up when it shrinks in simple mode": (
        movement.Resample(coordinates=Coordinates.ASYMMETRIC, nearest=NearestMode.SIMPLE),
        (ROW, Y),
        [[[[0, 20, 30]]]],
    ),
    "Resample in 2020": (
        legacy.CaffeResample(False, -1, InterpolationMode.NEAREST),
        (ROW, Y),
        [[[[10, 30]]]],
    ),
    "Interp in 2020": (legacy.CaffeInterp(True), (ROW, Y), [[[[0, 15, 30]]]]),
    "DetectionOutput with corner-size boxes": (
        detections(detection.BoxCode.CORNER_SIZE),
        ([[1, 1, -1, 2]], [[0.25, 0.75]], [[[0, 0, 0.5, 0.25], [0.5, 0.5, 0.25, 0.25]]], Y),
        [[0, 1, 0.75, 0.25, 0.125, 0.375, 0.375]],
    ),
    "ExpPriorGridGenerator": (
        detection.ExpPriorGridGenerator(True, 0, 0, 0, 0),
        ([[-1, -2, 1, 2]], np.zeros((1, 1, 1, 2)), np.zeros((1, 1, 4, 16)), Y),
        [[3, 0, 5, 4], [11, 0, 13, 4]],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_stage_follows_its_specification(name):
    stage, operands, expected = CASES[name]
    made = Handmade()
    buffers = [
        made.output(np.shape(expected))
        if operand is Y
        else made.constant(operand, S32 if np.asarray(operand).dtype == np.int32 else FP16)
        for operand in operands
    ]
    made.add(stage, *buffers)
    assert read(made.blob().to_bytes()).records[0].stage.encode() == stage.encode()
    assert vpu.Simulator(made.blob()).run({})["y"].tolist() == expected
