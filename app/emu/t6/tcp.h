/* SPDX-License-Identifier: BSD-3-Clause
 * The TCP engine. The kernel does the TCP; this keeps the conversation with the driver.
 */
#ifndef RNIC_EMU_T6_TCP_H
#define RNIC_EMU_T6_TCP_H

#include "base/loop.h"
#include "engine/iwarp/iwarp.h"
#include "lan/lan.h"
#include "rings.h"

struct t6_port;

enum t6_conn_state {
	T6_SYN_SENT,
	T6_SYN_RECEIVED, /* the driver has been asked */
	T6_ESTABLISHED,
	T6_CLOSED, /* the socket has gone, and the id waits for CPL_TID_RELEASE */
};

enum t6_input {
	T6_INPUT_MPA,       /* the peer's MPA frame goes to the driver */
	T6_INPUT_HELD,      /* what follows it waits for RDMA mode */
	T6_INPUT_RDMA,      /* the engine reads */
	T6_INPUT_DISCARDED, /* RDMA mode is over */
	T6_INPUT_ENDED,
};

enum t6_output {
	T6_OUTPUT_OPEN,
	T6_OUTPUT_CLOSING,
	T6_OUTPUT_CLOSED,
};

struct t6_conn {
	struct t6 *card;
	uint32_t tid;
	uint32_t opener; /* the driver's id of the active open, or the listener's */
	bool active;
	bool holds_tuple;
	struct lan_syn syn;
	struct rnic_watch watch;
	struct rnic_timer syn_timer;

	enum t6_conn_state state;
	enum t6_input input;
	enum t6_output output;
	bool hung_up; /* the socket has shown a FIN or a reset, perhaps behind data */

	uint32_t iqid;
	uint32_t flowc_iqid; /* gets the firmware's messages; 0 before FW_FLOWC_WR */
	uint8_t mtu_index;
	uint16_t mss;
	uint32_t snd_nxt, rcv_nxt; /* as far as the driver's own data goes */

	uint8_t mpa[MPA_MAX_FRAME];
	size_t mpa_length;

	struct t6_qp *qp;       /* in RDMA mode */
	struct eng_iwarp *link; /* from then on */
};

struct t6_listener {
	struct t6 *card;
	uint32_t stid;
	uint32_t iqid;
	unsigned int port;
	struct rnic_addr addr;
	struct lan_door door;
};

/* The first word of a CPL. */
static inline __be32
t6_ot(enum cpl_opcode opcode, uint32_t tid)
{
	return htobe32(T4_SET(CPL_OPCODE, opcode) | T4_SET(CPL_TID, tid));
}

/* tcp_open.c */

t6_work_fn t6_tcp_write_l2t, t6_tcp_connect, t6_tcp_accept;
void t6_tcp_accepted(void *opaque, uint64_t cookie, uint16_t mss);
/* An event on the socket of a connection in T6_SYN_SENT. */
void t6_tcp_syn_sent_ready(struct t6_conn *conn, uint32_t events);
/* Frees the connection's addresses and ports for another. */
void t6_tcp_forget_tuple(struct t6_conn *conn);
/* Reads an address of a request: 4 bytes or 16. */
struct rnic_addr t6_tcp_address(bool ipv6, const void *ip, __be16 port);

/* tcp_listen.c */

t6_work_fn t6_tcp_listen, t6_tcp_unlisten;
void t6_tcp_syn(void *opaque, const struct lan_syn *syn, int fd);
/* The driver has said in an ARP frame that the port has this address. */
void t6_tcp_learn_address(struct t6 *card, struct t6_port *port, const struct rnic_addr *addr);
void t6_listener_destroy(struct t6_listener *listener);

/* tcp.c */

t6_work_fn t6_tcp_flowc, t6_tcp_send, t6_tcp_close, t6_tcp_abort, t6_tcp_release, t6_tcp_ignore;
void t6_tcp_release_all(struct t6 *card);

/* Returns NULL if no id is left. */
struct t6_conn *t6_conn_create(struct t6 *card);
/* The connection that a request names, or NULL after a fault. */
struct t6_conn *t6_conn_need(struct t6 *card, const struct t6_work *work, uint32_t tid);
/* The same for a request of an offload queue, which needs FW_FLOWC_WR before it. */
struct t6_conn *t6_conn_of_flow(struct t6 *card, const struct t6_work *work);
int t6_conn_watch(struct t6_conn *conn);
/* Resets the connection, and tells the driver nothing. */
void t6_conn_reset(struct t6_conn *conn);
/* Resets it, and sends CPL_ABORT_REQ_RSS. */
void t6_conn_fail(struct t6_conn *conn, enum cpl_error status);
/* Does what can be done on an established connection that is not in RDMA mode. */
void t6_conn_service(struct t6_conn *conn);

#endif
