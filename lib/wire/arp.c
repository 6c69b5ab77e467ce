/* SPDX-License-Identifier: BSD-3-Clause
 * ARP (RFC 826, RFC 5227), and neighbour solicitations and advertisements (RFC 4861).
 */

#include "arp.h"

#include <netinet/icmp6.h>

#include <rte_arp.h>

#include "base/addr.h"
#include "bytes.h"

#define ND_HOP_LIMIT   255 /* proves that no router forwarded the packet */
#define ND_OPTION_UNIT 8

/* A solicitation or an advertisement, with its first option. */
struct nd_message {
	struct icmp6_hdr header;
	uint8_t subject[16];
	struct nd_opt_hdr option;
	uint8_t mac[RNIC_MAC_SIZE];
};

static const struct rnic_addr all_nodes = {{0xff, 0x02, [15] = 1}};

/* RFC 4291, 2.7.1 */
static struct rnic_addr
solicited_node_group(const struct rnic_addr *addr)
{
	struct rnic_addr group = {{0xff, 0x02, [11] = 1, 0xff}};

	memcpy(group.ip + 13, addr->ip + 13, 3);
	return group;
}

/* RFC 2464, 7 */
static void
ipv6_group_mac(const struct rnic_addr *group, uint8_t mac[RNIC_MAC_SIZE])
{
	mac[0] = mac[1] = 0x33;
	memcpy(mac + 2, group->ip + 12, 4);
}

void
rnic_arp_group_mac(const struct rnic_addr *target, uint8_t mac[RNIC_MAC_SIZE])
{
	struct rnic_addr group = solicited_node_group(target);

	if (rnic_addr_is_ipv4(target))
		memset(mac, 0xff, RNIC_MAC_SIZE);
	else
		ipv6_group_mac(&group, mac);
}

void
rnic_arp_address_to_all(struct rnic_arp *arp)
{
	arp->is_reply = !rnic_addr_is_ipv4(&arp->sender);
	arp->target = arp->is_reply ? all_nodes : arp->sender;
	if (arp->is_reply)
		ipv6_group_mac(&all_nodes, arp->eth.dst);
	else
		rnic_arp_group_mac(&arp->target, arp->eth.dst);
}

static bool
parse_arp(const uint8_t *packet, size_t length, struct rnic_arp *arp)
{
	struct rte_arp_hdr header;

	if (length < sizeof(header))
		return false;
	memcpy(&header, packet, sizeof(header));
	arp->is_reply = be16toh(header.arp_opcode) == RTE_ARP_OP_REPLY;
	arp->sender = rnic_addr_from_ipv4(header.arp_data.arp_sip, 0);
	arp->target = rnic_addr_from_ipv4(header.arp_data.arp_tip, 0);
	memcpy(arp->mac, &header.arp_data.arp_sha, RNIC_MAC_SIZE);
	return be16toh(header.arp_hardware) == RTE_ARP_HRD_ETHER &&
	       be16toh(header.arp_protocol) == RNIC_ETH_TYPE_IPV4 &&
	       header.arp_hlen == RNIC_MAC_SIZE && header.arp_plen == sizeof(in_addr_t) &&
	       (arp->is_reply || be16toh(header.arp_opcode) == RTE_ARP_OP_REQUEST);
}

static uint8_t
mac_option_type(const struct rnic_arp *arp)
{
	return arp->is_reply ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR;
}

/* A message sent straight to its station may leave its MAC address to the Ethernet header. */
static bool
parse_nd_options(const uint8_t *option, size_t length, struct rnic_arp *arp)
{
	memcpy(arp->mac, arp->eth.src, RNIC_MAC_SIZE);
	while (length >= ND_OPTION_UNIT) {
		size_t size = (size_t)option[1] * ND_OPTION_UNIT;

		if (size == 0 || size > length)
			return false;
		if (option[0] == mac_option_type(arp))
			memcpy(arp->mac, option + sizeof(struct nd_opt_hdr), RNIC_MAC_SIZE);
		option += size;
		length -= size;
	}
	return length == 0;
}

