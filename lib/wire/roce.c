/* SPDX-License-Identifier: BSD-3-Clause
 * The outer headers of RoCEv2 and InfiniBand frames.
 */

#include "roce.h"

#include <netinet/ip.h>

#include <rte_branch_prediction.h>

#include "base/addr.h"
#include "roce_fields.h"

#define UDP_DYNAMIC_PORTS 0xc000
#define FLOW_LABEL_BITS   20
#define MAD_PACKET_SIZE \
	(sizeof(struct rnic_bth) + sizeof(struct rnic_deth) + RNIC_MAD_SIZE + RNIC_ICRC_SIZE)

static enum rnic_ib_verdict
set_length(struct rnic_ib_packet *packet, size_t claimed, size_t present)
{
	if (unlikely(claimed > present || claimed > UINT16_MAX ||
		     claimed < packet->layout.bth + sizeof(struct rnic_bth) + RNIC_ICRC_SIZE))
		return RNIC_IB_MALFORMED;
	packet->length = (uint16_t)claimed;
	packet->verified = packet->repeats = false;
	return RNIC_IB_PARSED;
}

enum rnic_ib_verdict
rnic_roce_parse(void *frame, size_t length, struct rnic_ib_packet *packet)
{
	size_t network = RNIC_ETH_SIZE, udp, end;
	enum rnic_ib_framing framing;
	uint8_t *bytes = frame, *ip;
	uint16_t type;
	bool whole;

	if (unlikely(length < RNIC_ETH_SIZE + RNIC_VLAN_SIZE + RNIC_IPV4_SIZE + RNIC_UDP_SIZE))
		return RNIC_IB_FOREIGN;
	if (rnic_get_be16(bytes + network - sizeof(type)) == RNIC_ETH_TYPE_VLAN)
		network += RNIC_VLAN_SIZE;
	ip = bytes + network;
	type = rnic_get_be16(ip - sizeof(type));
	if (type == RNIC_ETH_TYPE_IPV4 && ip[0] == IPV4_PLAIN && ip[IPV4_PROTOCOL] == IPPROTO_UDP &&
	    !(rnic_get_be16(ip + IPV4_FRAGMENT) & IP_OFFMASK)) {
		framing = RNIC_IB_OVER_IPV4;
		udp = network + RNIC_IPV4_SIZE;
		end = network + rnic_get_be16(ip + IPV4_LENGTH);
		whole = !(rnic_get_be16(ip + IPV4_FRAGMENT) & IP_MF);
	} else if (type == RNIC_ETH_TYPE_IPV6 && ip[0] >> 4 == 6 &&
		   ip[IPV6_PROTOCOL] == IPPROTO_UDP &&
		   length >= network + RNIC_IPV6_SIZE + RNIC_UDP_SIZE) {
		framing = RNIC_IB_OVER_IPV6;
		udp = network + RNIC_IPV6_SIZE;
		end = udp + rnic_get_be16(ip + IPV6_LENGTH);
		whole = true;
	} else {
		return RNIC_IB_FOREIGN;
	}
	if (rnic_get_be16(bytes + udp + UDP_DST_PORT) != RNIC_ROCE_UDP_PORT)
		return RNIC_IB_FOREIGN;
	packet->frame = bytes;
	packet->layout = (struct rnic_ib_layout){framing, network, udp + RNIC_UDP_SIZE};
	if (unlikely(!whole || udp + rnic_get_be16(bytes + udp + UDP_LENGTH) != end))
		return RNIC_IB_MALFORMED;
	return set_length(packet, end, length);
}

enum rnic_ib_verdict
rnic_lrh_parse(void *frame, size_t length, struct rnic_ib_packet *packet)
{
	uint8_t *lrh = frame;
	bool global;

	if (length < RNIC_LRH_SIZE || (lrh[0] & LRH_VERSION_MASK) || !(lrh[1] & LRH_NEXT_BTH))
		return RNIC_IB_FOREIGN;
	global = (lrh[1] & LRH_NEXT_GRH) == LRH_NEXT_GRH;
	if (global && length < RNIC_LRH_SIZE + RNIC_GRH_SIZE)
		return RNIC_IB_FOREIGN;
	packet->frame = lrh;
	packet->layout = (struct rnic_ib_layout){global ? RNIC_IB_GLOBAL : RNIC_IB_LOCAL, 0,
						 RNIC_LRH_SIZE + (global ? RNIC_GRH_SIZE : 0)};
	return set_length(packet, (rnic_get_be16(lrh + LRH_WORDS) & LRH_WORDS_MASK) * 4UL, length);
}

/* A GRH has the form of an IPv6 header. */
static bool
has_ipv6_header(const struct rnic_ib_packet *packet)
{
	return packet->layout.framing == RNIC_IB_OVER_IPV6 ||
	       packet->layout.framing == RNIC_IB_GLOBAL;
}

