"""Each limit of docs/limits.md admits just as much as it states, and no more."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mo import ops
from mo.builder import Builder
from mo.errors import ModelError
from mo.formats import images, tensors, wire
from mo.formats.xml import parse_xml
from mo.ir import DType, TensorType, limits
from mo.ir.packing import unpack
from mo.ir.verify import refuse_oversized
from tests.support.models import graph_of


def described(*shape):
    return Builder().parameter("x", TensorType(DType.f32, shape))


def filled(size):
    Builder().const(0, shape=[size])


def pooled(kernel, size):
    Builder()(ops.MaxPool(kernel=[kernel], strides=[1], pads_end=[kernel]), described(1, 1, size))


def spend_loop_steps(steps, is_folding):
    with limits.loop_budget(is_folding) as budget:
        budget.spend(steps - 1)
        budget.spend()


def skim_nested(depth):
    route, data = {}, b"\x12" + wire.varint(wire.MIN_LIFTED_BYTES) + bytes(wire.MIN_LIFTED_BYTES)
    route[1] = route
    for _ in range(depth):
        data = b"\x0a" + wire.varint(len(data)) + data
    try:
        wire.skim(memoryview(data), route)
    except wire.TooDeep:
        raise ModelError("too deep") from None


LIMITS = {
    "axes": (lambda n: described(*[1] * n), 32),
    "axes of weights": (lambda n: unpack(memoryview(b"\0"), DType.u8, (1,) * n), 32),
    "one axis": (lambda n: described(n, 2), 2**28),
    "described elements": (lambda n: described(n, 2**18, None), 2**18),
    "held elements": (filled, 2**28),
    "held elements that do not grow": (lambda n: limits.check_storable((n,), 2**29), 2**29),
    "flattened": (
        lambda n: Builder()(ops.Tile(), Builder().reshape(described(2, 2**28), [-1]), [n]),
        1,
    ),
    "a kernel": (lambda n: pooled(n, 1), 2**20),
    "a kernel in a larger image": (lambda n: pooled(n, 2**21), 2**21),
    "results": (limits.check_results, 65_536),
    "nodes": (lambda n: limits.node_budget(2).expect(n), 250_400),
    "folded numbers": (lambda n: limits.constant_budget(2).spend(n), 2**28 + 64),
    "loop steps": (lambda n: spend_loop_steps(n, False), 1_000_000),
    "folded loop steps": (lambda n: spend_loop_steps(n, True), 5_000),
    "XML": (
        lambda n: parse_xml(b"<r>" + (b"<a>" * (n - 1) + b"</a>" * (n - 1)) * 2 + b"</r>", ""),
        256,
    ),
    "protobuf": (skim_nested, 100),
    "a tensor for a purpose": (lambda n: refuse_oversized(graph_of(lambda b, x: x, [n]), 6, ""), 6),
    "a tensor as large as the weights": (
        lambda n: refuse_oversized(
            graph_of(lambda b, x: b.concat([b.const(np.ones(8, "f")), x], 0), [n]), 6, ""
        ),
        0,
    ),
}


@pytest.mark.parametrize(("ask", "most"), LIMITS.values(), ids=LIMITS)
def test_a_limit_is_exact(ask, most):
    ask(most)
    with pytest.raises(ModelError, match=r"limit is|over|within|deep"):
        ask(most + 1)


def test_xml_siblings_do_not_buy_depth():
    with pytest.raises(ModelError, match="nested"):
        parse_xml(b"<r>" + b"<b/>" * 9 + b"<a>" * 256 + b"</a>" * 256 + b"</r>", "")


def test_each_node_that_is_built_counts_against_the_budget():
    b = Builder()
    b.budget = limits.Budget(2, "over {} nodes")
    b(ops.Relu(), 1.0)
    with pytest.raises(ModelError, match="over 2 nodes"):
        b.const(1)


def test_a_step_of_an_rnn_counts_as_five_nodes(monkeypatch):
    x, state, weights = np.ones((1, 3, 1)), np.ones((1, 2, 1)), np.ones((2, 1, 1))
    operands = x, state, np.array([3]), weights, weights, weights[:, 0]
    op = ops.RNNSequence(hidden_size=1, direction="bidirectional")
    monkeypatch.setattr(limits, "MAX_LOOP_STEPS", 2 * 3 * 5)
    op.evaluate(*operands)
    monkeypatch.setattr(limits, "MAX_LOOP_STEPS", 2 * 3 * 5 - 1)
    with pytest.raises(ModelError, match="does not end"):
        op.evaluate(*operands)


def test_the_manual_gives_the_limits_on_files():
    page = (Path(__file__).parents[3] / "docs" / "limits.md").read_text()
    assert f"| 2^{np.log2(images.MAX_PIXELS):g} pixels |" in page
    assert f"| {tensors.MAX_BYTES / 2**30:g} GiB |" in page


def test_an_image_and_an_input_have_only_so_many_pixels(tmp_path, monkeypatch):
    def read(stored, wanted):
        Image.new("L", (stored, 2)).save(tmp_path / "p.png")
        return images.read_image(tmp_path / "p.png", tensors.Wanted("f", (2, wanted)), options)

    options = images.ImageOptions()
    monkeypatch.setattr(images, "MAX_PIXELS", 8)
    assert read(4, 4).shape == (2, 4)
    with pytest.raises(ModelError, match="more than 8 pixels"):
        read(5, 4)
    with pytest.raises(ModelError, match="5 x 2 pixels is too large"):
        read(4, 5)


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_a_tensor_file_is_measured_unpacked(name, tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", np.zeros(999))
    np.savez_compressed(tmp_path / "x.npz", x=np.zeros(999))
    read = tensors.read_npy if name == "x.npy" else tensors.read_npz
    monkeypatch.setattr(tensors, "MAX_BYTES", (tmp_path / "x.npy").stat().st_size)
    read(tmp_path / name)
    monkeypatch.setattr(tensors, "MAX_BYTES", tensors.MAX_BYTES - 1)
    with pytest.raises(ModelError, match="the limit is"):
        read(tmp_path / name)


def test_a_tensor_inside_a_body_is_held_to_the_limit_too():
    body = graph_of(
        lambda b, x: b.reduce(ops.ReduceLogicalOr, b.broadcast(x, [7]), [0]), (), DType.boolean
    )
    graph = graph_of(
        lambda b, x: b(ops.If(then_body=body, else_body=body), x, x), (), DType.boolean
    )
    with pytest.raises(ModelError, match="too large for a test"):
        refuse_oversized(graph, 6, "a test")
