"""What the tables of calls are made of."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf


class Call:
    """An op by name, or a function that builds a few, with its inputs and attributes.

    Arrays, numbers, bytes and lists of those become tensors. A tuple is a list of tensors.
    """

    def __init__(self, op: str | Callable[..., Any], *inputs: Any, **attrs: Any) -> None:
        self.op, self.inputs, self.attrs = op, inputs, attrs
        self.refusal: str | None = None
        self.has_open_shapes = False
        self.kept_outputs: int | None = None
        self.new_names: dict[str, str] = {}
        self.reference: Callable[..., list[Any] | None] | None = None

    def refused(self, words: str) -> "Call":
        """For inputs that TensorFlow refuses when it runs. tract must refuse them too, in these words."""
        self.refusal = words
        return self.of_open_shapes()

    def undefined(self, words: str) -> "Call":
        """For what TensorFlow runs with no sound answer, or by sharing memory. tract must refuse it in these words."""
        self.reference = lambda *_, **__: None
        return self.refused(words)

    def of_open_shapes(self) -> "Call":
        """Hides the inputs' shapes and values while the graph is built, so only TensorFlow's kernel judges them."""
        self.has_open_shapes = True
        return self

    def renamed(self, new_names: dict[str, str]) -> "Call":
        """Records the graph with other ops in place of some that TensorFlow ran, and that do the same."""
        self.new_names = new_names
        return self

    def answered_by(self, reference: Callable[..., list[Any]]) -> "Call":
        """For an op that TensorFlow runs only on a GPU. The reference takes the same inputs and attributes."""
        self.reference = reference
        return self

    def first(self, count: int) -> "Call":
        """For an op whose other outputs hold nothing definite."""
        self.kept_outputs = count
        return self


Calls = Iterator[Call]


class Draw:
    """Seeded arrays."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def f(self, *shape: int, low: float = -2, high: float = 2, dtype: str = "float32") -> np.ndarray:
        return self.rng.uniform(low, high, shape).astype(dtype)

    def positive(self, *shape: int) -> np.ndarray:
        return self.f(*shape, low=0.1, high=0.9)

    def i(self, *shape: int, low: int = 0, high: int = 9, dtype: str = "int32") -> np.ndarray:
        return self.rng.integers(low, high, shape, endpoint=True).astype(dtype)

    def b(self, *shape: int) -> np.ndarray:
        return np.asarray(self.f(*shape) > 0)

    def c(self, *shape: int, dtype: str = "complex64") -> np.ndarray:
        return (self.f(*shape) + 1j * self.f(*shape)).astype(dtype)

    def pixels(self, *shape: int) -> np.ndarray:
        return self.i(*shape, high=255, dtype="uint8")

    def codes(self, *shape: int, dtype: Any = tf.quint8) -> np.ndarray:
        storage = np.dtype(dtype.as_numpy_dtype)[0]
        limits = np.iinfo(storage)
        return self.i(*shape, low=limits.min, high=limits.max, dtype=storage).view(dtype.as_numpy_dtype)

    def words(self, *shape: int) -> np.ndarray:
        return self.rng.choice(np.array([b"", b"a", b"cat", b"dog", "naïve".encode()], object), shape)

    def choice(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]


def i64(values: Any) -> np.ndarray:
    return np.asarray(values, np.int64)


def nhwc(*sides: int) -> list[int]:
    return [1, *sides, 1]
