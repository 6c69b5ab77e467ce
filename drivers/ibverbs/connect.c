/* SPDX-License-Identifier: BSD-3-Clause
 * Listening, connecting, accepting and rejecting.
 */

#include "base/addr.h"
#include "cm.h"

static int
create_id(struct verbs_dev *dev, void *context, struct rdma_cm_id **id)
{
	uint8_t tos = dev->traffic_class;

	if (rdma_create_id(dev->cm, id, context, RDMA_PS_TCP) != 0)
		return verbs_fail(&dev->base, errno, "make a connection id");
	if (tos != 0)
		rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos));
	return 0;
}

static int
bind_and_listen(struct verbs_dev *dev, struct verbs_listener *listener)
{
	const struct rnic_addr *addr = &listener->base.addr;
	struct sockaddr_storage sockaddr;

	rnic_addr_to_sockaddr(addr, &sockaddr);
	/* The kernel's backlog stays at its greatest, since the library keeps the listener's. */
	if (rdma_bind_addr(listener->id, (struct sockaddr *)&sockaddr) != 0 ||
	    rdma_listen(listener->id, 0) != 0)
		return RNIC_FAIL(errno, "%s: cannot listen on %s: %m", dev->base.info.name,
				 RNIC_ADDR_TEXT(addr));
	if (!rnic_addr_is_any(addr) && !verbs_id_is_ours(dev, listener->id))
		return RNIC_FAIL(EADDRNOTAVAIL, "%s: %s is not an address of %s",
				 dev->base.info.name, RNIC_ADDR_TEXT(addr),
				 dev->context->device->name);
	listener->base.addr.port = ntohs(rdma_get_src_port(listener->id));
	return 0;
}

int
verbs_listen(struct rnic_listener *base)
{
	struct verbs_listener *listener = container_of(base, struct verbs_listener, base);
	struct verbs_dev *dev = VERBS_DEV(base->dev);
	int ret = create_id(dev, listener, &listener->id);

	if (ret < 0)
		return ret;
	ret = bind_and_listen(dev, listener);
	if (ret < 0)
		rdma_destroy_id(listener->id);
	return ret;
}

void
verbs_unlisten(struct rnic_listener *base)
{
	rdma_destroy_id(container_of(base, struct verbs_listener, base)->id);
}

static void
remember(struct verbs_conn *conn, struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	conn->qp = VERBS_QP(qp);
	conn->param = *param;
	conn->param.private_data = conn->private_data;
	if (param->private_data_len)
		memcpy(conn->private_data, param->private_data, param->private_data_len);
}

static void
attach(struct verbs_conn *conn, enum verbs_conn_state state)
{
	conn->state = state;
	conn->qp->conn = conn;
	rnic_loop_set_timer(conn->dev->base.loop, &conn->timer,
			    rnic_deadline_ms(conn->param.timeout_ms));
}

int
verbs_connect(struct rnic_qp *qp, const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	struct verbs_dev *dev = VERBS_DEV(qp->dev);
	const struct rnic_addr *own = &dev->base.info.addr;
	const bool same_family = rnic_addr_is_ipv4(own) == rnic_addr_is_ipv4(peer);
	struct sockaddr_storage from, to;
	struct verbs_conn *conn;
	struct rdma_cm_id *id;
	int ret = create_id(dev, NULL, &id);

	if (ret < 0)
		return ret;
	conn = verbs_conn_create(dev, id);
	if (!conn) {
		rdma_destroy_id(id);
		return -ENOMEM;
	}
	rnic_addr_to_sockaddr(own, &from);
	rnic_addr_to_sockaddr(peer, &to);
	if (rdma_resolve_addr(id, same_family ? (struct sockaddr *)&from : NULL,
			      (struct sockaddr *)&to, RTE_MIN(param->timeout_ms, 1U * INT32_MAX))) {
		ret = RNIC_FAIL(errno, "%s: no route to %s: %m", qp->dev->info.name,
				RNIC_ADDR_TEXT(peer));
		verbs_conn_destroy(conn);
		return ret;
	}
	remember(conn, qp, param);
	attach(conn, VERBS_CONN_RESOLVING);
	return 0;
}

static struct rdma_conn_param
offer(const struct verbs_conn *conn)
{
	const struct rnic_qp *qp = &conn->qp->base;

	return (struct rdma_conn_param){
		.private_data = conn->private_data,
		.private_data_len = conn->param.private_data_len,
		.responder_resources = qp->responder_depth,
		.initiator_depth = qp->initiator_depth,
		.flow_control = 1,
		.retry_count = conn->param.retry_count,
		.rnr_retry_count = conn->param.rnr_retry,
		.srq = qp->conf.srq != NULL,
		.qp_num = qp->num,
	};
}

int
verbs_conn_send_request(struct verbs_conn *conn)
{
	struct rdma_conn_param param = offer(conn);

	if (rdma_connect(conn->id, &param) != 0)
		return verbs_fail(&conn->dev->base, errno, "send a connection request");
	conn->state = VERBS_CONN_WAITING;
	return 0;
}

static int
agreed(struct verbs_conn *conn, enum ibv_qp_state state, struct ibv_qp_attr *attr, int *mask)
{
	*attr = (struct ibv_qp_attr){.qp_state = state};
	if (rdma_init_qp_attr(conn->id, attr, mask) != 0)
		return verbs_fail(&conn->dev->base, errno,
				  "go on with a connection whose peer left");
	return 0;
}

int
verbs_conn_start_qp(struct verbs_conn *conn)
{
	struct ibv_qp_attr init, rtr, rts;
	int mask;
	int ret = agreed(conn, IBV_QPS_INIT, &init, &mask)
			  ?: agreed(conn, IBV_QPS_RTR, &rtr, &mask)
			  ?: agreed(conn, IBV_QPS_RTS, &rts, &mask);

	if (ret < 0)
		return ret;
	rtr.pkey_index = init.pkey_index;
	return verbs_qp_to_rtr(conn->qp, &rtr, IBV_QP_PKEY_INDEX, &conn->param)
		       ?: verbs_qp_to_rts(conn->qp, rts.sq_psn, &conn->param);
}

int
verbs_accept(struct rnic_qp *qp, void *request, const struct rnic_conn_param *param)
{
	struct verbs_conn *conn = request;
	struct rdma_conn_param answer;
	int ret = 0;

	if (conn->state != VERBS_CONN_OFFERED)
		return RNIC_FAIL(ECONNRESET, "%s: %s has withdrawn its request", qp->dev->info.name,
				 RNIC_ADDR_TEXT(&conn->peer.addr));
	remember(conn, qp, param);
	answer = offer(conn);
	if (!verbs_is_iwarp(qp->dev))
		ret = verbs_conn_start_qp(conn);
	if (ret == 0 && rdma_accept(conn->id, &answer) != 0)
		ret = verbs_fail(qp->dev, errno, "accept a connection");
	conn->accepted = true;
	if (ret == 0) {
		attach(conn, VERBS_CONN_WAITING);
		return 0;
	}
	/* The QP may have left INIT, and going back would lose its receives: so it closes. */
	conn->qp->conn = conn;
	rnic_report_closed(qp, &(struct rnic_closure){RNIC_EVENT_UNREACHABLE, ret}, "%s",
			   rnic_last_error());
	verbs_conn_close(conn);
	return 0;
}

void
verbs_reject(struct rnic_dev *dev __rte_unused, void *request, const void *private_data,
	     uint32_t length)
{
	struct verbs_conn *conn = request;

	if (conn->state == VERBS_CONN_OFFERED)
		rdma_reject(conn->id, private_data, length);
	verbs_conn_destroy(conn);
}
