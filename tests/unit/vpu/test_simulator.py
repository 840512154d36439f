import dataclasses

import numpy as np
import pytest

import vpu
from mo.console import Notice
from mo.errors import ModelError
from tests.unit.vpu.handmade import FP16, S32, Handmade, one_stage, small_network
from vpu.blob import ABSENT, Buffer, DataType, tensors
from vpu.sim import StageFault, Statistics
from vpu.sim.dry_run import dry_run
from vpu.sim.kernels import KERNELS
from vpu.stages import activation, convolution, elementwise, movement, sequence, stage_types
from vpu.stages.base import Custom, Opaque
from vpu.stages.legacy import Legacy
from vpu.stages.nce import HwRelu


def run(blob, x, **silicon):
    return vpu.Simulator(blob, vpu.Silicon(**silicon)).run({"x": x})["y"]


def on_the_nce(weights, channels_written=None, **options):
    made = Handmade()
    outputs, inputs = weights.shape[:2]
    x = made.input((1, channels_written or inputs, 1, 8))
    image, y = made.on_chip((1, inputs, 1, 8)), made.on_chip((1, outputs, 1, 8))
    written = dataclasses.replace(image.descriptor, dims=x.descriptor.dims)
    made.add(movement.Copy(), x, Buffer(written, image.address))
    made.nce_conv(image, weights, y, **options)
    made.add(movement.Copy(), y, made.output((1, outputs, 1, 8)))
    return made.blob()


def test_every_stage_type_of_known_meaning_has_a_kernel():
    others = Opaque | Legacy | sequence.LoopStart | sequence.LoopEnd
    missing = {kind for kind in stage_types() if not issubclass(kind, others)} - KERNELS.keys()
    assert missing == {convolution.HwFcRelayout, convolution.RefConvolution}


def test_tensors_are_given_and_returned_in_logical_order():
    made = Handmade()
    x, y = made.input((1, 2, 3, 4), order=tensors.NHWC), made.output((1, 2, 3, 4))
    made.add(movement.Permute((1, 2, 0, 3, -1, -1, -1, -1)), x, y)
    values = np.arange(24).reshape(1, 2, 3, 4)
    np.testing.assert_array_equal(run(made.blob(), values), values)


def test_a_header_batch_runs_each_item():
    made = Handmade()
    made.add(activation.Power(scale=2), made.input((1, 2)), made.output((1, 2)))
    assert run(made.blob(batch=3), [[1, 2], [3, 4], [5, 6]]).tolist() == [[2, 4], [6, 8], [10, 12]]


def test_a_scalar_is_a_vector_of_one():
    assert run(one_stage(activation.Power(bias=1), ()), 2.0).tolist() == [3]


def test_inputs_are_checked():
    with pytest.raises(ModelError, match="uint8 cannot hold"):
        run(small_network(), np.full((1, 4, 6, 6), 0.5))
    with pytest.raises(ModelError, match=r"must have shape \[4\]"):
        run(one_stage(activation.Relu()), [1, 2])


def running_sum(iterations):
    made = Handmade()
    row, total, new_total = (made.scratch((1, 2)) for _ in range(3))
    backward = (sequence.Iteration(axis=1, start=-1, stride=-1, end=0),)
    made.add(movement.Copy(), made.constant([[0, 0]]), total)
    made.add(sequence.LoopStart(iterations, 4, backward), made.input((3, 2)), row)
    made.add(elementwise.Sum(), row, new_total, total, ABSENT)
    made.add(movement.Copy(), new_total, total)
    made.add(sequence.LoopEnd(iterations, backward), made.output((3, 2)), total)
    return made.blob()


def test_a_loop_carries_its_state_and_may_run_backward():
    assert run(running_sum(3), [[1, 2], [3, 4], [5, 6]]).tolist() == [[9, 12], [8, 10], [5, 6]]


def test_a_loop_count_cannot_leave_its_tensor_or_run_for_ever():
    with pytest.raises(ModelError, match="leave an axis of size 3"):
        vpu.Simulator(running_sum(4))
    made = Handmade()
    made.add(sequence.LoopStart(2**31 - 1, 2, ()))
    made.add(sequence.LoopEnd(2**31 - 1, ()))
    with pytest.raises(ModelError, match="2147483647 iterations"):
        vpu.Simulator(made.blob())


