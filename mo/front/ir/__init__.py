"""The importer for OpenVINO IR, versions 10 and 11."""

from pathlib import Path

from mo.errors import ModelError
from mo.formats.files import map_file
from mo.formats.xml import parse_xml
from mo.front.dialect import Dialect
from mo.front.ir import bodies, upgrades  # noqa: F401  (they register their rules)
from mo.front.ir.layers import Weights, source_graph
from mo.front.ir.versions import dialect
from mo.front.source import SourceGraph
from mo.options import Options


def read(path: Path, options: Options) -> tuple[SourceGraph, Dialect]:
    net = parse_xml(map_file(path), path)
    if net.tag.lower() != "net":
        raise ModelError(f"{path}: this XML holds <{net.tag}>, not the <net> of an IR")
    if net.get("version") not in ("10", "11"):
        raise ModelError(
            f"{path}: this is IR version {net.get('version')}; only 10 and 11 can be read",
            hint="convert the original model instead",
        )
    try:
        return source_graph(net, Weights(path)), dialect()
    except ModelError as error:
        raise ModelError(f"{path}: {error.message}", hint=error.hint) from None
