/* SPDX-License-Identifier: BSD-3-Clause
 * The connection manager's own types. ibcm.c has the caller's side and the timers, and
 * ibcm_input.c the peer's.
 *
 *   RESOLVING -> REQ_SENT --------------------> ESTABLISHED -> DREQ_SENT -> TIME_WAIT
 *   REQ_RECEIVED -> [MTU_REFUSED] -> REP_SENT ------^
 *
 * Any state may go to TIME_WAIT, where repeats of the peer's messages are still recognised.
 */

#ifndef RNIC_IBCM_CONN_H
#define RNIC_IBCM_CONN_H

#include "ibcm.h"

enum ibcm_state {
	IBCM_RESOLVING,
	IBCM_REQ_SENT,
	IBCM_REQ_RECEIVED,
	IBCM_ABANDONED,   /* the peer gave up, but the request still awaits its answer */
	IBCM_MTU_REFUSED, /* accepted with a smaller MTU, which the peer has to ask for */
	IBCM_REP_SENT,
	IBCM_ESTABLISHED,
	IBCM_DREQ_SENT,
	IBCM_TIME_WAIT,
};

/* What tells a request from every other. */
struct ibcm_remote {
	uint8_t ip[16];
	uint64_t guid;
	uint64_t id;
};

struct rnic_ibcm_conn {
	struct rnic_ibcm *cm;
	enum ibcm_state state;
	bool passive, peer_heard;
	uint32_t id;
	struct ibcm_remote remote;
	uint64_t transaction;
	uint16_t local_port, peer_port;
	uint32_t peer_initiator_depth, peer_responder_depth;
	struct rnic_ib_agreement agreed;

	struct rnic_qp *qp;
	struct rnic_ibcm_conn **handle;
	uint32_t qp_num;

	/* Our last message, which is repeated on a timer or when the peer repeats its own. */
	struct rnic_ibcm_msg sent;
	uint8_t private_data[RNIC_IBCM_REP_PRIVATE];
	struct rnic_timer timer;
	uint64_t interval, deadline;
	struct rnic_neigh_query query;
	TAILQ_ENTRY(rnic_ibcm_conn) ended; /* in TIME_WAIT */
};

struct rnic_ibcm {
	struct rnic_ibcm_conf conf;
	uint64_t guid;
	uint32_t next_id;
	uint16_t next_port;
	uint32_t finishing; /* connections in DREQ_SENT */
	uint32_t ended_count;
	TAILQ_HEAD(, rnic_ibcm_conn) ended; /* oldest first */
	void *by_id, *by_remote; /* tsearch() trees; the second has the passive connections */
	struct rnic_listener *listeners[UINT16_MAX + 1];
};

/* NULL, with the error logged, if memory is short. `remote` is NULL for the active side. */
struct rnic_ibcm_conn *ibcm_conn_create(struct rnic_ibcm *cm, const struct ibcm_remote *remote);
void ibcm_conn_free(struct rnic_ibcm_conn *conn);
struct rnic_ibcm_conn *ibcm_find_id(struct rnic_ibcm *cm, uint32_t id);
struct rnic_ibcm_conn *ibcm_find_remote(struct rnic_ibcm *cm, const struct ibcm_remote *remote);

void ibcm_send(struct rnic_ibcm *cm, const struct rnic_ib_path *path,
	       const struct rnic_ibcm_msg *msg);
/* A message of the connection, with only its ids filled in. */
struct rnic_ibcm_msg ibcm_message(const struct rnic_ibcm_conn *conn, enum rnic_ibcm_type type);
/* Sends `conn->sent` now, and again until the state changes or `conn->deadline` passes. */
void ibcm_persist(struct rnic_ibcm_conn *conn, enum ibcm_state state);
void ibcm_set_state(struct rnic_ibcm_conn *conn, enum ibcm_state state);

/* Rejects what the connection's state has under way. It changes no state. */
void ibcm_send_reject(struct rnic_ibcm_conn *conn, enum rnic_ibcm_reason reason);
void ibcm_refuse_mtu(struct rnic_ibcm_conn *conn);
/* Starts the QP and sends the REP that rnic_ibcm_accept() prepared. */
int ibcm_reply(struct rnic_ibcm_conn *conn);

void ibcm_take_settings(struct rnic_ib_agreement *agreed, const struct rnic_conn_param *param);

/* Goes to TIME_WAIT, and tells the QP if there still is one. */
void ibcm_end(struct rnic_ibcm_conn *conn, const struct rnic_closure *why, const char *reason);

#endif
