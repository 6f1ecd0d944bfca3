"""Arithmetic on sparse and ragged tensors, and sets."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64

op = tf.raw_ops


def sparse(d: Draw, dense: np.ndarray) -> tuple[np.ndarray, ...]:
    """Keeps about half of the elements."""
    kept = d.b(*dense.shape)
    return np.argwhere(kept), dense[kept], i64(dense.shape)


def restacked(*parts: tf.Tensor, by_rows: bool) -> Any:
    pack = op.SerializeManySparse if by_rows else op.SerializeSparse
    packed = [
        pack(sparse_indices=indices, sparse_values=values, sparse_shape=shape, out_type=tf.variant)
        for indices, values, shape in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    return op.DeserializeSparse(serialized_sparse=tf.stack(packed) if packed[1:] else packed[0], dtype=parts[1].dtype)


def layouts(d: Draw) -> Calls:
    for axis, shapes in ((0, ((2, 3), (1, 3))), (-2, ((2, 2, 2), (2, 0, 2), (2, 3, 2)))):
        yield Call(
            "SparseConcat", *zip(*(sparse(d, d.words(*shape)) for shape in shapes), strict=True), concat_dim=axis
        )
    unequal = zip(sparse(d, d.f(2, 3)), sparse(d, d.f(2, 2)), strict=True)
    yield Call("SparseConcat", *unequal, concat_dim=0).refused("cannot join")
    yield from (Call("SparseSplit", i64(axis), *sparse(d, d.f(3, 5)), num_split=n) for axis, n in ((0, 2), (-1, 3)))
    yield Call("SparseSplit", i64(0), *sparse(d, d.f(2, 5)), num_split=3).refused("cannot split")
    indices, values, shape = sparse(d, d.words(3, 2))
    yield Call("SparseCrossV2", (indices,), (values,), (shape,), (d.i(3, 2, dtype="int64"),), b"+")
    for by_rows in (False, True):
        yield Call(restacked, indices, values, shape, by_rows=by_rows)
        yield Call(restacked, *sparse(d, d.f(3, 2, 3)), *sparse(d, d.f(3, 4, 1)), by_rows=by_rows)
    yield Call("ScatterNd", [[2], [0], [2]], [b"a", b"b", b"c"], [4])


def arithmetic(d: Draw) -> Calls:
    a, b = sparse(d, d.f(3, 4)), sparse(d, d.f(3, 4))
    yield from (Call("SparseAdd", *a, *b, threshold) for threshold in (0.0, 1.5))
    yield Call("SparseAdd", *sparse(d, d.c(5)), *sparse(d, d.c(5)), 1.0)
    yield Call("SparseAdd", *a, *sparse(d, d.f(3, 5)), 0.0).refused("have the shapes")
    yield from (Call(name, *a, *b) for name in ("SparseSparseMaximum", "SparseSparseMinimum"))
    yield Call("SparseTensorDenseAdd", *a, d.f(3, 4))
    yield Call("SparseTensorDenseAdd", i64([[3, 0]]), [1.0], a[2], d.f(3, 4)).refused("index 3 is out of range")
    yield from (Call("SparseDenseCwise" + name, *a, d.f(*d.choice((4,), (3, 1), ()))) for name in ("Add", "Mul", "Div"))
    yield Call("SparseDenseCwiseDiv", *sparse(d, d.i(2, 3, low=-9)), [2, -3, 4])
    yield Call("SparseDenseCwiseMul", *a, d.f(2, 3, 4)).refused("cannot broadcast")
    indices, values, shape = sparse(d, d.f(2, 3, 3))
    backwards = indices[::-1], values[::-1], shape
    for name in ("SparseReduceSum", "SparseReduceMax", "SparseReduceSumSparse", "SparseReduceMaxSparse"):
        yield Call(name, *backwards, [0, -1], keep_dims=True)
        yield from (Call(name, *backwards, np.int32(axes)) for axes in (1, [0, 1, 2]))
    yield Call("SparseReduceSum", *sparse(d, d.i(2, 2)), np.int32([]))
    yield Call("SparseReduceMax", *sparse(d, d.f(2, 0)), 1)
    yield Call("SparseReduceSum", *a, 2).refused("axis 2")
    yield from (Call("SparseSoftmax", *x) for x in (a, backwards))


def counts(d: Draw) -> Calls:
    none = i64([])
    for attrs in ({}, {"minlength": 12}, {"maxlength": 4}, {"maxlength": 0}):
        yield Call("DenseCountSparseOutput", d.i(2, 5), none, binary_output=False, **attrs)
    yield Call("DenseCountSparseOutput", d.i(6, high=3), d.f(6), binary_output=False)
    yield Call("DenseCountSparseOutput", d.i(0), none, binary_output=False)
    yield Call("DenseCountSparseOutput", [-1], none, binary_output=True).refused("negative")
    yield Call("RaggedCountSparseOutput", i64([0, 4, 4, 6]), d.i(6, high=2), none, binary_output=True)
    yield from (Call("SparseCountSparseOutput", *sparse(d, d.i(*s)), none, binary_output=False) for s in ((3, 4), (9,)))


def sets(d: Draw) -> Calls:
    for fn in ("a-b", "b-a", "intersection", "union"):
        yield Call("DenseToDenseSetOperation", d.i(2, 2, 3, low=-2, high=2), d.i(2, 2, 4, high=4), set_operation=fn)
        yield Call("DenseToSparseSetOperation", d.words(3, 2), *sparse(d, d.words(3, 4)), set_operation=fn)
    a, b = sparse(d, d.i(2, 2, 5, high=3, dtype="uint8")), sparse(d, d.i(2, 2, 3, high=3, dtype="uint8"))
    yield Call("SparseToSparseSetOperation", *a, *b, set_operation="union", validate_indices=False)
    yield Call("DenseToDenseSetOperation", d.i(2, 0), d.i(2, 1), set_operation="intersection")
    yield Call("DenseToDenseSetOperation", d.i(2, 1), d.i(3, 1), set_operation="union").refused("[2] and [3]")
    yield Call("SetSize", *a)
    yield Call("SetSize", i64([[1, 0], [0, 0]]), [1, 2], i64([2, 1])).refused("out of order")
    guess, truth = sparse(d, d.words(4, 2, 3)), sparse(d, d.words(3, 2, 4))
    yield from (Call("EditDistance", *guess, *truth, normalize=normalises) for normalises in (False, True))


def malformed(d: Draw) -> Calls:
    def at(*indices: list[int], shape: tuple[int, int] = (2, 2), dtype: str = "int32") -> tuple[np.ndarray, ...]:
        return i64(indices).reshape(-1, 2), np.arange(len(indices), dtype=dtype), i64(shape)

    sound, outside, negative = at([0, 0], [1, 1]), at([0, 0], [1, 2]), at(shape=(2, -1), dtype="float32")
    repeated, scattered, none = at([0, 1], [0, 1]), at([0, 0], [1, 0], [0, 1]), i64([])
    yield Call("SparseSparseMaximum", *sound, *outside).refused("index 2 is out of range")
    yield Call("SparseSplit", i64(0), *outside, num_split=2).refused("index 2 is out of range")
    yield Call("SparseCountSparseOutput", *outside, none, binary_output=True).refused("index 2 is out of range")
    yield Call("DenseCountSparseOutput", d.i(0, 2), none, binary_output=True).refused("no rows")
    yield Call("RaggedCountSparseOutput", i64([0]), d.i(0), none, binary_output=True).refused("no rows")
    yield Call("SetSize", *outside, validate_indices=False).refused("index 2 is out of range")
    yield Call("SetSize", *repeated, validate_indices=False)
    yield Call("SetSize", *scattered, validate_indices=False).undefined("out of order")
    yield Call(restacked, *outside, by_rows=True).refused("index 2 is out of range")
    yield Call(restacked, *repeated, by_rows=True).refused("repeated")
    yield Call("SparseSoftmax", *negative).refused("negative")
    yield Call("SparseReduceSum", *negative, 1).refused("negative")
    yield Call("SparseDenseCwiseMul", *negative, [1.0]).refused("negative")
    flat = at([0, 0], shape=(2, 0))
    yield Call("SparseReduceSum", *flat, 0).refused("empty shape")
    yield Call("SparseConcat", *zip(flat, sound, strict=True), concat_dim=1).refused("empty shape")
    yield from (Call("EditDistance", *guess, *sound) for guess in (outside, repeated, at([0, 1], [0, 0]), at()))
    yield Call("EditDistance", *sound, *at())
    yield Call("EditDistance", *scattered, *sound).undefined("out of order")
    yield Call("EditDistance", *at(shape=(2, -1)), *sound).refused("negative")
    yield Call("EditDistance", *at(shape=(0, 2)), *at(shape=(0, 2))).refused("no sequences")


def repacked(*parts: tf.Tensor, by_rows: bool, shape: list[int] | None = None, ranks: tuple[int, int]) -> Any:
    packed = op.RaggedTensorToVariant(rt_nested_splits=parts[1:], rt_dense_values=parts[0], batched_input=by_rows)
    return op.RaggedTensorFromVariant(
        encoded_ragged=tf.reshape(packed, shape) if shape else packed,
        input_ragged_rank=ranks[0],
        output_ragged_rank=ranks[1],
        Tvalues=parts[0].dtype,
        Tsplits=parts[-1].dtype if parts[1:] else tf.int64,
    )


def rows_mapped(values: tf.Tensor, splits: tf.Tensor) -> Any:
    rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
    kept = tf.map_fn(lambda row: row[row > 0], rows, fn_output_signature=tf.RaggedTensorSpec([None], ragged_rank=0))
    return tf.reshape(kept.values, [-1]), kept.row_splits


def crossed(words: tf.Tensor, splits: tf.Tensor, dense: tf.Tensor, *parts: tf.Tensor, buckets: int | None) -> Any:
    inputs = [dense, tf.RaggedTensor.from_row_splits(words, splits, validate=False), tf.SparseTensor(*parts)]
    result = tf.ragged.cross(inputs) if buckets is None else tf.ragged.cross_hashed(inputs, buckets)
    return result.values, result.row_splits


def ragged(d: Draw) -> Calls:
    outer, inner = i64([0, 2, 2, 3, 3]), i64([0, 1, 4, 5])
    for by_rows in (False, True):
        yield Call(repacked, d.f(5, 2), outer, inner, by_rows=by_rows, ranks=(-1, 2))
    yield Call(repacked, d.words(3, 2), by_rows=False, ranks=(0, 0))
    yield Call(repacked, d.words(3, 2), by_rows=True, ranks=(-1, 0))
    yield Call(repacked, d.f(3), outer.astype("int32"), by_rows=True, shape=[2, 2], ranks=(0, 2))
    yield Call(repacked, d.f(3, 2), by_rows=True, ranks=(0, 1))
    yield Call(repacked, d.f(0), i64([0]), by_rows=True, ranks=(0, 1))
    yield Call(repacked, d.f(3), outer, by_rows=True, ranks=(1, 2)).refused("ragged axes")
    yield Call(repacked, d.f(0), i64([2]), by_rows=True, ranks=(0, 1)).refused("row splits")
    yield Call(rows_mapped, d.f(7), i64([0, 3, 3, 7]))
    yield Call("RaggedFillEmptyRows", i64([0, 0, 2]), d.f(3), i64(4), 9.0)
    operands = (d.words(3), outer, d.i(4, 2, dtype="int64"), *sparse(d, d.words(4, 3)))
    yield from (Call(crossed, *operands, buckets=buckets) for buckets in (None, 0, 100))


TABLES = (layouts, arithmetic, counts, sets, malformed, ragged)
