/* SPDX-License-Identifier: BSD-3-Clause
 * Connections: the card's TCP, MPA's request and reply over it, and then RDMA mode (Linux:
 * iw_cxgb4/cm.c). Nothing here waits; the card's messages and one timer move a connection on.
 *
 *   active.c   ROUTING -> OPENING -> AWAITING_REPLY ----------------+
 *   passive.c  ROUTING -> ACCEPTING -> AWAITING_REQUEST -> REQUESTED +
 *   stream.c   +-> INITIALISING -> RDMA
 *   close.c    RDMA -> FINISHING -> CLOSING -> DEAD, or from any state ABORTING -> DEAD
 *
 * A connection may outlive its QP, and an unanswered request keeps a dead one from being freed.
 * The handlers of messages return false for one that makes no sense in the connection's state.
 */

#ifndef CXGB4_CONN_H
#define CXGB4_CONN_H

#include "base/addr.h"
#include "cm/mpa.h"
#include "l2t.h"

#define CXGB4_NO_TID UINT32_MAX

enum cxgb4_conn_state {
	CXGB4_CONN_ROUTING,
	CXGB4_CONN_OPENING,   /* our SYN is out */
	CXGB4_CONN_ACCEPTING, /* our SYN-ACK is out */
	CXGB4_CONN_AWAITING_REPLY,
	CXGB4_CONN_AWAITING_REQUEST,
	CXGB4_CONN_REQUESTED,    /* the program has to answer */
	CXGB4_CONN_INITIALISING, /* FW_RI_TYPE_INIT is out */
	CXGB4_CONN_RDMA,
	CXGB4_CONN_FINISHING, /* FW_RI_TYPE_FINI is out */
	CXGB4_CONN_CLOSING,   /* our FIN is out */
	CXGB4_CONN_ABORTING,
	CXGB4_CONN_DEAD,
};

struct cxgb4_listener {
	struct rnic_listener listener;
	uint32_t slot;                    /* in cxgb4_conns.listeners */
	TAILQ_HEAD(, cxgb4_conn) callers; /* oldest first; see cxgb4_conn.listener */
	uint32_t caller_count;
};

struct cxgb4_conn {
	struct cxgb4_adapter *adapter;
	LIST_ENTRY(cxgb4_conn) link;
	enum cxgb4_conn_state state;
	bool active;
	bool stranger;        /* passive, and not accepted */
	bool held;            /* by a request that awaits its answer */
	bool peer_closed;     /* its FIN has come */
	bool close_acked;     /* it has acknowledged ours */
	bool abort_when_done; /* FINISHING leads to ABORTING */
	struct cxgb4_qp *qp;
	struct cxgb4_listener *listener; /* until the program hears of it, or it is aborted */
	TAILQ_ENTRY(cxgb4_conn) caller_link;
	struct rnic_timer timer;
	struct cxgb4_route route;
	struct rnic_addr local, peer;

	uint32_t tid;  /* the card's name for it */
	uint32_t atid; /* ours, while it is OPENING */
	uint32_t mtu;  /* the most that both ends take */
	uint32_t send_seq, recv_seq;
	uint32_t ird; /* its share of the card's */
	unsigned int retries;

	/* Only until RDMA mode. */
	struct cxgb4_handshake {
		struct mpa_offer offer;
		struct mpa_frame frame; /* the peer's */
		struct mpa_terms terms;
		size_t in_size, out_size;
		uint8_t in[MPA_MAX_FRAME];
		uint8_t out[MPA_MAX_FRAME]; /* the reply, or the request's private data */
	} * handshake;
};

struct cxgb4_conns {
	LIST_HEAD(, cxgb4_conn) all;
	struct cxgb4_conn **by_tid, **by_atid;
	struct cxgb4_listener **listeners;
	struct rnic_ids atids, listener_slots;
	struct rnic_slots ports;
	uint32_t strangers;
	uint32_t ending; /* from FINISHING to ABORTING */
	uint32_t ird_left;
};

/* conn.c */
int cxgb4_conns_init(struct cxgb4_adapter *adapter);
void cxgb4_conns_fini(struct cxgb4_adapter *adapter);
struct cxgb4_conn *cxgb4_conn_create(struct cxgb4_adapter *adapter, const struct rnic_addr *peer);
/* Gives the card its id back. The connection is freed unless it is held. */
void cxgb4_conn_bury(struct cxgb4_conn *conn);
struct cxgb4_conn *cxgb4_conn_find(const struct cxgb4_adapter *adapter, uint32_t tid);
/* Gives the card up, and returns false, if `tid` is no free id. */
bool cxgb4_conn_set_tid(struct cxgb4_conn *conn, uint32_t tid);
void cxgb4_conn_drop_tid(struct cxgb4_conn *conn);
void cxgb4_conn_drop_atid(struct cxgb4_conn *conn);
/* Takes a free local port, at random. */
int cxgb4_take_port(struct cxgb4_adapter *adapter, uint16_t *port);
/* A `timeout_ms` of 0 leaves the timer as it is, and RNIC_FOREVER stops it. */
void cxgb4_conn_enter(struct cxgb4_conn *conn, enum cxgb4_conn_state state, int64_t timeout_ms);
void cxgb4_conn_join_listener(struct cxgb4_conn *conn, struct cxgb4_listener *listener);
void cxgb4_conn_leave_listener(struct cxgb4_conn *conn);
void cxgb4_conn_attach(struct cxgb4_conn *conn, struct cxgb4_qp *qp);
/* Reports the QP closed, if there is one. */
void cxgb4_conn_report(struct cxgb4_conn *conn, enum rnic_event_type type, int error,
		       const char *reason);
