"""The Python side of a live reference. Its argument is a runtime's script, and python_peer.cpp is the other side.

Messages go over descriptor 3, each after its length in 8 bytes; a list is its count, then its items.
"""

from __future__ import annotations

import sys

# `python -c` looks for modules in the current folder first, and a model's folder is no place to take code from.
sys.path = [folder for folder in sys.path if folder]

import io
import os
import types
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

reader, writer = open(3, "rb", closefd=False), open(3, "wb", closefd=False)


def receive() -> bytes:
    header = reader.read(8)
    if not header:
        sys.exit()
    return reader.read(int.from_bytes(header, "little"))


def receive_names() -> list[str]:
    return [os.fsdecode(receive()) for _ in range(int(receive()))]


def send(message: bytes) -> None:
    writer.write(len(message).to_bytes(8, "little"))
    writer.write(message)
    writer.flush()


def decode(message: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(message))
    return array.astype(object) if array.dtype.kind == "S" else array


def encode(value: Any) -> bytes:
    array = np.asarray(value)
    if array.dtype.names:  # quantised
        array = array.view(array.dtype[0].base)
    elif array.dtype == object:
        array = array.astype("S")
    elif array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


class Runner(Protocol):
    def run(self, feeds: dict[str, np.ndarray], fetches: list[str], starts_afresh: bool) -> dict[str, Any]:
        """The fetched tensors by name. It may leave out inner ones that the runtime does not keep."""


def serve(version: str, open_model: Callable[[bytes, list[str], list[str], list[str]], Runner]) -> None:
    """Answers `python_reference`. `open_model` takes the file, the settings, and the names of all feeds and fetches."""
    send(version.encode())
    content, settings, feeds, fetches = receive(), receive_names(), receive_names(), receive_names()
    try:
        runner = open_model(content, settings, feeds, fetches)
        send(b"")
        while True:
            starts_afresh, wanted = receive() == b"1", fetches[: int(receive())]
            values = runner.run({name: decode(receive()) for name in feeds}, wanted, starts_afresh)
            for message in [b"", *(encode(values[name]) if name in values else b"" for name in wanted)]:
                send(message)
    except Exception as error:
        send(f"{type(error).__name__}: {error}".encode(errors="replace"))


def run_script(script: str) -> None:
    """Runs a runtime's script, which imports this one as `python_peer`."""
    module = sys.modules["python_peer"] = types.ModuleType("python_peer")
    vars(module).update(globals())
    exec(script, {"__name__": "__main__"})


if __name__ == "__main__":
    run_script(sys.argv[1])
