# SPDX-License-Identifier: BSD-3-Clause
"""OpenSM runs a subnet of two emulated InfiniHosts that Linux drives."""

import re

import pytest

from cards import PINGPONG_LISTENS, Bench

pytestmark = pytest.mark.long

PORTS = "/sys/class/infiniband/*/ports/1"


def test_opensm_brings_both_ports_up(boot):
    guest = boot(cards=["infinihost --wait-for-sm --trace"] * 2, hugepages=0)
    bench = Bench(guest, "infinihost")
    bench.forget_kernel_log()
    guest.check("modprobe -a ib_mthca ib_uverbs && ip link set lo up")
    assert guest.check(f"cat {PORTS}/{{state,lid}}").split() == ["2:", "INIT"] * 2 + ["0x0"] * 2

    # With two LIDs for each port, none is what a card would have chosen.
    bench.start_subnet_manager(0, "--lmc 1")
    bench.wait_for(f"[ $(grep -l ACTIVE {PORTS}/state | wc -l) = 2 ]")
    manager, other = guest.check(f"cat {PORTS}/lid").split()
    assert len({manager, other, "0x0"}) == 3
    assert guest.check(f"cat {PORTS}/sm_lid").split() == [manager] * 2
    assert re.search(r"^sq SEND .* vl15=1 slr=1 ", guest.cards[1].log(), re.M)

    pingpong = "ibv_rc_pingpong -n 20 -c -d"
    for output in bench.run_pair(f"{pingpong} mthca0", f"{pingpong} mthca1 127.0.0.1",
                                 listens=PINGPONG_LISTENS):
        assert "20 iters in" in output and "invalid data" not in output

    # osmtest asks the subnet administrator for every record, over QP1.
    guid = guest.check("cut -d: -f5- /sys/class/infiniband/mthca1/ports/1/gids/0 | tr -d :")
    guest.check(f"cd /tmp; osmtest -f c -i inventory -l osmtest.log -g 0x{guid.strip()}")
    assert guest.check("grep -c ^DEFINE_NODE /tmp/inventory").strip() == "2"
    assert bench.kernel_warnings() == []
