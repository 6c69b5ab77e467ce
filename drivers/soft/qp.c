/* SPDX-License-Identifier: BSD-3-Clause
 * The life of a QP, and the burst functions for links that need none of their own.
 */

#include <stdarg.h>
#include <stdlib.h>

#include "core.h"

uint16_t
soft_send_burst(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n)
{
	struct soft_qp *qp = soft_qp(handle);
	uint16_t taken;
	int error;

	soft_enter(qp->home);
	taken = eng_sq_append(&qp->eng, wr, n);
	error = unlikely(taken < n) ? errno : 0;
	if (likely(taken && qp->eng.state == ENG_QP_RUNNING))
		qp->eng.link->run(&qp->eng);
	soft_leave(qp->home);
	if (unlikely(error))
		errno = error;
	return taken;
}

uint16_t
soft_recv_burst(struct rnic_qp *handle, const struct rnic_recv_wr *wr, uint16_t n)
{
	struct soft_qp *qp = soft_qp(handle);

	soft_enter(qp->home);
	n = eng_rq_post(&qp->eng, wr, n);
	soft_leave(qp->home);
	return n;
}

/* The QP's CQ that is not its home; or its home, if it has only one. */
static struct soft_cq *
away(const struct soft_qp *qp)
{
	struct soft_cq *send_cq = soft_cq(qp->qp.conf.cq);

	return send_cq == qp->home ? soft_cq(qp->qp.conf.recv_cq) : send_cq;
}

static struct soft_gate *
srq_gate(const struct soft_qp *qp)
{
	return qp->qp.conf.srq ? &soft_srq(qp->qp.conf.srq)->gate : &qp->home->gate;
}

/* A pair is in both lists, so the search ends with the shorter. */
static struct soft_pair *
find_pair(const struct soft_cq *home, const struct soft_cq *other)
{
	struct soft_pair *of_home = LIST_FIRST(&home->aways), *of_other = LIST_FIRST(&other->homes);

	while (of_home && of_other) {
		if (of_home->away == other)
			return of_home;
		if (of_other->home == home)
			return of_other;
		of_home = LIST_NEXT(of_home, in_aways);
		of_other = LIST_NEXT(of_other, in_homes);
	}
	return NULL;
}

/* Makes two CQs one owner's, and lets a poll of either make the QP's progress. */
static int
join_pair(struct soft_qp *qp, struct soft_cq *other)
{
	struct soft_pair *pair = find_pair(qp->home, other);

	if (!pair) {
		pair = calloc(1, sizeof(*pair));
		if (!pair || soft_gate_tie(&qp->home->gate, &other->gate) < 0) {
			free(pair);
			return RNIC_FAIL(ENOMEM, "out of memory for a QP");
		}
		*pair = (struct soft_pair){qp->home, other};
		LIST_INSERT_HEAD(&other->homes, pair, in_homes);
		LIST_INSERT_HEAD(&qp->home->aways, pair, in_aways);
		soft_cq_update_special(other);
	}
	pair->qps++;
	other->qp_count++;
	qp->pair = pair;
	return 0;
}

static void
leave_pair(struct soft_pair *pair)
{
	pair->away->qp_count--;
	if (--pair->qps > 0)
		return;
	LIST_REMOVE(pair, in_homes);
	LIST_REMOVE(pair, in_aways);
	soft_cq_update_special(pair->away);
	soft_gate_untie(&pair->home->gate, &pair->away->gate);
	free(pair);
}

static int
tie(struct soft_qp *qp)
{
	int ret = soft_gate_tie(&qp->home->gate, srq_gate(qp));

	if (ret == 0 && away(qp) != qp->home && (ret = join_pair(qp, away(qp))) < 0)
		soft_gate_untie(&qp->home->gate, srq_gate(qp));
	qp->home->qp_count += ret == 0;
	return ret;
}

static void
untie(struct soft_qp *qp)
{
	qp->home->qp_count--;
	if (qp->pair)
		leave_pair(qp->pair);
	soft_gate_untie(&qp->home->gate, srq_gate(qp));
}

