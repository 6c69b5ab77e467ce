# SPDX-License-Identifier: BSD-3-Clause
"""The emulated cards that the lab tests, and how a guest gives one to Linux or to a PMD.

A new card is an entry in CARDS.
"""

import re
import shlex
from dataclasses import dataclass
from typing import Sequence

from devices import CXGB4, E810, MTHCA, X722
from kernel_stacks import (IB_MTHCA, IRDMA, IRDMA_DEVIATIONS, IRDMA_IWARP, IRDMA_IWARP_DEVIATIONS,
                           IW_CXGB4, IW_CXGB4_DEVIATIONS)
from lab import Guest
from selftest import DEADLINE, Deviation, Launcher

RDMA_CORE = ("rdma_ucm", "ib_uverbs")
HARMLESS = (
    # Linux 6.1 says this of any Ethernet port that is down when an RDMA device is queried.
    r"speed is unknown, defaulting to 1000",
    # A guest on a busy host complains about its clocks.
    r"\] (hpet|hrtimer|clocksource|tsc|sched): ", r"hogged CPU for",
)
WAIT = 'for _ in $(seq 1200); do {} && exit; sleep 0.05; done; exit 1'
PINGPONG_LISTENS = "grep -q ':4853 .* 0A ' /proc/net/tcp*"


@dataclass(frozen=True)
class CardKind:
    """What tests need to know of a card."""

    driver: str  # Linux's PCI driver
    modules: Sequence[str]  # in the order of loading
    partner: str  # the other card of a pair, for rnic-emu: one that takes other paths
    transport: str  # as ibv_devinfo names it
    pmd_caps: frozenset[str]  # empty if the card has no PMD
    linux_caps: frozenset[str]  # through the ibverbs driver
    deviations: Sequence[Deviation] = ()  # of Linux's stack from the conformance suite
    ibverbs_arguments: str = ""
    ethernet: bool = True  # the PMD needs an IP address
    harmless: Sequence[str] = ()  # patterns of the kernel's warnings that say nothing of the card
    max_inline: int = 0  # of Linux's driver, if it is below what perftest asks for
    misreported: frozenset[str] = frozenset()  # capabilities whose completions Linux gets wrong
    misreports_errors: bool = False  # Linux gives failures other statuses or events
    roce: bool = False  # it has --tap, and rxe can be its peer


CARDS = {
    "infinihost": CardKind(
        driver="ib_mthca", modules=("ib_mthca",), partner="infinihost", transport="InfiniBand",
        pmd_caps=MTHCA, linux_caps=IB_MTHCA, ethernet=False),
    "t6": CardKind(
        driver="cxgb4", modules=("cxgb4", "iw_cxgb4"), partner="t5 --warm", transport="iWARP",
        pmd_caps=CXGB4, linux_caps=IW_CXGB4, deviations=IW_CXGB4_DEVIATIONS,
        ibverbs_arguments=",write_imm=1",
        # The guest has no firmware files, so the driver uses what is in the card's flash.
        harmless=(r"cxgb4/t[56](fw\.bin|-config\.txt)", r"wiki\.debian\.org/Firmware")),
    "e810": CardKind(
        driver="ice", modules=("ice", "irdma"), partner="e810", transport="InfiniBand",
        pmd_caps=E810, linux_caps=IRDMA, deviations=IRDMA_DEVIATIONS, roce=True,
        max_inline=101, misreported=frozenset({"write_imm"}),
        # The card has no DCB or firmware log, and its stub package no tables for the flow director.
        harmless=(r"Error initializing DCB -95", r"DCB init failed", r"Flow director filters on",
                  r"could not initialize flow director", r"FW logging is not supported",
                  # ice adds this rule while it sets up DCB, but removes it in any case.
                  r"Failed to remove Rx LLDP rule on VSI \d+ error: -2")),
    "x722": CardKind(
        driver="i40e", modules=("i40e", "irdma"), partner="x722", transport="iWARP",
        pmd_caps=X722, linux_caps=IRDMA_IWARP, deviations=IRDMA_IWARP_DEVIATIONS,
        max_inline=48, misreports_errors=True),
}


def guest_launcher(guest: Guest) -> Launcher:
    """Runs rnic-selftest in the guest."""
    return lambda command: guest.run(shlex.join(command), DEADLINE)


@dataclass(frozen=True)
class LinuxPort:
    """The first port of a card that Linux drives."""

    interface: str  # empty if the card is not on an Ethernet
    device: str  # the RDMA device
    ip: str


