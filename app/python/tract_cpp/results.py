"""What tract reports, as plain values that can be printed, compared and pickled. Times are in seconds."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. What is not known before a run is None.

    Attributes:
        type: tract's name for the type of its elements, such as "f32", "bf16" or "string".
        dtype: The type of the array that holds it.
        shape: Each dim is a size, an expression over symbols such as "N" or "(S-2)/2", or None.
    """

    name: str
    type: str | None
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None

    def __str__(self) -> str:
        dims = "..." if self.shape is None else ",".join("?" if dim is None else str(dim) for dim in self.shape)
        return f"{self.name}: {self.type or '?'}[{dims}]"


@dataclass(frozen=True)
class Difference:
    """How a tensor compares with its reference."""

    name: str
    holds: bool
    elements: int
    elements_off: int
    max_absolute_error: float
    max_relative_error: float


@dataclass(frozen=True)
class Sample:
    """What a comparison found on one set of inputs.

    Attributes:
        name: The sample's file in a data set, and otherwise empty.
        first_divergence: The first tensor that is off, where the reference has inner tensors to tell by.
    """

    name: str
    outputs: list[Difference]
    first_divergence: Difference | None
    failures: list[str]


@dataclass(frozen=True)
class Verdict:
    """The result of `Model.compare`. It is true if the model agrees with the reference.

    Attributes:
        notes: Which inputs were drawn or defaulted, and which symbols were bound.
        op_seed: What unseeded random ops drew from, if any did.
    """

    reference: str
    samples: list[Sample]
    failures: list[str]
    notes: list[str]
    op_seed: int | None

    @property
    def holds(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        heading = f"the model {'agrees with' if self.holds else 'differs from'} {self.reference}"
        seed = [] if self.op_seed is None else [f"random ops drew with op_seed={self.op_seed}"]
        return "\n  ".join([heading, *self.failures, *self.notes, *seed])


@dataclass(frozen=True)
class Export:
    """The result of `Model.export`: the new graph's inputs and outputs, and how its outputs differ from the model's."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    nodes_before: int
    nodes_after: int
    is_verified: bool
    differences: list[Difference]
    notes: list[str]


@dataclass(frozen=True)
class Timing:
    """The result of `Model.bench`: the times of a run or pulse once warm, of the load and of the first run."""

    median: float
    mean: float
    min: float
    p90: float
    p99: float
    max: float
    stddev: float
    iterations: int
    load: float
    first_run: float
    inputs: list[TensorInfo]
    notes: list[str]


@dataclass(frozen=True)
class Step:
    """A fused op in `Model.profile`, under the name of a node whose work it does. The figures are for one run."""

    name: str
    op: str
    seconds: float
    calls: float
    multiply_adds: float
