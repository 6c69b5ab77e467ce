/* SPDX-License-Identifier: BSD-3-Clause
 * The connection manager: messages from peers. Any of them may be a repeat, or come late.
 */

#include <rte_common.h>

#include "base/addr.h"
#include "ibcm_conn.h"

/* How long an MRA asks a Linux peer to wait for our answer: 69 s. */
#define SERVICE_TIMEOUT 24

/* Answers a message that belongs to no connection. */
static void
answer_stranger(struct rnic_ibcm *cm, const struct rnic_ib_path *from,
		const struct rnic_ibcm_msg *msg, enum rnic_ibcm_type type,
		enum rnic_ibcm_reason reason)
{
	struct rnic_ibcm_msg answer = {
		.type = type,
		.transaction = msg->transaction,
		.local_id = msg->remote_id,
		.remote_id = msg->local_id,
		.subject = msg->type == RNIC_IBCM_REQ ? RNIC_IBCM_ABOUT_REQ : RNIC_IBCM_ABOUT_REP,
		.reason = reason,
		.mtu_code = rnic_ib_mtu_code(cm->conf.mtu),
	};

	ibcm_send(cm, from, &answer);
}

/* `msg` has the private data, or is NULL. */
static struct rnic_peer
describe_peer(const struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	struct rnic_peer peer = {
		.local = conn->agreed.path.src,
		.addr = conn->agreed.path.dst,
		.initiator_depth = conn->peer_initiator_depth,
		.responder_depth = conn->peer_responder_depth,
	};

	peer.local.port = conn->local_port;
	peer.addr.port = conn->peer_port;
	if (msg) {
		peer.private_data_len = msg->private_data_len;
		memcpy(peer.private_data, msg->private_data, msg->private_data_len);
	}
	return peer;
}

/* From a REQ or a REP. */
static void
take_offer(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	conn->remote.id = msg->local_id;
	conn->agreed.peer_qp_num = msg->qp_num;
	conn->agreed.send_psn = msg->psn;
	conn->peer_initiator_depth = msg->initiator_depth;
	conn->peer_responder_depth = msg->responder_depth;
}

static void
fail_to_start(struct rnic_ibcm_conn *conn, int error)
{
	ibcm_send_reject(conn, RNIC_IBCM_NO_RESOURCES);
	ibcm_end(conn, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, error}, rnic_last_error());
}

static void
take_repeated_request(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	struct rnic_ibcm_msg mra = ibcm_message(conn, RNIC_IBCM_MRA);
	uint32_t mtu = rnic_ib_mtu_bytes(msg->mtu_code);
	int ret;

	if (conn->state == IBCM_REQ_RECEIVED) {
		mra.service_timeout = SERVICE_TIMEOUT;
		ibcm_send(conn->cm, &conn->agreed.path, &mra);
	} else if (conn->state == IBCM_MTU_REFUSED && (mtu == 0 || mtu > conn->agreed.mtu)) {
		ibcm_refuse_mtu(conn);
	} else if (conn->state == IBCM_MTU_REFUSED) {
		conn->agreed.mtu = mtu;
		ret = ibcm_reply(conn);
		if (ret < 0)
			fail_to_start(conn, ret);
	} else if (conn->state == IBCM_REP_SENT || conn->sent.type == RNIC_IBCM_REJ) {
		ibcm_send(conn->cm, &conn->agreed.path, &conn->sent);
	} else if (conn->state == IBCM_TIME_WAIT) {
		ibcm_send_reject(conn, RNIC_IBCM_STALE_CONNECTION);
	}
}

/* Why a new request cannot be taken, or 0. */
static enum rnic_ibcm_reason
check_request(const struct rnic_ibcm *cm, const struct rnic_ib_path *from,
	      const struct rnic_ibcm_msg *msg)
{
	uint32_t mtu = rnic_ib_mtu_bytes(msg->mtu_code);
	uint16_t port = (uint16_t)msg->service;

	if (msg->service != RNIC_IBCM_SERVICE(port) || !cm->listeners[port])
		return RNIC_IBCM_INVALID_SERVICE_ID;
	if (msg->transport != 0)
		return RNIC_IBCM_INVALID_TRANSPORT;
	/* Nobody may have us send to a third party. */
	if (!rnic_addr_same_ip(&msg->dst, &cm->conf.path.src) ||
	    !rnic_addr_same_ip(&msg->src, &from->dst))
		return RNIC_IBCM_INVALID_GID;
	return mtu == 0 || mtu > cm->conf.mtu ? RNIC_IBCM_INVALID_MTU : 0;
}

