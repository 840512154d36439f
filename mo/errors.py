"""The errors of all three packages."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

_MOST_LISTED = 20

#: Where attributes and shapes come from a file, these can mean no more than a damaged model.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class ModelError(Exception):
    """Bad or unsupported input: what is wrong, where, and what to try."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  try: {self.hint}" if self.hint else self.message


class InvalidOp(ModelError):
    """An op's operands or attributes break its definition."""


class Unsupported(ModelError):
    """The input is valid, but we cannot do it right."""


class TooLarge(Unsupported):
    """The input is past one of the limits that keep time and memory within bounds."""


class Blocker(NamedTuple):
    """One node, or one stage of a blob, that stands in the way."""

    node: str
    op: str
    cause: str
    hint: str | None = None


class Refusal(Unsupported):
    """Everything that stands in the way, listed at once."""

    def __init__(
        self, summary: str, blockers: Iterable[Blocker] = (), *, hint: str | None = None
    ) -> None:
        self.blockers = tuple(blockers)
        nodes: dict[tuple[str, str, str | None], list[str]] = {}
        for blocker in self.blockers:
            nodes.setdefault((blocker.op, blocker.cause, blocker.hint), []).append(blocker.node)
        lines = [summary]
        for (op, cause, advice), names in nodes.items():
            lines.append(f"  {op} {quoted(dict.fromkeys(names))}: {cause}")
            if advice:
                lines.append(f"    try: {advice}")
        super().__init__("\n".join(lines), hint=hint)


class InternalError(Exception):
    """A broken invariant: our bug, whatever the input was."""

    def __str__(self) -> str:
        return f"{super().__str__()}\n  This is a bug in mo-vpu; please report it with the model."


def quoted(names: Iterable[str]) -> str:
    """Names for a message, cut short when there are very many."""
    listed = list(names)
    text = ", ".join(f'"{name}"' for name in listed[:_MOST_LISTED])
    more = len(listed) - _MOST_LISTED
    return f"{text} and {more} more" if more > 0 else text


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> ModelError:
    """The error for a name that does not exist. It lists the valid ones, nearest first."""
    names = list(valid)
    nearest = difflib.get_close_matches(name, names, n=5)
    listed = quoted(dict.fromkeys(nearest + names))
    return ModelError(f'there is no {kind} "{name}"', hint=f"one of {listed}" if names else None)
