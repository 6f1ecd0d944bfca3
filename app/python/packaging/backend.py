"""Builds with scikit-build-core, and then has auditwheel put the shared libraries into the wheel."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), "auditwheel>=6.4", "patchelf>=0.17"]


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryDirectory(dir=wheel_directory) as repaired:
        try:
            wheel = Path(plain, build.build_wheel(plain, config_settings, metadata_directory))
        except SystemExit:
            packages = " ".join(Path("scripts/packages.txt").read_text().split())
            print(f"\nIf a library is missing, on Debian or Ubuntu: sudo apt-get install {packages}", file=sys.stderr)
            raise
        subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, wheel], check=True)
        (result,) = Path(repaired).glob("*.whl")
        return result.replace(Path(wheel_directory, result.name)).name
