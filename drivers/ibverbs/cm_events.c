/* SPDX-License-Identifier: BSD-3-Clause
 * The connection manager's events, on the control thread.
 */

#include "base/addr.h"
#include "cm.h"

/* How long a polling owner gets to find the completion that says why its QP failed. */
#define FAILURE_GRACE_MS 20

/* An event, copied so that it can be acknowledged: until then its id cannot be destroyed. */
struct cm_event {
	enum rdma_cm_event_type type;
	int status;
	struct rdma_cm_id *id;
	struct verbs_listener *listener;
	struct rnic_peer peer;
};

static void
copy_event(struct cm_event *copy, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	*copy = (struct cm_event){event->event, event->status, event->id};
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		copy->listener = event->listen_id->context;
	copy->peer.local = rnic_addr_from_sockaddr(rdma_get_local_addr(event->id));
	copy->peer.addr = rnic_addr_from_sockaddr(rdma_get_peer_addr(event->id));
	/* The kernel gives the depths as they suit this end. */
	copy->peer.initiator_depth = param->responder_resources;
	copy->peer.responder_depth = param->initiator_depth;
	if (param->private_data) {
		copy->peer.private_data_len = param->private_data_len;
		memcpy(copy->peer.private_data, param->private_data, param->private_data_len);
	}
}

static void
take_request(struct verbs_dev *dev, const struct cm_event *event)
{
	struct verbs_conn *conn =
		verbs_id_is_ours(dev, event->id) ? verbs_conn_create(dev, event->id) : NULL;

	if (!conn) {
		rdma_reject(event->id, NULL, 0);
		rdma_destroy_id(event->id);
		return;
	}
	conn->peer = event->peer;
	if (rnic_report_request(&event->listener->base, conn, &conn->peer) < 0)
		verbs_reject(&dev->base, conn, NULL, 0);
}

static void
report_established(struct verbs_conn *conn)
{
	rnic_loop_cancel_timer(conn->dev->base.loop, &conn->timer);
	conn->state = VERBS_CONN_OPEN;
	rnic_report_established(&conn->qp->base, &conn->peer);
	if (rnic_qp_state(&conn->qp->base) == RNIC_QP_CLOSED)
		verbs_conn_close(conn);
}

static void
take_reply(struct verbs_conn *conn, const struct cm_event *event)
{
	struct rnic_qp *qp = &conn->qp->base;

	conn->peer = event->peer;
	qp->initiator_depth = RTE_MIN(qp->initiator_depth, event->peer.responder_depth);
}

static int
take_step(struct verbs_conn *conn, const struct cm_event *event)
{
	struct rnic_dev *dev = &conn->dev->base;
	int ret;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (!verbs_id_is_ours(conn->dev, conn->id))
			return RNIC_FAIL(ENETUNREACH, "the route to the peer is not through %s",
					 conn->dev->context->device->name);
		if (rdma_resolve_route(conn->id, RTE_MIN(conn->param.timeout_ms, 1U * INT32_MAX)))
			return verbs_fail(dev, errno, "find a route");
		return 0;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return verbs_conn_send_request(conn);
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		take_reply(conn, event);
		ret = verbs_conn_start_qp(conn);
		if (ret < 0)
			return ret;
		if (rdma_establish(conn->id) != 0)
			return verbs_fail(dev, errno, "complete a connection");
		report_established(conn);
		return 0;
	default:
		if (!conn->accepted)
			take_reply(conn, event);
		conn->peer.private_data_len *= !conn->accepted;
		report_established(conn);
		return 0;
	}
}

static void
take_disconnect(struct verbs_conn *conn, const struct cm_event *event)
{
	const struct rnic_closure why = {RNIC_EVENT_DISCONNECTED, event->status ? -ECONNRESET : 0};
	struct rnic_dev *dev = &conn->dev->base;
	struct verbs_qp *qp = conn->qp;
	bool has_failed;

	/* An error that led to this has been queued already, on the other descriptor. */
	verbs_take_async_events(conn->dev);
	has_failed = rnic_qp_state(&qp->base) != RNIC_QP_CLOSED && !verbs_is_iwarp(dev) &&
		     verbs_qp_is_closing(qp);
	if (!has_failed)
		rnic_report_closed(&qp->base, &why, "%s",
				   why.error ? "the connection was reset"
					     : "the peer disconnected");
	verbs_conn_hang_up(conn);
	conn->state = VERBS_CONN_ENDED;
	if (has_failed)
		rnic_loop_set_timer(dev->loop, &conn->timer, rnic_deadline_ms(FAILURE_GRACE_MS));
	else
		verbs_conn_close(conn);
}

static void
take_failure(struct verbs_conn *conn, const struct cm_event *event)
{
	struct rnic_closure why = {RNIC_EVENT_UNREACHABLE,
				   event->status < 0 ? event->status : -EHOSTUNREACH};

	if (event->type == RDMA_CM_EVENT_REJECTED) {
		why = (struct rnic_closure){RNIC_EVENT_REJECTED, -ECONNREFUSED,
					    .peer = &event->peer};
		rnic_report_closed(&conn->qp->base, &why,
				   "the peer refused, or nothing listens there (status %d)",
				   event->status);
	} else {
		if (conn->state == VERBS_CONN_OPEN)
			why.type = RNIC_EVENT_DISCONNECTED;
		rnic_report_closed(&conn->qp->base, &why, "%s: %s", rdma_event_str(event->type),
				   strerror(-why.error));
	}
	conn->state = VERBS_CONN_ENDED;
	verbs_conn_close(conn);
}

static void
take_event(struct verbs_conn *conn, const struct cm_event *event)
{
	int ret;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
	case RDMA_CM_EVENT_ESTABLISHED:
		ret = take_step(conn, event);
		if (ret < 0) {
			rnic_report_closed(&conn->qp->base,
					   &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, ret},
					   "%s", rnic_last_error());
			verbs_conn_close(conn);
		}
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		take_disconnect(conn, event);
		break;
	default:
		take_failure(conn, event);
		break;
	}
}

/* The others may be a listener's, and a removal is seen on the device's own descriptors too. */
static bool
concerns_a_connection(enum rdma_cm_event_type type)
{
	return type <= RDMA_CM_EVENT_DISCONNECTED;
}

void
verbs_take_cm_event(struct verbs_dev *dev)
{
	struct rdma_cm_event *original;
	struct verbs_conn *conn;
	struct cm_event event;

	if (rdma_get_cm_event(dev->cm, &original) != 0)
		return;
	copy_event(&event, original);
	rdma_ack_cm_event(original);
	if (event.listener) {
		take_request(dev, &event);
		return;
	}
	if (!concerns_a_connection(event.type))
		return;
	conn = event.id->context;
	if (conn->orphan)
		verbs_conn_destroy(conn);
	else if (!conn->qp)
		conn->state = VERBS_CONN_ENDED;
	else if (conn->state != VERBS_CONN_ENDED)
		take_event(conn, &event);
}
