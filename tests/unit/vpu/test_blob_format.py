import dataclasses
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vpu
from mo.errors import ModelError, Refusal
from tests.support.damaged_blobs import damaged, exercise
from tests.unit.vpu.blob_parts import blob_of, record, scratch
from tests.unit.vpu.handmade import S32, Handmade, one_stage, small_network
from vpu.blob import ABSENT, Address, DataType, Descriptor, Location, Record, read, tensors
from vpu.stages import (
    activation,
    base,
    convolution,
    detection,
    elementwise,
    layouts,
    legacy,
    movement,
    nce,
    normalization,
    sequence,
)


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<i", value) + data[offset + 4 :]


def stages_offset(data):
    return struct.unpack_from("<i", data, 124)[0]


def test_power_stores_bias_then_scale_then_power():
    assert activation.Power(scale=0.75, bias=9, power=1.5).encode() == struct.pack(
        "<3f", 9, 0.75, 1.5
    )


def test_eltwise_parameters_are_integers_only_beside_integers():
    made = Handmade()
    x = made.input((2,), S32)
    made.add(elementwise.Sum(), x, made.output((2,), S32), x, ABSENT)
    assert struct.pack("<6i", 1, 1, -1, 0, 0, 1) in made.blob().to_bytes()
    assert elementwise.Sum().encode() == struct.pack("<2fi3f", 1, 1, -1, 0, 0, 1)


def test_a_hardware_descriptor_leaves_out_the_words_that_do_not_apply():
    descriptor = nce.HwDescriptor(
        nce.HwOperation.CONV,
        mode=3,
        padding=nce.HwPadding.ZEROS,
        output_index=3,
        weights_index=1,
        bias_index=2,
        channel_count=16,
        kernel_x=3,
        kernel_y=3,
        clamp_max=6.0,
    )
    words = (0, 3, 1, 0, 0, 3, 1, 2, -1, 0, 16, 3, 3, 1, 0, 1, 6.0, 0, 0)
    assert descriptor.encode() == struct.pack("<16if2i", *words)


def test_a_stage_is_frozen_and_takes_only_its_own_fields():
    with pytest.raises(AttributeError):
        activation.Power().scale = 2
    with pytest.raises(TypeError, match="takes bias, scale, power"):
        activation.Power(shift=1)
    with pytest.raises(TypeError, match="needs max"):
        activation.Clamp(0)


@pytest.mark.parametrize(
    ("shape", "order", "dims", "strides"),
    [
        ((2, 3, 4, 5), tensors.NHWC, (3, 5, 4, 2), (2, 6, 30, 120)),
        ((2, 3, 4, 5, 6), tensors.NCDHW, (6, 5, 4, 3, 2), (2, 12, 60, 240, 720)),
        ((2, 3, 4, 5, 6), tensors.NDHWC, (3, 6, 5, 4, 2), (2, 6, 36, 180, 720)),
    ],
)
def test_dims_and_strides_are_innermost_first(shape, order, dims, strides):
    descriptor = Descriptor.compact(DataType.FP16, shape, order)
    assert (descriptor.dims, descriptor.strides, descriptor.shape) == (dims, strides, shape)


@pytest.mark.parametrize("version", [(5, 0), (6, 0), (2021, 4), (2022, 1)])
def test_each_version_reads_back_and_rewrites_to_the_same_bytes(version):
    blob = dataclasses.replace(small_network("entrée_16_octet"), version=version, trailer=b"more")
    again = read(blob.to_bytes())
    assert (again.inputs, again.records, again.version) == (blob.inputs, blob.records, version)
    assert again.to_bytes() == blob.to_bytes()
    assert again.trailer == b"more"


WINDOW, AVERAGE = (3, 2, 1, 4, 0, 5), detection.ROIAlignMode.AVERAGE
LARGEST = normalization.TopKMode.MAX, normalization.TopKSort.VALUE
NEAREST, LINEAR = movement.InterpolationMode.NEAREST, movement.InterpolationMode.LINEAR


