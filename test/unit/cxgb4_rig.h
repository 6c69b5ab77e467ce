/* SPDX-License-Identifier: BSD-3-Clause
 * The rig "cxgb4", and the card's side of its rings.
 */

#ifndef CXGB4_RIG_H
#define CXGB4_RIG_H

#include "cxgb4/datapath.h"
#include "rig.h"

/* The card's place in an SQ or RQ. */
struct rig_ring {
	union cxgb4_slot *start, *next, *end;
};

/* And in a CQ. */
struct rig_cq_ring {
	struct cxgb4_cqe *start, *next, *end;
	uint8_t generation;
};

struct rig_wqe {
	union cxgb4_slot slots[T4_SQ_NUM_SLOTS];
	uint32_t size; /* in bytes, as its header says */
};

struct rig_qp {
	struct cxgb4_queue_pair path;
	struct rig_ring card[RNIC_SIDES];
	uint32_t received; /* messages, by the model's `serve` */
};

struct rig_cq {
	struct cxgb4_completion_queue path;
	struct rig_cq_ring card;
};

static inline struct rig_qp *
rig_qp(struct rnic_qp *qp)
{
	return container_of(qp, struct rig_qp, path.hw.qp);
}

static inline struct rig_cq *
rig_cq(struct rnic_cq *cq)
{
	return container_of(cq, struct rig_cq, path.hw.cq);
}

struct rig_ring rig_ring(void *memory, uint32_t slots);
struct rig_cq_ring rig_cq_ring(void *memory, uint32_t entries);

/* The next WQE, which must have been posted. */
struct rig_wqe rig_take_wqe(struct rig_ring *ring);
void rig_put_cqe(struct rig_cq_ring *ring, struct t4_cqe cqe);

/* Whether the card writes a CQE for a WQE of the SQ, and which. */
bool rig_wants_cqe(const struct rig_wqe *wqe);
struct t4_cqe rig_send_cqe(uint32_t qp_num, const struct rig_wqe *wqe);
struct t4_cqe rig_recv_cqe(uint32_t qp_num, uint32_t msn, uint32_t length);

#endif
