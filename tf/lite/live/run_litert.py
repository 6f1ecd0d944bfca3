"""Runs a TFLite model on LiteRT's reference kernels, for `compare --tf`.

Its settings are the index of a subgraph, and then the name of each of that subgraph's tensors.
"""

from __future__ import annotations

import copy
from importlib import metadata
from typing import Any

import flatbuffers
import numpy as np
from python_peer import serve

try:
    from ai_edge_litert import interpreter as litert
    from ai_edge_litert import schema_py_generated as schema

    VERSION = metadata.version("ai-edge-litert")
except ImportError as missing:
    try:
        from tensorflow import __version__ as tensorflow_version
        from tensorflow.lite.python import interpreter as litert
        from tensorflow.lite.python import schema_py_generated as schema
    except ImportError:
        raise missing from None
    VERSION = f"of TensorFlow {tensorflow_version}"

Op, Type = schema.BuiltinOperator, schema.TensorType
# The operators that LiteRT runs on floats with integer weights.
HYBRID = (
    Op.CONV_2D,
    Op.DEPTHWISE_CONV_2D,
    Op.TRANSPOSE_CONV,
    Op.FULLY_CONNECTED,
    Op.BATCH_MATMUL,
    Op.SVDF,
    Op.RNN,
    Op.LSTM,
    Op.UNIDIRECTIONAL_SEQUENCE_RNN,
    Op.UNIDIRECTIONAL_SEQUENCE_LSTM,
    Op.BIDIRECTIONAL_SEQUENCE_RNN,
    Op.BIDIRECTIONAL_SEQUENCE_LSTM,
)


def indices(stored: Any) -> list[int]:
    return [] if stored is None else [int(index) for index in stored if index >= 0]


def code_of(model: Any, operator: Any) -> int:
    code = model.operatorCodes[operator.opcodeIndex]
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def unpack(content: bytes) -> Any:
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        if buffer.offset > 1:
            buffer.data, buffer.offset, buffer.size = np.frombuffer(content, np.uint8, buffer.size, buffer.offset), 0, 0
    return model


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def add_tensor(graph: Any, like: Any) -> int:
    graph.tensors.append(copy.copy(like))
    return len(graph.tensors) - 1


def real_weights(model: Any, tensor: Any) -> np.ndarray | None:
    data, stored = model.buffers[tensor.buffer].data, tensor.quantization
    if (
        data is None
        or stored is None
        or stored.scale is None
        or tensor.sparsity
        or tensor.type not in (Type.INT8, Type.UINT8, Type.INT4)
    ):
        return None
    levels = np.asarray(data).view(np.int8)  # old files call signed weights UINT8
    if tensor.type == Type.INT4:
        levels = np.stack([(levels << 4) >> 4, levels >> 4], axis=1).ravel()
    levels = levels[: np.prod(tensor.shape)].reshape(tensor.shape)
    along = [-1 if axis == stored.quantizedDimension else 1 for axis in range(levels.ndim)]
    return np.asarray(levels * stored.scale.reshape(along), np.float32)


def make_hybrid_weights_real(model: Any, graph: Any) -> None:
    """LiteRT would round the activations beside such weights to 8 bits, where tract keeps them as they are."""
    for operator in graph.operators or []:
        if code_of(model, operator) not in HYBRID or graph.tensors[operator.outputs[0]].type != Type.FLOAT32:
            continue
        operator.inputs = list(operator.inputs)
        for slot, index in enumerate(operator.inputs):
            if index >= 0 and (weights := real_weights(model, graph.tensors[index])) is not None:
                model.buffers.append(schema.BufferT(data=weights.ravel().view(np.uint8)))
                operator.inputs[slot] = add_tensor(graph, graph.tensors[index])
                real = graph.tensors[-1]
                real.buffer, real.type, real.quantization = len(model.buffers) - 1, Type.FLOAT32, None


def needed_operators(model: Any, graph: Any, feeds: list[int], fetches: list[int]) -> list[Any]:
    """Those that the fetches need, with those that set up or update the resources which these use."""
    operators, wanted = graph.operators or [], set(fetches) - set(feeds)
    kept: set[int] = set()
    while True:
        before = len(kept)
        for position, operator in reversed(list(enumerate(operators))):
            code, inputs = code_of(model, operator), indices(operator.inputs)
            handles = [index for index in inputs if graph.tensors[index].type == Type.RESOURCE]
            updates = code in (Op.ASSIGN_VARIABLE, Op.HASHTABLE_IMPORT, Op.IF, Op.WHILE) and wanted.intersection(
                handles
            )
            if updates or code == Op.CALL_ONCE or wanted.intersection(indices(operator.outputs)):
                kept.add(position)
                wanted.update(set(inputs) - set(feeds))
        if len(kept) == before:
            return [operators[position] for position in sorted(kept)]


def cut(model: Any, graph: Any, feeds: list[int], fetches: list[int]) -> None:
    """Every fetch becomes an output, since LiteRT reuses the memory of other tensors."""
    graph.operators = needed_operators(model, graph, feeds, fetches)
    for operator in graph.operators:
        operator.outputs = [add_tensor(graph, graph.tensors[i]) if i in feeds else i for i in indices(operator.outputs)]
    for index in feeds:
        graph.tensors[index].buffer = 0
    graph.inputs, graph.outputs = feeds, [index for index in fetches if not graph.tensors[index].isVariable]
    model.subgraphs[0], model.signatureDefs, model.metadata = graph, None, None


class Runner:
    def __init__(self, content: bytes, settings: list[str], feeds: list[str], fetches: list[str]) -> None:
        model = unpack(content)
        graph = model.subgraphs[int(settings[0])]
        self.index = {name: index for index, name in enumerate(settings[1:])}
        self.variables = {name for name in fetches if graph.tensors[self.index[name]].isVariable}
        for subgraph in model.subgraphs:
            make_hybrid_weights_real(model, subgraph)
        cut(model, graph, [self.index[name] for name in feeds], [self.index[name] for name in fetches])
        self.content = pack(model)

    def fit(self, feeds: dict[str, np.ndarray]) -> None:
        shapes = {name: value.shape for name, value in feeds.items()}
        if shapes != self.shapes:
            for name, shape in shapes.items():
                self.interpreter.resize_tensor_input(self.index[name], shape)
            self.interpreter.allocate_tensors()
        self.shapes: dict[str, tuple[int, ...]] | None = shapes

    def run(self, feeds: dict[str, np.ndarray], fetches: list[str], starts_afresh: bool) -> dict[str, Any]:
        if starts_afresh:
            kernels = litert.OpResolverType.BUILTIN_REF
            self.interpreter = litert.Interpreter(model_content=self.content, experimental_op_resolver_type=kernels)
            self.shapes = None
        self.fit(feeds)
        for name, value in feeds.items():
            self.interpreter.set_tensor(self.index[name], value)
        # A variable tensor stands for its value before the run.
        values = {name: self.interpreter.get_tensor(self.index[name]) for name in self.variables}
        self.interpreter.invoke()
        return {name: self.interpreter.get_tensor(self.index[name]) for name in fetches} | values


serve(VERSION, Runner)
