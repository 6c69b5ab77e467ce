/* SPDX-License-Identifier: BSD-3-Clause
 * A CQ's ring, and the QPs that wait for room in it.
 */

#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "base/log.h"
#include "core.h"

#define PURGED UINT8_MAX /* as a status */

int
eng_cq_init(struct eng_cq *cq, uint32_t depth)
{
	uint32_t size = rte_align32pow2(RTE_MAX(depth, 1U));

	*cq = (struct eng_cq){.depth = depth, .mask = size - 1};
	TAILQ_INIT(&cq->waiters);
	cq->ring = eng_alloc_lines(size * (sizeof(*cq->ring) + sizeof(*cq->earlier)));
	if (!cq->ring)
		return RNIC_FAIL(ENOMEM, "out of memory for a CQ of depth %u", depth);
	cq->earlier = (uint32_t *)(cq->ring + size);
	return 0;
}

void
eng_cq_fini(struct eng_cq *cq)
{
	free(cq->ring);
	cq->ring = NULL;
}

static uint32_t *
newest_of(const struct eng_cq *cq, struct eng_qp *qp)
{
	return &qp->newest[cq != qp->conf.send_cq];
}

void
eng_cq_push_ring(struct eng_cq *cq, struct eng_qp *qp, const struct rnic_wc *wc)
{
	if (cq->deliver) {
		cq->deliver(cq, qp, wc);
	} else {
		struct rnic_wc *slot = &cq->ring[cq->tail & cq->mask];

		cq->earlier[cq->tail & cq->mask] = *newest_of(cq, qp);
		*newest_of(cq, qp) = cq->tail++;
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

/* Returns how many of the `count` are left. */
static __rte_noinline uint32_t
drop_purged(struct eng_cq *cq, struct rnic_wc *wc, uint32_t count)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++)
		if (wc[i].status != PURGED)
			wc[kept++] = wc[i];
	cq->purged -= count - kept;
	return kept;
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
		got += unlikely(cq->purged) ? drop_purged(cq, wc + got, count) : count;
		if (unlikely(!TAILQ_EMPTY(&cq->waiters)))
			serve_waiters(cq);
	}
	return got;
}

void
eng_cq_purge(struct eng_cq *cq, struct eng_qp *qp)
{
	uint32_t at = *newest_of(cq, qp), end = cq->tail;

	/* The chain ends at a position that has been polled, or that never was the QP's. */
	while (at - cq->head < end - cq->head) {
		struct rnic_wc *wc = &cq->ring[at & cq->mask];

		if (wc->qp_num != qp->conf.num || wc->status == PURGED)
			break;
		wc->status = PURGED;
		cq->purged++;
		end = at;
		at = cq->earlier[at & cq->mask];
	}
	for (; cq->purged && cq->ring[cq->head & cq->mask].status == PURGED; cq->purged--)
		cq->head++;
	for (; cq->purged && cq->ring[(cq->tail - 1) & cq->mask].status == PURGED; cq->purged--)
		cq->tail--;
	serve_waiters(cq);
}
