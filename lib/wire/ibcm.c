/* SPDX-License-Identifier: BSD-3-Clause
 * Connection manager messages. One table of fields per message serves both directions.
 */

#include "ibcm.h"

#include "base/addr.h"
#include "bytes.h"

/* The common MAD header (13.4.2). Offsets in the tables below start after it. */
#define MAD_HEADER_SIZE 24
#define MAD_TRANSACTION 8
#define MAD_ATTRIBUTE   16
/* Base version 1, the CM's class 7 in its version 2, and the method Send. */
#define MAD_CM_SEND 0x01070203

#define REQ_SERVICE    8
#define REQ_GUID       16
#define REQ_LOCAL_GID  56
#define REQ_REMOTE_GID 72
#define REP_GUID       28
#define REJ_INFO_SIZE  9
#define REJ_INFO       12

/* Annex A11: the start of a REQ's private data. */
#define IP_HEADER   140
#define IP_VERSION  (IP_HEADER + 1)
#define IP_SRC_PORT (IP_HEADER + 2)
#define IP_SRC      (IP_HEADER + 4)
#define IP_DST      (IP_HEADER + 20)

/* A 32-bit member, and where it lies: so many bits from the top of a byte on. */
struct field {
	uint8_t member, byte, bit, width;
};

#define FIELD(name, byte, bit, width)                                  \
	{                                                              \
		offsetof(struct rnic_ibcm_msg, name), byte, bit, width \
	}
#define IDS FIELD(local_id, 0, 0, 32), FIELD(remote_id, 4, 0, 32)

/* clang-format off */
static const struct format {
	uint8_t private_size; /* it ends the MAD */
	struct field fields[22];
} formats[] = {
	[RNIC_IBCM_REQ] = {RNIC_IBCM_REQ_PRIVATE, {
		FIELD(local_id, 0, 0, 32),
		FIELD(qp_num, 32, 0, 24),
		FIELD(responder_depth, 35, 0, 8),
		FIELD(initiator_depth, 39, 0, 8),
		FIELD(remote_response_timeout, 43, 0, 5),
		FIELD(transport, 43, 5, 2),
		FIELD(psn, 44, 0, 24),
		FIELD(local_response_timeout, 47, 0, 5),
		FIELD(retry_count, 47, 5, 3),
		FIELD(pkey, 48, 0, 16),
		FIELD(mtu_code, 50, 0, 4),
		FIELD(rnr_retry, 50, 5, 3),
		FIELD(max_cm_retries, 51, 0, 4),
		FIELD(has_srq, 51, 4, 1),
		FIELD(local_lid, 52, 0, 16),
		FIELD(remote_lid, 54, 0, 16),
		FIELD(flow_label, 88, 0, 20),
		FIELD(traffic_class, 92, 0, 8),
		FIELD(hop_limit, 93, 0, 8),
		FIELD(ack_timeout, 95, 0, 5),
	}},
	[RNIC_IBCM_MRA] = {0, {
		IDS,
		FIELD(subject, 8, 0, 2),
		FIELD(service_timeout, 9, 0, 5),
	}},
	[RNIC_IBCM_REJ] = {RNIC_IBCM_REJ_PRIVATE, {
		IDS,
		FIELD(subject, 8, 0, 2),
		FIELD(reason, 10, 0, 16),
	}},
	[RNIC_IBCM_REP] = {RNIC_IBCM_REP_PRIVATE, {
		IDS,
		FIELD(qp_num, 12, 0, 24),
		FIELD(psn, 20, 0, 24),
		FIELD(responder_depth, 24, 0, 8),
		FIELD(initiator_depth, 25, 0, 8),
		FIELD(rnr_retry, 27, 0, 3),
		FIELD(has_srq, 27, 3, 1),
	}},
	[RNIC_IBCM_RTU] = {0, {IDS}},
	[RNIC_IBCM_DREQ] = {0, {IDS, FIELD(qp_num, 8, 0, 24)}},
	[RNIC_IBCM_DREP] = {0, {IDS}},
};
/* clang-format on */

static unsigned int
field_shift(const struct field *field)
{
	return 32U - field->bit - field->width;
}

static uint32_t
field_mask(const struct field *field)
{
	return UINT32_MAX >> (32 - field->width);
}

static void
parse_req(const uint8_t *body, struct rnic_ibcm_msg *msg)
{
	msg->service = rnic_get_be64(body + REQ_SERVICE);
	msg->guid = rnic_get_be64(body + REQ_GUID);
	memcpy(msg->src.ip, body + REQ_LOCAL_GID, sizeof(msg->src.ip));
	memcpy(msg->dst.ip, body + REQ_REMOTE_GID, sizeof(msg->dst.ip));
	if (body[IP_HEADER] == 0)
		msg->src.port = rnic_get_be16(body + IP_SRC_PORT);
}

