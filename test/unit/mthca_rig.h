/* SPDX-License-Identifier: BSD-3-Clause
 * The rig "mthca", and the card's side of its rings.
 */

#ifndef MTHCA_RIG_H
#define MTHCA_RIG_H

#include "mthca/datapath.h"
#include "rig.h"

/* The card's place in an SQ or RQ. It moves on by the links alone, as a card does. */
struct rig_ring {
	const uint8_t *buffer;
	uint32_t last; /* the offset of the WQE that was taken last */
};

/* And in a CQ. */
struct rig_cq_ring {
	struct mthca_cqe *start;
	uint32_t mask, written;
};

struct rig_wqe {
	const uint8_t *bytes;
	uint32_t offset, size, opcode;
	bool fence;
};

struct rig_qp {
	struct mthca_queue_pair path;
	struct mthca_record records[RNIC_SIDES];
	struct rig_ring card[RNIC_SIDES];
};

struct rig_cq {
	struct mthca_completion_queue path;
	struct mthca_record records[2] __rte_aligned(MTHCA_RECORD_SIZE);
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

/* The next WQE, which must have been posted. */
struct rig_wqe rig_take_wqe(struct rig_ring *ring);
struct mthca_cqe rig_cqe(uint32_t qp_num, enum rnic_side side, const struct rig_wqe *wqe,
			 uint32_t length);
/* The entry must be the card's. */
void rig_put_cqe(struct rig_cq_ring *ring, struct mthca_cqe cqe);

#endif