class Bench:
    """A guest whose cards are of one kind. Slots count from 0, in the order of `cards`."""

    def __init__(self, guest: Guest, card: str) -> None:
        self.guest = guest
        self.kind = CARDS[card]

    @staticmethod
    def address(slot: int) -> str:
        """The card's PCI address."""
        return f"0000:{slot + 1:02x}:00.0"

    def wait_for(self, condition: str) -> None:
        """Wait until a command succeeds."""
        self.guest.check(WAIT.format(condition))

    def _bind(self, slot: int, driver: str) -> None:
        address = self.address(slot)
        self.guest.check(f"""set -e; cd /sys/bus/pci/devices/{address}
            [ ! driver -ef /sys/bus/pci/drivers/{driver} ] || exit 0
            echo {driver} >driver_override
            [ ! -e driver ] || echo {address} >driver/unbind
            echo {address} >/sys/bus/pci/drivers_probe""")

    def vfio(self, slot: int) -> str:
        """Give a card to vfio-pci, and return its address."""
        self._bind(slot, "vfio-pci")
        return self.address(slot)

    def _give_address(self, sysfs: str, ip: str) -> str:
        return self.guest.check(f"""set -e; name=$(ls {sysfs}/net | sort -V | head -n 1)
            ip -batch - <<<"address replace {ip}/24 dev $name
                            link set $name up"
            echo $name""").strip()

    def linux(self, slot: int, ip: str) -> LinuxPort:
        """Give a card to Linux, with that address in a /24, and wait until RDMA works on it."""
        sysfs = f"/sys/bus/pci/devices/{self.address(slot)}"
        self.guest.check(f"modprobe -a {shlex.join([*RDMA_CORE, *self.kind.modules])}")
        self._bind(slot, self.kind.driver)
        self.guest.check("ip link set lo up")
        interface = self._give_address(sysfs, ip) if self.kind.ethernet else ""
        self.wait_for(f"grep -qs ACTIVE {sysfs}/infiniband/*/ports/1/state && "
                      f"[ -d {sysfs}/infiniband_verbs ]")
        return LinuxPort(interface, self.guest.check(f"ls {sysfs}/infiniband").strip(), ip)

    def start_subnet_manager(self, slot: int, options: str = "") -> None:
        """Run OpenSM on an InfiniBand card that Linux drives, for as long as the guest lives."""
        gid = f"/sys/bus/pci/devices/{self.address(slot)}/infiniband/*/ports/1/gids/0"
        # The timeout, in milliseconds, allows for a busy host.
        self.guest.check(f"""modprobe ib_umad && OSM_CACHE_DIR=/run opensm --daemon \\
            --timeout 5000 --log_file /run/opensm.log {options} \\
            --guid 0x$(cut -d: -f5- {gid} | tr -d :)""")

    def route_over_the_wire(self, one: LinuxPort, other: LinuxPort) -> None:
        """Make two ports of the guest reach each other through their cards.

        Linux would otherwise see a local address, and loop back within one card.
        """
        if not self.kind.ethernet:
            return
        commands = []
        for near, far in ((one, other), (other, one)):
            commands += [f"route replace {far.ip} dev {near.interface} src {near.ip} table 10"]
        self.guest.check(f"""set -e
            cd /proc/sys/net/ipv4/conf/all; echo 1 >accept_local; echo 1 >arp_ignore
            ip rule show pref 10 | grep -q . || ip -batch - <<<"rule add pref 10 iif lo lookup 10
                rule add pref 20 lookup local
                rule del pref 0"
            ip -batch - <<<{shlex.quote(chr(10).join(commands))}""")

    def unload(self) -> None:
        """Remove the card's modules."""
        self.guest.check(f"rmmod {shlex.join(reversed(self.kind.modules))}")

    def run_pair(self, server: str, client: str, timeout: float = 120,
                 listens: str = "rdma resource show cm_id | grep -q LISTEN") -> tuple[str, str]:
        """Run a client once its server listens through Linux. Both must succeed."""
        job = self.guest.start(server, timeout)
        self.wait_for(listens)
        client_output = self.guest.check(client, timeout)
        served = job.wait()
        if served.returncode != 0:
            raise self.guest.failure(f"status {served.returncode} from: {server}\n{job.output()}")
        return served.stdout, client_output

    def forget_kernel_log(self) -> None:
        """Leave what the kernel has said so far out of kernel_warnings()."""
        self.guest.check("dmesg --clear")

    def kernel_warnings(self) -> list[str]:
        """The kernel's messages of level warning and worse, less the harmless ones."""
        harmless = re.compile("|".join([*HARMLESS, *self.kind.harmless]))
        log = self.guest.check("dmesg --level=emerg,alert,crit,err,warn")
        return [line for line in log.splitlines() if not harmless.search(line)]