static const uint8_t *
ipv6_header(const struct rnic_ib_packet *packet)
{
	return packet->frame +
	       (rnic_ib_has_lrh(packet->layout) ? RNIC_LRH_SIZE : packet->layout.network);
}

void
rnic_ib_return_path(const struct rnic_ib_packet *packet, struct rnic_ib_path *path)
{
	const uint8_t *network = packet->frame + packet->layout.network,
		      *ipv6 = ipv6_header(packet);
	struct rnic_eth eth;

	*path = (struct rnic_ib_path){
		.infiniband = rnic_ib_has_lrh(packet->layout),
		.global = packet->layout.framing == RNIC_IB_GLOBAL,
		.pkey = be16toh(rnic_ib_bth(packet)->pkey),
		.hop_limit = RNIC_IB_HOP_LIMIT,
	};
	if (has_ipv6_header(packet)) {
		memcpy(path->src.ip, ipv6 + IPV6_DST, sizeof(path->src.ip));
		memcpy(path->dst.ip, ipv6 + IPV6_SRC, sizeof(path->dst.ip));
		path->traffic_class = (uint8_t)(rnic_get_be16(ipv6) >> 4) & ~RNIC_ECN_MASK;
	} else if (!path->infiniband) {
		path->src = rnic_addr_from_ipv4(htobe32(rnic_get_be32(network + IPV4_DST)), 0);
		path->dst = rnic_addr_from_ipv4(htobe32(rnic_get_be32(network + IPV4_SRC)), 0);
		path->traffic_class = network[IPV4_TOS] & ~RNIC_ECN_MASK;
	}
	if (path->infiniband) {
		path->vl = network[0] >> 4;
		path->sl = network[1] >> 4;
		path->src_lid = rnic_get_be16(network + LRH_DST_LID);
		path->dst_lid = rnic_get_be16(network + LRH_SRC_LID);
		return;
	}
	rnic_eth_parse(packet->frame, packet->length, &eth);
	memcpy(path->src_mac, eth.dst, RNIC_MAC_SIZE);
	memcpy(path->dst_mac, eth.src, RNIC_MAC_SIZE);
	path->vlan_tci = eth.vlan_tci;
}

bool
rnic_ib_grh(const struct rnic_ib_packet *packet, uint8_t grh[RNIC_GRH_SIZE])
{
	memset(grh, 0, RNIC_GRH_SIZE);
	if (has_ipv6_header(packet))
		memcpy(grh, ipv6_header(packet), RNIC_GRH_SIZE);
	else if (packet->layout.framing == RNIC_IB_OVER_IPV4)
		memcpy(grh + RNIC_GRH_SIZE - RNIC_IPV4_SIZE, packet->frame + packet->layout.network,
		       RNIC_IPV4_SIZE);
	return packet->layout.framing != RNIC_IB_LOCAL;
}

uint16_t
rnic_roce_source_port(const struct rnic_ib_path *path)
{
	/* The label's 20 bits folded to 14, as Linux does it, so both directions hash alike. */
	uint16_t port = (uint16_t)(path->flow_label ^ path->flow_label >> 14) | UDP_DYNAMIC_PORTS;

	return path->udp_src_port ? path->udp_src_port : port;
}

static struct rnic_ib_layout
build_roce_prefix(uint8_t *bytes, const struct rnic_ib_path *path)
{
	struct rnic_eth eth = {.vlan_tci = path->vlan_tci, .type = rnic_eth_type_of(&path->dst)};
	struct rnic_ip ip = {
		.src = path->src,
		.dst = path->dst,
		.flow_label = path->flow_label,
		.protocol = IPPROTO_UDP,
		.traffic_class = path->traffic_class,
		.hop_limit = path->hop_limit,
	};
	size_t network, udp;

	memcpy(eth.src, path->src_mac, RNIC_MAC_SIZE);
	memcpy(eth.dst, path->dst_mac, RNIC_MAC_SIZE);
	network = rnic_eth_build(bytes, &eth);
	udp = network + rnic_ip_build(bytes + network, &ip);
	rnic_put_be16(bytes + udp, rnic_roce_source_port(path));
	rnic_put_be16(bytes + udp + UDP_DST_PORT, RNIC_ROCE_UDP_PORT);
	return (struct rnic_ib_layout){eth.type == RNIC_ETH_TYPE_IPV4 ? RNIC_IB_OVER_IPV4
								      : RNIC_IB_OVER_IPV6,
				       network, udp + RNIC_UDP_SIZE};
}

