"""Runs each case in MXNet, which needs an old numpy and so cannot import us. See harness.py."""

import os

import mxnet as mx
import numpy as np
from judging import judge_all

os.environ["MXNET_SUBGRAPH_VERBOSE"] = "0"


def judge(folder):
    symbol = mx.sym.load(str(folder / "case-symbol.json"))
    given = {
        name: mx.nd.array(x, dtype=x.dtype) for name, x in np.load(folder / "inputs.npz").items()
    }
    given |= {name[4:]: x for name, x in dict(mx.nd.load(str(folder / "case-0000.params"))).items()}
    arguments = {name: given[name] for name in symbol.list_arguments()}
    states = {name: given[name] for name in symbol.list_auxiliary_states()}
    executor = symbol.bind(mx.cpu(), arguments, aux_states=states, grad_req="null")
    outputs = [y.asnumpy() for y in executor.forward(is_train=False)]
    if "MultiBoxDetection" in symbol.tojson():
        outputs = [compacted(outputs[0])]
    np.savez(folder / "outputs.npz", **{f"y:{i}" if i else "y": y for i, y in enumerate(outputs)})


def compacted(detections):
    """MXNet leaves a suppressed row where it was, with class -1. Only the others mean anything."""
    result = np.full_like(detections, -1)
    for rows, kept in zip(detections, result, strict=True):
        kept[: (rows[:, 0] >= 0).sum()] = rows[rows[:, 0] >= 0]
    return result


if __name__ == "__main__":
    judge_all(judge)
