#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Show what a card needs before rnic can drive it, and set that up."""

import argparse
import ctypes
import ipaddress
import itertools
import json
import os
import pwd
import re
import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional

ROOT = Path("/")
LIBRARY = "librnic.so.0"
VFIO = "vfio-pci"
# These leave a function's IOMMU group to VFIO.
HARMLESS_DRIVERS = (None, VFIO, "pci-stub", "pcieport")
NETWORK_CLASS = 0x02
ENOUGH_MEMLOCK = 1 << 30
TOOL_DEADLINE = 300
UNITS = "KMGT"
NO_IOMMU = "no IOMMU translates for it"
IOMMU_CURE = ("turn on VT-d, AMD-Vi or the SMMU in the firmware, and on Intel boot with "
              "intel_iommu=on")


class SetupError(Exception):
    """Says what is wrong and, where there is one, the cure."""


class PciId(ctypes.Structure):
    """struct rnic_pci_id of rnic.h."""

    _fields_ = [("vendor", ctypes.c_uint16), ("first_device", ctypes.c_uint16),
                ("last_device", ctypes.c_uint16), ("model", ctypes.c_char_p)]


@dataclass(frozen=True)
class Model:
    """PCI functions that one of rnic's drivers serves."""

    vendor: int
    devices: range
    name: str
    pmd: str


def supported_models() -> list[Model]:
    """Ask the library, in the build or the installation that this script belongs to."""
    prefix = Path(__file__).resolve().parents[1]
    build = Path(os.environ.get("RNIC_BUILD") or prefix / "build")
    found = [*build.glob(LIBRARY), *prefix.glob(f"lib*/{LIBRARY}"),
             *prefix.glob(f"lib/*-linux-*/{LIBRARY}")]
    try:
        get = ctypes.CDLL(str(found[0].resolve()) if found else LIBRARY).rnic_pci_id_get
    except OSError as error:
        raise SetupError(f"{error}; build or install rnic, or set RNIC_BUILD") from error
    get.restype = ctypes.POINTER(PciId)
    models: list[Model] = []
    pmd = ctypes.c_char_p()
    while entry := get(len(models), ctypes.byref(pmd)):
        ids = entry.contents
        models.append(Model(ids.vendor, range(ids.first_device, ids.last_device + 1),
                            ids.model.decode(), (pmd.value or b"").decode()))
    return models


