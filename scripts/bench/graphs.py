"""Made-up GraphDefs of any size, written without TensorFlow."""

import array
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def attr(key: str, value: str) -> str:
    return f"attr {{ key: '{key}' value {{ {value} }} }}"


def dims(shape: list[int]) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def node(name: str, op: str, *inputs: str, attrs: str = "") -> str:
    return f"{{ name: '{name}' op: '{op}' input: {list(inputs)} {attrs} }}"


class Graph:
    """Its first input, `x`, is [time, 1, 4, channels]."""

    def __init__(self, channels: int = 4) -> None:
        self.channels = channels
        self.scope = ""
        self.nodes: list[str] = []
        self.functions: list[str] = []
        self.input("x")

    def add(self, op: str, *inputs: str, attrs: str = "", name: str = "") -> str:
        name = name or f"{self.scope}n{len(self.nodes)}"
        self.nodes.append("node " + node(name, op, *inputs, attrs=attrs))
        return name

    def input(self, name: str = "") -> str:
        shape = attr("shape", f"shape {{ {dims([-1, 1, 4, self.channels])} }}")
        return self.add("Placeholder", attrs=attr("dtype", "type: DT_FLOAT") + shape, name=name)

    def tensor(self, shape: list[int], content: str) -> str:
        return self.add("Const", attrs=attr("value", f"tensor {{ tensor_shape {{ {dims(shape)} }} {content} }}"))

    def constant(self, shape: list[int], values: list[float] | list[int]) -> str:
        kind, field = ("DT_INT32", "int_val") if isinstance(values[0], int) else ("DT_FLOAT", "float_val")
        return self.tensor(shape, f"dtype: {kind} {field}: {values}")

    def weights(self, rows: int, *leading: int) -> str:
        """[*leading, rows, channels], unlike any others."""
        draw = random.Random(len(self.nodes))
        row = array.array("f", (draw.gauss(0, 1 / rows) for _ in range(self.channels)))
        count = rows * (leading[0] if leading else 1)
        content = b"".join((row[i % len(row) :] + row[: i % len(row)]).tobytes() for i in range(count))
        return self.tensor([*leading, rows, self.channels], f"dtype: DT_FLOAT tensor_content: {repr(content)[1:]}")

    def function(self, arguments: dict[str, str], results: list[tuple[str, str]], *nodes: str) -> str:
        """Arguments and results come with their types. Gives the value of an attribute that names the function."""
        name = f"f{len(self.functions)}"
        signature = [f"input_arg {{ name: '{key}' type: {kind} }}" for key, kind in arguments.items()]
        signature += [f"output_arg {{ name: 'r{i}' type: {kind} }}" for i, (_, kind) in enumerate(results)]
        body = [f"node_def {text}" for text in nodes]
        body += [f"ret {{ key: 'r{i}' value: '{tensor}' }}" for i, (tensor, _) in enumerate(results)]
        self.functions.append(f"function {{ signature {{ name: '{name}' {' '.join(signature)} }} {' '.join(body)} }}")
        return f"func {{ name: '{name}' }}"

    def write(self, path: Path) -> None:
        text = "\n".join([*self.nodes, "library {", *self.functions, "} versions { producer: 1000 }"])
        encode = ["protoc", "--encode=tract.pb.GraphDef", "proto/graph.proto"]
        path.write_bytes(subprocess.check_output(encode, input=text.encode(), cwd=ROOT))


def residual_network(blocks: int, channels: int) -> Graph:
    """Causal convolutions with batch norm, in stages of ten blocks."""
    graph = Graph(channels)
    window = attr("strides", "list { i: [1, 1, 1, 1] }") + attr("padding", "s: 'VALID'")
    y = graph.add("Transpose", "x", graph.constant([4], [1, 0, 2, 3]))
    past = graph.constant([4, 2], [0, 0, 2, 0, 0, 0, 0, 0])
    for block in range(blocks):
        graph.scope = f"stage{block // 10}/block{block}/"
        z = graph.add("Conv2D", graph.add("Pad", y, past), graph.weights(channels, 3, 1), attrs=window)
        for op in ("Mul", "AddV2"):
            z = graph.add(op, z, graph.weights(1))
        y = graph.add("Identity", graph.add("AddV2", y, graph.add("Tanh", z)))
    return graph