/* The card no longer uses the QP, which is reported closed: parts from it, and has it flushed. */
void cxgb4_conn_release_qp(struct cxgb4_conn *conn);
void cxgb4_conn_dump(const struct cxgb4_conn *conn, FILE *out);

/* tcp.c: requests to the card's TCP. */
void cxgb4_tcp_open(const struct cxgb4_conn *conn);
void cxgb4_tcp_accept(const struct cxgb4_conn *conn);
/* Takes CPL_*_ESTABLISH, and tells the firmware of the connection. */
void cxgb4_tcp_start(struct cxgb4_conn *conn, const struct cpl_establish *news);
void cxgb4_tcp_send(struct cxgb4_conn *conn, const void *data, size_t length);
void cxgb4_tcp_consumed(struct cxgb4_conn *conn, uint32_t length);
void cxgb4_tcp_shutdown(const struct cxgb4_conn *conn);
void cxgb4_tcp_abort(const struct cxgb4_conn *conn, bool as_reply);
void cxgb4_tcp_release(struct cxgb4_adapter *adapter, uint32_t tid);
/* These two wait, and return as cxgb4_call_for() does. */
int cxgb4_tcp_listen(struct cxgb4_adapter *adapter, uint32_t stid, uint16_t port);
int cxgb4_tcp_unlisten(struct cxgb4_adapter *adapter, uint32_t stid);
/* The entry of the card's table that suits a path of `mtu` with `headers` bytes of IP and TCP. */
unsigned int cxgb4_mtu_index(const uint16_t mtus[NMTUS], uint32_t mtu, uint32_t headers);
uint32_t cxgb4_tcp_headers(const struct cxgb4_adapter *adapter);

/* active.c */
int cxgb4_connect(struct rnic_qp *qp, const struct rnic_addr *peer,
		  const struct rnic_conn_param *param);
bool cxgb4_active_established(struct cxgb4_adapter *adapter, uint32_t tid,
			      const struct cpl_establish *news);
bool cxgb4_active_failed(struct cxgb4_adapter *adapter, uint32_t tid,
			 const struct cpl_act_open_rpl *news);
void cxgb4_take_mpa_reply(struct cxgb4_conn *conn);
/* Starts again with MPA revision 1, if the peer may have reset the connection for want of it. */
bool cxgb4_retry_with_mpa_1(struct cxgb4_conn *conn);

/* passive.c */
int cxgb4_listen(struct rnic_listener *listener);
void cxgb4_unlisten(struct rnic_listener *base);
bool cxgb4_take_syn(struct cxgb4_adapter *adapter, uint32_t tid,
		    const struct cxgb4_message *message);
bool cxgb4_passive_established(struct cxgb4_conn *conn, const struct cpl_establish *news);
void cxgb4_take_mpa_request(struct cxgb4_conn *conn);
int cxgb4_accept(struct rnic_qp *qp, void *request, const struct rnic_conn_param *param);
void cxgb4_reject(struct rnic_dev *dev, void *request, const void *private_data, uint32_t length);

/* stream.c: MPA's frames, and the ways into and out of RDMA mode. */
bool cxgb4_conn_take_data(struct cxgb4_conn *conn, const struct cxgb4_message *message);
void cxgb4_describe_peer(const struct cxgb4_conn *conn, struct rnic_peer *peer);
/* Takes `terms.responder_depth` of the card's total. Fails with a message if that is used up. */
int cxgb4_reserve_ird(struct cxgb4_conn *conn);
void cxgb4_rdma_init(struct cxgb4_conn *conn);
void cxgb4_conn_initialised(struct cxgb4_conn *conn, int status);
void cxgb4_rdma_fini(const struct cxgb4_conn *conn);
void cxgb4_rdma_terminate(const struct cxgb4_conn *conn, enum rdmap_cause cause);

/* close.c. Each may free the connection. */
void cxgb4_conn_close(struct cxgb4_conn *conn);
void cxgb4_conn_abort(struct cxgb4_conn *conn);
/* Ends an attempt to connect: RNIC_EVENT_UNREACHABLE, and an abort. */
void cxgb4_conn_give_up(struct cxgb4_conn *conn, int error, const char *reason);
void cxgb4_conn_expired(struct rnic_timer *timer);
void cxgb4_conn_finished(struct cxgb4_conn *conn, int status);
bool cxgb4_conn_terminated(struct cxgb4_conn *conn, const struct cxgb4_message *message);
bool cxgb4_conn_peer_closed(struct cxgb4_conn *conn);
bool cxgb4_conn_close_acked(struct cxgb4_conn *conn);
bool cxgb4_conn_reset(struct cxgb4_conn *conn, uint8_t status);
bool cxgb4_conn_abort_acked(struct cxgb4_conn *conn);
void cxgb4_qp_failed(struct cxgb4_qp *qp, const struct t4_cqe *cqe);
void cxgb4_qp_disconnect(struct rnic_qp *base);
void cxgb4_qp_abort(struct rnic_hw_qp *qp);
int cxgb4_qp_drain(struct rnic_qp *base, uint64_t deadline);
/* For a device that is closing: runs its loop until the last connections have ended. */
void cxgb4_conns_linger(struct cxgb4_adapter *adapter);

/* Only advice that the peer is slow to acknowledge; the connection goes on. */
static inline bool
cxgb4_is_advice(unsigned int status)
{
	return status >= CPL_ERR_RTX_NEG_ADVICE && status <= CPL_ERR_KEEPALV_NEG_ADVICE;
}

/* An IPv6 listener takes an aligned pair of the card's ids. */
static inline uint32_t
cxgb4_ids_per_listener(const struct cxgb4_adapter *adapter)
{
	return rnic_addr_is_ipv4(&adapter->net.ip) ? 1 : 2;
}

#endif
