# SPDX-License-Identifier: BSD-3-Clause
"""Instructions per work request of each PMD, against its vendor's provider.

Both libraries run in one process, on rings and doorbells that are plain memory. A count covers
posting and polling one request, with the calling loops.
"""

import argparse
from dataclasses import replace

import cost_counts
from common import Table, at_most, verdict
from cost_counts import CARDS, Workload

TARGETED = ("inline write", "send", "receive")
BURSTS = (1, 8, 32)
TIMED_ROUNDS = 2000
# Ten times the QPs may cost at most twelve times as much to destroy.
FEW_QPS, MANY_QPS, GROWTH = 100, 1000, 12


def cases(name: str) -> list[tuple[str, Workload]]:
    inline, buffers = min(60, CARDS[name].inline), min(4, CARDS[name].recv_buffers)
    workloads = {
        "inline write": Workload("write", size=8, inline=1),
        "send": Workload("send"),
        "receive": Workload("recv"),
        "read": Workload("read"),
        "write, 1 in 16 signalled": Workload("write", signal=16),
        f"send, {inline} bytes inline": Workload("send", size=inline, inline=1),
        "write, 3 buffers": Workload("write", buffers=3),
        f"receive, {buffers} buffers": Workload("recv", buffers=buffers),
        "send, 1 in 4 a read": Workload("send", reads=4),
        "send on 8 QPs": Workload("send", qps=8),
    }
    return [(title, replace(workload, burst=burst))
            for title, workload in workloads.items() for burst in BURSTS]


def instructions(name: str) -> Table:
    """A row that has no target of its own must at least not be behind the provider."""
    card, rows = CARDS[name], cases(name)
    counts = cost_counts.count(name, [workload for _, workload in rows])
    table = Table(f"{name} against {card.provider}: instructions per request",
                  ["request", "burst", "post", "poll", "ours", card.provider])
    for (title, workload), count in zip(rows, counts):
        bound = card.targets.get(workload.burst, 1) if title in TARGETED else 1
        table.add([title, workload.burst, count.post, count.poll, count.ours, count.provider],
                  count.ours / count.provider, at_most(bound))
    differing = sorted({title for (title, _), count in zip(rows, counts) if not count.same_wqes})
    table.require(not differing, "both write the same WQEs" +
                  (f" (not for: {'; '.join(differing)})" if differing else ""))
    few, many = cost_counts.count_destroying(name, (FEW_QPS, MANY_QPS))
    table.require(many <= GROWTH * few, f"destroying {MANY_QPS} QPs of one CQ costs "
                  f"{many / few:.1f} times as much as {FEW_QPS}, at most {GROWTH}")
    return table


def nanoseconds(name: str) -> Table:
    provider, rows = CARDS[name].provider, cases(name)
    table = Table(f"{name} against {provider}: nanoseconds per request, leaving out MMIO",
                  ["request", "burst", "ours", provider])
    times = cost_counts.time(name, [workload for _, workload in rows], TIMED_ROUNDS)
    for (title, workload), (ours, theirs) in zip(rows, times):
        table.add([title, workload.burst, ours, theirs], ours / theirs)
    table.notes.append(f"The fastest of {TIMED_ROUNDS} rounds. A doorbell is a store to memory "
                       "here; on a card it costs both sides more.")
    return table


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cards", nargs="*", metavar="CARD", type=str.lower,
                        help=f"any of {', '.join(CARDS)}; all by default")
    parser.add_argument("--no-times", action="store_true", help="count instructions only")
    options = parser.parse_args(arguments)
    for name in options.cards:
        if name not in CARDS:
            parser.error(f"there is no card {name!r}; choose from {', '.join(CARDS)}")

    tables = []
    for name in options.cards or CARDS:
        for measure in (instructions,) if options.no_times else (instructions, nanoseconds):
            tables.append(measure(name))
            tables[-1].print()
    return verdict(tables)
