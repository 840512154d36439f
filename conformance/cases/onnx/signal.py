"""Fourier transforms, window functions and the mel filter bank."""

import itertools
from collections.abc import Iterator

from conformance.cases.case import Variant
from conformance.cases.onnx.node import code, node, onnx_cases
from conformance.cases.tensors import C, X
from conformance.cases.tolerances import COMPOSITE, SUMMED


@onnx_cases("DFT", accuracy=COMPOSITE)
def dft(op: str) -> Iterator[Variant]:
    for parts, inverse, axis in itertools.product((1, 2), (0, 1), (1, 2)):
        x = X((2, 8, 5, parts))
        yield node(op, x, opset=17, axis=axis, inverse=inverse)
        yield node(op, x, None, (C, X)[inverse](of=axis - 4), opset=20, inverse=inverse)
    for length, make in itertools.product((4, 7, 12), (C, X)):
        yield node(op, X((2, 8, 2)), make(of=length), opset=17)
        yield node(op, X((2, 8, 1)), make(of=length), opset=17, onesided=1)
        yield node(
            op, X((2, 5, 2)), make(of=length), opset=20, onesided=1, inverse=1, by_reference=True
        )
    yield node(op, X((2, 9, 1), dynamic=[0, 1]), opset=17, onesided=1)
    yield node(op, X((2, 5, 2)), opset=20, onesided=1, inverse=1, by_reference=True)


@onnx_cases("STFT", accuracy=COMPOSITE)
def stft(op: str) -> Iterator[Variant]:
    for onesided, make in itertools.product((0, 1), (C, X)):
        yield node(op, X((2, 20, 1)), make(of=4), make((8,)), opset=17, onesided=onesided)
        yield node(op, X((1, 19, 1)), make(of=3), None, make(of=6), opset=17, onesided=onesided)
    yield node(op, X((1, 20, 1), dynamic=[1]), C(of=5), C((8,)), C(of=8), opset=17)
    yield node(op, X((1, 16, 2)), C(of=4), C((8,)), opset=17, onesided=0, by_reference=True)


@onnx_cases("HannWindow", "HammingWindow", "BlackmanWindow", accuracy=SUMMED)
def window(op: str) -> Iterator[Variant]:
    for periodic, make in itertools.product((0, 1), (C, X)):
        yield node(op, make(of=10), opset=17, periodic=periodic)
    yield node(op, X(dtype="i32", of=7), opset=17, output_datatype=code("f64"))


@onnx_cases("MelWeightMatrix", accuracy=SUMMED)
def mel_weight_matrix(op: str) -> Iterator[Variant]:
    banks = (8, 16, 8192, 0.0, 4096.0), (5, 64, 16000, 125.0, 7600.0), (12, 32, 8000, 20.0, 3800.0)
    for bank, make in itertools.product(banks, (C, X)):
        yield node(op, *(make(of=number) for number in bank), opset=17)
