/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's life. An error stops the QP and gives an AE, but no CQE. Software then moves it to ERROR
 * and asks for a flush, which gives one CQE for each queue that is not empty.
 */

#include "base/addr.h"
#include "pe.h"

#define SENDS_IN_FLIGHT 128
#define PD_LOW_BITS     IRDMA_WIDTH(IRDMAQPC_PDIDX)

struct pe_qp *
pe_find_qp(struct pe *pe, uint64_t id, const char *use)
{
	if (id < PE_QPS && pe->qps[id] != NULL)
		return pe->qps[id];
	emu_fault(pe->dev, "%s names QP %" PRIu64 ", which does not exist", use, id);
	return NULL;
}

/* NULL after a fault. */
static struct pe_qp *
qp_of(struct pe *pe, const struct pe_command *command)
{
	return pe_find_qp(
		pe, irdma_get(command->wqe, IRDMA_CQPSQ_QP_QPID),
		pe->generation->layouts[irdma_get(command->wqe, IRDMA_CQPSQ_OPCODE)].name);
}

static bool
read_context(struct pe *pe, struct pe_command *command)
{
	return emu_dma_read(pe->dev, irdma_get(command->wqe, IRDMA_CQPSQ_QP_QPCTX),
			    command->context, sizeof(command->context)) == 0;
}

/* A WQE of `quanta` is one entry of the ring. */
static bool
load_wq(struct pe *pe, const struct pe_command *command, const uint32_t fields[3], uint32_t quanta,
	struct pe_wq *wq)
{
	uint32_t size = IRDMA_WQ_QUANTA(irdma_get(command->context, fields[1]));

	wq->cq = pe_find_cq(pe, irdma_get(command->context, fields[2]), "CREATE_QP");
	wq->ring = (struct pe_ring){.base = irdma_get(command->context, fields[0]),
				    .paged = irdma_get(command->wqe, IRDMA_CQPSQ_QP_VQ),
				    .polarity = true,
				    .entries = size / quanta,
				    .entry_size = quanta * IRDMA_QUANTUM};
	if (wq->cq == NULL)
		return false;
	if (wq->cq->id == 0)
		return PE_REFUSE(pe, "CREATE_QP names CQ 0, which is the CQP's");
	if (size < quanta || size - 1 > IRDMA_MAX(IRDMA_CQ_WQEIDX) ||
	    (!wq->ring.paged && wq->ring.base % IRDMA_WQ_ALIGNMENT != 0))
		return PE_REFUSE(pe, "a work queue cannot have %u quanta at %#" PRIx64, size,
				 wq->ring.base);
	return true;
}

