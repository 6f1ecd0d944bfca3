"""Times each family of operators against TensorFlow on one thread, on a small and a large input.

Each graph holds one operator and must give TensorFlow's answer. The run fails if tract is slower than TensorFlow on
a small input, or below 0.8 of its speed on a large one. Each time is the least of many calls, which other
work on the machine disturbs least. TensorFlow's times include its call from Python.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from op_table import OPS, Benchmark, Draw
from program import markdown_table, pinned, three_digits

# The side of the inputs, and the least ratio to TensorFlow's speed.
SIZES = {"small": (16, 1.0), "large": (1024, 0.8)}


def storable(value: np.ndarray) -> np.ndarray:
    """NumPy would pickle TensorFlow's strings."""
    return value.astype(bytes) if value.dtype == object else value


def least_ms(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def time_both(benchmark: Benchmark, side: int, folder: Path, options: argparse.Namespace) -> tuple[float, float | None]:
    """TensorFlow's time, and tract's if it gives the right answer."""
    arrays = {f"x{number}": array for number, array in enumerate(benchmark.inputs(Draw(side)))}
    specs = [tf.TensorSpec(array.shape, array.dtype, name) for name, array in arrays.items()]
    function = tf.function(benchmark.function, autograph=False).get_concrete_function(*specs)
    call = functools.partial(function, *map(tf.constant, arrays.values()))
    outputs = {end.name: value.numpy() for end, value in zip(function.outputs, tf.nest.flatten(call()), strict=True)}
    (folder / "model.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    np.savez(folder / "inputs.npz", **arrays)
    np.savez(folder / "expected.npz", **{name: storable(value) for name, value in outputs.items()})

    theirs = least_ms(call, options.seconds)
    model = [options.tract, folder / "model.pb", "--threads", "1", "--input-from-npz", folder / "inputs.npz"]
    check = [*model, "run", "-q", "--assert-output-bundle", folder / "expected.npz"]
    if subprocess.run(check, stdout=sys.stderr, check=False).returncode:
        return theirs, None
    report = subprocess.check_output([*model, "bench", "--json", "--max-time", str(round(options.seconds * 1e3))])
    return theirs, json.loads(report)["latency_ms"]["min"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tract", required=True)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the operators whose names match")
    parser.add_argument("--seconds", type=float, default=0.1, help="of timing, for each runtime on each input")
    parser.add_argument("--size", choices=SIZES, help="time only that input")
    options = parser.parse_args()
    sizes = {size: SIZES[size] for size in ([options.size] if options.size else SIZES)}
    os.sched_setaffinity(0, {int(pinned(1)[-1])})
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    rows, short = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, benchmark in OPS.items():
            if not re.search(options.only, name):
                continue
            row = [name]
            for size, (side, least) in sizes.items():
                theirs, ours = time_both(benchmark, side, Path(folder), options)
                row.append(three_digits(theirs * 1e3))
                row += ["failed", "-"] if ours is None else [three_digits(ours * 1e3), f"{theirs / ours:.2f}x"]
                if ours is None or theirs / ours < least:
                    short.append(f"{name} ({size})")
            print(*row, sep="\t", file=sys.stderr, flush=True)
            rows.append(row)
    if not rows:
        parser.error("--only matches no operator")
    header = ["Operator", *(f"{size}: {column}" for size in sizes for column in ("TensorFlow", "tract", "ratio"))]
    print(f"TensorFlow {tf.__version__}, one thread, in microseconds.\n\n{markdown_table(header, rows)}\n")
    print(f"Short of the goal: {', '.join(short)}." if short else f"All {len(rows)} meet the goal.")
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
