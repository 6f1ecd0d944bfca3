#!/usr/bin/env python3
"""Times runs whose shapes are all new against as many runs of their mean shape. Needs TensorFlow."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
from program import markdown_table, pinned, three_digits

Arrays = dict[str, np.ndarray]

RUNS, WARM_UP, ROUNDS = 60, 4, 9
LAYERS, HEADS, DEPTH, WORDS = 4, 4, 64, 4000


def save_small_decoder(path: Path) -> None:
    """One step of a decoder, with a cache for each layer's keys and values."""
    width, rng, root = HEADS * DEPTH, np.random.default_rng(0), tf.Module()

    def weights(*shape: int) -> tf.Variable:
        return tf.Variable((rng.normal(size=shape) / shape[0] ** 0.5).astype(np.float32))

    def norm(x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    root.table = weights(WORDS, width)
    sizes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    root.layers = [[weights(*size) for size in sizes] for _ in range(LAYERS)]

    def step(ids: tf.Tensor, **past: tf.Tensor) -> dict[str, tf.Tensor]:
        x, present = tf.gather(root.table, ids), {}
        for i, (project, merge, widen, narrow) in enumerate(root.layers):
            heads = tf.reshape(norm(x) @ project, [tf.shape(x)[0], -1, 3 * HEADS, DEPTH])
            query, key, value = tf.split(tf.transpose(heads, [0, 2, 1, 3]), 3, 1)
            keys = present[f"new_keys{i}"] = tf.concat([past[f"keys{i}"], key], 2)
            values = present[f"new_values{i}"] = tf.concat([past[f"values{i}"], value], 2)
            mixed = tf.nn.softmax(tf.matmul(query, keys, transpose_b=True) / DEPTH**0.5) @ values
            x += tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), tf.shape(x)) @ merge
            x += tf.nn.gelu(norm(x) @ widen) @ narrow
        return {"logits": tf.matmul(norm(x), root.table, transpose_b=True), **present}

    caches = {name: tf.TensorSpec([None, HEADS, None, DEPTH], name=name) for name in small_step(1) if name != "ids"}
    signature = tf.function(step).get_concrete_function(tf.TensorSpec([None, None], tf.int32, "ids"), **caches)
    tf.saved_model.save(root, str(path), signature)


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def small_step(length: int) -> Arrays:
    caches = {f"{kind}{i}": noise(1, HEADS, length, DEPTH) for kind in ("keys", "values") for i in range(LAYERS)}
    return {"ids": np.array([[7]], np.int32), **caches}


def sentence(length: int) -> Arrays:
    ids = np.arange(1000, 1000 + length, dtype=np.int32)[None]
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def gpt_step(length: int) -> Arrays:
    return sentence(length + 1) | {"input_ids": np.array([[7]], np.int32), "past": noise(6, 2, 1, 12, length, 64)}


def mean_ms(tract: Path, model: Path, runs: Path) -> float:
    limits = ["--warmup-loops", str(WARM_UP - 1), "--max-loops", str(RUNS)]  # the first run comes before the warm-up
    command: list[str | Path] = [*pinned(1), tract, model, "bench", "--json", "--input-from-npz", runs, *limits]
    return json.loads(subprocess.check_output(command))["latency_ms"]["mean"]


def measure(tract: Path, model: Path, inputs: Callable[[int], Arrays], lengths: list[int], work: Path) -> list[str]:
    mean = round(statistics.mean(lengths))
    paths = work / "changing.npz", work / "fixed.npz"
    for path, turns in zip(paths, ([mean] * WARM_UP + lengths, [mean] * (WARM_UP + RUNS)), strict=True):
        arrays = {f"turn_{i}/{key}": x for i, length in enumerate(turns) for key, x in inputs(length).items()}
        np.savez(path, allow_pickle=False, **arrays)
    rounds = [[mean_ms(tract, model, path) for path in paths] for _ in range(ROUNDS)]
    changing, fixed = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [f"{min(lengths)}–{max(lengths)}", three_digits(changing), three_digits(fixed), f"{changing / fixed:.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", type=Path)
    parser.add_argument("--minilm", type=Path, help="a SavedModel of all-MiniLM-L6-v2")
    parser.add_argument("--distilgpt2", type=Path, help="a SavedModel of one step of distilgpt2, with a stacked `past`")
    options = parser.parse_args()
    growing, shuffled = list(range(40, 40 + RUNS)), [10 + 2 * (i * 37 % RUNS) for i in range(RUNS)]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        save_small_decoder(work / "decoder")
        cases = [
            ("MiniLM", options.minilm, sentence, shuffled),
            ("distilgpt2, one token", options.distilgpt2, gpt_step, growing),
            ("small decoder, one token", work / "decoder", small_step, growing),
        ]
        rows = [[name, *measure(options.tract, path, feed, sizes, work)] for name, path, feed, sizes in cases if path]
    print(markdown_table(["Model", "Lengths", "Changing, ms", "Fixed, ms", "Ratio"], rows))


if __name__ == "__main__":
    main()
