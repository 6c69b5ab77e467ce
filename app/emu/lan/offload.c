/* SPDX-License-Identifier: BSD-3-Clause */

#include "offload.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>

#include <rte_common.h>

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
	uint8_t *header = frame->bytes + frame->ip_at;
	struct rnic_ip ip;
	uint16_t sum;

	if (is_ipv4(frame)) {
		field = header + offsetof(struct iphdr, check);
		rnic_put_be16(field, 0);
		rnic_put_be16(field, ~rnic_inet_sum(0, header, payload - header));
	}
	if (!rnic_ip_parse(header, frame->length - frame->ip_at, &ip))
		return;
	if (ip.protocol == IPPROTO_TCP && ip.payload_length >= sizeof(struct tcphdr))
		field = payload + offsetof(struct tcphdr, check);
	else if (ip.protocol == IPPROTO_UDP && ip.payload_length >= RNIC_UDP_SIZE)
		field = payload + offsetof(struct udphdr, check);
	else
		return;
	rnic_put_be16(field, 0);
	sum = ~rnic_ip_payload_sum(&ip, payload);
	rnic_put_be16(field, sum == 0 ? UINT16_MAX : sum);
}

void
lan_fill_checksums(uint8_t *bytes, size_t length)
{
	struct frame frame = {.bytes = bytes, .length = length};

	if (find_headers(&frame))
		fill_checksum(&frame);
}

static void
send_frame(struct emu_dev *dev, struct lan *lan, const struct lan_offload *offload,
	   const struct frame *frame)
{
	size_t tag = offload->tags ? RNIC_VLAN_SIZE : 0;
	uint8_t out[LAN_MAX_FRAME];

	if (frame->length + tag > sizeof(out)) {
		emu_fault(dev, "a frame of %zu bytes is too long", frame->length);
		return;
	}
	memset(out, 0, RNIC_ETH_MIN_FRAME);
	memcpy(out, frame->bytes, TYPE_OFFSET);
	rnic_put_be16(out + TYPE_OFFSET, RNIC_ETH_TYPE_VLAN);
	rnic_put_be16(out + RNIC_ETH_SIZE, offload->vlan_tci);
	memcpy(out + TYPE_OFFSET + tag, frame->bytes + TYPE_OFFSET, frame->length - TYPE_OFFSET);
	lan_send(lan, out, RTE_MAX(frame->length + tag, (size_t)RNIC_ETH_MIN_FRAME));
}

/* Makes the headers, which are a copy of the whole message's, suit its `index`th segment. */
static void
adjust_segment(const struct frame *segment, uint32_t index, uint32_t offset, bool last)
{
	uint8_t *ip = segment->bytes + segment->ip_at, *tcp = segment->bytes + segment->payload_at;
	uint8_t *id = ip + offsetof(struct iphdr, id);
	uint8_t *sequence = tcp + offsetof(struct tcphdr, seq);

	if (is_ipv4(segment)) {
		rnic_put_be16(ip + offsetof(struct iphdr, tot_len),
			      segment->length - segment->ip_at);
		rnic_put_be16(id, rnic_get_be16(id) + index);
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
send_segments(struct emu_dev *dev, struct lan *lan, const struct lan_offload *offload,
	      struct frame *whole)
{
	uint8_t bytes[LAN_MAX_FRAME];
	struct frame segment;
	size_t headers = 0, mss = offload->mss;

	if (find_headers(whole) && whole->payload_at + sizeof(struct tcphdr) <= whole->length)
		headers = whole->payload_at +
			  (whole->bytes[whole->payload_at + TCP_SIZE_OFFSET] >> 4) * 4;
	if (headers < whole->payload_at + sizeof(struct tcphdr) || mss == 0 ||
	    headers + mss > sizeof(bytes)) {
		emu_fault(dev, "a frame cannot be cut into TCP segments of %zu bytes", mss);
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
		send_frame(dev, lan, offload, &segment);
	}
}

void
lan_send_offloaded(struct emu_dev *dev, struct lan *lan, uint8_t *bytes, size_t length,
		   const struct lan_offload *offload)
{
	struct frame frame = {.bytes = bytes, .length = length};

	if (offload->segments) {
		send_segments(dev, lan, offload, &frame);
		return;
	}
	if (offload->checksum)
		lan_fill_checksums(bytes, length);
	send_frame(dev, lan, offload, &frame);
}

size_t
lan_untag(uint8_t *to, const uint8_t *frame, size_t length)
{
	memcpy(to, frame, TYPE_OFFSET);
	memcpy(to + TYPE_OFFSET, frame + TYPE_OFFSET + RNIC_VLAN_SIZE,
	       length - TYPE_OFFSET - RNIC_VLAN_SIZE);
	return length - RNIC_VLAN_SIZE;
}
