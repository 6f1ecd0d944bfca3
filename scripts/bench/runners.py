"""Starts and times the runtimes of a race, each on one case."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from case import Case
from program import bench, cores, ms_beyond, pinned


class LeftOut(Exception):
    """The runtime fails on the case, or answers wrongly."""


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["it crashed"])[-1][:200]


class PeerProcess:
    """Keeps the model open for all the rounds, and is stopped between them, so that its idle threads cannot spin."""

    def __init__(self, peer: str, case: Case, converted: Path, threads: int, first_core: int | None = None) -> None:
        """It opens the model in the background: on `first_core`, if there is one, or else where it will be timed."""
        self.threads = threads
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        place = pinned(threads) if first_core is None else ["taskset", "-c", str(first_core)]
        script = map(str, [sys.executable, Path(__file__).with_name("peer.py"), peer, case.folder, converted, threads])
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*place, *script], stdin=pipe, stdout=pipe, stderr=self.log, text=True)

    def reply(self) -> dict[str, Any]:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            self.process.send_signal(signal.SIGSTOP)
            return json.loads(line)
        self.log.seek(0)
        raise LeftOut(last_line(self.log.read()))

    def time(self, seconds: float) -> dict[str, float]:
        if self.threads == 1:
            for task in Path(f"/proc/{self.process.pid}/task").iterdir():
                os.sched_setaffinity(int(task.name), cores(1))
        print(seconds, file=self.process.stdin, flush=True)
        self.process.send_signal(signal.SIGCONT)
        return self.reply()

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.log.close()


class Tract:
    def __init__(self, program: str, case: Case, threads: int, precision: str) -> None:
        self.case = case
        self.precision = precision
        self.program = [*pinned(threads), program]
        self.model: list[str | Path] = [*self.program, case.model, "--threads", str(threads)]
        self.model += ["--input-from-npz", case.folder / "inputs.npz"]
        self.model += [word for name in case.arrays("inputs") for word in ("--input-node", name)]
        self.model += [word for name in case.arrays("expected") for word in ("--output-node", name)]
        if case.signature:
            self.model += ["--signature", case.signature]
        if precision != "f32":
            self.model += ["--precision", precision]

    def error(self) -> float:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "outputs.npz")
            command: list[str | Path] = [*self.model, "run", "-q", "--save-outputs-npz", saved]
            if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
                raise LeftOut(done.stderr.strip().partition("\n")[0] or "it crashed")
            with np.load(saved) as arrays:
                outputs = [arrays[name] for name in self.case.arrays("expected")]
        if self.precision == "f32" and not self.case.admits(outputs):
            raise LeftOut("its answer is wrong")
        return self.case.error(outputs)

    def time(self, seconds: float) -> dict[str, float]:
        return bench(self.model, seconds)

    def first_ms(self) -> float:
        """It leaves out the program's own start-up, as a peer's leaves out its import."""
        return max(ms_beyond([*self.model, "run", "-q"], [*self.program, "--version"]), 0.1)
