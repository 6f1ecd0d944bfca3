"""Searching, scattering, segments, diagonals and random numbers."""

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64


def searches(d: Draw) -> Calls:
    yield Call("TopKV2", d.f(2, 5), 2)
    yield Call("TopKV2", d.i(2, 40, high=20), 3)
    yield Call("TopKV2", [0.0, -0.0, -np.inf, np.inf, -1.0], 5)
    yield Call("TopKV2", d.i(60, high=20).astype("float32"), 7)
    yield Call("TopKV2", d.f(2, 3), 0)
    yield Call("TopKV2", d.f(3), 4).refused("cannot take 4")
    yield Call("InTopK", d.f(4, 3), [0, 1, 2, 1], k=1)
    yield Call("InTopKV2", [[1.0, 1.0, 0.0], [np.nan, 3.0, 1.0], [1.0, 2.0, 3.0]], [1, 1, 7], 1)
    yield from (Call("NthElement", d.f(2, 6, dtype="float64"), 1, reverse=reverse) for reverse in (False, True))
    yield from (Call(op, [[1.0, 2.0, 2.0, 5.0]], [[0.0, 2.0, 5.0, 6.0, np.nan]]) for op in ("LowerBound", "UpperBound"))
    yield Call("Bucketize", [-1.0, 0.0, 0.1, 7.0, np.nan], boundaries=[0, 0.1, 2])
    yield Call("Unique", d.words(9))
    yield Call("Unique", [0.0, -0.0, np.nan, np.nan, 1.0])
    yield Call("UniqueWithCounts", d.i(40, low=-30, high=30, dtype="int8"), out_idx=tf.int64)
    yield Call("UniqueV2", d.i(2, 6, high=1), [1])
    yield Call("UniqueWithCountsV2", d.i(6, 2, high=1), [0])
    yield Call("ListDiff", d.i(8, high=4), [1, 3])
    yield from (Call("Where", mask) for mask in (d.b(2, 2, 3), d.i(5, high=1), np.zeros([2, 0], bool)))
    yield Call("InvertPermutation", [2, 0, 1])
    yield Call("InvertPermutation", [0, 0]).refused("stands twice")


def scatters(d: Draw) -> Calls:
    yield Call("GatherNd", d.f(2, 3, 2), [[1, 2], [0, 0]])
    yield Call("GatherNd", d.words(3), i64([[[2]], [[0]]]))
    yield Call("GatherNd", d.f(2), np.zeros([3, 0], "int32"))
    yield Call("GatherNd", d.f(2, 3), [[0, 3]]).refused("index 3 is out of range")
    yield Call("ScatterNd", [[1], [0], [1]], d.f(3, 17), [3, 17])
    yield Call("ScatterNd", [[1, 1], [1, 1]], [True, True], [2, 2])
    yield Call("ScatterNd", [[-1]], d.f(1), [2]).refused("index -1 is out of range")
    yield Call("TensorScatterUpdate", d.words(3), [[2]], [b"new"])
    for kind in ("Add", "Sub", "Min", "Max"):
        yield Call(f"TensorScatter{kind}", d.i(3, 2, low=-9), [[2], [0], [2]], d.i(3, 2, low=-9))
    yield Call("TensorStridedSliceUpdate", d.f(3, 4), [1, 3], [3, 0], [1, -2], d.f(2))
    yield from (Call("OneHot", [[0, 2], [-1, 5]], 3, 2.0, -1.0, axis=axis) for axis in (-1, 1))
    yield Call("SparseToDense", [[0, 1], [1, 0]], [2, 2], [b"a", b"b"], b"")
    yield Call("SparseToDense", [2, 0], [4], 1.0, 0.5, validate_indices=False)
    yield Call("SparseToDense", [2, 0], [4], 1.0, 0.5).refused("out of order")
    yield Call("DynamicPartition", d.f(4, 2), [2, 0, 2, 2], num_partitions=3)
    yield Call("DynamicPartition", d.f(1), [2], num_partitions=2).refused("index 2 is out of range")
    yield from (Call(op, ([2, 0], 1), (d.f(2, 2), d.f(2))) for op in ("DynamicStitch", "ParallelDynamicStitch"))
    yield Call("UnravelIndex", [5, 11, 0], [2, 3, 2])
    yield Call("UnravelIndex", 6, [2, 3]).refused("index 6 is out of range")


