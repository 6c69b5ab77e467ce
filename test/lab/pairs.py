# SPDX-License-Identifier: BSD-3-Clause
"""Linux's own RDMA programs between two ports of a guest."""

import re
from typing import Any, Sequence

from cards import PINGPONG_LISTENS, Bench, LinuxPort

ADDRESSES = ("192.0.2.1", "192.0.2.2")
ITERATIONS = 20


class Pair(Bench):
    """A card and its partner, both driven by Linux."""

    client: LinuxPort
    server: LinuxPort

    def attach(self) -> None:
        self.client, self.server = (self.linux(slot, ip) for slot, ip in enumerate(ADDRESSES))
        self.route_over_the_wire(self.client, self.server)

    def across(self, server: str, client: str, slots: Sequence[int] = (0, 1),
               **options: Any) -> tuple[str, str]:
        """As run_pair(), and checks that the cards in those slots took part."""
        cards = [self.guest.cards[slot] for slot in slots]
        before = [len(card.log()) for card in cards]
        outputs = self.run_pair(server, client, **options)
        for card, start in zip(cards, before):
            # The target of a READ that connected out of band has a QP, but no WQE.
            assert re.search(r"^([sr]q|hcr INIT2RTR_QP) ", card.log()[start:], re.M), "an idle card"
        return outputs

    def rping(self, to: str, slots: Sequence[int] = (0, 1)) -> None:
        _, output = self.across(f"rping -s -a {to} -C {ITERATIONS} -V",
                                f"rping -c -a {to} -C {ITERATIONS} -V -v", slots)
        assert output.count("ping data: rdma-ping-") == ITERATIONS

    def perftest(self, program: str, server: LinuxPort, client: LinuxPort,
                 slots: Sequence[int] = (0, 1)) -> None:
        inlines = self.kind.max_inline and program in ("ib_send_lat", "ib_write_lat")
        options = f"-I {self.kind.max_inline}" if inlines else ""
        # With no IP address, the ends meet on loopback, at the pingpong programs' port.
        cm, ip, wait = (("-R", server.ip, {}) if self.kind.ethernet
                        else ("", "127.0.0.1", {"listens": PINGPONG_LISTENS}))
        command = f"{program} {options} {cm} -F -n {ITERATIONS} -d"
        _, output = self.across(f"{command} {server.device}",
                                f"{command} {client.device} {ip}", slots, **wait)
        size = 8 if "atomic" in program else 65536 if program.endswith("bw") else 2
        assert re.search(rf"^ {size} +{ITERATIONS} +\d", output, re.M), output

    def _pingpong_end(self, program: str, port: LinuxPort) -> str:
        command = f"{program} -n {ITERATIONS} -c -d {port.device}"
        if not self.kind.roce:
            return command
        gid = "ffff:{:02x}{:02x}:{:02x}{:02x}".format(*map(int, port.ip.split(".")))
        return (f"cd /sys/class/infiniband/{port.device}/ports/1/gids; "
                f"{command} -g $(grep -ls {gid} ? | tail -n 1)")

    def pingpong(self, program: str, server: LinuxPort, client: LinuxPort,
                 slots: Sequence[int] = (0, 1)) -> None:
        outputs = self.across(self._pingpong_end(program, server),
                              self._pingpong_end(program, client) + " 127.0.0.1", slots,
                              listens=PINGPONG_LISTENS)
        for output in outputs:
            assert f"{ITERATIONS} iters in" in output and "invalid data" not in output, output
