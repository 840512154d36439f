"""MXNet's fused RNN, whose weights are one flat vector."""

from typing import Any

import numpy as np

from mo import ops
from mo.errors import InvalidOp, Unsupported
from mo.front.dialect import Translator
from mo.front.mxnet.dialect import mxnet_op
from mo.ir import Array, DType, Op, Value
from mo.ir.execute import fold

# Where the IR's gates lie among MXNet's: f, i, c, o among i, f, c, o, and z, r, h among r, z, h.
_GATES = {"lstm": [1, 0, 2, 3], "gru": [1, 0, 2], "rnn_relu": [0], "rnn_tanh": [0]}


@mxnet_op("_rnn_param_concat")
def join_parameters(b: Translator, *parts: Value, dim: int = 1) -> Value:
    return b.concat(parts, dim)


@mxnet_op("RNN", ignores=["p", "state_outputs", "lstm_state_clip_nan"])
def rnn(
    b: Translator,
    x: Value,
    parameters: Value,
    *states: Value,
    state_size: int,
    num_layers: int,
    mode: str,
    bidirectional: bool = False,
    use_sequence_length: bool = False,
) -> list[Value]:
    flat = fold(parameters)
    if flat is None or use_sequence_length or x.shape[2] is None:
        raise Unsupported("it needs constant weights, a fixed depth and whole sequences")
    ways = 2 if bidirectional else 1
    layers = _unpack(flat, _GATES[mode], x.shape[2], state_size, num_layers, ways)
    settings: dict[str, Any] = {
        "hidden_size": state_size,
        "direction": "bidirectional" if bidirectional else "forward",
    }
    batch = b.size_of(x, 1)
    lengths = b.broadcast(b.convert(b.size_of(x, 0), DType.i32), b.vector(batch))
    full = b.vector(num_layers * ways, batch, state_size)
    first = [b.transpose(b.broadcast(state, full), [1, 0, 2]) for state in states]
    y, last = b.transpose(x, [1, 0, 2]), []
    for index, (w, r, bias_x, bias_h) in enumerate(layers):
        bias = bias_x + bias_h
        if mode == "gru":  # the candidate's two biases lie on either side of the reset gate
            two = 2 * state_size
            bias = np.concatenate([bias[:, :two], bias_x[:, two:], bias_h[:, two:]], 1)
        own = [b.slice(state, 1, index * ways, (index + 1) * ways) for state in first]
        steps, *ends = b.node(_sequence(mode, settings), y, *own, lengths, w, r, bias).outputs
        y = b.reshape(b.transpose(steps, [0, 2, 1, 3]), [0, 0, -1], special_zero=True)
        last.append(ends)
    finals = [b.concat(parts, 1) for parts in zip(*last, strict=True)]
    return [b.transpose(value, [1, 0, 2]) for value in (y, *finals)]


def _sequence(mode: str, settings: dict[str, Any]) -> Op:
    if mode == "lstm":
        return ops.LSTMSequence(**settings)
    if mode == "gru":
        return ops.GRUSequence(linear_before_reset=True, **settings)
    return ops.RNNSequence(activations=("relu" if mode == "rnn_relu" else "tanh",), **settings)


def _unpack(
    flat: Array, gates: list[int], depth: int, size: int, count: int, ways: int
) -> list[list[Array]]:
    """W, R and both biases of each layer. All matrices are stored first, then all biases."""
    rows = len(gates) * size
    needed = ways * rows * (depth + (count - 1) * ways * size + count * (size + 2))
    if flat.size != needed:
        raise InvalidOp(f"it has {flat.size} parameters, but the layer needs {needed}")
    offset = 0

    def take(*columns: int) -> Array:
        nonlocal offset
        start, offset = offset, offset + rows * int(np.prod(columns))
        return flat[start:offset].reshape(len(gates), size, *columns)[gates].reshape(rows, *columns)

    depths = [depth] + [ways * size] * (count - 1)
    matrices = [[(take(inputs), take(size)) for _ in range(ways)] for inputs in depths]
    biases = [[(take(), take()) for _ in range(ways)] for _ in depths]
    return [
        [np.stack(both) for both in (*zip(*pairs, strict=True), *zip(*vectors, strict=True))]
        for pairs, vectors in zip(matrices, biases, strict=True)
    ]
