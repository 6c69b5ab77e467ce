# SPDX-License-Identifier: BSD-3-Clause
"""The ibverbs driver adds no more to a request than its bound."""

import re


def test_added_instructions_meet_their_target(run, tool, checkout):
    tool("valgrind")
    output = run(checkout / "test/bench/run", "ibverbs").stdout
    assert "11 targets met, 0 missed" in output
    # One call posts a burst, and one polls it.
    assert re.findall(r" 32 +(\S+) ", output) == ["2.00"] * 11
