# SPDX-License-Identifier: BSD-3-Clause
"""rnic-perf running both ends: every test, device and option, and its output."""

import json
import re
import resource
import shutil

import pytest

TESTS = [f"{op}_{kind}" for op in ("send", "write", "read", "atomic") for kind in ("lat", "bw")]
DEVICES = {"shm": "", "iwarp": "--link iwarp", "roce": "--link roce", "t6": "--emulate t6",
           "e810": "--emulate e810", "x722": "--emulate x722"}


def refuse(constant):
    raise ValueError(f"{constant} is not JSON")


@pytest.fixture
def perf(run):
    """Gives the JSON records of a run."""
    def measure(arguments, **options):
        output = run("rnic-perf", *arguments.split(), "--json", **options).stdout
        return [json.loads(line, parse_constant=refuse) for line in output.splitlines()]
    return measure


@pytest.mark.parametrize("arguments", ["atomic_bw", "write_bw --type uc", "send_lat --type ud"])
def test_infiniband_ends_swap_endpoints_unasked(perf, arguments):
    result, = perf(f"{arguments} --emulate infinihost --iters 40 --depth 8 --verify")
    assert (result["transport"], result["oob"], result["verified"]) == ("infiniband", True, True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("test", TESTS)
def test_every_test_moves_verified_data(perf, run, test, device):
    if device in ("t6", "e810", "x722") and test.startswith("atomic"):
        assert "lacks the capability 'atomic'" in run("rnic-perf", test, "--emulate", device,
                                                      status=1).stderr
        return
    size = 8 if test.startswith("atomic") else 5001
    result, = perf(f"{test} {DEVICES[device]} --size {size} --iters 40 --depth 8 --verify")
    assert (result["test"], result["size"], result["messages"]) == (test, size, 40)
    assert result["verified"] is True
    assert result["emulated"] is ("--emulate" in DEVICES[device])
    assert result["mmsg_per_s"] == pytest.approx(40 / result["seconds"] / 1e6)
    assert result["gbit_per_s"] == pytest.approx(result["mmsg_per_s"] * size * 8 / 1000)
    if test.endswith("_bw"):
        assert result["latency_ns"] is None
        return
    one_way = test in ("send_lat", "write_lat")
    times = [result["latency_ns"][key] for key in ("min", "p50", "p99", "p999", "max")]
    assert times == sorted(times)
    assert result["latency_kind"] == ("one-way" if one_way else "round-trip")
    # The samples fill the window, so none is dropped.
    assert result["latency_ns"]["mean"] * 40 * (2 if one_way else 1) == pytest.approx(
        result["seconds"] * 1e9, rel=0.001)


@pytest.mark.parametrize("test", TESTS)
def test_a_duration_ends_the_run(perf, test):
    result, = perf(f"{test} --size 8 --duration 20ms --qps 3")
    assert (result["duration"], result["iters"], result["verified"]) == (0.02, None, False)
    assert result["messages"] > 0
    assert result["received"] == (result["messages"] if test == "send_bw" else None)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("test", ["send_bw", "write_bw --verify"])
@pytest.mark.parametrize("ways", [1, 2])
def test_awkward_counts_finish(perf, device, test, ways):
    result, = perf(f"{test} {DEVICES[device]} --qps 5 --depth 12 --burst 7 --signal 5 "
                   f"--iters 1001 --size 33 {'--bidirectional' * (ways - 1)}")
    assert result["messages"] == result["received"] == 5005 * ways


@pytest.mark.parametrize("arguments, messages", [
    ("send_bw --depth 1 --warmup 0", 50),
    ("send_bw --depth 1 --bidirectional --verify --link iwarp", 100),
    ("send_bw --size 0 --verify", 50),
    ("send_bw --size 200 --inline 256 --verify", 50),
    ("send_bw --size 8 --inline 0 --verify", 50),
    ("send_bw --size 1k --qps 200 --verify", 10000),
    ("send_lat --size 1 --depth 1 --warmup 0 --verify", 50),
    ("write_lat --size 100k --memory heap", 50),
    ("write_lat --threads 2 --qps 2", 200),
    ("write_bw --memory heap --verify --threads 3 --qps 2", 300),
    ("read_bw --memory heap --verify --bidirectional", 100),
    ("read_bw --oob --verify", 50),
    ("atomic_bw --verify --bidirectional --qps 2 --threads 2", 400),
    ("atomic_bw --atomic swap --verify --qps 2 --offset 3", 100),
    ("send_bw --size 1000 --sge 3 --offset 5 --imm --srq --qps 7 --depth 4 --verify", 350),
    ("send_bw --size 2 --sge 3 --srq --qps 3 --sleep", 150),
    ("send_lat --type ud --sge 2 --srq --qps 2 --sleep --verify", 100),
    ("write_lat --size 0 --imm --sleep --link iwarp --verify", 50),
    ("write_bw --size 9001 --imm --srq --sge 16 --link roce --qps 2 --verify", 100),
    ("read_bw --size 9001 --sge 4 --offset 4095 --memory thp --sleep --verify", 50),
    ("send_bw --llqp --size 64k --verify", 50),
    ("send_bw --llqp --size 0 --depth 1 --link iwarp --sleep --threads 2", 100),
    ("send_lat --llqp --size 129 --warmup 0 --verify", 50),
    ("send_lat --llqp --type ud --size 4k --link roce --sleep --verify", 50),
])
def test_options(perf, arguments, messages):
    result, = perf(f"{arguments} --iters 50")
    assert result["messages"] == messages


def test_empty_messages_on_many_qps_do_not_outrun_the_duration(perf):
    """No machine moves a thousand million a second, and a slow one only sends fewer."""
    result, = perf("write_bw --size 0 --qps 200 --duration 1ms")
    assert result["messages"] < 1_500_000


@pytest.mark.parametrize("link", ["shm", "roce"])
@pytest.mark.parametrize("test", ["send_bw --type uc", "write_bw --type uc", "send_bw --type ud",
                                  "send_lat --type ud", "write_lat --type uc"])
def test_unreliable_types(perf, link, test):
    result, = perf(f"{test} --link {link} --size 700 --iters 100 --depth 16 --qps 2 --verify")
    assert (result["type"], result["messages"]) == (test[-2:], 200)
    assert result["lost"] == (0 if "_bw" in test else None)


LOSSY_WIRE = """
    set -e
    ip link add switch up type bridge mcast_snooping 0
    for end in 0 1; do
        ip link add end$end type veth peer name port$end
        ip link set port$end master switch up
        ip link set end$end up
    done
    tc qdisc add dev port0 root tbf rate 20mbit burst 8k limit 8k
    exec "$@"
"""


@pytest.mark.parametrize("test", ["send_bw --type ud", "write_bw --type uc --size 2000"])
def test_losses_are_counted_and_do_not_stall(run, tool, build, test):
    """The way to the server has a slow switch port with a short queue."""
    tool("tc")
    devices = [f"--vdev={device}" for end in (0, 1) for device in (
        f"net_af_packet{end},iface=end{end}",
        f"rnic_soft{end},link=roce,ethdev={end},ip=192.0.2.{end + 1}")]
    result = json.loads(run("unshare", "--map-root-user", "--net", "sh", "-c", LOSSY_WIRE, "sh",
                            build / "bin/rnic-perf", "--no-pci", *devices, "--", *test.split(),
                            *"--verify --iters 100 --depth 48 --warmup 0 --json".split()).stdout)
    assert 0 < result["lost"] == 100 - result["received"]
    assert result["mmsg_per_s"] == pytest.approx(result["received"] / result["seconds"] / 1e6)


@pytest.mark.parametrize("arguments, sizes", [
    ("read_bw --size all --verify", [8 << shift for shift in range(21)]),
    ("send_bw --size all --type ud", [8 << shift for shift in range(10)]),
    ("atomic_lat --size all", [8]),
    ("send_bw --size 0-5", [0, 1, 2, 4, 5]),
])
def test_sizes(perf, arguments, sizes):
    assert [result["size"] for result in perf(f"{arguments} --iters 2")] == sizes


def test_order_and_spelling_of_options_are_free(perf, run):
    figures = ("seconds", "mmsg_per_s", "gbit_per_s")
    clean, = perf("send_bw --size 4096 --iters 16 --burst 3 --type rc --link shm --verify")
    typed = json.loads(run("rnic-perf", "--json", "--verify", "--link", " SHM", "--type=RC",
                           "--burst", "03", "--iters", "0x10", "--size", "4 KiB", "Send_BW").stdout)
    assert ({key: value for key, value in clean.items() if key not in figures}
            == {key: value for key, value in typed.items() if key not in figures})


def test_eal_options_name_the_device(perf):
    result, = perf("--no-pci --vdev rnic_soft7,link=iwarp -- send_bw --iters 10 --verify")
    assert (result["device"], result["transport"]) == ("rnic_soft7", "iwarp")


@pytest.mark.parametrize("device", DEVICES)
def test_an_ordinary_user_needs_no_set_up(run, unprivileged, device):
    perf = run("rnic-perf", "write_bw", *DEVICES[device].split(), "--iters", 20, "--verify",
               "--json", **unprivileged)
    assert json.loads(perf.stdout)["verified"]
    assert perf.stderr.count("hugepages are free") <= 1


def test_the_table_labels_an_emulated_card_and_draws_every_sample(run):
    output = run("rnic-perf", "send_lat", "--emulate", "t6", "--iters", 30).stdout
    assert "emulated" in output and "one-way" in output
    assert sum(map(int, re.findall(r"(\d+) +[\d.]+% #", output))) == 30


def test_progress_shows_on_a_terminal_only(start, run, terminal):
    start("rnic-perf", "send_bw", "--duration", 1000, stderr=terminal.slave)
    terminal.expect(r"\rsend_bw, 65536 bytes: [\d.]+ s, \d+ sent, [\d.]+ Mmsg/s")
    assert "\r" not in run("rnic-perf", "send_bw", "--duration", 0.3).stderr


@pytest.mark.parametrize("arguments, status, words", [
    ("", 2, "name a test"),
    ("send", 2, "one of send_lat, send_bw"),
    ("send_bw read_bw", 2, "one test at a time"),
    ("send_bw --sise 8", 2, "--help"),
    ("-l 0 send_bw", 2, "EAL options go first"),
    ("send_bw --size -1", 2, "--size takes a number"),
    ("send_bw --size 3g", 2, "--size takes a number"),
    ("send_bw --size 64-8", 2, "end of the --size range"),
    ("send_bw --iters 0", 2, "--iters takes a number from 1"),
    ("send_bw --duration nan", 2, "--duration takes seconds"),
    ("send_bw --burst 9 --depth 8", 2, "--burst cannot be more than --depth"),
    ("send_bw --signal 9 --depth 8", 2, "--signal cannot be more than --depth"),
    ("send_lat --bidirectional", 2, "for the _bw tests"),
    ("write_lat --size 0", 2, "cannot be 0"),
    ("atomic_bw --size 16", 2, "8 bytes"),
    ("read_bw --type uc", 2, "use rc"),
    ("send_bw --link tcp", 2, "one of shm, roce, iwarp"),
    ("send_bw --emulate t7", 2, "one of t6"),
    ("send_bw --emulate t6 --link shm", 2, "give one of them"),
    ("send_bw --listen :1 --connect :1", 2, "to the other"),
    ("send_bw --connect 127.0.0.1", 2, "needs a port"),
    ("send_bw --listen :70000", 2, "70000"),
    ("send_bw --link iwarp --type ud", 1, "lacks the capability 'ud'"),
    ("send_bw --type ud --size 1m", 1, "--size on UD"),
    ("send_bw --depth 1m", 1, "--depth is 1048576"),
    ("send_bw --emulate t6 --size 8 --depth 8000 --qps 8", 1, "lower --depth or --qps"),
    ("send_bw --size 2g --verify --qps 10000", 1, "MiB of buffers"),
    ("--no-pci --vdev rnic_soft0 -- send_bw --link iwarp", 1, "leave out --link"),
    ("-a ffff:ff:1f.4 -- send_bw", 1, "class=rdma"),
    ("--no-pci --vdev net_null0 -- send_bw", 1, "link=roce,ethdev="),
])
def test_bad_input_is_refused_in_words(run, arguments, status, words):
    perf = run("rnic-perf", *arguments.split(), status=status)
    assert words in perf.stderr
    assert perf.stdout == ""


def test_results_that_cannot_be_written_are_a_failure(run):
    with open("/dev/full", "w") as full:
        assert "cannot write" in run("rnic-perf", "send_bw", "--iters", 1, stdout=full,
                                     status=1).stderr


def test_running_out_of_descriptors_is_explained(run):
    perf = run("rnic-perf", "send_bw", "--link", "iwarp", "--qps", 200, "--timeout", 2, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert re.search("open files|ulimit", perf.stderr)


def test_a_missing_emulator_is_named(run, build, tmp_path):
    shutil.copy(build / "bin/rnic-perf", tmp_path)
    perf = run(str(tmp_path / "rnic-perf"), "send_bw", "--emulate", "t6", status=1,
               env={"PATH": str(tmp_path), "LD_LIBRARY_PATH": str(build)})
    assert "cannot run rnic-emu" in perf.stderr


@pytest.mark.parametrize("program", ["rnic-perf", "rnic-testpmd"])
def test_the_manuals_have_every_option(run, checkout, program):
    options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(program, "--help").stdout, re.M))
    assert len(options) > 5
    for page in (f"doc/man/{program}.1", f"doc/tools/{program}.md"):
        text = (checkout / page).read_text().replace("\\-", "-")
        assert [option for option in options if option not in text] == []


def test_plot(run, perf, checkout, tmp_path):
    files = {"_rate $x$.json": "send_bw --size 0-64", "ping.json": "read_lat --size 8-16"}
    for name, arguments in files.items():
        lines = [json.dumps(result) for result in perf(f"{arguments} --iters 5")]
        (tmp_path / name).write_text("\r\n\r\n".join(lines))
    plot = str(checkout / "usertools/rnic-plot.py")
    run(plot, *files, "-o", "out.svg", cwd=tmp_path)
    picture = (tmp_path / "out.svg").read_text()
    for label in ("_rate $x$: send_bw", "ping: read_lat, round-trip", "Mmsg/s", "Gbit/s", "p99"):
        assert label in picture

    (tmp_path / "bad.json").write_text('\n{"size": 8}\n')
    assert "bad.json:2: not a line" in run(plot, "bad.json", cwd=tmp_path, status=1).stderr
