"""Slips in the making of a given blob, with a numpy function standing in for the blob."""

from types import SimpleNamespace

import numpy as np
import pytest

import mo
from conformance.checking.blame.slips import find_slip
from mo import ops
from tests.support.checking import setup_of
from tests.support.models import graph_of

pytestmark = pytest.mark.filterwarnings("ignore::mo.console.Notice")

REVERSED = "its channels are reversed (RGB and BGR; --reverse_input_channels)"
LAYOUT = "its input has the wrong layout (--layout): "


def pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape).astype("f")


def slip(prepare, x, is_touchy=False, takes_bytes=False, **options):
    """Of a blob that prepares its input so. A touchy model shows the slightest difference."""
    body = (lambda b, x: b(ops.Sin(), b.mul(x, 300))) if is_touchy else (lambda b, x: b.mul(x, 2))
    graph, inputs = graph_of(body, np.shape(x)), {"x": np.asarray(x, "f")}

    def run(inputs):
        assert not takes_bytes or np.isin(inputs["x"], np.arange(256)).all()
        return mo.run(graph, {"x": np.asarray(prepare(inputs["x"].astype(float)), "f")})

    setup = setup_of(graph, inputs, levels=["imported"], **options)
    runner = SimpleNamespace(graph=graph, run=run, takes_bytes=takes_bytes)
    culprit = find_slip(setup, runner, inputs)
    return culprit and culprit.detail.removeprefix("the blob matches the model if ")


MEAN, SCALE = np.array([100, 60, 20]), np.array([50, 70, 90])
IMAGENET = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


@pytest.mark.parametrize(
    ("mean", "scale", "words"),
    [
        (0, SCALE, "it subtracts no mean (--mean_values is missing)"),
        (MEAN, 1, "it divides by no scale (--scale is missing)"),
        (0, 1, "it has no mean and no scale (--mean_values and --scale are missing)"),
        (127.5, 255, "it subtracts a mean of 127.5 and divides by 255, blobconverter's defaults"),
        (127.5, SCALE, "it subtracts a mean of 127.5"),
        (MEAN, 255, "it divides by a scale of 255"),
        (0, 255, "it subtracts no mean, and divides by a scale of 255"),
        (127.5, 127.5, "it subtracts a mean of 127.5 and divides by a scale of 127.5"),
        (MEAN + MEAN * SCALE, SCALE**2, "it applies the mean and scale twice"),
        (MEAN, SCALE * 255, "it divides by an extra scale of 255"),
        (*IMAGENET, "it applies ImageNet's mean and scale"),
        (IMAGENET[0], SCALE, "it subtracts ImageNet's mean"),
        (126, 255, None),
    ],
    ids=lambda item: item[:30] if isinstance(item, str) else "",
)
def test_each_usual_mean_and_scale_is_known_exactly(mean, scale, words):
    options = {"mean_values": MEAN.tolist(), "scale_values": SCALE.tolist(), "layout": "x(nhwc)"}
    assert slip(lambda x: (x - mean) / scale, pixels(1, 2, 5, 3), True, **options) == words


@pytest.mark.parametrize(
    ("shape", "prepare", "words"),
    [
        ((1, 3, 2, 2), lambda x: x[:, ::-1], REVERSED),
        ((1, 2, 2, 3), lambda x: x[..., ::-1], REVERSED),
        ((3, 5, 4), lambda x: x[::-1], REVERSED),
        ((1, 4, 5, 6), lambda x: x[:, [2, 1, 0, 3]], REVERSED),
        ((1, 5, 6, 6), lambda x: x[:, [2, 1, 0, 3, 4]], None),
        ((1, 3, 2, 2), lambda x: x[:, ::-1] / 255, f"{REVERSED}, and it divides by a scale of 255"),
        (
            (1, 3, 2, 2),
            lambda x: x[:, ::-1] - 127.5,
            f"{REVERSED}, and it subtracts a mean of 127.5",
        ),
        ((1, 2, 4, 4), lambda x: x.swapaxes(2, 3), f"{LAYOUT}height and width are swapped"),
        (
            (2, 2, 4, 5),
            lambda x: x.reshape(2, 4, 5, 2).transpose(0, 3, 1, 2),
            f"{LAYOUT}it reads planar data (NCHW) as interleaved (NHWC)",
        ),
        (
            (2, 2, 4, 5),
            lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape),
            f"{LAYOUT}it reads interleaved data (NHWC) as planar (NCHW)",
        ),
        ((1, 1, 4, 4), lambda x: x.swapaxes(2, 3), f"{LAYOUT}height and width are swapped"),
        ((1, 1, 4, 4), lambda x: x + 9, None),
        ((), lambda x: x / 255, None),
    ],
)
def test_the_channels_are_found_by_their_number(shape, prepare, words):
    assert slip(prepare, pixels(*shape)) == words


@pytest.mark.parametrize(
    ("channels", "options", "words"),
    [
        (2, {"mean_values": [90, 20]}, "it subtracts no mean"),
        (2, {"scale_values": [2, 4]}, "it divides by no scale"),
        (3, {"reverse_input_channels": True}, REVERSED),
    ],
)
def test_the_options_say_where_the_channels_are(channels, options, words):
    assert slip(lambda x: x, pixels(1, 3, 4, channels), layout="x(nhwc)", **options).startswith(
        words
    )


@pytest.mark.parametrize(
    ("colour", "offset", "is_named"),
    [
        ([250, 100, 10], 5, True),
        ([250, 100, 10], 5.125, False),
        ([250, 240, 230], 3.5, True),
        ([250, 240, 230], 3.75, False),
    ],
)
def test_a_slip_must_come_within_2_percent_and_four_times_nearer(colour, offset, is_named):
    x = np.tile(colour, (1, 2, 2, 1))
    assert (slip(lambda x: x[..., ::-1] + offset, x) == REVERSED) == is_named


@pytest.mark.parametrize(("scale", "is_named"), [(8, False), (8.5, True)])
def test_a_slip_that_makes_the_blob_overflow_is_found_on_smaller_input(scale, is_named):
    def overflowing(x):
        return np.where(x > 100, np.inf, x)

    words = slip(overflowing, [[17, 136, 255, 0, 34]], takes_bytes=True, scale=scale)
    assert words == ("it divides by no scale (--scale is missing)" if is_named else None)


def test_a_blob_that_takes_bytes_is_probed_with_bytes():
    words = slip(lambda x: x / 255, [[17, 136, 255, 0, 34]], takes_bytes=True, scale=100)
    assert words == "it divides by a scale of 255"
