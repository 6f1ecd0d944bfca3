"""Prints the tables of races that race.py has saved."""

import argparse
import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peer import PEERS
from program import markdown_table, three_digits

# What runs tract in each precision.
TRACTS = {"f32": "tract", "int16": "tract_int16", "int8": "tract_int8"}
TITLES = {name: peer.title for name, peer in PEERS.items()} | {name: name.replace("_", " ") for name in TRACTS.values()}
F32_RUNTIMES = [*(name for name, peer in PEERS.items() if peer.precision == "f32"), "tract"]
FAST_RUNTIMES = [who for who in TITLES if who not in F32_RUNTIMES]
# The error, relative to the output's RMS, that each precision must keep to.
ERROR_BOUNDS = {"int16": 1e-3, "int8": 0.15}
# Peers are called through Python, which flatters tract on microsecond models.
RATIO_CAP = 3.0

Figures = dict[str, float]
Row = dict[str, Figures]  # of one case, by runtime


@dataclass
class Results:
    machine: str
    threads: int
    versions: dict[str, str] = field(default_factory=dict)
    suites: dict[str, dict[str, Row]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        partial = path.with_name(f"{path.name}.partial")
        partial.write_text(json.dumps(asdict(self), indent=1) + "\n")
        partial.replace(path)

    def rows(self, suites: Iterable[str]) -> dict[str, Row]:
        return {f"{suite}/{name}": row for suite in suites for name, row in self.suites[suite].items()}


@dataclass(frozen=True)
class Match:
    """tract in one precision, against the best of the peers in another."""

    precision: str
    against: str
    figure: str = "median_ms"

    def rival(self, row: Row) -> str | None:
        peers = [who for who in row if who in PEERS and PEERS[who].precision == self.against]
        timed = [who for who in peers if self.figure in row[who]]
        return min(timed, key=lambda who: row[who][self.figure], default=None)

    def ratio(self, row: Row) -> float | None:
        rival, own = self.rival(row), row.get(TRACTS[self.precision], {})
        return row[rival][self.figure] / own[self.figure] if rival and self.figure in own else None

    def ratios(self, rows: dict[str, Row]) -> dict[str, float]:
        return {name: ratio for name, row in rows.items() if (ratio := self.ratio(row))}

    def mean(self, ratios: dict[str, float]) -> float:
        cap = float("inf") if self.precision == "int8" else RATIO_CAP
        return statistics.geometric_mean(min(ratio, cap) for ratio in ratios.values())

    def errors(self, rows: dict[str, Row]) -> str:
        """Says on which models the error is too large: for the precision, or beside a fast mode of the peers."""
        if self.precision == "f32":
            return "-"
        share = 0.2 if self.against == "bf16" else 1.0
        bound = ERROR_BOUNDS[self.precision]
        over = [
            name.partition("/")[2]
            for name, row in rows.items()
            if (rival := self.rival(row)) and TRACTS[self.precision] in row
            if row[TRACTS[self.precision]]["error"] > (bound if self.against == "f32" else share * row[rival]["error"])
        ]
        limit = {"f32": f"{bound:g}", "bf16": "a fifth of the peer's"}.get(self.against, "the peer's")
        return f"over {limit} on {', '.join(over)}" if over else f"within {limit}"


LATENCY = Match("f32", "f32")
FIRST_RESULT = Match("f32", "f32", "first_ms")
FAST_MODES = (Match("int16", "f32"), Match("int16", "bf16"), Match("int8", "f32"), Match("int8", "int8"))


def times(ratio: float | None) -> str:
    return f"{ratio:.2f}×" if ratio else "-"


def table(rows: dict[str, Row], runtimes: Iterable[str], matches: Iterable[Match], figure: str) -> str:
    """The least figure of a row is bold. Latencies have their errors beside them."""
    shown = [who for who in runtimes if any(figure in row.get(who, {}) for row in rows.values())]
    matches = [match for match in matches if match.ratios(rows)]
    lines = []
    for name, row in rows.items():
        values = {who: row[who][figure] for who in shown if figure in row.get(who, {})}
        cells = {
            who: f"**{three_digits(v)}**" if v == min(values.values()) else three_digits(v) for who, v in values.items()
        }
        if figure == "median_ms":
            cells = {who: f"{cell} ({row[who]['error']:.0e})".replace("e-0", "e-") for who, cell in cells.items()}
        lines.append([name, *(cells.get(who, "-") for who in shown), *(times(m.ratio(row)) for m in matches)])
    ratio_titles = (f"Best {match.against} peer / tract {match.precision}" for match in matches)
    return markdown_table(["Model", *(TITLES[who] for who in shown), *ratio_titles], lines) if shown else ""


def suite_tables(suite: str, rows: dict[str, Row]) -> list[str]:
    tables = {
        "latency in f32, in ms (relative RMS error)": table(rows, F32_RUNTIMES, [LATENCY], "median_ms"),
        "latency in the fast modes, in ms (relative RMS error)": table(rows, FAST_RUNTIMES, FAST_MODES, "median_ms"),
        "opening the model to the first result, in ms": table(rows, F32_RUNTIMES, [FIRST_RESULT], "first_ms"),
        "MiB that the model adds to a peer, and of tract's whole process": table(rows, TITLES, [], "added_mib"),
    }
    return [f"### {suite}: {title}\n\n{text}" for title, text in tables.items() if text]


def against_best(rows: dict[str, Row], match: Match) -> str:
    lines = []
    for name, row in rows.items():
        if (rival := match.rival(row)) and (ratio := match.ratio(row)):
            figures = (three_digits(row[who][match.figure]) for who in (rival, TRACTS[match.precision]))
            lines.append([name, TITLES[rival], *figures, times(ratio)])
    return markdown_table(["Model", "Best peer", "Peer, ms", "tract, ms", "Speed-up"], lines) if lines else ""


def brief_tables(suite: str, rows: dict[str, Row]) -> list[str]:
    tables = {
        "f32": against_best(rows, LATENCY),
        "fast modes": table(rows, ["tract", *FAST_RUNTIMES], [], "median_ms")
        if any(m.ratios(rows) for m in FAST_MODES)
        else "",
        "first result": against_best(rows, FIRST_RESULT),
    }
    return [f"### {suite}: {title}\n\n{text}" for title, text in tables.items() if text]


def summary(results: Results) -> str:
    groups = [[suite] for suite in results.suites] + ([list(results.suites)] if len(results.suites) > 1 else [])
    lines = []
    for match in (LATENCY, *FAST_MODES, FIRST_RESULT):
        for suites in groups:
            rows = results.rows(suites)
            ratios = match.ratios(rows)
            # Several suites share a line only if each has something to add to it.
            if not all(match.ratios(results.rows([suite])) for suite in suites):
                continue
            worst = min(ratios, key=ratios.__getitem__)
            lines.append(
                [
                    f"{' and '.join(suites)} ({len(ratios)} of {len(rows)})",
                    match.precision + (", first result" if match == FIRST_RESULT else ""),
                    f"the best peer in {match.against}",
                    times(match.mean(ratios)),
                    f"{times(ratios[worst])} ({worst.partition('/')[2]})",
                    match.errors(rows),
                ]
            )
    text = markdown_table(["Models", "Mode", "Against", "Mean", "Worst", "Error"], lines)
    return f"### Summary\n\n{text}\n\nMeans are geometric, with each ratio capped at {RATIO_CAP:.0f} except in int8."


def conditions(results: Results) -> str:
    text = f"{results.machine}, {results.threads} thread{'s' if results.threads > 1 else ''}. "
    text += ", ".join(f"{TITLES[peer]} {results.versions[peer]}" for peer in PEERS if peer in results.versions) + "."
    if absent := [TITLES[peer] for peer in PEERS if peer not in results.versions]:
        text += f" Not measured: {', '.join(absent)}."
    return text


def report(results: Results, brief: bool = False) -> str:
    tables_of = brief_tables if brief else suite_tables
    tables = [text for suite, rows in results.suites.items() for text in tables_of(suite, rows)]
    return "\n\n".join([conditions(results), *tables, summary(results)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="JSON", help="a case's row comes from the last that has it"
    )
    parser.add_argument("--brief", action="store_true", help="print the tables of docs/performance.md")
    options = parser.parse_args()
    results, *later = (Results(**json.loads(path.read_text())) for path in options.files)
    for more in later:
        if (more.machine, more.threads) != (results.machine, results.threads):
            parser.error("these races differ in their machine or their threads; print them one by one")
        results.versions |= more.versions
        for suite, rows in more.suites.items():
            results.suites.setdefault(suite, {}).update(rows)
    print(report(results, options.brief))


if __name__ == "__main__":
    main()
