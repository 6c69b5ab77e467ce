/* SPDX-License-Identifier: BSD-3-Clause
 * Verbs' QP state machine, on rnic's.
 */

#include "preload.h"

#define PSN_MASK        0xffffff
#define PATIENT_TIMEOUT 20 /* 4.3 s for each try */
#define UNSUPPORTED     (IBV_QP_ALT_PATH | IBV_QP_CAP | IBV_QP_RATE_LIMIT)
#define FIELD(bit, member)                                          \
	{                                                           \
		IBV_QP_##bit, offsetof(struct ibv_qp_attr, member), \
			sizeof(((struct ibv_qp_attr *)0)->member)   \
	}

static const struct {
	int bit;
	size_t offset, size;
} fields[] = {
	FIELD(ACCESS_FLAGS, qp_access_flags),
	FIELD(PKEY_INDEX, pkey_index),
	FIELD(PORT, port_num),
	FIELD(QKEY, qkey),
	FIELD(AV, ah_attr),
	FIELD(PATH_MTU, path_mtu),
	FIELD(TIMEOUT, timeout),
	FIELD(RETRY_CNT, retry_cnt),
	FIELD(RNR_RETRY, rnr_retry),
	FIELD(RQ_PSN, rq_psn),
	FIELD(MAX_QP_RD_ATOMIC, max_rd_atomic),
	FIELD(MIN_RNR_TIMER, min_rnr_timer),
	FIELD(SQ_PSN, sq_psn),
	FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	FIELD(DEST_QPN, dest_qp_num),
};

static struct ibv_qp_attr
merge(struct ibv_qp_attr merged, const struct ibv_qp_attr *attr, int mask)
{
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		if (mask & fields[i].bit)
			memcpy((char *)&merged + fields[i].offset,
			       (const char *)attr + fields[i].offset, fields[i].size);
	merged.rq_psn &= PSN_MASK;
	merged.sq_psn &= PSN_MASK;
	return merged;
}

/* What the step up to `state` must name (InfiniBand 11.2.5.2). */
static int
required(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool is_ud = type == IBV_QPT_UD, is_rc = type == IBV_QPT_RC;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR)
		return (is_ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (is_rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN | (is_rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						IBV_QP_MAX_QP_RD_ATOMIC
				      : 0);
}

static int
check_step(const struct qp *qp, enum ibv_qp_state to, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state from = qp->pub.state;
	int needed = required(qp->pub.qp_type, to);

	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return 0;
	if (mask & UNSUPPORTED || to == IBV_QPS_SQD)
		return -EOPNOTSUPP;
	if (to > IBV_QPS_RTS || (mask & IBV_QP_PORT && attr->port_num != PORT_NUM) ||
	    attr->pkey_index != 0)
		return -EINVAL;
	/* The connection may have got ahead of the program's own steps. */
	if (attr->dest_qp_num == CONNECTED_BY_CM || (to == from && to != IBV_QPS_RTR))
		return 0;
	return to == from + 1 && (mask & needed) == needed ? 0 : -EINVAL;
}

/*
 * Programs set timeouts for a card, which answers whether or not its process runs. On shared memory
 * the process answers, and on a busy machine that can take far longer.
 */
struct rnic_conn_param
qp_adapt_param(struct rnic_conn_param param)
{
	if (process.info.transport == RNIC_TRANSPORT_SHM && param.ack_timeout != 0 &&
	    param.ack_timeout < PATIENT_TIMEOUT)
		param.ack_timeout = PATIENT_TIMEOUT;
	return param;
}

static int
start_receiving(struct qp *qp, const struct ibv_qp_attr *attr)
{
	struct rnic_conn_param param = rnic_conn_defaults();
	struct rnic_endpoint peer;
	int ret = endpoint_from_ah_attr(&attr->ah_attr, &peer);

	if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096)
		return -EINVAL;
	peer.qp_num = attr->dest_qp_num;
	peer.psn = attr->rq_psn;
	param.path_mtu = 128U << attr->path_mtu;
	param.rnr_timer = attr->min_rnr_timer;
	/* Cards round a depth of 0 up to 1, and programs rely on that. */
	param.responder_depth = attr->max_dest_rd_atomic ?: 1;
	if (!(attr->qp_access_flags & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)))
		param.responder_depth = 0;
	return ret ?: rnic_qp_start_receiving(qp->qp, &peer, &param);
}

static int
start_sending(struct qp *qp, const struct ibv_qp_attr *attr)
{
	struct rnic_conn_param param = rnic_conn_defaults();

	param.send_psn = attr->sq_psn;
	param.initiator_depth = attr->max_rd_atomic ?: 1;
	param.ack_timeout = attr->timeout;
	param.retry_count = attr->retry_cnt;
	param.rnr_retry = attr->rnr_retry;
	param = qp_adapt_param(param);
	return rnic_qp_start_sending(qp->qp, &param);
}

static int
reset(struct qp *qp)
{
	int ret;

	if (qp->pub.state == IBV_QPS_RESET)
		return 0;
	if (!(process.info.caps & RNIC_CAP_QP_RESET))
		return -EOPNOTSUPP;
	qp_forget_work(qp);
	ret = rnic_qp_reset(qp->qp);
	if (ret < 0)
		object_inherit(&qp->object);
	return ret;
}

static int
step(struct qp *qp, enum ibv_qp_state to, const struct ibv_qp_attr *attr, int mask)
{
	if (to == IBV_QPS_RESET)
		return reset(qp);
	if (to == IBV_QPS_ERR)
		return rnic_qp_drain(qp->qp);
	if (qp->pub.qp_type == IBV_QPT_UD)
		return mask & IBV_QP_QKEY ? rnic_qp_set_qkey(qp->qp, attr->qkey) : 0;
	if (to <= qp->pub.state || to == IBV_QPS_INIT || attr->dest_qp_num == CONNECTED_BY_CM)
		return 0;
	return to == IBV_QPS_RTR ? start_receiving(qp, attr) : start_sending(qp, attr);
}

int
ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct qp *self = (struct qp *)qp;
	PROCESS_LOCKED;
	enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->state;
	struct ibv_qp_attr merged = merge(self->attr, attr, mask);
	int ret = object_usable(&self->object) ?: check_step(self, to, &merged, mask);
	struct owner *owner;

	if (ret < 0)
		return as_errno(ret);
	owner = owner_lock(self->owner);
	ret = step(self, to, &merged, mask);
	if (ret == 0 && to == IBV_QPS_RESET) {
		self->attr = (struct ibv_qp_attr){.cap = self->attr.cap};
		qp_set_state(self, to);
	} else if (ret == 0) {
		self->attr = merged;
		qp_set_state(self, to > qp->state ? to : qp->state);
	}
	owner_unlock(owner);
	return as_errno(ret);
}
