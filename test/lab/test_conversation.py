# SPDX-License-Identifier: BSD-3-Clause
"""Each PMD says to its card what Linux says, but for the differences that its guide lists.

Both bring up a card and its partner, connect from one to the other and back, and tear down.
"""

from pathlib import Path

import pytest

import conversation
from cards import CARDS, PINGPONG_LISTENS, Bench
from conversation import Dialect
from dialects import DIALECTS

pytestmark = pytest.mark.long

GUIDES = Path(__file__).resolve().parents[2] / "doc/drivers"
ADDRESSES = ("192.0.2.1", "192.0.2.2")
PORT = 7174


def as_linux(bench):
    ports = [bench.linux(slot, ip) for slot, ip in enumerate(ADDRESSES)]
    bench.route_over_the_wire(*ports)
    if bench.kind.ethernet:
        for ip in ADDRESSES:
            bench.run_pair(f"rping -s -a {ip} -p {PORT} -C 2", f"rping -c -a {ip} -p {PORT} -C 2")
    else:
        for program, (server, client) in (("ib_read_lat -F -n 5", ports),
                                          ("ibv_ud_pingpong -n 2", reversed(ports))):
            bench.run_pair(f"{program} -d {server.device}",
                           f"{program} -d {client.device} 127.0.0.1", listens=PINGPONG_LISTENS)
    bench.unload()


def as_pmd(bench):
    """Cards with no IP address swap endpoints over loopback, and UD gets a turn too."""
    ethernet = bench.kind.ethernet
    bench.guest.check("ip link set lo up")
    perf = [f"rnic-perf -l {slot} --file-prefix {slot} -a {bench.vfio(slot)},class=rdma"
            f"{f',ip={ip}/24' if ethernet else ''} --" for slot, ip in enumerate(ADDRESSES)]
    for slot, test in enumerate(["read_lat", "read_lat" if ethernet else "send_lat --type ud"]):
        test += " --iters 2 --warmup 0"
        server = bench.guest.start(f"{perf[slot]} {test} --listen :{PORT} &>/tmp/served{slot}")
        bench.wait_for(f"grep -qs listening /tmp/served{slot}")
        bench.guest.check(f"{perf[1 - slot]} {test} --connect "
                          f"{ADDRESSES[slot] if ethernet else '127.0.0.1'}:{PORT}")
        assert server.wait().returncode == 0


@pytest.fixture(scope="module", params=DIALECTS)
def compared(request, boot):
    """The differences on a card and on its partner, and the guide's patterns."""
    card, dialect = request.param, DIALECTS[request.param]
    traces = []
    for drive in (as_linux, as_pmd):
        with boot(cards=[f"{card} --trace", f"{CARDS[card].partner} --trace"]) as guest:
            drive(Bench(guest, card))
            traces.append([each.log() for each in guest.cards])
    found = {}
    for linux, ours in zip(*traces):
        assert len(conversation.read(ours, dialect)) > 20, "the trace was not understood"
        found |= conversation.differences(linux, ours, dialect)
    return found, conversation.listed(GUIDES / dialect.guide)


def test_every_difference_is_listed(compared):
    unlisted = conversation.unlisted(*compared)
    assert not unlisted, "\n".join(f"{name}    {details}" for name, details in unlisted.items())


def test_every_listed_difference_is_there(compared):
    assert conversation.unused(*compared) == []


def test_each_kind_of_difference_is_found():
    dialect = Dialect("", ["box"], ["box"], lambda name, fields: [("", fields)])
    linux = "box A x=1 -> 0\nbox B x=1\nbox B x=2\nbox C\nbox D\nbox E\nhost F\n"
    ours = "box D\nbox A x=1 rest@4=0x8 -> 22\nbox B x=2\nbox C\nbox G\nhost H\n"
    assert sorted(conversation.differences(linux, ours, dialect)) == [
        "box A: rest@4", "extra box G", "missing box E", "order box D"]
    changed = linux.replace("x=2", "x=3")
    assert conversation.differences(linux, changed, dialect).keys() == {"box B: x"}
