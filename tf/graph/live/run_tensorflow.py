"""Runs a model in TensorFlow for `tract compare --tf`, with every graph optimisation off.

The answer to a run is each tapped value after the number of its tap, an empty message, a message that is empty or else
says what went wrong, and the outputs. tensorflow_reference.cpp is the other side.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import threading
from typing import Any, NamedTuple

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="2", CUDA_VISIBLE_DEVICES="-1")

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from python_peer import decode, encode, receive, receive_names, send
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow.python.framework import op_def_registry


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


def ancestors(graph: Any, roots: list[str]) -> set[str]:
    """The names of these nodes and of all that they need."""
    inputs = {node.name: node.input for node in graph.node}
    found, pending = set(roots), list(roots)
    while pending:
        new = {node_of(name) for name in inputs[pending.pop()]} - found
        found |= new
        pending += new
    return found


def forget_declarations(graph: Any) -> None:
    """Devices go, and so do declared shapes, as they may be stale or overridden."""
    for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
        node.device = ""
        node.attr.pop("_output_shapes", None)
        node.attr.pop("_class", None)
    for function in graph.library.function:
        function.attr.pop("_input_shapes", None)
        for argument in function.arg_attr.values():
            argument.attr.pop("_output_shapes", None)


def copy_of(node: Any, inputs: list[str]) -> Any:
    copy = tf.NodeDef()
    copy.CopyFrom(node)
    copy.input[:] = list(inputs)
    return copy


def identities(name: str, inputs: list[str], arguments: Any) -> Any:
    node = tf.NodeDef(name=name, op="IdentityN" if arguments else "NoOp", input=inputs)
    if arguments:
        node.attr["T"].list.type.extend(argument.type for argument in arguments)
    return node


def is_shared_by_name(node: Any) -> bool:
    """Whether it makes a variable or a table that goes by the node's own name."""
    if "shared_name" in node.attr and node.attr["shared_name"].s:
        return False
    shares = "use_node_name_sharing" in node.attr and node.attr["use_node_name_sharing"].b
    return bool(shares or node.op in ("Variable", "VariableV2", "VarHandleOp"))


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


class Body(NamedTuple):
    """The nodes of a function, which name tensors as those of a graph do: "node:port"."""

    nodes: list[Any]
    results: list[str]
    effects: list[str]


class Functions:
    """Inlines calls, and names their nodes as tract does. TensorFlow can then feed, fetch and prune them."""

    def __init__(self, library: Any) -> None:
        self.library = library
        self.by_name = {function.signature.name: function for function in library.function}
        self.bodies: dict[str, Body] = {}

    def ports(self, node: Any) -> list[tuple[str, int]]:
        """For each output of the node, what a function calls it, and its type."""
        definition = self.by_name[node.op].signature if node.op in self.by_name else op_def_registry.get(node.op)
        if not definition:
            return []

        def setting(name: str) -> Any:
            return (
                node.attr[name]
                if name in node.attr
                else next(a.default_value for a in definition.attr if a.name == name)
            )

        ports = []
        for result in definition.output_arg:
            if result.type_list_attr:
                types = list(setting(result.type_list_attr).list.type)
            else:
                types = [setting(result.type_attr).type if result.type_attr else result.type]
                types *= setting(result.number_attr).i if result.number_attr else 1
            ports += [(f"{result.name}:{i}", dtype) for i, dtype in enumerate(types)]
        return ports

    def body(self, name: str) -> Body:
        """With its own calls inlined. It is shared, so copy a node before changing it."""
        if name not in self.bodies:
            function = self.by_name[name]
            tensors = {argument.name: argument.name + ":0" for argument in function.signature.input_arg}
            for node in function.node_def:
                for port, (result, _) in enumerate(self.ports(node)):
                    tensors[f"{node.name}:{result}"] = f"{node.name}:{port}"

            def tensor(name: str) -> str:
                return tensors.get(name) or tensors.get(name + ":0") or name.partition(":")[0]

            nodes = [copy_of(node, [tensor(name) for name in node.input]) for node in function.node_def]
            results = [tensor(function.ret[result.name]) for result in function.signature.output_arg]
            self.bodies[name] = Body(nodes + self.inline(nodes, set()), results, list(function.control_ret.values()))
        return self.bodies[name]

    def inline(self, nodes: Any, spared: set[str]) -> list[Any]:
        """Turns the calls among the nodes into identities of their results, and gives the nodes to add."""
        taken = {node.name for node in nodes}
        has_switches = any(node.op.endswith("Switch") for node in nodes)
        added = []
        for node in nodes:
            callee = node.attr["f"].func.name if node.op in ("PartitionedCall", "StatefulPartitionedCall") else node.op
            if callee in self.by_name and not self.by_name[callee].signature.attr and node.name not in spared:
                added += self.inline_call(node, self.by_name[callee].signature, taken, has_switches)
        return added

    def inline_call(self, call: Any, signature: Any, taken: set[str], has_switches: bool) -> list[Any]:
        body, nodes = self.body(signature.name), []
        given = [name for name in call.input if not name.startswith("^")]
        waits = list(call.input[len(given) :])
        arguments = {argument.name: given[i] for i, argument in enumerate(signature.input_arg)}
        if has_switches and given:  # the function's constants have to lie in the call's branch and loop
            nodes.append(identities(f"{call.name}/tract_arguments", given, signature.input_arg))
            waits.append("^" + nodes[0].name)
        names: dict[str, str] = {}
        for node in body.nodes:
            name = f"{call.name}/{node.name}"
            while name in taken:
                name += "_tract"
            taken.add(names.setdefault(node.name, name))

        def outside(tensor: str) -> str:
            node = node_of(tensor)
            if tensor.startswith("^"):
                return "^" + (node_of(arguments[node]) if node in arguments else names[node])
            return arguments[node] if node in arguments else names[node] + tensor[len(node) :]

        for node in body.nodes:
            comes_first = all(node_of(name) in arguments or name.startswith("^") for name in node.input)
            nodes.append(copy_of(node, [*map(outside, node.input), *(waits if comes_first else [])]))
            nodes[-1].name = names[node.name]
            if is_shared_by_name(node):
                nodes[-1].attr["shared_name"].s = node.name.encode()
        inputs = [*map(outside, body.results), *(outside("^" + effect) for effect in body.effects), *waits]
        call.CopyFrom(identities(call.name, inputs, signature.output_arg))
        return nodes

    def add(self, original: str, body: Body) -> str:
        """Adds a function that has state and these nodes, and gives its name."""
        function = self.library.function.add()
        function.signature.CopyFrom(self.by_name[original].signature)
        function.signature.name = f"{original}_tapped_{len(self.library.function)}"
        function.signature.is_stateful = True
        tensors = {argument.name + ":0": argument.name for argument in function.signature.input_arg}
        for node in body.nodes:
            for port, (result, _) in enumerate(self.ports(node)):
                tensors[f"{node.name}:{port}"] = f"{node.name}:{result}"
        function.node_def.extend(copy_of(node, [tensors.get(name, name) for name in node.input]) for node in body.nodes)
        for i, result in enumerate(function.signature.output_arg):
            function.ret[result.name] = tensors[body.results[i]]
        function.signature.control_output[:] = [f"effect_{i}" for i in range(len(body.effects))]
        function.control_ret.update({f"effect_{i}": effect for i, effect in enumerate(body.effects)})
        return str(function.signature.name)


