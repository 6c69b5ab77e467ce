/* SPDX-License-Identifier: BSD-3-Clause
 * Connecting, accepting and rejecting: MPA's frames, and the hand-over to the card.
 */

#include "iwcm_conn.h"

#include <rte_common.h>

#define RTR_KINDS (MPA_RTR_WRITE | MPA_RTR_READ)

void
rnic_iwcm_release(struct rnic_iwcm_conn *conn)
{
	if (!conn)
		return;
	iwcm_tcp_reset(conn);
	iwcm_conn_free(conn);
}

static void
end(struct rnic_iwcm_conn *conn, const struct rnic_closure *why, const char *reason)
{
	const struct rnic_iwcm_ops *ops = conn->cm->conf.ops;
	struct rnic_qp *qp = conn->qp;

	iwcm_conn_free(conn);
	if (qp)
		ops->closed(qp, why, reason);
}

void
iwcm_give_up(struct rnic_iwcm_conn *conn, int error, const char *reason)
{
	char kept[RNIC_REASON_SIZE];

	/* It may be the last error, which freeing can replace. */
	snprintf(kept, sizeof(kept), "%s", reason);
	iwcm_tcp_reset(conn);
	end(conn, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, error}, kept);
}

static void
send_syn(struct rnic_iwcm_conn *conn)
{
	memcpy(conn->tcp.eth.dst, conn->query.mac, RNIC_MAC_SIZE);
	conn->scales = true;
	conn->peer_closed = false;
	iwcm_conn_enter(conn, IWCM_SYN_SENT);
	iwcm_tcp_open(conn);
}

static void
routed(struct rnic_neigh_query *query, int error)
{
	struct rnic_iwcm_conn *conn = container_of(query, struct rnic_iwcm_conn, query);

	if (error)
		iwcm_give_up(conn, error,
			     "neither the peer nor a gateway answers to its address; check the "
			     "cable, ip=, gateway= and vlan=");
	else
		send_syn(conn);
}

static struct mpa_offer
offer_of(const struct rnic_iwcm *cm, const struct rnic_conn_param *param)
{
	return (struct mpa_offer){
		.revision = cm->conf.mpa_revision,
		.crc = true,
		.rtr = RTR_KINDS,
		.initiator_depth = param->initiator_depth,
		.responder_depth = param->responder_depth,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};
}

static void
attach(struct rnic_iwcm_conn *conn, struct rnic_qp *qp, struct rnic_iwcm_conn **handle)
{
	conn->qp = qp;
	conn->handle = handle;
	*handle = conn;
}

int
rnic_iwcm_connect(struct rnic_iwcm *cm, struct rnic_qp *qp, struct rnic_iwcm_conn **handle,
		  const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	struct rnic_iwcm_conn *conn = iwcm_conn_create(cm, peer);
	int ret;

	if (!conn)
		return -ENOMEM;
	conn->query.done = routed;
	ret = iwcm_conn_bind(conn) ?: rnic_neigh_resolve(cm->conf.neigh, peer, &conn->query);
	if (ret < 0 && ret != -EINPROGRESS) {
		iwcm_conn_free(conn);
		return ret;
	}
	conn->offer = offer_of(cm, param);
	conn->offer.private_data = conn->private_data;
	if (param->private_data_len)
		memcpy(conn->private_data, param->private_data, param->private_data_len);
	conn->deadline = rnic_cm_now(&cm->conf.clock) + param->timeout_ms * RNIC_NS_PER_MS;
	attach(conn, qp, handle);
	if (ret == 0)
		send_syn(conn);
	else
		iwcm_tcp_set_timer(conn);
	return 0;
}

void
iwcm_opened(struct rnic_iwcm_conn *conn)
{
	conn->out_size = mpa_request(&conn->offer, conn->out);
	iwcm_conn_enter(conn, IWCM_AWAITING_REPLY);
	iwcm_tcp_write(conn);
}

/* RFC 6581 lets an old responder close the connection when it sees revision 2. */
static void
retry_with_revision_1(struct rnic_iwcm_conn *conn)
{
	int ret;

	conn->offer.revision = 1;
	iwcm_conn_enter(conn, IWCM_ROUTING);
	iwcm_conn_unbind(conn);
	ret = iwcm_conn_bind(conn);
	if (ret < 0)
		iwcm_give_up(conn, ret, rnic_last_error());
	else
		send_syn(conn);
}

