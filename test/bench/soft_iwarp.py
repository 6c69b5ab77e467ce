# SPDX-License-Identifier: BSD-3-Clause
"""The rows of link=iwarp."""

from common import at_least, at_most
from soft_probes import UCX_TCP, perf, ucx
from soft_rows import BANDWIDTH, KIB, NOISE, RATE, Probe, Row
from soft_shm import UCX_TESTS, idle

LINK = ("--link", "iwarp")
# The rate follows the burst, which rnic-perf would otherwise shorten for many QPs.
SAME_BURSTS = ("--burst", "32", "--depth", "128", *LINK)


def over_tcp(unit: str, tests: list[str], size: int) -> dict[str, Probe]:
    iterations = 2_000_000_000 // (4 * size + 60_000)
    return {test: ucx(unit, test, size, transports=UCX_TCP, iterations=iterations)
            for test in tests}


def stream_row(operation: str, name: str, unit: str, size: int, times: float) -> Row:
    return Row(f"iwarp.{operation}_{name}", unit, perf(unit, f"{operation}_bw", size, *LINK),
               over_tcp(unit, UCX_TESTS[operation], size), at_least(times))


ROWS = [
    *(stream_row(operation, "64", RATE, 64, 5) for operation in UCX_TESTS),
    *(stream_row(operation, "64k", BANDWIDTH, 64 * KIB, 2) for operation in UCX_TESTS),
    Row("iwarp.single_posts", RATE, perf(RATE, "send_bw", 64, "--burst", 1, *LINK),
        over_tcp(RATE, UCX_TESTS["send"], 64), at_least(5)),
    Row("iwarp.latency", "ns", perf("ns", "send_lat", 8, *LINK),
        over_tcp("ns", ["tag_lat", "ucp_am_lat"], 8), None, less_is_better=True),
    Row("iwarp.busy_qps", RATE, perf(RATE, "send_bw", 64, "--qps", 1024, *SAME_BURSTS),
        {"rnic, 1 QP": perf(RATE, "send_bw", 64, *SAME_BURSTS)}, at_least(0.5)),
    # Both ends are in one process, so this takes twice as many descriptors.
    Row("iwarp.empty_poll", "ns", idle("poll_ns", 2000, "iwarp"),
        {"rnic, 1 QP": idle("poll_ns", 1, "iwarp")}, at_most(1 / NOISE), less_is_better=True),
    Row("iwarp.idle_qp", "KiB", idle("kib_per_qp", 1000, "iwarp"), {}, at_most(64)),
]
