/* SPDX-License-Identifier: BSD-3-Clause
 * A RoCE device's connections, by the connection manager or out of band.
 */

#include "roce.h"

/* Held. */
static int
start_receiving(struct roce_qp *qp, const struct rnic_ib_agreement *agreed)
{
	struct roce_cq *home = roce_cq(qp->soft.home);
	struct rnic_qp *handle = &qp->soft.qp;

	if (qp->soft.eng.state != ENG_QP_IDLE)
		return RNIC_FAIL(ECONNABORTED, "%s: QP %u was closed while it connected",
				 handle->dev->info.name, handle->num);
	handle->path_mtu = agreed->mtu;
	qp->soft.eng.responder_depth = handle->responder_depth;
	roce_tx_use_path(home->dev, &agreed->path);
	return eng_roce_start(&qp->link, &qp->soft.eng,
			      &(struct eng_roce_conf){&home->port, agreed->path,
						      agreed->peer_qp_num, agreed->recv_psn,
						      agreed->mtu, agreed->rnr_timer});
}

static int
start_agreed(struct rnic_qp *handle, const struct rnic_ib_agreement *agreed)
{
	struct roce_qp *qp = roce_qp(handle);
	int ret;

	soft_hold(qp->soft.home);
	ret = start_receiving(qp, agreed);
	if (ret == 0) {
		qp->managed = true;
		handle->initiator_depth = agreed->initiator_depth;
		soft_qp_agree(&qp->soft);
		eng_roce_start_sending(&qp->link, &(struct eng_roce_sending){
							  agreed->send_psn, agreed->ack_timeout,
							  agreed->retry_count, agreed->rnr_retry});
		qp->unconfirmed = qp->accepted;
	}
	soft_release(qp->soft.home);
	return ret;
}

static void
connection_ended(struct rnic_qp *handle, const struct rnic_closure *why, const char *reason)
{
	struct soft_qp *qp = soft_qp(handle);

	soft_hold(qp->home);
	/* What the peer sent before it closed still counts. */
	roce_catch_up(roce_cq(qp->home));
	soft_qp_close(qp, why, "%s", reason);
	soft_release(qp->home);
}

const struct rnic_ibcm_ops roce_cm_ops = {
	.send = roce_send_mad,
	.request = rnic_report_request,
	.start = start_agreed,
	.established = rnic_report_established,
	.closed = connection_ended,
};

int
roce_listen(struct rnic_listener *listener)
{
	return rnic_ibcm_listen(roce_dev(listener->dev)->cm, listener);
}

void
roce_unlisten(struct rnic_listener *listener)
{
	rnic_ibcm_unlisten(roce_dev(listener->dev)->cm, listener);
}

int
roce_connect(struct rnic_qp *qp, const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	roce_qp(qp)->accepted = false;
	return rnic_ibcm_connect(roce_dev(qp->dev)->cm, qp, &roce_qp(qp)->conn, peer, param);
}

int
roce_accept(struct rnic_qp *qp, void *conn, const struct rnic_conn_param *param)
{
	roce_qp(qp)->accepted = true;
	return rnic_ibcm_accept(conn, qp, &roce_qp(qp)->conn, param);
}

void
roce_reject(struct rnic_dev *dev __rte_unused, void *conn, const void *private_data,
	    uint32_t length)
{
	rnic_ibcm_reject(conn, private_data, length);
}

int
roce_connect_endpoint(struct rnic_qp *handle, const struct rnic_endpoint *peer,
		      const struct rnic_conn_param *param)
{
	const struct roce_dev *dev = roce_dev(handle->dev);
	struct roce_qp *qp = roce_qp(handle);
	struct rnic_ib_agreement agreed;
	int ret = rnic_roce_agree_out_of_band(handle, dev->neigh, &dev->path, peer, param, &agreed);

	if (ret < 0)
		return ret;
	soft_hold(qp->soft.home);
	ret = start_receiving(qp, &agreed);
	soft_release(qp->soft.home);
	return ret;
}

int
roce_start_sending(struct rnic_qp *handle, const struct rnic_conn_param *param)
{
	struct roce_qp *qp = roce_qp(handle);

	soft_hold(qp->soft.home);
	soft_qp_agree(&qp->soft);
	eng_roce_start_sending(&qp->link,
			       &(struct eng_roce_sending){handle->psn, param->ack_timeout,
							  param->retry_count, param->rnr_retry});
	soft_release(qp->soft.home);
	return 0;
}

/* This may be the owner, who must not take `dev->lock`, so the control thread tells the peer. */
void
roce_qp_closed(struct soft_qp *soft)
{
	struct roce_dev *dev = roce_dev(soft->qp.dev);
	struct roce_qp *qp = roce_qp(&soft->qp);

	if (!qp->managed)
		return;
	pthread_mutex_lock(&dev->closed_lock);
	qp->listed = true;
	LIST_INSERT_HEAD(&dev->closed, qp, closed);
	pthread_mutex_unlock(&dev->closed_lock);
	roce_control_alert(dev);
}

void
roce_qp_disconnect(struct soft_qp *soft)
{
	struct roce_dev *dev = roce_dev(soft->qp.dev);
	struct roce_qp *qp = roce_qp(&soft->qp);

	pthread_mutex_lock(&dev->closed_lock);
	if (qp->listed)
		LIST_REMOVE(qp, closed);
	qp->listed = false;
	pthread_mutex_unlock(&dev->closed_lock);
	rnic_ibcm_disconnect(qp->conn);
}

void
roce_tell_peers(struct roce_dev *dev)
{
	for (;;) {
		struct roce_qp *qp;

		pthread_mutex_lock(&dev->closed_lock);
		qp = LIST_FIRST(&dev->closed);
		pthread_mutex_unlock(&dev->closed_lock);
		if (!qp)
			return;
		roce_qp_disconnect(&qp->soft);
	}
}
