"""Damaged files of every format. MO_VPU_DAMAGED_FILES=30000 makes it the full run."""

import os

import pytest

from tests.damage.campaign import run
from tests.damage.seeds import FORMATS

TOTAL = int(os.environ.get("MO_VPU_DAMAGED_FILES", "400"))


@pytest.mark.parametrize("format", FORMATS)
def test_damage_gives_a_result_or_a_refusal(format, tmp_path):
    outcomes = run(format, range(TOTAL * FORMATS[format].percent // 100), tmp_path)
    faults = [f"{tmp_path}/{o.number}: {o.command}\n{o.fault}" for o in outcomes if o.fault]
    assert not faults, "\n".join(faults)
    assert any(outcome.status == 2 for outcome in outcomes)
