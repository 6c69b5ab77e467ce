/* SPDX-License-Identifier: BSD-3-Clause
 * The InfiniBand transport's headers, which RoCE carries too (InfiniBand Architecture, volume 1,
 * chapter 9). The structures are big-endian and may lie at any alignment.
 */

#ifndef RNIC_WIRE_IB_H
#define RNIC_WIRE_IB_H

#include <stdbool.h>

#include "bytes.h"

#define RNIC_IB_MIN_MTU      256
#define RNIC_IB_MAX_MTU      4096
#define RNIC_IB_24_BITS      0xffffffU /* PSNs, MSNs and QP numbers */
#define RNIC_IB_DEFAULT_PKEY 0xffff
#define RNIC_IB_PKEY_FULL    0x8000
#define RNIC_IB_QP_SMI       0
#define RNIC_IB_QP_GSI       1
#define RNIC_IB_GSI_QKEY     0x80010000U
#define RNIC_MAD_SIZE        256 /* a management datagram */
#define RNIC_ICRC_SIZE       4

/* An opcode is a service plus an operation. */
enum rnic_ib_opcode {
	RNIC_IB_RC = 0x00,
	RNIC_IB_UC = 0x20,
	RNIC_IB_UD = 0x60,
	RNIC_IB_SERVICE_MASK = 0xe0,

	RNIC_IB_SEND_FIRST = 0x00,
	RNIC_IB_SEND_MIDDLE = 0x01,
	RNIC_IB_SEND_LAST = 0x02,
	RNIC_IB_SEND_LAST_IMM = 0x03,
	RNIC_IB_SEND_ONLY = 0x04,
	RNIC_IB_SEND_ONLY_IMM = 0x05,
	RNIC_IB_WRITE_FIRST = 0x06,
	RNIC_IB_WRITE_MIDDLE = 0x07,
	RNIC_IB_WRITE_LAST = 0x08,
	RNIC_IB_WRITE_LAST_IMM = 0x09,
	RNIC_IB_WRITE_ONLY = 0x0a,
	RNIC_IB_WRITE_ONLY_IMM = 0x0b,
	RNIC_IB_READ_REQUEST = 0x0c,
	RNIC_IB_READ_RESPONSE_FIRST = 0x0d,
	RNIC_IB_READ_RESPONSE_MIDDLE = 0x0e,
	RNIC_IB_READ_RESPONSE_LAST = 0x0f,
	RNIC_IB_READ_RESPONSE_ONLY = 0x10,
	RNIC_IB_ACK = 0x11,
	RNIC_IB_ATOMIC_ACK = 0x12,
	RNIC_IB_CMP_SWAP = 0x13,
	RNIC_IB_FETCH_ADD = 0x14,
	RNIC_IB_SEND_LAST_INV = 0x16,
	RNIC_IB_SEND_ONLY_INV = 0x17,

	RNIC_IB_CNP = 0x81, /* RoCEv2's congestion notification */
};

/* What an opcode says of its packet. */
enum rnic_ib_trait {
	RNIC_IB_IS_SEND = 1 << 0,
	RNIC_IB_IS_WRITE = 1 << 1,
	RNIC_IB_IS_READ = 1 << 2, /* the request or a response */
	RNIC_IB_IS_ATOMIC = 1 << 3,
	RNIC_IB_IS_RESPONSE = 1 << 4,
	RNIC_IB_IS_CNP = 1 << 5,
	RNIC_IB_STARTS = 1 << 6,
	RNIC_IB_ENDS = 1 << 7,
	RNIC_IB_HAS_IMM = 1 << 8, /* in the four bytes before the payload */
	RNIC_IB_HAS_AETH = 1 << 9,
	RNIC_IB_HAS_PAYLOAD = 1 << 10,
	RNIC_IB_HAS_IETH = 1 << 11, /* a key to invalidate, in the place of immediate data */
};

struct rnic_ib_opcode_info {
	uint16_t traits;     /* 0 for an opcode that we do not implement */
	uint16_t extra_size; /* of the headers between the BTH and the payload */
};

extern const struct rnic_ib_opcode_info rnic_ib_opcodes[256];

/* Base transport header */
struct rnic_bth {
	uint8_t opcode;
	uint8_t flags;
	uint16_t pkey;
	uint32_t qp;  /* below FECN, BECN and six reserved bits */
	uint32_t psn; /* below the request for an acknowledgement and seven reserved bits */
} __attribute__((packed, may_alias));

#define RNIC_BTH_SOLICITED    0x80
#define RNIC_BTH_MIGRATED     0x40
#define RNIC_BTH_PAD_SHIFT    4
#define RNIC_BTH_PAD_MASK     0x30
#define RNIC_BTH_VERSION_MASK 0x0f
#define RNIC_BTH_BECN         0x40000000U
#define RNIC_BTH_ACK_REQUEST  0x80000000U

/* Datagram header */
struct rnic_deth {
	uint32_t qkey;
	uint32_t src_qp;
} __attribute__((packed, may_alias));

/* RDMA header */
struct rnic_reth {
	uint64_t addr;
	uint32_t rkey;
	uint32_t length;
} __attribute__((packed, may_alias));

struct rnic_atomic_eth {
	uint64_t addr;
	uint32_t rkey;
	uint64_t swap_add;
	uint64_t compare;
} __attribute__((packed, may_alias));

/* The acknowledgement header is a syndrome above a message sequence number. */
#define RNIC_AETH_SIZE           4
#define RNIC_AETH_SYNDROME_SHIFT 24
#define RNIC_CNP_RESERVED_SIZE   16

enum rnic_aeth_syndrome {
	RNIC_AETH_KIND_MASK = 0x60,
	RNIC_AETH_CODE_MASK = 0x1f,
	RNIC_AETH_ACK = 0x00, /* with a count of credits */
	RNIC_AETH_ACK_NO_CREDITS = 0x1f,
	RNIC_AETH_RNR_NAK = 0x20, /* with a timer code */
	RNIC_AETH_NAK = 0x60,
	RNIC_AETH_NAK_SEQUENCE = 0x60,
	RNIC_AETH_NAK_INVALID = 0x61,
	RNIC_AETH_NAK_ACCESS = 0x62,
	RNIC_AETH_NAK_OPERATION = 0x63,
};

/* How far `a` is ahead of `b`, or behind if negative. Bits above the low 24 are ignored. */
static inline int32_t
rnic_psn_diff(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

/* Payloads are padded to a multiple of four bytes. */
static inline uint32_t
rnic_ib_pad(uint32_t length)
{
	return -length & 3;
}

/* The time that the code of an ACK or CM timeout stands for. */
static inline uint64_t
rnic_ib_timeout_ns(unsigned int code)
{
	return UINT64_C(4096) << code;
}

/* 1 for 256 bytes, up to 5 for 4096. */
static inline unsigned int
rnic_ib_mtu_code(uint32_t mtu)
{
	return (unsigned int)__builtin_ctz(mtu) - 7;
}

/* 0 if the code is invalid. */
static inline uint32_t
rnic_ib_mtu_bytes(unsigned int code)
{
	return code >= 1 && code <= 5 ? 128U << code : 0;
}

/* The wait that an RNR NAK's timer code asks for. */
uint64_t rnic_ib_rnr_delay_ns(unsigned int code);

#endif
