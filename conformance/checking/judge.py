"""The verdict on a blob's outputs for one sample: by tolerance, by rounding, and by task."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from conformance.checking.graphs import is_small
from conformance.checking.inputs import Case
from conformance.checking.quantized import REASON
from conformance.checking.results import Result, verdict_on
from conformance.checking.setup import Setup
from conformance.checking.stages import stage_rows
from conformance.checking.ties import NearTies
from conformance.findings import Verdict
from conformance.levels import Tensors, interpreted
from mo.errors import ModelError
from mo.ir import Array
from mo.target import for_intel, legalise
from vpu.numerics.compare import Comparison
from vpu.numerics.fp16 import Rounding, run_in_fp16
from vpu.numerics.thresholds import HEALTHY, NEGLIGIBLE, TOLERANCE
from vpu.numerics.whole import whole_error
from vpu.runner import BlobRunner
from vpu.sim.silicon import Silicon
from vpu.tasks import Agreement, Task


class Run(NamedTuple):
    """The blob on one sample, compared but not yet judged."""

    case: Case
    inputs: Tensors
    expected: Tensors
    comparison: Comparison
    whole_error: float
    agreement: Agreement | None
    is_constant: bool  # whether the reference gives one value throughout, or NaN


def _shows_nothing(output: Array) -> bool:
    if output.size <= 1:
        return not output.size or bool(output.item() != output.item())
    return not output.min() < output.max()


class Judge:
    def __init__(self, setup: Setup, runner: BlobRunner, task: Task[Any] | None) -> None:
        self.setup, self.settings, self.runner, self.task = setup, setup.settings, runner, task
        self.comparator = setup.comparator(runner.graph)
        self.is_small = is_small(runner.graph)

    def run(self, case: Case) -> Run:
        inputs = case.load().inputs
        return self.compared(case, inputs, self.runner.run(inputs), self.setup.expected(case))

    def compared(self, case: Case, inputs: Tensors, got: Tensors, expected: Tensors) -> Run:
        comparison = self.comparator.comparison(got, expected, inputs)
        agreement = None if comparison.faults else self._agreement(got, expected)
        is_constant = all(map(_shows_nothing, expected.values()))
        error = whole_error(self.runner.graph, got, expected)
        return Run(case, inputs, expected, comparison, error, agreement, is_constant)

    def judged(self, run: Run, is_examined: bool = True) -> Result:
        """Examining runs the graph, to tell near ties, rounding and a wrong result apart."""
        comparison = run.comparison if is_examined else run.comparison.without_runs()
        result = self._by_tolerance(run, comparison)._replace(is_examined=is_examined)
        if is_examined and not (self.setup.noise and result.verdict is Verdict.FAIL):
            examined = self._examined(run, result)
            # In a quantised model, near ties are everywhere and say nothing.
            result = result if self.setup.noise and examined.ties else examined
        result = self._with_quantization(run, result)
        if self.settings.compare and run.agreement and not run.agreement.fault:
            verdict = Verdict.WARN if result.verdict is Verdict.FAIL else result.verdict
            return result._replace(
                verdict=verdict, reason=result.reason or "your comparison accepts it"
            )
        if self.settings.compare and run.agreement:
            return result._replace(verdict=Verdict.FAIL)
        return result

    def sound_results(self, run: Run, verdict: Verdict) -> Iterator[Tensors]:
        """What a sound blob might give: with FP16's range, and with a compiler's own ops."""
        graph, build = self.runner.graph, self.setup.build
        for rounding in (Rounding(), Rounding(flush_constants=True)):
            try:
                yield run_in_fp16(graph, run.inputs, rounding)
            except ModelError:  # a rounded size or index no longer fits
                yield {}
        if verdict is Verdict.FAIL and not (self.is_small or run.case.is_guess):
            return  # it fails either way, and these runs are long
        lowerings = {"native": legalise, "intel": for_intel}
        for backend in [build.settings.backend] if build else lowerings:
            with contextlib.suppress(ModelError):
                lowered = self.setup.lowered(graph, lowerings[backend])
                exact = interpreted(lowered)(run.inputs)
                # A wrong lowering must not explain itself.
                if self.comparator.error(exact, run.expected) <= NEGLIGIBLE:
                    yield run_in_fp16(lowered, run.inputs, Rounding(flush_constants=True))
                    yield run_in_fp16(lowered, run.inputs, Rounding())

    def suspect(self, run: Run) -> Comparison:
        """What must be explained. Other silicon may round more often than any graph shows."""
        if self.runner.silicon == Silicon():
            return run.comparison
        return self._beside(self.runner.on(Silicon()).run(run.inputs), run)

    def _beside(self, got: Tensors, run: Run) -> Comparison:
        return self.comparator.comparison(got, run.expected, run.inputs)

    def _agreement(self, got: Tensors, expected: Tensors) -> Agreement | None:
        if not (task := self.task):
            return None
        tolerance = min(map(self.settings.tolerance_of, task.outputs))
        return task.agreement(task.decode(got), task.decode(expected), tolerance)

    def _by_tolerance(self, run: Run, comparison: Comparison) -> Result:
        tolerances = {name: self.settings.tolerance_of(name) for name in run.expected}
        difference = comparison.worst(tolerances)
        verdict = verdict_on(difference, self.settings.tolerance_of(difference.name), HEALTHY)
        if verdict is Verdict.PASS and comparison.error > HEALTHY:  # in an output that may
            difference, verdict = comparison.difference, Verdict.WARN
        if run.agreement and run.agreement.fault:
            verdict = Verdict.FAIL
        parts = tuple(comparison.parts())
        return Result(run.case, difference, verdict, run.whole_error, parts, run.agreement)

    def _with_quantization(self, run: Run, result: Result) -> Result:
        """A quantised model's own rounding may explain the difference, and the task's too."""
        if not (noise := self.setup.noise) or result.verdict is not Verdict.FAIL:
            return result

        def disagree(ours: Tensors, theirs: Tensors) -> bool:
            return bool((agreement := self._agreement(ours, theirs)) and agreement.fault)

        test = disagree if run.agreement and run.agreement.fault else None
        if noise.explains(self.comparator, run.comparison, run.inputs, test):
            explained = result._replace(ties=None, excess=None, is_mismatch=False)
            return explained._replace(verdict=Verdict.WARN, reason=REASON)
        if result.is_examined and not result.excess:  # or it could yet be excused as rounding
            return result._replace(excess=run.comparison.excess())
        return result

    def _examined(self, run: Run, result: Result) -> Result:
        ties, excess = NearTies(self.runner.graph, run.inputs, "vpu"), run.comparison.excess()
        if (excess or result.verdict is Verdict.FAIL) and (tied := ties.of(run.comparison)):
            turned = tied.rest.outputs_unlike(run.comparison)
            is_task_turned = self.task and not turned.isdisjoint(self.task.outputs)
            untied = run._replace(agreement=None) if is_task_turned else run
            settled = self._by_tolerance(untied, tied.rest)
            excess = tied.rest.excess()
            if settled.verdict is not Verdict.FAIL and not excess:
                if not tied.are_few:
                    return result._replace(ties=tied.culprit)
                kept = settled._replace(verdict=Verdict.WARN, agreement=run.agreement)
                return kept._replace(ties=tied.culprit, reason="near ties change a few decisions")
        if not excess:
            return self._unless_unread(result)
        result = result._replace(excess=excess)
        # A decision that rounding turns in a sound result must not excuse another in the blob.
        sound = (
            ties.without(self._beside(y, run)) for y in self.sound_results(run, result.verdict)
        )
        is_mismatch = ties.without(self.suspect(run)).excess(sound) is not None
        if (is_mismatch or result.verdict is Verdict.PASS) and self._overflows(run, is_mismatch):
            result = result._replace(reason="a value overflows, and an output changes")
            # A blob from elsewhere may overflow only because it computes something else.
            if self.setup.build or not is_mismatch:
                is_failure = result.verdict is Verdict.FAIL
                return result if is_failure else result._replace(verdict=Verdict.WARN)
        return result._replace(verdict=Verdict.FAIL, is_mismatch=True) if is_mismatch else result

    def _overflows(self, run: Run, must_matter: bool) -> bool:
        """An overflow matters if the outputs are different on a chip that saturates instead."""
        runner, silicon = self.runner, self.runner.silicon
        if not any(row.overflows for row in stage_rows(runner, run.inputs)):
            return False
        if not must_matter or silicon.saturate:
            return True
        saturated = runner.on(dataclasses.replace(silicon, saturate=True)).run(run.inputs)
        return self.comparator.error(runner.run(run.inputs), saturated) > NEGLIGIBLE

    def _unless_unread(self, result: Result) -> Result:
        """Rounding may be large in rows and pixels that nobody reads."""
        task, agreement = self.task, result.agreement
        if not (task and task.is_sparse and agreement) or agreement.fault:
            return result
        noisy = {part.output for part in result.parts if part.error > HEALTHY}
        is_lenient = all(self.settings.tolerance_of(name) >= TOLERANCE for name in task.outputs)
        if result.difference.is_mismatch or not (is_lenient and noisy and noisy <= {*task.outputs}):
            return result
        if result.verdict is Verdict.WARN:
            return result._replace(verdict=Verdict.PASS)
        return result._replace(
            verdict=Verdict.WARN, reason="it is rounding, and the result is the same"
        )