static struct rnic_ib_layout
build_lrh_prefix(uint8_t *lrh, const struct rnic_ib_path *path)
{
	uint8_t *grh = lrh + RNIC_LRH_SIZE;

	lrh[0] = (uint8_t)(path->vl << 4);
	lrh[1] = (uint8_t)(path->sl << 4) | (path->global ? LRH_NEXT_GRH : LRH_NEXT_BTH);
	rnic_put_be16(lrh + LRH_DST_LID, path->dst_lid);
	rnic_put_be16(lrh + LRH_SRC_LID, path->src_lid);
	if (!path->global)
		return (struct rnic_ib_layout){RNIC_IB_LOCAL, 0, RNIC_LRH_SIZE};
	rnic_put_be32(grh, 6U << 28 | (uint32_t)path->traffic_class << FLOW_LABEL_BITS |
				   (path->flow_label & ((1U << FLOW_LABEL_BITS) - 1)));
	grh[IPV6_PROTOCOL] = GRH_NEXT_BTH;
	grh[IPV6_HOP_LIMIT] = path->hop_limit;
	memcpy(grh + IPV6_SRC, path->src.ip, sizeof(path->src.ip));
	memcpy(grh + IPV6_DST, path->dst.ip, sizeof(path->dst.ip));
	return (struct rnic_ib_layout){RNIC_IB_GLOBAL, 0, RNIC_LRH_SIZE + RNIC_GRH_SIZE};
}

void
rnic_ib_template_init(struct rnic_ib_template *template, const struct rnic_ib_path *path,
		      uint32_t dest_qp)
{
	struct rnic_bth bth = {0, RNIC_BTH_MIGRATED, htobe16(path->pkey),
			       htobe32(dest_qp & RNIC_IB_24_BITS)};

	memset(template, 0, sizeof(*template));
	template->layout = path->infiniband ? build_lrh_prefix(template->bytes, path)
					    : build_roce_prefix(template->bytes, path);
	memcpy(template->bytes + template->layout.bth, &bth, sizeof(bth));
}

uint32_t
rnic_roce_path_mtu(uint32_t ethernet_mtu, bool ipv4)
{
	uint32_t overhead = (ipv4 ? RNIC_IPV4_SIZE : RNIC_IPV6_SIZE) + RNIC_UDP_SIZE +
			    RNIC_IB_MAX_TRANSPORT_OVERHEAD;
	uint32_t mtu = RNIC_IB_MAX_MTU;

	while (mtu >= RNIC_IB_MIN_MTU && mtu + overhead > ethernet_mtu)
		mtu /= 2;
	return mtu >= RNIC_IB_MIN_MTU ? mtu : 0;
}

uint32_t
rnic_roce_flow_label(uint32_t qp_num, uint32_t peer_qp_num)
{
	/* Fibonacci hashing */
	return (qp_num + peer_qp_num) * 0x9e3779b1U >> (32 - FLOW_LABEL_BITS);
}

size_t
rnic_mad_frame_build(uint8_t *frame, const struct rnic_ib_path *path, uint32_t psn, const void *mad)
{
	bool subnet = path->infiniband && path->vl == RNIC_IB_MANAGEMENT_VL;
	uint32_t qp_num = subnet ? RNIC_IB_QP_SMI : RNIC_IB_QP_GSI;
	struct rnic_ib_template template;
	struct rnic_ib_packet packet;
	struct rnic_deth *deth;
	struct rnic_bth *bth;

	rnic_ib_template_init(&template, path, qp_num);
	memcpy(frame, template.bytes, sizeof(template.bytes));
	packet = (struct rnic_ib_packet){frame, template.layout,
					 template.layout.bth + MAD_PACKET_SIZE};
	bth = rnic_ib_bth(&packet);
	bth->opcode = RNIC_IB_UD | RNIC_IB_SEND_ONLY;
	bth->psn = htobe32(psn & RNIC_IB_24_BITS);
	deth = (struct rnic_deth *)(bth + 1);
	*deth = (struct rnic_deth){htobe32(subnet ? 0 : RNIC_IB_GSI_QKEY), htobe32(qp_num)};
	memcpy(deth + 1, mad, RNIC_MAD_SIZE);
	rnic_ib_seal(&packet, 1);
	return packet.length;
}

const void *
rnic_mad_frame_payload(const struct rnic_ib_packet *packet)
{
	const struct rnic_bth *bth = rnic_ib_bth(packet);
	const struct rnic_deth *deth = (const struct rnic_deth *)(bth + 1);

	if (packet->length != packet->layout.bth + MAD_PACKET_SIZE ||
	    bth->opcode != (RNIC_IB_UD | RNIC_IB_SEND_ONLY) ||
	    be32toh(deth->qkey) != RNIC_IB_GSI_QKEY)
		return NULL;
	return deth + 1;
}
