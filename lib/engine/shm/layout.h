/* SPDX-License-Identifier: BSD-3-Clause
 * The memory that two ends of the shm link share.
 *
 * A lane carries one QP's requests to one other QP. It is a ring of records that the requester
 * writes, and a control block through which the responder answers. A board is a device's own page
 * of doorbells and valid keys, which all its peers map.
 *
 * The other end can write any of this at any time. So a value is loaded once, then checked, and
 * positions that address memory are kept in private.
 */

#ifndef RNIC_SHM_LAYOUT_H
#define RNIC_SHM_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_common.h>

/* Changes with anything in this file or in message.h. */
#define SHM_VERSION 3

/* Two cache lines, since x86 fetches them in pairs. */
#define SHM_APART __attribute__((aligned(128)))

#define SHM_LOAD(word)           __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define SHM_STORE(word, value)   __atomic_store_n(&(word), value, __ATOMIC_RELAXED)
#define SHM_ACQUIRE(word)        __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHM_RELEASE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/*
 * Records. Each starts at a multiple of 8 bytes with a 64-bit header, and the responder polls the
 * next header until it is not 0. The requester zeroes the header after a batch, and then stores
 * the batch's first header with release order.
 *
 * A position counts a lane's bytes modulo 2^32. A record lies at its position modulo the ring's
 * size. It never wraps: it runs on into spare room behind the ring.
 */
enum shm_kind {
	SHM_SHORT_SEND = 1, /* a whole SEND; the payload follows the header */
	SHM_MAPPED_SEND,    /* a whole SEND; a struct shm_reference follows the header */
	SHM_GROW,           /* the records after this header are in the large ring */
	SHM_REQUEST,        /* plus enum rnic_opcode: struct shm_request, then the payload */
};

/*
 * Added to a kind. The record is a whole batch, and the next starts a cache line. A conversation
 * goes this way, so that a short message crosses in one line and is handed over at once.
 */
#define SHM_LONE 0x80U

enum shm_record_flag {
	SHM_SOLICITED = 1 << 0,
	SHM_BY_REFERENCE = 1 << 1, /* the payload is a struct shm_reference */
};

/* The other flag bits of a batch's first header: how many more cache lines the batch has. */
#define SHM_LINE        64U
#define SHM_LINES_SHIFT 2
#define SHM_MAX_LINES   63U

/* `heard` is how far the writer has consumed the opposite lane: an ack that rides on a reply. */
static inline uint64_t
shm_header(unsigned int kind, unsigned int flags, uint32_t length, uint32_t heard)
{
	return kind | flags << 8 | length << 16 | (uint64_t)heard << 32;
}

#define SHM_HEADER_SIZE     8U
#define SHM_KIND(header)    ((uint8_t)(header))
#define SHM_FLAGS(header)   ((uint8_t)((header) >> 8))
#define SHM_PAYLOAD(header) ((uint32_t)(header) >> 16)
#define SHM_LINES(header)   ((uint32_t)SHM_FLAGS(header) >> SHM_LINES_SHIFT)
/* Its kind, its flags and its payload's length. */
#define SHM_FORM(header)  ((uint32_t)(header) & ~(SHM_MAX_LINES << SHM_LINES_SHIFT << 8))
#define SHM_HEARD(header) ((uint32_t)((header) >> 32))

/* One piece of a message. The responder answers a READ or an atomic in the payload's place. */
struct shm_request {
	uint64_t remote_addr; /* of the message's first byte */
	uint32_t key;         /* the rkey, or a datagram's qkey */
	uint32_t imm;
	uint32_t total;
	uint32_t offset;
};

/* Bytes in a region of the requester that the responder has mapped. */
struct shm_reference {
	uint64_t addr;
	uint32_t key;
	uint32_t length;
};

struct shm_operands {
	uint64_t compare_add;
	uint64_t swap;
};

