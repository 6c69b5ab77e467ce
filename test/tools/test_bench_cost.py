# SPDX-License-Identifier: BSD-3-Clause
"""The instruction counts of the PMDs stay within their targets, and a miss would show."""

import random
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[1] / "bench"
sys.path.append(str(BENCH))

import bench_cost  # noqa: E402
import cost_counts  # noqa: E402
import sweep_cost  # noqa: E402
from common import Table, at_least, at_most, built, verdict  # noqa: E402


@pytest.mark.parametrize("card", cost_counts.CARDS)
def test_counts_meet_their_targets(run, tool, card):
    tool("valgrind")
    output = run(BENCH / "run", "cost", card, "--no-times").stdout
    assert f"{len(bench_cost.cases(card)) + 2} targets met, 0 missed" in output
    assert "both write the same WQEs: ok" in output


@pytest.mark.parametrize("card", cost_counts.CARDS)
def test_a_count_past_its_target_fails(tool, monkeypatch, capsys, card):
    """The counts are real ones, and a target is moved to just below one of them."""
    tool("valgrind")
    send = cost_counts.Workload("send", burst=32)
    [count] = cost_counts.count(card, [send])
    monkeypatch.setattr(bench_cost, "cases", lambda _: [("send", send)])
    monkeypatch.setattr(cost_counts, "count_destroying", lambda *_: [1, 10])
    monkeypatch.setitem(cost_counts.CARDS, card, replace(
        cost_counts.CARDS[card], targets={32: (count.ours - 0.5) / count.provider}))
    assert bench_cost.main([card, "--no-times"]) == 1
    assert re.search(r"^send +32 .* MISSED$", capsys.readouterr().out, re.M)


def test_sampled_rows_are_not_behind_the_provider(tool):
    tool("valgrind")
    for row in sweep_cost.rows(random.Random(1), 24):
        [peer] = row.peers.values()
        assert 0 < row.ours() <= peer(), row.name
        assert sweep_cost.row(row.name).name == row.name


@pytest.mark.parametrize("name", ["cost", "cost.x722.send_imm", "cost.e810.send.burst=0",
                                  "cost.mthca.read.inline=1", "cost.mthca.send.colour=3"])
def test_an_impossible_row_is_refused(name):
    with pytest.raises(ValueError, match="is no workload"):
        sweep_cost.row(name)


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


@pytest.mark.parametrize("card, least", [("e810", 3000), ("x722", 600)])
def test_irdma_sizes_its_queues_as_libirdma_does(run, card, least):
    output = run(built("test/bench/cost/irdma_sizes"), card).stdout
    granted, refused = map(int, re.findall(r"\d+", output))
    assert granted > least and refused > 500