def test_run_time_dims_are_read_on_each_run_and_held_to_their_bound():
    made = Handmade()
    dims, x, y = made.scratch((2,), S32), made.input((2, 3)), made.output((2, 3))
    shape = made.input((2,), S32, "shape")
    made.add(movement.Copy(), shape, made.output((2,), S32, "y@shape"))
    made.add(movement.Gather(0), shape, dims, made.constant([1, 0], S32))
    x, y = (dataclasses.replace(buffer, dims_address=dims.address) for buffer in (x, y))
    made.add(activation.Power(scale=-1), x, y)
    simulator, values = vpu.Simulator(made.blob()), [[1, 2, 3], [4, 5, 6]]
    assert simulator.run({"x": values, "shape": [2, 1]})["y"].tolist() == [[-1], [-4]]
    assert simulator.run({"x": values, "shape": [1, 2]})["y"].tolist() == [[-1, -2]]
    assert simulator.run({"x": values, "shape": [0, 2]})["y"].shape == (0, 2)
    for too_large in ([1, 4], [3, 3]):
        with pytest.raises(StageFault, match="stage 2"):
            simulator.run({"x": values, "shape": too_large})


def reading_scratch(dtype):
    made = Handmade()
    made.add(activation.Convert(), made.scratch((4,), dtype), made.output((4,)), sources=("cast",))
    return made.blob()


def test_unwritten_floats_read_as_nan():
    with pytest.warns(Notice, match="no stage has written"):
        simulator = vpu.Simulator(reading_scratch(FP16))
    assert np.isnan(simulator.run({})["y"]).all()


@pytest.mark.parametrize("dtype", [S32, DataType.U8])
def test_unwritten_integers_are_an_error_that_names_the_node(dtype):
    with pytest.raises(StageFault, match="no stage has written") as fault:
        vpu.Simulator(reading_scratch(dtype))
    assert (fault.value.index, fault.value.sources) == (0, ("cast",))


def test_integers_beyond_a_run_time_shape_are_unwritten():
    made = Handmade()
    dims, indices = made.scratch((2,), S32), made.scratch((1, 4), S32)
    found = dataclasses.replace(indices, dims_address=made.scratch((2,), S32).address)
    made.add(movement.NonZero(), made.input((4,)), found, dims)
    made.add(activation.Convert(), indices, made.output((1, 4)))
    assert run(made.blob(), [1, 1, 1, 1]).tolist() == [[0, 1, 2, 3]]
    with pytest.raises(StageFault, match="x holds integers that no stage has written"):
        run(made.blob(), [1, 0, 1, 1])


def test_the_nce_ignores_stale_channels_that_meet_only_zeros():
    weights = np.array([[1, 2, 3, 0], [1, 1, 1, 0]]).reshape(2, 4, 1, 1)
    result = run(on_the_nce(weights, channels_written=3), np.ones((1, 3, 1, 8)))
    assert result[0, :, 0, 0].tolist() == [6, 3]


def test_an_index_out_of_range_is_an_error():
    made = Handmade()
    made.add(movement.Gather(0), made.constant([5, 6]), made.output((1,)), made.input((1,), S32))
    assert run(made.blob(), [1]).tolist() == [6]
    with pytest.raises(StageFault, match="index 2 is outside an axis of size 2"):
        run(made.blob(), [2])
    with pytest.warns(Notice, match="negative index"):
        assert run(made.blob(), [-2]).tolist() == [5]


def test_integer_division_truncates():
    made = Handmade()
    divisors = made.constant([2, -2, 2], S32)
    made.add(elementwise.Div(), made.input((3,), S32), made.output((3,), S32), divisors, ABSENT)
    assert run(made.blob(), [-7, 7, 2**31 - 1]).tolist() == [-3, -3, 2**30 - 1]


def test_flush_subnormals():
    blob = one_stage(activation.Power(scale=0.5), (2,))
    assert run(blob, [2**-14, 2**-13]).tolist() == [2**-15, 2**-14]
    assert run(blob, [2**-14, 2**-13], flush_subnormals=True).tolist() == [0, 2**-14]
    blob = one_stage(activation.Power(scale=4), (1,))
    assert run(blob, [2**-15], flush_subnormals=True).tolist() == [0]


def test_saturate():
    blob = one_stage(activation.Power(scale=1000), (2,))
    assert run(blob, [100, -100]).tolist() == [np.inf, -np.inf]
    assert run(blob, [100, -100], saturate=True).tolist() == [65504, -65504]


def test_accumulate_fp16():
    # From 2048, FP16 steps by 2, so each 1 is lost.
    blob = on_the_nce(np.array([2048, 1, 1, 1, 1]).reshape(1, 5, 1, 1))
    assert run(blob, np.ones((1, 5, 1, 8))).max() == 2052
    assert run(blob, np.ones((1, 5, 1, 8)), accumulate_fp16=True).max() == 2048


