/* SPDX-License-Identifier: BSD-3-Clause
 * A RoCE card's operations: its connections, by the connection manager or out of band.
 */

#include "roce.h"

#include <stdlib.h>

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

	return rnic_roce_agree_out_of_band(qp, roce->neigh, &roce->path, peer, param, &agreed)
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
	return rnic_roce_find_path(dev, roce->neigh, base->peer.gid, &ah->path)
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
	irdma_card(dev)->chip->tear_down(irdma_card(dev));
}

const struct rnic_dev_ops irdma_roce_ops = {
	.pd_size = sizeof(struct irdma_pd),
	.region_size = sizeof(struct irdma_region),
	.cq_size = sizeof(struct irdma_cq),
	.qp_size = sizeof(struct irdma_roce_qp),
	.ah_size = sizeof(struct irdma_roce_ah),
	.close = close_device,
	.dev_counters = irdma_list_counters,
	.pd_create = irdma_pd_create,
	.pd_destroy = irdma_pd_destroy,
	.mr_reg = irdma_mr_reg,
	.mr_dereg = irdma_mr_dereg,
	.mr_rebind = irdma_mr_rebind,
	.cq_create = irdma_cq_create,
	.cq_destroy = irdma_cq_destroy,
	.cq_arm = irdma_cq_arm,
	.qp_create = irdma_qp_create,
	.qp_disconnect = irdma_qp_disconnect,
	.qp_drain = irdma_qp_drain,
	.qp_destroy = irdma_qp_destroy,
	.qp_stats = rnic_hw_qp_stats,
	.qp_dump = irdma_dump_rings,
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
	info->transport = RNIC_TRANSPORT_ROCE;
	info->caps |= RNIC_CAP_UD | RNIC_CAP_CONNECT | RNIC_CAP_CONNECT_ENDPOINT |
		      RNIC_CAP_RNR_RETRY | (ipv4 ? 0 : RNIC_CAP_IPV6);
	info->mtu = rnic_roce_path_mtu(card->net.mtu, ipv4);
	info->max_private_data = RNIC_IBCM_REQ_PRIVATE;
}

int
irdma_roce_start(struct irdma_roce *roce, void (*send_frame)(void *, const void *, size_t))
{
	struct irdma_card *card = &roce->card;
	const struct rnic_dev_info *info = &card->hw.dev.info;
	struct rnic_cm_clock clock = {.loop = card->hw.dev.loop};
	struct rnic_neigh_conf neigh = {card->net, {0}, clock, send_frame, roce};
	uint32_t neighbours = card->objects[IRDMA_HMC_IW_ARP],
		 ahs = card->objects[IRDMA_HMC_IW_FSIAV];

	if (neighbours == 0 || ahs <= 1)
		return IRDMA_FAIL(card, EIO, "the card grants no room for the addresses of peers");
	describe(roce);
	memcpy(neigh.mac, info->mac, sizeof(neigh.mac));
	roce->path = rnic_roce_own_path(&card->net, info->mac);
	roce->arp = calloc(neighbours, sizeof(*roce->arp));
	if (!roce->arp)
		return IRDMA_FAIL(card, ENOMEM, "no memory for a table of neighbours");
	return rnic_ids_init(&roce->ah_ids, 1, ahs - 1)
		?: rnic_neigh_create(&neigh, &roce->neigh)
		?: rnic_ibcm_create(&(struct rnic_ibcm_conf){&cm_ops, roce, clock, roce->neigh, roce->path, info->mtu}, &roce->cm)
		?: irdma_gsi_start(roce);
}

void
irdma_roce_stop(struct irdma_roce *roce)
{
	rnic_ibcm_destroy(roce->cm);
	rnic_neigh_destroy(roce->neigh);
	irdma_gsi_stop(roce);
	rnic_ids_fini(&roce->ah_ids);
	free(roce->arp);
}
