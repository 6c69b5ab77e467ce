/* SPDX-License-Identifier: BSD-3-Clause
 * What RoCE devices share beside the protocol: paths to peers that came out of band, and closing.
 */

#include <rte_common.h>

#include "base/addr.h"
#include "ibcm_conn.h"

/* The search gives up by itself; this is for a control thread that has stalled. */
#define SEARCH_DEADLINE_MS 30000
#define FAREWELL_MS        300

struct search {
	struct rnic_neigh_query query;
	struct rnic_dev *dev;
	int result;
};

struct rnic_ib_path
rnic_roce_own_path(const struct rnic_net_conf *net, const uint8_t mac[RNIC_MAC_SIZE])
{
	struct rnic_ib_path path = {
		.pkey = RNIC_IB_DEFAULT_PKEY,
		.src = net->ip,
		.traffic_class = (uint8_t)(net->dscp << 2),
		.hop_limit = RNIC_IB_HOP_LIMIT,
	};

	/* The priority is the DSCP's class, which is how switches map them by default. */
	if (net->vlan)
		path.vlan_tci = (uint16_t)(net->dscp >> 3 << 13 | net->vlan);
	memcpy(path.src_mac, mac, RNIC_MAC_SIZE);
	return path;
}

static void
search_done(struct rnic_neigh_query *query, int error)
{
	struct search *search = container_of(query, struct search, query);

	search->result = error;
	rnic_dev_wake(search->dev);
}

int
rnic_roce_find_path(struct rnic_dev *dev, struct rnic_neigh *neigh, const uint8_t gid[16],
		    struct rnic_ib_path *path)
{
	struct search search = {.query.done = search_done, .dev = dev};
	uint64_t deadline = rnic_deadline_ms(SEARCH_DEADLINE_MS);

	memcpy(path->dst.ip, gid, sizeof(path->dst.ip));
	search.result = rnic_neigh_resolve(neigh, &path->dst, &search.query);
	if (search.result < 0 && search.result != -EINPROGRESS)
		return search.result;
	while (search.result == -EINPROGRESS && rnic_dev_wait(dev, deadline))
		;
	rnic_neigh_cancel(&search.query);
	if (search.result < 0)
		return RNIC_FAIL(EHOSTUNREACH,
				 "%s: no station answers for %s; check the cable, ip= and vlan=",
				 dev->info.name, RNIC_ADDR_TEXT(&path->dst));
	memcpy(path->dst_mac, search.query.mac, RNIC_MAC_SIZE);
	return 0;
}

void
ibcm_take_settings(struct rnic_ib_agreement *agreed, const struct rnic_conn_param *param)
{
	agreed->initiator_depth = param->initiator_depth;
	agreed->responder_depth = param->responder_depth;
	agreed->ack_timeout = param->ack_timeout;
	agreed->retry_count = param->retry_count;
	agreed->rnr_retry = param->rnr_retry;
	agreed->rnr_timer = param->rnr_timer;
}

int
rnic_roce_agree_out_of_band(struct rnic_qp *qp, struct rnic_neigh *neigh,
			    const struct rnic_ib_path *own_path, const struct rnic_endpoint *peer,
			    const struct rnic_conn_param *param, struct rnic_ib_agreement *agreed)
{
	if (peer->qp_num <= RNIC_IB_QP_GSI || peer->qp_num > RNIC_IB_24_BITS)
		return RNIC_FAIL(EINVAL, "%s: %u is not the number of a QP that can connect",
				 qp->dev->info.name, peer->qp_num);
	*agreed = (struct rnic_ib_agreement){
		.path = *own_path,
		.peer_qp_num = peer->qp_num,
		.send_psn = param->send_psn,
		.recv_psn = peer->psn,
		.mtu = qp->path_mtu,
	};
	agreed->path.flow_label = rnic_roce_flow_label(qp->num, peer->qp_num);
	ibcm_take_settings(agreed, param);
	return rnic_roce_find_path(qp->dev, neigh, peer->gid, &agreed->path);
}

void
rnic_ibcm_linger(const struct rnic_ibcm *cm, struct rnic_dev *dev)
{
	uint64_t deadline = 0;

	for (uint32_t before = 0; cm && cm->finishing && dev->info.link_up && !dev->failed;) {
		if (cm->finishing != before)
			deadline = rnic_deadline_ms(FAREWELL_MS);
		else if (rnic_now_ns() >= deadline)
			return;
		before = cm->finishing;
		rnic_loop_sleep(dev->loop, deadline);
		rnic_loop_dispatch(dev->loop);
	}
}
