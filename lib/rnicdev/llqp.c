/* SPDX-License-Identifier: BSD-3-Clause
 * Making and destroying low-latency QPs. The limits are those of IBM's eHCA, whose idea they are.
 */

#include "llqp.h"

#include <unistd.h>

#define MAX_RC_SHIFT  9
#define MIN_UD_SHIFT  1
#define MAX_UD_SHIFT  5
#define CONTROL_SENDS 2 /* the greeting or credits, and a flush */

static int
check_conf(const struct rnic_dev *dev, const struct rnic_llqp_conf *conf)
{
	bool is_ud = conf->type == RNIC_QP_UD;
	int ret;

	if (is_ud && !(dev->info.caps & RNIC_CAP_UD))
		return RNIC_FAIL(ENOSYS, "%s (%s) has no UD, and so no low-latency UD",
				 dev->info.name, dev->info.model);
	if (!is_ud && conf->type != RNIC_QP_RC)
		return RNIC_FAIL(EINVAL, "%s: a low-latency QP is RC or UD", dev->info.name);
	ret = rnic_check_range(dev, "slot_shift", conf->slot_shift, is_ud ? MIN_UD_SHIFT : 0,
			       is_ud ? MAX_UD_SHIFT : MAX_RC_SHIFT)
		      ?: rnic_check_range(dev, "send_depth", conf->send_depth, 1, RNIC_LLQP_MAX_DEPTH)
		      ?: rnic_check_range(dev, "recv_depth", conf->recv_depth, 1,
					  is_ud ? dev->info.max_recv_depth : RNIC_LLQP_MAX_DEPTH);
	if (ret == 0 && !is_ud && dev->info.max_inline == 0)
		return RNIC_FAIL(ENOSYS, "%s has no inline data, which credits need",
				 dev->info.name);
	if (ret == 0 && is_ud && RNIC_LLQP_MIN_SLOT << conf->slot_shift > dev->info.mtu)
		return RNIC_FAIL(EINVAL, "%s: a slot of %u bytes exceeds the MTU of %u",
				 dev->info.name, RNIC_LLQP_MIN_SLOT << conf->slot_shift,
				 dev->info.mtu);
	return ret;
}

static void
plan(struct rnic_llqp *llqp, const struct rnic_llqp_conf *conf)
{
	const struct rnic_dev_info *info = &llqp->dev->info;

	llqp->is_ud = conf->type == RNIC_QP_UD;
	llqp->slot_size = RNIC_LLQP_MIN_SLOT << conf->slot_shift;
	llqp->max_inline = RTE_MIN(llqp->slot_size, info->max_inline);
	llqp->send_slot_count = conf->send_depth + CONTROL_SENDS + RNIC_LLQP_BATCH;
	llqp->recv_depth = conf->recv_depth;
	if (llqp->is_ud) {
		/* A receive that is too short fails the QP, and anyone may send up to the MTU. */
		llqp->recv_headroom = RNIC_GRH_SIZE;
		llqp->recv_length = RNIC_GRH_SIZE + info->mtu;
		llqp->recv_stride = sizeof(struct rnic_llqp_ud_header) + info->mtu;
		llqp->max_message = llqp->slot_size;
	} else {
		llqp->recv_length = llqp->recv_stride = llqp->slot_size;
		/* What any peer can take, until its greeting says more. */
		llqp->max_message = RNIC_LLQP_MIN_SLOT;
		llqp->peer_depth = 1;
		llqp->owes_peer = true;
	}
}

static int
make_slots(struct rnic_llqp *llqp, struct rnic_pd *pd)
{
	size_t send_bytes = (size_t)llqp->send_slot_count * llqp->slot_size;
	size_t length =
		sizeof(*llqp->control) + send_bytes + (size_t)llqp->recv_depth * llqp->recv_stride;
	int ret;

	llqp->held = calloc(llqp->recv_depth, sizeof(*llqp->held));
	llqp->waiting = calloc(llqp->recv_depth, sizeof(*llqp->waiting));
	if (!llqp->held || !llqp->waiting)
		return RNIC_FAIL(ENOMEM, "out of memory for a low-latency QP");
	ret = rnic_pages_create(length, llqp->dev->info.numa_node, &llqp->pages);
	if (ret < 0)
		return ret;
	/* The descriptor would limit a process to about a thousand such QPs. */
	close(llqp->pages.fd);
	llqp->pages.fd = -1;
	llqp->control = llqp->pages.addr;
	llqp->send_slots = (uint8_t *)(llqp->control + 1);
	llqp->recv_slots = llqp->send_slots + send_bytes +
			   (llqp->is_ud ? sizeof(struct rnic_llqp_ud_header) : 0);
	ret = rnic_mr_reg(pd, llqp->control, length, RNIC_ACCESS_LOCAL_WRITE, &llqp->slots_mr);
	if (ret < 0)
		return ret;
	llqp->lkey = llqp->slots_mr->lkey;
	if (llqp->is_ud)
		return 0;
	return rnic_mr_reg(pd, &llqp->control->peer_released, sizeof(llqp->control->peer_released),
			   RNIC_ACCESS_REMOTE_WRITE, &llqp->credit_mr);
}

