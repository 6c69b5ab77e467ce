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
	cq->backlog = calloc(verbs_backlog_room(cq), sizeof(*cq->backlog));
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
	/* Acquire: pairs with verbs_cq_arm(). */
	if (__atomic_exchange_n(&cq->armed, false, __ATOMIC_ACQUIRE))
		rnic_report_cq_wakeup(&cq->base);
}

static struct ibv_wc *
entry_of(const struct verbs_cq *cq, const struct verbs_slot *slot)
{
	uint32_t index = slot->backlog_index;

	if (index < cq->backlog_first || index >= cq->backlog_end)
		return NULL;
	return verbs_slot_of(&cq->backlog[index]) == slot ? &cq->backlog[index] : NULL;
}

static void
put_last(struct verbs_cq *cq, const struct ibv_wc *wc)
{
	verbs_slot_of(wc)->backlog_index = cq->backlog_end;
	cq->backlog[cq->backlog_end++] = *wc;
}

static void
compact(struct verbs_cq *cq)
{
	const struct ibv_wc *wc = cq->backlog + cq->backlog_first;
	const struct ibv_wc *end = cq->backlog + cq->backlog_end;

	cq->backlog_first = cq->backlog_end = 0;
	for (; wc < end; wc++)
		if (verbs_slot_of(wc))
			put_last(cq, wc);
}

/* A slot gets one entry at most: a device may yet flush what a drain already has. */
static void
add_to_backlog(struct verbs_cq *cq, const struct ibv_wc *wc)
{
	if (entry_of(cq, verbs_slot_of(wc)))
		return;
	if (cq->backlog_first == cq->backlog_end || cq->backlog_end == verbs_backlog_room(cq))
		compact(cq);
	put_last(cq, wc);
	rnic_cq_set_poll(&cq->base, verbs_poll_backlog);
}

void
verbs_cq_absorb(struct verbs_cq *cq)
{
	int got = 1;

	for (size_t taken = 0; got > 0 && taken < verbs_backlog_room(cq); taken += got) {
		got = verbs_cq_poll_device(cq, UINT16_MAX, cq->polled);
		for (int i = 0; i < got; i++)
			add_to_backlog(cq, &cq->polled[i]);
	}
}

void
verbs_cq_flush_queue(struct verbs_cq *cq, const struct verbs_queue *queue)
{
	const struct verbs_slot *slot = queue->done, *completed = slot;

	while ((slot = verbs_queue_after(queue, slot)) != queue->head)
		if (entry_of(cq, slot))
			completed = slot;
	for (slot = completed; (slot = verbs_queue_after(queue, slot)) != queue->head;)
		add_to_backlog(cq, &(struct ibv_wc){(uintptr_t)slot, IBV_WC_WR_FLUSH_ERR,
						    .qp_num = queue->qp->base.num});
	if (cq->backlog_first < cq->backlog_end)
		verbs_cq_wake(cq);
}

/* Every slot, since a late flush may name one that was given back. */
static void
discard_queue(const struct verbs_cq *cq, const struct verbs_queue *queue)
{
	const struct verbs_slot *slot = queue->head;

	do {
		struct ibv_wc *entry = entry_of(cq, slot);

		if (entry)
			entry->wr_id = 0;
	} while ((slot = verbs_queue_after(queue, slot)) != queue->head);
}

static void
discard_shared_receives(const struct verbs_cq *cq, uint32_t qp_num)
{
	for (uint32_t i = cq->backlog_first; i < cq->backlog_end; i++) {
		struct ibv_wc *entry = &cq->backlog[i];
		struct verbs_slot *slot = verbs_slot_of(entry);

		if (slot && entry->qp_num == qp_num && slot->label.kind == VERBS_SHARED_RECEIVE) {
			verbs_srq_retire(slot);
			entry->wr_id = 0;
		}
	}
}

void
verbs_cq_discard(struct verbs_cq *cq, const struct verbs_qp *qp)
{
	verbs_cq_absorb(cq);
	discard_queue(cq, &qp->sends);
	discard_queue(cq, &qp->receives);
	if (qp->base.conf.srq)
		discard_shared_receives(cq, qp->base.num);
}
