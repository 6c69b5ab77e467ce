# SPDX-License-Identifier: BSD-3-Clause
"""How a point of the sweep is timed, and what it is compared with."""

import math

from common import at_least, at_most
from soft_probes import UCX_SHM, UCX_SHM_NO_CMA, UCX_TCP, perf, perftest, ucx
from soft_rows import BANDWIDTH, KIB, MIB, RATE, Probe, Row
from sweep_points import BYTES_UNDER_WAY, MAX_INLINE, STEP, Point, neighbours

SECONDS = 0.06
TIMEOUT = 15
CLIFF = 0.7

UCX_TESTS = {
    "bw": {"send": ["tag_bw", "ucp_am_bw"], "write": ["ucp_put_bw"], "read": ["ucp_get"],
           "fetch_add": ["ucp_fadd"], "cmp_swap": ["ucp_cswap"]},
    "lat": {"send": ["tag_lat", "ucp_am_lat"], "write": ["ucp_put_lat"], "read": ["ucp_get"],
            "fetch_add": ["ucp_fadd"], "cmp_swap": ["ucp_cswap"]},
}


def messages(point: Point, seconds_each: float) -> int:
    """For the programs that take a count: about as many as fill the time."""
    if point.link == "iwarp":
        seconds_each = 10e-6 if point.mode == "bw" else 20e-6
    elif point.mode == "lat":
        seconds_each = 20e-6 if point.sleep else 0.5e-6
    bytes_per_s = 2e9 if point.link == "iwarp" else 10e9
    return max(5, round(SECONDS / (seconds_each + point.size / bytes_per_s)))


def inline_limit(point: Point) -> int:
    """With room for the larger neighbour."""
    return int(MAX_INLINE * STEP) if point.inline else 0


def through_api(point: Point, depth: int, unit: str) -> Probe:
    each = point.qps * max(point.size, 1)
    warmup = min(2 * depth, 100_000 // point.qps, BYTES_UNDER_WAY // each) if point.mode == "bw" \
        else min(2000 // point.qps, 16 * MIB // each)
    flags = {"--imm": point.operation.endswith("_imm"), "--srq": point.srq, "--llqp": point.llqp,
             "--sleep": point.sleep, "--atomic=swap": point.operation == "cmp_swap",
             f"--burst={point.burst}": point.mode == "bw", f"--qps={point.qps}": point.qps > 1,
             f"--sge={point.sge}": point.sge > 1, f"--offset={point.offset}": point.offset > 0}
    return perf(unit, f"{point.verb}_{point.mode}", point.size, "--link", point.link,
                "--type", point.type, "--memory", point.memory, "--depth", depth,
                "--inline", inline_limit(point), "--warmup", max(warmup, 2),
                *(flag for flag, wanted in flags.items() if wanted),
                seconds=SECONDS, timeout=TIMEOUT)


def through_verbs(point: Point, depth: int, unit: str) -> Probe:
    options: list[str | int] = ["-c", point.type.upper()]
    count = messages(point, 100e-9 if point.verb in ("send", "write") else 500e-9)
    if point.mode == "bw":
        # Its count is for each QP, and a list must divide that and the depths.
        depth = math.ceil(depth / point.burst) * point.burst
        count = math.ceil(max(5, depth, count // point.qps) / point.burst) * point.burst
        options += ["-N", "-q", point.qps, "-t", depth, "-l", point.burst,
                    "-Q", point.burst if point.burst > 1 else max(1, min(depth // 4, 64))]
        if point.verb == "send":
            options += ["-r", 2 * depth * (point.qps if point.srq else 1),
                        "--recv_post_list", point.burst]
    elif point.verb != "send" or point.sleep:
        # An end that does not poll leaves its work to a control thread, which may be far slower.
        count = min(count, 1000)
    if point.verb in ("send", "write"):
        options += ["-I", inline_limit(point)]
    flags = {"--use-srq": point.srq, "-e": point.sleep, "-R": point.link == "iwarp",
             "--atomic_type=CMP_AND_SWAP": point.operation == "cmp_swap"}
    return perftest(unit, f"ib_{point.verb}_{point.mode}", point.size, count, *options,
                    *(flag for flag, wanted in flags.items() if wanted), link=point.link,
                    timeout=TIMEOUT)


def has_peer(point: Point) -> bool:
    """Whether ucx_perftest can do the same work."""
    if point.link == "roce" or point.qps > 1 or point.operation == "write_imm":
        return False
    if point.verb == "send":
        return point.sge == 1 or point.size >= point.sge
    return point.sge == 1 and point.size > 0 and not point.sleep


def ucx_lists(point: Point, test: str) -> list[str]:
    """ucx_perftest 1.22 crashes or hangs if an active message scatters, so that only gathers."""
    if point.sge == 1:
        return []
    pieces = ((point.size + i) // point.sge for i in range(point.sge))
    return ["-D", "iov,contig" if test.startswith("ucp_am") else "iov,iov",
            "-s", ",".join(map(str, pieces))]


def peers(point: Point, unit: str) -> dict[str, Probe]:
    """Each of UCX's ways to do it, of which the best counts."""
    options: list[str | int] = ["-M", "multi"] if point.via == "verbs" else []
    if point.sleep:
        options += ["-I", "-E", "sleep"]
    if point.verb in ("read", "atomic"):
        options += ["-O", min(point.depth, 32) if point.mode == "bw" else 1]
    transports = {"": UCX_TCP if point.link == "iwarp" else UCX_SHM_NO_CMA}
    # Left to itself UCX copies by system call, which can pay only for long messages.
    if point.link == "shm" and point.size > 4 * KIB:
        transports[" by CMA"] = UCX_SHM
    settings = [] if point.memory == "rnic" else [f"UCX_ALLOC_PRIO={point.memory},heap"]
    return {test + note: ucx(unit, test, point.size, *options, *ucx_lists(point, test),
                             transports=transport, iterations=messages(point, 60e-9),
                             settings=settings, timeout=TIMEOUT)
            for test in UCX_TESTS[point.mode][point.operation.removesuffix("_imm")]
            for note, transport in transports.items()}


def checks(point: Point) -> list[Row]:
    """The point beside its peer, if it has one, and beside its neighbours."""
    unit = "ns" if point.mode == "lat" else RATE if point.size < KIB else BANDWIDTH
    timed = through_api if point.via == "api" else through_verbs
    around = [(weight, timed(other, point.depth, unit)) for weight, other in neighbours(point)]

    def between_neighbours() -> float:
        return math.prod(math.pow(probe(), weight) for weight, probe in around)

    def row(others: dict[str, Probe], share: float) -> Row:
        return Row(point.name, unit, timed(point, point.depth, unit), others,
                   at_most(1 / share) if unit == "ns" else at_least(share), unit == "ns")

    rows = [row(peers(point, unit), 1)] if has_peer(point) else []
    if around:
        rows.append(row({"neighbours" if rows else "neighbours only": between_neighbours}, CLIFF))
    return rows or [Row(point.name, unit, timed(point, point.depth, unit), {}, None)]
