/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "preload.h"

struct ibv_srq *
ibv_create_srq(struct ibv_pd *pub, struct ibv_srq_init_attr *init)
{
	struct srq *srq = calloc(1, sizeof(*srq));
	struct rnic_srq_conf conf = {sizeof(conf), init->attr.max_wr, init->attr.max_sge, srq};
	struct rnic_pd *pd;
	PROCESS_LOCKED;
	struct owner *owner = owner_create();
	int ret = srq && owner ? pd_resolve(pub, &pd) ?: rnic_srq_create(pd, &conf, &srq->srq)
			       : -ENOMEM;

	if (ret < 0) {
		owner_drop(owner);
		return as_pointer(srq, ret);
	}
	init->attr.max_wr = rnic_srq_depth(srq->srq);
	srq->pub = (struct ibv_srq){pub->context, init->srq_context, pub};
	srq->attr = (struct ibv_srq_attr){init->attr.max_wr, init->attr.max_sge};
	srq->owner = owner;
	object_add(&srq->object, OBJECT_SRQ, pub->context);
	return &srq->pub;
}

int
ibv_modify_srq(struct ibv_srq *pub, struct ibv_srq_attr *attr, int mask)
{
	struct srq *srq = (struct srq *)pub;
	PROCESS_LOCKED;
	int ret = mask & ~IBV_SRQ_LIMIT ? -EOPNOTSUPP : object_usable(&srq->object);

	if (ret == 0 && mask && (ret = rnic_srq_arm(srq->srq, attr->srq_limit)) == 0)
		srq->attr.srq_limit = attr->srq_limit;
	return as_errno(ret);
}

int
ibv_query_srq(struct ibv_srq *pub, struct ibv_srq_attr *attr)
{
	PROCESS_LOCKED;

	*attr = ((struct srq *)pub)->attr;
	return 0;
}

static int
stop(struct srq *srq)
{
	PROCESS_LOCKED;

	if (!srq->object.inherited) {
		struct owner *owner = owner_lock(srq->owner);
		int ret = rnic_srq_destroy(srq->srq);

		owner_unlock(owner);
		if (ret < 0)
			return ret;
	}
	async_withdraw(&srq->object, &srq->limit);
	owner_drop(srq->owner);
	object_remove(&srq->object);
	return 0;
}

int
ibv_destroy_srq(struct ibv_srq *pub)
{
	struct srq *srq = (struct srq *)pub;
	int ret = stop(srq);

	if (ret == 0)
		object_free(&srq->object, srq);
	return as_errno(ret);
}
