/* SPDX-License-Identifier: BSD-3-Clause
 * The responder's burst loop for short records with a struct shm_request: WRITEs, datagrams, and
 * messages with immediate data. It leaves anything else, valid or not, to shm_rx_take().
 */

#include "receive.h"

/* Of WRITEs, which no poll's array limits. */
#define MAX_RUN 256U

/* What a loop does with each record. */
enum job {
	WRITES = 1 << 0,
	COMPLETES = 1 << 1, /* a receive, which gets the bytes unless the job also WRITES */
	DATAGRAMS = 1 << 2,
};

/* What the records of a run, and their receives, have in common. */
struct run {
	uint32_t length, key;
	uint64_t shape;       /* of the receives */
	struct shm_span span; /* where the bytes may go */
	struct rnic_wc wc;
	uint8_t grh[RNIC_GRH_SIZE];
};

static __rte_always_inline bool
begin_write_run(struct run *run, const struct eng_qp *qp, const struct shm_request *first)
{
	const struct rnic_sge target = {(void *)(uintptr_t)SHM_LOAD(first->remote_addr),
					run->length, run->key};

	return qp->remote_access & RNIC_ACCESS_REMOTE_WRITE &&
	       shm_span_find(&run->span, qp, &target, RNIC_ACCESS_REMOTE_WRITE);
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

/* Returns false, having changed nothing, unless the record is a whole message of the run. */
static __rte_always_inline bool
place(const struct run *run, const struct shm_request *request, const struct rnic_recv_wr *recv,
      const enum job job)
{
	uint8_t *to =
		job & WRITES ? (void *)(uintptr_t)SHM_LOAD(request->remote_addr) : recv->sge.addr;

	if (SHM_LOAD(request->key) != run->key || SHM_LOAD(request->total) != run->length ||
	    SHM_LOAD(request->offset) != 0 || !shm_span_holds(run->span, (uintptr_t)to) ||
	    (!(job & WRITES) && (recv->list_len || shm_shape(&recv->sge) != run->shape)))
		return false;
	if (job & DATAGRAMS)
		to = mempcpy(to, run->grh, sizeof(run->grh));
	shm_copy(to, request + 1, run->length);
	/* Release: a later WRITE lands after this one. */
	if (job & WRITES)
		__atomic_thread_fence(__ATOMIC_RELEASE);
	return true;
}

static __rte_always_inline uint32_t
take_run(struct shm_rx *rx, uint64_t header, const enum job job)
{
	const struct shm_end end = {.ring = rx->end.ring, .mask = rx->end.mask};
	struct eng_qp *qp = rx->end.conn->qp;
	const struct rnic_recv_wr *recv = eng_rq_entry(qp->rq, qp->rq->taken);
	struct rnic_wc *wc = qp->conf.recv_cq->direct;
	const uint32_t form = SHM_FORM(header), size = shm_request_size(0, SHM_PAYLOAD(form));
	const uint32_t most = job & COMPLETES ? shm_plain_receives(qp) : MAX_RUN;
	uint32_t position = rx->end.position, count = 0;
	const struct shm_request *request = (void *)(shm_record_at(&end, position) + 1);
	struct run run = {SHM_PAYLOAD(form), SHM_LOAD(request->key)};
	uint64_t last = 0;

	if (job & COMPLETES)
		run.wc = shm_rx_completion(rx, SHM_KIND(form) - SHM_REQUEST, run.length);
	if (most == 0 || !(job & WRITES ? begin_write_run(&run, qp, request)
					: begin_send_run(&run, rx, recv, job)))
		return 0;
	shm_prefetch_batch(&end, position, header);
	while ((!count || (uint32_t)header == form) && place(&run, request, recv, job)) {
		if (job & COMPLETES) {
			*wc = run.wc;
			wc->id = recv++->id;
			wc++->imm = run.wc.flags & RNIC_WC_IMM ? SHM_LOAD(request->imm) : 0;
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
	if (job & WRITES)
		shm_offer(&rx->end, run.key);
	rx->end.conn->heard = SHM_HEARD(last);
	rx->end.position = position;
	return count;
}

uint32_t
shm_rx_take_requests(struct shm_rx *rx, uint64_t header, uint32_t *moved)
{
	uint32_t opcode = SHM_KIND(header) - SHM_REQUEST, length = SHM_PAYLOAD(header), count = 0;
	bool is_send = opcode == RNIC_OP_SEND || opcode == RNIC_OP_SEND_IMM;

	if (length > SHM_MAX_TINY || SHM_FLAGS(SHM_FORM(header)))
		return 0;
	if (rx->end.conn->qp->conf.type == RNIC_QP_UD)
		count = is_send ? take_run(rx, header, COMPLETES | DATAGRAMS) : 0;
	else if (is_send)
		count = take_run(rx, header, COMPLETES);
	else if (opcode == RNIC_OP_WRITE)
		count = take_run(rx, header, WRITES);
	else if (opcode == RNIC_OP_WRITE_IMM)
		count = take_run(rx, header, WRITES | COMPLETES);
	if (count == 0)
		return 0;
	rx->finished += count;
	rx->offset = 0;
	*moved += count * length;
	if (unlikely(rx->stalled))
		shm_rx_set_stalled(rx, false);
	return count;
}
