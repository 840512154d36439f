"""The table from stage types to the functions that compute them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from vpu.stages import Stage

F = TypeVar("F", bound=Callable[..., Any])
Action: TypeAlias = Callable[[], None]
Objection: TypeAlias = Callable[[Any], str | None]


class Kernel(NamedTuple):
    # Takes the stage and its tensors, with None for an absent one. Scratch buffers are left out.
    plan: Callable[..., Action]
    # Why these parameters cannot be simulated, if they cannot.
    objection: Objection


KERNELS: dict[type[Stage], Kernel] = {}


def planner(*stages: type[Stage], refuses: Objection = lambda _: None) -> Callable[[F], F]:
    """Register a function that is called once, at load, and returns the action to run."""

    def register(plan: F) -> F:
        KERNELS.update(dict.fromkeys(stages, Kernel(plan, refuses)))
        return plan

    return register


def kernel(*stages: type[Stage], refuses: Objection = lambda _: None) -> Callable[[F], F]:
    """Register a function that is called each time the stage runs."""

    def register(run: F) -> F:
        planner(*stages, refuses=refuses)(lambda *operands: functools.partial(run, *operands))
        return run

    return register
