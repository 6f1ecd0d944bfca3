#!/usr/bin/env python3
"""Prints tf/graph/export/op_signatures.txt from the op definitions of the installed TensorFlow.

A line is `Op inputs > outputs`. A type is a DataType's number or the attribute that holds one, with `=default` on an
output. `type*count` is a list of one type and `*types` a list of any. `~version` marks an op that GraphDefs from that
version on may not use.
"""

import re
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

# Training, input pipelines and accelerators have no place in a graph that is run for its outputs. The last two
# are left out so that older releases of TensorFlow give the same file as 2.22.
LEFT_OUT = re.compile(
    r"^_|Dataset|TPU|Xla(?!Dynamic)|Apply|Accumulator|Collective|Nccl|Summary|CudnnRNNBackprop|feed|Barrier|Stage"
    r"|BoostedTrees|Sdca|Reader|^Experimental|^Debug|^DecodeJxl|^DecodeWebP"
)
# An export must load in the releases that had a fixed type in place of these attributes.
FORMER_TYPES = {("TensorListGetItem", "Tshape"): str(tf.int32.as_datatype_enum)}
NOT_IN_RAW_OPS = ("XlaDynamicSlice", "XlaDynamicUpdateSlice")


def type_of(argument: Any, defaults: dict[str, int]) -> str:
    if argument.type_list_attr:
        return f"*{argument.type_list_attr}"
    kind = argument.type_attr or str(argument.type)
    default = f"={defaults[kind]}" if kind in defaults else ""
    return kind + default + (f"*{argument.number_attr}" if argument.number_attr else "")


def main() -> None:
    for name in sorted({*dir(tf.raw_ops), *NOT_IN_RAW_OPS}):
        op = op_def_registry.get(name)
        if not op or LEFT_OUT.search(name):
            continue
        given = {argument.type_attr for argument in op.input_arg}
        defaults = {a.name: a.default_value.type for a in op.attr if a.default_value.type and a.name not in given}
        inputs = [FORMER_TYPES.get((name, argument.type_attr)) or type_of(argument, {}) for argument in op.input_arg]
        outputs = [f"{argument.name}:{type_of(argument, defaults)}" for argument in op.output_arg]
        retired = [f"~{op.deprecation.version}"] if op.HasField("deprecation") else []
        print(name, *inputs, ">", *outputs, *retired)


if __name__ == "__main__":
    main()
