/* SPDX-License-Identifier: BSD-3-Clause
 * Which lanes a worker polls.
 *
 * A lane in starts parked: its requester rings the doorbell after each batch, which costs a fence.
 * One that keeps ringing is unparked and polled. Parking it again, when it falls idle or the worker
 * sleeps, takes one shm_barrier_everywhere() for any number of lanes. A lane out is polled while it
 * has something outstanding, and `naps` is to its acks what `parked` is to records.
 */

#include <sched.h>

#include "base/log.h"
#include "progress.h"

#define PATROL_NS       (10 * RNIC_NS_PER_MS)
#define NIGHT_PATROL_NS (100 * RNIC_NS_PER_MS)
#define TRIM_NS         (250 * RNIC_NS_PER_MS)
#define SPIN_NS         500
#define TENDED_TASKS    8U
#define MAX_REST        64
#define HEAT_TO_UNPARK  4 /* messages between two patrols */

void
shm_task_start(struct shm_worker *worker, struct shm_task *task)
{
	if (task->next)
		return;
	if (worker->task_count++ == 0)
		worker->turn = task->previous = task;
	task->next = worker->turn;
	task->previous = worker->turn->previous;
	task->previous->next = task;
	task->next->previous = task;
}

void
shm_task_stop(struct shm_worker *worker, struct shm_task *task)
{
	if (!task->next)
		return;
	task->previous->next = task->next;
	task->next->previous = task->previous;
	if (--worker->task_count == 0)
		worker->turn = NULL;
	else if (worker->turn == task)
		worker->turn = task->next;
	task->next = NULL;
}

static void
answer(void *arg, uint32_t bell)
{
	struct shm_worker *worker = arg;
	struct shm_rx *rx = shm_roster_get(&worker->bells, bell);

	if (rx)
		shm_task_start(worker, &rx->task);
}

void
shm_worker_answer(struct shm_worker *worker)
{
	shm_bell_take(&worker->desk->bell, worker->bells.size, answer, worker);
}

static void
set_parked(struct shm_rx *rx, bool parked)
{
	rx->parked = parked;
	SHM_STORE(rx->end.lane->parked, parked);
}

static void
set_naps(struct shm_tx *tx, bool naps)
{
	tx->naps = naps;
	SHM_STORE(tx->end.lane->requester_naps, naps);
}

static bool
heats_up(const struct shm_worker *worker, struct shm_rx *rx, uint32_t messages)
{
	rx->heat = (rx->heat_patrol == worker->patrols ? rx->heat : 0) + RTE_MAX(messages, 1U);
	rx->heat_patrol = worker->patrols;
	return worker->hot && rx->heat >= HEAT_TO_UNPARK;
}

bool
shm_rx_poll(struct shm_rx *rx)
{
	struct shm_conn *conn = rx->end.conn;
	uint32_t finished = rx->finished;
	bool open = shm_running(conn) && !rx->refused;
	bool worked = open && shm_rx_serve(rx);

	if (likely(open && !rx->parked))
		return worked;
	/* The engine calls back when a stalled RC lane can go on; the others may have to drop. */
	if (worked && heats_up(conn->worker, rx, rx->finished - finished))
		set_parked(rx, false);
	else if (!open || !SHM_LOAD(*rx->task.header) || (rx->stalled && shm_reliable(conn)))
		shm_task_stop(conn->worker, &rx->task);
	return worked;
}

static void
stop_tx(struct shm_worker *worker, struct shm_tx *tx)
{
	shm_task_stop(worker, &tx->task);
	if (shm_end_is_large(&tx->end) && !tx->is_grown) {
		tx->is_grown = true;
		LIST_INSERT_HEAD(&worker->grown, tx, grown);
	}
}

/*
 * Each look at the ack takes its cache line from the responder, and holds up that core's stores. So
 * a worker that spins waits for a reply if one is likely, and rests while much is outstanding.
 */
static bool
look_for_ack(struct shm_tx *tx)
{
	const struct shm_conn *conn = tx->end.conn;
	const struct eng_sq *sq = &conn->qp->sq;
	bool news;

	if (tx->patience && shm_tx_take_heard(tx)) {
		tx->patience = 0;
		return true;
	}
	if (conn->worker->spins && (tx->patience || tx->rest)) {
		*(tx->patience ? &tx->patience : &tx->rest) -= 1;
		return false;
	}
	news = shm_tx_collect(tx);
	tx->rest = conn->worker->task_count <= 2
			   ? RTE_MIN((sq->started - sq->acked) / 4, (uint64_t)MAX_REST)
			   : 0;
	return news;
}

bool
shm_tx_poll(struct shm_tx *tx)
{
	struct shm_conn *conn = tx->end.conn;
	struct eng_qp *qp = conn->qp;
	bool news = false;

	/* An unreliable request has completed already, so only want of room is worth a look. */
	if (likely(shm_running(conn)) && tx->acked != tx->end.position &&
	    (shm_reliable(conn) || tx->blocked))
		news = look_for_ack(tx);
	if (unlikely(qp->sq.started != qp->sq.posted) && news)
		shm_transmit(conn);
	if (unlikely(!shm_running(conn))) {
		shm_task_stop(conn->worker, &tx->task);
		return news;
	}
	if (qp->sq.retired != qp->sq.acked) {
		uint64_t retired = qp->sq.retired;

		eng_sq_retire(qp);
		news |= qp->sq.retired != retired;
	}
	if (tx->acked == tx->end.position || !(shm_reliable(conn) || tx->blocked))
		stop_tx(conn->worker, tx);
	if (unlikely(tx->naps) && conn->worker->hot)
		set_naps(tx, false);
	return news;
}

