/* SPDX-License-Identifier: BSD-3-Clause
 * Address handles (Linux: irdma/uda.c).
 */

#include "base/addr.h"
#include "roce.h"

static struct irdma_command
ah_command(const struct irdma_roce_ah *ah)
{
	const struct rnic_ib_path *path = &ah->path;
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_AVIDX, ah->address.id);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_PDINDEXLO, irdma_pd_id(ah->address.ah.pd));
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_ARPINDEX, ah->neighbour);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_VLANTAG, path->vlan_tci);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_INSERTVLANTAG, path->vlan_tci != 0);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_TC, path->traffic_class);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_HOPLIMIT, path->hop_limit);
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_IPV4VALID, rnic_addr_is_ipv4(&path->dst));
	irdma_put(&command, IRDMA_UDA_CQPSQ_MAV_DOLOOPBACK,
		  rnic_addr_same_ip(&path->src, &path->dst));
	irdma_reverse(RTE_PTR_ADD(&command, IRDMA_UDA_CQPSQ_MAV_SRCMAC_AT), path->src_mac,
		      IRDMA_MAC_SIZE);
	irdma_put_ip(&command, IRDMA_UDA_CQPSQ_MAV_DESTADDR_AT, &path->dst);
	irdma_put_ip(&command, IRDMA_UDA_CQPSQ_MAV_SRCADDR_AT, &path->src);
	return command;
}

int
irdma_ah_open(struct irdma_roce *roce, struct irdma_roce_ah *ah)
{
	int ret;

	if (rnic_ids_take(&roce->ah_ids, &ah->address.id) < 0)
		return IRDMA_FAIL(&roce->card, ENOSPC, "all %u address handles are in use",
				  roce->ah_ids.count);
	ret = irdma_arp_take(&roce->card, ah->path.dst_mac, &ah->neighbour);
	if (ret == 0) {
		struct irdma_command command = ah_command(ah);

		ret = irdma_run(&roce->card, IRDMA_CQP_OP_CREATE_ADDR_HANDLE, &command,
				"make an address handle");
		if (ret < 0)
			irdma_arp_give(&roce->card, ah->neighbour);
	}
	if (ret < 0)
		rnic_ids_give(&roce->ah_ids, ah->address.id);
	ah->live = ret == 0;
	return ret;
}

void
irdma_ah_close(struct irdma_roce *roce, struct irdma_roce_ah *ah)
{
	struct irdma_command command;

	if (!ah->live)
		return;
	command = ah_command(ah);
	irdma_insist(&roce->card, IRDMA_CQP_OP_DESTROY_ADDR_HANDLE, &command,
		     "destroy an address handle");
	irdma_arp_give(&roce->card, ah->neighbour);
	rnic_ids_give(&roce->ah_ids, ah->address.id);
	ah->live = false;
}
