/* SPDX-License-Identifier: BSD-3-Clause
 * A QP's state, and the burst functions and events that follow from it.
 */

#include <stdarg.h>

#include "base/wr.h"
#include "internal.h"

static uint16_t
refuse_sends(struct rnic_qp *qp __rte_unused, const struct rnic_wr *wr __rte_unused,
	     uint16_t n __rte_unused)
{
	errno = ENOTCONN;
	return 0;
}

/* A QP with an SRQ has no receive queue of its own. */
static uint16_t
refuse_receives(struct rnic_qp *qp, const struct rnic_recv_wr *wr __rte_unused,
		uint16_t n __rte_unused)
{
	errno = qp->conf.srq ? EINVAL : ENOTCONN;
	return 0;
}

/* These stores release: whoever sees the new value sees what was prepared for it. */

static void
set_state(struct rnic_qp *qp, enum rnic_qp_state state)
{
	__atomic_store_n(&qp->state, state, __ATOMIC_RELEASE);
}

static void
allow_sends(struct rnic_qp *qp)
{
	__atomic_store_n(&qp->bursts.send, qp->connected_send, __ATOMIC_RELEASE);
}

static void
refuse_bursts(struct rnic_qp *qp)
{
	__atomic_store_n(&qp->bursts.send, refuse_sends, __ATOMIC_RELEASE);
	__atomic_store_n(&qp->bursts.recv, refuse_receives, __ATOMIC_RELEASE);
}

enum rnic_qp_state
rnic_qp_state(const struct rnic_qp *qp)
{
	/* Acquire: pairs with set_state(). */
	return __atomic_load_n(&qp->state, __ATOMIC_ACQUIRE);
}

void
rnic_qp_start_idle(struct rnic_qp *qp)
{
	refuse_bursts(qp);
}

void
rnic_qp_finish_creating(struct rnic_qp *qp)
{
	pthread_mutex_lock(&qp->dev->events.lock);
	if (qp->conf.srq)
		qp->bursts.recv = refuse_receives;
	if (qp->conf.type == RNIC_QP_UD && qp->state == RNIC_QP_IDLE) {
		allow_sends(qp);
		set_state(qp, RNIC_QP_CONNECTED);
	}
	pthread_mutex_unlock(&qp->dev->events.lock);
}

int
rnic_qp_begin_connecting(struct rnic_qp *qp, uint32_t timeout_ms)
{
	enum rnic_qp_state state;

	pthread_mutex_lock(&qp->dev->events.lock);
	state = qp->history->closing ? RNIC_QP_CLOSED : qp->state;
	if (state == RNIC_QP_IDLE) {
		qp->history->connect_deadline = rnic_deadline_ms(timeout_ms);
		set_state(qp, RNIC_QP_CONNECTING);
	}
	pthread_mutex_unlock(&qp->dev->events.lock);
	if (state == RNIC_QP_IDLE)
		return 0;
	return RNIC_FAIL(state == RNIC_QP_CLOSED ? EINVAL : EISCONN,
			 "%s: QP %u is %s; a QP serves one connection, so make a new one",
			 qp->dev->info.name, qp->num, rnic_qp_state_name(state));
}

void
rnic_qp_cancel_connecting(struct rnic_qp *qp)
{
	pthread_mutex_lock(&qp->dev->events.lock);
	if (qp->state == RNIC_QP_CONNECTING)
		set_state(qp, RNIC_QP_IDLE);
	pthread_mutex_unlock(&qp->dev->events.lock);
}

void
rnic_qp_begin_closing(struct rnic_qp *qp)
{
	bool open;

	pthread_mutex_lock(&qp->dev->events.lock);
	open = !qp->history->closing && qp->state != RNIC_QP_CLOSED;
	qp->history->closing = true;
	refuse_bursts(qp);
	pthread_mutex_unlock(&qp->dev->events.lock);
	if (open)
		qp->dev->ops->qp_disconnect(qp);
}

void
rnic_qp_withdraw_events(struct rnic_qp *qp)
{
	pthread_mutex_lock(&qp->dev->events.lock);
	rnic_event_withdraw(qp->dev, &qp->history->established);
	rnic_event_withdraw(qp->dev, &qp->history->closed);
	rnic_event_withdraw(qp->dev, &qp->history->last_wqe);
	pthread_mutex_unlock(&qp->dev->events.lock);
}

