"""Trying a rewrite on one model, and saying what, if anything, is wrong with the result."""

import re
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import ModelProto, ValueInfoProto

from conformance.fuzz.confirm import is_valid_on, second_opinion
from conformance.fuzz.rounding import distances, rounding_noise, undefined_tensors
from conformance.generate.builder import REJECTIONS
from conformance.generate.inputs import Inputs
from conformance.generate.protos import copy_of, declared_sizes, every_tensor, fed_inputs
from conformance.runners import JudgeRefused, OnnxRuntime
from mo.errors import quoted
from mo.ir import Array
from mo.ir.types import shape_text
from vpu.numerics.difference import magnitude

Transform: TypeAlias = Callable[[ModelProto], ModelProto]
Kind: TypeAlias = Literal["crash", "invalid", "name", "type", "shape", "value"]

# A float is right within these, plus a multiple of the original's measured rounding noise.
_RELATIVE, _NOISE_MULTIPLE = 1e-4, 3
_ABSOLUTE = 1e-5  # of the output's largest magnitude, if that is below 1
_BLATANT = 0.02  # of the output's largest magnitude, or of 1
_GIST_WORDS = 5

#: Starts the name of a node that a shrunk model needs, although any op would do there.
STAND_IN = "any_op_"


class Fault(NamedTuple):
    kind: Kind
    message: str
    inputs: Inputs
    #: False for a slight error, or one that needs an infinite input. A clearer one is sought.
    is_blatant: bool = True
    #: What faults with one cause have in common, whatever the model.
    cause: str = ""

    @property
    def signature(self) -> str:
        return f"{self.kind}: {self.cause}"


class Attempt(NamedTuple):
    ran: bool = False  # onnxruntime could run the original
    changed: bool = False
    fault: Fault | None = None
    #: The sets of inputs on which a wrong result would have been seen.
    judged: int = 0
    #: Apparent faults that were set aside, since the original's meaning is in doubt.
    doubtful: int = 0


class Comparison(NamedTuple):
    fault: Fault | None = None
    is_judged: bool = True


Runs: TypeAlias = list[tuple[Inputs, dict[str, Array]]]


def reference_runs(model: ModelProto, input_sets: Sequence[Inputs]) -> Runs:
    """The original's outputs on each set of inputs that onnxruntime can run it on."""
    runs: Runs = []
    try:
        runtime = OnnxRuntime(model)
    except JudgeRefused:
        return runs
    for inputs in input_sets:
        try:
            outputs = runtime.run(inputs)
        except JudgeRefused:
            continue
        # Where onnxruntime and ONNX's inference differ on a shape, neither can judge.
        if all(_fits(port, outputs[port.name]) for port in model.graph.output):
            runs.append((inputs, outputs))
    return runs


def _fits(port: ValueInfoProto, array: Array) -> bool:
    sizes = declared_sizes(port)
    return sizes is None or not _contradict(sizes, array.shape)


def apply_transform(transform: Transform, model: ModelProto, inputs: Inputs) -> ModelProto | Fault:
    try:
        result = transform(copy_of(model))
    except (Exception, SystemExit) as raised:  # whatever it raises is the finding
        error = _first_cause(raised)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"it raised {type(error).__name__}: {error} ({frame.name}, line {frame.lineno})"
        cause = f"{type(error).__name__} in {frame.name} {_gist(error)}"
        return Fault("crash", message, inputs, cause=cause.strip())
    if not isinstance(result, ModelProto):
        message = f"it returned {type(result).__name__}, not a ModelProto"
        return Fault("invalid", message, inputs, cause="no model")
    return result


def _first_cause(error: BaseException) -> BaseException:
    """A pass manager wraps every failure in the same exception."""
    seen = {error}
    while (cause := error.__cause__) and cause.__traceback__ and cause not in seen:
        seen.add(error := cause)
    return error


def _gist(error: BaseException) -> str:
    """Its last words, without names and numbers. A C++ library raises all from one function."""
    unquoted = re.sub(r"'.*?'|\".*?\"", "", str(error).strip().partition("\n")[0])
    words = re.findall(r"(?<!\S)[A-Za-z]+(?=[.,:]?(?!\S))", unquoted)[-_GIST_WORDS:]
    return f"({' '.join(words)})" if words else ""


