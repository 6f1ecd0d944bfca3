"""Arithmetic, arrays, reductions and layers."""

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, nhwc

ON_ANY = """Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Neg Relu Rint Round Selu Sigmoid Sign Sin Sinh
    Softplus Softsign Square Tanh LeakyRelu Softmax LogSoftmax Identity StopGradient PreventGradient Snapshot
    DeepCopy GuaranteeConst ZerosLike OnesLike Shape Size Rank L2Loss"""
ON_FRACTIONS = "Acos Asin Atanh Digamma Erfinv Inv Lgamma Log Log1p Ndtri Reciprocal Rsqrt Sqrt Tan"
OF_TWO_FLOATS = """Add AddV2 Atan2 Div FloorDiv FloorMod Maximum Minimum Mod Mul RealDiv SquaredDifference Sub"""
OF_TWO_INTEGERS = """BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift TruncateDiv TruncateMod FloorMod FloorDiv
    Equal NotEqual Less LessEqual Greater GreaterEqual"""


def elementwise(d: Draw) -> Calls:
    yield from (Call(op, d.f(2, 3)) for op in ON_ANY.split())
    yield from (Call(op, d.positive(5)) for op in ON_FRACTIONS.split())
    yield from (Call(op, d.f(5, low=1, high=9)) for op in ("Acosh", "Relu6"))
    yield from (Call(op, [1.0, np.nan, np.inf, -np.inf]) for op in ("IsFinite", "IsInf", "IsNan"))
    yield from (Call(op, d.f(2, 3), d.f(3)) for op in (*OF_TWO_FLOATS.split(), "BiasAdd", "BiasAddV1"))
    yield from (Call(op, d.i(3, 3, low=-4, high=4), d.i(3, low=1, high=3)) for op in OF_TWO_INTEGERS.split())
    yield from (
        Call(op, [0.0, 2.0, 0.0, 3.0], [0.0, 0.0, 1.0, 2.0]) for op in ("DivNoNan", "Xdivy", "Xlogy", "Xlog1py")
    )
    yield from (Call(op, d.b(6), d.b(6)) for op in ("LogicalAnd", "LogicalOr"))
    yield Call("MulNoNan", [np.inf, 2.0], [0.0, 3.0])
    yield Call("Pow", d.positive(4), d.f(4))
    yield Call("LogicalNot", d.b(4))
    yield Call("Invert", d.i(4))
    yield Call("Cast", d.f(4) * 9, DstT=tf.int64)
    yield Call("AddN", (d.f(3), d.f(3), d.f(3)))
    yield Call("ClipByValue", d.f(6), -1.0, 0.5)
    yield Call("Select", d.b(3), d.f(3, 2), d.f(3, 2))
    yield Call("SelectV2", d.b(2), d.f(3, 2), 0.0)
    yield Call("ApproximateEqual", [1.0, 2.0], [1.05, 2.5], tolerance=0.1)
    yield Call("Cross", d.f(2, 3), d.f(2, 3))
    yield from (Call(op, d.f(3), message="x") for op in ("CheckNumerics", "CheckNumericsV2"))
    yield Call("CheckNumerics", [1.0, np.inf], message="x").refused("holds inf")
    yield from (Call(op, d.c(4)) for op in ("Real", "Imag", "ComplexAbs", "Angle", "Conj"))
    yield Call("ComplexAbs", np.complex64([complex(3e30, 4e30), complex(np.nan, 1)]))
    yield Call("Angle", d.c(3, dtype="complex128"), Tout=tf.float64)
    yield Call("Complex", d.f(2, 1), d.f(3))


