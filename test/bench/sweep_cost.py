# SPDX-License-Identifier: BSD-3-Clause
"""The sweep's rows for the hardware PMDs: instructions per request, against the vendor's provider.

A name such as cost.mthca.write.size=24.buffers=3.qps=40.burst=7 gives the card, the opcode, and the
members of cost_counts.Workload that differ from their defaults.
"""

import random
from dataclasses import asdict, replace

import cost_counts
from common import CannotRun, at_most
from cost_counts import CARDS, Count, Workload
from soft_rows import Row

# The limits of the programs (cost/cost.h), and of their rigs.
MAX_ROUND, MAX_QPS, MAX_BURST, MAX_SIZE, MAX_DATAGRAM = 4096, 1024, 256, 1024, 256
MAX_SIGNAL = 128

OPCODES_OF_TYPE = {"ud": ("send", "send_imm", "recv"),
                   "uc": ("send", "send_imm", "write", "write_imm", "recv", "recv_imm")}
ATOMICS = ("cmp_swap", "fetch_add")

# Callgrind is slow to start, so a card's first probe counts all the rows that are known by then.
counts: dict[str, dict[Workload, Count | None]] = {card: {} for card in CARDS}


def opcodes_of(card: str, qp_type: str) -> list[str]:
    opcodes = CARDS[card].opcodes
    return [opcode for opcode in opcodes if opcode in OPCODES_OF_TYPE.get(qp_type, opcodes)]


def most_buffers(card: str, opcode: str) -> int:
    limits = CARDS[card]
    if opcode.startswith("recv"):
        return limits.recv_buffers
    return 1 if opcode in ATOMICS else limits.read_buffers if opcode == "read" \
        else limits.send_buffers


def is_possible(card: str, work: Workload) -> bool:
    if work.type not in CARDS[card].types or work.opcode not in opcodes_of(card, work.type):
        return False
    length, carries_data = work.size * work.buffers, work.opcode.startswith(("send", "write"))
    return (1 <= work.size <= MAX_SIZE and 1 <= work.buffers <= most_buffers(card, work.opcode)
            and (work.opcode not in ATOMICS or work.size == 8)
            and (work.type != "ud" or length <= MAX_DATAGRAM)
            and (work.inline == 0 or (work.inline == 1 and carries_data
                                      and length <= CARDS[card].inline))
            and 1 <= work.signal <= (1 if work.opcode.startswith("recv") else MAX_SIGNAL)
            and (work.reads == 0 or (work.reads > 1 and carries_data and work.type == "rc"))
            and 1 <= work.qps <= MAX_QPS and 1 <= work.burst <= MAX_BURST
            and work.qps * work.burst <= MAX_ROUND)


def sample(rng: random.Random, card: str) -> Workload:
    def up_to(most: int) -> int:
        """Small numbers are as likely as large ones are together."""
        return min(int((most + 1) ** rng.random()), most)

    def sometimes(value: int, otherwise: int) -> int:
        return value if rng.random() < 0.4 else otherwise

    qp_type = rng.choice(("rc", *CARDS[card].types))
    opcode = rng.choice(opcodes_of(card, qp_type))
    while True:
        work = Workload(opcode, type=qp_type, size=8 if opcode in ATOMICS else up_to(MAX_SIZE),
                        buffers=sometimes(1 + up_to(most_buffers(card, opcode)), 1),
                        inline=rng.randrange(2), signal=sometimes(1 + up_to(MAX_SIGNAL), 1),
                        reads=sometimes(1 + up_to(16), 0), qps=sometimes(1 + up_to(MAX_QPS), 1),
                        burst=up_to(MAX_BURST))
        if is_possible(card, work):
            return work


def name_of(card: str, work: Workload) -> str:
    usual = asdict(Workload(work.opcode))
    return ".".join(["cost", card, work.opcode, *(f"{key}={value}" for key, value
                                                  in asdict(work).items() if value != usual[key])])


def count_of(card: str, work: Workload) -> Count:
    known = counts[card]
    missing = [each for each, count in known.items() if count is None]
    if work in missing:
        known.update(zip(missing, cost_counts.count(card, missing)))
    count = known[work]
    if not count or not count.same_wqes:
        raise CannotRun(f"{name_of(card, work)}: the PMD and the provider write different WQEs")
    return count


def row_of(card: str, work: Workload) -> Row:
    counts[card].setdefault(work, None)
    return Row(name_of(card, work), "instr", lambda: count_of(card, work).ours,
               {CARDS[card].provider: lambda: count_of(card, work).provider}, at_most(1),
               less_is_better=True, exact=True)


def rows(rng: random.Random, count: int) -> list[Row]:
    """The cards take turns."""
    cards = list(CARDS)
    chosen: dict[tuple[str, Workload], None] = {}
    while len(chosen) < count:
        card = cards[len(chosen) % len(cards)]
        chosen[card, sample(rng, card)] = None
    return [row_of(card, work) for card, work in chosen]


def row(name: str) -> Row:
    """Raises ValueError if no row has that name."""
    try:
        prefix, card, opcode, *settings = name.split(".")
        work = Workload(opcode)
        for key, value in (setting.split("=") for setting in settings):
            work = replace(work, **{key: value if key == "type" else int(value)})
        if prefix == "cost" and card in CARDS and is_possible(card, work):
            return row_of(card, work)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name!r} is no workload of a card; write, for example, "
                     "cost.mthca.write.size=24.buffers=3.qps=40.burst=7")
