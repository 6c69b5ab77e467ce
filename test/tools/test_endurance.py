# SPDX-License-Identifier: BSD-3-Clause
"""Short runs of the soak, and of peers that are stopped and killed."""

import pytest


def test_soak(run, checkout):
    output = run(checkout / "test/bench/run", "soak", "--seconds", 10).stdout
    assert output.endswith(" targets met, 0 missed\n")
    assert all(f"the {device} node" in output for device in ("shm", "roce", "iwarp", "t6", "e810"))


@pytest.mark.parametrize("link", ["shm", "roce", "iwarp"])
def test_survivor_outlives_its_peers(run, checkout, link):
    output = run(checkout / "test/bench/run", "peers", link, "--kills", 30).stdout
    assert output.endswith("5 targets met, 0 missed\n")
