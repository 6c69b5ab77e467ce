/* SPDX-License-Identifier: BSD-3-Clause
 * What the responder's burst loops (serve.c) share with its general path (receive.c).
 */

#ifndef RNIC_SHM_RECEIVE_H
#define RNIC_SHM_RECEIVE_H

#include "copy.h"

/* Takes the next record, of any kind, and adds the bytes that it moved. False if it stays. */
bool shm_rx_take(struct shm_rx *rx, uint64_t header, uint32_t *moved);
void shm_rx_set_stalled(struct shm_rx *rx, bool stalled);

static __rte_always_inline void
shm_rx_acknowledge(struct shm_rx *rx)
{
	struct shm_lane *lane = rx->end.lane;

	rx->end.conn->consumed = rx->end.position;
	rx->task.header = shm_record_at(&rx->end, rx->end.position);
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
