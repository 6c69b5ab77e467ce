/* SPDX-License-Identifier: BSD-3-Clause
 * The card's table of MAC addresses, and address handles (Linux: irdma/utils.c, uda.c).
 */

#include "base/addr.h"
#include "roce.h"

static int
write_arp_entry(struct irdma_roce *roce, uint32_t index, const uint8_t *mac)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_MAT_ARPENTRYIDX, index);
	irdma_put(&command, IRDMA_CQPSQ_MAT_ENTRYVALID, 1);
	irdma_put(&command, IRDMA_CQPSQ_MAT_PERMANENT, 1);
	irdma_reverse(RTE_PTR_ADD(&command, IRDMA_CQPSQ_MAT_MACADDR_AT), mac, IRDMA_MAC_SIZE);
	return irdma_run(&roce->card, IRDMA_CQP_OP_MANAGE_ARP, &command, "learn a neighbour");
}

/* An entry serves every peer behind one MAC address, and stays until its place is needed. */
int
irdma_arp_take(struct irdma_roce *roce, const uint8_t mac[RNIC_MAC_SIZE], uint32_t *index)
{
	uint32_t place = roce->arp_count;
	int ret;

	for (uint32_t i = 0; i < roce->arp_count; i++) {
		if (memcmp(roce->arp[i].mac, mac, RNIC_MAC_SIZE) == 0) {
			roce->arp[i].users++;
			*index = i;
			return 0;
		}
		if (roce->arp[i].users == 0)
			place = i;
	}
	if (place == roce->card.objects[IRDMA_HMC_IW_ARP])
		return IRDMA_FAIL(&roce->card, ENOSPC,
				  "the card holds only %u neighbours at a time", place);
	ret = write_arp_entry(roce, place, mac);
	if (ret < 0)
		return ret;
	memcpy(roce->arp[place].mac, mac, RNIC_MAC_SIZE);
	roce->arp[place].users = 1;
	roce->arp_count = RTE_MAX(roce->arp_count, place + 1);
	*index = place;
	return 0;
}

void
irdma_arp_give(struct irdma_roce *roce, uint32_t index)
{
	roce->arp[index].users--;
}

void
irdma_put_ip(void *descriptor, size_t offset, const struct rnic_addr *addr)
{
	size_t size = rnic_addr_is_ipv4(addr) ? sizeof(uint32_t) : IRDMA_IP_SIZE;

	irdma_reverse(RTE_PTR_ADD(descriptor, offset), addr->ip + IRDMA_IP_SIZE - size, size);
}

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
	ret = irdma_arp_take(roce, ah->path.dst_mac, &ah->neighbour);
	if (ret == 0) {
		struct irdma_command command = ah_command(ah);

		ret = irdma_run(&roce->card, IRDMA_CQP_OP_CREATE_ADDR_HANDLE, &command,
				"make an address handle");
		if (ret < 0)
			irdma_arp_give(roce, ah->neighbour);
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
	irdma_arp_give(roce, ah->neighbour);
	rnic_ids_give(&roce->ah_ids, ah->address.id);
	ah->live = false;
}
