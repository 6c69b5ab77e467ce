/* SPDX-License-Identifier: BSD-3-Clause
 * The names of the API's enumerations.
 */

#include <rte_common.h>

#include "rnic.h"

#define NAME(names, value) look_up(names, RTE_DIM(names), (unsigned int)(value))

static const char *
look_up(const char *const *names, size_t count, unsigned int value)
{
	return value < count && names[value] ? names[value] : "unknown";
}

const char *
rnic_status_name(enum rnic_status status)
{
	static const char *const names[] = {
		[RNIC_STATUS_OK] = "success",
		[RNIC_STATUS_LOCAL_LENGTH] = "local length error",
		[RNIC_STATUS_LOCAL_OPERATION] = "local operation error",
		[RNIC_STATUS_LOCAL_PROTECTION] = "local protection error",
		[RNIC_STATUS_FLUSHED] = "flushed",
		[RNIC_STATUS_BAD_RESPONSE] = "bad response",
		[RNIC_STATUS_LOCAL_ACCESS] = "local access error",
		[RNIC_STATUS_REMOTE_INVALID] = "remote invalid request",
		[RNIC_STATUS_REMOTE_ACCESS] = "remote access error",
		[RNIC_STATUS_REMOTE_OPERATION] = "remote operation error",
		[RNIC_STATUS_RETRY_EXCEEDED] = "retry count exceeded",
		[RNIC_STATUS_RNR_RETRY_EXCEEDED] = "receiver not ready",
		[RNIC_STATUS_FATAL] = "device failure",
		[RNIC_STATUS_GENERAL] = "general error",
	};

	return NAME(names, status);
}

const char *
rnic_opcode_name(enum rnic_opcode opcode)
{
	static const char *const names[] = {
		[RNIC_OP_WRITE] = "write",
		[RNIC_OP_WRITE_IMM] = "write_imm",
		[RNIC_OP_SEND] = "send",
		[RNIC_OP_SEND_IMM] = "send_imm",
		[RNIC_OP_READ] = "read",
		[RNIC_OP_CMP_SWAP] = "cmp_swap",
		[RNIC_OP_FETCH_ADD] = "fetch_add",
		[RNIC_OP_RECV] = "recv",
		[RNIC_OP_RECV_WRITE_IMM] = "recv_write_imm",
	};

	return NAME(names, opcode);
}

const char *
rnic_event_name(enum rnic_event_type type)
{
	static const char *const names[] = {
		[RNIC_EVENT_CONNECT_REQUEST] = "connect request",
		[RNIC_EVENT_ESTABLISHED] = "established",
		[RNIC_EVENT_REJECTED] = "rejected",
		[RNIC_EVENT_UNREACHABLE] = "unreachable",
		[RNIC_EVENT_DISCONNECTED] = "disconnected",
		[RNIC_EVENT_QP_ERROR] = "QP error",
		[RNIC_EVENT_LAST_WQE] = "last WQE reached",
		[RNIC_EVENT_SRQ_LIMIT] = "SRQ limit reached",
		[RNIC_EVENT_LINK_UP] = "link up",
		[RNIC_EVENT_LINK_DOWN] = "link down",
		[RNIC_EVENT_DEVICE_FATAL] = "device failure",
	};

	return NAME(names, type);
}

const char *
rnic_cap_name(enum rnic_cap cap)
{
	static const struct {
		enum rnic_cap cap;
		const char *name;
	} names[] = {
		{RNIC_CAP_RC, "rc"},
		{RNIC_CAP_UC, "uc"},
		{RNIC_CAP_UD, "ud"},
		{RNIC_CAP_READ, "read"},
		{RNIC_CAP_ATOMIC, "atomic"},
		{RNIC_CAP_SEND_IMM, "send_imm"},
		{RNIC_CAP_WRITE_IMM, "write_imm"},
		{RNIC_CAP_SRQ, "srq"},
		{RNIC_CAP_SRQ_LIMIT, "srq_limit"},
		{RNIC_CAP_CQ_WAKEUP, "cq_wakeup"},
		{RNIC_CAP_SOLICITED, "solicited"},
		{RNIC_CAP_CONNECT, "connect"},
		{RNIC_CAP_CONNECT_ENDPOINT, "connect_endpoint"},
		{RNIC_CAP_IPV6, "ipv6"},
		{RNIC_CAP_RNR_RETRY, "rnr_retry"},
		{RNIC_CAP_CQ_BACKPRESSURE, "cq_backpressure"},
		{RNIC_CAP_MR_REBIND, "mr_rebind"},
		{RNIC_CAP_QP_RESET, "qp_reset"},
	};

	for (size_t i = 0; i < RTE_DIM(names); i++)
		if (names[i].cap == cap)
			return names[i].name;
	return "unknown";
}

const char *
rnic_transport_name(enum rnic_transport transport)
{
	static const char *const names[] = {
		[RNIC_TRANSPORT_IWARP] = "iwarp",
		[RNIC_TRANSPORT_ROCE] = "roce",
		[RNIC_TRANSPORT_INFINIBAND] = "infiniband",
		[RNIC_TRANSPORT_SHM] = "shm",
	};

	return NAME(names, transport);
}

const char *
rnic_qp_type_name(enum rnic_qp_type type)
{
	static const char *const names[] = {
		[RNIC_QP_RC] = "rc",
		[RNIC_QP_UC] = "uc",
		[RNIC_QP_UD] = "ud",
	};

	return NAME(names, type);
}

const char *
rnic_qp_state_name(enum rnic_qp_state state)
{
	static const char *const names[] = {
		[RNIC_QP_IDLE] = "idle",
		[RNIC_QP_CONNECTING] = "connecting",
		[RNIC_QP_CONNECTED] = "connected",
		[RNIC_QP_CLOSED] = "closed",
	};

	return NAME(names, state);
}