bool
pe_create_qp(struct pe *pe, struct pe_command *command)
{
	static const uint32_t sq[] = {IRDMAQPC_SQADDR, IRDMAQPC_SQSIZE, IRDMAQPC_TXCQNUM};
	static const uint32_t rq[] = {IRDMAQPC_RQADDR, IRDMAQPC_RQSIZE, IRDMAQPC_RXCQNUM};
	const uint8_t *wqe = command->wqe, *context = command->context;
	struct pe_qp qp = {.pe = pe,
			   .id = irdma_get(wqe, IRDMA_CQPSQ_QP_QPID),
			   .type = irdma_get(wqe, IRDMA_CQPSQ_QP_QPTYPE),
			   .state = irdma_get(wqe, IRDMA_CQPSQ_QP_NEXTIWSTATE),
			   .shadow = irdma_get(wqe, IRDMA_CQPSQ_QP_DBSHADOWADDR)};
	/* Linux makes these before the AEQ, and sends on them at once. */
	bool is_raw = qp.type == IRDMA_QP_TYPE_UDA && pe->generation->send_frame != NULL;

	if (pe->ceqs[0].entries == 0 || (pe->aeq.entries == 0 && !is_raw))
		return PE_REFUSE(pe, "CREATE_QP before %s",
				 pe->ceqs[0].entries ? "CREATE_AEQ" : "CEQ 0 is created");
	if (!read_context(pe, command) || !pe_evict_object(pe, IRDMA_HMC_IW_QP, qp.id))
		return false;
	if (qp.id == 0 || pe->qps[qp.id] != NULL)
		return PE_REFUSE(pe, "QP %u is %s", qp.id, qp.id ? "created twice" : "reserved");
	if (qp.state != (is_raw ? IRDMA_QP_STATE_RTS : IRDMA_QP_STATE_IDLE) ||
	    !irdma_get(wqe, IRDMA_CQPSQ_QP_CQNUMVALID))
		return PE_REFUSE(pe, "QP %u is not created as %s, with CQNUMVALID", qp.id,
				 is_raw ? "RTS" : "IDLE");
	if (!load_wq(pe, command, sq, 1, &qp.sq) ||
	    !load_wq(pe, command, rq, 1U << irdma_get(context, IRDMAQPC_RQWQESIZE), &qp.rq))
		return false;
	if (qp.sq.ring.entries <= IRDMA_SQ_RSVD && !is_raw)
		return PE_REFUSE(pe, "QP %u has only reserved quanta in its SQ", qp.id);
	if (pe->generation->accepts_qp != NULL && !pe->generation->accepts_qp(&qp, context))
		return false;
	qp.context = irdma_get(context, IRDMAQPC_QPCOMPCTX);
	qp.sq.cq->users++;
	qp.rq.cq->users++;
	pe->qps[qp.id] = emu_alloc(pe->dev, pe->generation->qp_size);
	*pe->qps[qp.id] = qp;
	return true;
}

struct rnic_addr
pe_address(const uint8_t *bytes, bool ipv4, uint16_t port)
{
	struct rnic_addr addr = rnic_addr_from_ipv4(htobe32(irdma_get(bytes, IRDMA_U32(0))), port);

	if (!ipv4)
		irdma_reverse(addr.ip, bytes, IRDMA_IP_SIZE);
	return addr;
}

uint32_t
pe_read_depth(const void *context)
{
	static const uint8_t depths[IRDMA_MAX(IRDMAQPC_IRDSIZE) + 1] = {2, 8, 32, 64, 128};

	return depths[irdma_get(context, IRDMAQPC_IRDSIZE)];
}

/* Linux fills in the domain only when it first modifies a QP. */
void
pe_start_engine(struct pe_qp *qp, enum rnic_qp_type type, const void *context)
{
	struct pe *pe = qp->pe;

	qp->pd = irdma_get(context, IRDMAQPC_PDIDXHI) << PD_LOW_BITS |
		 irdma_get(context, IRDMAQPC_PDIDX);
	qp->privileged = irdma_get(context, IRDMAQPC_PRIVEN);
	qp->registers_fast = irdma_get(context, IRDMAQPC_FASTREGEN);
	if (eng_qp_init(&pe->engine, &qp->engine,
			&(struct eng_qp_conf){.worker = &pe->worker,
					      .send_cq = &pe->completions,
					      .recv_cq = &pe->completions,
					      .type = type,
					      .num = qp->id,
					      .pd = qp->pd,
					      .send_depth = SENDS_IN_FLIGHT,
					      .recv_depth = 1,
					      .max_send_sge = PE_MAX_FRAGS,
					      .max_recv_sge = PE_MAX_FRAGS,
					      .max_inline = pe->generation->max_inline}) < 0)
		emu_out_of_memory(pe->dev);
	qp->started = true;
	qp->engine.responder_depth = pe_read_depth(context);
	qp->engine.max_message = IRDMA_MAX_MSG_SIZE;
	qp->engine.remote_access =
		(irdma_get(context, IRDMAQPC_WRRDRSPOK) ? RNIC_ACCESS_REMOTE_WRITE : 0) |
		(irdma_get(context, IRDMAQPC_RDOK) ? RNIC_ACCESS_REMOTE_READ : 0);
	if (qp->privileged)
		pe_open_bus(qp);
}

