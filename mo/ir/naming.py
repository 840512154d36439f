"""Unique names, for the formats that need them. A graph itself does not."""

from collections.abc import Iterable


class Namer:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._last_suffix = dict.fromkeys(reserved, 0)

    def unique(self, wanted: str) -> str:
        """`wanted` the first time, and after that with a number."""
        name = wanted
        while name in self._last_suffix:
            self._last_suffix[wanted] += 1
            name = f"{wanted}_{self._last_suffix[wanted]}"
        self._last_suffix[name] = 0
        return name
