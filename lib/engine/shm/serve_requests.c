/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's burst loop for short records with a struct shm_request: all but bare SENDs. It
 * leaves anything else, valid or not, to shm_rx_take().
 */

#include "receive.h"

/* What a loop does with each record. */
enum job {
	WRITES = 1 << 0,
	COMPLETES = 1 << 1, /* a receive, which gets the bytes unless the job also WRITES */
	DATAGRAMS = 1 << 2,
	READS = 1 << 3,
	ATOMICS = 1 << 4,
	REFERS = 1 << 5, /* the payload is a struct shm_reference */
	ONE_SIDED = WRITES | READS | ATOMICS,
};

/* What the records of a run, and their receives, have in common. */
struct run {
	uint32_t length, key;
	uint8_t opcode;
	uint64_t shape;       /* of the receives */
	struct shm_span span; /* where the bytes may go */
	struct rnic_wc wc;
	uint8_t grh[RNIC_GRH_SIZE];
};

static __rte_always_inline bool
begin_one_sided_run(struct run *run, const struct eng_qp *qp, const struct shm_request *first)
{
	const uint32_t access = eng_op_access(run->opcode);
	const struct rnic_sge target = {(void *)(uintptr_t)SHM_LOAD(first->remote_addr),
					run->length, run->key};

	return qp->remote_access & access && shm_span_find(&run->span, qp, &target, access);
}

static __rte_always_inline bool
begin_send_run(struct run *run, const struct shm_rx *rx, const struct rnic_recv_wr *recv,
	       const enum job job)
{
	const struct eng_qp *qp = rx->end.conn->qp;

	run->shape = shm_shape(&recv->sge);
	if (job & DATAGRAMS)
		shm_rx_grh(rx, run->length, run->grh);
	return !recv->list_len && run->wc.length <= recv->sge.length &&
	       (!(job & DATAGRAMS) || run->key == qp->qkey) &&
	       shm_span_find(&run->span, qp, &recv->sge, RNIC_ACCESS_LOCAL_WRITE);
}

/* Returns false unless the record is a whole message of the run. */
static __rte_always_inline bool
place(const struct shm_rx *rx, const struct run *run, struct shm_request *request,
      const struct rnic_recv_wr *recv, const enum job job)
{
	uint8_t *to = job & ONE_SIDED ? (void *)(uintptr_t)SHM_LOAD(request->remote_addr)
				      : recv->sge.addr;

	if (SHM_LOAD(request->key) != run->key || SHM_LOAD(request->total) != run->length ||
	    SHM_LOAD(request->offset) != 0 || !shm_span_holds(run->span, (uintptr_t)to) ||
	    (job & ATOMICS && (uintptr_t)to % sizeof(uint64_t)) ||
	    (!(job & ONE_SIDED) && (recv->list_len || shm_shape(&recv->sge) != run->shape)))
		return false;
	if (job & DATAGRAMS)
		to = mempcpy(to, run->grh, sizeof(run->grh));
	if (job & ATOMICS) {
		struct shm_operands *operands = (struct shm_operands *)(request + 1);

		operands->compare_add =
			eng_atomic((uint64_t *)to, run->opcode, SHM_LOAD(operands->compare_add),
				   SHM_LOAD(operands->swap));
	} else if (job & READS) {
		shm_copy(request + 1, to, run->length);
	} else if (job & REFERS) {
		uint32_t length;
		const void *from = shm_follow_reference(rx, request + 1, &length);

		if (!from || length != run->length || shm_requester_closed(rx))
			return false;
		shm_copy(to, from, length);
		if (shm_requester_closed(rx))
			return false;
	} else {
		shm_copy(to, request + 1, run->length);
	}
	/* A later request sees, and lands after, this one. */
	if (job & ONE_SIDED)
		__atomic_thread_fence(__ATOMIC_ACQ_REL);
	return true;
}

