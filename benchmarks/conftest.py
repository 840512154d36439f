import functools
import os
from pathlib import Path

import onnx
import pytest

from benchmarks import models, processes

_LINES = pytest.StashKey[list[str]]()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="one round, and no slow benchmark")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")
    config.stash[_LINES] = []


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("figures")
    for line in config.stash[_LINES]:
        terminalreporter.line(line)


@pytest.fixture(scope="session")
def report(pytestconfig):
    """Takes a line to print at the end of the run."""
    return pytestconfig.stash[_LINES].append


@pytest.fixture(scope="session")
def rounds(pytestconfig):
    return 1 if pytestconfig.getoption("quick") else 3


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return functools.partial(processes.run, bytecode=tmp_path_factory.mktemp("bytecode"))


@pytest.fixture
def saved(tmp_path):
    """Gives the path of a model that it writes. Large files do not outlast the benchmark."""

    def save(model, name="model"):
        onnx.save(model, tmp_path / f"{name}.onnx")
        return tmp_path / f"{name}.onnx"

    yield save
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.fixture
def network_file(saved):
    """Gives NAME.onnx from the folder that MO_VPU_BENCH_MODELS names, or else a generated one."""
    if folder := os.environ.get("MO_VPU_BENCH_MODELS"):
        return lambda name: Path(folder, f"{name}.onnx").resolve()
    return lambda name: saved(getattr(models, name)())
