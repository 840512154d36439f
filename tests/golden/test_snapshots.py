"""The text graph, the IR and the stages of each subject are as golden/ has them."""

import difflib
import shutil
from pathlib import Path

import pytest

import mo
from mo.ir.text import to_text
from tests.golden.subjects import SUBJECTS
from vpu.blob.listing import listing
from vpu.compiler import Settings, compile_graph

GOLDEN = Path(__file__).parents[2] / "golden"
FILES = ("graph.txt", "model.xml", "stages.txt")
ACCEPT = "if this is intended: tox -e golden -- --update"


def snapshots(subject, folder):
    graph = subject.graph(folder)
    mo.save_model(graph, folder / "model.xml")
    blob = compile_graph(graph, Settings(**subject.compiling)).blob
    texts = to_text(graph, digests=True), (folder / "model.xml").read_text("utf-8"), listing(blob)
    return dict(zip(FILES, texts, strict=True))


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("name", SUBJECTS)
def test_snapshot(name, tmp_path, pytestconfig):
    changes = []
    for file, text in snapshots(SUBJECTS[name], tmp_path).items():
        path = GOLDEN / name / file
        if pytestconfig.getoption("--update"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8", newline="\n")
        stored = path.read_text("utf-8") if path.exists() else ""
        sides = stored.splitlines(), text.splitlines()
        changes += difflib.unified_diff(*sides, f"golden/{name}/{file}", "now", n=2, lineterm="")
    if changes:
        pytest.fail("\n".join([*changes, ACCEPT]), pytrace=False)


def test_no_orphans(pytestconfig):
    if pytestconfig.getoption("--update"):
        for folder in set(GOLDEN.glob("*/*/")) - {GOLDEN / name for name in SUBJECTS}:
            shutil.rmtree(folder)
    stored = {path for path in GOLDEN.rglob("*") if path.is_file()}
    assert stored - {GOLDEN / name / file for name in SUBJECTS for file in FILES} == set(), ACCEPT
