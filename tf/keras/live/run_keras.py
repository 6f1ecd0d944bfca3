"""Runs a Keras model layer by layer for `tract compare --tf`. keras_reference.cpp is the other side, and calls `main`.

Keras reads the file itself, so that tract's reading of it is checked too. But it gets only a config that names nothing
outside Keras's own layers: its safe mode covers neither every release nor .h5 files.
"""

from __future__ import annotations

import importlib
import io
import json
import os
import re
import tempfile
import zipfile
from typing import Any

os.environ.update(
    KERAS_BACKEND="tensorflow", TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="2", CUDA_VISIBLE_DEVICES="-1"
)

import h5py
import numpy as np
import tensorflow as tf
from python_peer import serve

# For each nested model around a call, and then for the call itself: the layer's name and the call's number.
Path = tuple[tuple[str, int], ...]

PARTS = "layers|models|engine|ops|activations|initializers|regularizers|constraints|dtype_policies|mixed_precision"
SAFE_MODULE = re.compile(rf"(tf_)?keras(\.src)?(\.(legacy\.)?({PARTS})(\.\w+)*)?")
SAFE_AT_TOP = {"Sequential", "Functional", "Model", "DTypePolicy", "FloatDTypePolicy"}
HOLDS_CODE = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}


def require_no_code(config: Any) -> None:
    pending = [config]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        if not isinstance(value, dict):
            continue
        kind, module = str(value.get("class_name")), value.get("module")
        is_function = kind == "function"
        is_safe = module is None or bool(SAFE_MODULE.fullmatch(str(module)))
        if module in ("keras", "tf_keras"):
            is_safe = kind in SAFE_AT_TOP
        if kind in HOLDS_CODE or not is_safe or (is_function and not str(module).endswith("activations")):
            raise ValueError(f"the file names code, which is never loaded: {kind} of {module}")
        if isinstance(value.get("vocabulary"), str):
            raise ValueError("the file names another file as a vocabulary, which is never read")
        pending += [inner for key, inner in value.items() if key != "compile_config"]


def checked_copy(content: bytes, folder: str) -> str:
    """Writes the model under the suffix that Keras goes by, with the very config that was checked."""
    if not content.startswith(b"PK"):
        with h5py.File(io.BytesIO(content)) as stored:
            require_no_code(json.loads(stored.attrs["model_config"]))
        path = os.path.join(folder, "model.h5")
        with open(path, "wb") as file:
            file.write(content)
        return path
    path = os.path.join(folder, "model.keras")
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(path, "w") as copy:
        names = archive.namelist()
        if len(set(names)) < len(names):
            raise ValueError("the archive has two members of one name")
        config = json.loads(archive.read("config.json"))
        config.pop("compile_config", None)
        require_no_code(config)
        copy.writestr("config.json", json.dumps(config))
        for name in names:
            if name in ("metadata.json", "model.weights.h5") or re.fullmatch(r"assets(/\w+)*/vocabulary\.txt", name):
                copy.writestr(name, archive.read(name))
    return path


def read_names(settings: list[str]) -> dict[Path, str]:
    names, words = {}, iter(settings)
    for name in words:
        names[tuple((next(words), int(next(words))) for _ in range(int(next(words))))] = name
    return names


class Runner:
    """Calls the layers as their model does, with tensors fed in the place of any."""

    def __init__(self, keras: Any, content: bytes, settings: list[str]) -> None:
        self.keras, self.names = keras, read_names(settings)
        self.is_new = hasattr(keras, "ops")
        with tempfile.TemporaryDirectory() as folder:
            self.model = keras.models.load_model(checked_copy(content, folder), compile=False, safe_mode=True)
        self.feeds: dict[str, Any] = {}
        self.values: dict[str, Any] = {}

    def run(self, feeds: dict[str, np.ndarray], fetches: list[str], starts_afresh: bool) -> dict[str, Any]:
        for layer in self.model._flatten_layers():
            if starts_afresh and getattr(layer, "stateful", False) and not isinstance(layer, self.keras.Model):
                layer.reset_states()
        self.feeds, self.values = {name: tf.constant(value) for name, value in feeds.items()}, {}
        self.run_model(self.model, (), [])
        return {name: self.values[name] for name in fetches if name in self.values}

    def keep(self, path: Path, results: list[Any]) -> list[Any]:
        """Notes the results of a call, which are None if it did not run, and gives what its readers get."""
        node = self.names.get(path)
        for port, value in enumerate(results):
            name = f"{node}:{port}" if port else str(node)
            results[port] = self.feeds.get(name, value)
            if results[port] is not None:
                self.values[name] = results[port]
        return results

    def run_model(self, model: Any, scope: Path, given: list[Any]) -> list[Any]:
        graph = getattr(model, "_functional", None) or model
        if not getattr(graph, "_nodes_by_depth", None):
            raise ValueError(f"'{model.name}' was saved without the shape of its input")
        nodes = [node for depth in sorted(graph._nodes_by_depth, reverse=True) for node in graph._nodes_by_depth[depth]]
        own = {id(node) for node in nodes}
        tensors = {id(symbol): value for symbol, value in zip(graph.inputs, given, strict=False)}
        for node in nodes:
            layer = node.operation if self.is_new else node.layer
            number = [other for other in layer._inbound_nodes if id(other) in own].index(node)
            path = (*scope, (layer.name, number))
            symbols = tf.nest.flatten(node.outputs)
            if node.is_input:
                # Keras names the input of a Sequential model by itself, if the file has none.
                path = path if path in self.names else next(p for p in self.names if p[:-1] == scope)
                results = [self.as_input(tensors.get(id(symbols[0])), symbols[0])]
            else:
                results = self.run_node(node, layer, path, tensors) or [None] * len(symbols)
            tensors.update(zip(map(id, symbols), self.keep(path, results), strict=True))
        return [tensors[id(symbol)] for symbol in graph.outputs]

    @staticmethod
    def as_input(value: Any, symbol: Any) -> Any:
        return value if value is None or value.dtype == symbol.dtype else tf.cast(value, symbol.dtype)

    def run_node(self, node: Any, layer: Any, path: Path, tensors: dict[int, Any]) -> list[Any]:
        symbolic = (node.arguments.args, node.arguments.kwargs) if self.is_new else (node.call_args, node.call_kwargs)
        args, kwargs = tf.nest.map_structure(lambda leaf: tensors.get(id(leaf), leaf), symbolic)
        if isinstance(layer, self.keras.Model):
            given = args[0]
            if isinstance(given, dict) and all(symbol.name in given for symbol in layer.inputs):
                given = [given[symbol.name] for symbol in layer.inputs]
            return self.run_model(layer, path, tf.nest.flatten(given))
        if any(tensors.get(id(leaf), leaf) is None for leaf in tf.nest.flatten(symbolic) if leaf is not None):
            return []
        if getattr(layer, "_call_has_training_arg" if self.is_new else "_expects_training_arg", False):
            kwargs = {**kwargs, "training": bool(kwargs.get("training"))}
        return list(tf.nest.flatten(layer(*args, **kwargs)))


def main(generation: int) -> None:
    # Keras 3 computes some layers of older files otherwise, and cannot load others.
    try:
        keras = importlib.import_module("keras" if generation >= 3 else "tf_keras")
    except ImportError:
        keras = importlib.import_module("keras")
        if hasattr(keras, "ops"):
            raise ImportError("a file of Keras 1 or 2 needs the package tf_keras") from None
    serve(keras.__version__, lambda content, settings, _feeds, _fetches: Runner(keras, content, settings))
