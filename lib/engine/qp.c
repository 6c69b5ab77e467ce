/* SPDX-License-Identifier: BSD-3-Clause
 * The life of a QP, and the worker that gives QPs their turns.
 */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_common.h>

#include "base/log.h"
#include "core.h"

void *
eng_alloc_lines(size_t size)
{
	return aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_ALIGN_CEIL(size, RTE_CACHE_LINE_SIZE));
}

void
eng_worker_init(struct eng_worker *worker)
{
	*worker = (struct eng_worker){0};
	TAILQ_INIT(&worker->ready);
}

bool
eng_worker_run(struct eng_worker *worker)
{
	struct eng_wait end = {0}, *wait;

	/* A QP that schedules itself again comes after the marker. */
	eng_wait_join(&end, &worker->ready);
	while ((wait = TAILQ_FIRST(&worker->ready)) != &end) {
		eng_wait_leave(wait);
		if (wait->qp->state == ENG_QP_RUNNING)
			wait->qp->link->run(wait->qp);
	}
	eng_wait_leave(&end);
	return eng_worker_has_work(worker);
}

void
eng_worker_tick(struct eng_worker *worker, uint64_t now)
{
	worker->now = now;
	rnic_timers_run(&worker->timers, now);
}

static void
free_queues(struct eng_qp *qp)
{
	eng_sq_fini(&qp->sq);
	eng_rq_fini(&qp->own_rq);
	free(qp->recv_list);
}

int
eng_qp_init(struct eng *eng, struct eng_qp *qp, const struct eng_qp_conf *conf)
{
	int ret;

	*qp = (struct eng_qp){
		.rq = conf->srq ?: &qp->own_rq,
		.eng = eng,
		.pd_tag = eng_pd_tag(conf->pd),
		.conf = *conf,
		.opcodes =
			(RNIC_OPS(FETCH_ADD) * 2 - 1) | 1U << ENG_OP_LOCAL | 1U << ENG_OP_SEND_INV,
		.max_message = UINT32_MAX,
		.remote_access = UINT32_MAX,
		.ready.qp = qp,
		.send_room.qp = qp,
		.recv_room.qp = qp,
		.receive.qp = qp,
	};
	qp->conf.max_send_sge = RTE_MAX(conf->max_send_sge, 1U);
	ret = eng_sq_init(&qp->sq, conf)
		      ?: eng_rq_init(&qp->own_rq, conf->srq ? 0 : conf->recv_depth,
				     conf->max_recv_sge);
	if (ret == 0 && conf->srq) {
		qp->recv_list = calloc(conf->srq->max_sge, sizeof(*qp->recv_list));
		if (!qp->recv_list)
			ret = RNIC_FAIL(ENOMEM, "out of memory for a QP");
	}
	if (ret < 0)
		free_queues(qp);
	return ret;
}

void
eng_qp_start(struct eng_qp *qp, const struct eng_link_ops *link, void *conn)
{
	qp->link = link;
	qp->conn = conn;
	qp->state = ENG_QP_RUNNING;
	eng_qp_schedule(qp);
}

static void
stop(struct eng_qp *qp, const struct eng_closure *why)
{
	bool running = qp->state == ENG_QP_RUNNING;

	qp->state = ENG_QP_CLOSED;
	if (running)
		qp->link->stop(qp, why);
	eng_wait_leave(&qp->ready);
	eng_wait_leave(&qp->receive);
}

void
eng_qp_fini(struct eng_qp *qp)
{
	stop(qp, NULL);
	eng_wait_leave(&qp->send_room);
	eng_wait_leave(&qp->recv_room);
	eng_cq_purge(qp->conf.send_cq, qp);
	if (qp->conf.recv_cq != qp->conf.send_cq)
		eng_cq_purge(qp->conf.recv_cq, qp);
	free_queues(qp);
}

static bool
is_send(enum rnic_opcode opcode)
{
	return opcode == RNIC_OP_SEND || opcode == RNIC_OP_SEND_IMM ||
	       (int)opcode == ENG_OP_SEND_INV;
}

