# SPDX-License-Identifier: BSD-3-Clause
"""The faults of cards, at the moments that meson's suite "faults" leaves out."""

import pytest


@pytest.mark.long
def test_every_other_moment(start, build):
    """They run side by side, since each mostly waits for the driver's next look at the card."""
    runs = {fault: start(build / "test/faults/test_card_faults", "--rest", f"* {fault}*")
            for fault in ("fatal@c", "fatal@r", "remove@c", "remove@r", "kill", "corrupt", "link")}
    for fault, run in runs.items():
        run.wait()
        assert f"t6 {fault}" in run.stdout
