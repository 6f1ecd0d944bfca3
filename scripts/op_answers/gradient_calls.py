"""The gradients that heat maps and saliency need."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64, nhwc

op = tf.raw_ops
LAST_COLUMN = {"ellipsis_mask": 1, "shrink_axis_mask": 2}


def functions(d: Draw) -> Calls:
    edges = np.array([-7, -0.5, 0, 0.5, 6, 7, np.nan], "float32")
    for name in ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"):
        yield Call(f"{name}Grad", d.f(7), edges)
        yield Call(f"{name}Grad", d.f(2, 2, dtype="float64"), d.f(2, 2, dtype="float64"))
    yield Call("ReluGrad", [np.inf, np.nan], [-1.0, -1.0])
    yield Call("ReluGrad", d.i(4), d.i(4, low=-9))
    yield Call("LeakyReluGrad", d.f(7), edges, alpha=1.5)
    for name in ("Tanh", "Sigmoid", "Sqrt", "Rsqrt", "Reciprocal", "Inv"):
        yield Call(f"{name}Grad", [0.0, 0.0, 0.3, -0.8, np.inf], [0.0, 1.0, -2.0, 0.5, 0.0])
        yield Call(f"{name}Grad", d.c(3), d.c(3))


def arrays(d: Draw) -> Calls:
    yield from (Call("BiasAddGrad", d.f(*shape)) for shape in ([2, 3], [2, 1, 2, 3], [0, 2]))
    yield Call("BiasAddGrad", d.f(2, 3, 2, 2), data_format="NCHW")
    for a, b in (([2, 1, 3], [4, 1]), ([1, 2], [1, 2]), ([1, 1, 2], [1, 2]), ([], [1, 3]), ([1], [1, 1]), ([0], [1])):
        yield Call("BroadcastGradientArgs", i64(a), i64(b))
    yield Call("BroadcastGradientArgs", [2], [3]).refused("do not broadcast")
    yield Call("StridedSliceGrad", [3, 4], [0, 3], [0, 0], [1, -2], d.f(3, 2), begin_mask=1, end_mask=1)
    yield Call("StridedSliceGrad", i64([2, 3]), i64([0, 1]), i64([0, 2]), i64([1, 1]), d.f(2), **LAST_COLUMN)
    yield from (Call("ConcatOffset", axis, ([2, 3], [2, 1], [2, 4])) for axis in (1, -1))
    yield Call("MirrorPadGrad", d.f(5, 6), [[1, 1], [2, 1]], mode="REFLECT")
    yield Call("MirrorPadGrad", d.f(5, 6), i64([[2, 0], [2, 2]]), mode="SYMMETRIC")
    for name in ("Bilinear", "Bicubic", "NearestNeighbor"):
        for grid in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            original = [3, 5] if name == "NearestNeighbor" else d.f(2, 3, 5, 2)
            yield Call(f"Resize{name}Grad", d.f(2, 7, 2, 2), original, **grid)


def backwards(x: tf.Tensor, *others: tf.Tensor, forward: Any, **attrs: Any) -> Any:
    y = tf.nest.flatten(forward.__wrapped__(x, *others, **attrs))[0]
    weights = tf.sin(tf.reshape(tf.range(tf.size(y), dtype=y.dtype), tf.shape(y)))
    return [each for each in tf.gradients(y, [x, *others], weights) if each is not None]


def windows(d: Draw) -> Calls:
    for padding in ("SAME", "VALID"):
        flat = {"ksize": nhwc(3, 2), "strides": nhwc(2, 1), "padding": padding}
        deep = {"ksize": nhwc(2, 2, 3), "strides": nhwc(1, 2, 2), "padding": padding}
        ties = d.i(2, 4, 3, 2, high=2).astype("float32")
        yield from (Call(backwards, ties, forward=pool, **flat) for pool in (op.MaxPool, op.AvgPool))
        ties = d.i(1, 3, 3, 4, 2, high=4).astype("float32")
        yield from (Call(backwards, ties, forward=pool, **deep) for pool in (op.MaxPool3D, op.AvgPool3D))
        sliding = {"strides": nhwc(2, 2), "padding": padding}
        yield Call(backwards, d.f(2, 4, 5, 2), d.f(3, 2, 2, 3), forward=op.Conv2D, **sliding)
        yield Call(backwards, d.f(2, 4, 5, 2), d.f(3, 2, 2, 2), forward=op.DepthwiseConv2dNative, **sliding)
    yield Call(backwards, d.f(1, 4, 4, 1), forward=op.MaxPoolV2, ksize=nhwc(2, 2), strides=nhwc(2, 2), padding="SAME")
    margins = {"strides": nhwc(1, 2), "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]}
    yield Call(backwards, d.f(1, 3, 4, 2), d.f(2, 2, 2, 1), forward=op.Conv2D, **margins)
    yield Call(backwards, d.f(1, 3, 3, 3, 2), d.f(2, 1, 2, 2, 2), forward=op.Conv3D, strides=[1] * 5, padding="SAME")


def norms(d: Draw) -> Calls:
    for norm in (op.FusedBatchNorm, op.FusedBatchNormV2, op.FusedBatchNormV3):
        for is_training in (False, True):
            channels = d.f(3), d.f(3), d.f(3), d.positive(3)
            yield Call(backwards, d.f(2, 2, 2, 3), *channels, forward=norm, is_training=is_training, epsilon=0.01)
    yield Call(backwards, d.f(2, 3, 2, 2), *channels, forward=op.FusedBatchNormV3, data_format="NCHW")
    yield Call(backwards, d.f(1, 2, 1, 6), forward=op.LRN)
    yield Call(backwards, d.f(1, 2, 1, 6), forward=op.LRN, depth_radius=1, bias=2.0, alpha=0.3, beta=0.75)


def through_branch(x: tf.Tensor) -> Any:
    y = tf.cond(x[0] > 0, lambda: tf.tanh(x * x) * x, lambda: tf.exp(-x) * x)
    held = op.OptionalFromValue(components=[x])
    value = op.OptionalGetValue(optional=held, output_types=[x.dtype], output_shapes=[x.shape])
    return tf.gradients(y, x), value, [op.OptionalHasValue(optional=each) for each in (held, op.OptionalNone())]


def others(d: Draw) -> Calls:
    yield from (Call(through_branch, [first, 0.5]) for first in (-1.0, 1.0))
    for counts_batch in (False, True):
        pool = {"ksize": nhwc(2, 2), "strides": nhwc(1, 2), "padding": "SAME", "include_batch_in_index": counts_batch}
        yield Call(backwards, d.f(2, 3, 3, 2), forward=op.MaxPoolWithArgmax, **pool)
    for attrs in ({}, {"kernel_type": "triangle"}, {"antialias": False}):
        yield Call("ScaleAndTranslateGrad", d.f(1, 2, 5, 2), d.f(1, 5, 3, 2), [0.4, 1.7], [0.0, 0.3], **attrs)
    yield Call("FakeQuantWithMinMaxArgsGradient", d.f(9), d.f(9), min=-1.0, max=0.7, num_bits=3)
    yield Call("FakeQuantWithMinMaxVarsGradient", d.f(3, 3), d.f(3, 3), -1.0, 0.7, num_bits=2, narrow_range=True)
    yield Call("FakeQuantWithMinMaxVarsGradient", d.f(3), d.f(3), 0.0, 0.0)
    yield Call("FakeQuantWithMinMaxVarsPerChannelGradient", d.f(2, 3, 2), d.f(2, 3, 2), [-1.0, 0.0], [0.5, 1.0])


TABLES = (functions, arrays, windows, norms, others)
