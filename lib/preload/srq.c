/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "preload.h"

struct ibv_srq *
ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	struct srq *srq = calloc(1, sizeof(*srq));
	struct rnic_srq_conf conf = {sizeof(conf), srq_init_attr->attr.max_wr,
				     srq_init_attr->attr.max_sge, srq};
	struct rnic_pd *self;
	PROCESS_LOCKED;
	struct owner *owner = owner_create();
	int ret = srq && owner ? pd_resolve(pd, &self) ?: rnic_srq_create(self, &conf, &srq->srq)
			       : -ENOMEM;

	if (ret < 0) {
		owner_drop(owner);
		return as_pointer(srq, ret);
	}
	srq_init_attr->attr.max_wr = rnic_srq_depth(srq->srq);
	srq->pub = (struct ibv_srq){pd->context, srq_init_attr->srq_context, pd};
	srq->attr = (struct ibv_srq_attr){srq_init_attr->attr.max_wr, srq_init_attr->attr.max_sge};
	srq->owner = owner;
	object_add(&srq->object, OBJECT_SRQ, pd->context);
	return &srq->pub;
}

int
ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct srq *self = (struct srq *)srq;
	PROCESS_LOCKED;
	int ret = mask & ~IBV_SRQ_LIMIT ? -EOPNOTSUPP : object_usable(&self->object);

	if (ret == 0 && mask && (ret = rnic_srq_arm(self->srq, attr->srq_limit)) == 0)
		self->attr.srq_limit = attr->srq_limit;
	return as_errno(ret);
}

int
ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	PROCESS_LOCKED;

	*attr = ((struct srq *)srq)->attr;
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
ibv_destroy_srq(struct ibv_srq *srq)
{
	struct srq *self = (struct srq *)srq;
	int ret = stop(self);

	if (ret == 0)
		object_free(&self->object, self);
	return as_errno(ret);
}
