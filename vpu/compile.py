"""From a model to a blob. The compiler loads on demand, since running a blob needs none of it."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from mo.console import notice
from mo.convert import Model, convert_model
from mo.errors import ModelError
from mo.formats.files import StrPath
from mo.ir import Array, Graph
from vpu.blob import Blob

if TYPE_CHECKING:
    from vpu.compiler import Compilation, Settings

#: A tensor file or a folder of them, arrays by input name, or several such sets.
Inputs: TypeAlias = StrPath | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def compile_model(
    model: Model = None,
    *,
    ip: str | None = None,
    op: str | None = None,
    shaves: int | None = None,
    hw: bool = True,
    backend: str = "native",
    repair: bool = False,
    inputs: Inputs | None = None,
    bgr: bool = False,
    interleave_in: bool = False,
    interleave_out: bool = False,
    scales: Mapping[str, float] | None = None,
    **options: Any,
) -> Blob:
    """Compile a model file or a graph for Myriad X. Other keywords are the model options.

    `ip` and `op` are the types of the float inputs and outputs, by default the model's own.
    `repair` rescues FP16 overflow and underflow, using ranges measured on `inputs`;
    with `bgr`, pictures among them are read in that order.
    `scales` does that by hand: it gives named tensors a factor to carry.
    """
    from vpu.compiler import Settings

    settings = Settings(
        backend=backend,
        ip=ip,
        op=op,
        shaves=shaves,
        hw=hw,
        interleave_in=interleave_in,
        interleave_out=interleave_out,
        scales=scales or {},
    )
    return build(model, settings, repair, inputs, options, bgr).blob


def build(
    model: Model,
    settings: "Settings",
    repair: bool,
    inputs: Inputs | None,
    options: Mapping[str, Any],
    bgr: bool = False,
) -> "Compilation":
    from vpu.compiler import compile_graph

    if repair and inputs is None:
        raise ModelError("a repair needs data to measure ranges on", hint="--inputs DATA")
    if inputs is not None and not repair:
        notice("--inputs has no effect without --repair")
    graph = convert_model(model, **options)
    compilation = compile_graph(graph, settings)
    if repair and inputs is not None:
        compilation = _repaired(graph, compilation, settings, _samples(graph, inputs, bgr))
    for loss in compilation.losses:
        notice(str(loss))
    return compilation


def _repaired(
    graph: Graph, plain: "Compilation", settings: "Settings", samples: list[dict[str, Array]]
) -> "Compilation":
    from vpu.compiler import compile_graph
    from vpu.repair import repair

    result = repair(graph, samples, lambda g: compile_graph(g, settings).blob, blob=plain.blob)
    notice(result.summary())
    return compile_graph(result.graph, settings) if result.changes else plain


def _samples(graph: Graph, inputs: Inputs, bgr: bool) -> list[dict[str, Array]]:
    from mo.formats.tensors import Wanted, read_sample, sample_paths, split_keys

    wanted = {name: Wanted(x.dtype.numpy, x.shape) for name, x in graph.inputs.items()}
    if isinstance(inputs, str | os.PathLike):
        return [read_sample(path, wanted, bgr=bgr).inputs for path in sample_paths(inputs)]
    sets = [inputs] if isinstance(inputs, Mapping) else inputs
    return [split_keys(arrays, wanted).inputs for arrays in sets]
