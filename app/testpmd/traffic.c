/* SPDX-License-Identifier: BSD-3-Clause
 * The workers. Each owns some CQs, and so the QPs that complete on them.
 */

#include <stdlib.h>
#include <unistd.h>

#include "shell.h"

#define POLL_BATCH 64
/* With an emulator, or only one CPU, a worker rests after so many idle turns. */
#define IDLE_TURNS 64
#define NAP_US     20

struct traffic_worker {
	struct app_worker thread;
	struct shell *shell;
	struct table cqs, qps; /* they borrow the shell's objects */
	bool rests;
};

static bool
poll_cq(struct shell *shell, const struct shell_cq *cq)
{
	struct rnic_wc wc[POLL_BATCH];
	uint16_t count = rnic_poll_burst(cq->cq, wc, POLL_BATCH);

	for (uint16_t i = 0; i < count; i++) {
		if (wc[i].id & TRAFFIC_ID)
			stream_complete(shell, &wc[i]);
		else
			shell_print_completion(shell, cq, &wc[i]);
	}
	return count > 0;
}

static void
work(void *argument)
{
	struct traffic_worker *worker = argument;
	const struct traffic *traffic = &worker->shell->traffic;
	unsigned int idle = 0;

	while (!__atomic_load_n(&traffic->halting, __ATOMIC_RELAXED)) {
		bool draining = __atomic_load_n(&traffic->draining, __ATOMIC_RELAXED), busy = false;
		struct shell_cq *cq;
		struct shell_qp *qp;

		TABLE_FOREACH(cq, &worker->cqs)
			busy |= poll_cq(worker->shell, cq);
		TABLE_FOREACH(qp, &worker->qps)
			busy |= stream_turn(traffic, qp, draining);
		idle = busy ? 0 : idle + 1;
		if (worker->rests && idle % IDLE_TURNS == IDLE_TURNS - 1)
			usleep(NAP_US);
	}
}

static void
free_workers(struct traffic *traffic, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		free(traffic->workers[i].cqs.items);
		free(traffic->workers[i].qps.items);
	}
	free(traffic->workers);
	traffic->workers = NULL;
}

/* Deals the CQs out to `most` workers in turn. Returns how many got one. */
static int
assign(struct shell *shell, unsigned int most)
{
	struct traffic_worker **owners = calloc(shell->cqs.count, sizeof(struct traffic_worker *));
	unsigned int dealt = 0;
	struct shell_qp *qp;
	bool enough = owners;

	for (unsigned int i = 0; i < most; i++) {
		struct traffic_worker *worker = &shell->traffic.workers[i];

		worker->shell = shell;
		worker->rests = CPU_COUNT(&shell->setup.cpus) == 1;
		worker->cqs.items = calloc(shell->cqs.count, sizeof(void *));
		worker->qps.items = calloc(shell->qps.count, sizeof(void *));
		enough = enough && worker->cqs.items && worker->qps.items;
	}
	TABLE_FOREACH(qp, &shell->qps) {
		struct traffic_worker *owner;

		if (!enough || !qp->stream.active)
			continue;
		owner = owners[qp->cq->id];
		if (!owner) {
			owner = owners[qp->cq->id] = &shell->traffic.workers[dealt++ % most];
			owner->cqs.items[owner->cqs.count++] = qp->cq;
		}
		owner->qps.items[owner->qps.count++] = qp;
		owner->rests |= app_is_emulated(&qp->dev->info);
	}
	free(owners);
	return enough ? (int)RTE_MIN(dealt, most) : APP_FAIL("out of memory");
}

int
traffic_launch(struct shell *shell)
{
	struct traffic *traffic = &shell->traffic;
	int count;

	traffic->workers = calloc(traffic->workers_wanted, sizeof(*traffic->workers));
	if (!traffic->workers)
		return APP_FAIL("out of memory");
	traffic->halting = traffic->draining = false;
	traffic->worker_count = 0;
	count = assign(shell, traffic->workers_wanted);
	while ((int)traffic->worker_count < count) {
		struct traffic_worker *worker = &traffic->workers[traffic->worker_count];
		const struct shell_qp *qp = worker->qps.items[0];
		/* The first CPU is the last to be taken, as testpmd leaves it to its shell. */
		int cpu = app_worker_cpu(&shell->setup, qp->dev->info.numa_node,
					 traffic->worker_count + 1);

		if (app_worker_start(&worker->thread, &shell->setup, cpu, work, worker) < 0)
			break;
		traffic->worker_count++;
	}
	if ((int)traffic->worker_count == count)
		return 0;
	traffic_halt(shell);
	return -1;
}

void
traffic_halt(struct shell *shell)
{
	struct traffic *traffic = &shell->traffic;

	__atomic_store_n(&traffic->halting, true, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < traffic->worker_count; i++)
		app_worker_join(&traffic->workers[i].thread);
	free_workers(traffic, traffic->workers_wanted);
}
