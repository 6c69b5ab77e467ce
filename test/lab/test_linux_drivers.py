# SPDX-License-Identifier: BSD-3-Clause
"""Each emulated card under Debian's unmodified drivers and rdma-core, on both kernels."""

import re
import subprocess
from pathlib import Path

import pytest

from cards import CARDS, Bench

ADDRESSES = ("192.0.2.1", "192.0.2.2")
ITERATIONS = 20


class Pair(Bench):
    """A card and its partner, both driven by Linux."""

    def attach(self):
        self.client, self.server = (self.linux(slot, ip) for slot, ip in enumerate(ADDRESSES))
        self.route_over_the_wire(self.client, self.server)

    def across(self, server, client):
        """As run_pair(), and checks that both cards took part."""
        before = [len(card.log()) for card in self.guest.cards]
        outputs = self.run_pair(server, client)
        for card, start in zip(self.guest.cards, before):
            assert re.search(r"^[sr]q ", card.log()[start:], re.M), "a card was given no WQE"
        return outputs

    def rping(self, to):
        _, output = self.across(f"rping -s -a {to} -C {ITERATIONS} -V",
                                f"rping -c -a {to} -C {ITERATIONS} -V -v")
        assert output.count("ping data: rdma-ping-") == ITERATIONS


@pytest.fixture(scope="module", ids="-".join,
                params=[(card, kernel) for card in CARDS for kernel in ("stable", "current")])
def pair(request, boot):
    card, kernel = request.param
    # Only 6.1 needs passthrough, so the current kernel shows that the card keeps to its mappings.
    with boot(cards=[f"{card} --trace", f"{CARDS[card].partner} --trace"], kernel=kernel,
              iommu="pt" if kernel == "stable" else "strict", hugepages=0) as guest:
        bench = Pair(guest, card)
        bench.forget_kernel_log()
        bench.attach()
        yield bench


def test_devices_are_active(pair):
    for port in (pair.client, pair.server):
        info = pair.guest.check(f"ibv_devinfo -d {port.device} -i 1")
        assert "PORT_ACTIVE" in info
        assert re.search(rf"transport:\s+{pair.kind.transport}", info)


def test_kernel_tcp_crosses_the_wire(pair):
    """This takes checksum and segmentation offload, which the receiver's kernel checks."""
    output = pair.guest.check(f"""set -e; cd /tmp; head -c 1M /dev/urandom >sent
        busybox nc -l -p 5000 -e dd of=received status=none &
        until grep -q ':1388 .* 0A ' /proc/net/tcp*; do sleep 0.05; done
        busybox nc {pair.server.ip} 5000 <sent; wait; cmp sent received
        nstat -az TcpInCsumErrors""")
    assert re.search(r"TcpInCsumErrors\s+0 ", output)
    assert all("RX_PKT" in card.log() for card in pair.guest.cards)


def test_rping(pair):
    pair.rping(pair.server.ip)


def test_rping_on_a_vlan_through_the_gateway_and_over_ipv6(pair):
    if pair.kind.transport != "iWARP":
        pytest.skip("only the network of cards that offload TCP has a gateway")
    setup = ["rule add pref 10 iif lo lookup 10", "rule add pref 20 lookup local",
             "rule del pref 0"]
    pair.guest.check("modprobe 8021q && ip -6 -batch - <<<'{}'".format("\n".join(setup)))
    setup = []
    for near, far, port in ((1, 2, pair.client), (2, 1, pair.server)):
        setup += [f"link add link {port.interface} name vlan{near} up type vlan id 7",
                  f"address add 10.0.{near}.1/24 dev vlan{near}",
                  f"route add 10.0.{far}.1 via 10.0.{near}.254 src 10.0.{near}.1 table 10",
                  f"address add 2001:db8::{near}/64 dev vlan{near} nodad",
                  f"route add 2001:db8::{far} dev vlan{near} src 2001:db8::{near} table 10"]
    pair.guest.check("ip -batch - <<<'{}'".format("\n".join(setup)))
    pair.rping("10.0.2.1")
    pair.rping("2001:db8::2")
    assert len(re.findall(r"PASS_ACCEPT_REQ .* vlan=7 ", pair.guest.cards[1].log())) == 2


@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("operation", ["send", "write", "read"])
def test_perftest(pair, operation, measure):
    command = f"ib_{operation}_{measure} -R -F -n {ITERATIONS} -d"
    _, output = pair.across(f"{command} {pair.server.device}",
                            f"{command} {pair.client.device} {pair.server.ip}")
    size = 65536 if measure == "bw" else 2
    assert re.search(rf"^ {size} +{ITERATIONS} +\d", output, re.M), output


def test_unload_and_reload(pair):
    pair.unload()
    assert pair.guest.check("ls /sys/class/infiniband") == ""
    pair.attach()
    pair.rping(pair.client.ip)


def test_kernel_log_is_clean(pair):
    assert pair.kernel_warnings() == []


def test_one_command_shows_the_t6_to_linux():
    done = subprocess.run(
        [Path(__file__).with_name("run"), "--card", "t6",
         "modprobe cxgb4 && modprobe iw_cxgb4 && ip link set eth0 up && sleep 3 && ibv_devinfo"],
        capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    assert re.search(r"hca_id:\s+cxgb4_0\s+transport:\s+iWARP", done.stdout)
