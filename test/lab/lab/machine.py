# SPDX-License-Identifier: BSD-3-Clause
"""Describes a guest, and turns that description into QEMU's command line."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from . import images

# Passthrough leaves kernel drivers untranslated, which Linux 6.1's iw_cxgb4 needs. vfio-pci
# translates in both modes.
IOMMU_MODES = {"pt": "intel_iommu=on iommu=pt", "strict": "intel_iommu=on iommu.strict=1",
               "off": "intel_iommu=off"}
KERNEL_ARGUMENTS = ("console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests "
                    "tsc=reliable no_timer_check")
FIRST_PORT_SLOT = 4
FIRST_TAP_SLOT = 16
MAX_DEVICES = 8


@dataclass(frozen=True)
class Machine:
    """What a guest is made of."""

    cards: Sequence[str] = ()  # each an rnic-emu card with its options, split as a shell would
    kernel: str = "stable"
    iommu: str = "pt"
    memory: int = 1024  # MiB
    hugepages: int = 128  # of 2 MiB
    cpus: int = 2
    taps: Sequence[str] = ()  # a virtio-net NIC on each
    netns: Optional[str] = None  # where QEMU and the cards run
    qemu_args: Sequence[str] = ()
    kernel_args: str = ""

    def host_command(self, command: Sequence[str]) -> list[str]:
        """The command as it must be run to land in the machine's network namespace."""
        return [*(("ip", "netns", "exec", self.netns) if self.netns else ()), *command]


def _tsc_khz() -> int:
    """An emulated CPU reads the host's counter, whose rate Linux gives as half its BogoMIPS.

    A guest that measures the rate itself gets it far wrong on a loaded host.
    """
    bogomips = re.findall(r"^bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return round(float(bogomips[0]) * 500)


def _escaped(value: object) -> str:
    return str(value).replace(",", ",,")


def _share(tag: str, path: Path, slot: int, options: str = "") -> list[str]:
    return ["-fsdev", f"local,id={tag},path={_escaped(path)},security_model=none{options}",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},addr={slot:x}"]


def _card(index: int, socket: Path) -> list[str]:
    """A root port for each card gives it a bus and an IOMMU group of its own."""
    device = {"driver": "vfio-user-pci", "bus": f"port{index}",
              "socket": {"type": "unix", "path": str(socket)}}
    slot = FIRST_PORT_SLOT + index
    return ["-device", f"pcie-root-port,id=port{index},chassis={index + 1},addr={slot:x}",
            "-device", json.dumps(device)]


def _tap(index: int, name: str) -> list[str]:
    mac = "52:54:" + hashlib.sha256(name.encode()).digest()[:4].hex(":")
    slot = FIRST_TAP_SLOT + index
    return ["-netdev", f"tap,id=tap{index},ifname={_escaped(name)},script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=tap{index},romfile=,mac={mac},addr={slot:x}"]


def qemu_command(machine: Machine, work: Path, sockets: Sequence[Path], agent_fd: int) -> list[str]:
    """QEMU's command line. The guest has no network but the taps."""
    root = images.tools()
    kernel = images.kernel(machine.kernel)
    command = [
        "env", f"QEMU_MODULE_DIR={root / images.LIBRARIES}/qemu",
        *images.program("qemu-system-x86_64"),
        "-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios",
        "-run-with", "exit-with-parent=on",
        "-accel", "tcg", "-cpu", "max", "-smp", str(machine.cpus), "-m", f"{machine.memory}M",
        "-machine", "q35,memory-backend=ram,sata=off,smbus=off",
        "-object", f"memory-backend-memfd,id=ram,size={machine.memory}M,share=on",
        "-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot",
        "-chardev", f"file,id=console,path={_escaped(work)}/console.log",
        "-serial", "chardev:console",
        "-chardev", f"socket,id=agent,fd={agent_fd}", "-serial", "chardev:agent",
        "-kernel", str(kernel / "vmlinux"), "-initrd", str(images.pack_initramfs(kernel, work)),
        "-append", f"{KERNEL_ARGUMENTS} {IOMMU_MODES[machine.iommu]} {machine.kernel_args} "
                   f"hugepages={machine.hugepages} tsc_early_khz={_tsc_khz()}",
    ]
    if machine.iommu != "off":
        command += ["-device", "intel-iommu,intremap=on,caching-mode=on,aw-bits=48"]
    command += _share("host", Path("/"), 2, ",readonly=on,multidevs=remap")
    command += _share("lab", work / "share", 3)
    for index, socket in enumerate(sockets):
        command += _card(index, socket)
    for index, name in enumerate(machine.taps):
        command += _tap(index, name)
    return machine.host_command([*command, *machine.qemu_args])
