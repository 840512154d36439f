"""One of ONNX's node cases through convert, save IR, read IR and run, by us and by OpenVINO."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

import mo
from conformance.runners import JudgeRefused, OpenVino
from mo.errors import Unsupported
from mo.ir import DType

# ONNX's own runner allows bfloat16 two units in the last place.
BFLOAT16_RTOL = 2**-6


class Outcome(NamedTuple):
    verdict: str  # pass, refused, wrong, or failed: an error that is no refusal
    detail: str = ""
    #: For a wrong 16-bit float: the largest error, in units of the last place.
    last_places: float = np.inf


def node_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(collect_testcases(None), key=lambda case: case.name)


class IsolatedOpenVino:
    """OpenVINO in a process of its own, since some models kill the one that runs them."""

    def __init__(self):
        self._pool = None

    def run(self, path, inputs, outputs):
        # Twice, since the model that corrupted the process's memory may have been an earlier one.
        for _ in range(2):
            self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            try:
                return self._pool.submit(_run_in_openvino, path, inputs, outputs).result()
            except BrokenProcessPool:
                self.close()
        raise mo.ModelError("OpenVINO's process died")

    def close(self):
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _run_in_openvino(path, inputs, outputs):
    try:
        return OpenVino(path).run(inputs, outputs)
    except JudgeRefused as refusal:
        raise mo.ModelError(refusal.message) from None  # which, unlike the refusal, can be pickled


def outcomes(case, folder, openvino):
    """Ours, and OpenVINO's on the same IR."""
    path = folder / "case.xml"
    try:
        mo.save_model(mo.convert_model(case.model), path)
    except mo.ModelError as error:
        return (Outcome("refused" if isinstance(error, Unsupported) else "failed", str(error)),) * 2
    names = [output.name for output in case.model.graph.output]
    ours = _judged(case, lambda inputs: mo.run(mo.convert_model(path), inputs))
    return ours, _judged(case, lambda inputs: openvino.run(path, inputs, names))


def _judged(case, run):
    graph = case.model.graph
    for inputs, outputs in case.data_sets:
        try:
            got = run({i.name: _array(x) for i, x in zip(graph.input, inputs, strict=True)})
        except mo.ModelError as error:
            return Outcome("failed", str(error))
        pairs = zip(graph.output, outputs, strict=True)
        found = [_compared(case, o.name, got[o.name], _array(expected)) for o, expected in pairs]
        if faults := [outcome for outcome in found if outcome.verdict != "pass"]:
            return max(faults, key=lambda outcome: outcome.last_places)
    return Outcome("pass")


def _array(value):
    is_message = isinstance(value, onnx.TensorProto)
    return numpy_helper.to_array(value) if is_message else np.asarray(value)


def _compared(case, name, got, expected):
    """ONNX's comparison: the type, the shape, and the case's own rtol and atol."""
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        wanted = f"{expected.dtype}{expected.shape}"
        return Outcome("wrong", f"{name} is {got.dtype}{got.shape}, not {wanted}")
    dtype = DType.of(expected.dtype)
    rtol = max(case.rtol, BFLOAT16_RTOL) if dtype is DType.bf16 else case.rtol
    have, want = got.astype(np.float64), expected.astype(np.float64)
    is_close = np.isclose(have, want, rtol, case.atol, True) if dtype.is_float else got == expected
    if is_close.all():
        return Outcome("pass")
    have, want = have[~is_close], want[~is_close]
    detail = f"{name} has {have[:4]} for {want[:4]}, and {have.size} of {got.size} are wrong"
    if not dtype.is_float or dtype.bits != 16:
        return Outcome("wrong", detail)
    # Against the output's largest element, since a sum that cancels keeps its terms' errors.
    unit = float(np.spacing(np.abs(expected[np.isfinite(expected)]).max(initial=0)))
    return Outcome("wrong", detail, np.nan_to_num(np.abs(have - want).max() / unit, nan=np.inf))