def test_narrow_early():
    blob = on_the_nce(np.full((1, 1, 1, 1), 256), scale=2**-8, relu=HwRelu(0, 1, 4))
    x = np.array([-8, 1, 100, 0, 0, 0, 0, 0]).reshape(1, 1, 1, 8)
    assert run(blob, x).ravel()[:3].tolist() == [-8, 4, 400]
    assert run(blob, x, narrow_early=True).ravel()[:3].tolist() == [-8, 4, np.inf]


def test_truncate():
    blob = on_the_nce(np.array([2048, 3.5]).reshape(1, 2, 1, 1))
    x = np.broadcast_to([1, -1] * 4, (1, 2, 1, 8))
    assert run(blob, x).ravel()[:2].tolist() == [2052, -2052]
    assert run(blob, x, truncate=True).ravel()[:2].tolist() == [2050, -2050]
    assert run(blob, x * 100, truncate=True).max() == np.inf


@pytest.mark.parametrize("silicon", [{}, {"flush_subnormals": True}, {"saturate": True}])
@pytest.mark.parametrize("stage", [activation.Swish(), activation.Exp(), activation.Power(0, 3e4)])
def test_a_table_gives_what_the_function_does(stage, silicon):
    """A large stage looks its results up, unless it is traced."""
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    simulator = vpu.Simulator(one_stage(stage, x.shape), vpu.Silicon(**silicon))
    x = np.where(np.isfinite(x), x, np.float16(0))
    looked_up, computed = (simulator.run({"x": x}, trace=t)["y"] for t in (None, lambda _: None))
    np.testing.assert_array_equal(looked_up.view(np.uint16), computed.view(np.uint16))


def test_a_trace_counts_inf_nan_and_underflow():
    events = []
    blob = one_stage(activation.Power(power=3), (6,))
    x = [100, np.nan, 1e-3, 0.03125, 0, -2]
    vpu.Simulator(blob).run({"x": x}, trace=events.append)
    (event,) = events
    assert event.statistics() == {"y": Statistics(-8, 2**-15, inf=1, nan=1, underflow=2)}
    assert (event.inputs["x"][0], event.unrounded["y"][0]) == (100, 1e6)


@pytest.mark.parametrize(("batch", "has_batch"), [(1, False), (2, True), (2, False)])
def test_a_header_batch_needs_stages_that_know_of_it(batch, has_batch):
    made = Handmade()
    made.add(activation.Convert(has_batch=has_batch), made.input((1,)), made.output((1,), S32))
    if batch == 1 or has_batch:
        assert vpu.Simulator(made.blob(batch)).run({"x": [3] * batch})["y"].tolist() == [3] * batch
    else:
        with pytest.raises(ModelError, match="header batch"):
            vpu.Simulator(made.blob(batch))


@pytest.mark.parametrize("shape", [[-1, 1], [1, 3], [1]])
def test_a_run_time_shape_must_fit_its_output(shape):
    made = Handmade()
    made.add(movement.Copy(), made.constant([[1, 2]]), made.output((1, 2)))
    made.add(movement.Copy(), made.constant(shape, S32), made.output((len(shape),), S32, "y@shape"))
    with pytest.raises(ModelError, match="for a bound of"):
        vpu.Simulator(made.blob()).run({})


def test_the_harsh_chip_has_each_doubt_that_the_evidence_leaves():
    doubts = {name for name, is_set in vars(vpu.Silicon.harsh()).items() if is_set}
    assert doubts == {"flush_subnormals", "accumulate_fp16", "narrow_early"}


def test_a_damaged_blob_or_inputs_that_are_no_mapping_are_refused():
    with pytest.raises(ModelError, match="damaged or too large"):
        vpu.Simulator(dataclasses.replace(small_network(), bss_size=64))
    with pytest.raises(ModelError):
        vpu.Simulator(one_stage(activation.Relu())).run([1, 2, 3, 4])


@pytest.mark.parametrize(
    ("shape", "order", "channels_last"),
    [
        ((2, 3, 4), tensors.HWC, False),
        ((1, 2, 3, 4), tensors.NHWC, True),
        ((1, 2, 3, 4), None, False),
    ],
)
def test_a_raw_file_has_its_channels_last_only_for_an_interleaved_image(
    shape, order, channels_last
):
    made = Handmade()
    made.add(movement.Copy(), made.input(shape, order=order), made.output(shape, order=order))
    assert vpu.Simulator(made.blob()).inputs["x"].channels_last is channels_last


