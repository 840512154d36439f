"""Each type of stage, and each enumeration that a blob stores, is as golden/stages.tsv has it.

The reader and the writer share these declarations, so a wrong number would still read back.
"""

import enum
import inspect
import typing

import pytest

from vpu import stages
from vpu.blob import tensors
from vpu.blob.listing import plain
from vpu.stages.fields import Fields
from vpu.stages.traits import Traits

TABLE = "stages.tsv"
MODULES = [tensors, *filter(inspect.ismodule, map(vars(stages).get, stages.__all__))]
KINDS = {kind.__name__: kind for kind in stages.stage_types()} | {
    name: kind
    for module in MODULES
    for name, kind in inspect.getmembers(module, inspect.isclass)
    if kind.__module__ == module.__name__
    and issubclass(kind, enum.Enum | Fields)
    and not issubclass(kind, stages.Stage)
}
NAMES = list(KINDS)


def described(kind):
    if issubclass(kind, enum.Enum):
        return " ".join(f"{name}={member.value}" for name, member in kind.__members__.items())
    hints = typing.get_type_hints(kind)
    names = [name for name in hints if typing.get_origin(hints[name]) is not typing.ClassVar]
    fields = (f"{n}={plain(getattr(kind, n))}" if hasattr(kind, n) else n for n in names)
    if not issubclass(kind, stages.Stage):
        return " ".join(fields)
    traits = [
        f"{name}={plain(value)}"
        for name, value in kind.traits._asdict().items()
        if value != Traits._field_defaults[name]
    ]
    traits += ["only in version 5"] * getattr(kind, "only_in_version_5", False)
    return " ".join([f"{kind.code} {kind.name}({' '.join(fields)})", *traits])


@pytest.mark.parametrize("name", NAMES)
def test_stage(name, table):
    table(name, described(KINDS[name]))
