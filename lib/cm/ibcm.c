/* SPDX-License-Identifier: BSD-3-Clause
 * The connection manager: its tables, its timers, and what the caller asks of it.
 */

#include <search.h>
#include <stdlib.h>
#include <sys/random.h>

#include <rte_common.h>

#include "base/addr.h"
#include "ibcm_conn.h"

/*
 * Linux repeats a message after 4 s. We start at the response timeout below, and no sooner: Linux
 * forgets a request as it rejects it, and takes a repeat that crosses the REJ for a new one.
 */
#define FIRST_REPEAT_NS rnic_ib_timeout_ns(RESPONSE_TIMEOUT)
/* A repeated DREQ does no harm, and thousands of them at once may overflow the peer. */
#define FIRST_DREQ_REPEAT_NS (20 * RNIC_NS_PER_MS)
#define MAX_REPEAT_NS        RNIC_NS_PER_S
#define DISCONNECT_NS        (5 * RNIC_NS_PER_S)
#define TIME_WAIT_NS         (10 * RNIC_NS_PER_S)
/* What a Linux peer is told to do: repeat after 268 ms, up to 15 times. */
#define RESPONSE_TIMEOUT 16
#define MAX_CM_RETRIES   15
#define FIRST_FREE_PORT  32768

static int
compare_ids(const void *a, const void *b)
{
	uint32_t x = ((const struct rnic_ibcm_conn *)a)->id;
	uint32_t y = ((const struct rnic_ibcm_conn *)b)->id;

	return (x > y) - (x < y);
}

static int
compare_remotes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ibcm_remote));
}

struct rnic_ibcm_conn *
ibcm_find_id(struct rnic_ibcm *cm, uint32_t id)
{
	struct rnic_ibcm_conn key, **found;

	key.id = id;
	found = tfind(&key, &cm->by_id, compare_ids);
	return found ? *found : NULL;
}

struct rnic_ibcm_conn *
ibcm_find_remote(struct rnic_ibcm *cm, const struct ibcm_remote *remote)
{
	struct ibcm_remote **found = tfind(remote, &cm->by_remote, compare_remotes);

	return found ? container_of(*found, struct rnic_ibcm_conn, remote) : NULL;
}

static void
release_conn(void *object)
{
	struct rnic_ibcm_conn *conn = object;

	rnic_neigh_cancel(&conn->query);
	rnic_cm_timer_stop(&conn->cm->conf.clock, &conn->timer);
	if (conn->handle)
		*conn->handle = NULL;
	if (conn->state == IBCM_TIME_WAIT) {
		TAILQ_REMOVE(&conn->cm->ended, conn, ended);
		conn->cm->ended_count--;
	}
	if (conn->passive)
		tdelete(&conn->remote, &conn->cm->by_remote, compare_remotes);
	free(conn);
}

void
ibcm_conn_free(struct rnic_ibcm_conn *conn)
{
	tdelete(conn, &conn->cm->by_id, compare_ids);
	release_conn(conn);
}

void
ibcm_send(struct rnic_ibcm *cm, const struct rnic_ib_path *path, const struct rnic_ibcm_msg *msg)
{
	uint8_t mad[RNIC_MAD_SIZE];

	rnic_ibcm_build(mad, msg);
	cm->conf.ops->send(cm->conf.arg, path, mad);
}

struct rnic_ibcm_msg
ibcm_message(const struct rnic_ibcm_conn *conn, enum rnic_ibcm_type type)
{
	return (struct rnic_ibcm_msg){
		.type = type,
		.transaction = conn->transaction,
		.guid = conn->cm->guid,
		.local_id = conn->id,
		.remote_id = (uint32_t)conn->remote.id,
	};
}