/* `receive_status` is for the receive that a message was filling. */
static void
close_qp(struct eng_qp *qp, const struct eng_closure *why, enum rnic_status receive_status)
{
	const struct eng_ops *ops = qp->eng->ops;

	if (qp->state == ENG_QP_CLOSED)
		return;
	stop(qp, why);
	qp->sq.acked = eng_sq_done(&qp->sq);
	qp->sq.fetching = 0;
	ops->closed(qp, why);
	eng_sq_retire(qp);
	if (qp->receiving && receive_status != RNIC_STATUS_FLUSHED)
		eng_recv_finish(qp, &(struct rnic_wc){.status = receive_status,
						      .opcode = RNIC_OP_RECV,
						      .vendor_error = why->fault});
	eng_recv_retire(qp);
	if (qp->conf.srq && ops->last_wqe)
		ops->last_wqe(qp);
}

void
eng_qp_close(struct eng_qp *qp, const struct eng_closure *why)
{
	close_qp(qp, why, RNIC_STATUS_FLUSHED);
}

void
eng_inbound_fail_with(struct eng_qp *qp, const struct eng_closure *why)
{
	close_qp(qp, why, is_send(why->opcode) ? why->status : RNIC_STATUS_FLUSHED);
}

void
eng_sq_fail_with(struct eng_qp *qp, uint64_t index, const struct eng_closure *why)
{
	if (qp->state == ENG_QP_CLOSED)
		return;
	qp->sq.acked = RTE_MIN(qp->sq.acked, index);
	qp->sq.failed = index;
	qp->sq.failure = why->status;
	qp->sq.fault = why->fault;
	eng_qp_close(qp, why);
}

static const char *
opcode_text(uint8_t opcode)
{
	if (opcode == ENG_OP_LOCAL)
		return "local request";
	return rnic_opcode_name(opcode == ENG_OP_SEND_INV ? RNIC_OP_SEND : opcode);
}

void
eng_sq_fail(struct eng_qp *qp, uint64_t index, enum rnic_status status, enum eng_fault fault)
{
	const struct eng_tag *tag = eng_sq_tag(&qp->sq, index);
	char reason[RNIC_REASON_SIZE];

	snprintf(reason, sizeof(reason), "the %s with id %" PRIu64 " failed: %s%s%s",
		 opcode_text(tag->opcode), tag->id, rnic_status_name(status), fault ? ": " : "",
		 fault ? eng_fault_text(fault) : "");
	eng_sq_fail_with(qp, index,
			 &(struct eng_closure){.type = RNIC_EVENT_QP_ERROR,
					       .error = eng_status_error(status),
					       .status = status,
					       .fault = fault,
					       .by_peer = status >= RNIC_STATUS_REMOTE_INVALID &&
							  status <= RNIC_STATUS_REMOTE_OPERATION,
					       .opcode = tag->opcode,
					       .reason = reason});
}

struct eng_closure
eng_inbound_closure(enum rnic_opcode opcode, enum eng_fault fault)
{
	enum rnic_status status = RNIC_STATUS_LOCAL_OPERATION;

	if (fault == ENG_FAULT_TOO_LONG)
		status = RNIC_STATUS_LOCAL_LENGTH;
	else if (eng_fault_is_protection(fault))
		status = is_send(opcode) ? RNIC_STATUS_LOCAL_PROTECTION : RNIC_STATUS_LOCAL_ACCESS;
	return (struct eng_closure){.type = RNIC_EVENT_QP_ERROR,
				    .error = eng_status_error(status),
				    .status = status,
				    .fault = fault,
				    .inbound = true,
				    .opcode = opcode,
				    .reason = eng_fault_text(fault)};
}

void
eng_inbound_fail(struct eng_qp *qp, enum rnic_opcode opcode, enum eng_fault fault)
{
	struct eng_closure why = eng_inbound_closure(opcode, fault);
	char reason[RNIC_REASON_SIZE];

	snprintf(reason, sizeof(reason), "the peer's %s failed: %s", opcode_text(opcode),
		 why.reason);
	why.reason = reason;
	eng_inbound_fail_with(qp, &why);
}

enum rnic_status
eng_remote_status(enum rnic_opcode opcode, enum eng_fault fault)
{
	if (fault == ENG_FAULT_NO_RECEIVE)
		return RNIC_STATUS_RNR_RETRY_EXCEEDED;
	if (fault == ENG_FAULT_MEMORY || (eng_fault_is_protection(fault) && is_send(opcode)))
		return RNIC_STATUS_REMOTE_OPERATION;
	if (eng_fault_is_protection(fault) || fault == ENG_FAULT_INVALIDATE)
		return RNIC_STATUS_REMOTE_ACCESS;
	return RNIC_STATUS_REMOTE_INVALID;
}
