"""Small programs of the compiler, written step by step, to hand to one pass."""

import numpy as np

from vpu.blob.tensors import planar_order
from vpu.compiler.layers import Convolution, Pooling, Window
from vpu.compiler.program import Program, Tensor, constant
from vpu.compiler.sequencer import Sequencer
from vpu.compiler.strides import fresh
from vpu.settings import Settings
from vpu.stages.nce import HwDescriptor, HwOperation, MyriadXHwOp

IMAGE = (1, 4, 8, 8)
SAME, HALVING = Window(3, 1, 1, 1), Window(2, 2)
NCE = MyriadXHwOp((HwDescriptor(HwOperation.CONV),))


def planar(shape, **fields):
    return Tensor(shape, order=planar_order(len(shape)), **fields)


def placed(size, **where):
    """A tensor of so many bytes, in a block of its own."""
    tensor = planar((1, 1, 1, size // 2))
    tensor.place = fresh(tensor, **where)
    return tensor


def filled(value, *shape):
    return constant(np.full(shape, value, np.float64))


def program_of(body, *shapes, **settings):
    """`body(out, *inputs)` writes steps with a Sequencer, and gives one output or a list."""
    out, inputs = Sequencer(), [planar(shape) for shape in shapes or [IMAGE]]
    results = body(out, *inputs)
    outputs = results if isinstance(results, list) else [results]
    ports = ({str(index): x for index, x in enumerate(side)} for side in (inputs, outputs))
    return Program(Settings(**settings), *ports, out.steps)


def convolution(rows=SAME, columns=None, channels=(4, 4), **fields):
    windows = (rows, columns or rows)
    weights = np.ones((*channels, *(window.kernel for window in windows)), np.float32)
    return Convolution(weights=weights, windows=windows, **fields)


def pooling(rows=HALVING, columns=None, average=False, **fields):
    return Pooling(windows=(rows, columns or rows), average=average, **fields)


def slide(out, layer, x):
    """The result of a convolution or a pooling."""
    channels = len(layer.weights) if isinstance(layer, Convolution) else x.shape[1]
    axes = zip(layer.windows, x.shape[2:], strict=True)
    if getattr(layer, "transposed", False):
        sizes = [(n - 1) * w.stride + w.kernel - w.before - w.after for w, n in axes]
    else:
        sizes = [w.output_size(n) // (2 if getattr(layer, "pooled", False) else 1) for w, n in axes]
    return out(layer, x, shape=(x.shape[0], channels, *sizes))


def one_layer(layer, shape=IMAGE, **settings):
    return program_of(lambda out, x: slide(out, layer, x), shape, **settings)


def after(program, *passes):
    """The names of the steps that these passes leave."""
    for run in passes:
        run(program)
    return " ".join(type(step.op).__name__.replace("MyriadXHwOp", "NCE") for step in program.steps)
