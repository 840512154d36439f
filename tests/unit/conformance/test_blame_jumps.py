"""Where a choice inside a network magnifies rounding, the choice is named, and only then."""

import numpy as np
import pytest

import conformance
import mo
import vpu
from conformance.checking.blame.jumps import at_first_jump
from conformance.findings import Cause, Culprit
from mo import ops
from tests.support.checking import emulated
from tests.support.compiling import model_of
from tests.support.models import graph_of, noise
from vpu.numerics.compare import Comparator
from vpu.numerics.emulation import Emulation
from vpu.numerics.fp16 import Rounding

X = {"x": noise(1, 4, 96, 96)}
STEP = {"step": 0.5, "zero": np.int8(0)}
QUANTIZED = "q = QuantizeLinear(a, step, zero) d = DequantizeLinear(q, step, zero)"
LAYERS = "e = Conv(d, w) f = Relu(e) g = Conv(f, w) h = Relu(g) y = Conv(h, w)"
POOL = "kernel_shape=[2,2], strides=[2,2]"
UNPOOLED = f"q, at = MaxPool<{POOL}>(a) d = MaxUnpool<{POOL}>(q, at)"


def culprit_of(body, **constants):
    model = model_of(body, X["x"].shape, w=noise(4, 4, 1, 1, seed=3), **constants)
    return conformance.check(model, inputs=X, levels=["vpu"], tolerance=0.03).culprit


@pytest.mark.parametrize(
    ("choice", "constants", "said"),
    [(QUANTIZED, STEP, "quantisation step"), (UNPOOLED, {}, "another position")],
)
def test_the_first_choice_that_turns_is_named(choice, constants, said):
    culprit = culprit_of(f"a = Tanh(x) {choice} {LAYERS}", **constants)
    assert (culprit.node, culprit.cause) == ("q_node", "near ties")
    assert said in culprit.detail


@pytest.mark.parametrize(("gain", "passes"), [(1, True), (1.5, False)])
def test_quantised_ir_has_room_for_its_steps_but_not_for_a_wrong_blob(gain, passes, tmp_path):
    def graph(gain):
        def body(b, x):
            limits = [b.const(bound) for bound in (-1.0, 1.0, -gain * 1.0, gain * 1.0)]
            steps = b(ops.FakeQuantize(levels=5), b(ops.Tanh(), x), *limits)
            return b(ops.Convolution(strides=(1, 1)), steps, noise(4, 4, 1, 1, seed=3))

        return graph_of(body, X["x"].shape)

    mo.save_model(graph(1), xml := tmp_path / "int8.xml")
    (blob := tmp_path / "int8.blob").write_bytes(vpu.compile_model(graph(gain)).to_bytes())
    report = conformance.check(xml, inputs=X, blob=blob, levels=["vpu"])
    assert (report.passed, report.level("vpu").max_error > 0.05) == (passes, True)


def test_digits_that_are_lost_before_a_choice_are_still_named():
    body = f"b = Add(x, far) c = Abs(b) a = Sub(c, far) {QUANTIZED} {LAYERS}"
    culprit = culprit_of(body, far=1000.0, **STEP)
    assert (culprit.node, culprit.cause) == ("b_node", "accumulated rounding")


def test_an_overflow_is_named_and_not_the_choice_before_it():
    body = f"a = Tanh(x) {UNPOOLED} b = Mul(d, gain) c = Mul(b, b) e = Sqrt(c) y = Conv(e, w)"
    culprit = culprit_of(body, gain=300.0)
    assert (culprit.node, culprit.cause) == ("c_node", "overflow")


def found_for(emulation, cause="accumulated rounding"):
    return at_first_jump(emulation, Culprit("vpu", "bisected", "", Cause(cause), "", ""))


@pytest.mark.parametrize(
    ("x", "cause", "node"),
    [
        (1.2501, "accumulated rounding", "p_node"),
        (1.2501, "underflow", "p_node"),
        (1.2501, "overflow", "bisected"),
        (1.25, "accumulated rounding", "bisected"),
    ],
)
def test_choices_that_stay_are_passed_over(x, cause, node):
    whole = "k = QuantizeLinear(x, one, zero) e = DequantizeLinear(k, one, zero)"
    halves = "p = QuantizeLinear(x, step, zero) d = DequantizeLinear(p, step, zero)"
    emulation = emulated(f"{whole} {halves} y = Add(e, d)", [x], one=1.0, **STEP)
    assert found_for(emulation, cause).node == node


def test_proposals_that_change_places_are_named():
    op = ops.Proposal(
        base_size=4,
        pre_nms_topn=2,
        post_nms_topn=1,
        nms_thresh=0.5,
        feat_stride=8,
        min_size=1,
        ratio=(1,),
        scale=(1,),
    )
    x = np.float32([0, 0, 0.5, 0.5001]).reshape(1, 2, 1, 2)
    rest = np.zeros((1, 4, 1, 2), "f"), [16.0, 16, 1]
    graph = graph_of(lambda b, x: b(op, b(ops.Abs(), x), *rest), x.shape)
    culprit = found_for(Emulation(Comparator(graph), {"x": x}, Rounding()))
    assert culprit.detail == (
        "FP16 ranks proposals with nearly equal scores in another order; with the same choices "
        "as in FP32, it is within 1%"
    )