class Taps:
    """Sends tensors to tract as they are computed, also in branches and loops, so that none has to be kept."""

    def __init__(self, paths: list[list[str]]) -> None:
        self.paths = paths
        self.wanted = 0
        self.lock = threading.Lock()
        self.callbacks = tf.Graph()  # it keeps them registered
        self.tokens: list[bytes] = []

    def token(self, number: int) -> bytes:
        while len(self.tokens) <= number:
            with self.callbacks.as_default():
                sender = functools.partial(self.send, len(self.tokens))
                self.tokens.append(tf.py_func(sender, [], [], name=f"tap_{len(self.tokens)}").get_attr("token"))
        return self.tokens[number]

    def send(self, number: int, value: Any) -> list[Any]:
        if number < self.wanted:
            with self.lock:
                message = encode(value)
                send(str(number).encode())
                send(message)
        return []

    def install(self, nodes: Any, paths: dict[int, list[str]], functions: Functions) -> list[Any]:
        """Changes the nodes, and gives the taps to add to them."""
        by_name = {node.name: node for node in nodes}
        taps: dict[str, Any] = {}
        held: dict[tuple[str, int], dict[int, list[str]]] = {}
        for number, (name, position, *rest) in paths.items():
            ports = functions.ports(by_name[name]) if name in by_name and not rest else []
            if rest and name in by_name:
                held.setdefault((name, int(position)), {})[number] = rest
            elif int(position) < len(ports) and ports[int(position)][1] not in (tf.resource, tf.variant):
                tensor = f"{name}:{position}"
                taps[tensor] = tap = tf.NodeDef(name=f"tract_tap_{number}", op="PyFunc", input=[tensor])
                tap.attr["token"].s = self.token(number)
                tap.attr["Tin"].list.type.append(ports[int(position)][1])
                tap.attr["Tout"].list.SetInParent()
        for node in nodes:
            if "parallel_iterations" in node.attr or node.op.endswith("Enter"):  # values must arrive in order
                node.attr["parallel_iterations"].i = 1
            if not node.op.endswith("Merge"):  # readers wait, or taps would hold on to tensors until the end
                node.input.extend({"^" + taps[name].name for name in map(with_port, node.input) if name in taps})
        for (name, body), inner in held.items():
            self.install_in_function(by_name[name], body, inner, functions)
        return list(taps.values())

    def install_in_function(
        self, holder: Any, position: int, paths: dict[int, list[str]], functions: Functions
    ) -> None:
        holder.op = holder.op.removeprefix("Stateless")
        holder.attr.pop("_lower_using_switch_merge", None)
        if holder.op == "Case":
            reference = holder.attr["branches"].list.func[position]
        else:
            reference = holder.attr[
                {"If": ("then_branch", "else_branch"), "While": ("cond", "body")}[holder.op][position]
            ].func
        body = functions.body(reference.name)
        nodes = [copy_of(node, node.input) for node in body.nodes]
        arguments = [
            tf.NodeDef(name=a.name, op="Placeholder") for a in functions.by_name[reference.name].signature.input_arg
        ]
        for i, argument in enumerate(functions.by_name[reference.name].signature.input_arg):
            arguments[i].attr["dtype"].type = argument.type
        taps = self.install(nodes + arguments, paths, functions)
        effects = body.effects + [tap.name for tap in taps] + [path[0] for path in paths.values() if len(path) > 2]
        reference.name = functions.add(reference.name, Body(nodes + taps, body.results, sorted(set(effects))))


