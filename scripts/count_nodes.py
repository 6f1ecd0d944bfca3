#!/usr/bin/env python3
"""Prints how many nodes `tract optimize` and Grappler leave of each frozen graph, and fails if tract leaves more.

Each argument is a folder with model.pb and expected.npz, whose keys name the outputs. Grappler runs its default passes
but the remapper, whose fused ops are private to TensorFlow's kernels. The nodes of functions count on both sides.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from tensorflow.python.grappler import tf_optimizer

v1 = tf.compat.v1


def nodes_after_grappler(model: Path, outputs: list[str]) -> int:
    with tf.Graph().as_default():
        tf.import_graph_def(v1.GraphDef.FromString(model.read_bytes()), name="")
        meta_graph = v1.train.export_meta_graph()
    meta_graph.collection_def["train_op"].node_list.value.extend(outputs)
    config = v1.ConfigProto()
    passes = config.graph_options.rewrite_options
    passes.remapping = passes.OFF
    passes.min_graph_nodes = -1
    passes.experimental_disable_compressed_tensor_optimization = True
    # Lowering a loop to Switch and Merge would only add nodes.
    config.experimental.use_tfrt = True
    graph = tf_optimizer.OptimizeGraph(config, meta_graph)
    return len(graph.node) + sum(len(function.node_def) for function in graph.library.function)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", help="the program under test")
    parser.add_argument("folders", nargs="+", type=Path, help="searched for model.pb")
    options = parser.parse_args()

    print("| Model | In the file | Grappler | tract |\n|---|--:|--:|--:|")
    is_smallest = True
    for model in sorted(file for root in options.folders for file in root.rglob("model.pb")):
        outputs = list(np.load(model.parent / "expected.npz"))
        ends = [word for name in outputs for word in ("--output-node", name)]
        command = [options.tract, str(model), *ends, "optimize", "--json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        theirs = nodes_after_grappler(model, outputs)
        if "error" in report:
            is_smallest = False
            continue
        before, ours = report["before"]["nodes"], report["after"]["nodes"]
        print(f"| {model.parent.name} | {before:,} | {theirs:,} | {ours:,} |", flush=True)
        is_smallest &= ours <= theirs
    return 0 if is_smallest else 1


if __name__ == "__main__":
    sys.exit(main())
