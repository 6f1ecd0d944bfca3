"""Loading a model, and all that can be done with one."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import tract_cpp._native as _native
from tract_cpp import _page
from tract_cpp._arrays import Inputs, by_name
from tract_cpp._source import Place, Source, SourceOnDisk
from tract_cpp.errors import UsageError
from tract_cpp.results import Export, Step, Timing, Verdict
from tract_cpp.running import Context, Stream

FilePath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Reference: TypeAlias = "Model | Mapping[str, ArrayLike] | FilePath"

# The keywords of `load` that a model keeps when it is the reference of another.
_OWN_KEYWORDS = {"signature", "function", "tags", "offered", "threads", "max_memory", "loop_limit"}


def load(
    model: FilePath | bytes,
    *,
    signature: str | None = None,
    function: str | None = None,
    tags: Names = (),
    checkpoint: FilePath | None = None,
    inputs: Names = (),
    outputs: Names = (),
    offered: Names = (),
    shapes: Mapping[str, str | Sequence[int | str | None]] | None = None,
    sizes: Mapping[str, int] | None = None,
    fix: Mapping[str, ArrayLike] | None = None,
    precision: Literal["f32", "int16", "int8"] = "f32",
    keep_f32: Names = (),
    threads: int | None = 1,
    stage: str | None = None,
    isa: str | None = None,
    max_memory: int | None = None,
    loop_limit: int | None = None,
    op_seed: int | None = None,
) -> "Model":
    """Opens a model of any format, from a file, a folder or the bytes of a file.

    Args:
        signature, function, tags: What to take from a file that holds several graphs.
        checkpoint: The prefix of a checkpoint to take the variables from.
        inputs, outputs: Tensors at which to cut the graph.
        offered: Optional inputs that you may give values to. The others are replaced by their defaults.
        shapes: By input, dims that are sizes, symbols or None: `{"x": ["N", 28, 28, 1]}`. Or text, which may end with
            a type: `{"x": "1,S,20,f32"}`.
        sizes: Sizes for symbols: `{"N": 8}`.
        fix: Tensors to make constant: `{"is_training": False}`.
        precision: The arithmetic of products with constant weights.
        keep_f32: Globs of the nodes that `precision` leaves alone.
        threads: Of one run. None takes all the cores that the process may use.
        stage: How far to optimise. "type" evaluates each op plainly.
        isa: The widest instruction set to use: "avx512", "avx2", "neon" or "baseline".
        max_memory: A bound on the bytes that the model's tensors hold.
        loop_limit: The most iterations of a while loop.
        op_seed: The seed of random ops that have none.
    """
    options = {
        "signature": signature,
        "function": function,
        "tags": ",".join(_listed(tags)) or None,
        "inputs": _listed(inputs),
        "outputs": _listed(outputs),
        "offered": _listed(offered),
        "shapes": {name: _dims_text(dims) for name, dims in (shapes or {}).items()},
        "sizes": dict(sizes or {}),
        "fix": {name: ",".join(map(str, np.ravel(value))) for name, value in (fix or {}).items()},
        "precision": precision,
        "keep_f32": _listed(keep_f32),
        "threads": threads,
        "stage": stage,
        "isa": isa,
        "max_memory": max_memory,
        "loop_limit": loop_limit,
        "op_seed": op_seed,
    }
    if isinstance(model, bytes):
        if checkpoint is not None:
            raise UsageError("a checkpoint needs a model that is given by its path")
        return _load_source(Source(Place(Path("model")), {Path("model"): model}), options, "<bytes>")
    place = Place(Path(model), None if checkpoint is None else Path(checkpoint))
    loaded = _native.Model(place.model, _native_options(options, place))
    return Model(loaded, SourceOnDisk(place, loaded.files, loaded.first_file), options, os.fspath(model))


class Model(Context):
    """A loaded model. `load` makes one.

    It can be used from any threads, and after `fork`. A pickle holds the model's files, options and state, so it also
    opens where those files cannot be seen. In a notebook, a model shows its graph.
    """

    def __init__(self, loaded: _native.Model, source: Source, options: dict[str, Any], name: str) -> None:
        super().__init__(loaded, source)
        self._loaded = loaded
        self._options = options
        self._name = name
        self._pulsed: dict[tuple[int, str], _native.PulsedModel] = {}

    @property
    def precision(self) -> str:
        """As given to `load`."""
        return str(self._options["precision"])

    @property
    def has_state(self) -> bool:
        """Whether a run can change what the next one gives: the model assigns variables or draws random numbers."""
        return self._loaded.has_state()

    def start(self) -> Context:
        """Gives a context that shares the model's weights, and whose variables have their first values."""
        return Context(self._loaded, self._source)

    def stream(self, pulse: int, symbol: str = "S") -> Stream:
        """Starts a stream, which computes `pulse` frames at a time along the inputs' axis that has that symbol.

        Mark the axis when you load the model: `load(path, shapes={"audio": [1, "S", 40]})`. Streams with the same
        pulse share their weights.
        """
        if (pulse, symbol) not in self._pulsed:
            with self._opened(pulse, symbol) as opened:
                self._pulsed[pulse, symbol] = _native.PulsedModel(*opened)
        return Stream(self._pulsed[pulse, symbol], self.inputs, self._source)

    def bench(
        self,
        inputs: Inputs | FilePath | None = None,
        *,
        seconds: float = 1.0,
        pulse: int | None = None,
        symbol: str = "S",
    ) -> Timing:
        """Warms up, and times runs or pulses for about that long. Python's own time is not included.

        `inputs` are as for `run`, or an .npz file. By default they are drawn at random.
        """
        with self._opened(pulse, symbol) as opened, self._values(inputs) as values:
            return _native.bench(*opened, values, _positive(seconds))

    def profile(
        self,
        inputs: Inputs | FilePath | None = None,
        *,
        seconds: float = 1.0,
        pulse: int | None = None,
        symbol: str = "S",
    ) -> list[Step]:
        """As `bench`, but gives the time of each step, in the order in which they run."""
        with self._opened(pulse, symbol) as opened, self._values(inputs) as values:
            return _native.profile(*opened, values, _positive(seconds))

    def compare(
        self,
        reference: "Reference | None" = None,
        inputs: Inputs | FilePath | None = None,
        *,
        runtime: bool | FilePath = False,
        pulse: int | None = None,
        symbol: str = "S",
        seed: int | None = None,
        atol: float | None = None,
        rtol: float | None = None,
    ) -> Verdict:
        """Compares the model, from its first state, with a reference, and finds where they diverge.

        Args:
            reference: Another model or its path; or expected tensors, as a dict by name, an .npz file or a folder of
                such files, which may hold the inputs too. By default it is the model's own plain evaluation in f32,
                or with a `pulse`, its run over the whole signal.
            inputs: As for `run`, or an .npz file or a folder of them. By default they are drawn at random, unless the
                reference is expected tensors.
            runtime: Compare with the format's own runtime, such as TensorFlow. True takes it from this Python, and a
                path from that one.
            pulse, symbol: Run the model as a stream.
            seed: Of the drawn inputs.
            atol, rtol: An element passes if |got - want| <= atol + rtol * |want|. By default they follow from the
                reference, and allow for rounding noise that is measured.
        """
        with ExitStack() as files:
            native_reference = self._reference(reference, runtime, pulse, files)
            draws = inputs is None and not _is_expected_tensors(reference)
            values = files.enter_context(self._values(inputs, draws, seed))
            path, options = files.enter_context(self._opened(pulse, symbol))
            return _native.compare(path, options, native_reference, values, _tolerance(atol, rtol))

    def export(
        self,
        path: FilePath,
        inputs: Inputs | FilePath | None = None,
        *,
        atol: float | None = None,
        rtol: float | None = None,
        require_verification: bool = True,
    ) -> Export:
        """Writes the simplified model as a frozen TensorFlow graph, in text if the path ends with .pbtxt.

        The new graph is first loaded and compared with the model on `inputs`, which are drawn by default. If the two
        differ, that is an Error and nothing is written. So it is if they cannot be compared, unless
        `require_verification` is False. The graph has the file's own types and weights, whatever the precision and
        the runs so far.
        """
        if self._source.reads(path):
            raise UsageError(f"'{os.fspath(path)}' is one of the model's own files", "export to another path")
        with self._opened() as opened, self._values(inputs) as values:
            return _native.export(*opened, path, values, _tolerance(atol, rtol), require_verification)

    def html(self) -> str:
        """The interactive page of the graph, as `tract dump --html` writes it. It needs Graphviz."""
        with self._source.opened() as place:
            return _page.page(place, self._options)

    def _repr_html_(self) -> str:
        with self._source.opened() as place:
            return _page.notebook_cell(place, self._options)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, tensors)) for tensors in (self.inputs, self.outputs))
        return f"<tract_cpp.Model {self._name!r} ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        return _load_source, (self._source.in_memory(), self._options, self._name, self._contexts.freeze())

    @contextmanager
    def _opened(self, pulse: int | None = None, symbol: str = "S") -> Iterator[tuple[Path, _native.Options]]:
        with self._source.opened() as place:
            yield place.model, _native_options(self._options, place, pulse, symbol)

    @contextmanager
    def _values(
        self, inputs: Inputs | FilePath | None, draws: bool = False, seed: int | None = None
    ) -> Iterator[_native.Values]:
        if inputs is None or isinstance(inputs, str | os.PathLike):
            yield _native.Values(inputs, draws, seed)
        else:
            with _as_npz(by_name(inputs, self.inputs), "inputs") as file:
                yield _native.Values(file, draws, seed)

    def _reference(
        self, reference: "Reference | None", runtime: bool | FilePath, pulse: int | None, files: ExitStack
    ) -> _native.Reference:
        if runtime:
            if reference is not None:
                raise UsageError("give a reference or a runtime, but not both")
            return _native.Reference.runtime(sys.executable if runtime is True else runtime)
        if reference is None:
            if pulse is None and self._options["stage"] in ("load", "analyse", "analyze", "type"):
                raise UsageError("the model runs plainly, so it would be compared with itself", "give a reference")
            return _native.Reference.stage("type") if pulse is None else _native.Reference.whole_run()
        if isinstance(reference, Model):
            self._require_same_description(reference)
            return _native.Reference.model(*files.enter_context(reference._opened()))
        if isinstance(reference, Mapping):
            return _native.Reference.stored(files.enter_context(_as_npz(reference, "expected")))
        if not isinstance(reference, str | os.PathLike):
            raise UsageError(
                f"a reference is a model, a dict of arrays or a path, and not a {type(reference).__name__}"
            )
        return (_native.Reference.stored if _is_expected_tensors(reference) else _native.Reference.model_file)(
            reference
        )

    def _require_same_description(self, reference: "Model") -> None:
        """The library cuts and describes a reference as it does the model, so its own options would go unheeded."""
        for keyword, value in reference._options.items():
            if keyword not in _OWN_KEYWORDS and value not in (None, [], {}, "f32", self._options[keyword]):
                raise UsageError(
                    f"the reference was loaded with {keyword}={value!r}, and a comparison takes that from the model",
                    "swap the two, or give the reference's outputs as a dict",
                )


