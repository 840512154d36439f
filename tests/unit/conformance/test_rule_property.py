"""The property of rules can fail, in each way that it should."""

import numpy as np
import pytest

from conformance.strategies.registry import Generator, generators
from conformance.strategies.rule_property import check_rule
from mo import ops
from mo.rewrite import BITS, ROUNDING, VALUES, Declined, Pat, rule, scalar
from mo.rules import powers


def sums(g):
    x = g.input([8])
    return g.add(x, g.scalar(x, 0, 1e-9, 1))


def check(tested, build=sums):
    return check_rule(tested, Generator(build, ()), rounds=2)


def test_a_dropped_epsilon_is_beyond_rounding():
    @rule(Pat(ops.Add, "x", scalar("c")), keeps=ROUNDING)
    def drop_small(b, x, c):
        return x if abs(c.value) < 1e-8 and not c.may_widen(x) else Declined("large")

    with pytest.raises(AssertionError, match="expected 1e-09"):
        check(drop_small)


def test_the_sign_of_zero_counts_only_for_bits():
    def drop_zero(b, x, c):
        return x if c.value == 0 and not c.may_widen(x) else Declined("not zero")

    pattern = Pat(ops.Add, "x", scalar("c"))
    check(rule(pattern, keeps=VALUES)(drop_zero))
    with pytest.raises(AssertionError, match=r"got -0\.0"):
        check(rule(pattern, keeps=BITS)(drop_zero))


def test_a_guard_that_is_never_met_is_reported():
    @rule(Pat(ops.Add, "x", scalar("c")), keeps=VALUES)
    def negate_twice(b, x, c):
        if x.rank > 9:
            return Declined("the rank is absurd")
        return b.sub(x, -c.source.data)

    with pytest.raises(AssertionError, match="declining because the rank is absurd"):
        check(negate_twice)


def test_a_fault_at_one_fp16_value_is_found():
    @rule(Pat(ops.Abs, "x"), keeps=VALUES)
    def nearly_abs(b, x):
        return b(ops.Select(), b(ops.Equal(), x, np.float32(-1234)), x, b.maximum(x, b.mul(x, -1)))

    with pytest.raises(AssertionError, match="expected 1234"):
        check(nearly_abs, lambda g: g(ops.Abs(), g.input()))


def test_element_wise_rules_meet_every_fp16_value():
    assert check_rule(powers.unary_to_power, generators()[powers.unary_to_power]).sweeps
