/* SPDX-License-Identifier: BSD-3-Clause
 * Frames, with the offloads that Linux turns on: checksums, TCP segmentation and VLAN tags.
 */

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "t6.h"
#include "wire/bytes.h"

#define TYPE_OFFSET     (2 * RNIC_MAC_SIZE)
#define TCP_SIZE_OFFSET 12
#define TCP_CWR         0x80

struct frame {
	uint8_t *bytes;
	size_t length;
	size_t ip_at, payload_at; /* set by find_headers() */
};

static bool
is_ipv4(const struct frame *frame)
{
	return frame->bytes[frame->ip_at] >> 4 == IPVERSION;
}

static bool
find_headers(struct frame *frame)
{
	struct rnic_eth eth;

	frame->ip_at = rnic_eth_parse(frame->bytes, frame->length, &eth);
	if (frame->ip_at == 0 || frame->ip_at + RNIC_IPV4_SIZE > frame->length)
		return false;
	frame->payload_at = frame->ip_at + (is_ipv4(frame) ? (frame->bytes[frame->ip_at] & 0xf) * 4
							   : RNIC_IPV6_SIZE);
	return frame->payload_at + RNIC_UDP_SIZE <= frame->length;
}

static void
fill_checksum(const struct frame *frame)
{
	uint8_t *payload = frame->bytes + frame->payload_at, *field;
	struct rnic_ip ip;
	uint16_t sum;

	if (!rnic_ip_parse(frame->bytes + frame->ip_at, frame->length - frame->ip_at, &ip))
		return;
	if (ip.protocol == IPPROTO_TCP && ip.payload_length >= sizeof(struct tcphdr))
		field = payload + offsetof(struct tcphdr, check);
	else if (ip.protocol == IPPROTO_UDP)
		field = payload + offsetof(struct udphdr, check);
	else
		return;
	rnic_put_be16(field, 0);
	sum = ~rnic_ip_payload_sum(&ip, payload);
	rnic_put_be16(field, sum == 0 ? UINT16_MAX : sum);
}

static void
send_frame(struct t6 *card, struct t6_port *port, uint64_t control, const struct frame *frame)
{
	size_t tag = control & TXPKT_VLAN_VLD ? RNIC_VLAN_SIZE : 0;
	uint8_t out[LAN_MAX_FRAME];
	struct rnic_arp arp;

	if (frame->length + tag > sizeof(out)) {
		emu_fault(card->dev, "a frame of %zu bytes is too long", frame->length);
		return;
	}
	memset(out, 0, RNIC_ETH_MIN_FRAME);
	memcpy(out, frame->bytes, TYPE_OFFSET);
	rnic_put_be16(out + TYPE_OFFSET, RNIC_ETH_TYPE_VLAN);
	rnic_put_be16(out + RNIC_ETH_SIZE, T4_GET(TXPKT_VLAN, control));
	memcpy(out + TYPE_OFFSET + tag, frame->bytes + TYPE_OFFSET, frame->length - TYPE_OFFSET);
	if (rnic_arp_parse(frame->bytes, frame->length, &arp) && !rnic_addr_is_any(&arp.sender))
		t6_tcp_learn_address(card, port, &arp.sender);
	lan_send(card->lan, out, RTE_MAX(frame->length + tag, (size_t)RNIC_ETH_MIN_FRAME));
}

/* Makes the headers, which are a copy of the whole message's, suit its `index`th segment. */
static void
adjust_segment(const struct frame *segment, uint32_t index, uint32_t offset, bool last)
{
	uint8_t *ip = segment->bytes + segment->ip_at, *tcp = segment->bytes + segment->payload_at;
	uint8_t *id = ip + offsetof(struct iphdr, id), *sum = ip + offsetof(struct iphdr, check);
	uint8_t *sequence = tcp + offsetof(struct tcphdr, seq);

	if (is_ipv4(segment)) {
		rnic_put_be16(ip + offsetof(struct iphdr, tot_len),
			      segment->length - segment->ip_at);
		rnic_put_be16(id, rnic_get_be16(id) + index);
		rnic_put_be16(sum, 0);
		rnic_put_be16(sum, ~rnic_inet_sum(0, ip, tcp - ip));
	} else {
		rnic_put_be16(ip + offsetof(struct ip6_hdr, ip6_plen),
			      segment->length - segment->payload_at);
	}
	rnic_put_be32(sequence, rnic_get_be32(sequence) + offset);
	tcp[offsetof(struct tcphdr, th_flags)] &=
		~((last ? 0 : TH_FIN | TH_PUSH) | (index == 0 ? 0 : TCP_CWR));
	fill_checksum(segment);
}

