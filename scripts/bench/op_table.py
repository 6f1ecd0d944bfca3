"""The operators that op_families.py times. An input has about side² elements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf


class Draw:
    """Seeded inputs for one size."""

    def __init__(self, side: int) -> None:
        self.n = side
        self.rng = np.random.default_rng(0)

    def floats(self, *shape: int, dtype: str = "float32") -> np.ndarray:
        return self.rng.uniform(-2, 2, shape or (self.n, self.n)).astype(dtype)

    def positive(self) -> np.ndarray:
        return np.abs(self.floats()) + np.float32(0.1)

    def ints(self, *shape: int, below: int | None = None, dtype: str = "int32") -> np.ndarray:
        return self.rng.integers(0, below or self.n, shape or (self.n, self.n)).astype(dtype)

    def image(self, channels: int) -> np.ndarray:
        side = max(4, int(self.n / channels**0.5) // 4 * 4)
        return self.floats(1, side, side, channels)

    def words(self, per_string: int = 1) -> np.ndarray:
        """About 8 bytes a word, from a vocabulary of a thousand."""
        numbers = self.ints(self.n**2 // 16 // per_string, per_string, below=1000)
        return np.array([b" ".join(b"Word%d" % number for number in row) for row in numbers])

    def volume(self) -> np.ndarray:
        side = max(4, round((self.n**2 / 16) ** (1 / 3)))
        return self.floats(1, side, side, side, 16)


Inputs = Callable[[Draw], Sequence[np.ndarray]]


@dataclass(frozen=True)
class Benchmark:
    function: Callable[..., Any]
    inputs: Inputs = lambda d: [d.floats()]


def pair(dtype: str = "float32") -> Inputs:
    return lambda d: [d.floats(dtype=dtype), d.floats(dtype=dtype)]


def int_pair(dtype: str = "int32") -> Inputs:
    return lambda d: [d.ints(dtype=dtype), d.ints(dtype=dtype) + 1]


def image(channels: int) -> Inputs:
    return lambda d: [d.image(channels)]


def rows_of(columns: int) -> Inputs:
    return lambda d: [d.floats(d.n**2 // columns, columns)]


def weights(*shape: int) -> np.ndarray:
    return Draw(0).floats(*shape) / 8


def raw(name: str, inputs: Inputs = Benchmark.inputs) -> Benchmark:
    """The operator of that name, on its leading arguments."""
    op = getattr(tf.raw_ops, name)
    return Benchmark(lambda *values: op.__wrapped__(*values), inputs)


def doubled(method: str) -> Callable[[Any], Any]:
    return lambda x: tf.image.resize(x, [2 * x.shape[1], 2 * x.shape[2]], method)


def boxes(d: Draw, count: int) -> np.ndarray:
    corners = d.rng.uniform(0, 0.8, (count, 2))
    return np.hstack([corners, corners + d.rng.uniform(0.05, 0.2, (count, 2))]).astype("float32")


def complex_rows(d: Draw) -> list[np.ndarray]:
    return [(d.floats() + 1j * d.floats()).astype("complex64")]


UNARY = ("Relu", "Floor", "Exp", "Tanh", "Sigmoid", "Erf", "Softplus", "Elu", "Sin", "Tan", "Atan", "Sinh", "IsNan")
ELEMENT_WISE = {
    **{name: raw(name) for name in UNARY},
    **{name: raw(name, lambda d: [d.positive()]) for name in ("Log", "Rsqrt", "Lgamma")},
    **{name: raw(name, pair()) for name in ("AddV2", "RealDiv", "Maximum", "Less", "FloorMod", "Atan2", "DivNoNan")},
    "Pow": raw("Pow", lambda d: [d.positive(), d.floats()]),
    "AddN": Benchmark(lambda *terms: tf.add_n(terms), lambda d: [d.floats() for _ in range(4)]),
    "SelectV2": raw("SelectV2", lambda d: [d.floats() > 0, d.floats(), d.floats()]),
    "LogicalAnd": raw("LogicalAnd", lambda d: [d.floats() > 0, d.floats() > 0]),
    "Mul by a row": raw("Mul", lambda d: [d.floats(), d.floats(d.n)]),
    "Mul by a column": raw("Mul", lambda d: [d.floats(), d.floats(d.n, 1)]),
    "Mul, outer": raw("Mul", lambda d: [d.floats(d.n, 1), d.floats(d.n)]),
    "BiasAdd, 3 channels": raw("BiasAdd", lambda d: [d.image(3), d.floats(3)]),
    **{f"Mul, {dtype}": raw("Mul", pair(dtype)) for dtype in ("float16", "float64")},
    "Exp, float64": raw("Exp", lambda d: [d.floats(dtype="float64")]),
    "Tanh, float64": raw("Tanh", lambda d: [d.floats(dtype="float64")]),
    **{f"{name}, int32": raw(name, int_pair()) for name in ("AddV2", "FloorDiv", "BitwiseAnd", "Equal")},
    "AddV2, int64": raw("AddV2", int_pair("int64")),
    **{f"Cast to {to}": Benchmark(partial(tf.cast, dtype=to)) for to in ("float16", "float64", "int32")},
    "Cast from uint8": Benchmark(partial(tf.cast, dtype="float32"), lambda d: [d.ints(below=256, dtype="uint8")]),
    "Cast, int32 to int64": Benchmark(partial(tf.cast, dtype="int64"), lambda d: [d.ints()]),
    "FakeQuant": Benchmark(partial(tf.quantization.fake_quant_with_min_max_args, min=-1.5, max=1.0)),
}

REDUCTIONS = {
    **{
        f"{name} over {axes}": Benchmark(partial(function, axis=axis))
        for name, function in (("Sum", tf.reduce_sum), ("Max", tf.reduce_max))
        for axes, axis in (("rows", 0), ("columns", 1), ("all", None))
    },
    "Mean over pixels": Benchmark(partial(tf.reduce_mean, axis=[1, 2]), image(48)),
    "Mean over 3 channels": Benchmark(partial(tf.reduce_mean, axis=3), image(3)),
    "Sum, int32": Benchmark(partial(tf.reduce_sum, axis=1), lambda d: [d.ints()]),
    "Sum, float64": Benchmark(partial(tf.reduce_sum, axis=1), lambda d: [d.floats(dtype="float64")]),
    "All": Benchmark(partial(tf.reduce_all, axis=1), lambda d: [d.floats() > -1.999]),
    "ArgMax over rows": Benchmark(partial(tf.argmax, axis=0)),
    "ArgMax over columns": Benchmark(partial(tf.argmax, axis=1)),
    "ArgMax of 5": Benchmark(partial(tf.argmax, axis=1), rows_of(5)),
    "Softmax": raw("Softmax"),
    "Softmax of 10": raw("Softmax", rows_of(10)),
    "LogSoftmax": raw("LogSoftmax"),
    "Cumsum": Benchmark(partial(tf.cumsum, axis=1)),
    "TopK": Benchmark(lambda x: tf.math.top_k(x, 5).values),
}

MOVES = {
    "Transpose": Benchmark(tf.transpose),
    "Transpose, uint8": Benchmark(tf.transpose, lambda d: [d.ints(below=256, dtype="uint8")]),
    **{f"Transpose {n} channels first": Benchmark(partial(tf.transpose, perm=[0, 3, 1, 2]), image(n)) for n in (3, 64)},
    "Transpose heads": Benchmark(partial(tf.transpose, perm=[0, 2, 1, 3]), image(32)),
    "Concat": Benchmark(lambda a, b: tf.concat([a, b], 3), lambda d: [d.image(16), d.image(16)]),
    "Pack": Benchmark(lambda a, b: tf.stack([a, b], 2), pair()),
    "Split": Benchmark(lambda x: tf.split(x, 4, 1)),
    "StridedSlice": Benchmark(lambda x: x[1:, ::2]),
    "Reverse": Benchmark(partial(tf.reverse, axis=[1])),
    "Pad": Benchmark(lambda x: tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), image(8)),
    "MirrorPad": Benchmark(lambda x: tf.pad(x, [[0, 0], [2, 2], [2, 2], [0, 0]], "REFLECT"), image(3)),
    "Tile": Benchmark(lambda x: tf.tile(x, [2, 2])),
    "BroadcastTo": Benchmark(lambda x: tf.broadcast_to(x, [x.shape[0]] * 2), lambda d: [d.floats(d.n, 1)]),
    "DepthToSpace": Benchmark(partial(tf.nn.depth_to_space, block_size=2), image(12)),
    "SpaceToBatch": Benchmark(lambda x: tf.space_to_batch(x, [2, 2], [[0, 0], [0, 0]]), image(8)),
    "Roll": Benchmark(partial(tf.roll, shift=3, axis=1)),
    "BandPart": Benchmark(lambda x: tf.linalg.band_part(x, -1, 0)),
}

INDEXING = {
    "Gather rows": Benchmark(tf.gather, lambda d: [d.floats(), d.ints(d.n)]),
    "Gather columns": Benchmark(partial(tf.gather, axis=1), lambda d: [d.floats(), d.ints(d.n)]),
    "GatherNd": raw("GatherNd", lambda d: [d.floats(), d.ints(d.n**2 // 4, 2)]),
    "ScatterNd": Benchmark(lambda at, x: tf.scatter_nd(at, x, x.shape), lambda d: [d.ints(d.n, 1), d.floats()]),
    "UnsortedSegmentSum": Benchmark(
        lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 9), lambda d: [d.floats(), d.ints(d.n, below=9)]
    ),
    "OneHot": Benchmark(lambda ids: tf.one_hot(ids, ids.shape[0]), lambda d: [d.ints(d.n)]),
    "Where": raw("Where", lambda d: [d.floats() > 1]),
    "Unique": Benchmark(lambda x: tf.unique(x)[1], lambda d: [d.ints(d.n**2 // 4)]),
}

IMAGES_AND_SIGNALS = {
    **{
        f"Resize {how}, {n} channels": Benchmark(doubled(how), image(n))
        for how in ("bilinear", "nearest")
        for n in (3, 32)
    },
    "Resize bicubic": Benchmark(doubled("bicubic"), image(3)),
    "CropAndResize": Benchmark(
        lambda x, where: tf.image.crop_and_resize(x, where, [0] * where.shape[0], [14, 14]),
        lambda d: [d.image(32), boxes(d, d.n // 8)],
    ),
    "NonMaxSuppression": Benchmark(
        partial(tf.image.non_max_suppression, max_output_size=200), lambda d: [boxes(d, 8 * d.n), d.floats(8 * d.n)]
    ),
    "LRN": raw("LRN", image(64)),
    "FFT": raw("FFT", complex_rows),
    "RFFT": Benchmark(tf.signal.rfft),
    "ComplexAbs": raw("ComplexAbs", complex_rows),
}

PRODUCTS_AND_WINDOWS = {
    "MatMul": raw("MatMul", lambda d: [d.floats(d.n // 2, d.n // 2)] * 2),
    "MatMul, float64": raw("MatMul", lambda d: [d.floats(d.n // 4, d.n // 4, dtype="float64")] * 2),
    "BatchMatMul": raw("BatchMatMulV2", lambda d: [d.floats(d.n // 16, 48, 48)] * 2),
    "Einsum": Benchmark(partial(tf.einsum, "bqhd,bkhd->bhqk"), lambda d: [d.floats(2, d.n // 4, 4, 32)] * 2),
    "Conv2D": Benchmark(lambda x: tf.nn.conv2d(x, weights(3, 3, 32, 32), 1, "SAME"), image(32)),
    "DepthwiseConv2D": Benchmark(lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 32, 1), [1] * 4, "SAME"), image(32)),
    "Conv2DBackpropInput": Benchmark(
        lambda x: tf.nn.conv2d_transpose(x, weights(3, 3, 8, 32), [1, 2 * x.shape[1], 2 * x.shape[2], 8], 2), image(32)
    ),
    "Conv3D": Benchmark(lambda x: tf.nn.conv3d(x, weights(3, 3, 3, 16, 16), [1] * 5, "SAME"), lambda d: [d.volume()]),
    "MaxPool": Benchmark(lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"), image(32)),
    "AvgPool": Benchmark(lambda x: tf.nn.avg_pool2d(x, 3, 1, "SAME"), image(32)),
    "MaxPool3D": Benchmark(lambda x: tf.nn.max_pool3d(x, 2, 2, "VALID"), lambda d: [d.volume()]),
    "FusedBatchNorm, training": Benchmark(
        lambda x: tf.compat.v1.nn.fused_batch_norm(x, weights(32), weights(32))[0], image(32)
    ),
}


def typed(benchmark: Benchmark, dtype: str) -> Benchmark:
    """The same with its f32 inputs in another type, as small whole numbers if that is an integer type."""

    def convert(array: np.ndarray) -> np.ndarray:
        if array.dtype != "float32":
            return array
        return (array if np.dtype(dtype).kind in "fc" else np.abs(array) * 4 + 1).astype(dtype)

    return Benchmark(benchmark.function, lambda d: [convert(array) for array in benchmark.inputs(d)])


def filter_for(x: Any, *shape: int) -> Any:
    values = weights(*shape)
    return tf.constant((values * 16 if x.dtype.is_integer else values).astype(x.dtype.as_numpy_dtype))


WINDOWS_OF_ANY_TYPE = {
    "MatMul": raw("MatMul", lambda d: [d.floats(d.n // 4, d.n // 4)] * 2),
    "Conv2D": Benchmark(lambda x: tf.nn.conv2d(x, filter_for(x, 3, 3, 16, 16), 1, "SAME"), lambda d: [d.image(16)]),
    "DepthwiseConv2D": Benchmark(
        lambda x: tf.nn.depthwise_conv2d(x, filter_for(x, 3, 3, 32, 1), [1] * 4, "SAME"), image(32)
    ),
    "Conv2DBackpropInput": Benchmark(
        lambda x: tf.nn.conv2d_transpose(x, filter_for(x, 3, 3, 8, 32), [1, 2 * x.shape[1], 2 * x.shape[2], 8], 2),
        image(32),
    ),
    "Conv3D": Benchmark(
        lambda x: tf.nn.conv3d(x, filter_for(x, 1, 3, 3, 16, 16), [1] * 5, "SAME"), lambda d: [d.volume()]
    ),
}

# Each family in the other types that TensorFlow has kernels for.
TYPES = {
    "MatMul": ("float16", "int32", "int64", "complex64"),
    "BatchMatMul": ("float64", "int32"),
    "Conv2D": ("float16", "float64", "int32"),
    "DepthwiseConv2D": ("float16", "float64"),
    "Conv2DBackpropInput": ("float64",),
    "Conv3D": ("float64",),
    "MaxPool": ("float16", "float64", "uint8"),
    "AvgPool": ("float64",),
    "AddV2": ("float16", "uint8", "complex64"),
    "RealDiv": ("float64", "complex64"),
    "Maximum": ("float64", "int64"),
    "Less": ("float64", "int64"),
    "FloorMod": ("int32", "int64"),
    "Pow": ("float64",),
    "Log": ("float64",),
    "Sigmoid": ("float16", "float64"),
    "SelectV2": ("int64",),
    "Sum over rows": ("float64", "int64"),
    "Sum over all": ("float64", "int64"),
    "Max over columns": ("float64", "int32", "uint8"),
    "ArgMax over columns": ("float64", "int32"),
    "Softmax": ("float16", "float64"),
    "Cumsum": ("float64", "int32"),
    "TopK": ("float64", "int32"),
    "Transpose": ("float16", "float64"),
    "UnsortedSegmentSum": ("float64",),
    "Resize bilinear, 3 channels": ("uint8",),
}


def words(per_string: int = 1) -> Inputs:
    return lambda d: [d.words(per_string)]


STRINGS = {
    "StringLength": Benchmark(tf.strings.length, words()),
    "StringLower": Benchmark(tf.strings.lower, words(8)),
    "StringLower, UTF-8": Benchmark(partial(tf.strings.lower, encoding="utf-8"), words(8)),
    "StringStrip": Benchmark(tf.strings.strip, words()),
    "Substr": Benchmark(partial(tf.strings.substr, pos=1, len=3), words()),
    "StringJoin": Benchmark(lambda x: tf.strings.join([x, x], "-"), words()),
    "ReduceJoin": Benchmark(lambda x: tf.strings.reduce_join(tf.reshape(x, [-1, 8]), 1, separator=" "), words()),
    "StringSplit": Benchmark(lambda x: tf.raw_ops.StringSplitV2(input=x, sep=" ").values, words(8)),
    "StringNGrams": Benchmark(lambda x: tf.strings.ngrams(x, 2), words()),
    "RegexReplace": Benchmark(partial(tf.strings.regex_replace, pattern="[0-4]", rewrite="#"), words(8)),
    "RegexFullMatch": Benchmark(partial(tf.strings.regex_full_match, pattern="W.*[0-4]"), words()),
    "UnicodeDecode": Benchmark(lambda x: tf.raw_ops.UnicodeDecode(input=x, input_encoding="UTF-8")[1], words(8)),
    "StringToHashBucketFast": Benchmark(partial(tf.strings.to_hash_bucket_fast, num_buckets=1000), words()),
    "StringToNumber": Benchmark(tf.strings.to_number, lambda d: [d.floats(d.n**2 // 16).astype(bytes)]),
    "AsString": Benchmark(tf.strings.as_string, lambda d: [d.ints(d.n**2 // 16)]),
    "EncodeBase64": Benchmark(tf.io.encode_base64, words(8)),
    "Equal, strings": Benchmark(lambda x: x == "Word7", words()),
    "Gather, strings": Benchmark(tf.gather, lambda d: [d.words(), d.ints(d.n**2 // 16)]),
    "Unique, strings": Benchmark(lambda x: tf.unique(x)[1], words()),
}


def spectrogram(x: Any) -> Any:
    return tf.raw_ops.AudioSpectrogram(input=x, window_size=240, stride=160, magnitude_squared=True)


def matrices(d: Draw) -> list[np.ndarray]:
    """Symmetric and far from singular."""
    x = d.floats(d.n // 16, 16, 16)
    return [x @ x.transpose(0, 2, 1) + 16 * np.eye(16, dtype="float32")]


def sorted_ids(d: Draw) -> np.ndarray:
    return np.sort(d.ints(d.n, below=9))


LONG_TAIL = {
    "AudioSpectrogram": Benchmark(spectrogram, lambda d: [d.floats(d.n**2, 1)]),
    "Mfcc": Benchmark(
        lambda x: tf.raw_ops.Mfcc(spectrogram=x, sample_rate=16000), lambda d: [d.floats(1, d.n, 257) ** 2]
    ),
    "STFT": Benchmark(lambda x: tf.abs(tf.signal.stft(x, 240, 160)), lambda d: [d.floats(d.n**2)]),
    "IRFFT": Benchmark(lambda x: tf.signal.irfft(x, [x.shape[0]]), complex_rows),
    "FFT2D": raw("FFT2D", complex_rows),
    "FloorDiv, int64": raw("FloorDiv", int_pair("int64")),
    "Prod": Benchmark(partial(tf.reduce_prod, axis=1), lambda d: [1 + d.floats() / 100]),
    "Sort": Benchmark(tf.sort, lambda d: [d.floats(d.n // 8, d.n)]),
    "SearchSorted": Benchmark(tf.searchsorted, lambda d: [np.sort(d.floats(d.n // 8, d.n)), d.floats(d.n // 8, d.n)]),
    "Bucketize": Benchmark(lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[-1, 0, 0.5, 1])),
    "Bincount": Benchmark(
        lambda x: tf.raw_ops.Bincount(arr=x, size=1024, weights=np.float32([])), lambda d: [d.ints()]
    ),
    "SegmentSum": Benchmark(tf.math.segment_sum, lambda d: [d.floats(), sorted_ids(d)]),
    "SparseSegmentMean": Benchmark(tf.sparse.segment_mean, lambda d: [d.floats(), d.ints(d.n), sorted_ids(d)]),
    "DynamicPartition": Benchmark(
        partial(tf.dynamic_partition, num_partitions=3), lambda d: [d.floats(), d.ints(d.n, below=3)]
    ),
    "ReverseSequence": Benchmark(partial(tf.reverse_sequence, seq_axis=1), lambda d: [d.floats(), d.ints(d.n)]),
    "TensorScatterAdd": raw("TensorScatterAdd", lambda d: [d.floats(), d.ints(d.n, 1), d.floats()]),
    "Cholesky": raw("Cholesky", matrices),
    "MatrixInverse": raw("MatrixInverse", matrices),
    "StatelessRandomUniform": Benchmark(
        lambda x, seed: x * tf.random.stateless_uniform(x.shape, seed), lambda d: [d.floats(), d.ints(2)]
    ),
    "StatelessRandomNormal": Benchmark(
        lambda x, seed: x * tf.random.stateless_normal(x.shape, seed), lambda d: [d.floats(), d.ints(2)]
    ),
    "AvgPool3D": Benchmark(lambda x: tf.nn.avg_pool3d(x, 2, 2, "VALID"), lambda d: [d.volume()]),
    "ExtractImagePatches": Benchmark(
        lambda x: tf.image.extract_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], [1] * 4, "SAME"), image(8)
    ),
    "Resize area": Benchmark(lambda x: tf.image.resize(x, [x.shape[1] // 2] * 2, "area"), image(3)),
    "Resize antialiased": Benchmark(lambda x: tf.image.resize(x, [x.shape[1] // 2] * 2, antialias=True), image(3)),
    "RGBToHSV": raw("RGBToHSV", lambda d: [np.abs(d.image(3))]),
    "SoftmaxCrossEntropy": Benchmark(
        tf.nn.sparse_softmax_cross_entropy_with_logits, lambda d: [d.ints(d.n), d.floats()]
    ),
}

OPS = {**ELEMENT_WISE, **REDUCTIONS, **MOVES, **INDEXING, **IMAGES_AND_SIGNALS, **PRODUCTS_AND_WINDOWS}
OPS |= {
    f"{name}, {dtype}": typed(WINDOWS_OF_ANY_TYPE.get(name) or OPS[name], dtype)
    for name, dtypes in TYPES.items()
    for dtype in dtypes
}
OPS |= {**STRINGS, **LONG_TAIL}
