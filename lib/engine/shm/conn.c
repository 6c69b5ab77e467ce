/* SPDX-License-Identifier: BSD-3-Clause
 * A QP on the shm link: starting it, stopping it, and its errands.
 */

#include "base/log.h"
#include "internal.h"
#include "wire/ib.h"

/* A busy machine can keep a process waiting for much longer than a wire would. */
#define MIN_TIMEOUT_NS   RNIC_NS_PER_S
#define ACK_TIMEOUT_UNIT UINT64_C(4096)

static void
run(struct eng_qp *qp)
{
	struct shm_conn *conn = qp->conn;
	struct shm_rx *rx;

	if (conn->stalled) {
		conn->stalled = false;
		LIST_FOREACH(rx, &conn->inbound, link) {
			if (rx->stalled) {
				shm_task_start(conn->worker, &rx->task);
				shm_rx_poll(rx);
			}
		}
	}
	if (qp->sq.started != qp->sq.posted)
		shm_transmit(conn);
}

static void
stop(struct eng_qp *qp, const struct eng_closure *why)
{
	struct shm_conn *conn = qp->conn;
	struct shm_tx *tx;
	struct shm_rx *rx;

	LIST_FOREACH(rx, &conn->inbound, link)
		SHM_STORE(rx->end.lane->rights, 0);
	LIST_FOREACH(tx, &conn->outbound, link)
		SHM_RELEASE(tx->end.lane->requester_closed, 1); /* after our last visit */
	/* Release: the responder sees that before the program can reuse a flushed buffer. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (why)
		shm_errand_post(conn);
}

static const struct eng_link_ops link_ops = {run, stop};

int
shm_conn_init(struct shm_conn *conn, struct shm_worker *worker, struct eng_qp *qp)
{
	int ret = shm_roster_put(&worker->host->conns, qp->conf.num, conn);

	if (ret < 0)
		return ret;
	*conn = (struct shm_conn){.qp = qp, .worker = worker, .timeout_ns = MIN_TIMEOUT_NS};
	if (qp->conf.type == RNIC_QP_UD)
		eng_qp_start(qp, &link_ops, conn);
	return 0;
}

void
shm_conn_configure(struct shm_conn *conn, const struct rnic_conn_param *param)
{
	uint64_t timeout = (ACK_TIMEOUT_UNIT << param->ack_timeout) * (param->retry_count + 1);

	/* READs and atomics take nothing at the responder, so only the ring limits them. */
	if (conn->qp->initiator_depth)
		conn->qp->initiator_depth = UINT32_MAX;
	conn->rnr_retry = param->rnr_retry;
	if (conn->tx)
		SHM_STORE(conn->tx->end.lane->rnr_retry, conn->rnr_retry);
	if (shm_reliable(conn))
		conn->timeout_ns = param->ack_timeout ? RTE_MAX(timeout, MIN_TIMEOUT_NS) : 0;
}

int
shm_conn_connect(struct shm_conn *conn, uint16_t lid, uint32_t qp_num,
		 const struct rnic_conn_param *param)
{
	struct shm_rx *rx, *next;
	int ret;

	shm_conn_configure(conn, param);
	ret = shm_tx_open(conn, lid, qp_num, &conn->tx);
	if (ret < 0 && ret != -EHOSTUNREACH)
		return ret;
	conn->peer_lid = lid;
	conn->peer_qp = qp_num;
	conn->rnr_delay_ns = rnic_ib_rnr_delay_ns(param->rnr_timer);
	eng_qp_start(conn->qp, &link_ops, conn);
	for (rx = LIST_FIRST(&conn->inbound); rx; rx = next) {
		next = LIST_NEXT(rx, link);
		shm_rx_join(rx);
	}
	return 0;
}

struct shm_rx *
shm_conn_peer_lane(const struct shm_conn *conn)
{
	struct shm_rx *rx;

	LIST_FOREACH(rx, &conn->inbound, link)
		if (rx->joined)
			break;
	return rx;
}

void
shm_conn_redial(struct shm_conn *conn)
{
	const struct shm_rx *rx;

	if (conn->tx || !shm_running(conn) || conn->qp->conf.type == RNIC_QP_UD)
		return;
	rx = shm_conn_peer_lane(conn);
	if (rx && !SHM_LOAD(rx->end.lane->requester_closed))
		shm_tx_open(conn, conn->peer_lid, conn->peer_qp, &conn->tx);
}

void
shm_conn_collect(struct shm_conn *conn)
{
	if (shm_running(conn) && conn->tx)
		shm_tx_collect(conn->tx);
}

void
shm_conn_settle(struct shm_conn *conn)
{
	struct shm_rx *rx;

	shm_conn_collect(conn);
	LIST_FOREACH(rx, &conn->inbound, link)
		if (shm_running(conn))
			shm_rx_serve(rx);
}

void
shm_conn_leave(struct shm_conn *conn)
{
	while (!LIST_EMPTY(&conn->outbound))
		shm_tx_close(LIST_FIRST(&conn->outbound));
	while (!LIST_EMPTY(&conn->inbound))
		shm_rx_close(LIST_FIRST(&conn->inbound));
}

void
shm_conn_fini(struct shm_conn *conn)
{
	shm_conn_leave(conn);
	shm_errand_cancel(conn);
	shm_roster_remove(&conn->worker->host->conns, conn->qp->conf.num);
}

static void
make_offer(struct shm_end *end)
{
	if (end->offer)
		shm_window_grant(end->channel, (uint32_t)end->offer);
	end->offer = 0;
}

void
shm_conn_run_errands(struct shm_conn *conn)
{
	if (conn->needs_lane)
		shm_conn_open_routes(conn);
	if (conn->qp->state == ENG_QP_CLOSED) {
		shm_conn_leave(conn);
	} else if (conn->qp->conf.type != RNIC_QP_UD) {
		if (conn->tx)
			make_offer(&conn->tx->end);
		if (shm_conn_peer_lane(conn))
			make_offer(&shm_conn_peer_lane(conn)->end);
	}
}
