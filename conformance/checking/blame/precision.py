"""Blame for FP16.

The culprit is the first node after which running all the rest in FP32 no longer brings the outputs
within 1%. It is not always where the first NaN appears, and the outputs may all be finite.
"""

import math
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from conformance.checking.graphs import first_failing, is_small
from conformance.findings import Cause, Culprit, number_text
from mo import ops
from mo.ir import Array, Node
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from vpu.numerics.difference import magnitude
from vpu.numerics.emulation import Emulation, NodeIO
from vpu.numerics.fp16 import Unbounded
from vpu.numerics.ranges import Extent
from vpu.numerics.thresholds import HEALTHY, TOLERANCE

_FINITE = sys.float_info.max
_ADVICE = {
    Cause.OVERFLOW: "feed smaller values (--scale_values)",
    Cause.UNDERFLOW: "make this tensor larger in the model, and smaller again after it",
    Cause.LOST_CONSTANT: "use a constant from 6.1e-05 to 65504 in size",
    Cause.LARGE_INTEGERS: "keep these numbers as integers in the model, or cut here with --output",
    Cause.ROUNDING: "use a form that does not subtract close values or magnify small ones; or "
    "cut the model before this node with --output, and run the rest on the host",
}


class Fault(NamedTuple):
    node: Node
    culprit: Culprit


def blame_precision(
    compiled: Emulation, source: Callable[[], Emulation], threshold: float = HEALTHY
) -> Culprit | None:
    """Find the fault in the graph that was compiled, then name it in the source's terms.

    The compiled graph comes first, since fusing may have cured an earlier fault of the source.
    """
    fused = first_fault(compiled, threshold)
    if fused is None:  # lowering may have split a fused node up again
        found = first_fault(source(), threshold)
        return found and found.culprit
    names = {origin.name for origin in fused.node.origins}
    if is_small(compiled.graph):
        found = first_fault(source(), threshold)
        if found and found.culprit.node in names:
            return found.culprit
    if len(names) > 1:
        inside = [node for node in source().nodes if node.origin.name in names]
        found = first_fault(source(), threshold, inside)
        if found and found.culprit.cause is not Cause.ROUNDING:
            return found.culprit
    return fused.culprit


def first_fault(
    emulation: Emulation, threshold: float = HEALTHY, among: Sequence[Node] | None = None
) -> Fault | None:
    """With `among`, every other node stays in FP32."""
    nodes = emulation.nodes if among is None else among
    error = emulation.error if among is None else emulation.error_with(among)
    if error <= threshold:
        return None
    # A healthy deep network may pass the threshold by rounding alone, but not the tolerance.
    if error > TOLERANCE and not is_small(emulation.graph):
        threshold = TOLERANCE
    found = _first_above(emulation, nodes, threshold)
    # Rounding must not hide a grosser fault after it, such as the overflow that gives NaN.
    for higher in (TOLERANCE, _FINITE):
        if found.culprit.cause is Cause.ROUNDING and threshold < higher < error:
            gross = _first_above(emulation, nodes, higher)
            is_other = higher == TOLERANCE and gross.culprit.cause is not Cause.ROUNDING
            found = gross if is_other or gross.culprit.cause is Cause.OVERFLOW else found
    return found


def upstream_overflow(victim: Node, emulation: Emulation) -> Culprit | None:
    """The overflow that feeds a node. Infinities that suit the op may not suit its stages."""
    node = victim
    while overflowed := [v.node for v in node.inputs if emulation.errors.get(v.node) == math.inf]:
        node = overflowed[0]
    if node is victim:
        return None
    return _explained(emulation, emulation.nodes[: emulation.nodes.index(node) + 1], HEALTHY)


def _first_above(emulation: Emulation, nodes: Sequence[Node], threshold: float) -> Fault:
    def fails(count: int) -> bool:
        return emulation.error_with(nodes[:count]) > threshold

    if is_small(emulation.graph):
        # Errors can cancel, so only trying each in turn is sure to find the first.
        count = next(filter(fails, range(1, len(nodes))), len(nodes))
    else:
        # A hard fault stands out from the rounding before it, which may be large at some nodes.
        suspect = emulation.suspect(max(threshold, min(emulation.error, 1) / 2))
        guess = nodes.index(suspect) + 1 if suspect in nodes else None
        count = first_failing(len(nodes), fails, guess)
    return Fault(nodes[count - 1], _explained(emulation, nodes[:count], threshold))


