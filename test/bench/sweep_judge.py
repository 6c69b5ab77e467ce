# SPDX-License-Identifier: BSD-3-Clause
"""When a row of the sweep has been measured enough, and how the rows rank."""

import math
import time
from collections.abc import Callable, Sequence

from common import CannotRun, Table, show
from soft_rows import Comparison, Row

# One round that clears its target by this much is believed.
CLEAR = 1.15
# Otherwise this many must agree, which settles the median of twice as many less one.
MAJORITY = 3


def margin(comparison: Comparison) -> float:
    target = comparison.row.target
    return target.margin(comparison.finding().result) if target else math.inf


def is_settled(comparison: Comparison) -> bool:
    target, rounds = comparison.row.target, len(comparison.ours)
    if rounds == 0:
        return False
    if not target or comparison.row.exact or (rounds == 1 and margin(comparison) >= CLEAR):
        return True
    met = sum(map(target.met_by, comparison.results()))
    return max(met, rounds - met) >= MAJORITY


class Case:
    """One figure of ours, and all that it is compared with: rows that differ in their peers."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.name = rows[0].name
        self.comparisons = [Comparison(row) for row in rows]
        self.failure: str | None = None

    def unsettled(self) -> list[Comparison]:
        return [] if self.failure else [each for each in self.comparisons if not is_settled(each)]

    def measure_once(self) -> None:
        """A run that fails, hangs or prints nonsense ends the case, and not the sweep."""
        pending = self.unsettled()
        try:
            ours = pending[0].row.ours()
            for comparison in pending:
                comparison.add_round(ours)
        except CannotRun as reason:
            self.failure = str(reason).strip()
        except (ValueError, LookupError) as reason:
            self.failure = f"a program's output makes no sense: {reason!r}"

    @property
    def is_measured(self) -> bool:
        return not self.failure and all(each.ours for each in self.comparisons)

    @property
    def margin(self) -> float:
        """That of its worst comparison, or less than any if it has no figure."""
        return min(map(margin, self.comparisons)) if self.is_measured else -1

    def __str__(self) -> str:
        if not self.is_measured:
            return f"{self.name}: {self.failure or 'not measured'}"
        found = [each.finding() for each in self.comparisons]
        return ", ".join([f"{self.name}: {show(found[0].ours)} {self.comparisons[0].row.unit}",
                          *(f"{show(each.result)}x {each.peer_name}" for each in found
                            if each.peer is not None)])


def measure_all(cases: Sequence[Case], seconds: float, report: Callable[[str], None],
                clock: Callable[[], float] = time.monotonic) -> None:
    """Measures every case once, and then the doubtful ones in passes, worst first.

    So a case's rounds lie apart, and one bad moment of the machine's does not spoil them all.
    """
    start, todo, number = clock(), list(cases), 1
    while todo:
        for index, case in enumerate(todo, 1):
            if clock() - start >= seconds:
                report("the time is up")
                return
            case.measure_once()
            report(f"{clock() - start:4.0f} s, pass {number}, {index}/{len(todo)}  {case}")
        todo = sorted((case for case in todo if case.unsettled()), key=lambda case: case.margin)
        number += 1


def ranking(title: str, cases: Sequence[Case]) -> Table:
    """A line for each case, with its worst comparison. The worst case comes first."""
    table = Table(title, ["row", "unit", "rnic", "other", "against", "rounds"])
    for case in sorted((case for case in cases if case.is_measured or case.failure),
                       key=lambda case: case.margin):
        if case.failure:
            table.add_failure([case.name, "", None, None, "failed", 0], str(case))
            continue
        worst = min(case.comparisons, key=margin)
        found = worst.finding()
        table.add([case.name, worst.row.unit, found.ours, found.peer, found.peer_name,
                   len(worst.ours)], found.result, worst.row.target, "x" if worst.row.peers else "")
    left = sum(not case.is_measured and not case.failure for case in cases)
    doubtful = sum(case.is_measured and bool(case.unsettled()) for case in cases)
    if doubtful:
        table.notes.append(f"Judged on fewer rounds than would settle them: {doubtful}")
    if left:
        table.require(False, f"every row was measured ({left} were not)")
    return table
