/* SPDX-License-Identifier: BSD-3-Clause
 * Byte offsets within the headers that precede a BTH, for code that reads or patches them in place.
 */

#ifndef RNIC_WIRE_ROCE_FIELDS_H
#define RNIC_WIRE_ROCE_FIELDS_H

#include "roce.h"

enum {
	IPV4_TOS = 1,
	IPV4_LENGTH = 2,
	IPV4_FRAGMENT = 6,
	IPV4_TTL = 8,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_SRC = 12,
	IPV4_DST = 16,

	IPV6_LENGTH = 4,
	IPV6_PROTOCOL = 6,
	IPV6_HOP_LIMIT = 7,
	IPV6_SRC = 8,
	IPV6_DST = 24,

	UDP_DST_PORT = 2,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,

	LRH_DST_LID = 2,
	LRH_WORDS = 4,
	LRH_SRC_LID = 6,
};

#define IPV4_PLAIN       0x45 /* the first byte, if there are no options */
#define LRH_VERSION_MASK 0x0f /* in the first byte, below the VL */
#define LRH_NEXT_BTH     2    /* in the second, below the SL */
#define LRH_NEXT_GRH     3
#define LRH_WORDS_MASK   0x7ff
#define GRH_NEXT_BTH     0x1b

/*
 * A stream of like messages differs only from the PSN on. If `frame` is like that to `previous`,
 * this parses it at a glance.
 */
static inline bool
rnic_roce_parse_repeat(const struct rnic_ib_packet *previous, uint8_t *frame, size_t length,
		       struct rnic_ib_packet *packet)
{
	size_t last = previous->layout.bth + offsetof(struct rnic_bth, psn) - 32;

	/* From 50 to 74 bytes, in pieces that overlap. */
	if (length != previous->length || memcmp(frame, previous->frame, 48) != 0 ||
	    memcmp(frame + last, previous->frame + last, 32) != 0)
		return false;
	*packet =
		(struct rnic_ib_packet){frame, previous->layout, previous->length, .repeats = true};
	return true;
}

/* Whether a switch has marked the packet as having met congestion. */
static inline bool
rnic_roce_is_marked(const struct rnic_ib_packet *packet)
{
	uint8_t byte = packet->frame[packet->layout.network + 1];

	if (packet->layout.framing == RNIC_IB_OVER_IPV6)
		byte >>= 4;
	return (byte & RNIC_ECN_MASK) == RNIC_ECN_CONGESTED && !rnic_ib_has_lrh(packet->layout);
}

/* Whether the packet goes between the addresses of `template`, the other way. */
static inline bool
rnic_ib_answers(const struct rnic_ib_packet *packet, const struct rnic_ib_template *template)
{
	const uint8_t *in = packet->frame + packet->layout.network;
	const uint8_t *out = template->bytes + template->layout.network;

	if (rnic_ib_has_lrh(template->layout))
		return rnic_ib_has_lrh(packet->layout) &&
		       memcmp(in + LRH_SRC_LID, out + LRH_DST_LID, 2) == 0;
	if (packet->layout.framing != template->layout.framing)
		return false;
	if (packet->layout.framing == RNIC_IB_OVER_IPV4)
		return memcmp(in + IPV4_SRC, out + IPV4_DST, 4) == 0 &&
		       memcmp(in + IPV4_DST, out + IPV4_SRC, 4) == 0;
	return memcmp(in + IPV6_SRC, out + IPV6_DST, 16) == 0 &&
	       memcmp(in + IPV6_DST, out + IPV6_SRC, 16) == 0;
}

#endif
