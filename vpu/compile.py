"""From a model to a blob. The compiler loads on demand, since running a blob needs none of it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mo.console import notice
from mo.errors import ModelError
from mo.formats.tensors import Data, sample_loaders
from mo.ir import Array, Graph
from vpu.blob import Blob

if TYPE_CHECKING:
    from mo.convert import Model
    from vpu.compiler import Compilation, Settings


def compile_model(
    model: "Model" = None,
    *,
    ip: str | None = None,
    op: str | None = None,
    shaves: int | None = None,
    hw: bool = True,
    backend: str = "native",
    repair: bool = False,
    inputs: Data | None = None,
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
    model: "Model",
    settings: "Settings",
    repair: bool,
    inputs: Data | None,
    options: Mapping[str, Any],
    bgr: bool = False,
) -> "Compilation":
    from mo.convert import convert_model
    from mo.interpret import wanted_inputs
    from vpu.compiler import compile_graph
    from vpu.compiler.casts import inexact_casts

    if repair and inputs is None:
        raise ModelError("a repair needs data to measure ranges on", hint="--inputs DATA")
    if inputs is not None and not repair:
        notice("--inputs has no effect without --repair")
    graph = convert_model(model, **options)
    compilation = compile_graph(graph, settings)
    if repair and inputs is not None:
        loaders = sample_loaders(inputs, wanted_inputs(graph), bgr).values()
        samples = [load().inputs for load in loaders]
        if (repaired := _repaired(graph, compilation, settings, samples)) is not None:
            graph, compilation = repaired, compile_graph(repaired, settings)
    for loss in (*compilation.losses, *inexact_casts(graph)):
        notice(str(loss))
    return compilation


def _repaired(
    graph: Graph, plain: "Compilation", settings: "Settings", samples: list[dict[str, Array]]
) -> Graph | None:
    from vpu.compiler import compile_graph
    from vpu.repair import repair

    result = repair(graph, samples, lambda g: compile_graph(g, settings).blob, blob=plain.blob)
    notice(result.summary())
    return result.graph if result.changes else None
