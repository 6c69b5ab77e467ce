# SPDX-License-Identifier: BSD-3-Clause
"""rnic-setup.py on a made-up sysfs tree, with stand-ins for the kernel and the tools it runs."""

import importlib.util
import json
import os
import sys

import pytest

CARD, SIBLING, HCA, DISK = "0000:01:00.4", "0000:01:00.5", "0000:02:00.0", "0000:03:00.0"
KERNEL_DRIVERS = {CARD: "cxgb4", SIBLING: "csiostor", HCA: "ib_mthca", DISK: "nvme"}


@pytest.fixture
def setup(checkout, monkeypatch):
    spec = importlib.util.spec_from_file_location("setup", checkout / "usertools/rnic-setup.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "setup", module)
    spec.loader.exec_module(module)
    return module


class Machine:
    def __init__(self, root, setup, capsys):
        self.root, self.setup, self.capsys = root, setup, capsys
        self.routes = {"-4": [], "-6": []}
        self.changes = []
        self.euid = 0
        self.vfio_refuses = False
        self.add_function(CARD, 0x1425, 0x6401, 0x020000, group=7)
        self.add_function(HCA, 0x15b3, 0x6274, 0x0c0600, group=8)
        self.add_function(DISK, 0x8086, 0x0953, 0x010802, group=9)
        self.add_child(CARD, "net", "eth0")
        self.put("proc/meminfo", "MemFree: 1 kB\nHugepagesize:       2048 kB")
        self.set_hugepages(0)

    def put(self, name, text=""):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{text}\n")

    def link(self, name, target):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / target).mkdir(parents=True, exist_ok=True)
        (self.root / name).symlink_to(self.root / target)

    def device(self, address):
        return self.root / "sys/bus/pci/devices" / address

    def add_function(self, address, vendor, device, class_code, group):
        for name, value in {"vendor": hex(vendor), "device": hex(device),
                            "class": hex(class_code), "numa_node": 1}.items():
            self.put(self.device(address) / name, value)
        self.link(self.device(address) / "iommu_group", f"sys/kernel/iommu_groups/{group}")
        self.link(f"sys/kernel/iommu_groups/{group}/devices/{address}", self.device(address))
        self.put(f"dev/vfio/{group}")
        self.set_driver(address, KERNEL_DRIVERS[address])

    def add_child(self, address, kind, name):
        self.link(f"sys/class/{kind}/{name}", self.device(address) / kind / name)

    def set_hugepages(self, count):
        for name in ("nr_hugepages", "free_hugepages"):
            self.put(f"sys/devices/system/node/node1/hugepages/hugepages-2048kB/{name}", count)

    def set_driver(self, address, driver):
        (self.device(address) / "driver").unlink(missing_ok=True)
        if driver and not (driver == "vfio-pci" and self.vfio_refuses):
            self.link(self.device(address) / "driver", f"sys/bus/pci/drivers/{driver}")

    def driver(self, address):
        return self.setup.Function(address).driver()

    def tool(self, *command):
        if command[0] == "ip":
            return json.dumps(self.routes[command[2]])
        self.changes.append(" ".join(command))
        if command[0] == "dpdk-devbind.py":
            self.set_driver(command[-1], command[-2] if "--bind" in command else None)
        return ""

    def write(self, path, text):
        self.changes.append(f"{path.name}={text}")
        if path.name == "unbind":
            self.set_driver(text, None)
        elif path.name == "drivers_probe":
            override = self.setup.read(self.device(text) / "driver_override")
            self.set_driver(text, override or KERNEL_DRIVERS[text])
        else:
            self.put(path, text)

    def run(self, *arguments, status=0):
        try:
            result = self.setup.main(list(arguments))
        except SystemExit as exit:
            result = exit.code
        output = "".join(self.capsys.readouterr())
        assert result == status, output
        return " ".join(output.split())


@pytest.fixture
def machine(setup, tmp_path, monkeypatch, capsys):
    made = Machine(tmp_path, setup, capsys)
    monkeypatch.setattr(setup, "ROOT", tmp_path)
    monkeypatch.setattr(setup, "tool", made.tool)
    monkeypatch.setattr(setup, "write", made.write)
    monkeypatch.setattr(setup, "memlock_limit", lambda: 8 << 20)
    monkeypatch.setattr(setup, "supported_models", lambda: [
        setup.Model(0x1425, range(0x6400, 0x6500), "Chelsio T6", "cxgb4"),
        setup.Model(0x15b3, range(0x6274, 0x6275), "InfiniHost", "mthca")])
    monkeypatch.setattr(os, "geteuid", lambda: made.euid)
    monkeypatch.setattr(os, "chown", lambda path, uid, _: made.changes.append(f"{path.name}:{uid}"))
    return made


@pytest.mark.parametrize("vendor, device, pmd", [(0x1425, 0x6401, "cxgb4"),
                                                 (0x8086, 0x1592, "irdma"),
                                                 (0x8086, 0x37d0, "irdma")])
def test_the_ids_come_from_the_library(setup, vendor, device, pmd):
    assert [model.pmd for model in setup.supported_models()
            if model.vendor == vendor and device in model.devices] == [pmd]


def test_status_gives_each_cure_and_changes_nothing(machine):
    machine.add_function(SIBLING, 0x1425, 0x6501, 0x010000, group=7)
    machine.euid = 1000
    output = machine.run("status")
    assert (f"{CARD} Chelsio T6 [1425:6401], PMD cxgb4 driver cxgb4 (eth0) IOMMU group 7 "
            "NUMA node 1 hugepages none memlock limit 8 MiB") in output
    for cure in (f'bind --user "$USER" {CARD}', f'bind --user "$USER" {SIBLING}',
                 "hugepages 1G --node 1", "memlock unlimited"):
        assert cure in output
    assert HCA in output and DISK not in output
    assert machine.changes == []


