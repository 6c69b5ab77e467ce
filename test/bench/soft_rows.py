# SPDX-License-Identifier: BSD-3-Clause
"""A row of the soft device's benchmark, and how it is measured."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from common import Target, show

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
