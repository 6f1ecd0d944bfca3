"""Plants one fault in an ONNX or a TFLite model: a scaled weight, or another padding, stride, epsilon or activation."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

KINDS = ("weight", "padding", "stride", "epsilon", "activation")
FACTORS = (0.5, 0.9, 0.98, 1.02, 1.1, 2.0)
LARGEST_EPSILON = 2e-3

Operator = schema.BuiltinOperator
Activation = schema.ActivationFunctionType


@dataclass
class Site:
    """Where a fault of some kind can go. `tensor` is the result of the node that it changes."""

    kind: str
    tensor: str
    plant: Callable[[], object]


def onnx_sites(model: Any, rng: random.Random) -> Iterator[Site]:
    constants = {tensor.name: tensor for tensor in model.graph.initializer}

    def scale_input(node: Any, slot: int, factor: float) -> None:
        # A copy, since other nodes may read the same constant.
        array = numpy_helper.to_array(constants[node.input[slot]])
        node.input[slot] += "_changed"
        model.graph.initializer.append(
            numpy_helper.from_array(np.asarray(array * factor, array.dtype), node.input[slot])
        )

    def set_attribute(node: Any, name: str, value: Any) -> None:
        kept = [attribute for attribute in node.attribute if attribute.name != name]
        del node.attribute[:]
        node.attribute.extend([*kept, helper.make_attribute(name, value)])

    def set_op(node: Any, op: str) -> None:
        node.op_type = op
        del node.input[1:]
        del node.attribute[:]

    def sites_of(node: Any) -> Iterator[tuple[str, Callable[[], object]]]:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        second = constants.get(node.input[1]) if len(node.input) > 1 else None
        if node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul") and second is not None:
            yield "weight", lambda: scale_input(node, 1, rng.choice(FACTORS))
        if node.op_type in ("Conv", "MaxPool", "AveragePool"):
            pads, strides = attributes.get("pads", []), attributes.get("strides", [1, 1])
            rank = len(pads) // 2
            moved = [0] * rank + [before + after for before, after in zip(pads[:rank], pads[rank:], strict=True)]
            if any(pads):
                yield (
                    "padding",
                    lambda: set_attribute(node, "pads", moved if moved != pads else moved[rank:] + [0] * rank),
                )
            yield "stride", lambda: set_attribute(node, "strides", [1 if size > 1 else 2 for size in strides])
        if node.op_type in ("BatchNormalization", "LayerNormalization"):
            yield "epsilon", lambda: set_attribute(node, "epsilon", 100 * attributes.get("epsilon", 1e-5))
        if node.op_type == "Add" and second is not None and is_epsilon(numpy_helper.to_array(second)):
            yield "epsilon", lambda: scale_input(node, 1, 100)
        if node.op_type in ("Relu", "Clip", "Sigmoid", "Tanh"):
            others = [op for op in ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "Identity") if op != node.op_type]
            yield "activation", lambda: set_op(node, rng.choice(others))

    for node in model.graph.node:
        for kind, plant in sites_of(node):
            yield Site(kind, node.output[0], plant)


def is_epsilon(array: Any) -> bool:
    return bool(array.size == 1 and array.dtype == np.float32 and 0 < array.item() <= LARGEST_EPSILON)


def read_tflite(path: Path) -> Any:
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def write_tflite(model: Any, path: Path) -> None:
    builder = flatbuffers.Builder(1 << 20)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())


def operator_code(model: Any, operator: Any) -> int:
    code = model.operatorCodes[operator.opcodeIndex]
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def tflite_constant(model: Any, index: int, dtype: Any) -> Any:
    data = model.buffers[model.subgraphs[0].tensors[index].buffer].data
    return None if data is None else np.frombuffer(bytes(data), dtype)


def set_tflite_input(model: Any, operator: Any, slot: int, array: Any) -> None:
    """Gives the operator a constant of its own, since others may read the old one."""
    tensors = model.subgraphs[0].tensors
    tensor, buffer = schema.TensorT(), schema.BufferT()
    vars(tensor).update(vars(tensors[operator.inputs[slot]]))
    tensor.name += b"_changed"
    tensor.buffer, buffer.data = len(model.buffers), np.frombuffer(array.tobytes(), np.uint8)
    operator.inputs = [len(tensors) if i == slot else index for i, index in enumerate(operator.inputs)]
    model.buffers.append(buffer)
    tensors.append(tensor)


def tflite_sites(model: Any, rng: random.Random) -> Iterator[Site]:
    tensors = model.subgraphs[0].tensors
    convolutions = (Operator.CONV_2D, Operator.DEPTHWISE_CONV_2D)

    def sites_of(operator: Any) -> Iterator[tuple[str, Callable[[], object]]]:
        code, options = operator_code(model, operator), operator.builtinOptions
        has_floats = len(operator.inputs) > 1 and tensors[operator.inputs[1]].type == schema.TensorType.FLOAT32
        floats = tflite_constant(model, operator.inputs[1], np.float32) if has_floats else None
        if code in (*convolutions, Operator.FULLY_CONNECTED) and floats is not None:
            yield "weight", lambda: set_tflite_input(model, operator, 1, floats * np.float32(rng.choice(FACTORS)))
        if code in (*convolutions, Operator.MAX_POOL_2D, Operator.AVERAGE_POOL_2D):
            stride = 1 if options.strideW > 1 else 2
            yield "padding", lambda: vars(options).update(padding=1 - options.padding)
            yield "stride", lambda: vars(options).update(strideH=stride, strideW=stride)
        if code == Operator.PAD and (sides := tflite_constant(model, operator.inputs[1], np.int32)) is not None:
            yield "padding", lambda: set_tflite_input(model, operator, 1, sides.reshape(-1, 2)[:, ::-1])
        if code == Operator.ADD and floats is not None and is_epsilon(floats):
            yield "epsilon", lambda: set_tflite_input(model, operator, 1, floats * np.float32(100))
        if code in (*convolutions, Operator.FULLY_CONNECTED, Operator.ADD):
            others = {Activation.NONE, Activation.RELU, Activation.RELU_N1_TO_1} - {options.fusedActivationFunction}
            yield "activation", lambda: vars(options).update(fusedActivationFunction=rng.choice(sorted(others)))

    for operator in model.subgraphs[0].operators:
        for kind, plant in sites_of(operator):
            yield Site(kind, tensors[operator.outputs[0]].name.decode(), plant)


def plant_fault(source: Path, target: Path, kind: str, rng: random.Random) -> Site | None:
    """Writes the model with a fault of that kind in a random place, if it has a place for one."""
    is_onnx = source.suffix == ".onnx"
    model = onnx.load(source) if is_onnx else read_tflite(source)
    sites = [site for site in (onnx_sites if is_onnx else tflite_sites)(model, rng) if site.kind == kind]
    if not sites:
        return None
    site = rng.choice(sites)
    site.plant()
    if is_onnx:
        del model.graph.value_info[:]
        onnx.save(model, target)
    else:
        write_tflite(model, target)
    return site


def spoil_range(source: Path, target: Path, factor: float, rng: random.Random) -> str:
    """Stretches the range of one convolution's result in an int8 TFLite model, and gives that tensor's name.

    The biases of its readers are in units of its scale, so they are stored anew, as a converter would.
    """
    model = read_tflite(source)
    graph = model.subgraphs[0]
    layers = (Operator.CONV_2D, Operator.DEPTHWISE_CONV_2D, Operator.FULLY_CONNECTED)

    def readers(tensor: int) -> list[Any]:
        return [operator for operator in graph.operators if tensor in operator.inputs]

    # A pad or a pool has to keep its input's range.
    results = [operator.outputs[0] for operator in graph.operators if operator_code(model, operator) in layers[:2]]
    spoilt = rng.choice(
        [t for t in results if all(operator_code(model, r) in (*layers, Operator.ADD) for r in readers(t))]
    )
    quantisation = graph.tensors[spoilt].quantization
    quantisation.scale = quantisation.scale * np.float32(factor)
    for reader in readers(spoilt):
        if operator_code(model, reader) in layers and len(reader.inputs) > 2 and reader.inputs[2] >= 0:
            bias = np.round(tflite_constant(model, reader.inputs[2], np.int32) / factor)
            set_tflite_input(model, reader, 2, np.clip(bias, -(2**30), 2**30).astype(np.int32))
            of_bias = graph.tensors[reader.inputs[2]].quantization
            of_bias.scale = of_bias.scale * np.float32(factor)
    write_tflite(model, target)
    return str(graph.tensors[spoilt].name.decode())
