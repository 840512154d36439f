"""From a case's results to the reasons, if any, why it fails the suite."""

from collections.abc import Mapping

from conformance.cases.gaps import gap_for
from conformance.cases.levels import Result, Verdict
from conformance.cases.names import REQUIRED


def failures(case_id: str, results: Mapping[str, Result]) -> list[str]:
    found = []
    for level, (verdict, detail) in results.items():
        if gap := gap_for(case_id, level):
            if verdict is Verdict.PASS:
                found.append(f'{level}: it passes, so remove its known gap ("{gap.reason}")')
        elif verdict is Verdict.WRONG or (verdict is not Verdict.PASS and level in REQUIRED):
            found.append(f"{level}: {detail}")
    return found
