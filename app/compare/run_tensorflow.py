"""Runs a model in TensorFlow for `tract compare --tf`, with every graph optimisation off.

Messages go over descriptor 3, each after its length in 8 bytes; a list is its count, then its items. Each answer
starts with a message that is empty, or else says what went wrong. tensorflow.cpp is the other side.
"""

from __future__ import annotations

import sys

# `python -c` looks for modules in the current folder first, and a model's folder is no place to take code from.
sys.path = [folder for folder in sys.path if folder]

import io
import os
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="2", CUDA_VISIBLE_DEVICES="-1")

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format

reader, writer = open(3, "rb", closefd=False), open(3, "wb", closefd=False)


def receive() -> bytes:
    header = reader.read(8)
    if not header:
        sys.exit()
    return reader.read(int.from_bytes(header, "little"))


def receive_names() -> list[str]:
    return [os.fsdecode(receive()) for _ in range(int(receive()))]


def send(message: bytes) -> None:
    writer.write(len(message).to_bytes(8, "little"))
    writer.write(message)
    writer.flush()


def decode(message: bytes) -> np.ndarray:
    array = np.load(io.BytesIO(message))
    return array.astype(object) if array.dtype.kind == "S" else array


def encode(value: Any) -> bytes:
    array = np.asarray(value)
    if array.dtype.names:  # quantised
        array = array.view(array.dtype[0].base)
    elif array.dtype == object:
        array = array.astype("S")
    elif array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


class Model:
    def __init__(self) -> None:
        self.format, self.path, self.checkpoint = receive_names()
        self.tags, self.feeds, self.outputs = receive_names(), receive_names(), receive_names()
        self.content = receive()
        self.session: Any = None

    def open(self) -> None:
        config = tf.ConfigProto(allow_soft_placement=True)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        if self.session:
            self.session.close()
        with tf.Graph().as_default():
            self.session = tf.Session(config=config)
            if self.format.endswith("SavedModel"):
                meta = tf.saved_model.load(self.session, self.tags, self.path, clear_devices=True)
                saver = tf.train.Saver(saver_def=meta.saver_def) if self.checkpoint else None
            elif self.format.endswith("MetaGraphDef"):
                saver = tf.train.import_meta_graph(self.parse(tf.MetaGraphDef()), clear_devices=True)
            else:
                saver = None
                tf.import_graph_def(self.needed_graph(), name="")
            if saver and self.checkpoint:
                saver.restore(self.session, self.checkpoint)

    def parse(self, message: Any) -> Any:
        if self.format.startswith("text"):
            return text_format.Parse(self.content.decode("utf-8-sig"), message)
        message.ParseFromString(self.content)
        return message

    def needed_graph(self) -> Any:
        """Without the shapes that the file declares, which -i may override and which may be stale."""
        ends = [name.rpartition(":")[0] for name in self.feeds + self.outputs]
        graph = tf.graph_util.extract_sub_graph(self.parse(tf.GraphDef()), ends)
        for node in graph.node:
            node.device = ""
            node.attr.pop("_output_shapes", None)
            if node.op.startswith("Placeholder") and f"{node.name}:0" in self.feeds:
                node.attr["shape"].shape.CopyFrom(tf.TensorShape(None).as_proto())
        return graph

    def is_array(self, name: str) -> bool:
        try:
            tensor = self.session.graph.get_tensor_by_name(name)
        except KeyError:
            return False
        return tensor.dtype not in (tf.resource, tf.variant) and self.session.graph.is_fetchable(tensor.op)

    def run(self, inner: list[str], values: list[np.ndarray]) -> dict[str, Any]:
        feeds = {name: values[i] for i, name in enumerate(self.feeds)}
        try:
            return self.session.run({name: name for name in self.outputs + list(filter(self.is_array, inner))}, feeds)
        except tf.errors.InvalidArgumentError as error:
            if "does not have value" not in error.message:  # a tensor of a branch that was not taken
                raise
            return self.session.run({name: name for name in self.outputs}, feeds)


def serve() -> None:
    send(tf.__version__.encode())
    model = Model()
    while True:
        starts_afresh, inner = receive() == b"1", receive_names()
        values = [decode(receive()) for _ in model.feeds]
        try:
            if starts_afresh:
                model.open()
            results = model.run(inner, values)
        except Exception as error:
            root = getattr(error, "__context__", None)
            send(f"{type(error).__name__}: {getattr(root, 'message', error)}".encode(errors="replace"))
            return
        send(b"")
        for name in model.outputs + inner:
            send(encode(results[name]) if name in results else b"")


serve()
