# SPDX-License-Identifier: BSD-3-Clause
"""The rows of link=shm."""

import json

from common import at_least, at_most, built, output_of
from soft_probes import UCX_SHM_NO_CMA, perf, ucx
from soft_rows import BANDWIDTH, KIB, MIB, NOISE, RATE, Probe, Row

SIZES = [8, 40, 128, 500, 2 * KIB, 4 * KIB, 16 * KIB, 64 * KIB, 300 * KIB, MIB, 8 * MIB]
UCX_TESTS = {"send": ["tag_bw", "ucp_am_bw"], "write": ["ucp_put_bw"], "read": ["ucp_get"]}


def as_it_comes(unit: str, operation: str, size: int) -> dict[str, Probe]:
    return {test: ucx(unit, test, size) for test in UCX_TESTS[operation]}


def at_its_best(unit: str, operation: str, size: int) -> dict[str, Probe]:
    """UCX picks process_vm_readv() for long messages, and is often faster when it may not."""
    return as_it_comes(unit, operation, size) | {
        f"{test}, no CMA": ucx(unit, test, size, transports=UCX_SHM_NO_CMA)
        for test in UCX_TESTS[operation]}


def one_way_ns(program: str) -> Probe:
    return lambda: float(output_of([built(f"test/bench/{program}")]))


def idle(figure: str, qps: int, link: str = "shm") -> Probe:
    return lambda: float(json.loads(output_of([built("test/bench/idle_qps"), qps, link]))[figure])


def threads(devices: str) -> Probe:
    return lambda: float(output_of([built("test/bench/threads"), devices]))


def size_row(operation: str, size: int) -> Row:
    unit = RATE if size < KIB else BANDWIDTH
    return Row(f"shm.size.{operation}_{size}", unit, perf(unit, f"{operation}_bw", size),
               at_its_best(unit, operation, size), at_least(NOISE))


SEND_8 = perf(RATE, "send_bw", 8)
WRITE_8 = perf(RATE, "write_bw", 8)
SEND_LATENCY = perf("ns", "send_lat", 8)

ROWS = [
    Row("shm.send_8", RATE, SEND_8, at_its_best(RATE, "send", 8), at_least(3)),
    Row("shm.write_8", RATE, WRITE_8, at_its_best(RATE, "write", 8), at_least(3)),
    Row("shm.write_8_raw", RATE, WRITE_8,
        {"put_bw": ucx(RATE, "put_bw", 8, "-x", "posix", "-d", "memory", iterations=20_000_000)},
        at_least(1)),
    *(Row(f"shm.{operation}_64k", BANDWIDTH, perf(BANDWIDTH, f"{operation}_bw", 64 * KIB),
          as_it_comes(BANDWIDTH, operation, 64 * KIB), at_least(2)) for operation in UCX_TESTS),
    *(Row(f"shm.heap.{operation}_64k", BANDWIDTH,
          perf(BANDWIDTH, f"{operation}_bw", 64 * KIB, "--memory", "heap"),
          {"tag_bw": ucx(BANDWIDTH, "tag_bw", 64 * KIB)}, at_least(1)) for operation in UCX_TESTS),
    Row("shm.latency", "ns", SEND_LATENCY,
        {test: ucx("ns", test, 8) for test in ("tag_lat", "ucp_am_lat")}, at_most(1),
        less_is_better=True),
    Row("shm.latency_bare", "ns", SEND_LATENCY, {"bare cache lines": one_way_ns("bare_pingpong")},
        at_most(1.2), less_is_better=True),
    Row("shm.latency_llqp", "ns", perf("ns", "send_lat", 8, "--llqp"),
        {"rnic, ordinary QP": SEND_LATENCY}, at_most(1), less_is_better=True),
    # Left to itself, rnic-perf would give many QPs shallower queues and shorter bursts than one.
    Row("shm.busy_qps", RATE, perf(RATE, "send_bw", 8, "--depth", 128, "--qps", 1024),
        {"rnic, 1 QP": perf(RATE, "send_bw", 8, "--depth", 128)}, at_least(0.5)),
    Row("shm.threads", RATE, threads("shared"), {"rnic, a device each": threads("apart")},
        at_least(NOISE)),
    Row("shm.empty_poll", "ns", idle("poll_ns", 10_000), {"rnic, 1 QP": idle("poll_ns", 1)},
        at_most(1 / NOISE), less_is_better=True),
    Row("shm.idle_qp", "KiB", idle("kib_per_qp", 1000), {}, at_most(64)),
    *(size_row(operation, size) for operation in UCX_TESTS for size in SIZES),
]