static int
make_queues(struct rnic_llqp *llqp, struct rnic_pd *pd, const struct rnic_llqp_conf *conf)
{
	struct rnic_qp_conf qp_conf = rnic_qp_defaults(NULL);
	struct rnic_cq_conf cq_conf = rnic_cq_defaults();
	int ret;

	qp_conf.type = conf->type;
	qp_conf.send_depth = conf->send_depth + CONTROL_SENDS;
	qp_conf.recv_depth = conf->recv_depth + !llqp->is_ud; /* and the peer's greeting */
	qp_conf.max_inline = llqp->max_inline;
	qp_conf.qkey = conf->qkey;
	qp_conf.context = conf->context;
	cq_conf.depth = qp_conf.send_depth + qp_conf.recv_depth;
	ret = rnic_cq_create(llqp->dev, &cq_conf, &llqp->cq);
	if (ret < 0)
		return ret;
	qp_conf.cq = llqp->cq;
	return rnic_qp_create(pd, &qp_conf, &llqp->qp);
}

void
rnic_llqp_free(struct rnic_llqp *llqp)
{
	TAILQ_REMOVE(&llqp->dev->llqps, llqp, link);
	rnic_pages_destroy(&llqp->pages);
	free(llqp->waiting);
	free(llqp->held);
	free(llqp);
}

static void
take_apart(struct rnic_llqp *llqp)
{
	struct rnic_dev *dev = llqp->dev;
	bool in_use = false;

	if (llqp->qp)
		rnic_qp_destroy(llqp->qp);
	if (llqp->cq)
		rnic_cq_destroy(llqp->cq);
	if (llqp->credit_mr)
		in_use |= rnic_mr_dereg(llqp->credit_mr) < 0;
	if (llqp->slots_mr)
		in_use |= rnic_mr_dereg(llqp->slots_mr) < 0;
	llqp->unconfirmed = llqp->lost = false;
	llqp->signalled = 0;
	/* Memory that the device has not let go of waits, with nothing to flush, for
	 * rnic_dev_close(). */
	if (in_use)
		return;
	rnic_dev_lock(dev);
	rnic_llqp_free(llqp);
	rnic_dev_unlock(dev);
}

int
rnic_llqp_create(struct rnic_pd *pd, const struct rnic_llqp_conf *conf, struct rnic_llqp **llqp)
{
	struct rnic_llqp_conf own = rnic_llqp_defaults();
	struct rnic_llqp *created;
	int ret = RNIC_COPY_IN(&own, conf, context) ?: check_conf(pd->dev, &own);

	if (ret < 0)
		return ret;
	created = rnic_object_alloc(0, sizeof(*created));
	if (!created)
		return -ENOMEM;
	created->dev = pd->dev;
	created->pages.fd = -1;
	rnic_dev_lock(pd->dev);
	TAILQ_INSERT_TAIL(&pd->dev->llqps, created, link);
	rnic_dev_unlock(pd->dev);
	plan(created, &own);
	ret = make_slots(created, pd) ?: make_queues(created, pd, &own) ?: rnic_llqp_start(created);
	if (ret < 0)
		take_apart(created);
	else
		*llqp = created;
	return ret;
}

int
rnic_llqp_destroy(struct rnic_llqp *llqp)
{
	int ret = rnic_llqp_flush(llqp, RNIC_DRAIN_MS);

	take_apart(llqp);
	return ret;
}

struct rnic_qp *
rnic_llqp_qp(const struct rnic_llqp *llqp)
{
	return llqp->qp;
}

struct rnic_cq *
rnic_llqp_cq(const struct rnic_llqp *llqp)
{
	return llqp->cq;
}
