# SPDX-License-Identifier: BSD-3-Clause
"""Runs rnic-selftest, on the host or in a guest, so that each case is a test of its own."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any, Callable, Optional, Sequence

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("RNIC_BUILD") or CHECKOUT / "build").resolve() / "bin/rnic-selftest"
DEADLINE = 1800
SHORT_TIMEOUT = "--timeout=3"
# A device that is broken outright would otherwise take a deadline for each of its cases.
MAX_RESTARTS = 3
# Every case passed, or some did not. Any other status is a fault outside the cases.
STATUSES = (0, 4)

Launcher = Callable[[Sequence[str]], "subprocess.CompletedProcess[str]"]


@dataclass(frozen=True)
class Deviation:
    """A way in which a stack that is not ours breaks a rule."""

    cases: str  # patterns, with spaces between
    seen: str  # a regular expression for the failure; any other still counts
    why: str  # with the source that shows it
    is_race: bool = False  # otherwise the cases must fail, so that the list stays true
    hangs: bool = False  # they fail at their deadline, so they get a short one


@dataclass(frozen=True)
class Plan:
    """One run of the suite, and what is expected of it."""

    arguments: str
    caps: frozenset[str]  # those that both ends have
    patterns: Sequence[str] = ()  # of the cases to run; none for all
    deviations: Sequence[Deviation] = ()

    def cases(self) -> list[str]:
        """The names of the cases that apply."""
        light = "--light" in self.arguments.split()
        return [case["case"] for case in _catalogue(*self.patterns)
                if self.caps.issuperset(case["needs"]) and self.caps.isdisjoint(case["lacks"])
                and not (light and case["heavy"])]

    def deviation(self, case: str) -> Optional[Deviation]:
        """The deviation that covers the case, if one does."""
        return next((each for each in self.deviations
                     if any(fnmatch(case, pattern) for pattern in each.cases.split())), None)


def on_host(command: Sequence[str]) -> "subprocess.CompletedProcess[str]":
    """The Launcher for devices that need no guest."""
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=False)


def _objects(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


@cache
def _catalogue(*patterns: str) -> list[dict[str, Any]]:
    listing = on_host([str(PROGRAM), "--list", "--json", *patterns])
    listing.check_returncode()
    return _objects(listing.stdout)


class Results:
    """Runs the cases. If the program dies in one, that one fails and the others still run."""

    def __init__(self, plan: Plan, cases: Sequence[str], launch: Launcher = on_host) -> None:
        self._plan = plan
        self._outcomes: dict[str, dict[str, Any]] = {}
        self.caps: list[set[str]] = []  # as each device reported them
        self.trouble = ""  # what went wrong outside any case
        hanging = [case for case in cases if (known := plan.deviation(case)) and known.hangs]
        self._run_all([case for case in cases if case not in hanging], launch)
        if hanging:
            self._run_all(hanging, launch, SHORT_TIMEOUT)

    def _run_all(self, cases: Sequence[str], launch: Launcher, *options: str) -> None:
        for _ in range(MAX_RESTARTS + 1):
            self._run(cases, launch, *options)
            cases = [case for case in cases if case not in self._outcomes]
            if not cases or not self.caps:
                break

    def _run(self, cases: Sequence[str], launch: Launcher, *options: str) -> None:
        done = launch([str(PROGRAM), *self._plan.arguments.split(), "--json", *options,
                       *(cases or ["--exclude=*"])])
        objects = _objects(done.stdout)
        ending = f"rnic-selftest ended with status {done.returncode}:\n{done.stderr[-6000:]}"
        self.caps = [set(line["device"]["capabilities"]) for line in objects if "device" in line]
        self._outcomes.update((line["case"], line) for line in objects if "case" in line)
        unfinished = [case for case in cases if case not in self._outcomes]
        if self.caps and unfinished:
            self._outcomes[unfinished[0]] = {"verdict": "died", "reason": ending, "log": ""}
        elif not any("totals" in line for line in objects) or done.returncode not in STATUSES:
            self.trouble += ending

    def check_run(self) -> None:
        """The devices opened, had the planned capabilities, and closed without a fault."""
        assert not self.trouble, self.trouble
        assert set.intersection(*self.caps) == self._plan.caps

    def check_case(self, case: str) -> Optional[str]:
        """Asserts the planned verdict. Returns the reason if the case was skipped."""
        assert case in self._outcomes, f"the case was not reached\n{self.trouble}"
        outcome = self._outcomes[case]
        if outcome["verdict"] == "skipped":
            return str(outcome["reason"])
        deviation = self._plan.deviation(case)
        if outcome["verdict"] == "passed":
            assert not deviation or deviation.is_race, f"no longer true: {deviation.why}"
        else:
            assert deviation and re.search(deviation.seen, outcome["reason"]), \
                f"{outcome['reason']}\n{outcome['log']}"
        return None
