/* SPDX-License-Identifier: BSD-3-Clause
 * The card's table of MAC addresses (Linux: irdma/utils.c).
 */

#include "base/addr.h"
#include "irdma.h"

static int
write_arp_entry(struct irdma_card *card, uint32_t index, const uint8_t *mac)
{
	struct irdma_command command = {0};

	irdma_put(&command, IRDMA_CQPSQ_MAT_ARPENTRYIDX, index);
	irdma_put(&command, IRDMA_CQPSQ_MAT_ENTRYVALID, 1);
	irdma_put(&command, IRDMA_CQPSQ_MAT_PERMANENT, 1);
	irdma_reverse(RTE_PTR_ADD(&command, IRDMA_CQPSQ_MAT_MACADDR_AT), mac, IRDMA_MAC_SIZE);
	return irdma_run(card, IRDMA_CQP_OP_MANAGE_ARP, &command, "learn a neighbour");
}

/* An entry serves every peer behind one MAC address, and stays until its place is needed. */
int
irdma_arp_take(struct irdma_card *card, const uint8_t mac[RNIC_MAC_SIZE], uint32_t *index)
{
	uint32_t place = card->arp_count;
	int ret;

	for (uint32_t i = 0; i < card->arp_count; i++) {
		if (memcmp(card->arp[i].mac, mac, RNIC_MAC_SIZE) == 0) {
			card->arp[i].users++;
			*index = i;
			return 0;
		}
		if (card->arp[i].users == 0)
			place = i;
	}
	if (place == card->objects[IRDMA_HMC_IW_ARP])
		return IRDMA_FAIL(card, ENOSPC, "the card holds only %u neighbours at a time",
				  place);
	ret = write_arp_entry(card, place, mac);
	if (ret < 0)
		return ret;
	memcpy(card->arp[place].mac, mac, RNIC_MAC_SIZE);
	card->arp[place].users = 1;
	card->arp_count = RTE_MAX(card->arp_count, place + 1);
	*index = place;
	return 0;
}

void
irdma_arp_give(struct irdma_card *card, uint32_t index)
{
	card->arp[index].users--;
}

void
irdma_put_ip(void *descriptor, size_t offset, const struct rnic_addr *addr)
{
	size_t size = rnic_addr_is_ipv4(addr) ? sizeof(uint32_t) : IRDMA_IP_SIZE;

	irdma_reverse(RTE_PTR_ADD(descriptor, offset), addr->ip + IRDMA_IP_SIZE - size, size);
}
