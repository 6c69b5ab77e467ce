#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""seeds.py TARGET DIRECTORY writes valid inputs from which that fuzz target starts."""

import struct
import sys
from pathlib import Path

# The options of a record, from vfu_script.c.
REPLY, POSTED, WITH_FILE, RAW = 0x01, 0x02, 0x08, 0x80
VERSION = bytes(4) + b'{"capabilities":{"max_msg_fds":8,"max_data_xfer_size":64}}\0'
CONFIG = 7
IOVA = 1 << 32


def record(options: int, command: int, layout: str = "", *fields: object) -> bytes:
    """One message of a vfio-user script."""
    body = struct.pack("<" + layout, *fields)
    return bytes([options, command, len(body)]) + body


def version(options: int) -> bytes:
    """The first message of either side."""
    return record(options, 1, f"{len(VERSION)}s", VERSION)


def vfu_server() -> list[bytes]:
    """Clients that query the copy card, and that copy by file and by message."""
    def write(region: int, offset: int, value: int) -> bytes:
        return record(POSTED, 10, "QIIQ", offset, region, 8, value)

    start = version(0) + write(CONFIG, 4, 6)
    copy = write(0, 0, IOVA) + write(0, 8, IOVA + 64) + write(0, 16, 8)
    unmap = record(0, 3, "IIQQ", 24, 0, IOVA, 4096)
    return [
        start + record(0, 4, "4I", 16, 0, 0, 0) + record(0, 5, "4I2Q", 32, 0, 0, 0, 0, 0)
        + record(0, 7, "4I", 16, 0, 2, 0) + record(0, 9, "QII", 0x800, 0, 16) + record(0, 13),
        start + record(WITH_FILE, 8, "5I", 20, 0x24, 2, 0, 1) + write(0, 0x28, 0),
        start + record(WITH_FILE, 2, "IIQQQ", 32, 3, 0, IOVA, 4096) + copy + unmap,
        start + record(0, 2, "IIQQQ", 32, 3, 0, IOVA, 4096) + copy
        + record(REPLY, 0, "3Q", IOVA, 8, 1) + record(REPLY, 0, "2Q", IOVA + 64, 8) + unmap,
        start + record(RAW, 0, "HHIII", 1, 13, 16, 0, 0),
    ]


def vfu_client() -> list[bytes]:
    """A server that answers all that the client asks, with DMA in between."""
    done, read = record(REPLY, 0), record(REPLY, 0, "QIII", 0, 0, 4, 0)
    opened = version(REPLY) + record(REPLY, 0, "4I", 16, 3, 9, 5) + done + read + read + done
    dma = record(0, 11, "2Q", IOVA, 64) + record(0, 12, "3Q", IOVA + 4096, 8, 1)
    bar = record(REPLY, 0, "4I2Q", 32, 3, 0, 0, 4096, 0)
    return [opened + done * 2 + dma + bar + read + done * 3 + read + done * 2]


def devargs() -> list[bytes]:
    """Device arguments of each kind."""
    return [b"01:00.4,class=rdma,ip=192.0.2.1/24,gateway=192.0.2.254,vlan=5,mtu=9k,port=1",
            b" RNIC_soft0 , Link = roce, ip=2001:db8::1/64,dscp=0x10\r\n"]


def iwarp() -> list[bytes]:
    """A peer that sends one message of each kind, to the region of iwarp_end.h."""
    key, base = 0x1234, 0x70 << 32

    def fpdu(layout: str, *fields: object) -> bytes:
        ulpdu = struct.pack(">" + layout, *fields)
        return struct.pack(">H", len(ulpdu)) + ulpdu + bytes(-(len(ulpdu) + 2) % 4 + 4)

    def untagged(opcode: int, queue: int, msn: int, layout: str, *fields: object) -> bytes:
        return fpdu("BB4I" + layout, 0x41, 0x40 | opcode, 0x1356, queue, msn, 0, *fields)

    stream = (fpdu("BBIQ8x", 0xc1, 0x40, key, base) + untagged(8, 0, 1, "8x")
              + untagged(4, 0, 2, "9x") + untagged(1, 1, 1, "IQIIQ", 1, 0, 300, key, base)
              + untagged(10, 1, 2, "3I5Q", 0, 2, key, base, 1, 0, 0, 0)
              + fpdu("BBIQ8x", 0xc1, 0x42, 1, 0) + untagged(11, 3, 1, "IQ", 2, 7)
              + untagged(7, 2, 1, "HBxHBB4I", 0x100, 0xc0, 46, 0x41, 0x41, 0, 1, 3, 0))
    return [b"\x40MPA ID Req Frame\x50\x02\x00\x04\x80\x02\x40\x02" + stream,
            b"\x41MPA ID Rep Frame\x40\x01\x00\x00" + stream]


