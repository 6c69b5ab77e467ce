# SPDX-License-Identifier: BSD-3-Clause
"""The instruction counts of the PMDs stay within their targets, and a miss would show."""

import re
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[1] / "bench"
sys.path.append(str(BENCH))

import bench_cost  # noqa: E402
from common import Table, at_least, at_most, verdict  # noqa: E402


@pytest.mark.parametrize("pmd", bench_cost.CARDS)
def test_counts_meet_their_targets(run, tool, pmd):
    tool("valgrind")
    output = run(BENCH / "run", "cost", pmd, "--no-times").stdout
    targets = len(bench_cost.TARGETED) * len(bench_cost.CARDS[pmd].targets) + 1
    assert f"{targets} targets met, 0 missed" in output
    assert "both write the same WQEs: ok" in output


def test_a_miss_is_shown_and_fails(capsys):
    table = Table("title", ["row"])
    table.add(["under"], 0.25, at_most(0.25))
    table.add(["over"], 0.2501, at_most(0.25))
    table.add(["absent"], None, at_least(2), unit="x")
    table.add(["no target"], 1234.5)
    table.print()
    assert verdict([table]) == 1
    output = capsys.readouterr().out
    assert re.search(r"^over +0.25 +<= 0.25  MISSED$", output, re.M)
    assert re.search(r"^absent +- +>= 2.00x  MISSED$", output, re.M)
    assert "1 targets met, 2 missed" in output


def test_an_unknown_benchmark_lists_the_others(run):
    assert re.search(r"no benchmark 'nope'.*\n  cost ", run(BENCH / "run", "nope", status=2).stderr,
                     re.S)


def test_irdma_sizes_its_queues_as_libirdma_does(run):
    output = run(bench_cost.built("test/bench/cost/irdma_sizes")).stdout
    granted, refused = map(int, re.findall(r"\d+", output))
    assert granted > 3000 and refused > 500