static struct rnic_ibcm_conn *
find_request(struct rnic_ibcm *cm, const struct rnic_ib_path *from, const struct rnic_ibcm_msg *msg,
	     struct ibcm_remote *remote)
{
	*remote = (struct ibcm_remote){.guid = msg->guid, .id = msg->local_id};
	memcpy(remote->ip, from->dst.ip, sizeof(remote->ip));
	return ibcm_find_remote(cm, remote);
}

static void
take_request(struct rnic_ibcm *cm, const struct rnic_ib_path *from, const struct rnic_ibcm_msg *msg)
{
	enum rnic_ibcm_reason refusal = check_request(cm, from, msg);
	struct ibcm_remote remote;
	struct rnic_ibcm_conn *conn = find_request(cm, from, msg, &remote);
	struct rnic_peer peer;

	if (conn) {
		take_repeated_request(conn, msg);
		return;
	}
	if (refusal || !(conn = ibcm_conn_create(cm, &remote))) {
		answer_stranger(cm, from, msg, RNIC_IBCM_REJ, refusal ?: RNIC_IBCM_NO_RESOURCES);
		return;
	}
	conn->state = IBCM_REQ_RECEIVED;
	conn->transaction = msg->transaction;
	conn->local_port = (uint16_t)msg->service;
	conn->peer_port = msg->src.port;
	conn->agreed.path = *from;
	conn->agreed.path.flow_label = msg->flow_label;
	conn->agreed.mtu = rnic_ib_mtu_bytes(msg->mtu_code);
	take_offer(conn, msg);
	peer = describe_peer(conn, msg);
	if (cm->conf.ops->request(cm->listeners[conn->local_port], conn, &peer) < 0) {
		ibcm_send_reject(conn, RNIC_IBCM_NO_RESOURCES);
		ibcm_conn_free(conn);
	}
}

static void
establish(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *reply)
{
	struct rnic_peer peer = describe_peer(conn, reply);

	ibcm_set_state(conn, IBCM_ESTABLISHED);
	conn->cm->conf.ops->established(conn->qp, &peer);
}

static void
take_reply(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	struct rnic_ib_agreement *agreed = &conn->agreed;
	int ret;

	if (conn->state != IBCM_REQ_SENT) {
		ibcm_send(conn->cm, &agreed->path, &conn->sent);
		return;
	}
	take_offer(conn, msg);
	agreed->initiator_depth = RTE_MIN(agreed->initiator_depth, msg->responder_depth);
	ret = conn->cm->conf.ops->start(conn->qp, agreed);
	if (ret < 0) {
		fail_to_start(conn, ret);
		return;
	}
	conn->sent = ibcm_message(conn, RNIC_IBCM_RTU);
	ibcm_send(conn->cm, &agreed->path, &conn->sent);
	establish(conn, msg);
}

static const char *
rejection_text(enum rnic_ibcm_reason reason)
{
	switch (reason) {
	case RNIC_IBCM_CONSUMER:
		return "the peer rejected the connection";
	case RNIC_IBCM_INVALID_SERVICE_ID:
		return "nothing listens on that port";
	case RNIC_IBCM_NO_RESOURCES:
		return "the peer's backlog is full, or it is short of resources";
	case RNIC_IBCM_TIMEOUT:
		return "the peer gave up waiting";
	case RNIC_IBCM_STALE_CONNECTION:
		return "the peer remembers an earlier connection with this QP; try again";
	case RNIC_IBCM_INVALID_MTU:
		return "the peer takes none of our MTUs";
	default:
		return "the peer's connection manager refused";
	}
}

/* Asks again with the MTU that the peer names, or else with half of ours. */
static bool
lower_mtu(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	uint32_t mtu = rnic_ib_mtu_bytes(msg->mtu_code) ?: conn->agreed.mtu / 2;

	if (mtu < RNIC_IB_MIN_MTU)
		return false;
	if (mtu < conn->agreed.mtu) {
		conn->agreed.mtu = mtu;
		conn->sent.mtu_code = rnic_ib_mtu_code(mtu);
		ibcm_persist(conn, IBCM_REQ_SENT);
	}
	return true;
}

