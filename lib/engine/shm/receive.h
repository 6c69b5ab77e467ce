/* SPDX-License-Identifier: BSD-3-Clause
 * What the responder's burst loops (serve*.c) share with its general path (receive.c).
 */

#ifndef RNIC_SHM_RECEIVE_H
#define RNIC_SHM_RECEIVE_H

#include "copy.h"

/* Takes the next record, of any kind, and adds the bytes that it moved. False if it stays. */
bool shm_rx_take(struct shm_rx *rx, uint64_t header, uint32_t *moved);
void shm_rx_set_stalled(struct shm_rx *rx, bool stalled);
/* The header that goes before a datagram of `length` bytes. */
void shm_rx_grh(const struct shm_rx *rx, uint32_t length, uint8_t grh[RNIC_GRH_SIZE]);

/* Takes up to `most` short SHM_REQUEST records that are like the first, and returns how many. */
uint32_t shm_rx_take_requests(struct shm_rx *rx, uint64_t header, uint32_t most, uint32_t *moved);

static __rte_always_inline uint64_t
shm_load_header(const struct shm_end *end, uint32_t position)
{
	/* Acquire: the record was written before its header. */
	return SHM_ACQUIRE(*shm_record_at(end, position));
}

/* How many receives a loop may complete straight into a poll's array. Those that wrap must wait. */
static __rte_always_inline uint32_t
shm_plain_receives(const struct eng_qp *qp)
{
	const struct eng_rq *rq = qp->rq;
	uint32_t count = RTE_MIN(eng_cq_window(qp->conf.recv_cq), eng_rq_count(rq));

	if (unlikely(qp->receiving || qp->holding || rq->limit))
		return 0;
	return RTE_MIN(count, rq->mask + 1 - (uint32_t)(rq->taken & rq->mask));
}

/* A receive's completion, less its id and its immediate data. */
static inline struct rnic_wc
shm_rx_completion(const struct shm_rx *rx, uint8_t opcode, uint32_t length)
{
	const struct eng_qp *qp = rx->end.conn->qp;
	struct rnic_wc wc = {
		.qp_num = qp->conf.num,
		.opcode = opcode == RNIC_OP_WRITE_IMM ? RNIC_OP_RECV_WRITE_IMM : RNIC_OP_RECV,
		.flags = opcode == RNIC_OP_SEND ? 0 : RNIC_WC_IMM,
		.length = length,
	};

	if (qp->conf.type == RNIC_QP_UD) {
		wc.flags |= RNIC_WC_GRH;
		wc.length += RNIC_GRH_SIZE;
		wc.src_qp_num = rx->end.peer_qp;
		wc.src_lid = rx->end.channel->lid;
	}
	return wc;
}

static __rte_always_inline void
shm_rx_acknowledge(struct shm_rx *rx)
{
	struct shm_lane *lane = rx->end.lane;

	rx->end.conn->consumed = rx->end.position;
	rx->task.header = shm_record_at(&rx->end, rx->end.position);
	shm_fill_finish(&rx->end);
	/* Release: the records have been read, and the answers written. */
	SHM_RELEASE(lane->ack, rx->end.position | (uint64_t)rx->finished << 32);
	/* Keeps that store before this load; who sets it calls shm_barrier_everywhere(). */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(SHM_LOAD(lane->requester_naps)))
		shm_wake_requester(rx);
}

/* Asks for all the lines of a batch at once; a loop would wait for each in turn. */
static __rte_always_inline void
shm_prefetch_batch(const struct shm_end *end, uint32_t position, uint64_t header)
{
	for (uint32_t lines = SHM_LINES(header); lines > 0; lines--)
		__builtin_prefetch(shm_record_at(end, position += SHM_LINE));
}

/* A requester that has closed has flushed its requests, and may have reused their buffers. */
static inline bool
shm_requester_closed(const struct shm_rx *rx)
{
	/* Acquire: our copy comes before this load. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return SHM_LOAD(rx->end.lane->requester_closed);
}

/* NULL if the bytes are not in a window: their region has been deregistered. */
static __rte_always_inline const uint8_t *
shm_follow_reference(const struct shm_rx *rx, const void *payload, uint32_t *length)
{
	const struct shm_reference *reference = payload;
	const struct shm_window *window =
		shm_window_find(rx->end.channel, SHM_LOAD(reference->key));
	uint64_t addr = SHM_LOAD(reference->addr);

	*length = SHM_LOAD(reference->length);
	if (!window || !shm_within(addr - window->start, *length, window->length))
		return NULL;
	return window->bytes + (addr - window->start);
}

#endif
