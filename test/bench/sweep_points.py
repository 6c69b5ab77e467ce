# SPDX-License-Identifier: BSD-3-Clause
"""The space of traffic that the sweep samples: its points, their names and their neighbours.

A name holds all of its point, as in api.shm.rc.send_imm.bw.size=40.burst=9.srq.along=size.
"""

import functools
import itertools
import math
from dataclasses import dataclass, fields, replace
from random import Random

from soft_rows import KIB, MIB

LINKS = ("shm", "roce", "iwarp")
OPERATIONS = {
    "rc": ("send", "send_imm", "write", "write_imm", "read", "fetch_add", "cmp_swap"),
    "uc": ("send", "send_imm", "write", "write_imm"),
    "ud": ("send", "send_imm"),
}
MEMORIES = ("rnic", "heap", "thp")
AXES = ("size", "qps", "burst")

MAX_SIZE, MAX_BURST, MAX_QPS = 64 * MIB, 256, 10_000
MTU, MAX_INLINE, MAX_SGE = 4 * KIB, 256, 16
LLQP_SIZE, LLQP_DEPTH = 64 * KIB, 255
# Of all QPs together, so that a run stays short.
BYTES_UNDER_WAY, REQUESTS_UNDER_WAY = 128 * MIB, 60_000
# A shorter burst is slower by its nature.
LEAST_BURST_JUDGED = 8
# A neighbour is this many times smaller or larger.
STEP = 1.5


