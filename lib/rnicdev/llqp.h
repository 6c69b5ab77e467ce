/* SPDX-License-Identifier: BSD-3-Clause
 * Low-latency QPs, built from the public API so that every driver has them.
 *
 * On RC, each end's first SEND is a greeting that tells its slots and where its credit byte is.
 * After that a SEND is the program's message and nothing else. A receiver returns credits with a
 * one-byte WRITE of how many messages it has released, modulo 256. That needs no receive, cannot
 * be torn, and is unambiguous because at most 255 messages are outstanding.
 */

#ifndef RNIC_LLQP_H
#define RNIC_LLQP_H

#include <rte_byteorder.h>

#include "base/pages.h"
#include "internal.h"

#define RNIC_LLQP_MIN_SLOT 128U
#define RNIC_LLQP_BATCH    16         /* requests in one call to the driver */
#define RNIC_LLQP_MAGIC    0x6c6c7131 /* "llq1" */

struct rnic_llqp_greeting {
	rte_be32_t magic;
	rte_be32_t slot_size;
	rte_be32_t recv_depth;
	rte_be32_t credit_rkey;
	rte_be64_t credit_addr;
};

/* The start of the QP's memory. The peer writes to the first cache line alone. */
struct rnic_llqp_control {
	uint8_t peer_released;
	struct rnic_llqp_greeting greeting __rte_cache_aligned;
	struct rnic_llqp_greeting peer_greeting;
};

/* What precedes a datagram's bytes in its slot. */
struct rnic_llqp_ud_header {
	struct rnic_wc wc;
	uint8_t unused[2 * RTE_CACHE_LINE_MIN_SIZE - sizeof(struct rnic_wc) - RNIC_GRH_SIZE];
	uint8_t grh[RNIC_GRH_SIZE];
};

struct rnic_llqp {
	struct rnic_qp *qp;
	struct rnic_cq *cq;
	struct rnic_llqp_control *control;
	uint32_t lkey;
	bool is_ud;
	bool owes_peer; /* the greeting, or credits */
	bool greeted, peer_greeted;
	bool ended; /* no more messages will arrive */
	bool lost;  /* a message that was taken has failed */

	/* A batch more slots than the send queue holds, so that the next ones are always free. */
	uint8_t *send_slots;
	uint32_t send_slot_count, next_send_slot;
	uint32_t slot_size, max_inline;
	uint32_t max_message; /* the smaller end's slot */
	uint32_t peer_depth;
	uint8_t sent; /* modulo 256, as are the next three */
	uint8_t received, released;
	uint8_t released_told;
	bool unconfirmed;   /* something was sent since the last signalled request */
	uint32_t signalled; /* such requests that have not completed */

	uint8_t *recv_slots; /* the first one's message */
	uint32_t recv_depth, recv_stride;
	uint32_t recv_headroom, recv_length; /* of a receive: before the message, and in all */
	bool *held;

	/* Messages that a poll found while the program was not receiving. */
	struct rnic_msg *waiting;
	uint32_t waiting_first, waiting_count;

	const struct rnic_mr *slots_mr, *credit_mr;
	struct rnic_pages pages;
	struct rnic_dev *dev;
	TAILQ_ENTRY(rnic_llqp) link;
};

/* Posts the first receives. */
int rnic_llqp_start(struct rnic_llqp *llqp);
int rnic_llqp_flush_until(struct rnic_llqp *llqp, uint64_t deadline);
/* Frees its memory, once its QP, CQ and regions are gone. Needs `dev->lock`. */
void rnic_llqp_free(struct rnic_llqp *llqp);

#endif
