# SPDX-License-Identifier: BSD-3-Clause
"""link=roce against Linux's rxe, over a pair of taps.

The guest has two NICs, and a relay on the host joins their taps. rxe runs on one and DPDK on the
other, so that one rnic-selftest has both ends of each connection.
"""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from roce_frames import check_capture
from selftest import Plan, Results
from taps import tap_namespace

RELAY = Path(__file__).with_name("tap_relay.py")
TAPS = ("rxe", "rnic")
ETHDEV = "net_af_packet0,iface=eth1,framecnt=2048"
NETWORKS = {"ipv4": ("192.0.2.1", "192.0.2.2", 24), "ipv6": ("2001:db8::1", "2001:db8::2", 64)}
CAPS = frozenset("rc uc ud read atomic send_imm write_imm connect connect_endpoint "
                 "rnr_retry".split())
RELIABLE = """connect.private_data connect.reject connect.no_listener close.by_connector
    close.by_acceptor send.mtu send_imm.sizes write_imm.sizes read.sizes atomic.fetch_add
    atomic.cmp_swap order.both_read endpoint.psn_wrap_write endpoint.psn_wrap_read""".split()
# These lose a message for good if the wire loses a frame.
FRAGILE = """uc.send_imm uc.write_imm ud.send_imm ud.reply error.rnr_retry_7
    remote_key.write_wrong_key""".split()


@pytest.fixture(scope="module")
def netns():
    with tap_namespace(TAPS) as name:
        yield name


@pytest.fixture(scope="module")
def guest(boot, netns):
    guest = boot(kernel="current", taps=TAPS, netns=netns, hugepages=64)
    addresses = "\n".join(f"ip address add {ip}/{prefix} dev eth0 {'nodad' * (':' in ip)}"
                          for ip, _, prefix in NETWORKS.values())
    guest.check(f"""set -e; modprobe -a rdma_rxe rdma_ucm
        echo 1 >/proc/sys/net/ipv6/conf/eth1/disable_ipv6
        ip link set eth1 arp off allmulticast on up
        ip link set eth0 up
        {addresses}
        rdma link add rxe0 type rxe netdev eth0""")
    yield guest
    guest.close()


@contextmanager
def cable(netns, capture, loss):
    """Gives a list that gets the number of frames lost from each tap."""
    command = ["ip", "netns", "exec", netns, sys.executable, RELAY,
               *TAPS, "--loss", str(loss), "--capture", capture]
    lost = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        assert relay.stdout.readline() == b"ready\n"
        yield lost
        lost += map(int, relay.communicate(timeout=60)[0].split())


@pytest.mark.parametrize("loss", [0, 0.01])
@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("first", TAPS)
def test_against_rxe(guest, netns, tmp_path, first, network, loss):
    theirs, ours, prefix = NETWORKS[network]
    devices = [f"rnic_ibverbs0,dev=rxe0,ip={theirs}",
               f"rnic_soft0,link=roce,ethdev=net_af_packet0,ip={ours}/{prefix}"]
    if first == "rnic":
        devices.reverse()
    plan = Plan(f"--no-pci --no-telemetry --vdev {ETHDEV} "
                f"--vdev {devices[0]} --vdev {devices[1]} -- --light", CAPS)
    cases = RELIABLE + FRAGILE * (loss == 0)
    capture = tmp_path / "frames.pcap"
    with cable(netns, capture, loss) as lost:
        results = Results(plan, cases, lambda command: guest.run(shlex.join(command)))
    assert not results.trouble, results.trouble
    for case in cases:
        assert results.check_case(case) is None, case
    assert all(lost) == (loss > 0)
    if loss == 0:
        check_capture(capture, ours)


@pytest.mark.parametrize("server, test", [
    ("rxe", "ib_write_bw"), ("rnic", "ib_read_bw"), ("rnic", "ib_send_bw -R")])
def test_perftest_under_rnic_run(guest, netns, tmp_path, server, test):
    theirs, ours, prefix = NETWORKS["ipv4"]
    command = f"stdbuf -oL {test} -F -n 100 -s 4096 -x 1"
    commands = {"rxe": command, "rnic": (
        f"rnic-run --eal '--vdev {ETHDEV}' "
        f"--device rnic_soft0,link=roce,ethdev=net_af_packet0,ip={ours}/{prefix} {command}")}
    client = next(each for each in commands if each != server)
    # Without -R, the two ends meet over the guest's own TCP.
    address = {"rxe": theirs, "rnic": ours}[server] if "-R" in test else "127.0.0.1"
    capture = tmp_path / "frames.pcap"
    with cable(netns, capture, 0):
        output = guest.check(f"""ip link set lo up; log=$(mktemp)
            {commands[server]} >$log 2>&1 &
            trap 'cat $log >&2; kill $! 2>/dev/null' EXIT
            until grep -qs Waiting $log && {"true" if "-R" in test else "ss -ltn | grep -q :18515"}
            do kill -0 $! || exit; sleep 0.1; done
            {commands[client]} {address} && wait $!""")
    assert re.search(r"^ \d+ +100 ", output, re.MULTILINE)
    assert capture.stat().st_size > 100 * 4096
