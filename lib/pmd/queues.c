/* SPDX-License-Identifier: BSD-3-Clause */

#include "queues.h"
#include "device.h"

#include <stdlib.h>

#include <rte_bitops.h>

/* A blame in one word, so that setting it is atomic. No failure has status 0. */
union blame {
	uint64_t word;
	struct {
		uint16_t index;
		uint16_t vendor_error;
		uint32_t status;
	};
};

static rnic_poll_burst_fn poll_and_flush;

int
rnic_qp_table_init(struct rnic_qp_table *table, uint32_t first, uint32_t count)
{
	table->slots = calloc(count, sizeof(*table->slots));
	if (!table->slots)
		return RNIC_FAIL(ENOMEM, "no memory for a table of %u QPs", count);
	table->first = first;
	table->count = count;
	return 0;
}

void
rnic_qp_table_fini(struct rnic_qp_table *table)
{
	free(table->slots);
	*table = (struct rnic_qp_table){0};
}

void
rnic_hw_cq_init(struct rnic_hw_cq *cq, rnic_poll_burst_fn *card_poll, rnic_purge_fn *purge,
		uint32_t ring_entries)
{
	cq->cq.poll = card_poll;
	cq->card_poll = card_poll;
	cq->ring_entries = ring_entries;
	cq->purge = purge;
	cq->purge_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	TAILQ_INIT(&cq->flushing);
}

static struct rnic_hw_cq *
hw_cq(struct rnic_cq *cq)
{
	return container_of(cq, struct rnic_hw_cq, cq);
}

/* The most completions that the card's poll gives for the CQEs that are in the ring now. */
static uint32_t
completions_in_ring(const struct rnic_hw_cq *cq)
{
	return cq->ring_entries + cq->cq.depth;
}

static bool
is_stale(const struct rnic_hw_cq *cq)
{
	/* Acquire: with set_stale(), so that the ring is seen as a purge has left it. */
	return __atomic_load_n(&cq->stale, __ATOMIC_ACQUIRE) != 0;
}

static void
set_stale(struct rnic_hw_cq *cq, uint32_t stale)
{
	__atomic_store_n(&cq->stale, stale, __ATOMIC_RELEASE);
}

bool
rnic_hw_cqe_is_stale(const struct rnic_hw_cq *cq, uint32_t num)
{
	const struct rnic_hw_dev *dev = container_of(cq->cq.dev, struct rnic_hw_dev, dev);
	const struct rnic_qp_slot *slot = rnic_qp_table_slot(&dev->qp_table, num);

	return is_stale(cq) && slot && __atomic_load_n(&slot->retired, __ATOMIC_RELAXED) &&
	       !rnic_qp_table_find(&dev->qp_table, num, RNIC_SIDE_SEND, cq) &&
	       !rnic_qp_table_find(&dev->qp_table, num, RNIC_SIDE_RECV, cq);
}

/* By the owner, or with `dev->lock`, which keeps the owner from making more CQEs stale. */
static void
purge_stale(struct rnic_hw_cq *cq)
{
	if (!is_stale(cq))
		return;
	pthread_mutex_lock(&cq->purge_lock);
	if (cq->stale)
		cq->purge(cq);
	set_stale(cq, 0);
	pthread_mutex_unlock(&cq->purge_lock);
}

/* The card's poll, for a ring that another thread may be about to purge. */
static uint16_t
poll_card(struct rnic_hw_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	uint16_t got;

	if (!is_stale(cq))
		return cq->card_poll(&cq->cq, wc, n);
	pthread_mutex_lock(&cq->purge_lock);
	got = cq->card_poll(&cq->cq, wc, n);
	set_stale(cq, got < n || got >= cq->stale ? 0 : cq->stale - got);
	pthread_mutex_unlock(&cq->purge_lock);
	return got;
}

void
rnic_hw_qp_disown_cqes(const struct rnic_qp *qp)
{
	struct rnic_hw_cq *cqs[] = {hw_cq(qp->conf.cq), hw_cq(qp->conf.recv_cq)};

	for (size_t i = 0; i < RTE_DIM(cqs); i++) {
		set_stale(cqs[i], completions_in_ring(cqs[i]));
		rnic_cq_set_poll(&cqs[i]->cq, poll_and_flush);
	}
}

