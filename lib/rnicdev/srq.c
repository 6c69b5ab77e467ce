/* SPDX-License-Identifier: BSD-3-Clause
 * Shared receive queues.
 */

#include "internal.h"

int
rnic_srq_create(struct rnic_pd *pd, const struct rnic_srq_conf *conf, struct rnic_srq **srq)
{
	struct rnic_srq_conf own = rnic_srq_defaults();
	struct rnic_dev *dev = pd->dev;
	struct rnic_srq *created;
	int ret;

	ret = rnic_check_cap(dev, RNIC_CAP_SRQ)
		      ?: RNIC_COPY_IN(&own, conf, context)
		      ?: rnic_check_range(dev, "an SRQ's depth", own.depth, 1, dev->info.max_srq_depth)
		      ?: rnic_check_range(dev, "max_sge", own.max_sge, 0, dev->info.max_recv_sge);
	if (ret < 0)
		return ret;
	created = rnic_object_alloc(dev->ops->srq_size, sizeof(*created));
	if (!created)
		return -ENOMEM;
	created->pd = pd;
	created->depth = own.depth;
	created->max_sge = RTE_MAX(own.max_sge, 1U);
	created->context = own.context;
	rnic_dev_lock(dev);
	ret = rnic_check_alive(dev) ?: dev->ops->srq_create(created);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->srqs, created, link);
		pd->users++;
		*srq = created;
	} else {
		free(created);
	}
	rnic_dev_unlock(dev);
	return ret;
}

void
rnic_srq_release(struct rnic_srq *srq)
{
	struct rnic_dev *dev = srq->pd->dev;

	TAILQ_REMOVE(&dev->srqs, srq, link);
	dev->ops->srq_destroy(srq);
	pthread_mutex_lock(&dev->events.lock);
	rnic_event_withdraw(dev, &srq->limit);
	pthread_mutex_unlock(&dev->events.lock);
	srq->pd->users--;
	free(srq);
}

int
rnic_srq_destroy(struct rnic_srq *srq)
{
	struct rnic_dev *dev = srq->pd->dev;
	int ret = 0;

	rnic_dev_lock(dev);
	if (srq->users)
		ret = RNIC_FAIL(EBUSY, "%s: a QP still uses the SRQ; destroy it first",
				dev->info.name);
	else
		rnic_srq_release(srq);
	rnic_dev_unlock(dev);
	return ret;
}

uint32_t
rnic_srq_depth(const struct rnic_srq *srq)
{
	return srq->depth;
}

int
rnic_srq_arm(struct rnic_srq *srq, uint32_t limit)
{
	struct rnic_dev *dev = srq->pd->dev;
	int ret;

	rnic_dev_lock(dev);
	ret = rnic_check_cap(dev, RNIC_CAP_SRQ_LIMIT)
		      ?: rnic_check_range(dev, "an SRQ's limit", limit, 0, srq->depth)
		      ?: rnic_check_alive(dev) ?: dev->ops->srq_arm(srq, limit);
	rnic_dev_unlock(dev);
	return ret;
}

void
rnic_report_srq_limit(struct rnic_srq *srq)
{
	struct rnic_dev *dev = srq->pd->dev;

	pthread_mutex_lock(&dev->events.lock);
	rnic_event_post(dev, &srq->limit, RNIC_EVENT_SRQ_LIMIT, srq);
	pthread_mutex_unlock(&dev->events.lock);
}