static bool
parse_nd(const uint8_t *packet, size_t length, struct rnic_arp *arp)
{
	const size_t fixed = offsetof(struct nd_message, option);
	struct nd_message message;
	struct rnic_addr subject = {0};
	struct rnic_ip ip;

	if (rnic_ip_parse(packet, length, &ip) != RNIC_IPV6_SIZE || rnic_addr_is_ipv4(&ip.dst) ||
	    ip.protocol != IPPROTO_ICMPV6 || ip.hop_limit != ND_HOP_LIMIT ||
	    ip.payload_length < fixed)
		return false;
	packet += RNIC_IPV6_SIZE;
	memcpy(&message, packet, fixed);
	memcpy(subject.ip, message.subject, sizeof(subject.ip));
	arp->is_reply = message.header.icmp6_type == ND_NEIGHBOR_ADVERT;
	arp->sender = arp->is_reply ? subject : ip.src;
	arp->target = arp->is_reply ? ip.dst : subject;
	return (arp->is_reply || message.header.icmp6_type == ND_NEIGHBOR_SOLICIT) &&
	       message.header.icmp6_code == 0 && !rnic_addr_is_ipv4(&subject) &&
	       rnic_ip_payload_sum(&ip, packet) == UINT16_MAX &&
	       parse_nd_options(packet + fixed, ip.payload_length - fixed, arp);
}

bool
rnic_arp_parse(const void *frame, size_t length, struct rnic_arp *arp)
{
	size_t size = rnic_eth_parse(frame, length, &arp->eth);
	const uint8_t *packet = (const uint8_t *)frame + size;

	if (size == 0)
		return false;
	if (arp->eth.type == RNIC_ETH_TYPE_ARP)
		return parse_arp(packet, length - size, arp);
	return arp->eth.type == RNIC_ETH_TYPE_IPV6 && parse_nd(packet, length - size, arp);
}

static size_t
build_arp(uint8_t *packet, const struct rnic_arp *arp)
{
	struct rte_arp_hdr header = {
		.arp_hardware = htobe16(RTE_ARP_HRD_ETHER),
		.arp_protocol = htobe16(RNIC_ETH_TYPE_IPV4),
		.arp_hlen = RNIC_MAC_SIZE,
		.arp_plen = sizeof(in_addr_t),
		.arp_opcode = htobe16(arp->is_reply ? RTE_ARP_OP_REPLY : RTE_ARP_OP_REQUEST),
		.arp_data.arp_sip = rnic_addr_ipv4(&arp->sender),
		.arp_data.arp_tip = rnic_addr_ipv4(&arp->target),
	};

	memcpy(&header.arp_data.arp_sha, arp->mac, RNIC_MAC_SIZE);
	if (arp->is_reply)
		memcpy(&header.arp_data.arp_tha, arp->eth.dst, RNIC_MAC_SIZE);
	memcpy(packet, &header, sizeof(header));
	return sizeof(header);
}

static size_t
build_nd(uint8_t *packet, const struct rnic_arp *arp)
{
	struct nd_message message = {
		.header.icmp6_type = arp->is_reply ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT,
		.option = {mac_option_type(arp), 1},
	};
	struct rnic_ip ip = {
		.src = arp->sender,
		.dst = arp->target,
		.payload_length = sizeof(message),
		.protocol = IPPROTO_ICMPV6,
		.hop_limit = ND_HOP_LIMIT,
	};

	if (arp->is_reply) {
		message.header.icmp6_data32[0] = ND_NA_FLAG_OVERRIDE;
		if (!rnic_addr_same_ip(&arp->target, &all_nodes))
			message.header.icmp6_data32[0] |= ND_NA_FLAG_SOLICITED;
	} else if (!rnic_mac_is_unicast(arp->eth.dst)) {
		ip.dst = solicited_node_group(&arp->target);
	}
	memcpy(message.subject, arp->is_reply ? arp->sender.ip : arp->target.ip,
	       sizeof(message.subject));
	memcpy(message.mac, arp->mac, RNIC_MAC_SIZE);
	message.header.icmp6_cksum = htobe16((uint16_t)~rnic_ip_payload_sum(&ip, &message));
	memcpy(packet + rnic_ip_build(packet, &ip), &message, sizeof(message));
	return RNIC_IPV6_SIZE + sizeof(message);
}

size_t
rnic_arp_build(uint8_t frame[RNIC_ARP_MAX_FRAME], const struct rnic_arp *arp)
{
	bool ipv4 = rnic_addr_is_ipv4(&arp->sender);
	struct rnic_eth eth = arp->eth;
	size_t length;

	memset(frame, 0, RNIC_ARP_MAX_FRAME);
	eth.type = ipv4 ? RNIC_ETH_TYPE_ARP : RNIC_ETH_TYPE_IPV6;
	length = rnic_eth_build(frame, &eth);
	length += ipv4 ? build_arp(frame + length, arp) : build_nd(frame + length, arp);
	return RTE_MAX(length, (size_t)RNIC_ETH_MIN_FRAME);
}
