"""Export to ONNX: each op is restated in ONNX's, and the result is written as protobuf."""

from pathlib import Path

from mo.back.onnx import arithmetic, movement, networks, stateful  # noqa: F401  (they register)
from mo.back.onnx.lower import lower
from mo.back.onnx.writer import Writer, needs_data_file
from mo.errors import Unsupported
from mo.formats.files import StrPath, replacing, write_file
from mo.ir import Graph

__all__ = ["save_onnx", "to_bytes"]


def to_bytes(graph: Graph) -> bytes:
    lowered = lower(graph)
    if needs_data_file(lowered):
        raise Unsupported("the weights do not fit in one ONNX message", hint="save it to a file")
    return Writer().model(lowered)


def save_onnx(graph: Graph, path: StrPath) -> None:
    """Weights that protobuf's 2 GB cannot hold go to a second file, NAME.onnx.data."""
    lowered = lower(graph)
    if not needs_data_file(lowered):
        write_file(path, Writer().model(lowered))
        return
    beside = Path(f"{path}.data")
    with replacing(path, beside) as (model, data):
        model.write(Writer(data, beside.name).model(lowered))
