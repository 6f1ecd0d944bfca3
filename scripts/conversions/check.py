#!/usr/bin/env python3
"""Holds `compare --model` to real conversions. Each FOLDER has model.pb, model.onnx and model.tflite.

Usage: check.py TRACT pairs FOLDER...    each conversion passes, with 80% of its convolutions and products paired
       check.py TRACT faults FOLDER...   planted faults are caught, located and reduced
       check.py TRACT ranges FOLDER...   in an int8 conversion, the layer with a spoilt range ranks first
Needs the race's environment: ONNX Runtime and LiteRT say which faults move an output.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from faults import KINDS, plant_fault, spoil_range

CONVERSIONS = ("model.onnx", "model.tflite")
LEAST_PAIRED = 0.8
LEAST_LOCATED = 0.96
MOST_NODES = 5


def tract(program: str, *words: object) -> tuple[int, Any]:
    done = subprocess.run([program, *map(str, words), "--json"], capture_output=True, text=True, check=False)
    return done.returncode, json.loads(done.stdout)


def draw_inputs(program: str, model: Path, target: Path, seed: int = 0) -> dict[str, Any]:
    """The inputs that tract draws, so that ids stay within their tables."""
    words = ["--model", model, "--seed", seed, "--save-reference", target]
    _, report = tract(program, model, "compare", "-R", *words)
    outputs = {output["name"] for output in report["outputs"]}
    inputs = {name: array for name, array in np.load(target).items() if name not in outputs}
    np.savez(target, **inputs)
    return inputs


def run_own_runtime(model: Path, inputs: dict[str, Any]) -> list[Any] | None:
    """None if the runtime refuses the model."""

    def value_for(name: str) -> Any:
        return next(iter(inputs.values())) if len(inputs) == 1 else inputs[name.removesuffix(":0")]

    try:
        if model.suffix == ".onnx":
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.log_severity_level, options.intra_op_num_threads = 4, 1
            session = onnxruntime.InferenceSession(model, options)
            return list(session.run(None, {end.name: value_for(end.name) for end in session.get_inputs()}))
        plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = Interpreter(str(model), experimental_op_resolver_type=plain)
        interpreter.allocate_tensors()
        for end in interpreter.get_input_details():
            interpreter.set_tensor(end["index"], value_for(end["name"]))
        interpreter.invoke()
        return [interpreter.get_tensor(end["index"]) for end in interpreter.get_output_details()]
    except Exception:  # The runtimes raise anything.
        return None


def has_moved(got: Any, want: Any) -> bool:
    """By more than twice the default tolerance, which the two runtimes' own rounding cannot make or hide."""
    scale = np.sqrt(np.mean(np.square(want)))
    return got.shape != want.shape or not np.allclose(got, want, rtol=1e-3, atol=2e-4 * scale)


def check_pairs(arguments: argparse.Namespace, _: Path) -> bool:
    holds = True
    for other in (folder / name for folder in arguments.folders for name in CONVERSIONS):
        start = time.perf_counter()
        code, report = tract(arguments.tract, other.parent / "model.pb", "compare", "--model", other)
        share = report.get("paired", {}).get("other", {"products": 1, "paired_products": 0})
        passes = code == 0 and share["paired_products"] >= LEAST_PAIRED * share["products"]
        holds &= passes
        print(
            f"{'ok    ' if passes else 'FAILED'} {other.parent.name}/{other.name}: exit {code}, "
            f"{share['paired_products']} of {share['products']} products, {time.perf_counter() - start:.2f} s",
            flush=True,
        )
    return holds


def is_small_and_fails(program: str, folder: Path) -> bool:
    if not (folder / "model.pb").exists():
        return False
    counts = tract(program, folder / "model.pb", "dump")[1]["op_counts"]
    nodes = sum(count for op, count in counts.items() if op not in ("Const", "Placeholder"))
    return (
        nodes <= MOST_NODES
        and tract(program, folder / "model.pb", "compare", "--npz", folder / "reference.npz")[0] == 1
    )


