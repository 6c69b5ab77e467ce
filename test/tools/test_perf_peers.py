# SPDX-License-Identifier: BSD-3-Clause
"""rnic-perf with a peer: one that behaves, dies, stalls or lies; and being stopped itself."""

import json
import os
import select
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

MESSAGE_SIZE = 512
GREETING = b"rnicprf2"
ROUND, OFFER, READY, ABORT = 1, 2, 3, 8
UNSET = 2**64 - 1
CONFIG = {"test": 1, "size": 64, "iters": 10, "duration": UNSET, "warmup": 0, "burst": 1,
          "depth": 4, "signal": 1, "inline": 0, "qps": 1, "threads": 1, "type": 0, "memory": 0,
          "bidirectional": 0, "verify": 0, "oob": 1, "sge": 1, "offset": 0, "atomic": 0, "imm": 0,
          "srq": 0, "llqp": 0, "sleep": 0}
FOREVER = ["--duration", 1000, "--size", 64]


def message(kind, body=b""):
    return (GREETING + struct.pack("<Q", kind) + body).ljust(MESSAGE_SIZE, b"\0")


def round_message(**changes):
    return message(ROUND, struct.pack(f"<{len(CONFIG)}Q", *{**CONFIG, **changes}.values()))


@pytest.fixture
def listen(start):
    """Gives a listening rnic-perf and its address."""
    def listener(*arguments):
        server = start("rnic-perf", *arguments, "--listen", ":0")
        return server, server.expect(r"listening on (\S+)\s")[1]
    return listener


