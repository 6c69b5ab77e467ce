/* SPDX-License-Identifier: BSD-3-Clause
 * Receive queues, a QP's own and shared ones.
 */

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/log.h"
#include "core.h"

int
eng_rq_init(struct eng_rq *rq, uint32_t depth, uint32_t max_sge)
{
	uint32_t size = rte_align32pow2(RTE_MAX(depth, 1U));

	*rq = (struct eng_rq){.mask = size - 1, .depth = depth, .max_sge = RTE_MAX(max_sge, 1U)};
	TAILQ_INIT(&rq->waiters);
	rq->ring = eng_alloc_lines(size * sizeof(*rq->ring));
	if (max_sge > 1)
		rq->lists = eng_alloc_lines(sizeof(*rq->lists) * size * max_sge);
	if (rq->ring && (rq->lists || max_sge <= 1))
		return 0;
	eng_rq_fini(rq);
	return RNIC_FAIL(ENOMEM, "out of memory for a receive queue of depth %u", depth);
}

void
eng_rq_fini(struct eng_rq *rq)
{
	free(rq->ring);
	free(rq->lists);
	rq->ring = NULL;
	rq->lists = NULL;
}

/* Makes the entry independent of the caller's list. Returns false if that is too long. */
static __rte_noinline bool
keep_list(struct eng_rq *rq, struct rnic_recv_wr *entry)
{
	if (entry->list_len > rq->max_sge)
		return false;
	if (entry->list_len == 1) {
		entry->sge = entry->list[0];
		entry->list_len = 0;
	} else {
		entry->list = memcpy(&rq->lists[(entry - rq->ring) * rq->max_sge], entry->list,
				     entry->list_len * sizeof(*entry->list));
	}
	return true;
}

static __rte_noinline void
wake_waiters(struct eng_rq *rq)
{
	struct eng_wait *wait;

	while ((wait = TAILQ_FIRST(&rq->waiters))) {
		eng_wait_leave(wait);
		eng_qp_schedule(wait->qp);
	}
}

uint16_t
eng_srq_post(struct eng_rq *rq, const struct rnic_recv_wr *wr, uint16_t n)
{
	uint32_t room = RTE_MIN((uint32_t)n, rq->depth - eng_rq_count(rq)), taken;
	uint32_t first = (uint32_t)rq->posted, mask = rq->mask;
	struct rnic_recv_wr *ring = rq->ring;

	for (taken = 0; taken < room; taken++) {
		struct rnic_recv_wr *entry = &ring[(first + taken) & mask];

		*entry = wr[taken];
		if (unlikely(wr[taken].list_len) && !keep_list(rq, entry))
			break;
	}
	rq->posted += taken;
	if (unlikely(!TAILQ_EMPTY(&rq->waiters)))
		wake_waiters(rq);
	if (unlikely(taken < n))
		errno = taken < room ? EINVAL : ENOSPC;
	return (uint16_t)taken;
}

uint16_t
eng_rq_post(struct eng_qp *qp, const struct rnic_recv_wr *wr, uint16_t n)
{
	n = eng_srq_post(&qp->own_rq, wr, n);
	if (unlikely(qp->state == ENG_QP_CLOSED)) {
		int error = errno;

		eng_recv_retire(qp);
		errno = error;
	}
	return n;
}

/* A shared queue gives up the entry at once, since other QPs may finish later ones first. */
static void
take_shared(struct eng_qp *qp, struct eng_rq *srq)
{
	if (qp->recv.list_len)
		qp->recv.list = memcpy(qp->recv_list, qp->recv.list,
				       qp->recv.list_len * sizeof(*qp->recv.list));
	srq->taken++;
	if (eng_rq_count(srq) < srq->limit) {
		srq->limit = 0;
		if (qp->eng->ops->srq_limit)
			qp->eng->ops->srq_limit(srq);
	}
}

enum eng_recv_result
eng_recv_begin(struct eng_qp *qp)
{
	struct eng_rq *rq = qp->rq;

	if (qp->receiving)
		return ENG_RECV_OK;
	if (unlikely(qp->holding))
		return ENG_RECV_HELD;
	if (unlikely(eng_rq_count(rq) == 0)) {
		eng_wait_join(&qp->receive, &rq->waiters);
		return ENG_RECV_EMPTY;
	}
	qp->recv = *eng_rq_entry(rq, rq->taken);
	qp->receiving = true;
	if (qp->conf.srq)
		take_shared(qp, rq);
	return ENG_RECV_OK;
}

enum eng_fault
eng_recv_scatter(struct eng_qp *qp, uint32_t offset, const void *from, uint32_t length)
{
	const struct rnic_sge *sges = RNIC_WR_SGES(&qp->recv);
	unsigned int count = RNIC_WR_SGE_COUNT(&qp->recv);

	if ((uint64_t)offset + length > rnic_sges_length(sges, count))
		return ENG_FAULT_TOO_LONG;
	return eng_sges_copy(qp, sges, count, offset, (void *)(uintptr_t)from, length,
			     RNIC_ACCESS_LOCAL_WRITE);
}

void
eng_recv_finish(struct eng_qp *qp, struct rnic_wc *wc)
{
	struct eng_cq *cq = qp->conf.recv_cq;

	wc->id = qp->recv.id;
	wc->qp_num = qp->conf.num;
	qp->receiving = false;
	qp->own_rq.taken += !qp->conf.srq;
	qp->failed += wc->status != RNIC_STATUS_OK;
	if (likely(eng_cq_has_room(cq))) {
		eng_cq_push(cq, qp, wc);
	} else {
		qp->held = *wc;
		qp->holding = true;
		eng_wait_join(&qp->recv_room, &cq->waiters);
	}
}

void
eng_recv_fail_too_long(struct eng_qp *qp)
{
	eng_recv_finish(qp, &(struct rnic_wc){.status = RNIC_STATUS_LOCAL_LENGTH,
					      .opcode = RNIC_OP_RECV,
					      .vendor_error = ENG_FAULT_TOO_LONG});
}

void
eng_recv_retire(struct eng_qp *qp)
{
	struct eng_cq *cq = qp->conf.recv_cq;

	if (qp->holding && eng_cq_has_room(cq)) {
		qp->holding = false;
		eng_wait_leave(&qp->recv_room);
		eng_cq_push(cq, qp, &qp->held);
	}
	if (qp->state != ENG_QP_CLOSED)
		return;
	while ((qp->receiving || eng_rq_count(&qp->own_rq)) && eng_recv_begin(qp) == ENG_RECV_OK)
		eng_recv_finish(qp, &(struct rnic_wc){.status = RNIC_STATUS_FLUSHED,
						      .opcode = RNIC_OP_RECV});
}
