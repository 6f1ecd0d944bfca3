"""Runs a model in TensorFlow for `tract compare --tf`, with every graph optimisation off.

Messages go over descriptor 3, each after its length in 8 bytes; a list is its count, then its items. Each answer
starts with a message that is empty, or else says what went wrong. tensorflow.cpp is the other side.
"""

from __future__ import annotations

import sys

# `python -c` looks for modules in the current folder first, and a model's folder is no place to take code from.
sys.path = [folder for folder in sys.path if folder]

import contextlib
import io
import os
import re
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="2", CUDA_VISIBLE_DEVICES="-1")

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow.python.framework import op_def_registry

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


def dtype_named(name: str) -> Any:
    """From tract's name for it, such as f32 or qu8."""
    words = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint", "qi": "qint", "qu": "quint", "c": "complex"}
    return tf.as_dtype(re.sub(r"^[a-z]+(?=\d)", lambda prefix: words[prefix[0]], name))


def node_of(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def with_port(tensor: str) -> str:
    return tensor if ":" in tensor else tensor + ":0"


def zeros(dtype: Any, shape: list[int]) -> np.ndarray:
    return np.full(shape, b"", object) if dtype == tf.string else np.zeros(shape, dtype.as_numpy_dtype)


def add_node(graph: Any, name: str, op: str, inputs: list[str], **types: int) -> None:
    node = graph.node.add(name=name, op=op, input=inputs)
    for key, dtype in types.items():
        node.attr[key].type = dtype


def retype(graph: Any, tensor: str, declared: int, given: int) -> None:
    """Hands the type that -i gives an input on to the ops that follow from it. A call gets a cast instead."""
    retyped = [tensor]
    for changed in retyped:
        for node in [node for node in graph.node if changed in map(with_port, node.input)]:
            definition = op_def_registry.get(node.op)
            for slot in (slot for slot, name in enumerate(node.input) if with_port(name) == changed):
                arguments = definition.input_arg if definition else []
                attribute = arguments[min(slot, len(arguments) - 1)].type_attr if arguments else ""
                if not attribute:
                    cast = f"{node.name}/tract_cast_{slot}"
                    add_node(graph, cast, "Cast", [changed], SrcT=given, DstT=declared)
                    node.input[slot] = cast
                elif node.attr[attribute].type != given:
                    node.attr[attribute].type = given
                    ports = [port for port, result in enumerate(definition.output_arg) if result.type_attr == attribute]
                    retyped += [f"{node.name}:{port}" for port in ports]


class Seeder:
    """Gives unseeded random ops the seeds that tract draws from, by the names that tract gives those nodes."""

    def __init__(self, graph: Any, seeds: dict[str, tuple[int, int]]) -> None:
        self.library, self.seeds = graph.library, seeds
        self.functions = {function.signature.name: function for function in graph.library.function}
        self.scopes = {name[:end] for name in seeds for end in range(len(name)) if name[end] == "/"}

    @staticmethod
    def name_in_body(holder: str, name: str) -> str:
        """A body's nodes are often named after their holder already, which is then not said twice."""
        starts = [0, *(i + 1 for i, letter in enumerate(holder) if letter == "/")]
        return next(holder[:start] + name for start in starts if name.startswith(holder[start:]))

    def seed(self, nodes: Any, holder: str = "", call: str = "") -> None:
        for node in nodes:
            name = self.name_in_body(holder, call + node.name)
            stream = os.fsdecode(node.attr["_tract_random_stream"].s) if "_tract_random_stream" in node.attr else name
            if stream in self.seeds and not (node.attr["seed"].i or node.attr["seed2"].i):
                node.attr["seed"].i, node.attr["seed2"].i = self.seeds[stream]
            if "parallel_iterations" in node.attr:  # or a loop's iterations would draw in any order
                node.attr["parallel_iterations"].i = 1
            is_call = node.op.endswith("PartitionedCall") or node.op in self.functions
            inside = (holder, f"{call}{node.name}/") if is_call else (name + "/", "")
            if node.op in self.functions:
                node.op = self.seeded_function(node.op, name, *inside)
            for value in node.attr.values():
                for function in [value.func] if value.HasField("func") else value.list.func:
                    function.name = self.seeded_function(function.name, name, *inside)

    def seeded_function(self, function: str, user: str, holder: str, call: str) -> str:
        """Each use of a function draws its own numbers, so it gets its own copy."""
        if function not in self.functions or user not in self.scopes:
            return function
        copy = self.library.function.add()
        copy.CopyFrom(self.functions[function])
        copy.signature.name = f"{function}_tract_{len(self.library.function)}"
        self.seed(copy.node_def, holder, call)
        return str(copy.signature.name)


class Model:
    def __init__(self) -> None:
        self.format, self.folder, self.checkpoint, self.signature = receive_names()
        self.tags, self.feeds, self.feed_types = receive_names(), receive_names(), receive_names()
        self.outputs = receive_names()
        words = receive_names()
        self.seeds = {words[i]: (int(words[i + 1]), int(words[i + 2])) for i in range(0, len(words), 3)}
        self.content = receive()
        self.session: Any = None

    def open(self) -> None:
        if self.session:
            self.session.close()
        self.meta = self.read_meta_graph()
        graph = self.meta.graph_def
        self.nodes = {node.name: node for node in graph.node}
        restorers, paths = self.restorers() if os.path.exists(self.checkpoint + ".index") else ([], {})
        init_op = self.init_op()
        tables = [] if init_op else self.table_initialisers()
        assets = self.assets()
        if self.seeds:
            Seeder(graph, self.seeds).seed(graph.node)
        self.cut(graph)
        self.fetches = {name: self.stand_ins.get(name, name) for name in self.outputs}
        roots = [*self.fetches.values(), *self.stand_ins.values(), *restorers, *paths, *init_op, *tables, *assets]
        graph = tf.graph_util.extract_sub_graph(graph, [node_of(name) for name in roots])
        self.unfed = [node for node in graph.node if node.op == "Placeholder" and node.name in self.nodes]

        config = tf.ConfigProto(allow_soft_placement=True)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        with tf.Graph().as_default():
            tf.import_graph_def(graph, name="")
            self.session = tf.Session(config=config)
            if restorers:
                self.session.run(restorers, paths)
            elif os.path.exists(self.checkpoint + ".index"):
                self.restore_by_name()
        self.session.run(init_op, assets)
        for table in tables:
            with contextlib.suppress(tf.errors.OpError):  # it matters only if the table is read, which then says so
                self.session.run(table, assets)
        self.unfed = [node for node in self.unfed if f"{node.name}:0" not in {**paths, **assets}]

    def parse(self, message: Any) -> Any:
        if self.format.startswith("text"):
            return text_format.Parse(self.content.decode("utf-8-sig"), message)
        message.ParseFromString(self.content)
        return message

    def read_meta_graph(self) -> Any:
        if self.format.endswith("SavedModel"):
            graphs = self.parse(saved_model_pb2.SavedModel()).meta_graphs
            return next(meta for meta in graphs if set(meta.meta_info_def.tags) == set(self.tags))
        if self.format.endswith("MetaGraphDef"):
            return self.parse(tf.MetaGraphDef())
        return tf.MetaGraphDef(graph_def=self.parse(tf.GraphDef()))

    def cut(self, graph: Any) -> None:
        """Puts a stand-in of any shape in each feed's place. Declared shapes go, as they may be stale or overridden."""
        self.stand_ins = {name: f"tract_feed_{i}:0" for i, name in enumerate(self.feeds)}
        placeholders = [name for name in self.feeds if self.nodes[node_of(name)].op.startswith("Placeholder")]
        waits = {f"^{node_of(name)}:0": "^" + node_of(self.stand_ins[name]) for name in placeholders}
        edges = {**self.stand_ins, **waits}
        for node in graph.node:
            node.input[:] = [edges.get(with_port(name), name) for name in node.input]
        for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
            node.device = ""
            node.attr.pop("_output_shapes", None)
            node.attr.pop("_class", None)
        for function in graph.library.function:
            function.attr.pop("_input_shapes", None)
            for argument in function.arg_attr.values():
                argument.attr.pop("_output_shapes", None)
        for i, (name, stand_in) in enumerate(self.stand_ins.items()):
            given = dtype_named(self.feed_types[i]).as_datatype_enum
            add_node(graph, node_of(stand_in), "Placeholder", [], dtype=given)
            graph.node[-1].attr["shape"].shape.unknown_rank = True
            if name in placeholders and (declared := self.nodes[node_of(name)].attr["dtype"].type) != given:
                retype(graph, stand_in, declared, given)

    def restorers(self) -> tuple[list[str], dict[str, str]]:
        """The graph's own nodes that restore its variables, and the tensors that take the checkpoint's path."""
        saver = self.meta.saver_def
        if node_of(saver.restore_op_name) in self.nodes:
            return [node_of(saver.restore_op_name)], {with_port(saver.filename_tensor_name): self.checkpoint}
        writers, paths = [], {}
        for node in self.nodes.values():
            if not node.op.startswith(("Assign", "LookupTableImport")):
                continue
            source = self.nodes[node_of(node.input[1])]
            while source.op in ("Identity", "Reshape"):
                source = self.nodes[node_of(source.input[0])]
            if source.op.startswith("Restore"):
                writers.append(node.name)
                paths[with_port(source.input[0])] = self.checkpoint
        return writers, paths

    def restore_by_name(self) -> None:
        stored = tf.train.load_checkpoint(self.checkpoint)
        for op in self.session.graph.get_operations():
            if op.type in ("Variable", "VariableV2", "VarHandleOp") and stored.has_tensor(op.name):
                variable, value = op.outputs[0], stored.get_tensor(op.name)
                if op.type == "VarHandleOp":
                    self.session.run(tf.raw_ops.AssignVariableOp(resource=variable, value=value))
                else:
                    self.session.run(tf.raw_ops.Assign(ref=variable, value=value, validate_shape=False))

    def init_op(self) -> list[str]:
        names = [end.name for end in self.meta.signature_def["__saved_model_init_op"].outputs.values()]
        for collection in ("saved_model_main_op", "legacy_init_op"):
            names += self.meta.collection_def[collection].node_list.value
        return [node_of(name) for name in names[:1] if node_of(name) in self.nodes]

    def table_initialisers(self) -> list[str]:
        def fills(node: Any) -> bool:
            imports = node.op.startswith("LookupTableImport") and not node.name.startswith("save")
            return bool(imports or node.op.startswith("InitializeTable"))

        return [node.name for node in self.nodes.values() if fills(node)]

    def assets(self) -> dict[str, str]:
        packed = self.meta.collection_def["saved_model_assets"].any_list.value
        files = self.meta.asset_file_def or [meta_graph_pb2.AssetFileDef.FromString(item.value) for item in packed]
        return {
            with_port(file.tensor_info.name): os.path.join(self.folder, "assets", file.filename)
            for file in files
            if node_of(file.tensor_info.name) in self.nodes
        }

    def spare_feeds(self, values: list[np.ndarray]) -> dict[str, np.ndarray]:
        """A call takes all of a signature's inputs, even those that no output depends on."""
        signature = self.meta.signature_def[self.signature]
        defaults = {signature.inputs[key].name: value for key, value in getattr(signature, "defaults", {}).items()}
        batch = next((len(value) for value in values if value.ndim), 1)
        feeds = {}
        for node in self.unfed:
            name, dims = f"{node.name}:0", node.attr["shape"].shape.dim
            shape = [dim.size if dim.size >= 0 else 1 if axis else batch for axis, dim in enumerate(dims)]
            dtype = tf.as_dtype(node.attr["dtype"].type)
            if name in defaults:
                feeds[name] = tf.make_ndarray(defaults[name])
            elif dtype.is_numpy_compatible:
                feeds[name] = zeros(dtype, shape)
        return feeds

    def is_array(self, name: str) -> bool:
        try:
            tensor = self.session.graph.get_tensor_by_name(name)
        except KeyError:
            return False
        return tensor.dtype not in (tf.resource, tf.variant) and self.session.graph.is_fetchable(tensor.op)

    def run(self, inner: list[str], values: list[np.ndarray]) -> dict[str, Any]:
        feeds = {**self.spare_feeds(values), **{self.stand_ins[name]: values[i] for i, name in enumerate(self.feeds)}}
        try:
            return self.session.run({**{name: name for name in inner if self.is_array(name)}, **self.fetches}, feeds)
        except tf.errors.InvalidArgumentError as error:
            if "does not have value" not in error.message:  # a tensor of a branch that was not taken
                raise
            return self.session.run(self.fetches, feeds)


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
