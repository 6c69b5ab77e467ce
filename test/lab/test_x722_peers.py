# SPDX-License-Identifier: BSD-3-Clause
"""The X722 under Linux against the T6 under Linux, and against the soft iWARP link on the host.

The card loses frames of its first handshake, and cuts every FPDU that arrives. Linux reads an
FPDU's length from the first segment alone, so no cut comes before the second byte.
"""

import json
import re
import subprocess

import pytest

from cards import Bench
from lab.card import build_directory
from pairs import ADDRESSES, Pair

pytestmark = pytest.mark.long

# Its SYN, the SYN-ACK, and the MPA request, each the first time.
DROPS = "1,3,6"
SOFT = (build_directory() / "bin/rnic-perf", "--link", "iwarp")
LINUX = "rnic-perf --no-pci --vdev rnic_ibverbs0,dev={} --"
TRAFFIC = "--size 70001 --iters 20 --depth 16 --inline 0 --bidirectional --verify --json".split()
DEADLINE = 120


@pytest.fixture(scope="module")
def both(boot):
    """The X722 is `client`, and the T6 is `server`."""
    guest = boot(cards=[f"x722 --trace --split 2-1459 --drop {DROPS}", "t6 --trace"])
    pair = Pair(guest, "x722")
    pair.client = pair.linux(0, ADDRESSES[0])
    pair.server = Bench(guest, "t6").linux(1, ADDRESSES[1])
    pair.route_over_the_wire(pair.client, pair.server)
    pair.forget_kernel_log()
    return pair


def x722_log(pair):
    return pair.guest.cards[0].log()


def test_lost_handshake_frames_are_sent_again(both):
    both.rping(both.server.ip)
    lost = re.findall(r"^inject drop .* flags=(\w+) .* len=(\d+)", x722_log(both), re.M)
    assert lost == [("0x2", "0"), ("0x12", "0"), ("0x10", "24")]


def test_rping_from_the_t6(both):
    both.rping(both.client.ip)


@pytest.mark.parametrize("operation", ["send", "write", "read"])
def test_perftest_with_the_t6(both, operation):
    both.perftest(f"ib_{operation}_bw", both.server, both.client)
    both.perftest(f"ib_{operation}_bw", both.client, both.server)


def assert_verified(output):
    report = json.loads(output)
    assert report["verified"] and report["messages"] == 40


@pytest.mark.parametrize("test", ["write_bw", "read_bw"])
def test_linux_connects_to_the_soft_link(both, test):
    log = both.guest.share / f"soft-{test}"
    with open(log, "wb") as output, subprocess.Popen([*SOFT, test, "--listen", "127.0.0.1:0"],
                                                     stdout=output, stderr=output) as server:
        try:
            both.wait_for(f"grep -qs listening /lab/{log.name}")
            port = re.search(r"listening on \S+:(\d+)", log.read_text())[1]
            assert_verified(both.guest.check(
                f"{LINUX.format(both.client.device)} {test} --connect 192.0.2.254:{port} "
                + " ".join(TRAFFIC)))
            assert server.wait(DEADLINE) == 0, log.read_text()
        finally:
            server.kill()


def test_the_soft_link_connects_to_linux(both):
    test = "send_bw"
    log = both.guest.share / f"linux-{test}"
    server = both.guest.start(f"{LINUX.format(both.client.device)} {test} "
                              f"--listen {both.client.ip}:0 &>/lab/{log.name}")
    both.wait_for(f"grep -qs listening /lab/{log.name}")
    port = re.search(r"listening on \S+:(\d+)", log.read_text())[1]
    client = subprocess.run([*SOFT, test, "--connect", f"127.0.2.1:{port}", *TRAFFIC],
                            capture_output=True, text=True, timeout=DEADLINE, check=False)
    assert client.returncode == 0, client.stderr
    assert_verified(client.stdout)
    assert server.wait().returncode == 0, log.read_text()


def test_linux_has_reassembled_at_every_offset(both):
    """A segment that begins inside an FPDU starts where the one before it ended."""
    trace = x722_log(both)
    starts = {(peer, int(seq)) for peer, seq in
              re.findall(r"^sq LOOPED_SEGMENT qp=2 (src=\S+ dst=\S+) .* seq=(\d+)", trace, re.M)}
    offsets, fpdu = set(), {}
    for peer, seq, length in re.findall(
            r"^host SEGMENT qp=2 (src=\S+ dst=\S+) .* seq=(\d+) .* len=(\d+)", trace, re.M):
        for at in range(int(seq), int(seq) + int(length)):
            if (peer, at % 2**32) in starts:
                fpdu[peer] = at
        offsets.add((int(seq) + int(length) - fpdu[peer]) % 2**32)
    assert set(range(2, 1400)) - offsets == set()
    assert both.kernel_warnings() == []
