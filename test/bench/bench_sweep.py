# SPDX-License-Identifier: BSD-3-Clause
"""A seeded sample of all operations, links, sizes and options, with the worst rows first.

Each row is compared with its peer and its neighbours; doc/performance.md gives the method.
"""

import argparse
import signal
from pathlib import Path
from random import Random

import sweep_control
import sweep_cost
import sweep_points
import sweep_traffic
from common import set_verbose, verdict
from soft_probes import two_cpus, ucx_perftest
from soft_rows import Row, matches
from sweep_judge import Case, measure_all, ranking


def sample(seed: int, count: int) -> list[str]:
    """The rows' names. Each family has a generator of its own, so none disturbs another's."""
    def rng(family: str) -> Random:
        return Random(f"{seed} {family}")

    names = [row.name for row in sweep_cost.rows(rng("cost"), count // 5)]
    names += sweep_control.sample(rng("control"), count * 3 // 25)
    names += [point.name for point in sweep_points.sample(rng("verbs"), "verbs", count // 8)]
    names += [point.name for point in sweep_points.sample(rng("api"), "api", count - len(names))]
    # If time runs out, every family has had its share.
    rng("order").shuffle(names)
    return list(dict.fromkeys(names))


def checks(name: str) -> list[Row]:
    """Raises ValueError if the name is no row's."""
    family = name.partition(".")[0]
    if family == "cost":
        return [sweep_cost.row(name)]
    if family == "control":
        return [sweep_control.row(name)]
    return sweep_traffic.checks(sweep_points.parse(name))


def choose(names: list[str], patterns: list[str]) -> list[str]:
    """A row's full name need not be in the sample."""
    chosen = [] if patterns else names
    for pattern in (each.strip().lower() for each in patterns):
        found = [pattern] if pattern in names else [
            name for name in names if "=" not in pattern or "*" in pattern
            if matches(name, pattern)]
        if not found:
            try:
                checks(pattern)
            except ValueError as reason:
                raise ValueError(f"{pattern!r} matches no row of the sample, which --list shows, "
                                 f"and is no row's name: {reason}") from None
        chosen += found or [pattern]
    return list(dict.fromkeys(chosen))


def has_hugepages() -> bool:
    return any(line.startswith("HugePages_Free:") and int(line.split()[1]) > 0
               for line in Path("/proc/meminfo").read_text().splitlines())


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="ROW", help="a row's printed name; or, to "
                        "filter the sample, leading parts (api.shm) or a glob ('*.srq*')")
    parser.add_argument("--seed", type=int, default=1, help="(default: 1)")
    parser.add_argument("--rows", type=int, default=300, help="the sample's size (default: 300)")
    parser.add_argument("--minutes", type=float, default=14,
                        help="start no measurement after this long (default: 14)")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--verbose", action="store_true", help="print each command and figure")
    options = parser.parse_args(arguments)
    if options.rows < 1 or not options.minutes > 0:
        parser.error("--rows and --minutes must be more than 0")
    try:
        names = choose(sample(options.seed, options.rows), options.patterns)
    except ValueError as reason:
        parser.error(str(reason))
    if options.list:
        print("\n".join(names))
        return 0

    set_verbose(options.verbose)
    if any(not name.startswith("cost.") for name in names):
        two_cpus()
        ucx_perftest()
    cases = [Case(checks(name)) for name in names]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        measure_all(cases, options.minutes * 60, lambda line: print(line, flush=True))
    finally:
        table = ranking(f"\nSeed {options.seed}, {'with' if has_hugepages() else 'without'} "
                        "reserved hugepages: medians of interleaved rounds, worst first", cases)
        table.print()
    return verdict([table])
