"""Recurrent cells, and the sequences that repeat them.

A cell's operands are x, the states, W, R and B. A sequence's are x [batch, time, features], the
states [batch, directions, hidden], the lengths, and W, R and B with a leading axis of directions.
A sequence gives all hidden states [batch, directions, time, hidden], then the last states.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from mo.errors import InvalidOp
from mo.ir import Array, Dim, Op, TensorType, Value, limits
from mo.ir.shapes import require_rank, same_dtype
from mo.ir.types import Shape, shape_text

__all__ = ["GRUCell", "GRUSequence", "LSTMCell", "LSTMSequence", "RNNCell", "RNNSequence"]

_NODES_IN_A_STEP = 5  # what it counts as, against the limit on loops

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}


class Recurrent(Op):
    gates: ClassVar[int]
    states: ClassVar[int] = 1

    hidden_size: int
    activations: tuple[Literal["sigmoid", "tanh", "relu"], ...]
    activations_alpha: tuple[float, ...] = ()  # no activation here has a parameter
    activations_beta: tuple[float, ...] = ()
    clip: float = 0.0  # bounds each gate before its activation; 0 for no bound

    def step(self, fed: Array, states: Sequence[Array], r: Array, bias: Array) -> list[Array]:
        """The next states, from x times W."""
        raise NotImplementedError

    def _activate(self, which: int, x: Array) -> Array:
        bounded = x.clip(-self.clip, self.clip) if self.clip else x
        return self._function(which)(bounded)

    def _function(self, which: int) -> Callable[[Array], Array]:
        return _ACTIVATIONS[self.activations[which]]

    def _bias_size(self) -> int:
        return self.gates * self.hidden_size

    def _check(
        self, x: Value, states: Sequence[Value], weights: Sequence[Value], *lead: int
    ) -> Dim:
        """The batch size, if all operands fit. `lead` is the axis of directions, if any."""
        if len(states) != self.states or len(weights) != 3:
            raise InvalidOp(f"it needs {self.states} states, two matrices and a bias")
        if len(self.activations) < len(type(self).activations):
            raise InvalidOp(f"it needs {len(type(self).activations)} activations")
        same_dtype(x, *states, *weights)
        hidden, rows = self.hidden_size, self.gates * self.hidden_size
        shapes: list[Shape] = [(x.shape[0], *lead, hidden)] * self.states
        shapes += [(*lead, rows, x.shape[-1]), (*lead, rows, hidden), (*lead, self._bias_size())]
        for value, shape in zip((*states, *weights), shapes, strict=True):
            if value.type.merged(TensorType(x.dtype, shape)) is None:
                raise InvalidOp(f"an operand is {value.type} where {shape_text(shape)} is needed")
        return states[0].shape[0] if x.shape[0] is None else x.shape[0]


class Cell(Recurrent):
    def infer(self, x: Value, *rest: Value) -> tuple[TensorType, ...]:
        require_rank("the input", x, 2)
        batch = self._check(x, rest[: self.states], rest[self.states :])
        return (TensorType(x.dtype, (batch, self.hidden_size)),) * self.states

    def evaluate(self, x: Array, *rest: Array) -> tuple[Array, ...]:
        *states, w, r, bias = rest
        return tuple(self.step(x @ w.T, states, r, bias))


class Unrolled(Recurrent):
    direction: Direction

    def infer(self, x: Value, *rest: Value) -> tuple[TensorType, ...]:
        require_rank("the input", x, 3)
        ways = 2 if self.direction == "bidirectional" else 1
        batch = self._check(x, rest[: self.states], rest[self.states + 1 :], ways)
        require_rank("the lengths", rest[self.states], 1)
        last = TensorType(x.dtype, (batch, ways, self.hidden_size))
        every = TensorType(x.dtype, (batch, ways, x.shape[1], self.hidden_size))
        return every, *[last] * self.states

    def evaluate(self, x: Array, *rest: Array) -> tuple[Array, ...]:
        *initial, lengths, w, r, bias = rest
        with limits.loop_budget() as budget:
            budget.spend(_NODES_IN_A_STEP * len(w) * x.shape[1])
        every = np.zeros((len(x), len(w), x.shape[1], self.hidden_size), x.dtype)
        last = [state.copy() for state in initial]
        for way in range(len(w)):
            fed, matrix = x @ w[way].T, np.array(r[way])
            times = range(x.shape[1])
            for time in reversed(times) if way or self.direction == "reverse" else times:
                live = time < lengths
                states = [state[live, way] for state in last]
                following = self.step(fed[live, time], states, matrix, bias[way])
                for state, content in zip(last, following, strict=True):
                    state[live, way] = content
                every[live, way, time] = following[0]
        return every, *last


class Lstm(Recurrent):
    """The gates are in the order forget, input, cell, output; the states are hidden, cell."""

    gates, states = 4, 2
    activations = ("sigmoid", "tanh", "tanh")

    def step(self, fed: Array, states: Sequence[Array], r: Array, bias: Array) -> list[Array]:
        forget, admit, new, emit = np.split(fed + states[0] @ r.T + bias, 4, axis=1)
        cell = self._activate(0, forget) * states[1]
        cell += self._activate(0, admit) * self._activate(1, new)
        return [self._activate(0, emit) * self._function(2)(cell), cell]


class Gru(Recurrent):
    """The gates are in the order update, reset, hidden."""

    gates = 3
    activations = ("sigmoid", "tanh")

    linear_before_reset: bool = False  # then a fourth part of the bias lies inside the reset

    def step(self, fed: Array, states: Sequence[Array], r: Array, bias: Array) -> list[Array]:
        (hidden,), n = states, self.hidden_size
        fed = fed + bias[: 3 * n]
        update, reset = np.split(self._activate(0, fed[:, : 2 * n] + hidden @ r[: 2 * n].T), 2, 1)
        if self.linear_before_reset:
            recalled = reset * (hidden @ r[2 * n :].T + bias[3 * n :])
        else:
            recalled = (reset * hidden) @ r[2 * n :].T
        return [(1 - update) * self._activate(1, fed[:, 2 * n :] + recalled) + update * hidden]

    def _bias_size(self) -> int:
        return (3 + self.linear_before_reset) * self.hidden_size


class Rnn(Recurrent):
    gates = 1
    activations = ("tanh",)

    def step(self, fed: Array, states: Sequence[Array], r: Array, bias: Array) -> list[Array]:
        return [self._activate(0, fed + states[0] @ r.T + bias)]


class LSTMCell(Lstm, Cell, opset=4):
    pass


class LSTMSequence(Lstm, Unrolled, opset=5):
    direction: Direction = "forward"


class GRUCell(Gru, Cell, opset=3):
    pass


class GRUSequence(Gru, Unrolled, opset=5):
    direction: Direction = "forward"


class RNNCell(Rnn, Cell, opset=1):
    pass


class RNNSequence(Rnn, Unrolled, opset=5):
    direction: Direction = "forward"
