# SPDX-License-Identifier: BSD-3-Clause
"""What Linux's own RDMA stacks offer through the ibverbs driver, and where they break a rule.

Kernel sources are those of Linux 7.3, under drivers/infiniband; providers' are rdma-core's.
"""

from selftest import Deviation

RXE = frozenset("rc uc ud read atomic send_imm write_imm srq srq_limit cq_wakeup solicited connect "
                "connect_endpoint ipv6 rnr_retry".split())

RXE_DEVIATIONS = (
    Deviation("atomic.misaligned", "refused with EINVAL",
              "The provider refuses a misaligned atomic when it is posted, so the responder never "
              "answers it (`providers/rxe/rxe.c`, `validate_send_wr`)."),
    Deviation("error.receive_too_small*", r"got \(send 1, remote operation error\)",
              "A SEND that is too long counts as a malformed receive: `copy_data` in "
              "`sw/rxe/rxe_mr.c` returns `EINVAL` where `send_data_in` in `rxe_resp.c` looks for "
              "`ENOSPC`."),
    Deviation("local_key.receive_*", r"got \(recv 1, local operation error\)",
              "A receive with a bad key counts as malformed too (`sw/rxe/rxe_resp.c`, "
              "`RESPST_ERR_MALFORMED_WQE`)."),
    Deviation("local_key.source_* local_key.used_key", r"got \((send|write) 1, flushed\)",
              "The requester notes the error and puts the QP in its error state, where "
              "`rxe_completer` in `sw/rxe/rxe_comp.c` flushes that request with the rest."),
    Deviation("wakeup.solicited_flush", "not true: woken|time ran out",
              "A flushed receive is posted as unsolicited (`sw/rxe/rxe_resp.c`, "
              "`flush_recv_wqe`).", hangs=True),
    Deviation("ud.receive_too_small", "time ran out",
              "The datagram is dropped and the receive stays posted (`sw/rxe/rxe_resp.c`, "
              "`RESPST_ERR_LENGTH`).", hangs=True),
)

# With no IP over InfiniBand, it connects only out of band.
IB_MTHCA = RXE - {"connect", "ipv6"}

IRDMA = frozenset("rc ud read send_imm write_imm cq_wakeup solicited connect connect_endpoint ipv6 "
                  "rnr_retry".split())

IRDMA_DEVIATIONS = (
    Deviation("write_imm.* error.rnr_write_imm remote_key.edges remote_key.one_right "
              "random.program", r"\(recv_write_imm \d+, success\) but got \(recv \d+, success\)",
              "The provider of rdma-core 44 reports a WRITE with immediate as a plain receive. "
              "That of 65 decodes the same CQE (`providers/irdma/uverbs.c`).", is_race=True),
    Deviation("error.rnr_retry_[02]", r"got \(send 1, device failure\)",
              "The provider of rdma-core 44 does not know the kernel's code for it, "
              "`FLUSH_RNR_RETRY_EXC_ERR`, which that of 65 does.", is_race=True),
    Deviation("depth.no_responder", r"got \(read 1, success\)",
              "The kernel ignores a responder depth of 0, and never clears a QP's right to be read "
              "(Linux 6.1, `hw/irdma/verbs.c`, `irdma_modify_qp_roce`).",
              is_race=True),
)

IRDMA_IWARP = frozenset("rc read cq_wakeup solicited connect ipv6".split())

# Its sources are Linux 6.1's.
IRDMA_IWARP_DEVIATIONS = (
    Deviation("connect.private_data connect.reject_data",
              "private_data_len is (4, not 0|220, not 216)",
              "The kernel counts the read depths of MPA revision 2 as private data "
              "(`hw/irdma/cm.c`, `irdma_parse_mpa`)."),
    Deviation("connect.listener_destroyed", "got the event rejected, not established",
              "A listener that ends resets the requests that it has reported (`hw/irdma/cm.c`, "
              "`irdma_dec_refcnt_listen`)."),
    Deviation("connect.reject connect.timeout connect.*_abandoned",
              "time ran out waiting for a receive",
              "A QP that is still connecting is not flushed (`hw/irdma/cm.c`, "
              "`irdma_cm_disconn_true`).", is_race=True, hangs=True),
    Deviation("depth.*_reads depth.unequal depth.lowered", r"initiator_depth is \d+, not",
              "The kernel does not report the depths that the peer asked for (`hw/irdma/cm.c`, "
              "`irdma_send_cm_event`).", is_race=True),
    Deviation("local_key.*", r"got \(\w+ 1, remote access error\)|RNIC_EVENT_QP_ERROR",
              "A bad local key gets the status of the Terminate that it causes (`hw/irdma/ctrl.c`, "
              "`irdma_bld_terminate_hdr`).", is_race=True),
    Deviation("memory.dereg_in_flight", "time ran out waiting for a send queue|RNIC_EVENT_QP_ERROR",
              "What is posted after the flush is flushed only once the application has set the "
              "error state (`providers/irdma/uverbs.c`, `irdma_upost_send`).",
              is_race=True, hangs=True),
    Deviation("error.* remote_key.* random.program", "RNIC_EVENT_QP_ERROR|event.type is 4, not 5",
              "A Terminate raises no event if the connection has closed by the time the kernel "
              "deals with it (`hw/irdma/cm.c`, `irdma_cm_disconn_true`).", is_race=True),
)

IW_CXGB4 = frozenset("rc read write_imm cq_wakeup solicited connect ipv6".split())

IW_CXGB4_DEVIATIONS = (
    Deviation("order.fence_write", r"byte \d+ of \d+ is",
              "The provider passes a fence to the card on SENDs only (`providers/cxgb4/qp.c`, "
              "`c4iw_post_send`).", is_race=True),
    Deviation("depth.lowered", r"initiator_depth is \d+, not",
              "The kernel raises a responder depth to what the peer asks for (`hw/cxgb4/cm.c`, "
              "`RELAXED_IRD_NEGOTIATION`).", is_race=True),
    Deviation("close.shared_cq", "time ran out",
              "When a QP closes, the provider can lose unpolled completions of the other QPs on "
              "its CQ, since it reads each entry with the first one's header "
              "(`providers/cxgb4/cq.c`, `c4iw_flush_hw_cq`). rdma-core 54 mends this.",
              is_race=True, hangs=True),
    Deviation("error.events", "event.type is 4, not 5",
              "A Terminate from the peer raises no event, so it reads as a reset connection "
              "(`hw/cxgb4/cm.c`, `terminate`).", is_race=True),
    Deviation("error.overtaken_read", "wc.id is 1, not 0",
              "Once the QP is in error the provider stops putting completions in order, and a "
              "WRITE's success retires the READ before it (`providers/cxgb4/cq.c`, `poll_cq`).",
              is_race=True),
)