def sized_by(dims, made):
    x = dataclasses.replace(made.constant([1, 2]), dims_address=dims.address)
    made.add(activation.Relu(), x, made.output((2,)))
    return made.blob()


def test_what_cannot_be_known_is_refused():
    made = Handmade()
    with pytest.raises(ModelError, match="its dims come from a network input"):
        vpu.Simulator(sized_by(made.input((1,), S32), made))
    made = Handmade()
    made.add(Custom((0,)))
    with pytest.raises(ModelError, match="code that the blob carries"):
        vpu.Simulator(made.blob())


@pytest.mark.parametrize(("size", "fault"), [(-1, "would have shape"), (999, "leaves its arena")])
def test_run_time_dims_may_be_wrong_and_a_dry_run_does_not_judge_them(size, fault):
    made = Handmade()
    made.add(movement.Copy(), made.constant([size], S32), dims := made.scratch((1,), S32))
    blob = sized_by(dims, made)
    with pytest.raises(StageFault, match=fault):
        vpu.Simulator(blob).run({})
    assert dry_run(blob) == []


@pytest.mark.parametrize("reader", ["output", "gather", "dims"])
def test_no_run_sees_the_integers_that_the_run_before_it_left(reader):
    made = Handmade()
    found = made.output((1, 2), S32) if reader == "output" else made.scratch((1, 2), S32)
    counted = dataclasses.replace(found, dims_address=made.scratch((2,), S32).address)
    made.add(movement.NonZero(), made.input((2,)), counted, made.scratch((2,), S32))
    if reader == "gather":
        made.add(movement.Gather(0), found, made.output((1, 1)), made.constant([1], S32))
    if reader == "dims":
        x, y = (made.constant([[1]]), made.output((1, 1)))
        x, y = (dataclasses.replace(buffer, dims_address=found.address) for buffer in (x, y))
        made.add(activation.Relu(), x, y)
    simulator = vpu.Simulator(made.blob())
    assert "y" in simulator.run({"x": [1, 1]})
    with pytest.raises(StageFault, match="no stage has written"):
        simulator.run({"x": [1, 0]})


def test_weights_that_are_an_input_are_read_on_each_run():
    made = Handmade()
    made.add(convolution.GEMM(), made.constant([[2]]), made.input((1, 1)), made.output((1, 1)))
    simulator = vpu.Simulator(made.blob())
    assert [simulator.run({"x": [[x]]})["y"].item() for x in (1, 3)] == [2, 6]


@pytest.mark.parametrize(
    ("silicon", "sums"),
    [
        ({}, [np.inf, 2**-15]),
        ({"saturate": True}, [65504, 2**-15]),
        ({"flush_subnormals": True}, [np.inf, 0]),
    ],
)
def test_a_sum_rounds_as_the_chip_is_said_to(silicon, sums):
    made = Handmade()
    bias = made.constant([60000, -(2**-14)])
    made.add(activation.Bias(), made.input((2,)), made.output((2,)), bias)
    assert run(made.blob(), [60000, 3 * 2**-15], **silicon).tolist() == sums


def test_a_subnormal_constant_is_flushed_too():
    made = Handmade()
    made.add(activation.Scale(), made.input((1,)), made.output((1,)), made.constant([2**-15]))
    assert run(made.blob(), [1024], flush_subnormals=True).tolist() == [0]


def test_a_large_function_may_change_the_order_of_its_axes():
    made, shape = Handmade(), (1, 2, 64, 64)
    made.add(activation.Floor(), made.input(shape), made.output(shape, order=tensors.NHWC))
    x = np.arange(8192).reshape(shape) % 99 + 0.5
    assert (run(made.blob(), x) == x - 0.5).all()


def test_a_trace_has_the_variable_inputs_and_what_each_result_was_before_rounding():
    events = []
    vpu.Simulator(small_network()).run({"x": np.ones((1, 4, 6, 6))}, trace=events.append)
    assert [" ".join(event.inputs) for event in events] == ["x", "x", "x", "a b", "x", "x"]
    assert [bool(event.unrounded) for event in events] == [True, True, False, True, True, True]


def test_only_halves_can_underflow():
    assert Statistics.of(np.float16([2**-14, 2**-15])).underflow == 1
    assert Statistics.of(np.int32([2**24 + 1, 0])) == (0, 2**24 + 1, 0, 0, 0)


def test_a_scale_keeps_the_sign_of_zero():
    assert np.signbit(run(one_stage(activation.Power(scale=2), (2,)), [-0.0, 0.0])).tolist() == [
        1,
        0,
    ]
