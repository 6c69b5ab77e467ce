# SPDX-License-Identifier: BSD-3-Clause
"""Our PMD and rnic-setup.py on a real kernel's VFIO. Each test binds what it needs."""

import json
import re
import signal

import pytest

from lab.card import CHECKOUT, build_directory

FIRST, SECOND, SIBLING = "0000:01:00.0", "0000:02:00.0", "0000:02:00.1"
NOT_A_CARD = "0000:00:02.0"
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
SHORT = "write_bw --verify --json --size 4k --iters 200"


def perf(address, test, host=1, eal=""):
    return f"rnic-perf {eal} -a {address},class=rdma,ip=192.0.2.{host}/24 -- {test}"


def is_verified(output):
    return json.loads(output)["verified"] is True


def driver(guest, address):
    link = guest.run(f"readlink /sys/bus/pci/devices/{address}/driver").stdout
    return link.split("/")[-1].strip()


def rebind(guest, name, *addresses):
    """Quicker than the tools, for tests that are not about them. "none" matches no driver."""
    guest.check(f"""
        for address in {" ".join(addresses)}; do
            cd /sys/bus/pci/devices/$address
            [ driver -ef /sys/bus/pci/drivers/{name} ] && continue
            echo {name} >driver_override
            [ ! -e driver ] || echo $address >driver/unbind
            echo $address >/sys/bus/pci/drivers_probe
            echo >driver_override
        done""")


def refusal(guest, command):
    done = guest.run(command)
    assert done.returncode in (1, 2), done
    return done.stderr


def wait_for(job, text):
    while text not in job.output():
        assert job.poll(0.05) is None, job.output()


def start_listener(guest, address):
    """Returns its job and its process id once it holds the card."""
    job = guest.start("echo $$; exec " + perf(address, "write_bw --listen :7000"))
    wait_for(job, "listening on")
    return job, int(job.output().split()[0])


@pytest.fixture(scope="module")
def guest(boot):
    """The second card shares its slot, and so its IOMMU group, with another function."""
    booted = boot(cards=["t6", "t6"], qemu_args=[
        "-global", "vfio-user-pci.multifunction=on",
        "-device", "virtio-rng-pci,bus=port1,addr=0.1"])
    closed = {path for leaf in (CHECKOUT, build_directory()) for path in (leaf, *leaf.parents)
              if not path.stat().st_mode & 0o001}
    for path in closed:
        booted.check(f"chmod o+x '{path}'")  # in the guest's own layer
    return booted


@pytest.fixture
def bound(guest):
    rebind(guest, "vfio-pci", FIRST, SECOND, SIBLING)
    return guest


def test_a_card_runs_once_devbind_has_bound_it(guest):
    rebind(guest, "none", FIRST)
    assert f'vfio-pci; run "rnic-setup.py bind {FIRST}"' in refusal(guest, perf(FIRST, SHORT))
    output = guest.check("dpdk-devbind.py -b vfio-pci 01:00.0 && " +
                         perf("01:00.0", "write_bw --verify --iters 2000 --json"))
    assert is_verified(output)
    assert json.loads(output)["emulated"] is True


def test_a_shared_group_is_named_and_cured(bound):
    rebind(bound, "virtio-pci", SIBLING)
    message = refusal(bound, perf(SECOND, SHORT))
    assert f"with {SIBLING} (bound to virtio-pci)" in message
    assert driver(bound, SIBLING) == "virtio-pci"
    bound.check(re.search(r'run "(.*?)"', message)[1])
    assert is_verified(bound.check(perf(SECOND, SHORT)))


def test_an_unknown_card_and_a_mistyped_argument_are_named(bound):
    assert "1af4:1009" in refusal(bound, perf(NOT_A_CARD, SHORT))
    assert '"vlna"' in refusal(bound, perf(f"{FIRST},vlna=5", SHORT))


def test_two_cards_talk_with_one_process_each(bound):
    listener, _ = start_listener(bound, FIRST)
    assert is_verified(bound.check(perf(SECOND, f"{SHORT} --connect 192.0.2.1:7000", host=2)))
    assert listener.wait().returncode == 0, listener.output()


def test_a_busy_card_is_named_and_works_after_sigkill(bound):
    leftovers = "grep HugePages_Free /proc/meminfo; find /dev/hugepages /dev/shm /run -type f,s"
    before = bound.check(leftovers)
    done = bound.run(f"""
        mkfifo /tmp/rows
        {perf(FIRST, "write_bw --json --size 64-1m --duration 0.5")} >/tmp/rows &
        exec </tmp/rows
        read -r && kill -STOP $!
        {perf(FIRST, SHORT)}
        kill -KILL $!
        wait $!""")
    assert done.returncode == 128 + signal.SIGKILL and "is in use" in done.stderr, done
    assert bound.check(leftovers) == before
    assert is_verified(bound.check(perf(FIRST, SHORT)))


def test_the_kernel_gets_a_card_back_when_it_asks(bound):
    listener, pid = start_listener(bound, FIRST)
    assert f"in use by process {pid}" in refusal(bound, f"rnic-setup.py unbind {FIRST}")
    rebind(bound, "none", FIRST)
    assert listener.wait().returncode == 1, listener.output()


def test_an_ordinary_user_is_led_to_a_working_card(bound):
    assert "bind --user" in refusal(bound, f"{AS_NOBODY} {perf(FIRST, SHORT)}")
    bound.check(f"rnic-setup.py bind --user nobody {FIRST}")
    message = refusal(bound, f"ulimit -l 64; {AS_NOBODY} {perf(FIRST, SHORT)}")
    assert "(RLIMIT_MEMLOCK) is 64 KiB" in message and "ulimit -l" in message
    assert is_verified(bound.check(f"ulimit -l unlimited; {AS_NOBODY} " +
                                   perf(FIRST, f"{SHORT} --memory heap", eal="--no-huge")))


def test_setup_reserves_hugepages(guest):
    guest.check("rnic-setup.py hugepages 259M")
    assert guest.check("cat /proc/sys/vm/nr_hugepages") == "130\n"


def test_setup_takes_a_card_from_linux_unless_it_carries_a_route(bound):
    bound.check(f"modprobe cxgb4 && rnic-setup.py unbind {FIRST}")
    assert driver(bound, FIRST) == "cxgb4"
    bound.check("ip link set eth0 up && ip -6 address add 2001:db8::1/64 dev eth0 nodad")
    assert "eth0 carries the route to 2001:db8::" in refusal(bound, f"rnic-setup.py bind {FIRST}")
    status = bound.check("rnic-setup.py status")
    assert re.search(rf"{SECOND} .*T6.*\n +driver +vfio-pci\n(.*\n){{4}} +state +ready", status)
    bound.check(re.search(r"do without it, (.*)", status)[1] + f" && rnic-setup.py bind {FIRST}")
    assert is_verified(bound.check(perf(FIRST, SHORT)))


def test_a_machine_with_no_iommu_is_refused(boot):
    with boot(cards=["t6"], iommu="off", cpus=1) as guest:
        for command in (perf(FIRST, SHORT), f"rnic-setup.py bind {FIRST}"):
            assert "no IOMMU translates for it" in refusal(guest, command)
