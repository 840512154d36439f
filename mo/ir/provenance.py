"""Which nodes of the user's model a node stands for."""

from typing import NamedTuple


class Origin(NamedTuple):
    position: int  # in the source model's node order
    name: str
    op: str

    def __str__(self) -> str:
        return f'{self.op} "{self.name}"'


class Provenance:
    """A set of origins. Unions are kept as a tree, so that fusing a long chain stays linear."""

    __slots__ = ("_parts",)

    def __init__(self, *parts: "Origin | Provenance") -> None:
        self._parts = parts

    def origins(self) -> tuple[Origin, ...]:
        """In source order."""
        found: set[Origin] = set()
        seen = {self}
        pending = list(self._parts)
        while pending:
            part = pending.pop()
            if isinstance(part, Origin):
                found.add(part)
            elif part not in seen:
                seen.add(part)
                pending.extend(part._parts)
        return tuple(sorted(found))


UNKNOWN = Provenance()
