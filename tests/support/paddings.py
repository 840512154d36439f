"""More bodies for `selections.selecting`: one for each choice that padding makes."""

import numpy as np

from mo import ops
from mo.builder import Builder
from mo.ir import DType
from tests.support.models import noise
from tests.support.selections import END, choose, count, images, never_empty, numbers, strided


def column(b, x):
    return b.gather(x, 1, 1)


def turned(b, x):
    return b.transpose(x, [1, 0])


def squares(b, x):
    return b.reshape(x, [-1, 2, 2])


def one_or_all(b, x):
    """One row, or as many as `never_empty` has."""
    n = count(b, x)
    return never_empty(b, b.slice(x, 0, 0, b.select(b(ops.Greater(), n, 2), n, 0)))


def twice_filled(b, x):
    return never_empty(b, never_empty(b, x))


def suppressed(b, x, *limits, classes=1, **attributes):
    corners = b.slice(x, 1, 0, 2)
    boxes = b.unsqueeze(b.concat([corners, b.add(corners, 2.0)], 1), [0])
    scores = b.unsqueeze(turned(b, b.slice(x, 1, 4 - classes, 4)), [0])
    return b(ops.NonMaxSuppression(**attributes), boxes, scores, *limits)


def counting_in_a_branch(b, x):
    inner, n = Builder(), count(b, x)
    size = inner.parameter("size", n.type)
    body = inner.graph({"y": inner.arange(size)})
    branches = b(ops.If(then_body=body, else_body=body), b(ops.Less(), n, 3), n)
    return b.add(branches, numbers(b, x))


def decided(most):
    return lambda b, x: choose(
        b, x, b(ops.Less(), count(b, x), most), never_empty, lambda b, x: b(ops.Tanh(), x)
    )


def untraced(b, x):
    """The count, by a way that leaves no upper bound."""
    half = b.mul(b.convert(count(b, x), DType.f32), 0.5)
    return b.maximum(b.convert(b.add(half, half), DType.i64), 0)


def first_found(most):
    return lambda b, x: b.slice(b(ops.NonZero(), b(ops.Relu(), b.slice(x, 0, 0, 8))), 1, 0, most)


def empty(b):
    return b.const(np.zeros((0, 4), np.float32))


def pooled(b, x):
    return b.node(ops.MaxPool8(kernel=[2, 1], strides=[1, 1]), images(b, x)).outputs