class Model:
    def __init__(self) -> None:
        self.format, self.folder, self.checkpoint, self.signature = receive_names()
        self.tags, self.feeds, self.feed_types = receive_names(), receive_names(), receive_names()
        self.outputs, self.targets = receive_names(), [node_of(name) for name in receive_names()]
        self.taps = Taps([receive_names() for _ in range(int(receive()))])
        self.tap_count = 0
        words = receive_names()
        self.seeds = {words[i]: (int(words[i + 1]), int(words[i + 2])) for i in range(0, len(words), 3)}
        self.content, self.added_nodes = receive(), receive()
        self.session: Any = None

    def open(self) -> None:
        if self.session:
            self.session.close()
        self.meta = self.read_meta_graph()
        self.meta.graph_def.MergeFromString(self.added_nodes)
        graph = self.meta.graph_def
        self.nodes = {node.name: node for node in graph.node}
        restorers, paths = self.restorers() if os.path.exists(self.checkpoint + ".index") else ([], {})
        init_op = self.init_op()
        tables = [] if init_op else self.table_initialisers()
        assets = self.assets()
        if self.seeds:
            Seeder(graph, self.seeds).seed(graph.node)
        self.stand_ins = {name: f"tract_feed_{i}:0" for i, name in enumerate(self.feeds)}
        preparers = [node_of(name) for name in [*restorers, *paths, *init_op, *tables, *assets]]
        forget_declarations(graph)
        self.cut(graph, [name for name in self.feeds if node_of(name) in self.nodes])
        functions = Functions(graph.library)
        graph.node.extend(functions.inline(graph.node, ancestors(graph, preparers)))
        self.cut(graph, [name for name in self.feeds if node_of(name) not in self.nodes])
        self.fetches = [self.stand_ins.get(name, name) for name in self.outputs]
        needed = ancestors(graph, [*map(node_of, [*self.fetches, *self.stand_ins.values()]), *self.targets, *preparers])
        nodes = [node for node in graph.node if node.name in needed]
        taps = self.taps.install(nodes, dict(enumerate(self.taps.paths[: self.tap_count])), functions)
        self.tap_names = [tap.name for tap in taps]
        graph = tf.GraphDef(node=nodes + taps, library=graph.library, versions=graph.versions)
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

    def cut(self, graph: Any, feeds: list[str]) -> None:
        """Puts a stand-in of any shape in each feed's place."""
        if not feeds:
            return
        outer = {name: self.nodes[node_of(name)] for name in feeds if node_of(name) in self.nodes}
        placeholders = [name for name, node in outer.items() if node.op.startswith("Placeholder")]
        edges = {name: self.stand_ins[name] for name in feeds}
        edges.update(
            {"^" + name: "^" + node_of(edges[name]) for name in feeds if name in placeholders or name not in outer}
        )
        for node in graph.node:
            node.input[:] = [edges.get(with_port(name), name) for name in node.input]
        for name in feeds:
            given = dtype_named(self.feed_types[self.feeds.index(name)]).as_datatype_enum
            add_node(graph, node_of(edges[name]), "Placeholder", [], dtype=given)
            graph.node[-1].attr["shape"].shape.unknown_rank = True
            if name in placeholders and (declared := outer[name].attr["dtype"].type) != given:
                retype(graph, edges[name], declared, given)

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
        """For inputs that no output depends on, but that a node takes all the same."""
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

    def run(self, values: list[np.ndarray]) -> list[Any]:
        feeds = {**self.spare_feeds(values), **{self.stand_ins[name]: values[i] for i, name in enumerate(self.feeds)}}
        return list(self.session.run([self.fetches, self.targets + self.tap_names], feeds)[0])


def serve() -> None:
    send(tf.__version__.encode())
    model = Model()
    while True:
        starts_afresh, wanted = receive() == b"1", int(receive())
        values = [decode(receive()) for _ in model.feeds]
        try:
            if starts_afresh or wanted > model.tap_count:
                model.tap_count = max(model.tap_count, wanted)
                model.taps.wanted = 0
                model.open()
            model.taps.wanted = wanted
            results = [encode(result) for result in model.run(values)]
        except Exception as error:
            root = getattr(error, "__context__", None)
            send(b"")
            send(f"{type(error).__name__}: {getattr(root, 'message', error)}".encode(errors="replace"))
            return
        for message in [b"", b"", *results]:
            send(message)


serve()
