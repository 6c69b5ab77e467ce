# SPDX-License-Identifier: BSD-3-Clause
"""Probes that run rnic-perf and UCX's ucx_perftest, as two processes on the first two CPUs.

A unit is "Mmsg/s", "GB/s" (10^9 bytes) or "ns" (the mean one-way time).
"""

import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from common import CannotRun, built, output_of
from soft_rows import Probe

SECONDS = 0.25
START_TIMEOUT = 10

# Values of UCX_TLS. The first is what UCX picks by itself between processes on one host.
UCX_SHM = "sm,self"
UCX_SHM_NO_CMA = "posix,self"
UCX_TCP = "tcp"


def in_unit(unit: str, messages_per_s: float, size: int) -> float:
    return messages_per_s * {"Mmsg/s": 1e-6, "GB/s": size * 1e-9}[unit]


def perf(unit: str, test: str, size: int, *options: str | int) -> Probe:
    def probe() -> float:
        report = json.loads(output_of([built("bin/rnic-perf"), test, "--size", size,
                                       "--duration", str(SECONDS), "--json", *options]))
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


def await_listener(server: subprocess.Popen[bytes], port: int) -> None:
    """Looks in /proc, since the server would take a trial connection for its client."""
    deadline = time.monotonic() + START_TIMEOUT
    while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
        if server.poll() is not None or time.monotonic() > deadline:
            raise CannotRun(f"{server.args!r} does not listen on port {port}")
        time.sleep(0.005)


def ucx(unit: str, test: str, size: int, *options: str | int, transports: str = UCX_SHM,
        iterations: int | None = None) -> Probe:
    """Unless told its iterations, it runs for as long as rnic-perf does."""

    def run(count: int) -> dict[str, float]:
        port, cpus = free_port(), two_cpus()
        command = ["env", f"UCX_TLS={transports}", "UCX_NET_DEVICES=lo", "UCX_LOG_LEVEL=error",
                   str(ucx_perftest()), "-p", str(port), "-t", test, *map(str, options)]
        with subprocess.Popen([*command, "-c", str(cpus[1])], stdout=subprocess.DEVNULL) as server:
            try:
                await_listener(server, port)
                output = output_of([*command, "127.0.0.1", "-c", cpus[0], "-s", size, "-n", count,
                                    "-w", count // 10 + 1, "-f", "-v"])
            finally:
                server.kill()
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