def _explained(emulation: Emulation, narrow: Sequence[Node], threshold: float) -> Culprit:
    cause, detail, values = _diagnose(emulation, narrow, threshold)
    extent, origin = Extent.of(values), narrow[-1].origin
    span = (extent.low, extent.high) if extent.low <= extent.high else None
    return Culprit("vpu", origin.name, origin.op, cause, detail, _ADVICE[cause], span)


def _diagnose(
    emulation: Emulation, narrow: Sequence[Node], threshold: float
) -> tuple[Cause, str, Array]:
    """The cause, a sentence, and the values at fault, for the last of the narrow nodes."""
    node = narrow[-1]
    seen = emulation.node_io(narrow, node)
    floats = [(v, a) for v, a in zip(node.inputs, seen.operands, strict=True) if v.dtype.is_float]
    constants = [array for value, array in floats if emulation.is_constant(value)]
    computed = [array for value, array in floats if not emulation.is_constant(value)]
    results = [array for array in seen.results if array.dtype.kind == "f"]
    limit = f"FP16 ends at {FP16_MAX:g}"
    for array in constants:
        if magnitude(array) > FP16_MAX:
            fate = "saturates" if emulation.rounding.saturate else "becomes inf"
            detail = f"its constant {number_text(_extreme(array))} {fate}; {limit}"
            return Cause.OVERFLOW, detail, array
    for kind, arrays in (("operand", computed), ("result", results)):
        for array in arrays:
            if magnitude(array) > FP16_MAX:
                detail = f"its {kind} reaches {number_text(_extreme(array))}; {limit}"
                return Cause.OVERFLOW, detail, array
    shown = (results or computed or seen.results)[0]
    # If FP16's precision alone does no harm, the harm comes from its range.
    if emulation.error_with(narrow, Unbounded()) <= threshold:
        return _underflow(emulation, constants, shown)
    if _are_large_integers(shown, emulation):
        detail = f"whole numbers reach {_extreme(shown):.0f}; FP16 has no odd ones above 2048"
        return Cause.LARGE_INTEGERS, detail, shown
    if (absorbed := _absorbed(node, seen, constants, emulation)) is not None:
        detail = f"its constant {absorbed:.8g} is lost in rounding; FP16 keeps three digits"
        return Cause.LOST_CONSTANT, detail, shown
    detail = (
        f"from here on, FP16's three digits leave the outputs more than {threshold * 100:.2g}% off"
    )
    return Cause.ROUNDING, detail, shown


def _underflow(
    emulation: Emulation, constants: Sequence[Array], result: Array
) -> tuple[Cause, str, Array]:
    limit = f"FP16 loses digits below {FP16_MIN_NORMAL:.2g}"
    for array in constants:
        peak = magnitude(array)
        if 0 < peak < 4 * FP16_MIN_NORMAL and (emulation.rounding.constant(array) != array).any():
            if array.size > 1:
                return Cause.LOST_CONSTANT, f"its constants are at most {peak:.3g}; {limit}", array
            stored = emulation.rounding.constant(array).item()
            detail = f"its constant {array.item():.3g} becomes {stored:.3g}; {limit}"
            return Cause.LOST_CONSTANT, detail, array
    for array in constants if emulation.rounding.flush_constants else ():
        if lost := np.count_nonzero((array != 0) & (emulation.rounding.constant(array) == 0)):
            detail = f"{lost:,} of its {array.size:,} constants are below {FP16_MIN_NORMAL:.2g}"
            return Cause.LOST_CONSTANT, f"{detail}, and the blob stores those as 0", array
    extent = Extent.of(result)
    is_faint = extent.peak < 2**10 * FP16_MIN_NORMAL
    size = f"is at most {extent.peak:.3g}" if is_faint else f"falls to {extent.smallest:.3g}"
    return Cause.UNDERFLOW, f"its result {size}; {limit}", result


def _are_large_integers(array: Array, emulation: Emulation) -> bool:
    return bool((array == np.round(array)).all() and (emulation.rounding(array) != array).any())


def _absorbed(
    node: Node, seen: NodeIO, constants: Sequence[Array], emulation: Emulation
) -> float | None:
    """A guard that rounding undoes, such as the 1e-7 of 1 - 1e-7."""
    if not isinstance(node.op, ops.Add | ops.Subtract | ops.Minimum | ops.Maximum):
        return None
    if len(constants) != 1 or constants[0].size != 1:
        return None
    (other,) = (array for array in seen.operands if array is not constants[0])
    result = seen.results[0]
    changed = result != other
    undone = emulation.rounding(result) == emulation.rounding(other)
    return float(constants[0].item()) if (changed & undone).any() else None


def _extreme(array: Array) -> float:
    extent = Extent.of(array)
    return max(extent.low, extent.high, key=abs)