def tool(*command: str) -> str:
    """Run a program and return its output."""
    search = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=TOOL_DEADLINE, env={**os.environ, "PATH": search})
    except FileNotFoundError as error:
        raise SetupError(f"{command[0]} is missing; on Debian, "
                         "apt install dpdk iproute2 kmod pciutils") from error
    except subprocess.TimeoutExpired as error:
        raise SetupError(str(error)) from error
    if done.returncode != 0:
        raise SetupError(f"{' '.join(command)} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def read(path: Path) -> str:
    """A sysfs attribute, or nothing if it is absent."""
    return path.read_text().strip() if path.exists() else ""


def write(path: Path, text: str) -> None:
    """Store to a sysfs attribute."""
    path.write_text(text + "\n")


def link_name(path: Path) -> Optional[str]:
    """The last part of a link's target."""
    return path.readlink().name if path.is_symlink() else None


def format_size(size: int) -> str:
    """Bytes, in the largest unit that keeps them whole."""
    for power in range(len(UNITS), 0, -1):
        if size and size % 1024 ** power == 0:
            return f"{size // 1024 ** power} {UNITS[power - 1]}iB"
    return f"{size} bytes"


@dataclass(frozen=True)
class Function:
    """A PCI function, as sysfs shows it at the moment."""

    address: str

    @property
    def path(self) -> Path:
        return ROOT / "sys/bus/pci/devices" / self.address

    def number(self, attribute: str) -> int:
        return int(read(self.path / attribute) or "-1", 0)

    def model(self, models: list[Model]) -> Optional[Model]:
        vendor, device = self.number("vendor"), self.number("device")
        return next((m for m in models if m.vendor == vendor and device in m.devices), None)

    def driver(self) -> Optional[str]:
        return link_name(self.path / "driver")

    def group(self) -> Optional[str]:
        """In no-IOMMU mode the kernel makes up a group, which does not count."""
        made_up = read(self.path / "iommu_group/name") == "vfio-noiommu"
        return None if made_up else link_name(self.path / "iommu_group")

    def group_node(self) -> Path:
        return ROOT / f"dev/vfio/{self.group()}"

    def group_members(self) -> list["Function"]:
        return [Function(path.name) for path in sorted(self.path.glob("iommu_group/devices/*"))]

    def holders(self) -> list["Function"]:
        """The others in its group whose drivers keep the group from VFIO."""
        return [member for member in self.group_members()
                if member != self and member.driver() not in HARMLESS_DRIVERS]

    def devices_of_class(self, kind: str) -> list[str]:
        """Its network interfaces or its disks."""
        here = self.path.resolve()
        return [path.name for path in sorted((ROOT / "sys/class" / kind).glob("*"))
                if here in path.resolve().parents]

    def users(self) -> list[str]:
        """The processes that have its group open, as far as this user may see them."""
        found = []
        node = str(self.group_node())
        for process in ROOT.glob("proc/[0-9]*"):
            try:
                if any(os.readlink(fd) == node for fd in (process / "fd").iterdir()
                       if fd.is_symlink()):
                    found.append(f"{process.name} ({read(process / 'comm')})")
            except OSError:
                continue
        return found


def with_uppers(interface: str) -> Iterator[str]:
    """The interface, and the VLANs, bonds and bridges that are stacked on it."""
    yield interface
    for upper in (ROOT / "sys/class/net" / interface).glob("upper_*"):
        yield from with_uppers(upper.name.removeprefix("upper_"))


def routes() -> Iterator[tuple[str, str]]:
    """Each route's interface and destination, less those that any interface has when it is up."""
    for family in ("-4", "-6"):
        for route in json.loads(tool("ip", "-json", family, "route", "show", "table", "all")
                                or "[]"):
            if route["dst"] != "default":
                network = ipaddress.ip_network(route["dst"], strict=False)
                if network.is_link_local or network.is_multicast:
                    continue
            for hop in route.get("nexthops", [route]):
                yield hop.get("dev", ""), route["dst"]


def what_it_carries(function: Function) -> Optional[tuple[str, str]]:
    """What the machine would lose with the function's driver, and how to give that up."""
    if disks := function.devices_of_class("block"):
        return f"it holds the disk {disks[0]}", "unmount the disk, and bind with --force"
    interfaces = function.devices_of_class("net")
    if not interfaces:
        if (function.path / "net").exists():
            return "its interface is in another network namespace", "move the interface back"
        return None
    stacked = {name for interface in interfaces for name in with_uppers(interface)}
    for interface, destination in routes():
        if interface in stacked:
            return (f"{interface} carries the route to {destination}",
                    f"if the machine can do without it, ip address flush dev {interface} && "
                    f"ip link set {interface} down")
    return None


def hugepage_pools(node: int) -> list[tuple[int, int, int]]:
    """The page size and the free and total pages of each pool that has any. Node -1 is all."""
    directory = ROOT / f"sys/devices/system/node/node{node}/hugepages"
    if not directory.exists():
        directory = ROOT / "sys/kernel/mm/hugepages"
    pools = [(int(re.sub(r"\D", "", pool.name)) * 1024, int(read(pool / "free_hugepages")),
              int(read(pool / "nr_hugepages"))) for pool in directory.glob("hugepages-*kB")]
    return sorted(pool for pool in pools if pool[2])


def memlock_limit() -> Optional[int]:
    """In bytes, or None where there is no limit."""
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def problems(card: Function) -> Iterator[tuple[str, str]]:
    """Each thing that keeps this user from running the card at its best, with its cure."""
    node, limit = card.number("numa_node"), memlock_limit()
    bind = "rnic-setup.py bind" if os.geteuid() == 0 else 'sudo rnic-setup.py bind --user "$USER"'
    if not card.group():
        yield NO_IOMMU, IOMMU_CURE
    if card.driver() != VFIO:
        if carried := what_it_carries(card):
            yield carried
        yield f"it is not bound to {VFIO}", f"{bind} {card.address}"
    elif card.group() and not os.access(card.group_node(), os.R_OK | os.W_OK):
        yield f"this user cannot open {card.group_node()}", f"{bind} {card.address}"
    for holder in card.holders():
        yield (f"{holder.address} shares its IOMMU group and is bound to {holder.driver()}",
               f"{bind} {holder.address}")
    if users := card.users():
        yield f"it is in use by process {', '.join(users)}", "stop that process"
    if not any(free for _, free, _ in hugepage_pools(node)):
        reserved = sum(size * total for size, _, total in hugepage_pools(node))
        yield ("no hugepages are free, so its rings would lie in slower, ordinary pages",
               f"{'sudo ' if os.geteuid() else ''}rnic-setup.py hugepages {(reserved >> 30) + 1}G"
               + (f" --node {node}" if node >= 0 else ""))
    if os.geteuid() != 0 and limit is not None and limit < ENOUGH_MEMLOCK:
        yield (f"rings and registered memory must fit in {format_size(limit)} of locked memory",
               'echo "$USER - memlock unlimited" | sudo tee /etc/security/limits.d/rnic.conf, '
               "and log in again")


def describe(card: Function, model: Model) -> str:
    """One card's part of the status."""
    node, limit = card.number("numa_node"), memlock_limit()
    interfaces = ", ".join(card.devices_of_class("net"))
    pools = ", ".join(f"{free} of {total} free ({format_size(size)})"
                      for size, free, total in hugepage_pools(node))
    rows = [
        ("driver", (card.driver() or "none") + (f" ({interfaces})" if interfaces else "")),
        ("IOMMU group", card.group() or "none"),
        ("NUMA node", str(node) if node >= 0 else "any"),
        ("hugepages", pools or "none"),
        ("memlock limit", "unlimited" if limit is None else
         format_size(limit) + (" (root is exempt)" if os.geteuid() == 0 else "")),
    ]
    cures = [row for problem in problems(card) for row in zip(("problem", "  cure"), problem)]
    title = (f"{card.address}  {model.name} [{model.vendor:04x}:{card.number('device'):04x}], "
             f"PMD {model.pmd}")
    return "\n".join([title, *(f"  {name:<15}{value}"
                               for name, value in rows + (cures or [("state", "ready")]))])


def status(_: argparse.Namespace) -> None:
    """Show each supported card, and the command that cures each problem. Changes nothing."""
    models = supported_models()
    functions = [Function(path.name) for path in sorted(ROOT.glob("sys/bus/pci/devices/*"))]
    cards = [describe(card, model) for card in functions if (model := card.model(models))]
    names = ", ".join(dict.fromkeys(model.name for model in models))
    print("\n\n".join(cards) or f"No supported card was found. This build drives: {names}.\n"
          'With no card, try "rnic-perf write_bw --emulate t6".')


def require_root() -> None:
    """Refuse before anything is half done."""
    if os.geteuid() != 0:
        raise SetupError("this needs root; run it with sudo")


def named_functions(addresses: list[str]) -> list[Function]:
    """The functions at these addresses, each once."""
    functions = [Function(address) for address in dict.fromkeys(addresses)]
    for function in functions:
        if not function.path.exists():
            raise SetupError(f"{function.address}: this machine has no such PCI function; "
                             '"rnic-setup.py status" lists its cards')
    return functions


def devbind_knows(function: Function) -> bool:
    """dpdk-devbind.py lists every network controller, but no InfiniBand adapter of class 0c06."""
    return function.number("class") >> 16 == NETWORK_CLASS


def release(function: Function) -> None:
    """Take a function from its driver, and offer it to those that match its id."""
    if function.driver() and devbind_knows(function):
        tool("dpdk-devbind.py", "--force", "--unbind", function.address)
    probe_with_override(function, "")


def probe_with_override(function: Function, driver: str) -> None:
    """Bind by sysfs alone. With no driver named, the kernel picks its own."""
    write(function.path / "driver_override", driver)
    if function.driver():
        write(function.path / "driver/unbind", function.address)
    write(ROOT / "sys/bus/pci/drivers_probe", function.address)


def claim(function: Function) -> None:
    """Bind a function to vfio-pci, or leave it with the kernel's driver."""
    if devbind_knows(function):
        tool("dpdk-devbind.py", "--force", "--bind", VFIO, function.address)
    else:
        probe_with_override(function, VFIO)
    if function.driver() != VFIO:
        probe_with_override(function, "")
        raise SetupError(f"{function.address}: {VFIO} did not take it; dmesg says why")


def check_claimable(function: Function, models: list[Model], force: bool) -> None:
    """Raise what speaks against binding the function."""
    if not function.group():
        raise SetupError(f"{function.address}: {NO_IOMMU}; {IOMMU_CURE}")
    if force:
        return
    if not any(member.model(models) for member in function.group_members()):
        raise SetupError(f"{function.address} is no supported card, nor in one's IOMMU group; "
                         '"rnic-setup.py status" lists them, and --force binds it anyway')
    if carried := what_it_carries(function):
        raise SetupError(f"{function.address} was left alone: {carried[0]}; {carried[1]}")


def bind(arguments: argparse.Namespace) -> None:
    """Give cards to vfio-pci, until the next boot. If one is refused, none is changed."""
    require_root()
    functions, models = named_functions(arguments.addresses), supported_models()
    for function in functions:
        check_claimable(function, models, arguments.force)
    if not (ROOT / "sys/bus/pci/drivers" / VFIO).exists():
        tool("modprobe", VFIO)
    for function in functions:
        if function.driver() != VFIO:
            claim(function)
        if user := arguments.user:
            os.chown(function.group_node(), user.pw_uid, user.pw_gid)
        print(f"{function.address} is bound to {VFIO}" + (f", for {user.pw_name}" if user else ""))
    for holder in dict.fromkeys(itertools.chain(*(function.holders() for function in functions))):
        print(f"{holder.address} shares the IOMMU group and is bound to {holder.driver()}; "
              f'the card works only after "rnic-setup.py bind {holder.address}"', file=sys.stderr)


def unbind(arguments: argparse.Namespace) -> None:
    """Give cards back to the kernel's own drivers."""
    require_root()
    functions = named_functions(arguments.addresses)
    for function in functions:
        if users := function.users():
            raise SetupError(f"{function.address} is in use by process {', '.join(users)}; "
                             "stop that first")
    for function in functions:
        if function.driver() in (None, VFIO):
            release(function)
        print(f"{function.address} is bound to {function.driver() or 'no driver'}")


def hugepages(arguments: argparse.Namespace) -> None:
    """Set how much memory is kept as hugepages, until the next boot."""
    require_root()
    default = re.search(r"^Hugepagesize: *(\d+)", read(ROOT / "proc/meminfo"), re.MULTILINE)
    if not default:
        raise SetupError("this kernel has no hugepages; rnic then runs on ordinary pages")
    page = int(default[1]) * 1024
    size = -(-arguments.size // page) * page
    node = arguments.node
    if node is not None and not (ROOT / f"sys/devices/system/node/node{node}").exists():
        raise SetupError(f"this machine has no NUMA node {node}")
    tool("dpdk-hugepages.py", "--reserve", f"{size // 1024}K",
         *(() if node is None else ("--node", str(node))))
    print(f"{size // page} hugepages of {format_size(page)} are reserved on "
          + ("each NUMA node" if node is None else f"NUMA node {node}"))


def parse_address(text: str) -> str:
    """A PCI address in sysfs's form."""
    match = re.fullmatch(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})\.([0-7])",
                         text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a PCI address such as 01:00.4")
    return "{:04x}:{:02x}:{:02x}.{}".format(*(int(part or "0", 16) for part in match.groups()))


def parse_size(text: str) -> int:
    """Bytes. Only 0 may go without a unit, since a bare number could mean pages."""
    match = re.fullmatch(rf"0|(\d+(?:\.\d+)?) *([{UNITS}])(?:I?B)?", text.strip().upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 2G")
    return int(float(match[1]) * 1024 ** (UNITS.index(match[2]) + 1)) if match[1] else 0


def parse_user(text: str) -> pwd.struct_passwd:
    """A user's name or number."""
    text = text.strip()
    try:
        return pwd.getpwuid(int(text)) if text.isdecimal() else pwd.getpwnam(text)
    except KeyError:
        raise argparse.ArgumentTypeError(f"there is no user {text!r}") from None


def make_parser() -> argparse.ArgumentParser:
    """The command line."""
    parser = argparse.ArgumentParser(prog="rnic-setup.py", description=__doc__)
    parser.set_defaults(action=status)
    commands = parser.add_subparsers(title="commands (status is the default)", metavar="COMMAND")
    parsers = {}
    for action in (status, hugepages, bind, unbind):
        parsers[action.__name__] = commands.add_parser(action.__name__, help=action.__doc__,
                                                       description=action.__doc__)
        parsers[action.__name__].set_defaults(action=action)
    add = parsers["hugepages"].add_argument
    add("size", type=parse_size, metavar="SIZE", help="such as 512M or 2G; 0 frees them")
    add("--node", type=int, metavar="N", help="only on this NUMA node, not on each")
    for name in ("bind", "unbind"):
        parsers[name].add_argument("addresses", type=parse_address, nargs="+", metavar="ADDRESS",
                                   help="a PCI address such as 01:00.4")
    add = parsers["bind"].add_argument
    add("--user", type=parse_user, metavar="NAME", help="let this user drive the cards")
    add("--force", action="store_true",
        help="bind even a function that is not supported, carries a route or holds a disk")
    return parser


def main(argv: list[str]) -> int:
    """Run one command."""
    arguments = make_parser().parse_args(argv)
    try:
        arguments.action(arguments)
    except (SetupError, OSError) as error:
        print(f"rnic-setup.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
