# SPDX-License-Identifier: BSD-3-Clause
"""A running guest, and the commands that run in it."""

import os
import platform
import select
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Optional

from . import images
from .cache import LabError
from .card import CHECKOUT, Card, build_directory
from .machine import MAX_DEVICES, Machine, qemu_command

BOOT_DEADLINE = 300
COMMAND_DEADLINE = 300
# How long after a command's deadline the guest itself is taken to have hung.
GRACE = 30
BOOT_JOB = 0
PASSED_VARIABLES = ("CI", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS")


def _setup_script(machine: Machine) -> str:
    """What the agent runs before the first command."""
    build = build_directory()
    variables = {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
    variables.update(PATH=f"{build}/bin:{CHECKOUT}/usertools:/usr/sbin:/usr/bin:/sbin:/bin",
                     RNIC_BUILD=str(build), HOME="/root", LANG="C.UTF-8")
    modules = shlex.quote(str(images.kernel(machine.kernel) / "lib/modules"))
    return "\n".join([
        *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        "mkdir -p /lib/modules",
        f"mount --bind {modules} /lib/modules",
        # Firmware on the host must not change what a driver does, so there is only the cards'.
        "mkdir -p /lib/firmware",
        "mount --bind /lab/.agent/firmware /lib/firmware",
        "modprobe -a vfio-pci vfio_iommu_type1" + (" virtio_net" if machine.taps else ""),
        f"cd {shlex.quote(os.getcwd())} || cd /",
        "",
    ])


class Job:
    """A command that was started in a guest. Its output grows in two files on the host."""

    def __init__(self, guest: "Guest", number: int, command: str, timeout: float) -> None:
        self._guest = guest
        self._number = number
        self._command = command
        self._deadline = time.monotonic() + timeout + GRACE
        stem = guest.share / ".agent" / str(number)
        stem.with_suffix(".sh").write_bytes(os.fsencode(command))
        self.stdout_path = stem.with_suffix(".out")
        self.stderr_path = stem.with_suffix(".err")
        self.stdout_path.touch()
        self.stderr_path.touch()

    def output(self) -> str:
        """Standard output and then standard error, so far."""
        return "".join(path.read_text(errors="replace")
                       for path in (self.stdout_path, self.stderr_path))

    def poll(self, seconds: float = 0) -> Optional[int]:
        """The exit status, if the command ends within that time. 124 means it timed out."""
        status = self._guest.status_of(self._number, seconds)
        if status is None and time.monotonic() > self._deadline:
            raise self._guest.failure(f"the guest hung in: {self._command}\n{self.output()}")
        return status

    def wait(self) -> "subprocess.CompletedProcess[str]":
        """Wait for the command to end."""
        while (status := self.poll(1)) is None:
            pass
        return subprocess.CompletedProcess(self._command, status,
                                           self.stdout_path.read_text(errors="replace"),
                                           self.stderr_path.read_text(errors="replace"))


class Guest:
    """Boots on construction and runs until close(). `share` is /lab in the guest."""

    def __init__(self, machine: Machine, allow_faults: bool = False) -> None:
        if platform.machine() != "x86_64":
            raise LabError("the guest runs this machine's programs, so it needs an x86-64 host")
        if max(len(machine.cards), len(machine.taps)) > MAX_DEVICES:
            raise LabError(f"a guest takes at most {MAX_DEVICES} cards and {MAX_DEVICES} taps")
        self.machine = machine
        self.allow_faults = allow_faults
        self.cards: list[Card] = []
        self._work = Path(tempfile.mkdtemp(prefix="rnic-lab-"))
        self.share = self._work / "share"
        self._qemu: Optional["subprocess.Popen[bytes]"] = None
        self._statuses: dict[int, int] = {}
        self._unread = b""
        self._jobs = BOOT_JOB
        self._agent, theirs = socket.socketpair()
        try:
            with theirs:
                self._start(theirs.fileno())
            if self.status_of(BOOT_JOB, BOOT_DEADLINE) is None:
                raise self.failure(f"the guest did not boot within {BOOT_DEADLINE} s")
        except BaseException:
            self._stop()
            raise

    def _start(self, agent_fd: int) -> None:
        agent = self.share / ".agent"
        (agent / "firmware").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("agent.sh"), agent)
        (agent / "setup.sh").write_bytes(os.fsencode(_setup_script(self.machine)))
        (self._work / "console.log").touch()
        for index, arguments in enumerate(self.machine.cards):
            self.cards.append(Card(self.machine, arguments, self._work / f"card{index}.log",
                                   agent / "firmware"))
            self.cards[-1].wait_until_ready()
        command = qemu_command(self.machine, self._work,
                               [card.socket for card in self.cards], agent_fd)
        with open(self._work / "qemu.log", "wb") as log:
            self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                          stderr=log, pass_fds=[agent_fd])

    def console(self) -> str:
        """What the kernel has printed on its console."""
        return (self._work / "console.log").read_text(errors="replace")

    def failure(self, what: str) -> LabError:
        """An error that carries the last words of the kernel, QEMU and the cards."""
        logs = [self.console(), (self._work / "qemu.log").read_text(errors="replace"),
                *(card.log() for card in self.cards)]
        return LabError("\n".join([what, *(line for log in logs
                                           for line in log.splitlines()[-50:])]))

    def status_of(self, job: int, seconds: float) -> Optional[int]:
        """Read the agent's reports until that job's is there, or for that long."""
        deadline = time.monotonic() + seconds
        while job not in self._statuses:
            if not select.select([self._agent], [], [], max(0, deadline - time.monotonic()))[0]:
                return None
            try:
                data = self._agent.recv(4096)
            except ConnectionError:
                data = b""
            if not data:
                raise self.failure("the guest stopped")
            *lines, self._unread = (self._unread + data).split(b"\n")
            for number, status in map(bytes.split, lines):
                self._statuses[int(number)] = int(status)
        return self._statuses[job]

    def start(self, command: str, timeout: float = COMMAND_DEADLINE) -> Job:
        """Start a bash command as root. Several may run at once."""
        self._jobs += 1
        job = Job(self, self._jobs, command, timeout)
        try:
            self._agent.sendall(f"{self._jobs} {timeout}\n".encode())
        except ConnectionError as error:
            raise self.failure("the guest stopped") from error
        return job

    def run(self, command: str,
            timeout: float = COMMAND_DEADLINE) -> "subprocess.CompletedProcess[str]":
        """Run a command to its end."""
        return self.start(command, timeout).wait()

    def check(self, command: str, timeout: float = COMMAND_DEADLINE) -> str:
        """Run a command that must succeed, and return its standard output."""
        done = self.run(command, timeout)
        if done.returncode != 0:
            raise self.failure(f"status {done.returncode} from: {command}\n"
                               f"{done.stdout}{done.stderr}")
        return done.stdout

    def _stop(self) -> list[str]:
        # An orderly exit would unmap the guest's memory under cards that are still at work.
        if self._qemu is not None:
            self._qemu.kill()
            self._qemu.wait()
        self._agent.close()
        problems = [card.stop(self.allow_faults) for card in self.cards]
        self.cards = []
        shutil.rmtree(self._work, ignore_errors=True)
        return [problem for problem in problems if problem]

    def close(self) -> None:
        """Stop the guest. Raises LabError if a card crashed or reported a fault."""
        if problems := self._stop():
            raise LabError("\n".join(problems))

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
