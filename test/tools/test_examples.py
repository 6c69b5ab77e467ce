# SPDX-License-Identifier: BSD-3-Clause
"""The programs in doc/examples."""

import pytest


@pytest.fixture
def example(build):
    return lambda name: build / "doc" / "examples" / name


@pytest.mark.parametrize("device", ["rnic_soft0", "rnic_soft0,link=iwarp"])
def test_pingpong(serve, example, port, device):
    server, client = serve([example("pingpong"), "listen", f":{port}", device],
                           [example("pingpong"), "connect", f":{port}", device])
    assert client.stdout == 'got "pong" 10000 times\n'
    assert server.wait().stdout == 'got "ping" 10000 times\n'


def test_kvstore(serve, run, example, port):
    pairs = [f"key{number}=value {number}" for number in range(3000)]
    keys = [pair.partition("=")[0] for pair in pairs]
    _, client = serve([example("kvstore"), "serve", f":{port}", *pairs],
                      [example("kvstore"), "get", f":{port}", *keys])
    assert client.stdout.splitlines() == pairs
    second = run(example("kvstore"), "get", f":{port}", "absent", "key7", status=1)
    assert second.stdout == "key7=value 7\n" and "absent: no such key" in second.stderr


def test_forwarder(serve, example, port):
    forwarder = [example("forwarder"), "--no-pci", "--no-telemetry", "--vdev", "rnic_soft0"]
    sink, _ = serve([*forwarder, "--", "sink", f":{port}"],
                    [*forwarder, "--vdev", "net_null0,size=100", "--", "source", f":{port}", 20000])
    assert sink.wait().stdout.startswith("20000 frames, 2000000 bytes")
