/* SPDX-License-Identifier: BSD-3-Clause
 * Connections by address, through librdmacm.
 *
 * A QP exists before its connection does, so librdmacm is given only its number, and the driver
 * makes the transitions.
 */

#ifndef RNIC_IBVERBS_CM_H
#define RNIC_IBVERBS_CM_H

#include "verbs.h"

enum verbs_conn_state {
	VERBS_CONN_OFFERED,   /* a peer's request, which awaits its answer */
	VERBS_CONN_RESOLVING, /* the address, and then the route */
	VERBS_CONN_WAITING,   /* for the peer */
	VERBS_CONN_OPEN,
	VERBS_CONN_ENDED,
};

struct verbs_conn {
	struct verbs_dev *dev;
	struct rdma_cm_id *id; /* once the connection has been open, it lasts as long as the QP */
	enum verbs_conn_state state;
	struct verbs_qp *qp;
	struct ibv_qp *orphan; /* that of a destroyed QP, which the kernel still holds */
	bool accepted;
	bool hung_up;
	struct rnic_conn_param param; /* its private data is `private_data` */
	uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
	struct rnic_peer peer;
	struct rnic_timer timer;
	LIST_ENTRY(verbs_conn) link;
};

/* connect.c: the operations, and the steps that events lead to. */
int verbs_listen(struct rnic_listener *base);
void verbs_unlisten(struct rnic_listener *base);
int verbs_connect(struct rnic_qp *qp, const struct rnic_addr *peer,
		  const struct rnic_conn_param *param);
int verbs_accept(struct rnic_qp *qp, void *request, const struct rnic_conn_param *param);
void verbs_reject(struct rnic_dev *dev, void *request, const void *private_data, uint32_t length);
int verbs_conn_send_request(struct verbs_conn *conn);
/* InfiniBand and RoCE: takes the QP to RTS on the path that the kernel has agreed. */
int verbs_conn_start_qp(struct verbs_conn *conn);

/* conn.c. The new connection owns `id`, unless this fails. */
struct verbs_conn *verbs_conn_create(struct verbs_dev *dev, struct rdma_cm_id *id);
void verbs_conn_destroy(struct verbs_conn *conn);

/* Tells the peer that an open connection is over. From any thread, with or without the lock. */
void verbs_conn_hang_up(struct verbs_conn *conn);

/* Ends the connection or the attempt at it, and has the QP flushed. Its close has been reported. */
void verbs_conn_close(struct verbs_conn *conn);
void verbs_conn_await_close(struct verbs_conn *conn, uint64_t deadline);

/* Destroys the connection and `qp`, now or when the kernel allows it. */
void verbs_conn_release(struct verbs_conn *conn, struct ibv_qp *qp);

/* The peer's traffic has overtaken its last connection message. */
void verbs_conn_saw_traffic(struct verbs_conn *conn);

/* cm_events.c */
void verbs_take_cm_event(struct verbs_dev *dev);

#endif
