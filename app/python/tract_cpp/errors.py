"""The exceptions that tract raises."""

from collections.abc import Sequence


class Error(RuntimeError):
    """A model or an input cannot be read, analysed or run.

    Attributes:
        message: The cause and its place, on one line.
        hint: What to do about it, if tract can tell.
        node, op: The model's node that is at fault and its op, if there is one.
        details: Lines that trace the cause.
    """

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        node: str | None = None,
        op: str | None = None,
        details: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.node = node
        self.op = op
        self.details = list(details)

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.details, *([f"hint: {self.hint}"] if self.hint else [])])


class UsageError(Error, ValueError):
    """The caller asked for something that makes no sense, such as a tensor that the model does not have."""
