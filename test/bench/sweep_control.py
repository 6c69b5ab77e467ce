# SPDX-License-Identifier: BSD-3-Clause
"""The sweep's rows for the control path, such as control.shm.connections.free.count=300."""

import json
import re
from random import Random

from common import at_most, built, output_of
from soft_probes import UCX_SHM, UCX_TCP, ucx_environment, ucx_perftest, wall_ms
from soft_rows import KIB, MIB, Probe, Row
from sweep_points import LINKS, log_uniform

TIMEOUT = 30
TENFOLD = at_most(12)
# The lesser count of a row. On iwarp, ten times the connections must fit the limit on descriptors.
COUNTS = {"qps": (100, 1000), "connections": (100, 800), "regions": (1000, 10_000)}
FIGURES = {"make": "ms", "free": "ms", "memory": "KiB"}
SINGLES = ("start_up", "register_4k", "register_4g")


def control(link: str, objects: str, count: int, figure: str) -> Probe:
    return lambda: float(json.loads(output_of(
        [built("test/bench/control"), link, objects, count], TIMEOUT))[figure])


def start_up(name: str, link: str) -> Row:
    def ours() -> float:
        return wall_ms([built("test/bench/control"), link, "device", 1])()

    def theirs() -> float:
        return wall_ms([*ucx_environment(UCX_SHM if link == "shm" else UCX_TCP),
                        ucx_perftest().with_name("ucx_info"), "-w", "-u", "t"])()

    if link == "roce":
        return Row(name, "ms", ours, {}, None)
    return Row(name, "ms", ours, {"ucx_info": theirs}, at_most(1), less_is_better=True)


def row(name: str) -> Row:
    """Raises ValueError if there is none of that name."""
    found = re.fullmatch(rf"control\.({'|'.join(LINKS)})\.(?:({'|'.join(SINGLES)})|"
                         rf"({'|'.join(COUNTS)})\.({'|'.join(FIGURES)})\.count=([1-9]\d*))", name)
    if not found:
        raise ValueError("it is not control.LINK.STEP or control.LINK.OBJECTS.FIGURE.count=N")
    link, single, objects, figure, count = found.groups()
    if single == "start_up":
        return start_up(name, link)
    if single == "register_4k":
        return Row(name, "ns", control(link, "bytes", 4 * KIB, "ns"), {}, None)
    unit, most = FIGURES.get(figure, "ns"), int(count or 0) * 10
    if single:
        objects, figure, most = "bytes", "ns", 4096 * MIB
    return Row(name, unit, control(link, objects, most, figure),
               {"a tenth as much": control(link, objects, most // 10, figure)}, TENFOLD,
               less_is_better=True)


def sample(rng: Random, count: int) -> list[str]:
    """The names of up to `count` rows. There are 36 kinds."""
    names = [f"control.{link}.{single}" for link in LINKS for single in SINGLES]
    names += [f"control.{link}.{objects}.{figure}.count={log_uniform(rng, *COUNTS[objects])}"
              for link in LINKS for objects in COUNTS for figure in FIGURES]
    return rng.sample(names, min(count, len(names)))
