# SPDX-License-Identifier: BSD-3-Clause
"""The rows of link=roce, on memif."""

import os
import re
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from common import CannotRun, at_least, at_most, built, installed, output_of
from soft_probes import SECONDS, START_TIMEOUT, in_unit, perf, two_cpus
from soft_rows import BANDWIDTH, NOISE, RATE, Probe, Row
from soft_shm import idle

MTU, LARGE = 4096, 64 << 10
# Ethernet, IPv4, UDP, the BTH and the ICRC.
FRAME_OVERHEAD = 14 + 20 + 8 + 12 + 4
# As rnic-perf has it.
MEMIF_BUFFER = 4224


class Testpmd:
    """dpdk-testpmd at its prompt."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def ask(self, command: str, pattern: str) -> "re.Match[str]":
        """Gives a command, and waits for output that matches."""
        assert self._process.stdin and self._process.stdout
        os.write(self._process.stdin.fileno(), command.encode() + b"\n")
        output = ""
        while not (match := re.search(pattern, output)):
            ready = select.select([self._process.stdout], [], [], START_TIMEOUT)[0]
            if not ready or not (more := os.read(self._process.stdout.fileno(), 65536)):
                raise CannotRun(f"dpdk-testpmd did not answer {command!r}:\n{output[-2000:]}")
            output += more.decode(errors="replace")
        return match


@contextmanager
def start_testpmd(role: str, mode: str, cpu: int, frame: int) -> Iterator[Testpmd]:
    """Its forwarding lcore and its idle main lcore share `cpu`."""
    command = ["stdbuf", "-oL", str(installed("dpdk-testpmd", "dpdk-dev")),
               f"--lcores=(0,1)@{cpu}", "--no-huge",
               "--no-shconf", "-m", "256", "--no-pci", "--no-telemetry",
               f"--vdev=net_memif0,role={role},socket=rnic-bench-{os.getpid()},"
               f"bsize={MEMIF_BUFFER}", "--", "-i", "--no-mlockall", "--total-num-mbufs=4096",
               f"--mbuf-size={MEMIF_BUFFER + 128}", f"--txpkts={frame}", f"--forward-mode={mode}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        try:
            shell = Testpmd(process)
            shell.ask("start", "packet forwarding")
            yield shell
        finally:
            process.kill()


def testpmd(unit: str, payload: int) -> Probe:
    """txonly to rxonly, with frames as long as ours. It neither fills nor reads them."""
    def probe() -> float:
        cpus, frame = two_cpus(), payload + FRAME_OVERHEAD
        with start_testpmd("server", "rxonly", cpus[1], frame) as receiver, \
                start_testpmd("client", "txonly", cpus[0], frame):
            # Each answer is the rate since the one before.
            for _ in range(3):
                time.sleep(SECONDS)
                rate = int(receiver.ask("show port stats 0", r"Rx-pps: +(\d+) ")[1])
        if rate == 0:
            raise CannotRun("dpdk-testpmd moved no frames")
        return in_unit(unit, rate, payload)

    return probe


def bare_loop() -> float:
    return in_unit(BANDWIDTH, float(output_of([built("test/bench/bare_roce"), LARGE])), LARGE)


def busy(qps: int) -> Probe:
    """At one depth, which rnic-perf would otherwise lower for many QPs."""
    return perf(RATE, "send_bw", 64, "--link", "roce", "--depth", 128, "--qps", qps)


SEND_64 = perf(RATE, "send_bw", 64, "--link", "roce")
WRITE_LARGE = perf(BANDWIDTH, "write_bw", LARGE, "--link", "roce")

ROWS = [
    Row("roce.send_64", RATE, SEND_64, {"dpdk-testpmd": testpmd(RATE, 64)}, at_least(0.5)),
    Row("roce.write_64k", BANDWIDTH, WRITE_LARGE, {"bare loop": bare_loop}, at_least(0.7)),
    Row("roce.write_64k_testpmd", BANDWIDTH, WRITE_LARGE,
        {"dpdk-testpmd": testpmd(BANDWIDTH, MTU)}, None),
    Row("roce.busy_qps", RATE, busy(1024), {"rnic, 1 QP": busy(1)}, at_least(0.5)),
    Row("roce.empty_poll", "ns", idle("poll_ns", 10_000, "roce"),
        {"rnic, 1 QP": idle("poll_ns", 1, "roce")}, at_most(1 / NOISE), less_is_better=True),
    Row("roce.idle_qp", "KiB", idle("kib_per_qp", 1000, "roce"), {}, at_most(64)),
    Row("roce.latency", "ns", perf("ns", "send_lat", 8, "--link", "roce"), {}, None),
]
