/* SPDX-License-Identifier: BSD-3-Clause
 * Where a queue's doorbell is in BAR2, and how it is rung.
 */

#ifndef CXGB4_BAR2_H
#define CXGB4_BAR2_H

#include "hw/sge.h"
#include "vfio/vfio.h"

/* How the card divides BAR2. */
struct cxgb4_bar2 {
	struct rnic_bar bar;
	unsigned int page_shift;    /* the card's idea of a host page */
	unsigned int egress_shift;  /* log2 of the queues in a page */
	unsigned int ingress_shift; /* the same for ingress queues and CQs */
};

/* One queue's SGE_UDB_KDOORBELL or SGE_UDB_GTS. */
struct cxgb4_doorbell {
	volatile void *mapped; /* NULL if writes travel as messages */
	uint32_t qid;          /* the value's QID field, in its place */
	uint64_t offset;
	const struct rnic_bar *bar;
};

/* A range of ids, or of the card's memory. */
struct cxgb4_range {
	uint32_t start, size;
};

/* Each fails if the doorbell would lie outside the BAR. */
int cxgb4_egress_doorbell(const struct cxgb4_bar2 *bar2, uint32_t qid, struct cxgb4_doorbell *db);
int cxgb4_ingress_doorbell(const struct cxgb4_bar2 *bar2, uint32_t qid, struct cxgb4_doorbell *db);

/* The bits in which the ids of queues that share a host page of BAR2 differ. */
int cxgb4_qid_mask(const struct cxgb4_bar2 *bar2, size_t host_page_size, uint32_t *mask);

/*
 * The ids for QPs and CQs, given the firmware's ranges for each. As in Linux, they fill whole host
 * pages of BAR2, so none shares a page with a queue that the firmware hands out.
 */
int cxgb4_rdma_qids(const struct cxgb4_bar2 *bar2, size_t host_page_size, struct cxgb4_range qps,
		    struct cxgb4_range cqs, struct cxgb4_range *usable);

/* For a doorbell that is mapped. It follows all earlier stores to memory, the WQEs among them. */
static inline void
cxgb4_ring_mapped(const struct cxgb4_doorbell *db, uint32_t value)
{
	rte_write32(rte_cpu_to_le_32(db->qid | value), db->mapped);
}

static inline void
cxgb4_ring(const struct cxgb4_doorbell *db, uint32_t value)
{
	rnic_bar_write32(db->bar, db->offset, db->qid | value);
}

#endif
