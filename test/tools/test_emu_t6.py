# SPDX-License-Identifier: BSD-3-Clause
"""What the emulated T6 puts on its wire, whom that reaches, and its options."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

RDMAP_OPCODES = {0: "Write", 1: "Read Request", 2: "Read Response", 3: "Send", 7: "Terminate"}
TRAFFIC = """set -e
for test in send_bw write_bw read_bw; do
    "$0"/rnic-perf $test --emulate t6 --size 3001 --iters 3 --warmup 0
done
"$0"/rnic-selftest --emulate t6 error.no_receive
"""


def test_tshark_decodes_the_wire(run, tool, build, tmp_path):
    pcap = tmp_path / "t6.pcap"
    run(tool("unshare"), "-rn", sys.executable, Path(__file__).with_name("capture_loopback.py"),
        pcap, "sh", "-c", TRAFFIC, build / "bin")
    # The ports are random, and a payload is no upper protocol's, whatever it may look like.
    text = run(tool("tshark"), "-r", pcap, "-V", "-o", "tcp.try_heuristic_first:TRUE",
               "--disable-protocol", "rpcordma", "--disable-protocol", "smb_direct",
               "-Y", "tcp.len > 0").stdout

    frames = re.split(r"^Frame \d+:", text, flags=re.M)[1:]
    assert frames and all("iWARP Marker Protocol" in frame for frame in frames)
    assert "Request frame header" in text and "Reply frame header" in text
    assert "Malformed" not in text
    opcodes = re.findall(r"= OpCode: (.+) \(0x(\w+)\)", text)
    assert {int(number, 16): name for name, number in opcodes} == RDMAP_OPCODES
    assert text.count("(Good CRC32)") == text.count("ULPDU length:") == len(opcodes)


def on_network(name):
    return {"env": {**os.environ, "RNIC_EMU_NETWORK": f"{name}-{os.getpid()}"}}


def test_runs_on_two_networks_share_an_address_and_port(start, run):
    tests = {"one": "send_bw", "other": "read_bw"}
    servers = [start("rnic-perf", test, "--emulate", "t6", "--listen", "192.0.2.1:7000",
                     **on_network(name)) for name, test in tests.items()]
    for server in servers:
        server.expect("listening on")
    for (name, test), server in reversed(list(zip(tests.items(), servers))):
        client = run("rnic-perf", test, "--emulate", "t6", "--connect", "192.0.2.1:7000",
                     "--iters", 20, "--verify", "--json", **on_network(name))
        assert json.loads(client.stdout)["verified"]
        server.wait()


@pytest.mark.parametrize("arguments, words", [
    ("t6 --inject explode@command:1", "FAULT is one of timeout, error"),
    ("t6 --inject error@command:0", "N counts from 1"),
    ("t6 --inject error", "FAULT@TRIGGER:N"),
    ("t6 --hma 1000", "0 to 128 MiB"),
    ("t5 --hma 16", "is for a T6"),
    ("e810 --tap no-such-tap", "ip tuntap add"),
    ("e810 --write-ddp /no/such/file", "cannot write a DDP package"),
    ("t6 --network " + "n" * 65, "at most 64 characters"),
])
def test_a_bad_option_is_explained(run, tmp_path, arguments, words):
    emulator = run("rnic-emu", *arguments.split(), "--socket", tmp_path / "card", status=1)
    assert words in emulator.stderr
