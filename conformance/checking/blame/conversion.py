"""Blame for the FP32 levels, where a difference is a fault of the importer, a rule or the IR."""

from collections.abc import Callable, Mapping

from conformance.checking.graphs import first_failing, values_of, varying
from conformance.checking.reference import Original
from conformance.checking.subject import Subject
from conformance.compare import compare_tensor
from conformance.report import Cause, Culprit
from conformance.runners import JudgeRefused
from mo.convert import apply_rules
from mo.ir import Array, DType, Graph, Node, Value
from mo.rewrite import Trace

_REPORT = "report it with the model, or with what `conformance reduce` leaves of it"


def blame_import(
    subject: Subject, inputs: Mapping[str, Array], output: str, tolerance: float
) -> Culprit:
    graph, fed = subject.imported, subject.preprocessing.to_original(inputs)
    if original := subject.original:
        try:
            exposed = Original(original.source, original.options, graph, _named(graph))
            found = _first_difference(graph, fed, exposed.run(fed), tolerance)
        except JudgeRefused:
            found = None
        if found:
            return _culprit("imported", found[0], f"onnxruntime disagrees: {found[1]}", _REPORT)
    return _culprit(
        "imported",
        graph.outputs[output].node,
        f'its output "{output}" is not what the data expects, and no inner tensor says why',
        "check that the expected outputs belong to this model, these inputs and these options",
    )


def blame_rules(subject: Subject, fails: Callable[[Graph], bool], output: str) -> Culprit:
    """Bisect the sequence of rewrites."""
    if fails(subject.baked):
        node = subject.baked.outputs[output].node
        return _culprit("rewritten", node, "the baked-in preprocessing is wrong", _REPORT)
    trace = Trace()
    apply_rules(subject.baked, subject.options, trace)
    count = first_failing(
        len(trace.applied),
        lambda limit: fails(apply_rules(subject.baked, subject.options, Trace(limit))),
    )
    rule, node = trace.applied[count - 1]
    detail = f"the rule {rule.name} changes the result"
    advice = f"--disable_rule {rule.name} to get past it; and {_REPORT}"
    return _culprit("rewritten", node, detail, advice, rule.name)


def blame_ir(
    written: Graph, read: Graph, inputs: Mapping[str, Array], output: str, tolerance: float
) -> Culprit:
    named = _named(read)
    arrays = values_of(read, inputs, list(named.values()))
    theirs = {name: arrays[value] for name, value in named.items()}
    node, detail = _first_difference(written, inputs, theirs, tolerance) or (
        written.outputs[output].node,
        f'at "{output}"',
    )
    return _culprit("ir", node, f"it differs once written and read back: {detail}", _REPORT)


def _named(graph: Graph) -> dict[str, Value]:
    return {name: v for node in varying(graph) for v in node.outputs for name in v.names}


def _first_difference(
    graph: Graph, inputs: Mapping[str, Array], theirs: Mapping[str, Array], tolerance: float
) -> tuple[Node, str] | None:
    shared = {name: value for name, value in _named(graph).items() if name in theirs}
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
