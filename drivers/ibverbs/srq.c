/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "verbs.h"

int
verbs_srq_create(struct rnic_srq *base)
{
	struct verbs_srq *srq = VERBS_SRQ(base);
	struct ibv_srq_init_attr attr = {srq, {base->depth, base->max_sge}};
	int ret = verbs_queue_init(&srq->queue, base->depth, base->max_sge, VERBS_SHARED_RECEIVE,
				   NULL);

	if (ret < 0)
		return ret;
	srq->srq = ibv_create_srq(VERBS_PD(base->pd)->pd, &attr);
	if (!srq->srq) {
		ret = verbs_fail(base->pd->dev, errno, "make an SRQ");
		verbs_queue_fini(&srq->queue);
		return ret;
	}
	srq->free = base->depth;
	base->recv = verbs_srq_recv;
	return 0;
}

void
verbs_srq_destroy(struct rnic_srq *base)
{
	struct verbs_srq *srq = VERBS_SRQ(base);

	srq->srq->srq_context = NULL;
	verbs_dispose(VERBS_DEV(base->pd->dev), VERBS_OBJECT_SRQ, srq->srq);
	verbs_queue_fini(&srq->queue);
}

int
verbs_srq_arm(struct rnic_srq *base, uint32_t limit)
{
	struct ibv_srq_attr attr = {.srq_limit = limit};
	int error = ibv_modify_srq(VERBS_SRQ(base)->srq, &attr, IBV_SRQ_LIMIT);

	return error ? verbs_fail(base->pd->dev, error, "set an SRQ's limit") : 0;
}

void
verbs_srq_join(struct verbs_srq *srq, struct verbs_qp *qp)
{
	struct verbs_qp **bucket = &srq->qps[qp->base.num % VERBS_SRQ_BUCKETS];

	qp->next_in_bucket = *bucket;
	/* Release: the owner, who may be polling, must see the QP's number and link. */
	__atomic_store_n(bucket, qp, __ATOMIC_RELEASE);
}

void
verbs_srq_leave(struct verbs_srq *srq, struct verbs_qp *qp)
{
	struct verbs_qp **link = &srq->qps[qp->base.num % VERBS_SRQ_BUCKETS];

	while (*link != qp)
		link = &(*link)->next_in_bucket;
	*link = qp->next_in_bucket;
}
