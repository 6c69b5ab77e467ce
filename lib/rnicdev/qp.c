/* SPDX-License-Identifier: BSD-3-Clause
 * Making, draining and destroying queue pairs.
 */

#include "base/wr.h"
#include "internal.h"

#define DEFAULT_INLINE 64U

static const enum rnic_cap type_caps[] = {
	[RNIC_QP_RC] = RNIC_CAP_RC,
	[RNIC_QP_UC] = RNIC_CAP_UC,
	[RNIC_QP_UD] = RNIC_CAP_UD,
};

static uint32_t
allowed_opcodes(enum rnic_qp_type type, uint64_t caps)
{
	uint32_t opcodes = RNIC_OPS(SEND) | (caps & RNIC_CAP_SEND_IMM ? RNIC_OPS(SEND_IMM) : 0);

	if (type != RNIC_QP_UD)
		opcodes |= RNIC_OPS(WRITE) | (caps & RNIC_CAP_WRITE_IMM ? RNIC_OPS(WRITE_IMM) : 0);
	if (type == RNIC_QP_RC)
		opcodes |= (caps & RNIC_CAP_READ ? RNIC_OPS(READ) : 0) |
			   (caps & RNIC_CAP_ATOMIC ? RNIC_OPS_ATOMIC : 0);
	return opcodes;
}

static int
check_handles(const struct rnic_dev *dev, const struct rnic_qp_conf *conf)
{
	if (!conf->cq)
		return RNIC_FAIL(EINVAL, "%s: a QP needs a CQ; start from rnic_qp_defaults()",
				 dev->info.name);
	if (conf->cq->dev != dev || conf->recv_cq->dev != dev ||
	    (conf->srq && conf->srq->pd->dev != dev))
		return RNIC_FAIL(EINVAL, "%s: a QP's CQs and SRQ must be of the same device",
				 dev->info.name);
	return 0;
}

static int
read_conf(const struct rnic_dev *dev, const struct rnic_qp_conf *given, struct rnic_qp_conf *conf)
{
	const struct rnic_dev_info *info = &dev->info;
	int ret;

	*conf = rnic_qp_defaults(NULL);
	ret = RNIC_COPY_IN(conf, given, context);
	if (ret < 0)
		return ret;
	if (!conf->recv_cq)
		conf->recv_cq = conf->cq;
	if (conf->max_inline == RNIC_AUTO)
		conf->max_inline = RTE_MIN(DEFAULT_INLINE, info->max_inline);
	if (conf->srq) {
		conf->recv_depth = 0;
		conf->max_recv_sge = conf->srq->max_sge;
	}
	conf->max_send_sge = RTE_MAX(conf->max_send_sge, 1U);
	conf->max_recv_sge = RTE_MAX(conf->max_recv_sge, 1U);
	if ((unsigned int)conf->type >= RTE_DIM(type_caps))
		return RNIC_FAIL(EINVAL, "%s: %d is not a type of QP", info->name, conf->type);
	return check_handles(dev, conf)
		       ?: rnic_check_cap(dev, type_caps[conf->type])
		       ?: rnic_check_range(dev, "send_depth", conf->send_depth, 1, info->max_send_depth)
		       ?: rnic_check_range(dev, "recv_depth", conf->recv_depth, 0, info->max_recv_depth)
		       ?: rnic_check_range(dev, "max_send_sge", conf->max_send_sge, 1, info->max_send_sge)
		       ?: rnic_check_range(dev, "max_recv_sge", conf->max_recv_sge, 1, info->max_recv_sge)
		       ?: rnic_check_range(dev, "max_inline", conf->max_inline, 0, info->max_inline);
}

static void
free_qp(struct rnic_qp *qp)
{
	free(qp->history);
	free(qp);
}

/* Fills a zeroed QP and its zeroed history. */
static void
prepare(struct rnic_qp *qp, struct rnic_pd *pd, const struct rnic_qp_conf *conf,
	struct rnic_qp_history *history)
{
	struct rnic_dev *dev = pd->dev;

	qp->history = history;
	qp->conf = *conf;
	qp->dev = dev;
	qp->pd = pd;
	qp->opcodes = allowed_opcodes(conf->type, dev->info.caps);
	qp->max_message = conf->type == RNIC_QP_UD ? dev->info.mtu : dev->info.max_message;
	qp->psn = arc4random() & RNIC_FIRST_PSN_MASK;
	rnic_qp_start_idle(qp);
}

static struct rnic_qp *
allocate(struct rnic_pd *pd, const struct rnic_qp_conf *conf)
{
	struct rnic_qp *qp = rnic_object_alloc(pd->dev->ops->qp_size, sizeof(*qp));
	struct rnic_qp_history *history = qp ? rnic_object_alloc(0, sizeof(*history)) : NULL;

	if (!history) {
		free(qp);
		return NULL;
	}
	prepare(qp, pd, conf, history);
	return qp;
}

