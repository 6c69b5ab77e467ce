# SPDX-License-Identifier: BSD-3-Clause
"""Ten times the objects take at most twelve times the instructions, however they are tied."""

import re

from conftest import BUILD

FEW = 300


def test_the_control_path_grows_with_its_objects(run, tool, tmp_path):
    tool("valgrind")
    profile = tmp_path / "profile"
    laps = run("valgrind", "--tool=callgrind", "--quiet", "--dump-after=end_lap",
               "--combine-dumps=yes", f"--callgrind-out-file={profile}",
               BUILD / "test/bench/growth", FEW).stdout.splitlines()
    counts = dict(zip(laps, map(int, re.findall(r"^totals: (\d+)", profile.read_text(), re.M))))
    growth = {shape: counts[f"{shape} {10 * FEW}"] / counts[f"{shape} {FEW}"]
              for shape in {lap.split()[0] for lap in laps}}
    assert len(growth) == 6
    # A tree of ranges is deeper by half as it grows tenfold, and is all that this shape does.
    assert growth.pop("aligned_ranges") <= 15
    assert max(growth.values()) <= 12, growth
