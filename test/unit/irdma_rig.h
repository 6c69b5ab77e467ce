/* SPDX-License-Identifier: BSD-3-Clause
 * The rigs "e810" and "x722", and the card's side of their rings.
 */

#ifndef IRDMA_RIG_H
#define IRDMA_RIG_H

#include "irdma/datapath.h"
#include "rig.h"

/* The card's place in an SQ, RQ or CQ. */
struct rig_ring {
	struct irdma_slot *start;
	uint32_t slots;
	uint32_t step; /* of an RQ: the quanta of a receive */
	struct irdma_cq_cursor next;
	enum irdma_generation generation;
};

struct rig_wqe {
	struct irdma_slot quantum[IRDMA_MAX_QUANTA_PER_WR];
	uint32_t index, quanta;
	uint32_t nops; /* before it */
};

/* Generation 1's SQ is past its opening WQE. */
struct rig_ring rig_work_ring(void *memory, uint32_t slots, uint32_t step,
			      enum irdma_generation generation);
struct rig_ring rig_ring(void *memory, uint32_t slots);
/* The rings of the device's QPs and CQs. */
struct rig_ring *rig_queue(struct rnic_qp *qp, enum rnic_side side);
struct rig_ring *rig_cq_ring(struct rnic_cq *cq);

/* Returns false if the next WQE lacks one of its valid bits, or crosses a chunk's end. */
bool rig_take_wqe(struct rig_ring *ring, struct rig_wqe *wqe);

/* The cookie is 0. */
struct irdma_slot rig_cqe(uint32_t qp_num, enum rnic_side side, uint32_t index, uint32_t length);
void rig_put_cqe(struct rig_ring *ring, struct irdma_slot cqe);

#endif
