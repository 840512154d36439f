"""Calls, branches, loops and lists, in the forms of TF1 and of TF2."""

import functools
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from conformance.cases.case import Variant
from conformance.cases.tensors import C, X
from conformance.cases.tf.program import WITH_VARIABLES, program, tf_cases
from conformance.cases.tolerances import COMPOSITE, EXACT, ROUNDED, SUMMED

Body = Callable[..., Any]


def _in_style(op: str, body: Body) -> Body:
    """The same Python gives TF1's dataflow ops or TF2's functional ones, whichever has `op`."""

    def build(tf: Any, *operands: Any) -> Any:
        if op in ("Switch", "Merge", "LoopCond", "NextIteration") or op.startswith("TensorArray"):
            tf.compat.v1.disable_control_flow_v2()
        try:
            return body(tf, *operands)
        finally:
            tf.compat.v1.enable_control_flow_v2()

    return build


def _checked(tf: Any, op: str, x: Any) -> Any:
    """An assertion makes the If, Case or While around it the stateful kind."""
    if op not in ("If", "Case", "While"):
        return x
    with tf.control_dependencies([tf.raw_ops.Assert(condition=True, data=[x])]):
        return tf.identity(x)


@tf_cases(*WITH_VARIABLES, accuracy=ROUNDED)
def variables(op: str) -> Iterator[Variant]:
    def resource(tf: Any, x: Any, initial: Any) -> Any:
        table = tf.compat.v1.Variable(initial, use_resource=True)
        tf.compat.v1.add_to_collection("initializers", table.initializer)
        shape = tf.raw_ops.VariableShape(input=table.handle)
        return x * table + table.sparse_read(1), table.gather_nd([[1, 2]]) + x[:1], shape

    def reference(tf: Any, x: Any, initial: Any) -> Any:
        create = tf.raw_ops.Variable if op == "Variable" else tf.raw_ops.VariableV2
        table = create(shape=initial.shape, dtype=initial.dtype)
        tf.compat.v1.add_to_collection("variables", table)
        tf.compat.v1.add_to_collection("initializers", tf.raw_ops.Assign(ref=table, value=initial))
        otherwise, then = tf.raw_ops.RefSwitch(data=table, pred=x[0] > 0)
        return tf.raw_ops.Merge(inputs=[otherwise + x, then * x])[0]

    if op in ("Variable", "VariableV2", "RefSwitch"):
        yield program(op, "restored", reference, X((3,)), C((2, 3)))
    else:
        yield program(op, "restored", resource, X((3,)), C((2, 3)), outputs=3)


@tf_cases("PartitionedCall", "StatefulPartitionedCall", accuracy=ROUNDED)
def call(op: str) -> Iterator[Variant]:
    def body(tf: Any, x: Any) -> Any:
        inner = tf.function(lambda x: tf.math.top_k(x, 2), autograph=False)
        kind = "If" if op.startswith("Stateful") else op
        outer = tf.function(lambda x: inner(_checked(tf, kind, x))[::-1], autograph=False)
        return [*outer(x), outer(-x)[1] + 1]

    yield program(op, "nested", body, X((2, 5)), outputs=3)


@tf_cases("If", "StatelessIf", "Switch", "Merge", accuracy=ROUNDED)
def branch(op: str) -> Iterator[Variant]:
    def simple(tf: Any, x: Any, flag: Any) -> Any:
        return tf.cond(flag, lambda: [_checked(tf, op, x) * 2, 1.0], lambda: [x[1:], 5.0])

    def nested(tf: Any, x: Any, flag: Any) -> Any:
        def inner() -> Any:
            return tf.cond(
                x[0] > 0, lambda: x + 1, lambda: tf.cond(flag, lambda: -x, lambda: x * 0)
            )

        return tf.cond(flag, inner, lambda: _checked(tf, op, x) - 3)

    def training(tf: Any, x: Any) -> Any:
        flag = tf.compat.v1.placeholder_with_default(False, ())
        if op == "StatelessIf":
            return tf.cond(flag, lambda: tf.linalg.inv(x), lambda: x * 2)
        return tf.cond(flag, lambda: tf.nn.dropout(x, 0.5), lambda: x * 2)

    for flag in (C(of=True), C(of=False), X(of=True), X(of=False)):
        yield program(op, "simple", _in_style(op, simple), X((3, 2)), flag, outputs=2)
    for first in (1.0, -1.0):
        yield program(op, "nested", _in_style(op, nested), X(of=[first, 2.0]), X(of=True))
    yield program(op, "unsupported-side", _in_style(op, training), X((2, 2)))


