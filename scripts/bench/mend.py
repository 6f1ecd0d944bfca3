"""Respells parts of a graph as the peers' converters and fusions expect them. Only the rounding changes."""

from typing import Any

import numpy as np
import tensorflow as tf


def without_erfc(graph: Any) -> Any:
    """Spells GELU with Erf. ONNX has no Erfc, and the peers' fusions look for 1 + erf(x / sqrt(2))."""
    nodes = {node.name: node for node in graph.node}

    def add(op: str, beside: Any, *inputs: str) -> str:
        node = graph.node.add(name=f"{beside.name}/race_{len(graph.node)}", op=op, input=inputs)
        node.attr["dtype" if op == "Const" else "T"].type = beside.attr["T"].type
        return str(node.name)

    def constant(value: float, beside: Any) -> str:
        name = add("Const", beside)
        graph.node[-1].attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, beside.attr["T"].type))
        return name

    def negated(erfc: Any) -> str:
        product = nodes.get(erfc.input[0])
        operands: list[Any] = [nodes.get(name) for name in product.input] if product and product.op == "Mul" else []
        if [node and node.op for node in operands] == ["Neg", "Const"]:
            factor = tf.make_ndarray(operands[1].attr["value"].tensor)
            if factor.shape == () and factor != 0:
                return add("RealDiv", erfc, operands[0].input[0], constant(1 / float(factor), erfc))
        return add("Neg", erfc, erfc.input[0])

    for node in [node for node in graph.node if node.op == "Erfc"]:
        node.input[:] = [add("Erf", node, negated(node)), constant(1.0, node)]
        node.op = "AddV2"
    return graph


def with_plain_variance(graph: Any) -> Any:
    """TensorFlow corrects a variance for the rounding of the mean, which hides a layer norm from every peer."""
    nodes = {node.name: node for node in graph.node}

    def upstream(node: Any, *steps: tuple[int, str]) -> Any:
        """Follows input slots, as long as each leads to that op."""
        for slot, op in steps:
            if (node := nodes.get(node.input[slot])) is None or node.op != op:
                return None
        return node

    for node in (node for node in graph.node if node.op == "Maximum"):
        square = upstream(node, (0, "Sub"), (0, "Mean"), (0, "Square"))
        deviation = upstream(node, (0, "Sub"), (1, "Square"), (0, "Mean"), (0, "Sub"))
        if square and deviation and square.input[0] == deviation.name:
            square.op = "SquaredDifference"
            square.input[:] = deviation.input
            node.input[:] = nodes[node.input[0]].input[:1]
            node.op = "Identity"
    return graph


def divide_before_erf(model: Any) -> None:
    """tf2onnx turns GELU's division into a product, in which ONNX Runtime does not find it."""
    from onnx import numpy_helper

    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    arguments = {node.input[0] for node in model.graph.node if node.op_type == "Erf"}
    for node in model.graph.node:
        if node.op_type == "Mul" and node.output[0] in arguments and node.input[1] in constants:
            divisor = np.asarray(1 / numpy_helper.to_array(constants[node.input[1]]))
            node.op_type, node.input[1] = "Div", f"{node.output[0]}/divisor"
            model.graph.initializer.append(numpy_helper.from_array(divisor, node.input[1]))
