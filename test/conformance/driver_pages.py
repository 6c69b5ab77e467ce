#!/usr/bin/python3 -B
# SPDX-License-Identifier: BSD-3-Clause
"""Rewrites the generated tables in doc/drivers: the feature matrix, and Linux's deviations."""

import re
from pathlib import Path
from typing import Sequence

from devices import COLUMNS
from kernel_stacks import (IRDMA_DEVIATIONS, IRDMA_IWARP_DEVIATIONS, IW_CXGB4_DEVIATIONS,
                           RXE_DEVIATIONS)
from selftest import CHECKOUT, Deviation

FEATURES = {
    "rc": "Reliable connections",
    "uc": "Unreliable connections",
    "ud": "Datagrams",
    "read": "READ",
    "atomic": "Atomics",
    "send_imm": "SEND with immediate",
    "write_imm": "WRITE with immediate",
    "srq": "Shared receive queues",
    "srq_limit": "An SRQ's limit event",
    "cq_wakeup": "Sleeping on a CQ",
    "solicited": "Waking for solicited completions",
    "connect": "Connecting by address",
    "connect_endpoint": "Connecting out of band",
    "ipv6": "IPv6",
    "rnr_retry": "A SEND waits for its receive",
    "cq_backpressure": "A CQ of any depth",
    "mr_rebind": "Moving a region",
    "qp_reset": "Resetting a QP",
}


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |\n" for row in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def _features() -> str:
    header = (CHECKOUT / "lib/rnicdev/rnic.h").read_text()
    caps = [name.lower() for name in re.findall(r"^\tRNIC_CAP_(\w+) =", header, re.MULTILINE)]
    return _table(["Feature", "Capability", *(column.title for column in COLUMNS)],
                  [[FEATURES[cap], f"`{cap}`",
                    *("yes" if cap in column.caps else "-" for column in COLUMNS)] for cap in caps])


def _deviations(deviations: Sequence[Deviation]) -> str:
    return _table(["Cases", "Cause"],
                  [[", ".join(f"`{case}`" for case in each.cases.split()), each.why]
                   for each in deviations])


def current_text(page: Path) -> str:
    """The page, with the tables between its "generated" marks made afresh."""
    tables = {
        "features": _features(),
        "evidence": _table(["Driver", "Was run against"],
                           [[column.title, column.run_against] for column in COLUMNS]),
        "rxe": _deviations(RXE_DEVIATIONS),
        "iw_cxgb4": _deviations(IW_CXGB4_DEVIATIONS),
        "irdma": _deviations(IRDMA_DEVIATIONS),
        "irdma_iwarp": _deviations(IRDMA_IWARP_DEVIATIONS),
    }
    return re.sub(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
                  lambda match: f"{match[1]}\n{tables[match[2]]}\n{match[3]}", page.read_text(),
                  flags=re.DOTALL)


PAGES = [CHECKOUT / "doc/drivers" / name for name in ("README.md", "ibverbs.md")]

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(current_text(path))
