/* SPDX-License-Identifier: BSD-3-Clause
 * Stations with neighbours and a connection manager, on one Ethernet and a virtual clock.
 */

#ifndef TEST_CM_NET_H
#define TEST_CM_NET_H

#include "cm/ibcm.h"

#define NET_STATIONS 3
#define NET_PORT     7000
#define NET_QUEUE    256

/* A QP, as far as the connection manager sees it. */
struct net_qp {
	struct rnic_qp qp;
	struct rnic_ibcm_conn *conn;
	struct rnic_ib_agreement agreed;
	struct rnic_peer peer;
	struct rnic_closure why;
	unsigned int starts, establishments, closures;
};

/* Each listens on NET_PORT. */
struct net_station {
	struct net *net;
	struct rnic_neigh_conf conf;
	struct rnic_neigh *neigh;
	struct rnic_ibcm *cm;
	struct rnic_listener listener;
	struct rnic_ibcm_conn *request; /* unanswered; the backlog holds one */
	struct rnic_peer requester;
	unsigned int requests;
};

struct net {
	uint64_t now;
	struct rnic_timers timers;
	struct net_station stations[NET_STATIONS];
	unsigned int station_count;
	unsigned int sent;
	uint64_t losses, repeats; /* bit n: what becomes of the frame that is sent n-th */
	struct net_frame {
		struct net_station *from;
		size_t length;
		uint8_t bytes[RNIC_IB_FRAME_ROOM(RNIC_MAD_SIZE)];
	} queue[NET_QUEUE];
	unsigned int head, tail;
};

/* `settings` are device arguments, such as "ip=192.0.2.1/24". `net` starts zeroed. */
struct net_station *net_add(struct net *net, const char *settings, uint32_t mtu);
void net_fini(struct net *net);
/* Hands a station a frame, if it has the station's or a group's address. */
void net_deliver(struct net_station *station, void *frame, size_t length);
void net_run(struct net *net, uint64_t ms);

/* `given` may be NULL. */
int net_connect(struct net_station *station, struct net_qp *qp, const char *address,
		const struct rnic_conn_param *given);
int net_accept(struct net_station *station, struct net_qp *qp, const struct rnic_conn_param *given);

#endif
