# SPDX-License-Identifier: BSD-3-Clause
"""The soft device's iWARP link against the cxgb4 driver on an emulated T6."""

import json

import pytest

SOFT = ("--link", "iwarp")
CARD = ("--emulate", "t6")


@pytest.mark.parametrize("test", ["send_bw", "write_bw", "read_bw"])
@pytest.mark.parametrize("listener", ["soft", "card"])
def test_checked_data_moves_both_ways(start, run, listener, test):
    server = start("rnic-perf", test, *(SOFT if listener == "soft" else CARD), "--listen", ":0")
    address, port = server.expect(r"listening on (\S+):(\d+)").groups()
    # A card finds this host at .254 of its subnet, and its own listeners are on loopback.
    peer = "192.0.2.254" if listener == "soft" else "127." + address.partition(".")[2]
    client = run("rnic-perf", test, *(CARD if listener == "soft" else SOFT), "--connect",
                 f"{peer}:{port}", "--size", 70001, "--iters", 100, "--depth", 16,
                 "--bidirectional", "--verify", "--json")
    server.wait()
    report = json.loads(client.stdout)
    assert report["verified"] and report["messages"] == 200