void
iwcm_peer_left(struct rnic_iwcm_conn *conn)
{
	if (conn->state == IWCM_REQUESTED) {
		iwcm_conn_enter(conn, IWCM_WITHDRAWN);
		iwcm_conn_unbind(conn);
	} else if (conn->state == IWCM_SYN_SENT) {
		end(conn, &(struct rnic_closure){RNIC_EVENT_REJECTED, -ECONNREFUSED},
		    "nothing listens there");
	} else if (conn->state == IWCM_AWAITING_REPLY && conn->offer.revision > 1 &&
		   conn->in_size == 0) {
		retry_with_revision_1(conn);
	} else {
		end(conn, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, -ECONNRESET},
		    "the peer closed the connection and sent no MPA reply");
	}
}

static void
describe_peer(const struct rnic_iwcm_conn *conn, struct rnic_peer *peer)
{
	*peer = (struct rnic_peer){.local = conn->tcp.local, .addr = conn->tcp.peer};
	mpa_peer(&conn->frame, conn->cm->conf.assumed_depth, peer);
}

static int
hand_over(struct rnic_iwcm_conn *conn, struct rnic_qp *qp, struct rnic_iwcm_handover *handover)
{
	struct rnic_peer peer;
	int ret;

	handover->tcp = conn->tcp;
	describe_peer(conn, &peer);
	ret = conn->cm->conf.ops->start(qp, handover, &peer);
	if (ret < 0)
		return ret;
	conn->steered = false;
	iwcm_conn_enter(conn, IWCM_OFFLOADED);
	return 0;
}

static void
take_reply(struct rnic_iwcm_conn *conn)
{
	struct rnic_iwcm_handover handover = {0};
	struct rnic_peer peer;
	const char *fault;
	int ret;

	if (conn->frame.rejected) {
		describe_peer(conn, &peer);
		iwcm_tcp_reset(conn);
		end(conn, &(struct rnic_closure){RNIC_EVENT_REJECTED, -ECONNREFUSED, .peer = &peer},
		    "the peer rejected the request");
		return;
	}
	fault = mpa_conclude(&conn->offer, &conn->frame, &handover.terms);
	ret = fault ? -EPROTO : hand_over(conn, conn->qp, &handover);
	if (ret < 0)
		iwcm_give_up(conn, ret, fault ?: rnic_last_error());
}

static void
take_request(struct rnic_iwcm_conn *conn)
{
	struct rnic_listener *listener = conn->port->listener;
	struct rnic_peer peer;

	describe_peer(conn, &peer);
	iwcm_conn_enter(conn, IWCM_REQUESTED);
	if (!listener || mpa_check_request(&conn->frame, RTR_KINDS) ||
	    conn->cm->conf.ops->request(listener, conn, &peer) < 0)
		rnic_iwcm_reject(conn, NULL, 0);
}

void
iwcm_take_frame(struct rnic_iwcm_conn *conn)
{
	if (conn->state == IWCM_AWAITING_REPLY)
		take_reply(conn);
	else
		take_request(conn);
}

int
rnic_iwcm_accept(struct rnic_iwcm_conn *conn, struct rnic_qp *qp, struct rnic_iwcm_conn **handle,
		 const struct rnic_conn_param *param)
{
	struct mpa_offer offer = offer_of(conn->cm, param);
	struct rnic_iwcm_handover handover = {.reply = conn->out};
	int ret;

	if (conn->state != IWCM_REQUESTED)
		return RNIC_FAIL(ECONNRESET, "%s has withdrawn its request",
				 RNIC_ADDR_TEXT(&conn->tcp.peer));
	handover.reply_size = mpa_accept(&conn->frame, &offer, &handover.terms, conn->out);
	ret = hand_over(conn, qp, &handover);
	if (ret == 0)
		attach(conn, qp, handle);
	return ret;
}

void
rnic_iwcm_reject(struct rnic_iwcm_conn *conn, const void *private_data, uint32_t length)
{
	if (conn->state != IWCM_REQUESTED) {
		iwcm_conn_free(conn);
		return;
	}
	conn->out_size = mpa_reject(&conn->frame, private_data, length, conn->out);
	iwcm_conn_enter(conn, IWCM_REJECTING);
	iwcm_tcp_write(conn);
}
