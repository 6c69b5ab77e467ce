/* SPDX-License-Identifier: BSD-3-Clause
 * DDP segments (RFC 5041) and the RDMAP messages in them (RFC 5040, and RFC 7306 for immediate data
 * and atomics). The structures are the bytes on the wire.
 */

#ifndef RNIC_WIRE_RDMAP_H
#define RNIC_WIRE_RDMAP_H

#include <stdint.h>

#include <rte_byteorder.h>

#define RDMAP_WIRE __attribute__((packed, may_alias))

/* A segment's first byte. */
#define DDP_TAGGED       0x80
#define DDP_LAST         0x40
#define DDP_VERSION_MASK 0x03
#define DDP_VERSION      0x01

/* Its second. */
#define RDMAP_VERSION_MASK 0xc0
#define RDMAP_VERSION      0x40
#define RDMAP_OPCODE_MASK  0x0f

enum rdmap_opcode {
	RDMAP_WRITE = 0,
	RDMAP_READ_REQUEST = 1,
	RDMAP_READ_RESPONSE = 2,
	RDMAP_SEND = 3,
	RDMAP_SEND_INV = 4,
	RDMAP_SEND_SE = 5,
	RDMAP_SEND_SE_INV = 6,
	RDMAP_TERMINATE = 7,
	RDMAP_IMMEDIATE = 8,
	RDMAP_IMMEDIATE_SE = 9,
	RDMAP_ATOMIC_REQUEST = 10,
	RDMAP_ATOMIC_RESPONSE = 11,
};

/* Each numbers its messages from 1. */
enum ddp_queue {
	DDP_QUEUE_SEND,
	DDP_QUEUE_REQUEST,
	DDP_QUEUE_TERMINATE,
	DDP_QUEUE_ATOMIC_RESPONSE,
	DDP_QUEUES,
};

struct ddp_tagged {
	uint8_t ddp, rdmap;
	rte_be32_t stag;
	rte_be64_t offset;
} RDMAP_WIRE;

struct ddp_untagged {
	uint8_t ddp, rdmap;
	rte_be32_t invalidate_stag;
	rte_be32_t queue;
	rte_be32_t msn;
	rte_be32_t offset;
} RDMAP_WIRE;

struct rdmap_read_request {
	rte_be32_t sink_stag;
	rte_be64_t sink_offset;
	rte_be32_t length;
	rte_be32_t source_stag;
	rte_be64_t source_offset;
} RDMAP_WIRE;

/* Verbs carry 32 of its 64 bits; iw_cxgb4 puts them first. */
struct rdmap_immediate {
	rte_be32_t value;
	rte_be32_t rest;
} RDMAP_WIRE;

#define RDMAP_ATOMIC_OPCODE_MASK 0x0f
#define RDMAP_ATOMIC_FETCH_ADD   0
#define RDMAP_ATOMIC_CMP_SWAP    2

struct rdmap_atomic_request {
	rte_be32_t opcode;
	rte_be32_t id;
	rte_be32_t stag;
	rte_be64_t offset;
	rte_be64_t operand, operand_mask; /* to add or to store */
	rte_be64_t compare, compare_mask;
} RDMAP_WIRE;

struct rdmap_atomic_response {
	rte_be32_t id;
	rte_be64_t original;
} RDMAP_WIRE;

/* Which parts of the faulty segment follow a Terminate's header, in this order. */
#define RDMAP_TERM_HAS_LENGTH 0x80
#define RDMAP_TERM_HAS_DDP    0x40
#define RDMAP_TERM_HAS_RDMAP  0x20

struct rdmap_terminate {
	rte_be16_t cause;
	uint8_t parts;
	uint8_t reserved;
} RDMAP_WIRE;

/* A Terminate's cause: four bits of layer, four of error type and eight of code. */
enum rdmap_cause {
	RDMAP_TERM_LOCAL = 0x0000,
	RDMAP_TERM_STAG = 0x0100,
	RDMAP_TERM_BOUNDS = 0x0101,
	RDMAP_TERM_RIGHTS = 0x0102,
	RDMAP_TERM_STREAM = 0x0103,
	RDMAP_TERM_WRAP = 0x0104,
	RDMAP_TERM_INVALIDATE = 0x0109,
	RDMAP_TERM_VERSION = 0x0205,
	RDMAP_TERM_OPCODE = 0x0206,
	RDMAP_TERM_STREAM_FAILED = 0x0207,
	RDMAP_TERM_UNSPECIFIED = 0x02ff,
	RDMAP_TERM_DDP_LOCAL = 0x1000,
	RDMAP_TERM_TAGGED_STAG = 0x1100,
	RDMAP_TERM_TAGGED_BOUNDS = 0x1101,
	RDMAP_TERM_TAGGED_STREAM = 0x1102,
	RDMAP_TERM_TAGGED_WRAP = 0x1103,
	RDMAP_TERM_TAGGED_VERSION = 0x1104,
	RDMAP_TERM_QUEUE = 0x1201,
	RDMAP_TERM_NO_BUFFER = 0x1202,
	RDMAP_TERM_MSN = 0x1203,
	RDMAP_TERM_OFFSET = 0x1204,
	RDMAP_TERM_TOO_LONG = 0x1205,
	RDMAP_TERM_UNTAGGED_VERSION = 0x1206,
	RDMAP_TERM_CRC = 0x2002,
	RDMAP_TERM_IRD = 0x2006,
	RDMAP_TERM_RTR = 0x2007,
};

#endif