/* Addresses that the driver leaves out stay as the program gave them. */
static void
learn_peer(struct rnic_qp *qp, const struct rnic_peer *peer)
{
	struct rnic_peer *known = &qp->history->peer;
	struct rnic_addr local = known->local, addr = known->addr;

	if (!peer)
		return;
	*known = *peer;
	known->private_data_len = RTE_MIN(peer->private_data_len, (uint32_t)RNIC_MAX_PRIVATE_DATA);
	if (!peer->local.port && local.port)
		known->local = local;
	if (!peer->addr.port && addr.port)
		known->addr = addr;
}

void
rnic_report_established(struct rnic_qp *qp, const struct rnic_peer *peer)
{
	pthread_mutex_lock(&qp->dev->events.lock);
	if (qp->state < RNIC_QP_CONNECTED) {
		learn_peer(qp, peer);
		if (qp->initiator_depth == 0)
			qp->opcodes &= ~RNIC_OPS_FETCH;
		if (!qp->history->closing)
			allow_sends(qp);
		set_state(qp, RNIC_QP_CONNECTED);
		qp->history->was_established = true;
		rnic_event_post(qp->dev, &qp->history->established, RNIC_EVENT_ESTABLISHED, qp);
	}
	pthread_mutex_unlock(&qp->dev->events.lock);
}

bool
rnic_report_closed(struct rnic_qp *qp, const struct rnic_closure *why, const char *format, ...)
{
	struct rnic_qp_history *history = qp->history;
	va_list args;
	bool first;

	pthread_mutex_lock(&qp->dev->events.lock);
	first = qp->state != RNIC_QP_CLOSED;
	if (first) {
		refuse_bursts(qp);
		if (!history->was_established)
			learn_peer(qp, why->peer);
		history->error = why->error;
		history->status = why->status;
		va_start(args, format);
		vsnprintf(history->reason, sizeof(history->reason), format, args);
		va_end(args);
		RNIC_LOG(INFO, "%s: QP %u closed: %s", qp->dev->info.name, qp->num,
			 history->reason);
		set_state(qp, RNIC_QP_CLOSED);
		rnic_event_post(qp->dev, &history->closed, why->type, qp);
	}
	pthread_mutex_unlock(&qp->dev->events.lock);
	return first;
}

void
rnic_report_cause(struct rnic_qp *qp, enum rnic_status status, const char *reason)
{
	struct rnic_qp_history *history = qp->history;

	pthread_mutex_lock(&qp->dev->events.lock);
	if (history->closed.queued && history->closed.type == RNIC_EVENT_QP_ERROR) {
		history->status = status;
		snprintf(history->reason, sizeof(history->reason), "%s", reason);
	}
	pthread_mutex_unlock(&qp->dev->events.lock);
}

void
rnic_report_last_wqe(struct rnic_qp *qp)
{
	pthread_mutex_lock(&qp->dev->events.lock);
	if (!qp->history->last_wqe.object)
		rnic_event_post(qp->dev, &qp->history->last_wqe, RNIC_EVENT_LAST_WQE, qp);
	pthread_mutex_unlock(&qp->dev->events.lock);
}

void
rnic_report_fatal(struct rnic_dev *dev, const char *format, ...)
{
	static const struct rnic_closure why = {RNIC_EVENT_QP_ERROR, -ENODEV, RNIC_STATUS_FATAL};
	char *reason = dev->events.fatal_reason;
	struct rnic_qp *qp;
	va_list args;

	if (dev->failed)
		return;
	dev->failed = true;
	va_start(args, format);
	vsnprintf(reason, RNIC_REASON_SIZE, format, args);
	va_end(args);
	RNIC_LOG(ERR, "%s has failed: %s", dev->info.name, reason);
	TAILQ_FOREACH(qp, &dev->qps, link)
		rnic_report_closed(qp, &why, "%s", reason);
	pthread_mutex_lock(&dev->events.lock);
	rnic_event_post(dev, &dev->events.fatal, RNIC_EVENT_DEVICE_FATAL, dev);
	pthread_mutex_unlock(&dev->events.lock);
	rnic_dev_wake(dev);
}
