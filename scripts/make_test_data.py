#!/usr/bin/env python3
"""Makes the checkpoints and other files in test/data that take TensorFlow to write."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
DATA = Path(__file__).resolve().parent.parent / "test" / "data"


def make_tally() -> None:
    """A SavedModel of TensorFlow 2. `total` adds up twice each `x` from call to call, starting from 10."""
    module = tf.Module()
    module.gain = tf.Variable(2.0)
    module.total = tf.Variable([10.0, 10.0])
    module.names = tf.Variable(["zero", "one"])

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
    def tally(x: Any) -> dict[str, Any]:
        return {"total": module.total.assign_add(module.gain * x).read_value()}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32, name="index")])
    def name(index: Any) -> dict[str, Any]:
        return {"name": tf.gather(module.names, index)}

    tf.saved_model.save(module, str(DATA / "tally"), {"serving_default": tally, "name": name})
    shutil.rmtree(DATA / "tally" / "assets")
    (DATA / "tally" / "fingerprint.pb").unlink()


def make_functions() -> None:
    """A SavedModel of TensorFlow 2 with traced functions and no signature."""
    root, vector = tf.Module(), tf.TensorSpec([None])
    root.gain, root.inner = tf.Variable(2.0), tf.Module()
    root.inner.offsets = {"a.b/c": tf.Variable(10.0)}
    root.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [7]), -1)
    half = tf.constant([0.5])

    def call(x: Any, training: bool = False, power: int = 1) -> Any:
        return x**power * root.gain + half + 100 * training

    root.__call__ = tf.function(call, autograph=False)
    for arguments in ((vector, True), (vector, False, 2), (tf.TensorSpec([1]),), (vector,)):
        root.__call__.get_concrete_function(*arguments)
    root.inner.__call__ = tf.function(lambda y: {"sum": y + root.inner.offsets["a.b/c"], "minus": -y}, [vector])
    root.look_up = tf.function(lambda key: (root.table.lookup(key), None, key), autograph=False)
    for shape in ([], [2]):
        root.look_up.get_concrete_function(tf.TensorSpec(shape, tf.int32))
    tf.saved_model.save(root, str(DATA / "functions"))
    shutil.rmtree(DATA / "functions" / "assets")
    (DATA / "functions" / "fingerprint.pb").unlink()


def make_sharded() -> None:
    """A checkpoint of TensorFlow 1 in two shards, with a partitioned variable and one saved under another name."""
    (DATA / "sharded").mkdir(exist_ok=True)
    config = v1.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        numbers = v1.constant_initializer(np.arange(2.0).reshape(1, 2))
        table = v1.get_variable("table", [2, 2], initializer=numbers, partitioner=v1.fixed_size_partitioner(2))
        with tf.device("/cpu:1"):
            offset = v1.get_variable("offset", [2], initializer=v1.zeros_initializer(), use_resource=False)
        tf.identity(tf.matmul(v1.placeholder(tf.float32, [1, 2], "x"), table) + offset, "y")
        session.run(v1.global_variables_initializer())
        for variable, value in zip([*table, offset], ([[1, 2]], [[3, 4]], [100, 200]), strict=True):
            variable.load(np.array(value), session)
        saver = v1.train.Saver({"table": table, "average/offset": offset}, sharded=True)
        saver.save(session, str(DATA / "sharded" / "model.ckpt-7"), write_meta_graph=False, write_state=False)
        saver.export_meta_graph(str(DATA / "sharded" / "model.ckpt-7.meta"), clear_devices=True)


def make_vocabulary() -> None:
    """A SavedModel that parses Examples and looks words up in tables, from an asset and from its checkpoint."""
    shutil.rmtree(DATA / "vocabulary", ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, tf.Graph().as_default(), v1.Session() as session:
        words = Path(scratch) / "words.txt"
        words.write_bytes(b"cat\t0.5\r\ndog\t2\r\n")
        path = tf.constant(str(words), name="path")
        features = {"word": tf.io.FixedLenFeature([], tf.string)}
        word = tf.io.parse_example(examples := v1.placeholder(tf.string, [None], "examples"), features)["word"]

        lines = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, name="lines")
        weights = tf.raw_ops.HashTable(key_dtype=tf.string, value_dtype=tf.float32, name="weights")
        init = tf.group(
            tf.raw_ops.InitializeTableFromTextFileV2(table_handle=lines, filename=path, key_index=0, value_index=-1),
            tf.raw_ops.InitializeTableFromTextFile(table_handle=weights, filename=path, key_index=0, value_index=1),
        )
        legs = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
        session.run(legs.insert(["dog"], tf.constant([4], tf.int64)))
        outputs = {
            "line": tf.raw_ops.LookupTableFindV2(
                table_handle=lines, keys=word, default_value=tf.constant(-1, tf.int64)
            ),
            "weight": tf.raw_ops.LookupTableFind(table_handle=weights, keys=word, default_value=0.0),
            "legs": legs.lookup(word),
        }
        builder = v1.saved_model.Builder(str(DATA / "vocabulary"))
        signature = v1.saved_model.predict_signature_def({"examples": examples}, outputs)
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, [path], main_op=init)
        builder.save()


def make_photo() -> None:
    """Black on the left and white on the right."""
    pixels = np.tile(np.repeat(np.uint8([0, 255]), 8), (8, 1))[..., None]
    (DATA / "halves.jpg").write_bytes(tf.io.encode_jpeg(pixels, optimize_size=True).numpy())


if __name__ == "__main__":
    make_tally()
    make_functions()
    make_sharded()
    make_vocabulary()
    make_photo()
