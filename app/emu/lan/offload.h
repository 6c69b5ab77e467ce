/* SPDX-License-Identifier: BSD-3-Clause
 * The offloads that Linux turns on in any Ethernet card: checksums, TCP segmentation and VLAN tags.
 */
#ifndef RNIC_EMU_LAN_OFFLOAD_H
#define RNIC_EMU_LAN_OFFLOAD_H

#include "lan.h"

struct lan_offload {
	bool checksum; /* of TCP or UDP */
	bool segments;
	bool tags;
	uint16_t mss, vlan_tci;
};

/* The frame has at least an Ethernet header, and is changed. One that cannot be sent is a fault. */
void lan_send_offloaded(struct emu_dev *dev, struct lan *lan, uint8_t *bytes, size_t length,
			const struct lan_offload *offload);

/* Those of IPv4 and of TCP or UDP, as far as the frame has them. */
void lan_fill_checksums(uint8_t *bytes, size_t length);

/* Copies a tagged frame without its tag, and returns the new length. */
size_t lan_untag(uint8_t *to, const uint8_t *frame, size_t length);

#endif
