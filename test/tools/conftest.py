# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures for tests that run the programs on the host.

    def test_it_runs(run):
        assert "Mmsg/s" in run("rnic-perf", "send_bw", "--iters", 100).stdout

    def test_it_stops(start):
        perf = start("rnic-perf", "send_bw", "--listen", ":0")
        perf.expect(r"listening on (\\S+)")
        perf.signal(signal.SIGINT)
        perf.wait(status=-signal.SIGINT)

A program's name is looked up in the build (RNIC_BUILD, or build/). Whatever it starts must be gone
once it has been waited for, and whatever a test leaves running is killed.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RNIC_BUILD") or CHECKOUT / "build").resolve()
DEADLINE = int(os.environ.get("RNIC_TEST_DEADLINE", 120))
NOBODY = 65534
NOBODY_THERE = ("Couldn't connect|refused|no connection with|REJECTED|UNREACHABLE"
                "|Unexpected CM event")

# The emulated cards of one test run see each other, and no others.
os.environ.setdefault("RNIC_EMU_NETWORK", f"test-{os.getpid()}")


def wait_until(condition, what):
    """Returns the first true value of condition(). `what` may be a function, too."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(0.01)
    return value


class Process:
    """A program in a session of its own. Its output goes to files, so it never blocks."""

    def __init__(self, program, *args, input=None, **popen):
        built = BUILD / "bin" / program
        self.command = [str(built if built.exists() else program), *map(str, args)]
        self._files = {name: tempfile.TemporaryFile() for name in ("stdin", "stdout", "stderr")}
        self._files["stdin"].write(input.encode() if isinstance(input, str) else input or b"")
        self._files["stdin"].seek(0)
        self.popen = subprocess.Popen(self.command, start_new_session=True,
                                      **{**self._files, **popen})
        self.pid = self.popen.pid

    def _read(self, name):
        fd = self._files[name].fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._read("stdout")

    @property
    def stderr(self):
        return self._read("stderr")

    @property
    def returncode(self):
        return self.popen.poll()

    def __str__(self):
        return f"{' '.join(self.command)}\n{self.stdout[-4000:]}{self.stderr[-4000:]}"

    def family(self):
        """The ids of the live processes in its session: itself and all that it started."""
        members = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
            except (OSError, ValueError):
                continue
            if int(session) == self.pid and state != "Z":
                members.append(int(stat.parent.name))
        return members

    def expect(self, pattern):
        """Waits for either output to match, and returns the match."""
        def look():
            ended = self.returncode is not None
            match = re.search(pattern, self.stdout) or re.search(pattern, self.stderr)
            assert match or not ended, f"ended without {pattern!r}: {self}"
            return match
        return wait_until(look, lambda: f"{pattern!r} from {self}")

    def signal(self, number):
        """SIGINT goes to the foreground group, as Ctrl-C does; any other to the program alone."""
        (os.killpg if number == signal.SIGINT else os.kill)(self.pid, number)

    def wait(self, status=0):
        """Waits for it and all that it started to end. A `status` of None accepts any."""
        wait_until(lambda: self.returncode is not None, lambda: f"the end of {self}")
        assert status in (None, self.returncode), f"status {self.returncode} from {self}"
        wait_until(lambda: not self.family(), lambda: f"the end of the children of {self}")
        return self

    def close(self):
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.popen.wait()
        for file in self._files.values():
            file.close()


@pytest.fixture
def start():
    """start(program, *args, input=None, **Popen's arguments) gives a running Process."""
    processes = []

    def starter(*command, **options):
        processes.append(Process(*command, **options))
        return processes[-1]

    yield starter
    for process in processes:
        process.close()


@pytest.fixture
def run(start):
    """As start, but gives the Process once it has ended with `status` (None: with any)."""
    return lambda *command, status=0, **options: start(*command, **options).wait(status)


class Emulator:
    """A traced card. `device` is the start of its device arguments."""

    def __init__(self, start, trace, arguments):
        name = f"@card-{os.getpid()}"
        self._lifeline, theirs = socket.socketpair()
        self._trace = trace
        self._process = start("rnic-emu", *arguments, "--socket", name, f"--trace={trace}",
                              "--parent-fd", theirs.fileno(), pass_fds=[theirs.fileno()])
        theirs.close()
        assert self._lifeline.recv(16) == b"ready\n"
        self.device = f"rnic_vfio_user0,path={name}"

    def stop(self):
        """Returns the trace. The card must have found no fault with its driver."""
        self._lifeline.close()
        self._process.wait()
        return self._trace.read_text()


@pytest.fixture
def emulator(start, tmp_path):
    return lambda *arguments: Emulator(start, tmp_path / "trace", arguments)


@pytest.fixture
def port():
    """A TCP port that was free just now, for programs that cannot be given port 0."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def serve(start):
    """serve(server, client) is for a server that does not say when it listens.

    It starts the client again for as long as that finds nobody, and gives the running server and
    the client that succeeded.
    """
    def run_both(server_command, client_command, **options):
        def attempt():
            client = start(*client_command, **options).wait(None)
            if client.returncode != 0:
                assert server.returncode is None, f"{server}\n{client}"
                assert re.search(NOBODY_THERE, client.stdout + client.stderr), str(client)
            return client.returncode == 0 and client

        server = start(*server_command, **options)
        return server, wait_until(attempt, lambda: str(server))
    return run_both


@pytest.fixture(scope="session")
def rnic_run():
    return CHECKOUT / "usertools" / "rnic-run"


@pytest.fixture
def until():
    """until(condition, what) polls, with a deadline."""
    return wait_until


@pytest.fixture
def unprivileged():
    """Arguments for run and start: an ordinary user whose runtime directory cannot be made."""
    options = {"env": {**os.environ, "XDG_RUNTIME_DIR": "/proc/none", "HOME": "/proc/none"}}
    if os.geteuid() == 0:
        if not all(path.stat().st_mode & 0o001 for path in (BUILD, *BUILD.parents)):
            pytest.skip(f"only its owner can reach {BUILD}")
        options.update(user=NOBODY, group=NOBODY, extra_groups=[], cwd="/")
    return options


@pytest.fixture(scope="session")
def tool():
    """tool(name) gives an installed program's path. Without it a test skips, or fails in CI."""
    def find(name):
        path = shutil.which(name)
        if not path:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is missing")
        return path
    return find


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def build():
    return BUILD


class Terminal:
    """A pseudo-terminal. Give `slave` to a program, then type and read."""

    def __init__(self):
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self._unread = ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Waits for the output that follows the last match to match, and returns the match."""
        def look():
            with suppress(BlockingIOError):
                self._unread += os.read(self.master, 1 << 16).decode(errors="replace")
            return re.search(pattern, self._unread, re.DOTALL)
        match = wait_until(look, lambda: f"{pattern!r} in {self._unread!r}")
        self._unread = self._unread[match.end():]
        return match


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    os.close(opened.master)
    os.close(opened.slave)
