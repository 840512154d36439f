"""What padding makes of each run-time shape is as golden/paddings.tsv has it.

A bound that is too wide, or a mask or a clamp that nothing needs, still gives the right rows.
"""

from collections import Counter

import pytest

from mo import ops
from mo.target.padding import pad_to_upper_bounds
from tests.support.models import op_names
from tests.support.paddings import PADDINGS
from tests.support.selections import SELECTIONS, selecting

TABLE = "paddings.tsv"
NAMES = SELECTIONS | PADDINGS


@pytest.mark.parametrize("name", NAMES)
def test_padding(name, table):
    graph = pad_to_upper_bounds(selecting(NAMES[name]))
    listed = " ".join(f"{op}*{count}" for op, count in sorted(Counter(op_names(graph)).items()))
    computed = (node for node in graph.nodes if not isinstance(node.op, ops.Const))
    elements = sum(value.type.size or 0 for node in computed for value in node.outputs)
    table(name, f"{listed}; {elements} elements")
