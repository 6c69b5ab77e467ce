/* SPDX-License-Identifier: BSD-3-Clause
 * Two stations with iWARP's connection manager, on a bad Ethernet and a virtual clock. Their cards
 * only keep what they are handed, and send a responder's reply.
 */

#ifndef TEST_IWCM_NET_H
#define TEST_IWCM_NET_H

#include "cm/iwcm.h"

#define IW_PORT  7000
#define IW_QUEUE 4096

struct iw_qp {
	struct rnic_qp qp;
	struct rnic_iwcm_conn *conn;
	struct iw_station *station;
	struct rnic_iwcm_handover given;
	uint8_t reply[MPA_MAX_FRAME];
	struct rnic_timer resend;
	struct rnic_peer peer;
	struct rnic_closure why;
	unsigned int starts, closures, replies;
};

/* Each listens on IW_PORT. */
struct iw_station {
	struct iw_net *net;
	struct rnic_iwcm_conf conf;
	struct rnic_iwcm *cm;
	struct rnic_listener listener;
	bool listening;
	struct rnic_iwcm_conn *request; /* unanswered; the backlog holds one */
	struct rnic_peer requester;
	unsigned int requests;
	int filters, ports;           /* that its card holds */
	bool refuses;                 /* its card takes no connection */
	struct rnic_tcp_segment last; /* that it sent, without its data */
};

struct iw_net {
	uint64_t now;
	struct rnic_timers timers;
	struct iw_station stations[2];
	unsigned int loss, repeats, swaps; /* percentages of frames */
	uint16_t cut;                      /* data is split this many bytes into its segment */
	struct iw_frame {
		struct iw_station *to;
		size_t length;
		uint8_t bytes[RNIC_IWCM_MAX_FRAME];
	} queue[IW_QUEUE];
	unsigned int head, tail;
};

/* The stations have the addresses that end in 1 and 2. `seed` decides all that is random. */
void iw_start(struct iw_net *net, bool ipv6, uint8_t mpa_revision, uint64_t seed);
/* Its QPs must have been released. Returns whether every filter and timer has gone. */
bool iw_stop(struct iw_net *net);
uint32_t iw_random(void);
void iw_deliver(struct iw_station *station, const void *frame, size_t length);
void iw_run(struct iw_net *net, uint64_t ms);
/* A segment to `station` from the other's address. */
struct rnic_tcp_segment iw_segment(const struct iw_station *station, uint16_t from, uint16_t to,
				   uint8_t flags);

/* `length` bytes of iw_pattern are the private data. */
extern const uint8_t iw_pattern[RNIC_MAX_PRIVATE_DATA];
int iw_connect(struct iw_station *station, struct iw_qp *qp, uint16_t port, uint32_t length);
int iw_accept(struct iw_station *station, struct iw_qp *qp, uint32_t length);
void iw_reject(struct iw_station *station, uint32_t length);
void iw_release(struct iw_qp *qp);

#endif
