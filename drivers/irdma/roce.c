/* SPDX-License-Identifier: BSD-3-Clause
 * A RoCE card's operations: its connections, by the connection manager or out of band.
 */

#include "roce.h"

#include "base/addr.h"

static int
start_agreed(struct rnic_qp *qp, const struct rnic_ib_agreement *agreed)
{
	qp->initiator_depth = agreed->initiator_depth;
	return irdma_roce_start_receiving(qp, agreed) ?: irdma_roce_start_sending(qp);
}

static void
connection_ended(struct rnic_qp *qp, const struct rnic_closure *why, const char *reason)
{
	rnic_report_closed(qp, why, "%s", reason);
	irdma_qp_abort(&irdma_qp(qp)->path.hw);
}

static const struct rnic_ibcm_ops cm_ops = {
	.send = irdma_send_mad,
	.request = rnic_report_request,
	.start = start_agreed,
	.established = rnic_report_established,
	.closed = connection_ended,
};

static int
start_listening(struct rnic_listener *listener)
{
	return rnic_ibcm_listen(irdma_roce(listener->dev)->cm, listener);
}

static void
stop_listening(struct rnic_listener *listener)
{
	rnic_ibcm_unlisten(irdma_roce(listener->dev)->cm, listener);
}

static int
connect_qp(struct rnic_qp *qp, const struct rnic_addr *peer, const struct rnic_conn_param *param)
{
	return rnic_ibcm_connect(irdma_roce(qp->dev)->cm, qp, &irdma_roce_qp(qp)->conn, peer,
				 param);
}

static int
accept_request(struct rnic_qp *qp, void *conn, const struct rnic_conn_param *param)
{
	return rnic_ibcm_accept(conn, qp, &irdma_roce_qp(qp)->conn, param);
}

static void
reject_request(struct rnic_dev *dev __rte_unused, void *conn, const void *data, uint32_t length)
{
	rnic_ibcm_reject(conn, data, length);
}

static void
give_endpoint(struct rnic_qp *qp, struct rnic_endpoint *endpoint)
{
	memcpy(endpoint->gid, qp->dev->info.addr.ip, sizeof(endpoint->gid));
}

static int
connect_endpoint(struct rnic_qp *qp, const struct rnic_endpoint *peer,
		 const struct rnic_conn_param *param)
{
	const struct irdma_roce *roce = irdma_roce(qp->dev);
	struct rnic_ib_agreement agreed;

	return rnic_roce_agree_out_of_band(qp, roce->card.neigh, &roce->path, peer, param, &agreed)
		       ?: irdma_roce_start_receiving(qp, &agreed);
}

static int
start_sending(struct rnic_qp *qp, const struct rnic_conn_param *param)
{
	struct rnic_ib_agreement *agreed = &irdma_roce_qp(qp)->agreed;

	agreed->send_psn = qp->psn;
	agreed->initiator_depth = qp->initiator_depth;
	agreed->retry_count = param->retry_count;
	agreed->rnr_retry = param->rnr_retry;
	return irdma_roce_start_sending(qp);
}

static int
create_ah(struct rnic_ah *base)
{
	struct irdma_roce_ah *ah = container_of(base, struct irdma_roce_ah, address.ah);
	struct rnic_dev *dev = base->pd->dev;
	struct irdma_roce *roce = irdma_roce(dev);

	ah->path = roce->path;
	return rnic_roce_find_path(dev, roce->card.neigh, base->peer.gid, &ah->path)
		       ?: irdma_ah_open(roce, ah);
}

static void
destroy_ah(struct rnic_ah *ah)
{
	irdma_ah_close(irdma_roce(ah->pd->dev), container_of(ah, struct irdma_roce_ah, address.ah));
}

static void
close_device(struct rnic_dev *dev)
{
	rnic_ibcm_linger(irdma_roce(dev)->cm, dev);
	irdma_tear_down(irdma_card(dev));
}