static void
take_rejection(struct rnic_ibcm_conn *conn, const struct rnic_ibcm_msg *msg)
{
	struct rnic_peer peer = describe_peer(conn, msg->reason == RNIC_IBCM_CONSUMER ? msg : NULL);
	struct rnic_closure why = {RNIC_EVENT_REJECTED, -ECONNREFUSED, .peer = &peer};
	char reason[RNIC_REASON_SIZE];

	if (conn->state == IBCM_REQ_RECEIVED)
		conn->state = IBCM_ABANDONED;
	if (conn->state == IBCM_ABANDONED || conn->state == IBCM_TIME_WAIT)
		return;
	/* An answer to an earlier copy of our REQ says nothing of the connection that we have. */
	if (msg->subject == RNIC_IBCM_ABOUT_REQ && conn->state == IBCM_ESTABLISHED)
		return;
	if (conn->state == IBCM_REQ_SENT && msg->reason == RNIC_IBCM_INVALID_MTU &&
	    lower_mtu(conn, msg))
		return;
	if (conn->state == IBCM_ESTABLISHED)
		why = (struct rnic_closure){RNIC_EVENT_DISCONNECTED, -ECONNRESET};
	else if (conn->passive && msg->reason == RNIC_IBCM_TIMEOUT)
		why = (struct rnic_closure){RNIC_EVENT_UNREACHABLE, -ECONNRESET};
	snprintf(reason, sizeof(reason), "%s (CM reason %u)", rejection_text(msg->reason),
		 msg->reason);
	ibcm_end(conn, &why, reason);
}

static void
take_disconnection(struct rnic_ibcm_conn *conn)
{
	/* The RTU was lost, or the peer would not be disconnecting. */
	if (conn->state == IBCM_REP_SENT)
		establish(conn, NULL);
	if (conn->state == IBCM_REQ_SENT)
		ibcm_end(conn, &(struct rnic_closure){RNIC_EVENT_REJECTED, -ECONNRESET},
			 "the peer accepted and then closed");
	else if (conn->state == IBCM_ESTABLISHED || conn->state == IBCM_DREQ_SENT)
		ibcm_end(conn, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED},
			 "the peer disconnected");
}

/* The connection that a message other than a REQ belongs to. Only its peer can name it. */
static struct rnic_ibcm_conn *
find_conn(struct rnic_ibcm *cm, const struct rnic_ib_path *from, const struct rnic_ibcm_msg *msg)
{
	struct rnic_ibcm_conn *conn = ibcm_find_id(cm, msg->remote_id);
	struct ibcm_remote remote;

	/* A peer that gives up before our REP does not know our id. */
	if (!conn && msg->type == RNIC_IBCM_REJ && msg->reason == RNIC_IBCM_TIMEOUT)
		return find_request(cm, from, msg, &remote);
	if (!conn || !rnic_addr_same_ip(&conn->agreed.path.dst, &from->dst) ||
	    conn->state == IBCM_RESOLVING || (conn->remote.id && conn->remote.id != msg->local_id))
		return NULL;
	return conn;
}

bool
rnic_ibcm_input(struct rnic_ibcm *cm, const struct rnic_ib_path *from, const void *mad,
		size_t length)
{
	struct rnic_ib_path back = cm->conf.path;
	struct rnic_ibcm_conn *conn;
	struct rnic_ibcm_msg msg;

	if (!rnic_ibcm_parse(mad, length, &msg))
		return false;
	back.dst = from->dst;
	memcpy(back.dst_mac, from->dst_mac, RNIC_MAC_SIZE);
	if (msg.type == RNIC_IBCM_REQ) {
		take_request(cm, &back, &msg);
		return true;
	}
	conn = find_conn(cm, &back, &msg);
	if (msg.type == RNIC_IBCM_DREQ) {
		if (conn && conn->qp_num == msg.qp_num)
			take_disconnection(conn);
		answer_stranger(cm, &back, &msg, RNIC_IBCM_DREP, 0);
	} else if (!conn || (conn->state == IBCM_TIME_WAIT && msg.type == RNIC_IBCM_REP)) {
		if (msg.type == RNIC_IBCM_REP)
			answer_stranger(cm, &back, &msg, RNIC_IBCM_REJ, RNIC_IBCM_INVALID_COMM_ID);
	} else if (msg.type == RNIC_IBCM_REP && !conn->passive) {
		take_reply(conn, &msg);
	} else if (msg.type == RNIC_IBCM_REJ) {
		take_rejection(conn, &msg);
	} else if (msg.type == RNIC_IBCM_RTU && conn->state == IBCM_REP_SENT) {
		establish(conn, NULL);
	} else if (msg.type == RNIC_IBCM_DREP && conn->state == IBCM_DREQ_SENT) {
		ibcm_set_state(conn, IBCM_TIME_WAIT);
	} else if (msg.type == RNIC_IBCM_MRA) {
		conn->peer_heard = true;
	}
	return true;
}
