#!/usr/bin/env python3
"""Records TensorFlow's answers to small calls of every op, for test/tf/graph/every_op_test.cpp. Needs TensorFlow.

The record is one GraphDef. The call number N has the nodes `N/inK` (constants), `N/gotK` and `N/wantK`, or
in place of the last `N/refused`, which holds words of the error that tract must give. Its first input passes through
the Placeholder `N/fed`, and each `N/gotK` has the shape that TensorFlow infers as its attribute `_inferred`.
"""

import argparse
import os
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import control_calls
import cudnn_calls
import edge_calls
import everyday_calls
import gradient_calls
import indexing_calls
import maths_calls
import media_calls
import numpy as np
import serving_calls
import sparse_calls
import state_calls
import tensorflow as tf
import text_calls
from calls import Call, Draw
from tensorflow.python.framework import meta_graph, op_def_library, op_def_registry

v1 = tf.compat.v1
MODULES = (
    everyday_calls,
    indexing_calls,
    media_calls,
    text_calls,
    control_calls,
    edge_calls,
    state_calls,
    maths_calls,
    sparse_calls,
    serving_calls,
    gradient_calls,
    cudnn_calls,
)
# Some kernels call a bad index an internal error.
REFUSALS = (
    tf.errors.InvalidArgumentError,
    tf.errors.FailedPreconditionError,
    tf.errors.OutOfRangeError,
    tf.errors.InternalError,
)
RECORD = Path(__file__).resolve().parents[2] / "test" / "data" / "op_answers.pb"


def apply(name: str, inputs: list[Any], attrs: dict[str, Any]) -> Any:
    """Unlike `tf.raw_ops`, this also reaches the ops that only TensorFlow's optimisers add."""
    op = op_def_registry.get(name)
    if op.HasField("deprecation"):  # old models still hold it
        tf.import_graph_def(v1.GraphDef(versions={"producer": op.deprecation.version - 1}))
    implied = {attr for x in op.input_arg for attr in (x.type_attr, x.number_attr, x.type_list_attr)}
    defaults = {attr.name: None for attr in op.attr if attr.name not in implied}
    arguments = dict(zip((x.name for x in op.input_arg), inputs, strict=True))
    return op_def_library.apply_op(name, "op", **arguments, **(defaults | attrs))


def build(call: Call, feeds: dict[str, Any]) -> list[tf.Tensor]:
    """Adds the call to the default graph."""
    constants: list[tf.Tensor] = []

    def tensor(value: Any) -> Any:
        if isinstance(value, tuple):
            return [tensor(part) for part in value]
        constants.append(constant := tf.constant(value, name=f"in{len(constants)}"))
        if len(constants) > 1:
            return v1.placeholder_with_default(constant, None) if call.has_open_shapes else constant
        fed = v1.placeholder(constant.dtype, None if call.has_open_shapes else constant.shape, "fed")
        feeds[fed.name] = tf.get_static_value(constant)
        return fed

    inputs = [tensor(value) for value in call.inputs]
    if isinstance(call.op, str):
        results = apply(call.op, inputs, call.attrs)
    else:
        results = call.op(*inputs, **call.attrs)
    return [tf.identity(x, f"got{i}") for i, x in enumerate(tf.nest.flatten(results)[: call.kept_outputs])]


def run(graph_def: Any, outputs: list[str], feeds: dict[str, Any]) -> list[Any] | None:
    config = v1.ConfigProto(intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(graph_def, name="")
        try:
            return list(session.run(outputs, feeds))
        except REFUSALS:
            return None


def record(number: int, call: Call) -> Any:
    feeds: dict[str, Any] = {}
    with tf.Graph().as_default() as graph, tf.name_scope(str(number)):
        outputs = build(call, feeds)
        if call.reference:
            answers: list[Any] | None = call.reference(*call.inputs, **call.attrs)
        else:
            answers = run(graph.as_graph_def(), [x.name for x in outputs], feeds)
        if (call.refusal is None) == (answers is None):
            raise SystemExit(f"TensorFlow {'refuses' if answers is None else 'accepts'} {call.op}{call.inputs}")
        if answers is None:
            tf.constant(call.refusal, name="refused")
        for i, answer in enumerate(answers or []):
            dtype = outputs[i].dtype
            tf.constant(
                np.asarray(answer).view(dtype.as_numpy_dtype) if dtype.is_quantized else answer, dtype, name=f"want{i}"
            )
    graph_def = graph.as_graph_def()
    inferred = {x.op.name: x.shape.as_proto() for x in outputs}
    for node in graph_def.node:
        node.op = call.new_names.get(node.op, node.op)
        if node.name in inferred:
            node.attr["_inferred"].shape.CopyFrom(inferred[node.name])
    return graph_def


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    seed = parser.parse_args().seed
    v1.disable_eager_execution()
    v1.enable_control_flow_v2()
    whole = v1.MetaGraphDef()
    calls = (call for module in MODULES for table in module.TABLES for call in table(Draw(seed)))
    for number, call in enumerate(calls):
        whole.graph_def.MergeFrom(record(number, call))
    meta_graph.strip_graph_default_valued_attrs(whole)
    RECORD.write_bytes(whole.graph_def.SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
