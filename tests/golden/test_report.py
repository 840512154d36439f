"""A report with every part filled in looks as golden/report.* has it, in each of its forms."""

import dataclasses
import math
import re
from pathlib import Path

import pytest

from conformance.findings import (
    Cause,
    Caution,
    Culprit,
    Level,
    NodeRow,
    StageRow,
    Trial,
    Verdict,
    View,
)
from conformance.render.junit import to_junit
from conformance.render.page import to_html
from conformance.report import Report
from vpu.estimate.result import NodeTime, Profile, StageTime
from vpu.numerics.compare import PartError
from vpu.repair import Change, Repair

GOLDEN = Path(__file__).parents[2] / "golden"
PASS, WARN, FAIL = Verdict
SQUARE = "/backbone/stem/norm/square"
ESTIMATE = Profile(
    8.0, 120.0, "device", 0.12, 0.5,
    (
        StageTime(0, 2.0, "fixed cost", True, "Convert", "FP16[1,8]", 0, 48, ("scale",)),
        StageTime(1, 6.0, "memory traffic", False, "Power", "FP16[1,8]", 0, 32, (SQUARE,)),
    ),
    (NodeTime(SQUARE, 6.0, "memory traffic", 1), NodeTime("scale", 2.0, "fixed cost", 1)),
    ("feed FP16",),
)  # fmt: skip
CULPRIT = Culprit("vpu", SQUARE, "Pow", Cause.OVERFLOW, "too large", "--repair")
WARNING = Caution("a constant is lost", Culprit("vpu", "eps", "Add", Cause.LOST_CONSTANT, "0", ""))


def level(name, errors, **more):
    verdicts = [FAIL if error > 0.05 else WARN if error > 0.01 else PASS for error in errors]
    trials = map(Trial, (f"{n}.png" for n in range(9)), verdicts, errors, [""] * 9)
    worst = max(verdicts, key=list(Verdict).index)
    return Level(name, worst, max(errors), 0.05, "it differs" * (worst is FAIL), (*trials,), **more)


def failed():
    parts = PartError("y", "", 0.05, 2.0, 8), PartError("z", "boxes", math.inf, 640.0, 4)
    errors = [1e-3, 0.02, math.inf, 1e-3, 1e-3, 1e-3, 1e-3]
    return Report(
        "net.onnx",
        "onnxruntime",
        dict.fromkeys(f"{n}.png" for n in range(7)),
        None,
        [level("ir", [1e-7] * 7), level("vpu", errors, remarks=("first", "second"), parts=parts)],
        dataclasses.replace(CULPRIT, range=(0.0, 9e4), stages=(1, 2), sample="2.png"),
        [WARNING],
        ["a note\n  of two lines"],
        input_limit=(199.0, 227.0),
        repair=Repair(None, None, (Change("p", "Pow", "scaled by 2^-6"),), math.inf, 0.5),
        blob=True,
        nodes=[
            NodeRow("x", "Parameter", (), 0.0, 255.0, 256.9, 0.0),
            NodeRow("scale", "Mul", ("x",), -300.0, 12.5, 218.3, 3e-4),
            NodeRow(SQUARE, "Pow", ("scale",), 0.0, 9e4, 0.728, math.inf),
            NodeRow("eps", "Add", (SQUARE, "x"), 1e-9, 9e4, 0.728, 0.05),
            NodeRow("top", "ArgMax", (SQUARE,), None, None, None, None),
        ],
        stages=[
            StageRow(0, "Convert", ("scale",), -300.0, 12.5, 0, 3),
            StageRow(1, "Power", (SQUARE, "eps"), None, None, 8, 0),
        ],
        regressions=["the graph changed:\n- a\n+ b"],
        task="classify (8 classes)",
        blob_origin="compiled with --repair",
        views=[View("2.png", FAIL, "another class", ("cat", "dog"), (b"one", b"two"))],
        estimate=ESTIMATE,
    )  # fmt: skip


def warned():
    """With little in it: a warning, two inputs, no plots, and a blob that names no nodes."""
    report = Report("net.onnx", "onnxruntime", dict.fromkeys(["0.png", "1.png"]), None)
    report.levels, report.warnings = [level("vpu", [1e-3, 0.02])], [WARNING]
    report.estimate = dataclasses.replace(ESTIMATE, nodes=())
    return report


def in_brief(report):
    """One entry of each list shows the format."""
    last = dataclasses.replace(report.levels[-1], trials=report.levels[-1].trials[2:3])
    return dataclasses.replace(report, levels=[last], nodes=report.nodes[2:3], warnings=[])


def page(report):
    """Without the style sheet, the script and the version."""
    main = re.search("<main>(.*)<footer>", to_html(report), re.DOTALL)[1]
    return re.sub("(?=<(?:h2|tr|dt)[ >])(?<!\n)", "\n", main)


FORMS = {
    "report.txt": lambda: f"{failed()}\n\n{warned()}\n",
    "report.html": lambda: page(failed()) + page(warned()),
    "report.json": lambda: in_brief(failed()).to_json(),
    "report.xml": lambda: to_junit(failed()),
}


@pytest.mark.parametrize("file", FORMS)
def test_report(file, pytestconfig):
    now = FORMS[file]()
    if pytestconfig.getoption("--update", False):
        (GOLDEN / file).write_text(now, "utf-8", newline="\n")
    assert now == (GOLDEN / file).read_text("utf-8"), "if intended: tox -e golden -- --update"
