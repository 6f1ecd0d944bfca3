"""The edges of what ops accept: empty results, extreme integers, and arguments that are just invalid."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64, nhwc

op = tf.raw_ops
LARGEST = 2**63 - 1


def windows(d: Draw) -> Calls:
    """With a stride of 2, a window of 5 gives no rows of 2, and is refused for 1."""
    valid = {"strides": nhwc(2, 2), "padding": "VALID"}
    for rows in (2, 1):
        x = d.f(1, rows, 2, 2)
        for call in (
            Call("Conv2D", x, d.f(5, 1, 2, 3), **valid),
            Call("DepthwiseConv2dNative", x, d.f(5, 1, 2, 1), **valid),
            Call("MaxPool", x, ksize=nhwc(5, 1), **valid),
            Call("AvgPool", x, ksize=nhwc(5, 1), **valid),
            Call("Dilation2D", x, d.f(5, 1, 2), rates=nhwc(1, 1), **valid),
            Call("ExtractImagePatches", x, ksizes=nhwc(5, 1), rates=nhwc(1, 1), **valid),
        ):
            yield call.of_open_shapes() if rows == 2 else call.refused("does not fit")
    dense = {"strides": nhwc(1, 1), "padding": "VALID"}
    yield Call("MaxPool", i64([[[[LARGEST - 1], [LARGEST - 2]]]]), ksize=nhwc(1, 2), **dense)
    yield Call("Conv2D", np.full((1, 1, 2, 1), 2**30 + 1, "int32"), np.full((1, 2, 1, 1), 2**30 + 3, "int32"), **dense)
    yield Call("Conv2DBackpropInput", [1, 3, 2, 1], d.f(1, 1, 1, 1), d.f(1, 2, 2, 1), **dense).refused("needs")
    one = d.f(1, 1, 1, 1, dtype="float16")
    yield Call("Dilation2D", one, d.f(2, 2, 1, dtype="float16"), strides=nhwc(1, 1), rates=nhwc(3, 3), padding="SAME")
    yield Call("Dilation2D", [[[[np.nan], [1.0]]]], d.f(1, 2, 1), rates=nhwc(1, 1), **dense)
    yield Call("Dilation2D", np.int8([[[[127], [1]]]]), np.int8([[[1], [1]]]), rates=nhwc(1, 1), **dense)
    yield Call("ResizeArea", np.float32([1, 2, np.inf, 4, 5, 6, 7]).reshape(1, 7, 1, 1), [3, 1])


def numbers(d: Draw) -> Calls:
    for name in ("Equal", "NotEqual"):
        for other in (d.i(2, high=1), d.i(2, 1, high=1), d.i(3, high=1)):
            yield Call(name, d.i(3, high=1), other, incompatible_shape_error=False).of_open_shapes()
    yield Call("Equal", d.i(3), d.i(2)).refused("broadcast")
    yield Call("Fill", 3, 1.5).of_open_shapes()
    for bounds in ((0, LARGEST, 2**62), (-LARGEST - 1, LARGEST, 2**62), (LARGEST, -LARGEST, -(2**62)), (0, 5, LARGEST)):
        yield Call("Range", *map(i64, bounds)).of_open_shapes()
    yield Call("Range", 3, 0, 1).refused("leads away")
    yield Call("LinSpace", 0.0, 1.0, 0).refused("at least 1")
    yield Call("Mean", np.uint64([2**64 - 1, 0]), [0])
    yield Call("Digamma", [0.0, -1.0])
    yield Call("SoftmaxCrossEntropyWithLogits", d.f(2, 1), d.positive(2, 3))
    yield Call("MatrixTriangularSolve", [[0.0]], [[1.0]])
    yield Call("Cross", d.f(4), d.f(4)).refused("needs 3")
    yield Call("RFFT", d.f(7), [8]).refused("too short")
    yield Call("IRFFT", d.c(4), [8]).refused("too short")
    yield Call("RFFT2D", d.f(2, 4), [4, 4]).refused("too short")
    yield Call("RFFT", d.f(4), [-1]).refused("negative")


def indices(d: Draw) -> Calls:
    for name in ("Sum", "Max", "EuclideanNorm", "ReverseV2"):
        yield Call(name, d.f(2, 3), [1, -1]).refused("one axis twice")
    yield Call("SegmentSum", d.f(2), [-1, -1]).refused("is negative")
    yield Call("SegmentMax", d.f(2), [-1, 0]).refused("is negative")
    yield Call("SparseSegmentMean", d.f(2), [0], [-1]).refused("is negative")
    yield Call("SparseSegmentSumWithNumSegments", d.f(2), [0], [0], 0).refused("out of range")
    yield Call("UnsortedSegmentSum", d.f(1), [0], 0).refused("out of range")
    yield Call("UnsortedSegmentSum", d.f(1), [-1], 0)
    yield Call("GatherNd", d.f(2, 0), [[0]]).refused("is empty")
    yield Call("TensorScatterAdd", d.f(0), [[0]], d.f(1)).refused("is empty")
    yield Call("SparseToDense", [0], [0], 1.0, 0.0).refused("is empty")
    yield Call("MatrixBandPart", d.f(2, 2), 3, 0).refused("wider")
    yield Call("MatrixDiagPartV3", d.f(2, 3), [-2, 0], 0.0).refused("lie outside")


def text(_: Draw) -> Calls:
    for separator in (b"", b" "):
        yield Call("StringSplitV2", [b" a b ", b"", b"c"], separator, maxsplit=0)
    yield Call("UnsortedSegmentJoin", [b"", b"a", b"", b"b"], [0, 0, 0, 0], 1, separator="+")
    sigma = "\N{GREEK CAPITAL LETTER SIGMA}"
    words = (f"A{sigma}'A", f"A'{sigma}", f"A{sigma}.", f"A{sigma}\N{COMBINING ACUTE ACCENT}A")
    yield Call("StringLower", [word.encode() for word in words], encoding="utf-8")
    yield Call("StringToNumber", [b"0x1F", b"-0x1.8p1"])
    for fill in ("", "-"):
        yield Call("AsString", ["né".encode()], width=6, fill=fill)
    yield Call("DecodeBase64", [b"YQ="]).refused("wrong padding")


def joined_with_gaps(item: tf.Tensor, lengths: tf.Tensor) -> Any:
    typed = {"element_shape": [-1, 2], "element_dtype": tf.float32}
    listed = op.TensorListSetItem(input_handle=op.TensorListReserve(num_elements=3, **typed), index=1, item=item)
    return op.TensorListConcatV2(input_handle=listed, leading_dims=lengths, **typed)


def restacked(x: tf.Tensor, written: tf.Tensor, read: tf.Tensor) -> Any:
    listed = op.TensorListFromTensor(tensor=x, element_shape=written)
    return op.TensorListStack(input_handle=listed, element_shape=read, element_dtype=tf.float32)


def replaced(x: tf.Tensor, shape: tf.Tensor, item: tf.Tensor) -> Any:
    listed = op.TensorListFromTensor(tensor=x, element_shape=shape)
    listed = op.TensorListSetItem(input_handle=listed, index=0, item=item)
    return op.TensorListGetItem(input_handle=listed, index=0, element_shape=-1, element_dtype=tf.float32)


def pushed_twice(item: tf.Tensor, most: tf.Tensor) -> Any:
    typed = {"element_shape": -1, "element_dtype": tf.float32}
    listed = op.EmptyTensorList(max_num_elements=most, **typed)
    for _ in range(2):
        listed = op.TensorListPushBack(input_handle=listed, tensor=item)
    return op.TensorListStack(input_handle=listed, **typed)


def lists(d: Draw) -> Calls:
    yield Call(joined_with_gaps, d.f(1, 2), i64([2, 1, 0])).of_open_shapes()
    yield Call(restacked, d.f(2, 3), [4], [-1]).refused("declared as")
    yield Call(restacked, d.f(2, 3), [-1], [4]).refused("declared as")
    yield Call(replaced, d.f(2, 3), [3], d.f(4)).refused("its list holds")
    yield Call(replaced, d.f(2, 3), [-1], d.f(4)).of_open_shapes()
    yield Call(pushed_twice, d.f(2), 2)
    yield Call(pushed_twice, d.f(2), 1).refused("is full")


def special_functions(_: Draw) -> Calls:
    """At their poles, at the ends of their domains and outside them."""
    edges = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.0, -2.0]
    for name, others in (
        ("Digamma", [0.25, -0.25, -7.5, 30.0, -1e20]),
        ("Erfinv", [0.01, -0.5, 0.96875]),
        ("Ndtri", [1e-30, 0.25, 0.5, 0.96875]),
        ("Expint", [1e-30, 0.125, 7.0, 15.0, 50.0, 800.0]),
    ):
        for dtype in ("float32", "float64"):
            yield Call(name, np.array(edges + others, dtype))


TABLES = (windows, numbers, indices, text, lists, special_functions)
