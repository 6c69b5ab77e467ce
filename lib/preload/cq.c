/* SPDX-License-Identifier: BSD-3-Clause
 * Making, resizing and destroying completion queues.
 */

#include "preload.h"

/*
 * Verbs lets a CQ be smaller than the queues that feed it, and overruns it. A card's driver refuses
 * the QP instead, so its CQs get this much more.
 */
#define DEPTH_FACTOR 2
#define DEPTH_MARGIN 8192

static int
start(struct cq *cq, int cqe)
{
	struct rnic_cq_conf conf = rnic_cq_defaults();
	uint32_t most = process.info.max_cq_depth;
	int ret;

	if (cqe < 1 || (uint32_t)cqe > most)
		return -EINVAL;
	conf.depth = cqe;
	if (!(process.info.caps & RNIC_CAP_CQ_BACKPRESSURE))
		conf.depth = AT_MOST(DEPTH_FACTOR * (uint64_t)cqe + DEPTH_MARGIN, most);
	cq->owner = owner_create();
	ret = cq->owner ? rnic_cq_create(process.dev, &conf, &cq->cq) : -ENOMEM;
	if (ret < 0)
		owner_drop(cq->owner);
	return ret;
}

struct ibv_cq *
ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
	      struct ibv_comp_channel *channel, int comp_vector)
{
	struct cq *cq = calloc(1, sizeof(*cq));
	PROCESS_LOCKED;
	int ret = comp_vector < 0 || comp_vector >= context->num_comp_vectors ? -EINVAL : 0;

	if (ret == 0)
		ret = cq ? process_open() ?: start(cq, cqe) : -ENOMEM;
	if (ret < 0)
		return as_pointer(cq, ret);
	cq->pub = (struct ibv_cq){context, channel, cq_context, .cqe = cqe,
				  .mutex = PTHREAD_MUTEX_INITIALIZER};
	cq->wakeup.unacked = &cq->object.unacked;
	if (channel)
		comp_channel_add(cq);
	object_add(&cq->object, OBJECT_CQ, context);
	return &cq->pub;
}

/* With both locks. A card would have completed these by now, where we may wait for the peer. */
static uint64_t
sends_under_way(const struct cq *cq)
{
	struct object *object;
	uint64_t count = 0;

	FOR_EACH_OBJECT(object, OBJECT_QP) {
		struct qp *qp = OUTER(object, struct qp, object);

		if (qp->pub.send_cq == &cq->pub && !object->inherited)
			count += qp->attr.cap.max_send_wr - rnic_qp_send_space(qp->qp);
	}
	return count;
}

/* No completion can be lost whatever the size, so only the number that the program sees changes. */
int
ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	struct cq *self = (struct cq *)cq;
	struct owner *owner;
	PROCESS_LOCKED;
	int ret = object_usable(&self->object);

	if (ret < 0)
		return as_errno(ret);
	if (cqe < 1 || (uint32_t)cqe > process.info.max_cq_depth)
		return as_errno(-EINVAL);
	if (!(process.info.caps & RNIC_CAP_CQ_BACKPRESSURE) &&
	    (uint32_t)cqe > rnic_cq_depth(self->cq))
		return as_errno(-EOPNOTSUPP);
	owner = owner_lock(self->owner);
	ret = cq_hold_all(self);
	if (ret == 0 && cqe < cq->cqe &&
	    (uint32_t)cqe < self->held_end - self->held_first + sends_under_way(self))
		ret = -EINVAL;
	if (ret == 0)
		cq->cqe = cqe;
	owner_unlock(owner);
	return as_errno(ret);
}

static int
destroy_on_device(struct cq *cq)
{
	struct owner *owner;
	int ret;

	if (cq->object.inherited)
		return 0;
	owner = owner_lock(cq->owner);
	ret = rnic_cq_destroy(cq->cq);
	owner_unlock(owner);
	return ret;
}

static int
stop(struct cq *cq)
{
	PROCESS_LOCKED;
	int ret = cq->pub.channel ? comp_channel_remove(cq, destroy_on_device)
				  : destroy_on_device(cq);

	if (ret < 0)
		return ret;
	owner_drop(cq->owner);
	free(cq->held);
	object_remove(&cq->object);
	return 0;
}

int
ibv_destroy_cq(struct ibv_cq *cq)
{
	struct cq *self = (struct cq *)cq;
	int ret = stop(self);

	if (ret == 0)
		object_free(&self->object, self);
	return as_errno(ret);
}