static int
init_engine_qp(struct soft_dev *dev, struct soft_qp *qp)
{
	const struct rnic_qp_conf *conf = &qp->qp.conf;
	const struct eng_qp_conf eng_conf = {
		.worker = &qp->home->worker,
		.send_cq = &soft_cq(conf->cq)->eng,
		.recv_cq = &soft_cq(conf->recv_cq)->eng,
		.srq = conf->srq ? &soft_srq(conf->srq)->eng : NULL,
		.type = conf->type,
		.num = qp->qp.num,
		.pd = soft_pd_num(qp->qp.pd),
		.send_depth = conf->send_depth,
		.recv_depth = conf->recv_depth,
		.max_send_sge = conf->max_send_sge,
		.max_recv_sge = conf->max_recv_sge,
		.max_inline = conf->max_inline,
	};
	int ret = eng_qp_init(&dev->eng, &qp->eng, &eng_conf);

	qp->eng.opcodes = qp->qp.opcodes;
	qp->eng.max_message = qp->qp.max_message;
	qp->eng.qkey = conf->qkey;
	return ret;
}

static int
start(struct soft_dev *dev, struct soft_qp *qp)
{
	int ret = tie(qp);

	if (ret < 0)
		return ret;
	ret = init_engine_qp(dev, qp);
	if (ret == 0 && (ret = dev->link->qp_init(qp)) < 0)
		eng_qp_fini(&qp->eng);
	if (ret < 0)
		untie(qp);
	return ret;
}

int
soft_qp_create(struct rnic_qp *handle)
{
	struct soft_cq *send_cq = soft_cq(handle->conf.cq),
		       *recv_cq = soft_cq(handle->conf.recv_cq);
	struct soft_dev *dev = soft_dev(handle->dev);
	struct soft_qp *qp = soft_qp(handle);
	int ret;

	if (!handle->resetting && rnic_ids_take(&dev->qp_ids, &handle->num) < 0)
		return RNIC_FAIL(ENOSPC, "%s: no QP number is left", handle->dev->info.name);
	handle->connected_send = soft_send_burst;
	handle->bursts.recv = soft_recv_burst;
	/* A CQ that many QPs share then has few other homes to visit. */
	qp->home = send_cq->qp_count > recv_cq->qp_count ? send_cq : recv_cq;
	soft_hold(qp->home);
	soft_gate_hold(&dev->gates, &away(qp)->gate);
	soft_gate_hold(&dev->gates, srq_gate(qp));
	ret = start(dev, qp);
	soft_gates_release(&dev->gates);
	soft_gates_release(&dev->gates);
	soft_release(qp->home);
	if (ret < 0)
		rnic_ids_give(&dev->qp_ids, handle->num);
	return ret;
}

void
soft_qp_agree(struct soft_qp *qp)
{
	qp->eng.initiator_depth = qp->qp.initiator_depth;
	qp->eng.responder_depth = qp->qp.responder_depth;
	if (qp->qp.initiator_depth == 0)
		qp->eng.opcodes &= ~RNIC_OPS_FETCH;
}

void
soft_qp_closed(struct eng_qp *eng, const struct eng_closure *why)
{
	struct soft_qp *qp = soft_qp_of(eng);
	const struct soft_link *link = soft_dev(qp->qp.dev)->link;

	if (link->qp_closed)
		link->qp_closed(qp);
	rnic_report_closed(&qp->qp, &(struct rnic_closure){why->type, why->error, why->status},
			   "%s", why->reason);
}

void
soft_qp_last_wqe(struct eng_qp *eng)
{
	rnic_report_last_wqe(&soft_qp_of(eng)->qp);
}

