"""LSTMs and CTC decoding."""

import numpy as np

from mo import ops
from mo.ir import Node
from mo.ir.types import FP16_EXACT_INTEGERS
from vpu.compiler.lower.context import Lowering, floats, lowers, require, shape_of
from vpu.compiler.program import S32, Tensor, constant
from vpu.stages import sequence as stages


def _lstm_constants(op: ops.LSTMCell | ops.LSTMSequence, node: Node) -> list[Tensor]:
    plain = op.activations == ("sigmoid", "tanh", "tanh") and not op.clip
    require(plain, "its stage has only the usual activations, and no clip")
    w, r, bias = (floats(value.data).ravel() for value in node.inputs[-3:])
    return [constant(np.concatenate([w, r])), constant(bias)]


@lowers(ops.LSTMCell)
def lstm_cell(b: Lowering, op: ops.LSTMCell, node: Node) -> list[Tensor]:
    operands = [b.real(value) for value in node.inputs[:3]]
    outputs = [Tensor(shape_of(value)) for value in node.outputs]
    stage = stages.LSTMCell(True, 1, operands[0].shape[0], True, 2)
    b.step(stage, [*operands, *_lstm_constants(op, node)], outputs)
    return outputs


@lowers(ops.LSTMSequence)
def lstm_sequence(b: Lowering, op: ops.LSTMSequence, node: Node) -> list[Tensor]:
    batch, steps, _ = shape_of(node.inputs[0])
    require(op.direction != "bidirectional", "its stage runs in one direction")
    require((node.inputs[3].data == steps).all(), "its stage runs every sequence to the end")
    x, *states = map(b.real, node.inputs[:3])
    constants, state = _lstm_constants(op, node), (1, op.hidden_size)
    results = []
    # No parameter says whether time or the batch is the outer axis, so each item runs alone.
    for item in range(batch):
        first = [b.reshape(b.part(whole, 0, item), state) for whole in states]
        history, hidden, cell = Tensor((1, steps, op.hidden_size)), Tensor(state), Tensor(state)
        if steps == 1:
            operands = [b.reshape(b.part(x, 0, item), (1, x.shape[2])), *first, *constants]
            b.step(stages.LSTMCell(True, 1, 1, True, 2), operands, [hidden, cell])
            history = hidden
        else:
            stage = stages.LSTMCell(op.direction == "forward", steps, 1, True, 3)
            operands = [b.part(x, 0, item), *first, *constants]
            b.step(stage, operands, [history, hidden, cell], scratch=2 * op.hidden_size)
        results.append((history, hidden, cell))
    return [
        b.reshape(b.concat(items, 0), shape_of(value))
        for items, value in zip(zip(*results, strict=True), node.outputs, strict=True)
    ]


@lowers(ops.CTCGreedyDecoder)
def ctc_decoder(b: Lowering, op: ops.CTCGreedyDecoder, node: Node) -> Tensor:
    x, mask = map(b.real, node.inputs)
    steps, batch, classes = x.shape
    require(op.ctc_merge_repeated, "its stage always merges repeats")
    require(classes - 2 <= FP16_EXACT_INTEGERS, "its stage writes the classes as FP16")
    items = [
        b(stages.CTCDecoder(), b.part(x, 1, item), b.part(mask, 1, item), shape=(1, steps, 1, 1))
        for item in range(batch)
    ]
    return b.concat(items, 0)


@lowers(ops.CTCGreedyDecoderSeqLen)
def ctc_decoder_with_lengths(
    b: Lowering, op: ops.CTCGreedyDecoderSeqLen, node: Node
) -> list[Tensor]:
    x, lengths = b.real(node.inputs[0]), b.get(node.inputs[1])
    blank = node.inputs[2].ints()[0] if len(node.inputs) > 2 else x.shape[2] - 1
    outputs = [Tensor(shape_of(value), S32) for value in node.outputs]
    b.step(stages.CTCGreedyDecoderSeqLen(op.merge_repeated, blank), [x, lengths], outputs)
    return outputs
