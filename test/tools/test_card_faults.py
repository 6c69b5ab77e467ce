# SPDX-License-Identifier: BSD-3-Clause
"""The faults of cards, at the moments that meson's suite "cards" leaves out."""

import pytest


@pytest.mark.long
@pytest.mark.parametrize("fault", ["fatal", "remove", "kill", "corrupt-cqe", "link-down"])
def test_every_other_moment(run, build, fault):
    output = run(build / "test/unit/test_faults_card", "--rest", f"* {fault}@*").stdout
    assert f"t6 {fault}@cqe: " in output
