# SPDX-License-Identifier: BSD-3-Clause
"""Each emulated card under Debian's unmodified drivers and rdma-core, on both kernels."""

import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest

from cards import CARDS, LinuxPort
from pairs import Pair
from taps import tap_namespace

# A RoCE card's guest has a third card, whose tap is bridged to that of a NIC with rxe on it.
CARD_TAP, RXE_TAP = "card", "rxe"
TAPPED_IP, RXE_IP = "198.51.100.1", "198.51.100.2"


@pytest.fixture(scope="module", ids="-".join,
                params=[param for card in CARDS for param in (
                    (card, "stable"), pytest.param((card, "current"), marks=pytest.mark.long))])
def pair(request, boot):
    card, kernel = request.param
    kind = CARDS[card]
    cards = [card, kind.partner] + [f"{card} --tap {CARD_TAP}"] * kind.roce
    # Passthrough gives scattered pages, and iw_cxgb4 needs it on 6.1. Translation shows that a card
    # keeps to its mappings.
    with (tap_namespace([CARD_TAP, RXE_TAP], bridged=True) if kind.roce else nullcontext() as netns,
          boot(cards=[f"{each} --trace" for each in cards], kernel=kernel, netns=netns,
               iommu="pt" if kernel == "stable" else "strict", hugepages=0,
               taps=[RXE_TAP] * kind.roce) as guest):
        bench = Pair(guest, card)
        bench.forget_kernel_log()
        bench.attach()
        yield bench


def test_devices_are_active(pair):
    for port in (pair.client, pair.server):
        info = pair.guest.check(f"ibv_devinfo -d {port.device} -i 1")
        assert "PORT_ACTIVE" in info
        assert re.search(rf"transport:\s+{pair.kind.transport}", info)


on_ethernet = pytest.mark.only_cards(where=lambda kind: kind.ethernet)


@on_ethernet
def test_kernel_tcp_crosses_the_wire(pair):
    """This takes checksum and segmentation offload, which the receiver's kernel checks."""
    output = pair.guest.check(f"""set -e; cd /tmp; head -c 1M /dev/urandom >sent
        busybox nc -l -p 5000 -e dd of=received status=none &
        until grep -q ':1388 .* 0A ' /proc/net/tcp*; do sleep 0.05; done
        busybox nc {pair.server.ip} 5000 <sent; wait; cmp sent received
        nstat -az TcpInCsumErrors""")
    assert re.search(r"TcpInCsumErrors\s+0 ", output)
    assert all("RX_PKT" in card.log() for card in pair.guest.cards[:2])


@on_ethernet
def test_rping(pair):
    pair.rping(pair.server.ip)


@on_ethernet
def test_rping_on_a_vlan_through_the_gateway_and_over_ipv6(pair):
    setup = ["rule add pref 10 iif lo lookup 10", "rule add pref 20 lookup local",
             "rule del pref 0"]
    pair.guest.check("modprobe 8021q && ip -6 -batch - <<<'{}'".format("\n".join(setup)))
    setup = []
    for near, far, port in ((1, 2, pair.client), (2, 1, pair.server)):
        # The gateway passes on only the connections of cards that offload TCP.
        way = f"dev vlan{near}" if pair.kind.roce else f"via 10.0.{near}.254"
        setup += [f"link add link {port.interface} name vlan{near} up type vlan id 7",
                  f"address add 10.0.{near}.1/24 dev vlan{near}",
                  f"route add 10.0.{far}.1 {way} src 10.0.{near}.1 table 10",
                  f"address add 2001:db8::{near}/64 dev vlan{near} nodad",
                  f"route add 2001:db8::{far} dev vlan{near} src 2001:db8::{near} table 10"]
    pair.guest.check("ip -batch - <<<'{}'".format("\n".join(setup)))
    if pair.kind.roce:
        # The connection manager looks for the way back by interface, and GIDs come a moment late.
        pair.guest.check("for family in -4 -6; do for near in 1 2; do "
                         "ip $family rule add pref 10 oif vlan$near lookup 10; done; done")
        pair.wait_for("[ $(grep -s '0a00:0\\|2001:0db8' /sys/class/infiniband/*/ports/1/gids/? | "
                      "wc -l) = 4 ]")
    pair.rping("10.0.2.1")
    pair.rping("2001:db8::2")
    tagged = (r"MODIFY_QP .* nextiwstate=2 .* vlantag=7 " if "irdma" in pair.kind.modules
              else r"PASS_ACCEPT_REQ .* vlan=7 ")
    assert len(re.findall(tagged, pair.guest.cards[1].log())) == 2


@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("operation", ["send", "write", "read", pytest.param(
    "atomic", marks=pytest.mark.only_cards(where=lambda kind: "atomic" in kind.linux_caps))])
def test_perftest(pair, operation, measure):
    pair.perftest(f"ib_{operation}_{measure}", pair.server, pair.client)


def pingpongs(kind):
    """Those that Linux's driver can run, and one that sleeps on its CQ."""
    return [f"ibv_{name}_pingpong" for name in ("rc", "uc", "ud", "srq")
            if name in kind.linux_caps] + ["ibv_rc_pingpong -e"]


@pytest.mark.only_cards(where=lambda kind: "connect_endpoint" in kind.linux_caps)
def test_pingpong(pair):
    for program in pingpongs(pair.kind):
        pair.pingpong(program, pair.server, pair.client)


@pytest.mark.only_cards(where=lambda kind: kind.roce)
@pytest.mark.long
def test_against_rxe(pair):
    card = pair.linux(2, TAPPED_IP)
    nic = pair.guest.check(f"""set -e; modprobe rdma_rxe
        nic=$(ls /sys/bus/virtio/drivers/virtio_net/virtio*/net)
        ip address add {RXE_IP}/24 dev $nic; ip link set $nic up
        rdma link add rxe0 type rxe netdev $nic; echo $nic""").strip()
    rxe = LinuxPort(nic, "rxe0", RXE_IP)
    pair.route_over_the_wire(card, rxe)
    try:
        for program in pingpongs(pair.kind)[:-1]:
            pair.pingpong(program, rxe, card, [2])
        for server, client in ((rxe, card), (card, rxe)):
            pair.rping(server.ip, [2])
        pair.perftest("ib_send_bw", card, rxe, [2])
        pair.perftest("ib_write_bw", rxe, card, [2])
        pair.perftest("ib_read_bw", card, rxe, [2])
    finally:
        pair.guest.check("rdma link delete rxe0")


@pytest.mark.long
def test_unload_and_reload(pair):
    pair.unload()
    assert pair.guest.check("ls /sys/class/infiniband") == ""
    pair.attach()
    if pair.kind.ethernet:
        pair.rping(pair.client.ip)
    else:
        pair.pingpong("ibv_rc_pingpong -g 0", pair.client, pair.server)


def test_kernel_log_is_clean(pair):
    assert pair.kernel_warnings() == []


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.long
def test_one_command_shows_the_card_to_linux(card):
    modprobes = "".join(f"modprobe {module} && " for module in CARDS[card].modules)
    enable = "ip link set eth0 up" if CARDS[card].ethernet else "modprobe ib_uverbs"
    done = subprocess.run(
        [Path(__file__).with_name("run"), "--card", card,
         f"{modprobes}{enable} && sleep 3 && ibv_devinfo"],
        capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    assert re.search(rf"hca_id:\s+\w+0\s+transport:\s+{CARDS[card].transport}", done.stdout)
