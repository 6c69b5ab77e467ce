/* SPDX-License-Identifier: BSD-3-Clause
 * What the files of the soft device's core share.
 */

#ifndef RNIC_SOFT_CORE_H
#define RNIC_SOFT_CORE_H

#include "soft.h"

struct soft_srq {
	struct rnic_srq srq;
	struct soft_gate gate;
	struct eng_rq eng;
};

/* Two CQs that some QPs have. A poll of `away` makes the progress of `home` too. */
struct soft_pair {
	struct soft_cq *home, *away;
	uint32_t qps;
	LIST_ENTRY(soft_pair) in_homes, in_aways; /* those of `away`, and of `home` */
};

/* Calls `visit` for the CQs whose workers serve the QPs of `cq`, itself last. */
static __rte_always_inline void
soft_visit_homes(struct soft_cq *cq, void (*visit)(struct soft_cq *home))
{
	struct soft_pair *pair;

	LIST_FOREACH(pair, &cq->homes, in_homes)
		visit(pair->home);
	visit(cq);
}

static inline struct soft_srq *
soft_srq(struct rnic_srq *srq)
{
	return (struct soft_srq *)srq;
}

static inline uint32_t
soft_pd_num(const struct rnic_pd *pd)
{
	return ((const struct soft_pd *)pd)->num;
}

int soft_progress_init(struct soft_dev *dev);
void soft_progress_fini(struct soft_dev *dev);
int soft_progress_add(struct soft_cq *cq);
void soft_progress_remove(struct soft_cq *cq);

/* Entered. The owner makes the CQ's progress from now on, or the control thread does. */
void soft_take_back(struct soft_cq *cq);
void soft_give_up(struct soft_cq *cq);

int soft_cq_create(struct rnic_cq *handle);
void soft_cq_destroy(struct rnic_cq *handle);
int soft_cq_arm(struct rnic_cq *handle, bool solicited_only);
/* Entered or held. */
void soft_cq_update_special(struct soft_cq *cq);

int soft_qp_create(struct rnic_qp *handle);
void soft_qp_disconnect(struct rnic_qp *handle);
int soft_qp_drain(struct rnic_qp *handle, uint64_t deadline);
void soft_qp_destroy(struct rnic_qp *handle);
void soft_qp_stats(struct rnic_qp *handle, struct rnic_qp_stats *stats);
void soft_qp_dump(struct rnic_qp *handle, FILE *out);
int soft_qp_set_qkey(struct rnic_qp *handle, uint32_t qkey);
void soft_qp_closed(struct eng_qp *eng, const struct eng_closure *why);
void soft_qp_last_wqe(struct eng_qp *eng);

int soft_srq_create(struct rnic_srq *handle);
void soft_srq_destroy(struct rnic_srq *handle);
int soft_srq_arm(struct rnic_srq *handle, uint32_t limit);
void soft_srq_limit(struct eng_rq *eng);

#endif
