/* SPDX-License-Identifier: BSD-3-Clause
 * The data path: the rings of QPs and CQs, as their owner sees them. It knows nothing of the
 * firmware, so it also runs on rings and doorbells that are plain memory.
 *
 * Request n of a queue has WQE n and record n, both modulo the same power of two. The card writes a
 * CQE for a send only if asked to, and that CQE stands for the silent sends before it too. A
 * record's `span` is how many those are, or MTHCA_SILENT if the request is silent itself.
 */

#ifndef MTHCA_DATAPATH_H
#define MTHCA_DATAPATH_H

#include <rte_bitops.h>

#include "hw/events.h"
#include "hw/regs.h"
#include "hw/wqe.h"
#include "pmd/device.h"
#include "vfio/vfio.h"

#define MTHCA_SILENT       UINT16_MAX
#define MTHCA_MAX_QP_DEPTH (1U << 15) /* the card counts WQEs in 16 bits */
#define MTHCA_MAX_MESSAGE  ((uint32_t)MTHCA_MAX(MTHCA_DATA_LENGTH))
#define MTHCA_MAX_WQE_SIZE ((uint32_t)MTHCA_MAX(MTHCA_NEXT_SIZE) * MTHCA_WQE_UNIT)

/* Eight bytes of host memory in which the card reads how far a queue has got. */
struct mthca_record {
	__be32 counter;
	__be32 queue;
};

/* The page of BAR2 that holds our doorbells. */
struct mthca_uar {
	struct rnic_bar bar;
	uint64_t offset;
};

/* Where a request goes. */
struct mthca_place {
	struct mthca_next_seg *wqe;
	struct rnic_wq_entry *entry;
};

/* An SQ or an RQ. The two share a buffer, and the card names a WQE by its offset in that. */
struct mthca_work_ring {
	struct mthca_place next;
	uint8_t *start, *end;
	size_t stride;
	struct mthca_record *record;
	uint32_t offset; /* of `start` */
	uint32_t shift;  /* log2 of `stride` */
	bool stopped;    /* it has had a failed CQE, so the rest only repeat the flush */
};

struct mthca_queue_pair {
	struct rnic_hw_qp hw;
	struct mthca_work_ring ring[RNIC_SIDES];
	struct mthca_next_seg *last_send; /* takes the link to the next */
	struct mthca_uar uar;
	volatile void *doorbell; /* the SQ's, or NULL if writes travel as messages */
	uint32_t silent;         /* sends since the last that gets a CQE */
	uint32_t max_silent;     /* the send after that many gets a hidden CQE */
};

struct mthca_completion_queue {
	struct rnic_hw_cq hw;
	struct mthca_cqe *ring;
	uint32_t mask;
	uint32_t consumed;
	struct mthca_queue_pair *recent[RNIC_SIDES]; /* the last that was looked up, or NULL */
	struct mthca_record *consumer_record, *arm_record;
	struct mthca_uar uar;
	uint32_t number;
	uint32_t events; /* completion events so far, counted by the control thread */
};

/* The card has address vectors in its WQEs, so a handle is only a ready-made one. */
struct mthca_ah {
	struct rnic_ah ah;
	__be32 av[8];
};

/* sizes.c */
void mthca_describe_queues(struct rnic_dev_info *info, uint32_t max_wqe_size, uint32_t max_sge);
/* After rnic_hw_qp_init(). Sets the rings' `offset` and `shift`; returns their buffer's size. */
size_t mthca_lay_out_rings(struct mthca_queue_pair *qp);
uint32_t mthca_cq_entries(uint32_t depth);

/*
 * post.c: sets the QP's burst functions. `buffer` is zeroed and page-aligned, and the records and
 * UAR are set.
 */
void mthca_qp_start(struct mthca_queue_pair *qp, void *buffer);
/* For QP0, whose SQ must have room. `word` is the WQE's flags and LID. */
void mthca_post_packet(struct mthca_queue_pair *qp, uint64_t word, const struct rnic_sge parts[2]);

