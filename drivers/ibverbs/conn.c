/* SPDX-License-Identifier: BSD-3-Clause
 * The life of a connection, and its end.
 */

#include <stdlib.h>

#include "cm.h"

static void
on_timer(struct rnic_timer *timer)
{
	static const struct rnic_closure timeout = {RNIC_EVENT_UNREACHABLE, -ETIMEDOUT};
	static const struct rnic_closure error = {RNIC_EVENT_QP_ERROR, -EIO, RNIC_STATUS_GENERAL};
	struct verbs_conn *conn = container_of(timer, struct verbs_conn, timer);

	if (conn->state == VERBS_CONN_ENDED)
		rnic_report_closed(&conn->qp->base, &error, VERBS_UNTOLD_ERROR);
	else
		rnic_report_closed(&conn->qp->base, &timeout, "no answer within %u ms",
				   conn->param.timeout_ms);
	verbs_conn_close(conn);
}

struct verbs_conn *
verbs_conn_create(struct verbs_dev *dev, struct rdma_cm_id *id)
{
	struct verbs_conn *conn = calloc(1, sizeof(*conn));

	if (!conn) {
		verbs_fail(&dev->base, ENOMEM, "make a connection");
		return NULL;
	}
	conn->dev = dev;
	conn->id = id;
	conn->timer.expired = on_timer;
	id->context = conn;
	LIST_INSERT_HEAD(&dev->conns, conn, link);
	return conn;
}

void
verbs_conn_destroy(struct verbs_conn *conn)
{
	rnic_loop_cancel_timer(conn->dev->base.loop, &conn->timer);
	if (conn->id)
		rdma_destroy_id(conn->id);
	if (conn->orphan) {
		ibv_destroy_qp(conn->orphan);
		verbs_sweep(conn->dev);
	}
	LIST_REMOVE(conn, link);
	free(conn);
}

/* Linux cannot call off an iWARP connect: destroying its id or its QP sleeps until it ends. */
static bool
is_held_by_kernel(const struct verbs_conn *conn)
{
	return conn->state == VERBS_CONN_WAITING && verbs_is_iwarp(&conn->dev->base);
}

void
verbs_conn_hang_up(struct verbs_conn *conn)
{
	if (!__atomic_exchange_n(&conn->hung_up, true, __ATOMIC_RELAXED))
		rdma_disconnect(conn->id);
}

void
verbs_conn_close(struct verbs_conn *conn)
{
	struct verbs_qp *qp = conn->qp;

	rnic_loop_cancel_timer(conn->dev->base.loop, &conn->timer);
	/* iWARP's error state resets the TCP connection, which would lose what has completed. */
	if (conn->state != VERBS_CONN_OPEN || !verbs_is_iwarp(&conn->dev->base))
		verbs_qp_stop(qp);
	if (conn->state == VERBS_CONN_OPEN) {
		verbs_conn_hang_up(conn);
	} else if (conn->state != VERBS_CONN_ENDED && !is_held_by_kernel(conn)) {
		rdma_destroy_id(conn->id);
		conn->id = NULL;
		conn->state = VERBS_CONN_ENDED;
	}
	if (qp->out_of_srq)
		rnic_report_last_wqe(&qp->base);
}

void
verbs_conn_await_close(struct verbs_conn *conn, uint64_t deadline)
{
	struct rnic_dev *dev = &conn->dev->base;

	verbs_conn_close(conn);
	while (conn->state == VERBS_CONN_OPEN && verbs_is_iwarp(dev) && !dev->failed &&
	       rnic_dev_wait(dev, deadline))
		;
}

void
verbs_conn_release(struct verbs_conn *conn, struct ibv_qp *qp)
{
	conn->qp = NULL;
	conn->orphan = qp;
	if (!is_held_by_kernel(conn))
		verbs_conn_destroy(conn);
}

void
verbs_conn_saw_traffic(struct verbs_conn *conn)
{
	if (conn->state == VERBS_CONN_WAITING && conn->accepted)
		rdma_notify(conn->id, IBV_EVENT_COMM_EST);
}
