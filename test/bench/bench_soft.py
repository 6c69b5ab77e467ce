# SPDX-License-Identifier: BSD-3-Clause
"""The soft device beside its peers: UCX, and bare loops that show the machine's limits.

A round measures rnic and then each peer, on the same two cores. A row's result is the median over
the rounds of rnic's figure divided by that of the best peer.
"""

import argparse
import fnmatch
import sys

import soft_iwarp
import soft_shm
from common import Table, verdict
from soft_rows import Row, measure

ROWS: list[Row] = [
    *soft_shm.ROWS,
    *soft_iwarp.ROWS,
]


def select(patterns: list[str], parser: argparse.ArgumentParser) -> list[Row]:
    """A pattern is a row's name, its leading parts, or a glob."""
    wanted = set() if patterns else {row.name for row in ROWS}
    for pattern in (each.strip().lower() for each in patterns):
        names = {row.name for row in ROWS
                 if fnmatch.fnmatchcase(row.name, pattern) or row.name.startswith(pattern + ".")}
        if not names:
            parser.error(f"no row matches {pattern!r}; --list shows them")
        wanted |= names
    return [row for row in ROWS if row.name in wanted]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="such as shm, shm.send_8 or 'shm.size.write_*' (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="(default: 5)")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--verbose", action="store_true", help="print every measurement")
    options = parser.parse_args(arguments)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    rows = select(options.rows, parser)
    if options.list:
        print("\n".join(row.name for row in rows))
        return 0
    table = Table("The soft device: medians of interleaved rounds",
                  ["row", "unit", "rnic", "peer", "best peer"])
    for row in rows:
        if sys.stderr.isatty() and not options.verbose:
            print(f"\r\033[K{row.name}\r", end="", file=sys.stderr, flush=True)
        found = measure(row, options.rounds, options.verbose)
        table.add([row.name, row.unit, found.ours, found.peer, found.peer_name], found.result,
                  row.target, "x" if row.peers else "")
    table.print()
    return verdict([table])