@pytest.mark.parametrize(
    ("old", "count", "new", "kept"),
    [
        (legacy.SpatialMVN(True, False, 0.5), 2, normalization.MVN(True, False, False, 0.5), "12"),
        (legacy.Conv5(*WINDOW, 2, 3), 4, convolution.Conv(*WINDOW, 2, 3), "123"),
        (legacy.Deconvolution5(*WINDOW, 1, 1), 4, convolution.Deconvolution(*WINDOW), "123"),
        (legacy.Deconvolution5(*WINDOW, 2, 2), 4, legacy.Deconvolution5(*WINDOW, 2, 2), "1234"),
        (legacy.Deconvolution5(*WINDOW, 2, 1), 4, legacy.Deconvolution5(*WINDOW, 2, 1), "1234"),
        (legacy.TopK5(2, *LARGEST), 4, normalization.TopK(2, *LARGEST, True, True), "1324"),
        (legacy.SingleOutputLSTM(True, 3, 2), 6, sequence.LSTMCell(True, 3, 2, False, 1), "123456"),
        (legacy.CornerNMS(), 7, detection.StaticShapeNMS(False), "1234567"),
        (legacy.TwoMaskSlice(1, 2), 5, movement.StridedSlice(1, 2), "12345"),
        (legacy.CaffeInterp(True), 2, movement.Interp(True, LINEAR, 4), "12"),
        (legacy.CaffeInterp(False), 2, movement.Interp(False, LINEAR, 2), "12"),
        (legacy.CaffeResample(False, 2, NEAREST), 2, movement.Resample(False, 2, 0, 0, 1), "12"),
        (
            legacy.BufferedROIAlign(2, 3, 4, 0.5, AVERAGE, True),
            5,
            detection.ROIAlign(2, 3, 4, 0.5, AVERAGE),
            "1234",
        ),
    ],
)
def test_an_older_layout_is_told_by_its_length_and_upgrades(old, count, new, kept):
    buffers = [scratch(number + 1) for number in range(count)]
    (found,) = read(blob_of(record(old, *buffers), version=(5, 0)).to_bytes()).upgraded().records
    order = "".join(str(buffer.descriptor.dims[0]) for _, buffer in found.operands())
    assert (found.stage, order) == (new, kept)


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (52, 1, "magic is 1"),
        (56, 1 << 20, "file_size is 1048576"),
        (60, 7, "version is 7.0"),
        (76, 5, "stage_count is 5"),
        (80, 8, "input_area_size is 8"),
        (88, 0, "batch is 0"),
        (88, 2, "input_area_size"),
        (92, 64, "y leaves its arena"),
        (92, 2**31 - 1, "bss_size brings memory"),
        (124, 1 << 30, "stages_offset"),
        (200, 1 << 30, "input 0: name needs"),
        (228, 9, "input 0: rank is 9"),
    ],
)
def test_a_damaged_field_is_named(offset, value, message):
    with pytest.raises(ModelError, match=message):
        vpu.Simulator(with_word(small_network().to_bytes(), offset, value))


def test_the_parameter_length_of_a_stage_is_checked():
    data = one_stage(activation.Power()).to_bytes()
    start = stages_offset(data)
    end = start + struct.unpack_from("<i", data, start)[0]
    as_clamp = with_word(with_word(data, start + 4, 57), end - 8, 57)
    with pytest.raises(ModelError, match=r"stage 0: Clamp: parameters \(length 16\): 4 bytes"):
        read(as_clamp)


def test_a_model_is_not_taken_for_a_blob():
    with pytest.raises(ModelError, match="not a Myriad X blob"):
        read(b"\x08\x07\x12\x07pytorch")


