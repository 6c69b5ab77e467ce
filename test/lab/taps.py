# SPDX-License-Identifier: BSD-3-Clause
"""Taps for guests and cards, in a network namespace that nothing leaves."""

import os
import subprocess
from contextlib import contextmanager
from typing import Iterator, Sequence


@contextmanager
def tap_namespace(taps: Sequence[str], bridged: bool = False) -> Iterator[str]:
    """Gives the name of the namespace."""
    name = f"rnic-{'-'.join(taps)}-{os.getpid()}"
    commands = ["sysctl -qw net.ipv6.conf.default.disable_ipv6=1"]
    commands += ["ip link add bridge0 up type bridge"] * bridged
    for tap in taps:
        commands += [f"ip tuntap add {tap} mode tap",
                     f"ip link set {tap} txqueuelen 10000 up" + " master bridge0" * bridged]
    subprocess.run(["ip", "netns", "add", name], check=True)
    try:
        subprocess.run(["ip", "netns", "exec", name, "sh", "-c", " && ".join(commands)], check=True)
        yield name
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)