def judge_result(model: ModelProto, result: ModelProto, runs: Runs) -> Attempt:
    result = copy_of(result)
    result.graph.ClearField("value_info")  # mere hints, which rewrites often leave stale
    changed = _substance(result) != _substance(model)
    if not changed and result.ir_version == model.ir_version:
        return Attempt(True)
    fault = _port_fault(model, result, runs[0][0])
    attempt = Attempt(fault=fault) if fault else _run_both(model, result, runs)
    if attempt.fault and not attempt.fault.cause:
        attempt = attempt._replace(fault=attempt.fault._replace(cause=_change(model, result)))
    return attempt._replace(ran=True, changed=changed)


def _family(op: str) -> str:
    """Rewrites treat all reductions alike, so a fault in one is a fault in each."""
    return "Reduce*" if op.startswith("Reduce") else op


def _distinct_ops(model: ModelProto) -> Counter[str]:
    """Twins count once: merging them exposes a fault, but any op would do for that."""
    nodes = {
        (node.op_type, *node.input, *(each.SerializeToString() for each in node.attribute)): node
        for node in model.graph.node
    }
    return Counter(_family(node.op_type) for node in nodes.values() if node.op_type != "Constant")


def _change(model: ModelProto, result: ModelProto) -> str:
    """The ops that the rewrite removed and added, or all of them if it kept them all."""
    before, after = _distinct_ops(model), _distinct_ops(result)
    stand_ins = Counter(n.op_type for n in model.graph.node if n.name.startswith(STAND_IN))
    before, after = before - stand_ins, after - stand_ins
    removed, added = (",".join(sorted(ops)) for ops in (before - after, after - before))
    if not removed:
        return f"{','.join(sorted(before))} edited"
    return f"{removed} -> {added}" if added else f"{removed} removed"


def _substance(model: ModelProto) -> object:
    graph = model.graph
    return (
        [(n.domain, n.op_type, [*n.input], [*n.output], [*n.attribute]) for n in graph.node],
        {t.name: (t.data_type, [*t.dims], _content(t)) for t in graph.initializer},
        [(port.name, port.type) for port in (*graph.input, *graph.output)],
        [*model.opset_import],
    )


def _content(tensor: onnx.TensorProto) -> bytes:
    return tensor.raw_data or tensor.SerializeToString()


def _declared(port: ValueInfoProto) -> str:
    element = onnx.TensorProto.DataType.Name(port.type.tensor_type.elem_type).lower()
    return element + shape_text(tuple(declared_sizes(port) or ()))


def _contradict(a: Sequence[int | None], b: Sequence[int | None]) -> bool:
    pairs = zip(a, b, strict=False)
    return len(a) != len(b) or any(m != n and None not in (m, n) for m, n in pairs)


def _port_fault(model: ModelProto, result: ModelProto, inputs: Inputs) -> Fault | None:
    sides = (
        ("inputs", fed_inputs(model), fed_inputs(result)),
        ("outputs", list(model.graph.output), list(result.graph.output)),
    )
    for side, before, after in sides:
        old_names, new_names = ([port.name for port in ports] for ports in (before, after))
        if old_names != new_names:
            message = f"the {side} were {quoted(old_names)}, and are {quoted(new_names) or 'none'}"
            return Fault("name", message, inputs)
        for old, new in zip(before, after, strict=True):
            message = f'"{old.name}" was declared {_declared(old)}, and is {_declared(new)}'
            if old.type.tensor_type.elem_type != new.type.tensor_type.elem_type:
                return Fault("type", message, inputs)
            old_sizes, new_sizes = declared_sizes(old), declared_sizes(new)
            if (
                old_sizes is not None
                and new_sizes is not None
                and _contradict(old_sizes, new_sizes)
            ):
                return Fault("shape", message, inputs)
    return None


def _run_both(model: ModelProto, result: ModelProto, runs: Runs) -> Attempt:
    """The clearest fault that is confirmed."""
    try:
        onnx.checker.check_model(result)
        runtime = OnnxRuntime(result)
    except (*REJECTIONS, JudgeRefused) as error:
        return Attempt(fault=_invalid(error, runs[0][0]))
    slight, judged, doubtful = None, 0, 0
    for inputs, expected in runs:
        got = None
        try:
            got = runtime.run(inputs)
        except JudgeRefused as error:
            fault, is_judged = _invalid(error, inputs), False
            if fault and not all(_fits(port, inputs[port.name]) for port in fed_inputs(result)):
                fault = fault._replace(cause="an input's open size is fixed")
        else:
            fault, is_judged = compare_outputs(model, inputs, got, expected)
        if fault and not _is_confirmed(model, result, inputs, got):
            doubtful += 1
            continue
        judged += is_judged
        if fault and fault.is_blatant:
            return Attempt(fault=fault, judged=judged, doubtful=doubtful)
        slight = slight or fault
    return Attempt(fault=slight, judged=judged, doubtful=doubtful)


