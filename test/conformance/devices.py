# SPDX-License-Identifier: BSD-3-Clause
"""The devices that run the conformance suite on the host. A new one is an entry here.

A test holds each entry's capabilities to those that the device reports, so a driver cannot lose one
and its cases unnoticed. After a change, run driver_pages.py to update the feature matrix.
"""

from typing import NamedTuple

from kernel_stacks import IB_MTHCA, IRDMA, IRDMA_IWARP, IW_CXGB4, RXE
from selftest import Plan

SOFT = frozenset("rc read atomic write_imm srq srq_limit cq_wakeup solicited connect ipv6 "
                 "cq_backpressure mr_rebind qp_reset".split())
SOFT_INFINIBAND = SOFT | set("uc ud atomic send_imm connect_endpoint rnr_retry".split())
CXGB4 = frozenset("rc read write_imm cq_wakeup solicited connect".split())
E810 = IRDMA - {"ipv6"} | {"mr_rebind", "qp_reset"}
X722 = frozenset("rc read cq_wakeup solicited connect mr_rebind qp_reset".split())
MTHCA = frozenset("rc uc ud read atomic send_imm write_imm cq_wakeup solicited connect_endpoint "
                  "rnr_retry".split())

HOST_PLANS = {
    "soft-shm": Plan("--link shm", SOFT_INFINIBAND),
    "soft-shm-heap": Plan("--link shm --memory heap --light", SOFT_INFINIBAND),
    "soft-roce": Plan("--link roce", SOFT_INFINIBAND),
    "soft-iwarp": Plan("--link iwarp", SOFT),
    "t6": Plan("--emulate t6", CXGB4),
    "t5": Plan("--emulate t5 --light", CXGB4 - {"write_imm"}),
    "e810": Plan("--emulate e810", E810),
    "x722": Plan("--emulate x722", X722),
    "infinihost": Plan("--emulate infinihost", MTHCA),
}


class Column(NamedTuple):
    """A column of the feature matrix."""

    title: str
    caps: frozenset[str]
    run_against: str


COLUMNS = (
    Column("cxgb4", CXGB4,
           "The emulated T5 and T6 through vfio-user, and the T6 under vfio-pci; Linux's iw_cxgb4 "
           "on a second emulated card"),
    Column("irdma, E810", E810 | {"ipv6"},
           "The emulated E810 through vfio-user and under vfio-pci; Linux's irdma and rxe, and the "
           "soft device, on a second emulated card"),
    Column("irdma, X722", X722 | {"ipv6"},
           "The emulated X722 through vfio-user and under vfio-pci; Linux's irdma on a second "
           "emulated card, the emulated T6 under both its drivers, and the soft device"),
    Column("mthca", MTHCA,
           "The emulated InfiniHost through vfio-user and under vfio-pci; Linux's ib_mthca and "
           "OpenSM on a second emulated card"),
    Column("soft, shm", SOFT_INFINIBAND, "Itself"),
    Column("soft, roce", SOFT_INFINIBAND, "Itself over memif; Linux's rxe over a tap"),
    Column("soft, iwarp", SOFT, "Itself over loopback"),
    Column("ibverbs, rxe", RXE, "rxe of a current kernel, in a guest"),
    Column("ibverbs, iw_cxgb4", IW_CXGB4, "iw_cxgb4 and libcxgb4 on the emulated T6, in a guest"),
    Column("ibverbs, E810", IRDMA, "irdma and libirdma on the emulated E810, in a guest"),
    Column("ibverbs, X722", IRDMA_IWARP, "irdma and libirdma on the emulated X722, in a guest"),
    Column("ibverbs, ib_mthca", IB_MTHCA,
           "ib_mthca and libmthca on the emulated InfiniHost, in a guest"),
)
