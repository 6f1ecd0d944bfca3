"""Runs, streams, times, checks and exports models on the CPU.

model = tract_cpp.load("digits.pb")
probabilities = model.run({"image": pixels})["probabilities"]
"""

import tract_cpp._native as _native
from tract_cpp.errors import Error, UsageError
from tract_cpp.model import Model, load
from tract_cpp.results import Difference, Export, Sample, Step, TensorInfo, Timing, Verdict
from tract_cpp.running import Context, State, Stream
from tract_cpp.testing import assert_agree

__version__: str = _native.version

__all__ = [
    "Context",
    "Difference",
    "Error",
    "Export",
    "Model",
    "Sample",
    "State",
    "Step",
    "Stream",
    "TensorInfo",
    "Timing",
    "UsageError",
    "Verdict",
    "assert_agree",
    "load",
]
