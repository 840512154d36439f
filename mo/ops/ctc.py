"""Greedy decoding of connectionist temporal classification. Results are padded with -1."""

import numpy as np

from mo.ir import Array, DType, Op, TensorType, Value
from mo.ir.shapes import require_rank, same_dim

__all__ = ["CTCGreedyDecoder", "CTCGreedyDecoderSeqLen"]


class CTCGreedyDecoder(Op, opset=1):
    """Scores are [time, batch, classes], the last class is the blank, and a 0 in the mask ends."""

    ctc_merge_repeated: bool = True

    def infer(self, scores: Value, mask: Value) -> TensorType:
        require_rank("the scores", scores, 3)
        require_rank("the mask", mask, 2)
        time, batch = (same_dim("scores and mask", scores.shape[a], mask.shape[a]) for a in (0, 1))
        return TensorType(scores.dtype, (batch, time, 1, 1))

    def evaluate(self, scores: Array, mask: Array) -> Array:
        lengths = np.cumprod(mask != 0, 0).sum(0)
        best, blank = scores.argmax(2).T, scores.shape[2] - 1
        return _decode(best, lengths, blank, self.ctc_merge_repeated)[0][..., None, None]


class CTCGreedyDecoderSeqLen(Op, opset=6):
    """Scores are [batch, time, classes]. It gives the classes and how many each item has."""

    merge_repeated: bool = True
    classes_index_type: DType = DType.i32
    sequence_length_type: DType = DType.i32

    def infer(
        self, scores: Value, lengths: Value, blank: Value | None = None
    ) -> tuple[TensorType, TensorType]:
        require_rank("the scores", scores, 3)
        require_rank("the lengths", lengths, 1)
        batch = same_dim("the batches of scores and lengths", scores.shape[0], lengths.shape[0])
        classes = TensorType(self.classes_index_type, (batch, scores.shape[1]))
        return classes, TensorType(self.sequence_length_type, (batch,))

    def evaluate(
        self, scores: Array, lengths: Array, blank: Array | None = None
    ) -> tuple[Array, Array]:
        skipped = scores.shape[2] - 1 if blank is None else blank.item()
        return _decode(scores.argmax(2), lengths, skipped, self.merge_repeated)


def _decode(best: Array, lengths: Array, blank: int, merge: bool) -> tuple[Array, Array]:
    keep = (best != blank) & (np.arange(best.shape[1]) < lengths[:, None])
    if merge:
        keep[:, 1:] &= best[:, 1:] != best[:, :-1]
    counts, classes = keep.sum(1), np.full(best.shape, -1)
    classes[np.arange(best.shape[1]) < counts[:, None]] = best[keep]
    return classes, counts
