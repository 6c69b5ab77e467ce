# SPDX-License-Identifier: BSD-3-Clause
"""The ibverbs driver on a current kernel's rxe, which judges the conformance suite in turn."""

import pytest

from cards import guest_launcher
from kernel_stacks import RXE, RXE_DEVIATIONS
from selftest import Plan
from selftest_suite import Suite

DEVICE = "--vdev rnic_ibverbs0"

suite = Suite({
    "rxe": Plan(f"{DEVICE} -- --light", RXE, (), RXE_DEVIATIONS),
    "rxe-ipv6": Plan(f"{DEVICE},dev=RXE0,ip=2001:db8::1,dscp=26 -- --light", RXE,
                     ["connect.states", "endpoint.connect", "ud.reply"]),
})


@pytest.fixture(scope="module")
def guest(boot):
    guest = boot(kernel="current")
    guest.check("""set -e; modprobe -a dummy rdma_rxe rdma_ucm
        ip -batch - <<<"link add wire type dummy
                        address add 192.0.2.1/24 dev wire
                        address add 2001:db8::1/64 dev wire nodad
                        link set wire up"
        rdma link add rxe0 type rxe netdev wire""")
    return guest


@suite.each_plan
def test_device(request, guest, plan):
    suite.results(request, plan, guest_launcher(guest)).check_run()


@suite.each_case
def test_case(request, guest, plan, case):
    suite.check_case(request, plan, case, guest_launcher(guest))


@pytest.mark.parametrize("arguments, message", [
    ("dev=mlx5_0", 'there is no RDMA device "mlx5_0"; dev= takes rxe0'),
    ("port=2", "the ports of rxe0 are 1 to 1"),
    ("ip=192.0.2.9", "192.0.2.9 is not an address of rxe0"),
    ("gid_index=200", "has no GID of that index"),
])
def test_wrong_argument_is_explained(guest, arguments, message):
    done = guest.run(f"rnic-selftest {DEVICE},{arguments} -- device.limits")
    assert done.returncode == 1 and message in done.stderr, done.stderr


def test_low_memlock_limit_is_explained(guest):
    done = guest.run(f"ulimit -l 128; setpriv --bounding-set=-ipc_lock "
                     f"rnic-selftest --no-huge {DEVICE} -- send.large")
    assert "The limit on locked memory is 128 KiB" in done.stdout, done.stdout + done.stderr