@dataclass(frozen=True)
class Point:
    via: str  # api: rnic-perf; verbs: perftest under rnic-run
    link: str
    type: str
    operation: str
    mode: str  # bw or lat
    size: int = 8
    burst: int = 1
    qps: int = 1
    sge: int = 1
    offset: int = 0
    memory: str = "rnic"
    inline: bool = False
    srq: bool = False
    llqp: bool = False
    sleep: bool = False
    along: str = "size"  # where its neighbours lie

    @property
    def verb(self) -> str:
        """send, write, read or atomic."""
        return "atomic" if self.operation in ("fetch_add", "cmp_swap") else \
            self.operation.removesuffix("_imm")

    @property
    def takes_receives(self) -> bool:
        return self.verb == "send" or self.operation == "write_imm"

    @property
    def may_sleep(self) -> bool:
        """Not if it waits for a WRITE, which brings no event.

        On iWARP, ib_send_bw waits so for its credits, and hangs if it sleeps with none left.
        """
        if self.via == "verbs" and (self.link, self.verb, self.mode) == ("iwarp", "send", "bw"):
            return False
        return self.operation != "write" or (self.via, self.mode) == ("api", "bw")

    @property
    def name(self) -> str:
        words = [self.via, self.link, self.type, self.operation, self.mode]
        for field in fields(self)[len(words):]:
            value = getattr(self, field.name)
            if value != field.default or field.name == "size":
                words.append(field.name if value is True else f"{field.name}={value}")
        return ".".join(words)

    @property
    def longest(self) -> int:
        return MTU if self.type == "ud" else LLQP_SIZE if self.llqp else 2 * MAX_SIZE

    @property
    def depth(self) -> int:
        """Requests under way per QP. Neighbours run at this depth too, to differ in one thing."""
        usual = min(1024 if self.size <= 256 else 256, 16 * MIB // max(self.size, 1),
                    max(16, 16_384 // self.qps), BYTES_UNDER_WAY // (self.qps * max(self.size, 1)))
        depth = max(usual, 2 * self.burst)
        return min(depth, LLQP_DEPTH) if self.llqp else depth


@functools.cache
def kinds(via: str) -> list[Point]:
    """Each operation on each QP type of each link, for bandwidth and for latency."""
    def exists(point: Point) -> bool:
        if point.link == "iwarp" and (point.type != "rc" or point.operation == "send_imm"):
            return False
        # perftest sends no immediate data, and hangs once an unreliable SEND finds no receive.
        return via == "api" or not (
            point.link == "roce" or point.operation.endswith("_imm")
            or (point.type != "rc" and point.verb == "send" and point.mode == "bw"))

    every = (Point(via, link, qp_type, operation, mode, memory="rnic" if via == "api" else "heap")
             for link, qp_type, mode in itertools.product(LINKS, OPERATIONS, ("bw", "lat"))
             for operation in OPERATIONS[qp_type])
    return [point for point in every if exists(point)]


def parse(name: str) -> Point:
    """The inverse of Point.name. Raises ValueError for anything else."""
    words = name.split(".")
    found = [kind for via in ("api", "verbs") for kind in kinds(via)
             if [kind.via, kind.link, kind.type, kind.operation, kind.mode] == words[:5]]
    if not found:
        raise ValueError("it does not start with a VIA.LINK.TYPE.OPERATION.MODE that exists")
    point = found[0]
    defaults = {field.name: field.default for field in fields(Point)[5:]}
    choices = {"memory": MEMORIES, "along": AXES}
    for word in words[5:]:
        key, _, text = word.partition("=")
        value: bool | int | str
        if isinstance(defaults.get(key), bool) and not text:
            value = True
        elif type(defaults.get(key)) is int and text.isdecimal() and int(text) >= (
                key not in ("size", "offset")):
            value = int(text)
        elif text in choices.get(key, ()):
            value = text
        else:
            raise ValueError(f"{word!r} is no setting")
        point = replace(point, **{key: value})
    if point.sleep and not point.may_sleep:
        raise ValueError("its program cannot sleep on that traffic")
    return point


def log_uniform(rng: Random, least: int, most: int) -> int:
    """Each doubling is as likely as the next, and both ends come up."""
    drawn = math.exp(rng.uniform(math.log(least + 1) - 0.3, math.log(most + 1) + 0.3))
    return max(least, min(most, round(drawn) - 1))


def draw_size(rng: Random, point: Point) -> int:
    if point.verb == "atomic":
        return 8
    watches_last_byte = point.operation == "write" and point.mode == "lat"
    most = min(MAX_INLINE if point.inline else MAX_SIZE, point.longest,
               BYTES_UNDER_WAY // (2 * point.qps))
    size = log_uniform(rng, int(watches_last_byte or point.via == "verbs"), most)
    return max(3, size - 1) if size > 1 and size & (size - 1) == 0 else size


def draw(rng: Random, kind: Point) -> Point:
    """Gives a kind its features and its numbers, within what its program can do."""
    def maybe(chance: float, possible: bool = True) -> bool:
        return rng.random() < chance and possible

    api, streams = kind.via == "api", kind.mode == "bw"
    point = replace(kind, memory=rng.choices(MEMORIES, (5, 4, 1))[0] if api else "heap")
    if maybe(0.5, api and kind.operation == "send" and (
            kind.type == "rc" or (kind.type == "ud" and not streams))):
        point = replace(point, llqp=True)
    else:
        many = maybe(0.3, api or (streams and kind.link == "shm"))
        point = replace(
            point, qps=log_uniform(rng, 2, MAX_QPS if api else 1000) if many else 1,
            sge=log_uniform(rng, 2, MAX_SGE) if maybe(0.2, api and kind.verb != "atomic") else 1,
            inline=maybe(0.25, kind.verb in ("send", "write")),
            srq=maybe(0.25, kind.takes_receives))
    point = replace(point, offset=rng.randrange(1, 64) if maybe(0.25, api) else 0,
                    sleep=maybe(0.15, kind.may_sleep))
    point = replace(point, size=draw_size(rng, point))
    if streams:
        most = min(LLQP_DEPTH // 2 if point.llqp else MAX_BURST, REQUESTS_UNDER_WAY // point.qps,
                   BYTES_UNDER_WAY // (2 * point.qps * max(point.size, 1)))
        point = replace(point, burst=log_uniform(rng, 1, most))
    axes = [axis for axis, open_to_it in zip(AXES, (
        kind.verb != "atomic", point.qps > 1, point.burst >= LEAST_BURST_JUDGED)) if open_to_it]
    return replace(point, along=rng.choice(axes or ["qps"]))


def sample(rng: Random, via: str, count: int) -> list[Point]:
    """Every kind comes up once before any comes again. The rest lean to shm, RC and streams."""
    every = kinds(via)
    weights = [(3 if kind.link == "shm" else 1) * (3 if kind.type == "rc" else 1)
               * (3 if kind.mode == "bw" else 1) * (1 if kind.verb == "atomic" else 3)
               for kind in every]
    chosen = rng.sample(every, min(count, len(every)))
    chosen += rng.choices(every, weights, k=count - len(chosen))
    return [draw(rng, kind) for kind in chosen]


def neighbours(point: Point) -> list[tuple[float, Point]]:
    """The points on either side, each with its weight in a straight line on logarithmic axes.

    At the end of an axis there is one. perftest's latency tests have none along the QPs.
    """
    value: int = getattr(point, point.along)
    least, most = {
        "size": (int(point.via == "verbs" or (point.operation, point.mode) == ("write", "lat")),
                 point.longest),
        "qps": (1, 1 if point.llqp or (point.via == "verbs" and (
            point.mode == "lat" or point.link != "shm")) else 2 * MAX_QPS),
        "burst": (1, point.depth),
    }[point.along]
    below = max(least, min(value - 1, round(value / STEP)))
    above = min(most, max(value + 1, round(value * STEP)))
    if below < value < above:
        low, middle, high = (math.log1p(each) for each in (below, value, above))
        weights = {below: (high - middle) / (high - low), above: (middle - low) / (high - low)}
    else:
        weights = {each: 1.0 for each in (below, above) if each != value}
    return [(weight, replace(point, **{point.along: each})) for each, weight in weights.items()]
