"""Records what LiteRT's reference kernels give for small models of each operator. Needs ai-edge-litert.

Usage: record_litert.py test/data/tflite_answers.npz

The keys are CASE/model, CASE/input_I and CASE/run_R/output_I.
Each model runs twice on the same inputs, to show its state.
"""

import sys
from collections import Counter

import numpy as np
import plain_cases
import stateful_cases
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flat_models import Graph, flatbuffer

RUNS = 2
# Its reference kernel leaves the last channel out of each window. The kernel that LiteRT runs by default does not.
WRONG_IN_REFERENCE = {"LOCAL_RESPONSE_NORMALIZATION"}


def answers(graphs: list[Graph]) -> dict[str, np.ndarray]:
    content = flatbuffer(graphs)
    inputs = [tensor.value for tensor in graphs[0].inputs()]
    arrays = {"model": np.frombuffer(content, np.uint8)} | {f"input_{i}": value for i, value in enumerate(inputs)}
    is_wrong = any(op.name in WRONG_IN_REFERENCE for op in graphs[0].operators)
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if is_wrong else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for run in range(RUNS):
        for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        for i, detail in enumerate(interpreter.get_output_details()):
            value = np.asarray(interpreter.get_tensor(detail["index"]))
            arrays[f"run_{run}/output_{i}"] = value.astype("S") if value.dtype == object else value
    return arrays


def main() -> None:
    recorded: dict[str, np.ndarray] = {}
    counts: Counter[str] = Counter()
    for family in (*plain_cases.FAMILIES, *stateful_cases.FAMILIES):
        for graphs in family():
            stem = "+".join(op.name for op in graphs[0].operators)
            counts[stem] += 1
            try:
                recorded |= {f"{stem}.{counts[stem]}/{key}": value for key, value in answers(graphs).items()}
            except (RuntimeError, ValueError) as error:
                print(f"LiteRT cannot run {stem}.{counts[stem]}: {error}", file=sys.stderr)
    np.savez_compressed(sys.argv[1], **recorded)


if __name__ == "__main__":
    main()