static __rte_always_inline uint32_t
take_run(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved, const enum job job)
{
	const struct shm_end end = {.ring = rx->end.ring, .mask = rx->end.mask};
	struct eng_qp *qp = rx->end.conn->qp;
	const struct rnic_recv_wr *recv = eng_rq_entry(qp->rq, qp->rq->taken);
	struct rnic_wc *wc = qp->conf.recv_cq->direct;
	const uint32_t form = SHM_FORM(header), size = shm_request_size(0, SHM_PAYLOAD(form));
	uint32_t position = rx->end.position, count = 0;
	struct shm_request *request = (void *)(shm_record_at(&end, position) + 1);
	struct run run = {SHM_PAYLOAD(form), SHM_LOAD(request->key), SHM_KIND(form) - SHM_REQUEST};
	uint64_t last = 0;

	if (job & ATOMICS)
		run.length = sizeof(uint64_t);
	if (job & REFERS && (run.length = SHM_LOAD(request->total)) > SHM_MAX_RUN_REFERENCE)
		return 0;
	if (job & REFERS)
		most = RTE_MIN(most, SHM_TURN_BYTES / SHM_MAX_RUN_REFERENCE);
	if (job & COMPLETES) {
		most = RTE_MIN(most, shm_plain_receives(qp));
		run.wc = shm_rx_completion(rx, run.opcode, run.length);
	}
	if (most == 0 || !(job & ONE_SIDED ? begin_one_sided_run(&run, qp, request)
					   : begin_send_run(&run, rx, recv, job)))
		return 0;
	shm_prefetch_batch(&end, position, header);
	while ((!count || (uint32_t)header == form) && place(rx, &run, request, recv, job)) {
		if (job & COMPLETES) {
			/* By members: a copy of `run.wc` would stall on the stores that made it. */
			*wc++ = (struct rnic_wc){
				.id = recv++->id,
				.qp_num = run.wc.qp_num,
				.opcode = run.wc.opcode,
				.flags = run.wc.flags,
				.length = run.wc.length,
				.imm = run.wc.flags & RNIC_WC_IMM ? SHM_LOAD(request->imm) : 0,
				.src_qp_num = run.wc.src_qp_num,
				.src_lid = run.wc.src_lid,
			};
		}
		last = header;
		position += size;
		if (++count == most)
			break;
		header = shm_load_header(&end, position);
		request = (void *)(shm_record_at(&end, position) + 1);
	}
	if (count == 0)
		return 0;
	if (job & COMPLETES) {
		qp->conf.recv_cq->direct = wc;
		qp->rq->taken += count;
	}
	if (job & (READS | ATOMICS))
		rx->end.conn->worker->streamed = true;
	if (job & ONE_SIDED)
		shm_offer(&rx->end, run.key);
	rx->end.conn->heard = SHM_HEARD(last);
	rx->end.position = position;
	*moved += count * run.length;
	return count;
}

/* SENDs and WRITEs on a connected QP. `refers` is REFERS or 0. */
static __rte_always_inline uint32_t
take_messages(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved,
	      const enum job refers)
{
	switch (SHM_KIND(header) - SHM_REQUEST) {
	case RNIC_OP_SEND:
	case RNIC_OP_SEND_IMM:
		return take_run(rx, header, most, moved, refers | COMPLETES);
	case RNIC_OP_WRITE:
		return take_run(rx, header, most, moved, refers | WRITES);
	case RNIC_OP_WRITE_IMM:
		return take_run(rx, header, most, moved, refers | WRITES | COMPLETES);
	default:
		return 0;
	}
}

static __rte_always_inline uint32_t
choose_loop(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved)
{
	const struct eng_qp *qp = rx->end.conn->qp;
	uint32_t opcode = SHM_KIND(header) - SHM_REQUEST, length = SHM_PAYLOAD(header);
	uint8_t flags = SHM_FLAGS(SHM_FORM(header));

	if (flags == SHM_BY_REFERENCE && length == sizeof(struct shm_reference) &&
	    qp->conf.type == RNIC_QP_RC)
		return take_messages(rx, header, most, moved, REFERS);
	if (flags || length > SHM_MAX_SHORT || opcode > RNIC_OP_FETCH_ADD)
		return 0;
	if (qp->conf.type == RNIC_QP_UD)
		return opcode == RNIC_OP_SEND || opcode == RNIC_OP_SEND_IMM
			       ? take_run(rx, header, most, moved, COMPLETES | DATAGRAMS)
			       : 0;
	if (!eng_op_fetches(opcode))
		return take_messages(rx, header, most, moved, 0);
	if (qp->conf.type != RNIC_QP_RC || qp->responder_depth == 0)
		return 0;
	if (opcode == RNIC_OP_READ)
		return take_run(rx, header, most, moved, READS);
	return length == sizeof(struct shm_operands) ? take_run(rx, header, most, moved, ATOMICS)
						     : 0;
}

uint32_t
shm_rx_take_requests(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved)
{
	uint32_t count = choose_loop(rx, header, most, moved);

	if (count == 0)
		return 0;
	rx->finished += count;
	rx->offset = 0;
	if (unlikely(rx->stalled))
		shm_rx_set_stalled(rx, false);
	return count;
}