def check_faults(arguments: argparse.Namespace, scratch: Path) -> bool:
    rng = random.Random(arguments.seed)
    inputs: dict[Path, dict[str, Any]] = {}
    answers: dict[Path, Any] = {}
    planted = caught = located = 0
    for attempt in range(100 * arguments.count):
        if planted == arguments.count:
            break
        source = rng.choice(arguments.folders) / rng.choice(CONVERSIONS)
        original, values = source.parent / "model.pb", scratch / f"{source.parent.name}.npz"
        faulty, reduced = scratch / f"faulty{source.suffix}", scratch / f"reduced_{attempt}"
        site = plant_fault(source, faulty, KINDS[planted % len(KINDS)], rng)
        if site is None:
            continue
        if original not in inputs:
            inputs[original] = draw_inputs(arguments.tract, original, values)
        if source not in answers:
            answers[source] = run_own_runtime(source, inputs[original])
        outputs = run_own_runtime(faulty, inputs[original])
        if outputs is None or answers[source] is None or not any(map(has_moved, outputs, answers[source])):
            continue
        words = ["--model", faulty, "--input-from-npz", values, "--reduce", reduced]
        code, report = tract(arguments.tract, original, "compare", *words)
        first = report.get("first_divergence") or {"other": {"name": None, "nodes": []}, "cause": None}
        is_placed = site.tensor in [first["other"]["name"], *(node["name"] for node in first["other"]["nodes"][-2:])]
        is_located = is_placed and is_small_and_fails(arguments.tract, reduced)
        planted, caught, located = planted + 1, caught + (code == 1), located + is_located
        verdict = "ok" if is_located else f"EXIT {code}" if code != 1 else "NOT REDUCED" if is_placed else "MISPLACED"
        cause = first["cause"]["text"] if first["cause"] else "no cause"
        print(
            f"{verdict:6} {site.kind} at {site.tensor[:60]} of {source.parent.name}/{source.name}: {cause}", flush=True
        )
        if not is_located and arguments.keep:
            faulty.rename(arguments.keep / f"{source.parent.name}_{planted}{source.suffix}")
    print(f"{planted} faults moved an output, {caught} were caught, {located} were located and reduced")
    return bool(caught == planted == arguments.count and located >= LEAST_LOCATED * planted)


def quantise(folder: Path, inputs: dict[str, Any], target: Path) -> None:
    import tensorflow as tf  # It takes seconds, and only this check needs it.

    frozen = folder / "model.pb"
    nodes = tf.compat.v1.GraphDef.FromString(frozen.read_bytes()).node
    read = {name.lstrip("^").split(":")[0] for node in nodes for name in node.input}
    outputs = [node.name for node in nodes if node.name not in read]
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(frozen), list(inputs), outputs)
    rng = np.random.default_rng(0)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: (
        [rng.uniform(-1, 1, array.shape).astype(np.float32) for array in inputs.values()] for _ in range(8)
    )
    target.write_bytes(converter.convert())


def check_ranges(arguments: argparse.Namespace, scratch: Path) -> bool:
    rng = random.Random(arguments.seed)
    holds = True
    for folder in arguments.folders:
        original, quantised, spoilt = (
            folder / "model.pb",
            (arguments.keep or scratch) / f"{folder.name}.tflite",
            scratch / "spoilt.tflite",
        )
        if not quantised.exists():
            quantise(folder, draw_inputs(arguments.tract, original, scratch / "inputs.npz"), quantised)
        for factor in (0.05, 0.125, 0.25, 16, 64, 1000):
            tensor = spoil_range(quantised, spoilt, factor, rng)
            _, report = tract(arguments.tract, original, "compare", "--model", spoilt)
            names = [layer["other"]["name"] for layer in report["layers"]]
            rank = names.index(tensor) + 1 if tensor in names else None
            holds &= rank == 1
            cause = report["first_divergence"]["cause"]
            place = f"{folder.name}, range times {factor}: rank {rank} of {len(names)}"
            print(f"{'ok    ' if rank == 1 else 'FAILED'} {place}; {cause and cause['text']}", flush=True)
    return holds


def main() -> None:
    checks = {"pairs": check_pairs, "faults": check_faults, "ranges": check_ranges}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tract")
    parser.add_argument("check", choices=checks)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50, help="of faults that move an output")
    parser.add_argument("--keep", type=Path, help="a folder for int8 models, and for faults that are not located")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if checks[arguments.check](arguments, Path(scratch)) else 1)


if __name__ == "__main__":
    main()
