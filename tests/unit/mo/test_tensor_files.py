import contextlib
import lzma
import zipfile

import numpy as np
import onnx
import pytest

from mo.errors import ModelError
from mo.formats.samples import read_sample, sample_loaders
from mo.formats.tensors import Wanted, conform, read_npz, write_npz

X = {"x": Wanted(np.float32, (None, 2))}


def test_npz_keys_sort_into_inputs_and_expected_outputs(tmp_path):
    np.savez(tmp_path / "io.npz", **{"in:x": [[1, 2]], "out:y": [3]})
    inputs, expected = read_sample(tmp_path / "io.npz", X)
    assert (inputs["x"].dtype, inputs["x"].tolist()) == (np.float32, [[1, 2]])
    assert expected == {"y": [3]}


def test_written_files_take_any_name_and_repeat(tmp_path):
    arrays = {name: np.float16(i) for i, name in enumerate(["file", "/a/b:0", "../é", ""])}
    write_npz(tmp_path / "a.npz", arrays)
    write_npz(tmp_path / "b.npz", arrays)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert dict(np.load(tmp_path / "a.npz")) == read_npz(tmp_path / "a.npz") == arrays


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(0.5, "u1"), (256, "u1"), (-1, "u8"), (np.nan, "i4"), (2.0**63, "i8"), (1e5, "f2"), (2, "?")],
)
def test_a_value_that_the_type_cannot_hold_is_an_error(value, dtype):
    with pytest.raises(ModelError, match="cannot hold"):
        conform({"x": value}, {"x": Wanted(dtype, ())})


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"y": [[1, 2]]}, r'no input "y"\n.*one of "x"'),
        ({}, 'no value is given for input "x"'),
        ({"x": [1, 2]}, r"must have shape \[\?,2\], not \[2\]"),
        ({"x": [["a", "b"]]}, "real numbers"),
    ],
)
def test_wrong_inputs_name_their_cause(arrays, cause):
    with pytest.raises(ModelError, match=cause):
        conform(arrays, X)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", {"x": 1})
    with pytest.raises(ModelError, match="holds pickled objects"):
        read_sample(tmp_path / "x.npy", X)


def test_a_header_cannot_claim_more_than_the_file_holds(tmp_path):
    with open(tmp_path / "x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ModelError, match="cut short"):
        read_sample(tmp_path / "x.npy", X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "save"), [("x.npy", np.save), ("x.npz", lambda p, x: np.savez_compressed(p, x=x))]
)
def test_damage_gives_no_other_error(tmp_path, name, save):
    path = tmp_path / name
    save(path, np.ones((3, 2), np.float32))
    clean = path.read_bytes()
    for at in range(len(clean)):
        path.write_bytes(clean[:at] + bytes([clean[at] ^ 0x55]) + clean[at + 1 :])
        with contextlib.suppress(ModelError):
            assert read_sample(path, X).inputs["x"].shape[1] == 2


def test_a_decompressors_own_error_is_damage_too(tmp_path):
    """As with LZMA here, so with Zstandard from Python 3.14 on."""
    path = tmp_path / "x.npz"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("x.npy", bytes(range(256)))
    path.write_bytes(path.read_bytes()[:39] + b"\xff" * 20 + path.read_bytes()[59:])
    with pytest.raises(ModelError, match="not a readable") as caught:
        read_npz(path)
    assert isinstance(caught.value.__cause__, lzma.LZMAError)


@pytest.mark.parametrize(
    ("shape", "is_transposed"), [((1, 4, 5, 3), True), ((1, 5, 3, 4), True), ((1, 5, 4, 3), False)]
)
def test_channels_on_another_axis_get_a_hint(shape, is_transposed):
    with pytest.raises(ModelError, match="must have shape") as caught:
        conform({"x": np.ones(shape)}, {"x": Wanted(np.float32, (1, 3, 4, 5))})
    assert bool(caught.value.hint) == is_transposed


@pytest.mark.parametrize(
    ("arrays", "cause"), [([[1, 2]], "must be a dict"), ({"x": [[1, 2], [3]]}, "different lengths")]
)
def test_inputs_that_are_no_arrays_by_name(arrays, cause):
    with pytest.raises(ModelError, match=cause):
        conform(arrays, X)


def test_a_file_that_lacks_its_last_byte_is_cut_short(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 2)))
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    with pytest.raises(ModelError, match=r"cut short: a \[1,2\] tensor"):
        read_sample(tmp_path / "x.npy", X)


@pytest.mark.parametrize(
    ("fields", "cause"), [({"data_location": 1}, "in another file"), ({"dims": [2**40]}, "limit")]
)
def test_an_onnx_tensor_must_hold_its_own_data(tmp_path, fields, cause):
    onnx.save_tensor(onnx.TensorProto(data_type=1, **fields), tmp_path / "x.pb")
    with pytest.raises(ModelError, match=cause):
        read_sample(tmp_path / "x.pb", X)


def test_an_input_may_itself_be_called_like_a_key():
    (load,) = sample_loaders({"in:0": 1}, {"in:0": Wanted(int, ())}).values()
    assert load().inputs == {"in:0": 1}
