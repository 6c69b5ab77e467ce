# SPDX-License-Identifier: BSD-3-Clause
"""rnic-testpmd: its commands, command files, line editing, telemetry and capture."""

import json
import os
import re
import signal
import subprocess
import termios

import pytest

DEVICES = {"shm": "--link shm", "iwarp": "--link iwarp", "roce": "--link roce",
           "t6": "--emulate t6", "e810": "--emulate e810", "x722": "--emulate x722",
           "infinihost": "--emulate infinihost"}


@pytest.fixture
def script(run, tmp_path):
    """Runs commands from a file."""
    def runner(commands, device="shm", status=0, **options):
        path = tmp_path / "commands"
        path.write_bytes(commands.encode() if isinstance(commands, str) else commands)
        return run("rnic-testpmd", *DEVICES[device].split(), "--cmdline-file", path,
                   status=status, **options)
    return runner


class Session:
    """A shell on a pipe, whose commands can depend on its answers."""

    def __init__(self, process):
        self.process = process
        self._count = 0

    def ask(self, commands):
        """Returns what the commands printed."""
        self._count += 1
        before = len(self.process.stdout)
        self.process.popen.stdin.write(f"{commands}\n# {self._count}\n".encode())
        self.process.popen.stdin.flush()
        self.process.expect(f"rnic> # {self._count}\n")
        assert "rnic-testpmd:" not in self.process.stderr
        return self.process.stdout[before:]

    def quit(self):
        self.process.popen.stdin.close()
        self.process.wait()


@pytest.fixture
def session(start):
    return lambda device="shm", **options: Session(start(
        "rnic-testpmd", *DEVICES[device].split(), "-i", stdin=subprocess.PIPE, **options))


def traffic(output):
    """The last (sent, received, errors) of each QP."""
    rows = re.findall(r"^ +(\d+) [a-z]+ +(\d+) +\S+ +\S+ +(\d+) +\S+ +\S+ +(\d+)$", output, re.M)
    return {int(row[0]): tuple(map(int, row[1:])) for row in rows}


@pytest.mark.parametrize("device", DEVICES)
def test_an_ordinary_user_sees_each_device(run, unprivileged, device):
    output = run("rnic-testpmd", *DEVICES[device].split(), "-i", input="show dev info all\nquit\n",
                 **unprivileged).stdout
    assert len(re.findall(r"^dev \d: rnic_\w+, .*link (up|down)", output, re.M)) == (
        2 if device == "roce" else 1)
    assert re.search(r"capabilities: +rc, .*read", output)
    assert ("(emulated)" in output) == ("--emulate" in DEVICES[device])


@pytest.mark.parametrize("device", DEVICES)
def test_posting_and_polling_by_hand(script, device):
    """InfiniBand has no connection manager here, so there the peer does not close too."""
    output = script(f"""
        create pair depth 8
        create mr 4k
        create mr 4k dev {int(device == "roce")}
        fill mr 1 "hello, world"
        post recv 0 0 length 32
        dump qp 0
        post send 1 1 length 12
        poll 0 count 1
        poll 1 count 1
        post write 1 1 length 5 remote 0 roffset 16 unsignaled
        post read 1 1 offset 0x100 length 21 remote 0
        poll 1 count 1
        dump mr 1 offset 0x100 length 21
        post recv 0 0 count 2
        disconnect 0
        wait {int(device != "infinihost")} closed
        poll 0 count 2
        show qp stats 0
        clear qp stats all
        show qp stats 0
        show qp info all
        show dev stats all
        destroy qp all
        destroy mr 0
        show mr
        """, device).stdout
    assert re.search(r"^QP \d+ on .*receives: depth 8, 1 posted, 0 done", output, re.M | re.S)
    assert "cq 0: qp 0, id 0, recv: success, 12 bytes" in output
    assert "cq 1: qp 1, id 3, read: success, 21 bytes" in output
    assert re.search(r"00000100 .*\|hello, world\.\.\.\.\|\n00000110 .*\|hello\|", output)
    assert re.findall(r"id (\d), recv: .*flush", output) == ["4", "5"]
    assert re.findall(r"recvs_posted +(\d+)", output) == ["3", "0"]
    assert re.findall(r"^mr (\d): dev", output, re.M) == ["1"]


def test_atomics_immediates_and_errors(script):
    output = script("""
        create pair
        create mr 64
        create mr 64 access read
        post fetch-add 0 0 0x41
        post cmp-swap 0 0 0x42 compare 0x41 offset 8
        post fetch-add 0 0 0 offset 16
        post recv 1 0 length 0
        post write 0 0 length 0 imm 7
        poll 0 count 4
        poll 1 count 1
        dump mr 0 offset 8 length 9
        post write 0 0 remote 1
        wait 0 closed
        poll 0 count 1
        """).stdout
    assert "|A.......B|" in output
    assert "imm 0x7" in output
    assert re.search(r"id 5, write: .*access", output)


