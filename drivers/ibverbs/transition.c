/* SPDX-License-Identifier: BSD-3-Clause
 * Takes a QP through INIT, RTR and RTS. On iWARP the kernel does the last two.
 */

#include <rte_bitops.h>

#include "verbs.h"

#define FETCH_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

static int
modify(struct verbs_qp *qp, struct ibv_qp_attr *attr, int mask, const char *what)
{
	int error = ibv_modify_qp(qp->qp, attr, mask);

	return error ? verbs_fail(qp->base.dev, error, what) : 0;
}

static unsigned int
remote_access(const struct rnic_qp *qp, bool serves_fetches)
{
	unsigned int access = IBV_ACCESS_REMOTE_WRITE;

	if (serves_fetches && qp->conf.type == RNIC_QP_RC)
		access |= qp->dev->info.caps & RNIC_CAP_ATOMIC ? FETCH_ACCESS
							       : IBV_ACCESS_REMOTE_READ;
	return access;
}

int
verbs_qp_prepare(struct verbs_qp *qp)
{
	const bool datagrams = qp->base.conf.type == RNIC_QP_UD;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.qkey = qp->base.conf.qkey,
		.sq_psn = qp->base.psn,
		.qp_access_flags = remote_access(&qp->base, true),
		.port_num = VERBS_DEV(qp->base.dev)->port,
	};
	int mask = IBV_QP_STATE | IBV_QP_PORT | (datagrams ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS) |
		   (verbs_is_iwarp(qp->base.dev) ? 0 : IBV_QP_PKEY_INDEX);
	int ret = modify(qp, &attr, mask, "initialise a QP");

	if (ret < 0 || !datagrams)
		return ret;
	attr.qp_state = IBV_QPS_RTR;
	ret = modify(qp, &attr, IBV_QP_STATE, "make a UD QP receive");
	attr.qp_state = IBV_QPS_RTS;
	return ret ?: modify(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN, "make a UD QP send");
}

int
verbs_qp_to_rtr(struct verbs_qp *qp, struct ibv_qp_attr *attr, int mask,
		const struct rnic_conn_param *param)
{
	attr->qp_state = IBV_QPS_RTR;
	attr->qp_access_flags = remote_access(&qp->base, qp->base.responder_depth > 0);
	attr->max_dest_rd_atomic = qp->base.responder_depth;
	attr->min_rnr_timer = param->rnr_timer;
	mask |= IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		IBV_QP_RQ_PSN;
	if (qp->base.conf.type == RNIC_QP_RC)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	qp->base.path_mtu = verbs_mtu_bytes(attr->path_mtu);
	return modify(qp, attr, mask, "find a path to the peer");
}

int
verbs_qp_to_rts(struct verbs_qp *qp, uint32_t psn, const struct rnic_conn_param *param)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = psn,
		.max_rd_atomic = qp->base.initiator_depth,
		.timeout = param->ack_timeout,
		.retry_cnt = param->retry_count,
		.rnr_retry = param->rnr_retry,
	};
	int mask = IBV_QP_STATE | IBV_QP_SQ_PSN;

	if (qp->base.conf.type == RNIC_QP_RC)
		mask |= IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY;
	return modify(qp, &attr, mask, "make a QP send");
}

void
verbs_qp_endpoint(struct rnic_qp *base, struct rnic_endpoint *endpoint)
{
	const struct verbs_dev *dev = VERBS_DEV(base->dev);

	memcpy(endpoint->gid, dev->gid.raw, sizeof(endpoint->gid));
	endpoint->lid = dev->lid;
}

int
verbs_connect_endpoint(struct rnic_qp *base, const struct rnic_endpoint *peer,
		       const struct rnic_conn_param *param)
{
	struct ibv_qp_attr attr = {
		.path_mtu = rte_log2_u32(base->path_mtu / verbs_mtu_bytes(0)),
		.rq_psn = peer->psn,
		.dest_qp_num = peer->qp_num,
		.ah_attr = verbs_path_to(VERBS_DEV(base->dev), peer),
	};

	return verbs_qp_to_rtr(VERBS_QP(base), &attr, 0, param);
}

int
verbs_start_sending(struct rnic_qp *base, const struct rnic_conn_param *param)
{
	return verbs_qp_to_rts(VERBS_QP(base), base->psn, param);
}

int
verbs_qp_set_qkey(struct rnic_qp *base, uint32_t qkey)
{
	/* irdma tells its card of a change only if a state comes with it. */
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTS, .qkey = qkey};

	return modify(VERBS_QP(base), &attr, IBV_QP_STATE | IBV_QP_QKEY, "change a Q_Key");
}
