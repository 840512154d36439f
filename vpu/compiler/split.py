"""Spelling grouped and 3-D convolutions in plain 2-D ones."""

from dataclasses import replace

import numpy as np

from vpu.compiler.layers import Convolution
from vpu.compiler.program import Program, Step, Tensor, constant
from vpu.compiler.sequencer import Sequencer, expand, with_size


def split_groups(program: Program) -> None:
    """One convolution for each group. Depthwise 2-D ones have stages of their own."""
    expand(program, _by_group)


def _by_group(out: Sequencer, step: Step) -> Tensor | None:
    layer = step.op
    if not isinstance(layer, Convolution) or layer.groups == 1:
        return None
    if layer.is_depthwise and step.x.rank == 4:
        return None
    inputs, outputs = layer.weights.shape[1], len(layer.weights) // layer.groups
    results = []
    for group in range(layer.groups):
        own = slice(group * outputs, (group + 1) * outputs)
        bias = None if layer.bias is None else layer.bias[own]
        part = replace(layer, weights=layer.weights[own], bias=bias, groups=1)
        x = out.part(step.x, 1, group * inputs, inputs)
        results.append(out(part, x, shape=with_size(step.y.shape, 1, outputs)))
    return out.concat(results, 1)


def split_depth(program: Program) -> None:
    """Each output slice of a 3-D layer is a 2-D one on its input slices, stacked as channels."""

    def expansion(out: Sequencer, step: Step) -> Tensor | None:
        layer = step.op
        if not isinstance(layer, Convolution) or step.x.rank != 5:
            return None
        if not (program.settings.hw or layer.transposed):
            return None  # ConvND takes it whole
        slices = [_output_slice(out, step, layer, depth) for depth in range(step.y.shape[2])]
        return out.concat(slices, 2)

    expand(program, expansion)


def _output_slice(out: Sequencer, step: Step, layer: Convolution, depth: int) -> Tensor:
    x, window = step.x, layer.windows[0]
    plane = (*x.shape[:2], *x.shape[3:])
    sources, kernels = [], []
    for tap in range(window.kernel):
        if layer.transposed:
            index, between = divmod(depth + window.before - tap * window.dilation, window.stride)
        else:
            index, between = depth * window.stride + tap * window.dilation - window.before, 0
        if not between and 0 <= index < x.shape[2]:
            sources.append(out.reshape(out.part(x, 2, index), plane))
            kernels.append(layer.weights[:, :, tap])
    if not sources:  # only the bias reaches this slice
        sources = [constant(np.zeros(with_size(plane, 1, 1), np.float32))]
        kernels = [np.zeros_like(layer.weights[:, :1, 0])]
    flat = replace(layer, weights=np.concatenate(kernels, axis=1), windows=layer.windows[1:])
    y = out(flat, out.concat(sources, 1), shape=(*step.y.shape[:2], *step.y.shape[3:]))
    return out.reshape(y, with_size(step.y.shape, 2, 1))
