"""Builds the benchmark models that a folder lacks: frozen graphs with seeded weights, and TensorFlow's answers.

A temporal model also gets NAME/NAME_stream: the same weights with the time axis left unknown.
"""

import argparse
import json
import os
from pathlib import Path

# TensorFlow reads these as it loads. Its plain kernels define the right answer.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from models import EXTRA, ZOO
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SUITES = {"zoo": ZOO, "extra": EXTRA}


def make_weights_plausible(model: keras.Model, rng: np.random.Generator) -> None:
    """Gives biases and norms non-trivial values, so activations neither vanish nor blow up."""
    for weight in model.weights:
        if weight.name in ("bias", "beta"):
            weight.assign(rng.normal(0, 0.1, weight.shape))
        elif weight.name == "gamma":
            weight.assign(rng.uniform(0.5, 1.0, weight.shape))
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(rng.uniform(-1, 1, model.input_shape).astype(np.float32), training=True)


def write_case(model: keras.Model, x: np.ndarray, folder: Path, any_length: bool = False) -> None:
    shape = (x.shape[0], None, *x.shape[2:]) if any_length else x.shape
    traced = tf.function(lambda x: model(x, training=False))
    concrete = traced.get_concrete_function(tf.TensorSpec(shape, tf.float32, "x"))
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    graph = frozen.graph.as_graph_def()
    graph.ClearField("debug_info")

    y = frozen(tf.constant(x))[0].numpy()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pb").write_bytes(graph.SerializeToString())
    np.savez(folder / "inputs.npz", x=x)
    np.savez(folder / "expected.npz", **{frozen.outputs[0].op.name: y})
    nodes = [*graph.node, *(n for f in graph.library.function for n in f.node_def)]
    case = {
        "about": "A benchmark model with seeded weights.",
        "model": "model.pb",
        "tier": "zoo",
        "ops": sorted({node.op for node in nodes}),
        "rtol": 1e-3,
        "atol": 1e-3 * float(np.abs(y).mean()),
    }
    if any_length:
        case["stream"] = {"input": "x", "axis": 1}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", choices=SUITES, default="zoo")
    options = parser.parse_args()
    for name, build in SUITES[options.suite].items():
        folder = options.folder / name
        if (folder / "case.json").exists():
            continue
        print(f"Building {name}", flush=True)
        keras.utils.set_random_seed(0)
        rng = np.random.default_rng(0)
        model = build()
        make_weights_plausible(model, rng)
        x = rng.uniform(-1, 1, model.input_shape).astype(np.float32)
        if any(isinstance(layer, (layers.Conv1D, layers.RNN)) for layer in model.layers):
            write_case(model, x, folder / f"{name}_stream", any_length=True)
        write_case(model, x, folder)


if __name__ == "__main__":
    main()
