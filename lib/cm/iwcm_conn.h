/* SPDX-License-Identifier: BSD-3-Clause
 * The inside of iWARP's connection manager: its tables (iwcm_table.c), its TCP (iwcm_tcp.c), and
 * MPA and the program's calls (iwcm.c).
 */

#ifndef RNIC_IWCM_CONN_H
#define RNIC_IWCM_CONN_H

#include "base/addr.h"
#include "iwcm.h"

#define IWCM_BUCKETS   1024
#define IWCM_HOP_LIMIT 64

enum iwcm_state {
	IWCM_ROUTING,
	IWCM_SYN_SENT,
	IWCM_SYN_RECEIVED,
	IWCM_AWAITING_REPLY,
	IWCM_AWAITING_REQUEST,
	IWCM_REQUESTED, /* the program has to answer */
	IWCM_REJECTING, /* our reply and FIN are out */
	IWCM_WITHDRAWN, /* dead, but the program has still to answer */
	IWCM_OFFLOADED,
};

/* A local port. A listener's lasts as long as its connections, which the card finds by it. */
struct iwcm_port {
	LIST_ENTRY(iwcm_port) link;
	uint16_t number;
	bool passive;
	uint32_t users;
	struct rnic_listener *listener;
};

struct rnic_iwcm_conn {
	struct rnic_iwcm *cm;
	LIST_ENTRY(rnic_iwcm_conn) link;
	TAILQ_ENTRY(rnic_iwcm_conn) stranger_link;
	enum iwcm_state state;
	struct iwcm_port *port; /* NULL while it is in no table */
	bool steered;
	struct rnic_qp *qp;
	struct rnic_iwcm_conn **handle;
	struct rnic_neigh_query query;

	struct rnic_timer timer;
	uint64_t deadline, resend_ns;
	struct rnic_tcp_state tcp;
	uint32_t first_seq; /* our SYN's; `out` follows it */
	uint32_t unacked;
	bool scales, peer_closed;

	struct mpa_offer offer;
	struct mpa_frame frame; /* the peer's, in `in` */
	size_t in_size, out_size;
	uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
	uint8_t in[MPA_MAX_FRAME], out[MPA_MAX_FRAME];
};

struct rnic_iwcm {
	struct rnic_iwcm_conf conf;
	struct rnic_iwcm_stats stats;
	uint32_t hash_key;
	uint32_t stranger_count;
	TAILQ_HEAD(, rnic_iwcm_conn) strangers; /* oldest first */
	LIST_HEAD(, iwcm_port) ports[IWCM_BUCKETS];
	LIST_HEAD(iwcm_bucket, rnic_iwcm_conn) conns[IWCM_BUCKETS];
};

/* iwcm_table.c */
struct iwcm_port *iwcm_port_find(struct rnic_iwcm *cm, uint16_t number);
/* Returns NULL, with the error logged, if memory is short. */
struct rnic_iwcm_conn *iwcm_conn_create(struct rnic_iwcm *cm, const struct rnic_addr *peer);
struct rnic_iwcm_conn *iwcm_conn_find(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment);
/* Enters a connection in the table, at a listener's port or at a new one. */
int iwcm_conn_join(struct rnic_iwcm_conn *conn, struct iwcm_port *port);
int iwcm_conn_bind(struct rnic_iwcm_conn *conn);
void iwcm_conn_unbind(struct rnic_iwcm_conn *conn);
void iwcm_conn_enter(struct rnic_iwcm_conn *conn, enum iwcm_state state);
void iwcm_conn_free(struct rnic_iwcm_conn *conn);

/* iwcm_tcp.c */
void iwcm_tcp_open(struct rnic_iwcm_conn *conn);
/* Sends `out`, with a FIN if the connection is REJECTING, until it is acknowledged. */
void iwcm_tcp_write(struct rnic_iwcm_conn *conn);
/* Does nothing to a connection that the peer does not know of, or that the card has. */
void iwcm_tcp_reset(struct rnic_iwcm_conn *conn);
void iwcm_tcp_expired(struct rnic_timer *timer);
/* Sets the timer for the deadline, or for sending again if that comes first. */
void iwcm_tcp_set_timer(struct rnic_iwcm_conn *conn);

/* iwcm.c. Each may free the connection. */
void iwcm_opened(struct rnic_iwcm_conn *conn);
void iwcm_take_frame(struct rnic_iwcm_conn *conn);
/* The peer has reset or closed the connection. */
void iwcm_peer_left(struct rnic_iwcm_conn *conn);
void iwcm_give_up(struct rnic_iwcm_conn *conn, int error, const char *reason);

#endif
