"""Runs and times the tract program."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


def cores(threads: int) -> list[int]:
    return sorted(os.sched_getaffinity(0))[-threads:]


def pinned(threads: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores(threads)))]


def whole_process_ms(command: Command) -> float:
    start = time.perf_counter()
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"tract fails or answers wrongly: {shlex.join(map(str, command))}")
    return (time.perf_counter() - start) * 1e3


def ms_beyond(command: Command, idle: Command) -> float:
    """The median over pairs of runs: a difference of two best times would mostly be noise on a small model."""
    differences: list[float] = []
    end = time.perf_counter() + 0.5
    while time.perf_counter() < end or len(differences) < 3:
        differences.append(whole_process_ms(command) - whole_process_ms(idle))
    return statistics.median(differences)


def bench(model: Command, seconds: float) -> dict[str, float]:
    """`model` is a command line up to the subcommand."""
    start = time.perf_counter()
    report = json.loads(subprocess.check_output([*model, "bench", "--json", "--max-time", str(round(seconds * 1e3))]))
    if report["iterations"] * report["latency_ms"]["mean"] > (time.perf_counter() - start) * 1e3:
        sys.exit(f"bench reports more time than the process took: {shlex.join(map(str, model))}")
    return {"median_ms": report["latency_ms"]["median"], "added_mib": report["peak_rss_mib"]}


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows))


def three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