void
ibcm_set_state(struct rnic_ibcm_conn *conn, enum ibcm_state state)
{
	conn->cm->finishing += (state == IBCM_DREQ_SENT) - (conn->state == IBCM_DREQ_SENT);
	if (state == IBCM_TIME_WAIT && conn->state != IBCM_TIME_WAIT) {
		TAILQ_INSERT_TAIL(&conn->cm->ended, conn, ended);
		conn->cm->ended_count++;
	}
	conn->state = state;
	rnic_neigh_cancel(&conn->query);
	if (state == IBCM_TIME_WAIT)
		rnic_cm_timer_start(&conn->cm->conf.clock, &conn->timer, TIME_WAIT_NS);
	else
		rnic_cm_timer_stop(&conn->cm->conf.clock, &conn->timer);
}

static void
wake_within(struct rnic_ibcm_conn *conn, uint64_t delay)
{
	const struct rnic_cm_clock *clock = &conn->cm->conf.clock;
	uint64_t now = rnic_cm_now(clock);

	rnic_cm_timer_start(clock, &conn->timer,
			    now < conn->deadline ? RTE_MIN(delay, conn->deadline - now) : 0);
}

void
ibcm_persist(struct rnic_ibcm_conn *conn, enum ibcm_state state)
{
	ibcm_set_state(conn, state);
	conn->interval = state == IBCM_DREQ_SENT ? FIRST_DREQ_REPEAT_NS : FIRST_REPEAT_NS;
	wake_within(conn, conn->interval);
	ibcm_send(conn->cm, &conn->agreed.path, &conn->sent);
}

static struct rnic_qp *
part_from_qp(struct rnic_ibcm_conn *conn)
{
	struct rnic_qp *qp = conn->qp;

	if (conn->handle)
		*conn->handle = NULL;
	conn->handle = NULL;
	conn->qp = NULL;
	return qp;
}

void
ibcm_end(struct rnic_ibcm_conn *conn, const struct rnic_closure *why, const char *reason)
{
	struct rnic_qp *qp = part_from_qp(conn);

	ibcm_set_state(conn, IBCM_TIME_WAIT);
	if (qp)
		conn->cm->conf.ops->closed(qp, why, reason);
}

static void
prepare_reject(struct rnic_ibcm_conn *conn, enum rnic_ibcm_reason reason)
{
	conn->sent = ibcm_message(conn, RNIC_IBCM_REJ);
	conn->sent.reason = reason;
	if (conn->state == IBCM_REQ_RECEIVED || conn->state == IBCM_MTU_REFUSED)
		conn->sent.subject = RNIC_IBCM_ABOUT_REQ;
	else if (!conn->passive && conn->remote.id)
		conn->sent.subject = RNIC_IBCM_ABOUT_REP;
	else
		conn->sent.subject = RNIC_IBCM_ABOUT_OTHER;
}

void
ibcm_send_reject(struct rnic_ibcm_conn *conn, enum rnic_ibcm_reason reason)
{
	prepare_reject(conn, reason);
	ibcm_send(conn->cm, &conn->agreed.path, &conn->sent);
}

static void
give_up(struct rnic_ibcm_conn *conn)
{
	static const struct rnic_closure silent = {RNIC_EVENT_UNREACHABLE, -ETIMEDOUT};
	static const struct rnic_closure absent = {RNIC_EVENT_UNREACHABLE, -EHOSTUNREACH};

	if (conn->state == IBCM_RESOLVING) {
		ibcm_end(conn, &absent,
			 "no station answers for that address; check the cable, ip= and vlan=");
		return;
	}
	if (conn->state != IBCM_DREQ_SENT)
		ibcm_send_reject(conn, RNIC_IBCM_TIMEOUT);
	if (conn->state == IBCM_REQ_SENT && !conn->peer_heard)
		rnic_neigh_forget(conn->cm->conf.neigh, &conn->agreed.path.dst);
	ibcm_end(conn, &silent,
		 conn->passive      ? "the peer did not confirm the connection in time"
		 : conn->peer_heard ? "the peer neither accepted nor rejected in time"
				    : "the peer does not answer; check that it has RoCEv2 running");
}

