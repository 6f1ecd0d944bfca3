"""Turns what users give as inputs into arrays that the native module can read."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tract_cpp.errors import UsageError
from tract_cpp.results import TensorInfo

Inputs: TypeAlias = Mapping[str, ArrayLike] | ArrayLike
Outputs: TypeAlias = dict[str, NDArray[Any]]


def by_name(values: Inputs, inputs: Sequence[TensorInfo]) -> dict[str, Any]:
    if isinstance(values, Mapping):
        return dict(values)
    if len(inputs) != 1:
        raise UsageError(f"give a dict by name, since the model's inputs are {[tensor.name for tensor in inputs]}")
    return {inputs[0].name: values}


def dense_array(value: Any, name: str, wants_strings: bool) -> NDArray[Any]:
    """Numbers that are contiguous, aligned and in the machine's byte order; or else `bytes` objects."""
    try:
        array = np.asarray(value, object if wants_strings else None)
        if array.dtype.kind == "S":
            array = np.asarray(value, object)  # NumPy's own strings lose their trailing zero bytes
    except ValueError as error:
        raise UsageError(f"the value of {name!r} is not an array: {error}") from None
    if array.dtype.kind in "OUT":
        return _encoded(array, name, wants_strings)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.char not in "?bhilqBHILQefdFD":
        raise UsageError(f"the value of {name!r} has the type {array.dtype}, which tract does not have")
    return np.require(array, np.dtype(array.dtype.char), ["C", "ALIGNED"]).view(array.dtype.char)


def _encoded(array: NDArray[Any], name: str, wants_strings: bool) -> NDArray[Any]:
    strings = np.empty(array.size, object)
    for position, item in enumerate(array.flat):
        if not isinstance(item, str | bytes):
            expected = "str or bytes" if wants_strings else "all numbers of one dtype, or all strings"
            raise UsageError(f"the value of {name!r} holds a {type(item).__name__}; its elements must be {expected}")
        strings[position] = item.encode(errors="surrogateescape") if isinstance(item, str) else bytes(item)
    return strings.reshape(array.shape)
