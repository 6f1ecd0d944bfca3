"""What serving signatures hold: records, messages, and pictures that are cropped or warped."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64
from text_calls import example


def csv(d: Draw) -> Calls:
    defaults = ([7], np.zeros([0], "float64"), b"none")
    yield Call("DecodeCSV", [[b'1,2.5,"a,""b"""', b", -1e3 , x "], [b'"3",4,', b'+4,inf,"l\n2"']], defaults)
    yield Call("DecodeCSV", b'NA;1;"a', defaults, field_delim=";", use_quote_delim=False, na_value="NA")
    yield Call("DecodeCSV", [b'x,1,y,2,,"', b"x,,y,2,"], defaults, select_cols=[1, 3, 4])
    for record, words in (
        (b"1,2", "has 2 fields"),
        (b"", "has 0 fields"),
        (b"1,,a", "no default"),
        (b"1.5,2,a", "is not a number"),
        (b"1,2,a\n", "must be in quotes"),
        (b'1,2,"a', "no closing quote"),
        (b'1,2,"a"b"', "must be doubled"),
    ):
        yield Call("DecodeCSV", [record], defaults).refused(words)


def messages(d: Draw) -> Calls:
    scalars = (0.1, 1 / 3, np.float64(1 / 3), 1e20, -np.inf, True, np.int8(-3), np.float16(0.1), "a'\"\n\1é".encode())
    yield Call("StringFormat", scalars, template="<" + "|".join(["%s"] * len(scalars)) + ">")
    for most in (-1, 0, 1, 3):
        yield Call("StringFormat", (d.i(3, 2, 7), d.words(2)), template="{} and {}", placeholder="{}", summarize=most)
    yield from (Call("StringFormat", (x,)) for x in (d.f(0), d.f(2, 0), d.f(8), d.c(2), np.uint64([2**63])))


def sequence(context: bytes, **lists: list[list[Any]]) -> bytes:
    message = tf.train.SequenceExample.FromString(context)
    for name, steps in lists.items():
        features = message.feature_lists.feature_list[name].feature
        for step in steps:
            added = features.add()
            if step:
                added.CopyFrom(tf.train.Example.FromString(example(x=step)).features.feature["x"])
    return bytes(message.SerializeToString(deterministic=True))


def parsed_sequences(serialised: tf.Tensor, is_optional: bool = True) -> Any:
    io = tf.io
    context = {
        "id": io.FixedLenFeature([], tf.int64, -1),
        "tags": io.VarLenFeature(tf.string),
        "sizes": io.RaggedFeature(tf.float32, validate=False),
    }
    lists = {
        "xy": io.FixedLenSequenceFeature([2], tf.float32, allow_missing=is_optional),
        "words": io.VarLenFeature(tf.string),
        "ids": io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64, validate=False),
    }
    io.parse_sequence_example(tf.ensure_shape(serialised, [None] * (serialised.shape.rank != 0)), context, lists)
    outputs = next(x for x in serialised.graph.get_operations() if x.type == "ParseSequenceExampleV2").outputs
    unset = (5, 12) if serialised.shape.rank == 0 else ()  # a single example has no splits between examples
    return [x for port, x in enumerate(outputs) if port not in unset]


def sequences(d: Draw) -> Calls:
    batch = [
        sequence(example(id=[3], tags=[b"a", b""]), xy=[[1.0, 2.0]], words=[[b"b"], [], [b"c", b"d"], []], ids=[[1]]),
        b"",
        sequence(example(sizes=[0.5]), xy=[[3.0, 4.0], [5.0, 6.0]], ids=[[], [2, -3]]),
    ]
    yield from (Call(parsed_sequences, given) for given in (batch, batch[0], np.zeros([0], "S")))
    yield Call(parsed_sequences, batch, is_optional=False).refused("lacks the feature list 'xy'")
    yield Call(parsed_sequences, [sequence(b"", xy=[[1.0]])]).refused("should have 2")
    yield Call(parsed_sequences, [sequence(b"", xy=[[1, 2]])]).refused("should be f32")
    attrs = {
        "feature_list_dense_missing_assumed_empty": ["xy"],
        "context_sparse_types": [tf.string],
        "context_dense_shapes": [[]],
        "feature_list_sparse_types": [tf.int64],
        "feature_list_dense_types": [tf.float32],
        "feature_list_dense_shapes": [[2, 1]],
    }
    keys = {"context_sparse": "tags", "context_dense": "id", "feature_list_sparse": "ids", "feature_list_dense": "xy"}
    counts = {f"N{kind}": 1 for kind in keys}
    named = {f"{kind}_keys": [key] for kind, key in keys.items()}
    yield Call("ParseSequenceExample", batch, np.zeros([0], "S"), (i64(9),), **named, **counts, **attrs)

    def parsed_alone(serialised: tf.Tensor, default: tf.Tensor) -> Any:
        return tf.raw_ops.ParseSingleSequenceExample(
            serialized=serialised, context_dense_defaults=[default], debug_name="", **named, **attrs
        )

    yield from (Call(parsed_alone, given, i64(9)) for given in batch[1:])


def warps(d: Draw) -> Calls:
    transforms = np.float32([[1.3, -0.9, 2.2, 1.1, 0.8, -6.4, 0.01, -0.02], [-3.5, 0, 1, 0.5, 4, -1.5, -0.25, 0]])
    for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
        for how, x in (("NEAREST", d.i(2, 3, 4, 1, high=99)), ("BILINEAR", d.f(2, 3, 4, 1))):
            yield Call("ImageProjectiveTransformV3", x, transforms, [4, 6], 7.5, interpolation=how, fill_mode=mode)
    yield Call(
        "ImageProjectiveTransformV2",
        d.pixels(2, 1, 4, 3),
        transforms[:1],
        [2, 3],
        interpolation="BILINEAR",
        fill_mode="WRAP",
    )
    yield Call("ImageProjectiveTransformV2", d.f(3, 2, 2, 1), transforms, [2, 2], interpolation="NEAREST").refused(
        "2 transforms"
    )


def crops(d: Draw) -> Calls:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        jpeg = session.run(tf.io.encode_jpeg(d.pixels(20, 36, 3), quality=20, optimize_size=True))
    yield from (Call("ExtractJpegShape", jpeg, output_type=dtype) for dtype in (tf.int32, tf.int64))
    yield Call("ExtractJpegShape", b"\xff\xd8\xff").refused("JPEG")
    yield from (Call("DecodeAndCropJpeg", jpeg, crop) for crop in ([3, 5, 4, 6], [15, 16, 5, 7], [17, 33, 1, 3]))
    yield Call("DecodeAndCropJpeg", jpeg, [1, 9, 9, 4], channels=1, ratio=2, dct_method="INTEGER_ACCURATE")
    yield Call("DecodeAndCropJpeg", jpeg, [15, 0, 6, 4]).refused("does not lie within")


def layout_ops(d: Draw) -> Calls:
    for source, target in (("NHWC", "NCHW"), ("NCHW", "HWNC"), ("NCDHW", "NWHDC")):
        formats, rank = {"src_format": source, "dst_format": target}, len(source)
        yield Call("DataFormatDimMap", np.arange(-rank, rank), **formats)
        yield from (
            Call("DataFormatVecPermute", d.i(*s, high=99), **formats) for s in ((rank,), (rank, 2), (rank - 2,))
        )
    yield Call("DataFormatVecPermute", d.i(3)).refused("3 entries")


TABLES = (csv, messages, sequences, warps, crops, layout_ops)
