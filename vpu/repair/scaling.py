"""Scale propagation from calibrated ranges: a power-of-two factor for each tensor that needs one.

Linear ops pass a factor on. Products, quotients and powers combine factors by their degree, and
their constants take up the difference for free. Every other op gets its operands at true size.
"""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from mo import ops
from mo.ir import Graph, Node, Op, Value
from mo.ir.types import FP16_MAX, FP16_MIN_NORMAL
from mo.rewrite.rebuild import Rebuilder
from vpu.numerics.ranges import Ranges
from vpu.repair.edits import Change, constant
from vpu.repair.exponents import BILINEAR, Group, Limits, Plan, Product, tied

_LONGEST_STEP = 14  # so that a factor is itself a normal FP16 number
_DEEPEST_ROOT = 4
_NEGLIGIBLE = 1e-6


def rescaled(ranges: Ranges, limits: Limits) -> tuple[Graph, list[Change]]:
    """The calibrated graph with its tensors scaled into the limits. Outputs keep true values."""
    return _Scaler(Plan(ranges, limits)).run()


class _Scaler:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.graph = plan.ranges.graph
        self.b = Rebuilder(self.graph)
        self.changes: list[Change] = []
        #: The new values that stand for an old one, by exponent. The first is its producer's.
        self.versions: dict[Value, dict[int, Value]] = {}

    def run(self) -> tuple[Graph, list[Change]]:
        self.versions = {value: {0: value} for value in self.graph.inputs.values()}
        for node in self.b.walk():
            self._visit(node)
        return self.b.finish(lambda value: self._at(value, 0)), self.changes

    def _visit(self, node: Node) -> None:
        op, result = node.op, node.outputs[0]
        if group := self.plan.group_of(node):
            self._pass_on(node, group)
        elif result not in self.plan.groups:
            self._emit(node, {}, 0)
        elif degrees := degrees_of(node):
            self._combine(node, degrees)
        elif isinstance(op, ops.MVN | ops.NormalizeL2):
            self._normalise(node, op)
        elif isinstance(op, ops.Log):
            self._logarithm(node)
        elif isinstance(op, ops.Exp):
            self._exponential(node)
        else:
            self._emit(node, {}, 0)

    def _pass_on(self, node: Node, group: Group) -> None:
        values = tied(node)
        first = next(value for value in values if value in self.plan.groups)
        k = self._decide(group, self._exponent(first) if first in self.versions else 0)
        op = node.op
        if isinstance(op, ops.Clamp):
            low, high = op.min * 2.0**k, op.max * 2.0**k
            if group.needs_small_values and 0 < low < FP16_MIN_NORMAL < high:
                low = FP16_MIN_NORMAL
                self._note_epsilon(node, op.min, k)
            op = op.replace(min=low, max=high)
        operands = [self._at(value, k if value in values else 0) for value in node.inputs]
        if group.needs_small_values and isinstance(op, ops.Add | ops.Maximum):
            operands = [self._with_normal_epsilon(node, value, k) for value in operands]
        self._record(node, self.b.remake(node, *operands, op=op), k)

    def _with_normal_epsilon(self, node: Node, value: Value, k: int) -> Value:
        content = constant(value)
        if content is None or not (lost := (content > 0) & (content < FP16_MIN_NORMAL)).any():
            return value
        self._note_epsilon(node, float(content[lost][0]) / 2.0**k, k)
        return self.b.const(np.where(lost, FP16_MIN_NORMAL, content).astype(content.dtype))

    def _note_epsilon(self, node: Node, epsilon: float, k: int) -> None:
        what = f"epsilon raised from {epsilon:.3g} to {FP16_MIN_NORMAL / 2.0**k:.3g}"
        self.changes.append(Change.at(node, what))

    def _combine(self, node: Node, degrees: Mapping[Value, Fraction]) -> None:
        """Constants take up what they can. Other operands move only if the result would not fit."""
        plan, result = self.plan, node.outputs[0]
        constants = [value for value in degrees if constant(value) is not None]
        computed = [value for value in degrees if value not in constants]
        exponents = {value: plan.interval(value).settle(0) for value in constants}
        product = Product(plan, degrees, exponents | {v: self._exponent(v) for v in computed})
        group = plan.groups[result]
        interval, target = plan.interval(result), group.exponent
        if target is None:
            interval = group.interval
            target = interval.settle(0 if constants else product.exponent)
        product.approach(target, constants)
        if not interval.holds(product.exponent):
            product.approach(target, computed)
        if product.exponent > interval.high:
            product.approach(interval.high, computed, may_underflow=True)
        for value in constants:
            if not plan.interval(value).holds(0):
                self._note_constant(node, value, product.exponents[value])
        self._emit(node, product.exponents, product.exponent)
        if isinstance(node.op, ops.Power):
            # The degree is only the nearest simple fraction to a power such as 2.9.
            owed = product.exponent - node.op.power * product.exponents[node.inputs[0]]
            if abs(owed) > _NEGLIGIBLE:
                version = self.versions[result]
                version[product.exponent] = self.b.mul(version[product.exponent], 2.0**owed)

    def _note_constant(self, node: Node, value: Value, k: int) -> None:
        peak = self.plan.ranges[value].peak
        what = f"a constant has max magnitude {peak:.3g}; scaled by 2^{k}"
        self.changes.append(Change.at(node, what))

    def _normalise(self, node: Node, op: ops.MVN | ops.NormalizeL2) -> None:
        """The operand's factor cancels, once the epsilon has it too."""
        x = node.inputs[0]
        k = self._exponent(x)
        degree = 1 if op.eps_mode == "outside_sqrt" else 2
        keeps_factor = isinstance(op, ops.MVN) and not op.normalize_variance
        self._emit(
            node, {x: k}, k if keeps_factor else 0, op.replace(eps=op.eps * 2.0 ** (degree * k))
        )

    def _logarithm(self, node: Node) -> None:
        k = self._exponent(node.inputs[0])
        self._emit(node, {node.inputs[0]: k}, 0)
        if k:
            version = self.versions[node.outputs[0]]
            version[0] = self.b.add(version[0], -k * math.log(2))

    def _exponential(self, node: Node) -> None:
        x = self._at(node.inputs[0], 0)
        group = self.plan.groups[node.outputs[0]]
        # Shifting the operand costs precision, so it is done only for a result that would not fit.
        extent = self.plan.ranges[node.outputs[0]]
        fits = extent.peak <= FP16_MAX and extent.smallest >= FP16_MIN_NORMAL
        k = 0 if fits else self._decide(group, 0)
        self._record(node, self.b.remake(node, self.b.add(x, k * math.log(2)) if k else x), k)

    def _emit(
        self, node: Node, exponents: Mapping[Value, int], k: int, op: Op | None = None
    ) -> None:
        operands = [self._at(value, exponents.get(value, 0)) for value in node.inputs]
        self._record(node, self.b.remake(node, *operands, op=op), k)

    def _record(self, node: Node, made: Node, k: int) -> None:
        for old, new in zip(node.outputs, made.outputs, strict=True):
            own = k if old.dtype.is_float else 0
            self.versions[old] = {own: new}
            if not own:
                new.names = old.names.copy()
            if (group := self.plan.groups.get(old)) and group.interval.holds(own):
                self._decide(group, own)

    def _decide(self, group: Group, natural: int) -> int:
        if group.exponent is None:
            group.exponent = group.interval.settle(natural)
            if not group.interval.holds(0):
                self._note_group(group)
        return group.exponent

    def _note_group(self, group: Group) -> None:
        ranges = self.plan.ranges
        if group.serves_weights:
            reason, size = group.members[0], "the weights that read it need another range"
        elif group.interval.high < 0:
            # Of those in the top octave, the earliest is the cause and the others its effects.
            reason = min(
                group.members, key=lambda v: (self.plan.interval(v).high, v.node.origin.position)
            )
            size = f"max magnitude {ranges[reason].peak:.3g}"
        else:
            reason = max(group.members, key=lambda value: self.plan.interval(value).low)
            extent = ranges[reason]
            least = extent.smallest if group.needs_small_values else extent.quietest
            bound = "min" if group.needs_small_values else "max"
            size = f"{bound} magnitude {least if math.isfinite(least) else 0:.3g}"
        count = len(group.members)
        what = f"{size}; scaled by 2^{group.exponent}" + f" ({count} tensors)" * (count > 1)
        self.changes.append(Change.at(reason.node, what))

    def _exponent(self, value: Value) -> int:
        return next(iter(self.versions[value]))

    def _at(self, value: Value, k: int) -> Value:
        """The new value that holds `value` times 2**k."""
        versions = self.versions[value]
        if k not in versions and (content := constant(value)) is not None:
            with np.errstate(over="ignore"):
                versions[k] = self.b.const(np.ldexp(content, k))
        elif k not in versions:
            reached = self._exponent(value)
            while reached != k:
                step = max(-_LONGEST_STEP, min(k - reached, _LONGEST_STEP))
                if reached + step not in versions:
                    versions[reached + step] = self.b.mul(versions[reached], 2.0**step)
                reached += step
        return versions[k]


def degrees_of(node: Node) -> dict[Value, Fraction]:
    """The power with which each operand's factor enters the result."""
    op = node.op
    if isinstance(op, ops.Power):
        least = Fraction(int(np.sign(op.power)), _DEEPEST_ROOT)
        listed = [Fraction(op.power).limit_denominator(_DEEPEST_ROOT) or least]
    elif isinstance(op, ops.Divide):
        listed = [Fraction(1), Fraction(-1)]
    else:
        listed = [Fraction(1)] * 2 if isinstance(op, BILINEAR) else []
    degrees: dict[Value, Fraction] = {}
    for value, degree in zip(node.inputs, listed, strict=False):
        degrees[value] = degrees.get(value, Fraction(0)) + degree
    return degrees if all(degrees.values()) else {}
