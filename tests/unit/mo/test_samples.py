"""Images and folders as inputs."""

import numpy as np
import onnx
import pytest
from PIL import Image

from mo.console import Notice
from mo.errors import ModelError
from mo.formats.images import ImageOptions, is_image, load_image, placement, to_image
from mo.formats.samples import read_sample, sample_loaders, sample_paths
from mo.formats.tensors import Wanted

pytestmark = pytest.mark.filterwarnings("error::mo.console.Notice")

DEPTHS = np.array([[400, 700, 1000], [1300, 1999, 2000]])
COLOURS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def read(path, shape, dtype=np.float32, **options):
    return read_sample(path, {"x": Wanted(dtype, shape)}, ImageOptions(**options)).inputs["x"]


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.parametrize(
    ("shape", "result", "channel_axis"),
    [
        ((2, 3, 4, 6), (2, 3, 4, 6), 1),
        ((None, 4, 6, 3), (1, 4, 6, 3), 3),
        ((3, None, None), (3, 8, 10), 0),
    ],
)
def test_an_image_follows_the_input(tmp_path, shape, result, channel_axis):
    Image.new("RGB", (10, 8), (10, 20, 30)).save(tmp_path / "p.png")
    x = read(tmp_path / "p.png", shape)
    assert x.shape == result
    assert (np.moveaxis(x, channel_axis, -1) == [10, 20, 30]).all()


