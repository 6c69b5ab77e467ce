/* SPDX-License-Identifier: BSD-3-Clause
 * Ethernet (IEEE 802.3, 802.1Q), IPv4 (RFC 791) and IPv6 (RFC 8200) headers.
 */

#include "ether.h"

#include <netinet/ip.h>

#include <rte_ether.h>
#include <rte_ip.h>

#include "base/addr.h"
#include "bytes.h"

#define ETH_TYPE_OFFSET 12
#define FLOW_LABEL_MASK 0xfffff

char *
rnic_mac_format(const uint8_t mac[RNIC_MAC_SIZE], char text[RNIC_MAC_TEXT_SIZE])
{
	snprintf(text, RNIC_MAC_TEXT_SIZE, "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	return text;
}

bool
rnic_mac_is_unicast(const uint8_t mac[RNIC_MAC_SIZE])
{
	struct rte_ether_addr addr;

	memcpy(&addr, mac, RNIC_MAC_SIZE);
	return rte_is_valid_assigned_ether_addr(&addr);
}

size_t
rnic_eth_parse(const void *frame, size_t length, struct rnic_eth *eth)
{
	const uint8_t *bytes = frame;

	if (length < RNIC_ETH_SIZE)
		return 0;
	memcpy(eth->dst, bytes, RNIC_MAC_SIZE);
	memcpy(eth->src, bytes + RNIC_MAC_SIZE, RNIC_MAC_SIZE);
	eth->vlan_tci = 0;
	eth->type = rnic_get_be16(bytes + ETH_TYPE_OFFSET);
	if (eth->type != RNIC_ETH_TYPE_VLAN)
		return RNIC_ETH_SIZE;
	if (length < RNIC_ETH_SIZE + RNIC_VLAN_SIZE)
		return 0;
	eth->vlan_tci = rnic_get_be16(bytes + RNIC_ETH_SIZE);
	eth->type = rnic_get_be16(bytes + ETH_TYPE_OFFSET + RNIC_VLAN_SIZE);
	return RNIC_ETH_SIZE + RNIC_VLAN_SIZE;
}

size_t
rnic_eth_build(void *frame, const struct rnic_eth *eth)
{
	size_t tag_size = eth->vlan_tci ? RNIC_VLAN_SIZE : 0;
	uint8_t *bytes = frame;

	memcpy(bytes, eth->dst, RNIC_MAC_SIZE);
	memcpy(bytes + RNIC_MAC_SIZE, eth->src, RNIC_MAC_SIZE);
	if (tag_size) {
		rnic_put_be16(bytes + ETH_TYPE_OFFSET, RNIC_ETH_TYPE_VLAN);
		rnic_put_be16(bytes + RNIC_ETH_SIZE, eth->vlan_tci);
	}
	rnic_put_be16(bytes + ETH_TYPE_OFFSET + tag_size, eth->type);
	return RNIC_ETH_SIZE + tag_size;
}

uint16_t
rnic_eth_type_of(const struct rnic_addr *addr)
{
	return rnic_addr_is_ipv4(addr) ? RNIC_ETH_TYPE_IPV4 : RNIC_ETH_TYPE_IPV6;
}

static uint16_t
add_with_carry(uint16_t a, uint16_t b)
{
	uint32_t sum = (uint32_t)a + b;

	return (uint16_t)(sum + (sum >> 16));
}

uint16_t
rnic_inet_sum(uint16_t sum, const void *data, size_t length)
{
	return add_with_carry(sum, be16toh(rte_raw_cksum(data, length)));
}

uint16_t
rnic_ip_payload_sum(const struct rnic_ip *ip, const void *payload)
{
	/* The 0xffff of an IPv4 address's long form adds nothing to a ones' complement sum. */
	uint16_t sum = add_with_carry(ip->protocol, ip->payload_length);

	sum = rnic_inet_sum(sum, ip->src.ip, sizeof(ip->src.ip));
	sum = rnic_inet_sum(sum, ip->dst.ip, sizeof(ip->dst.ip));
	return rnic_inet_sum(sum, payload, ip->payload_length);
}

static size_t
parse_ipv4(const void *packet, size_t length, struct rnic_ip *ip)
{
	struct rte_ipv4_hdr header;
	size_t size, total;

	memcpy(&header, packet, sizeof(header));
	size = rte_ipv4_hdr_len(&header);
	total = be16toh(header.total_length);
	if (size < sizeof(header) || size > total || total > length ||
	    (be16toh(header.fragment_offset) & (IP_MF | IP_OFFMASK)) ||
	    rnic_inet_sum(0, packet, size) != UINT16_MAX)
		return 0;
	*ip = (struct rnic_ip){
		.src = rnic_addr_from_ipv4(header.src_addr, 0),
		.dst = rnic_addr_from_ipv4(header.dst_addr, 0),
		.payload_length = (uint16_t)(total - size),
		.protocol = header.next_proto_id,
		.traffic_class = header.type_of_service,
		.hop_limit = header.time_to_live,
	};
	return size;
}

static size_t
parse_ipv6(const void *packet, size_t length, struct rnic_ip *ip)
{
	struct rte_ipv6_hdr header;

	memcpy(&header, packet, sizeof(header));
	*ip = (struct rnic_ip){
		.flow_label = be32toh(header.vtc_flow) & FLOW_LABEL_MASK,
		.payload_length = be16toh(header.payload_len),
		.protocol = header.proto,
		.traffic_class = (uint8_t)(be32toh(header.vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT),
		.hop_limit = header.hop_limits,
	};
	memcpy(ip->src.ip, &header.src_addr, sizeof(ip->src.ip));
	memcpy(ip->dst.ip, &header.dst_addr, sizeof(ip->dst.ip));
	/* On the wire, the long form of an IPv4 address could only be a disguise. */
	if (ip->payload_length > length - sizeof(header) || rnic_addr_is_ipv4(&ip->src) ||
	    rnic_addr_is_ipv4(&ip->dst))
		return 0;
	return sizeof(header);
}

size_t
rnic_ip_parse(const void *packet, size_t length, struct rnic_ip *ip)
{
	const uint8_t *bytes = packet;

	if (length >= RNIC_IPV4_SIZE && bytes[0] >> 4 == 4)
		return parse_ipv4(packet, length, ip);
	if (length >= RNIC_IPV6_SIZE && bytes[0] >> 4 == 6)
		return parse_ipv6(packet, length, ip);
	return 0;
}

static size_t
build_ipv4(void *packet, const struct rnic_ip *ip)
{
	struct rte_ipv4_hdr header = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = ip->traffic_class,
		.total_length = htobe16(RNIC_IPV4_SIZE + ip->payload_length),
		.fragment_offset = htobe16(IP_DF),
		.time_to_live = ip->hop_limit,
		.next_proto_id = ip->protocol,
		.src_addr = rnic_addr_ipv4(&ip->src),
		.dst_addr = rnic_addr_ipv4(&ip->dst),
	};

	header.hdr_checksum = rte_ipv4_cksum(&header);
	memcpy(packet, &header, sizeof(header));
	return sizeof(header);
}

static size_t
build_ipv6(void *packet, const struct rnic_ip *ip)
{
	struct rte_ipv6_hdr header = {
		.vtc_flow =
			htobe32(6U << 28 | (uint32_t)ip->traffic_class << RTE_IPV6_HDR_TC_SHIFT |
				(ip->flow_label & FLOW_LABEL_MASK)),
		.payload_len = htobe16(ip->payload_length),
		.proto = ip->protocol,
		.hop_limits = ip->hop_limit,
	};

	memcpy(&header.src_addr, ip->src.ip, sizeof(ip->src.ip));
	memcpy(&header.dst_addr, ip->dst.ip, sizeof(ip->dst.ip));
	memcpy(packet, &header, sizeof(header));
	return sizeof(header);
}

size_t
rnic_ip_build(void *packet, const struct rnic_ip *ip)
{
	return rnic_addr_is_ipv4(&ip->dst) ? build_ipv4(packet, ip) : build_ipv6(packet, ip);
}
