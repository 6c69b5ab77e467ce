/* SPDX-License-Identifier: BSD-3-Clause
 * The driver's record of what it has posted.
 *
 * Each slot holds a verbs request, already linked to the next and with the slot's address as its
 * wr_id, and what its completion will need. rnic's buffers, opcodes, flags and
 * statuses have the layout and numbers of verbs', so a burst copies little and no buffer list.
 */

#ifndef RNIC_IBVERBS_QUEUE_H
#define RNIC_IBVERBS_QUEUE_H

#include <infiniband/verbs.h>
#include <rte_common.h>

#include "rnic_driver.h"

enum verbs_slot_kind {
	VERBS_SIGNALED = RNIC_STATUS_OK, /* so that the slot starts as its completion does */
	VERBS_UNSIGNALED,
	VERBS_RECEIVE,
	VERBS_SHARED_RECEIVE,
};

/* The 8 bytes of struct rnic_wc that follow `id`, with the slot's kind in place of the status. */
struct verbs_label {
	uint32_t qp_num;
	uint8_t kind;
	uint8_t opcode;
	uint16_t zero;
};

struct verbs_slot {
	uint64_t id;
	struct verbs_label label;
	struct verbs_queue *queue;
	uint32_t index;
	uint32_t backlog_index; /* where its completion is, if that is in the CQ's backlog */
};

struct verbs_send_slot {
	struct verbs_slot slot;
	struct ibv_send_wr wr;
};

struct verbs_recv_slot {
	struct verbs_slot slot;
	struct ibv_recv_wr wr;
};

/*
 * A ring of `depth + 1` slots. An SRQ's receives complete in any order, so its slots form a stack
 * of free ones instead, and `done` is not used.
 */
struct verbs_queue {
	struct verbs_slot *head; /* the next to fill */
	struct verbs_slot *done; /* the last that was given back */
	uint64_t posted;
	uint32_t depth;
	uint32_t max_sge;
	struct verbs_qp *qp;  /* NULL in an SRQ */
	struct ibv_sge *sges; /* `max_sge` for each slot, for lists that lose their empty buffers */
	void *slots;
	size_t slot_size;
};

/* `kind` is VERBS_SIGNALED for a send queue. */
int verbs_queue_init(struct verbs_queue *queue, uint32_t depth, uint32_t max_sge,
		     enum verbs_slot_kind kind, struct verbs_qp *qp);
/* Does nothing to a zeroed queue. */
void verbs_queue_fini(struct verbs_queue *queue);

/* From any thread. */
void verbs_queue_count(const struct verbs_queue *queue, uint64_t *posted, uint64_t *done);

static inline struct verbs_slot *
verbs_queue_after(const struct verbs_queue *queue, const struct verbs_slot *slot)
{
	return slot->index == queue->depth ? queue->slots : RTE_PTR_ADD(slot, queue->slot_size);
}

/* How many slots lie between the last one done and the one at `index`. */
static inline uint32_t
verbs_queue_distance(const struct verbs_queue *queue, const struct verbs_slot *done, uint32_t index)
{
	return index - done->index - 1 + (index <= done->index ? queue->depth + 1 : 0);
}

static inline uint32_t
verbs_queue_used(const struct verbs_queue *queue)
{
	return verbs_queue_distance(queue, queue->done, queue->head->index);
}

/* Gives back the slot and all before it. */
static inline void
verbs_slot_retire(struct verbs_slot *slot)
{
	/* Release: verbs_queue_count() must then see the posting that came first. */
	__atomic_store_n(&slot->queue->done, slot, __ATOMIC_RELEASE);
}

static inline struct verbs_slot *
verbs_slot_of(const struct ibv_wc *wc)
{
	return (struct verbs_slot *)(uintptr_t)wc->wr_id;
}

#endif