static void
timer_expired(struct rnic_timer *timer)
{
	struct rnic_ibcm_conn *conn = container_of(timer, struct rnic_ibcm_conn, timer);

	if (conn->state == IBCM_TIME_WAIT) {
		ibcm_conn_free(conn);
	} else if (rnic_cm_now(&conn->cm->conf.clock) >= conn->deadline) {
		give_up(conn);
	} else {
		conn->interval = RTE_MIN(2 * conn->interval, MAX_REPEAT_NS);
		wake_within(conn, conn->interval);
		ibcm_send(conn->cm, &conn->agreed.path, &conn->sent);
	}
}

static struct rnic_ibcm_conn *
no_memory(void)
{
	rnic_log_error(ENOMEM, "out of memory for a connection");
	return NULL;
}

struct rnic_ibcm_conn *
ibcm_conn_create(struct rnic_ibcm *cm, const struct ibcm_remote *remote)
{
	struct rnic_ibcm_conn *conn = calloc(1, sizeof(*conn));

	if (!conn)
		return no_memory();
	if (cm->ended_count >= RNIC_IBCM_MAX_ENDED)
		ibcm_conn_free(TAILQ_FIRST(&cm->ended));
	conn->cm = cm;
	conn->timer.expired = timer_expired;
	conn->agreed.path = cm->conf.path;
	conn->passive = remote;
	if (remote)
		conn->remote = *remote;
	do
		conn->id = cm->next_id++;
	while (conn->id == 0 || ibcm_find_id(cm, conn->id));
	if (!tsearch(conn, &cm->by_id, compare_ids) ||
	    (remote && !tsearch(&conn->remote, &cm->by_remote, compare_remotes))) {
		ibcm_conn_free(conn);
		return no_memory();
	}
	return conn;
}

int
rnic_ibcm_create(const struct rnic_ibcm_conf *conf, struct rnic_ibcm **out)
{
	const uint8_t *mac = conf->path.src_mac;
	uint8_t guid[] = {mac[0] ^ 2, mac[1], mac[2], 0, 0, mac[3], mac[4], mac[5]};
	struct rnic_ibcm *cm;
	uint64_t seed;

	/* A process that restarts must not repeat the ids that peers still remember. */
	if (getrandom(&seed, sizeof(seed), 0) < 0)
		return RNIC_FAIL(errno, "no random numbers: %s", strerror(errno));
	cm = calloc(1, sizeof(*cm));
	if (!cm)
		return RNIC_FAIL(ENOMEM, "no memory for a connection manager");
	cm->conf = *conf;
	TAILQ_INIT(&cm->ended);
	/*
	 * The MAC address's EUI-64, but with a random middle. Linux rejects a GUID and QP number
	 * that it still has a connection with, as it would have after we crashed.
	 */
	rnic_put_be16(guid + 3, (uint16_t)(seed >> 32));
	cm->guid = rnic_get_be64(guid);
	cm->next_id = (uint32_t)seed;
	cm->next_port = (uint16_t)(seed >> 16);
	*out = cm;
	return 0;
}

void
rnic_ibcm_destroy(struct rnic_ibcm *cm)
{
	if (cm)
		tdestroy(cm->by_id, release_conn);
	free(cm);
}

/* One that no listener has, or 0. Connections are told apart by their ids and may share a port. */
static uint16_t
free_port(struct rnic_ibcm *cm)
{
	for (unsigned int tries = 0; tries < FIRST_FREE_PORT; tries++) {
		uint16_t port = cm->next_port++ | FIRST_FREE_PORT;

		if (!cm->listeners[port])
			return port;
	}
	return 0;
}