struct pe_qp *
pe_modified_qp(struct pe *pe, struct pe_command *command)
{
	struct pe_qp *qp = qp_of(pe, command);

	return qp != NULL && read_context(pe, command) ? qp : NULL;
}

void
pe_stop_qp(struct pe_qp *qp)
{
	qp->stopped = true;
	if (qp->started)
		eng_qp_close(&qp->engine, &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED});
}

void
pe_free_qp(struct pe_qp *qp)
{
	if (qp->started)
		eng_qp_fini(&qp->engine);
	if (qp->waits)
		LIST_REMOVE(qp, link);
	qp->pe->generation->release(qp);
	pe_close_bus(qp);
	qp->sq.cq->users--;
	qp->rq.cq->users--;
	qp->pe->qps[qp->id] = NULL;
	free(qp);
}

bool
pe_destroy_qp(struct pe *pe, struct pe_command *command)
{
	struct pe_qp *qp = qp_of(pe, command);

	if (qp != NULL)
		pe_free_qp(qp);
	return qp != NULL;
}

/* Software gives the CQE to each WQE that it has not retired, so its index says nothing. */
static bool
flush_wq(struct pe_qp *qp, struct pe_wq *wq, const uint8_t *wqe, uint32_t major, uint32_t minor)
{
	bool own_codes = irdma_get(wqe, IRDMA_CQPSQ_FWQE_USERFLCODE);
	uint8_t cqe[IRDMA_CQE_SIZE] = {0};

	if (!pe_discard_wqes(qp, wq))
		return false;
	pe_start_cqe(qp, wq, 0, cqe);
	irdma_put(cqe, IRDMA_CQ_ERROR, 1);
	irdma_put(cqe, IRDMA_CQ_MAJERR, own_codes ? irdma_get(wqe, major) : IRDMA_FLUSH_MAJOR_ERR);
	irdma_put(cqe, IRDMA_CQ_MINERR,
		  own_codes ? irdma_get(wqe, minor) : IRDMA_FLUSH_GENERAL_ERR);
	pe_post_cqe(qp->pe, wq->cq, cqe);
	return true;
}

bool
pe_flush_wqes(struct pe *pe, struct pe_command *command)
{
	static const uint16_t outcomes[2][2] = {
		{0, IRDMA_CQP_COMPL_RQ_WQE_FLUSHED},
		{IRDMA_CQP_COMPL_SQ_WQE_FLUSHED, IRDMA_CQP_COMPL_RQ_SQ_WQE_FLUSHED}};
	const uint8_t *wqe = command->wqe;
	bool sq = irdma_get(wqe, IRDMA_CQPSQ_FWQE_FLUSHSQ);
	bool rq = irdma_get(wqe, IRDMA_CQPSQ_FWQE_FLUSHRQ);
	struct pe_qp *qp = qp_of(pe, command);

	if (qp == NULL)
		return false;
	if ((sq || rq) && qp->state != IRDMA_QP_STATE_ERROR && !qp->has_left_rts)
		return PE_REFUSE(pe, "FLUSH_WQES before QP %u is moved to ERROR", qp->id);
	sq = sq && flush_wq(qp, &qp->sq, wqe, IRDMA_CQPSQ_FWQE_SQMJERR, IRDMA_CQPSQ_FWQE_SQMNERR);
	rq = rq && flush_wq(qp, &qp->rq, wqe, IRDMA_CQPSQ_FWQE_RQMJERR, IRDMA_CQPSQ_FWQE_RQMNERR);
	command->minor = outcomes[sq][rq];
	if (irdma_get(wqe, IRDMA_CQPSQ_FWQE_GENERATE_AE))
		pe_post_qp_event(qp, irdma_get(wqe, IRDMA_CQPSQ_FWQE_AECODE),
				 irdma_get(wqe, IRDMA_CQPSQ_FWQE_AESOURCE), 0);
	return true;
}

