/* SPDX-License-Identifier: BSD-3-Clause
 * iWARP's connection manager, for a card that takes over connections which the host has opened:
 * TCP's handshake and MPA's request and reply, on raw segments.
 *
 *   active    ROUTING -> SYN_SENT -> AWAITING_REPLY ----------------+-> OFFLOADED
 *   passive   SYN_RECEIVED -> AWAITING_REQUEST -> REQUESTED --------+
 *                                                 REQUESTED -> REJECTING or WITHDRAWN
 *
 * The caller serialises all calls and the clock's timers, as `dev->lock` does for a driver.
 */

#ifndef RNIC_IWCM_H
#define RNIC_IWCM_H

#include "cm/mpa.h"
#include "cm/neigh.h"
#include "rnic_driver.h"
#include "wire/tcp.h"

/* Connections that the program has not heard of, or has rejected. A new one ends the oldest. */
#define RNIC_IWCM_MAX_STRANGERS 4096
#define RNIC_IWCM_STRANGER_MS   10000
#define RNIC_IWCM_MAX_FRAME     (RNIC_TCP_MAX_HEADERS + MPA_MAX_FRAME)

struct rnic_iwcm;
struct rnic_iwcm_conn;

/* One end of a TCP connection. */
struct rnic_tcp_state {
	struct rnic_addr local, peer;
	struct rnic_eth eth; /* of what it sends */
	uint8_t traffic_class, hop_limit;
	uint8_t send_scale, recv_scale;
	uint16_t mss;
	uint32_t send_next, recv_next;
	uint32_t send_window, recv_window; /* in bytes */
};

/* A connection as the card gets it. All that was sent has been acknowledged. */
struct rnic_iwcm_handover {
	struct rnic_tcp_state tcp;
	struct mpa_terms terms;
	const uint8_t *reply; /* a responder's, for the card to send first; NULL for an initiator */
	size_t reply_size;
};

struct rnic_iwcm_ops {
	/* It may lose the segment, and must not call rnic_iwcm_input(). */
	void (*send)(void *arg, const struct rnic_tcp_segment *segment);
	/*
	 * Each starts or stops leading frames to us: those of a connection, or without `peer` of a
	 * listener; and those for a port. A connection's filter passes to its QP. Stopping
	 * succeeds.
	 */
	int (*steer)(void *arg, uint16_t port, const struct rnic_addr *peer, bool on);
	int (*admit)(void *arg, uint16_t port, bool on);
	/* As rnic_report_request(). */
	int (*request)(struct rnic_listener *listener, void *conn, const struct rnic_peer *peer);
	/* Gives the card the connection, and reports the QP established; or returns RNIC_FAIL(). */
	int (*start)(struct rnic_qp *qp, const struct rnic_iwcm_handover *handover,
		     const struct rnic_peer *peer);
	/* An attempt to connect has failed, and the QP's handle is NULL. */
	void (*closed)(struct rnic_qp *qp, const struct rnic_closure *why, const char *reason);
};

struct rnic_iwcm_conf {
	const struct rnic_iwcm_ops *ops;
	void *arg;
	struct rnic_cm_clock clock;
	uint32_t (*random)(void); /* for sequence numbers and ports, which peers must not guess */
	struct rnic_neigh *neigh;
	struct rnic_net_conf net; /* with its MTU set */
	uint8_t mac[RNIC_MAC_SIZE];
	uint8_t mpa_revision;
	uint32_t assumed_depth; /* of a peer that tells none */
};

struct rnic_iwcm_stats {
	uint64_t retransmissions;
	uint64_t resets_sent;
	uint64_t strangers_dropped; /* for want of room, or at their deadline */
};

int rnic_iwcm_create(const struct rnic_iwcm_conf *conf, struct rnic_iwcm **out);
/* Resets what is left, when no listener, request or QP is. NULL is ignored. */
void rnic_iwcm_destroy(struct rnic_iwcm *cm);
const struct rnic_iwcm_stats *rnic_iwcm_stats(const struct rnic_iwcm *cm);
/* Whether a rejection may not have reached its peer yet. */
bool rnic_iwcm_is_rejecting(const struct rnic_iwcm *cm);

/* These five are those of rnic_dev_ops. `*handle` is the QP's connection for as long as it lasts.
 */
int rnic_iwcm_listen(struct rnic_iwcm *cm, struct rnic_listener *listener);
void rnic_iwcm_unlisten(struct rnic_iwcm *cm, struct rnic_listener *listener);
int rnic_iwcm_connect(struct rnic_iwcm *cm, struct rnic_qp *qp, struct rnic_iwcm_conn **handle,
		      const struct rnic_addr *peer, const struct rnic_conn_param *param);
int rnic_iwcm_accept(struct rnic_iwcm_conn *conn, struct rnic_qp *qp,
		     struct rnic_iwcm_conn **handle, const struct rnic_conn_param *param);
void rnic_iwcm_reject(struct rnic_iwcm_conn *conn, const void *private_data, uint32_t length);

/* Ends an attempt with a reset, or forgets a connection that the card had. NULL is ignored. */
void rnic_iwcm_release(struct rnic_iwcm_conn *conn);

/* Takes a segment from anyone. Returns false if it is not for our address and VLAN. */
bool rnic_iwcm_input(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment);

/* The QP to which a received segment's connection was handed, or NULL. */
struct rnic_qp *rnic_iwcm_find_qp(struct rnic_iwcm *cm, const struct rnic_tcp_segment *segment);
/* For the card's connection: tells the peer that `ack` is the next byte that is wanted. */
void rnic_iwcm_acknowledge(struct rnic_iwcm_conn *conn, uint32_t seq, uint32_t ack);

#endif
