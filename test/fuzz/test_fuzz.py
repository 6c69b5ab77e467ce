# SPDX-License-Identifier: BSD-3-Clause
"""Each fuzz target builds, takes its seeds and runs for a moment."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_finds_nothing(target):
    done = subprocess.run([HERE / "run", "--seconds", "3", target], capture_output=True, text=True,
                          errors="replace", timeout=1200)
    assert done.returncode == 0 and "DONE" in done.stdout, done.stdout + done.stderr
