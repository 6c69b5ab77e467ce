# SPDX-License-Identifier: BSD-3-Clause
"""OpenSM, in a guest whose InfiniHost Linux drives, manages the port of one that the PMD drives.

The PMD's card is at the other end of the cable, and on the host, where it needs no guest's time.
"""

import re
import subprocess
import time

import pytest

from cards import Bench
from lab import Machine
from lab.card import Card, build_directory

pytestmark = pytest.mark.long

SWEEPS = 3
PATIENCE = 120  # seconds


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


class Shell:
    """An rnic-testpmd, which makes no call for the subnet manager's sake."""

    def __init__(self, process, log):
        self.process, self.log = process, log

    def ask(self, commands):
        before = len(self.log.read_text())
        self.process.stdin.write(f"{commands}\n# {before}.\n")
        self.process.stdin.flush()
        until(lambda: f"# {before}." in self.log.read_text() or self.process.poll(), commands)
        assert self.process.poll() is None, self.log.read_text()
        return self.log.read_text()[before:]

    def counter(self, name):
        return int(re.search(rf"{name} +(\d+)", self.ask("show dev stats 0"))[1])

    def is_up(self):
        return re.search(r"^dev 0: .*link (up|down)", self.ask("show dev info 0"), re.M)[1] == "up"


@pytest.fixture
def guest(boot):
    with boot(cards=["infinihost --wait-for-sm"], hugepages=0) as started:
        yield started


@pytest.fixture
def card(guest, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sm")
    started = Card(Machine(), "infinihost --wait-for-sm --trace", directory / "card.log", directory)
    started.wait_until_ready()
    yield started
    assert started.stop(allow_faults=False) is None


@pytest.fixture
def shell(card, tmp_path):
    log = tmp_path / "shell.log"
    with open(log, "w") as output, subprocess.Popen(
            [build_directory() / "bin/rnic-testpmd", "--no-pci", "--vdev",
             f"rnic_vfio_user0,path={card.socket}", "--", "-i"],
            stdin=subprocess.PIPE, stdout=output, stderr=output, text=True) as process:
        yield Shell(process, log)
    assert process.returncode == 0, log.read_text()


def test_opensm_activates_the_port_and_keeps_it(guest, card, shell):
    assert not shell.is_up() and shell.counter("smps_received") == 0
    guest.check("modprobe ib_mthca")
    Bench(guest, "infinihost").start_subnet_manager(0, "--sweep 1 --lmc 1")
    until(shell.is_up, "the port to be active")

    # With no switch every sweep is a full one, and asks each node for its NodeInfo.
    def sweeps():
        return len(re.findall(r"^hcr MAD_IFC .* attribute=0x11 ", card.log(), re.M))

    enough, since = sweeps() + SWEEPS, len(shell.log.read_text())
    until(lambda: sweeps() > enough, "later sweeps")
    assert shell.is_up() and "link down" not in shell.log.read_text()[since:]
    assert shell.counter("smps_sent") > SWEEPS and shell.counter("smps_dropped") == 0

    # These QPs reach each other by the LID that the manager gave.
    assert "fetch_add: success" in shell.ask(
        "create pair\ncreate mr 8\npost fetch-add 0 0 1\npoll 0 count 1")
