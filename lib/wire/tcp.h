/* SPDX-License-Identifier: BSD-3-Clause
 * TCP segments in Ethernet frames (RFC 9293), as pure functions on bytes of any alignment.
 */

#ifndef RNIC_WIRE_TCP_H
#define RNIC_WIRE_TCP_H

#include "ether.h"

#define RNIC_TCP_SIZE        20 /* without options */
#define RNIC_TCP_CHECKSUM_AT 16
#define RNIC_TCP_MAX_SCALE   14
/* The most that rnic_tcp_build() puts before the data. */
#define RNIC_TCP_MAX_HEADERS (RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV6_SIZE + RNIC_TCP_SIZE + 8)

enum rnic_tcp_flag {
	RNIC_TCP_FIN = 0x01,
	RNIC_TCP_SYN = 0x02,
	RNIC_TCP_RST = 0x04,
	RNIC_TCP_PSH = 0x08,
	RNIC_TCP_ACK = 0x10,
};

struct rnic_tcp_segment {
	struct rnic_eth eth; /* its type follows from the addresses */
	struct rnic_addr src, dst;
	uint8_t traffic_class, hop_limit;
	uint8_t flags;
	uint32_t seq, ack;
	uint16_t window;
	uint16_t mss; /* an option, as the next two are; 0 if absent */
	bool scales;
	uint8_t scale;
	uint16_t length;
	const uint8_t *data; /* it points into a parsed frame */
};

/* Returns false if the frame is something else, is malformed, or has a wrong checksum. */
bool rnic_tcp_parse(const void *frame, size_t length, struct rnic_tcp_segment *segment);

/* Returns the frame's length, which is not padded. */
size_t rnic_tcp_build(void *frame, const struct rnic_tcp_segment *segment);

/* Whether sequence number `a` comes before `b`. */
static inline bool
rnic_tcp_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

#endif
