"""Operators with no state and no subgraph."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat_models import Graph, Operator, Tensor, const, fed, given, levels, options, result, single, uniform, weights
from flatbuffers import flexbuffers

Cases = Iterator[list[Graph]]
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def flags(*values: int) -> Tensor:
    return given(values, np.bool_)


def elementwise() -> Cases:
    for name in (
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "NEG",
        "SIGN",
        "SIN",
        "SQUARE",
        "TANH",
        "RELU",
        "RELU6",
        "RELU_N1_TO_1",
        "RELU_0_TO_1",
        "ZEROS_LIKE",
        "LOG_SOFTMAX",
        "MATRIX_DIAG",
    ):
        yield single(name, [fed(2, 5, low=-8, high=8)])
    for name in ("LOG", "SQRT", "RSQRT"):
        yield single(name, [fed(6, low=0.1)])
    yield single("ROUND", [given([0.5, 1.5, -2.5, 0.7], np.float32)])
    for approximate in (False, True):
        yield single("GELU", [fed(8)], options("Gelu", approximate=approximate))
    yield single("LEAKY_RELU", [fed(8)], options("LeakyRelu", alpha=0.3))
    for name, activation in (("Add", RELU), ("Sub", RELU_N1_TO_1), ("Mul", RELU6), ("Div", 0)):
        yield single(
            name.upper(), [fed(2, 1, 3, high=5), fed(4, 1, high=5)], options(name, fusedActivationFunction=activation)
        )
        yield single(
            name.upper(), [given([7, -7, 3]), given([2, 2, -5])], options(name, fusedActivationFunction=activation)
        )
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU"):
        yield single(name, [fed(2, 3), fed(3)])
    for name in ("ATAN2", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"):
        yield single(name, [fed(5), fed(5)])
    for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "RIGHT_SHIFT", "STABLEHLO_SHIFT_LEFT", "POW"):
        yield single(name, [given([7, -7, 64]), given([2, 2, 3])])
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield single(name, [given([1, 2, 3]), given(2)], None, result(np.bool_))
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        yield single(name, [flags(0, 0, 1, 1), flags(0, 1, 0, 1)])
    yield single("LOGICAL_NOT", [flags(0, 1)])
    yield single("ADD_N", [fed(3), fed(3), fed(3)])
    yield single("SELECT", [flags(0, 1), fed(2, 2), fed(2, 2)], None, result())
    yield single("SELECT_V2", [flags(0, 1), fed(2, 2), fed(2, 1)], None, result())
    yield single("CAST", [fed(6, low=-9, high=9)], None, result(np.int32))
    yield single("BITCAST", [fed(3)], None, result(np.int32))
    yield single("FAKE_QUANT", [fed(9)], options("FakeQuant", min=-1.1, max=1.3, numBits=4))
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield single(name, [given([1 + 2j, -3 - 4j], np.complex64)], None, result())


def arrays() -> Cases:
    yield single("RESHAPE", [fed(2, 6)], options("Reshape", newShape=[3, -1]))
    yield single("RESHAPE", [fed(1, 1)], options("Reshape", newShape=[0]))
    yield single("RESHAPE", [fed(2, 6), given([4, 3])])
    yield single("EXPAND_DIMS", [fed(2, 3), const([-1])])
    yield single("SQUEEZE", [fed(1, 3, 1)], options("Squeeze", squeezeDims=[2]))
    yield single("SHAPE", [fed(2, 3)], options("Shape", outType=schema.TensorType.INT64), result(np.int64))
    yield single("RANK", [fed(2, 3)], None, result(np.int32))
    yield single("BROADCAST_ARGS", [given([2, 1]), given([4, 1, 3])])
    yield single("BROADCAST_TO", [fed(1, 3), const([2, 2, 3])])
    yield single("FILL", [given([2, 3]), fed()], None, result())
    yield single("RANGE", [given(1), const(9), const(3)])
    yield single("TILE", [fed(2, 1), const([2, 3])])
    yield single("CONCATENATION", [fed(2, 1), fed(2, 2)], options("Concatenation", axis=-1))
    yield single("PACK", [fed(2), fed(2)], options("Pack", valuesCount=2, axis=1))
    yield single("UNPACK", [fed(3, 2)], options("Unpack", num=2, axis=1), result(), result())
    yield single("SPLIT", [const([1]), fed(2, 4)], options("Split", numSplits=2), result(), result())
    yield single("SPLIT_V", [fed(5), const([2, -1]), const(0)], options("SplitV", numSplits=2), result(), result())
    yield single("SLICE", [fed(3, 4), const([1, 1]), const([-1, 2])])
    bounds = [const([1, 3]), const([2, 0]), const([1, -2])]
    yield single("STRIDED_SLICE", [fed(3, 4), *bounds], options("StridedSlice", endMask=2, shrinkAxisMask=1))
    yield single("STRIDED_SLICE", [fed(6), const([2]), const([3]), const([1])], options("StridedSlice", offset=True))
    yield single("DYNAMIC_UPDATE_SLICE", [fed(3, 4), fed(2, 2), given([2, 1])])
    yield single("PAD", [levels("input", (2, 2), 0.1, 7), const([[1, 0], [0, 2]])])
    yield single("PADV2", [fed(2, 2), const([[1, 0], [0, 2]]), const([9], np.float32)])
    for mode in (0, 1):
        yield single("MIRROR_PAD", [fed(4), const([[2, 1]])], options("MirrorPad", mode=mode))
    padding = options("StablehloPad", edgePaddingLow=[1, -1], edgePaddingHigh=[-1, 2], interiorPadding=[1, 2])
    yield single("STABLEHLO_PAD", [fed(3, 3), const(9, np.float32)], padding)
    yield single("DILATE", [fed(2, 3), const([2, 3]), const(9, np.float32)])
    yield single("TRANSPOSE", [fed(2, 3, 2), const([2, 0, 1])])
    yield single("REVERSE_V2", [fed(2, 3), const([1])])
    yield single("REVERSE_SEQUENCE", [fed(2, 4), given([3, 2])], options("ReverseSequence", seqDim=1))
    yield single("SPACE_TO_BATCH_ND", [levels("input", (1, 3, 3, 1), 0.1, -5), const([2, 2]), const([[1, 0], [0, 1]])])
    yield single("BATCH_TO_SPACE_ND", [fed(4, 2, 2, 1), const([2, 2]), const([[1, 0], [0, 1]])])
    yield single("SPACE_TO_DEPTH", [fed(1, 2, 4, 1)], options("SpaceToDepth", blockSize=2))
    yield single("DEPTH_TO_SPACE", [fed(1, 1, 2, 4)], options("DepthToSpace", blockSize=2))
    yield single("GATHER", [fed(2, 4), given([[3], [0]])], options("Gather", axis=1, batchDims=1))
    yield single("GATHER", [const([b"a", b"", b"ccc"], "S"), given([2, 0, 1])], options("Gather"))
    yield single("GATHER_ND", [fed(2, 3), given([[1, 2], [0, 0]])])
    for table in (weights(3, 2), levels("constant", (3, 2), [0.1, 0.2, 0.3])):
        yield single("EMBEDDING_LOOKUP", [given([2, 0]), table], None, result())
    yield single("SCATTER_ND", [given([[1], [1], [3]]), fed(3), const([4])], None, result())
    yield single(
        "SPARSE_TO_DENSE", [given([[0, 1], [1, 2]]), const([2, 3]), fed(2), fed()], options("SparseToDense"), result()
    )
    yield single("ONE_HOT", [given([2, 5, 0]), const(3), fed(), fed()], options("OneHot", axis=0), result())
    yield single("MATRIX_SET_DIAG", [fed(2, 3), fed(2)])


def maths() -> Cases:
    for name in ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"):
        yield single(name, [fed(2, 3, 2), const([0, -1, 0])], options("Reducer", keepDims=name == "SUM"))
    for name in ("REDUCE_ALL", "REDUCE_ANY"):
        yield single(name, [given([[1, 0], [1, 1], [0, 0]], np.bool_), const(1)], options("Reducer"))
    for name in ("Max", "Min"):
        settings = options(f"Arg{name}", outputType=schema.TensorType.INT64)
        yield single(f"ARG_{name.upper()}", [given([[1, 3, 3], [2, 2, 5]]), const([1])], settings, result(np.int64))
    yield single("CUMSUM", [fed(2, 4), const(1)], options("Cumsum", exclusive=True, reverse=True))
    yield single("SEGMENT_SUM", [fed(3, 2), given([0, 0, 1])])
    for name in ("SUM", "PROD", "MAX", "MIN"):
        yield single(f"UNSORTED_SEGMENT_{name}", [fed(4, 2), given([2, 0, -1, 2]), const([3])])
    yield single("TOPK_V2", [given([[1, 4, 4, 2]], np.float32), const(3)], None, result(), result(np.int32))
    yield single("UNIQUE", [given([4, 1, 4, 2])], options("Unique"), result(np.int32), result(np.int32))
    yield single("WHERE", [given([[0, 1], [1, 0]], np.bool_)], None, result(np.int64))
    yield single(
        "BUCKETIZE", [given([-1, 0, 0.5, 3], np.float32)], options("Bucketize", boundaries=[0, 1]), result(np.int32)
    )
    for name in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        yield single(name, [given([2, 4])], options("Random", seed=3, seed2=4), result())
    yield single("MULTINOMIAL", [fed(1, 4), const(8)], options("Random", seed=3, seed2=4), result(np.int64))
    yield single("RFFT2D", [fed(2, 3, 5), const([4, 4])], None, result(np.complex64))
    framing = flexbuffers.Dumps({"window_size": 8, "stride": 4, "magnitude_squared": True})
    yield single("AudioSpectrogram", [fed(20, 1)], framing)
    bank = {
        "lower_frequency_limit": 20,
        "upper_frequency_limit": 4000,
        "filterbank_channel_count": 5,
        "dct_coefficient_count": 3,
    }
    yield single("Mfcc", [fed(1, 2, 33, low=0), const([16000])], flexbuffers.Dumps(bank))


def layers() -> Cases:
    window = {"padding": SAME, "strideH": 2, "strideW": 1}
    convolution = options("Conv2D", **window, dilationWFactor=2, fusedActivationFunction=RELU)
    for channels in (4, 2):
        yield single("CONV_2D", [fed(1, 5, 6, 4), weights(6, 3, 2, channels), weights(6)], convolution)
    yield single(
        "DEPTHWISE_CONV_2D",
        [fed(1, 5, 4, 2), weights(1, 2, 3, 6), weights(6)],
        options("DepthwiseConv2D", **window, depthMultiplier=3),
    )
    volume = options("Conv3D", **window, strideD=1)
    yield single("CONV_3D", [fed(1, 2, 4, 3, 2), weights(2, 2, 1, 2, 3), weights(3)], volume)
    yield single(
        "CONV_3D_TRANSPOSE", [const([1, 2, 4, 3, 3]), weights(2, 2, 1, 3, 2), fed(1, 2, 2, 3, 2)], volume, result()
    )
    transposed = [const([1, 6, 3, 3]), weights(3, 3, 2, 2), fed(1, 3, 3, 2), weights(3)]
    yield single(
        "TRANSPOSE_CONV", transposed, options("TransposeConv", **window, fusedActivationFunction=RELU6), result()
    )
    for shape, keeps in (((2, 3, 4), False), ((2, 3, 4), True), ((2, 8), False), ((4,), True)):
        yield single(
            "FULLY_CONNECTED", [fed(*shape), weights(5, 4), None], options("FullyConnected", keepNumDims=keeps)
        )
    yield single("BATCH_MATMUL", [fed(2, 3, 4), fed(1, 5, 3)], options("BatchMatMul", adjX=True, adjY=True))
    for name in ("AVERAGE", "MAX", "L2"):
        pool = options("Pool2D", **window, filterHeight=3, filterWidth=2, fusedActivationFunction=RELU_N1_TO_1)
        yield single(f"{name}_POOL_2D", [fed(1, 4, 3, 2)], pool)
    for name, kind in (("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")):
        for grid in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            yield single(f"RESIZE_{name}", [fed(1, 3, 4, 1), const([5, 3])], options(f"Resize{kind}", **grid))
    yield single("SOFTMAX", [fed(2, 4)], options("Softmax", beta=0.5))
    yield single("L2_NORMALIZATION", [given([[3, -4], [0, 0]], np.float32)], options("L2Norm"))
    yield single(
        "LOCAL_RESPONSE_NORMALIZATION",
        [fed(1, 1, 2, 5)],
        options("LocalResponseNormalization", radius=1, bias=1, alpha=2, beta=0.75),
    )


def sparse_blocks() -> Tensor:
    """[4, 6] in blocks of [2, 3], of which three are there."""

    def dense(size: int) -> schema.DimensionMetadataT:
        return schema.DimensionMetadataT(denseSize=size)

    rows = schema.DimensionMetadataT(1, 0, 3, schema.Uint8VectorT([0, 1, 3]), 2, schema.Uint16VectorT([1, 0, 1]))
    layout = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], [dense(2), rows, dense(2), dense(3)])
    return replace(weights(4, 6), data=uniform(18).tobytes(), sparsity=layout)


def stored_forms() -> Cases:
    nibbles = replace(levels("constant", (4, 6), 0.25), stored_type="INT4", data=bytes(range(3, 240, 20)))
    by_channel = replace(levels("constant", (4, 6), [1, 2, 3, 4, 5, 6]), axis=1)
    for name, stored in (
        ("DENSIFY", sparse_blocks()),
        ("DEQUANTIZE", const(uniform(4, 6), np.float16)),
        ("DEQUANTIZE", nibbles),
        ("DEQUANTIZE", by_channel),
    ):
        real = result(shape=(4, 6))
        yield [Graph([Operator(name, [stored], [real]), Operator("ADD", [fed(6), real], [result()], options("Add"))])]
    yield single("QUANTIZE", [given([0.25, -0.25, 0.7, 99], np.float32)], None, result(np.int8, 0.5, 3))
    yield single("QUANTIZE", [levels("input", (9,), 0.1, 4)], None, result(np.uint8, 0.07, 120))


def detection() -> Cases:
    corners = uniform(12, 2, low=0, high=1)
    boxes = given(np.hstack([corners, corners + 0.6]), np.float32)
    limits = [const(8), const(0.3, np.float32), const(0.2, np.float32)]
    counts = [result(np.int32), result(np.int32)]
    yield single("NON_MAX_SUPPRESSION_V4", [boxes, fed(12), *limits], None, *counts)
    yield single(
        "NON_MAX_SUPPRESSION_V5", [boxes, fed(12), *limits, const(0, np.float32)], None, counts[0], result(), counts[1]
    )
    settings: dict[str, float] = {
        "num_classes": 3,
        "max_detections": 5,
        "max_classes_per_detection": 1,
        "detections_per_class": 2,
    }
    settings |= {
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.3,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    for form in ({"use_regular_nms": False}, {"use_regular_nms": True}, {"max_classes_per_detection": 2}):
        inputs = [
            fed(1, 30, 4),
            given(uniform(1, 30, 4, low=0, high=1).round(1), np.float32),
            const(uniform(30, 4, low=0.2, high=1), np.float32),
        ]
        yield single(
            "TFLite_Detection_PostProcess", inputs, flexbuffers.Dumps(settings | form), *(result() for _ in range(4))
        )


FAMILIES = (elementwise, arrays, maths, layers, stored_forms, detection)
