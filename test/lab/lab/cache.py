# SPDX-License-Identifier: BSD-3-Clause
"""A cache of directories that concurrent runs fill once and never see half made."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable, Optional, Union


class LabError(Exception):
    """The lab itself failed, as opposed to a command in the guest."""


def tool(*command: Union[str, Path], cwd: Optional[Path] = None, stdin: bytes = b"") -> bytes:
    """Run a host program and return its output."""
    search = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    try:
        done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, timeout=1200,
                              env={**os.environ, "PATH": search, "LC_ALL": "C"})
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"cannot run {command[0]}: {error}; "
                       "usertools/test.sh installs what the lab needs") from error
    if done.returncode != 0:
        raise LabError(f"{command[0]} failed:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the named directory, calling fill() on an empty one the first time."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "rnic"
    entry = root / name
    if entry.is_dir():
        return entry
    root.mkdir(parents=True, exist_ok=True)
    with open(root / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not entry.is_dir():
            print(f"lab: fetching {name} into {root}, once", file=sys.stderr, flush=True)
            partial = root / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(entry)
    return entry
