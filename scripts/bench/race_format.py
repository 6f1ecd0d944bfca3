"""Races tract against a format's own runtimes, on that format's files as they are, and prints Markdown tables.

Float models and integer ones are judged apart. One thread; runs are pinned and alternate, and each figure is the best
of the rounds. tract's answer must be right. A peer's is not checked, since its fast kernels may round differently.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from case import Case
from peer import NO_TELEMETRY, PEERS
from program import three_digits
from race import note, some_of
from results import FIRST_RESULT, LATENCY, Figures, Row, table, times
from runners import LeftOut, PeerProcess, Tract

USUAL_PEERS = {".tflite": ["litert"], ".onnx": ["onnxruntime", "openvino"]}


def keep_least(row: Row, who: str, figures: Figures) -> None:
    best = row.setdefault(who, {})
    best.update({name: min(value, best.get(name, value)) for name, value in figures.items()})


def is_integer(tract: Tract) -> bool:
    """Whether its products take integer activations. Weights alone do not count."""
    model = ["--input-facts-from-bundle" if word == "--input-from-npz" else word for word in tract.model]
    listing = json.loads(subprocess.check_output([*model, "--pass", "declutter", "dump", "--json"]))
    return any(re.match(r"Integer|Quantize$", node["op"]) for node in listing["nodes"])


def race(case: Case, tract: Tract, options: argparse.Namespace) -> Row:
    row: Row = {"tract": {"error": tract.error()}}
    runtimes: dict[str, PeerProcess | Tract] = {"tract": tract}
    with ExitStack() as closing:
        for _ in range(options.first_rounds):
            keep_least(row, "tract", {"first_ms": tract.first_ms()})
            for peer in options.peers or USUAL_PEERS[case.model.suffix]:
                process = PeerProcess(peer, case, case.folder, 1)
                closing.callback(process.close)
                try:
                    opening = process.reply()
                except LeftOut as reason:
                    note(f"{case.name}: {peer} is left out: {reason}")
                    continue
                keep_least(row, peer, {name: opening[name] for name in ("first_ms", "error")})
                runtimes[peer] = process
        for _ in range(options.rounds):
            for who, runtime in runtimes.items():
                keep_least(row, who, runtime.time(options.seconds))
    note(f"{case.name}: " + ", ".join(f"{who} {three_digits(figures['median_ms'])}" for who, figures in row.items()))
    return row


def judge(kind: str, rows: dict[str, Row], options: argparse.Namespace) -> bool:
    """Prints the tables, and tells whether the targets hold."""
    means = []
    for title, match in (("latency", LATENCY), ("first result", FIRST_RESULT)):
        if not (ratios := match.ratios(rows)):
            sys.exit(f"no peer ran on any {kind} model")
        means.append(match.mean(ratios))
        print(
            f"{kind.capitalize()} models, {title} in ms:\n\n{table(rows, [*PEERS, 'tract'], [match], match.figure)}\n"
        )
        print(f"Capped geometric mean {times(means[-1])}, worst {times(min(ratios.values()))}.\n")
    return (
        means[0] >= options.mean and min(LATENCY.ratios(rows).values()) >= options.worst and means[1] >= options.first
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds a folder with a case.json for each model")
    parser.add_argument("--tract", required=True, help="the program")
    parser.add_argument("--only", default="^real_", metavar="REGEX", help="the cases to race; default: the public ones")
    parser.add_argument("--kind", choices=("float", "integer"), help="race only those")
    parser.add_argument("--peers", type=some_of(PEERS), help="default: those that read the format")
    parser.add_argument("--rounds", type=int, default=4, help="of timing the latency")
    parser.add_argument("--seconds", type=float, default=0.3, help="of timing, for each runtime in each round")
    parser.add_argument("--first-rounds", type=int, default=3, help="of timing the first result")
    parser.add_argument("--mean", type=float, default=0, help="fail below this mean of the latencies' ratios")
    parser.add_argument("--worst", type=float, default=0, help="fail if any ratio of latencies is below this")
    parser.add_argument("--first", type=float, default=0, help="fail below this mean of the first results' ratios")
    options = parser.parse_args()
    if min(options.rounds, options.first_rounds) < 1:
        parser.error("there must be at least one round of each kind")
    return options


def main() -> int:
    options = parse_options()
    os.environ.update({"TF_CPP_MIN_LOG_LEVEL": "3", **NO_TELEMETRY})
    kinds: dict[str, dict[str, Row]] = {}
    for described in sorted(options.folder.glob("*/case.json")):
        case = Case(described.parent)
        if not re.search(options.only, case.name):
            continue
        tract = Tract(options.tract, case, 1, "f32")
        kind = "integer" if is_integer(tract) else "float"
        if options.kind not in (None, kind):
            continue
        try:
            kinds.setdefault(kind, {})[case.name] = race(case, tract, options)
        except LeftOut as reason:
            sys.exit(f"{case.name}: tract fails: {reason}")
    if not kinds:
        sys.exit("no case matches")
    verdicts = [judge(kind, rows, options) for kind, rows in sorted(kinds.items())]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
