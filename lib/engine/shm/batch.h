/* SPDX-License-Identifier: BSD-3-Clause
 * How the requester publishes a batch of records, and gets ready for the next.
 */

#ifndef RNIC_SHM_BATCH_H
#define RNIC_SHM_BATCH_H

#include "internal.h"

/* A few round trips between distant cores. */
#define SHM_PATIENCE_POLLS 256

/* Asks for all the lines of the next `size` bytes at once, but the first, which the peer polls. */
static __rte_always_inline void
shm_claim_ahead(const struct shm_tx *tx, uint32_t size)
{
	uint32_t first = tx->end.position % SHM_LINE;

	size = RTE_MIN(RTE_MIN(size, SHM_MAX_LINES * SHM_LINE), shm_tx_room(tx));
	for (uint32_t offset = SHM_LINE; offset <= first + size; offset += SHM_LINE)
		shm_claim_line(shm_record_at(&tx->end, tx->end.position - first + offset));
}

/* Whether the next batch seems to be a reply, and has room to be SHM_LONE with this payload. */
static __rte_always_inline bool
shm_tx_converses(const struct shm_tx *tx, uint32_t length)
{
	return tx->end.conn->heard == tx->end.position &&
	       shm_tx_room(tx) >= length + SHM_MAX_OVERHEAD + SHM_LINE;
}

/*
 * Publishes the records from `start` to `position`, and returns where the next batch starts.
 * `first` is at `start`.
 */
static __rte_always_inline uint32_t
shm_publish(struct shm_tx *tx, uint64_t *first, uint64_t header, uint32_t start, uint32_t position,
	    bool lone)
{
	const struct shm_end *end = &tx->end;
	uint32_t lines = (start % SHM_LINE + position - start - lone) / SHM_LINE;
	uint64_t *next;

	header |= shm_header(lone ? SHM_LONE : 0, RTE_MIN(lines, SHM_MAX_LINES) << SHM_LINES_SHIFT,
			     0, 0);
	if (lone)
		position = RTE_ALIGN_CEIL(position, SHM_LINE);
	next = shm_record_at(end, position);
	if (next != tx->zeroed)
		SHM_STORE(*next, 0);
	tx->zeroed = NULL;
	/* Release: whoever sees the header sees the whole batch, and the zero behind it. */
	SHM_RELEASE(*first, header);
	/* Keeps that store before this load; who parks a lane calls shm_barrier_everywhere(). */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(SHM_LOAD(end->lane->parked)))
		shm_ring_responder(end);
	return position;
}

/*
 * Whether a reply has answered all that the lane's position counts. On RC that is an ack, unless
 * `heard` may be old enough for the position to have come round to it.
 */
static __rte_always_inline bool
shm_tx_answered(struct shm_tx *tx)
{
	if (!shm_reliable(tx->end.conn))
		return tx->end.conn->heard == tx->end.position;
	return (tx->patience || tx->acked == tx->end.position) &&
	       tx->answer_head == tx->answer_tail && shm_tx_take_heard(tx);
}

/* After a batch of `size` bytes. If the one before was `answered`, this one is likely to be. */
static __rte_always_inline void
shm_tx_prepare_next(struct shm_tx *tx, uint32_t size, bool answered)
{
	struct shm_conn *conn = tx->end.conn;
	uint32_t position = tx->end.position;

	tx->patience = 0;
	conn->reply_line = NULL;
	if (!answered)
		return;
	if (shm_reliable(conn) && tx->answer_head == tx->answer_tail)
		tx->patience = SHM_PATIENCE_POLLS;
	/* Nothing else tells an unreliable QP of room, until it has none. */
	if (!shm_reliable(conn) && shm_tx_room(tx) < SHM_SMALL_RING / 2)
		shm_tx_collect(tx);
	conn->reply_line = shm_record_at(&tx->end, position);
	/* The next batch may end in another cache line, which would delay it. Write that now. */
	if (size <= shm_tx_room(tx)) {
		tx->zeroed = shm_record_at(&tx->end, position + size);
		SHM_STORE(*tx->zeroed, 0);
	}
	if (size > SHM_LINE)
		shm_claim_ahead(tx, size);
}

#endif
