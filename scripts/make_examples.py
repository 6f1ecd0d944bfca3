#!/usr/bin/env python3
"""Makes the manual's small models and inputs in docs/examples. Needs TensorFlow and onnx.

Usage: make_examples.py [NAME...]
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper

v1 = tf.compat.v1
EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"
DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
KEYWORDS = ("silence", "up", "down", "stay")
# Each digit is a line through these points of a grid that is 3 wide and 5 high, as "xy" pairs.
DIGIT_STROKES = (
    "10 01 03 14 23 21 10",
    "10 14",
    "01 10 21 04 24",
    "00 10 21 12 23 14 04",
    "23 03 20 24",
    "20 00 02 12 23 14 04",
    "10 02 03 14 23 12 02",
    "00 20 14",
    "10 01 23 14 03 21 10",
    "21 12 01 10 21 22 14",
)


def draw_digit(digit: int, rng: np.random.Generator) -> np.ndarray:
    """A shaky white digit on black, 28 by 28, from 0 to 1."""
    points = np.array([[int(xy[0]) - 1, int(xy[1]) - 2] for xy in DIGIT_STROKES[digit].split()], float)
    points = (points + rng.normal(0, 0.1, points.shape)) @ (np.diag([5, 4.5]) + rng.normal(0, 0.5, (2, 2)))
    points += rng.normal(13.5, 1.2, 2)
    line = np.concatenate([np.linspace(a, b, 20) for a, b in zip(points, points[1:], strict=False)])
    rows, columns = np.mgrid[:28, :28]
    distance = np.hypot(columns[..., None] - line[:, 0], rows[..., None] - line[:, 1]).min(-1)
    return np.clip(rng.uniform(1.4, 2.2) - distance, 0, 1).astype(np.float32)[..., None]


def whistle(keyword: str, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Half a second of a tone that rises, falls or stays, or of none, over some noise."""
    time = np.linspace(-0.5, 0.5, rate // 2)
    pitch = rng.uniform(1000, 1200) * 2 ** (time * {"up": 1.5, "down": -1.5}.get(keyword, 0))
    loudness = 0 if keyword == "silence" else rng.uniform(0.2, 0.8)
    tone = loudness * np.cos(np.pi * time) * np.sin(2 * np.pi * np.cumsum(pitch) / rate)
    return (tone + rng.normal(0, rng.uniform(0.002, 0.02), time.shape)).astype(np.float32)[:, None]


def weights(rng: np.random.Generator, name: str, *shape: int) -> Any:
    return v1.Variable(rng.normal(0, (2 / np.prod(shape[:-1])) ** 0.5, shape), dtype=tf.float32, name=name)


def with_bias(x: Any) -> Any:
    return tf.nn.bias_add(x, v1.Variable(tf.zeros(x.shape[-1]), name="bias"))


def write_frozen(session: Any, name: str, output: str) -> None:
    frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, [output])
    frozen.ClearField("library")
    (EXAMPLES / name).write_bytes(frozen.SerializeToString(deterministic=True))


def make_digits() -> None:
    """A classifier of drawn digits, its labels, a picture, and an input with TensorFlow's answer."""
    rng = np.random.default_rng(0)
    x = image = v1.placeholder(tf.float32, [None, 28, 28, 1], "image")
    for layer, channels in enumerate((8, 16), 1):
        with tf.name_scope(f"conv{layer}"):
            x = tf.nn.conv2d(x, weights(rng, "filter", 3, 3, x.shape[-1], channels), 1, "SAME")
            x = tf.nn.relu(with_bias(x))
        x = tf.nn.max_pool2d(x, 2, 2, "VALID", name=f"pool{layer}")
    with tf.name_scope("head"):
        x = tf.reshape(x, tf.stack([tf.shape(x)[0], -1]), name="flatten")
        logits = with_bias(tf.matmul(x, weights(rng, "weights", 7 * 7 * 16, 10), name="dense"))
    probabilities = tf.nn.softmax(logits, name="probabilities")

    labels = np.arange(2000) % 10
    images = np.stack([draw_digit(label, rng) for label in labels])
    wanted = v1.placeholder(tf.int64, [None])
    step = v1.train.AdamOptimizer(3e-3).minimize(v1.losses.sparse_softmax_cross_entropy(wanted, logits))
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for batch in rng.integers(0, len(labels), (300, 32)):
            session.run(step, {image: images[batch], wanted: labels[batch]})
        write_frozen(session, "digits.pb", "probabilities")
        pixels = np.round(draw_digit(7, rng) * 255).astype(np.uint8)
        (EXAMPLES / "seven.png").write_bytes(session.run(tf.io.encode_png(pixels)))
        seven = pixels[None].astype(np.float32) / 255
        answer = session.run(probabilities, {image: seven})
    np.savez_compressed(EXAMPLES / "digits_io.npz", image=seven, probabilities=answer)
    (EXAMPLES / "digits.txt").write_text("\n".join(DIGIT_NAMES) + "\n")