static void
send_segments(struct t6 *card, struct t6_port *port, uint64_t control, struct frame *whole,
	      size_t mss)
{
	uint8_t bytes[LAN_MAX_FRAME];
	struct frame segment;
	size_t headers = 0;

	if (find_headers(whole) && whole->payload_at + sizeof(struct tcphdr) <= whole->length)
		headers = whole->payload_at +
			  (whole->bytes[whole->payload_at + TCP_SIZE_OFFSET] >> 4) * 4;
	if (headers < whole->payload_at + sizeof(struct tcphdr) || mss == 0 ||
	    headers + mss > sizeof(bytes)) {
		emu_fault(card->dev, "a frame cannot be cut into TCP segments of %zu bytes", mss);
		return;
	}
	segment = *whole;
	segment.bytes = bytes;
	for (size_t at = headers, index = 0; at < whole->length; at += mss, index++) {
		size_t part = RTE_MIN(mss, whole->length - at);

		memcpy(bytes, whole->bytes, headers);
		memcpy(bytes + headers, whole->bytes + at, part);
		segment.length = headers + part;
		adjust_segment(&segment, index, at - headers, at + part == whole->length);
		send_frame(card, port, control, &segment);
	}
}

/* The frame is inline at `offset`, or a gather list is. */
static bool
fetch_frame(struct t6 *card, const struct t6_work *work, size_t offset, const struct frame *frame)
{
	size_t immediate_end = sizeof(work->wr) + GET32(FW_WR_IMMDLEN, work->wr.hi);

	if (immediate_end == offset)
		return t6_work_gather(card, work, offset, frame->bytes, frame->length);
	/* Linux inlines up to 256 bytes, so its length may spill from the field. */
	if ((uint8_t)immediate_end != (uint8_t)(offset + frame->length) ||
	    offset + frame->length > work->length)
		return T6_REFUSE(card, false, "malformed ETH_TX_PKT: its lengths disagree");
	memcpy(frame->bytes, work->bytes + offset, frame->length);
	return true;
}

void
t6_ethernet_transmit(struct t6 *card, const struct t6_work *work)
{
	const struct cpl_tx_pkt_lso_core *lso = (const void *)(work->bytes + sizeof(work->wr));
	bool segments = GET32(TXPKT_OPCODE, lso->lso_ctrl) == CPL_TX_PKT_LSO;
	const struct cpl_tx_pkt_core *cpl = (const void *)(lso + segments);
	uint32_t index = GET32(TXPKT_INTF, cpl->ctrl0);
	uint64_t control = be64toh(cpl->ctrl1);
	uint8_t bytes[UINT16_MAX];
	struct frame frame = {.bytes = bytes, .length = be16toh(cpl->len)};
	struct t6_port *port;

	if (GET32(TXPKT_OPCODE, cpl->ctrl0) != CPL_TX_PKT_XT || index >= T6_PORTS ||
	    GET32(TXPKT_PF, cpl->ctrl0) != CXGB4_UNIFIED_PF || frame.length < RNIC_ETH_SIZE) {
		emu_fault(card->dev, "malformed ETH_TX_PKT: control word %#x, %zu bytes",
			  be32toh(cpl->ctrl0), frame.length);
		return;
	}
	port = &card->chip.ports[index];
	if (!port->trained)
		emu_fault(card->dev, "ETH_TX_PKT on port %u before VI_ENABLE", index);
	if (!fetch_frame(card, work, (const uint8_t *)(cpl + 1) - work->bytes, &frame) ||
	    !port->transmits || card->cable_out)
		return;
	if (segments) {
		send_segments(card, port, control, &frame, be16toh(lso->mss));
		return;
	}
	if (!(control & TXPKT_L4CSUM_DIS) && find_headers(&frame))
		fill_checksum(&frame);
	send_frame(card, port, control, &frame);
}

static bool
accepts(const struct t6_port *port, const struct rnic_eth *eth, size_t payload)
{
	static const uint8_t broadcast[RNIC_MAC_SIZE] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

	/* A switch does not return a frame to its sender. */
	if (!port->receives || payload > port->mtu || t6_port_has_mac(port, eth->src))
		return false;
	if (port->promiscuous || t6_port_has_mac(port, eth->dst))
		return true;
	return memcmp(eth->dst, broadcast, RNIC_MAC_SIZE) == 0 ? port->broadcast : eth->dst[0] & 1;
}

/* The card vouches for no checksum, so the host checks them. */
void
t6_ethernet_receive(void *opaque, const uint8_t *frame, size_t length)
{
	struct t6 *card = opaque;
	struct rnic_eth eth;
	size_t header = rnic_eth_parse(frame, length, &eth);
	uint8_t untagged[LAN_MAX_FRAME];

	for (unsigned int i = 0; i < T6_PORTS && header != 0 && !card->cable_out; i++) {
		const struct t6_port *port = &card->chip.ports[i];
		struct cpl_rx_pkt cpl = {.opcode = CPL_RX_PKT, .info = T4_SET(RX_PKT_IFF, i)};

		if (!accepts(port, &eth, length - header))
			continue;
		if (header == RNIC_ETH_SIZE || !port->strips_vlan) {
			t6_post_frame(card, port->default_iq, &cpl, frame, length);
			continue;
		}
		cpl.info |= RX_PKT_VLAN_EX;
		cpl.vlan = htobe16(eth.vlan_tci);
		memcpy(untagged, frame, TYPE_OFFSET);
		memcpy(untagged + TYPE_OFFSET, frame + TYPE_OFFSET + RNIC_VLAN_SIZE,
		       length - TYPE_OFFSET - RNIC_VLAN_SIZE);
		t6_post_frame(card, port->default_iq, &cpl, untagged, length - RNIC_VLAN_SIZE);
	}
}
