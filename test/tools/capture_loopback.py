# SPDX-License-Identifier: BSD-3-Clause
"""capture_loopback.py FILE COMMAND...: run a command, and write its loopback traffic as a pcap.

It is meant for a fresh network namespace, such as that of `unshare -rn`.
"""

import select
import socket
import struct
import subprocess
import sys
from typing import BinaryIO, Sequence

ETH_P_ALL = 3
SOL_PACKET = 263
PACKET_STATISTICS = 6
PACKET_IGNORE_OUTGOING = 23
LINKTYPE_ETHERNET = 1
SNAP_LENGTH = 1 << 18


def capture(pcap: BinaryIO, command: Sequence[str]) -> int:
    """Return the command's exit status."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
    tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    tap.bind(("lo", ETH_P_ALL))
    pcap.write(struct.pack("=IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, SNAP_LENGTH, LINKTYPE_ETHERNET))
    with subprocess.Popen(command) as process:
        ended = False
        while not ended:
            ended = process.poll() is not None
            while select.select([tap], [], [], 0 if ended else 0.02)[0]:
                frame = tap.recv(SNAP_LENGTH)
                pcap.write(struct.pack("=IIII", 0, 0, len(frame), len(frame)) + frame)
    _, dropped = struct.unpack("=II", tap.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
    if dropped:
        sys.exit(f"the capture lost {dropped} frames")
    return process.returncode


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as file:
        sys.exit(capture(file, sys.argv[2:]))
