"""What was measured at one level, and the verdict that follows from it."""

from typing import NamedTuple

from conformance.checking.inputs import ZEROS, Case
from conformance.findings import Culprit, Level, Trial, Verdict
from vpu.numerics.compare import PartError
from vpu.numerics.difference import Difference
from vpu.tasks import Agreement


class Result(NamedTuple):
    """One level on one sample."""

    case: Case
    difference: Difference
    verdict: Verdict
    whole_error: float
    parts: tuple[PartError, ...] = ()
    agreement: Agreement | None = None
    #: Near ties that explain differences. If they are few, the figures above leave those out.
    ties: Culprit | None = None
    #: A difference that is far beyond rounding, whatever its size.
    excess: Difference | None = None
    is_mismatch: bool = False  # not even FP16's limited range explains the excess
    is_examined: bool = True  # for ties and excess
    #: Why the verdict is not what the error alone would give.
    reason: str = ""

    @property
    def severity(self) -> tuple[int, bool, bool, float]:
        rank = list(Verdict).index(self.verdict)
        return rank, self.is_examined, self.is_mismatch, self.difference.error

    @property
    def detail(self) -> str:
        fault = self.agreement.fault if self.agreement and self.verdict is Verdict.FAIL else ""
        shown = self.excess if self.is_mismatch and self.excess else self.difference
        return f"{fault}; {shown}" if fault else str(shown)


def verdict_on(difference: Difference, tolerance: float, warning: float) -> Verdict:
    if difference.within(min(warning, tolerance)):
        return Verdict.PASS
    return Verdict.WARN if difference.within(tolerance) else Verdict.FAIL


class LevelResults(NamedTuple):
    name: str
    tolerance: float
    results: tuple[Result, ...]
    remarks: tuple[str, ...] = ()

    @property
    def excused(self) -> list[Result]:
        """Failures on ranges that the user never gave, where another range passes.

        Passing on zeros proves nothing. A blob that computes something else has no excuse, and
        FP32 has none for failing on the first, mild range.
        """
        failed = [result for result in self.results if result.verdict is Verdict.FAIL]
        passed = [
            r for r in self.results if r.verdict is not Verdict.FAIL and r.case.label != ZEROS
        ]
        if not passed or (self.name != "vpu" and self.results[0].verdict is Verdict.FAIL):
            return []
        return [result for result in failed if result.case.is_guess and not result.is_mismatch]

    @property
    def counted(self) -> list[Result]:
        excused = {result.case for result in self.excused}
        return [result for result in self.results if result.case not in excused]

    @property
    def decisive(self) -> Result:
        return max(self.counted, key=lambda result: result.severity)

    @property
    def worst(self) -> Result:
        return max(self.results, key=lambda result: result.severity)

    def level(self, *remarks: str) -> Level:
        counted, decisive = self.counted, self.decisive
        is_excused = decisive.verdict is Verdict.PASS and self.excused
        parts: dict[tuple[str, str], PartError] = {}
        for part in (part for result in counted for part in result.parts):
            parts[part[:2]] = max(part, parts.get(part[:2], part), key=lambda found: found.error)
        return Level(
            self.name,
            Verdict.WARN if is_excused else decisive.verdict,
            max(result.difference.error for result in counted),
            self.tolerance,
            decisive.detail,
            tuple(
                Trial(r.case.label, r.verdict, r.difference.error, r.detail, r.whole_error)
                for r in self.results
            ),
            self.remarks + remarks,
            max(result.whole_error for result in counted),
            tuple(parts.values()),
        )
