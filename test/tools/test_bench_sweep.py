# SPDX-License-Identifier: BSD-3-Clause
"""The sweep's sampling and judging. Figures are made up here, and so is the clock."""

import itertools
import math
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

BENCH = Path(__file__).resolve().parents[1] / "bench"
sys.path.append(str(BENCH))
import bench_sweep  # noqa: E402
import sweep_points  # noqa: E402
import sweep_traffic  # noqa: E402
from common import CannotRun, at_least, at_most  # noqa: E402
from soft_rows import Row  # noqa: E402
from sweep_judge import Case, measure_all, ranking  # noqa: E402

POINTS = [point for seed in range(8) for via, count in (("api", 170), ("verbs", 40))
          for point in sweep_points.sample(Random(seed), via, count)]


def test_a_seed_fixes_the_sample():
    names = bench_sweep.sample(1, 300)
    assert names == bench_sweep.sample(1, 300) != bench_sweep.sample(2, 300)
    assert 290 <= len(names) == len(set(names)) <= 300
    assert all(bench_sweep.checks(name)[0].name == name for name in names)


@pytest.mark.parametrize("seed", range(5))
def test_every_sample_has_every_kind_and_feature(seed):
    names = bench_sweep.sample(seed, 300)
    for kind in sweep_points.kinds("api") + sweep_points.kinds("verbs"):
        assert any(name.split(".")[:5] == kind.name.split(".")[:5] for name in names)
    for word in ".inline .sge= .offset= =heap =thp .srq .llqp .sleep .qps= register_4g".split():
        assert any(word in name for name in names), word


def test_the_points_reach_both_ends_of_each_axis():
    for axis, least, most in (("size", 0, (64 << 20) - 1), ("burst", 1, 256), ("qps", 1, 10_000)):
        values = [getattr(point, axis) for point in POINTS]
        assert (min(values), max(values)) == (least, most)
    assert not any(point.size > 1 and point.size.bit_count() == 1 and point.verb != "atomic"
                   for point in POINTS)


def test_a_name_holds_all_of_its_point():
    assert all(sweep_points.parse(point.name) == point for point in POINTS)


@pytest.mark.parametrize("name", [
    "api.iwarp.ud.send.bw", "api.shm.rc.send.bw.qps=0", "api.shm.rc.send.bw.size=-1",
    "api.shm.rc.send.bw.srq=1", "api.shm.rc.send.bw.along=sge", "control.shm.qps.make", "x", "",
    "verbs.iwarp.rc.send.bw.sleep", "api.shm.rc.write.lat.sleep"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(ValueError, match="is no row's name"):
        bench_sweep.choose([], [name])


def test_rows_are_chosen_by_name_prefix_or_glob():
    names = ["api.shm.rc.send.bw.size=3", "api.shm.rc.send.bw.size=3.srq", "control.shm.start_up"]
    assert bench_sweep.choose(names, [" API.shm "]) == names[:2]
    assert bench_sweep.choose(names, ["*.srq", names[0]]) == [names[1], names[0]]
    assert bench_sweep.choose(names[1:], [names[0]]) == [names[0]]


def test_only_the_peers_tagged_messages_scatter():
    point = sweep_points.parse("api.shm.rc.send.bw.size=101.sge=2")
    assert sweep_traffic.ucx_lists(point, "tag_bw") == ["-D", "iov,iov", "-s", "50,51"]
    assert sweep_traffic.ucx_lists(point, "ucp_am_bw") == ["-D", "iov,contig", "-s", "50,51"]


def test_a_straight_line_between_neighbours_meets_the_point():
    for point in POINTS:
        around = sweep_points.neighbours(point)
        assert point.along != "burst" or point.burst >= 8
        assert all(other != point and other.size <= point.longest for _, other in around)
        if len(around) == 2:
            assert sum(weight * math.log1p(getattr(other, point.along)) for weight, other in around
                       ) == pytest.approx(math.log1p(getattr(point, point.along)))


def figures(*values):
    """A probe that gives these in turn, and then the last for ever."""
    each = itertools.chain(values, itertools.repeat(values[-1]))

    def probe():
        if isinstance(value := next(each), Exception):
            raise value
        return float(value)

    return probe


def case(name, ours, theirs=(1,), target=at_least(0.9), **more):
    return Case([Row(name, "GB/s", figures(*ours), {"peer": figures(*theirs)}, target, **more)])


def judged(*cases, seconds=1000):
    measure_all(cases, seconds, lambda line: None, clock=itertools.count().__next__)
    return ranking("", cases)


@pytest.mark.parametrize("ours, theirs, rounds, result, verdict", [
    ((2,), (1,), 1, "2.00x", "ok"),
    ((0.2, 2), (1,), 4, "2.00x", "ok"),
    ((0.5,), (1,), 3, "0.50x", "MISSED"),
    ((0.5, 9, 0.5, 9, 0.5), (1,), 5, "0.50x", "MISSED"),
    ((1, 0.5), (1,), 4, "0.50x", "MISSED"),
    ((1, 4, 1), (1, 4, 1), 3, "1.00x", "ok"),
])
def test_the_median_of_paired_rounds_decides(ours, theirs, rounds, result, verdict):
    row, = judged(case("a", ours, theirs)).rows
    assert (row[5], row[6], row[8]) == (rounds, result, verdict)


def test_the_worst_rows_come_first_and_a_failure_stops_no_other():
    cliff = Case([Row("cliff", "GB/s", figures(1), {name: figures(other)}, at_least(bound))
                  for name, other, bound in (("peer", 0.1, 0.9), ("neighbours", 2, 0.7))])
    table = judged(case("fast", [3]), case("hangs", [CannotRun("it did not end")]), cliff,
                   case("late", [4], target=at_most(1), less_is_better=True, exact=True),
                   case("level", [0.95]), case("mute peer", [1], [0]))
    assert [(row[0], row[4], row[5]) for row in table.rows] == [
        ("hangs", "failed", 0), ("mute peer", "failed", 0), ("late", "peer", 1),
        ("cliff", "neighbours", 3), ("level", "peer", 3), ("fast", "peer", 1)]
    assert (table.met, table.missed) == (2, 4)
    assert "hangs: it did not end" in table.notes


def test_rows_that_time_leaves_out_are_a_miss():
    table = judged(*(case(name, [3]) for name in "abc"), seconds=2)
    assert (len(table.rows), table.missed) == (1, 1)
    assert "2 were not" in table.notes[-1]


def test_an_interrupted_sweep_prints_what_it_has(monkeypatch, capsys):
    def interrupt():
        raise KeyboardInterrupt

    probes = {"cost.a": figures(7), "cost.b": interrupt}
    monkeypatch.setattr(bench_sweep, "sample", lambda seed, count: list(probes))
    monkeypatch.setattr(bench_sweep, "checks", lambda name: [Row(name, "", probes[name], {}, None)])
    monkeypatch.setattr(bench_sweep.signal, "signal", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        bench_sweep.main([])
    assert "7.00" in capsys.readouterr().out.split("worst first")[1]


@pytest.mark.parametrize("link", sweep_points.LINKS)
def test_the_control_program_reports_each_figure(build, link):
    for objects, figure in (("connections", "memory"), ("regions", "free"), ("bytes", "ns")):
        done = subprocess.run([build / "test/bench/control", link, objects, "20"], timeout=120,
                              capture_output=True, text=True, check=True)
        assert f'"{figure}": ' in done.stdout