def _load_source(source: Source, options: dict[str, Any], name: str, state: _native.State | None = None) -> Model:
    with source.opened() as place:
        model = Model(_native.Model(place.model, _native_options(options, place)), source, options, name)
    if state is not None:
        model._contexts.thaw(state)
    return model


def _native_options(
    options: dict[str, Any], place: Place, pulse: int | None = None, symbol: str = "S"
) -> _native.Options:
    return _native.Options({**options, "checkpoint": place.checkpoint, "pulse": pulse, "symbol": symbol})


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _dims_text(dims: str | Sequence[int | str | None]) -> str:
    return dims if isinstance(dims, str) else ",".join("_" if dim is None else str(dim) for dim in dims)


def _positive(seconds: float) -> float:
    if not 0 < seconds < float("inf"):
        raise UsageError(f"seconds must be above 0, and is {seconds}")
    return seconds


def _tolerance(atol: float | None, rtol: float | None) -> _native.Tolerance:
    if not all(bound is None or 0 <= bound < float("inf") for bound in (atol, rtol)):
        raise UsageError("atol and rtol must be finite, and not negative")
    tolerance = _native.Tolerance()
    tolerance.atol, tolerance.rtol = atol, rtol
    return tolerance


def _is_expected_tensors(reference: "Reference | None") -> bool:
    if isinstance(reference, str | os.PathLike):
        path = Path(reference)
        return path.suffix == ".npz" or (any(path.glob("*.npz")) and not any(path.glob("saved_model.pb*")))
    return isinstance(reference, Mapping)


@contextmanager
def _as_npz(arrays: Mapping[str, Any], stem: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tract-") as folder:
        file = Path(folder, f"{stem}.npz")
        _native.write_npz(file, dict(arrays))
        yield file
