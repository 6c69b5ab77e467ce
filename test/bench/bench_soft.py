# SPDX-License-Identifier: BSD-3-Clause
"""The soft device beside its peers: UCX, and bare loops that show the machine's limits.

A round measures rnic and then each peer, on the same two cores. A row's result is the median over
the rounds of rnic's figure divided by that of the best peer.
"""

import soft_iwarp
import soft_roce
import soft_shm
from soft_rows import Row, run_rows

ROWS: list[Row] = [
    *soft_shm.ROWS,
    *soft_roce.ROWS,
    *soft_iwarp.ROWS,
]


def main(arguments: list[str]) -> int:
    return run_rows("The soft device", __doc__, ROWS, arguments)
