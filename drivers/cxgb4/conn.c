/* SPDX-License-Identifier: BSD-3-Clause
 * The tables of connections, and what a connection holds.
 */

#include "conn.h"

#include <stdlib.h>

#define MAX_ATIDS        8192U
#define PORTS            65536
#define FIRST_LOCAL_PORT 32768

int
cxgb4_conns_init(struct cxgb4_adapter *adapter)
{
	const struct cxgb4_resources *res = &adapter->res;
	uint32_t atids = RTE_MIN(res->tids.size, MAX_ATIDS);
	uint32_t listeners = res->servers.size / cxgb4_ids_per_listener(adapter);
	struct cxgb4_conns *conns = calloc(1, sizeof(*conns));

	adapter->conns = conns;
	if (conns) {
		conns->by_tid = calloc(res->tids.size, sizeof(struct cxgb4_conn *));
		conns->by_atid = calloc(atids, sizeof(struct cxgb4_conn *));
		conns->listeners = calloc(res->servers.size, sizeof(struct cxgb4_listener *));
		conns->ird_left = res->max_ird_total;
	}
	if (!conns || !conns->by_tid || !conns->by_atid || !conns->listeners)
		return CXGB4_FAIL(adapter, ENOMEM, "no memory for a table of %u connections",
				  res->tids.size);
	return rnic_ids_init(&conns->atids, 0, atids)
		       ?: rnic_ids_init(&conns->listener_slots, 0, listeners)
		       ?: rnic_slots_init(&conns->ports, PORTS);
}

static void
free_conn(struct cxgb4_conn *conn)
{
	LIST_REMOVE(conn, link);
	free(conn->handshake);
	free(conn);
}

void
cxgb4_conns_fini(struct cxgb4_adapter *adapter)
{
	struct cxgb4_conns *conns = adapter->conns;

	if (!conns)
		return;
	for (struct cxgb4_conn *conn = LIST_FIRST(&conns->all), *next; conn; conn = next) {
		next = LIST_NEXT(conn, link);
		rnic_loop_cancel_timer(adapter->hw.dev.loop, &conn->timer);
		cxgb4_route_close(&conn->route);
		free_conn(conn);
	}
	rnic_slots_fini(&conns->ports);
	rnic_ids_fini(&conns->listener_slots);
	rnic_ids_fini(&conns->atids);
	free(conns->listeners);
	free(conns->by_atid);
	free(conns->by_tid);
	free(conns);
}

struct cxgb4_conn *
cxgb4_conn_create(struct cxgb4_adapter *adapter, const struct rnic_addr *peer)
{
	struct cxgb4_handshake *handshake = calloc(1, sizeof(*handshake));
	struct cxgb4_conn *conn = malloc(sizeof(*conn));

	if (!conn || !handshake) {
		free(handshake);
		free(conn);
		rnic_log_error(ENOMEM, "%s: out of memory for a connection",
			       adapter->hw.dev.info.name);
		return NULL;
	}
	*conn = (struct cxgb4_conn){
		.adapter = adapter,
		.timer.expired = cxgb4_conn_expired,
		.local = adapter->net.ip,
		.peer = *peer,
		.tid = CXGB4_NO_TID,
		.atid = CXGB4_NO_TID,
		.mtu = adapter->net.mtu,
		.handshake = handshake,
	};
	LIST_INSERT_HEAD(&adapter->conns->all, conn, link);
	return conn;
}

struct cxgb4_conn *
cxgb4_conn_find(const struct cxgb4_adapter *adapter, uint32_t tid)
{
	uint32_t index = tid - adapter->res.tids.start;

	return index < adapter->res.tids.size ? adapter->conns->by_tid[index] : NULL;
}

bool
cxgb4_conn_set_tid(struct cxgb4_conn *conn, uint32_t tid)
{
	struct cxgb4_adapter *adapter = conn->adapter;
	uint32_t index = tid - adapter->res.tids.start;

	if (index >= adapter->res.tids.size || adapter->conns->by_tid[index]) {
		rnic_hw_fail(&adapter->hw,
			     "the card gave a connection the id %u, which is not free", tid);
		return false;
	}
	adapter->conns->by_tid[index] = conn;
	conn->tid = tid;
	return true;
}

void
cxgb4_conn_drop_tid(struct cxgb4_conn *conn)
{
	struct cxgb4_adapter *adapter = conn->adapter;

	if (conn->tid == CXGB4_NO_TID)
		return;
	adapter->conns->by_tid[conn->tid - adapter->res.tids.start] = NULL;
	cxgb4_tcp_release(adapter, conn->tid);
	conn->tid = CXGB4_NO_TID;
}

void
cxgb4_conn_drop_atid(struct cxgb4_conn *conn)
{
	struct cxgb4_conns *conns = conn->adapter->conns;

	if (conn->atid == CXGB4_NO_TID)
		return;
	conns->by_atid[conn->atid] = NULL;
	rnic_ids_give(&conns->atids, conn->atid);
	conn->atid = CXGB4_NO_TID;
}

