"""A symbol's JSON, old or new, as a source graph."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mo.errors import MALFORMED, ModelError
from mo.formats.files import map_file
from mo.formats.text import decode_text
from mo.front.source import Declared, SourceGraph, SourceNode
from mo.ir import Array, DType
from mo.ir.limits import MAX_RESULTS
from mo.ir.naming import Namer

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)
# Comments and trailing commas, which JSON lacks. Strings are matched so that they are left alone.
_HAND_EDITS = re.compile(
    r'(?P<string>"(?:[^"\\]|\\.)*+"?)|(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[]}])', re.DOTALL
)
_WORDS = {"true": True, "false": False, "none": None}
_NONE_IS_A_VALUE = {("topk", "axis")}  # elsewhere it stands for the default
_TRAINING_NOTES = ("lr_mult", "wd_mult", "ctx_group", "mirror_stage", "force_mirroring")
_LEARNED = ("weight", "bias", "gamma", "beta", "_mean", "_var", "parameters")

# Files from before MXNet 0.9 use these. Later ones state each op by its main name.
_FORMER_NAMES = {
    "_Minimum": "_minimum",
    "_Power": "_power",
    "_MaximumScalar": "_maximum_scalar",
    "_MinimumScalar": "_minimum_scalar",
    "_PowerScalar": "_power_scalar",
    "_RDivScalar": "_rdiv_scalar",
    "_RMinusScalar": "_rminus_scalar",
    "_RPowerScalar": "_rpower_scalar",
    "CuDNNBatchNorm": "BatchNorm",
}

#: Their second input is the label, which inference never reads.
HEADS = (
    *("SoftmaxOutput", "Softmax", "SVMOutput"),
    *("LinearRegressionOutput", "LogisticRegressionOutput", "MAERegressionOutput"),
)


def source_graph(path: Path, params: Mapping[str, Array]) -> SourceGraph:
    text = decode_text(map_file(path), path)
    try:
        return _connect(path.stem, json.loads(_HAND_EDITS.sub(_blanked, text)), params)
    except json.JSONDecodeError as error:
        raise ModelError(f"{path}: the JSON is damaged or cut short: {error}") from None
    except KeyError as error:
        raise ModelError(f"{path}: this is not an MXNet symbol: a key {error} is missing") from None
    except (RecursionError, *MALFORMED) as error:
        raise ModelError(f"{path}: this is not an MXNet symbol: {error}") from None


def _blanked(found: re.Match[str]) -> str:
    """With spaces, so that an error still gives the right line and column."""
    return found["string"] or re.sub(".", " ", found[0])


def _connect(title: str, symbol: Any, params: Mapping[str, Array]) -> SourceGraph:
    entries = symbol["nodes"]
    namer = Namer(entry["name"] for entry in entries if entry["op"] == "null")
    # Gluon gives many ops the same name. Variables of one name really are one.
    names = [str(e["name"]) if e["op"] == "null" else namer.unique(str(e["name"])) for e in entries]
    ports = [1] * len(entries)

    def tensor(reference: list[int]) -> str:
        position, port = reference[:2]
        is_whole = isinstance(position, int) and isinstance(port, int)
        if not (is_whole and 0 <= position < len(entries) and 0 <= port < MAX_RESULTS):
            raise ValueError(f"{reference} refers to no node's output")
        ports[position] = max(ports[position], port + 1)
        return f"{names[position]}:{port}" if port else names[position]

    reads = [[tensor(reference) for reference in entry["inputs"]] for entry in entries]
    heads = [tensor(reference) for reference in symbol["heads"]]
    nodes, variables = [], {}
    for entry, name, inputs, count in zip(entries, names, reads, ports, strict=True):
        op = _FORMER_NAMES.get(str(entry["op"]), str(entry["op"]))
        stated = {**entry.get("attr", {}), **entry.get("attrs", {})}
        if "param" in entry and op != "null":  # beside it, "attr" holds only the user's notes
            stated = {**entry["param"], **entry.get("attrs", {})}
        if op == "null":
            if not name.endswith(_LEARNED) and "__init__" not in stated:
                variables[name] = _declared(stated)
            continue
        if op in HEADS:
            inputs = inputs[:1]
        elif op.startswith("BatchNorm") and len(inputs) == 3:  # old files leave the statistics out
            inputs += [f"{name}_moving_mean", f"{name}_moving_var"]
        attributes = {
            key: value
            for key, text in stated.items()
            if not key.startswith("__") and not key.endswith(_TRAINING_NOTES)
            if (value := _parsed(str(text))) is not None or (op, key) in _NONE_IS_A_VALUE
        }
        outputs = [name, *(f"{name}:{port}" for port in range(1, count))]
        nodes.append(SourceNode(name, op, inputs, outputs, attributes))
    read = {*heads, *(name for node in nodes for name in node.inputs)}
    fed = {name: found for name, found in variables.items() if name in read and name not in params}
    if not fed and "data" in read and "data" in variables:  # a checkpoint may hold a sample of it
        fed = {"data": variables["data"]}
    aliases = {f"{node.name}_output": node.name for node in nodes}
    return SourceGraph(title, nodes, fed, {name: name for name in heads}, params, aliases)


def _declared(stated: Mapping[str, Any]) -> Declared:
    sizes = _parsed(stated["__shape__"]) if "__shape__" in stated else None
    dtype = {"2": DType.f16, "4": DType.i32, "6": DType.i64}.get(stated.get("__dtype__", ""))
    # A size of 0 is one that MXNet does not know yet.
    shape = tuple(size if size > 0 else None for size in map(int, sizes)) if sizes else None
    return Declared(dtype or DType.f32, shape)


def _parsed(text: str) -> Any:
    """Every attribute is stored as Python would print it."""
    text = text.strip()
    if text.startswith(("(", "[")):
        return tuple(map(_parsed, re.findall(r"[^\s,()\[\]]+", text)))
    if whole := re.fullmatch(r"([-+]?\d+)L?", text):
        return int(whole[1])
    return float(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)
