# SPDX-License-Identifier: BSD-3-Clause
"""Reads the commands that the manual shows.

A block fenced as "sh" must work on any machine, and one fenced as "sh card" with a card.
"""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("doc/**/*.md")])


def scripts(fence: str) -> dict[str, str]:
    """For each page that has such blocks, all of them as one script that stops at a failure."""
    found = {}
    for page in PAGES:
        blocks = re.findall(rf"^```{fence}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        if blocks:
            # A server in the background gets as long as a loaded machine needs, and must succeed.
            script = "".join(blocks).replace("sleep 1;", "sleep 5;")
            found[str(page.relative_to(CHECKOUT))] = f"set -eo pipefail\n{script}wait ${{!:-}}\n"
    return found
