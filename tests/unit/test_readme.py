"""The README's examples run, and the manual's links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def example(tmp_path, monkeypatch):
    folder = blocks("sh")[1].splitlines()[0].removeprefix("cd ")
    shutil.copytree(
        ROOT / folder, tmp_path / "example", ignore=shutil.ignore_patterns("build", ".*")
    )
    monkeypatch.chdir(tmp_path / "example")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path / "example"


def test_the_commands(example):
    _, *lines = "".join(blocks("sh")[1:3]).splitlines()
    runs = [subprocess.run([sys.executable, "-m", *shlex.split(line)]) for line in lines]
    assert [run.returncode for run in runs] == [1, 0, 0, 0]
    written = {path.name for path in (example / "build").iterdir()}
    assert written == {"embedder.xml", "embedder.bin", "embedder.blob", "noon.npz"}


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
def test_the_python_example(example, capsys):
    exec(blocks("python")[0], {})
    assert capsys.readouterr().out == "/pool/Pow\n"
    assert (example / "build" / "embedder.blob").exists()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