def roce() -> list[bytes]:
    """A peer that answers each request and makes one of each kind, to roce_sim.h's region."""
    key, base = 0x1234, 0x70 << 32

    def packet(opcode: int, psn: int, layout: str, *fields: object, pause: int = 1,
               flip: tuple[int, int] = (0, 0)) -> bytes:
        rest = struct.pack(">" + layout, *fields)
        return bytes([opcode, psn, pause, *flip, len(rest) - 48 * (len(rest) >= 248)]) + rest

    def requests(service: int) -> bytes:
        return (packet(service | 4, 0, "") + packet(service | 6, 1, "QII256x", base, key, 260)
                + packet(service | 9, 2, "I4x", 7))

    answers = (packet(17, 2, "B3x", 0x1f) + packet(13, 3, "260x") + packet(14, 4, "256x")
               + packet(15, 5, "92x") + packet(17, 7, "B3x", 0x21) + packet(18, 9, "12x"))
    fetches = packet(12, 3, "QII", base, key, 600) + packet(20, 6, "QIQQ", base, key, 1, 0)
    burst = b"".join(packet(4, psn, "8x", pause=0) for psn in range(7))
    marked = packet(4, 0, "8x", flip=(15, 3)) + packet(23, 1, "I4x", key)
    return [b"\0" + answers + packet(0x81, 0, "16x"), b"\1" + requests(0) + fetches * 2,
            b"\x0a" + requests(0x20), b"\x13" + packet(0x64, 0, "II8x", 0x11223344, 16) * 2,
            b"\4" + burst + answers,
            b"\0" + marked + packet(0x81, 0, "16x") + requests(0) + fetches]


def ibcm() -> list[bytes]:
    """A peer that accepts our connection and ends it, and one that makes its own."""
    def mad(action: int, kind: int, layout: str, *fields: object) -> bytes:
        body = struct.pack(">I12xH6xI" + layout, 0x01070203, kind, 5, *fields)
        return bytes([action | 1, len(body)]) + body

    mapped = bytes(10) + b"\xff\xff\xc0\0\2"
    arp = bytes.fromhex("003c ffffffffffff 020000000002 0806 0001 0800 0604 0001 020000000002"
                        "c0000202 000000000000 c0000201") + bytes(18)
    peer, own = (bytes.fromhex("20010db8").ljust(15, b"\0") + bytes([n]) for n in (2, 1))

    def discovery(kind: int, subject: bytes, option: int) -> bytes:
        return (bytes.fromhex("0056 020000000001 020000000002 86dd 60000000 0020 3a ff") + peer
                + own + struct.pack("B7x16sBB5xB", kind, subject, option, 1, 2))

    def request(action: int, mtu: int = 3, guid: int = 0) -> bytes:
        return mad(action, 0x10, "4xQQ26xB5x16s16s", 0x01060000 + 7000, guid, mtu << 4,
                   mapped + b"\2", mapped + b"\1")

    return [b"\0" + arp + mad(0, 0x13, "") + mad(0, 0x15, "4xI", 0x11111100),
            b"\1" + discovery(135, own, 1) + discovery(136, peer, 2) + mad(0, 0x12, "6xH", 26),
            b"\0" + request(0) * 2 + request(4, guid=1) + request(2, mtu=4, guid=2)
            + request(0, guid=2),
            b"\0" + request(2) + mad(8, 0x14, "") + mad(0, 0x16, "") + mad(0, 0x12, "6xH", 4)]


