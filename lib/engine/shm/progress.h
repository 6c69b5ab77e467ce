/* SPDX-License-Identifier: BSD-3-Clause
 * A worker's turn, inline for the poll function of its CQ.
 */

#ifndef RNIC_SHM_PROGRESS_H
#define RNIC_SHM_PROGRESS_H

#include "internal.h"

#define SHM_POLLS_PER_TEND 256

/*
 * A message has come. If a reply is likely, this starts to take its cache line from the peer, which
 * then overlaps the message's way up to the program and the reply's way down.
 */
static __rte_always_inline void
shm_expect_reply(const struct shm_rx *rx)
{
	const void *line = rx->end.conn->reply_line;

	if (line)
		shm_claim_line(line);
}

/* With many busy lanes, none is in the cache when its turn comes. */
static __rte_always_inline void
shm_look_ahead(const struct shm_task *next)
{
	const struct shm_tx *tx = (const struct shm_tx *)next;
	const struct shm_end *end = next->header ? &((const struct shm_rx *)next)->end : &tx->end;

	__builtin_prefetch(next->next);
	__builtin_prefetch(next->header ?: &end->lane->ack);
	__builtin_prefetch(end->conn);
}

/* Gives each busy lane a turn, until a poll of `cq` has enough. Returns whether any had work. */
static __rte_always_inline bool
shm_progress(struct shm_worker *worker, const struct eng_cq *cq)
{
	const struct rnic_wc *first = cq->direct;
	bool worked = false;

	if (unlikely(SHM_LOAD(worker->desk->bell.summary)))
		shm_worker_answer(worker);
	if (unlikely(++worker->polls % SHM_POLLS_PER_TEND == 0))
		shm_worker_tend(worker);
	for (uint32_t left = worker->task_count; left > 0 && worker->turn; left--) {
		struct shm_task *task = worker->turn;
		struct shm_rx *rx = (struct shm_rx *)task;

		worker->turn = task->next;
		if (unlikely(worker->task_count > 2))
			shm_look_ahead(worker->turn);
		if (task->header && SHM_LOAD(*task->header))
			shm_expect_reply(rx);
		else if (task->header && !rx->parked)
			continue;
		worked |= task->header ? shm_rx_poll(rx) : shm_tx_poll((struct shm_tx *)task);
		/* A lone QP's message goes up at once; its other lane is next. */
		if (eng_cq_satisfied(cq) || (cq->direct != first && worker->task_count <= 2))
			break;
	}
	return worked;
}

#endif
