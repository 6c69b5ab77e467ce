/* SPDX-License-Identifier: BSD-3-Clause
 * What the rigs share. A rig is a PMD's data path on plain memory: a device whose rings and
 * doorbells no card serves, and whose QPs connect with no peer. Linking one replaces the build's
 * drivers, and its user plays the card.
 */

#ifndef RIG_H
#define RIG_H

#include "base/ids.h"
#include "pmd/device.h"
#include "vfio/vfio.h"

#define RIG_FIRST_QP   1024
#define RIG_QP_NUMBERS 4096
#define RIG_MAX_CQE    64 /* bytes */

/* What a PMD gives to make a rig. */
struct rig_model {
	size_t cq_size, qp_size, ah_size, bar_size;
	uint32_t numbers_per_qp;
	int (*cq_arm)(struct rnic_cq *cq, bool solicited_only);
	void (*qp_dump)(struct rnic_qp *qp, FILE *out);
	/* The first two take their rings from rig_cq_memory() and rig_qp_memory(). */
	void (*start_cq)(struct rnic_cq *cq);
	void (*start_qp)(struct rnic_qp *qp);
	void (*stop_qp)(struct rnic_qp *qp);

	/* The card takes a queue's next WQE. Returns false if that asks for no CQE. */
	bool (*serve)(struct rnic_qp *qp, enum rnic_side side, uint32_t length, void *cqe);
	/* The card writes `cqe_size` bytes to its next entry, and hands that over. */
	void (*put_cqe)(struct rnic_cq *cq, const void *cqe);
	size_t cqe_size;
};

struct rig_dev {
	struct rnic_hw_dev hw;
	const struct rig_model *model;
	struct rnic_dev_ops ops;
	struct rnic_bar bar;
	struct rnic_ranges qp_numbers; /* the lowest comes first, so they are reused at once */
};

/* A ring. */
struct rig_memory {
	void *start;
	size_t size;
};

static inline struct rig_dev *
rig_dev(struct rnic_dev *dev)
{
	return container_of(dev, struct rig_dev, hw.dev);
}

/* For a driver's probe, which has described its queues in `base->info`. */
int rig_probe(struct rnic_dev *base, const struct rig_model *model);

/* Zeroed, page-aligned, and freed with the queue. A QP may have one piece for each side. */
void *rig_cq_memory(struct rnic_cq *cq, size_t size);
void *rig_qp_memory(struct rnic_qp *qp, enum rnic_side side, size_t size);
/* What rig_cq_memory() gave. */
struct rig_memory rig_memory_of(struct rnic_cq *cq);

/* The one rig that is open. These functions end the program if they fail. */
extern struct rig {
	struct rnic_dev *dev;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	const struct rig_model *model;
} rig;

void rig_open(const char *driver, uint32_t cq_depth);
/* Serves as cmocka's teardown. */
int rig_close(void **state);
struct rnic_cq *rig_new_cq(uint32_t depth);
/* Makes a QP that can send. Each queue has `depth`, and `sges` as far as it can. */
struct rnic_qp *rig_new_qp(struct rnic_cq *cq, enum rnic_qp_type type, uint32_t depth,
			   uint32_t sges, uint32_t inline_bytes);

#endif
