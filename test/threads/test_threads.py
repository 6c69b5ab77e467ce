# SPDX-License-Identifier: BSD-3-Clause
"""The soft device is clean under ThreadSanitizer, and its barriers hold in the model."""

import subprocess
from pathlib import Path


def test_no_race():
    done = subprocess.run([Path(__file__).with_name("run")], capture_output=True, text=True,
                          errors="replace", timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr
