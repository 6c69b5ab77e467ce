/* SPDX-License-Identifier: BSD-3-Clause
 * Connecting and disconnecting a QP.
 */

#include <rte_bitops.h>

#include "base/addr.h"
#include "internal.h"

#define DEFAULT_READ_DEPTH 16U
#define MIN_PATH_MTU       256
#define MAX_TIMER_CODE     31
#define MAX_RETRIES        7
/* A driver reports by the connection's deadline; this is for a control thread that runs late. */
#define REPORT_GRACE_NS (10 * RNIC_NS_PER_S)

static uint32_t
choose(uint32_t setting, uint32_t automatic, uint32_t most)
{
	return setting == RNIC_AUTO ? RTE_MIN(automatic, most) : setting;
}

static int
check_path_mtu(const struct rnic_dev *dev, uint32_t mtu, uint32_t most)
{
	if (mtu == RNIC_AUTO || dev->info.transport == RNIC_TRANSPORT_IWARP ||
	    (rte_is_power_of_2(mtu) && mtu >= MIN_PATH_MTU && mtu <= most))
		return 0;
	return RNIC_FAIL(EINVAL, "%s: path_mtu is %u, but must be a power of two from %d to %u",
			 dev->info.name, mtu, MIN_PATH_MTU, most);
}

/* `peer` is NULL unless we answer a request. */
static int
read_param(const struct rnic_qp *qp, const struct rnic_conn_param *given,
	   const struct rnic_peer *peer, struct rnic_conn_param *param)
{
	const struct rnic_dev *dev = qp->dev;
	uint32_t initiator_most = dev->info.max_initiator_depth;
	uint32_t responder_most = dev->info.max_responder_depth;
	/* Out of band nothing is negotiated, so ask no more than a device like ours would serve. */
	uint32_t usual = RTE_MIN((uint32_t)DEFAULT_READ_DEPTH, responder_most);
	int ret;

	*param = rnic_conn_defaults();
	ret = RNIC_COPY_IN(param, given, listener_wait_ms);
	if (ret)
		return ret;
	param->initiator_depth = choose(param->initiator_depth,
					peer ? peer->responder_depth : usual, initiator_most);
	param->responder_depth = choose(param->responder_depth,
					peer ? peer->initiator_depth : usual, responder_most);
	param->send_psn = choose(param->send_psn, qp->psn, UINT32_MAX) & RNIC_FIRST_PSN_MASK;
	ret = rnic_check_private_data(dev, param->private_data, param->private_data_len)
		      ?: rnic_check_range(dev, "initiator_depth", param->initiator_depth, 0, initiator_most)
		      ?: rnic_check_range(dev, "responder_depth", param->responder_depth, 0, responder_most)
		      ?: rnic_check_range(dev, "timeout_ms", param->timeout_ms, 1, UINT32_MAX)
		      ?: rnic_check_range(dev, "ack_timeout", param->ack_timeout, 0, MAX_TIMER_CODE)
		      ?: rnic_check_range(dev, "rnr_timer", param->rnr_timer, 0, MAX_TIMER_CODE)
		      ?: rnic_check_range(dev, "retry_count", param->retry_count, 0, MAX_RETRIES)
		      ?: rnic_check_range(dev, "rnr_retry", param->rnr_retry, 0, MAX_RETRIES)
		      ?: check_path_mtu(dev, param->path_mtu, dev->info.mtu);
	if (peer)
		param->initiator_depth = RTE_MIN(param->initiator_depth, peer->responder_depth);
	if (qp->conf.type != RNIC_QP_RC)
		param->initiator_depth = param->responder_depth = 0;
	return ret;
}

static int
check_rc(const struct rnic_qp *qp)
{
	if (qp->conf.type == RNIC_QP_RC)
		return 0;
	return RNIC_FAIL(
		EINVAL,
		"%s: only an RC QP connects by address; see rnic_connect_endpoint() for UC "
		"and rnic_ah_create() for UD",
		qp->dev->info.name);
}

