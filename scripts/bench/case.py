"""A benchmark case: a folder with case.json, a frozen graph, inputs.npz and TensorFlow's answers in expected.npz."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np


class Case:
    def __init__(self, folder: Path) -> None:
        described = json.loads((folder / "case.json").read_text())
        self.folder = folder
        self.name = folder.resolve().name
        self.suite = folder.resolve().parent.name
        self.model: Path = folder / described["model"]
        self.rtol: float = described["rtol"]
        self.atol: float = described["atol"]
        self.signature: str | None = described.get("signature")
        # A quantised output may be that far off.
        self.slack = {
            name: (described["steps"] + 0.01) * size for name, size in described.get("step_sizes", {}).items()
        }

    def arrays(self, which: str) -> dict[str, np.ndarray]:
        """The "inputs" or the "expected" outputs, by tensor name."""
        return dict(np.load(self.folder / f"{which}.npz"))

    def is_frozen(self) -> bool:
        return self.model.suffix in (".pb", ".pbtxt") and self.model.stem != "saved_model"

    def admits(self, outputs: Sequence[np.ndarray]) -> bool:
        return all(
            got.size == want.size
            and np.allclose(got.ravel(), want.ravel(), self.rtol, self.slack.get(name, self.atol), equal_nan=True)
            for got, (name, want) in zip(outputs, self.arrays("expected").items(), strict=True)
        )

    def error(self, outputs: Sequence[np.ndarray]) -> float:
        """The RMS of the error, relative to that of the expected output, in the output where it is largest."""
        errors = []
        for got, want in zip(outputs, self.arrays("expected").values(), strict=True):
            exact = want.ravel().astype(np.float64)
            errors.append(np.linalg.norm(got.ravel() - exact) / (np.linalg.norm(exact) or 1))
        return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))

    def converted_folder(self, root: Path) -> Path:
        """Its name holds a digest, so that a changed case is converted again."""
        with self.model.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        for which in ("inputs", "expected"):
            digest.update(repr([(key, array.shape) for key, array in self.arrays(which).items()]).encode())
        return root / f"{self.name}-{digest.hexdigest()[:8]}"


def is_settled(converted: Path) -> bool:
    """Whether that file has been written, or its conversion has failed."""
    return converted.exists() or converted.with_name(f"{converted.name}.failed").exists()


def end_names(kind: str, count: int) -> list[str]:
    """What the converted models call their inputs or outputs, in the order of the case's arrays."""
    return [f"race_{kind}_{number}:0" for number in range(count)]