def test_custom_and_unknown_stages_are_refused_together():
    blob = one_stage(base.Custom((1, 2)))
    unknown = Record(layouts(999)[0](()), blob.records[0].buffers)
    with pytest.raises(Refusal) as refusal:
        vpu.Simulator(dataclasses.replace(blob, records=(*blob.records, unknown)))
    assert [blocker.op for blocker in refusal.value.blockers] == ["Custom", "Type999"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_a_damaged_blob_runs_or_is_refused(seed):
    data = small_network().to_bytes()
    ran = exercise(broken := damaged(data, np.random.default_rng(seed)))
    assert not ran or len(broken) == len(data)


def words(*values):
    return struct.pack(f"<{len(values)}i", *values)


#: y = Exp(x) on four elements, from the format's description.
VECTOR = 0, 3, 1, 3, 0, 3, 4
EXP = b"".join(
    part.ljust(size, b"\0")
    for part, size in [
        (b"\x7felf" + bytes(12) + struct.pack("<HHI16xH", 1, 2, 2, 416), 52),
        (words(9709, 512, 6, 0, 1, 1, 1, 8, 8, 1, 0, 4, 2, 0, 1, 0, 192, 256, 320, 448), 140),
        *((words(0, 0, 16) + name.ljust(16, b"\0") + words(*VECTOR), 64) for name in (b"x", b"y")),
        (words(112, 101, 0, 4, *VECTOR, 1, 0, 8, 0, *VECTOR, 2, 0, 8, 0, 101, 0x7F83FF19), 128),
        (words(4, 2), 64),
    ]
)


def test_a_small_blob_has_the_bytes_of_the_format():
    assert one_stage(activation.Exp()).to_bytes() == EXP
    assert repr(read(bytearray(EXP))) == "<Blob of 1 stages from ['x'] to ['y']>"


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (56, 513, "header: file_size is 513, but there are only 512 bytes"),
        (84, 7, "header: output_area_size is 7, but the tensors need 8"),
        (92, -1, "header: bss_size is -1"),
        (116, 131, "header: input_table_offset is 131, outside 132 to 512"),
        (124, 255, "header: stages_offset is 255, outside 256 to 512"),
        (128, 513, "header: constants_offset is 513, outside 320 to 512"),
        (192, 1, "input 0: index is 1, not 0"),
        (196, -1, "input 0: offset is -1, outside 0 to 2147483647"),
        (200, -1, "input 0: name needs -1 bytes, but 52 remain"),
        (220, 5, "input 0: data type is 5, outside 0 to 4"),
        (224, 0x33, "input 0: order is 0x33, which does not name 1 different axes"),
        (224, 9, "input 0: order is 0x9, which does not name 1 different axes"),
        (224, 0, "input 0: order is 0x0, which does not name 1 different axes"),
        (228, 0, "input 0: rank is 0, outside 1 to 8"),
        (232, 0, "input 0: dims location is NONE"),
        (232, 4, "input 0: dims location is BSS, not BLOB"),
        (240, 4, "input 0: strides location is 4, not 3"),
        (244, 65, "input 0: strides offset is 65, outside 0 to 64"),
        (320, 23, "stage 0: length is 23, outside 24 to 128"),
        (332, 3, "stage 0: Exp: parameter length is 3, outside 4 to 92"),
        (364, 6, "stage 0: Exp: buffer 0: location is 6, outside 0 to 5"),
        (368, 1, "stage 0: Exp: buffer 0: I/O index is 1, outside 0 to 0"),
        (416, 9, "stage 0: Exp: buffer 1: I/O tensor size is 9, not 8"),
        (424, 6, "stage 0: Exp: the repeated type is 6, not 101"),
        (428, 0, "stage 0: Exp: border is 0, not 2139356953"),
        (448, -1, "input 0: dims are (-1,)"),
        (452, 1, "input 0: strides (1,) do not grow outward"),
    ],
)
def test_a_word_just_out_of_its_range_is_refused_with_that_range(offset, value, message):
    with pytest.raises(ModelError) as refusal:
        read(with_word(EXP, offset, value))
    assert refusal.value.message == f"the blob is damaged: {message}"


def test_the_versions_that_are_read():
    def is_read(*version):
        try:
            return read(blob_of(version=version).to_bytes()).version == version
        except ModelError:
            return False

    assert [year for year in range(2019, 2024) if is_read(year, 1)] == [2020, 2021, 2022]
    assert [minor for minor in range(-1, 6) if is_read(2021, minor)] == [0, 1, 2, 3, 4]
    assert not any(is_read(*version) for version in ((4, 0), (5, 1), (6, 1)))


X = scratch(4)
POOL = record(nce.MyriadXHwOp((nce.HwDescriptor(nce.HwOperation.POOL),)), X, X)
#: Its record starts at 192, its 18 words of descriptor at 212, and two counts follow.
POOLED = blob_of(POOL).to_bytes()