@pytest.mark.parametrize("device", DEVICES)
def test_traffic_modes(session, until, device):
    shell = session(device)
    shell.ask("create pair depth 16\nset size 1000\nset burst 5")

    def run_mode(settings, watched):
        shell.ask(settings)
        until(lambda: traffic(shell.ask("show fwd stats"))[watched][0] > 100, settings)
        assert "QP " in shell.ask("dump qp 0")
        return traffic(shell.ask("stop"))

    counts = run_mode("set fwd rxonly\nset fwd txonly qp 1\nstart", 1)
    assert counts[0] == (0, counts[1][0], 0)
    counts = run_mode("set fwd echo qp 0\nstart", 0)
    assert counts[1][1] == counts[0][0] <= counts[0][1] == counts[1][0]
    run_mode("set fwd echo\nstart tx_first", 0)
    for mode in ("write", "read"):
        assert run_mode(f"set fwd {mode}\nstart", 0)[0][1:] == (0, 0)
    assert traffic(shell.ask("clear fwd stats\nshow fwd stats"))[0] == (0, 0, 0)
    shell.quit()


@pytest.mark.parametrize("device, kind, how", [
    ("shm", "rc", ""), ("iwarp", "rc", ""), ("shm", "rc", "oob"), ("shm", "uc", ""),
    ("shm", "ud", ""), ("infinihost", "rc", ""), ("infinihost", "ud", ""),
])
def test_two_shells_and_an_echo_keeps_the_bytes(session, until, device, kind, how):
    server, client = session(device), session(device)
    address = re.search(r"listening on (\S+)", server.ask(f"create qp type {kind}\n"
                                                          f"listen 0 :0 {how}"))[1]
    client.ask(f"create qp type {kind}\nconnect 0 {address} {how}")
    server.ask("wait 0 connected\nset fwd echo\nstart")
    until(lambda: not re.search(r"recvs_posted +0", server.ask("show qp stats 0")), "receives")
    assert "|marco|" in client.ask(f"""
        create mr 256
        fill mr 0 marco
        post recv 0 0 offset 128
        post send 0 0 length 5 unsignaled
        poll 0 count 1
        dump mr 0 offset {168 if kind == "ud" else 128} length 5""")
    client.quit()
    server.quit()


def test_a_shell_connects_to_itself(session):
    shell = session()
    for first, kind in ((0, "rc"), (2, "uc")):
        output = shell.ask(f"create qp type {kind}\ncreate qp type {kind}\nlisten {first} :0")
        address = re.search(r"listening on (\S+)", output)[1]
        shell.ask(f"connect {first + 1} {address}\nwait {first} connected")
    assert shell.ask("show qp").count(", connected") == 4
    shell.quit()


def test_without_commands_it_runs_traffic_and_prints_rates(start, until):
    shell = start("rnic-testpmd", "--stats-period", "50ms", "--forward-mode", "write")
    until(lambda: shell.stdout.count("tx Mmsg/s") > 2 and traffic(shell.stdout)[0][0], "rates")
    shell.signal(signal.SIGINT)
    assert "stopped after" in shell.wait(-signal.SIGINT).stdout


MISTAKES = {
    "shwo dev": "expected one of show, clear, dump, create",
    "show dev inf all": "expected one of info, stats after 'dev', not 'inf'",
    "show dev info": "expected one of DEV, all after 'info'",
    "show dev info 7": "there is no dev 7",
    "create qp depth many": "expected N after 'depth', not 'many'",
    "create qp depth 4 depth 4": "not 'depth'",
    "create qp type xrc": "expected one of rc, uc, ud after 'type'",
    "create qp depth 4g": "expected N",
    "create qp depth 1g": "depth",
    "create qp buffer 1g": "from 8 bytes to 16 MiB",
    "create pair depth 0": "depth",
    "create mr 0": "rnic: ",
    "stop now": "expected nothing after 'stop', not 'now'",
    "create mr 5g": "not '5g'; the most is 4294967295",
    "sleep 40000000": "the most is a year",
    "set burst 0": "burst takes a number from 1 to 256",
    "fill mr 0 'open": "open quote",
    "fill mr 0 text offset 62": "mr 0 has only 64 bytes",
    "post send 0 0": "qp 0 has no peer",
    "post recv 0 0 count 5": "room for 4 more",
    "post write 0 0": "give 'raddr' and 'rkey'",
    "poll 0 count 1 timeout 0": "0 of 1 completions",
    "destroy cq 0": "rnic: ",
    "listen 0 :99999": "99999",
    "start": "no QP is connected",
    "capture start /dev/null": "not a RoCE link",
    "help frobnicate": "no command has",
    "x" * 5000: "at most 4095 bytes",
}


