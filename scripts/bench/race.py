"""Races tract against its peers on cases that hold a frozen graph, and prints Markdown tables.

Runs are pinned, in f32, and alternate between the runtimes; each figure is the best of the rounds. A peer that fails
or answers wrongly on a case is left out of it, and one that ran on no case is named as not measured. Peers are
called through Python, which flatters tract on microsecond models, so the mean caps each ratio at 3.
"""

import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

from case import Case
from peer import HIDER_VARIABLE, PEERS
from program import Command, bench, markdown_table, ms_beyond, pinned, three_digits

FIGURES = {
    "median_ms": "Latency, in ms",
    "first_ms": "Opening the model to the first result, in ms",
    "added_mib": "Memory, in MiB: what the model adds to a peer, and tract's whole process",
}
RATIO_CAP = 3.0
# A peer this far behind the best on both timings gets no further round.
HOPELESS = 2.0
# The peers that have a setting for AVX2. It misses some of their kernels, so AVX-512 is also hidden from them.
AVX2_PEERS = ("tensorflow", "xla", "openvino")
AVX2_SETTINGS = {"ONEDNN_MAX_CPU_ISA": "AVX2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "TRACT_ISA": "avx2"}

Figures = dict[str, float]
Results = dict[str, dict[str, Figures]]  # by case, then by runtime


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_script(name: str, *arguments: object, before: Command = ()) -> subprocess.CompletedProcess[str]:
    command = [*before, sys.executable, Path(__file__).with_name(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["it crashed"])[-1]


def converted(case: Case, root: Path) -> Path:
    """The folder's name holds a digest, so that a changed case is converted again."""
    digest = hashlib.sha256(case.model.read_bytes())
    for which in ("inputs", "expected"):
        digest.update(repr([(key, array.shape) for key, array in case.arrays(which).items()]).encode())
    folder = root / f"{case.name}-{digest.hexdigest()[:8]}"
    if not (folder / "done").exists():
        if (done := run_script("convert.py", case.folder, folder)).returncode:
            note(f"{case.name}: cannot convert: {last_line(done.stderr)[:200]}")
        else:
            (folder / "done").touch()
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


def time_tract(case: Case, options: argparse.Namespace) -> Figures:
    """The first result leaves out the program's own start-up, as a peer's leaves out its import."""
    program = [*pinned(options.threads), options.tract]
    model = [*program, case.model, "--threads", str(options.threads), "--input-from-npz", case.folder / "inputs.npz"]
    model += [word for name in case.arrays("inputs") for word in ("--input-node", name)]
    model += [word for name in case.arrays("expected") for word in ("--output-node", name)]
    check = [
        "--assert-output-bundle",
        str(case.folder / "expected.npz"),
        "--rtol",
        str(case.rtol),
        "--atol",
        str(case.atol),
    ]
    first_ms = ms_beyond([*model, "run", "-q", *check], [*program, "--version"])
    return {**bench(model, options.seconds), "first_ms": max(first_ms, 0.1)}


def race(case: Case, options: argparse.Namespace, versions: dict[str, str]) -> dict[str, Figures]:
    folder = converted(case, options.converted)
    best: dict[str, Figures] = {}

    def record(who: str, figures: Figures) -> None:
        best[who] = {name: min(value, best.get(who, figures)[name]) for name, value in figures.items()}

    def contends(peer: str) -> bool:
        rivals = [figures for who, figures in best.items() if who != "tract"]
        return any(best[peer][name] < HOPELESS * min(r[name] for r in rivals) for name in ("median_ms", "first_ms"))

    peers = options.peers
    for _ in range(options.rounds):
        for peer in peers:
            arguments = (peer, case.folder, folder, options.threads, options.seconds)
            done = run_script("peer.py", *arguments, before=pinned(options.threads))
            if done.returncode:
                note(f"{case.name}: {peer} is left out: {last_line(done.stderr)[:200]}")
                continue
            report = json.loads(last_line(done.stdout))
            versions[peer] = report["version"]
            record(peer, report["figures"])
        if options.tract:
            record("tract", time_tract(case, options))
        peers = [peer for peer in peers if peer in best and contends(peer)]
    note(f"{case.name}: " + ", ".join(f"{who} {three_digits(figures['median_ms'])}" for who, figures in best.items()))
    return best


def ratios(results: Results, figure: str) -> dict[str, float]:
    return {
        name: min(figures[figure] for who, figures in result.items() if who != "tract") / result["tract"][figure]
        for name, result in results.items()
        if "tract" in result and len(result) > 1
    }


def capped_mean(values: dict[str, float]) -> float:
    return statistics.geometric_mean(min(ratio, RATIO_CAP) for ratio in values.values())


def table(results: Results, figure: str, peers: list[str]) -> str:
    lead = ratios(results, figure) if figure != "added_mib" else {}
    rows = []
    for name, result in results.items():
        values = [result[who][figure] if who in result else None for who in (*peers, "tract")]
        least = min((value for value in values if value is not None), default=None)
        cells = ["-" if v is None else f"**{three_digits(v)}**" if v == least else three_digits(v) for v in values]
        rows.append([name, *cells, *([f"{lead[name]:.2f}x" if name in lead else "-"] if lead else [])])
    header = ["Model", *(PEERS[peer].title for peer in peers), "tract", *(["Best peer / tract"] if lead else [])]
    text = f"### {FIGURES[figure]}\n\n{markdown_table(header, rows)}\n"
    if lead:
        worst = min(lead, key=lead.__getitem__)
        text += f"\nGeometric mean {capped_mean(lead):.2f}x, with each ratio capped at {RATIO_CAP:.0f}. "
        text += f"The worst is {worst}, at {lead[worst]:.2f}x.\n"
    return text


def conditions(options: argparse.Namespace, versions: dict[str, str]) -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    text = f"{cpu[1] if cpu else os.uname().machine}{', held to AVX2' if options.avx2 else ''}, f32, "
    text += f"{options.threads} thread{'s' if options.threads > 1 else ''}. "
    text += ", ".join(f"{PEERS[peer].title} {versions[peer]}" for peer in options.peers if peer in versions) + "."
    if absent := [peer.title for name, peer in PEERS.items() if name not in versions]:
        text += f" Not measured: {', '.join(absent)}."
    return text


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path, help="folders laid out as make_models.py writes them")
    parser.add_argument("--tract", help="the program; without it, only the peers run")
    parser.add_argument("--converted", type=Path, required=True, help="where to keep the peers' converted models")
    parser.add_argument("--only", default="", metavar="REGEX", help="race only the cases whose names match")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=0.7, help="of timing, for each runtime in each round")
    parser.add_argument("--peers", type=lambda text: text.split(","), help=f"some of {','.join(PEERS)}")
    parser.add_argument("--avx2", action="store_true", help="hold tract, and the peers that allow it, to AVX2")
    parser.add_argument("--figure", choices=("median_ms", "first_ms"), default="median_ms", help="the one to judge")
    parser.add_argument("--mean", type=float, default=0, help="fail below this geometric mean of the ratios")
    parser.add_argument("--worst", type=float, default=0, help="fail if any ratio is below this")
    parser.add_argument("--save", type=Path, metavar="JSON", help="also write every figure there")
    options = parser.parse_args()
    allowed = AVX2_PEERS if options.avx2 else tuple(PEERS)
    options.peers = options.peers or list(allowed)
    if unknown := set(options.peers) - set(allowed):
        parser.error(f"cannot race {', '.join(sorted(unknown))}; choose from {', '.join(allowed)}")
    return options


def main() -> int:
    options = parse_options()
    os.environ.update({"TF_CPP_MIN_LOG_LEVEL": "3", "RUST_BACKTRACE": "0"})
    if options.avx2:
        hold_to_avx2(options.converted)
    versions: dict[str, str] = {}
    results: Results = {}
    for case in map(Case, options.cases):
        if not re.search(options.only, case.name):
            continue
        if case.is_frozen():
            results[case.name] = race(case, options, versions)
        else:
            note(f"{case.name} is left out: the peers need a frozen graph")
    if not versions:
        sys.exit("no peer ran on any case")
    peers = [peer for peer in options.peers if peer in versions]
    print(conditions(options, versions), "", *(table(results, figure, peers) for figure in FIGURES), sep="\n")
    if options.save:
        options.save.write_text(json.dumps({"versions": versions, "results": results}, indent=1) + "\n")
    lead = ratios(results, options.figure)
    if not lead:
        return 1 if options.mean or options.worst else 0
    return 0 if capped_mean(lead) >= options.mean and min(lead.values()) >= options.worst else 1


if __name__ == "__main__":
    sys.exit(main())
