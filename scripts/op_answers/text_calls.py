"""Strings, sparse and ragged tensors, tables and parsers."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64

op = tf.raw_ops
PHRASES = [b"  The cat,, sat ", b"", "İSΟΣ Σα 中\U0001f600".encode(), b"a,b"]


def strings(d: Draw) -> Calls:
    yield from (Call(name, PHRASES) for name in ("StringLower", "StringUpper", "StringStrip", "StringLength"))
    yield Call("StringLower", PHRASES, encoding="utf-8")
    yield Call("StringLength", PHRASES, unit="UTF8_CHAR")
    yield from (Call("EncodeBase64", [b"", b"a", b"ab", b"\xfb\xff\xfe"], pad=pads) for pads in (False, True))
    yield Call("DecodeBase64", [b"YQ", b"YWI=", b"-__-", b""])
    yield Call("DecodeBase64", [b"+//+"]).refused("not web-safe")
    yield Call("Substr", [b"hello", b"cat"], [[1, -2], [3, 0]], [[2, 9], [-1, 0]])
    yield Call("Substr", PHRASES[2], -5, 4, unit="UTF8_CHAR")
    yield Call("Substr", b"cat", 4, 1).refused("position 4 lies outside")
    yield Call("StringJoin", (d.words(3), b"x", d.words(3)), separator="-")
    yield from (Call("AsString", x) for x in (d.f(2), d.i(2, low=-99), d.b(2)))
    yield Call("AsString", d.f(2), precision=2, scientific=True, width=12, fill="0")
    yield Call("AsString", [1e20, 0.25, np.inf], shortest=True)
    yield Call("StringToNumber", [b" 1.5e3 ", b"+2", b"-inf", b"nan", b"1e999"])
    yield Call("StringToNumber", [b"9007199254740993", b" -3"], out_type=tf.int64)
    yield from (
        Call("StringToNumber", [text], out_type=tf.int32).refused("is not a number")
        for text in (b"1.5", b"", b"3000000000")
    )
    texts = [d.pixels(size).tobytes() for size in (0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 150)]
    yield from (Call(name, texts, num_buckets=2**62 - 57) for name in ("StringToHashBucketFast", "StringToHashBucket"))
    yield Call("StringToHashBucketStrong", texts[:8], num_buckets=2**62 - 57, key=[123, 456])
    yield Call("StaticRegexReplace", PHRASES, pattern=r"([[:punct:]]+)|\p{Han}", rewrite=r"<\1>")
    yield Call("RegexReplace", PHRASES, b"a", b"", replace_global=False)
    yield Call("RegexReplace", PHRASES, b"(", b"").refused("pattern is invalid")
    yield Call("StaticRegexFullMatch", PHRASES, pattern=".,.")
    yield Call("RegexFullMatch", PHRASES, b".*cat.*|")


def tokens(d: Draw) -> Calls:
    yield from (Call("StringSplit", PHRASES, b" ,", skip_empty=skips) for skips in (False, True))
    yield Call("StringSplit", [b"ab", b""], b"")
    yield from (
        Call("StringSplitV2", PHRASES, separator, maxsplit=most) for separator in (b"", b",") for most in (-1, 1)
    )
    yield from (Call("ReduceJoin", [[b"a", b"b"], [b"c", b"d"]], axes, separator="+") for axes in ([0, 1], [1, 0], -2))
    yield Call("UnsortedSegmentJoin", d.words(3, 2), [2, 0, 2], 3, separator="+")
    grams = {"separator": " ", "left_pad": "<", "right_pad": ">"}
    for widths, padding, keeps in (([1, 2], 0, False), ([3], -1, False), ([5], 1, True)):
        yield Call(
            "StringNGrams",
            [b"a", b"b", b"c", b"d"],
            i64([0, 3, 3, 4]),
            ngram_widths=widths,
            pad_width=padding,
            preserve_short_sequences=keeps,
            **grams,
        )
    yield from (
        Call("DecodeRaw", [b"abcd", b"efgh"], out_type=tf.int16, little_endian=little) for little in (False, True)
    )
    yield Call("DecodeRaw", [b"abc"], out_type=tf.int16).refused("one length")
    damaged = [PHRASES[2], b"\x01a\xe4\xb8b\xff\xed\xa0\x80\xf0\x9f"]
    yield Call("UnicodeDecode", damaged, input_encoding="UTF-8", replace_control_characters=True)
    yield Call("UnicodeDecodeWithOffsets", damaged, input_encoding="UTF-8", errors="ignore")
    yield Call("UnicodeDecode", damaged, input_encoding="UTF-8", errors="strict").refused("UTF-8")
    yield Call(
        "UnicodeEncode", [65, 0xE9, 0x4E2D, 0x1F600, 0xD800, 0x110000], i64([0, 4, 4, 6]), output_encoding="UTF-8"
    )


def sparse(d: Draw) -> Calls:
    indices, values, shape = i64([[0, 1], [0, 2], [2, 0]]), d.f(3), i64([4, 3])
    yield Call("SparseReshape", indices, shape, i64([2, -1, 2]))
    yield Call("SparseReshape", indices, shape, i64([5, -1])).refused("cannot reshape")
    yield Call("SparseReorder", indices[::-1], values, shape)
    yield Call("SparseSlice", indices, values, shape, i64([0, 1]), i64([3, 9]))
    outside = (i64([[0, 0], [1, 5], [-1, 1], [4, 1]]), [1.0, 2.0, 3.0, 4.0], i64([3, 3]))
    for begin, size in (([0, 0], [9, 9]), ([0, 0], [3, 3]), ([4, 0], [3, 9]), ([-1, 0], [3, 3])):
        yield Call("SparseSlice", *outside, i64(begin), i64(size))
    yield from (Call("SparseFillEmptyRows", order, values, shape, 7.0) for order in (indices, indices[::-1]))
    yield Call("SparseFillEmptyRows", indices, values, i64([2, 3]), 7.0).refused("out of range")
    yield Call("SparseTensorDenseMatMul", indices, values, shape, d.f(3, 2))
    yield Call("SparseTensorDenseMatMul", indices, values, shape, d.f(2, 4), adjoint_a=True, adjoint_b=True)
    for kind, buckets in ((tf.string, 0), (tf.int64, 0), (tf.int64, 1000)):
        hashing = {"hashed_output": kind == tf.int64, "num_buckets": buckets, "hash_key": 956888297470}
        yield Call(
            "SparseCross",
            (indices,),
            (d.words(3),),
            (shape,),
            (d.words(4, 2) if kind == tf.string else d.i(4, 2, dtype="int64"),),
            out_type=kind,
            internal_type=kind,
            **hashing,
        )


def ragged(d: Draw) -> Calls:
    outer, inner = i64([0, 2, 2, 3]), i64([0, 1, 4, 5])
    for shape in ([-1] * 4, [-1, 1, 4, -1], [4, -1, 2, 2]):
        yield Call(
            "RaggedTensorToTensor", i64(shape), d.f(5, 2), 9.0, (outer, inner), row_partition_types=["ROW_SPLITS"] * 2
        )
    by_ids = ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]
    yield Call(
        "RaggedTensorToTensor", i64([-1, -1]), d.words(3), b"?", (i64(4), i64([0, 2, 2])), row_partition_types=by_ids
    )
    yield Call(lambda x, splits: tf.RaggedTensor.from_row_splits(x, splits, validate=False).to_tensor(), d.f(3), outer)
    yield Call("RaggedTensorToSparse", (outer, inner), d.f(5, 2))
    yield Call("RaggedTensorToSparse", (i64([0, 2, 1]),), d.f(1)).refused("do not ascend")
    yield Call("RaggedRange", [0, 5, 3], [5, 2, 3], 2)
    yield Call("RaggedRange", 0, [2], 0).refused("step is zero")
    yield Call("RaggedGather", (outer, inner), d.f(5), [[2, 0], [1, 0]], OUTPUT_RAGGED_RANK=3)
    yield Call("RaggedGather", (outer,), d.f(3), [3], OUTPUT_RAGGED_RANK=1).refused("index 3 is out of range")


def looked_up(make: Any, fill: Any, find: Any, size: Any) -> Any:
    def build(wanted: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, default: tf.Tensor) -> Any:
        table = make(key_dtype=keys.dtype, value_dtype=values.dtype)
        with tf.control_dependencies([fill(table_handle=table, keys=keys, values=values)]):
            return find(table_handle=table, keys=wanted, default_value=default), size(table_handle=table)

    return build


def tables(d: Draw) -> Calls:
    by_word = (d.words(2, 3), [b"cat", b"", b"cat"], i64([4, 5, 4]), i64(-1))
    by_number = (d.i(5, high=3, dtype="int64"), i64([1, 2]), [b"one", b"two"], b"?")
    newer = (op.LookupTableFindV2, op.LookupTableSizeV2)
    yield Call(looked_up(op.HashTable, op.InitializeTable, op.LookupTableFind, op.LookupTableSize), *by_word)
    yield Call(looked_up(op.HashTableV2, op.InitializeTableV2, *newer), *by_number)
    yield Call(looked_up(op.HashTableV2, op.LookupTableImportV2, *newer), *by_word)


def example(**features: list[Any]) -> bytes:
    message = tf.train.Example()
    for name, values in features.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(message.features.feature[name], kind).value.extend(values)
    return bytes(message.SerializeToString(deterministic=True))


def parsers(d: Draw) -> Calls:
    batch = [
        example(tags=[b"a", b"bc"], size=[1.5, 2.0], ids=[-1, 2**40, 3]),
        b"",
        example(ids=[7], tags=[b""], other=[1]),
    ]
    none, required = np.zeros([0], "S"), np.zeros([0], "float32")
    dense = {"dense_shapes": [[2], [None, 1]], "sparse_types": [tf.string]}
    ragged_ids = {"num_sparse": 1, "ragged_value_types": [tf.int64], "ragged_split_types": [tf.int32], **dense}
    defaults = (d.f(2), i64(-9))
    yield Call("ParseExample", batch, none, (b"tags",), (b"size", b"ids"), defaults, **dense)
    keys = ([b"tags"], [b"size", b"ids"], [b"other"])
    yield Call("ParseExampleV2", batch, none, *keys, defaults, **ragged_ids)
    yield Call("ParseExampleV2", batch[2], none, *keys, defaults, **ragged_ids)
    yield Call(
        "ParseSingleExample",
        batch[0],
        defaults,
        num_sparse=1,
        sparse_keys=["tags"],
        dense_keys=["size", "ids"],
        **dense,
    )
    for wrong, words in (
        (b"", "lacks the feature"),
        (example(size=[1, 2]), "should be f32"),
        (example(size=[1.0]), "should have 2"),
        (b"\x0a\x7f", "not a serialised Example"),
    ):
        call = Call("ParseExample", [wrong], none, (b"tags",), (b"size", b"ids"), (required, i64(0)), **dense)
        yield call.refused(words)


TABLES = (strings, tokens, sparse, ragged, tables, parsers)
