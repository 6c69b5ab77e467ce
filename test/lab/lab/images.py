# SPDX-License-Identifier: BSD-3-Clause
"""Fetches QEMU and the guest kernels, and packs the initramfs."""

import lzma
import shutil
import struct
from pathlib import Path

from .cache import LabError, cached, tool
from .debian import archive

# QEMU has had vfio-user-pci since 10.1, which is newer than Debian 13's.
BACKPORTS = ("trixie", "trixie-backports")
KERNELS = {"stable": ("bookworm",), "current": BACKPORTS}
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")
LIBRARIES = "usr/lib/x86_64-linux-gnu"
XZ_MAGIC = b"\xfd7zXZ\0"


def tools() -> Path:
    """The tree that holds QEMU, its libraries, zstd and a static busybox."""
    def fill(into: Path) -> None:
        with archive(*BACKPORTS) as debian:
            debian.unpack(["qemu-system-x86", "seabios", "busybox-static", "zstd"], into,
                          with_dependencies=True)

    return cached("qemu-1", fill)


def program(name: str) -> list[str]:
    """The command that runs a program of tools() on that tree's own C library."""
    root = tools()
    return [str(root / LIBRARIES / "ld-linux-x86-64.so.2"), "--library-path",
            str(root / LIBRARIES), str(root / "usr/bin" / name)]


def _elf_kernel(image: bytes) -> bytes:
    """Unpack a bzImage, which the guest would take seconds to do (Linux's x86 boot protocol)."""
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1f1] + 1) * 512 + offset
    payload = image[start:start + length - 4]  # the unpacked size follows the stream
    if payload.startswith(XZ_MAGIC):
        return lzma.decompress(payload)
    return tool(*program("zstd"), "--decompress", stdin=payload)


def _stage_boot_modules(root: Path, version: str) -> None:
    """Unpack what mounting the root takes, under names that sort in loading order."""
    plan = tool("modprobe", "--dirname", root, "--set-version", version, "--config", "/dev/null",
                "--show-depends", "--all", *BOOT_MODULES).decode()
    paths = dict.fromkeys(line.removeprefix("insmod ").strip() for line in plan.splitlines()
                          if line.startswith("insmod "))
    (root / "boot-modules").mkdir()
    for index, path in enumerate(paths):
        module = Path(path).read_bytes()
        if module.startswith(XZ_MAGIC):
            module = lzma.decompress(module)
        (root / "boot-modules" / f"{index:02}.ko").write_bytes(module)


def kernel(name: str) -> Path:
    """The tree that holds vmlinux, lib/modules and boot-modules."""
    def fill(into: Path) -> None:
        with archive(*KERNELS[name]) as debian:
            images = [package for package in debian.dependencies("linux-image-amd64")
                      if package.startswith("linux-image-")]
            if not images:
                raise LabError(f"{KERNELS[name][-1]} has no kernel behind linux-image-amd64")
            parts = [package for package in debian.dependencies(images[0])
                     if package.startswith(("linux-base-", "linux-binary-", "linux-modules-"))]
            debian.unpack(parts or images[:1], into)
        if (into / "usr/lib/modules").is_dir():
            (into / "lib").symlink_to("usr/lib")
        version = next((into / "lib/modules").iterdir()).name
        image = next(path for path in into.rglob("vmlinuz*") if path.is_file())
        (into / "vmlinux").write_bytes(_elf_kernel(image.read_bytes()))
        tool("depmod", "--basedir", into, version)
        _stage_boot_modules(into, version)

    return cached(f"linux-{name}-1", fill)


def pack_initramfs(kernel_tree: Path, work: Path) -> Path:
    """Write an initramfs into the work directory."""
    stage = work / "initramfs"
    busybox = tools() / "usr/bin/busybox"
    shutil.copytree(kernel_tree / "boot-modules", stage / "modules")
    shutil.copy(busybox, stage)
    shutil.copy(Path(__file__).with_name("init.sh"), stage / "init")
    (stage / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(stage)) for path in sorted(stage.rglob("*")))
    image = work / "initramfs.cpio"
    image.write_bytes(tool(busybox, "cpio", "-o", "-H", "newc", cwd=stage, stdin=names.encode()))
    shutil.rmtree(stage)
    return image
