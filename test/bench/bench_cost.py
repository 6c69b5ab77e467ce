# SPDX-License-Identifier: BSD-3-Clause
"""Instructions per work request of each PMD, against its vendor's provider.

Both libraries run in one process, on rings and doorbells that are plain memory. A count covers
posting and polling one request, with the calling loops.
"""

import argparse
import json
from dataclasses import dataclass

from common import CannotRun, Table, at_most, built, count_instructions, output_of, verdict


@dataclass(frozen=True)
class Card:
    provider: str
    targets: dict[int, float]  # by burst size: the most of the provider's instructions


# A card NAME also has cost/NAME.c, and a line in cost/meson.build.
CARDS = {
    "cxgb4": Card("libcxgb4", {1: 1 / 2, 32: 1 / 4}),
    "irdma": Card("libirdma", {1: 1 / 2, 32: 1 / 4}),
    "mthca": Card("libmthca", {1: 2 / 3, 32: 1 / 2}),
}

TARGETED = ("inline write", "send", "receive")
COUNTED_ROUNDS = 4
TIMED_ROUNDS = 2000
COUNTS_PER_ROUND = 4  # our post and poll, then the provider's


def program(name: str) -> str:
    return str(built(f"test/bench/cost/cost_{name}"))


def instructions(name: str) -> Table:
    card = CARDS[name]
    output, counts = count_instructions([program(name), COUNTED_ROUNDS], inside="counted_*",
                                        split_after="end_of_count")
    cases = [json.loads(line) for line in output.splitlines()]
    per_case = COUNTED_ROUNDS * COUNTS_PER_ROUND
    if not cases or len(counts) != len(cases) * per_case or not all(counts):
        raise CannotRun(f"callgrind gave {len(counts)} counts for {len(cases)} cases")

    table = Table(f"{name} against {card.provider}: instructions per request",
                  ["request", "burst", "post", "poll", "ours", card.provider])
    for index, case in enumerate(cases):
        own = counts[index * per_case:][:per_case]
        post, poll, their_post, their_poll = (
            sum(own[part::COUNTS_PER_ROUND]) / (COUNTED_ROUNDS * case["requests"])
            for part in range(COUNTS_PER_ROUND))
        bound = card.targets.get(case["burst"]) if case["workload"] in TARGETED else None
        table.add([case["workload"], case["burst"], post, poll, post + poll,
                   their_post + their_poll], (post + poll) / (their_post + their_poll),
                  at_most(bound) if bound else None)
    differing = sorted({case["workload"] for case in cases if not case["same_wqes"]})
    table.require(not differing, "both write the same WQEs" +
                  (f" (not for: {'; '.join(differing)})" if differing else ""))
    return table


def nanoseconds(name: str) -> Table:
    provider = CARDS[name].provider
    table = Table(f"{name} against {provider}: nanoseconds per request, leaving out MMIO",
                  ["request", "burst", "ours", provider])
    for case in map(json.loads, output_of([program(name), TIMED_ROUNDS]).splitlines()):
        ours, theirs = (case[key] / case["requests"] for key in ("our_ns", "vendor_ns"))
        table.add([case["workload"], case["burst"], ours, theirs], ours / theirs)
    table.notes.append(f"The fastest of {TIMED_ROUNDS} rounds. A doorbell is a store to memory "
                       "here; on a card it costs both sides more.")
    return table


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cards", nargs="*", metavar="PMD", type=str.lower,
                        help=f"any of {', '.join(CARDS)}; all by default")
    parser.add_argument("--no-times", action="store_true", help="count instructions only")
    options = parser.parse_args(arguments)
    for name in options.cards:
        if name not in CARDS:
            parser.error(f"there is no PMD {name!r}; choose from {', '.join(CARDS)}")

    tables = []
    for name in options.cards or CARDS:
        for measure in (instructions,) if options.no_times else (instructions, nanoseconds):
            tables.append(measure(name))
            tables[-1].print()
    return verdict(tables)
