# SPDX-License-Identifier: BSD-3-Clause
"""Runs mixed, verified traffic on every link and card, with connections coming and going."""

import argparse
import secrets
import sys
import time
from contextlib import ExitStack

from common import Table, at_least, verdict
from nodes import LINKS, Broken, Node, add_growth, growth_table, rest

CARDS = ("t6", "e810", "x722", "infinihost")
WARM_UP = 0.2  # of the run; growth counts from then


def start(stack: ExitStack, device: str, seed: int) -> dict[Node, str]:
    """Two processes on a link, or one that talks to itself on a card; and the peer of each."""
    token, nodes, addresses = secrets.token_hex(8), [], []
    for index, end in enumerate(("server", "client") if device in LINKS else ("both",)):
        nodes.append(Node(stack, device, end, token, 2 * seed + index, "steady"))
        addresses.append(nodes[-1].line())
    return dict(zip(nodes, reversed(addresses)))


def run_for(peers: dict[Node, str], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for node, peer in peers.items():
        node.tell(f"run {peer}")
        node.tell("serve")
    for node in peers:
        node.report()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, 1))
        for node in peers:
            node.check_alive()


def soak(devices: list[str], seconds: float, seed: int) -> list[Table]:
    with ExitStack() as stack:
        peers: dict[Node, str] = {}
        for device in devices:
            peers |= start(stack, device, seed)
        run_for(peers, seconds * WARM_UP)
        early = rest(list(peers), [])
        run_for(peers, seconds * (1 - WARM_UP))
        late = rest(list(peers), early)
        for node in reversed(peers):
            node.finish()
    traffic = Table(f"{seconds:g} s of traffic: no wrong byte, no lost or doubled completion",
                    ["node", "requests", "MB checked", "sessions cut short on purpose"])
    traffic.notes.append("A result is the sessions that ran to their end.")
    growth = growth_table()
    for node, before, after in zip(peers, early, late):
        traffic.add([node.name, after.requests, after.bytes_checked / 1e6, after.cut_short],
                    result=after.whole, target=at_least(1))
        add_growth(growth, node.name, before, after)
    return [traffic, growth]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", metavar="LINK|CARD", type=str.lower,
                        default=[*LINKS, *CARDS], help="by default all, at the same time")
    parser.add_argument("--seconds", type=float, default=900, help="900 by default")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    try:
        tables = soak(options.devices, options.seconds, options.seed)
    except Broken as broken:
        print(broken, file=sys.stderr)
        return 1
    for table in tables:
        table.print()
    return verdict(tables)
