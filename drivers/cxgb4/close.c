/* SPDX-License-Identifier: BSD-3-Clause
 * The ends of a connection: orderly, by a Terminate, by an abort from either side, and by a timer.
 *
 * The QP is reported closed first, so that it rings no more doorbells. It is released only once the
 * card has acknowledged a request that takes it out of RDMA mode.
 */

#include "conn.h"
#include "engine/iwarp/iwarp.h"
#include "engine/link.h"

#define CLOSE_MS  10000 /* for the peer to end its half of the connection */
#define LINGER_MS 3000  /* the same when the device is closing */

static void
shut_down(struct cxgb4_conn *conn)
{
	cxgb4_conn_enter(conn, CXGB4_CONN_CLOSING, CLOSE_MS);
	cxgb4_tcp_shutdown(conn);
}

static void
leave_rdma_mode(struct cxgb4_conn *conn)
{
	cxgb4_conn_enter(conn, CXGB4_CONN_FINISHING, CLOSE_MS);
	cxgb4_rdma_fini(conn);
}

void
cxgb4_conn_abort(struct cxgb4_conn *conn)
{
	if (conn->state < CXGB4_CONN_INITIALISING)
		cxgb4_conn_release_qp(conn);
	switch (conn->state) {
	case CXGB4_CONN_ROUTING:
		cxgb4_conn_bury(conn);
		break;
	case CXGB4_CONN_OPENING:
	case CXGB4_CONN_ACCEPTING:
		/* The card takes no abort yet. It will tell how TCP's handshake ended. */
		cxgb4_conn_enter(conn, conn->state, RNIC_FOREVER);
		break;
	case CXGB4_CONN_ABORTING:
	case CXGB4_CONN_DEAD:
		break;
	default:
		conn->adapter->counters.connections_aborted++;
		cxgb4_conn_enter(conn, CXGB4_CONN_ABORTING, conn->adapter->timeout_ms);
		cxgb4_tcp_abort(conn, false);
	}
}

void
cxgb4_conn_close(struct cxgb4_conn *conn)
{
	switch (conn->state) {
	case CXGB4_CONN_AWAITING_REPLY:
	case CXGB4_CONN_AWAITING_REQUEST:
	case CXGB4_CONN_REQUESTED:
		cxgb4_conn_release_qp(conn);
		shut_down(conn);
		break;
	case CXGB4_CONN_RDMA:
		leave_rdma_mode(conn);
		break;
	case CXGB4_CONN_FINISHING:
	case CXGB4_CONN_CLOSING:
		break;
	default:
		cxgb4_conn_abort(conn);
	}
}

void
cxgb4_conn_give_up(struct cxgb4_conn *conn, int error, const char *reason)
{
	cxgb4_conn_report(conn, RNIC_EVENT_UNREACHABLE, error, reason);
	cxgb4_conn_abort(conn);
}

void
cxgb4_conn_expired(struct rnic_timer *timer)
{
	struct cxgb4_conn *conn = container_of(timer, struct cxgb4_conn, timer);
	struct cxgb4_adapter *adapter = conn->adapter;

	if (adapter->hw.dead)
		return;
	if (conn->state == CXGB4_CONN_ABORTING) {
		cxgb4_no_answer(adapter, "an abort");
		return;
	}
	if (conn->state == CXGB4_CONN_OPENING)
		rnic_neigh_forget(adapter->neigh, &conn->peer);
	cxgb4_conn_give_up(conn, -ETIMEDOUT,
			   adapter->hw.dev.info.link_up
				   ? "the peer did not answer in time"
				   : "the link is down; check the cable and port=");
}

void
cxgb4_conn_finished(struct cxgb4_conn *conn, int status)
{
	if (status == 0)
		cxgb4_conn_release_qp(conn);
	if (status || conn->abort_when_done)
		cxgb4_conn_abort(conn);
	else
		shut_down(conn);
}

bool
cxgb4_conn_peer_closed(struct cxgb4_conn *conn)
{
	if (conn->state < CXGB4_CONN_AWAITING_REPLY)
		return false;
	conn->peer_closed = true;
	if (conn->state == CXGB4_CONN_AWAITING_REPLY)
		cxgb4_conn_report(conn, RNIC_EVENT_UNREACHABLE, -ECONNRESET,
				  "the peer closed the connection and sent no MPA reply");
	else if (conn->state == CXGB4_CONN_RDMA)
		cxgb4_conn_report(conn, RNIC_EVENT_DISCONNECTED, 0, "the peer disconnected");

	if (conn->state == CXGB4_CONN_CLOSING && conn->close_acked)
		cxgb4_conn_bury(conn);
	else if (conn->state != CXGB4_CONN_INITIALISING)
		cxgb4_conn_close(conn);
	return true;
}

bool
cxgb4_conn_close_acked(struct cxgb4_conn *conn)
{
	if (conn->state != CXGB4_CONN_CLOSING)
		return conn->state == CXGB4_CONN_ABORTING;
	conn->close_acked = true;
	cxgb4_conn_release_qp(conn);
	if (conn->peer_closed)
		cxgb4_conn_bury(conn);
	return true;
}

