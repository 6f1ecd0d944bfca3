"""Writes a case's model in the peers' formats, so that no timing includes a conversion.

Usage: convert.py CASE OUT_DIR
Every peer gets the graph cut to the case's inputs and outputs, with fixed shapes, which is what suits it best.
A conversion that fails leaves its reason in a .failed file.
"""

import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
from case import Case, end_names
from google.protobuf import text_format
from peer import graph_function


def read_graph(path: Path) -> Any:
    graph = tf.compat.v1.GraphDef()
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), graph)
    return graph.FromString(path.read_bytes())


def with_port(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def cut_graph(case: Case) -> Any:
    inputs, outputs = case.arrays("inputs"), case.arrays("expected")
    fed = [name.removesuffix(":0") for name in end_names("input", len(inputs))]
    fetched = [name.removesuffix(":0") for name in end_names("output", len(outputs))]
    graph = read_graph(case.model)
    for name, (key, array) in zip(fetched, outputs.items(), strict=True):
        graph.node.add(name=name, op="Identity", input=[key]).attr["T"].type = tf.as_dtype(array.dtype).as_datatype_enum
    feeds = dict(zip(map(with_port, inputs), fed, strict=True))
    for node in graph.node:
        node.input[:] = [feeds.get(with_port(name), name) for name in node.input]
        node.device = ""
        node.attr.pop("_output_shapes", None)
        node.attr.pop("_class", None)
    for name, array in zip(fed, inputs.values(), strict=True):
        node = graph.node.add(name=name, op="Placeholder")
        node.attr["dtype"].type = tf.as_dtype(array.dtype).as_datatype_enum
        node.attr["shape"].shape.CopyFrom(tf.TensorShape(array.shape).as_proto())
    return tf.compat.v1.graph_util.extract_sub_graph(graph, fed + fetched)


def to_tflite(frozen: Path, inputs: list[str], outputs: list[str]) -> bytes:
    function = graph_function(read_graph(frozen), inputs, outputs)
    try:
        return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())
    except (ValueError, tf.errors.OpError):  # Freezing a loop again can fail. The older converter does not try.
        nodes = ([name.removesuffix(":0") for name in names] for names in (inputs, outputs))
        return bytes(tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(frozen), *nodes).convert())


def to_onnx(frozen: Path, inputs: list[str], outputs: list[str]) -> bytes:
    import tf2onnx

    model, _ = tf2onnx.convert.from_graph_def(read_graph(frozen), input_names=inputs, output_names=outputs, opset=17)
    return bytes(model.SerializeToString())


def main() -> None:
    case, folder = Case(Path(sys.argv[1])), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    frozen = folder / "model.pb"
    frozen.write_bytes(cut_graph(case).SerializeToString())
    inputs, outputs = end_names("input", len(case.arrays("inputs"))), end_names("output", len(case.arrays("expected")))
    for suffix, converter in (("tflite", to_tflite), ("onnx", to_onnx)):
        try:
            (folder / f"model.{suffix}").write_bytes(converter(frozen, inputs, outputs))
        except Exception as error:  # The converters raise anything.
            (folder / f"{suffix}.failed").write_text(f"{error}\n")


if __name__ == "__main__":
    main()
