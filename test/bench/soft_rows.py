# SPDX-License-Identifier: BSD-3-Clause
"""A row of the soft device's benchmark, and how it is measured."""

import argparse
import fnmatch
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from common import CannotRun, Table, Target, log, set_verbose, show, verdict

# Makes one measurement, in the unit of its row.
Probe = Callable[[], float]

RATE, BANDWIDTH = "Mmsg/s", "GB/s"
KIB, MIB = 1 << 10, 1 << 20
# Two runs of one memcpy() loop differ by this much.
NOISE = 0.9

# A peer that is this many times behind the best in two rounds is not run again.
HOPELESS = 2.0


@dataclass(frozen=True)
class Row:
    """The target is for ours / peer, or for our own figure if the row has no peers.

    A row without a target only informs.
    """

    name: str
    unit: str
    ours: Probe
    peers: Mapping[str, Probe]
    target: Target | None
    less_is_better: bool = False
    exact: bool = False  # a count, which is the same every time


@dataclass(frozen=True)
class Finding:
    ours: float
    result: float
    peer: float | None = None
    peer_name: str = "-"


class Comparison:
    """The rounds of a row so far. Each is a figure of ours, and then one of each peer's."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.ours: list[float] = []
        self._peers: dict[str, list[float]] = {name: [] for name in row.peers}
        self._pick = min if row.less_is_better else max

    def add_round(self, ours: float) -> None:
        """Measures the peers, beside the figure of ours that was just taken."""
        theirs = {name: self.row.peers[name]() for name in self._peers}
        log.debug("%s: %s %s", self.row.name, ", ".join(
            f"{name} {show(value)}" for name, value in {"rnic": ours, **theirs}.items()),
            self.row.unit)
        if not all(theirs.values()):
            raise CannotRun(f"a peer's figure is 0: {theirs}")
        self.ours.append(ours)
        for name, value in theirs.items():
            self._peers[name].append(value)
        if len(self.ours) == 2 and theirs:
            best = self._pick(self._pick(values) for values in self._peers.values())
            self._peers = {name: values for name, values in self._peers.items()
                           if 1 / HOPELESS <= self._pick(values) / best <= HOPELESS}

    def _best_peer(self) -> str:
        return self._pick(self._peers, key=lambda name: median(self._peers[name]))

    def results(self) -> list[float]:
        """What the target is for, in each round."""
        if not self._peers:
            return self.ours
        return [our / their for our, their in zip(self.ours, self._peers[self._best_peer()])]

    def finding(self) -> Finding:
        if not self._peers:
            return Finding(median(self.ours), median(self.ours))
        name = self._best_peer()
        return Finding(median(self.ours), median(self.results()), median(self._peers[name]), name)


def measure(row: Row, rounds: int) -> Finding:
    comparison = Comparison(row)
    for _ in range(1 if row.exact else rounds):
        comparison.add_round(row.ours())
    return comparison.finding()


def matches(name: str, pattern: str) -> bool:
    """A pattern is a row's name, its leading parts, or a glob."""
    return fnmatch.fnmatchcase(name, pattern) or name.startswith(pattern + ".")


def select(rows: list[Row], patterns: list[str], parser: argparse.ArgumentParser) -> list[Row]:
    wanted = set() if patterns else {row.name for row in rows}
    for pattern in (each.strip().lower() for each in patterns):
        names = {row.name for row in rows if matches(row.name, pattern)}
        if not names:
            parser.error(f"no row matches {pattern!r}; --list shows them")
        wanted |= names
    return [row for row in rows if row.name in wanted]


def run_rows(title: str, description: str, all_rows: list[Row], arguments: list[str]) -> int:
    """The main() of a benchmark that is a list of rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="such as shm, shm.send_8 or 'shm.size.write_*' (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="(default: 5)")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--verbose", action="store_true", help="print each command and figure")
    options = parser.parse_args(arguments)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    set_verbose(options.verbose)
    rows = select(all_rows, options.rows, parser)
    if options.list:
        print("\n".join(row.name for row in rows))
        return 0
    table = Table(f"{title}: medians of interleaved rounds",
                  ["row", "unit", "rnic", "peer", "best peer"])
    for row in rows:
        if sys.stderr.isatty() and not options.verbose:
            print(f"\r\033[K{row.name}\r", end="", file=sys.stderr, flush=True)
        found = measure(row, options.rounds)
        table.add([row.name, row.unit, found.ours, found.peer, found.peer_name], found.result,
                  row.target, "x" if row.peers else "")
    table.print()
    return verdict([table])