int
cxgb4_take_port(struct cxgb4_adapter *adapter, uint16_t *port)
{
	uint32_t number;

	if (!rnic_slots_take_any(&adapter->conns->ports, FIRST_LOCAL_PORT, &number))
		return CXGB4_FAIL(adapter, EADDRNOTAVAIL, "all %d local TCP ports are in use",
				  PORTS - FIRST_LOCAL_PORT);
	*port = (uint16_t)number;
	return 0;
}

static bool
is_ending(const struct cxgb4_conn *conn)
{
	return conn->state >= CXGB4_CONN_FINISHING && conn->state < CXGB4_CONN_DEAD;
}

void
cxgb4_conn_join_listener(struct cxgb4_conn *conn, struct cxgb4_listener *listener)
{
	conn->listener = listener;
	TAILQ_INSERT_TAIL(&listener->callers, conn, caller_link);
	listener->caller_count++;
	conn->stranger = true;
	conn->adapter->conns->strangers++;
}

void
cxgb4_conn_leave_listener(struct cxgb4_conn *conn)
{
	if (!conn->listener)
		return;
	TAILQ_REMOVE(&conn->listener->callers, conn, caller_link);
	conn->listener->caller_count--;
	conn->listener = NULL;
}

static void
stop_being_stranger(struct cxgb4_conn *conn)
{
	conn->adapter->conns->strangers -= conn->stranger;
	conn->stranger = false;
}

void
cxgb4_conn_enter(struct cxgb4_conn *conn, enum cxgb4_conn_state state, int64_t timeout_ms)
{
	struct cxgb4_adapter *adapter = conn->adapter;

	adapter->conns->ending -= is_ending(conn);
	conn->state = state;
	adapter->conns->ending += is_ending(conn);
	if (state >= CXGB4_CONN_ABORTING)
		cxgb4_conn_leave_listener(conn);
	if (timeout_ms < 0)
		rnic_loop_cancel_timer(adapter->hw.dev.loop, &conn->timer);
	else if (timeout_ms > 0)
		rnic_loop_set_timer(adapter->hw.dev.loop, &conn->timer,
				    rnic_deadline_ms(timeout_ms));
}

void
cxgb4_conn_attach(struct cxgb4_conn *conn, struct cxgb4_qp *qp)
{
	stop_being_stranger(conn);
	conn->qp = qp;
	qp->conn = conn;
}

void
cxgb4_conn_report(struct cxgb4_conn *conn, enum rnic_event_type type, int error, const char *reason)
{
	struct rnic_closure why = {.type = type, .error = error};

	if (conn->qp)
		rnic_report_closed(&conn->qp->path.hw.qp, &why, "%s", reason);
}

void
cxgb4_conn_release_qp(struct cxgb4_conn *conn)
{
	conn->adapter->conns->ird_left += conn->ird;
	conn->ird = 0;
	if (!conn->qp)
		return;
	conn->qp->conn = NULL;
	rnic_hw_qp_release(&conn->qp->path.hw);
	conn->qp = NULL;
}

void
cxgb4_conn_bury(struct cxgb4_conn *conn)
{
	cxgb4_conn_release_qp(conn);
	cxgb4_conn_enter(conn, CXGB4_CONN_DEAD, RNIC_FOREVER);
	stop_being_stranger(conn);
	cxgb4_conn_drop_atid(conn);
	cxgb4_conn_drop_tid(conn);
	cxgb4_route_close(&conn->route);
	if (conn->active)
		rnic_slots_give(&conn->adapter->conns->ports, conn->local.port);
	if (!conn->held)
		free_conn(conn);
}

void
cxgb4_conn_dump(const struct cxgb4_conn *conn, FILE *out)
{
	static const char *const states[] = {
		[CXGB4_CONN_ROUTING] = "finding the next hop",
		[CXGB4_CONN_OPENING] = "opening",
		[CXGB4_CONN_ACCEPTING] = "accepting",
		[CXGB4_CONN_AWAITING_REPLY] = "awaiting MPA's reply",
		[CXGB4_CONN_AWAITING_REQUEST] = "awaiting MPA's request",
		[CXGB4_CONN_REQUESTED] = "requested",
		[CXGB4_CONN_INITIALISING] = "entering RDMA mode",
		[CXGB4_CONN_RDMA] = "in RDMA mode",
		[CXGB4_CONN_FINISHING] = "leaving RDMA mode",
		[CXGB4_CONN_CLOSING] = "closing",
		[CXGB4_CONN_ABORTING] = "aborting",
		[CXGB4_CONN_DEAD] = "closed",
	};

	fprintf(out, "TCP: %s to %s, %s", RNIC_ADDR_TEXT(&conn->local), RNIC_ADDR_TEXT(&conn->peer),
		states[conn->state]);
	if (conn->tid != CXGB4_NO_TID)
		fprintf(out, ", tid %u, L2T entry %u", conn->tid, conn->route.index);
	fputc('\n', out);
}
