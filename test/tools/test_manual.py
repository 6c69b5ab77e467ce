# SPDX-License-Identifier: BSD-3-Clause
"""The manual's commands work, and what it quotes exists."""

import os
import re

import pytest

from guides import CHECKOUT, PAGES, scripts

HOST_SCRIPTS = scripts("sh")


@pytest.mark.parametrize("page", HOST_SCRIPTS)
def test_commands(run, build, tmp_path, page):
    """In a network namespace of their own, since they name fixed ports."""
    (tmp_path / "build").symlink_to(build)
    for name in ("doc", "lib", "test", "usertools"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    path = f"{build}/bin:{CHECKOUT}/usertools:{os.environ['PATH']}:/usr/sbin"
    run("unshare", "--map-root-user", "--net", "bash", "-c",
        f"ip link set lo up\n{HOST_SCRIPTS[page]}", cwd=tmp_path,
        env={**os.environ, "PATH": path, "RNIC_BUILD": str(build)})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            assert not anchor or anchor in anchors(target), f"{page}: {path}#{anchor}"


def test_functions_exist():
    code = "".join(header.read_text() for header in CHECKOUT.glob("lib/*/*.h"))
    for page in PAGES:
        for name in re.findall(r"\b(rnic_\w+)\(", page.read_text()):
            assert f"{name}(" in code, f"{page}: {name}"


def test_troubleshooting_quotes_real_messages(build):
    library = (build / "librnic.so").read_bytes()
    quotes = re.findall(r"^\| `(.*?)` ", (CHECKOUT / "doc/troubleshooting.md").read_text(),
                        re.MULTILINE)
    assert quotes and [quote for quote in quotes if quote.encode() not in library] == []


def test_the_readme_quotes_the_example():
    quoted = re.search(r"```c\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    example = (CHECKOUT / "doc/examples/pingpong.c").read_text()
    assert " ".join(quoted.split()) in " ".join(example.split())
