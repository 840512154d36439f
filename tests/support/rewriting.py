"""One rule on one small graph."""

import json

import numpy as np

import mo
from mo.ir import DType, TensorType
from mo.rewrite import Trace, rewrite
from tests.support.models import noise


def computed(b, integers):
    """An input in place of a constant. Its name tells `fires` what to feed it."""
    return b.parameter(json.dumps(integers), TensorType(DType.i64, np.shape(integers)))


def fires(rule, graph, tolerance=1e-5):
    """Whether the rule changes the graph, which must then give the same results."""
    trace = Trace()
    after = rewrite(graph, [rule], trace)
    if not trace.applied:
        return False
    inputs = {
        name: noise(*(size or 2 for size in x.shape), seed=seed).astype(x.dtype.numpy)
        if x.dtype.is_float
        else np.array(json.loads(name), np.int64)
        for seed, (name, x) in enumerate(graph.inputs.items())
    }
    got = mo.run(after, inputs)
    for name, want in mo.run(graph, inputs).items():
        assert got[name].shape == want.shape
        np.testing.assert_allclose(got[name], want, 0, tolerance * np.abs(want).max())
    return True