int
rnic_ibcm_listen(struct rnic_ibcm *cm, struct rnic_listener *listener)
{
	const struct rnic_addr *own = &cm->conf.path.src;
	struct rnic_addr *addr = &listener->addr;

	if (!rnic_addr_is_any(addr) && !rnic_addr_same_ip(addr, own))
		return RNIC_FAIL(EADDRNOTAVAIL, "cannot listen on %s: the device's address is %s",
				 RNIC_ADDR_TEXT(addr), RNIC_ADDR_TEXT(own));
	if (addr->port == 0)
		addr->port = free_port(cm);
	if (addr->port == 0 || cm->listeners[addr->port])
		return RNIC_FAIL(EADDRINUSE, "%s has a listener already; choose another port",
				 RNIC_ADDR_TEXT(addr));
	cm->listeners[addr->port] = listener;
	return 0;
}

void
rnic_ibcm_unlisten(struct rnic_ibcm *cm, struct rnic_listener *listener)
{
	cm->listeners[listener->addr.port] = NULL;
}

/* Joins the connection to its QP, and prepares what a REQ and a REP have in common. */
static void
prepare_offer(struct rnic_ibcm_conn *conn, enum rnic_ibcm_type type, struct rnic_qp *qp,
	      struct rnic_ibcm_conn **handle, const struct rnic_conn_param *param)
{
	struct rnic_ibcm_msg *msg = &conn->sent;

	conn->qp = qp;
	conn->qp_num = qp->num;
	conn->handle = handle;
	*handle = conn;
	conn->deadline = rnic_cm_now(&conn->cm->conf.clock) + param->timeout_ms * RNIC_NS_PER_MS;
	ibcm_take_settings(&conn->agreed, param);
	conn->agreed.recv_psn = param->send_psn;
	*msg = ibcm_message(conn, type);
	msg->qp_num = qp->num;
	msg->psn = param->send_psn;
	msg->initiator_depth = param->initiator_depth;
	msg->responder_depth = param->responder_depth;
	msg->rnr_retry = param->rnr_retry;
	msg->has_srq = qp->conf.srq != NULL;
	msg->private_data = conn->private_data;
	msg->private_data_len = param->private_data_len;
	if (param->private_data_len)
		memcpy(conn->private_data, param->private_data, param->private_data_len);
}

static void
resolved(struct rnic_neigh_query *query, int error)
{
	struct rnic_ibcm_conn *conn = container_of(query, struct rnic_ibcm_conn, query);

	if (error) {
		give_up(conn);
		return;
	}
	memcpy(conn->agreed.path.dst_mac, query->mac, RNIC_MAC_SIZE);
	ibcm_persist(conn, IBCM_REQ_SENT);
}

static void
complete_request(struct rnic_ibcm_conn *conn)
{
	const struct rnic_ib_agreement *agreed = &conn->agreed;
	struct rnic_ibcm_msg *msg = &conn->sent;

	msg->service = RNIC_IBCM_SERVICE(conn->peer_port);
	msg->mtu_code = rnic_ib_mtu_code(agreed->mtu);
	msg->remote_response_timeout = msg->local_response_timeout = RESPONSE_TIMEOUT;
	msg->max_cm_retries = MAX_CM_RETRIES;
	msg->retry_count = agreed->retry_count;
	msg->ack_timeout = agreed->ack_timeout;
	msg->pkey = agreed->path.pkey;
	msg->local_lid = msg->remote_lid = RNIC_IB_PERMISSIVE_LID;
	msg->flow_label = agreed->path.flow_label;
	msg->traffic_class = agreed->path.traffic_class;
	msg->hop_limit = agreed->path.hop_limit;
	msg->src = agreed->path.src;
	msg->src.port = conn->local_port;
	msg->dst = agreed->path.dst;
}

