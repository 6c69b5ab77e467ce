/* SPDX-License-Identifier: BSD-3-Clause
 * Connecting, and the events that tell how it went.
 */

#include "cm.h"

/* Reasons in an InfiniBand REJ (12.6.7.2), which programs find in an event's status. */
#define REJECTED_BY_CONSUMER 28

struct early_request {
	STAILQ_ENTRY(early_request) link;
	struct rnic_event event;
};

/* Fills what is asked of this connection. With no `given`, it is what suits the peer. */
static struct rnic_conn_param
read_param(struct cm_id *id, const struct rdma_conn_param *given, bool accepts)
{
	struct rnic_conn_param *param = &id->param;

	param->private_data = given ? given->private_data : NULL;
	param->private_data_len = param->private_data ? given->private_data_len : 0;
	if (!given || id->pub.qp_type == IBV_QPT_UD)
		return qp_adapt_param(*param);
	if (given->initiator_depth != RDMA_MAX_INIT_DEPTH)
		param->initiator_depth = given->initiator_depth;
	if (given->responder_resources != RDMA_MAX_RESP_RES)
		param->responder_depth = given->responder_resources;
	/* Linux cuts both counts to three bits, and the client's retry count serves both ends. */
	param->rnr_retry = AT_MOST(given->rnr_retry_count, 7);
	if (!accepts)
		param->retry_count = AT_MOST(given->retry_count, 7);
	return qp_adapt_param(*param);
}

static int
choose_qp(struct cm_id *id, const struct rdma_conn_param *given, struct qp **qp)
{
	*qp = id->pub.qp ? (struct qp *)id->pub.qp : given ? qp_find(given->qp_num) : NULL;
	return *qp && !(*qp)->cm_id ? object_usable(&(*qp)->object) : -EINVAL;
}

static void
take_qp(struct cm_id *id, struct qp *qp, enum cm_state state)
{
	id->qp = qp;
	id->state = state;
	qp->cm_id = id;
	qp->attr.dest_qp_num = CONNECTED_BY_CM;
	qp->attr.timeout = id->param.ack_timeout;
	qp->attr.retry_cnt = id->param.retry_count;
	qp->attr.rnr_retry = id->param.rnr_retry;
}

static int
start_connecting(struct cm_id *id, const struct rdma_conn_param *given)
{
	struct rnic_addr peer = rnic_addr_from_sockaddr(rdma_get_peer_addr(&id->pub));
	char text[RNIC_ADDR_STRING_SIZE];
	struct rnic_conn_param param;
	struct qp *qp;
	PROCESS_LOCKED;
	int ret;

	if (id->object.inherited || id->state != CM_ROUTE_RESOLVED)
		return -EINVAL;
	param = read_param(id, given, false);
	ret = id->pub.qp_type == IBV_QPT_UD ? cm_datagram_connect(id, &qp)
					    : choose_qp(id, given, &qp);
	if (ret == 0)
		ret = rnic_connect(qp->qp, rnic_addr_format(&peer, text), &param);
	if (ret == 0)
		take_qp(id, qp, CM_CONNECTING);
	return ret;
}

int
rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	return cm_complete(to_id(id), start_connecting(to_id(id), conn_param));
}

struct rnic_request *
cm_use_request(struct cm_id *id)
{
	struct rnic_request *request = id->request;

	id->request = NULL;
	id->state = CM_CLOSED;
	return request;
}

static int
start_accepting(struct cm_id *id, const struct rdma_conn_param *given)
{
	struct rnic_conn_param param;
	struct qp *qp;
	PROCESS_LOCKED;
	int ret = id->request ? object_usable(&id->object) : -EINVAL;

	if (ret < 0)
		return ret;
	param = read_param(id, given, true);
	if (id->pub.qp_type == IBV_QPT_UD)
		return cm_datagram_accept(id, given);
	ret = choose_qp(id, given, &qp);
	if (ret == 0)
		ret = rnic_accept(cm_use_request(id), qp->qp, &param);
	if (ret == 0) {
		take_qp(id, qp, CM_ACCEPTING);
		qp_set_state(qp, IBV_QPS_RTS);
	}
	return ret;
}

int
rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	int ret = start_accepting(to_id(id), conn_param);

	return id->qp_type == IBV_QPT_UD ? as_minus_one(ret) : cm_complete(to_id(id), ret);
}

int
rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	struct cm_id *self = to_id(id);
	PROCESS_LOCKED;

	if (!self->request || self->object.inherited)
		return as_minus_one(-EINVAL);
	return as_minus_one(rnic_reject(cm_use_request(self), private_data,
					private_data ? private_data_len : 0));
}

int
rdma_reject_ece(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
	return rdma_reject(id, private_data, private_data_len);
}

/* rnic finishes the handshake by itself, so these two have nothing left to do. */

int
rdma_establish(struct rdma_cm_id *id)
{
	return as_minus_one(id->qp ? -EINVAL : 0);
}

int
rdma_notify(struct rdma_cm_id *id __attribute__((unused)), enum ibv_event_type event)
{
	return as_minus_one(event == IBV_EVENT_COMM_EST ? 0 : -EINVAL);
}

