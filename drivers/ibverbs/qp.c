/* SPDX-License-Identifier: BSD-3-Clause
 * The life of a queue pair.
 */

#include "cm.h"

/* Some devices never say that a QP has let go of its SRQ. */
#define LAST_WQE_WAIT_MS 200

static const enum ibv_qp_type qp_types[] = {
	[RNIC_QP_RC] = IBV_QPT_RC,
	[RNIC_QP_UC] = IBV_QPT_UC,
	[RNIC_QP_UD] = IBV_QPT_UD,
};

static void
free_queues(struct verbs_qp *qp)
{
	verbs_queue_fini(&qp->sends);
	verbs_queue_fini(&qp->receives);
}

int
verbs_qp_create(struct rnic_qp *base)
{
	const struct rnic_qp_conf *conf = &base->conf;
	struct verbs_qp *qp = VERBS_QP(base);
	struct ibv_qp_init_attr attr = {
		.qp_context = qp,
		.send_cq = VERBS_CQ(conf->cq)->cq,
		.recv_cq = VERBS_CQ(conf->recv_cq)->cq,
		.srq = conf->srq ? VERBS_SRQ(conf->srq)->srq : NULL,
		.cap = {conf->send_depth, conf->srq ? 0 : RTE_MAX(conf->recv_depth, 1U),
			conf->max_send_sge, conf->srq ? 0 : conf->max_recv_sge, conf->max_inline},
		.qp_type = qp_types[conf->type],
	};
	int ret;

	qp->qp = ibv_create_qp(VERBS_PD(base->pd)->pd, &attr);
	if (!qp->qp)
		return verbs_fail(base->dev, errno,
				  "make a QP of these depths, lists and inline size");
	base->num = qp->qp->qp_num;
	ret = verbs_queue_init(&qp->sends, conf->send_depth, conf->max_send_sge, VERBS_SIGNALED, qp)
		      ?: verbs_queue_init(&qp->receives, conf->recv_depth, conf->max_recv_sge,
					  VERBS_RECEIVE, qp)
		      ?: verbs_qp_prepare(qp);
	if (ret < 0) {
		ibv_destroy_qp(qp->qp);
		free_queues(qp);
		return ret;
	}
	if (conf->srq)
		verbs_srq_join(VERBS_SRQ(conf->srq), qp);
	/* Sends overtake READs on iWARP, and libcxgb4 holds them back only for a signalled one. */
	if (verbs_is_iwarp(base->dev))
		qp->added_flags[RNIC_OP_READ] = IBV_SEND_SIGNALED;
	base->connected_send = verbs_send;
	base->bursts.recv = verbs_recv;
	return 0;
}

static enum ibv_qp_state
device_state(struct verbs_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	return ibv_query_qp(qp->qp, &attr, IBV_QP_STATE, &init_attr) ? IBV_QPS_ERR : attr.qp_state;
}

bool
verbs_qp_is_closing(struct verbs_qp *qp)
{
	enum ibv_qp_state state = device_state(qp);

	/* An iWARP QP that has closed in order is idle again. */
	return rnic_qp_state(&qp->base) >= RNIC_QP_CONNECTED ? state != IBV_QPS_RTS
							     : state > IBV_QPS_RTS;
}

static void
set_state(struct verbs_qp *qp, enum ibv_qp_state state)
{
	ibv_modify_qp(qp->qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE);
}

void
verbs_qp_stop(struct verbs_qp *qp)
{
	if (!qp->drained)
		set_state(qp, IBV_QPS_ERR);
}

void
verbs_qp_disconnect(struct rnic_qp *base)
{
	static const struct rnic_closure why = {RNIC_EVENT_DISCONNECTED};
	struct verbs_qp *qp = VERBS_QP(base);

	rnic_report_closed(base, &why, "this end disconnected");
	if (qp->conn)
		verbs_conn_close(qp->conn);
	else
		verbs_qp_stop(qp);
}

static void
await_last_wqe(struct verbs_qp *qp, uint64_t deadline)
{
	deadline = RTE_MIN(deadline, rnic_deadline_ms(LAST_WQE_WAIT_MS));
	while (qp->base.conf.srq && !qp->out_of_srq && rnic_dev_wait(qp->base.dev, deadline))
		;
}

static void
absorb_completions(struct verbs_qp *qp)
{
	verbs_cq_absorb(VERBS_CQ(qp->base.conf.cq));
	verbs_cq_absorb(VERBS_CQ(qp->base.conf.recv_cq));
}

/*
 * Verbs has no way to wait for a flush that works on every device, and none for unsignalled
 * requests that have succeeded. So this stops the QP for good, and flushes the rest by itself.
 */
int
verbs_qp_drain(struct rnic_qp *base, uint64_t deadline)
{
	struct verbs_qp *qp = VERBS_QP(base);

	if (qp->drained)
		return 0;
	if (qp->conn)
		verbs_conn_await_close(qp->conn, deadline);
	verbs_qp_stop(qp);
	await_last_wqe(qp, deadline);
	absorb_completions(qp);
	/* A reset ends all work, but may erase completions. iWARP has flushed by now. */
	set_state(qp, verbs_is_iwarp(base->dev) ? IBV_QPS_ERR : IBV_QPS_RESET);
	absorb_completions(qp);
	verbs_cq_flush_queue(VERBS_CQ(base->conf.cq), &qp->sends);
	verbs_cq_flush_queue(VERBS_CQ(base->conf.recv_cq), &qp->receives);
	if (base->conf.srq)
		rnic_report_last_wqe(base);
	qp->drained = true;
	return 0;
}

void
verbs_qp_destroy(struct rnic_qp *base)
{
	struct verbs_qp *qp = VERBS_QP(base);

	qp->qp->qp_context = NULL;
	if (qp->conn)
		verbs_conn_release(qp->conn, qp->qp);
	else
		ibv_destroy_qp(qp->qp);
	verbs_cq_discard(VERBS_CQ(base->conf.cq), qp);
	verbs_cq_discard(VERBS_CQ(base->conf.recv_cq), qp);
	if (base->conf.srq)
		verbs_srq_leave(VERBS_SRQ(base->conf.srq), qp);
	free_queues(qp);
}

void
verbs_qp_stats(struct rnic_qp *base, struct rnic_qp_stats *stats)
{
	const struct verbs_qp *qp = VERBS_QP(base);

	verbs_queue_count(&qp->sends, &stats->sends_posted, &stats->sends_done);
	verbs_queue_count(&qp->receives, &stats->recvs_posted, &stats->recvs_done);
	stats->recvs_done += __atomic_load_n(&qp->shared_receives_done, __ATOMIC_RELAXED);
	stats->failed = __atomic_load_n(&qp->failed, __ATOMIC_RELAXED);
}

static void
dump_queue(const struct verbs_queue *queue, FILE *out)
{
	for (const struct verbs_slot *slot = verbs_queue_after(queue, queue->done);
	     slot != queue->head; slot = verbs_queue_after(queue, slot))
		fprintf(out, "  slot %u: %s, id %ju%s\n", slot->index,
			rnic_opcode_name(slot->label.opcode), (uintmax_t)slot->id,
			slot->label.kind == VERBS_UNSIGNALED ? ", unsignalled" : "");
}

void
verbs_qp_dump(struct rnic_qp *base, FILE *out)
{
	static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
	struct verbs_qp *qp = VERBS_QP(base);

	fprintf(out, "  verbs state: %s\n", names[RTE_MIN(device_state(qp), IBV_QPS_ERR)]);
	dump_queue(&qp->sends, out);
	dump_queue(&qp->receives, out);
}
