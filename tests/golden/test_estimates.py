"""The work and the time that are estimated for Intel's blobs are as golden/estimates.tsv has them.

The costs were fitted on these counts, so a count that changes needs a new fit.
"""

from collections import Counter

import pytest

import vpu
from tests.support.data import DATA
from vpu.blob import read
from vpu.estimate.work import work_of

TABLE = "estimates.tsv"
PATHS = {f"{path.parent.name}/{path.stem}": path for path in DATA.glob("blobs/*/*.blob")}
NAMES = sorted(PATHS)


@pytest.mark.parametrize("name", NAMES)
def test_estimate(name, table):
    blob = read(PATHS[name])
    work = sum((work_of(record) for _, record in blob.all_records()), Counter())
    counts = " ".join(f"{cost}={count}" for cost, count in sorted(work.items()))
    table(name, f"{vpu.profile(blob).latency_ms:.4g} ms; {counts}")
