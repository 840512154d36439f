"""The native compiler, after conversion, in CPU time."""

import time

import pytest

import mo
from benchmarks import models
from vpu.compiler import Settings, compile_graph

pytestmark = pytest.mark.benchmark(group="compiler", timer=time.process_time)


def timed(benchmark, model):
    graph = mo.convert_model(model)
    benchmark.pedantic(lambda: compile_graph(graph, Settings()).blob.to_bytes(), rounds=3)


@pytest.mark.parametrize("network", ["resnet18", "mobilenet_v2"])
def test_network(benchmark, network):
    timed(benchmark, getattr(models, network)())


@pytest.mark.parametrize("length", [1_000, 4_000, 16_000])
def test_chain(benchmark, length):
    timed(benchmark, models.chain(length))
