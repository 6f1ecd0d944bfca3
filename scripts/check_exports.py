#!/usr/bin/env python3
"""Exports each case with `tract optimize`, runs the file in TensorFlow, and holds it against the expected outputs.

A case is a folder with case.json, inputs.npz and expected.npz. Grappler and oneDNN are off, so that only TensorFlow's
plain kernels run.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef

v1 = tf.compat.v1
Arrays = dict[str, np.ndarray]


def export_command(tract: str, folder: Path, written: Path) -> list[str]:
    meta = json.loads((folder / "case.json").read_text())
    command = [tract, str(folder / meta["model"])]
    command += ["--signature", meta["signature"]] if "signature" in meta else []
    for flag, bundle in (("--input-node", "inputs.npz"), ("--output-node", "expected.npz")):
        command += [word for key in np.load(folder / bundle) for word in (flag, key)]
    return [*command, "optimize", "-q", "-o", str(written)]


def read_graph(path: Path) -> GraphDef:
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), GraphDef())
    return GraphDef.FromString(path.read_bytes())


def run_in_tensorflow(graph_def: GraphDef, inputs: Arrays, outputs: list[str]) -> list[np.ndarray]:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0

    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        return session.run([tensor(name) for name in outputs], {tensor(name): x for name, x in inputs.items()})


def require_close(name: str, got: np.ndarray, want: np.ndarray, meta: dict) -> None:
    if got.dtype.names:  # a quantised type
        got = got[got.dtype.names[0]]
    if got.shape != want.shape or (got.dtype != want.dtype and want.dtype.kind not in "Sf"):
        raise ValueError(f"{name}: got {got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}")
    if want.dtype.kind in "fc":
        close = np.isclose(got.astype(complex), want.astype(complex), meta["rtol"], meta["atol"], equal_nan=True)
    else:
        close = np.asarray(got.astype("S") == want if want.dtype.kind == "S" else got == want)
    if not close.all():
        raise ValueError(f"{name}: {(~close).sum()} of {close.size} elements differ")


def check(command: list[str], folder: Path, meta: dict) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ValueError(f"exit {done.returncode}: {done.stderr.strip()}")
    expected = dict(np.load(folder / "expected.npz"))
    results = run_in_tensorflow(read_graph(Path(command[-1])), dict(np.load(folder / "inputs.npz")), list(expected))
    for (name, want), got in zip(expected.items(), results, strict=True):
        require_close(name, np.asarray(got), want, meta)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", help="the program under test")
    parser.add_argument("folders", nargs="+", type=Path, help="searched for case.json")
    parser.add_argument("--tier", action="append", help="only this tier; repeatable")
    parser.add_argument("--only", default="", metavar="REGEX", help="only cases whose name matches")
    parser.add_argument("--text", action="store_true", help="export in the text format")
    options = parser.parse_args()

    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        written = Path(scratch) / ("graph.pbtxt" if options.text else "graph.pb")
        for file in sorted(file for root in options.folders for file in root.rglob("case.json")):
            meta = json.loads(file.read_text())
            if (options.tier and meta["tier"] not in options.tier) or not re.search(options.only, file.parent.name):
                continue
            command = export_command(options.tract, file.parent, written)
            tried[meta["tier"]] += 1
            try:
                check(command, file.parent, meta)
                right[meta["tier"]] += 1
            except (ValueError, TypeError, tf.errors.OpError) as error:
                cause = error.message if isinstance(error, tf.errors.OpError) else str(error)
                print(f"FAIL {file.parent.name}: {cause.split('Original stack')[0][-400:]}\n    {shlex.join(command)}")
    tiers = ", ".join(f"{tier} {right[tier]}/{count}" for tier, count in sorted(tried.items()))
    print(f"TensorFlow {tf.__version__} ran {right.total()} of {tried.total()} exports right ({tiers})")
    return 0 if tried and right == tried else 1


if __name__ == "__main__":
    sys.exit(main())
