# SPDX-License-Identifier: BSD-3-Clause
"""Runs rnic-emu for one card of a guest."""

import os
import shlex
import socket
import subprocess
from pathlib import Path
from typing import Optional

from .cache import LabError
from .machine import Machine

CHECKOUT = Path(__file__).resolve().parents[3]
DEADLINE = 60
FAULT_STATUS = 3
# The cards of one run reach each other, and no others.
NETWORK = f"lab-{os.getpid()}"
# Files that a card's drivers load: the option that makes the card write one, and its name.
FIRMWARE = {"e810": ("--write-ddp", "intel/ice/ddp/ice.pkg")}


def build_directory() -> Path:
    """The meson build whose programs the lab uses."""
    return Path(os.environ.get("RNIC_BUILD") or CHECKOUT / "build").resolve()


def _firmware_options(card: str, directory: Path) -> list[str]:
    if card not in FIRMWARE:
        return []
    option, name = FIRMWARE[card]
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    return [option, str(directory / name)]


class Card:
    """An emulator, which ends when this process does."""

    def __init__(self, machine: Machine, arguments: str, log: Path, firmware: Path) -> None:
        emulator = build_directory() / "bin/rnic-emu"
        if not emulator.exists():
            raise LabError(f"{emulator} is missing; build it, or set RNIC_BUILD")
        self.socket = log.with_suffix(".sock")  # vfio-user-pci cannot reach an abstract one
        self._arguments = arguments
        self._log = log
        words = shlex.split(arguments)
        words += _firmware_options(words[0] if words else "", firmware)
        self._lifeline, theirs = socket.socketpair()
        with theirs, open(log, "wb") as output:
            self.process = subprocess.Popen(
                machine.host_command([str(emulator), *words, "--socket", str(self.socket),
                                      f"--parent-fd={theirs.fileno()}"]),
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, pass_fds=[theirs.fileno()],
                env={"RNIC_EMU_NETWORK": NETWORK, **os.environ})

    def wait_until_ready(self) -> None:
        """Return once the emulator listens."""
        self._lifeline.settimeout(DEADLINE)
        try:
            if self._lifeline.recv(16):
                return
        except TimeoutError:
            pass
        raise LabError(f"rnic-emu {self._arguments} did not start:\n{self.log()}")

    def log(self) -> str:
        """All that the emulator has printed: its faults, and its trace if that has no file."""
        return self._log.read_text(errors="replace")

    def stop(self, allow_faults: bool) -> Optional[str]:
        """End the emulator. Returns what went wrong with it, if anything did."""
        self._lifeline.close()
        try:
            status = self.process.wait(DEADLINE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            status = self.process.wait()
        if status == 0 or (status == FAULT_STATUS and allow_faults):
            return None
        what = "reported faults" if status == FAULT_STATUS else f"ended with status {status}"
        lines = self.log().splitlines()
        shown = [line for line in lines if ": fault: " in line][:20] or lines[-40:]
        return "\n".join([f"rnic-emu {self._arguments} {what}:", *shown])
