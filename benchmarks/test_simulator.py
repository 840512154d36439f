"""The simulator on Intel's blobs, beside onnxruntime in FP32: warm, one thread, CPU time."""

import time

import numpy as np
import onnx
import onnxruntime
import pytest

import vpu
from benchmarks import models
from vpu.intel.process import Settings, shared_compiler
from vpu.sim import loops

ROUNDS = 15


@pytest.fixture(scope="module", params=["resnet18", "mobilenet_v2"])
def network(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "model.onnx"
    onnx.save(getattr(models, request.param)(), path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options), shared_compiler().compile(path, Settings())


@pytest.mark.benchmark(group="simulator", timer=time.process_time)
@pytest.mark.parametrize("form", ["vectorised", pytest.param("numpy", marks=pytest.mark.slow)])
def test_run(benchmark, network, form, monkeypatch, report, request):
    if form == "numpy":
        monkeypatch.setattr(loops, "extension", None)
    elif loops.extension is None:
        pytest.skip("no extension for this machine")
    session, blob = network
    inputs = {"x": np.random.default_rng(0).standard_normal(models.INPUT_SHAPE, np.float32)}
    simulator = vpu.Simulator(blob)
    peer_seconds = []

    def run_peer():
        """Between our rounds, so that both meet the same machine. Its first run warms it."""
        session.run(None, inputs)
        started = time.process_time()
        session.run(None, inputs)
        peer_seconds.append(time.process_time() - started)

    outputs = benchmark.pedantic(
        lambda: simulator.run(inputs), setup=run_peer, rounds=ROUNDS, warmup_rounds=1
    )
    (got,), (expected,) = outputs.values(), session.run(None, inputs)
    assert np.abs(got - expected).max() <= 1e-2 * np.abs(expected).max()
    if benchmark.stats:
        ours, theirs = benchmark.stats["median"], np.median(peer_seconds)
        benchmark.extra_info["ratio_to_onnxruntime"] = ours / theirs
        report(
            f"simulator, {request.node.callspec.id}: {ours * 1e3:.1f} ms, onnxruntime "
            f"{theirs * 1e3:.1f} ms, ratio {ours / theirs:.2f}"
        )


@pytest.mark.benchmark(group="simulator load", timer=time.process_time)
def test_load(benchmark, network):
    simulator = benchmark.pedantic(vpu.Simulator, (network[1],), rounds=3)
    assert list(simulator.inputs) == ["x"]
