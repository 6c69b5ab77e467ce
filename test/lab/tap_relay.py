#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""A cable between two taps that loses a share of its frames and records them all.

It prints "ready", and ends when its standard input does. It then prints how many frames it lost
from each tap.
"""

import argparse
import random
import select
import socket
import struct
import sys
from typing import BinaryIO

ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
MAX_FRAME = 65535
PCAP_HEADER = struct.pack("<IHH8xII", 0xa1b2c3d4, 2, 4, MAX_FRAME, 1)


def attach(tap: str) -> socket.socket:
    """A socket that takes every frame from the tap's guest, and sends to it."""
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    end.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
    end.bind((tap, ETH_P_ALL))
    return end


def relay(ends: list[socket.socket], loss: float, capture: BinaryIO) -> list[int]:
    """Returns the number of frames lost from each end."""
    chance = [random.Random(side) for side in range(len(ends))]
    lost = [0, 0]
    while sys.stdin not in (ready := select.select([sys.stdin, *ends], [], [])[0]):
        for side, end in enumerate(ends):
            if end not in ready:
                continue
            frame, (_, _, kind, *_) = end.recvfrom(MAX_FRAME)
            if kind == socket.PACKET_OUTGOING:
                continue
            capture.write(struct.pack("<8xII", len(frame), len(frame)) + frame)
            if chance[side].random() < loss:
                lost[side] += 1
            else:
                ends[1 - side].send(frame)
    return lost


def main() -> None:
    """Relay until told to stop."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taps", nargs=2, metavar="TAP")
    parser.add_argument("--loss", type=float, default=0, help="from 0 to 1")
    parser.add_argument("--capture", type=argparse.FileType("wb"), required=True, metavar="PCAP")
    arguments = parser.parse_args()
    ends = [attach(tap) for tap in arguments.taps]
    with arguments.capture as capture:
        capture.write(PCAP_HEADER)
        print("ready", flush=True)
        lost = relay(ends, arguments.loss, capture)
    print(*lost)


if __name__ == "__main__":
    main()
