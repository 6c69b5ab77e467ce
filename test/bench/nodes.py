# SPDX-License-Identifier: BSD-3-Clause
"""Starts and questions the processes of node/, which carry verified traffic."""

import os
import re
import select
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, Table, at_most, built

LINKS = ("shm", "roce", "iwarp")
DEADLINE = 120
LINGER = 45  # seconds for which a closed connection may be remembered
# Tables stay as large as their peak. In a full run, a leak of one block a session passes these.
HEAP_SLACK_KIB, RESIDENT_SLACK_KIB, MAPPINGS_SLACK = 64, 8192, 8
# What malloc keeps in a thread's cache would count as in use.
ENVIRONMENT = {**os.environ, "PATH": str(BUILD / "bin"),
               "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


class Broken(Exception):
    """A node saw a promise broken, died or hung."""


@dataclass(frozen=True)
class Report:
    """A node's totals, and what it holds."""

    whole: int
    cut_short: int
    requests: int
    bytes_checked: int
    heap: int
    resident_kib: int
    descriptors: int
    mappings: int


class Node:
    """It is killed when `stack` closes."""

    def __init__(self, stack: ExitStack, device: str, end: str, token: str, seed: int,
                 peer: str) -> None:
        self.name = f"the {device} node ({end}, seed {seed})"
        self._log = stack.enter_context(tempfile.TemporaryFile())
        self.process = stack.enter_context(subprocess.Popen(
            [built("test/bench/node/node"), device, end, token, str(seed), peer], bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, env=ENVIRONMENT))
        stack.callback(self.process.kill)

    def _broken(self, what: str) -> Broken:
        end = os.fstat(self._log.fileno()).st_size
        log = os.pread(self._log.fileno(), 6000, max(0, end - 6000)).decode(errors="replace")
        return Broken(f"{self.name} {what}:\n{log}")

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise self._broken(f"ended with {self.process.returncode}")

    def tell(self, command: str) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(command.encode() + b"\n")
        except BrokenPipeError:
            raise self._broken(f"ended with {self.process.wait()}") from None

    def line(self) -> str:
        """Its first line is its address."""
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], DEADLINE)[0]:
            raise self._broken(f"said nothing for {DEADLINE} s")
        if not (line := self.process.stdout.readline()):
            raise self._broken(f"ended with {self.process.wait()}")
        return line.decode().strip()

    def report(self) -> Report:
        whole, cut_short, requests, bytes_checked, heap = map(int, self.line().split())
        proc = Path(f"/proc/{self.process.pid}")
        resident = re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", (proc / "status").read_text())
        return Report(whole, cut_short, requests, bytes_checked, heap, sum(map(int, resident)),
                      len(os.listdir(proc / "fd")), len((proc / "maps").read_text().splitlines()))

    def finish(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        try:
            if self.process.wait(DEADLINE):
                self.check_alive()
        except subprocess.TimeoutExpired:
            raise self._broken("did not close its device") from None


def _end_sessions(nodes: list[Node]) -> list[Report]:
    """One node may open its last just after another has answered."""
    for _ in range(2):
        for node in nodes:
            node.tell("rest")
        reports = [node.report() for node in nodes]
    return reports


def rest(nodes: list[Node], early: list[Report]) -> list[Report]:
    """Reports with no session open. Nodes that hold more than in `early` get time to let go."""
    deadline = time.monotonic() + LINGER
    while True:
        late = _end_sessions(nodes)
        if time.monotonic() > deadline or all(
                after - before <= slack
                for pair in zip(early, late) for _, before, after, slack in _holdings(*pair)):
            return late
        time.sleep(0.2)


def _holdings(early: Report, late: Report) -> list[tuple[str, int, int, int]]:
    return [("heap, KiB", early.heap >> 10, late.heap >> 10, HEAP_SLACK_KIB),
            ("resident, KiB", early.resident_kib, late.resident_kib, RESIDENT_SLACK_KIB),
            ("descriptors", early.descriptors, late.descriptors, 0),
            ("mappings", early.mappings, late.mappings, MAPPINGS_SLACK)]


def growth_table() -> Table:
    return Table("What a node holds with no session open", ["node", "of", "early", "at the end"])


def add_growth(table: Table, name: str, early: Report, late: Report) -> None:
    for what, before, after, slack in _holdings(early, late):
        table.add([name, what, before, after], result=after - before, target=at_most(slack))
