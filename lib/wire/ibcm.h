/* SPDX-License-Identifier: BSD-3-Clause
 * The messages of InfiniBand's connection manager (InfiniBand Architecture, volume 1, chapter 12),
 * with the IP addressing of its annex A11. Each is one management datagram (MAD).
 */

#ifndef RNIC_WIRE_IBCM_H
#define RNIC_WIRE_IBCM_H

#include <stdbool.h>

#include "ib.h"
#include "rnic.h"

/* Private data that is left to the user. */
#define RNIC_IBCM_REQ_PRIVATE 56
#define RNIC_IBCM_REP_PRIVATE 196
#define RNIC_IBCM_REJ_PRIVATE 148

/* The service id of a port in the space that rdma_cm calls RDMA_PS_TCP. */
#define RNIC_IBCM_SERVICE(port) (UINT64_C(0x01060000) | (port))

/* The MAD's attribute id. */
enum rnic_ibcm_type {
	RNIC_IBCM_REQ = 0x10,
	RNIC_IBCM_MRA = 0x11,
	RNIC_IBCM_REJ = 0x12,
	RNIC_IBCM_REP = 0x13,
	RNIC_IBCM_RTU = 0x14,
	RNIC_IBCM_DREQ = 0x15,
	RNIC_IBCM_DREP = 0x16,
};

/* What a REJ or an MRA answers. */
enum rnic_ibcm_subject {
	RNIC_IBCM_ABOUT_REQ,
	RNIC_IBCM_ABOUT_REP,
	RNIC_IBCM_ABOUT_OTHER,
};

enum rnic_ibcm_reason {
	RNIC_IBCM_NO_RESOURCES = 3,
	RNIC_IBCM_TIMEOUT = 4,
	RNIC_IBCM_INVALID_COMM_ID = 6,
	RNIC_IBCM_INVALID_SERVICE_ID = 8,
	RNIC_IBCM_INVALID_TRANSPORT = 9,
	RNIC_IBCM_STALE_CONNECTION = 10,
	RNIC_IBCM_INVALID_GID = 12,
	RNIC_IBCM_INVALID_MTU = 26,
	RNIC_IBCM_CONSUMER = 28,
};

/* Any message. "Local" is its sender. Members that its type lacks are ignored, or read as zero. */
struct rnic_ibcm_msg {
	enum rnic_ibcm_type type;
	uint64_t transaction;
	uint64_t guid; /* REQ, REP, and a REJ for RNIC_IBCM_TIMEOUT */
	uint32_t local_id, remote_id;

	/* REQ and REP */
	uint32_t qp_num; /* the sender's; in a DREQ, the receiver's */
	uint32_t psn;    /* the first that the receiver of the message is to send */
	uint32_t responder_depth, initiator_depth;
	uint32_t rnr_retry;
	uint32_t has_srq;

	/* REQ */
	uint64_t service;
	uint32_t transport; /* 0 for RC */
	uint32_t mtu_code;  /* also in a REJ for RNIC_IBCM_INVALID_MTU: one that would do */
	uint32_t remote_response_timeout, local_response_timeout, max_cm_retries;
	uint32_t retry_count, ack_timeout;
	uint32_t pkey, local_lid, remote_lid;
	uint32_t flow_label, traffic_class, hop_limit;
	struct rnic_addr src; /* GID and port; the port is 0 if there is no IP header */
	struct rnic_addr dst; /* GID; the port is in `service` */

	/* REJ and MRA */
	uint32_t subject; /* enum rnic_ibcm_subject */
	uint32_t reason;  /* enum rnic_ibcm_reason */
	uint32_t service_timeout;

	/* REQ, REP and REJ. A parsed message has all that its type carries, within the MAD. */
	const void *private_data;
	uint32_t private_data_len;
};

/* Returns false for any other MAD. */
bool rnic_ibcm_parse(const void *mad, size_t length, struct rnic_ibcm_msg *msg);

/* Private data must fit the type. */
void rnic_ibcm_build(uint8_t mad[RNIC_MAD_SIZE], const struct rnic_ibcm_msg *msg);

#endif