bool
rnic_ibcm_parse(const void *mad, size_t length, struct rnic_ibcm_msg *msg)
{
	const uint8_t *header = mad, *body = header + MAD_HEADER_SIZE;
	const struct format *format;
	uint16_t type;

	if (length < RNIC_MAD_SIZE || rnic_get_be32(header) != MAD_CM_SEND)
		return false;
	type = rnic_get_be16(header + MAD_ATTRIBUTE);
	if (type < RNIC_IBCM_REQ || type > RNIC_IBCM_DREP)
		return false;
	format = &formats[type];
	*msg = (struct rnic_ibcm_msg){
		.type = type,
		.transaction = rnic_get_be64(header + MAD_TRANSACTION),
		.private_data = header + RNIC_MAD_SIZE - format->private_size,
		.private_data_len = format->private_size,
	};
	for (const struct field *field = format->fields; field->width; field++) {
		uint32_t value = rnic_get_be32(body + field->byte) >> field_shift(field);

		value &= field_mask(field);
		memcpy((char *)msg + field->member, &value, sizeof(value));
	}
	if (type == RNIC_IBCM_REQ)
		parse_req(body, msg);
	else if (type == RNIC_IBCM_REP)
		msg->guid = rnic_get_be64(body + REP_GUID);
	else if (type == RNIC_IBCM_REJ && msg->reason == RNIC_IBCM_TIMEOUT)
		msg->guid = rnic_get_be64(body + REJ_INFO);
	else if (type == RNIC_IBCM_REJ && msg->reason == RNIC_IBCM_INVALID_MTU)
		msg->mtu_code = body[REJ_INFO] >> 4;
	return true;
}

static void
build_req(uint8_t *body, const struct rnic_ibcm_msg *msg)
{
	bool ipv4 = rnic_addr_is_ipv4(&msg->dst);
	/* Here an IPv4 address follows zeros only. */
	size_t skip = ipv4 ? sizeof(msg->dst.ip) - sizeof(in_addr_t) : 0;

	rnic_put_be64(body + REQ_SERVICE, msg->service);
	rnic_put_be64(body + REQ_GUID, msg->guid);
	memcpy(body + REQ_LOCAL_GID, msg->src.ip, sizeof(msg->src.ip));
	memcpy(body + REQ_REMOTE_GID, msg->dst.ip, sizeof(msg->dst.ip));
	body[IP_VERSION] = (ipv4 ? 4 : 6) << 4;
	rnic_put_be16(body + IP_SRC_PORT, msg->src.port);
	memcpy(body + IP_SRC + skip, msg->src.ip + skip, sizeof(msg->src.ip) - skip);
	memcpy(body + IP_DST + skip, msg->dst.ip + skip, sizeof(msg->dst.ip) - skip);
}

/* Its additional information, whose size stands in the top seven bits of a byte. */
static void
build_rej(uint8_t *body, const struct rnic_ibcm_msg *msg)
{
	if (msg->reason == RNIC_IBCM_TIMEOUT) {
		body[REJ_INFO_SIZE] = sizeof(msg->guid) << 1;
		rnic_put_be64(body + REJ_INFO, msg->guid);
	} else if (msg->reason == RNIC_IBCM_INVALID_MTU) {
		body[REJ_INFO_SIZE] = 1 << 1;
		body[REJ_INFO] = (uint8_t)(msg->mtu_code << 4);
	}
}

void
rnic_ibcm_build(uint8_t mad[RNIC_MAD_SIZE], const struct rnic_ibcm_msg *msg)
{
	const struct format *format = &formats[msg->type];
	uint8_t *body = mad + MAD_HEADER_SIZE;

	memset(mad, 0, RNIC_MAD_SIZE);
	rnic_put_be32(mad, MAD_CM_SEND);
	rnic_put_be64(mad + MAD_TRANSACTION, msg->transaction);
	rnic_put_be16(mad + MAD_ATTRIBUTE, msg->type);
	for (const struct field *field = format->fields; field->width; field++) {
		uint32_t value;

		memcpy(&value, (const char *)msg + field->member, sizeof(value));
		value = (value & field_mask(field)) << field_shift(field);
		rnic_put_be32(body + field->byte, rnic_get_be32(body + field->byte) | value);
	}
	if (msg->private_data_len)
		memcpy(mad + RNIC_MAD_SIZE - format->private_size, msg->private_data,
		       msg->private_data_len);
	if (msg->type == RNIC_IBCM_REQ)
		build_req(body, msg);
	else if (msg->type == RNIC_IBCM_REP)
		rnic_put_be64(body + REP_GUID, msg->guid);
	else if (msg->type == RNIC_IBCM_REJ)
		build_rej(body, msg);
}
