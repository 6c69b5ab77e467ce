/* SPDX-License-Identifier: BSD-3-Clause
 * CQEs, and the errors that come in their form (iw_cxgb4/cq.c, ev.c).
 */

#include "t6.h"
#include "wire/bytes.h"

static __be32
cqe_header(const struct t6_qp *qp, bool is_send, enum fw_ri_wr_opcode opcode,
	   enum t4_cqe_status status)
{
	return htobe32(T4_SET(CQE_QPID, qp->sq->id) | T4_SET(CQE_TYPE, is_send) |
		       T4_SET(CQE_STATUS, status) | T4_SET(CQE_OPCODE, opcode));
}

static enum fw_ri_wr_opcode
cqe_opcode(uint8_t opcode)
{
	switch (opcode) {
	case RNIC_OP_WRITE:
		return FW_RI_RDMA_WRITE;
	case RNIC_OP_WRITE_IMM:
	case RNIC_OP_RECV_WRITE_IMM:
		return FW_RI_WRITE_IMMEDIATE;
	case RNIC_OP_READ:
		return FW_RI_READ_REQ;
	default:
		return FW_RI_SEND;
	}
}

/* A corrupt CQE keeps its QP, so that the driver has to deal with the rest. */
static void
post(struct t6_qp *qp, uint32_t cqid, struct t4_cqe *cqe, bool solicited)
{
	emu_inject_count(&qp->card->injector, EMU_TRIGGER_CQE);
	if (emu_inject_take(&qp->card->injector, EMU_INJECT_CORRUPT_CQE))
		cqe->len = cqe->stag = cqe->msn = UINT32_MAX;
	t6_trace_cqe(qp->card, cqid, cqe);
	t6_post_cqe(qp->card, cqid, cqe, sizeof(*cqe), solicited);
}

static void
complete_send(struct t6_qp *qp, uint64_t id, uint8_t opcode, uint32_t length)
{
	struct t4_cqe cqe = {.header = cqe_header(qp, true, cqe_opcode(opcode), T4_ERR_SUCCESS),
			     .len = htobe32(length),
			     .cidx = (uint16_t)id};

	post(qp, qp->send_cqid, &cqe, false);
}

/* It looks like a receive, but is on the send CQ and says nothing of its request but the sink. */
static void
complete_read(struct t6_qp *qp, uint32_t sink)
{
	struct t4_cqe cqe = {.header = cqe_header(qp, false, FW_RI_READ_RESP, T4_ERR_SUCCESS),
			     .stag = htobe32(sink)};

	post(qp, qp->send_cqid, &cqe, false);
}

void
t6_qp_complete_rtr(struct t6_qp *qp)
{
	complete_read(qp, T4_STAG_RTR);
}

/* Linux refuses FW_RI_SEND_WITH_SE here, so a solicited SEND shows only in its notification. */
static void
complete_receive(struct t6_qp *qp, const struct rnic_wc *wc)
{
	struct t4_cqe cqe = {.header =
				     cqe_header(qp, false, cqe_opcode(wc->opcode), T4_ERR_SUCCESS),
			     .len = htobe32(wc->length),
			     .msn = htobe32(++qp->msn),
			     .imm_data32 = wc->flags & RNIC_WC_IMM ? htobe32(wc->imm) : 0};

	post(qp, qp->recv_cqid, &cqe, wc->flags & ENG_WC_SOLICITED);
}

/* The card gives no CQE for a request that failed or was flushed. */
void
t6_qp_deliver(struct eng_cq *cq __rte_unused, struct eng_qp *engine_qp, const struct rnic_wc *wc)
{
	struct t6_qp *qp = container_of(engine_qp, struct t6_qp, engine);

	if (wc->status != RNIC_STATUS_OK)
		return;
	if (wc->opcode >= RNIC_OP_RECV)
		complete_receive(qp, wc);
	else if (wc->opcode == RNIC_OP_READ)
		complete_read(qp, wc->id >> T6_ID_STAG_SHIFT);
	else if (qp->completed_early > 0)
		qp->completed_early--;
	else
		complete_send(qp, wc->id, wc->opcode, wc->length);
}

/* The engine completes in order, so these are the next sends that it delivers. */
void
t6_qp_let_sends_overtake(struct t6_qp *qp)
{
	const struct eng_sq *sq = &qp->engine.sq;

	for (qp->overtook = RTE_MAX(qp->overtook, sq->retired); qp->overtook < sq->acked;
	     qp->overtook++) {
		const struct eng_tag *tag = &sq->tags[qp->overtook & sq->mask];

		if (tag->opcode != RNIC_OP_READ && (tag->flags & RNIC_WR_SIGNALED)) {
			complete_send(qp, tag->id, tag->opcode, tag->length);
			qp->completed_early++;
		}
	}
}

static enum t4_cqe_status
error_status(const struct eng_closure *why)
{
	switch (why->fault) {
	case ENG_FAULT_KEY:
		return T4_ERR_STAG;
	case ENG_FAULT_PD:
		return T4_ERR_PDID;
	case ENG_FAULT_RIGHTS:
		return T4_ERR_ACCESS;
	case ENG_FAULT_WRAP:
		return T4_ERR_WRAP;
	case ENG_FAULT_BOUNDS:
	case ENG_FAULT_TOO_LONG:
		return T4_ERR_BOUND;
	case ENG_FAULT_INVALIDATE:
		return T4_ERR_INVALIDATE_SHARED_MR;
	case ENG_FAULT_NO_RECEIVE:
		return T4_ERR_OUT_OF_RQE;
	case ENG_FAULT_READ_DEPTH:
		return T4_ERR_IRD_OVERFLOW;
	case ENG_FAULT_CRC:
		return T4_ERR_CRC;
	case ENG_FAULT_SEQUENCE:
		return T4_ERR_MSN;
	case ENG_FAULT_PROTOCOL:
		return T4_ERR_OPCODE;
	default:
		return T4_ERR_INTERNAL_ERR;
	}
}

void
t6_qp_report_error(struct t6_qp *qp)
{
	const struct eng_closure *why = &qp->closure;
	const struct eng_sq *sq = &qp->engine.sq;
	const struct t6_conn *conn = qp->conn;
	struct t4_cqe cqe = {
		.header = cqe_header(qp, !why->inbound, cqe_opcode(why->opcode), error_status(why)),
	};

	if (why->by_peer) {
		uint8_t control[sizeof(uint32_t)] = {0};
		struct cpl_rdma_terminate cpl = {.ot = t6_ot(CPL_RDMA_TERMINATE, conn->tid),
						 .len = htobe16(sizeof(control))};

		rnic_put_be16(control, why->link_code);
		t6_post_data(qp->card, conn->iqid, &cpl, sizeof(cpl), control, sizeof(control));
		return;
	}
	if (why->inbound)
		cqe.msn = htobe32(qp->msn + 1);
	else
		cqe.cidx = (uint16_t)sq->tags[sq->failed & sq->mask].id;
	t6_trace_cqe(qp->card, conn->flowc_iqid, &cqe);
	t6_post_firmware(qp->card, conn->flowc_iqid, FW6_TYPE_CQE, &cqe, sizeof(cqe));
}
