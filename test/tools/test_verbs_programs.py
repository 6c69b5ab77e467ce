# SPDX-License-Identifier: BSD-3-Clause
"""Debian's own verbs programs, unmodified, under rnic-run."""

import errno
import re
import signal
import subprocess
import time
from pathlib import Path
import sys

import pytest

HOST = "127.0.0.1"

# Exports of the real libraries that never look into an object of ours, so they may stay.
HARMLESS = re.compile(r"""
    ibv_\w+_str | rdma_event_str | ibv_rate_to_\w+ | \w+_to_ibv_rate | ibv_copy_\w+_kern
    | ibv_get_sysfs_path | ibv_read_sysfs_file | ibv_do(nt)?fork_range | ibv_register_driver
    # Without rsocket(), these have only the kernel's descriptors to work on.
    | r(accept|bind|close|connect|fcntl|get\w+|io\w+|listen|poll|readv?|recv\w*|select|send\w*
        |setsockopt|shutdown|writev?)
""", re.VERBOSE)

CALL_EACH = """
import ctypes, sys
for name in sys.argv[1:]:
    call, results = ctypes.CDLL(None, use_errno=True)[name], []
    for call.restype in (ctypes.c_int, ctypes.c_void_p):
        ctypes.set_errno(0)
        results.append(call(None, None, None))
    print(name, *results, ctypes.get_errno())
"""


@pytest.fixture
def pair(serve, tool, rnic_run):
    def run_pair(*commands, device="rnic_soft0"):
        server, client = serve(*([rnic_run, "--device", device, tool(program), *args]
                                 for program, *args in map(str.split, commands)))
        return server.wait(), client
    return run_pair


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    symbols = (line.split() for line in listing.splitlines())
    return {name.partition("@")[0] for _, kind, name in symbols
            if kind == "T" and "PRIVATE" not in name}


@pytest.mark.parametrize("name", ["libibverbs.so", "librdmacm.so"])
def test_every_export_is_ours_or_harmless(build, name):
    real = subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
    missing = exports(real) - exports(build / "lib" / "preload" / "librnic-preload.so")
    assert len(exports(real)) > 50
    assert {symbol for symbol in missing if not HARMLESS.fullmatch(symbol)} == set()


def test_what_is_unsupported_fails_by_its_library_s_convention(run, rnic_run, checkout):
    source = (checkout / "lib" / "preload" / "unsupported.c").read_text()
    calls = {name: kind for kind, name in re.findall(r"^REFUSE\((.*?), (\w+),", source, re.M)}
    assert len(calls) == source.count("\nREFUSE(") > 0
    for line in run(rnic_run, sys.executable, "-c", CALL_EACH, *calls).stdout.splitlines():
        name, as_int, as_pointer, error = line.split()
        kind = calls.pop(name)
        assert int(error) == errno.EOPNOTSUPP, name
        if kind == "void *":
            assert as_pointer == "None", name
        elif name == "ibv_resolve_eth_l2_from_gid":
            assert int(as_int) == -errno.EOPNOTSUPP
        elif kind == "int":
            assert int(as_int) == (errno.EOPNOTSUPP if name.startswith("ibv_") else -1), name
    assert not calls


def test_an_ordinary_user_finds_the_device(run, tool, rnic_run, unprivileged):
    assert "rnic0" in run(rnic_run, tool("ibv_devices"), **unprivileged).stdout
    info = run(rnic_run, tool("ibv_devinfo"), "-v", **unprivileged).stdout
    assert "PORT_ACTIVE" in info and "GID[  0]" in info


@pytest.mark.parametrize("arguments, status, message", [
    ([], 125, "usage"),
    (["--devcie", "x", "true"], 125, "unknown option --devcie"),
    (["--device"], 125, "needs a value"),
    (["no-such-program"], 127, "not found"),
    (["--device", "rnic_soft0,link=smh", "ibv_devices"], 1, "must be one of: shm"),
    (["--device=rnic_ibverbs0", "ibv_devices"], 1, "needs no rnic-run"),
    (["--device=ffff:ff:1f.0,class=eth", "ibv_devices"], 1, "not an RDMA device"),
])
def test_mistakes_are_named(run, rnic_run, arguments, status, message):
    assert message in run(rnic_run, *arguments, status=status).stderr


