# SPDX-License-Identifier: BSD-3-Clause
"""Unpacks Debian packages through a private apt state, which checks their signatures."""

import os
import platform
import re
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Iterator, Sequence

from .cache import LabError, tool

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# The machine's own settings stay in force, for its proxy, but its hooks and state do not.
CONFIG = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
Dir::State "{state}";
Dir::State::status "{state}/status";
Dir::Cache "{state}";
Dir::Etc::sourcelist "{state}/sources.list";
Dir::Etc::sourceparts "{state}/none";
Dir::Etc::preferences "{state}/status";
Dir::Etc::preferencesparts "{state}/none";
APT::Architecture "{architecture}";
APT::Default-Release "{suite}";
APT::Install-Recommends "false";
APT::Get::AllowUnauthenticated "false";
APT::Update::Error-Mode "any";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
Acquire::Retries "3";
"""


def mirror() -> str:
    """The address from which this machine gets Debian itself."""
    if address := os.environ.get("RNIC_LAB_MIRROR"):
        return address
    release = platform.freedesktop_os_release()
    if release.get("ID") == "debian":
        targets = tool("apt-get", "indextargets", "--no-release-info", "--format",
                       "$(RELEASE) $(COMPONENT) $(REPO_URI)").decode()
        own = (release.get("VERSION_CODENAME"), "stable", "oldstable")
        rows = [row for row in map(str.split, targets.splitlines())
                if len(row) == 3 and row[0] in own and row[1] == "main"]
        # Other vendors name their suites after Debian's too, but seldom their directory.
        rows.sort(key=lambda row: not row[2].rstrip("/").endswith("/debian"))
        if rows:
            return rows[0][2]
    raise LabError("the apt sources name no Debian mirror; set RNIC_LAB_MIRROR to one")


class Archive:
    """Some suites of the archive. Where several have a package, the last one wins."""

    def __init__(self, state: Path, suites: Sequence[str], architecture: str) -> None:
        self._state = state
        for directory in ("lists/partial", "archives/partial", "none"):
            (state / directory).mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(
            CONFIG.format(state=state, suite=suites[-1], architecture=architecture))
        address = mirror()
        (state / "sources.list").write_text("".join(
            f"deb [signed-by={KEYRING} target=Packages] {address} {suite} main\n"
            for suite in suites))
        self._apt("apt-get", "update")

    def _apt(self, program: str, *arguments: str) -> str:
        return tool(program, "-c", self._state / "apt.conf", "-q", *arguments,
                    cwd=self._state / "archives").decode()

    def dependencies(self, package: str) -> list[str]:
        """The packages that this one needs directly."""
        return re.findall(r"^ +Depends: ([^<\s]+)", self._apt("apt-cache", "depends", package),
                          re.MULTILINE)

    def unpack(self, packages: Sequence[str], into: Path, with_dependencies: bool = False) -> None:
        """Extract the packages' files. None of their scripts is run."""
        fetch = ("install", "--download-only", "--yes") if with_dependencies else ("download",)
        self._apt("apt-get", *fetch, *packages)
        for deb in (self._state / "archives").glob("*.deb"):
            tool("dpkg-deb", "--extract", deb, into)
            deb.unlink()


@contextmanager
def archive(*suites: str, architecture: str = "amd64") -> Iterator[Archive]:
    """An Archive whose lists are thrown away afterwards."""
    with TemporaryDirectory(prefix="rnic-apt-") as state:
        yield Archive(Path(state), suites, architecture)
