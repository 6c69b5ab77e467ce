/* SPDX-License-Identifier: BSD-3-Clause
 * The queues that rdma_cm makes for an id.
 */

#include <rdma/rdma_verbs.h>

#include "cm.h"

#define ALL_RIGHTS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* The values for RC only have to pass ibv_modify_qp(): the connection brings its own. */
int
rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *qp_attr, int *qp_attr_mask)
{
	bool is_ud = id->qp_type == IBV_QPT_UD;
	PROCESS_LOCKED;

	*qp_attr = (struct ibv_qp_attr){
		.qp_state = qp_attr->qp_state,
		.path_mtu = mtu_code(process.info.mtu),
		.qkey = RDMA_UDP_QKEY,
		.dest_qp_num = CONNECTED_BY_CM,
		.qp_access_flags = ALL_RIGHTS,
		.port_num = PORT_NUM,
		.timeout = to_id(id)->param.ack_timeout,
	};
	ah_attr_from_endpoint(&process.endpoint, &qp_attr->ah_attr);
	*qp_attr_mask = IBV_QP_STATE;
	switch (qp_attr->qp_state) {
	case IBV_QPS_INIT:
		*qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				 (is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
		return 0;
	case IBV_QPS_RTR:
		*qp_attr_mask |= is_ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN;
		return 0;
	case IBV_QPS_RTS:
		*qp_attr_mask |= is_ud ? IBV_QP_SQ_PSN : IBV_QP_TIMEOUT;
		return 0;
	default:
		return as_minus_one(-EINVAL);
	}
}

static void
destroy_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
	if (*cq)
		ibv_destroy_cq(*cq);
	if (*channel)
		ibv_destroy_comp_channel(*channel);
	*cq = NULL;
	*channel = NULL;
}

/* Where the program names no CQ, the id gets one of its own, with a channel. */
static bool
supply_cq(struct rdma_cm_id *id, struct ibv_cq **wanted, uint32_t depth, struct ibv_cq **cq,
	  struct ibv_comp_channel **channel)
{
	if (!*wanted && !*cq && (*channel = ibv_create_comp_channel(id->verbs)))
		*cq = ibv_create_cq(id->verbs, depth ? (int)depth : 1, id, *channel, 0);
	*wanted = *wanted ?: *cq;
	return *wanted != NULL;
}

/* Ready for receives; a datagram QP for sends too. */
static bool
make_ready(struct rdma_cm_id *id)
{
	enum ibv_qp_state last = id->qp_type == IBV_QPT_UD ? IBV_QPS_RTS : IBV_QPS_INIT;
	struct ibv_qp_attr attr;
	int mask;

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++) {
		attr.qp_state = state;
		if (rdma_init_qp_attr(id, &attr, &mask) || ibv_modify_qp(id->qp, &attr, mask))
			return false;
	}
	return true;
}

int
rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int error;

	if (id->qp || !id->verbs)
		return as_minus_one(-EINVAL);
	if (attr->qp_type != id->qp_type)
		return as_minus_one(-EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	attr->srq = attr->srq ?: id->srq;
	if (supply_cq(id, &attr->send_cq, attr->cap.max_send_wr, &id->send_cq,
		      &id->send_cq_channel) &&
	    supply_cq(id, &attr->recv_cq, attr->cap.max_recv_wr, &id->recv_cq,
		      &id->recv_cq_channel) &&
	    (id->qp = qp_create_ex(id->verbs, attr)) && make_ready(id)) {
		id->pd = attr->pd;
		return 0;
	}
	error = errno;
	rdma_destroy_qp(id);
	return as_minus_one(-error);
}

int
rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};
	int ret;

	/* The extended attributes start with the plain ones. */
	memcpy(&attr, qp_init_attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	ret = rdma_create_qp_ex(id, &attr);
	if (ret == 0)
		memcpy(qp_init_attr, &attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return ret;
}

void
rdma_destroy_qp(struct rdma_cm_id *id)
{
	if (id->qp)
		ibv_destroy_qp(id->qp);
	id->qp = NULL;
	destroy_cq(&id->send_cq, &id->send_cq_channel);
	destroy_cq(&id->recv_cq, &id->recv_cq_channel);
}

int
rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	if (id->srq || !id->verbs)
		return as_minus_one(-EINVAL);
	id->srq = ibv_create_srq(pd ?: id->pd, attr);
	return id->srq ? 0 : -1;
}

int
rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
		return as_minus_one(-EOPNOTSUPP);
	return rdma_create_srq(id, attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL,
			       (struct ibv_srq_init_attr *)attr);
}

void
rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (id->srq)
		ibv_destroy_srq(id->srq);
	id->srq = NULL;
}