static void
trim_idle_rings(struct shm_worker *worker)
{
	struct shm_tx *tx, *next;

	for (tx = LIST_FIRST(&worker->grown); tx; tx = next) {
		next = LIST_NEXT(tx, grown);
		if (tx->trim_position != tx->end.position) {
			tx->trim_position = tx->end.position;
			continue;
		}
		LIST_REMOVE(tx, grown);
		tx->is_grown = false;
		if (tx->task.next || !shm_running(tx->end.conn))
			continue;
		shm_tx_collect(tx);
		if (tx->acked == tx->end.position)
			shm_tx_trim(tx);
	}
}

/* A lane stays polled after it is parked, until it is found empty. The last one stays unparked. */
static void
patrol(struct shm_worker *worker, uint64_t now)
{
	uint32_t count = worker->task_count, remaining = count;
	struct shm_task *task = worker->turn;

	for (uint32_t left = count; left > 0; left--, task = task->next) {
		struct shm_rx *rx = (struct shm_rx *)task;

		if (!task->header) {
			shm_tx_patrol((struct shm_tx *)task, now);
			continue;
		}
		if (!rx->parked && rx->patrol_position == rx->end.position && remaining > 1) {
			set_parked(rx, true);
			remaining--;
		}
		rx->patrol_position = rx->end.position;
	}
	if (remaining != count)
		shm_barrier_everywhere();
	if (now >= worker->next_trim) {
		trim_idle_rings(worker);
		worker->next_trim = now + TRIM_NS;
	}
	worker->patrols++;
	worker->next_patrol = now + PATROL_NS;
}

void
shm_worker_tend(struct shm_worker *worker)
{
	struct shm_task *task = worker->turn;
	uint64_t now = rnic_now_ns();

	worker->hot = true;
	worker->spins = now - worker->last_tended < SPIN_NS * SHM_POLLS_PER_TEND;
	worker->last_tended = now;
	/* One nudge serves all the lanes to a worker, so a few are enough to look at. */
	for (uint32_t left = RTE_MIN(worker->task_count, TENDED_TASKS); left > 0;
	     left--, task = task->next)
		if (!task->header)
			shm_tx_tend((struct shm_tx *)task, now);
	eng_worker_tick(worker->eng, now);
	if (now >= worker->next_patrol)
		patrol(worker, now);
}

static void
night_patrol(struct rnic_timer *timer)
{
	patrol(container_of(timer, struct shm_worker, night_patrol), rnic_now_ns());
}

/* Returns whether a peer may not have seen the request yet. */
static bool
ask_for_signals(struct shm_worker *worker)
{
	struct shm_task *task = worker->turn;
	bool asked = false;

	for (uint32_t left = worker->task_count; left > 0; left--, task = task->next) {
		struct shm_rx *rx = (struct shm_rx *)task;
		struct shm_tx *tx = (struct shm_tx *)task;

		if (task->header && !rx->parked) {
			set_parked(rx, true);
			asked = true;
		} else if (!task->header && !tx->naps && tx->acked != tx->end.position) {
			set_naps(tx, true);
			asked = true;
		}
	}
	return asked;
}

bool
shm_worker_sleep(struct shm_worker *worker)
{
	static const struct eng_cq no_poll;

	worker->hot = worker->spins = false;
	worker->polls = 0;
	if (ask_for_signals(worker))
		shm_barrier_everywhere();
	SHM_STORE(worker->desk->asleep, 1);
	/* Orders that store before our last look at the doorbell and the acks; see bell.c. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (shm_progress(worker, &no_poll) || eng_worker_has_work(worker->eng)) {
		shm_worker_resume(worker);
		return false;
	}
	if (!worker->turn && LIST_EMPTY(&worker->grown))
		rnic_timer_cancel(&worker->eng->timers, &worker->night_patrol);
	else if (!worker->night_patrol.pending)
		rnic_timer_set(&worker->eng->timers, &worker->night_patrol,
			       rnic_now_ns() + NIGHT_PATROL_NS);
	return true;
}

void
shm_worker_resume(struct shm_worker *worker)
{
	SHM_STORE(worker->desk->asleep, 0);
}

int
shm_worker_init(struct shm_worker *worker, struct shm_host *host, struct eng_worker *eng)
{
	unsigned int node;
	int ret;

	*worker = (struct shm_worker){.host = host, .eng = eng};
	worker->numa_node = getcpu(NULL, &node) == 0 ? (int)node : -1;
	worker->night_patrol.expired = night_patrol;
	ret = shm_roster_add(&host->workers, worker, &worker->desk_num);
	if (ret < 0)
		return ret;
	if (worker->desk_num >= SHM_MAX_DESKS) {
		shm_roster_remove(&host->workers, worker->desk_num);
		return RNIC_FAIL(ENOSPC, "the shm link serves at most %u CQs", SHM_MAX_DESKS);
	}
	worker->desk = &host->board->desks[worker->desk_num];
	if (worker->desk_num >= SHM_LOAD(host->board->desk_count))
		SHM_STORE(host->board->desk_count, worker->desk_num + 1);
	return 0;
}

void
shm_worker_fini(struct shm_worker *worker)
{
	shm_worker_resume(worker);
	rnic_timer_cancel(&worker->eng->timers, &worker->night_patrol);
	shm_roster_remove(&worker->host->workers, worker->desk_num);
	shm_roster_fini(&worker->bells);
}