/* With `dev->lock`. `known` holds the addresses that the QP's events show until more is known. */
static int
begin(struct rnic_qp *qp, const struct rnic_conn_param *param, const struct rnic_peer *known)
{
	const struct rnic_dev_info *info = &qp->dev->info;
	int ret = rnic_check_alive(qp->dev) ?: rnic_qp_begin_connecting(qp, param->timeout_ms);

	if (ret)
		return ret;
	pthread_mutex_lock(&qp->dev->events.lock);
	qp->history->peer = *known;
	qp->history->peer.private_data_len = 0;
	pthread_mutex_unlock(&qp->dev->events.lock);
	qp->psn = param->send_psn;
	qp->initiator_depth = param->initiator_depth;
	qp->responder_depth = param->responder_depth;
	if (info->transport != RNIC_TRANSPORT_IWARP)
		qp->path_mtu = choose(param->path_mtu, info->mtu, info->mtu);
	return 0;
}

/* Takes the result of the driver's operation. */
static int
finish(struct rnic_qp *qp, int ret)
{
	if (ret < 0)
		rnic_qp_cancel_connecting(qp);
	return ret;
}

int
rnic_connect(struct rnic_qp *qp, const char *address, const struct rnic_conn_param *param)
{
	struct rnic_dev *dev = qp->dev;
	struct rnic_peer known = {.local = dev->info.addr};
	struct rnic_conn_param own;
	int ret = rnic_check_cap(dev, RNIC_CAP_CONNECT)
			  ?: check_rc(qp)
			  ?: read_param(qp, param, NULL, &own)
			  ?: rnic_read_address(dev, address, &known.addr);

	if (ret)
		return ret;
	if (known.addr.port == 0)
		return RNIC_FAIL(EINVAL, "%s: \"%s\" has no port; write it as in 192.0.2.1:7000",
				 dev->info.name, address);
	if (rnic_addr_is_any(&known.addr))
		memcpy(known.addr.ip, dev->info.addr.ip, sizeof(known.addr.ip));
	rnic_dev_lock(dev);
	ret = begin(qp, &own, &known) ?: finish(qp, dev->ops->connect(qp, &known.addr, &own));
	rnic_dev_unlock(dev);
	return ret;
}

int
rnic_accept(struct rnic_request *request, struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	struct rnic_dev *dev = request->dev;
	struct rnic_conn_param own;
	int ret;

	if (qp->dev == dev)
		ret = check_rc(qp) ?: read_param(qp, param, &request->peer, &own);
	else
		ret = RNIC_FAIL(EINVAL, "a request to %s cannot be accepted with a QP of %s",
				dev->info.name, qp->dev->info.name);
	rnic_dev_lock(dev);
	if (ret == 0)
		ret = begin(qp, &own, &request->peer)
			      ?: finish(qp, dev->ops->accept(qp, request->conn, &own));
	if (ret == 0)
		rnic_request_release(request);
	else
		rnic_request_reject(request, NULL, 0);
	rnic_dev_unlock(dev);
	return ret;
}

static int
start_receiving(struct rnic_qp *qp, const struct rnic_endpoint *peer,
		const struct rnic_conn_param *param)
{
	struct rnic_peer known = {.local = qp->dev->info.addr};
	int ret;

	memcpy(known.addr.ip, peer->gid, sizeof(known.addr.ip));
	ret = begin(qp, param, &known);
	if (ret)
		return ret;
	if (peer->mtu)
		qp->path_mtu = RTE_MIN(qp->path_mtu, peer->mtu);
	ret = finish(qp, qp->dev->ops->connect_endpoint(qp, peer, param));
	qp->history->receive_only = ret == 0;
	return ret;
}