def make_digits_port() -> None:
    """digits.pb written again with its channels first, with the usual mistake: the dense layer's rows are not moved."""
    frozen = v1.GraphDef.FromString((EXAMPLES / "digits.pb").read_bytes())
    arrays = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in frozen.node if node.op == "Const"}
    constants = {"fc.weight": arrays["head/weights"].T, "fc.bias": arrays["head/bias"]}
    nodes, last = [], "pixels"
    for layer in (1, 2):
        conv, relu, pool = (f"features.{3 * layer - 3 + step}" for step in range(3))
        constants[f"{conv}.weight"] = arrays[f"conv{layer}/filter"].transpose(3, 2, 0, 1)
        constants[f"{conv}.bias"] = arrays[f"conv{layer}/bias"]
        nodes += [
            helper.make_node("Conv", [last, f"{conv}.weight", f"{conv}.bias"], [conv], pads=[1, 1, 1, 1]),
            helper.make_node("Relu", [conv], [relu]),
            helper.make_node("MaxPool", [relu], [pool], kernel_shape=[2, 2], strides=[2, 2]),
        ]
        last = pool
    nodes += [
        helper.make_node("Flatten", [last], ["flatten"]),
        helper.make_node("Gemm", ["flatten", "fc.weight", "fc.bias"], ["fc"], transB=1),
        helper.make_node("Softmax", ["fc"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, ["N", 1, 28, 28])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["N", 10])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, EXAMPLES / "digits_port.onnx")


def make_digits_int8() -> None:
    """digits.pb as TensorFlow Lite quantises it, with 8-bit inputs and outputs."""
    rng = np.random.default_rng(0)
    converter = v1.lite.TFLiteConverter.from_frozen_graph(
        str(EXAMPLES / "digits.pb"), ["image"], ["probabilities"], {"image": [1, 28, 28, 1]}
    )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([draw_digit(i % 10, rng)[None].astype(np.float32)] for i in range(100))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (EXAMPLES / "digits_int8.tflite").write_bytes(converter.convert())


def make_listener() -> None:
    """An untrained model of a wake-word detector's form: samples in, one score per 80 of them out."""
    rng = np.random.default_rng(0)
    samples = v1.placeholder(tf.float32, [None], "samples")
    with tf.name_scope("bands"):
        x = tf.abs(tf.nn.conv1d(tf.reshape(samples, [1, -1, 1]), weights(rng, "filter", 160, 1, 8), 80, "VALID"))
    for dilation in (1, 4):
        with tf.name_scope(f"context{dilation}"):
            past = tf.pad(x, [[0, 0], [2 * dilation, 0], [0, 0]])
            x += tf.tanh(tf.nn.conv1d(past, weights(rng, "filter", 3, 8, 8), 1, "VALID", dilations=dilation))
    with tf.name_scope("head"):
        x = tf.nn.conv1d(x, weights(rng, "filter", 3, 8, 1), 1, "SAME")
    tf.sigmoid(tf.reshape(x, [-1]), name="score")
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        write_frozen(session, "listener.pb", "score")


def make_keywords() -> None:
    """A spotter of whistled commands that takes a WAV file's bytes, its labels, and a clip."""
    rng, rate = np.random.default_rng(0), 8000
    wav = v1.placeholder(tf.string, [], "wav")
    sound = tf.audio.decode_wav(wav, desired_channels=1, desired_samples=rate // 2, name="samples")
    power = tf.raw_ops.AudioSpectrogram(input=sound.audio, window_size=256, stride=160, magnitude_squared=True)
    features = tf.raw_ops.Mfcc(spectrogram=power, sample_rate=sound.sample_rate, name="mfcc")
    x = tf.nn.relu(with_bias(tf.nn.conv1d(features / 10, weights(rng, "filter", 5, 13, 16), 1, "VALID")))
    logits = with_bias(tf.matmul(tf.reduce_mean(x, 1), weights(rng, "weights", 16, len(KEYWORDS))))
    tf.nn.softmax(logits, name="probabilities")

    labels = np.arange(400) % len(KEYWORDS)
    wanted = v1.placeholder(tf.int64, [None])
    step = v1.train.AdamOptimizer(1e-2).minimize(v1.losses.sparse_softmax_cross_entropy(wanted, logits))
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        heard = [{sound.audio: whistle(KEYWORDS[label], rate, rng), sound.sample_rate: rate} for label in labels]
        examples = np.concatenate([session.run(features, feeds) for feeds in heard])
        # A fed tensor must keep its shape, so the batches are of one clip.
        for index in rng.integers(0, len(labels), (4000, 1)):
            session.run(step, {features: examples[index], wanted: labels[index]})
        write_frozen(session, "keywords.pb", "probabilities")
        (EXAMPLES / "up.wav").write_bytes(session.run(tf.audio.encode_wav(whistle("up", rate, rng), rate)))
    (EXAMPLES / "keywords.txt").write_text("\n".join(KEYWORDS) + "\n")


MAKERS: dict[str, Callable[[], None]] = {
    "digits": make_digits,
    "digits_port": make_digits_port,
    "digits_int8": make_digits_int8,
    "listener": make_listener,
    "keywords": make_keywords,
}

if __name__ == "__main__":
    v1.disable_eager_execution()
    for chosen in sys.argv[1:] or MAKERS:
        with tf.Graph().as_default():
            MAKERS[chosen]()