def _invalid(error: Exception, inputs: Inputs) -> Fault | None:
    if "NOT_IMPLEMENTED" in str(error):  # valid, but onnxruntime lacks a kernel
        return None
    return Fault("invalid", f"the result is invalid: {' '.join(str(error).split())}", inputs)


def _is_confirmed(
    model: ModelProto, result: ModelProto, inputs: Inputs, got: Mapping[str, Array] | None
) -> bool:
    """Not if the inputs do not suit the original, or if ONNX's reference sides with the rewrite."""
    if not is_valid_on(model, inputs):
        return False
    if got is None or (expected := second_opinion(model, inputs)) is None:
        return True
    if not all(_fits(port, expected[port.name]) for port in model.graph.output):
        return True  # it has faults too, and rewrites that fold constants with it share them

    def agrees(answer: Mapping[str, Array]) -> bool:
        fault, is_judged = compare_outputs(model, inputs, answer, expected)
        return fault is None and (is_judged or not _are_ordinary(inputs))

    return not any(map(agrees, filter(None, (got, second_opinion(result, inputs)))))


def _are_ordinary(inputs: Inputs) -> bool:
    """Masks hold -inf, so that is an ordinary number here."""
    return all((array < np.inf).all() for array in inputs.values() if array.dtype.kind == "f")


def compare_outputs(
    model: ModelProto, inputs: Inputs, got: Mapping[str, Array], expected: Mapping[str, Array]
) -> Comparison:
    """How `got` differs from the model's outputs by more than the model's rounding explains.

    The rounding of whatever made `got` is no excuse: a rewrite must not lose precision.
    """
    for name, want in expected.items():
        if got[name].dtype != want.dtype:
            return Comparison(
                Fault("type", f'"{name}" is {got[name].dtype}, not {want.dtype}', inputs)
            )
    ordinary = _are_ordinary(inputs)
    excess = {name: _excess(got[name], want, ordinary) for name, want in expected.items()}
    is_judged = ordinary and any(map(_holds_a_number, expected.values()))
    differing = [name for name, amount in excess.items() if amount.any()]
    if not differing:
        return Comparison(None, is_judged)
    try:
        undefined = undefined_tensors(model, every_tensor(model, inputs))
    except JudgeRefused:  # it cannot hand out every type of tensor
        return Comparison(None, False)
    if undefined.issuperset(differing):
        return Comparison(None, False)
    noise = rounding_noise(model, inputs)
    for name in differing:
        found, want = got[name], expected[name]
        # Rounding may decide all the values, or even the shape, as before a NonZero.
        if name in undefined or (noise[name].size and np.isinf(noise[name]).all()):
            is_judged = False
        elif found.shape != want.shape:
            message = f'"{name}" has shape {[*found.shape]}, not {[*want.shape]}'
            return Comparison(Fault("shape", message, inputs))
        elif (
            wrong := np.where(excess[name] > _NOISE_MULTIPLE * noise[name], excess[name], 0)
        ).any():
            at = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)))
            message = (
                f'"{name}" at {list(at)} is {found[at]!s}, not {want[at]!s} '
                f"({np.count_nonzero(wrong):,} of {wrong.size:,} elements are wrong)"
            )
            is_large = wrong[at] > _BLATANT * max(magnitude(want), 1)
            return Comparison(Fault("value", message, inputs, ordinary and bool(is_large)))
    return Comparison(None, is_judged)


def _holds_a_number(array: Array) -> bool:
    return array.dtype.kind != "f" or not array.size or not np.isnan(array).all()


def _excess(got: Array, expected: Array, ordinary_inputs: bool) -> Array:
    """By how much each element is beyond the fixed part of the tolerance."""
    if got.shape != expected.shape:
        return np.array(np.inf)
    distance = distances(got, expected)
    if not ordinary_inputs:
        # Reordering sound arithmetic turns inf into NaN. Only a NaN that vanishes is a fault.
        vanished = expected.dtype.kind == "f" and np.isnan(expected) & np.isfinite(got)
        return np.where(vanished, distance, 0)
    if expected.dtype.kind != "f":
        return distance
    limits = np.finfo(expected.dtype)
    relative = max(_RELATIVE, 2 * float(limits.eps))
    # The noise does not cover subnormal numbers, which FP16 reaches soon.
    absolute = max(_ABSOLUTE * min(magnitude(expected), 1), min(_ABSOLUTE, float(limits.tiny)))
    sizes = np.nan_to_num(np.abs(expected.astype(np.float64)), posinf=0)
    return np.asarray(np.maximum(distance - relative * sizes - absolute, 0))
