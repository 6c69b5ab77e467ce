/* SPDX-License-Identifier: BSD-3-Clause
 * Address resolution frames: ARP and IPv6 neighbour discovery, in one form for both.
 */

#ifndef RNIC_WIRE_ARP_H
#define RNIC_WIRE_ARP_H

#include "ether.h"

#define RNIC_ARP_MAX_FRAME 96

/*
 * A request says "`sender` is at `mac`; where is `target`?". A reply says "`sender` is at `mac`" to
 * `target`. The addresses' family chooses between ARP and neighbour discovery.
 */
struct rnic_arp {
	struct rnic_eth eth; /* its type follows from the family */
	bool is_reply;
	struct rnic_addr sender; /* zero in a probe for a duplicate address */
	struct rnic_addr target; /* in an IPv6 reply that nobody asked for, the all-nodes group */
	uint8_t mac[RNIC_MAC_SIZE];
};

/* Returns false if the frame is something else, or is malformed. */
bool rnic_arp_parse(const void *frame, size_t length, struct rnic_arp *arp);

/* Returns the frame's length. */
size_t rnic_arp_build(uint8_t frame[RNIC_ARP_MAX_FRAME], const struct rnic_arp *arp);

/* Where a request about `target` is sent when its station is not known. */
void rnic_arp_group_mac(const struct rnic_addr *target, uint8_t mac[RNIC_MAC_SIZE]);

/* Addresses `arp`, which has its sender, as a gratuitous ARP or an unsolicited advertisement. */
void rnic_arp_address_to_all(struct rnic_arp *arp);

#endif
