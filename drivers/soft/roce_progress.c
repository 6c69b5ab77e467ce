/* SPDX-License-Identifier: BSD-3-Clause
 * When a RoCE CQ takes frames, sends what waits, runs its timers and sleeps.
 */

#include "roce.h"

/* A poll that finds frames reads the clock only this often. */
#define POLLS_PER_TICK 16
/* Enough to take what the port and the inbox held when they began. */
#define POLLS_PER_LAP   128
#define POSTS_PER_LOOK  16
#define BURSTS_PER_LOOK 8

/*
 * A timer must not find a silence while the acknowledgement waits to be read. So while frames are
 * queued, the timers' clock runs a lap behind.
 */
static void
tick(struct roce_cq *cq, bool behind)
{
	struct eng_worker *worker = &cq->soft.worker;
	uint64_t now;

	if (!worker->timers.earliest || (behind && cq->polls % POLLS_PER_LAP))
		return;
	now = rnic_now_ns();
	eng_worker_tick(worker, behind ? RTE_MAX(cq->lap_start, worker->now) : now);
	cq->lap_start = now;
}

bool
roce_progress(struct soft_cq *soft)
{
	struct roce_cq *cq = roce_cq(soft);
	/* More frames would only outrun the receives that the program has yet to post again. */
	bool takes = !eng_cq_satisfied(&soft->eng) || soft->eng.head == soft->eng.tail;
	unsigned int count;

	cq->polls++;
	cq->posts = 0;
	count = takes ? roce_take_frames(cq) : 0;
	if (unlikely(!TAILQ_EMPTY(&cq->port.blocked)))
		eng_roce_unblock(&cq->port);
	if (count == 0 || cq->polls % POLLS_PER_TICK == 0) {
		roce_tx_retry(cq->dev, cq->queue);
		tick(cq, !takes || count >= ENG_ROCE_BURST);
	}
	return count;
}

/* A program that posts to many QPs before it polls would let their answers overflow. */
uint16_t
roce_send_burst(struct rnic_qp *handle, const struct rnic_wr *wr, uint16_t n)
{
	struct soft_cq *home = soft_qp(handle)->home;
	struct roce_cq *cq = roce_cq(home);

	soft_enter(home);
	if (unlikely(++cq->posts == POSTS_PER_LOOK))
		for (int i = 0; i < BURSTS_PER_LOOK && roce_progress(home); i++)
			;
	soft_leave(home);
	return soft_send_burst(handle, wr, n);
}

uint16_t
roce_poll(struct rnic_cq *cq, struct rnic_wc *wc, uint16_t n)
{
	return soft_poll(cq, wc, n, roce_progress);
}

bool
roce_sleep(struct soft_cq *soft)
{
	struct roce_cq *cq = roce_cq(soft);

	/* The queue may be unattended now, and an answer is likely soon. */
	if (cq->was_busy) {
		__atomic_store_n(&cq->queue->attended, false, __ATOMIC_RELAXED);
		roce_control_alert(cq->dev);
	}
	cq->was_busy = false;
	__atomic_store_n(&cq->sleeping, true, __ATOMIC_RELAXED);
	/* Orders that store before the look at the inbox. Pairs with the fence in pass_to_cq(). */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	return rte_ring_empty(cq->inbox);
}

void
roce_resume(struct soft_cq *soft)
{
	roce_cq(soft)->was_busy = true;
	__atomic_store_n(&roce_cq(soft)->sleeping, false, __ATOMIC_RELAXED);
}
