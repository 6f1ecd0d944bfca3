#!/usr/bin/env python3
"""Prints the CPU time and peak memory of every command as a model grows tenfold. Needs GNU time, but no TensorFlow."""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from graphs import FORMS, Graph, residual_network
from program import markdown_table, three_digits

# In this order, since some read what an earlier one wrote.
COMMANDS = {
    "dump": "dump",
    "dump --cost": "dump --cost",
    "dump --json": "dump --json",
    "dump --dot": "dump -q --dot graph.dot",
    "dump --html": "dump -q --html page.html",
    "dump -O": "dump -O --set x_0=32",
    "analyse": "analyse",
    "optimize": "optimize -o small.pb",
    "run": "run -R --set x_0=32",
    "run --pulse": "run -R --set x_0=32 --pulse x_0=8",
    "bench": "bench --set x_0=32 --max-loops 5",
    "compare --stage": "compare --stage type -R --set x_0=32 --approx very --save-reference reference.npz",
    "compare --npz": "compare --npz reference.npz --approx very",
    "compare --model": "compare --model small.pb -R --set x_0=32",
}
FORM_COMMANDS = ("dump", "analyse", "optimize", "run", "compare --stage")


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{three_digits(self.seconds * 1e3)} ms, {self.mib:.0f} MiB"


def measure(tract: Path, model: Path, command: str) -> Usage:
    # A child's own peak would start from this interpreter's, so a small program stands between them.
    words = ["time", "-f", "%M", str(tract), model.name, *COMMANDS[command].split(), "--threads", "1"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(words, cwd=model.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"{command} fails on {model.parent.name}: {done.stderr.decode()}")
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Usage(seconds, int(done.stderr.split()[-1]) / 1024)


def best_of(runs: int, tract: Path, model: Path, command: str) -> Usage:
    return min(measure(tract, model, command) for _ in range(runs))


def written(graph: Graph, folder: Path) -> Path:
    folder.mkdir()
    graph.write(folder / "model.pb")
    return folder / "model.pb"


def command_table(tract: Path, scratch: Path, runs: int) -> str:
    header, models = ["Command"], []
    for blocks, channels in ((100, 64), (1000, 20), (100, 204)):
        graph = residual_network(blocks, channels)
        models.append(written(graph, scratch / f"{blocks}x{channels}"))
        header.append(f"{len(graph.nodes):,} nodes, {models[-1].stat().st_size / 2**20:.0f} MiB")
    rows = [[f"`{name}`", *(str(best_of(runs, tract, model, name)) for model in models)] for name in COMMANDS]
    return markdown_table(header, rows)


def form_table(tract: Path, scratch: Path, runs: int, nodes: int) -> str:
    rows = []
    for form in FORMS:
        times = []
        for size in (nodes, 10 * nodes):
            form(graph := Graph(), size)
            model = written(graph, scratch / f"{form.__name__}-{size}")
            times.append([best_of(runs, tract, model, name).seconds for name in FORM_COMMANDS])
        cells = (f"{large:.2f} s, {large / small:.0f}×" for small, large in zip(*times, strict=True))
        rows.append([str(form.__doc__), *cells])
    return markdown_table([f"{10 * nodes:,} nodes, against {nodes:,}", *(f"`{name}`" for name in FORM_COMMANDS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", type=Path, help="the program to time")
    parser.add_argument("--runs", type=int, default=2, help="of each command; the quickest counts")
    parser.add_argument("--forms", type=int, metavar="NODES", help="time graphs of awkward forms, from that size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        common = options.tract.resolve(), Path(scratch), options.runs
        print(form_table(*common, options.forms) if options.forms else command_table(*common))


if __name__ == "__main__":
    main()