def layers(graph: Graph, size: int) -> None:
    """Dense layers between reshapes"""
    y = "x"
    while len(graph.nodes) < size:
        rows = graph.add("MatMul", graph.add("Reshape", y, graph.constant([2], [-1, 4])), graph.weights(4))
        y = graph.add("Reshape", rows, graph.add("Shape", y))
        for op in ("AddV2", "Mul", "Sub"):
            y = graph.add(op, y, graph.constant([4], [0.5, 0.7]))
        y = graph.add("Identity", graph.add("Tanh", y))


def long_chain(graph: Graph, size: int) -> None:
    """One chain, through which a transpose sinks"""
    y = graph.add("Transpose", "x", graph.constant([4], [0, 1, 3, 2]))
    while len(graph.nodes) < size:
        y = graph.add("Tanh", y)


def shared_constants(graph: Graph, size: int) -> None:
    """Two constants that all layers read"""
    y, order, one = "x", graph.constant([4], [0, 1, 3, 2]), graph.constant([], [1.0])
    while len(graph.nodes) < size:
        y = graph.add("Tanh", graph.add("Mul", graph.add("Transpose", y, order), one))


def twins(graph: Graph, size: int) -> None:
    """Equal branches into one concatenation"""
    parts = [graph.add("Tanh", graph.add("Identity", "x")) for _ in range(size // 2)]
    graph.add("ConcatV2", *parts, graph.constant([], [1]))


def fan_out(graph: Graph, size: int) -> None:
    """Different branches into one sum"""
    graph.add("AddN", *(graph.add("Tanh", graph.add("Mul", "x", graph.weights(1))) for _ in range(size // 3)))


def many_outputs(graph: Graph, size: int) -> None:
    """Many outputs"""
    while len(graph.nodes) < size:
        graph.add("Mul", "x", graph.weights(1))


def many_inputs(graph: Graph, size: int) -> None:
    """Many inputs"""
    y = "x"
    while len(graph.nodes) < size:
        y = graph.add("AddV2", y, graph.input())


def deep_scopes(graph: Graph, size: int) -> None:
    """Scopes twelve deep"""
    y = "x"
    while len(graph.nodes) < size:
        graph.scope = "".join(f"{digit}/" for digit in f"{len(graph.nodes):012b}"[-12:])
        y = graph.add("Tanh", y)


def many_functions(graph: Graph, size: int) -> None:
    """Many functions"""
    y = "x"
    for _ in range(size // 3):
        body = node("b", "Tanh", "a"), node("c", "AddV2", "a", "b:y:0")
        function = graph.function({"a": "DT_FLOAT"}, [("c:z:0", "DT_FLOAT")], *body)
        y = graph.add("PartitionedCall", y, attrs=attr("f", function))


def many_loops(graph: Graph, size: int) -> None:
    """Many loops"""
    y, one, three = "x", graph.constant([], [1]), graph.constant([], [3])
    state = {"a": "DT_FLOAT", "i": "DT_INT32", "step": "DT_INT32", "end": "DT_INT32"}
    results = list(zip(("b:y:0", "j:z:0", "step", "end"), state.values(), strict=True))
    for _ in range(size // 4):
        condition = graph.function(state, [("more:z:0", "DT_BOOL")], node("more", "Less", "i", "end"))
        body = graph.function(state, results, node("b", "Tanh", "a"), node("j", "AddV2", "i", "step"))
        y = graph.add("StatelessWhile", y, one, one, three, attrs=attr("cond", condition) + attr("body", body))
    graph.add("Identity", y)


# Each grows a new graph to about that many nodes.
FORMS: list[Callable[[Graph, int], None]] = [
    layers,
    long_chain,
    shared_constants,
    twins,
    fan_out,
    many_outputs,
    many_inputs,
    deep_scopes,
    many_functions,
    many_loops,
]
