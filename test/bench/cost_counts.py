# SPDX-License-Identifier: BSD-3-Clause
"""Runs the programs of cost/, which set a PMD beside its vendor's provider."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from common import CannotRun, Command, built, count_instructions, output_of

# The numbers of enum rnic_opcode and enum rnic_qp_type. `recv_imm` is a receive that a WRITE takes.
OPCODES = {"write": 0, "write_imm": 1, "send": 2, "send_imm": 3, "read": 4, "cmp_swap": 5,
           "fetch_add": 6, "recv": 128, "recv_imm": 129}
QP_TYPES = {"rc": 0, "uc": 1, "ud": 2}

COUNTED_ROUNDS = 4
COUNTS_PER_ROUND = 4  # our post and poll, then the provider's


@dataclass(frozen=True)
class Card:
    pmd: str  # which has cost/PMD.c, and a line in cost/meson.build
    provider: str
    targets: dict[int, float]  # by burst size: the most of the provider's instructions
    opcodes: tuple[str, ...]
    types: tuple[str, ...]
    # What both libraries can do, up to what the programs can.
    send_buffers: int
    recv_buffers: int
    read_buffers: int
    inline: int


IWARP = ("write", "send", "read", "recv")
CARDS = {
    "cxgb4": Card("cxgb4", "libcxgb4", {1: 1 / 2, 32: 1 / 4}, (*IWARP, "write_imm", "recv_imm"),
                  ("rc",), 16, 4, 1, 280),
    "e810": Card("irdma", "libirdma", {1: 1 / 2, 32: 1 / 4},
                 (*IWARP, "write_imm", "send_imm", "recv_imm"), ("rc", "ud"), 13, 13, 13, 101),
    "x722": Card("irdma", "libirdma", {1: 1 / 2, 32: 1 / 4}, IWARP, ("rc",), 3, 3, 1, 48),
    "mthca": Card("mthca", "libmthca", {1: 2 / 3, 32: 1 / 2}, tuple(OPCODES), tuple(QP_TYPES),
                  16, 16, 16, 400),
}


@dataclass(frozen=True)
class Workload:
    """See struct cost_workload in cost/cost.h."""

    opcode: str
    size: int = 64
    buffers: int = 1
    inline: int = 0
    signal: int = 1
    reads: int = 0
    qps: int = 1
    burst: int = 1
    type: str = "rc"

    def argument(self) -> str:
        return ",".join(map(str, (QP_TYPES[self.type], OPCODES[self.opcode], self.size,
                                  self.buffers, self.inline, self.signal, self.reads, self.qps,
                                  self.burst)))


@dataclass(frozen=True)
class Count:
    """Instructions per request."""

    post: float
    poll: float
    provider: float
    same_wqes: bool

    @property
    def ours(self) -> float:
        return self.post + self.poll


def command(card: str, *arguments: str | int) -> Command:
    return [built(f"test/bench/cost/cost_{CARDS[card].pmd}"), card, *arguments]


def counted(words: Command) -> tuple[str, list[int]]:
    return count_instructions(words, inside="counted_*", split_after="end_of_count")


def count(card: str, workloads: Sequence[Workload]) -> list[Count]:
    output, counts = counted(command(card, COUNTED_ROUNDS, *(w.argument() for w in workloads)))
    per_case = COUNTED_ROUNDS * COUNTS_PER_ROUND
    if len(counts) != len(workloads) * per_case or not all(counts):
        raise CannotRun(f"callgrind gave {len(counts)} counts for {len(workloads)} workloads")
    found = []
    for index, case in enumerate(map(json.loads, output.splitlines())):
        own = counts[index * per_case:][:per_case]
        post, poll, their_post, their_poll = (
            sum(own[part::COUNTS_PER_ROUND]) / (COUNTED_ROUNDS * case["requests"])
            for part in range(COUNTS_PER_ROUND))
        found.append(Count(post, poll, their_post + their_poll, case["same_wqes"]))
    return found


def count_destroying(card: str, qps: Sequence[int]) -> list[int]:
    """The instructions that destroy each number of QPs, whose completions wait in one CQ."""
    return counted(command(card, "destroy", *qps))[1]


def time(card: str, workloads: Sequence[Workload], rounds: int) -> list[tuple[float, float]]:
    """Nanoseconds per request in the fastest round: ours, and the provider's."""
    output = output_of(command(card, rounds, *(w.argument() for w in workloads)))
    return [(case["our_ns"] / case["requests"], case["vendor_ns"] / case["requests"])
            for case in map(json.loads, output.splitlines())]