@tf_cases("Case", "StatelessCase", accuracy=ROUNDED)
def case(op: str) -> Iterator[Variant]:
    def body(tf: Any, x: Any, index: Any) -> Any:
        return tf.switch_case(index, [lambda: _checked(tf, op, x) + 1, lambda: x * 2, lambda: -x])

    for make, index in product((C, X), (1, 7, -1)):
        yield program(op, "three", body, X((3,)), make(of=index, dtype="i32"))


def _recurrence(op: str, tf: Any, x: Any, weights: Any) -> Any:
    steps = tf.shape(x)[0]
    rows = tf.TensorArray(x.dtype, steps).unstack(x)

    def turn(t: Any, h: Any, outputs: Any) -> Any:
        h = tf.tanh(_checked(tf, op, h) @ weights + rows.read(t))
        return t + 1, h, outputs.write(t, h)

    initial = 0, tf.zeros_like(x[0]), tf.TensorArray(x.dtype, steps)
    _, h, outputs = tf.while_loop(lambda t, *_: t < steps, turn, initial)
    return outputs.stack(), h


@tf_cases("TensorListReserve", "TensorListFromTensor", "TensorListStack", accuracy=COMPOSITE)
@tf_cases("TensorListGetItem", "TensorListSetItem", "TensorArrayV3", accuracy=COMPOSITE)
@tf_cases("TensorArrayReadV3", "TensorArrayWriteV3", accuracy=COMPOSITE)
@tf_cases("NextIteration", "While", accuracy=COMPOSITE)
def recurrence(op: str) -> Iterator[Variant]:
    body = _in_style(op, functools.partial(_recurrence, op))
    for dynamic in ([], [0, 1]):
        x = X((4, 2, 3), dynamic=dynamic)
        yield program(op, "rnn", body, x, C((3, 3), between=(-1, 1)), outputs=2)


@tf_cases("StatelessWhile", "LoopCond", accuracy=SUMMED)
def loop(op: str) -> Iterator[Variant]:
    def until_small(tf: Any, x: Any) -> Any:
        return tf.while_loop(lambda x: tf.reduce_max(x) > 1, lambda x: [x / 2], [x])

    def nested(tf: Any, x: Any) -> Any:
        def turn(i: Any, x: Any) -> Any:
            _, x = tf.while_loop(lambda j, _: j < i, lambda j, y: (j + 1, y + x[0]), (0, x))
            return i + 1, tf.cond(tf.equal(i, 1), lambda: -x, lambda: x)

        return tf.while_loop(lambda i, _: i < 3, turn, (0, x))[1]

    def growing(tf: Any, x: Any, count: Any) -> Any:
        def turn(i: Any, found: Any) -> Any:
            return i + 1, found.write(i, x * tf.cast(i, x.dtype))

        initial = 0, tf.TensorArray(x.dtype, 0, dynamic_size=True)
        return tf.while_loop(lambda i, _: i < count, turn, initial)[1].stack()

    def mapped(tf: Any, x: Any) -> Any:
        return tf.map_fn(lambda row: tf.sort(row)[:2], x)

    for largest in (0.5, 9.0):
        yield program(op, "until-small", _in_style(op, until_small), X(of=[largest, 0.25]))
    yield program(op, "nested", _in_style(op, nested), X((3,)))
    for make in (C, X):
        yield program(op, "growing", _in_style(op, growing), X((2,)), make(of=3, dtype="i32"))
    for dynamic in ([], [0]):
        yield program(op, "map", _in_style(op, mapped), X((3, 4), dynamic=dynamic))


@tf_cases("TensorListGather", "TensorListScatterIntoExistingList", accuracy=EXACT)
@tf_cases("TensorListConcatV2", "TensorListLength", "TensorArrayConcatV3", accuracy=EXACT)
@tf_cases("TensorArrayGatherV3", "TensorArrayScatterV3", "TensorArraySizeV3", accuracy=EXACT)
def lists(op: str) -> Iterator[Variant]:
    def body(tf: Any, x: Any, order: Any) -> Any:
        items = tf.TensorArray(x.dtype, 0, dynamic_size=True, clear_after_read=False)
        items = items.scatter(order, x).write(3, x[0])
        return items.gather([3, 1]), items.concat(), items.size()

    for make in (C, X):
        order = make(of=[2, 0, 1], dtype="i32")
        yield program(op, "shuffled", _in_style(op, body), X((3, 2, 2)), order, outputs=3)


@tf_cases("EmptyTensorList", "TensorListPushBack", accuracy=EXACT)
def push_back(op: str) -> Iterator[Variant]:
    def body(tf: Any, x: Any) -> Any:
        raw = tf.raw_ops
        items = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=x.dtype)
        for item in (x, -x):
            items = raw.TensorListPushBack(input_handle=items, tensor=item)
        return raw.TensorListStack(input_handle=items, element_shape=-1, element_dtype=x.dtype)

    yield program(op, "twice", body, X((3,)))