/* A longer payload goes by reference if it can. */
#define SHM_MAX_TINY 256U
/* A longer payload starts a cache line, and is not for the burst loops. */
#define SHM_MAX_SHORT     1024U
#define SHM_MAX_REFERENCE (1U << 20)
#define SHM_SMALL_RING    (8U << 10)
#define SHM_SMALL_PAYLOAD 4096U
#define SHM_LARGE_RING    (128U << 10)
#define SHM_LARGE_PAYLOAD (32U << 10)
#define SHM_MAX_OVERHEAD  128U /* of a record, beyond its payload */

static inline uint32_t
shm_short_size(uint32_t length)
{
	return (SHM_HEADER_SIZE + length + 7) & ~7U;
}

/* Where a request's payload starts in its record. A long one starts a cache line. */
static inline uint32_t
shm_payload_offset(uint32_t position, uint32_t length)
{
	uint32_t offset = SHM_HEADER_SIZE + sizeof(struct shm_request);

	return length > SHM_MAX_SHORT ? offset + (-(position + offset) & 63) : offset;
}

static inline uint32_t
shm_request_size(uint32_t position, uint32_t length)
{
	return (shm_payload_offset(position, length) + length + 7) & ~7U;
}

struct shm_lane {
	/* The responder writes these often. */
	uint64_t ack;     /* its position, and above that how many messages it has finished */
	uint32_t verdict; /* if not 0, the enum rnic_status of the next message */
	uint32_t stalled; /* it waits for a receive, or for room in its CQ */

	/* It writes these seldom. */
	SHM_APART uint32_t parked; /* it does not poll the ring, so ring its doorbell */
	uint32_t desk, bell;       /* which doorbell that is */
	uint32_t domain, rights;   /* what the requester may do to mapped regions */
	uint32_t joined;           /* its QP has connected back */
	uint32_t responder_closed;

	/* The requester writes these seldom. */
	uint32_t requester_naps; /* it may be asleep, so look after each ack */
	uint32_t requester_closed;
	uint32_t rnr_retry;

	SHM_APART uint8_t ring[SHM_SMALL_RING + SHM_SMALL_PAYLOAD + SHM_MAX_OVERHEAD];
};

/*
 * Lanes come in slabs of one hugepage. A second file has a large ring for each lane, and takes
 * memory only while that is in use. The stride suits pages of up to 64 KiB.
 */
#define SHM_SLAB_SIZE       (2U << 20)
#define SHM_SLAB_LANES      ((uint32_t)(SHM_SLAB_SIZE / sizeof(struct shm_lane)))
#define SHM_LARGE_STRIDE    (SHM_LARGE_RING + (64U << 10))
#define SHM_LARGE_SLAB_SIZE ((size_t)SHM_SLAB_LANES * SHM_LARGE_STRIDE)
#define SHM_MAX_LANES       (1U << 20) /* from one device to another */

/* A set of numbers modulo SHM_BELL_BITS, to which anyone adds and which its owner empties. */
#define SHM_BELL_BITS 4096U
struct shm_bell {
	uint64_t summary; /* bit n: words[n] is not 0 */
	uint64_t words[SHM_BELL_BITS / 64];
};

/* What peers see of one CQ. */
struct shm_desk {
	/* The region of a peer that its thread is inside: the rkey, and above that the QP; or 0. */
	uint64_t visiting;
	SHM_APART uint32_t asleep; /* whoever clears this must wake the device */
	uint32_t nudged;           /* whoever sets this must, too: a request waits for its thread */
	struct shm_bell bell;      /* parked lanes that have records */
};

#define SHM_MAX_DESKS   (1U << 14)
#define SHM_MAX_WINDOWS (1U << 16)

struct shm_board {
	struct shm_bell woken; /* desks */
	SHM_APART uint32_t desk_count;
	/* At shm_key_place(): the tag of each region that peers may now enter. */
	SHM_APART uint64_t live[SHM_MAX_WINDOWS];
	struct shm_desk desks[SHM_MAX_DESKS];
};

static inline uint32_t
shm_key_place(uint32_t key)
{
	return (key >> 8) % SHM_MAX_WINDOWS;
}

/* A tag is a key, and above that a serial number, since a region that is rebound may keep its key.
 */
static inline bool
shm_tag_has_key(uint64_t tag, uint32_t key)
{
	return tag && (uint32_t)tag == key;
}

#endif
