"""What a check of a blob reports."""

from typing import NamedTuple, Self

from vpu.blob.model import Record


class Finding(NamedTuple):
    place: str
    message: str
    stage_index: int | None = None

    @classmethod
    def at(cls, index: int, record: Record, message: str) -> Self:
        return cls(record.label(index), message, index)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"
