"""`conformance.check`: measure each level, diagnose what was measured, and report it."""

from typing import Any

from conformance.checking import diagnose
from conformance.checking.graphs import is_small
from conformance.checking.headroom import node_rows
from conformance.checking.measure import Measurements, measure
from conformance.checking.recorded import judge_recording
from conformance.checking.settings import SILICONS
from conformance.checking.setup import Request, Setup
from conformance.checking.stages import stage_rows
from conformance.checking.views import views
from conformance.findings import Cause, Verdict, error_text
from conformance.report import Report
from mo.context import pass_context
from mo.convert import Model
from mo.errors import ModelError
from mo.formats.samples import Data
from mo.rewrite.passes import unwatched
from vpu.estimate.result import estimate
from vpu.numerics.fp16 import Rounding
from vpu.sim.silicon import Silicon

_NOT_REPRODUCED = (
    "no simulator setting fails as the recording does, so no node can be blamed. Make sure that "
    "the device ran this blob on these inputs, in the same channel order and layout."
)


def check(
    model: Model = None, inputs: Data | None = None, *, details: bool = False, **options: Any
) -> Report:
    """Check that a model still computes the same once converted, compiled and run in FP16.

    `inputs` is a file, a folder, a dict of arrays or a list of such dicts; without it, several
    ranges are tried. `details` adds each node's error and each stage's range to the report of a
    large model too. Further keywords are the command's options, which include those of
    `mo.convert_model`, `mo.save_model` and `vpu.compile_model`. A fault gives a report that has
    not `passed`; only bad or unsupported input raises `mo.ModelError`.
    """
    request = Request.of(options)
    with pass_context(request.model, model):
        if request.check.recorded is not None and (
            inputs is None or "vpu" not in request.check.levels
        ):
            raise ModelError(
                "--recorded needs the vpu level, and the inputs that the device was given",
                hint="pass them with --inputs",
            )
        setup = Setup(model, inputs, request)
        measured = measure(setup)
        with unwatched():
            return report_on(setup, measured, details)


def assert_conforms(model: Model = None, inputs: Data | None = None, **options: Any) -> Report:
    """`check` for a test: a fault raises an AssertionError that holds the summary."""
    __tracebackhide__ = True
    report = check(model, inputs, **options)
    if not report.passed:
        raise AssertionError(str(report))
    return report


def report_on(setup: Setup, measured: Measurements, details: bool = False) -> Report:
    subject, runner, notes = setup.subject, setup.runner, [*setup.notes]
    cases = {case.label: case for case in measured.cases}
    culprit = diagnose.find_culprit(setup, measured)
    if setup.refusal and not culprit:
        raise _with_alternative(setup.refusal, measured)
    if subject.is_own_reference:
        notes.append("no outside reference: only out: tensors in --inputs test the importer")
    if setup.refusal:
        notes.append(f"the vpu level did not run: {setup.refusal}")
    if sampled := next((x for x in measured.levels.values() if len(x.results) < len(cases)), None):
        seen = " and ".join(result.case.label for result in sampled.results)
        notes.append(
            f"the FP32 levels and the ranges saw only {seen}; the vpu level saw every input"
        )
    warnings = list(diagnose.conversion_warnings(setup, measured))
    limit, silicons, errors, stages = None, [], {}, []
    chip = measured.chip
    if runner and chip and (not culprit or culprit.level == "vpu"):
        own = list(diagnose.blob_warnings(setup, runner, measured))
        excused = {result.case.label for result in measured.levels["vpu"].excused}
        failures = [culprit, *(w.culprit for w in own if w.culprit and w.culprit.sample in excused)]
        if overflow := next((c for c in failures if c and c.cause is Cause.OVERFLOW), None):
            limit = diagnose.input_limit(setup, runner, cases[overflow.sample])
        warnings += [*own, *(() if culprit else diagnose.unexercised(setup, chip))]
        for avoided in diagnose.avoided_faults(setup, runner, measured):
            named = {warning.culprit.node for warning in warnings if warning.culprit}
            warnings += [avoided] if avoided.culprit and avoided.culprit.node not in named else []
        silicons = diagnose.other_silicon(setup, chip, measured.levels["vpu"])
        warnings += [other.warning for other in silicons if other.warning]
    remarks = [f"on {other.name} silicon: {error_text(other.error)}" for other in silicons]
    levels = [
        level.level(*(["; ".join(remarks)] if remarks and name == "vpu" else []))
        for name, level in measured.levels.items()
    ]
    by_silicon = {other.name: other.error for other in silicons}
    if silicons and chip and chip.runner.silicon != Silicon():
        own_name = "truncate" if chip.runner.silicon == SILICONS["truncate"] else "harsh"
        by_silicon[own_name] = measured.levels["vpu"].decisive.difference.error
    recording = None
    if chip and (data := setup.settings.recorded) is not None:
        recording = judge_recording(setup, chip.runner, chip.task, data)
        levels.append(recording.level.level())
        warnings += diagnose.device_warnings(recording)
        if levels[-1].verdict is Verdict.FAIL and not culprit:
            culprit = diagnose.blame_device(setup, recording, chip)
            notes += [] if culprit else [_NOT_REPRODUCED]
    if runner and (details or is_small(subject.rewritten)):
        inputs = measured.levels["vpu"].worst.case.load().inputs
        errors = setup.emulation(
            subject.as_written(inputs), inputs, Rounding(runner.silicon)
        ).errors
        stages = stage_rows(runner, inputs)
    return Report(
        model=subject.name,
        reference=subject.reference,
        loaders={label: case.load for label, case in cases.items()},
        graph=subject.rewritten,
        levels=levels,
        culprit=culprit,
        warnings=warnings,
        notes=notes,
        input_limit=limit,
        harsh_error=by_silicon.get("harsh"),
        truncate_error=by_silicon.get("truncate"),
        depends_on_silicon=any(other.warning for other in silicons),
        nearest_silicon=recording.nearest if recording else None,
        estimate=estimate(runner.blob.upgraded()) if runner else None,
        repair=setup.build.repair if setup.build else None,
        blob=runner.blob if runner else None,
        nodes=node_rows(measured.conversion.ranges, errors),
        stages=stages,
        task=str(chip.task or "none") if chip else "none",
        blob_origin=setup.blob_origin,
        views=views(chip, measured.levels["vpu"]) if chip and details else [],
    )


def _with_alternative(refusal: ModelError, measured: Measurements) -> ModelError:
    if passed := ",".join(measured.levels):
        others = f"use --levels {passed} to check only the conversion, which passes"
        refusal.hint = f"{refusal.hint}; or {others}" if refusal.hint else others
    return refusal