def test_the_last_of_many_eal_options_counts(run, tool, rnic_run):
    options = "--log-level=pmd:error " * 100 + "--vdev net_ring0"
    device = "rnic_soft0,link=roce,ethdev=net_ring0,ip=192.0.2.1/24"
    done = run(rnic_run, "--eal", options, "--device", device, tool("ibv_devices"))
    assert "rnic0" in done.stdout


def test_arguments_and_status_pass_through(run, rnic_run):
    shell = run(rnic_run, "sh", "-c", 'echo "$1"; exit 7', "sh", "a  $b", status=7)
    assert shell.stdout == "a  $b\n"


@pytest.mark.parametrize("events", ["", "-e"])
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(pair, port, kind, events):
    command = f"ibv_{kind}_pingpong -p {port} -n 200 -c {events}"
    server, client = pair(command, f"{command} {HOST}")
    assert "200 iters" in client.stdout and "invalid data" not in server.stdout


def test_pingpong_on_the_extended_interface(pair, port):
    command = f"ibv_rc_pingpong -p {port} -n 200 -c -N"
    assert "200 iters" in pair(command, f"{command} {HOST}")[1].stdout


@pytest.mark.parametrize("options, device", [
    ("", "rnic_soft0"), ("-q", "rnic_soft0"), ("", "rnic_soft0,link=iwarp")])
def test_rping(pair, port, options, device):
    common = f"-a {HOST} -p {port} -C 10 -V -v {options}"
    _, client = pair(f"rping -s {common}", f"rping -c {common}", device=device)
    assert "rdma-ping-9" in client.stdout


def test_ucmatose(pair, port):
    common = f"-p {port} -c 4 -m"
    _, client = pair(f"ucmatose -b {HOST} {common}", f"ucmatose -s {HOST} {common}")
    assert "return status 0" in client.stdout


def test_udaddy(pair):
    _, client = pair(f"udaddy -b {HOST}", f"udaddy -s {HOST}")
    assert "return status 0" in client.stdout


def test_rdma_server_and_client(pair, port):
    common = f"-s {HOST} -p {port}"
    server, client = pair(f"rdma_server {common}", f"rdma_client {common}")
    assert "end 0" in server.stdout and "end 0" in client.stdout


@pytest.mark.parametrize("cm", ["", "-R"])
@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("operation", ["send", "write", "read", "atomic"])
def test_perftest(pair, port, operation, measure, cm):
    command = f"ib_{operation}_{measure} -F -n 200 -p {port} {cm}"
    assert re.search(r"^ \d+ +200 ", pair(command, f"{command} {HOST}")[1].stdout, re.MULTILINE)


def test_a_peer_that_gets_no_cpu_for_a_while_is_not_given_up(start, until, tool, rnic_run, port):
    command = [rnic_run, "stdbuf", "-oL", tool("ib_write_bw"), "-F", "-D", 2, "-u", 8, "-p", port]
    server = start(*command)
    until(lambda: f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text(), "a server")
    client = start(*command, HOST)
    client.expect("#bytes")
    server.signal(signal.SIGSTOP)
    time.sleep(1)
    server.signal(signal.SIGCONT)
    client.wait()
    server.wait()


@pytest.mark.parametrize("test", ["-t am_lat", "-t put_bw -D zcopy", "-t tag_bw"])
def test_ucx(pair, port, monkeypatch, test):
    monkeypatch.setenv("UCX_TLS", "rc_verbs,ud_verbs")
    _, client = pair(f"ucx_perftest -p {port}",
                     f"ucx_perftest {HOST} -p {port} -n 300 -w 10 -d rnic0:1 -x rc_verbs {test}")
    assert re.search(r"Final: +300 ", client.stdout)


@pytest.mark.parametrize("endpoint", ["msg", "rdm"])
def test_libfabric(pair, port, endpoint):
    command = f"fi_pingpong -p verbs -e {endpoint} -I 20 -c"
    _, client = pair(f"{command} -B {port}", f"{command} -P {port} {HOST}")
    assert re.search(r"^1m +20 +=20", client.stdout, re.MULTILINE)
