"""The MXNet importer. Importing a family of rules registers them."""

import re
from pathlib import Path

from mo.front.companions import companion
from mo.front.dialect import Dialect
from mo.front.mxnet import (  # noqa: F401
    boxes,
    detection,
    elementwise,
    layers,
    movement,
    recurrent,
)
from mo.front.mxnet.dialect import MXNET
from mo.front.mxnet.params import read_params
from mo.front.mxnet.symbol import source_graph
from mo.front.source import SourceGraph
from mo.options import Options


def read(path: Path, options: Options) -> tuple[SourceGraph, Dialect]:
    """`path` is either PREFIX-symbol.json or PREFIX-0000.params."""
    symbol = Path(options.input_symbol) if options.input_symbol else None
    params: Path | None = path
    prefix = re.sub(r"-(symbol|\d+)$", "", path.stem)
    if path == symbol or path.suffix.lower() == ".json":
        symbol, params = path, companion(path, prefix, ".params", infix=r"(-\d+)?")
    elif not symbol:
        symbol = companion(path, prefix, "-symbol.json", needs="--input_symbol")
    assert symbol
    return source_graph(symbol, read_params(params) if params else {}), MXNET
