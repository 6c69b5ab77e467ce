# SPDX-License-Identifier: BSD-3-Clause
"""Stops, kills and restarts a peer at random moments, under verified traffic on each link."""

import argparse
import random
import secrets
import signal
import sys
import time
from contextlib import ExitStack

from common import Table, at_least, verdict
from nodes import LINKS, Broken, Node, Report, add_growth, growth_table, rest

LONG_STOP = 1.3  # seconds: past the retries, and past a deregistration's patience
MOMENT = 0.02


class Series:
    """One node that lives through it all, and the peers that come to it."""

    def __init__(self, stack: ExitStack, link: str, seed: int) -> None:
        self._link, self._token, self._dice = link, secrets.token_hex(8), random.Random(seed)
        self.survivor = self._node(stack, "server")
        self._address = self.survivor.line()
        self._start_up = MOMENT
        self.stops = 0

    def _node(self, stack: ExitStack, end: str) -> Node:
        return Node(stack, self._link, end, self._token, self._dice.getrandbits(32), "failing")

    def _pause(self, longest: float = MOMENT) -> None:
        time.sleep(longest * self._dice.random() ** 2)

    def meet(self, stack: ExitStack) -> Node:
        began = time.monotonic()
        peer = self._node(stack, "client")
        self.survivor.tell(f"run {peer.line()}")
        self._start_up = time.monotonic() - began
        peer.tell(f"run {self._address}")
        return peer

    def serve(self, peer: Node) -> None:
        """Whatever came before, a session with the new peer runs to its end."""
        peer.tell("serve")
        peer.report()

    def stop(self, peer: Node) -> None:
        self._pause()
        peer.process.send_signal(signal.SIGSTOP)
        self.stops += 1
        if self._dice.randrange(200) == 0:
            time.sleep(LONG_STOP)
        self._pause()

    def kill_one(self) -> None:
        with ExitStack() as stack:
            if self._dice.randrange(10) == 0:
                peer = self._node(stack, "client")
                self._pause(self._start_up)
            else:
                peer = self.meet(stack)
                if self._dice.randrange(5) == 0:
                    self.serve(peer)
            self.stop(peer)
            if self._dice.randrange(3):
                peer.process.send_signal(signal.SIGCONT)
                self._pause()
            peer.check_alive()
        self.survivor.tell("hold")

    def settle(self, early: list[Report]) -> Report:
        """What the survivor holds once it has served a healthy peer, which is still there."""
        with ExitStack() as stack:
            peer = self.meet(stack)
            self.serve(peer)
            reports = rest([self.survivor, peer], early)
        return reports[0]

    def swap_roles(self) -> None:
        """The node that made the link dies, and its peer closes in order."""
        with ExitStack() as stack:
            peer = self.meet(stack)
            self.serve(peer)
            self.survivor.check_alive()
            self.survivor.process.kill()
            rest([peer], [])
            peer.finish()


def torment(link: str, kills: int, seed: int, traffic: Table, growth: Table) -> None:
    with ExitStack() as stack:
        series = Series(stack, link, seed)
        reports: list[Report] = []
        for share in (kills // 5, kills - kills // 5):
            for _ in range(share):
                try:
                    series.kill_one()
                finally:
                    series.survivor.check_alive()
            reports.append(series.settle(reports))
        series.swap_roles()
    early, late = reports
    traffic.add([link, kills, series.stops, late.requests, late.cut_short], result=late.whole,
                target=at_least(1))
    add_growth(growth, link, early, late)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", nargs="*", metavar="LINK", type=str.lower, default=LINKS)
    parser.add_argument("--kills", type=int, default=1000, help="for each link; 1000 by default")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    traffic = Table("The survivor: no crash, hang or wrong byte, and each request completed once",
                    ["link", "kills", "stops", "requests", "sessions cut short"])
    traffic.notes.append("A result is the sessions that ran to their end.")
    growth = growth_table()
    try:
        for link in options.links:
            torment(link, options.kills, options.seed, traffic, growth)
    except Broken as broken:
        print(broken, file=sys.stderr)
        return 1
    traffic.print()
    growth.print()
    return verdict([traffic, growth])