/* Chosen so that irdma/hw.c:irdma_set_flush_fields gives the status that verbs asks for. */
static uint16_t
event_code(const struct eng_closure *why)
{
	static const uint16_t by_status[] = {
		[RNIC_STATUS_BAD_RESPONSE] = IRDMA_AE_ROCE_RSP_LENGTH_ERROR,
		[RNIC_STATUS_REMOTE_INVALID] = IRDMA_AE_IB_INVALID_REQUEST,
		[RNIC_STATUS_REMOTE_ACCESS] = IRDMA_AE_IB_REMOTE_ACCESS_ERROR,
		[RNIC_STATUS_REMOTE_OPERATION] = IRDMA_AE_IB_REMOTE_OP_ERROR,
		[RNIC_STATUS_RETRY_EXCEEDED] = IRDMA_AE_LLP_TOO_MANY_RETRIES,
		[RNIC_STATUS_RNR_RETRY_EXCEEDED] = IRDMA_AE_LLP_TOO_MANY_RNRS,
	};

	if (why->status < RTE_DIM(by_status) && by_status[why->status] != 0)
		return by_status[why->status];
	switch (why->fault) {
	case ENG_FAULT_KEY:
		return IRDMA_AE_AMP_INVALID_STAG;
	case ENG_FAULT_PD:
		return IRDMA_AE_AMP_BAD_PD;
	case ENG_FAULT_RIGHTS:
		return IRDMA_AE_AMP_RIGHTS_VIOLATION;
	case ENG_FAULT_WRAP:
		return IRDMA_AE_AMP_TO_WRAP;
	case ENG_FAULT_BOUNDS:
		return IRDMA_AE_AMP_BOUNDS_VIOLATION;
	case ENG_FAULT_INVALIDATE:
		return IRDMA_AE_AMP_INVALIDATE_NO_REMOTE_ACCESS_RIGHTS;
	case ENG_FAULT_MEMORY:
		return IRDMA_AE_LCE_QP_CATASTROPHIC;
	case ENG_FAULT_TOO_LONG:
		return why->inbound ? IRDMA_AE_DDP_UBE_DDP_MESSAGE_TOO_LONG_FOR_AVAILABLE_BUFFER
				    : IRDMA_AE_UDA_XMIT_DGRAM_TOO_LONG;
	case ENG_FAULT_READ_DEPTH:
		return why->inbound ? IRDMA_AE_IB_RREQ_AND_Q1_FULL
				    : IRDMA_AE_RDMA_READ_WHILE_ORD_ZERO;
	default:
		return IRDMA_AE_INVALID_REQUEST;
	}
}

void
pe_report_error(struct pe_qp *qp, const struct eng_closure *why)
{
	const struct eng_qp *engine = &qp->engine;
	uint16_t code = qp->refusal ?: event_code(why);

	if (!why->inbound)
		pe_post_qp_event(qp, code, IRDMA_AE_SOURCE_SQ,
				 pe_wqe_index(eng_sq_tag(&engine->sq, engine->sq.failed)->id));
	else if (why->opcode == RNIC_OP_SEND && qp->rq.unfinished != 0)
		pe_post_qp_event(qp, code, IRDMA_AE_SOURCE_RQ, qp->receive_index);
	else
		pe_post_qp_event(qp, code,
				 why->opcode == RNIC_OP_READ ? IRDMA_AE_SOURCE_OUT_RR
							     : IRDMA_AE_SOURCE_IN_RR_WR,
				 0);
}

void
pe_qp_closed(struct eng_qp *engine, const struct eng_closure *why)
{
	struct pe_qp *qp = container_of(engine, struct pe_qp, engine);

	qp->stopped = true;
	if (why->type == RNIC_EVENT_QP_ERROR)
		qp->pe->generation->closed(qp, why);
}
