/* SPDX-License-Identifier: BSD-3-Clause
 * Completion queues, and the room that QPs reserve in them.
 */

#include <search.h>
#include <unistd.h>

#include "internal.h"

/* An SRQ takes room in a CQ once, however many of the CQ's QPs share it. */
struct rnic_srq_use {
	struct rnic_srq *srq;
	uint32_t qps;
};

int
rnic_cq_create(struct rnic_dev *dev, const struct rnic_cq_conf *conf, struct rnic_cq **cq)
{
	struct rnic_cq_conf own = rnic_cq_defaults();
	struct rnic_cq *created;
	int ret = RNIC_COPY_IN(&own, conf, depth)
			  ?: rnic_check_range(dev, "a CQ's depth", own.depth, 1,
					      dev->info.max_cq_depth);

	if (ret < 0)
		return ret;
	created = rnic_object_alloc(dev->ops->cq_size, sizeof(*created));
	if (!created)
		return -ENOMEM;
	*created = (struct rnic_cq){.dev = dev, .depth = own.depth, .wakeup_fd = -1};
	rnic_dev_lock(dev);
	ret = rnic_check_room(dev, "CQs", dev->cq_count, dev->info.max_cqs)
		      ?: dev->ops->cq_create(created);
	if (ret == 0) {
		TAILQ_INSERT_TAIL(&dev->cqs, created, link);
		dev->cq_count++;
		*cq = created;
	} else {
		free(created);
	}
	rnic_dev_unlock(dev);
	return ret;
}

void
rnic_cq_release(struct rnic_cq *cq)
{
	TAILQ_REMOVE(&cq->dev->cqs, cq, link);
	cq->dev->cq_count--;
	cq->dev->ops->cq_destroy(cq);
	if (cq->wakeup_fd >= 0)
		close(cq->wakeup_fd);
	free(cq);
}

int
rnic_cq_destroy(struct rnic_cq *cq)
{
	struct rnic_dev *dev = cq->dev;
	int ret = 0;

	rnic_dev_lock(dev);
	if (cq->users)
		ret = RNIC_FAIL(EBUSY, "%s: a QP still uses the CQ; destroy it first",
				dev->info.name);
	else
		rnic_cq_release(cq);
	rnic_dev_unlock(dev);
	return ret;
}

uint32_t
rnic_cq_depth(const struct rnic_cq *cq)
{
	return cq->depth;
}

static int
compare_srqs(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)((const struct rnic_srq_use *)left)->srq;
	uintptr_t b = (uintptr_t)((const struct rnic_srq_use *)right)->srq;

	return (a > b) - (a < b);
}

static struct rnic_srq_use *
find_srq_use(const struct rnic_qp_conf *conf)
{
	struct rnic_srq_use **node =
		tfind(&(struct rnic_srq_use){conf->srq}, &conf->recv_cq->srq_uses, compare_srqs);

	return node ? *node : NULL;
}

static struct rnic_srq_use *
add_srq_use(const struct rnic_qp_conf *conf)
{
	struct rnic_srq_use *use = malloc(sizeof(*use));

	if (!use)
		return NULL;
	*use = (struct rnic_srq_use){conf->srq};
	if (tsearch(use, &conf->recv_cq->srq_uses, compare_srqs))
		return use;
	free(use);
	return NULL;
}

static int
check_room(const struct rnic_cq *cq, uint64_t entries)
{
	if (cq->dev->info.caps & RNIC_CAP_CQ_BACKPRESSURE || cq->reserved + entries <= cq->depth)
		return 0;
	return RNIC_FAIL(
		ENOSPC,
		"%s: the QP needs %ju entries of its CQ, which has %u of %u left; make the "
		"CQ as deep as all the queues that complete on it",
		cq->dev->info.name, (uintmax_t)entries, cq->depth - cq->reserved, cq->depth);
}

int
rnic_cq_attach(const struct rnic_qp *qp)
{
	const struct rnic_qp_conf *conf = &qp->conf;
	struct rnic_srq_use *use = conf->srq ? find_srq_use(conf) : NULL;
	uint64_t sends = conf->send_depth;
	uint64_t receives = conf->srq && !use ? conf->srq->depth : conf->recv_depth;
	int ret;

	if (conf->cq == conf->recv_cq)
		ret = check_room(conf->cq, sends + receives);
	else
		ret = check_room(conf->cq, sends) ?: check_room(conf->recv_cq, receives);
	if (ret < 0)
		return ret;
	if (conf->srq && !use && !(use = add_srq_use(conf)))
		return RNIC_FAIL(ENOMEM, "%s: out of memory for a QP", qp->dev->info.name);
	if (use)
		use->qps++;
	conf->cq->reserved += sends;
	conf->cq->users++;
	conf->recv_cq->reserved += receives;
	conf->recv_cq->users++;
	return 0;
}

void
rnic_cq_detach(const struct rnic_qp *qp)
{
	const struct rnic_qp_conf *conf = &qp->conf;
	struct rnic_srq_use *use = conf->srq ? find_srq_use(conf) : NULL;

	if (use && --use->qps == 0) {
		conf->recv_cq->reserved -= conf->srq->depth;
		tdelete(use, &conf->recv_cq->srq_uses, compare_srqs);
		free(use);
	}
	conf->cq->reserved -= conf->send_depth;
	conf->cq->users--;
	conf->recv_cq->reserved -= conf->recv_depth;
	conf->recv_cq->users--;
}
