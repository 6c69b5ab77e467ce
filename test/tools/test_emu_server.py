# SPDX-License-Identifier: BSD-3-Clause
"""rnic-emu as a process: its command line, its socket and its end."""

import os
import signal
import socket
import stat
import struct
import tempfile
from pathlib import Path

import pytest

VERSION, REGION_READ = 1, 9
CONFIG = 7
DEADLINE = 120
NOBODY = 65534


@pytest.fixture
def path():
    """pytest's own directories can be too long for a socket's address."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory) / "card.sock"


@pytest.fixture
def serve(start):
    def starter(where, *options):
        ours, theirs = socket.socketpair()
        with theirs:
            emu = start("rnic-emu", "T6", "--socket", where, f"--parent-fd={theirs.fileno()}",
                        *options, pass_fds=[theirs.fileno()])
        ours.settimeout(DEADLINE)
        assert ours.recv(16) == b"ready\n", emu
        emu.lifeline = ours
        return emu
    return starter


def connect(where):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(DEADLINE)
    client.connect(str(where).replace("@", "\0", 1))
    return client


def call(client, command, body):
    client.sendall(struct.pack("<HHIII", 0, command, 16 + len(body), 0, 0) + body)
    return client.recv(4096)[16:]


def read_vendor(where):
    with connect(where) as client:
        call(client, VERSION, bytes(4))
        return call(client, REGION_READ, struct.pack("<QII", 0, CONFIG, 2))[16:][::-1].hex()


@pytest.mark.parametrize("arguments, words", [
    ((), "name a card"),
    (("t7", "--socket", "@x"), 'no card "t7"'),
    (("t6",), "--socket"),
    (("t6", "--sockets"), "unrecognized"),
    (("t6", "extra"), 'unexpected argument "extra"'),
    (("t6", "--parent-fd", "99"), "open descriptor"),
])
def test_a_mistake_is_named(run, arguments, words):
    emu = run("rnic-emu", *arguments, status=2)
    assert words in emu.stderr and " t6" in emu.stderr


def test_help_lists_the_cards(run):
    assert "\nt6: " in run("rnic-emu", "--help").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, None])
def test_the_socket_is_private_and_goes_with_the_server(serve, path, number):
    emu = serve(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert read_vendor(path) == "1425"
    emu.signal(number) if number else emu.lifeline.close()
    emu.wait()
    assert not path.exists()


def test_only_a_dead_servers_socket_is_replaced(serve, run, path):
    first = serve(path)
    assert "in use" in run("rnic-emu", "t6", "--socket", path, status=1).stderr
    assert read_vendor(path) == "1425"
    first.signal(signal.SIGKILL)
    first.wait(-signal.SIGKILL)
    second = serve(path)
    assert read_vendor(path) == "1425"
    second.lifeline.close()
    second.wait()
    path.write_text("precious")
    run("rnic-emu", "t6", "--socket", path, status=1)
    assert path.read_text() == "precious"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_another_user_is_turned_away(serve):
    name = f"@rnic-test-{os.urandom(8).hex()}"
    emu = serve(name)
    os.seteuid(NOBODY)
    try:
        client = connect(name)
    finally:
        os.seteuid(0)
    with client:
        assert client.recv(1) == b""
    emu.expect("refused a client of another user")
    assert read_vendor(name) == "1425"


def test_nonsense_ends_the_client_but_a_fault_sets_the_status(serve, path):
    emu = serve(path)
    with connect(path) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1) == b""
    with connect(path) as client:
        call(client, VERSION, bytes(4))
        call(client, REGION_READ, struct.pack("<QII", 1 << 40, 0, 4))
    emu.lifeline.close()
    assert "rnic-emu: t6: fault: BAR0 accessed at 0x10000000000" in emu.wait(3).stderr
