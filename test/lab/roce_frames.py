# SPDX-License-Identifier: BSD-3-Clause
"""Has Scapy, zlib and tshark, which share no code with rnic, judge the frames in a capture."""

import ipaddress
import subprocess
import zlib
from pathlib import Path

from scapy.contrib.roce import BTH  # type: ignore[import]
from scapy.layers.inet import IP  # type: ignore[import]
from scapy.layers.l2 import Ether  # type: ignore[import]
from scapy.utils import RawPcapReader  # type: ignore[import]

ETHERNET, UDP, BTH_SIZE, ICRC = 14, 8, 12, 4
ROCE_PORT = (4791).to_bytes(2, "big")
# tshark guesses at what runs over InfiniBand, and then finds random payloads malformed.
PAYLOAD_GUESSES = "eth_over_ib mellanox_eoib fc_infiniband iser_infiniband lnet_ib nvme_rdma " \
    "rpcrdma_infiniband sdp_infiniband smb_direct_infiniband smcr_infiniband".split()


def icrc(packet: bytes, ip_size: int) -> bytes:
    """The ICRC of a packet that runs from its IP header through its padding."""
    masked = bytearray(packet)
    for offset in (1, 8, 10, 11) if ip_size == 20 else (1, 2, 3, 7):
        masked[offset] = 0xff
    masked[0] |= 0 if ip_size == 20 else 0x0f
    for offset in (6, 7, UDP + 4):
        masked[ip_size + offset] = 0xff
    return zlib.crc32(b"\xff" * 8 + masked).to_bytes(ICRC, "little")


def check_frames(capture: Path, source: bytes) -> set[tuple[int, int]]:
    """Checks each ICRC and its padding. Returns the opcodes that were seen, with their pads."""
    ip_size, source_offset = (20, 12) if len(source) == 4 else (40, 8)
    seen = set()
    for frame, _ in RawPcapReader(str(capture)):
        packet = frame[ETHERNET:]
        if not packet[source_offset:].startswith(source) or \
                not packet[ip_size + 2:].startswith(ROCE_PORT):
            continue
        opcode, flags = packet[ip_size + UDP:][:2]
        pad = flags >> 4 & 3
        assert packet[-ICRC:] == icrc(packet[:-ICRC], ip_size), frame.hex()
        assert len(packet) % 4 == 0 and packet[:-ICRC].endswith(bytes(pad)), frame.hex()
        # Scapy is slow, and knows the ICRC of IPv4 only.
        if (opcode, pad) not in seen:
            parsed = Ether(frame)
            assert (parsed[BTH].opcode, parsed[BTH].padcount) == (opcode, pad), frame.hex()
            if IP in parsed:
                parsed[BTH].icrc = parsed[IP].chksum = parsed[IP].len = None
                assert bytes(parsed) == frame, frame.hex()
        seen.add((opcode, pad))
    return seen


def check_capture(capture: Path, source: str) -> None:
    """Checks the frames from that address, among which must be each kind of connection's."""
    address = ipaddress.ip_address(source)
    seen = check_frames(capture, address.packed)
    assert {pad for _, pad in seen} >= {0, 3} and len(seen) >= 8, seen
    ours = f"ip{'v6' * (address.version == 6)}.src == {source}"
    # RoCEv2 sends a UDP checksum of zero over IPv6 too, as RFC 6935 allows.
    command = ["tshark", "-n", "-r", str(capture), "-o", "ip.check_checksum:TRUE",
               "-o", "udp.ignore_ipv6_zero_checksum:TRUE",
               *(f"--disable-heuristic={name}" for name in PAYLOAD_GUESSES),
               "-Y", f"{ours} || arp.src.proto_ipv4", "-T", "fields", "-e", "_ws.col.Protocol",
               "-e", "_ws.col.Info", "-e", "_ws.malformed", "-e", "_ws.expert.message"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True,
                           timeout=300).stdout.splitlines()
    complaints = [line for line in lines if any(line.split("\t")[2:])]
    assert not complaints, complaints[:10]
    assert any("CM: Connect" in line for line in lines), lines[:20]
