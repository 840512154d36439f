"""Slicing, gathering and scattering."""

from mo import ops
from mo.builder import Builder
from mo.errors import InvalidOp, Unsupported
from mo.front.source import SourceNode
from mo.front.tf.dialect import INT32, dtype_of, scalar, tf_op
from mo.front.tf.values import DataType
from mo.ir import DType, Value
from mo.ir.shapes import axes_of, axis_of


def _element(b: Builder, vector: Value, index: int) -> Value | int:
    known = vector.elements()[index]
    return b.gather(vector, index) if known is None else known


def _sliced(
    b: Builder, x: Value, bounds: dict[int, tuple[Value | int, Value | int, Value | int]]
) -> Value:
    """One Slice for the start, stop and step of each axis."""
    bounds = {axis: bound for axis, bound in bounds.items() if bound != (0, ops.OPEN_END, 1)}
    if not bounds:
        return x
    starts, stops, steps = (b.vector(*part) for part in zip(*bounds.values(), strict=True))
    return b(ops.Slice(), x, starts, stops, steps, list(bounds))


@tf_op("Slice")
def slice_by_size(b: Builder, x: Value, begin: Value, size: Value) -> Value:
    if len(begin.elements()) != x.rank or len(size.elements()) != x.rank:
        raise InvalidOp(f"the bounds need one element for each axis of {x.type}")
    bounds: dict[int, tuple[Value | int, Value | int, Value | int]] = {}
    for axis, dim in enumerate(x.shape):
        start, count = _element(b, begin, axis), _element(b, size, axis)
        stop: Value | int
        if count == -1:
            stop = ops.OPEN_END
        elif isinstance(start, int) and isinstance(count, int):
            stop = start + count
            if min(start, count) < 0 or (dim is not None and stop > dim):
                raise InvalidOp(f"{start}:{stop} is outside axis {axis} of {x.type}")
        else:
            first, length = b.vector(start), b.vector(count)
            stop = b(ops.Select(), b(ops.Less(), length, 0), 2**31 - 1, b.add(first, length))
        bounds[axis] = start, stop, 1
    return _sliced(b, x, bounds)