PADDINGS = {
    "plus_one_or_all": lambda b, x: b.add(one_or_all(b, x), never_empty(b, x)),
    "plus_one_or_none": lambda b, x: b.add(b.slice(x, 0, 0, 1), x),
    "plus_itself": lambda b, x: b.add(x, b(ops.Tanh(), x)),
    "plus_a_vector": lambda b, x: b.add(turned(b, never_empty(b, x)), column(b, one_or_all(b, x))),
    "plus_two_or_more": lambda b, x: b.add(
        twice_filled(b, x), twice_filled(b, b.gather(x, numbers(b, x)))
    ),
    "integer_remainder": lambda b, x: b(ops.FloorMod(), 7, b.add(numbers(b, x), 1)),
    "sum_with_its_axis": lambda b, x: b.add(x, b.reduce(ops.ReduceSum, x, [0], True)),
    "sums_of_rows": lambda b, x: b.reduce(ops.ReduceSum, x, [1], True),
    "means_of_rows": lambda b, x: b.reduce(ops.ReduceMean, x, [1]),
    "sums_from_the_end": lambda b, x: b(ops.CumSum(reverse=True), x, 0),
    "shares_of_rows": lambda b, x: b(ops.Softmax(axis=1), x),
    "rows_normalised": lambda b, x: b(ops.MVN(eps=0.5), x, [1]),
    "vector_by_matrix": lambda b, x: b.matmul(column(b, x), x, transpose_a=True),
    "matrix_by_vector": lambda b, x: b.matmul(x, column(b, x), transpose_a=True),
    "batch_by_matrix": lambda b, x: b.matmul(squares(b, x), noise(2, 3)),
    "matrix_by_batch": lambda b, x: b.matmul(noise(3, 2), squares(b, x)),
    "batch_by_vector": lambda b, x: b.matmul(squares(b, x), noise(2)),
    "pooled": lambda b, x: pooled(b, x)[0],
    "sampled": lambda b, x: b(ops.GridSample(), images(b, x), b.div(images(b, x), 3.0)),
    "coordinates_from_the_end": lambda b, x: b(
        ops.GatherND(), never_empty(b, x), [[-1, -2], [0, 3]]
    ),
    "rows_by_coordinates": lambda b, x: b(ops.GatherND(), x, b.unsqueeze(numbers(b, x), [1])),
    "from_one_row": lambda b, x: b.gather(b.const(noise(1, 4)), b.mul(numbers(b, x), 0)),
    "from_a_long_table": lambda b, x: b.gather(b.const(noise(12)), b.minimum(numbers(b, x), 11)),
    "from_a_short_table": lambda b, x: b.gather(b.const(noise(9)), b.minimum(numbers(b, x), 9)),
    "elements_of_fewer_rows": lambda b, x: b(
        ops.GatherElements(axis=1), noise(12, 4), b.convert(b(ops.Less(), x, 0.0), DType.i32)
    ),
    "elements_of_a_longer_axis": lambda b, x: b(
        ops.GatherElements(axis=1), never_empty(b, x), [[3, 0]]
    ),
    "scattered_columns": lambda b, x: b(
        ops.ScatterUpdate(), noise(4, 9), numbers(b, x), turned(b, x), 1
    ),
    "a_column_replaced": lambda b, x: b(ops.ScatterUpdate(), x, [2], b.slice(x, 1, 0, 1), 1),
    "one_row_set": lambda b, x: b(ops.ScatterUpdate(), turned(b, x), 2, column(b, x), 0),
    "a_row_replaced": lambda b, x: b(
        ops.ScatterNDUpdate(), turned(b, x), [[2]], b.slice(turned(b, x), 0, 0, 1)
    ),
    "counting_up": lambda b, x: b(ops.Range(output_type=DType.i32), count(b, x), 8, 3),
    "kept_by_a_zero": lambda b, x: b.reshape(x, [0, 2, 2], special_zero=True),
    "columns_regrouped": lambda b, x: b.reshape(turned(b, x), b.vector(2, 2, count(b, x))),
    "columns_flattened": lambda b, x: b.reshape(turned(b, x), [-1]),
    "last_two_axes_kept": lambda b, x: b.reshape(
        b.transpose(b.reshape(b.concat([x, x], 1), [-1, 2, 2, 2]), [1, 2, 0, 3]),
        b.vector(4, count(b, x), 2),
    ),
    "sides_swapped": lambda b, x: b.reshape(x, b.vector(4, count(b, x))),
    "the_rest_in_pairs": lambda b, x: b.reshape(x, [-1, 2]),
    "the_rest_of_each_row": lambda b, x: b.reshape(
        never_empty(b, x), b.vector(count(b, never_empty(b, x)), -1)
    ),
    "from_the_third_on": lambda b, x: b.slice(x, 0, 2, END, 3),
    "back_from_the_third": lambda b, x: b.slice(x, 0, 2, -END, -1),
    "past_the_end": lambda b, x: b.concat([b.slice(x, 0, 20), x], 0),
    "without_steps": lambda b, x: b(ops.StridedSlice(), x, [1], [3]),
    "open_ends": lambda b, x: strided(b, x, [5], [5], [1], begin_mask=[1], end_mask=[1]),
    "second_part": lambda b, x: b.split(x, 0, b.vector(b.div(count(b, x), 2), -1))[1],
    "a_part_of_any_length": lambda b, x: b.split(
        twice_filled(b, x), 0, b.vector(2, untraced(b, x))
    )[1],
    "back_to_anywhere": lambda b, x: b.slice(x, 0, 2, b.sub(untraced(b, x), 9), -1),
    "between_fixed_rows": lambda b, x: b.concat(
        [b.const(noise(1, 4)), b(ops.Tanh(), x), b.const(noise(1, 4))], 0
    ),
    "all_but_nothing": lambda b, x: b.split(x, 0, [0, -1])[1],
    "after_nothing": lambda b, x: b.concat([empty(b), x], 0),
    "twice_nothing": lambda b, x: b.concat([x, b.concat([b.slice(x, 0, 20)] * 2, 0)], 0),
    "wider": lambda b, x: b(ops.Pad(), x, [0, 1], [0, 0], 5.0),
    "both_ways": lambda b, x: b(ops.Broadcast(mode="bidirectional"), x, [2, 1, 1]),
    "filled": lambda b, x: b.broadcast(3.0, b.vector(count(b, x), 2)),
    "tiled_under_a_new_axis": lambda b, x: b(ops.Tile(), x, [2, 1, 1]),
    "nonzero_of_a_scalar": lambda b, x: b(ops.NonZero(), b(ops.Greater(), count(b, x), 1)),
    "nonzero_of_numbers": lambda b, x: b(ops.NonZero(), numbers(b, x)),
    "an_eighth_of_a_selection": first_found(4),
    "more_of_a_selection": first_found(5),
    "rows_of_nonzeros": lambda b, x: b.gather(
        b.const(noise(8)), b(ops.NonZero(), b.slice(x, 0, 0, 8))
    ),
    "truths": lambda b, x: b(ops.Less(), x, 0.0),
    "nms_of_one_class": lambda b, x: suppressed(b, x, 3, 0.3),
    "nms_with_no_thresholds": lambda b, x: suppressed(b, x, 3, classes=2),
    "nms_with_no_floor": lambda b, x: suppressed(b, x, 20, 0.9, -np.inf),
    "boxes_after_nms": lambda b, x: b.gather(x, b.gather(suppressed(b, x, 3, 0.9, -9.0), 2, 1)),
    "best_in_their_order": lambda b, x: b(ops.TopK(axis=1, sort="index"), x, 2),
    "best_unsorted": lambda b, x: b.reduce(
        ops.ReduceSum, b(ops.TopK(axis=0, sort="none"), x, 3), [0]
    ),
    "always_then": decided(10),
    "always_else": decided(0),
    "either": decided(9),
    "counting_in_a_branch": counting_in_a_branch,
}
