"""For tests, in pytest or any other framework."""

from typing import Any

from tract_cpp._arrays import Inputs
from tract_cpp.model import FilePath, Model, Reference, load
from tract_cpp.results import Verdict


def assert_agree(
    model: Model | FilePath,
    reference: "Reference | None" = None,
    inputs: Inputs | FilePath | None = None,
    **options: Any,
) -> Verdict:
    """Raises an AssertionError, which says what differs and where that starts, unless a model agrees with a reference.

    The arguments are those of `Model.compare`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = (model if isinstance(model, Model) else load(model)).compare(reference, inputs, **options)
    if not verdict:
        raise AssertionError(str(verdict))
    return verdict