/* poll.c: sets the CQ's poll function. The number, the records and the UAR are set. */
void mthca_cq_start(struct mthca_completion_queue *cq, void *ring, uint32_t entries);
int mthca_cq_arm(struct rnic_cq *base, bool solicited_only);
/* By the owner: keeps the CQEs of a QP that is being destroyed from being polled. */
void mthca_qp_stop(const struct mthca_queue_pair *qp);

/*
 * errors.c: for a poll, with a CQE that has failed or that fits no outstanding request. `qp` may be
 * NULL. Returns how many completions that gave, 0 or 1; or -1 if the card is given up for it.
 */
int mthca_take_odd_cqe(struct mthca_completion_queue *cq, struct mthca_queue_pair *qp,
		       const struct mthca_cqe *cqe, struct rnic_wc *wc);

/* dump.c */
void mthca_qp_dump(struct rnic_qp *base, FILE *out);

static inline struct mthca_queue_pair *
mthca_queue_pair(struct rnic_qp *qp)
{
	return container_of(qp, struct mthca_queue_pair, hw.qp);
}

static inline struct mthca_completion_queue *
mthca_completion_queue(struct rnic_cq *cq)
{
	return container_of(cq, struct mthca_completion_queue, hw.cq);
}

static inline struct mthca_next_seg *
mthca_wqe(const struct mthca_queue_pair *qp, enum rnic_side side, uint64_t position)
{
	const struct mthca_work_ring *ring = &qp->ring[side];

	return (void *)(ring->start + ((position & qp->hw.wq[side].mask) << ring->shift));
}

/* How many requests lie between the queue's oldest and the one that the CQE names. */
static inline uint32_t
mthca_cqe_distance(const struct mthca_work_ring *ring, const struct rnic_wq *wq,
		   const struct mthca_cqe *cqe)
{
	return (((be32toh(cqe->wqe) - ring->offset) >> ring->shift) - wq->tail) & wq->mask;
}

static inline bool
mthca_cqe_failed(const struct mthca_cqe *cqe)
{
	return cqe->opcode >= MTHCA_CQE_RECV_ERROR;
}

static inline enum rnic_side
mthca_cqe_side(const struct mthca_cqe *cqe)
{
	bool send = unlikely(mthca_cqe_failed(cqe)) ? cqe->opcode == MTHCA_CQE_SEND_ERROR
						    : cqe->is_send >> 7;

	return send ? RNIC_SIDE_SEND : RNIC_SIDE_RECV;
}

/* Whether the card has written the CQE or EQE at `entry`. */
static inline bool
mthca_entry_is_ours(const void *entry)
{
	if (__atomic_load_n((const uint8_t *)entry + MTHCA_ENTRY_SIZE - 1, __ATOMIC_RELAXED) &
	    MTHCA_OWNER_HW)
		return false;
	/* The rest of the entry, and the data that it announces, are read after its owner. */
	rte_io_rmb();
	return true;
}

/* The card may write the entry again once it has the consumer index too. */
static inline void
mthca_entry_give_back(void *entry)
{
	((uint8_t *)entry)[MTHCA_ENTRY_SIZE - 1] = MTHCA_OWNER_HW;
}

static inline void
mthca_record_set(struct mthca_record *record, uint32_t counter)
{
	/* The card sees the WQEs or the owner bits before the counter that announces them. */
	rte_io_wmb();
	__atomic_store_n(&record->counter, htobe32(counter), __ATOMIC_RELAXED);
}

/* Gives the card back the CQEs before `consumed`. */
static inline void
mthca_cq_consume(struct mthca_completion_queue *cq, uint32_t consumed)
{
	cq->consumed = consumed;
	/* We have read them before the card may overwrite them. */
	rte_io_rmb();
	mthca_record_set(cq->consumer_record, consumed);
}

/* The write follows all earlier stores to memory. */
static inline void
mthca_ring_doorbell(const struct mthca_uar *uar, uint32_t doorbell, uint32_t first, uint32_t second)
{
	rnic_bar_write64(&uar->bar, uar->offset + doorbell,
			 rte_bswap64((uint64_t)first << 32 | second));
}

#endif
