/* SPDX-License-Identifier: BSD-3-Clause
 * Completion queues, and the backlog through which a QP is drained.
 */

#include <stdlib.h>

#include "verbs.h"

static void
free_arrays(struct verbs_cq *cq)
{
	free(cq->polled);
	free(cq->backlog);
}

int
verbs_cq_create(struct rnic_cq *base)
{
	struct verbs_dev *dev = VERBS_DEV(base->dev);
	struct verbs_cq *cq = VERBS_CQ(base);
	int error = ENOMEM;

	/* Pages of these are committed only as far as they are used. */
	cq->polled = calloc(RTE_MIN(base->depth, (uint32_t)UINT16_MAX), sizeof(*cq->polled));
	cq->backlog = calloc(base->depth, sizeof(*cq->backlog));
	if (cq->polled && cq->backlog) {
		cq->cq = ibv_create_cq(dev->context, (int)base->depth, cq, dev->wakeups, 0);
		error = errno;
	}
	if (!cq->cq) {
		free_arrays(cq);
		return verbs_fail(base->dev, error, "make a CQ");
	}
	base->poll = verbs_poll;
	return 0;
}

void
verbs_cq_destroy(struct rnic_cq *base)
{
	struct verbs_cq *cq = VERBS_CQ(base);

	cq->cq->cq_context = NULL;
	verbs_dispose(VERBS_DEV(base->dev), VERBS_OBJECT_CQ, cq->cq);
	free_arrays(cq);
}

int
verbs_cq_arm(struct rnic_cq *base, bool solicited_only)
{
	struct verbs_cq *cq = VERBS_CQ(base);
	int error;

	/* Release: whoever wakes the CQ must see its descriptor. */
	__atomic_store_n(&cq->armed, true, __ATOMIC_RELEASE);
	error = ibv_req_notify_cq(cq->cq, solicited_only);
	return error ? verbs_fail(base->dev, error, "arm a CQ") : 0;
}

void
verbs_cq_wake(struct verbs_cq *cq)
{
	if (__atomic_exchange_n(&cq->armed, false, __ATOMIC_ACQUIRE))
		rnic_report_cq_wakeup(&cq->base);
}

/* Each entry holds a slot for which the CQ has room, so a backlog that starts at 0 always fits. */
static void
open_backlog(struct verbs_cq *cq)
{
	cq->backlog_end -= cq->backlog_first;
	memmove(cq->backlog, cq->backlog + cq->backlog_first,
		cq->backlog_end * sizeof(*cq->backlog));
	cq->backlog_first = 0;
	rnic_cq_set_poll(&cq->base, verbs_poll_backlog);
}

void
verbs_cq_absorb(struct verbs_cq *cq)
{
	open_backlog(cq);
	for (int got = 1; got > 0 && cq->backlog_end < cq->base.depth; cq->backlog_end += got)
		got = verbs_cq_poll_device(cq, (int)(cq->base.depth - cq->backlog_end),
					   cq->backlog + cq->backlog_end);
}

void
verbs_cq_flush_queue(struct verbs_cq *cq, const struct verbs_queue *queue)
{
	const struct verbs_slot *slot = queue->done;

	open_backlog(cq);
	for (uint32_t i = 0; i < cq->backlog_end; i++)
		if (verbs_slot_of(&cq->backlog[i])->queue == queue)
			slot = verbs_slot_of(&cq->backlog[i]);
	while ((slot = verbs_queue_after(queue, slot)) != queue->head &&
	       cq->backlog_end < cq->base.depth)
		cq->backlog[cq->backlog_end++] = (struct ibv_wc){
			(uintptr_t)slot, IBV_WC_WR_FLUSH_ERR, .qp_num = queue->qp->base.num};
	if (cq->backlog_end > 0)
		verbs_cq_wake(cq);
}

void
verbs_cq_discard(struct verbs_cq *cq, const struct verbs_qp *qp)
{
	uint32_t kept = 0;

	verbs_cq_absorb(cq);
	for (uint32_t i = 0; i < cq->backlog_end; i++) {
		struct verbs_slot *slot = verbs_slot_of(&cq->backlog[i]);
		bool shared = slot->label.kind == VERBS_SHARED_RECEIVE;

		if (shared ? cq->backlog[i].qp_num != qp->base.num : slot->queue->qp != qp)
			cq->backlog[kept++] = cq->backlog[i];
		else if (shared)
			verbs_srq_retire(slot);
	}
	cq->backlog_end = kept;
}
