"""Where a model came from, so that it can be opened again: here, or in a process that cannot see its files."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tract_cpp.errors import Error


@dataclass(frozen=True)
class Place:
    """The paths by which a model is opened."""

    model: Path
    checkpoint: Path | None = None

    def moved(self, move: Callable[[Path], Path]) -> "Place":
        return Place(move(self.model), self.checkpoint and move(self.checkpoint))


class Source:
    """A model's files in memory, by relative path. The first is the one that holds the graph."""

    def __init__(self, place: Place, contents: dict[Path, bytes]) -> None:
        self._place = place
        self._contents = contents

    def in_memory(self) -> "Source":
        return self

    def reads(self, path: str | os.PathLike[str]) -> bool:
        return False

    @contextmanager
    def opened(self) -> Iterator[Place]:
        with tempfile.TemporaryDirectory(prefix="tract-") as folder:
            for name, content in self._contents.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            yield self._place.moved(Path(folder).joinpath)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._graph_bytes()).hexdigest()

    def _graph_bytes(self) -> bytes:
        return next(iter(self._contents.values()))


class SourceOnDisk(Source):
    """A model's files where they were loaded from. What is made from them is never made from a later version."""

    def __init__(self, place: Place, files: list[Path], graph_bytes: Callable[[], bytes]) -> None:
        super().__init__(place.moved(_absolute), {})
        self._stamps = {file: _stamp(file) for file in map(_absolute, files)}
        self._loaded_bytes = graph_bytes

    def in_memory(self) -> Source:
        first, *others = self._stamps
        contents = {file: self._read_unchanged(file) for file in others}
        place = self._place
        if others and first.is_symlink() and not any(file.is_relative_to(first.parent) for file in others):
            first = first.resolve()  # a lone link, whose other files lie beside its target
            place = replace(place, model=first)
        contents = {first: self._graph_bytes(), **contents}
        paths = [*contents, *([place.checkpoint] if place.checkpoint else [])]
        root = os.path.commonpath([place.model.parent, *(path.parent for path in paths)])
        return Source(
            place.moved(lambda path: path.relative_to(root)),
            {file.relative_to(root): content for file, content in contents.items()},
        )

    def reads(self, path: str | os.PathLike[str]) -> bool:
        return os.path.exists(path) and any(file.exists() and file.samefile(path) for file in self._stamps)

    @contextmanager
    def opened(self) -> Iterator[Place]:
        if all(map(self._is_unchanged, self._stamps)):
            yield self._place
        else:
            with self.in_memory().opened() as place:
                yield place

    def _graph_bytes(self) -> bytes:
        return self._loaded_bytes()

    def _is_unchanged(self, file: Path) -> bool:
        return self._stamps[file] is not None and self._stamps[file] == _stamp(file)

    def _read_unchanged(self, file: Path) -> bytes:
        if self._is_unchanged(file):
            content = file.read_bytes()
            if self._is_unchanged(file):
                return content
        raise Error(f"'{file}' has changed or gone since the model was loaded", "load the model again")


def _absolute(path: Path) -> Path:
    """Links after the last `..` are kept, since they make the layout by which a model's files find each other."""
    parts = path.absolute().parts
    start = max((position + 1 for position, part in enumerate(parts) if part == ".."), default=1)
    return Path(*parts[:start]).resolve().joinpath(*parts[start:])


def _stamp(file: Path) -> tuple[int, ...] | None:
    """None for what cannot be read again, such as a pipe."""
    try:
        status = file.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None
