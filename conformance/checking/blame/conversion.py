"""Blame for the FP32 levels, where a difference is a fault of the importer, a rule or the IR."""

import dataclasses
import functools
from collections.abc import Callable, Mapping

from conformance.checking.conversion import ConversionLevels
from conformance.checking.graphs import first_failing, named_tensors
from conformance.checking.results import Result
from conformance.checking.setup import Setup
from conformance.checking.subject import Subject
from conformance.findings import Cause, Culprit, Verdict
from conformance.levels import Runner, interpreted
from conformance.runners import JudgeRefused
from mo.convert import apply_rules
from mo.ir import Array, DType, Graph, Node
from mo.rewrite import Trace
from mo.target import for_intel, lower_to_ir10
from vpu.numerics.difference import compare_tensor
from vpu.numerics.fp16 import values_of

_REPORT = "report it with the model, or with what `conformance reduce` leaves of it"


def blame_conversion(
    setup: Setup, conversion: ConversionLevels, level: str, result: Result
) -> Culprit:
    subject, measure = setup.subject, conversion.levels[level]
    inputs, output = result.case.load().inputs, result.difference.name

    def fails(run: Runner) -> bool:
        judged = measure.judged(result.case, inputs, run(inputs), setup.expected(result.case))
        return judged.verdict is Verdict.FAIL

    # An earlier level that was left out may be the one at fault.
    if level == "imported" or fails(subject.run_imported):
        culprit = _blame_import(subject, inputs, output, measure.tolerance)
    elif not conversion.read_back or level == "rewritten" or fails(interpreted(subject.rewritten)):
        culprit = _blame_rules(subject, lambda graph: fails(interpreted(graph)), output)
    else:
        culprit = _blame_ir(
            subject.rewritten, conversion.read_back, inputs, output, measure.tolerance
        )
        saving = setup.request.saving
        if saving.target or saving.ir_version == 10:
            lower = for_intel if saving.target else lower_to_ir10
            culprit = blame_lowering("ir", subject.rewritten, lower, fails) or culprit
    return dataclasses.replace(culprit, sample=result.case.label)


def blame_lowering(
    level: str, graph: Graph, lower: Callable[..., Graph], fails: Callable[[Runner], bool]
) -> Culprit | None:
    """The lowering rule that changes the result even in FP32, if there is one."""
    return _first_wrong_rule(
        level, lambda trace: lower(graph, trace=trace), lambda g: fails(interpreted(g))
    )


def _blame_import(
    subject: Subject, inputs: Mapping[str, Array], output: str, tolerance: float
) -> Culprit:
    graph, fed = subject.imported, subject.preprocessing.to_original(inputs)
    if (judge := subject.layers) and (layer := subject.wrong_layer(inputs)):
        return _culprit("imported", layer[0], f"{judge.name} disagrees: {layer[1]}", _REPORT)
    if (original := subject.original) and not subject.noise:
        try:
            exposed = original.exposing(named_tensors(graph))
            found = _first_difference(graph, fed, exposed.run(fed), tolerance)
        except JudgeRefused:
            found = None
        if found:
            return _culprit("imported", found[0], f"{original.name} disagrees: {found[1]}", _REPORT)
    return _culprit(
        "imported",
        graph.outputs[output].node,
        f'its output "{output}" is not what the data expects, and no inner tensor says why',
        "check that the expected outputs belong to this model, these inputs and these options",
    )


def _blame_rules(subject: Subject, fails: Callable[[Graph], bool], output: str) -> Culprit:
    rewrite = functools.partial(apply_rules, subject.baked, subject.options)
    culprit = None if fails(subject.baked) else _first_wrong_rule("rewritten", rewrite, fails)
    node = subject.baked.outputs[output].node
    return culprit or _culprit("rewritten", node, "the baked-in preprocessing is wrong", _REPORT)


def _first_wrong_rule(
    level: str, rewrite: Callable[[Trace], Graph], fails: Callable[[Graph], bool]
) -> Culprit | None:
    """Bisect the sequence of rewrites."""
    trace = Trace()
    if not fails(rewrite(trace)) or not trace.applied:
        return None
    count = first_failing(len(trace.applied), lambda limit: fails(rewrite(Trace(limit))))
    rule, node = trace.applied[count - 1]
    detail = f"the rule {rule.name} changes the result"
    advice = f"use --disable_rule {rule.name} to avoid it, and {_REPORT}"
    return _culprit(level, node, detail, advice, rule.name)


def _blame_ir(
    written: Graph, read: Graph, inputs: Mapping[str, Array], output: str, tolerance: float
) -> Culprit:
    named = named_tensors(read)
    arrays = values_of(read, inputs, list(named.values()))
    theirs = {name: arrays[value] for name, value in named.items()}
    node, detail = _first_difference(written, inputs, theirs, tolerance) or (
        written.outputs[output].node,
        f'at "{output}"',
    )
    return _culprit("ir", node, f"it differs once written and read back: {detail}", _REPORT)


def _first_difference(
    graph: Graph, inputs: Mapping[str, Array], theirs: Mapping[str, Array], tolerance: float
) -> tuple[Node, str] | None:
    shared = {name: value for name, value in named_tensors(graph).items() if name in theirs}
    ours = values_of(graph, inputs, list(shared.values()))
    for name, value in shared.items():
        # Inside a model of 16-bit floats we compute in FP32, so there the types rightly differ.
        is_widened = value.dtype is DType.f32 and theirs[name].dtype.name.endswith("float16")
        difference = compare_tensor(name, ours[value], theirs[name], strict=not is_widened)
        if not difference.within(tolerance):
            return value.node, str(difference)
    return None


def _culprit(level: str, node: Node, detail: str, advice: str, rule: str | None = None) -> Culprit:
    return Culprit(
        level, node.origin.name, node.origin.op, Cause.MISMATCH, detail, advice, rule=rule
    )