def segments(d: Draw) -> Calls:
    yield from (Call(f"Segment{kind}", d.f(4, 2), [0, 0, 2, 2]) for kind in ("Sum", "Mean", "Prod", "Min", "Max"))
    yield Call("SegmentMean", d.i(3, low=-9), [0, 0, 0])
    yield Call("SegmentSum", d.f(2), [1, 0]).refused("ascending order")
    for kind in ("Sum", "Prod", "Min", "Max"):
        yield from (
            Call(f"UnsortedSegment{kind}", x, [[2, -1], [0, 2]], 3) for x in (d.f(2, 2), d.i(2, 2, 2, dtype="int16"))
        )
    yield Call("UnsortedSegmentSum", d.f(1), [3], 3).refused("index 3 is out of range")
    for kind in ("Sum", "Mean", "SqrtN"):
        yield Call(f"SparseSegment{kind}", d.f(3, 2), [2, 0, 2], [0, 2, 2])
        yield Call(f"SparseSegment{kind}WithNumSegments", d.f(3, 2), [2, 0, 1], [1, 1, 1], 3)
    yield Call("SparseSegmentSum", d.f(3), [3], [0]).refused("index 3 is out of range")
    unweighted = np.zeros([0], "float32")
    yield Call("Bincount", d.i(8, high=4), 4, d.f(8))
    yield Call("Bincount", [-1], 4, unweighted).refused("negative value")
    yield from (Call("DenseBincount", d.i(2, 6, high=3), 3, unweighted, binary_output=only) for only in (False, True))
    yield Call("RaggedBincount", i64([0, 3, 3, 4]), [1, 1, 0, 2], 3, d.f(4))
    yield Call("SparseBincount", i64([[0, 0], [0, 1], [2, 0]]), [1, 1, 0], i64([3, 2]), 2, unweighted)


def reorderings(d: Draw) -> Calls:
    yield Call("Reverse", d.f(2, 3), [False, True])
    yield Call("ReverseV2", d.words(2, 3), [-1, 0])
    yield Call("Roll", d.f(3, 4), [1, -6, 1], [0, 1, 0])
    yield Call("ReverseSequence", d.f(3, 3), [2, 0, 3], seq_dim=0, batch_dim=1)
    yield Call("ReverseSequence", d.f(1, 2), [3], seq_dim=1).refused("length 3 is out of range")
    yield from (Call("Bitcast", d.pixels(2, 4), type=to) for to in (tf.int8, tf.int32))
    yield Call("Bitcast", d.f(2), type=tf.uint16)
    yield Call("MatrixBandPart", d.f(4, 2), 1, 0)
    yield Call("MatrixBandPart", d.f(1, 2, 4), -1, 1)
    yield from (Call(op, d.f(2, 2)) for op in ("Diag", "DiagPart", "MatrixDiag", "MatrixDiagPart"))
    yield Call("MatrixSetDiag", d.f(2, 3), d.f(2))
    for version, attrs in (("V2", {}), ("V3", {}), ("V3", {"align": "LEFT_RIGHT"})):
        yield Call(f"MatrixDiag{version}", d.f(3, 3), [-1, 1], -1, -1, 9.0, **attrs)
        yield Call(f"MatrixDiagPart{version}", d.f(3, 4), [-2, 2], 9.0, **attrs)
        yield Call(f"MatrixSetDiag{version}", d.f(3, 3), d.f(3, 3), [-1, 1], **attrs)
    yield Call("MatrixDiagV3", d.f(2), 1, -1, 4, 0.0)
    yield Call("MatrixSetDiagV3", d.f(3, 3), d.f(3), 1).refused("needs 2")


def random(d: Draw) -> Calls:
    seeds, seed = {"seed": int(d.i(high=99)) + 1, "seed2": -5}, d.i(2, low=-99, high=99)
    state = (d.i(1, high=2**62, dtype="uint64"), np.uint64([2**64 - 1, 7]))
    for stateful, stateless in (
        ("RandomUniform", "StatelessRandomUniform"),
        ("RandomStandardNormal", "StatelessRandomNormal"),
        ("TruncatedNormal", "StatelessTruncatedNormal"),
    ):
        yield from (Call(stateful, [11], dtype=dtype, **seeds) for dtype in (tf.float32, tf.float64, tf.float16))
        yield Call(stateless, [2, 3], seed)
        yield Call(f"{stateless}V2", [9], *state, 3)
    yield Call("RandomUniformInt", [6], -3, 100, **seeds)
    yield Call("RandomUniformInt", [1], 3, 3, **seeds).refused("is empty")
    yield Call("StatelessRandomUniformInt", [3], seed, i64(0), i64(2**40))
    yield Call("StatelessRandomUniformIntV2", [5], *state, 1, 2, 9)
    yield Call("StatelessRandomUniformFullIntV2", [3], *state, 1)
    yield Call("Multinomial", d.f(2, 4), 5, **seeds)
    yield Call("StatelessMultinomial", [[0.0, -np.inf, 1.0]], 9, seed)
    yield Call("RandomShuffle", d.f(7, 2), **seeds)
    yield from (Call(op, seed) for op in ("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"))
    yield Call("StatelessRandomGetAlg")
    yield Call(redrawn, d.f(3))


def redrawn(x: tf.Tensor) -> tf.Tensor:
    """Each run of one node goes on with its stream."""
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y + tf.random.uniform([3], seed=4)), (0, x))[1]


TABLES = (searches, scatters, segments, reorderings, random)
