"""A blob from elsewhere, behind the names, shapes and layouts of the model that it stands for."""

from dataclasses import replace

import numpy as np
import pytest

from mo import ModelError
from mo.builder import Builder
from mo.ir import DType, TensorType
from tests.support.models import graph_of, noise
from tests.unit.vpu.handmade import FP16, Handmade
from vpu import runner as runners
from vpu.blob import DataType
from vpu.runner import BlobRunner
from vpu.stages import movement


def copying(shape, *pairs, dtype=FP16):
    """A blob that copies each input to an output."""
    made = Handmade()
    for x, y in pairs or ["xy"]:
        made.add(movement.Copy(), made.input(shape, dtype, x), made.output(shape, dtype, y))
    return made.blob()


def identity(shape, dtype=DType.f32):
    return graph_of(lambda b, x: x, shape, dtype)


def test_an_nhwc_model_is_transposed_both_ways():
    runner = BlobRunner(copying((1, 3, 4, 5)), identity((1, None, 5, 3)))
    x = noise(1, 4, 5, 3).astype(np.float16)
    assert runner.wanted()["x"].shape == (1, 4, 5, 3)
    assert runner.run({"x": x})["y"].tolist() == x.tolist()
    assert runner.renamings() == [
        'the blob\'s input "x" is taken for "x", transposed',
        'the blob\'s output "y" is taken for "y", transposed',
    ]


@pytest.mark.parametrize(
    ("model", "port", "said"),
    [((), (1,), []), ((None,), (3,), []), ((3,), (1, 3), ['"x" is [1,3] in the blob, but f32[3]'])],
)
def test_axes_of_one_are_added_and_dropped(model, port, said):
    runner = BlobRunner(copying(port), identity(model))
    x = np.ones(runner.wanted()["x"].shape, "f")
    assert (runner.run({"x": x})["y"].shape, runner.reshapings()[:1]) == (x.shape, said)
    assert (runner.renamings(), runner.takes_bytes) == ([], False)


@pytest.mark.parametrize(
    ("ports", "first"), [(["b:0", "a/sink_port_0"], "a/sink_port_0"), (["p", "q"], "p")]
)
def test_ports_are_paired_by_their_stems_and_then_in_order(ports, first):
    b = Builder()
    graph = b.graph({n * 2: b.parameter(n, TensorType(DType.f32, (2,))) for n in "ab"})
    runner = BlobRunner(copying((2,), *((name, name) for name in ports)), graph)
    assert runner.renamings()[0] == f'the blob\'s input "{first}" is taken for "a"'
    outputs = runner.run({"a": np.ones(2), "b": np.zeros(2)})
    assert {name: y[0] for name, y in outputs.items()} == {"aa": 1, "bb": 0}


@pytest.mark.parametrize(
    ("blob", "words"),
    [
        (copying((3,)), r'the blob has no input for "x" \[2\]; it has "x" \[3\]'),
        (copying((2,), "xy", "wz"), 'the blob has the input "w", which the model lacks'),
    ],
)
def test_a_blob_of_another_model_is_refused(blob, words):
    with pytest.raises(ModelError, match=words):
        BlobRunner(blob, identity((2,)))


def test_a_camera_gives_bytes_and_may_reverse_the_colours():
    shape = 1, 3, 1, 1
    runner = BlobRunner(copying(shape, dtype=DataType.U8), identity(shape, DType.i8))
    x = {"x": np.int8([-128, 0, 127]).reshape(shape)}
    assert (runner.takes_bytes, runner.run(x)["y"].ravel().tolist()) == (True, [0, 128, 255])
    runner.reverses_colours = True
    assert runner.run(x)["y"].ravel().tolist() == [255, 128, 0]


@pytest.mark.parametrize(("most", "loads"), [(4, 1), (3, 2)])
def test_a_large_blob_leaves_memory_between_runs(monkeypatch, most, loads):
    loaded, simulator = [], runners.Simulator
    monkeypatch.setattr(runners, "Simulator", lambda *given: loaded.append(1) or simulator(*given))
    monkeypatch.setattr(runners, "_MOST_KEPT", most)
    runner = BlobRunner(copying((2,)), identity((2,)))
    assert [runner.run({"x": np.full(2, n)})["y"][0] for n in (1, 2)] == [1, 2]
    assert len(loaded) == loads


def test_a_batch_in_the_header_is_the_model_s_first_axis_and_an_overflow_is_no_bad_input():
    runner = BlobRunner(replace(copying((1, 1)), batch=2), identity((2, 1)))
    assert runner.run({"x": np.float32([[1], [1e6]])})["y"].tolist() == [[1], [np.inf]]
