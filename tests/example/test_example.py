"""The tutorial and the example project, run as a user would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

ROOT = Path(__file__).parents[2]
FIGURE = re.compile(r"-?\d[\d,.]*(e[+-]\d+)?")


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a copy of the example, with this environment's commands."""
    folder = shutil.copytree(ROOT / "examples/guarded_model", tmp_path / "project")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MO_VPU_REQUIREMENT": str(ROOT)}

    def run(script):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(["bash", "-c", script], cwd=folder, env=environment, **streams)

    run.folder = folder
    return run


def wording(text):
    """Figures vary with the machine, and OpenVINO need not be installed."""
    text = re.sub(r"in OpenVINO: \S+", "", text)
    return [FIGURE.sub("#", line).split() for line in text.splitlines()]


def test_the_tutorial_prints_what_it_shows(shell):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    variables = ""
    for command, shown in re.findall(r"(?s)```console\n\$ (.*?)\n(.*?)```", tutorial):
        if command.startswith("OPTIONS="):
            variables = command
        assert wording(shell(f"{variables}\n{command}").stdout) == wording(shown), command
    assert (shell.folder / "embedder.blob").exists()
    (script,) = re.findall(r"(?s)```sh\n(.*?)```", tutorial)
    result = shell(f"set -e\n{script}")
    assert result.returncode == 0, result.stdout


def test_the_workflow_passes_and_then_catches_a_changed_model(shell):
    workflow = (shell.folder / ".github/workflows/check.yml").read_text()
    steps = "\n".join(["set -e", *re.findall(r"- run: (.*)", workflow)])
    result = shell(f"python -m tox -- --conformance-update\n{steps}")
    assert result.returncode == 0, result.stdout
    built = {path.suffix for path in (shell.folder / "build").iterdir()}
    assert built == {".blob", ".html", ".xml"}

    model = onnx.load(shell.folder / "embedder.onnx")
    model.graph.initializer[0].raw_data = model.graph.initializer[0].raw_data[4:] + bytes(4)
    onnx.save(model, shell.folder / "embedder.onnx")
    result = shell(steps)
    assert result.returncode != 0
    assert "the graph changed" in result.stdout
