/* SPDX-License-Identifier: BSD-3-Clause
 * TCP's header, with the options for the segment size and the window's scale (RFC 7323).
 */

#include "tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <rte_common.h>

#include "bytes.h"

#define DST_PORT_AT 2
#define SEQ_AT      4
#define ACK_AT      8
#define WORDS_AT    12
#define FLAGS_AT    13
#define WINDOW_AT   14

static bool
parse_options(const uint8_t *at, const uint8_t *end, struct rnic_tcp_segment *segment)
{
	while (at < end && at[0] != TCPOPT_EOL) {
		if (at[0] == TCPOPT_NOP) {
			at++;
			continue;
		}
		if (end - at < 2 || at[1] < 2 || at[1] > end - at)
			return false;
		if (at[0] == TCPOPT_MAXSEG && at[1] == TCPOLEN_MAXSEG)
			segment->mss = rnic_get_be16(at + 2);
		if (at[0] == TCPOPT_WINDOW && at[1] == TCPOLEN_WINDOW) {
			segment->scales = true;
			segment->scale = RTE_MIN(at[2], (uint8_t)RNIC_TCP_MAX_SCALE);
		}
		at += at[1];
	}
	return true;
}

bool
rnic_tcp_parse(const void *frame, size_t length, struct rnic_tcp_segment *segment)
{
	struct rnic_eth eth;
	struct rnic_ip ip;
	size_t eth_size = rnic_eth_parse(frame, length, &eth), size;
	size_t ip_size =
		eth_size ? rnic_ip_parse((const uint8_t *)frame + eth_size, length - eth_size, &ip)
			 : 0;
	const uint8_t *tcp = (const uint8_t *)frame + eth_size + ip_size;

	if (ip_size == 0 || eth.type != rnic_eth_type_of(&ip.src) || ip.protocol != IPPROTO_TCP ||
	    ip.payload_length < RNIC_TCP_SIZE)
		return false;
	size = (tcp[WORDS_AT] >> 4) * sizeof(uint32_t);
	if (size < RNIC_TCP_SIZE || size > ip.payload_length ||
	    rnic_ip_payload_sum(&ip, tcp) != UINT16_MAX)
		return false;
	*segment = (struct rnic_tcp_segment){
		.eth = eth,
		.src = ip.src,
		.dst = ip.dst,
		.traffic_class = ip.traffic_class,
		.hop_limit = ip.hop_limit,
		.flags = tcp[FLAGS_AT],
		.seq = rnic_get_be32(tcp + SEQ_AT),
		.ack = rnic_get_be32(tcp + ACK_AT),
		.window = rnic_get_be16(tcp + WINDOW_AT),
		.length = (uint16_t)(ip.payload_length - size),
		.data = tcp + size,
	};
	segment->src.port = rnic_get_be16(tcp);
	segment->dst.port = rnic_get_be16(tcp + DST_PORT_AT);
	return parse_options(tcp + RNIC_TCP_SIZE, tcp + size, segment);
}

static size_t
build_header(uint8_t *tcp, const struct rnic_tcp_segment *segment)
{
	uint8_t *at = (uint8_t *)memset(tcp, 0, RNIC_TCP_SIZE) + RNIC_TCP_SIZE;

	if (segment->mss)
		at = mempcpy(at,
			     (uint8_t[]){TCPOPT_MAXSEG, TCPOLEN_MAXSEG, segment->mss >> 8,
					 (uint8_t)segment->mss},
			     sizeof(uint32_t));
	if (segment->scales)
		at = mempcpy(at,
			     (uint8_t[]){TCPOPT_NOP, TCPOPT_WINDOW, TCPOLEN_WINDOW, segment->scale},
			     sizeof(uint32_t));
	rnic_put_be16(tcp, segment->src.port);
	rnic_put_be16(tcp + DST_PORT_AT, segment->dst.port);
	rnic_put_be32(tcp + SEQ_AT, segment->seq);
	rnic_put_be32(tcp + ACK_AT, segment->ack);
	tcp[WORDS_AT] = (uint8_t)((size_t)(at - tcp) / sizeof(uint32_t) << 4);
	tcp[FLAGS_AT] = segment->flags;
	rnic_put_be16(tcp + WINDOW_AT, segment->window);
	return (size_t)(at - tcp);
}

size_t
rnic_tcp_build(void *frame, const struct rnic_tcp_segment *segment)
{
	uint8_t header[RNIC_TCP_MAX_HEADERS], *tcp = frame;
	size_t size = build_header(header, segment);
	struct rnic_eth eth = segment->eth;
	struct rnic_ip ip = {
		.src = segment->src,
		.dst = segment->dst,
		.payload_length = (uint16_t)(size + segment->length),
		.protocol = IPPROTO_TCP,
		.traffic_class = segment->traffic_class,
		.hop_limit = segment->hop_limit,
	};

	eth.type = rnic_eth_type_of(&ip.src);
	tcp += rnic_eth_build(tcp, &eth);
	tcp += rnic_ip_build(tcp, &ip);
	memcpy(tcp, header, size);
	if (segment->length)
		memcpy(tcp + size, segment->data, segment->length);
	rnic_put_be16(tcp + RNIC_TCP_CHECKSUM_AT, (uint16_t)~rnic_ip_payload_sum(&ip, tcp));
	return RTE_PTR_DIFF(tcp, frame) + ip.payload_length;
}
