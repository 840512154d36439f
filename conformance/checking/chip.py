"""The vpu level: the blob on every sample, and what only the samples together show."""

import math
import queue
from collections.abc import Iterator

from conformance.checking.inputs import Case
from conformance.checking.judge import Judge, Run
from conformance.checking.results import LevelResults, Result
from conformance.findings import Verdict
from conformance.levels import Tensors
from vpu.numerics.thresholds import HEALTHY
from vpu.runner import BlobRunner
from vpu.tasks import Agreement


class ChipLevel:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.runner, self.task = judge, judge.runner, judge.task
        self.settings = judge.settings
        self.results: list[Result] = []
        self.is_exercised = self.has_failed = False
        self._idle: queue.SimpleQueue[BlobRunner] = queue.SimpleQueue()
        self._idle.put(self.runner)

    def run(self, case: Case, inputs: Tensors, expected: Tensors) -> Run:
        """Several threads may call this at once. Each gets a simulator of its own."""
        try:
            runner = self._idle.get_nowait()
        except queue.Empty:
            runner = self.runner.on(self.runner.silicon)
        got = runner.run(inputs)
        self._idle.put(runner)
        return self.judge.compared(case, inputs, got, expected)

    def add(self, run: Run) -> None:
        # One failure decides, so a large model is spared the runs that explain further ones.
        result = self.judge.judged(run, is_examined=self.judge.is_small or not self.has_failed)
        self.results.append(result)
        self.has_failed |= result.verdict is Verdict.FAIL and not run.case.is_guess
        self.is_exercised |= (
            run.agreement.is_exercised
            if self.task and self.task.nothing_found and run.agreement
            else not run.is_constant
        )

    def finish(self) -> LevelResults:
        results = tuple(self._with_typical_sizes())
        level = LevelResults("vpu", self.settings.tolerance_of(None), results)
        agreements = [result.agreement for result in level.counted if result.agreement]
        if not (self.task and agreements):
            return level
        return level._replace(remarks=(self.task.describe(Agreement.joined(agreements)),))

    def _with_typical_sizes(self) -> Iterator[Result]:
        """An angle is near zero on some inputs, and a heat map is flat where nothing is found."""
        sizes: dict[tuple[str, str], float] = {}
        for result in self.results:
            for part in result.parts if not result.case.is_guess else ():
                sizes[part[:2]] = max(part.scale, sizes.get(part[:2], 0))
        for result in self.results:
            is_rounding = result.is_examined and not (result.excess or result.case.is_guess)
            failing = [p for p in result.parts if p.error > self.settings.tolerance_of(p.output)]
            is_near_zero = all(
                p.error * p.scale
                <= min(HEALTHY, self.settings.tolerance_of(p.output)) * sizes.get(p[:2], -math.inf)
                for p in failing
            )
            if (
                is_rounding
                and failing
                and is_near_zero
                and not (result.agreement and result.agreement.fault)
            ):
                result = result._replace(
                    verdict=Verdict.WARN,
                    reason="it is rounding, in an output that is far smaller than on other inputs",
                )
            yield result
