"""Every rule of the product keeps its promise on generated graphs."""

import pytest

from conformance.strategies.registry import generators, product_rules
from conformance.strategies.rule_property import check_pipeline, check_rule
from mo.pipeline import RULES
from mo.rewrite import Rule


@pytest.mark.parametrize("rule", product_rules(), ids=str)
def test_rule_keeps_its_promise(rule: Rule) -> None:
    assert rule in generators(), f"{rule} has no generator in conformance/strategies/rules/"
    check_rule(rule, generators()[rule])


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_pipeline_holds_on_the_graphs_of_a_rule(rule: Rule) -> None:
    check_pipeline(generators()[rule])


def test_rule_names_are_unique() -> None:
    names = [rule.name for rule in product_rules()]
    assert sorted(names) == sorted(set(names))
