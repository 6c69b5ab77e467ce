/* SPDX-License-Identifier: BSD-3-Clause
 * librdmacm's objects. All of these functions need the process's lock, unless they say otherwise.
 */

#ifndef PRELOAD_CM_H
#define PRELOAD_CM_H

#include <rdma/rdma_cma.h>

#include "preload.h"

struct cm_channel {
	struct rdma_event_channel pub;
	struct object object;
	struct mailbox mailbox;
	unsigned int holders; /* ids and waiting threads, besides its creator */
};

enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_ADDRESS_RESOLVED,
	CM_ROUTE_RESOLVED,
	CM_CONNECTING,
	CM_REQUESTED,
	CM_ACCEPTING,
	CM_CONNECTED,
	CM_CLOSED,
};

struct cm_id {
	struct rdma_cm_id pub;
	struct object object;
	enum cm_state state;
	bool is_synchronous;            /* then the channel is its own */
	struct rnic_listener *listener; /* from binding on, which is what reserves the port */
	STAILQ_HEAD(, early_request) early_requests; /* that came between binding and listening */
	struct rnic_request *request;
	unsigned int unread; /* events that have it as their `id` */
	struct qp *qp;       /* the one that it connects, whether or not rdma_create_qp() made it */
	struct rnic_conn_param param;
	struct ibv_sa_path_rec path;
	struct ibv_qp_init_attr *child_qp; /* rdma_create_ep()'s, for each request */
	struct ibv_qp *resolver;           /* see cm_datagram.c */
};

struct cm_event {
	struct rdma_cm_event pub;
	struct letter letter;
	uint8_t private_data[RNIC_MAX_PRIVATE_DATA];
};

static inline struct cm_id *
to_id(struct rdma_cm_id *id)
{
	return (struct cm_id *)id;
}

/* Sets the id's context and default domain. */
int cm_attach_device(struct cm_id *id);
void cm_set_addresses(struct cm_id *id, const struct rnic_addr *local,
		      const struct rnic_addr *peer);
void cm_set_route(struct cm_id *id);
/* Reports them if the id listens, and rejects them if not. */
void cm_answer_early_requests(struct cm_id *id);
/* Hands over the request, which is answered once. */
struct rnic_request *cm_use_request(struct cm_id *id);

void cm_channel_hold(struct rdma_event_channel *channel);
void cm_channel_drop(struct rdma_event_channel *channel);
/* Copies the private data that `event` points to, and queues it on its id's channel. */
int cm_post(struct rdma_cm_event event);
/* Drops the id's unread events, and rejects the requests among them. */
void cm_discard_events(struct cm_id *id, bool was_listening);
/* Without the lock. Takes `ret`; if that is 0, a synchronous id then waits for its event. */
int cm_complete(struct cm_id *id, int ret);

/* Datagram ids, whose connect and accept only tell the client the server's QP. */
int cm_datagram_connect(struct cm_id *id, struct qp **resolver);
int cm_datagram_accept(struct cm_id *id, const struct rdma_conn_param *param);
void cm_datagram_answered(struct cm_id *id, const struct rnic_event *event);
void cm_datagram_fini(struct cm_id *id);

#endif