void
rnic_hw_cq_arm(struct rnic_hw_cq *cq)
{
	purge_stale(cq);
	__atomic_store_n(&cq->armed, true, __ATOMIC_RELAXED);
	/* With the fence in rnic_hw_cq_notify(): it sees `armed`, or our next poll sees its work.
	 */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void
rnic_hw_cq_notify(struct rnic_hw_cq *cq)
{
	/* The work that we announce is visible before we look at `armed`. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_exchange_n(&cq->armed, false, __ATOMIC_RELAXED))
		rnic_report_cq_wakeup(&cq->cq);
}

static struct rnic_wq_entry *
init_wq(struct rnic_hw_qp *qp, enum rnic_side side, struct rnic_cq *cq, uint32_t depth)
{
	struct rnic_wq *wq = &qp->wq[side];
	uint32_t size = rte_align32pow2(RTE_MAX(depth, 1U));

	wq->mask = size - 1;
	wq->depth = depth;
	wq->qp = qp;
	wq->cq = hw_cq(cq);
	purge_stale(wq->cq);
	wq->entries = calloc(size, sizeof(*wq->entries));
	return wq->entries;
}

int
rnic_hw_qp_init(struct rnic_hw_qp *qp)
{
	const struct rnic_qp_conf *conf = &qp->qp.conf;

	if (init_wq(qp, RNIC_SIDE_SEND, conf->cq, conf->send_depth) &&
	    init_wq(qp, RNIC_SIDE_RECV, conf->recv_cq, conf->recv_depth))
		return 0;
	free(qp->wq[RNIC_SIDE_SEND].entries);
	qp->wq[RNIC_SIDE_SEND].entries = NULL;
	return RNIC_FAIL(ENOMEM, "no memory for a QP of %u sends and %u receives", conf->send_depth,
			 conf->recv_depth);
}

void
rnic_hw_qp_publish(struct rnic_hw_qp *qp, struct rnic_qp_table *table)
{
	struct rnic_qp_slot *slot = rnic_qp_table_slot(table, qp->qp.num);

	slot->qp = qp;
	for (int side = 0; side < RNIC_SIDES; side++)
		__atomic_store_n(&slot->cq[side], qp->wq[side].cq, __ATOMIC_RELEASE);
}

void
rnic_hw_qp_release(struct rnic_hw_qp *qp)
{
	if (qp->released)
		return;
	qp->released = true;
	for (int side = 0; side < RNIC_SIDES; side++) {
		struct rnic_wq *wq = &qp->wq[side];
		struct rnic_hw_cq *cq = wq->cq;

		wq->next_released = __atomic_load_n(&cq->released, __ATOMIC_RELAXED);
		while (!__atomic_compare_exchange_n(&cq->released, &wq->next_released, wq, true,
						    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
			;
		/* After the push, in the one order that end_flush() also takes part in. */
		__atomic_store_n(&cq->cq.poll, poll_and_flush, __ATOMIC_SEQ_CST);
	}
	for (int side = 0; side < RNIC_SIDES; side++)
		rnic_hw_cq_notify(qp->wq[side].cq);
	rnic_dev_wake(qp->qp.dev);
}

/* Takes over the queues that were released, and keeps their order. */
static void
begin_flush(struct rnic_hw_cq *cq)
{
	/* Acquire: the card's last CQEs for these queues, and their blame, are visible. */
	struct rnic_wq *wq = __atomic_exchange_n(&cq->released, NULL, __ATOMIC_ACQUIRE);
	struct rnic_wq *later = NULL;

	if (wq)
		cq->flush_delay = completions_in_ring(cq);
	for (; wq; later = wq, wq = wq->next_released) {
		if (later)
			TAILQ_INSERT_BEFORE(later, wq, link);
		else
			TAILQ_INSERT_TAIL(&cq->flushing, wq, link);
		wq->flushing = true;
	}
}

/*
 * Goes back to the card's own poll, unless CQEs are stale. Returns false if another release has
 * come meanwhile.
 */
static bool
end_flush(struct rnic_hw_cq *cq)
{
	if (!is_stale(cq))
		__atomic_store_n(&cq->cq.poll, cq->card_poll, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&cq->released, __ATOMIC_SEQ_CST))
		return true;
	rnic_cq_set_poll(&cq->cq, poll_and_flush);
	return false;
}

static void
unlink_wq(struct rnic_wq *wq)
{
	if (wq->flushing)
		TAILQ_REMOVE(&wq->cq->flushing, wq, link);
	wq->flushing = false;
}

