/* SPDX-License-Identifier: BSD-3-Clause
 * A CQ's ring, and the QPs that wait for room in it.
 */

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/log.h"
#include "core.h"

int
eng_cq_init(struct eng_cq *cq, uint32_t depth)
{
	uint32_t size = rte_align32pow2(RTE_MAX(depth, 1U));

	*cq = (struct eng_cq){.depth = depth, .mask = size - 1};
	TAILQ_INIT(&cq->waiters);
	cq->ring = eng_alloc_lines(size * sizeof(*cq->ring));
	return cq->ring ? 0 : RNIC_FAIL(ENOMEM, "out of memory for a CQ of depth %u", depth);
}

void
eng_cq_fini(struct eng_cq *cq)
{
	free(cq->ring);
	cq->ring = NULL;
}

void
eng_cq_push_ring(struct eng_cq *cq, struct eng_qp *qp, const struct rnic_wc *wc)
{
	if (cq->deliver) {
		cq->deliver(cq, qp, wc);
	} else {
		struct rnic_wc *slot = &cq->ring[cq->tail++ & cq->mask];

		*slot = *wc;
		slot->flags = wc->flags & (RNIC_WC_GRH | RNIC_WC_IMM);
	}
	if (likely(cq->armed == ENG_ARM_NONE))
		return;
	if (cq->armed == ENG_ARM_ANY || wc->status || wc->flags & ENG_WC_SOLICITED) {
		__atomic_store_n(&cq->armed, ENG_ARM_NONE, __ATOMIC_RELAXED);
		cq->wake(cq);
	}
}

static void
serve_waiters(struct eng_cq *cq)
{
	struct eng_wait *wait;

	while (eng_cq_has_room(cq) && (wait = TAILQ_FIRST(&cq->waiters))) {
		struct eng_qp *qp = wait->qp;

		eng_wait_leave(wait);
		if (wait == &qp->send_room)
			eng_sq_retire(qp);
		else
			eng_recv_retire(qp);
		if (qp->state == ENG_QP_RUNNING)
			eng_qp_schedule(qp);
	}
}

uint16_t
eng_cq_poll(struct eng_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	uint16_t got = 0;

	while (got < n && cq->head != cq->tail) {
		uint32_t head = cq->head, count = RTE_MIN(cq->tail - head, (uint32_t)(n - got));

		for (uint32_t i = 0; i < count; i++)
			wc[got + i] = cq->ring[(head + i) & cq->mask];
		cq->head = head + count;
		got += count;
		if (unlikely(!TAILQ_EMPTY(&cq->waiters)))
			serve_waiters(cq);
	}
	return got;
}

void
eng_cq_purge(struct eng_cq *cq, uint32_t qp_num)
{
	uint32_t kept = cq->head;

	for (uint32_t i = cq->head; i != cq->tail; i++)
		if (cq->ring[i & cq->mask].qp_num != qp_num)
			cq->ring[kept++ & cq->mask] = cq->ring[i & cq->mask];
	cq->tail = kept;
	serve_waiters(cq);
}
