/* SPDX-License-Identifier: BSD-3-Clause
 * The inline pieces of a CQ.
 *
 * A poll is eng_cq_open(), the link's progress, then eng_cq_close(). In between, completions go
 * straight to the caller's array. A link's own loop may fill `direct` up to `direct_end` and
 * advance it. That window is empty outside a poll and while the CQ is armed; eng_cq_push() works
 * at all times.
 */

#ifndef RNIC_ENGINE_CQ_H
#define RNIC_ENGINE_CQ_H

#include <rte_branch_prediction.h>

#include "engine.h"

void eng_cq_push_ring(struct eng_cq *cq, struct eng_qp *qp, const struct rnic_wc *wc);

static inline uint32_t
eng_cq_window(const struct eng_cq *cq)
{
	return (uint32_t)(cq->direct_end - cq->direct);
}

static inline bool
eng_cq_has_room(const struct eng_cq *cq)
{
	return cq->direct != cq->direct_end || cq->tail - cq->head < cq->depth || cq->deliver;
}

/* Whether a poll is under way and its array is full, so that the link may stop early. */
static inline bool
eng_cq_satisfied(const struct eng_cq *cq)
{
	return cq->direct && cq->direct == cq->direct_end;
}

/* The CQ must have room. `wc->flags` may hold ENG_WC_SOLICITED. */
static inline void
eng_cq_push(struct eng_cq *cq, struct eng_qp *qp, const struct rnic_wc *wc)
{
	if (likely(cq->direct != cq->direct_end)) {
		struct rnic_wc *slot = cq->direct++;

		*slot = *wc;
		slot->flags = wc->flags & (RNIC_WC_GRH | RNIC_WC_IMM);
	} else {
		eng_cq_push_ring(cq, qp, wc);
	}
}

/* Not for an armed CQ, whose completions must pass through the ring to wake it. */
static inline void
eng_cq_open(struct eng_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	uint16_t got = 0;

	/* QPs wait only on a full ring, and the array has room only once the ring is empty. */
	if (cq->head != cq->tail)
		got = eng_cq_poll(cq, wc, n);
	cq->direct = wc + got;
	cq->direct_end = wc + n;
}

/* Returns how many completions `wc` now holds. */
static inline uint16_t
eng_cq_close(struct eng_cq *cq, const struct rnic_wc *wc)
{
	uint16_t got = (uint16_t)(cq->direct - wc);

	cq->direct = cq->direct_end = NULL;
	return got;
}

#endif