def written(stage, *buffers, **more):
    return blob_of(record(stage, *buffers, **more)).to_bytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (written(activation.Exp(), X), "there are 1 buffers, but the stage takes: x y"),
        (written(activation.Exp(), X, X, X), "there are 3 buffers, but the stage takes: x y"),
        (written(activation.Exp(), X, ABSENT), "the location of buffer y is NONE"),
        (written(legacy.FC5(), X, X, X, X), "there are 4 buffers, but the stage takes: x y w"),
        (written(activation.Round(2), X, X), "mode is 2, which is no RoundMode"),
        (written(activation.Relu(2), X, X), "has_bias is 2, outside 0 to 1"),
        (written(POOL.stage, X), "there are 1 buffers, but the stage takes: x y"),
        (written(POOL.stage, X, X, injected=(POOL,)), "a hardware stage cannot be injected"),
        (with_word(POOLED, 208, 20), "the count of descriptors is 20, outside 0 to 19"),
        (with_word(POOLED, 224, 2), "the flag of padding is 2, outside 0 to 1"),
        (with_word(POOLED, 204, 88), "parameter length is 4 bytes too long"),
        (with_word(POOLED, 288, 3), "buffer count is 3, but 2 follow"),
        (
            blob_of(inputs={"one": (1,), "two": (1,)}).to_bytes().replace(b"two", b"one"),
            'input 1: name "one" is used twice',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_record_that_does_not_fit_its_type_is_refused(data, message):
    with pytest.raises(ModelError) as refusal:
        read(data)
    assert refusal.value.message.endswith(f": {message}")


@pytest.mark.parametrize(("version", "field"), [((5, 0), 16), ((6, 0), 32)])
def test_only_version_5_has_no_zero_after_a_name(version, field):
    data = blob_of(inputs={"sixteen_letters_": (1,)}, version=version).to_bytes()
    assert data[200:204] == words(field)


def test_dims_may_lie_in_an_output():
    buffer = dataclasses.replace(X, dims_address=Address(Location.OUTPUT, 4, 1))
    blob = blob_of(record(activation.Exp(), X, buffer), outputs={"a": (1,), "b": (4,)})
    found = read(blob.to_bytes()).records[0].buffers[1]
    assert (str(found.dims_address), str(found.descriptor)) == ("output1+4", "FP16[?] C")


def test_an_output_with_room_for_one_item_has_no_batch():
    ports = blob_of(outputs={"a": (32,), "b": (32,)}).outputs
    for flags in ([False, True], [True, False]):
        offsets = 0, 128 if flags[0] else 64
        outputs = tuple(
            dataclasses.replace(port, offset=offset, is_batched=flag)
            for port, offset, flag in zip(ports, offsets, flags, strict=True)
        )
        blob = dataclasses.replace(blob_of(batch=2), outputs=outputs)
        assert read(blob.to_bytes()).outputs == outputs


def test_integer_parameters_are_read_back_as_integers():
    ints = scratch(2, dtype=S32)
    stored = record(elementwise.Sum(max=6), ints, X, ints, ABSENT)
    assert read(blob_of(stored).to_bytes()).records == (stored,)


def test_what_does_not_fit_its_field_is_not_written():
    with pytest.raises(ValueError, match="should have 8 elements"):
        movement.Permute((0, 1)).encode()
    with pytest.raises(ModelError, match="does not fit its field"):
        blob_of(bss_size=2**31).to_bytes()


def test_the_parts_of_a_blob_are_values():
    first = small_network()
    named = dataclasses.replace(first.records[0], sources=("node",))
    assert len({first, small_network()}) == len({named, read(first.to_bytes()).records[0]}) == 1
    assert "offset" not in repr(read(EXP).inputs[0].descriptor)


@pytest.mark.parametrize(
    ("rank", "name"),
    [(0, "C"), (2, "NC"), (5, "NCDHW"), (6, "654321"), (7, "7654321"), (8, "87654321")],
)
def test_the_order_of_each_rank_reads_back(rank, name):
    (port,) = read(blob_of(inputs={"x": (2, *[1] * 7)[:rank]}).to_bytes()).inputs
    assert str(port.descriptor).endswith(f"] {name}")
    assert port.descriptor.dim(tensors.AXIS_D) == 1


@pytest.mark.parametrize("name", ["HWC", "HCW", "NHWC", "NHCW"])
def test_each_order_has_the_code_of_its_letters(name):
    assert tensors.order_name(getattr(tensors, name)) == name


def test_constants_of_any_length_leave_the_dims_aligned():
    blob = read(blob_of(inputs={"x": (3, 5)}, constants=b"a").to_bytes())
    assert (blob.inputs[0].descriptor.shape, blob.constants[:8]) == ((3, 5), b"a\0\0\0" + words(5))


def test_an_injected_stage_is_upgraded_too():
    host = dataclasses.replace(POOL, injected=(record(legacy.SpatialMVN(True, False, 0.5), X, X),))
    assert host.upgraded().injected[0].stage == normalization.MVN(True, False, False, 0.5)
