"""Mutation testing: how many random faults in the source do the default tests notice?

All the mutants are compiled in at once, each behind a switch. One run of the tests, with none on,
shows which tests reach which. Each mutant is then switched on in a fork, for just those tests.
"""

import argparse
import functools
import json
import linecache
import os
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import tests.support.libraries  # noqa: F401
from tests.mutation.mutants import AREAS, Switch, sample
from tests.mutation.running import Tests, import_product, in_forks, in_turns, survey, try_to_kill
from tests.support.importing import ROOT

DEFAULT_TESTS = ["tests/unit", "tests/released", "tests/golden", "conformance/suite"]
_TARGET, _TARGET_IN_EACH = 0.9, 0.8


class Campaign:
    """Its state is in files, since forks do the work."""

    def __init__(self, mutants, arguments, folder):
        self.mutants, self.arguments, self.folder = dict(enumerate(mutants)), arguments, folder

    def run(self):
        in_forks([self._in_warm_process], 1)
        if not self._surveyed:
            sys.exit("the tests cannot be collected, or their first run crashed")
        in_forks(self._tasks(self._import_with), self.arguments.jobs)

    def result(self, number):
        """Whether it was "killed" or has "survived", and by what."""
        return json.loads(self._result_file(number).read_text())[:2]

    @property
    def failing(self):
        return [name for name, has_passed, *_ in self._surveyed if not has_passed]

    def _result_file(self, number):
        return self.folder / f"mutant-{number}.json"

    def _survey_files(self):
        return [self.folder / f"survey-{job}.json" for job in range(self.arguments.jobs)]

    @functools.cached_property
    def _surveyed(self):
        if not all(path.exists() for path in self._survey_files()):
            return []
        return [row for path in self._survey_files() for row in json.loads(path.read_text())]

    def _tasks(self, task, skipped=()):
        left = (n for n in self.mutants if n not in skipped and not self._is_settled(n))
        return (functools.partial(task, number) for number in left)

    def _is_settled(self, number):
        """One that outlasted a shorter limit in an earlier run is tried again."""
        if not (path := self._result_file(number)).exists():
            return False
        _, _, *limit = json.loads(path.read_text())
        return not limit or limit[0] >= self.arguments.seconds

    def _plan(self, is_wanted):
        """The seconds of each test to run, in order. `is_wanted` sees the mutants that it met."""
        rows = self._surveyed
        seconds = {name: cost for name, passed, cost, *met in rows if passed and is_wanted(*met)}
        return {name: seconds[name] for name in in_turns(seconds)}

    def _in_warm_process(self):
        coverage = self._start_coverage()
        switch = Switch(self.mutants)
        import_product()

        def survey_part(tests, job, path):
            survey(tests, [*tests.items][job :: self.arguments.jobs], switch, path)
            if coverage:
                coverage.save()

        def switch_on(tests, number):
            switch.active = number
            plan = self._plan(lambda reached, _: number in reached)
            try_to_kill(tests, plan, self.arguments.seconds, self._result_file(number))

        def then(tests):
            parts = [part for part in enumerate(self._survey_files()) if not part[1].exists()]
            in_forks([functools.partial(survey_part, tests, *p) for p in parts], len(parts))
            if coverage:
                coverage.stop()
                coverage.save()
            if self._surveyed:
                # What has run by now, such as a constant or a decorator, needs a new import.
                tasks = self._tasks(functools.partial(switch_on, tests), skipped=switch.reached)
                in_forks(tasks, self.arguments.jobs)

        Tests(self.arguments.tests, then)

    def _start_coverage(self):
        if not self.arguments.coverage:
            return None
        import coverage

        measuring = coverage.Coverage(data_suffix=True)
        measuring.start()
        return measuring

    def _import_with(self, number):
        """The tests that come near it go first. Any other may read a constant or a signature."""
        self._result_file(number).write_text(json.dumps(["survived", "0 tests"]))
        near = self._plan(lambda reached, neared: number in reached or number in neared)
        others = self._plan(lambda reached, neared: number not in reached and number not in neared)
        for plan in filter(None, (near, others)):
            in_forks([functools.partial(self._import_and_run, number, plan)], 1)
            if self.result(number)[0] == "killed":
                return

    def _import_and_run(self, number, plan):
        path = self._result_file(number)
        path.write_text(json.dumps(["killed", "importing it"]))
        Switch({number: self.mutants[number]}).active = number

        def then(tests):
            if plan.keys() <= tests.items.keys():  # or the mutant has changed the tests' names
                try_to_kill(tests, plan, self.arguments.seconds, path)

        sys.stderr = sys.__stderr__ = open(os.devnull, "w")  # noqa: SIM115
        import_product()
        Tests(sorted({name.partition("::")[0] for name in plan}), then)


def report(campaign):
    """Print the survivors and the counts. True if the targets are met."""
    listed = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text("utf-8"))
    reasons = {(e["path"], e["line"], e["old"], e["new"]): e["reason"] for e in listed["mutant"]}
    counts = {area: Counter() for area in [*campaign.arguments.areas, "all"]}
    for number, mutant in campaign.mutants.items():
        status, detail = campaign.result(number)
        if status == "survived":
            line = linecache.getline(mutant.path, mutant.line).strip()
            if reason := reasons.get((mutant.path, line, mutant.old, mutant.new)):
                status, detail = "equivalent", f"({reason})"
            print(f"{mutant}\n    {status} {detail}")
        for area in (mutant.area, "all"):
            counts[area][status] += 1
    for name in campaign.failing:
        print(f"left out, since it fails with no mutant: {name}")
    print(f"\n{'seed ' + str(campaign.arguments.seed):12}killed  survived  equivalent  share")
    is_met = True
    for area, count in counts.items():
        killed, survived, equivalent = (count[key] for key in ("killed", "survived", "equivalent"))
        share = killed / max(killed + survived, 1)
        is_met &= share >= (_TARGET if area == "all" else _TARGET_IN_EACH)
        print(f"{area:12}{killed:6}{survived:10}{equivalent:12}{share:7.0%}")
    return is_met


def main():
    parser = argparse.ArgumentParser("python -m tests.mutation", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--count", type=int, default=240, help="mutants, shared equally among the areas")
    add("--areas", nargs="+", choices=AREAS, default=list(AREAS))
    add("--tests", nargs="+", default=DEFAULT_TESTS, metavar="PATH")
    add("--seconds", type=float, default=120, help="a mutant that lasts so long has survived")
    add("--jobs", type=int, default=os.cpu_count())
    add("--coverage", action="store_true", help="measure branch coverage in the first run")
    add("--state", metavar="DIR", help="keep the results there; the same command then resumes")
    arguments = parser.parse_args()
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.state or scratch).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        mutants = sample(arguments.seed, arguments.count, arguments.areas)
        campaign = Campaign(mutants, arguments, folder)
        campaign.run()
        return 0 if report(campaign) else 1


if __name__ == "__main__":
    sys.exit(main())
