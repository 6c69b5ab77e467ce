/* SPDX-License-Identifier: BSD-3-Clause
 * What every hardware PMD keeps beside its card's rings: a record of each outstanding request, the
 * table that leads from a CQE to its QP, and the flush of a closed QP.
 *
 * A QP ends in three steps. It is reported closed, and refuses bursts. The control path releases
 * it once the card has let go of its buffers. The owner's next polls then give the completions
 * that the card still wrote, and flush the rest. The poll function is swapped for that last step,
 * so the ordinary one tests for none of this.
 *
 * A destroyed QP's CQEs stay in the ring, where polls pass over them, so that destroying many QPs
 * does not read the ring once for each. They are purged before a new QP takes their room or number.
 */

#ifndef RNIC_PMD_QUEUES_H
#define RNIC_PMD_QUEUES_H

#include <pthread.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "rnic_driver.h"

enum rnic_side {
	RNIC_SIDE_RECV,
	RNIC_SIDE_SEND,
	RNIC_SIDES,
};

/* A posted request. */
struct rnic_wq_entry {
	uint64_t id;
	uint8_t opcode;  /* enum rnic_opcode; not kept for receives */
	uint8_t flags;   /* enum rnic_wr_flag in the low four bits; the rest are the driver's */
	uint16_t span;   /* the driver's */
	uint32_t length; /* of a receive, a READ or an atomic */
};

/* A send or receive queue. It is the owner's, but any thread may read `head` and `tail`. */
struct rnic_wq {
	struct rnic_wq_entry *entries;
	uint64_t head; /* requests ever posted */
	uint64_t tail; /* and completed */
	uint32_t mask;
	uint32_t depth;

	struct rnic_hw_qp *qp;
	struct rnic_hw_cq *cq;
	uint64_t blame; /* which request failed and how; see rnic_wq_blame() */
	struct rnic_wq *next_released;
	TAILQ_ENTRY(rnic_wq) link;
	bool flushing; /* `link` is in use */
};

struct rnic_hw_qp {
	struct rnic_qp qp;
	struct rnic_wq wq[RNIC_SIDES];
	uint64_t failed; /* completions that were no success */
	bool released;   /* needs `dev->lock` */
	bool faulted;    /* `fault_link` is in use; see rnic_hw_qp_abort_later() */
	TAILQ_ENTRY(rnic_hw_qp) fault_link;
};

/* Takes the CQEs of destroyed QPs out of the ring, and gives the card their room. */
typedef void rnic_purge_fn(struct rnic_hw_cq *cq);

struct rnic_hw_cq {
	struct rnic_cq cq;
	rnic_poll_burst_fn *card_poll;
	uint32_t ring_entries;
	bool armed;
	struct rnic_wq *released; /* a stack, from the control path to the owner */
	TAILQ_HEAD(, rnic_wq) flushing;
	uint32_t flush_delay; /* completions of the card's that may be older than `flushing` */

	/* The same for the CQEs of destroyed QPs. While there are any, the ring needs `purge_lock`.
	 */
	uint32_t stale;
	pthread_mutex_t purge_lock;
	rnic_purge_fn *purge;
};

/*
 * A device's QPs by number. An entry names the QP's CQs, so that a poll can refuse a CQE that
 * names another thread's QP without touching that QP.
 */
struct rnic_qp_table {
	struct rnic_qp_slot {
		struct rnic_hw_cq *cq[RNIC_SIDES];
		struct rnic_hw_qp *qp;
		bool retired; /* a QP with this number has been destroyed */
	} * slots;
	uint32_t first, count;
};

int rnic_qp_table_init(struct rnic_qp_table *table, uint32_t first, uint32_t count);
void rnic_qp_table_fini(struct rnic_qp_table *table);

/* NULL if `num` is out of range. */
static inline struct rnic_qp_slot *
rnic_qp_table_slot(const struct rnic_qp_table *table, uint32_t num)
{
	uint32_t index = num - table->first;

	return likely(index < table->count) ? &table->slots[index] : NULL;
}

/* For a poll: the QP `num`, if that side of it completes on `cq`. */
static inline struct rnic_hw_qp *
rnic_qp_table_find(const struct rnic_qp_table *table, uint32_t num, enum rnic_side side,
		   const struct rnic_hw_cq *cq)
{
	uint32_t index = num - table->first;
	const struct rnic_qp_slot *slot;

	if (unlikely(index >= table->count))
		return NULL;
	slot = &table->slots[index];
	/* Acquire: pairs with rnic_hw_qp_publish(), which another thread may just have called. */
	if (unlikely(__atomic_load_n(&slot->cq[side], __ATOMIC_ACQUIRE) != cq))
		return NULL;
	if (!slot->qp)
		__builtin_unreachable(); /* spares the caller a test */
	return slot->qp;
}

/* `card_poll` returns fewer than it was asked for only when the card's ring is empty. */
void rnic_hw_cq_init(struct rnic_hw_cq *cq, rnic_poll_burst_fn *card_poll, rnic_purge_fn *purge,
		     uint32_t ring_entries);
/* For a poll or a purge: whether a destroyed QP can have left a CQE that names `num`. */
bool rnic_hw_cqe_is_stale(const struct rnic_hw_cq *cq, uint32_t num);
/* The first step of arming; the driver then arms the card. */
void rnic_hw_cq_arm(struct rnic_hw_cq *cq);
/* Wakes the owner if it has armed the CQ. Any thread may call it. */
void rnic_hw_cq_notify(struct rnic_hw_cq *cq);

/* Makes the records for the depths in `qp->qp.conf`: less than 32 bytes for each request. */
int rnic_hw_qp_init(struct rnic_hw_qp *qp);
/* Lets polls find the QP by `qp->qp.num`. Everything that they read must be ready. */
void rnic_hw_qp_publish(struct rnic_hw_qp *qp, struct rnic_qp_table *table);
/* Needs `dev->lock`. The QP is reported closed, and the card is done with it. Repeats are free. */
void rnic_hw_qp_release(struct rnic_hw_qp *qp);
/* By the owner, with `dev->lock`, just before rnic_hw_qp_fini(): makes the QP's CQEs stale. */
void rnic_hw_qp_disown_cqes(const struct rnic_qp *qp);
/* By the owner. Undoes init, publish and release, and drops what was not flushed yet. */
void rnic_hw_qp_fini(struct rnic_hw_qp *qp, struct rnic_qp_table *table);
/* For rnic_dev_ops. */
void rnic_hw_qp_stats(struct rnic_qp *qp, struct rnic_qp_stats *stats);

/*
 * Makes the flush give `status` to the request whose position ends in the 16 bits of `index`.
 * Only the first call counts. Any thread may make it, before the QP is released.
 */
void rnic_wq_blame(struct rnic_wq *wq, uint16_t index, enum rnic_status status,
		   uint16_t vendor_error);

static inline struct rnic_wq_entry *
rnic_wq_entry(const struct rnic_wq *wq, uint64_t position)
{
	return &wq->entries[position & wq->mask];
}

static inline uint32_t
rnic_wq_outstanding(const struct rnic_wq *wq)
{
	return (uint32_t)(wq->head - wq->tail);
}

static inline void
rnic_wq_set_head(struct rnic_wq *wq, uint64_t head)
{
	__atomic_store_n(&wq->head, head, __ATOMIC_RELAXED);
}

static inline void
rnic_wq_set_tail(struct rnic_wq *wq, uint64_t tail)
{
	__atomic_store_n(&wq->tail, tail, __ATOMIC_RELAXED);
}

#endif