def printed(x: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies([tf.print("", end=""), tf.no_op()]):
        return tf.raw_ops.Print(input=x, data=[x], first_n=0)


def arrays(d: Draw) -> Calls:
    yield from (Call(op, (d.f(2), d.f(1, 3))) for op in ("IdentityN", "ShapeN"))
    yield Call(printed, d.f(2))
    yield Call("PlaceholderWithDefault", d.f(2), shape=[None])
    yield Call("EnsureShape", d.f(2, 3), shape=[None, 3])
    yield Call("Reshape", d.f(2, 3), [-1, 2])
    yield Call("ExpandDims", d.f(2, 3), -2)
    yield Call("Squeeze", d.f(1, 3, 1), squeeze_dims=[2])
    yield Call("Fill", [2, 3], 1.5)
    yield Call("Tile", d.f(2, 2), [1, 2])
    yield Call("BroadcastTo", d.f(2, 1), [2, 2, 3])
    yield Call("BroadcastArgs", [2, 1], [4, 1, 3])
    yield Call("BroadcastArgs", [2], [3]).refused("do not broadcast")
    yield Call("Range", 1, 9, 3)
    yield from (Call("LinSpace", 1.0, 2.0, count) for count in (1, 5))
    yield Call("Concat", 1, (d.f(2, 1), d.f(2, 2)))
    yield Call("ConcatV2", (d.f(2, 1), d.f(2, 2)), -1)
    yield Call("Pack", (d.f(2), d.f(2)), axis=1)
    yield Call("Unpack", d.f(3, 2), num=2, axis=1)
    yield Call("Split", 0, d.f(4, 2), num_split=2)
    yield Call("SplitV", d.f(5), [2, -1], 0, num_split=2)
    yield Call("Slice", d.f(3, 3), [1, 0], [-1, 2])
    yield Call("StridedSlice", d.f(3, 4), [1, 3], [2, 0], [1, -2], shrink_axis_mask=1)
    yield Call("Gather", d.f(3, 2), [2, 0])
    yield Call("GatherV2", d.f(2, 3), [[2], [0]], 1, batch_dims=1)
    yield Call("Pad", d.f(2, 2), [[1, 0], [0, 2]])
    yield Call("PadV2", d.f(2), [[1, 2]], 7.0)
    yield Call("MirrorPad", d.f(4), [[2, 1]], mode="REFLECT")
    yield Call("Transpose", d.f(2, 3, 2), [2, 0, 1])
    yield Call("ConjugateTranspose", d.c(2, 3), [1, 0])
    yield Call("SpaceToBatchND", d.f(1, 3, 2), [2], [[0, 1]])
    yield Call("BatchToSpaceND", d.f(2, 2, 2), [2], [[0, 1]])
    yield Call("SpaceToBatch", d.f(1, 2, 3, 1), [[0, 0], [1, 0]], block_size=2)
    yield Call("BatchToSpace", d.f(4, 1, 2, 1), [[0, 0], [1, 0]], block_size=2)
    yield Call("SpaceToDepth", d.f(1, 2, 4, 1), block_size=2)
    yield Call("DepthToSpace", d.f(1, 1, 2, 4), block_size=2)


def reductions(d: Draw) -> Calls:
    yield from (Call(op, d.f(2, 3, 2), [0, -1]) for op in ("Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"))
    yield Call("EuclideanNorm", d.c(2, 3), 1, keep_dims=True)
    yield from (Call(op, [[True, False], [True, True], [False, False]], 1) for op in ("All", "Any"))
    yield from (Call(op, d.f(3, 4), 1) for op in ("ArgMax", "ArgMin"))
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        yield Call(op, d.f(2, 4), 1, exclusive=True)
        yield Call(op, d.f(3, 2), 0, reverse=True, exclusive=d.choice(False, True))
    yield Call("Cumsum", d.i(4, dtype="int64"), -1)
    yield Call("Cumsum", d.f(4), 1).refused("axis 1")
    yield Call("SoftmaxCrossEntropyWithLogits", d.f(2, 3), d.positive(2, 3))
    yield Call("SparseSoftmaxCrossEntropyWithLogits", d.f(2, 3), [2, 0])
    yield Call("SparseSoftmaxCrossEntropyWithLogits", d.f(2, 3), [3, 0]).refused("index 3 is out of range")


def products(d: Draw) -> Calls:
    yield Call("MatMul", d.f(2, 3), d.f(2, 3), transpose_b=True)
    yield from (Call(op, d.f(2, 1, 3), d.f(2, 3, 2)) for op in ("BatchMatMul", "BatchMatMulV2"))
    yield Call("BatchMatMulV3", d.f(2, 1, 3), d.f(3, 2), Tout=tf.float32)
    sizes = {"a": 2, "b": 3, "c": 2, "d": 4, "e": 1}
    for equation in ("acb,bd->dac", "abcd,aecd->acbe", "ab,cd->da", "aab,b->a", "ab->ba", "b->bb", "ab,ab->"):
        terms = equation.split("->")[0].split(",")
        yield Call("Einsum", tuple(d.f(*(sizes[label] for label in term)) for term in terms), equation=equation)
    yield Call("Einsum", (d.f(2, 1, 3), d.f(3, 4)), equation="...a,a...->...")
    square = d.f(2, 3, 3) + 4 * np.eye(3, dtype="float32")
    yield Call("MatrixDeterminant", d.f(2, 3, 3))
    yield Call("Cholesky", square @ square.transpose(0, 2, 1))
    yield Call("MatrixInverse", [[1.0, 2.0], [2.0, 4.0]]).refused("not invertible")
    for adjoint in (False, True):
        yield Call("MatrixInverse", square[:, ::-1], adjoint=adjoint)
        yield Call("MatrixSolve", square, d.f(2, 3, 1), adjoint=adjoint)
        yield from (
            Call("MatrixTriangularSolve", square, d.f(3, 2), lower=side, adjoint=adjoint) for side in (False, True)
        )


def windows(d: Draw) -> Calls:
    image, volume, same, valid = d.f(1, 4, 3, 2), d.f(1, 3, 2, 3, 1), {"padding": "SAME"}, {"padding": "VALID"}
    yield from (
        Call(op, image, d.f(2, 2, 2, 1), strides=nhwc(2, 2), **same) for op in ("Conv2D", "DepthwiseConv2dNative")
    )
    yield Call("Conv3D", volume, d.f(2, 1, 2, 1, 2), strides=nhwc(1, 1, 2), **valid)
    yield Call("Conv2DBackpropInput", [1, 4, 3, 1], d.f(2, 2, 1, 2), d.f(1, 2, 2, 2), strides=nhwc(2, 2), **same)
    yield Call(
        "DepthwiseConv2dNativeBackpropInput",
        [1, 3, 3, 2],
        d.f(2, 2, 2, 1),
        d.f(1, 2, 2, 2),
        strides=nhwc(1, 1),
        **valid,
    )
    yield Call("Conv3DBackpropInputV2", [1, 3, 2, 3, 1], d.f(2, 1, 2, 1, 1), volume, strides=nhwc(1, 1, 1), **same)
    yield from (Call(op, image, ksize=nhwc(2, 2), strides=nhwc(2, 2), **same) for op in ("MaxPool", "AvgPool"))
    yield from (
        Call(op, volume, ksize=nhwc(2, 2, 2), strides=nhwc(2, 1, 2), **same) for op in ("MaxPool3D", "AvgPool3D")
    )
    yield Call("MaxPool", d.f(1, 1, 2, 4), ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], **valid)
    yield Call("MaxPoolV2", image, nhwc(2, 2), nhwc(2, 1), **same)
    for whole in (False, True):
        yield Call(
            "MaxPoolWithArgmax",
            d.f(2, 3, 3, 2),
            ksize=nhwc(2, 2),
            strides=nhwc(2, 2),
            include_batch_in_index=whole,
            **same,
        )
    yield Call("Dilation2D", image, d.f(2, 2, 2), strides=nhwc(2, 1), rates=nhwc(1, 2), **same)
    yield Call("ExtractImagePatches", image, ksizes=nhwc(2, 2), strides=nhwc(2, 2), rates=nhwc(2, 1), **same)
    yield Call("ExtractVolumePatches", volume, ksizes=nhwc(2, 1, 2), strides=nhwc(1, 2, 1), **valid)
    yield Call("LRN", d.f(1, 1, 2, 7), depth_radius=2, alpha=0.4, beta=0.75)
    yield Call("LRN", d.f(1, 2, 1, 3))

    statistics = (d.f(2), d.f(2), d.f(2), d.positive(2))
    for op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
        yield Call(op, image, *statistics, is_training=op != "FusedBatchNormV2").first(1)
    for scales in (False, True):
        yield Call(
            "BatchNormWithGlobalNormalization",
            image,
            *statistics[2:],
            *statistics[:2],
            variance_epsilon=0.01,
            scale_after_normalization=scales,
        )
    margins, layer = [[0, 0], [1, 0], [0, 1], [0, 0]], {"strides": nhwc(2, 2), **valid}
    yield Call("FusedPadConv2D", image, margins, d.f(2, 2, 2, 1), mode="REFLECT", **layer)
    yield Call("FusedResizeAndPadConv2D", image, [5, 5], margins, d.f(2, 2, 2, 1), mode="SYMMETRIC", **layer)
    yield Call(
        "_FusedConv2D",
        image,
        d.f(2, 2, 2, 2),
        statistics,
        (),
        num_args=4,
        fused_ops=["FusedBatchNorm", "Relu"],
        **layer,
    )
    yield Call("_FusedMatMul", d.f(2, 3), d.f(3, 2), (d.f(2),), fused_ops=["BiasAdd", "LeakyRelu"])


TABLES = (elementwise, arrays, reductions, products, windows)
