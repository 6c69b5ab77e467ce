# SPDX-License-Identifier: BSD-3-Clause
"""A row of the soft device's benchmark, and how it is measured."""

import argparse
import fnmatch
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from common import Table, Target, show, verdict

# Makes one measurement, in the unit of its row.
Probe = Callable[[], float]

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


def measure(row: Row, rounds: int, verbose: bool) -> Finding:
    pick = min if row.less_is_better else max
    ours: list[float] = []
    peers: dict[str, list[float]] = {name: [] for name in row.peers}

    def run(name: str, probe: Probe) -> float:
        value = probe()
        if verbose:
            print(f"{row.name}: {name} {show(value)} {row.unit}", file=sys.stderr)
        return value

    for done in range(1, rounds + 1):
        ours.append(run("rnic", row.ours))
        for name, values in peers.items():
            values.append(run(name, row.peers[name]))
        if done == 2 and peers:
            best = pick(pick(values) for values in peers.values())
            peers = {name: values for name, values in peers.items()
                     if 1 / HOPELESS <= pick(values) / best <= HOPELESS}
    if not peers:
        return Finding(median(ours), median(ours))
    name = pick(peers, key=lambda each: median(peers[each]))
    ratio = median(our / their for our, their in zip(ours, peers[name]))
    return Finding(median(ours), ratio, median(peers[name]), name)


def select(rows: list[Row], patterns: list[str], parser: argparse.ArgumentParser) -> list[Row]:
    """A pattern is a row's name, its leading parts, or a glob."""
    wanted = set() if patterns else {row.name for row in rows}
    for pattern in (each.strip().lower() for each in patterns):
        names = {row.name for row in rows
                 if fnmatch.fnmatchcase(row.name, pattern) or row.name.startswith(pattern + ".")}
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
    parser.add_argument("--verbose", action="store_true", help="print every measurement")
    options = parser.parse_args(arguments)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    rows = select(all_rows, options.rows, parser)
    if options.list:
        print("\n".join(row.name for row in rows))
        return 0
    table = Table(f"{title}: medians of interleaved rounds",
                  ["row", "unit", "rnic", "peer", "best peer"])
    for row in rows:
        if sys.stderr.isatty() and not options.verbose:
            print(f"\r\033[K{row.name}\r", end="", file=sys.stderr, flush=True)
        found = measure(row, options.rounds, options.verbose)
        table.add([row.name, row.unit, found.ours, found.peer, found.peer_name], found.result,
                  row.target, "x" if row.peers else "")
    table.print()
    return verdict([table])