def test_a_mistake_says_what_was_expected_and_changes_nothing(run):
    state = "show mr\nshow cq\nshow qp\nshow qp stats all\nshow config\ndump mr 0\n"
    shell = run("rnic-testpmd", "-i", stderr=subprocess.STDOUT, input=(
        "create mr 64\ncreate qp depth 4\n#\n" + "".join(
            f"{state}#\n{line}\n#\n" for line in MISTAKES) + f"{state}#\ncreate qp\n"))
    _, *parts, last = shell.stdout.split("rnic> #\n")
    assert len(set(parts[0::2])) == 1
    for (line, words), output in zip(MISTAKES.items(), parts[1::2], strict=True):
        assert words in output.replace(f"rnic> {line}\n", "")
    assert "qp 1: rc on dev 0, cq 1" in last


def test_the_queues_are_the_workers_while_traffic_runs(script):
    assert "'stop' first" in script("start\npoll 0\n", status=1).stderr


@pytest.mark.parametrize("encoding, newline", [
    ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n"),
    ("utf-16-be", "\n"),
])
def test_a_file_stops_at_its_first_error_however_it_was_saved(script, encoding, newline):
    lines = ["CREATE\u00a0mr\t1k  ", "", "  # gr\u00fcn", "create mr 2K # two", "bogus",
             "create mr 3k"]
    shell = script(newline.join(lines).encode(encoding), status=1)
    assert re.findall(r"^mr \d: (\d+)", shell.stdout, re.M) == ["1024", "2048"]
    assert re.search(r"commands:5: .*bogus", shell.stderr)


def test_files_that_are_not_commands(script, run):
    assert "not a text file" in script(b"\x7fELF\x02\0\0\0", status=1).stderr
    assert "cannot open /none" in run("rnic-testpmd", "--cmdline-file=/none", status=1).stderr


def test_completion_history_and_the_terminals_mode(start, terminal):
    before = termios.tcgetattr(terminal.slave)
    shell = start("rnic-testpmd", "-i", stdin=terminal.slave, stdout=terminal.slave)
    terminal.expect("rnic> ")
    terminal.type("cr\tm\t1k ?")
    terminal.expect(r" dev\s+ access\s+.*rnic> ")
    terminal.type("ac\tl\t\r")
    terminal.expect("access .*local .*mr 0: 1024 bytes.*rnic> ")
    terminal.type("\x1b[A\r")
    terminal.expect("mr 1: 1024 bytes.*rnic> ")
    terminal.type("\x04")
    shell.wait()
    assert termios.tcgetattr(terminal.slave) == before


def test_the_guide_has_every_command(run, checkout):
    guide = (checkout / "doc/tools/rnic-testpmd.md").read_text().replace("\\|", "|")
    commands = re.findall(r"^(\S.*)\n    \S", run("rnic-testpmd", "-i", input="help").stdout, re.M)
    assert len(commands) > 30
    assert [each for each in commands if f"`{each.partition(' [')[0]}" not in guide] == []


def test_telemetry(run, start, tool, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("run")
    env = {**os.environ, "RUNTIME_DIRECTORY": str(runtime)}
    shell = Session(start("rnic-testpmd", "--link", "roce", "-i", stdin=subprocess.PIPE, env=env))
    output = shell.ask("create pair\ncreate mr 64\npost recv 0 0 count 3")
    number = int(re.search(r"qp 0: .* number (\d+)", output)[1])
    queries = ["list", "info,rnic_soft1", "info,0", "stats,rnic_soft0", f"stats,0,{number}",
               "stats,1", "stats,0,99999999", "info,rnic_soft9"]
    answers = run(tool("dpdk-telemetry.py"), env=env,
                  input="".join(f"/rnic/{query}\n" for query in queries)).stdout
    names, second, first, stats, of_qp, of_other, no_qp, no_device = (
        next(iter(json.loads(line).values())) for line in answers.splitlines())
    assert names == ["rnic_soft0", "rnic_soft1"]
    assert (second["transport"], second["address"]) == ("roce", "192.0.2.2")
    assert first["qp_nums"] == [number] and "ud" in first["capabilities"]
    assert (stats["recvs_posted"], of_qp["recvs_posted"], of_other["recvs_posted"]) == (3, 3, 0)
    assert any("drop" in name for name in stats)
    assert no_qp is None and no_device is None
    shell.quit()
    assert not [path for path in runtime.rglob("*") if not path.is_dir()]


def test_wireshark_reads_a_capture(script, run, tool, tmp_path):
    shell = script(f"""
        capture start "{tmp_path}/a b.pcapng"
        create pair
        create mr 64
        fill mr 0 needle length 48
        post write 0 0 length 48
        poll 0 count 1
        capture stop
        capture start {tmp_path}/few.pcapng dev 1 count 2
        post write 0 0 count 5
        poll 0 count 5
        """, "roce")
    assert shell.stdout.endswith("captured 2 frames\n")
    frames = run(tool("tshark"), "-n", "-r", tmp_path / "a b.pcapng", "-Tfields",
                 "-eframe.packet_flags_direction", "-e_ws.col.Info", "-edata.data").stdout
    assert "ConnectRequest" in frames and "Malformed" not in frames
    assert re.search(rf"2\tRC RDMA Write Only.*{b'needle'.hex()}", frames)
    assert re.search(r"1\tRC Acknowledge", frames)