int
rnic_qp_start_receiving(struct rnic_qp *qp, const struct rnic_endpoint *given_peer,
			const struct rnic_conn_param *param)
{
	struct rnic_endpoint peer = *given_peer;
	struct rnic_dev *dev = qp->dev;
	struct rnic_conn_param own;
	int ret;

	if (qp->conf.type == RNIC_QP_UD)
		return RNIC_FAIL(EINVAL, "%s: a UD QP does not connect; see rnic_ah_create()",
				 dev->info.name);
	peer.psn &= RNIC_FIRST_PSN_MASK;
	ret = rnic_check_cap(dev, RNIC_CAP_CONNECT_ENDPOINT) ?: read_param(qp, param, NULL, &own);
	if (ret == 0 && peer.mtu)
		ret = check_path_mtu(dev, peer.mtu, UINT16_MAX)
			      ?: check_path_mtu(dev, own.path_mtu, peer.mtu);
	if (ret)
		return ret;
	rnic_dev_lock(dev);
	ret = start_receiving(qp, &peer, &own);
	rnic_dev_unlock(dev);
	return ret;
}

static int
start_sending(struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	const struct rnic_dev *dev = qp->dev;
	int ret;

	if (!qp->history->receive_only || qp->history->closing ||
	    rnic_qp_state(qp) != RNIC_QP_CONNECTING)
		return RNIC_FAIL(EINVAL,
				 "%s: QP %u is %s, and not just after rnic_qp_start_receiving()",
				 dev->info.name, qp->num, rnic_qp_state_name(rnic_qp_state(qp)));
	qp->psn = param->send_psn;
	qp->initiator_depth = param->initiator_depth;
	ret = dev->ops->start_sending ? dev->ops->start_sending(qp, param) : 0;
	if (ret == 0)
		rnic_report_established(qp, NULL);
	return ret;
}

int
rnic_qp_start_sending(struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	struct rnic_conn_param own;
	int ret = read_param(qp, param, NULL, &own);

	if (ret)
		return ret;
	rnic_dev_lock(qp->dev);
	ret = start_sending(qp, &own);
	rnic_dev_unlock(qp->dev);
	return ret;
}

int
rnic_connect_endpoint(struct rnic_qp *qp, const struct rnic_endpoint *peer,
		      const struct rnic_conn_param *param)
{
	return rnic_qp_start_receiving(qp, peer, param) ?: rnic_qp_start_sending(qp, param);
}

int
rnic_wait_connected(struct rnic_qp *qp, struct rnic_event *event)
{
	struct rnic_qp_history *history = qp->history;
	struct rnic_event own, *taken = event ?: &own;
	struct rnic_dev *dev = qp->dev;
	enum rnic_qp_state state;
	bool established;

	pthread_mutex_lock(&dev->events.lock);
	while (qp->state == RNIC_QP_CONNECTING &&
	       rnic_cond_wait(&dev->events.posted, &dev->events.lock,
			      history->connect_deadline + REPORT_GRACE_NS))
		;
	state = qp->state;
	established = history->was_established;
	if (established || state == RNIC_QP_CLOSED)
		rnic_event_take(dev, established ? &history->established : &history->closed, taken);
	pthread_mutex_unlock(&dev->events.lock);
	if (established)
		return 0;
	if (state == RNIC_QP_CLOSED)
		return RNIC_FAIL(taken->error ? -taken->error : ECONNABORTED,
				 "%s: no connection with %s: %s", dev->info.name,
				 RNIC_ADDR_TEXT(&taken->peer), taken->reason);
	if (state == RNIC_QP_CONNECTING)
		return RNIC_FAIL(ETIMEDOUT, "%s: QP %u is still connecting after its timeout",
				 dev->info.name, qp->num);
	return RNIC_FAIL(ENOTCONN, "%s: QP %u was not given to rnic_connect() or rnic_accept()",
			 dev->info.name, qp->num);
}

int
rnic_disconnect(struct rnic_qp *qp)
{
	rnic_dev_lock(qp->dev);
	rnic_qp_begin_closing(qp);
	rnic_dev_unlock(qp->dev);
	return 0;
}