def shm() -> list[bytes]:
    """The traffic of the shm link's tests, on each type of QP and memory, and its messages."""
    post, receive, poll, scribble, draft, say, call, answer, arm, rebind = range(10)

    def step(verb: int, end: int = 0, what: int = 0, how: int = 0, count: int = 0,
             where: int = 0, value: int = 0) -> bytes:
        return struct.pack("<4BIQ", 2 * verb + end, what, how, count, where, value)

    polls = step(poll, 1, count=31) + step(poll, count=31)

    def traffic(length: int) -> bytes:
        spoil = step(scribble, how=1)
        return step(receive, 1, count=31, where=1 << 18) + b"".join(
            step(post, what=opcode, count=2, where=length) + spoil + polls for opcode in range(7))

    grant = b"".join(step(draft, where=2 + at, how=how, value=value) for at, how, value in
                     [(0, 5, 1 << 32), (1, 3, 2**64 - 2**18), (2, 0, 1 << 18), (4, 0, 1 << 18)])
    messages = [step(say, end, kind, how=3, count=1 - end)
                for kind in range(14) for end in range(2)]
    return [*(bytes([settings]) + traffic(length)
              for settings in (0, 12, 2, 3) for length in (8, 700, 40000)),
            *(b"\x0c" + grant + message + traffic(8) for message in messages),
            b"\x10" + step(say, 1, 11, count=1) + step(answer) + step(arm, 1) + traffic(8),
            b"\x1c" + step(answer) + traffic(700) + step(rebind, 1) + step(call, how=3, value=999)]


def iwcm() -> list[bytes]:
    """Connections that the fuzzer's peer opens, answers, rejects or closes, and FPDUs."""
    segment, mpa, answer, wait, fpdu, server = 1, 2, 3, 4, 6, 8
    fin, syn, ack = 1, 2, 16

    def step(kind: int, flags: int = 0, data: bytes = b"") -> bytes:
        return struct.pack("<5B", kind, flags, 0, 0, len(data)) + data

    def frame(flags: int) -> bytes:
        return struct.pack(">BBHHH", flags, 2, 4, 0x8004, 0xc004)

    called = step(server + segment, syn) + step(server + mpa, ack, frame(0x50))
    scripts = [step(wait) + step(mpa, ack, frame(flags)) for flags in (0x50, 0x70)]
    scripts += [start + step(server + answer, how) + step(server + segment, ack | fin)
                for start in (step(wait), called) for how in (0, 4)]
    scripts += [step(fpdu, 9, bytes(30))]
    return [bytes([settings]) + script for settings in (2, 3) for script in scripts]


def perf() -> list[bytes]:
    """Rounds of rnic-perf's tests, each with an offer, both results and a reason to abort."""
    def message(kind: int, *numbers: int) -> bytes:
        return struct.pack(f"<8s{1 + len(numbers)}Q", b"rnicprf2", kind, *numbers).ljust(512, b"\0")

    def round_with(**changes: int) -> bytes:
        plain = dict(test=1, size=64, iters=10, duration=2**64 - 1, warmup=0, burst=1, depth=4,
                     signal=1, inline=0, qps=1, threads=1, type=0, memory=0, bidirectional=0,
                     verify=0, oob=1, sge=1, offset=0, atomic=0, imm=0, srq=0, llqp=0, sleep=0)
        return (message(1, *(plain | changes).values()) + message(2, 1 << 32, 7, 1, 0, 9)
                + message(5, 10, 0, 1000, *range(7)) + message(5, 0, 10, 0) + message(8, 0x6b0a1b))

    return [round_with(), round_with(test=0, type=2, verify=1, sge=3, srq=1, qps=2),
            round_with(test=3, burst=4, verify=1, bidirectional=1, threads=2, memory=1),
            round_with(test=2, type=1, imm=1, inline=64), round_with(test=7, size=8, atomic=1),
            round_with(test=5, verify=1, offset=5, memory=2), round_with(llqp=1, sleep=1)]


SEEDS = {seeds.__name__: seeds for seeds in (devargs, ibcm, iwarp, iwcm, perf, roce, shm,
                                             vfu_client, vfu_server)}

if __name__ == "__main__":
    for number, seed in enumerate(SEEDS[sys.argv[1]]() if sys.argv[1] in SEEDS else []):
        Path(sys.argv[2], f"seed-{number}").write_bytes(seed)
