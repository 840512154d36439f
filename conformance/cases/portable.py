"""The ONNX cases as valid, complete models, for other people's runtimes."""

import contextlib
import json
import re
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnx import ModelProto, numpy_helper

from conformance.cases import all_cases
from conformance.cases.case import Case, Example
from conformance.generate.builder import REJECTIONS, port
from conformance.generate.protos import copy_of, fed_inputs
from mo.console import progress
from mo.errors import unknown_name
from mo.formats.files import StrPath, write_file
from mo.ir import DType

INDEX_VERSION = 1


def onnx_cases(ops: Iterable[str] | str | None = None) -> list[Case]:
    """The cases of these ops. By default, those of every op that ONNX itself defines."""
    cases = [case for case in all_cases() if case.framework == "onnx"]
    names = ops.split(",") if isinstance(ops, str) else list(ops or ())
    wanted = {name.strip().removeprefix("onnx.") for name in names} - {"onnx"}
    valid = {case.op for case in cases}
    if unknown := wanted - valid:
        raise unknown_name("ONNX op with cases", min(unknown), sorted(valid))
    wanted = wanted or {op for op in valid if onnx.defs.has(*op.rpartition(".")[::-2])}
    return [case for case in cases if case.op in wanted]


def portable(case: Case) -> tuple[ModelProto, Example] | None:
    """The model with the types of its outputs. None if ONNX's checker rejects it.

    Some cases are in forms that exporters write, although ONNX does not allow them.
    """
    with tempfile.TemporaryDirectory() as folder:
        example = case.example(Path(folder))
    if not isinstance(example.model, ModelProto) or example.options:
        return None
    model = copy_of(example.model)
    model.doc_string = case.id
    dims = [dim for x in fed_inputs(model) for dim in x.type.tensor_type.shape.dim]
    for is_fixed in [True, False] if all(dim.HasField("dim_value") for dim in dims) else [False]:
        for y in model.graph.output:
            array = example.expected[y.name]
            y.CopyFrom(port(y.name, array.dtype, array.shape if is_fixed else [None] * array.ndim))
        with contextlib.suppress(*REJECTIONS):
            onnx.checker.check_model(model, full_check=True)
            return model, example
    return None


def export_cases(folder: StrPath, ops: Iterable[str] | str | None = None) -> list[Path]:
    """Write each case as an ONNX test folder, and `cases.json`, which lists them."""
    index = {}
    for case in progress(onnx_cases(ops), "cases"):
        if not (found := portable(case)):
            continue
        model, example = found
        op = re.sub(r"\W", "_", case.op).lower()
        name = f"test_{op}_{zlib.crc32(case.id.encode()):08x}"
        write_file(Path(folder, name, "model.onnx"), model.SerializeToString())
        sides = {"input": fed_inputs(model), "output": list(model.graph.output)}
        for (side, ports), arrays in zip(
            sides.items(), (example.inputs, example.expected), strict=True
        ):
            for number, x in enumerate(ports):
                content = numpy_helper.from_array(arrays[x.name], x.name).SerializeToString()
                write_file(Path(folder, name, "test_data_set_0", f"{side}_{number}.pb"), content)
        dtypes = [DType.of(array.dtype) for array in example.expected.values()]
        tolerance = max(case.accuracy.tolerance(dtype) * dtype.is_float for dtype in dtypes)
        index[name] = {"case": case.id, "reference": example.judge, "tolerance": tolerance}
    text = json.dumps({"version": INDEX_VERSION, "cases": index}, indent=1)
    write_file(Path(folder, "cases.json"), text + "\n")
    return [Path(folder, name) for name in index]
