"""cuDNN's recurrent layers. TensorFlow has no CPU kernels for them, so their answers come from cuDNN's equations."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


def shapes(layers: int, units: int, inputs: int, attrs: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Of the canonical matrices and biases."""
    gates, state = GATES[attrs.get("rnn_mode", "lstm")], attrs.get("num_proj", units)
    directions = 2 if "direction" in attrs else 1
    matrices = []
    for cell in range(layers * directions):
        matrices += [(units, inputs if cell < directions else state * directions)] * gates + [(units, state)] * gates
        matrices += [(state, units)] * ("num_proj" in attrs)
    return matrices, [(units,)] * (2 * gates * layers * directions)


def size(layers: int, units: int, inputs: int, **attrs: Any) -> list[Any]:
    return [np.array([sum(np.prod(shape) for group in shapes(layers, units, inputs, attrs) for shape in group)], "i")]


def packed(*inputs: Any, **_: Any) -> list[Any]:
    return [np.concatenate([part.ravel() for part in inputs[3] + inputs[4]])]


def unpacked(layers: int, units: int, inputs: int, params: np.ndarray, **attrs: Any) -> list[Any]:
    every = [shape for group in shapes(layers, units, inputs, attrs) for shape in group]
    parts = np.split(params, np.cumsum([np.prod(shape) for shape in every])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, every, strict=True)]


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def step(mode: str, x: Any, h: Any, c: Any, matrices: list[Any], biases: list[Any]) -> tuple[Any, Any]:
    gates = GATES[mode]
    a = [matrices[i] @ x + biases[i] for i in range(gates)]
    b = [matrices[i] @ h + biases[i] for i in range(gates, 2 * gates)]
    if mode == "gru":
        keep = sigmoid(a[1] + b[1])
        return (1 - keep) * np.tanh(a[2] + sigmoid(a[0] + b[0]) * b[2]) + keep * h, c
    if mode != "lstm":
        return np.tanh(a[0] + b[0]) if mode == "rnn_tanh" else np.maximum(a[0] + b[0], 0), c
    c = sigmoid(a[1] + b[1]) * c + sigmoid(a[0] + b[0]) * np.tanh(a[2] + b[2])
    h = sigmoid(a[3] + b[3]) * np.tanh(c)
    return matrices[8] @ h if len(matrices) > 8 else h, c


def recur(x: Any, h: Any, c: Any, params: Any, lengths: Any = None, **attrs: Any) -> list[Any]:
    def turned(sequence: Any, *states: Any) -> list[Any]:
        """TensorFlow swaps the sizes of the states, and not their elements."""
        if attrs.get("time_major", True):
            return [sequence, *states]
        return [sequence.swapaxes(0, 1), *(state.reshape(state.swapaxes(0, 1).shape) for state in states)]

    mode, directions = attrs.get("rnn_mode", "lstm"), 2 if "direction" in attrs else 1
    x, h, c = (array.copy() for array in turned(x, h, c))
    cells, per_cell = len(h), 2 * GATES[mode]
    parts = unpacked(cells // directions, c.shape[2], x.shape[2], params, **attrs)
    matrices, biases = parts[: -cells * per_cell], parts[-cells * per_cell :]
    count = len(matrices) // cells
    for first in range(0, cells, directions):
        y = np.zeros([*x.shape[:2], directions, h.shape[2]], x.dtype)
        for back, row in np.ndindex(directions, x.shape[1]):
            cell, times = first + back, range(len(x) if lengths is None else lengths[row])
            own = matrices[cell * count :][:count], biases[cell * per_cell :]
            for t in reversed(times) if back else times:
                h[cell, row], c[cell, row] = step(mode, x[t, row], h[cell, row], c[cell, row], *own)
                y[t, row, back] = h[cell, row]
        x = y.reshape(*y.shape[:2], -1)
    return turned(x, h, c)[: 3 if mode == "lstm" else 2]


def layers(d: Draw) -> Calls:
    def call(op: str, count: int, *lengths: Any, **attrs: Any) -> Call:
        cells = count * (2 if "direction" in attrs else 1)
        tensors = [d.f(4, 3, 2), d.f(cells, 3, attrs.get("num_proj", 3)), d.f(cells, 3, 3)]
        tensors = [x if attrs.get("time_major", True) else x.swapaxes(0, 1) for x in tensors]
        params = d.f(size(count, 3, 2, **attrs)[0][0], low=-0.7, high=0.7)
        return Call(op, *tensors, params, *lengths, **attrs).answered_by(recur).first(2 if "rnn_mode" in attrs else 3)

    both = {"direction": "bidirectional"}
    yield call("CudnnRNN", 1)
    yield call("CudnnRNNV2", 2, **both)
    yield call("CudnnRNN", 2, rnn_mode="rnn_relu")
    yield call("CudnnRNN", 1, rnn_mode="rnn_tanh", **both)
    yield call("CudnnRNNV3", 1, [4, 4, 4], rnn_mode="gru")
    yield call("CudnnRNNV3", 2, [2, 4, 1], rnn_mode="gru", time_major=False, **both)
    yield call("CudnnRNNV3", 2, [2, 4, 1], num_proj=2, **both)


def parameters(d: Draw) -> Calls:
    settings: tuple[tuple[str, dict[str, Any]], ...] = (
        ("", {"rnn_mode": "rnn_tanh", "direction": "bidirectional"}),
        ("V2", {"num_proj": 1}),
    )
    for version, attrs in settings:
        matrices, biases = (tuple(d.f(*shape) for shape in group) for group in shapes(2, 2, 3, attrs))
        yield Call("CudnnRNNParamsSize", 2, 2, 3, T=tf.float32, S=tf.int32, **attrs).answered_by(size)
        yield Call(f"CudnnRNNCanonicalToParams{version}", 2, 2, 3, matrices, biases, **attrs).answered_by(packed)
        counts = {"num_params_weights": len(matrices), "num_params_biases": len(biases)}
        counts = counts if version else {"num_params": len(biases)}
        params = d.f(size(2, 2, 3, **attrs)[0][0])
        yield Call(f"CudnnRNNParamsToCanonical{version}", 2, 2, 3, params, **counts, **attrs).answered_by(unpacked)


TABLES = (layers, parameters)
