# SPDX-License-Identifier: BSD-3-Clause
"""Probes that run rnic-perf, perftest and ucx_perftest, as two processes on the first two CPUs.

A unit is "Mmsg/s", "GB/s" (10^9 bytes) or "ns" (the mean one-way time).
"""

import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from common import CHECKOUT, CannotRun, Command, built, installed, output_of
from soft_rows import Probe

RNIC_RUN = CHECKOUT / "usertools" / "rnic-run"
SECONDS = 0.25
START_TIMEOUT = 10

# Values of UCX_TLS. The first is what UCX picks by itself between processes on one host.
UCX_SHM = "sm,self"
UCX_SHM_NO_CMA = "posix,self"
UCX_TCP = "tcp"


def in_unit(unit: str, messages_per_s: float, size: int) -> float:
    return messages_per_s * {"Mmsg/s": 1e-6, "GB/s": size * 1e-9}[unit]


def perf(unit: str, test: str, size: int, *options: str | int, seconds: float = SECONDS,
         timeout: float = 300) -> Probe:
    def probe() -> float:
        report = json.loads(output_of([built("bin/rnic-perf"), test, "--size", size,
                                       "--duration", str(seconds), "--json", *options], timeout))
        if unit == "ns":
            return float(report["latency_ns"]["mean"])
        return in_unit(unit, report["mmsg_per_s"] * 1e6, size)

    return probe


@functools.cache
def ucx_perftest() -> Path:
    """That of $RNIC_UCX, or else conda-forge's newest, which is installed on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rnic" / "ucx"
    prefix = Path(os.environ.get("RNIC_UCX") or cache)
    program = prefix / "bin" / "ucx_perftest"
    if not program.exists() and prefix == cache and shutil.which("micromamba"):
        print(f"installing UCX into {prefix}", file=sys.stderr)
        output_of(["micromamba", "create", "--yes", "--prefix", prefix, "--override-channels",
                   "--channel", "conda-forge", "ucx"], timeout=900)
    if not program.exists():
        raise CannotRun(f"{program} is missing; install micromamba, or set RNIC_UCX to the prefix "
                        "of a recent UCX")
    version = output_of([prefix / "bin" / "ucx_info", "-v"]).splitlines()[0].split()[-1]
    print(f"UCX {version}", flush=True)
    return program


def two_cpus() -> tuple[int, int]:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise CannotRun("this needs two CPUs")
    return cpus[0], cpus[1]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listens(server: subprocess.Popen[bytes], port: int) -> bool:
    """Waits by looking in /proc, since the server would take a trial connection for its client."""
    deadline = time.monotonic() + START_TIMEOUT
    while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
        if server.poll() is not None or time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def client_output(server: Command, client: Command, port: int, timeout: float = 300) -> str:
    """Runs a server that will listen on `port` and then its client, each on its own CPU."""
    cpus = two_cpus()
    words = ["taskset", "-c", str(cpus[1]), *map(str, server)]
    with tempfile.TemporaryFile("w+") as said, \
            subprocess.Popen(words, stdout=said, stderr=said) as process:
        try:
            if listens(process, port):
                return output_of(["taskset", "-c", cpus[0], *client], timeout)
        finally:
            process.kill()
        said.seek(0)
        raise CannotRun(f"{' '.join(words)} does not listen:\n{said.read()[-1000:]}")


def ucx_environment(transports: str) -> list[str]:
    """UCX's other way of hooking mmap() spins for 0.4 s at each start, and sends no faster."""
    return ["env", f"UCX_TLS={transports}", "UCX_NET_DEVICES=lo", "UCX_LOG_LEVEL=error",
            "UCX_MEM_MMAP_HOOK_MODE=reloc"]


def ucx(unit: str, test: str, size: int, *options: str | int, transports: str = UCX_SHM,
        iterations: int | None = None, settings: Sequence[str] = (),
        timeout: float = 300) -> Probe:
    """Unless told its iterations, it runs for as long as rnic-perf does.

    `options` may cut the size into a list with -s, and `settings` are UCX_NAME=VALUE.
    """

    def run(count: int) -> dict[str, float]:
        port = free_port()
        command: Command = [*ucx_environment(transports), *settings, ucx_perftest(), "-p", port,
                            "-t", test, "-s", size, *options]
        output = client_output(command, [*command, "127.0.0.1", "-n", count, "-w", count // 10 + 1,
                                         "-f", "-v"], port, timeout)
        names, values = (line.split(",") for line in output.splitlines()[-2:])
        return {name: float(value) for name, value in zip(names, values)}

    @functools.cache
    def enough() -> int:
        trial = run(50_000_000 // (size + 2000) + 10)
        return int(trial["overall_mr"] * SECONDS) + 10

    def probe() -> float:
        report = run(iterations or enough())
        if unit == "ns":
            return report["overall_lat"] * 1000
        return in_unit(unit, report["overall_mr"], size)

    return probe


def perftest(unit: str, test: str, size: int, iterations: int, *options: str | int,
             link: str = "shm", timeout: float = 300) -> Probe:
    """A program of Debian's perftest, under rnic-run."""
    def probe() -> float:
        port = free_port()
        command: Command = [RNIC_RUN, "--device", f"rnic_soft0,link={link}",
                            *perftest_command(unit, test, size, iterations, *options), "-p", port]
        return perftest_figure(unit, size,
                               client_output(command, [*command, "127.0.0.1"], port, timeout))

    return probe


def perftest_command(unit: str, test: str, size: int, iterations: int,
                     *options: str | int) -> list[str]:
    return [str(installed(test, "perftest")), "-F", "-s", str(size), "-n", str(iterations),
            *map(str, options), "--output", "latency" if unit == "ns" else "message_rate"]


def perftest_figure(unit: str, size: int, output: str) -> float:
    """perftest prints microseconds, or millions of messages a second."""
    value = float(output.split()[-1])
    return value * 1000 if unit == "ns" else in_unit(unit, value * 1e6, size)


def wall_ms(command: Command) -> Probe:
    """All of a program's run, from its start to its exit."""
    def probe() -> float:
        start = time.monotonic()
        output_of(command, START_TIMEOUT)
        return (time.monotonic() - start) * 1000

    return probe
