# SPDX-License-Identifier: BSD-3-Clause
"""What the benchmarks share: finding and running programs, and the table of targets and results.

    table = Table("8-byte SENDs", ["link", "Mmsg/s", "peer's"])
    table.add(["shm", 61.2, 20.4], result=61.2 / 20.4, target=at_least(2), unit="x")
    table.print()
    return verdict([table])
"""

import logging
import math
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RNIC_BUILD") or CHECKOUT / "build").resolve()

log = logging.getLogger("bench")

Cell = str | int | float | None
Command = Sequence[str | int | Path]


class CannotRun(Exception):
    """The benchmark gave no result. The message names the cause and the cure."""


def set_verbose(verbose: bool) -> None:
    logging.basicConfig(format="%(message)s", level=logging.DEBUG if verbose else logging.INFO)


def built(path: str) -> Path:
    """A file of the build, such as "bin/rnic-perf"."""
    if not (BUILD / path).exists():
        raise CannotRun(f"{BUILD / path} is missing; run usertools/build.sh")
    return BUILD / path


def installed(program: str, package: str) -> Path:
    path = shutil.which(program)
    if not path:
        raise CannotRun(f"{program} is missing; install the package {package}")
    return Path(path)


def output_of(command: Command, timeout: float = 300) -> str:
    """Runs a program that must succeed, and returns its standard output."""
    words = [str(word) for word in command]
    log.debug("$ %s", shlex.join(words))
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise CannotRun(f"{' '.join(words)} did not end in {timeout} s") from None
    if done.returncode:
        raise CannotRun(f"{' '.join(words)} ended with {done.returncode}:\n{done.stderr[-4000:]}")
    return done.stdout


def count_instructions(command: Command, inside: str, split_after: str) -> tuple[str, list[int]]:
    """Runs a program under callgrind, and returns its output and its counts of instructions.

    Only functions that match `inside` count, with all that they call. Each return from the function
    `split_after` ends one count.
    """
    with tempfile.TemporaryDirectory() as directory:
        profile = Path(directory) / "profile"
        output = output_of([installed("valgrind", "valgrind"), "--tool=callgrind", "--quiet",
                            f"--toggle-collect={inside}", f"--dump-after={split_after}",
                            "--combine-dumps=yes", f"--callgrind-out-file={profile}", *command])
        totals = [line for line in profile.read_text().splitlines() if line.startswith("totals:")]
    # The last is what came after the last split.
    return output, [int(line.split()[1]) for line in totals[:-1]]


def show(cell: Cell) -> str:
    """A figure has three significant digits, and never an exponent."""
    if isinstance(cell, float):
        return f"{cell:.{0 if abs(cell) >= 100 else 1 if abs(cell) >= 10 else 2}f}"
    return "-" if cell is None else str(cell)


@dataclass(frozen=True)
class Target:
    bound: float
    is_floor: bool

    def met_by(self, result: float | None) -> bool:
        """A result that is missing, or is not a number, meets no target."""
        if result is None:
            return False
        return result >= self.bound if self.is_floor else result <= self.bound

    def margin(self, result: float) -> float:
        """How many times better than the bound a result is: below 1, it misses."""
        if self.is_floor:
            return result / self.bound
        return self.bound / result if result else math.inf

    def __str__(self) -> str:
        return f"{'>=' if self.is_floor else '<='} {show(float(self.bound))}"


def at_least(bound: float) -> Target:
    return Target(bound, is_floor=True)


def at_most(bound: float) -> Target:
    return Target(bound, is_floor=False)


@dataclass
class Table:
    """Rows of `columns`, each followed by its result, its target and whether that was met."""

    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    met: int = 0
    missed: int = 0

    def add(self, cells: Sequence[Cell], result: float | None, target: Target | None = None,
            unit: str = "") -> None:
        """A row without a target only informs."""
        shown = None if result is None else show(float(result)) + unit
        judged = [f"{target}{unit}", self._judge(target.met_by(result))] if target else ["", ""]
        self.rows.append([*cells, shown, *judged])

    def add_failure(self, cells: Sequence[Cell], reason: str) -> None:
        """A row that gave no result. The reason is printed below the rows."""
        self.rows.append([*cells, None, "", self._judge(False)])
        self.notes.append(reason)

    def require(self, holds: bool, claim: str) -> None:
        """A target that is no figure. It is printed below the rows."""
        self.notes.append(f"{claim}: {self._judge(holds)}")

    def _judge(self, met: bool) -> str:
        self.met += met
        self.missed += not met
        return "ok" if met else "MISSED"

    def print(self) -> None:
        header = [*self.columns, "result", "target", ""]
        lines = [header, *([show(cell) for cell in row] for row in self.rows)]
        widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
        is_text = [i < len(self.columns) and all(isinstance(row[i], str) for row in self.rows)
                   for i in range(len(header) - 1)] + [True]
        print(self.title, end="\n\n")
        for line in lines:
            print("  ".join(cell.ljust(width) if text else cell.rjust(width)
                            for cell, width, text in zip(line, widths, is_text)).rstrip())
        print("".join(f"\n{note}" for note in self.notes), end="\n\n" if self.notes else "\n",
              flush=True)


def verdict(tables: Iterable[Table]) -> int:
    """Prints the totals, and returns the benchmark's exit status."""
    tables = list(tables)
    missed = sum(table.missed for table in tables)
    print(f"{sum(table.met for table in tables)} targets met, {missed} missed")
    return 1 if missed else 0
