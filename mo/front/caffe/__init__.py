"""The Caffe importer. Importing a family of rules registers them."""

from pathlib import Path

from mo.front.caffe import detection, elementwise, layers, movement  # noqa: F401
from mo.front.caffe.dialect import CAFFE
from mo.front.caffe.net import source_graph
from mo.front.caffe.prototxt import parse_prototxt
from mo.front.caffe.weights import read_weights
from mo.front.companions import companion
from mo.front.dialect import Dialect
from mo.front.source import SourceGraph
from mo.options import Options


def read(path: Path, options: Options) -> tuple[SourceGraph, Dialect]:
    """`path` is either file of the pair."""
    proto = Path(options.input_proto) if options.input_proto else None
    weights: Path | None = path
    if path == proto or (not proto and path.suffix.lower() != ".caffemodel"):
        proto, weights = path, companion(path, path.stem, ".caffemodel")
    elif not proto:
        proto = companion(path, path.stem, ".prototxt", needs="--input_proto")
    assert proto
    net = parse_prototxt(proto)
    return source_graph(net, read_weights(weights) if weights else {}, proto), CAFFE