static uint16_t
flush_wq(struct rnic_wq *wq, struct rnic_wc *wc, uint16_t n)
{
	struct rnic_hw_qp *qp = wq->qp;
	union blame blame = {__atomic_load_n(&wq->blame, __ATOMIC_RELAXED)};
	uint16_t count = RTE_MIN(rnic_wq_outstanding(wq), (uint32_t)n);

	for (uint16_t i = 0; i < count; i++) {
		const struct rnic_wq_entry *entry = rnic_wq_entry(wq, wq->tail + i);
		bool blamed = blame.word && blame.index == (uint16_t)(wq->tail + i);

		wc[i] = (struct rnic_wc){
			.id = entry->id,
			.qp_num = qp->qp.num,
			.status = blamed ? blame.status : RNIC_STATUS_FLUSHED,
			.opcode = wq == &qp->wq[RNIC_SIDE_SEND] ? entry->opcode : RNIC_OP_RECV,
			.vendor_error = blamed ? blame.vendor_error : 0,
		};
	}
	rnic_wq_set_tail(wq, wq->tail + count);
	__atomic_store_n(&qp->failed, qp->failed + count, __ATOMIC_RELAXED);
	if (rnic_wq_outstanding(wq) == 0)
		unlink_wq(wq);
	return count;
}

/*
 * The card's own completions of a released queue come first. They are all out once its ring has
 * been empty, or once as many have come as it can hold, so busy QPs cannot put a flush off.
 */
static uint16_t
poll_and_flush(struct rnic_cq *base, struct rnic_wc *wc, uint16_t n)
{
	struct rnic_hw_cq *cq = hw_cq(base);
	uint16_t count = 0;

	while (count < n) {
		if (TAILQ_EMPTY(&cq->flushing)) {
			if (end_flush(cq))
				return count + poll_card(cq, wc + count, n - count);
			begin_flush(cq);
		} else if (cq->flush_delay) {
			uint16_t want = RTE_MIN((uint32_t)(n - count), cq->flush_delay);
			uint16_t got = poll_card(cq, wc + count, want);

			cq->flush_delay = got < want ? 0 : cq->flush_delay - got;
			count += got;
		} else {
			count += flush_wq(TAILQ_FIRST(&cq->flushing), wc + count, n - count);
		}
	}
	return count;
}

void
rnic_hw_qp_fini(struct rnic_hw_qp *qp, struct rnic_qp_table *table)
{
	struct rnic_qp_slot *slot = rnic_qp_table_slot(table, qp->qp.num);

	rnic_hw_qp_forget_fault(qp);
	if (slot && slot->qp == qp) {
		for (int side = 0; side < RNIC_SIDES; side++)
			__atomic_store_n(&slot->cq[side], NULL, __ATOMIC_RELAXED);
		slot->qp = NULL;
		__atomic_store_n(&slot->retired, true, __ATOMIC_RELAXED);
	}
	for (int side = 0; side < RNIC_SIDES; side++) {
		struct rnic_wq *wq = &qp->wq[side];

		if (qp->released) {
			begin_flush(wq->cq);
			unlink_wq(wq);
		}
		free(wq->entries);
		wq->entries = NULL;
	}
}

void
rnic_hw_qp_stats(struct rnic_qp *qp, struct rnic_qp_stats *stats)
{
	const struct rnic_hw_qp *hw = container_of(qp, struct rnic_hw_qp, qp);
	const struct rnic_wq *sq = &hw->wq[RNIC_SIDE_SEND];
	const struct rnic_wq *rq = &hw->wq[RNIC_SIDE_RECV];

	stats->sends_done = __atomic_load_n(&sq->tail, __ATOMIC_RELAXED);
	stats->recvs_done = __atomic_load_n(&rq->tail, __ATOMIC_RELAXED);
	/* Another thread may see the two counts of a queue out of step. */
	stats->sends_posted = __atomic_load_n(&sq->head, __ATOMIC_RELAXED);
	stats->sends_posted = RTE_MAX(stats->sends_posted, stats->sends_done);
	stats->recvs_posted = __atomic_load_n(&rq->head, __ATOMIC_RELAXED);
	stats->recvs_posted = RTE_MAX(stats->recvs_posted, stats->recvs_done);
	stats->failed = __atomic_load_n(&hw->failed, __ATOMIC_RELAXED);
}

void
rnic_wq_blame(struct rnic_wq *wq, uint16_t index, enum rnic_status status, uint16_t vendor_error)
{
	union blame blame = {.index = index, .vendor_error = vendor_error, .status = status};
	uint64_t none = 0;

	__atomic_compare_exchange_n(&wq->blame, &none, blame.word, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
}
