#!/usr/bin/env python3
"""Times `tract optimize` on made-up graphs of 10,000 and 100,000 nodes. Needs no TensorFlow."""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


class Graph:
    """A text GraphDef with an input `x` [?,4,4]."""

    def __init__(self) -> None:
        shape = "shape { dim { size: -1 } dim { size: 4 } dim { size: 4 } }"
        self.nodes = [
            f"node {{ name: 'x' op: 'Placeholder' {attr('dtype', 'type: DT_FLOAT')} {attr('shape', shape)} }}"
        ]

    def add(self, op: str, *inputs: str, attrs: str = "") -> str:
        name = f"n{len(self.nodes)}"
        edges = " ".join(f"input: '{source}'" for source in inputs)
        self.nodes.append(f"node {{ name: '{name}' op: '{op}' {edges} {attrs} }}")
        return name

    def constant(self, shape: list[int], values: list[float] | list[int]) -> str:
        kind, field = ("DT_INT32", "int_val") if isinstance(values[0], int) else ("DT_FLOAT", "float_val")
        dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
        tensor = f"tensor {{ dtype: {kind} tensor_shape {{ {dims} }} {field}: {values} }}"
        return self.add("Const", attrs=attr("value", tensor))


def attr(key: str, value: str) -> str:
    return f"attr {{ key: '{key}' value {{ {value} }} }}"


def layers(graph: Graph, size: int) -> str:
    """Dense layers between reshapes, with batch norm."""
    y = "x"
    while len(graph.nodes) < size:
        rows = graph.add("Reshape", y, graph.constant([2], [-1, 4]))
        rows = graph.add("MatMul", rows, graph.constant([4, 4], [0.1, len(graph.nodes) / size / 8]))
        y = graph.add("Reshape", rows, graph.add("Shape", y))
        for op in ("AddV2", "Mul", "Sub"):
            y = graph.add(op, y, graph.constant([4], [0.5, 0.7]))
        y = graph.add("Identity", graph.add("Tanh", y))
    return y


def shared_constants(graph: Graph, size: int) -> str:
    """Transposes and neutral arithmetic, which all read the same two constants."""
    y, order, one = "x", graph.constant([3], [0, 2, 1]), graph.constant([], [1.0])
    while len(graph.nodes) < size:
        y = graph.add("Tanh", graph.add("Mul", graph.add("Transpose", y, order), one))
    return y


def long_chain(graph: Graph, size: int) -> str:
    """A transpose that sinks through the whole graph."""
    y = graph.add("Transpose", "x", graph.constant([3], [0, 2, 1]))
    while len(graph.nodes) < size:
        y = graph.add("Tanh", y)
    return y


def twins(graph: Graph, size: int) -> str:
    """Equal branches from one tensor into one concatenation."""
    parts = [graph.add("Tanh", graph.add("Identity", "x")) for _ in range(size // 2)]
    return graph.add("ConcatV2", *parts, graph.constant([], [1]))


def seconds_for(tract: str, build: Callable[[Graph, int], str], size: int) -> float:
    graph = Graph()
    build(graph, size)
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model.pbtxt"
        model.write_text("\n".join(graph.nodes))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([tract, str(model), "optimize", "-q", "--threads", "1", "-o", f"{scratch}/out.pb"], check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", help="the program to time")
    tract = parser.parse_args().tract
    print("| Graph | 10,000 nodes | 100,000 nodes | Ratio |\n|---|--:|--:|--:|")
    for build in (layers, shared_constants, long_chain, twins):
        small, large = (seconds_for(tract, build, size) for size in (10_000, 100_000))
        about = (build.__doc__ or "").rstrip(".")
        print(f"| {about} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
