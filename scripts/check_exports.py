#!/usr/bin/env python3
"""Exports each case with `tract optimize`, runs the file in TensorFlow, and holds it against the expected outputs.

A case is a folder with case.json, inputs.npz and expected.npz. Each export runs twice: with TensorFlow's defaults, and
with Grappler and oneDNN off, so that only its plain kernels run.
"""

import argparse
import json
import multiprocessing
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
SETTINGS = ("defaults", "plain")


def export_command(tract: str, folder: Path, written: Path) -> list[str]:
    meta = json.loads((folder / "case.json").read_text())
    command = [tract, str(folder / meta["model"])]
    command += ["--signature", meta["signature"]] if "signature" in meta else []
    for flag, bundle in (("--input-node", "inputs.npz"), ("--output-node", "expected.npz")):
        command += [word for key in np.load(folder / bundle) for word in (flag, key)]
    return [*command, "optimize", "-q", "-o", str(written)]


def set_environment(setting: str) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.pop("TF_ENABLE_ONEDNN_OPTS", None)
    if setting == "plain":
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"


def run_in_tensorflow(setting: str, path: Path, inputs: Arrays, outputs: list[str]) -> list[np.ndarray]:
    tf = import_module("tensorflow")
    v1 = tf.compat.v1
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    if setting == "plain":
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    if path.suffix == ".pbtxt":
        graph_def = import_module("google.protobuf.text_format").Parse(path.read_text(), v1.GraphDef())
    else:
        graph_def = v1.GraphDef.FromString(path.read_bytes())

    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    try:
        with tf.Graph().as_default(), v1.Session(config=config) as session:
            tf.import_graph_def(graph_def, name="")
            return session.run([tensor(name) for name in outputs], {tensor(name): x for name, x in inputs.items()})
    except (tf.errors.OpError, TypeError, KeyError) as error:
        raise ValueError(getattr(error, "message", str(error)).split("Original stack")[0]) from None


class TensorFlow:
    """In a process of its own, since it reads its settings once, and aborts on some graphs."""

    def __init__(self, setting: str) -> None:
        self.setting = setting
        self.process = self.start()

    def start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_environment, (self.setting,))

    def run(self, path: Path, inputs: Arrays, outputs: list[str]) -> list[np.ndarray]:
        try:
            return self.process.submit(run_in_tensorflow, self.setting, path, inputs, outputs).result()
        except BrokenProcessPool:
            self.process = self.start()
            raise ValueError("TensorFlow's process died") from None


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


def check(tensorflow: TensorFlow, written: Path, folder: Path, meta: dict) -> None:
    expected = dict(np.load(folder / "expected.npz"))
    results = tensorflow.run(written, dict(np.load(folder / "inputs.npz")), list(expected))
    for (name, want), got in zip(expected.items(), results, strict=True):
        require_close(name, np.asarray(got), want, meta)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", help="the program under test")
    parser.add_argument("folders", nargs="+", type=Path, help="searched for case.json")
    parser.add_argument("--tier", action="append", help="only this tier; repeatable")
    parser.add_argument("--only", default="", metavar="REGEX", help="only cases whose name matches")
    parser.add_argument("--text", action="store_true", help="export in the text format")
    parser.add_argument("--setting", choices=SETTINGS, action="append", help="of TensorFlow; default: both")
    options = parser.parse_args()
    tensorflows = [TensorFlow(setting) for setting in dict.fromkeys(options.setting or SETTINGS)]

    tried: Counter[str] = Counter()
    right: dict[str, Counter[str]] = {tensorflow.setting: Counter() for tensorflow in tensorflows}
    with tempfile.TemporaryDirectory() as scratch:
        written = Path(scratch) / ("graph.pbtxt" if options.text else "graph.pb")
        for file in sorted(file for root in options.folders for file in root.rglob("case.json")):
            meta = json.loads(file.read_text())
            if (options.tier and meta["tier"] not in options.tier) or not re.search(options.only, file.parent.name):
                continue
            command = export_command(options.tract, file.parent, written)
            tried[meta["tier"]] += 1
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            for tensorflow in tensorflows:
                try:
                    if done.returncode:
                        raise ValueError(f"exit {done.returncode}: {done.stderr.strip()}")
                    check(tensorflow, written, file.parent, meta)
                    right[tensorflow.setting][meta["tier"]] += 1
                except ValueError as error:
                    cause = str(error)[-400:]
                    print(f"FAIL {file.parent.name} ({tensorflow.setting}): {cause}\n    {shlex.join(command)}")
    for setting, passed in right.items():
        tiers = ", ".join(f"{tier} {passed[tier]}/{count}" for tier, count in sorted(tried.items()))
        print(f"{setting}: TensorFlow ran {passed.total()} of {tried.total()} exports right ({tiers})")
    return 0 if tried and all(passed == tried for passed in right.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