bool
cxgb4_conn_reset(struct cxgb4_conn *conn, uint8_t status)
{
	bool by_peer = status == CPL_ERR_CONN_RESET;

	if (cxgb4_is_advice(status)) {
		conn->adapter->counters.retransmission_warnings++;
		return true;
	}
	conn->adapter->counters.connections_reset++;
	cxgb4_tcp_abort(conn, true);
	/* Our own abort has crossed this one, and is still answered. */
	if (conn->state == CXGB4_CONN_ABORTING || (by_peer && cxgb4_retry_with_mpa_1(conn)))
		return true;
	cxgb4_conn_report(conn,
			  conn->state == CXGB4_CONN_RDMA ? RNIC_EVENT_DISCONNECTED
							 : RNIC_EVENT_UNREACHABLE,
			  by_peer ? -ECONNRESET : -ETIMEDOUT,
			  by_peer ? "the peer reset the connection" : "the peer stopped answering");
	cxgb4_conn_bury(conn);
	return true;
}

bool
cxgb4_conn_abort_acked(struct cxgb4_conn *conn)
{
	if (conn->state != CXGB4_CONN_ABORTING)
		return false;
	cxgb4_conn_bury(conn);
	return true;
}

bool
cxgb4_conn_terminated(struct cxgb4_conn *conn, const struct cxgb4_message *message)
{
	char reason[RNIC_REASON_SIZE];
	struct eng_closure told =
		eng_iwarp_read_terminate(message->bytes + sizeof(message->terminate),
					 be16toh(message->terminate.len), reason);
	struct rnic_closure why = {told.type, told.error, told.status};

	if (conn->state < CXGB4_CONN_INITIALISING)
		return false;
	conn->adapter->counters.terminates_received++;
	if (conn->qp)
		rnic_report_closed(&conn->qp->path.hw.qp, &why, "%s", reason);
	conn->abort_when_done = true;
	if (conn->state == CXGB4_CONN_RDMA)
		leave_rdma_mode(conn);
	else if (conn->state != CXGB4_CONN_FINISHING)
		cxgb4_conn_abort(conn);
	return true;
}

void
cxgb4_qp_failed(struct cxgb4_qp *qp, const struct t4_cqe *cqe)
{
	struct cxgb4_error error = cxgb4_explain_cqe(cqe);
	struct rnic_closure why = {RNIC_EVENT_QP_ERROR, eng_status_error(error.status),
				   error.status};
	struct cxgb4_conn *conn = qp->conn;

	if (qp->path.hw.released)
		return;
	cxgb4_blame(&qp->path, cqe);
	rnic_report_closed(&qp->path.hw.qp, &why, "%s", error.text);
	if (conn && conn->state == CXGB4_CONN_RDMA) {
		cxgb4_rdma_terminate(conn, error.cause);
		shut_down(conn);
	} else if (!conn || conn->state < CXGB4_CONN_RDMA) {
		cxgb4_qp_abort(&qp->path.hw);
	}
}

void
cxgb4_qp_abort(struct rnic_hw_qp *qp)
{
	struct cxgb4_conn *conn = cxgb4_qp(&qp->qp)->conn;

	if (conn)
		cxgb4_conn_abort(conn);
	else
		rnic_hw_qp_release(qp);
}

void
cxgb4_qp_disconnect(struct rnic_qp *base)
{
	static const struct rnic_closure why = {RNIC_EVENT_DISCONNECTED};
	struct cxgb4_qp *qp = cxgb4_qp(base);

	rnic_report_closed(base, &why, "this end disconnected");
	if (qp->conn)
		cxgb4_conn_close(qp->conn);
	else
		rnic_hw_qp_release(&qp->path.hw);
}

int
cxgb4_qp_drain(struct rnic_qp *base, uint64_t deadline)
{
	struct cxgb4_qp *qp = cxgb4_qp(base);

	while (!qp->path.hw.released && rnic_dev_wait(base->dev, deadline))
		;
	if (!qp->path.hw.released)
		cxgb4_qp_abort(&qp->path.hw);
	/* The connection's timer gives the card up if it does not answer the abort. */
	while (!qp->path.hw.released)
		rnic_dev_wait(base->dev, rnic_deadline_ms(cxgb4_adapter(base->dev)->timeout_ms));
	/* A dead card's connections stay as they were. */
	if (qp->conn)
		cxgb4_conn_release_qp(qp->conn);
	return 0;
}

static void
await_ends(struct cxgb4_adapter *adapter)
{
	uint64_t deadline = rnic_deadline_ms(LINGER_MS);

	while (!adapter->hw.dead && adapter->conns->ending && rnic_now_ns() < deadline) {
		rnic_loop_sleep(adapter->hw.dev.loop, deadline);
		rnic_loop_dispatch(adapter->hw.dev.loop);
	}
}

/* What was sent must reach the peers before the card is reset. */
void
cxgb4_conns_linger(struct cxgb4_adapter *adapter)
{
	await_ends(adapter);
	for (struct cxgb4_conn *conn = LIST_FIRST(&adapter->conns->all), *next; conn; conn = next) {
		next = LIST_NEXT(conn, link);
		cxgb4_conn_abort(conn);
	}
	await_ends(adapter);
}