int
rnic_ibcm_connect(struct rnic_ibcm *cm, struct rnic_qp *qp, struct rnic_ibcm_conn **handle,
		  const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	struct rnic_ibcm_conn *conn = ibcm_conn_create(cm, NULL);
	int ret;

	if (!conn)
		return -ENOMEM;
	conn->transaction = conn->id;
	conn->local_port = free_port(cm);
	conn->peer_port = peer->port;
	conn->agreed.mtu = qp->path_mtu;
	memcpy(conn->agreed.path.dst.ip, peer->ip, sizeof(peer->ip));
	conn->agreed.path.flow_label = rnic_roce_flow_label(conn->local_port, conn->peer_port);
	prepare_offer(conn, RNIC_IBCM_REQ, qp, handle, param);
	complete_request(conn);
	conn->query.done = resolved;
	ret = rnic_neigh_resolve(cm->conf.neigh, peer, &conn->query);
	if (ret == 0)
		resolved(&conn->query, 0);
	else if (ret == -EINPROGRESS)
		wake_within(conn, RNIC_NEVER);
	else
		ibcm_conn_free(conn);
	return ret == -EINPROGRESS ? 0 : ret;
}

void
ibcm_refuse_mtu(struct rnic_ibcm_conn *conn)
{
	struct rnic_ibcm_msg msg = ibcm_message(conn, RNIC_IBCM_REJ);

	msg.reason = RNIC_IBCM_INVALID_MTU;
	msg.mtu_code = rnic_ib_mtu_code(conn->agreed.mtu);
	ibcm_send(conn->cm, &conn->agreed.path, &msg);
}

int
ibcm_reply(struct rnic_ibcm_conn *conn)
{
	int ret = conn->cm->conf.ops->start(conn->qp, &conn->agreed);

	if (ret == 0)
		ibcm_persist(conn, IBCM_REP_SENT);
	return ret;
}

int
rnic_ibcm_accept(struct rnic_ibcm_conn *conn, struct rnic_qp *qp, struct rnic_ibcm_conn **handle,
		 const struct rnic_conn_param *param)
{
	int ret;

	prepare_offer(conn, RNIC_IBCM_REP, qp, handle, param);
	if (conn->state == IBCM_ABANDONED) {
		ibcm_end(conn, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, -ECONNRESET},
			 "the peer gave up before its request was accepted");
		return 0;
	}
	/* A REP cannot lower the MTU. */
	if (qp->path_mtu < conn->agreed.mtu) {
		conn->agreed.mtu = qp->path_mtu;
		ibcm_set_state(conn, IBCM_MTU_REFUSED);
		wake_within(conn, RNIC_NEVER);
		ibcm_refuse_mtu(conn);
		return 0;
	}
	ret = ibcm_reply(conn);
	if (ret < 0)
		part_from_qp(conn);
	return ret;
}

void
rnic_ibcm_reject(struct rnic_ibcm_conn *conn, const void *private_data, uint32_t length)
{
	prepare_reject(conn, RNIC_IBCM_CONSUMER);
	if (length && length <= RNIC_IBCM_REJ_PRIVATE) {
		conn->sent.private_data = memcpy(conn->private_data, private_data, length);
		conn->sent.private_data_len = length;
	}
	if (conn->state != IBCM_ABANDONED)
		ibcm_send(conn->cm, &conn->agreed.path, &conn->sent);
	ibcm_set_state(conn, IBCM_TIME_WAIT);
}

void
rnic_ibcm_disconnect(struct rnic_ibcm_conn *conn)
{
	if (!conn)
		return;
	part_from_qp(conn);
	/* After a REP the peer may be connected already, and its data may have arrived. */
	if (conn->state == IBCM_ESTABLISHED || conn->state == IBCM_REP_SENT) {
		conn->transaction += UINT64_C(1) << 32;
		conn->sent = ibcm_message(conn, RNIC_IBCM_DREQ);
		conn->sent.qp_num = conn->agreed.peer_qp_num;
		conn->deadline = rnic_cm_now(&conn->cm->conf.clock) + DISCONNECT_NS;
		ibcm_persist(conn, IBCM_DREQ_SENT);
		return;
	}
	if (conn->state != IBCM_RESOLVING)
		ibcm_send_reject(conn, conn->passive ? RNIC_IBCM_CONSUMER : RNIC_IBCM_TIMEOUT);
	ibcm_set_state(conn, IBCM_TIME_WAIT);
}
