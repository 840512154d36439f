"""Our decoder, on what the flatbuffers library builds."""

import flatbuffers
import numpy as np
import pytest

from mo.errors import ModelError
from mo.formats.flatbuffer import Schema

TOY = Schema(
    {
        "Box": "count:i4=3 colour:Colour=1 name:str data:[u1] boxes:[Box] - lid:Lid",
        "Flap": "open:bool",
    },
    {"Colour": ["RED", "GREEN"]},
    {"Lid": {1: "Flap"}},
)
EMPTY = {"count": 3, "colour": "GREEN", "name": "", "data": (), "boxes": (), "lid": None}


def table(builder, **slots):
    """Each keyword is a kind of slot and its number, such as Int32_0."""
    builder.StartObject(9)
    for key, value in slots.items():
        kind, slot = key.split("_")
        getattr(builder, f"Prepend{kind}Slot")(int(slot), value, None)
    return builder.EndObject()


def decoded(builder, **slots):
    builder.Finish(table(builder, **slots))
    return TOY.decode("Box", memoryview(builder.Output()), "m")


def repeated(builder, box, count):
    builder.StartVector(4, count, 4)
    for _ in range(count):
        builder.PrependUOffsetTRelative(box)
    return builder.EndVector()


@pytest.mark.parametrize(
    ("slots", "fields"),
    [
        ({}, {}),
        ({"Int32_0": -1, "Uint8_1": 0}, {"count": -1, "colour": "RED"}),
        ({"Uint8_1": 2}, {"colour": "number 2"}),
        ({"Int32_8": 1}, {}),
    ],
)
def test_absent_fields_have_defaults_and_newer_ones_do_no_harm(slots, fields):
    assert decoded(flatbuffers.Builder(), **slots) == EMPTY | fields


@pytest.mark.parametrize(("kind", "lid"), [(1, {"open": True, "field_2": True}), (2, None)])
def test_the_member_of_a_union_shows_the_fields_that_we_do_not_know(kind, lid):
    builder = flatbuffers.Builder()
    flap = table(builder, Bool_0=True, Int32_2=5)
    assert decoded(builder, Uint8_5=kind, UOffsetTRelative_6=flap)["lid"] == lid


def test_a_name_that_is_not_utf8_is_still_text():
    builder = flatbuffers.Builder()
    assert decoded(builder, UOffsetTRelative_2=builder.CreateString(b"a\xff"))["name"] == "a\ufffd"


def test_many_tables_may_share_their_bytes():
    builder = flatbuffers.Builder()
    box = table(builder, UOffsetTRelative_3=builder.CreateNumpyVector(np.ones(999, np.uint8)))
    boxes = decoded(builder, UOffsetTRelative_4=repeated(builder, box, 50))["boxes"]
    assert [box["data"].sum() for box in boxes] == [999] * 50


@pytest.mark.parametrize("shared", ["text", "tables"])
def test_a_small_file_cannot_stand_for_much_work(shared):
    builder = flatbuffers.Builder()
    if shared == "text":
        box = table(builder, UOffsetTRelative_2=builder.CreateString("a" * 999))
    else:
        box = table(builder, UOffsetTRelative_4=repeated(builder, table(builder), 20))
    with pytest.raises(ModelError, match="m: the file is damaged"):
        decoded(builder, UOffsetTRelative_4=repeated(builder, box, 20))
