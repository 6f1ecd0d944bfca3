"""The graph page, which the command line draws."""

import html
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tract_cpp._source import Place
from tract_cpp.errors import Error

PROGRAM = Path(__file__).parent / "bin" / "tract"


def page(place: Place, options: dict[str, Any]) -> str:
    with tempfile.TemporaryDirectory(prefix="tract-") as folder:
        file = Path(folder, "graph.html")
        _dump(place, options, "--quiet", "--html", str(file))
        return file.read_text(encoding="utf-8")


def notebook_cell(place: Place, options: dict[str, Any]) -> str:
    """The page in a frame of its own; or, without Graphviz, the graph as text."""
    try:
        source = html.escape(page(place, options))
    except Error as error:
        return f"<pre>{html.escape(_dump(place, options))}\n{html.escape(str(error))}</pre>"
    return f'<iframe sandbox="allow-scripts" style="width:100%;height:36em;border:0" srcdoc="{source}"></iframe>'


def _dump(place: Place, options: dict[str, Any], *flags: str) -> str:
    values = {
        "--signature": [options["signature"]],
        "--function": [options["function"]],
        "--tags": [options["tags"]],
        "--checkpoint": [place.checkpoint],
        "--input-node": options["inputs"],
        "--output-node": options["outputs"],
        "--input": [f"{name}:{dims}" for name, dims in options["shapes"].items()],
        "--fix": [f"{name}={value}" for name, value in options["fix"].items()],
        "--set": [f"{symbol}={size}" for symbol, size in options["sizes"].items()],
    }
    choices = [f"{flag}={value}" for flag in values for value in values[flag] if value is not None]
    command = [str(PROGRAM), str(place.model), "dump", "--color=never", *choices, *flags]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        raise Error(done.stderr.strip().removeprefix("error: "))
    return done.stdout
