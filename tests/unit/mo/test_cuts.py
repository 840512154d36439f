"""The cut with --output that a refusal suggests."""

import pytest

import mo
from mo.errors import Blocker, Refusal, Unsupported
from mo.target.cuts import suggesting_a_cut
from tests.support.compiling import model_of


def hint_of(body, refused, hint=None, last=None, fault=None):
    """With a target that finds one fault at a time."""

    def build(part):
        for name in part.outputs:
            if name == last:
                raise Unsupported("no")
            if name in refused.split():
                raise Refusal("no", [Blocker(fault or f"{name}_node", "op", "cause")], hint=hint)

    with pytest.raises(Refusal) as refusal:
        suggesting_a_cut(build, mo.convert_model(model_of(body, (3,))))
    return refusal.value.hint


CHAIN = "a = Tanh(x) b = Erf(a) c = Sin(b) d = Cos(c) e = Exp(d) y = Atan(e)"
CUT = "--output {} to compile what comes before"


def test_a_few_cuts_are_tried_and_no_more():
    assert hint_of(CHAIN, "y e d c") == CUT.format("b")
    assert hint_of(CHAIN, "y e d c b") is None
    assert hint_of(CHAIN, "y", last="e") is None


def test_a_cut_is_offered_after_the_refusals_own_hint():
    assert hint_of(CHAIN, "y", "another way") == "another way, or " + CUT.format("e")


def test_a_cut_that_is_refused_too_is_not_suggested():
    assert hint_of("a = Tanh(x) y = Erf(a)", "y a") is None


@pytest.mark.parametrize("fault", ["s_node", "y_node"])
def test_a_cut_lies_before_all_that_was_merged_with_the_node_at_fault(fault):
    assert hint_of("a = Tanh(x) s = Sigmoid(a) y = Mul(a, s)", "y", fault=fault) == CUT.format("a")


def test_a_tensor_that_many_paths_lead_to_is_visited_once():
    squares = " ".join(f"t{n + 1} = Mul(t{n}, t{n})" for n in range(60))
    body = f"a = Tanh(x) t0 = Erf(a) {squares} y = Sin(t60)"
    assert hint_of(body, "y", fault="t0_node") == CUT.format("a")
