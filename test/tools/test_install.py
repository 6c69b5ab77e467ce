# SPDX-License-Identifier: BSD-3-Clause
"""The ways of getting rnic into another project."""

import os
import re
import shutil
import subprocess

import pytest

PROGRAMS = ["rnic-emu", "rnic-perf", "rnic-run", "rnic-selftest", "rnic-setup.py", "rnic-testpmd"]


def shell(command, **options):
    done = subprocess.run(command, shell=True, text=True, capture_output=True, timeout=900,
                          **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installation, moved to a temporary directory."""
    root = tmp_path_factory.mktemp("installed")
    shell(f"meson install -C '{build}' --no-rebuild --destdir '{root}'")
    moved = next(root.rglob("rnic.h")).parents[1]
    for file in [*moved.rglob("*.pc"), moved / "bin" / "rnic-run"]:
        file.write_text(file.read_text().replace(f"/{moved.relative_to(root)}", str(moved)))
    return moved


@pytest.fixture
def installed(prefix):
    """The environment in which it is found."""
    libdir = next(prefix.rglob("librnic.a")).parent
    return {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig"),
            "LD_LIBRARY_PATH": str(libdir), "RNIC_BUILD": "/proc/none"}


def plays(serve, port, program, **options):
    server, client = serve([program, "listen", f":{port}"], [program, "connect", f":{port}"],
                           **options)
    return "10000 times" in server.wait().stdout and "10000 times" in client.stdout


@pytest.mark.parametrize("static", ["", "--static"])
def test_a_program_builds_with_pkg_config(serve, port, checkout, installed, tmp_path, static):
    shutil.copy(checkout / "doc" / "examples" / "pingpong.c", tmp_path / "app.c")
    shell(f"cc app.c $(pkg-config {static} --cflags --libs librnic)", cwd=tmp_path, env=installed)
    assert ("librnic.so" in shell("readelf -d a.out", cwd=tmp_path)) == (not static)
    assert plays(serve, port, tmp_path / "a.out", env=installed)


@pytest.mark.parametrize("compiler", ["cc -x c -std=c11", "c++ -x c++ -std=c++11"])
def test_the_header_stands_alone(prefix, compiler):
    shell(f"{compiler} -pedantic -Wall -Wextra -Werror -fsyntax-only -I'{prefix}/include' -",
          input="#include <rnic.h>\n#include <rnic_mbuf.h>\n")


def test_exactly_the_headers_functions_are_exported(prefix):
    text = "".join(header.read_text() for header in prefix.glob("include/*.h"))
    declared = set(re.findall(r"\b(rnic_\w+)\(", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))
    listing = shell(f"nm -D --defined-only '{next(prefix.rglob('librnic.so'))}'")
    assert set(re.findall(r" T (\w+)", listing)) == {n for n in declared if not n.endswith("_fn")}


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_has_help_and_a_man_page(run, prefix, installed, program):
    assert program in run(prefix / "bin" / program, "--help", env=installed).stdout
    assert list(prefix.glob(f"share/man/man1/{program.removesuffix('.py')}*.1"))


def test_the_installed_programs_find_each_other(run, tool, prefix, installed):
    run(prefix / "bin" / "rnic-perf", "write_bw", "--emulate", "t6", "--iters", 10, env=installed)
    assert "rnic0" in run(prefix / "bin" / "rnic-run", tool("ibv_devices"), env=installed).stdout


def test_the_reference_builds_without_warnings(tool, build):
    tool("doxygen")
    shell(f"ninja -C '{build}' doc/api")
    assert "rnic_send_burst" in (build / "doc" / "api" / "rnic_8h.html").read_text()


@pytest.mark.long
def test_a_meson_project_takes_it_from_git(serve, port, checkout, tmp_path):
    shutil.copy(checkout / "doc" / "examples" / "pingpong.c", tmp_path / "app.c")
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects" / "rnic.wrap").write_text(
        f"[wrap-git]\nurl = file://{checkout}\nrevision = HEAD\n\n"
        "[provide]\ndependency_names = librnic\n")
    (tmp_path / "meson.build").write_text(
        "project('app', 'c')\nexecutable('app', 'app.c', dependencies: dependency('librnic'))\n")
    shell("meson setup build --force-fallback-for=rnic -Dbuildtype=plain && ninja -C build app",
          cwd=tmp_path)
    assert "cmocka" not in (tmp_path / "build" / "meson-logs" / "meson-log.txt").read_text()
    assert plays(serve, port, tmp_path / "build" / "app")


@pytest.mark.long
def test_the_debian_package_runs(run, tool, checkout, tmp_path):
    tool("dh")
    package = shell(f"'{checkout}/usertools/make-deb.sh'", env={
        **os.environ, "RNIC_BUILD": str(tmp_path), "DEB_BUILD_OPTIONS": "noopt"}).strip()
    shell(f"apt-get install --simulate '{package}' && dpkg --extract '{package}' root",
          cwd=tmp_path)
    libdir = next(tmp_path.rglob("librnic.a")).parent
    perf = run(tmp_path / "root" / "usr" / "bin" / "rnic-perf", "send_bw", "--iters", 100, "--json",
               "--verify", env={**os.environ, "LD_LIBRARY_PATH": str(libdir)})
    assert re.search(r'"verified": ?true', perf.stdout)
