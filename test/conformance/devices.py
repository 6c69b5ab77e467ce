# SPDX-License-Identifier: BSD-3-Clause
"""The devices that run the conformance suite on the host. A new one is an entry here.

A test holds each entry's capabilities to those that the device reports, so a driver cannot lose one
and its cases unnoticed.
"""

from selftest import Plan

SOFT = frozenset("rc read atomic write_imm srq srq_limit cq_wakeup solicited connect ipv6 "
                 "cq_backpressure mr_rebind qp_reset".split())
SOFT_INFINIBAND = SOFT | set("uc ud atomic send_imm connect_endpoint rnr_retry".split())
CXGB4 = frozenset("rc read write_imm cq_wakeup solicited connect".split())

HOST_PLANS = {
    "soft-shm": Plan("--link shm", SOFT_INFINIBAND),
    "soft-shm-heap": Plan("--link shm --memory heap --light", SOFT_INFINIBAND),
    "soft-roce": Plan("--link roce", SOFT_INFINIBAND),
    "soft-iwarp": Plan("--link iwarp", SOFT),
    "t6": Plan("--emulate t6", CXGB4),
}
