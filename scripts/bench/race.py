"""Races tract against its peers on cases that hold a frozen graph, and prints Markdown tables.

Runs are pinned and alternate between the runtimes; each figure is the best of the rounds. A peer that fails on a
case, or answers wrongly in f32, is left out of it, and one that ran on no case is named as not measured. A case's
suite is the folder that holds it.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

from case import Case, is_settled
from peer import HIDER_VARIABLE, NO_TELEMETRY, PEERS
from program import three_digits
from results import FIRST_RESULT, LATENCY, TRACTS, Figures, Match, Results, Row, report
from runners import LeftOut, PeerProcess, Tract, last_line

# A peer this far behind the best of its precision gets no further round.
HOPELESS = 1.5
# The same for the first result, as judged from opening the models side by side.
HOPELESS_OPENING = 3.0
# The peers that have a setting for AVX2. It misses some of their kernels, so AVX-512 is also hidden from them.
AVX2_PEERS = ("tensorflow", "xla", "openvino")
AVX2_SETTINGS = {"ONEDNN_MAX_CPU_ISA": "AVX2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "TRACT_ISA": "avx2"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def converted(case: Case, root: Path, peers: list[str]) -> Path:
    folder = case.converted_folder(root)
    if missing := [PEERS[peer].file for peer in peers if not is_settled(folder / PEERS[peer].file)]:
        note(f"{case.name}: converting")
        script = Path(__file__).with_name("convert.py")
        command: list[str | Path] = [sys.executable, script, root, case.folder, "--files", *missing]
        if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            note(f"{case.name}: cannot convert: {last_line(done.stderr)}")
    return folder


def hold_to_avx2(folder: Path) -> None:
    os.environ.update(AVX2_SETTINGS)
    if "cpuid_fault" not in Path("/proc/cpuinfo").read_text():
        note("This machine cannot hide AVX-512, so XLA and OpenVINO may still use it for some products.")
        return
    folder.mkdir(parents=True, exist_ok=True)
    source, library = Path(__file__).with_name("hide_avx512.cpp"), folder.resolve() / "hide_avx512.so"
    subprocess.run(["c++", "-std=c++20", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    os.environ[HIDER_VARIABLE] = str(library)


class Race:
    """Of one case."""

    def __init__(self, case: Case, options: argparse.Namespace, versions: dict[str, str]) -> None:
        self.case = case
        self.options = options
        self.versions = versions
        self.folder = converted(case, options.converted, options.peers)
        self.row: Row = {}
        self.opening_ms: dict[str, float] = {}
        self.runtimes: dict[str, PeerProcess | Tract] = {}

    def record(self, who: str, measure: Callable[[str], Figures]) -> None:
        """Keeps the least of each figure."""
        try:
            figures = measure(who)
        except LeftOut as reason:
            note(f"{self.case.name}: {who} is left out: {reason}")
            self.runtimes.pop(who, None)
            self.row.pop(who, None)
            return
        best = self.row.setdefault(who, {})
        best.update({name: min(value, best.get(name, value)) for name, value in figures.items()})

    def open_peers(self, closing: ExitStack) -> None:
        """Opening takes longer than timing, so peers of one thread open their models side by side, one on each core."""
        places = sorted(os.sched_getaffinity(0)) if self.options.threads == 1 else [None]
        free: SimpleQueue[int | None] = SimpleQueue()
        for core in places:
            free.put(core)

        def open_peer(peer: str) -> Figures:
            if (failure := self.folder / f"{PEERS[peer].file}.failed").exists():
                raise LeftOut(f"the model cannot be converted; see {failure}")
            core = free.get()
            try:
                process = self.runtimes[peer] = PeerProcess(peer, self.case, self.folder, self.options.threads, core)
                closing.callback(process.close)
                figures = process.reply()
            finally:
                free.put(core)
            self.versions[peer], self.opening_ms[peer] = figures.pop("version"), figures.pop("first_ms")
            return figures

        with ThreadPoolExecutor(len(places)) as pool:
            list(pool.map(lambda peer: self.record(peer, open_peer), self.options.peers))

    def open_tract(self, precision: str) -> None:
        tract = self.runtimes[TRACTS[precision]] = Tract(self.options.tract, self.case, self.options.threads, precision)
        self.record(TRACTS[precision], lambda _: {"error": tract.error()})

    def is_hopeless(self, who: str) -> bool:
        rival = Match("f32", PEERS[who].precision).rival(self.row) if who in PEERS else None
        return rival is not None and self.row[who]["median_ms"] > HOPELESS * self.row[rival]["median_ms"]

    def time_latency(self) -> None:
        contenders = list(self.runtimes)
        for _ in range(self.options.rounds):
            for who in contenders:
                self.record(who, lambda who: self.runtimes[who].time(self.options.seconds))
            contenders = [who for who in contenders if who in self.row and not self.is_hopeless(who)]

    def first_result(self, who: str) -> Figures:
        if isinstance(runtime := self.runtimes[who], Tract):
            return {"first_ms": runtime.first_ms()}
        process = PeerProcess(who, self.case, self.folder, self.options.threads)
        try:
            return {"first_ms": process.reply()["first_ms"]}
        finally:
            process.close()

    def time_first_results(self) -> None:
        opened = {peer: ms for peer, ms in self.opening_ms.items() if PEERS[peer].precision == "f32"}
        contenders = [peer for peer, ms in opened.items() if ms < HOPELESS_OPENING * min(opened.values())]
        for who in [*contenders, "tract"] * self.options.first_rounds:
            if who in self.row:
                self.record(who, self.first_result)

    def run(self) -> Row:
        with ExitStack() as closing:
            self.open_peers(closing)
            for precision in self.options.precisions if self.options.tract else ():
                self.open_tract(precision)
            self.time_latency()
        self.time_first_results()
        note(f"{self.case.name}: " + ", ".join(f"{who} {three_digits(f['median_ms'])}" for who, f in self.row.items()))
        return self.row


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"no {', '.join(sorted(unknown))} here; choose from {', '.join(choices)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def parse_options() -> argparse.Namespace:
    precisions = ("f32", "int16", "bf16", "int8")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path, help="folders laid out as make_models.py writes them")
    parser.add_argument("--tract", help="the program; without it, only the peers run")
    parser.add_argument("--converted", type=Path, required=True, help="where to keep the peers' converted models")
    parser.add_argument("--only", default="", metavar="REGEX", help="race only the cases whose names match")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4, help="of timing the latency")
    parser.add_argument("--seconds", type=float, default=0.7, help="of timing, for each runtime in each round")
    parser.add_argument("--first-rounds", type=int, default=2, help="of timing the first result; 0 leaves it out")
    parser.add_argument("--peers", type=some_of(PEERS), help=f"some of {','.join(PEERS)}")
    parser.add_argument(
        "--precisions", type=some_of(precisions), default=precisions, help=f"some of {','.join(precisions)}"
    )
    parser.add_argument("--avx2", action="store_true", help="hold tract, and the peers that allow it, to AVX2")
    parser.add_argument("--figure", choices=("median_ms", "first_ms"), default="median_ms", help="to judge, in f32")
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean of the ratios")
    parser.add_argument("--worst", type=float, default=0, help="fail if any ratio is below this")
    parser.add_argument(
        "--save", type=Path, metavar="JSON", help="write every figure there as it comes, for results.py"
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    allowed = [p for p in (AVX2_PEERS if options.avx2 else PEERS) if PEERS[p].precision in options.precisions]
    options.peers = options.peers or allowed
    if barred := [peer for peer in options.peers if peer not in allowed]:
        parser.error(f"--avx2 or --precisions rules out {', '.join(barred)}; choose from {', '.join(allowed)}")
    options.precisions = [precision for precision in TRACTS if precision in options.precisions]
    return options


def machine(avx2: bool) -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{cpu[1] if cpu else os.uname().machine}{', held to AVX2' if avx2 else ''}"


def falls_short(results: Results, options: argparse.Namespace) -> bool:
    rows = results.rows(results.suites)
    if options.tract and any(TRACTS[p] not in row for p in options.precisions for row in rows.values()):
        return True
    match = LATENCY if options.figure == "median_ms" else FIRST_RESULT
    if not (ratios := match.ratios(rows)):
        return bool(options.mean or options.worst)
    return match.mean(ratios) < options.mean or min(ratios.values()) < options.worst


def main() -> int:
    options = parse_options()
    os.environ.update({"TF_CPP_MIN_LOG_LEVEL": "3", "RUST_BACKTRACE": "0", **NO_TELEMETRY})
    if options.avx2:
        hold_to_avx2(options.converted)
    results = Results(machine(options.avx2), options.threads)
    for case in map(Case, options.cases):
        if not re.search(options.only, case.name):
            continue
        if not case.is_frozen():
            note(f"{case.name} is left out: the peers need a frozen graph")
            continue
        results.suites.setdefault(case.suite, {})[case.name] = Race(case, options, results.versions).run()
        if options.save:
            results.save(options.save)
    if not results.versions:
        sys.exit("no peer ran on any case")
    print(report(results))
    return int(falls_short(results, options))


if __name__ == "__main__":
    sys.exit(main())