def connection_to(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def await_traffic(terminal):
    terminal.expect(r"\d+ sent")


@pytest.mark.parametrize("device", ["--link shm", "--link iwarp", "--oob", "--emulate t6",
                                    "--emulate infinihost"])
def test_both_ends_report_what_the_client_asks_for(run, listen, device):
    server, address = listen(*device.split(), "--json")
    client = run("rnic-perf", "write_lat", *device.split(), "--connect", address, "--json",
                 "--size", "8-32", "--iters", 20, "--qps", 2, "--verify")
    assert len(client.stdout.splitlines()) == 3
    assert server.wait().stdout == client.stdout


def test_a_client_may_start_first(start, run):
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        options = ["send_bw", "--oob", "--iters", 5]
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        client = start("rnic-perf", *options, "--connect", address)
        run("rnic-perf", *options, "--listen", address)
    client.wait()


@pytest.mark.parametrize("device", ["--link shm", "--link iwarp", "--oob"])
def test_nobody_listens(run, device):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        client = run("rnic-perf", "send_bw", *device.split(), "--timeout", 0.3, "--connect",
                     f"127.0.0.1:{reserved.getsockname()[1]}", status=1)
    assert "refused the connection" in client.stderr or "cannot connect" in client.stderr


def test_ends_that_disagree_both_say_how(run, listen):
    server, address = listen("send_bw", "--size", 64)
    client = run("rnic-perf", "send_bw", "--size", 128, "--connect", address, status=1)
    for end in (client, server.wait(1)):
        assert "the listener has size 64, but the client asks for 128" in end.stderr


def test_a_slow_receiver_is_not_overrun(start, listen, terminal):
    """On iWARP, a SEND without a receive would end the connection."""
    server, address = listen("--link", "iwarp")
    client = start("rnic-perf", "send_bw", "--link", "iwarp", "--connect", address, "--json",
                   "--size", 64, "--depth", 4, "--duration", 1.5, stderr=terminal.slave)
    await_traffic(terminal)
    server.signal(signal.SIGSTOP)
    time.sleep(0.3)
    server.signal(signal.SIGCONT)
    assert json.loads(client.wait().stdout)["lost"] == 0
    server.wait()


@pytest.mark.parametrize("link, test", [("shm", "write_bw"), ("shm", "send_lat"),
                                        ("iwarp", "send_bw"), ("iwarp", "read_lat")])
@pytest.mark.parametrize("victim", ["server", "client"])
def test_a_killed_peer_ends_the_run(start, listen, terminal, link, test, victim):
    server, address = listen("--link", link)
    client = start("rnic-perf", test, "--link", link, "--connect", address, *FOREVER,
                   stderr=terminal.slave)
    await_traffic(terminal)
    if victim == "server":
        server.signal(signal.SIGKILL)
        terminal.expect(r"rnic-perf: .*(peer|closed|flushed)")
        assert client.wait(1).stdout == ""
    else:
        client.signal(signal.SIGKILL)
        assert "rnic-perf: " in server.wait(1).stderr.partition("listening")[2]


def test_a_frozen_peer_is_given_up(start, listen, terminal):
    server, address = listen("--timeout", 2)
    client = start("rnic-perf", "write_bw", "--connect", address, *FOREVER, stderr=terminal.slave)
    await_traffic(terminal)
    client.signal(signal.SIGSTOP)
    assert "silent for 2 s" in server.wait(1).stderr


def open_files(pid):
    """The named files that a process has open or mapped for writing, and its bound sockets."""
    links = []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        if int(fd.name) > 2 and fd.exists():
            links.append(os.readlink(fd))
    sockets = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    links += [row[7] for row in sockets if len(row) > 7 and f"socket:[{row[6]}]" in links]
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    links += [row[5] for row in maps if len(row) > 5 and row[1] == "rw-s"]
    return {link for link in links if not link.startswith(("/dev/null", "/proc/", "/sys/"))}


@pytest.mark.parametrize("device", ["--link shm", "--link iwarp", "--link roce", "--emulate t6"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_nothing(start, terminal, device, how):
    perf = start("rnic-perf", "send_bw", *device.split(), *FOREVER, stderr=terminal.slave)
    await_traffic(terminal)
    assert len(perf.family()) == 2
    files = set().union(*map(open_files, perf.family()))
    perf.signal(how)
    perf.wait(-how)
    assert [name for name in files if name.startswith("/") and os.path.lexists(name)] == []


@pytest.mark.parametrize("device", ["--link shm", "--oob"])
def test_ctrl_c_ends_a_listener(listen, device):
    server, _ = listen(*device.split())
    server.signal(signal.SIGINT)
    server.wait(-signal.SIGINT)


@pytest.mark.parametrize("device", ["--link shm", "--emulate t6"])
def test_the_death_of_what_it_started_is_a_failure(start, terminal, device):
    perf = start("rnic-perf", "write_bw", *device.split(), *FOREVER, stderr=terminal.slave)
    await_traffic(terminal)
    os.kill(*set(perf.family()) - {perf.pid}, signal.SIGKILL)
    terminal.expect("rnic-perf: ")
    assert perf.wait(1).stdout == ""


@pytest.mark.parametrize("sent, words", [
    (b"GET / HTTP/1.1\r\n".ljust(MESSAGE_SIZE), "not rnic-perf"),
    (b"rnicprf9".ljust(MESSAGE_SIZE), "another version"),
    (GREETING, "gone away"),
    (message(99), "unknown type"),
    (message(READY), "out of turn"),
    (message(ABORT, b"\x1b[2Jboo"), "stopped: ?[2Jboo"),
    (round_message(test=8), "test is out of range"),
    (round_message(depth=0), "depth is out of range"),
    (round_message(iters=UNSET), "duration is missing"),
    (round_message(size=2**31, qps=1000, verify=1), "MiB of buffers"),
    (round_message() + message(OFFER, struct.pack("<2Q", 0, 2**40)), "offer is out of range"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_listener_trusts_nothing(listen, sent, words):
    server, address = listen("--oob")
    with connection_to(address) as peer:
        peer.sendall(sent)
        if len(sent) < MESSAGE_SIZE:
            peer.shutdown(socket.SHUT_WR)
        assert words in server.wait(1).stderr


@pytest.mark.parametrize("test, words", [("send_bw", "has 100 bytes"),
                                         ("write_bw", "is wrong at byte 10")])
def test_verify_notices_wrong_data(start, listen, test, words):
    """A go-between tells the server to expect four bytes more than the client sends."""
    server, address = listen("--oob")
    with socket.create_server(("127.0.0.1", 0)) as proxy, connection_to(address) as to_server:
        client = start("rnic-perf", test, "--oob", "--verify", "--size", 100, "--iters", 10,
                       "--connect", f"127.0.0.1:{proxy.getsockname()[1]}")
        proxy.settimeout(60)
        with proxy.accept()[0] as to_client:
            first = bytearray(to_client.recv(MESSAGE_SIZE, socket.MSG_WAITALL))
            struct.pack_into("<Q", first, 24, 104)
            to_server.sendall(first)
            other = {to_client: to_server, to_server: to_client}
            while client.returncode is None:
                for ready in select.select(list(other), [], [], 0.05)[0]:
                    try:
                        other[ready].sendall(ready.recv(MESSAGE_SIZE))
                    except ConnectionError:
                        pass
    assert "verification failed: message 0" in server.wait(1).stderr
    assert words in server.stderr
    assert client.wait(1).stdout == ""