def test_one_row_of_colours_is_not_taken_for_grey(tmp_path):
    with pytest.warns(Notice, match="channels last"):
        x = read(saved(tmp_path / "p.png", COLOURS[:1]), (1, 1, 8, 3))
    assert (x[0] == COLOURS[:1]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
@pytest.mark.parametrize(
    ("name", "stored"), [("d.png", "u2"), ("d.tif", "u2"), ("d.tif", ">u2"), ("d.tif", "i4")]
)
def test_a_depth_map_keeps_its_values(tmp_path, name, stored, dtype):
    x = read(saved(tmp_path / name, DEPTHS.astype(stored)), (1, 1, 2, None), dtype)
    assert (x == DEPTHS).all()


@pytest.mark.parametrize("maximum", [2000, 4095, 65535])
def test_a_pgm_keeps_its_values_whatever_its_maximum(tmp_path, maximum):
    (tmp_path / "d.pgm").write_bytes(b"P5 3 2 %d\n" % maximum + DEPTHS.astype(">u2").tobytes())
    assert (read(tmp_path / "d.pgm", (2, 3)) == DEPTHS).all()


def test_a_float_image_keeps_its_values_in_every_channel(tmp_path):
    values = (DEPTHS / 2000).astype(np.float32)
    assert (read(saved(tmp_path / "f.tif", values), (1, 3, None, None)) == values).all()


def test_lost_bits_are_noted(tmp_path):
    with pytest.warns(Notice, match="divided by 256"):
        x = read(saved(tmp_path / "d.png", DEPTHS.astype("u2")), (2, 3), np.uint8)
    assert (x == DEPTHS // 256).all()
    (tmp_path / "c.ppm").write_bytes(b"P6 2 1 65535\n" + DEPTHS.astype(">u2").tobytes())
    with pytest.warns(Notice, match="reduced to 8 bits"):
        read(tmp_path / "c.ppm", (3, 4, 4))


def test_shrinking_reads_the_two_nearest_pixels_as_opencv_does(tmp_path):
    row = np.uint8([[0, 100, 200, 0, 255, 10, 31, 255]])
    path = saved(tmp_path / "p.png", row)
    assert read(path, (1, 2)).tolist() == [[150, 21]]  # at 1.5 and 5.5
    assert read(saved(path, row[:, 1:3]), (1, 4)).tolist() == [[100, 125, 175, 200]]


def test_letterbox_and_crop_keep_the_proportions(tmp_path):
    path = saved(tmp_path / "p.png", COLOURS.repeat(2, 0).repeat(2, 1))
    boxed = read(path, (8, 8, 3), resize="letterbox")
    assert (boxed[1:7] == COLOURS).all()
    assert (boxed[[0, 7]] == 114).all()
    cropped = read(path, (1, 3, 6, 6), resize="crop", bgr=True)
    assert (cropped[0, ::-1].transpose(1, 2, 0) == COLOURS[:, 1:7]).all()
    assert (to_image(cropped, bgr=True) == COLOURS[:, 1:7]).all()
    with pytest.raises(ModelError, match="letterbox"):
        ImageOptions(resize="pad")


def test_a_folder_gives_every_image_in_natural_order_and_lists_the_rest(tmp_path):
    wanted = {"x": Wanted(np.uint8, (6, 8, 3))}
    (tmp_path / "night").mkdir()
    saved(tmp_path / "night/d.png", COLOURS)
    with pytest.raises(ModelError, match='no samples, only "night/"'):
        sample_paths(tmp_path, wanted)
    used = ["b.jfif", "c.gif", "f1.PNG", "f2.bin", "f10.bmp", "no_suffix"]
    for name, kind in zip(used, ["JPEG", "GIF", "PNG", "PNG", "BMP", "PNG"], strict=True):
        Image.fromarray(COLOURS).save(tmp_path / name, kind)
    COLOURS.tofile(tmp_path / "f2.bin")
    for name in ("._f1.PNG", "labels.txt", "weights.bin"):
        (tmp_path / name).write_text("cat\n")
    with pytest.warns(Notice, match='"._f1.PNG", "labels.txt", "night/", "weights.bin"'):
        loaders = sample_loaders(tmp_path, wanted)
    assert list(loaders) == used
    for name in used[1:]:
        assert (loaders[name]().inputs["x"] == COLOURS).all()


def test_a_damaged_image_is_not_passed_over(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG and no more")
    (load,) = sample_loaders(tmp_path, {"x": Wanted(np.uint8, (6, 8, 3))}).values()
    with pytest.raises(ModelError, match=r"a\.png: not a readable image"):
        load()


def test_a_header_that_claims_more_than_the_memory_is_damage(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.png", COLOURS)
    monkeypatch.setattr(Image, "open", lambda _: bytearray(1 << 60))
    with pytest.raises(ModelError, match=r"a\.png: not a readable image"):
        read(path, (6, 8, 3))


def test_raw_bytes_must_fill_the_input(tmp_path):
    COLOURS.tofile(tmp_path / "x.bin")
    assert (read(tmp_path / "x.bin", (None, 8, 3), np.uint8) == COLOURS).all()
    interleaved = {"x": Wanted(np.uint8, (1, 3, 6, 8), channels_last=True)}
    x = read_sample(tmp_path / "x.bin", interleaved).inputs["x"]
    assert (x[0] == COLOURS.transpose(2, 0, 1)).all()
    with pytest.raises(ModelError, match=r"144 raw bytes do not make one float32\[6,8,3\]"):
        read(tmp_path / "x.bin", (6, 8, 3))


@pytest.mark.parametrize("names", [("", "", ""), ("b", "a", "y"), ("data_0", "data_1", "prob")])
def test_onnx_test_data_goes_by_name_or_else_by_position(tmp_path, names):
    folder = tmp_path / "test_data_set_0"
    folder.mkdir()
    (tmp_path / "model.onnx").touch()
    for value, file in enumerate(["input_0", "input_1", "output_0"]):
        tensor = onnx.numpy_helper.from_array(np.float32([value]), names[value])
        onnx.save_tensor(tensor, folder / f"{file}.pb")
    wanted = dict.fromkeys("ab", Wanted(np.float32, (1,)))
    inputs = {"b": 0, "a": 1} if names[0] == "b" else {"a": 0, "b": 1}
    for path in (tmp_path, folder):
        (load,) = sample_loaders(path, wanted, outputs=["y"]).values()
        assert load() == (inputs, {"y": 2})
    assert read(folder / "input_1.pb", (1,)) == 1


@pytest.mark.parametrize(
    ("shape", "result"),
    [(None, (1, 3, 6, 8)), ((None, None, 1), (6, 8, 1)), ((1, 1, None, 4), (1, 1, 6, 4))],
)
def test_an_image_decides_the_sizes_that_are_free(tmp_path, shape, result):
    assert read(saved(tmp_path / "p.png", COLOURS), shape).shape == result


@pytest.mark.parametrize("shape", [(8,), (1, 2, 6, 8), (1, 1, 3, 6, 8), (None, 6, 8)])
def test_an_input_that_is_no_image_takes_none(tmp_path, shape):
    with pytest.raises(ModelError, match="an image does not fit"):
        read(saved(tmp_path / "p.png", COLOURS), shape)


@pytest.mark.parametrize("shape", [(3, 6, 3), (3, 6, 1), (1, 6, 1)])
def test_where_both_layouts_fit_the_channels_come_first(tmp_path, shape):
    with pytest.warns(Notice, match=r"channels first \(CHW\)"):
        read(saved(tmp_path / "p.png", COLOURS), shape)


def test_pixels_are_shifted_for_int8_and_kept_where_they_fit_a_byte(tmp_path):
    with pytest.warns(Notice, match="minus 128"):
        x = read(saved(tmp_path / "p.png", np.uint8([[0, 255]])), (1, 2), np.int8)
    assert x.tolist() == [[-128, 127]]
    assert read(saved(tmp_path / "d.png", np.uint16([[0, 255]])), (1, 2), "u1").tolist() == [
        [0, 255]
    ]
    with pytest.warns(Notice, match="divided by 256"):
        read(saved(tmp_path / "d.png", np.uint16([[0, 256]])), (1, 2), "u1")


@pytest.mark.parametrize(
    ("content", "pixels"), [(b"P2 2 1 255 7 255", [7, 255]), (b"P1 2 1 1 0", [0, 255])]
)
def test_a_plain_text_image_of_8_bits_or_fewer_gets_no_note(tmp_path, content, pixels):
    (tmp_path / "p.pgm").write_bytes(content)
    assert read(tmp_path / "p.pgm", (1, 2)).tolist() == [pixels]


def test_an_animation_gives_its_first_frame_and_says_so(tmp_path):
    first, second = (Image.new("L", (2, 1), grey) for grey in (9, 200))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second])
    with pytest.warns(Notice, match="only the first of its frames"):
        assert read(tmp_path / "a.gif", (1, 2)).tolist() == [[9, 9]]


def test_postscript_is_never_run(tmp_path):
    path = saved(tmp_path / "p.eps", COLOURS)
    assert not is_image(path)
    with pytest.raises(ModelError, match="EPS files are not read"):
        load_image(path)


def test_a_float_image_is_not_rounded_and_its_border_is_zero(tmp_path):
    path = saved(tmp_path / "f.tif", np.float32([[0.25, 0.75]]))
    row = [0.25, 0.375, 0.625, 0.75]
    assert read(path, (4, 4), resize="letterbox").tolist() == [[0] * 4, row, row, [0] * 4]


@pytest.mark.parametrize(
    ("size", "resize", "place"),
    [
        ((2, 4), "letterbox", (3, 0, 4, 8)),
        ((2, 4), "crop", (0, -6, 10, 20)),
        ((100, 1), "letterbox", (0, 3, 10, 1)),
        ((2, 4), "stretch", (0, 0, 10, 8)),
    ],
)
def test_where_an_image_lies_in_its_input(size, resize, place):
    assert placement(size, (10, 8), resize) == place


@pytest.mark.parametrize(
    ("values", "greys"),
    [
        ([9, 20, 255], [9, 20, 255]),
        ([0, 2, 9], [0, 2, 9]),
        ([0, 0.2, 1], [0, 51, 255]),
        ([-1, 0, 4], [0, 51, 255]),
        ([1, 52, 256], [0, 51, 255]),
        ([0.5, 0.5], [0, 0]),
        ([np.inf, -np.inf, np.nan, 9], [0, 0, 0, 9]),
    ],
    ids=str,
)
def test_a_tensor_is_shown_as_it_is_only_if_it_holds_pixels(values, greys):
    assert to_image(np.float32([values])).tolist() == [[[grey] * 3 for grey in greys]]


def test_a_tensor_is_shown_in_either_layout_or_not_at_all():
    assert (to_image(COLOURS) == COLOURS).all()
    assert (to_image(np.stack([COLOURS, ~COLOURS]).transpose(0, 3, 1, 2)) == COLOURS).all()
    assert to_image(np.ones(3)) is to_image(np.ones((0, 3, 2, 2))) is None


@pytest.mark.parametrize(
    ("name", "wanted", "cause"),
    [
        ("x.bin", {"x": Wanted("u1", None)}, r"do not make one uint8\[\.\.\.\]"),
        ("x.bin", {"x": Wanted("u1", (None, None))}, "do not make one"),
        ("x.bin", dict.fromkeys("ab", Wanted("u1", (1,))), "the model has 2 inputs"),
        ("x.txt", {"x": Wanted("u1", (1,))}, "no tensor or image"),
    ],
)
def test_a_file_that_cannot_feed_the_inputs_says_why(tmp_path, name, wanted, cause):
    (tmp_path / name).write_bytes(b"7")
    with pytest.raises(ModelError, match=cause):
        read_sample(tmp_path / name, wanted)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.bin"])
def test_a_tensor_file_is_known_by_its_content(tmp_path, name):
    for save in (lambda file: np.save(file, DEPTHS), lambda file: np.savez(file, x=DEPTHS)):
        with open(tmp_path / name, "wb") as file:
            save(file)
        assert (read(tmp_path / name, (2, 3)) == DEPTHS).all()


def test_raw_floats_settle_one_free_size(tmp_path):
    DEPTHS.astype("f").tofile(tmp_path / "x.raw")
    assert (read(tmp_path / "x.raw", (None, 3)) == DEPTHS).all()


@pytest.mark.parametrize(
    ("data", "cause"), [([], "is empty"), ([{}, 1], "list of such"), (1, "path")]
)
def test_samples_in_memory_are_dicts(data, cause):
    with pytest.raises(ModelError, match=cause):
        sample_loaders(data, {})


@pytest.mark.parametrize(
    ("name", "stored", "loaded"),
    [("d.pgm", "i4", "u2"), ("d.tif", "u2", "u2"), ("d.tif", "i4", "i4")],
)
def test_a_deep_image_is_loaded_in_its_own_type(tmp_path, name, stored, loaded):
    pixels = load_image(saved(tmp_path / name, np.array([[1, 65535]], stored)))
    assert (pixels.dtype, pixels.ravel().tolist()) == (loaded, [1, 65535])
    assert load_image(saved(tmp_path / "p.png", COLOURS)).shape == COLOURS.shape