@tf_op("StridedSlice")
def strided_slice(
    b: Builder,
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """Python's indexing: each entry is a slice, an index, a new axis or the ellipsis."""
    steps = strides.ints()
    takes_axis = [not (ellipsis_mask | new_axis_mask) >> entry & 1 for entry in range(len(steps))]
    if sum(takes_axis) > x.rank or ellipsis_mask.bit_count() > 1:
        raise InvalidOp(f"there are too many indices for {x.type}")
    bounds: dict[int, tuple[Value | int, Value | int, Value | int]] = {}
    dropped: list[int] = []
    added: list[int] = []
    axis = 0
    for entry, step in enumerate(steps):
        if ellipsis_mask >> entry & 1:
            axis += x.rank - sum(takes_axis)
            continue
        if new_axis_mask >> entry & 1:
            added.append(axis - len(dropped) + len(added))
            continue
        start = _element(b, begin, entry)
        if not shrink_axis_mask >> entry & 1:
            first, last = (0, ops.OPEN_END) if step > 0 else (-1, -ops.OPEN_END)
            stop = last if end_mask >> entry & 1 else _element(b, end, entry)
            bounds[axis] = first if begin_mask >> entry & 1 else start, stop, step
        else:
            dropped.append(axis)
            if isinstance(start, int):
                bounds[axis] = start, start + 1 or ops.OPEN_END, 1
            else:
                x = b.gather(x, b.vector(start), axis)
        axis += 1
    return b.unsqueeze(b.squeeze(_sliced(b, x, bounds), dropped), added)


@tf_op("ReverseV2")
def reverse(b: Builder, x: Value, axes: Value) -> Value:
    return _sliced(b, x, dict.fromkeys(axes_of(axes.ints(), x.rank), (-1, -ops.OPEN_END, -1)))


@tf_op("ReverseSequence")
def reverse_sequence(
    b: Builder, x: Value, lengths: Value, *, seq_dim: int, batch_dim: int = 0
) -> Value:
    # The IR's op wants lengths of 1 or more, and reversing one element changes nothing either.
    op = ops.ReverseSequence(batch_axis=batch_dim, seq_axis=seq_dim)
    return b(op, x, b.maximum(lengths, 1))


@tf_op("Roll")
def roll(b: Builder, x: Value, shifts: Value, axes: Value) -> Value:
    return b(ops.Roll(), x, b.vector(shifts), [axis_of(axis, x.rank) for axis in axes.ints()])


@tf_op("Gather", "GatherV2")
def gather(
    b: Builder, x: Value, indices: Value, axis: Value | None = None, *, batch_dims: int = 0
) -> Value:
    if batch_dims < 0:
        batch_dims += indices.rank
    along = batch_dims if axis is None else axis_of(axis.ints()[0], x.rank)
    return b(ops.Gather(batch_dims=batch_dims), x, indices, along)


tf_op("ResourceGather", ignores=["dtype"])(gather)


@tf_op("GatherNd", "ResourceGatherNd", ignores=["dtype"])
def gather_nd(b: Builder, x: Value, indices: Value, *, bad_indices_policy: str = "") -> Value:
    _require_valid_indices(bad_indices_policy)
    return b(ops.GatherND(), x, indices)


def _require_valid_indices(policy: str) -> None:
    if policy == "IGNORE":
        raise Unsupported("the IR cannot ignore indices that are out of range")


@tf_op("TensorScatterUpdate")
def scatter_update(
    b: Builder, x: Value, indices: Value, updates: Value, *, bad_indices_policy: str = ""
) -> Value:
    _require_valid_indices(bad_indices_policy)
    return b(ops.ScatterNDUpdate(), x, indices, updates)


@tf_op("TensorScatterAdd")
def scatter_add(
    b: Builder, x: Value, indices: Value, updates: Value, *, bad_indices_policy: str = ""
) -> Value:
    _require_valid_indices(bad_indices_policy)
    return b(ops.ScatterNDUpdate15(reduction="sum"), x, indices, updates)


@tf_op("ScatterNd")
def scatter_nd(
    b: Builder, indices: Value, updates: Value, shape: Value, *, bad_indices_policy: str = ""
) -> Value:
    zeros = b.broadcast(b.const(0, updates.dtype), b.vector(shape))
    return scatter_add(b, zeros, indices, updates, bad_indices_policy=bad_indices_policy)


@tf_op("UnsortedSegmentSum")
def segment_sum(b: Builder, x: Value, segments: Value, count: Value) -> Value:
    # Negative ids are to be dropped, so they go to an extra segment that is then cut off.
    count = b.convert(scalar(b, count), segments.dtype)
    ids = b(ops.Select(), b(ops.Less(), segments, 0), count, segments)
    shape = b.vector(b.add(count, 1), b.shape_of(x, range(segments.rank, x.rank)))
    return b.slice(scatter_nd(b, b.unsqueeze(ids, [-1]), x, shape), 0, 0, -1)


@tf_op("SegmentSum")
def sorted_segment_sum(b: Builder, x: Value, segments: Value) -> Value:
    return segment_sum(b, x, segments, b.add(b.reduce(ops.ReduceMax, segments, [0]), 1))


@tf_op("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN", ignores=["sparse_gradient"])
def embedding_bag(
    b: Builder, table: Value, indices: Value, segments: Value, *, node: SourceNode
) -> Value:
    sums = sorted_segment_sum(b, b.gather(table, indices), segments)
    if node.op == "SparseSegmentSum":
        return sums
    counts = b.maximum(sorted_segment_sum(b, b.full_like(segments, 1, table.dtype), segments), 1)
    if node.op == "SparseSegmentSqrtN":
        counts = b(ops.Power(power=0.5), counts)
    return b.div(sums, b.per_channel(counts, sums.rank, 0))


@tf_op("SparseToDense")
def sparse_to_dense(
    b: Builder, indices: Value, shape: Value, values: Value, default: Value
) -> Value:
    indices = b.unsqueeze(indices, range(indices.rank, 2))
    updates = b.broadcast(values, b.shape_of(indices, [0]))
    return scatter_update(b, b.broadcast(default, b.vector(shape)), indices, updates)


@tf_op("OneHot")
def one_hot(
    b: Builder, indices: Value, depth: Value, on: Value, off: Value, *, axis: int = -1
) -> Value:
    if not indices.dtype.is_integer or indices.dtype.is_unsigned:
        indices = b.convert(indices, DType.i32)
    return b(ops.OneHot(axis=axis), indices, scalar(b, depth), on, off)


@tf_op("Where")
def where(b: Builder, condition: Value) -> Value:
    return b.transpose(b(ops.NonZero(), condition), [1, 0])


@tf_op("MatrixBandPart")
def band_part(b: Builder, x: Value, below: Value, above: Value) -> Value:
    rows, columns = (b.arange(b.size_of(x, axis)) for axis in (-2, -1))
    rows = b.unsqueeze(rows, [1])
    for distance, limit in ((b.sub(rows, columns), below), (b.sub(columns, rows), above)):
        if limit.ints()[0] >= 0:
            x = b(ops.Select(), b(ops.Greater(), distance, limit.ints()[0]), 0, x)
    return x


@tf_op("MatrixDiagV3", ignores=["align"])
def diagonal_matrix(
    b: Builder, diagonal: Value, offset: Value, rows: Value, columns: Value, fill: Value
) -> Value:
    if offset.ints() != (0,) or {*rows.ints(), *columns.ints()} - {-1, diagonal.shape[-1]}:
        raise Unsupported("only the main diagonal of a square matrix is supported")
    places = b.arange(b.size_of(diagonal, -1))
    is_diagonal = b(ops.Equal(), places, b.unsqueeze(places, [1]))
    return b.select(is_diagonal, b.unsqueeze(diagonal, [-1]), fill)


@tf_op("Unique")
def unique(b: Builder, x: Value, *, out_idx: DataType = INT32) -> list[Value]:
    values, _, positions, _ = b.node(ops.Unique(sorted=False), x).outputs
    return [values, b.convert(positions, dtype_of(out_idx))]
