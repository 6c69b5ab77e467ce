/* SPDX-License-Identifier: BSD-3-Clause
 * WQEs into the engine, and its completions into CQEs. Only valid bits say what has been posted.
 */

#include "pe.h"

/* A request's id in the engine. Every request is signalled there. */
#define ID_INDEX     IRDMA_BITS(0, 15, 0)
#define ID_OPCODE    IRDMA_BITS(0, 23, 16)
#define ID_SIGNALLED IRDMA_BIT(0, 24)

uint32_t
pe_wqe_index(uint64_t id)
{
	return IRDMA_GET(ID_INDEX, id);
}

bool
pe_peek(struct pe *pe, const struct pe_wq *wq, uint8_t *wqe)
{
	return pe_ring_read(pe, &wq->ring, wqe, IRDMA_QUANTUM) &&
	       irdma_get(wqe, IRDMAQPSQ_VALID) == wq->ring.polarity;
}

/* The quanta of the WQE that pe_peek() found, as far as its ring and its page hold them. */
static unsigned int
quanta_of(const struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe)
{
	uint32_t chunk = qp->pe->generation->sq_chunk;
	uint32_t room = wq == &qp->rq ? wq->ring.entry_size / IRDMA_QUANTUM
				      : chunk - wq->ring.index % chunk;

	return RTE_MIN(qp->pe->generation->quanta(wqe), room);
}

