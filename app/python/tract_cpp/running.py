"""Running a model on whole inputs, or on a live signal."""

import os
from dataclasses import dataclass, field

import tract_cpp._native as _native
from tract_cpp._arrays import Inputs, Outputs, by_name
from tract_cpp._source import Source
from tract_cpp.errors import UsageError
from tract_cpp.results import TensorInfo


@dataclass(frozen=True)
class State:
    """A copy of what a model or a stream keeps between calls. It can be pickled."""

    _tensors: _native.State = field(repr=False)
    _owner: str = field(repr=False)

    def arrays(self) -> Outputs:
        """Copies of its tensors, by name."""
        return {name: array for name, (_, array) in self._tensors.typed_arrays().items()}

    def _for(self, owner: str) -> _native.State:
        if owner != self._owner:
            raise UsageError("the state is that of another model or kind of run")
        return self._tensors


class Context:
    """Runs a model, with variables of its own. `Model.start` makes one.

    Attributes:
        inputs, outputs: Their names, types and shapes.
    """

    def __init__(self, model: _native.Model, source: Source) -> None:
        self.inputs: list[TensorInfo] = model.inputs()
        self.outputs: list[TensorInfo] = model.outputs()
        self._contexts = model.start()
        self._source = source

    def run(self, inputs: Inputs) -> Outputs:
        """Gives new arrays for the outputs, by name.

        `inputs` is a dict by signature key or tensor name, or just the value if the model has one input. A contiguous
        array of the input's type is read where it lies, and must not change during the call. Other values are
        converted, and refused if a whole number would change.

        The GIL is released. Calls from several threads run at once, unless the model has state: then they take turns.
        """
        return self._contexts.run(inputs if type(inputs) is dict else by_name(inputs, self.inputs))

    def freeze(self) -> State:
        """Copies the variables that the model has assigned, and how far its random ops have drawn."""
        return State(self._contexts.freeze(), self._source.digest)

    def thaw(self, state: State) -> None:
        """Goes on from a state that `freeze` gave, here or in any other context or copy of the model."""
        self._contexts.thaw(state._for(self._source.digest))

    def reset(self) -> None:
        """Gives the variables their first values again."""
        self._contexts.thaw(_native.State())


class Stream:
    """One live signal. `Model.stream` makes one.

    Attributes:
        latency: The frames that go in before the first one comes out.
    """

    def __init__(self, model: _native.PulsedModel, inputs: list[TensorInfo], source: Source) -> None:
        self.latency: int = model.latency()
        self._stream = _native.Stream(model)
        self._inputs = inputs
        self._source = source

    def push(self, chunks: Inputs) -> Outputs:
        """Takes each input's next frames, however many, and gives each output's frames that are now ready."""
        return self._stream.push(chunks if type(chunks) is dict else by_name(chunks, self._inputs))

    def flush(self) -> Outputs:
        """Ends the signal, and gives the rest of each output."""
        return self._stream.flush()

    def freeze(self) -> State:
        """Copies all that is needed to go on from here."""
        return State(self._stream.freeze(), f"stream of {self._source.digest}")

    def thaw(self, state: State) -> None:
        """Goes on from a state that `freeze` gave, in any stream of the same model."""
        self._stream.thaw(state._for(f"stream of {self._source.digest}"))

    def save_state(self, path: str | os.PathLike[str]) -> None:
        """Writes the state as `tract run --save-state` does, in a file that later releases can read."""
        self._stream.save_state(path)

    def load_state(self, path: str | os.PathLike[str]) -> None:
        """Goes on from such a file. That of another model, or of other weights, is refused."""
        self._stream.load_state(path)