def test_status_of_a_ready_card_and_of_none(machine, monkeypatch):
    machine.set_driver(CARD, "vfio-pci")
    machine.set_hugepages(512)
    assert "512 of 512 free (2 MiB) memlock limit 8 MiB (root is exempt) state ready" \
        in machine.run()
    monkeypatch.setattr(machine.setup, "ROOT", machine.root / "empty")
    assert "No supported card was found. This build drives: Chelsio T6" in machine.run()


def test_a_network_card_goes_through_devbind_and_back(machine):
    machine.run("bind", " 1:0.4\r", CARD, "--user", "nobody")
    assert machine.changes == ["modprobe vfio-pci",
                               f"dpdk-devbind.py --force --bind vfio-pci {CARD}", "7:65534"]
    assert machine.run("unbind", "01:00.4") == f"{CARD} is bound to cxgb4"


def test_another_class_goes_through_driver_override_and_back(machine):
    machine.run("bind", HCA)
    assert machine.driver(HCA) == "vfio-pci"
    assert machine.run("unbind", HCA) == f"{HCA} is bound to ib_mthca"
    assert not any("devbind" in change for change in machine.changes)


@pytest.mark.parametrize("address", [CARD, HCA])
def test_a_failed_bind_returns_the_card(machine, address):
    machine.vfio_refuses = True
    assert "did not take it" in machine.run("bind", address, status=1)
    assert machine.driver(address) == KERNEL_DRIVERS[address]


@pytest.mark.parametrize("family, route", [
    ("-4", {"dst": "default", "dev": "eth0"}),
    ("-6", {"dst": "2001:db8::/64", "dev": "eth0", "table": "7"}),
    ("-4", {"dst": "192.0.2.0/24", "dev": "bond0.5"}),
    ("-4", {"dst": "default", "nexthops": [{"dev": "eth9"}, {"dev": "eth0"}]}),
])
def test_a_card_with_a_route_is_refused(machine, family, route):
    machine.link("sys/class/net/eth0/upper_bond0", "sys/class/net/bond0")
    machine.link("sys/class/net/bond0/upper_bond0.5", "sys/class/net/bond0.5")
    machine.routes[family] = [route]
    assert f"carries the route to {route['dst']}" in machine.run("bind", HCA, CARD, status=1)
    assert machine.changes == []
    machine.run("bind", "--force", CARD)
    assert machine.driver(CARD) == "vfio-pci"


def test_routes_that_lead_nowhere_do_not_count(machine):
    machine.routes["-6"] = [{"dst": "fe80::/64", "dev": "eth0"}, {"dst": "ff00::/8", "dev": "eth0"},
                            {"dst": "default", "dev": "eth1"}, {"dst": "2001:db8::/32"}]
    assert machine.run("bind", CARD) == f"{CARD} is bound to vfio-pci"


def test_a_sibling_is_named_but_bound_only_on_request(machine):
    machine.add_function(SIBLING, 0x1425, 0x6501, 0x010000, group=7)
    assert f"rnic-setup.py bind {SIBLING}" in machine.run("bind", CARD)
    assert machine.driver(SIBLING) == "csiostor"
    machine.add_child(SIBLING, "block", "sda")
    assert "holds the disk sda" in machine.run("bind", SIBLING, status=1)
    (machine.root / "sys/class/block/sda").unlink()
    assert machine.run("bind", SIBLING) == f"{SIBLING} is bound to vfio-pci"


def test_mistakes_change_nothing(machine):
    assert "no supported card" in machine.run("bind", DISK, status=1)
    assert "no such PCI function" in machine.run("bind", CARD, "09:00.0", status=1)
    assert "not a PCI address" in machine.run("bind", "../eth0", status=2)
    assert "no user" in machine.run("bind", CARD, "--user", "no such", status=2)
    assert "not a size" in machine.run("hugepages", "1024", status=2)
    assert "no NUMA node 5" in machine.run("hugepages", "1G", "--node", "5", status=1)
    assert machine.run("unbind", DISK) == f"{DISK} is bound to nvme"
    (machine.root / "sys/class/net/eth0").unlink()
    assert "another network namespace" in machine.run("bind", CARD, status=1)
    machine.put("sys/kernel/iommu_groups/8/name", "vfio-noiommu")
    assert "no IOMMU" in machine.run("bind", "--force", HCA, status=1)
    machine.euid = 1000
    assert "sudo" in machine.run("bind", CARD, status=1)
    assert machine.changes == []


def test_a_card_in_use_is_not_unbound(machine):
    machine.set_driver(CARD, "vfio-pci")
    machine.put("proc/42/comm", "rnic-perf")
    (machine.root / "proc/42/fd").mkdir()
    (machine.root / "proc/42/fd/9").symlink_to(machine.root / "dev/vfio/7")
    assert "in use by process 42 (rnic-perf)" in machine.run("unbind", CARD, status=1)
    assert machine.changes == []


@pytest.mark.parametrize("size, kib", [("1G", 1 << 20), (" 1.5 gib", 3 << 19), ("3mb", 4096),
                                       ("0", 0)])
def test_hugepages_are_reserved_in_whole_pages(machine, size, kib):
    machine.run("hugepages", size, "--node", "1")
    assert machine.changes == [f"dpdk-hugepages.py --reserve {kib}K --node 1"]
