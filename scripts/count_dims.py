#!/usr/bin/env python3
"""Counts the ranks and dims that tract resolves against those that TensorFlow's own shape inference does.

Both read the same graph, cut to a case's inputs and outputs, three times: with the inputs' real shapes, with their
first dims unknown, and with all their dims unknown. tract's claims are also held against the real outputs.
Fails if TensorFlow knows something that tract does not, or if a claim is false. Needs TensorFlow.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import numpy as np
import tensorflow as tf
from google.protobuf import text_format

# How many leading dims of each input are unknown.
VARIANTS = {"real shapes": 0, "unknown batch": 1, "unknown dims": 99}

Arrays = dict[str, np.ndarray]
Claim = list[int | str | None] | None


def read_graph(path: Path) -> tf.compat.v1.GraphDef:
    graph = tf.compat.v1.GraphDef()
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), graph)
    graph.ParseFromString(path.read_bytes())
    return graph


def with_inputs(graph: tf.compat.v1.GraphDef, inputs: Arrays, outputs: Arrays, unknown: int) -> tf.compat.v1.GraphDef:
    """Each fed node becomes a Placeholder, and the shapes that the file only remembers are dropped."""
    copy = tf.compat.v1.GraphDef()
    copy.CopyFrom(graph)
    copy.versions.producer = max(copy.versions.producer, 22)  # before that, an empty shape means an unknown one
    fed = {name.removesuffix(":0"): value for name, value in inputs.items()}
    for node in copy.node:
        for key in [key for key in node.attr if key in ("_output_shapes", "_class")]:
            del node.attr[key]
        for shape_proto in node.attr["output_shapes"].list.shape if "output_shapes" in node.attr else []:
            shape_proto.CopyFrom(tf.TensorShape(None).as_proto())
        if (value := fed.get(node.name)) is None:
            continue
        if not node.op.startswith("Placeholder"):
            node.attr.clear()
            node.attr["dtype"].type = tf.as_dtype(value.dtype).as_datatype_enum
        node.op = "Placeholder"
        del node.input[:]
        shape = [None if axis < unknown else size for axis, size in enumerate(value.shape)]
        node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
    return tf.compat.v1.graph_util.extract_sub_graph(copy, [name.split(":")[0] for name in outputs])


def analyse(tract: str, graph: tf.compat.v1.GraphDef, outputs: Arrays) -> dict:
    with tempfile.NamedTemporaryFile(suffix=".pb") as file:
        file.write(graph.SerializeToString())
        file.flush()
        ends = [word for name in outputs for word in ("--output-node", name)]
        done = subprocess.run([tract, file.name, "analyse", "--json", *ends], capture_output=True)
    return json.loads(done.stdout) if done.stdout else {"error": {"message": f"tract ended with {done.returncode}"}}


def false_claims(report: dict, inputs: Arrays, outputs: Arrays) -> list[str]:
    real = {name.removesuffix(":0"): value.shape for name, value in (inputs | outputs).items()}
    pairs = [
        (end["name"], dim, size)
        for end in report["inputs"] + report["outputs"]
        if (shape := real.get(end["name"].removesuffix(":0"))) is not None and end["shape"] is not None
        for dim, size in zip([len(end["shape"]), *end["shape"]], [len(shape), *shape], strict=False)
        if dim is not None
    ]
    scope: dict = {"__builtins__": {}, "min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}
    for _, dim, size in reversed(pairs):
        if str(dim).isidentifier():
            scope[dim] = size
    # An expression holds only numbers, operators and symbols made of letters, digits and underscores.
    return [
        f"{name} has {size}, not {dim}" for name, dim, size in pairs if eval(str(dim).replace("/", "//"), scope) != size
    ]


def count(report: dict, graph: tf.compat.v1.GraphDef, totals: Counter) -> list[str]:
    """Adds to the totals, and gives the tensors of which TensorFlow knows more."""
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")
    operations = {operation.name: operation for operation in imported.get_operations()}
    behind = []
    for node in report["nodes"]:
        if node["op"] == "Const" or node["name"] not in operations:
            continue
        for output, tensor in zip(node["outputs"], operations[node["name"]].outputs, strict=False):
            ours: Claim = output["shape"]
            theirs: Claim = None if tensor.shape.rank is None else tensor.shape.as_list()
            if tensor.dtype in (tf.resource, tf.variant) or node["op"].startswith("TensorArray"):
                continue  # handles, whose shapes mean nothing
            totals["tensors"] += 1
            for who, shape in (("tract", ours), ("TensorFlow", theirs)):
                totals[who, "shapes"] += shape is not None and None not in shape
                totals[who, "dims"] += sum(dim is not None for dim in shape or [])
                totals[who, "integers"] += sum(isinstance(dim, int) for dim in shape or [])
            if theirs is not None and (
                ours is None
                or any(b is not None and not isinstance(a, int) for a, b in zip(ours, theirs, strict=False))
            ):
                behind.append(f"{tensor.name} ({node['op']}) is {ours}, and TensorFlow knows {theirs}")
    return behind


def check(tract: str, folder: Path, model: Path, totals: dict[str, Counter]) -> list[str]:
    inputs, outputs = (dict(np.load(folder / name)) for name in ("inputs.npz", "expected.npz"))
    is_graph = model.suffix in (".pb", ".pbtxt") and model.stem != "saved_model"
    if not is_graph or any(re.search(r":[1-9]", name) for name in inputs):
        return []
    whole, faults = read_graph(model), []
    for variant, unknown in VARIANTS.items():
        graph = with_inputs(whole, inputs, outputs, unknown)
        report = analyse(tract, graph, outputs)
        if "error" in report or report["unsupported_ops"]:
            found = [report["error"]["message"] if "error" in report else f"unsupported: {report['unsupported_ops']}"]
        else:
            found = false_claims(report, inputs, outputs)
            try:
                found += count(report, graph, totals[variant])
                totals[variant]["graphs"] += 1
            except ValueError:
                pass  # TensorFlow refuses the graph with these shapes
        faults += [f"{folder.name}, {variant}: {fault}" for fault in found[:1]]
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tract")
    parser.add_argument("folders", nargs="+", type=Path, help="searched for case.json")
    parser.add_argument("--tier", action="append")
    parser.add_argument("--only", default="", metavar="REGEX")
    options = parser.parse_args()
    tf.get_logger().setLevel("ERROR")

    totals: dict[str, Counter] = {variant: Counter() for variant in VARIANTS}
    faults = 0
    for file in sorted(file for root in options.folders for file in root.rglob("case.json")):
        meta = json.loads(file.read_text())
        if (not options.tier or meta["tier"] in options.tier) and re.search(options.only, file.parent.name):
            for fault in check(options.tract, file.parent, file.parent / meta["model"], totals):
                print(fault, flush=True)
                faults += 1
    for variant, total in totals.items():
        print(f"{variant}: {total['graphs']} graphs, {total['tensors']} tensors")
        for who in ("tract", "TensorFlow"):
            figures = f"{total[who, 'shapes']} whole shapes, {total[who, 'dims']} dims"
            print(f"  {who}: {figures}, of which {total[who, 'integers']} are integers")
    return 1 if faults or not all(total["graphs"] for total in totals.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