unsigned int
pe_fetch(struct pe_qp *qp, const struct pe_wq *wq, uint8_t wqe[PE_MAX_WQE])
{
	unsigned int quanta = quanta_of(qp, wq, wqe);

	/* Software stored the header last, so all else is read after it. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	pe_ring_read(qp->pe, &wq->ring, wqe, (size_t)quanta * IRDMA_QUANTUM);
	emu_inject_count(qp->pe->injector, EMU_TRIGGER_REQUEST);
	pe_trace_wqe(qp, wq == &qp->sq, wqe, quanta);
	return quanta;
}

uint16_t
pe_malformed(const struct pe_qp *qp, const struct pe_wq *wq, const char *problem)
{
	emu_fault(qp->pe->dev, "malformed WQE %u on QP %u: %s", wq->ring.index, qp->id, problem);
	return IRDMA_AE_WQE_INVALID_PARAMETER;
}

void
pe_take_fragments(const struct pe_qp *qp, const uint8_t *wqe, struct pe_request *request)
{
	const struct pe_generation *generation = qp->pe->generation;
	uint64_t last = irdma_get(wqe, IRDMAQPSQ_ADDFRAGCNT);

	for (uint64_t i = irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG); i <= last; i++) {
		const uint8_t *fragment = wqe + IRDMA_FRAG_OFFSET(i);

		if (irdma_get(fragment, generation->frag_len) == 0)
			continue;
		request->wr.list = request->sges;
		request->sges[request->wr.list_len++] = (struct rnic_sge){
			(void *)(uintptr_t)irdma_get(fragment, IRDMAQPSQ_FRAG_TO),
			irdma_get(fragment, generation->frag_len),
			pe_local_key(qp, irdma_get(fragment, generation->frag_stag)),
		};
	}
}

static uint16_t
decode_data(struct pe_qp *qp, const struct pe_wq *wq, const uint8_t *wqe,
	    struct pe_request *request)
{
	const struct pe_generation *generation = qp->pe->generation;

	if (quanta_of(qp, wq, wqe) != generation->quanta(wqe))
		return pe_malformed(qp, wq, "it is too long for its place");
	if (wq == &qp->rq && irdma_get(wqe, IRDMA_WQE_HEADER) & ~(IRDMA_MASK(IRDMAQPSQ_ADDFRAGCNT) |
								  IRDMA_MASK(IRDMAQPSQ_VALID)))
		return pe_malformed(qp, wq, "a receive's header has the bits of a send");
	if (irdma_get(wqe, IRDMAQPSQ_INLINEDATAFLAG) &&
	    (irdma_get(wqe, IRDMAQPSQ_OPCODE) == IRDMAQP_OP_RDMA_READ ||
	     irdma_get(wqe, IRDMAQPSQ_INLINEDATALEN) > generation->max_inline))
		return pe_malformed(qp, wq, "it cannot have that inline data");
	return generation->decode(qp, wq, wqe, request);
}

/* Returns false for an opcode that moves no data, or that the QP lacks. */
static bool
choose_operation(const struct pe_qp *qp, const uint8_t *wqe, struct rnic_wr *wr)
{
	uint64_t opcode = irdma_get(wqe, IRDMAQPSQ_OPCODE);
	bool has_imm = irdma_get(wqe, IRDMAQPSQ_IMMDATAFLAG);
	bool is_ud = qp->engine.conf.type == RNIC_QP_UD;

	if (opcode == IRDMAQP_OP_RDMA_SEND_SOL_EVENT || opcode == IRDMAQP_OP_RDMA_WRITE_SOL ||
	    opcode == IRDMAQP_OP_RDMA_SEND_SOL_EVENT_INV)
		wr->flags |= RNIC_WR_SOLICITED;
	wr->imm = irdma_get(wqe, has_imm ? IRDMAQPSQ_IMMDATA : IRDMAQPSQ_REMSTAG);
	wr->remote_addr = irdma_get(wqe, IRDMAQPSQ_REMTO);
	wr->rkey = irdma_get(wqe, IRDMAQPSQ_REMSTAG);
	switch (opcode) {
	case IRDMAQP_OP_RDMA_SEND:
	case IRDMAQP_OP_RDMA_SEND_SOL_EVENT:
		wr->opcode = has_imm ? RNIC_OP_SEND_IMM : RNIC_OP_SEND;
		return true;
	case IRDMAQP_OP_RDMA_SEND_INV:
	case IRDMAQP_OP_RDMA_SEND_SOL_EVENT_INV:
		wr->opcode = ENG_OP_SEND_INV;
		return !is_ud && !has_imm;
	case IRDMAQP_OP_RDMA_WRITE:
	case IRDMAQP_OP_RDMA_WRITE_SOL:
		wr->opcode = has_imm ? RNIC_OP_WRITE_IMM : RNIC_OP_WRITE;
		return !is_ud;
	case IRDMAQP_OP_RDMA_READ:
		wr->opcode = RNIC_OP_READ;
		return !is_ud && !has_imm;
	default:
		return false;
	}
}

/* It runs when those before it have finished, and fails then if it has a `refusal`. */
static void
post_local(struct pe_qp *qp, uint64_t id, uint8_t *wqe, uint16_t refusal)
{
	struct rnic_wr wr = {.id = id,
			     .opcode = ENG_OP_LOCAL,
			     .flags = RNIC_WR_SIGNALED | RNIC_WR_INLINE,
			     .imm = refusal,
			     .sge = {wqe, IRDMA_QUANTUM, 0},
			     .ah = (void *)qp}; /* never followed, but UD must have one */

	eng_sq_post(&qp->engine, &wr, 1);
}

enum eng_fault
pe_run_local(struct eng_qp *engine, const struct rnic_wr *wr)
{
	struct pe_qp *qp = container_of(engine, struct pe_qp, engine);
	uint64_t opcode = IRDMA_GET(ID_OPCODE, wr->id);

	if (wr->imm != 0) {
		qp->refusal = wr->imm;
	} else if (opcode == IRDMAQP_OP_FAST_REGISTER) {
		qp->refusal = pe_fast_register(qp, wr->sge.addr);
	} else if (opcode == IRDMAQP_OP_LOCAL_INVALIDATE) {
		qp->refusal = pe_invalidate(qp, wr->sge.addr);
	} else if (opcode != IRDMAQP_OP_NOP) {
		emu_fault(qp->pe->dev, "malformed WQE %u on QP %u: it cannot have opcode %#" PRIx64,
			  pe_wqe_index(wr->id), qp->id, opcode);
		qp->refusal = IRDMA_AE_WQE_UNEXPECTED_OPCODE;
	}
	return qp->refusal != 0 ? ENG_FAULT_PROTOCOL : ENG_FAULT_NONE;
}

static void
post_send(struct pe_qp *qp, uint8_t *wqe)
{
	uint64_t opcode = irdma_get(wqe, IRDMAQPSQ_OPCODE);
	bool signalled = irdma_get(wqe, IRDMAQPSQ_SIGCOMPL);
	struct pe_request request;
	uint16_t refusal = 0;

	if (opcode == IRDMAQP_OP_NOP && !signalled)
		return;
	qp->sq.unfinished++;
	request.wr = (struct rnic_wr){
		.id = IRDMA_SET(ID_INDEX, qp->sq.ring.index) | IRDMA_SET(ID_OPCODE, opcode) |
		      IRDMA_SET(ID_SIGNALLED, signalled),
		.flags = RNIC_WR_SIGNALED |
			 (irdma_get(wqe, IRDMAQPSQ_READFENCE) ? RNIC_WR_FENCE : 0),
	};
	if (choose_operation(qp, wqe, &request.wr)) {
		refusal = decode_data(qp, &qp->sq, wqe, &request);
		if (refusal == 0 && eng_sq_post(&qp->engine, &request.wr, 1) == 1)
			return;
		refusal = refusal ?: IRDMA_AE_WQE_INVALID_FRAG_DATA;
	}
	post_local(qp, request.wr.id, wqe, refusal);
}

static void
wait_for_engine(struct pe_qp *qp)
{
	if (!qp->waits)
		LIST_INSERT_HEAD(&qp->pe->waiting, qp, link);
	qp->waits = true;
}

/* Software may leave out a doorbell if the tail shows that the card has yet to stop. */
static bool
publish_tail_and_peek(struct pe_qp *qp, uint8_t *wqe)
{
	uint8_t word[sizeof(uint64_t)] = {0};

	irdma_put(word, IRDMA_QP_DBSA_HW_SQ_TAIL, qp->sq.ring.index);
	emu_dma_write(qp->pe->dev, qp->shadow, word, sizeof(word));
	/* The tail is stored before the ring is read; software does the opposite. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return pe_peek(qp->pe, &qp->sq, wqe);
}

void
pe_fetch_sends(struct pe_qp *qp)
{
	uint8_t wqe[PE_MAX_WQE];

	if (qp->draining && qp->sq.unfinished != 0 && !qp->stopped) {
		wait_for_engine(qp);
	} else if (qp->draining) {
		qp->draining = false;
		pe_post_qp_event(qp, IRDMA_AE_QP_SUSPEND_COMPLETE, IRDMA_AE_SOURCE_RSVD, 0);
	}
	/* A ring that is full of NOPs must not hold the card for ever. */
	for (uint32_t turns = 0; qp->state == IRDMA_QP_STATE_RTS && !qp->stopped; turns++) {
		unsigned int quanta;

		if ((qp->started && eng_sq_space(&qp->engine.sq) == 0) ||
		    turns == qp->sq.ring.entries) {
			wait_for_engine(qp);
			return;
		}
		if (!pe_peek(qp->pe, &qp->sq, wqe) && !publish_tail_and_peek(qp, wqe))
			return;
		if (turns == 0 && qp->pe->generation->may_send != NULL &&
		    !qp->pe->generation->may_send(qp))
			return;
		quanta = pe_fetch(qp, &qp->sq, wqe);
		if (qp->type == IRDMA_QP_TYPE_UDA)
			qp->pe->generation->send_frame(qp, wqe);
		else
			post_send(qp, wqe);
		pe_ring_advance(&qp->sq.ring, quanta);
	}
}

void
pe_ring_sq(struct pe *pe, uint32_t qp_id)
{
	struct pe_qp *qp = pe_find_qp(pe, qp_id, "the send doorbell");

	if (qp != NULL && !pe->halted)
		pe_fetch_sends(qp);
}

static void
fail_receive(struct pe_qp *qp)
{
	eng_qp_close(&qp->engine, &(struct eng_closure){.type = RNIC_EVENT_QP_ERROR,
							.inbound = true,
							.opcode = RNIC_OP_SEND});
}

void
pe_offer_receive(struct pe_qp *qp)
{
	struct pe_request request;
	struct rnic_recv_wr wr;
	uint8_t wqe[PE_MAX_WQE];

	if (!qp->started || qp->stopped || qp->rq.unfinished != 0 || !pe_peek(qp->pe, &qp->rq, wqe))
		return;
	pe_fetch(qp, &qp->rq, wqe);
	request.wr = (struct rnic_wr){0};
	qp->refusal = decode_data(qp, &qp->rq, wqe, &request);
	qp->receive_index = qp->rq.ring.index * qp->rq.ring.entry_size / IRDMA_QUANTUM;
	qp->rq.unfinished++;
	pe_ring_advance(&qp->rq.ring, 1);
	wr = (struct rnic_recv_wr){.sge = request.wr.sge, .list_len = request.wr.list_len};
	if (qp->refusal == 0)
		eng_rq_post(&qp->engine, &wr, 1);
	else
		fail_receive(qp);
}

void
pe_check_receive(struct pe_qp *qp)
{
	if (qp->refusal != 0 && !qp->stopped)
		fail_receive(qp);
}

bool
pe_discard_wqes(struct pe_qp *qp, struct pe_wq *wq)
{
	bool found = wq->unfinished != 0;
	uint8_t wqe[IRDMA_QUANTUM];

	wq->unfinished = 0;
	for (uint32_t i = 0; i < wq->ring.entries && pe_peek(qp->pe, wq, wqe); i++) {
		found |= wq == &qp->rq || irdma_get(wqe, IRDMAQPSQ_OPCODE) != IRDMAQP_OP_NOP;
		pe_ring_advance(&wq->ring, wq == &qp->rq ? 1 : quanta_of(qp, wq, wqe));
	}
	return found;
}

void
pe_start_cqe(const struct pe_qp *qp, const struct pe_wq *wq, uint32_t index, uint8_t *cqe)
{
	emu_inject_count(qp->pe->injector, EMU_TRIGGER_CQE);
	irdma_put(cqe, IRDMA_CQ_QPCTX, qp->context);
	irdma_put(cqe, IRDMACQ_QPID, qp->id);
	irdma_put(cqe, IRDMA_CQ_WQEIDX, index);
	irdma_put(cqe, IRDMA_CQ_SQ, wq == &qp->sq);
	if (emu_inject_take(qp->pe->injector, EMU_INJECT_CORRUPT_CQE)) {
		irdma_put(cqe, IRDMA_CQ_QPCTX, ~qp->context);
		irdma_put(cqe, IRDMACQ_QPID, ~qp->id);
		irdma_put(cqe, IRDMA_CQ_WQEIDX, ~index);
	}
}

static void
describe_receive(struct pe_qp *qp, const struct rnic_wc *wc, uint8_t *cqe)
{
	pe_start_cqe(qp, &qp->rq, qp->receive_index, cqe);
	irdma_put(cqe, IRDMACQ_SOEVENT, !!(wc->flags & ENG_WC_SOLICITED));
	if (wc->flags & ENG_WC_INVALIDATED) {
		irdma_put(cqe, IRDMACQ_STAG, 1);
		irdma_put(cqe, IRDMACQ_INVSTAG, wc->imm);
	}
	if (wc->flags & RNIC_WC_IMM) {
		irdma_put(cqe, IRDMA_CQ_EXTCQE, 1);
		irdma_put(cqe + IRDMA_CQE_SIZE, IRDMA_CQ_IMMVALID, 1);
		irdma_put(cqe + IRDMA_CQE_SIZE, IRDMA_CQ_IMMDATALOW32, wc->imm);
	}
	qp->pe->generation->describe_receive(qp, wc, cqe);
}

/* A request that fails stays unfinished, for the flush to find. */
void
pe_complete(struct eng_cq *cq __rte_unused, struct eng_qp *engine, const struct rnic_wc *wc)
{
	struct pe_qp *qp = container_of(engine, struct pe_qp, engine);
	struct pe_wq *wq = wc->opcode >= RNIC_OP_RECV ? &qp->rq : &qp->sq;
	uint8_t cqe[2 * IRDMA_CQE_SIZE] = {0};

	if (wc->status != RNIC_STATUS_OK) {
		/* The engine fails a datagram's receive by itself, but a CQE cannot say so. */
		if (!qp->stopped)
			qp->refusal = IRDMA_AE_DDP_UBE_DDP_MESSAGE_TOO_LONG_FOR_AVAILABLE_BUFFER;
		return;
	}
	wq->unfinished--;
	if (wq == &qp->rq) {
		describe_receive(qp, wc, cqe);
	} else if (IRDMA_GET(ID_SIGNALLED, wc->id)) {
		pe_start_cqe(qp, wq, pe_wqe_index(wc->id), cqe);
		irdma_put(cqe, IRDMACQ_OP, IRDMA_GET(ID_OPCODE, wc->id));
	} else {
		return;
	}
	irdma_put(cqe, IRDMACQ_PAYLDLEN, wc->length);
	pe_post_cqe(qp->pe, wq->cq, cqe);
}

bool
pe_run(struct pe *pe)
{
	struct pe_qp *next;

	eng_worker_run(&pe->worker);
	for (struct pe_qp *qp = LIST_FIRST(&pe->waiting); qp != NULL; qp = next) {
		next = LIST_NEXT(qp, link);
		LIST_REMOVE(qp, link);
		qp->waits = false;
		pe_fetch_sends(qp);
	}
	return eng_worker_has_work(&pe->worker);
}
