"""Builds small TFLite files operator by operator, with no converter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

random = np.random.default_rng(1)


@dataclass
class Tensor:
    """An input if it is fed, a constant or a variable if it says so, and otherwise a result with no stored shape."""

    value: np.ndarray
    kind: str = "result"
    scale: Any = None
    zero_point: int = 0
    axis: int = 0
    stored_type: str | None = None
    data: bytes | None = None
    sparsity: Any = None


def uniform(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    return random.uniform(low, high, shape).astype(np.float32)


def fed(*shape: int, low: float = -2, high: float = 2) -> Tensor:
    return Tensor(uniform(*shape, low=low, high=high), "input")


def given(values: Any, dtype: Any = np.int32) -> Tensor:
    return Tensor(np.array(values, dtype), "input")


def const(values: Any, dtype: Any = np.int32) -> Tensor:
    return Tensor(np.array(values, dtype), "constant")


def weights(*shape: int) -> Tensor:
    return Tensor(uniform(*shape, low=-1, high=1), "constant")


def levels(kind: str, shape: Sequence[int], scale: Any, zero_point: int = 0, dtype: Any = np.int8) -> Tensor:
    bound = min(np.iinfo(dtype).max, 5000)
    values = random.integers(max(np.iinfo(dtype).min, -bound), bound, shape, endpoint=True)
    return Tensor(values.astype(dtype), kind, scale, zero_point)


def variable(*shape: int, dtype: Any = np.float32, scale: Any = None, zero_point: int = 0) -> Tensor:
    return Tensor(np.zeros(shape, dtype), "variable", scale, zero_point)


def result(dtype: Any = np.float32, scale: Any = None, zero_point: int = 0, shape: Sequence[int] = ()) -> Tensor:
    return Tensor(np.zeros(shape, dtype), "result", scale, zero_point)


def resource() -> Tensor:
    return Tensor(np.zeros(1), stored_type="RESOURCE")


def options(kind: str, **fields: Any) -> Any:
    return getattr(schema, f"{kind}OptionsT")(**fields)


@dataclass
class Operator:
    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Any = None  # bytes for a custom operator
    intermediates: Sequence[Tensor] = ()


@dataclass
class Graph:
    operators: Sequence[Operator]
    outputs: Sequence[Tensor] | None = None  # by default, those of the last operator

    def tensors(self) -> list[Tensor]:
        mentioned = [t for op in self.operators for t in (*op.inputs, *op.outputs, *op.intermediates) if t]
        return list({id(tensor): tensor for tensor in mentioned}.values())

    def inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors() if tensor.kind == "input"]


def single(name: str, inputs: Sequence[Tensor | None], settings: Any = None, *outputs: Tensor) -> list[Graph]:
    """By default it has one result, of its first input's type and scale."""
    first = next(tensor for tensor in inputs if tensor)
    return [
        Graph([Operator(name, inputs, outputs or [result(first.value.dtype, first.scale, first.zero_point)], settings)])
    ]


def bytes_of(tensor: Tensor) -> bytes:
    if tensor.data is not None or tensor.value.dtype.kind != "S":
        return tensor.value.tobytes() if tensor.data is None else tensor.data
    strings = list(tensor.value.ravel())
    offsets = 4 * (len(strings) + 2) + np.cumsum([0, *map(len, strings)])
    return np.array([len(strings), *offsets], np.int32).tobytes() + b"".join(strings)


def stored_tensor(model: Any, tensor: Tensor, name: str) -> Any:
    kind = tensor.stored_type or ("STRING" if tensor.value.dtype.kind == "S" else tensor.value.dtype.name.upper())
    stored = schema.TensorT(shape=list(tensor.value.shape), type=getattr(schema.TensorType, kind), name=name)
    stored.isVariable, stored.sparsity = tensor.kind == "variable", tensor.sparsity
    if tensor.kind == "constant":
        stored.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT(data=np.frombuffer(bytes_of(tensor), np.uint8)))
    if tensor.scale is not None:
        scales = [float(scale) for scale in np.atleast_1d(tensor.scale)]
        stored.quantization = schema.QuantizationParametersT(
            scale=scales, zeroPoint=[tensor.zero_point] * len(scales), quantizedDimension=tensor.axis
        )
    return stored


def stored_operator(model: Any, op: Operator, index: dict[int, int]) -> Any:
    code = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
    is_custom = code == schema.BuiltinOperator.CUSTOM
    version = 2 if op.name == "BROADCAST_TO" else 1  # LiteRT has no other
    model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), op.name if is_custom else None, version, code))
    stored = schema.OperatorT(opcodeIndex=len(model.operatorCodes) - 1)
    stored.inputs, stored.outputs, stored.intermediates = (
        [index[id(tensor)] if tensor else -1 for tensor in tensors]
        for tensors in (op.inputs, op.outputs, op.intermediates)
    )
    kind = type(op.options).__name__[:-1]
    if is_custom:
        stored.customOptions = list(op.options)
    elif hasattr(schema.BuiltinOptions, kind):
        stored.builtinOptionsType, stored.builtinOptions = getattr(schema.BuiltinOptions, kind), op.options
    elif op.options:
        stored.builtinOptions2Type, stored.builtinOptions2 = getattr(schema.BuiltinOptions2, kind), op.options
    return stored


def flatbuffer(graphs: Sequence[Graph]) -> bytes:
    model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
    for graph in graphs:
        index = {id(tensor): position for position, tensor in enumerate(graph.tensors())}
        outputs = graph.operators[-1].outputs if graph.outputs is None else graph.outputs
        model.subgraphs.append(
            schema.SubGraphT(
                tensors=[stored_tensor(model, tensor, f"t{index[id(tensor)]}") for tensor in graph.tensors()],
                inputs=[index[id(tensor)] for tensor in graph.inputs()],
                outputs=[index[id(tensor)] for tensor in outputs],
                operators=[stored_operator(model, op, index) for op in graph.operators],
            )
        )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