void
soft_qp_close(struct soft_qp *qp, const struct rnic_closure *why, const char *format, ...)
{
	char reason[RNIC_REASON_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	rnic_report_closed(&qp->qp, why, "%s", reason);
	eng_qp_close(&qp->eng, &(struct eng_closure){.type = why->type == RNIC_EVENT_QP_ERROR
								     ? RNIC_EVENT_QP_ERROR
								     : RNIC_EVENT_DISCONNECTED,
						     .error = why->error,
						     .status = why->status,
						     .reason = reason});
}

void
soft_qp_disconnect(struct rnic_qp *handle)
{
	const struct soft_link *link = soft_dev(handle->dev)->link;
	struct soft_qp *qp = soft_qp(handle);

	soft_hold(qp->home);
	if (link->qp_disconnect && qp->eng.state != ENG_QP_CLOSED)
		link->qp_disconnect(qp);
	eng_qp_close(&qp->eng, &(struct eng_closure){.type = RNIC_EVENT_DISCONNECTED,
						     .reason = "this end closed the connection"});
	soft_release(qp->home);
}

int
soft_qp_drain(struct rnic_qp *handle, uint64_t deadline __rte_unused)
{
	/* Closing is immediate, and only a failure of the device is reported without it. */
	if (__atomic_load_n(&soft_qp(handle)->eng.state, __ATOMIC_RELAXED) != ENG_QP_CLOSED)
		soft_qp_disconnect(handle);
	return 0;
}

static void
kick_if_busy(struct soft_cq *cq)
{
	if (cq->adopted && eng_worker_has_work(&cq->worker))
		soft_cq_kick(cq);
}

/* The room that the QP's completions leave in a full CQ may go to QPs that are at home elsewhere.
 */
static void
free_engine_qp(struct soft_qp *qp)
{
	struct soft_cq *cqs[] = {qp->home, away(qp)};
	bool was_full[RTE_DIM(cqs)];

	for (size_t i = 0; i < RTE_DIM(cqs); i++)
		was_full[i] = !TAILQ_EMPTY(&cqs[i]->eng.waiters);
	eng_qp_fini(&qp->eng);
	for (size_t i = 0; i < RTE_DIM(cqs); i++)
		if (was_full[i])
			soft_visit_homes(cqs[i], kick_if_busy);
}

void
soft_qp_destroy(struct rnic_qp *handle)
{
	struct soft_dev *dev = soft_dev(handle->dev);
	struct soft_qp *qp = soft_qp(handle);

	soft_hold(qp->home);
	dev->link->qp_fini(qp);
	free_engine_qp(qp);
	untie(qp);
	soft_release(qp->home);
	if (!handle->resetting)
		rnic_ids_give(&dev->qp_ids, handle->num);
}

int
soft_qp_set_qkey(struct rnic_qp *handle, uint32_t qkey)
{
	struct soft_qp *qp = soft_qp(handle);

	soft_hold(qp->home);
	qp->eng.qkey = qkey;
	soft_release(qp->home);
	return 0;
}

void
soft_qp_stats(struct rnic_qp *handle, struct rnic_qp_stats *stats)
{
	const struct eng_qp *qp = &soft_qp(handle)->eng;

	stats->sends_done = __atomic_load_n(&qp->sq.retired, __ATOMIC_RELAXED);
	stats->sends_posted = __atomic_load_n(&qp->sq.posted, __ATOMIC_RELAXED);
	stats->recvs_done = __atomic_load_n(&qp->own_rq.taken, __ATOMIC_RELAXED);
	stats->recvs_posted = __atomic_load_n(&qp->own_rq.posted, __ATOMIC_RELAXED);
	stats->failed = __atomic_load_n(&qp->failed, __ATOMIC_RELAXED);
}

void
soft_qp_dump(struct rnic_qp *handle, FILE *out)
{
	const struct soft_link *link = soft_dev(handle->dev)->link;
	struct soft_qp *qp = soft_qp(handle);

	soft_hold(qp->home);
	eng_qp_dump(&qp->eng, out);
	if (link->ops.qp_dump)
		link->ops.qp_dump(handle, out);
	soft_release(qp->home);
}
