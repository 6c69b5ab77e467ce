# SPDX-License-Identifier: BSD-3-Clause
"""Hugepages that a container forbids, and a card on a NUMA node that has none."""

import json

import pytest

CARD = "0000:01:00.0"
SHORT = "write_bw --verify --json --size 2m --iters 2"
FORBIDDEN = "echo $BASHPID >/sys/fs/cgroup/forbidden/cgroup.procs"
NOTICE = "no hugepages are free"


@pytest.fixture(scope="module")
def guest(boot):
    booted = boot(cards=["t6"], kernel_args="numa=fake=2")
    booted.check(f"""
        set -e
        echo 0 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
        grep -q 'HugePages_Free: *[1-9]' /proc/meminfo
        mount -t cgroup2 none /sys/fs/cgroup
        echo +hugetlb >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/forbidden
        echo 0 >/sys/fs/cgroup/forbidden/hugetlb.2MB.max
        echo vfio-pci >/sys/bus/pci/devices/{CARD}/driver_override
        echo {CARD} >/sys/bus/pci/drivers_probe""")
    return booted


def verified_run(guest, command):
    done = guest.run(command)
    assert done.returncode == 0 and json.loads(done.stdout)["verified"], done
    return done.stderr


def on_card(guest, prelude):
    return verified_run(guest, f"{prelude}; rnic-perf -a {CARD},class=rdma,ip=192.0.2.1/24 -- "
                               "write_bw --verify --json --iters 20")


def test_free_hugepages_are_used_in_silence(guest):
    assert "hugepages" not in verified_run(guest, f"rnic-perf {SHORT}")


def test_forbidden_hugepages_give_way_to_ordinary_pages(guest):
    assert verified_run(guest, f"{FORBIDDEN}; rnic-perf {SHORT}").count(NOTICE) == 1
    assert on_card(guest, FORBIDDEN).count(NOTICE) == 1


def test_forbidden_hugepages_that_are_demanded_are_an_error(guest):
    done = guest.run(f"{FORBIDDEN}; rnic-perf --socket-mem 16 --no-pci -- {SHORT}")
    assert done.returncode == 1 and "demand hugepages" in done.stderr, done


@pytest.mark.parametrize("node, warnings", [(-1, 0), (1, 1)])
def test_rings_go_to_any_node_that_has_hugepages(guest, node, warnings):
    path = f"/sys/bus/pci/devices/{CARD}/numa_node"
    assert on_card(guest, f"echo {node} >{path}").count("has no free hugepages") == warnings
