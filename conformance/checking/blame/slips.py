"""The usual slips in making a blob: its input is prepared otherwise than the options say."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from conformance.checking.setup import Setup
from conformance.findings import Cause, Culprit
from mo.errors import ModelError
from mo.ir import Array
from mo.preprocess import Steps
from vpu.numerics.difference import magnitude
from vpu.numerics.thresholds import HEALTHY
from vpu.runner import BlobRunner

_IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_MUCH_NEARER = 1 / 4
_MUCH_LARGER = 8


class Slip(NamedTuple):
    what: str
    reverse: bool
    mean: Sequence[float]
    scale: Sequence[float]
    #: From the input to what the blob takes it for, both with the channels last.
    arrange: Callable[[Array], Array] = lambda x: x

    def applied(self, x: Array) -> Array:
        x = self._ordered(self.arrange(x))
        return np.asarray((x - np.asarray(self.mean)) / np.asarray(self.scale))

    def undone(self, fed: Array) -> Array:
        return self._ordered(fed * np.asarray(self.scale) + np.asarray(self.mean))

    def _ordered(self, x: Array) -> Array:
        """A fourth channel, such as alpha or a mask, stays where it is."""
        return np.concatenate([x[..., 2::-1], x[..., 3:]], -1) if self.reverse else x


def find_slip(setup: Setup, runner: BlobRunner, inputs: Mapping[str, Array]) -> Culprit | None:
    """The slip with which the original gives what the blob gives."""
    for name, value in setup.subject.imported.inputs.items():
        if value.dtype.is_float and (slip := _Search(setup, runner, inputs, name).best()):
            advice = (
                "compile the blob again with the options of this check; or, if the blob is as you "
                "meant it, give the check the options that it was made with"
            )
            detail = f"the blob matches the model if {slip.what}"
            return Culprit("vpu", name, "input", Cause.MISMATCH, detail, advice)
    return None


class _Search:
    def __init__(
        self, setup: Setup, runner: BlobRunner, inputs: Mapping[str, Array], name: str
    ) -> None:
        self.subject, self.runner, self.inputs, self.name = setup.subject, runner, inputs, name
        self.comparator = setup.comparator(runner.graph)
        self.steps = self.subject.preprocessing.inputs.get(name, Steps())
        self.order = self.steps.order or tuple(range(inputs[name].ndim))
        x = np.atleast_1d(inputs[name].transpose(self.order))
        sizes = {a: n for a, n in enumerate(x.shape) if a in (x.ndim - 3, x.ndim - 1)}
        self.axis = min(sizes, key=lambda a: (sizes[a] != 3, sizes[a]))
        if self.steps.reverse or max(len(self.steps.mean), len(self.steps.scale)) > 1:
            self.axis = self.steps.axis
        self.x = np.moveaxis(x, self.axis, -1).astype(np.float64)

    def best(self) -> Slip | None:
        if not self.inputs[self.name].ndim:
            return None
        meant = Slip("", self.steps.reverse, self.steps.mean or [0], self.steps.scale or [1])
        got, fed = self.runner.run(self.inputs), meant.applied(self.x)
        most = min(HEALTHY * 2, self._error(got, fed) * _MUCH_NEARER)
        for slips in _slips(meant, self.x.shape):
            errors = {}
            for index, slip in enumerate(slips):
                slipped = slip.applied(self.x)
                # Large values may overflow in the blob, which then matches nothing.
                is_large = magnitude(slipped) > _MUCH_LARGER * magnitude(fed)
                if is_large or (error := self._error(got, slipped)) <= most:
                    errors[index] = max(0 if is_large else error, self._on_probe(slip, meant, fed))
            if errors and errors[best := min(errors, key=errors.__getitem__)] <= most:
                return slips[best]
        return None

    def _on_probe(self, slip: Slip, meant: Slip, fed: Array) -> float:
        """The error on an input that this slip would turn into what the model should get.

        Otherwise any slip that blinds a detector would explain a blob that detects nothing.
        """
        x = slip.undone(fed)
        if self.runner.takes_bytes:
            x = np.clip(np.round(x), 0, 255)
        given = np.moveaxis(x, -1, self.axis).transpose(np.argsort(self.order))
        got = self.runner.run({**self.inputs, self.name: given.astype(np.float32)})
        error = self._error(got, slip.applied(x))
        return error if error < self._error(got, meant.applied(x)) * _MUCH_NEARER else np.inf

    def _error(self, got: Mapping[str, Array], fed: Array) -> float:
        others = self.subject.preprocessing.to_original(self.inputs)
        array = np.moveaxis(fed, -1, self.axis).astype(others[self.name].dtype, order="C")
        try:
            expected = self.subject.original_outputs(others | {self.name: array})
        except ModelError:
            return np.inf
        return self.comparator.comparison(got, expected).mean_error


def _slips(meant: Slip, shape: Sequence[int]) -> Iterator[list[Slip]]:
    """Single slips first, and then each together with reversed channels."""
    is_colour = shape[-1] in (3, 4)
    mean, scale = meant.mean, meant.scale
    choices: list[tuple[str, Any, Any]] = [
        ("it subtracts no mean (--mean_values is missing)", [0], scale),
        ("it divides by no scale (--scale is missing)", mean, [1]),
        ("it has no mean and no scale (--mean_values and --scale are missing)", [0], [1]),
        (
            "it subtracts a mean of 127.5 and divides by 255, blobconverter's defaults",
            [127.5],
            [255],
        ),
        ("it subtracts a mean of 127.5", [127.5], scale),
        ("it divides by a scale of 255", mean, [255]),
        ("it subtracts no mean, and divides by a scale of 255", [0], [255]),
        ("it subtracts a mean of 127.5 and divides by a scale of 127.5", [127.5], [127.5]),
        (
            "it applies the mean and scale twice",
            np.add(mean, np.multiply(mean, scale)),
            np.square(scale),
        ),
        ("it divides by an extra scale of 255", mean, np.multiply(scale, 255)),
    ]
    if shape[-1] == 3:
        choices += [
            ("it applies ImageNet's mean and scale", *_IMAGENET),
            ("it subtracts ImageNet's mean", _IMAGENET[0], scale),
        ]
    seen = {(*np.broadcast_to(mean, shape[-1]), *np.broadcast_to(scale, shape[-1])): meant}
    for what, other_mean, other_scale in choices:
        key = (*np.broadcast_to(other_mean, shape[-1]), *np.broadcast_to(other_scale, shape[-1]))
        seen.setdefault(key, Slip(what, meant.reverse, list(other_mean), list(other_scale)))
    slips = list(seen.values())[1:]
    reversal = "its channels are reversed (RGB and BGR; --reverse_input_channels)"
    if is_colour:
        yield [meant._replace(what=reversal, reverse=not meant.reverse)]
    yield slips
    if len(shape) == 4:
        yield [meant._replace(what=what, arrange=how) for what, how in _layouts(shape)]
    if is_colour:
        yield [
            slip._replace(what=f"{reversal}, and {slip.what}", reverse=not slip.reverse)
            for slip in slips
        ]


def _layouts(shape: Sequence[int]) -> Iterator[tuple[str, Callable[[Array], Array]]]:
    batch, height, width, channels = shape
    wrong = "its input has the wrong layout (--layout)"
    yield (
        f"{wrong}: it reads planar data (NCHW) as interleaved (NHWC)",
        lambda x: x.transpose(0, 3, 1, 2).reshape(shape),
    )
    yield (
        f"{wrong}: it reads interleaved data (NHWC) as planar (NCHW)",
        lambda x: x.reshape(batch, channels, height, width).transpose(0, 2, 3, 1),
    )
    if height == width:
        yield f"{wrong}: height and width are swapped", lambda x: x.transpose(0, 2, 1, 3)