/* Counts the QP as a user of all that it names. */
static int
enlist(struct rnic_qp *qp)
{
	struct rnic_dev *dev = qp->dev;
	int ret =
		rnic_check_room(dev, "QPs", dev->qp_count, dev->info.max_qps) ?: rnic_cq_attach(qp);

	if (ret < 0)
		return ret;
	dev->qp_count++;
	qp->pd->users++;
	if (qp->conf.srq)
		qp->conf.srq->users++;
	return 0;
}

static void
discharge(struct rnic_qp *qp)
{
	rnic_cq_detach(qp);
	qp->dev->qp_count--;
	qp->pd->users--;
	if (qp->conf.srq)
		qp->conf.srq->users--;
}

/* Hands an enlisted QP to the driver, or discharges it. */
static int
start(struct rnic_qp *qp)
{
	int ret = qp->dev->ops->qp_create(qp);

	if (ret < 0) {
		rnic_qp_withdraw_events(qp);
		discharge(qp);
		return ret;
	}
	rnic_qp_finish_creating(qp);
	TAILQ_INSERT_TAIL(&qp->dev->qps, qp, link);
	return 0;
}

int
rnic_qp_create(struct rnic_pd *pd, const struct rnic_qp_conf *conf, struct rnic_qp **qp)
{
	struct rnic_qp_conf own;
	struct rnic_qp *created;
	int ret = read_conf(pd->dev, conf, &own);

	if (ret < 0)
		return ret;
	created = allocate(pd, &own);
	if (!created)
		return -ENOMEM;
	rnic_dev_lock(pd->dev);
	ret = enlist(created) ?: start(created);
	rnic_dev_unlock(pd->dev);
	if (ret == 0)
		*qp = created;
	else
		free_qp(created);
	return ret;
}

static int
drain(struct rnic_qp *qp, uint64_t deadline)
{
	rnic_qp_begin_closing(qp);
	return qp->dev->ops->qp_drain(qp, deadline);
}

int
rnic_qp_drain(struct rnic_qp *qp)
{
	int ret;

	rnic_dev_lock(qp->dev);
	ret = drain(qp, rnic_deadline_ms(RNIC_DRAIN_MS));
	rnic_dev_unlock(qp->dev);
	return ret;
}

/* Takes the QP from the driver, whatever the result of draining it. */
static int
stop(struct rnic_qp *qp, uint64_t drain_deadline)
{
	int ret = drain(qp, drain_deadline);

	TAILQ_REMOVE(&qp->dev->qps, qp, link);
	qp->dev->ops->qp_destroy(qp);
	rnic_qp_withdraw_events(qp);
	return ret;
}

int
rnic_qp_release(struct rnic_qp *qp, uint64_t drain_deadline)
{
	int ret = stop(qp, drain_deadline);

	discharge(qp);
	free_qp(qp);
	return ret;
}

int
rnic_qp_destroy(struct rnic_qp *qp)
{
	struct rnic_dev *dev = qp->dev;
	int ret;

	rnic_dev_lock(dev);
	ret = rnic_qp_release(qp, rnic_deadline_ms(RNIC_DRAIN_MS));
	rnic_dev_unlock(dev);
	return ret;
}

int
rnic_qp_reset(struct rnic_qp *qp)
{
	struct rnic_dev *dev = qp->dev;
	int ret = rnic_check_cap(dev, RNIC_CAP_QP_RESET);
	struct rnic_qp old;

	if (ret < 0)
		return ret;
	rnic_dev_lock(dev);
	qp->resetting = true;
	stop(qp, rnic_deadline_ms(RNIC_DRAIN_MS));
	old = *qp;
	memset(qp, 0, RTE_MAX(dev->ops->qp_size, sizeof(*qp)));
	prepare(qp, old.pd, &old.conf, memset(old.history, 0, sizeof(*old.history)));
	qp->num = old.num;
	qp->resetting = true;
	ret = start(qp);
	qp->resetting = false;
	rnic_dev_unlock(dev);
	if (ret < 0)
		free_qp(qp);
	return ret;
}

int
rnic_qp_set_qkey(struct rnic_qp *qp, uint32_t qkey)
{
	int ret;

	if (qp->conf.type != RNIC_QP_UD)
		return RNIC_FAIL(EINVAL, "%s: QP %u has no Q_Key, since it is not UD",
				 qp->dev->info.name, qp->num);
	rnic_dev_lock(qp->dev);
	ret = rnic_check_alive(qp->dev) ?: qp->dev->ops->qp_set_qkey(qp, qkey);
	if (ret == 0)
		qp->conf.qkey = qkey;
	rnic_dev_unlock(qp->dev);
	return ret;
}
