"""The TensorFlow importer: GraphDefs, MetaGraphs and SavedModels, read without TensorFlow."""

from pathlib import Path

from mo.front.dialect import Dialect
from mo.front.source import SourceGraph
from mo.front.tf import rules as rules
from mo.front.tf.dialect import TENSORFLOW, tf_op
from mo.front.tf.model import (
    Model,
    is_saved_model,
    read_graph_def,
    read_meta_graph,
    read_saved_model,
)
from mo.front.tf.source import source_graph
from mo.options import Options

__all__ = ["TENSORFLOW", "read", "tf_op"]


def read(path: Path, options: Options) -> tuple[SourceGraph, Dialect]:
    return source_graph(_model(path, options)), TENSORFLOW


def _model(path: Path, options: Options) -> Model:
    if options.input_meta_graph or path.suffix.lower() == ".meta":
        return read_meta_graph(path, options.input_checkpoint)
    if path.is_dir() or is_saved_model(path):
        tags = (options.saved_model_tags or "").replace(",", " ").split()
        return read_saved_model(path, tags, options.saved_model_signature)
    return read_graph_def(path, options.input_model_is_text, options.input_checkpoint)
