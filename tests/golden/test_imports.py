"""Which ops the importer makes of each form of an ONNX node: golden/imports.tsv.

A node that is decomposed where one op would do, or that loses its way round a fault of OpenVINO,
still gives the right result on our interpreter.
"""

from collections import Counter

import pytest

from mo.convert import import_model
from mo.ir.graph import bodies
from mo.options import Options
from tests.support.models import op_names
from tests.support.onnx_forms import FORMS, example

TABLE = "imports.tsv"
NAMES = FORMS


def all_ops(graph):
    inner = (body for node in graph.nodes for body in bodies(node.op).values())
    return sum(map(all_ops, inner), Counter(op_names(graph)))


@pytest.mark.filterwarnings("ignore::mo.console.Notice")
@pytest.mark.parametrize("name", NAMES)
def test_import(name, table):
    made = sorted(all_ops(import_model(example(name).model, Options())).items())
    table(name, " ".join(op if count == 1 else f"{op}*{count}" for op, count in made) or "none")
