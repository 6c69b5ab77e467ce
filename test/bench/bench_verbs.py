# SPDX-License-Identifier: BSD-3-Clause
"""Unmodified perftest under rnic-run, on its own heap buffers, beside UCX and Linux's rxe.

The rows "guest.*" run both sides in one emulated guest, so only their ratios mean anything.
"""

import atexit
import functools
import sys

from common import CHECKOUT, CannotRun, at_least, at_most
from soft_probes import (RNIC_RUN, UCX_SHM_NO_CMA, perftest, perftest_command, perftest_figure, ucx,
                         wall_ms)
from soft_rows import BANDWIDTH, KIB, RATE, Probe, Row, run_rows

sys.path.append(str(CHECKOUT / "test" / "lab"))
from lab import Guest, Machine  # noqa: E402


def best_of_ucx(unit: str, test: str, size: int) -> dict[str, Probe]:
    return {test: ucx(unit, test, size),
            f"{test}, no CMA": ucx(unit, test, size, transports=UCX_SHM_NO_CMA)}


@functools.cache
def guest() -> Guest:
    booted = Guest(Machine(kernel="current"))
    atexit.register(booted.close)
    booted.check("""set -e; modprobe -a dummy rdma_rxe ib_uverbs
        ip link set lo up; ip link add soft type dummy; ip link set soft mtu 9000 up
        ip address add 192.0.2.1/24 dev soft; rdma link add rxe0 type rxe netdev soft""")
    return booted


def guest_row(name: str, unit: str, test: str, size: int, iterations: int,
              options: str = "") -> Row:
    def run(prefix: str, device_options: str) -> float:
        words = perftest_command(unit, test, size, iterations, options, device_options)
        command = " ".join([prefix, *words])
        done = guest().run(f"""{command} >/dev/null &
            until ss -ltn | grep -q :18515; do kill -0 $! || exit; done
            {command} 127.0.0.1 && wait $!""")
        if done.returncode:
            raise CannotRun(f"{command} failed in the guest:\n{done.stderr}")
        return perftest_figure(unit, size, done.stdout)

    return Row(f"guest.{name}", unit, lambda: run("rnic-run", ""), {"rxe": lambda: run("", "-x 1")},
               at_most(1 / 5) if unit == "ns" else at_least(5), less_is_better=unit == "ns")


ROWS = [
    Row("shm.send_lat_8", "ns", perftest("ns", "ib_send_lat", 8, 300_000, "-I", 64),
        best_of_ucx("ns", "tag_lat", 8), at_most(2), less_is_better=True),
    Row("shm.send_bw_8", RATE,
        perftest(RATE, "ib_send_bw", 8, 8_000_000, "-l", 32, "--recv_post_list", 32, "-N"),
        best_of_ucx(RATE, "tag_bw", 8), at_least(1)),
    *(Row(f"shm.{operation}_bw_64k", BANDWIDTH,
          perftest(BANDWIDTH, f"ib_{operation}_bw", 64 * KIB, 50_000, "-N"),
          best_of_ucx(BANDWIDTH, "tag_bw", 64 * KIB), at_least(1))
      for operation in ("write", "read")),
    Row("start_up", "ms", wall_ms([RNIC_RUN, "ibv_devinfo"]), {}, at_most(100)),
    guest_row("send_lat_8", "ns", "ib_send_lat", 8, 2000, "-I 64"),
    guest_row("send_bw_8", RATE, "ib_send_bw", 8, 16_000, "-l 32 -N"),
    guest_row("write_bw_64k", BANDWIDTH, "ib_write_bw", 64 * KIB, 500, "-N"),
    guest_row("read_bw_64k", BANDWIDTH, "ib_read_bw", 64 * KIB, 500, "-N"),
]


def main(arguments: list[str]) -> int:
    return run_rows("perftest under rnic-run (guest rows: measured under emulation)", __doc__, ROWS,
                    arguments)
