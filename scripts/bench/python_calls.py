"""Times a call from Python on a small model, beside ONNX Runtime's and LiteRT's, and two threads against one.

Run it with the Python of the race, and with tract_cpp installed or on PYTHONPATH.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import onnxruntime
import tensorflow as tf
import tract_cpp
from ai_edge_litert.interpreter import Interpreter
from onnx import TensorProto, helper, numpy_helper
from program import markdown_table, three_digits

ROUNDS = 21
DIGITS = Path(__file__).resolve().parents[2] / "docs/examples/digits.pb"


def seconds_per_call(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def onnx_session(x: np.ndarray, weights: np.ndarray) -> Any:
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["h"]), helper.make_node("Relu", ["h"], ["y"])],
        "dense",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def litert_call(function: Any, x: np.ndarray) -> Callable[[], np.ndarray]:
    """By tensor numbers, which is quicker than by signature."""
    content = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert()
    interpreter = Interpreter(model_content=content, num_threads=1)
    interpreter.allocate_tensors()
    first, last = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def call() -> np.ndarray:
        interpreter.set_tensor(first, x)
        interpreter.invoke()
        return interpreter.get_tensor(last)

    return call


def call_table() -> str:
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((1, 16), "float32"), rng.standard_normal((16, 8), "float32")
    function = tf.function(lambda x: tf.nn.relu(x @ weights), autograph=False)
    function = function.get_concrete_function(tf.TensorSpec(x.shape, name="x"))
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(function.graph.as_graph_def().SerializeToString())
        model = tract_cpp.load(file.name)
    session = onnx_session(x, weights)
    calls = {
        "tract": lambda: model.run({"x": x})["Identity"],
        "ONNX Runtime": lambda: session.run(["y"], {"x": x})[0],
        "LiteRT": litert_call(function, x),
    }
    for call in calls.values():
        np.testing.assert_allclose(call(), np.maximum(x @ weights, 0), atol=1e-5)
    rounds = [[seconds_per_call(call, 5000) for call in calls.values()] for _ in range(ROUNDS)]
    times = [model.bench(x, seconds=0.2).median, *map(statistics.median, zip(*rounds, strict=True))]
    return markdown_table(["In µs", "tract in C++", *calls], [["One call", *(three_digits(t * 1e6) for t in times)]])


def two_threads_against_one() -> float:
    model, images = tract_cpp.load(DIGITS), np.zeros((32, 28, 28, 1), "float32")

    def calls_per_second(threads: int) -> float:
        start = time.perf_counter()
        list(pool.map(lambda _: seconds_per_call(lambda: model.run(images), 200), range(threads)))
        return 200 * threads / (time.perf_counter() - start)

    with ThreadPoolExecutor(2) as pool:
        return statistics.median(calls_per_second(2) / calls_per_second(1) for _ in range(ROUNDS))


if __name__ == "__main__":
    print(f"{call_table()}\n\nTwo threads give {two_threads_against_one():.2f}x the throughput of one.")
