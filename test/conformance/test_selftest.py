# SPDX-License-Identifier: BSD-3-Clause
"""rnic-selftest as a program, and the pages that are generated from its tables."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from driver_pages import PAGES, current_text
from selftest import DEADLINE, PROGRAM, on_host


def selftest(*arguments, status=0):
    done = on_host([str(PROGRAM), *arguments])
    assert done.returncode == status, done.stdout + done.stderr
    return done


def listed(*arguments):
    return [line.split()[0] for line in selftest("--list", *arguments).stdout.splitlines()]


def test_cases_have_distinct_names():
    names = listed()
    assert len(names) == len(set(names)) > 200


def test_selection():
    assert listed(" Send.Sizes\r") == ["send.sizes"]
    assert listed("uc") == listed("uc.*") != []
    assert listed("*.sizes", "-x", "*_imm.*") == ["send.sizes", "write.sizes", "read.sizes"]


@pytest.mark.parametrize("arguments, message", [
    (["send.size"], 'no case is named "send.size"'),
    (["--without", "reads"], "read, atomic"),
    (["--timeout", "0"], "--timeout"),
    (["--address", "127.0.0.1:7"], "takes no port"),
    (["-a", "01:00.4"], "EAL options end with --"),
])
def test_usage_errors(arguments, message):
    assert message in selftest(*arguments, status=2).stderr


def test_a_card_without_its_class_is_not_replaced_by_the_software_device():
    done = selftest("-a", "ffff:ff:1f.4", "--", "send.short", status=1)
    assert "class=rdma" in done.stderr
    assert done.stdout == ""


def test_report():
    report = selftest("--without=read", "send.short", "read.empty").stdout
    assert re.search(r"^  driver +soft$", report, re.MULTILINE)
    assert re.search(r"^send.short +passed", report, re.MULTILINE)
    assert re.search(r"^read.empty +not applicable: needs read$", report, re.MULTILINE)
    assert report.endswith("\n1 passed, 0 failed, 0 skipped, 1 not applicable\n")


def test_a_case_fails_at_its_deadline_and_the_run_goes_on():
    """With progress=manual, nothing serves a target that makes no call."""
    report = selftest("--vdev", "rnic_soft0,link=iwarp,progress=manual", "--", "--timeout=2",
                      "order.passive_target", "device.limits", status=4).stdout
    assert re.search(r"FAILED.*\n +rule: A target .*\n +seen: time ran out waiting", report)
    assert report.endswith("\n1 passed, 1 failed, 0 skipped, 0 not applicable\n")


def test_the_seed_decides_the_transcript(tmp_path):
    def transcript(seed, link):
        selftest("--light", "random", f"--seed={seed}", f"--link={link}",
                 f"--transcript={tmp_path}/out")
        return (tmp_path / "out").read_text()

    assert transcript(5, "shm") == transcript(5, "roce") != transcript(6, "shm")


def test_ctrl_c_ends_with_the_totals():
    with subprocess.Popen([PROGRAM, "--json", "--repeat=1000000", "send.sizes"], text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            next(line for line in process.stdout if "verdict" in line)
            process.send_signal(signal.SIGINT)
            totals = json.loads(process.stdout.readlines()[-1])["totals"]
            assert process.wait(DEADLINE) == -signal.SIGINT
        finally:
            process.kill()
    assert totals["passed"] > 0 and totals["failed"] == 0


def test_a_card_that_dies_ends_the_run():
    with subprocess.Popen([PROGRAM, "--json", "--repeat=1000000", "--emulate=t6", "--light",
                           "send.short", "write.sizes"], text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            next(line for line in process.stdout if "verdict" in line)
            emulator = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
            os.kill(int(emulator), signal.SIGKILL)
            lines = process.stdout.readlines()
            assert process.wait(DEADLINE) == 1
        finally:
            process.kill()
    assert json.loads(lines[-1])["totals"]["failed"] > 0
    # Cases may fail in other ways until the driver has noticed.
    assert sum("ENODEV" in line for line in lines) <= 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_tables_are_current(page):
    assert "<!-- generated" in page.read_text()
    assert page.read_text() == current_text(page), "run test/conformance/driver_pages.py"
