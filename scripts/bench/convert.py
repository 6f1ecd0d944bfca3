"""Writes cases in the peers' formats, so that no timing includes a conversion.

Every peer gets the graph cut to the case's inputs and outputs, with fixed shapes, which is what suits it best.
Files that exist are kept. A conversion that fails leaves its reason in a .failed file.
"""

import argparse
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

# Without this, tf2onnx copies the model and its weights before each of its rewrites.
os.environ["TF2ONNX_CATCH_ERRORS"] = "FALSE"

import tensorflow as tf
from case import Case, end_names, is_settled
from google.protobuf import text_format
from mend import divide_before_erf, with_plain_variance, without_erfc
from peer import NO_TELEMETRY, graph_function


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
    return tf.compat.v1.graph_util.extract_sub_graph(with_plain_variance(graph), fed + fetched)


def ends(case: Case) -> tuple[list[str], list[str]]:
    return end_names("input", len(case.arrays("inputs"))), end_names("output", len(case.arrays("expected")))


def to_frozen(case: Case, path: Path) -> None:
    kept = [name.removesuffix(":0") for names in ends(case) for name in names]
    graph = tf.compat.v1.graph_util.extract_sub_graph(without_erfc(cut_graph(case)), kept)
    path.write_bytes(graph.SerializeToString())


def to_tflite(case: Case, path: Path, optimizations: tuple[Any, ...] = ()) -> None:
    """With its Erfc: TFLite has no Erf, and finds GELU as TensorFlow spells it."""

    def convert(converter: Any) -> None:
        converter.optimizations = list(optimizations)
        path.write_bytes(converter.convert())

    try:
        convert(tf.lite.TFLiteConverter.from_concrete_functions([graph_function(cut_graph(case), *ends(case))]))
    except (ValueError, tf.errors.OpError):  # Freezing a loop again can fail. The older converter does not try.
        nodes = ([name.removesuffix(":0") for name in names] for names in ends(case))
        convert(tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(path.with_name("model.pb")), *nodes))


def to_int8_tflite(case: Case, path: Path) -> None:
    to_tflite(case, path, (tf.lite.Optimize.DEFAULT,))


def is_transformer(ops: Iterable[str]) -> bool:
    return sum(op == "Softmax" for op in ops) >= 2


def to_onnx(case: Case, path: Path) -> None:
    from tf2onnx.convert import from_graph_def
    from tf2onnx.optimizer import _get_optimizers

    inputs, outputs = ends(case)
    graph = read_graph(path.with_name("model.pb"))
    with patch.dict(_get_optimizers()) as optimizers:
        if is_transformer(node.op for node in graph.node):
            del optimizers["global_pool_optimizer"]  # It would make pools of a layer norm's means.
        model, _ = from_graph_def(graph, input_names=inputs, output_names=outputs, opset=17)
    divide_before_erf(model)
    path.write_bytes(model.SerializeToString())


def to_fused_onnx(_: Case, path: Path) -> None:
    """With ONNX Runtime's offline fusions for transformers. It makes its other rewrites as it loads."""
    import onnx
    from onnxruntime.transformers.optimizer import optimize_model

    plain = path.with_name("model.onnx")
    model = onnx.load(plain)
    if is_transformer(node.op_type for node in model.graph.node):
        with suppress(TypeError):  # One of its fusions trips over T5.
            optimize_model(model, "bert", opt_level=0).save_model_to_file(str(path))
    if not path.exists():
        path.symlink_to(plain.name)


def to_int8_onnx(_: Case, path: Path) -> None:
    """Only the products: ONNX Runtime's dynamically quantised convolutions are slower than its f32 ones."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    fused = path.with_name("fused.onnx")
    quantize_dynamic(
        onnx.load(fused if fused.exists() else path.with_name("model.onnx")),
        path,
        op_types_to_quantize=["MatMul", "Attention", "LSTM"],
        per_channel=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


# Each file, its converter, and the files that must come before it.
CONVERSIONS: dict[str, tuple[Callable[[Case, Path], None], tuple[str, ...]]] = {
    "model.pb": (to_frozen, ()),
    "model.onnx": (to_onnx, ("model.pb",)),
    "model.tflite": (to_tflite, ("model.pb",)),
    "fused.onnx": (to_fused_onnx, ("model.pb", "model.onnx")),
    "int8.onnx": (to_int8_onnx, ("model.pb", "model.onnx", "fused.onnx")),
    "int8.tflite": (to_int8_tflite, ("model.pb",)),
}


def write(case: Case, path: Path) -> None:
    """Under another name at first, so that an interrupted conversion is made again."""
    partial = path.with_name(f"partial.{path.name}")
    partial.unlink(missing_ok=True)
    try:
        CONVERSIONS[path.name][0](case, partial)
        partial.rename(path)
    except Exception as error:  # The converters raise anything.
        path.with_name(f"{path.name}.failed").write_text(f"{error}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("converted", type=Path, help="gets a folder for each case")
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--files", nargs="+", choices=CONVERSIONS, default=list(CONVERSIONS))
    options = parser.parse_args()
    os.environ.update(NO_TELEMETRY)
    for case in map(Case, options.cases):
        folder = case.converted_folder(options.converted)
        folder.mkdir(parents=True, exist_ok=True)
        for name in (name for wanted in options.files for name in (*CONVERSIONS[wanted][1], wanted)):
            if not is_settled(folder / name):
                write(case, folder / name)


if __name__ == "__main__":
    main()
