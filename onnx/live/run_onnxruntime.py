"""ONNX Runtime as a live reference, with its optimisations off. The only setting is the model's folder."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
import onnxruntime
from python_peer import serve


def bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def names_read(node: onnx.NodeProto) -> set[str]:
    """Its bodies' too, since they read outer tensors by name."""
    names = set(node.input)
    for body in bodies(node):
        names.update((output.name for output in body.output), *map(names_read, body.node))
    return names


def cut(graph: onnx.GraphProto, feeds: dict[str, np.ndarray], fetches: list[str]) -> None:
    """Leaves the nodes between those tensors, and makes them the graph's inputs and outputs."""
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output if name}
    needed: set[int] = set()
    pending = list(fetches)
    while pending:
        name = pending.pop()
        if name not in feeds and name in makers and makers[name] not in needed:
            needed.add(makers[name])
            pending += names_read(graph.node[makers[name]])
    for index in reversed(range(len(graph.node))):
        if index in needed:
            outputs = graph.node[index].output
            outputs[:] = [f"{name} (not fed)" if name in feeds else name for name in outputs]
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name in feeds:
            del graph.initializer[index]
    del graph.input[:], graph.output[:], graph.value_info[:]
    for name, value in feeds.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, kind, None))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(fetches))


def as_tensor(value: Any) -> np.ndarray | None:
    """A ZipMap's list of maps is a matrix in tract."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return np.array([list(row.values()) for row in value], np.float32)
    if not isinstance(value, np.ndarray):
        return None
    return np.char.encode(value.astype(str)) if value.dtype == object else value


class Session:
    def __init__(self, content: bytes, settings: list[str], _feeds: list[str], fetches: list[str]) -> None:
        self.content, self.folder, self.fetches = content, settings[0], fetches
        self.session: onnxruntime.InferenceSession | None = None

    def start(self, feeds: dict[str, np.ndarray]) -> onnxruntime.InferenceSession:
        model = onnx.load_model_from_string(self.content)
        model.ir_version = max(model.ir_version, 4)  # before that, each initializer had to be an input too
        known = {name for node in model.graph.node for name in node.output}
        known.update(weights.name for weights in model.graph.initializer)
        self.fetches = [name for name in self.fetches if name in known and name not in feeds]
        cut(model.graph, feeds, self.fetches)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", self.folder)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def run(self, feeds: dict[str, np.ndarray], fetches: list[str], _starts_afresh: bool) -> dict[str, Any]:
        texts = {name: np.char.decode(x.astype("S")).astype(object) for name, x in feeds.items() if x.dtype == object}
        self.session = self.session or self.start(feeds)
        offered = set(self.fetches)
        names = [name for name in dict.fromkeys(fetches) if name in offered]
        values = map(as_tensor, self.session.run(names, {**feeds, **texts}))
        return {**feeds, **{name: value for name, value in zip(names, values, strict=True) if value is not None}}


serve(onnxruntime.__version__, Session)