static void
list_counters(struct rnic_dev *dev, struct rnic_counter_list *list)
{
	const struct irdma_roce *roce = irdma_roce(dev);

	irdma_list_counters(dev, list);
	rnic_counter_add(list, "mads_sent", roce->mads_sent);
	rnic_counter_add(list, "mads_received", roce->mads_received);
	rnic_counter_add(list, "mads_dropped", roce->mads_dropped);
}

/* A success means that the peer has acknowledged, so there is nothing to wait for. */
static void
disconnect_qp(struct rnic_qp *qp)
{
	/* A failure that came first is the better reason. */
	irdma_take_async_events(irdma_card(qp->dev));
	connection_ended(qp, &(struct rnic_closure){RNIC_EVENT_DISCONNECTED},
			 "this end disconnected");
}

static int
drain_qp(struct rnic_qp *qp, uint64_t deadline __rte_unused)
{
	irdma_qp_abort(&irdma_qp(qp)->path.hw);
	return 0;
}

static const struct rnic_dev_ops ops = {
	IRDMA_COMMON_OPS,
	.qp_size = sizeof(struct irdma_roce_qp),
	.ah_size = sizeof(struct irdma_roce_ah),
	.close = close_device,
	.dev_counters = list_counters,
	.qp_disconnect = disconnect_qp,
	.qp_drain = drain_qp,
	.listen = start_listening,
	.unlisten = stop_listening,
	.connect = connect_qp,
	.accept = accept_request,
	.reject = reject_request,
	.qp_endpoint = give_endpoint,
	.connect_endpoint = connect_endpoint,
	.start_sending = start_sending,
	.qp_set_qkey = irdma_roce_set_qkey,
	.ah_create = create_ah,
	.ah_destroy = destroy_ah,
};

static void
describe(struct irdma_roce *roce)
{
	struct irdma_card *card = &roce->card;
	struct rnic_dev_info *info = &card->hw.dev.info;
	bool ipv4 = rnic_addr_is_ipv4(&card->net.ip);

	irdma_describe(card);
	info->max_cqs -= RTE_DIM(roce->gsi.cq);
	info->transport = RNIC_TRANSPORT_ROCE;
	info->caps |= RNIC_CAP_UD | RNIC_CAP_CONNECT | RNIC_CAP_CONNECT_ENDPOINT |
		      RNIC_CAP_RNR_RETRY | (ipv4 ? 0 : RNIC_CAP_IPV6);
	info->mtu = rnic_roce_path_mtu(card->net.mtu, ipv4);
	info->max_private_data = RNIC_IBCM_REQ_PRIVATE;
}

static int
start(struct irdma_card *card)
{
	struct irdma_roce *roce = irdma_roce(&card->hw.dev);
	uint32_t ahs = card->objects[IRDMA_HMC_IW_FSIAV];
	struct rnic_ibcm_conf cm = {&cm_ops, roce, {card->hw.dev.loop}, card->neigh};

	if (ahs <= 1)
		return IRDMA_FAIL(card, EIO, "the card grants no room for address handles");
	describe(roce);
	cm.path = roce->path = rnic_roce_own_path(&card->net, card->hw.dev.info.mac);
	cm.mtu = card->hw.dev.info.mtu;
	return rnic_ids_init(&roce->ah_ids, 1, ahs - 1) ?: rnic_ibcm_create(&cm, &roce->cm) ?: irdma_gsi_start(roce);
}

static void
stop(struct irdma_card *card)
{
	struct irdma_roce *roce = irdma_roce(&card->hw.dev);

	rnic_ibcm_destroy(roce->cm);
	irdma_gsi_stop(roce);
	rnic_ids_fini(&roce->ah_ids);
}

/* Every event that gets here is an error. */
static void
take_event(struct irdma_qp *qp, const struct irdma_qp_event *event)
{
	irdma_report_failure(qp, event);
	irdma_qp_abort(&qp->path.hw);
}

const struct irdma_transport irdma_roce_transport = {
	.ops = &ops,
	.events_per_qp = 1,
	.start = start,
	.stop = stop,
	.create_qp = irdma_roce_create_qp,
	.halt_qp = irdma_roce_halt_qp,
	.forget_qp = irdma_roce_forget_qp,
	.take_event = take_event,
};
