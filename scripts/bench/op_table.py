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

OPS = {**ELEMENT_WISE, **REDUCTIONS, **MOVES, **INDEXING, **IMAGES_AND_SIGNALS, **PRODUCTS_AND_WINDOWS}
