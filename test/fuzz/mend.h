/* SPDX-License-Identifier: BSD-3-Clause
 * Gives a mutated frame good checksums, so that it reaches the code behind them.
 */
#ifndef TEST_FUZZ_MEND_H
#define TEST_FUZZ_MEND_H

#include <netinet/icmp6.h>

#include "wire/roce_fields.h"

static inline void
mend_ipv4(uint8_t *header)
{
	rnic_put_be16(header + IPV4_CHECKSUM, 0);
	rnic_put_be16(header + IPV4_CHECKSUM, (uint16_t)~rnic_inet_sum(0, header, RNIC_IPV4_SIZE));
}

/* Before rnic_ib_seal(), which expects the checksum of a header with no payload. */
static inline void
mend_template(const struct rnic_ib_packet *packet)
{
	uint8_t *header = packet->frame + packet->layout.network;

	if (packet->layout.framing == RNIC_IB_OVER_IPV4) {
		rnic_put_be16(header + IPV4_LENGTH, RNIC_IPV4_SIZE);
		mend_ipv4(header);
	}
}

/* Of an Ethernet frame: the ICRC, and the checksums of IPv4 and ICMPv6. */
static inline void
mend_frame(uint8_t *frame, size_t length)
{
	struct rnic_ib_packet packet;
	struct rnic_eth eth;
	struct rnic_ip ip;
	size_t at = rnic_eth_parse(frame, length, &eth);

	if (rnic_roce_parse(frame, length, &packet) == RNIC_IB_PARSED) {
		mend_template(&packet);
		rnic_ib_seal(&packet, 1);
	} else if (at && eth.type == RNIC_ETH_TYPE_IPV4 && length - at >= RNIC_IPV4_SIZE) {
		mend_ipv4(frame + at);
	} else if (at && rnic_ip_parse(frame + at, length - at, &ip) == RNIC_IPV6_SIZE &&
		   ip.payload_length >= sizeof(struct icmp6_hdr)) {
		uint8_t *message = frame + at + RNIC_IPV6_SIZE;
		uint8_t *sum = message + offsetof(struct icmp6_hdr, icmp6_cksum);

		rnic_put_be16(sum, 0);
		rnic_put_be16(sum, (uint16_t)~rnic_ip_payload_sum(&ip, message));
	}
}

#endif
