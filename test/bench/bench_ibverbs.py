# SPDX-License-Identifier: BSD-3-Clause
"""Counts the instructions that the ibverbs driver adds to a provider's, for each request."""

import argparse
import csv

from common import Table, at_most, built, count_instructions, verdict

BURST = 32
MOST_ADDED = 40


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    output, counts = count_instructions([built("test/bench/ibverbs_cost")], "toggle_*", "end_count")
    table = Table("Instructions that drivers/ibverbs adds per request, post plus poll",
                  ["request", "burst", "verbs calls per burst"])
    for (name, *figures), count in zip(csv.reader(output.splitlines()), counts, strict=True):
        burst, requests, calls = map(int, figures)
        table.add([name, burst, calls * burst / requests], result=count / requests,
                  target=at_most(MOST_ADDED) if burst == BURST else None)
    table.print()
    return verdict([table])
