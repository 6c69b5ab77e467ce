# SPDX-License-Identifier: BSD-3-Clause
"""The soft device's iWARP link against the drivers of the emulated iWARP cards."""

import json
import re

import pytest

SOFT = ("--link", "iwarp")
TESTS = ["send_bw", "write_bw", "read_bw"]


@pytest.fixture
def exchange(start, run):
    """Moves checked data both ways between the soft device and the card of those options."""
    def both_ways(card, listener, test, size, iters):
        def perf(end):
            return ("rnic-perf", *(SOFT if end == "soft" else card), test)

        server = start(*perf(listener), "--listen", ":0")
        address, port = server.expect(r"listening on (\S+):(\d+)").groups()
        # A card finds this host at .254 of its subnet, and its own listeners are on loopback.
        peer = "192.0.2.254" if listener == "soft" else "127." + address.partition(".")[2]
        client = run(*perf("card" if listener == "soft" else "soft"), "--connect", f"{peer}:{port}",
                     "--size", size, "--iters", iters, "--depth", 16, "--bidirectional",
                     "--verify", "--json")
        server.wait()
        report = json.loads(client.stdout)
        assert report["verified"] and report["messages"] == 2 * iters
    return both_ways


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("listener", ["soft", "card"])
@pytest.mark.parametrize("card", ["t6", "x722"])
def test_checked_data_moves_both_ways(exchange, card, listener, test):
    exchange(("--emulate", card), listener, test, 70001, 100)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("listener", ["soft", "card"])
def test_x722_takes_fpdus_split_at_every_offset(exchange, emulator, listener, test):
    size = 101
    longest = 2 + 18 + size + 3 + 4  # length, DDP's header, payload, padding, CRC
    card = emulator("x722", "--split", f"1-{longest - 1}")
    exchange(("--no-pci", "--vdev", f"{card.device},ip=192.0.2.1,qps=16", "--"), listener, test,
             size, 4 * longest)
    trace = card.stop()
    starts = {int(seq) for seq in re.findall(r"^sq LOOPED_SEGMENT .* seq=(\d+)", trace, re.M)}
    cuts = {int(seq) for seq in re.findall(r"^host SEGMENT qp=2 .* seq=(\d+)", trace, re.M)}
    offsets = {next((n for n in range(longest) if (cut - n) % 2**32 in starts), 0) for cut in cuts}
    # A tagged FPDU is 4 bytes shorter.
    assert offsets >= set(range(1, longest - 4))