static int
start_disconnecting(struct cm_id *id)
{
	PROCESS_LOCKED;

	if (id->object.inherited || id->state < CM_CONNECTING || id->state == CM_REQUESTED)
		return -EINVAL;
	if (id->qp) {
		rnic_disconnect(id->qp->qp);
		qp_set_state(id->qp, IBV_QPS_ERR);
	}
	/* A synchronous id may have taken its event already, and must not wait for another. */
	if (id->state == CM_CLOSED && !id->is_synchronous)
		return 0;
	id->state = CM_CLOSED;
	return cm_post((struct rdma_cm_event){&id->pub, .event = RDMA_CM_EVENT_DISCONNECTED});
}

int
rdma_disconnect(struct rdma_cm_id *id)
{
	return cm_complete(to_id(id), start_disconnecting(to_id(id)));
}

void
cm_forget_qp(struct qp *qp)
{
	if (qp->cm_id)
		qp->cm_id->qp = NULL;
	qp->cm_id = NULL;
}

/* Events show the peer's depths from our side: its responder depth bounds our initiator depth. */
static struct rdma_cm_event
describe(struct cm_id *id, enum rdma_cm_event_type type, const struct rnic_event *event)
{
	return (struct rdma_cm_event){
		.id = &id->pub,
		.event = type,
		.param.conn.private_data = event->private_data,
		.param.conn.private_data_len = AT_MOST(event->private_data_len, UINT8_MAX),
		.param.conn.responder_resources = AT_MOST(event->peer_initiator_depth, UINT8_MAX),
		.param.conn.initiator_depth = AT_MOST(event->peer_responder_depth, UINT8_MAX),
		.param.conn.retry_count = id->param.retry_count,
		.param.conn.rnr_retry_count = id->param.rnr_retry,
	};
}

static void
on_request(struct cm_id *listener, const struct rnic_event *event)
{
	struct rdma_cm_event news;
	struct rdma_cm_id *pub;
	struct early_request *early;
	struct cm_id *id;

	if (listener->state == CM_BOUND && (early = malloc(sizeof(*early)))) {
		early->event = *event;
		STAILQ_INSERT_TAIL(&listener->early_requests, early, link);
		return;
	}
	if (listener->state != CM_LISTENING ||
	    rdma_create_id(listener->pub.channel, &pub, listener->pub.context, listener->pub.ps) <
		    0) {
		rnic_reject(event->request, NULL, 0);
		return;
	}
	id = to_id(pub);
	id->request = event->request;
	id->state = CM_REQUESTED;
	cm_set_addresses(id, &event->local, &event->peer);
	news = describe(id, RDMA_CM_EVENT_CONNECT_REQUEST, event);
	news.listen_id = &listener->pub;
	if (cm_attach_device(id) == 0) {
		cm_set_route(id);
		if (cm_post(news) == 0)
			return;
	}
	rdma_destroy_id(pub);
}

void
cm_answer_early_requests(struct cm_id *id)
{
	struct early_request *early;

	while ((early = STAILQ_FIRST(&id->early_requests))) {
		STAILQ_REMOVE_HEAD(&id->early_requests, link);
		on_request(id, &early->event);
		free(early);
	}
}

static void
on_established(struct cm_id *id, const struct rnic_event *event)
{
	/* A client that made its own QP expects to finish with rdma_establish(). */
	bool responds = id->state == CM_CONNECTING && !id->pub.qp &&
			process.info.transport != RNIC_TRANSPORT_IWARP;
	struct rnic_qp_info info = {sizeof(info)};
	struct qp *qp = id->qp;

	rnic_qp_info(qp->qp, &info);
	qp->attr.max_rd_atomic = AT_MOST(info.initiator_depth, UINT8_MAX);
	qp->attr.max_dest_rd_atomic = AT_MOST(info.responder_depth, UINT8_MAX);
	qp->attr.path_mtu = mtu_code(info.path_mtu ?: process.info.mtu);
	if (qp->pub.state < IBV_QPS_RTS)
		qp_set_state(qp, IBV_QPS_RTS);
	cm_set_addresses(id, &event->local, &event->peer);
	id->state = CM_CONNECTED;
	cm_post(describe(id, responds ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED,
			 event));
}

static void
on_closed(struct cm_id *id, const struct rnic_event *event)
{
	struct rdma_cm_event news = describe(id, RDMA_CM_EVENT_DISCONNECTED, event);

	if (id->state != CM_CONNECTED) {
		news.event = event->type == RNIC_EVENT_UNREACHABLE ? RDMA_CM_EVENT_UNREACHABLE
								   : RDMA_CM_EVENT_CONNECT_ERROR;
		news.status = event->error ?: -ECONNRESET;
	}
	if (event->type == RNIC_EVENT_REJECTED) {
		news.event = RDMA_CM_EVENT_REJECTED;
		if (process.info.transport != RNIC_TRANSPORT_IWARP)
			news.status = REJECTED_BY_CONSUMER;
	}
	id->state = CM_CLOSED;
	cm_post(news);
}

void
cm_dispatch(const struct rnic_event *event)
{
	struct cm_id *id = event->qp ? ((struct qp *)event->context)->cm_id : NULL;

	if (event->type == RNIC_EVENT_CONNECT_REQUEST)
		on_request(event->context, event);
	else if (!id || id->state == CM_CLOSED || event->type == RNIC_EVENT_LAST_WQE)
		return;
	else if (id->pub.qp_type == IBV_QPT_UD)
		cm_datagram_answered(id, event);
	else if (event->type == RNIC_EVENT_ESTABLISHED)
		on_established(id, event);
	else
		on_closed(id, event);
}
